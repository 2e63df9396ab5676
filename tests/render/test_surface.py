import numpy as np
from shapes import ellipse

from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import Outlines, no_outline
from cupola.render.surface import CUP_COLOUR, DISC_COLOUR, surface_picture

FRAME = Frame.square((500, 400), 300, 64)
OUTLINES = Outlines(ellipse(500, 400, 100, 100), ellipse(500, 400, 40, 40))
PIT = (np.hypot(*np.indices((64, 64)) - 31.5) < 16).astype(np.float32)


def painted(picture, colour):
    return np.argwhere(abs(picture.astype(int) - colour).max(axis=2) < 30)


def test_outlines_keep_their_width_and_the_cup_sinks_into_the_pit():
    picture = surface_picture(Raster(PIT, FRAME), OUTLINES, size=600)
    assert (picture.shape, picture.dtype) == ((600, 600, 3), np.uint8)
    disc, cup = painted(picture, DISC_COLOUR), painted(picture, CUP_COLOUR)
    assert abs(np.ptp(disc[:, 1]) - 400) < 6
    assert abs(np.ptp(cup[:, 1]) - 160) < 6
    assert cup[:, 0].mean() > disc[:, 0].mean() + 30


def test_a_flat_surface_without_a_cup_is_drawn():
    picture = surface_picture(Raster(np.ones_like(PIT), FRAME), Outlines(OUTLINES.disc, no_outline()))
    assert len(painted(picture, DISC_COLOUR))
    assert not len(painted(picture, CUP_COLOUR))
