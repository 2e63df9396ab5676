import numpy as np
import pytest
from shapes import ellipse

from cupola.geometry.outlines import Outlines
from cupola.report.charts import STEPS, count_ticks, normal_rim, rim_round_the_clock


@pytest.mark.parametrize(
    ("eye", "towards", "quarter"),
    [
        *[("right", *case) for case in (((-1, 0), 0), ((0, -1), 1), ((1, 0), 2), ((0, 1), 3))],
        *[("left", *case) for case in (((1, 0), 0), ((0, -1), 1), ((-1, 0), 2), ((0, 1), 3))],
        (None, (-1, 0), 0),
        (None, (0, -1), 1),
    ],
)
def test_the_profile_runs_temporal_superior_nasal_inferior_in_both_eyes(eye, towards, quarter):
    outlines = Outlines(ellipse(0, 0, 100, 100), ellipse(*np.multiply(towards, 30), 50, 50))
    profile = rim_round_the_clock(outlines, eye)
    assert profile.argmin() == quarter * STEPS // 4
    assert profile.min() == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(("eye", "quarter"), [("right", 3), ("left", 3), (None, 1)])
def test_an_upside_down_profile_follows_the_anatomy_unless_it_runs_by_clock_hours(eye, quarter):
    thin_at_12 = Outlines(ellipse(0, 0, 100, 100), ellipse(0, -30, 50, 50))
    assert rim_round_the_clock(thin_at_12, eye, upside_down=True).argmin() == quarter * STEPS // 4


def test_the_normal_range_is_ordered_and_thinnest_temporally():
    for name in ("known_eye", "unknown_eye"):
        percentiles = np.array(list(normal_rim()[name].values()))
        assert percentiles.shape == (4, STEPS)
        assert (np.diff(percentiles, axis=0) > 0).all()
    assert np.argmin(normal_rim()["known_eye"]["50"][:: STEPS // 4]) == 0


def test_ticks_cover_any_count_in_a_few_steps():
    for highest in [*range(600), 19_999, 170_000]:
        ticks = count_ticks(highest)
        assert ticks[-1] >= highest and 3 <= len(ticks) <= 6
