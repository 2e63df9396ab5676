import io
import shutil
import sqlite3
from contextlib import closing

import pytest
from clinic import drawn

from cupola import removal
from cupola.batch.store import Store
from cupola.results.schema import PER_PHOTOGRAPH

WHO = "Withdrawn77"


@pytest.fixture
def traces(clinic):
    """A study with two people. Gives a function that finds all that the results folder holds of the first."""
    clinic.visit(WHO, 0.9, 0.4), clinic.visit("Staying", 0.3, 0.3)
    (clinic.photos / "backup").mkdir()
    shutil.copy(clinic.photos / f"{WHO}-left.png", clinic.photos / "backup")
    shutil.copy(clinic.photos / f"{WHO}-right.png", clinic.photos / "unnamed copy.png")
    (clinic.photos / f"consent_{WHO}.txt").write_text("signed")
    clinic.take("misfiled.png", 0.2)
    for patient in (WHO, "Staying"):
        clinic.analyze(clinic.manifest(("misfiled.png", patient, "2020-01-01", "L")))
    clinic.analyze(kinds=["mask", "overlay", "crop", "depth"])
    clinic.say(f"{WHO}-right.png", "AB", "refer", note="her sister has it too", correction=drawn(0.8))
    clinic.say("Staying-left.png", "AB", "refer")
    with clinic.api() as api:
        sent = clinic.take("sent", 0.5, PatientID=WHO, PatientName="Maiden^Name").read_bytes()
        assert api.post("/api/photographs", files={"file": ("scan.dcm", sent)}).status_code == 201
    for left_by_a_crash in (
        f"masks/{WHO}-0123456789.png",
        f"masks/.{WHO}.png.partial",
        "uploads/0123456789abcdef/scan",
    ):
        (clinic.out / left_by_a_crash).parent.mkdir(exist_ok=True)
        (clinic.out / left_by_a_crash).touch()
    hashes = {row["sha256"] for row in clinic.table() if row["patient"] == WHO}
    clinic.sheets()
    marks = [text.encode() for text in (WHO, "her sister", "Maiden", "scan", "unnamed copy", *hashes)]

    def find():
        files = {path: path.read_bytes() if path.is_file() else b"" for path in clinic.out.rglob("*")}
        return {(path.name, mark) for path, data in files.items() for mark in marks if mark in bytes(path) + data}

    assert {mark for _, mark in find()} == set(marks)
    return find


def test_nothing_is_left_of_a_withdrawn_participant_and_everyone_else_stays(clinic, cli, traces):
    others = [row | {"warnings": ""} for row in clinic.table() if row["patient"] == "Staying"]
    status, printed = cli("remove", clinic.out, "--patient", WHO, "--yes")
    assert status == 0 and "4 photographs and 1 saved review will go" in printed
    assert traces() == set()
    assert clinic.table() == others and (clinic.photos / f"{WHO}-left.png").exists()
    assert [len(list((clinic.out / name).iterdir())) for name in ("masks", "uploads", "report/people")] == [3, 0, 2]
    with closing(sqlite3.connect(clinic.out / "results.sqlite")) as file:
        assert file.execute("SELECT * FROM pragma_freelist_count").fetchone() == (0,)
        assert file.execute("SELECT count(*) FROM geometry").fetchone() == (3,)
        linked = "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name = 'photograph'"
        assert {name for (name,) in file.execute(linked)} == set(PER_PHOTOGRAPH)


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_it_says_what_will_go_and_asks(clinic, cli, traces, monkeypatch, answer):
    before = traces()
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    status, printed = cli("remove", clinic.out, "--patient", WHO)
    assert status == 1 and f"{WHO}-left.png ({WHO}, 2024-01-01, left)" in printed and traces() == before
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert cli("remove", clinic.out, "--patient", WHO)[0] == 0 and not traces()


@pytest.mark.parametrize("step", ["_drop_skipped_lines", "write_tables", "write_report"])
def test_a_removal_that_is_interrupted_ends_when_it_is_asked_for_again(clinic, cli, traces, monkeypatch, step):
    with monkeypatch.context() as patch:
        patch.setattr(removal, step, lambda *_: open("/"))  # noqa: PTH123, SIM115
        assert "not complete" in cli("remove", clinic.out, "--patient", WHO, "--yes")[1]
    assert traces()
    assert cli("remove", clinic.out, "--patient", WHO, "--yes")[0] == 0 and not traces()


def test_another_persons_upload_stays_in_a_folder_that_has_moved(clinic, cli):
    clinic.visit("A", 0.3, 0.3)
    with clinic.api() as api:
        api.post("/api/photographs", files={"file": ("b.dcm", clinic.take("sent", 0.5, PatientID="B").read_bytes())})
    clinic.root = clinic.root.rename(clinic.root.with_name("moved"))
    assert cli("remove", clinic.out, "--patient", "A", "--yes")[0] == 0
    assert clinic.photo("b.dcm")["source_problem"] is None


def test_one_photograph_goes_and_its_visit_follows(clinic, cli):
    clinic.visit("A", 0.3, 0.55)
    assert cli("remove", clinic.out, "--photograph", clinic.photos / "A-left.png", "--yes")[0] == 0
    assert clinic.row("A-right.png", "outcome") == ("no referral",) and len(clinic.table()) == 1


def test_a_name_that_fits_nobody_or_two_people_removes_nothing(clinic, cli):
    for issuer in ("North", "South"):
        clinic.analyze(clinic.take("IM1", 0.3, PatientID="7", IssuerOfPatientID=issuer))
    for wrong in (
        [],
        ["--patient", "7"],
        ["--patient", "70"],
        ["--photograph", clinic.photos / "IM1", "--patient", "8"],
    ):
        assert cli("remove", clinic.out, *wrong, "--yes")[0] == 2
    assert cli("remove", clinic.out, "--patient", "7", "--issuer", "South", "--yes")[0] == 0
    with Store(clinic.out) as store:
        assert [row.issuer for row in store.summaries()] == ["North"]
