from dataclasses import replace

import cv2
import numpy as np
import pytest

from cupola.change import pair as pairs
from cupola.change.affine import affine, moved, moved_outlines
from cupola.change.pair import Pair, make_pair
from cupola.change.rays import RAYS, equivalent_radius, pole
from cupola.errors import CupolaError
from cupola.geometry.outlines import centroid
from cupola.geometry.pose import Pose


def error(baseline, later):
    """The largest miss along the disc's edge, in disc diameters."""
    pair = make_pair(baseline.view, later.view)
    assert pair.registration == "registered", pair.reason
    edge = baseline.outlines.disc
    back = moved(edge, pair.matrix @ later.matrix @ np.linalg.inv(baseline.matrix))
    return np.linalg.norm(back - edge, axis=1).max() / (2 * equivalent_radius(edge))


@pytest.mark.parametrize("seed", range(8))
def test_any_turn_scale_crop_and_exposure_is_undone_from_a_misplaced_disc(demo, seed):
    random = np.random.default_rng(seed)
    later = demo.mapped(Pose(random.uniform(-12, 12)).matrix * random.uniform(0.5, 1.5), random.uniform(3, 7))
    later = later.painted(lambda x: 255 * (x / 255 * random.uniform(0.6, 1.1, 3)) ** random.uniform(0.8, 1.3))
    disc = later.outlines.disc
    off = np.add(centroid(disc), random.uniform(-0.2, 0.2, 2) * equivalent_radius(disc))
    wrong = affine(np.eye(2) * random.uniform(0.87, 1.15), centroid(disc), off)
    assert error(demo, later.analysed_as(outlines=moved_outlines(later.outlines, wrong))) < 0.005


@pytest.mark.parametrize("pose", [Pose(90), Pose(180), Pose(-37), Pose(0, 0.75), Pose(0, 1.33)])
def test_a_pose_is_found_whether_or_not_the_analysis_knows_it(demo, pose):
    later = demo.mapped(pose.matrix)
    told = later.analysed_as(pose=pose)
    assert max(error(demo, later), error(demo, told), error(told, demo)) < 0.005
    assert not make_pair(demo.view, later.view).posed_alike
    assert make_pair(demo.view, told.view).posed_alike


def test_other_vessels_are_a_different_eye(demo, stranger):
    pair = make_pair(demo.view, stranger.view)
    assert (pair.registration, pair.to_baseline) == ("different eye", ())
    assert "wrong person" in pair.reason
    fellow = demo.mapped(np.diag([-1.0, 1.0])).analysed_as(inferred_eye="right")
    assert "looks like a right eye" in make_pair(demo.analysed_as(inferred_eye="left").view, fellow.view).reason


def test_a_photograph_without_vessels_is_not_called_another_eye(demo):
    noise = np.random.default_rng(0).normal
    fog = demo.retaken(0).painted(lambda x: cv2.blur(x, (81, 81)) + noise(0, 6, x.shape))
    forwards, backwards = make_pair(demo.view, fog.view), make_pair(fog.view, demo.view)
    assert forwards.registration == backwards.registration == "cannot compare"
    assert (forwards.baseline_unclear, backwards.baseline_unclear) == (False, True)


def test_a_crop_with_no_retina_round_the_disc_cannot_be_compared(demo):
    pair = make_pair(demo.view, demo.mapped(np.eye(2), 1.7).view)
    assert pair.registration == "cannot compare"
    assert "wider crop" in pair.reason


def test_an_alignment_that_is_off_says_so(demo, monkeypatch):
    align = pairs.align

    def off(*views):
        found = align(*views)
        return replace(found, matrix=found.matrix @ affine(np.eye(2), target=(3.0, 0.0)))

    monkeypatch.setattr(pairs, "align", off)
    assert "aligned closely" in make_pair(demo.view, demo.retaken(1).view).reason


def test_the_shift_is_where_the_tissue_moved_and_nowhere_else(demo):
    shift = np.array(make_pair(demo.view, demo.losing(270, depth=0.06).retaken(2).view).shift)
    assert abs(shift.argmax() * 360 / RAYS - 270) <= 25
    assert 0.025 < shift.max() < 0.065
    assert abs(shift[: RAYS // 2]).max() < 0.01


def test_a_cup_that_moves_as_a_whole_is_parallax(demo):
    shot = demo.retaken(3)
    radius = equivalent_radius(shot.outlines.disc)

    def seen_aslant(pixels):
        grid = np.indices(pixels.shape[:2])[::-1].transpose(1, 2, 0)
        depth = np.clip((1 - np.linalg.norm(grid - pole(shot.outlines), axis=2) / radius) / 0.3, 0, 1)
        return cv2.remap(pixels, (grid + depth[..., None] * (0, 0.06 * radius)).astype("f"), None, cv2.INTER_LINEAR)

    result = demo.against(shot.painted(seen_aslant))
    assert result.pair.parallax == pytest.approx(0.03, abs=0.01)
    assert result.change == "stable"


def test_another_camera_is_told_from_the_pictures(demo):
    retake = demo.retaken(4)
    assert not make_pair(demo.view, retake.view).other_camera
    assert make_pair(demo.view, retake.mapped(np.eye(2) * 0.8).view).other_camera
    assert make_pair(demo.view, retake.painted(lambda x: x * (0.7, 1, 1.2)).view).other_camera


def test_a_pair_is_stored_small_and_comes_back_the_same(demo, stranger):
    for later in (demo.retaken(5), stranger):
        pair = make_pair(demo.view, later.view)
        assert Pair.from_json(pair.to_json()) == pair
        assert len(pair.to_json()) < 1500
    with pytest.raises(CupolaError, match="newer Cupola"):
        Pair.from_json(pair.to_json().replace('"format":1', '"format":2'))
