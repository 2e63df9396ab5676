from dataclasses import replace

import cv2
import numpy as np
import pytest

from cupola.analysis import Analysis
from cupola.change.affine import affine, moved_outlines
from cupola.change.course import EyeVisit, follow
from cupola.change.limits import load_limits
from cupola.change.outlined import Outlined
from cupola.change.rays import equivalent_radius
from cupola.geometry.outlines import Outlines, centroid, extent, no_outline
from cupola.geometry.pose import Pose
from cupola.photograph import Stated


def grown(outlines, vcdr):
    """The same disc round a cup whose vCDR is larger by this much."""
    factor = 1 + vcdr * extent(outlines.disc)[1] / extent(outlines.cup)[1]
    return Outlines(outlines.disc, (outlines.cup - centroid(outlines.cup)) * factor + centroid(outlines.cup))


@pytest.mark.parametrize("seed", range(4))
def test_a_retake_is_stable(demo, seed):
    result = demo.against(demo.retaken(seed))
    assert (result.change, result.reason, result.lost_degrees) == ("stable", None, ())
    assert abs(result.vcdr_change) < 0.005 < result.vcdr_noise
    assert result.vcdr_baseline == pytest.approx(demo.outlines.vertical_ratio, abs=0.005)


@pytest.mark.parametrize(("degrees", "sector"), [(0, "temporal"), (90, "inferior"), (180, "nasal"), (270, "superior")])
def test_a_loss_is_found_in_its_sector_though_the_outlines_miss_it(demo, degrees, sector):
    result = demo.against(demo.losing(degrees).retaken(0))
    assert (result.change, result.sector) == ("worse", sector)
    assert f"{sector} rim" in result.reason
    assert result.lost_degrees
    assert all(abs((each - degrees + 180) % 360 - 180) < 60 for each in result.lost_degrees)
    rims = {name: getattr(result, f"rim_{name}_change_dd") for name in ("inferior", "superior", "nasal", "temporal")}
    assert min(rims, key=rims.get) == sector
    assert result.rim_area_change_percent < 0
    np.testing.assert_array_equal(result.outlines.disc, result.baseline_outlines.disc)


def test_a_loss_in_reverse_is_better(demo):
    result = demo.losing(270).against(demo.retaken(0))
    assert (result.change, result.sector, result.lost_degrees) == ("better", "superior", ())


@pytest.mark.parametrize(
    ("pose", "upside_down"), [(Pose(90), False), (Pose(0, 0.75), False), (Pose(), True), (Pose(-90), True)]
)
def test_the_baselines_pose_changes_no_result(demo, pose, upside_down):
    later = demo.losing(270).retaken(0)
    posed = demo.mapped(pose.matrix * (-1 if upside_down else 1)).analysed_as(pose=pose, upside_down=upside_down)
    plain, result = demo.against(later), posed.against(later)
    assert (result.change, result.sector) == ("worse", "superior")
    assert result.vcdr_change == pytest.approx(plain.vcdr_change, abs=0.008)
    assert centroid(result.outlines.disc) == pytest.approx(centroid(posed.outlines.disc), abs=0.5)


def test_outlines_alone_show_a_large_change_unless_one_picture_lay_on_its_side(demo):
    later = demo.retaken(0)
    later = later.analysed_as(outlines=grown(later.outlines, 0.21))
    result = demo.against(later)
    assert result.change == "worse"
    assert 0.16 < result.vcdr_change < 0.22
    assert demo.against(later.mapped(Pose(90).matrix)).change == "stable"


def test_a_disc_drawn_larger_with_its_cup_is_no_change(demo):
    later = demo.retaken(0)
    centre = centroid(later.outlines.disc)
    larger = moved_outlines(later.outlines, affine(np.eye(2) * 1.1, centre, centre))
    result = demo.against(later.analysed_as(outlines=larger))
    assert result.change == "stable"
    assert abs(result.vcdr_change) < result.vcdr_noise


def test_the_noise_is_wider_for_a_poor_photograph_and_for_another_camera(demo):
    retake = demo.retaken(0)
    poor = retake.painted(lambda x: cv2.GaussianBlur(x, (0, 0), 4)).retaken(1, noise=6)
    other = retake.mapped(np.eye(2) * 0.7).painted(lambda x: x * (0.8, 1, 1.2))
    good, *rest = (demo.against(later) for later in (retake, poor, other))
    assert [result.change for result in rest] == ["stable", "stable"]
    assert min(result.vcdr_noise for result in rest) > 1.05 * good.vcdr_noise


def test_no_change_is_claimed_where_none_could_be_seen(demo):
    later = demo.retaken(0)
    pair = replace(demo.against(later).pair, match=0.4, parallax=0.1, mismatch=(1.0,) * 72)
    course = follow(
        [EyeVisit({0: demo.outlined}), EyeVisit({1: later.outlined})], lambda *_: pair, load_limits("learned")
    )
    assert (course.changes[0].change, course.changes[0].vcdr_change) == ("cannot compare", None)


