import random
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from clinic import words
from cohorts import table
from reports import photograph
from runs import add_known, empty_store, known_analysis, say
from sklearn.metrics import cohen_kappa_score

from cupola.export.reviews import export_reviews
from cupola.measures.figures import fixed
from cupola.report.audit import Agreement
from cupola.report.build import write_report

PAIRS = list(product((False, True), repeat=2))


@pytest.mark.parametrize("counts", [(20, 5, 10, 15), (990, 3, 5, 2), (0, 4, 4, 0), (5, 0, 0, 3), (3, 2, 0, 0)])
def test_kappa_is_scikit_learns(counts):
    pairs = Counter(dict(zip(PAIRS, counts, strict=True)))
    assert Agreement(pairs).kappa == pytest.approx(cohen_kappa_score(*zip(*pairs.elements(), strict=True)))


def test_the_cohort_page_has_the_figures_that_follow_from_the_exported_reviews(tmp_path):
    chance = random.Random(1)
    with empty_store(tmp_path) as store:
        for number in range(24):
            id = photograph(store, f"P{number}", "left", chance.choice([0.3, 0.3, 0.7, 0.7, "too dark"]))
            for grader in chance.choices(["AB", "ab ", "CD", "EF"], k=4):
                verdict = chance.choice(["accept", "accept", "refer", "no_referral", "cannot_grade", None])
                say(store, id, reviewer=grader, verdict=verdict, cause=verdict and "why")
        export_reviews(store, tmp_path / "reviews.csv")
        text = words(write_report(store)).upper()
    rows = [row for row in table(tmp_path / "reviews.csv") if row["current"] == "1" and row["decision"]]
    graded = [row for row in rows if row["decision"] != "cannot_grade"]

    def agreement(pairs):
        kappa, agreed = cohen_kappa_score(*zip(*pairs, strict=True)), sum(own == other for own, other in pairs)
        return f"{fixed(kappa)} (AGREED ON {agreed} OF {len(pairs)})"

    for grader in ("AB", "CD", "EF"):
        own = [row for row in rows if row["reviewer"].strip().upper() == grader]
        said = Counter(row["decision"] for row in own)
        own_graded = [(row, row["decision"] == "refer") for row in own if row in graded]
        machine = [(refers, row["automatic_refer"] == "1") for row, refers in own_graded if row["automatic_refer"]]
        others = [
            (refers, other["decision"] == "refer")
            for (row, refers), other in product(own_graded, graded)
            if other["photograph"] == row["photograph"] and other is not row
        ]
        counts = f"{len(own)} {said['refer'] / len(own):.1%} ({said['refer']}) {said['cannot_grade']}"
        assert f"{grader} {counts} {agreement(machine)} {agreement(others)}" in text


def test_settling_hides_no_disagreement_and_closing_an_unread_file_is_no_grading(tmp_path):
    with empty_store(tmp_path) as store:
        assert "Kappa" not in words(write_report(store))
        id = photograph(store, "P", "left", 0.3)
        say(store, id, reviewer="AB", verdict="accept")
        say(store, id, reviewer="CD", verdict="refer")
        for settler in ("AB", "EF"):
            say(store, id, reviewer=settler, verdict="refer", settles=True)
        unread = add_known(store, "unread.jpg", replace(known_analysis("not a picture"), status="error"))
        say(store, unread, verdict="cannot_grade")
        say(store, photograph(store, "Q", "left", 0.3), reviewer="GH", verdict="accept")
        text = words(write_report(store))
    assert "AB 1 100.0% (1) 0 0.00 (agreed on 0 of 1) 0.00 (agreed on 0 of 1)" in text
    assert "EF 1 100.0% (1) 0 0.00 (agreed on 0 of 1) none in common" in text
    assert "GH 1 0.0% (0) 0 \N{EN DASH} (agreed on 1 of 1) none in common" in text
