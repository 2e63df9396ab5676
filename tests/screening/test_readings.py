"""A person's decision stands, and stays theirs. Each case goes through the API, and is read from the files."""

import numpy as np
import pydicom
import pytest
from clinic import drawn, words
from PIL import Image
from runs import CENTRE, RADIUS

from cupola.batch.store import Store
from cupola.export.dicom.export import export_dicom

DECISION = ("status", "refer", "verdict", "reviewer", "disputed")


def one_eye(clinic, vcdr, quality=0.9, **options):
    clinic.take("a", vcdr, quality, ImageLaterality="L")
    clinic.analyze(**options)


def dicom_report(clinic, name="a"):
    """Its verification flag, and all its text."""
    with Store(clinic.out) as store:
        export_dicom(store, clinic.root / "outgoing")
    report = pydicom.dcmread(next((clinic.root / "outgoing").glob(f"cupola-{clinic.id(name)}-*-sr.dcm")))
    return report.VerificationFlag, [item.value for item in report.iterall() if item.keyword == "TextValue"]


@pytest.mark.parametrize("second", ["A", "B"])
@pytest.mark.parametrize(
    ("vcdr", "verdict", "shown"),
    [(0.3, "refer", ("ok", "1")), (0.3, "cannot_grade", ("ungradable", "")), (0.9, "no_referral", ("ok", "0"))],
)
def test_accept_signs_what_is_shown(clinic, vcdr, verdict, shown, second):
    one_eye(clinic, vcdr)
    clinic.say("a", "A", verdict)
    before = clinic.row("a", "reason", "findings", "cause")
    for _ in range(2):
        clinic.say("a", second, "accept")
        assert clinic.row("a", "status", "refer", "disputed") == (*shown, "0")
        assert clinic.row("a", "reason", "findings", "cause") == before


def test_a_referral_that_was_accepted_outlasts_its_first_grader_and_new_outlines(clinic):
    one_eye(clinic, 0.3)
    clinic.say("a", "A", "refer"), clinic.say("a", "B", "accept"), clinic.say("a", "A")
    assert clinic.row("a", *DECISION) == ("ok", "1", "accept", "B", "0")
    clinic.say("a", "B", correction=drawn(0.2))
    assert clinic.row("a", *DECISION) == ("ok", "1", "refer", "B", "0")


@pytest.mark.parametrize(
    "sent", [{}, {"verdict": None, "correction": None}, {"verdict": "refer", "correction": drawn(0.5)}]
)
def test_each_persons_words_stay_theirs(clinic, sent):
    one_eye(clinic, 0.3)
    clinic.say("a", "A", "refer", correction=drawn(0.5), note="notch")
    with clinic.api() as api:
        body = {"tag": clinic.photo("a")["tag"], "reviewer": "B", "note": "booked"} | sent
        assert api.put("/api/photographs/1/review", json=body).status_code == 200
    said = clinic.row("a", "vcdr", "verdict", "reviewer", "outlined_by", "review_note")
    assert said == ("0.5", "refer", "A", "A", "A: notch; B: booked")
    assert "Outlines corrected and referred by A" in words(*clinic.sheets())


@pytest.mark.parametrize(
    ("vcdr", "quality", "change", "shown"),
    [
        (0.3, 0.2, {"min_quality": 0, "redo": True}, ("ungradable", "", "", "0")),
        (0.6, 0.9, {"method": "paper", "redo": True}, ("ok", "0.6", "0", "1")),
        (0.6, 0.9, {"threshold": "0.001"}, ("ok", "0.6", "0", "1")),
        (0.7, 0.9, {"threshold": "0.999"}, ("ok", "0.7", "1", "0")),
        (0.7, 0.6, {"min_quality": 0.8}, ("ok", "0.7", "1", "")),
    ],
)
def test_a_sign_off_stays_on_the_result_that_was_seen(clinic, vcdr, quality, change, shown):
    one_eye(clinic, vcdr, quality)
    clinic.say("a", "A", "accept")
    clinic.analyze(**change)
    assert clinic.row("a", "status", "vcdr", "refer", "automatic_refer", "method") == (*shown, "learned")
    assert ("would now refer" in clinic.row("a")["warnings"]) == (shown[2:] == ("0", "1"))
    flag, said = dicom_report(clinic)
    assert (
        flag == "VERIFIED"
        and {"": "Not graded; photograph again", "0": "No referral for this eye", "1": "Refer"}[shown[2]] in said
    )


