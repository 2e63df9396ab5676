import numpy as np
import pytest
from shapes import ellipse

from cupola.editing.drawing import curve_through, within
from cupola.errors import CupolaError
from cupola.geometry.outlines import area, centroid, extent


def test_three_points_give_their_circle():
    outline = curve_through(ellipse(40, 70, 30, 30)[[0, 100, 400]])
    assert np.hypot(*(outline - (40, 70)).T) == pytest.approx(30)


def test_eight_points_in_any_order_give_their_ellipse():
    points = np.random.default_rng(0).permutation(ellipse(40, 70, 30, 42, points=8))
    outline = curve_through([*points, points[0]])
    assert extent(outline) == pytest.approx((60, 84), abs=0.1)
    assert area(outline) == pytest.approx(np.pi * 30 * 42, rel=0.01)


@pytest.mark.parametrize(
    "points", [[(0, 0), (9, 9)], [(0, 0), (5, 5), (9, 9)], [(0, 0), (50, 1), (99, 0)], [(0, 0), (1, 0), (0, 1)]]
)
def test_points_that_make_no_outline_are_refused(points):
    with pytest.raises(CupolaError, match="points"):
        curve_through(points)


def test_a_cup_is_cut_back_to_the_disc_and_need_not_hold_its_centre():
    disc = ellipse(0, 0, 100, 100)
    assert centroid(within(ellipse(50, 0, 20, 20), disc)) == pytest.approx((50, 0), abs=0.01)
    assert np.hypot(*within(ellipse(70, 0, 50, 50), disc).T).max() == pytest.approx(100, abs=0.01)
    with pytest.raises(CupolaError, match="inside the disc"):
        within(ellipse(150, 0, 20, 20), disc)
