import math

import cv2
import numpy as np
import pytest
from drawn_eyes import draw_eye

from cupola.geometry.frames import Frame, Raster
from cupola.methods.base import Refusal
from cupola.methods.paper.region import GRID, RAYS, find_region
from cupola.methods.paper.vessels import inpaint


def region_in(pixels, frame=None):
    return find_region(Raster(np.ascontiguousarray(pixels, np.uint8), frame or Frame()))


@pytest.mark.parametrize(
    ("size", "centre", "radius", "aperture"),
    [((900, 700), (640, 330), 42, True), ((600, 400), (250, 220), 50, False), ((250, 260), (128, 127), 100, False)],
    ids=["whole", "cut", "tight crop"],
)
def test_the_disc_is_found_at_any_scale(size, centre, radius, aperture):
    circle = region_in(draw_eye(size=size, centre=centre, radius=radius, aperture=aperture).pixels).circle
    assert math.dist(circle.centre, centre) < 0.12 * radius
    assert circle.radius == pytest.approx(1.025 * radius, rel=0.15)


def test_the_circle_is_given_in_the_pixels_of_the_original():
    circle = region_in(draw_eye().pixels, Frame.reduced(4)).circle
    assert math.dist(circle.centre, (661.5, 601.5)) < 24
    assert circle.radius == pytest.approx(205, rel=0.12)


def test_a_white_surround_is_no_part_of_the_eye():
    pixels = draw_eye(size=(900, 700), centre=(640, 330), radius=42, aperture=True).pixels
    on_white = np.where(pixels.any(axis=2, keepdims=True), pixels, 255)
    assert region_in(on_white).circle.score == pytest.approx(region_in(pixels).circle.score, abs=0.5)


def test_a_brighter_spot_without_vessels_is_not_taken_for_the_disc():
    pixels = draw_eye(size=(900, 700), centre=(640, 330), radius=42, aperture=True).pixels
    cv2.circle(pixels, (300, 400), 35, (255, 220, 120), -1)
    assert math.dist(region_in(pixels).circle.centre, (640, 330)) < 6


def test_a_left_eye_is_mirrored_and_its_rays_lead_back():
    pixels = draw_eye().pixels
    assert not region_in(pixels).mirrored
    left = region_in(pixels[:, ::-1])
    assert left.mirrored
    x = np.tile(np.arange(192, dtype=np.float32), (192, 1)) + np.arange(192, dtype=np.float32)[:, None] / 2
    own = Raster(x, Frame()).sample(GRID.points())
    assert np.allclose(left.turned_rays(own), left.placed(x).sample(left.grid.points()), atol=0.1)
    rays = left.turned_rays(np.arange(RAYS))
    # The edge from a ray to the next is, in the mirror, the edge that starts at the next.
    assert np.array_equal(left.turned_rays(np.arange(RAYS), edges=True), np.roll(rays, -1))


def ball():
    return cv2.circle(np.full((300, 320, 3), (160, 70, 30), np.uint8), (160, 150), 50, (250, 200, 120), -1)


def cartwheel():
    pixels = ball()
    for turn in np.exp(1j * np.arange(12) * np.pi / 6) * 300:
        cv2.line(pixels, (160, 150), (160 + round(turn.real), 150 + round(turn.imag)), (60, 30, 15), 4)
    return pixels


NO_DISC = {
    "black": lambda: np.zeros((300, 300, 3)),
    "white": lambda: np.full((300, 300, 3), 255),
    "one pixel": lambda: np.full((1, 1, 3), 99),
    "strip": lambda: np.random.default_rng(0).random((30, 2000, 3)) * (255, 120, 60),
    "red noise": lambda: np.random.default_rng(0).random((300, 300, 3)) * (255, 120, 60),
    "mask": lambda: np.dstack([draw_eye().disc * 255] * 3),
    "grey": lambda: draw_eye().pixels[..., [1, 1, 1]],
    "swapped channels": lambda: draw_eye().pixels[..., ::-1],
    "retina alone": lambda: draw_eye(size=(600, 300), centre=(100, 150)).pixels[:, 220:],
    "ball": ball,
    "cartwheel": cartwheel,
}


@pytest.mark.parametrize("name", NO_DISC)
def test_a_picture_without_a_disc_is_refused(name):
    assert isinstance(region_in(NO_DISC[name]()), Refusal)


def test_inpainting_continues_a_ramp_and_keeps_what_is_known():
    ramp = np.tile(np.arange(64, dtype=np.float32), (64, 1))
    known = np.ones((64, 64), bool)
    known[:, 25:37] = False
    filled = inpaint(np.where(known, ramp, np.float32(999)), known)
    assert np.array_equal(filled[known], ramp[known])
    assert abs(filled - ramp).max() < 1.5