def test_a_sign_off_does_not_pass_to_another_persons_outlines(clinic):
    one_eye(clinic, 0.3)
    clinic.say("a", "A", "accept"), clinic.say("a", "B", correction=drawn(0.9))
    clinic.say("a", "A", "accept", note="a second look")
    assert clinic.row("a", "vcdr", *DECISION) == ("0.9", "ok", "1", "", "B", "1")
    assert dicom_report(clinic)[0] == "UNVERIFIED"
    clinic.say("a", "A", "accept")
    assert clinic.row("a", "outlined_by", *DECISION) == ("B", "ok", "1", "accept", "A", "0")


def test_closing_a_file_that_was_not_read_signs_nothing_that_is_read_from_it_later(clinic, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("cupola.pipeline.analyze_photograph", lambda *_: 1 / 0)
        one_eye(clinic, 0.9)
    clinic.say("a", "A", "accept")
    clinic.analyze()
    assert clinic.row("a", "status", "refer", "verdict") == ("ok", "1", "")


def test_only_a_persons_outlines_are_exported_as_a_correction(clinic, cli):
    one_eye(clinic, 0.3)
    clinic.say("a", "A", "accept")
    clinic.analyze(method="paper", redo=True)
    clinic.say("a", "A", "accept", note="seen again")
    assert clinic.row("a", "vcdr", "automatic_vcdr", "corrected") == ("0.3", "0.4", "0")
    assert "nobody has corrected" in cli("export", clinic.out, "--corrections", clinic.root / "drawn")[1]


def test_a_confirmed_referral_stands_against_a_sharper_photograph_until_a_person_lifts_it(clinic):
    clinic.take("poor", 0.3, 0.6, ImageLaterality="L"), clinic.take("sharp", 0.3, 0.9, ImageLaterality="L")
    clinic.analyze()
    clinic.say("poor", "A", "accept", correction=drawn(0.9)), clinic.say("sharp", "A", "accept")
    [visit] = clinic.table("visits.csv")
    assert (visit["outcome"], visit["left_vcdr"]) == ("refer", "0.9")
    assert "The outcome of the whole visit is: refer." in dicom_report(clinic, "sharp")[1]
    clinic.say("poor", "A", "no_referral")
    assert clinic.outcomes() == [("P7", "no referral")]


def test_a_grader_can_say_that_a_large_cup_is_normal(clinic):
    one_eye(clinic, 0.85)
    clinic.say("a", "A", "no_referral")
    said = clinic.row("a", "refer", "automatic_refer", "risk", "verdict", "cause")
    assert said == ("0", "1", "high", "no_referral", "large cup with a healthy rim")
    assert clinic.outcomes() == [("P7", "no referral")] and "No referral for this eye" in dicom_report(clinic)[1]
    assert "Not referred (large cup with a healthy rim) by A" in words(*clinic.sheets())


def test_an_eye_that_was_not_graded_is_never_passed_as_normal(clinic):
    one_eye(clinic, 0.3, 0.2)
    clinic.say("a", "A", "refer"), clinic.say("a", "A", "no_referral")
    assert clinic.outcomes() == [("P7", "retake")]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("verdicts", "outcome"),
    [
        (("refer", "no_referral"), "refer"),
        (("refer", "cannot_grade"), "refer"),
        (("no_referral", "cannot_grade"), "retake"),
    ],
)
def test_graders_who_disagree_leave_the_safer_outcome_until_someone_settles_it(clinic, verdicts, outcome, order):
    one_eye(clinic, 0.7)
    for grader, verdict in zip("AB", verdicts[::order], strict=True):
        clinic.say("a", grader, verdict)
    assert clinic.row("a", "outcome", "visit_outcome", "disputed") == (outcome, outcome, "1")
    clinic.say("a", "C", "accept")
    assert clinic.row("a", "outcome", "disputed") == (outcome, "1") and dicom_report(clinic)[0] == "UNVERIFIED"
    clinic.say("a", "C", "no_referral", settles=True)
    clinic.say("a", "A", note="I still think so"), clinic.say("a", "C", "no_referral", cause="myopic")
    assert clinic.row("a", *DECISION) == ("ok", "0", "no_referral", "C", "0")
    clinic.say("a", "D", "refer")
    assert clinic.row("a", "refer", "disputed") == ("1", "1")


