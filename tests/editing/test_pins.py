from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from cupola.crf.energy import Energy
from cupola.editing.bending import Pin
from cupola.editing.pins import solve_pinned
from cupola.errors import CupolaError
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import area, radii, ray_directions
from cupola.geometry.polar import PolarGrid
from cupola.methods.base import Evidence

GRID = PolarGrid((300.0, 200.0), 2.5, 72, 52)
DISC = 100


def sure_of(cup):
    """Evidence as confident as a network's, for a round disc and a round cup."""
    labels = np.tile(np.arange(GRID.labels), (GRID.rays, 1))
    disc_cost, cup_cost = (6 * np.hypot(labels - radius / GRID.step, 1) for radius in (DISC, cup))
    smoothness = 0.1 * np.minimum(labels, 6) ** 2
    energy = Energy(disc_cost, cup_cost, smoothness, smoothness, 0 * labels, np.zeros((GRID.rays, 3)))
    return Evidence(grid=GRID, energy=energy, depth=Raster(np.zeros((4, 4)), Frame()), subpixel=True)


def pin(boundary, degrees, radius):
    return Pin(boundary, *(GRID.pole + radius * ray_directions(360)[degrees]))


def solved(cup, *pins):
    """The disc's and the cup's radius at each degree."""
    outlines, _ = solve_pinned(sure_of(cup), pins)
    return radii(outlines.disc, GRID.pole, 360), radii(outlines.cup, GRID.pole, 360)


def test_without_pins_nothing_moves():
    disc, cup = solved(50)
    assert disc == pytest.approx(DISC, abs=0.1) and cup == pytest.approx(50, abs=0.1)


def test_one_pin_mends_an_arc_and_leaves_the_far_side_and_the_disc():
    disc, cup = solved(50, pin("cup", 92, 62))
    assert cup[92] == pytest.approx(62, abs=0.3)
    assert cup[[62, 122]].min() > 56
    assert cup[272] < 54
    assert abs(np.diff(cup)).max() < 0.5
    assert disc == pytest.approx(DISC, abs=0.1)


@pytest.mark.parametrize("seed", range(10))
def test_every_pin_is_met_and_the_cup_stays_inside(seed):
    random = np.random.default_rng(seed)
    angles = (random.integers(360) + np.arange(4) * 90 + random.integers(-30, 30, 4)) % 360
    wanted = {"disc": random.uniform(80, 125, 4), "cup": random.uniform(25, 75, 4)}
    pins = [pin(part, angle, radius) for part in wanted for angle, radius in zip(angles, wanted[part], strict=True)]
    disc, cup = solved(50, *random.permutation(pins))
    assert disc[angles] == pytest.approx(wanted["disc"], abs=0.6)
    assert cup[angles] == pytest.approx(wanted["cup"], abs=0.6)
    assert (cup <= disc + 1e-6).all()


def test_one_pin_makes_a_round_cup_where_there_was_none():
    assert not solved(0)[1].any()
    assert solved(0, pin("cup", 200, 30))[1] == pytest.approx(30, abs=1.5)


def test_the_cup_stops_at_the_disc_and_the_disc_pushes_the_cup():
    disc, cup = solved(70, pin("cup", 90, 120))
    assert (disc[90], cup[90]) == pytest.approx((DISC, DISC), abs=0.3)
    disc, cup = solved(70, pin("disc", 90, 60))
    assert (disc[90], cup[90]) == pytest.approx((60, 60), abs=0.3)


def test_a_side_can_be_dragged_past_the_middle_and_past_the_other_side():
    for right in (-10, -70):
        x = GRID.pole[0] + right
        outlines, _ = solve_pinned(sure_of(50), [Pin("cup", x, GRID.pole[1], side_degrees=0)])
        assert outlines.cup[:, 0].max() == pytest.approx(x, abs=4)
        assert np.hypot(*(outlines.cup - (x, GRID.pole[1])).T).min() < 0.6
        assert np.hypot(*(outlines.disc - GRID.pole).T) == pytest.approx(DISC, abs=1)


def test_wild_pins_give_a_cup_within_a_disc_or_a_plain_refusal():
    random = np.random.default_rng(0)
    for _ in range(150):
        pins = [
            Pin(part, *(GRID.pole + random.normal(0, spread, 2)), random.choice([None, random.uniform(0, 360)]))
            for part, spread in (("disc", 90), ("cup", random.choice([0, 2, 40, 200])))
            for _ in range(random.integers(0, 4 if part == "disc" else 9))
        ]
        with suppress(CupolaError):
            outlines, _ = solve_pinned(sure_of(random.choice([0, 3, 50, 100])), pins)
            assert 0 <= area(outlines.cup) <= 1.001 * area(outlines.disc) < np.inf


def test_a_pin_reaches_beyond_where_the_method_looked():
    assert solved(50, pin("disc", 0, 180))[0][0] == pytest.approx(180, abs=0.5)


def test_a_pin_beside_an_earlier_one_replaces_it():
    cup = solved(50, pin("cup", 90, 70), pin("cup", 92, 55))[1]
    assert cup[92] == pytest.approx(55, abs=0.3)
    assert cup.max() < 56 and cup.min() > 45


@pytest.mark.parametrize("right", [-10, 400])
def test_a_disc_that_pins_cannot_make_is_refused(right):
    with pytest.raises(CupolaError, match="draw the disc"):
        solved(50, Pin("disc", GRID.pole[0] + right, GRID.pole[1], side_degrees=0))


def test_a_cup_dragged_to_the_discs_edge_marks_a_notch():
    disc, cup = solved(58, pin("cup", 90, DISC))
    assert cup[90] == pytest.approx(DISC, abs=0.5) and disc == pytest.approx(DISC, abs=0.1)
    assert cup[[0, 180, 270]] == pytest.approx(58, abs=1) and cup[[45, 135]].max() < 63


def test_a_long_drag_resizes_the_outline_unless_it_is_local():
    long = pin("cup", 90, 75)
    assert solved(45, long)[1][[0, 180]].min() > 55
    cup = solved(45, replace(long, local=True), pin("cup", 270, 47))[1]
    assert cup[90] == pytest.approx(75, abs=0.5) and cup[[0, 180]] == pytest.approx(45, abs=1.5)


def test_depth_does_not_pull_against_a_pin():
    evidence, pins = sure_of(50), [pin("cup", degrees, 25) for degrees in (90, 210, 330)]
    depth = np.tile(np.clip((30 - np.arange(GRID.labels)) / 20, 0, 1), (GRID.rays, 1))
    drop_cost = np.tile(100 * (np.linspace(-1, 1, 81) - 0.5) ** 2, (GRID.rays, 1))
    deep = replace(evidence, energy=replace(evidence.energy, depth=depth, drop_cost=drop_cost * 3))
    assert area(solve_pinned(deep, pins)[0].cup) == pytest.approx(area(solve_pinned(evidence, pins)[0].cup), rel=0.05)