def test_a_persons_larger_cup_is_worse_by_what_they_drew(demo):
    later = demo.retaken(0)
    result = demo.against(later.corrected(grown(later.outlines, 0.15)))
    assert (result.change, result.corrected) == ("worse", True)
    assert result.vcdr_change == pytest.approx(0.15, abs=0.01)
    assert "only one visit's cup was corrected" in result.reason
    assert result.pair == demo.against(later).pair


def test_the_same_correction_at_both_visits_is_stable(demo):
    baseline, later = (shot.corrected(grown(shot.outlines, 0.15)) for shot in (demo, demo.retaken(0)))
    result = baseline.against(later)
    assert result.change == "stable"
    assert result.vcdr_baseline == pytest.approx(demo.outlines.vertical_ratio + 0.15, abs=0.01)


def test_a_person_overrules_the_method_only_where_they_drew(demo):
    later = demo.losing(270).retaken(0)
    assert (
        demo.against(later.analysed_as(outlines=grown(later.outlines, 0.1)).corrected(later.outlines)).change
        == "stable"
    )
    cup = later.outlines.cup.copy()
    cup[cup[:, 1] > np.quantile(cup[:, 1], 0.85), 1] -= 0.05 * equivalent_radius(later.outlines.disc)
    result = demo.against(later.corrected(Outlines(later.outlines.disc, cup)))
    assert (result.change, result.sector, result.corrected) == ("worse", "superior", True)


def test_correcting_the_baseline_hides_no_later_loss(demo):
    result = demo.corrected(grown(demo.outlines, 0.06)).against(demo.losing(270).retaken(0))
    assert (result.change, result.sector) == ("worse", "superior")
    assert result.rim_superior_change_dd < 0


def test_a_persons_disc_is_the_shared_one(demo):
    later = demo.retaken(0)
    centre = centroid(later.outlines.disc)
    result = demo.against(later.corrected(replace(later.outlines, disc=(later.outlines.disc - centre) * 1.2 + centre)))
    assert result.change == "stable"
    assert result.vcdr_baseline == pytest.approx(demo.outlines.vertical_ratio / 1.2, abs=0.01)


@pytest.mark.parametrize("missed", [True, False])
def test_a_disc_that_only_a_person_found_is_compared(demo, missed):
    later = demo.retaken(0)
    elsewhere = None if missed else moved_outlines(later.outlines, affine(np.eye(2), target=(200.0, 0.0)))
    drawn = later.analysed_as(outlines=elsewhere).corrected(later.outlines)
    assert drawn.outlined.redrawn
    assert not later.corrected(grown(later.outlines, 0.2)).outlined.redrawn
    assert demo.against(drawn).change == drawn.against(demo).change == "stable"


def test_a_cup_can_appear_where_there_was_none(demo):
    baseline, later = (
        shot.analysed_as(outlines=Outlines(shot.outlines.disc, no_outline())) for shot in (demo, demo.retaken(0))
    )
    assert baseline.against(later).change == "stable"
    result = baseline.against(demo.retaken(0))
    assert (result.change, result.vcdr_baseline) == ("worse", 0)


def test_millimetres_and_sides_are_given_only_when_known(demo):
    later = demo.losing(0).retaken(0)
    scale = 1800 / extent(demo.outlines.disc)[1]
    known = demo.analysed_as(stated=Stated(eye="left", um_per_pixel=scale)).against(later)
    disc_mm2 = np.pi * (equivalent_radius(demo.outlines.disc) * scale / 1000) ** 2
    assert known.rim_area_change_mm2 == pytest.approx(known.rim_area_change_percent / 100 * disc_mm2, rel=0.01)
    unknown = demo.analysed_as(stated=Stated(), inferred_eye=None).against(later)
    assert (unknown.rim_area_change_mm2, unknown.rim_temporal_change_dd, unknown.sector) == (None, None, None)
    assert unknown.clock_hour in (2, 3, 4)


def test_no_figure_or_picture_crosses_another_eye_or_an_ungradable_photograph(demo, stranger):
    dark = replace(demo, outlined=Outlined(Analysis(status="ungradable", reason="too dark")))
    results = demo.against(stranger), demo.against(dark)
    assert [result.change for result in results] == ["different eye", "cannot compare"]
    assert results[1].reason == "the later photograph could not be graded: too dark"
    assert all(result.vcdr_change is result.outlines is result.pictures() is None for result in results)


def test_the_pictures_are_aligned_and_matched_in_colour_with_their_outlines(demo):
    later = demo.mapped(Pose(100).matrix * 0.8).painted(lambda x: x * (0.6, 0.8, 0.9) + 10 * (x > 8))
    result = demo.against(later)
    pictures = result.pictures(200)
    assert pictures.baseline.shape == pictures.later.shape == (200, 200, 3)
    assert np.median(abs(pictures.baseline.astype(int) - pictures.later)) <= 2
    np.testing.assert_allclose(pictures.later_outlines.cup, pictures.baseline_outlines.cup, atol=0.5)
    assert centroid(pictures.placed(result.outlines).disc) == pytest.approx((99.5, 99.5), abs=0.3)
