import math
import re
from dataclasses import replace

import numpy as np
import pytest
from runs import add_known, empty_store, known_analysis
from shapes import ellipse

from cupola.analysis import measured
from cupola.geometry.outlines import Outlines
from cupola.geometry.pose import AS_STORED, Pose
from cupola.measures.figures import beside, fixed, percents
from cupola.measures.findings import cup_ratio, headline
from cupola.measures.measurements import measure
from cupola.measures.screening import Risk, screen

DISC = ellipse(0, 0, 100, 100)
THRESHOLD = math.log(0.02 / 0.98) - math.log(0.05 / 0.95)


def findings(outlines, probability):
    ratio = math.log(probability / (1 - probability)) - math.log(0.05 / 0.95)
    return screen(measure(outlines), Risk(ratio, THRESHOLD, 2), prevalence=0.05).findings


def cup(radius, x=0, y=0):
    return Outlines(DISC, ellipse(x, y, radius, radius))


@pytest.mark.parametrize(
    ("stated", "inferred", "towards", "sector"),
    [
        ("right", None, (-1, 2), "inferotemporal "),
        ("left", None, (-1, 2), "inferonasal "),
        (None, "left", (1, -2), "superotemporal "),
        ("right", "left", (1, -2), "superonasal "),
        ("right", None, (-1, 0), "temporal "),
        ("left", None, (-1, 0), "nasal "),
        (None, None, (-1, 2), "inferior "),
        (None, None, (0, -1), "superior "),
        (None, None, (1, 0), ""),
    ],
)
def test_a_thin_rim_is_named_by_the_anatomy_however_the_picture_is_stored(tmp_path, stated, inferred, towards, sector):
    upright = cup(50, *np.multiply(towards, 40 / math.hypot(*towards)))
    hour = round(math.degrees(math.atan2(towards[0], -towards[1])) / 30)
    ways = {
        (False, AS_STORED): f"{(hour - 1) % 12 + 1} o'clock",
        (True, AS_STORED): f"{(hour + 5) % 12 + 1} o'clock in this upside-down picture",
        (False, Pose(90)): f"{(hour - 1) % 12 + 1} o'clock once the picture's turn is undone",
    }
    with empty_store(tmp_path) as store:
        for number, ((upside_down, pose), place) in enumerate(ways.items()):
            known = replace(known_analysis(0.3, eye=stated), inferred_eye=inferred, upside_down=upside_down, pose=pose)
            stored = Outlines(*(pose.to_file(ring * (-1) ** upside_down) + 200 for ring in (upright.disc, upright.cup)))
            id = add_known(store, f"{number}.jpg", replace(measured(known, stored), risk=known.risk))
            said = store.record(id).analysis.screening.findings
            assert said == (f"thin {sector}rim (0.05 of the disc's diameter, at {place})",)


@pytest.mark.parametrize(
    ("probability", "words"),
    [
        (0.04, "borderline risk: the glaucoma probability of 4.0% is 2.0 times the referral threshold of 2.0%"),
        (0.0202, "borderline risk: the glaucoma probability of 2.02% is just above the referral threshold of 2.00%"),
        (0.6, "high risk: the glaucoma probability of 60% is 30 times the referral threshold of 2.0%"),
    ],
)
def test_a_referral_says_how_far_it_is_from_the_threshold_and_blames_no_small_cup(probability, words):
    how_far, why = findings(cup(30), probability)
    assert how_far == words
    assert (
        why.startswith("no single measurement at its limit") and "vCDR 0.30" in why and "in and round the disc" in why
    )
    assert findings(cup(75), probability) == (words, "large cup (vCDR 0.75)")
    assert findings(cup(30), 0.0199) == ()


def test_a_referral_below_the_threshold_names_its_rule():
    assert findings(cup(80.5), 0.001)[0].endswith("which is referred from 0.80 whatever the probability")
    assert findings(cup(79.89), 0.001) == ("large cup (vCDR 0.799)",)
    assert re.fullmatch(
        r"no rim inferiorly \(.* at 6 o'clock\), .* whatever the probability", findings(cup(50, 0, 50), 0.001)[0]
    )
    assert headline(findings(cup(99.5), 0.001)[1]) == "no rim"


@pytest.mark.parametrize(("radius", "down", "said"), [(50, 0.3, False), (50, 4, False), (50, 10, True), (94, 1, False)])
def test_a_slightly_narrower_inferior_rim_is_no_finding(radius, down, said):
    assert not measure(cup(radius, 0, down)).is_rule
    assert ("inferior rim narrower than the superior" in map(headline, findings(cup(radius, 0, down), 0.5))) == said


def test_a_value_reads_as_its_cell_in_the_table_and_stays_on_its_side_of_a_limit():
    for value in np.arange(0.5, 0.9, 0.00003).tolist():
        cell = round(value, 4)
        assert cup_ratio(value) == cup_ratio(cell) and abs(float(cup_ratio(value)) - cell) < 0.00501
        assert (float(cup_ratio(value)) >= 0.8) == (cell >= 0.8)
    assert [fixed(value) for value in (0.565, 0.625, 0.5649, None)] == ["0.57", "0.63", "0.56", "\N{EN DASH}"]
    assert [beside(value, 0.2) for value in (0.194, 0.1989, 0.1999, 0.2)] == ["0.19", "0.199", "0.1999", "0.20"]


@pytest.mark.parametrize("limit", [0.0002, 0.001, 0.02, 0.0996, 0.1, 0.5, 0.995])
def test_a_probability_and_its_threshold_read_in_their_true_order(limit):
    for factor in (0.5, 0.99, 0.9999, 1.0001, 1.004):
        share, threshold = (float(text.strip("<> %")) - (text[0] == "<") for text in percents(factor * limit, limit))
        assert share != threshold and (share > threshold) == (factor > 1)