def test_a_grader_who_changes_their_mind_disputes_nobody_and_can_undo_it(clinic):
    one_eye(clinic, 0.3)
    clinic.say("a", "Zoë", "accept"), clinic.say("a", " zoë", "refer")
    assert clinic.row("a", "refer", "disputed") == ("1", "0")
    clinic.say("a", "Zoë", restore=1)
    assert clinic.row("a", *DECISION) == ("ok", "0", "accept", "Zoë", "0")
    with clinic.api() as api:
        body = {"tag": clinic.photo("a")["tag"], "reviewer": "B", "restore": 2}
        assert api.put("/api/photographs/1/review", json=body).status_code == 422


@pytest.fixture
def uneven(clinic):
    """A visit that is referred for its asymmetry alone."""
    clinic.take("right", 0.5, ImageLaterality="R"), clinic.take("left", 0.25, ImageLaterality="L")
    clinic.analyze()
    return clinic


def assert_everywhere(clinic, cli, outcome):
    referred = outcome == "refer"
    assert clinic.outcomes() == [("P7", outcome)]
    printed = cli("policy", clinic.out)[1]
    assert f"; {2 * referred} referred." in printed and f"Visits: {1 * referred} referred" in printed
    with clinic.api() as api:
        listed = api.get("/api/photographs", params={"outcome": outcome.replace(" ", "_")}).json()["rows"]
    assert [row["outcome"] for row in listed] == [outcome] * 2
    assert ("No referral" in words(*clinic.sheets()).partition("does not mean")[0][:-20]) != referred
    for name in ("right", "left"):
        assert ("Refer" if referred else "No referral for this eye") in dicom_report(clinic, name)[1]


def test_asymmetry_has_one_outcome_everywhere_and_a_grader_can_overrule_it(uneven, cli):
    assert_everywhere(uneven, cli, "refer")
    uneven.say("right", "A", "accept"), uneven.say("left", "A", "no_referral")
    assert_everywhere(uneven, cli, "no referral")
    uneven.say("left", "A", "accept"), uneven.say("left", "A", "no_referral", cause="a smaller disc")
    assert_everywhere(uneven, cli, "no referral")
    uneven.say("right", "A", correction=drawn(0.3)), uneven.say("left", "B", correction=drawn(0))
    assert uneven.row("left", "outcome", "visit_referral") == ("refer", "the eyes' vCDRs differ by 0.30")


@pytest.mark.parametrize("eye", ["right", "left"])
def test_asymmetry_that_one_grader_confirms_and_another_overrules_is_disputed(uneven, eye):
    uneven.say("right", "A", "accept"), uneven.say(eye, "B", "no_referral")
    [visit] = uneven.table("visits.csv")
    assert (visit["outcome"], visit["disputed"]) == ("refer", "1")
    uneven.say(eye, "C", "no_referral", settles=True)
    [visit] = uneven.table("visits.csv")
    assert (visit["outcome"], visit["disputed"]) == ("no referral", "0")


def test_asymmetry_that_a_person_confirmed_outlasts_another_model(uneven):
    uneven.say("right", "A", "accept")
    uneven.analyze(method="paper", redo=True)
    [visit] = uneven.table("visits.csv")
    assert (visit["asymmetry"], visit["outcome"]) == ("0.15", "refer")
    assert uneven.say("left", "A", "accept")["outcome"] == "refer"
    assert uneven.say("left", "A", correction=drawn(0.4))["visit_referral"] is None


def test_a_report_is_not_verified_for_an_asymmetry_that_came_after_its_signature(clinic):
    one_eye(clinic, 0.25)
    clinic.say("a", "A", "accept")
    clinic.take("right", 0.5, ImageLaterality="R")
    clinic.analyze()
    flag, said = dicom_report(clinic)
    assert flag == "UNVERIFIED" and "Refer" in said


@pytest.mark.parametrize("next_start", ["review", "analyze", "export"])
def test_files_catch_up_after_a_server_that_died(clinic, cli, next_start):
    one_eye(clinic, 0.3, kinds=["mask"])
    [mask] = (clinic.out / "masks").iterdir()
    centre, cup = (30, 30), lambda: (np.asarray(Image.open(mask)) == 2).sum()
    clinic.say("a", "A", correction=drawn(0.6, np.add(CENTRE, centre)))
    assert cup() == pytest.approx(np.pi * (0.3 * RADIUS) ** 2, rel=0.02)
    if next_start == "review":
        with clinic.api() as api, api:
            pass
    else:
        clinic.analyze() if next_start == "analyze" else cli("export", clinic.out)
    assert cup() == pytest.approx(np.pi * (0.6 * RADIUS) ** 2, rel=0.02)
