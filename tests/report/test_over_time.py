"""The report of a study that moves, loses its photographs, and names its visits."""

import re
import shutil

import pytest
from clinic import Clinic, words


def pictures(page):
    return re.findall(r'data:image/jpeg[^"]+', page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("carried", ["", "results"])
def test_a_study_that_is_moved_or_handed_over_without_its_photographs_keeps_its_sheets(clinic, tmp_path, carried):
    clinic.visit("A", 0.3, 0.4)
    before = clinic.sheets()[0].read_bytes()
    there = Clinic(tmp_path / "colleague")
    shutil.copytree(clinic.root / carried, there.root / carried)
    shutil.rmtree(clinic.root)
    assert there.sheets()[0].read_bytes() == before


def test_a_sheet_follows_its_result_and_keeps_its_pictures_while_the_photographs_are_unplugged(clinic, cli):
    clinic.visit("A", 0.5, 0.6)
    [sheet] = clinic.sheets()
    before = pictures(sheet)
    shutil.rmtree(clinic.photos)
    for threshold, outcome in (("0.01", "Refer Left eye referred"), ("model", "No referral Neither eye")):
        cli("policy", clinic.out, "--threshold", threshold)
        assert outcome in words(*clinic.sheets()) and pictures(sheet) == before and len(before) == 6


@pytest.mark.parametrize("next_patient", ["A", "B"])
def test_a_sheet_keeps_its_own_picture_when_the_camera_uses_the_name_again(clinic, next_patient):
    clinic.analyze(clinic.take("IM1", 0.9, PatientID="A", IssuerOfPatientID="North"))
    before = pictures(*clinic.sheets())
    clinic.analyze(clinic.take("IM1", 0.3, PatientID=next_patient, IssuerOfPatientID="South"))
    first, second = map(pictures, clinic.sheets())
    assert first == before and not set(first) & set(second)


@pytest.mark.parametrize(
    ("names", "listed", "charted"),
    [(["baseline", "6 months", "1 year"], [2, 0, 1], True), (["referral", "pre-op", "post-op"], [0, 1, 2], False)],
)
def test_a_worsening_disc_is_never_charted_as_improving(clinic, names, listed, charted):
    rows = [(clinic.take(f"{9 - n}.png", 0.3 + n / 10).name, "A", name, "L") for n, name in enumerate(names)]
    clinic.analyze(clinic.manifest(*(rows[n] for n in listed)))
    assert [visit["date"] for visit in clinic.table("visits.csv")] == names
    latest = clinic.sheets()[-1]
    heights = [float(y) for y in re.findall(r'<circle cx="[^"]+" cy="([^"]+)" r="2"', latest.read_text("utf-8"))]
    assert len(heights) == 3 * charted and heights == sorted(heights, reverse=True)
    assert ("order of these visits in time is not known" in words(latest)) != charted
