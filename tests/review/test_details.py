"""A photograph's patient, date and eye: given on upload, and put right later."""

import pytest
from desks import DROP
from runs import small_jpeg


def put(clinic, name, **details):
    photo = clinic.photo(name)
    with clinic.api() as api:
        body = {"tag": photo["tag"], "reviewer": "AB"} | details
        return api.put(f"/api/photographs/{photo['id']}/details", json=body)


def test_details_that_are_put_right_join_a_visit_and_outlast_the_old_manifest_and_a_move(clinic):
    clinic.take("a.png", 0.3), clinic.take("b.png", 0.55)
    rows = [("a.png", "P1", "2024-01-01", "R"), ("b.png", "P9", "2023-05-05", "R")]
    clinic.analyze(clinic.manifest(*rows))
    clinic.say("b.png", "EF", note="kept")
    photo = put(clinic, "b.png", patient=" P1 ", date="1 Jan 2024", eye="left").json()
    assert [(one["author"], one["patient"]) for one in photo["restatements"]] == [("AB", "P9")]
    assert (photo["visit"]["asymmetry"], photo["visit"]["other_eye"]) == ("0.25", clinic.id("a.png"))

    clinic.analyze(clinic.manifest(*rows))
    (clinic.photos / "moved").mkdir()
    (clinic.photos / "b.png").rename(clinic.photos / "moved" / "b.png")
    clinic.analyze(clinic.manifest(rows[0], ("moved/b.png", *rows[1][1:])))
    assert clinic.outcomes() == [("P1", "refer")] and len(clinic.table()) == 2
    assert clinic.row("b.png", "eye", "review_note") == ("left", "kept")

    assert put(clinic, "b.png", patient=None).json()["stated"] == {"patient": "P9", "date": "2024-01-01", "eye": "left"}


def test_removing_the_person_that_a_photograph_was_wrongly_filed_under_leaves_no_trace_of_them(clinic, cli):
    clinic.take("a.png", 0.3)
    clinic.analyze(clinic.manifest(("a.png", "WRONG-77", "2024-01-01", "R")))
    put(clinic, "a.png", patient="P1")
    assert cli("remove", clinic.out, "--patient", "WRONG-77", "--yes")[0] == 0
    assert clinic.row("a.png", "patient", "date") == ("P1", "2024-01-01")
    assert not any(b"WRONG-77" in file.read_bytes() for file in clinic.out.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("details", "status"),
    [({"date": "03/04/2024"}, 422), ({"date": "2024-02-30"}, 422), ({"patient": "1E+11"}, 422), ({"tag": "0"}, 409)],
)
def test_details_that_could_mislead_change_nothing(clinic, details, status):
    clinic.visit("P1", 0.3, 0.3)
    before = clinic.photo("P1-left.png")
    assert put(clinic, "P1-left.png", **{"patient": "P2"} | details).status_code == status
    assert clinic.photo("P1-left.png") == before


def test_the_page_takes_details_on_upload_knows_a_repeat_and_puts_them_right(grader, server):
    def upload(date):
        grader.run(DROP, "new.jpg", list(small_jpeg()))
        grader.press(*"Hal", "Tab", *date, "Tab", "l")
        grader.click("#upload [value=add]")

    grader.open(1)
    upload("2024-13-01")
    grader.shows("#upload .state", "is not a date")
    grader.page.fill("#upload [name=date]", "2024-12-01")
    grader.press("Enter")
    grader.sees(7)
    assert grader.text("#subtitle") == "Left eye · 2024-12-01 · new.jpg"
    upload("2024-12-01")
    grader.shows("#notices", "1 already here")

    grader.sees(7)
    grader.press("i")
    grader.page.fill("#details [name=patient]", "Hale")
    with server.trouble("failed", "PUT .*/details"):
        grader.press("Enter")
        grader.shows("#details-problem", "Not saved")
    grader.press("Enter")
    grader.shows("#title", "Hale")
    assert "AB Details changed, from Hal" in grader.text("#history") and server.store.count() == 7
    grader.press("z")
    grader.shows("#toast", "Undo does not change")
