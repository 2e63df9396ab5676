import numpy as np
import pytest
from shapes import ellipse

from cupola.geometry.frames import Frame, Raster
from cupola.geometry.masks import fill, trace
from cupola.geometry.outlines import area, centroid, extent, long_axis_degrees, no_outline, radii
from cupola.geometry.polar import PolarGrid


@pytest.mark.parametrize("order", [1, -1])
def test_an_ellipse_is_recovered_in_either_winding(order):
    shape = ellipse(50, 70, 20, 30, degrees=25)[::order]
    assert area(shape) == pytest.approx(np.pi * 600, rel=1e-4)
    assert centroid(shape) == pytest.approx((50, 70))
    assert long_axis_degrees(shape) == pytest.approx(25)


def test_rays_give_the_outermost_crossing_or_zero():
    assert radii(ellipse(30, 0, 10, 10), (0, 0), 4) == pytest.approx([40, 0, 0, 0])
    assert radii(ellipse(0, 5, 10, 10), (0, 0), 4) == pytest.approx([75**0.5, 15, 75**0.5, 5], abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_fill_takes_exactly_the_pixel_centres_inside(seed):
    x, y, a, b = np.random.default_rng(seed).uniform((-5, -5, 2, 2), (65, 45, 25, 25))
    rows, columns = np.mgrid[:40, :60]
    inside = ((columns - x) / a) ** 2 + ((rows - y) / b) ** 2 < 1
    assert np.array_equal(fill(ellipse(x, y, a, b, points=20000), (60, 40)), inside)


@pytest.mark.parametrize("seed", range(10))
def test_tracing_and_filling_return_the_mask(seed):
    mask = fill(ellipse(*np.random.default_rng(seed).uniform((5, 5, 2, 2, 0), (55, 35, 25, 25, 90))), (60, 40))
    outline = trace(mask)
    assert np.array_equal(fill(outline, (60, 40)), mask)
    assert extent(outline) == (mask.any(axis=0).sum(), mask.any(axis=1).sum())


def test_empty_shapes():
    assert not fill(no_outline(), (5, 4)).any()
    assert not fill(ellipse(-50, 90, 3, 3), (5, 4)).any()
    assert trace(np.zeros((4, 5), bool)).shape == (0, 2)


@pytest.mark.parametrize("side", [20, 50, 90, 333])
def test_a_cut_keeps_every_point_in_place(side):
    rows, columns = np.mgrid[:400, :500].astype(np.float32)
    frame = Frame.reduced(2)
    positions = frame.to_original(np.dstack([columns, rows])).astype(np.float32)
    cut = Raster(positions, frame).square((480.3, 391.7), 2 * side, 40)
    expected = cut.frame.to_original(np.dstack(np.mgrid[:40, :40][::-1]))
    np.testing.assert_allclose(cut.values, expected, atol=0.04 * cut.frame.step + 0.05)
    np.testing.assert_allclose(cut.sample(np.array([[[480.3, 391.7]]]))[0, 0], (480.3, 391.7), atol=0.3)


def test_a_polar_grid_draws_circles_and_an_absent_cup():
    outlines = PolarGrid((10, 20), 2.0, 36, 50).outlines(np.full(36, 25), np.zeros(36))
    assert area(outlines.disc) == pytest.approx(np.pi * 2500, rel=0.002)
    assert len(outlines.cup) == 0
