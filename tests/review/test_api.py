import csv
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from clinic import client_for, drawn
from fastapi.testclient import TestClient
from PIL import Image
from runs import CENTRE, RADIUS, SIZE, add_known, empty_store, known_analysis, small_jpeg

from cupola.errors import CupolaError
from cupola.export.corrections import export_corrections
from cupola.io.label_masks import read_mask
from cupola.io.labelled import read_labelled
from cupola.review import guard
from cupola.review.app import create_app

TOKEN = "a-token"
RATIOS = {"small": 0.2, "large": 0.7, "middling": 0.5, "dark": "too dark"}
LARGE, DARK = 2, 4


@pytest.fixture
def store(tmp_path):
    with empty_store(tmp_path) as store:
        for name, vcdr in RATIOS.items():
            add_known(store, f"{name}.jpg", known_analysis(vcdr, eye="left"))
        yield store


@pytest.fixture
def client(store):
    with client_for(store) as client:
        yield client


def save(client, id, **said):
    tag = client.get(f"/api/photographs/{id}").json()["tag"]
    return client.put(f"/api/photographs/{id}/review", json={"tag": tag, "reviewer": "AB"} | said)


def names(client, **query):
    return [row["name"].removesuffix(".jpg") for row in client.get("/api/photographs", params=query).json()["rows"]]


def test_the_worklist_sorts_filters_and_pages(client):
    save(client, LARGE, verdict="accept")
    assert names(client) == names(client, sort="doubt") == ["large", "middling", "small", "dark"]
    assert names(client, offset=1, limit=2) == ["middling", "small"]
    assert names(client, sort="status")[0] == "dark"
    assert names(client, outcome="refer") == names(client, state="reviewed") == ["large"]
    assert names(client, outcome="no_referral") == ["middling", "small"]
    assert names(client, outcome="ungradable", state="waiting") == ["dark"]
    assert names(client, search="MIDD") == ["middling"]
    assert names(client, search="%") == []
    assert client.get("/api/run").json() == {"photographs": 4, "with_verdict": 1}


def test_a_review_is_kept_beside_the_automatic_result_with_its_history(client):
    corrected = save(client, LARGE, correction=drawn(0.4), note="pallor, not cup").json()
    assert corrected["result"]["measurements"]["vcdr"] == pytest.approx(0.4)
    assert corrected["automatic"]["measurements"]["vcdr"] == pytest.approx(0.7)
    assert corrected["corrected"] and corrected["result"]["vcdr_interval"] is None
    assert save(client, LARGE).json()["result"] == corrected["automatic"]
    history = client.get(f"/api/photographs/{LARGE}/history").json()
    assert [(review["reviewer"], review["note"]) for review in history] == [("AB", "pallor, not cup"), ("AB", "")]
    assert history[0]["correction"] == drawn(0.4) and history[0]["time"]


def test_a_missed_disc_can_be_drawn_with_no_cup(client):
    photo = save(client, DARK, correction=drawn(0)).json()
    assert (photo["status"], photo["vcdr"], photo["result"]["outlines"]["cup"]) == ("ok", 0, [])


def test_of_two_saves_from_the_same_state_one_is_refused(client):
    address = f"/api/photographs/{LARGE}"
    seen = {"tag": client.get(address).json()["tag"]}
    with ThreadPoolExecutor(2) as threads:
        answers = list(threads.map(lambda who: client.put(f"{address}/review", json=seen | {"reviewer": who}), "AB"))
    assert sorted(answer.status_code for answer in answers) == [200, 409]
    assert len(client.get(f"{address}/history").json()) == 1


def test_a_result_made_again_since_it_was_seen_cannot_be_accepted(client, store):
    tag = client.get(f"/api/photographs/{LARGE}").json()["tag"]
    add_known(store, "large.jpg", known_analysis(0.3))
    answer = client.put(f"/api/photographs/{LARGE}/review", json={"tag": tag, "reviewer": "AB", "verdict": "accept"})
    assert answer.status_code == 409


def test_a_note_does_not_move_outlines_accepted_under_an_earlier_model(client, store):
    save(client, LARGE, verdict="accept")
    add_known(store, "large.jpg", known_analysis(0.3))
    assert save(client, LARGE, verdict="accept", note="seen again").json()["vcdr"] == pytest.approx(0.7)


@pytest.mark.parametrize(
    "said",
    [
        {"verdict": "cannot_grade"},
        {"verdict": "no_referral"},
        {"verdict": "accept", "cause": "fine"},
        {"settles": True},
        {"restore": 7},
        {"restore": 0, "verdict": "refer"},
        {"verdict": "fine"},
        {"reviewer": " "},
        {"verdikt": "accept"},
        {"note": "x" * 5000},
        {"correction": {"drawn": "both", "pins": []}},
        {"correction": {"pins": []}},
        {"correction": {"pins": [{"boundary": "cup", "x": 1e300, "y": 0}]}},
        {"correction": {"pins": [{"boundary": "cup", "x": 100, "y": 300, "side_degrees": "NaN"}]}},
    ],
)
def test_a_review_that_makes_no_sense_is_refused_and_not_kept(client, said):
    answer = save(client, LARGE, **said)
    assert answer.status_code == 422 and answer.json()["detail"]
    assert client.get(f"/api/photographs/{LARGE}/history").json() == []


def test_a_changed_file_has_no_picture_and_takes_no_review(client, tmp_path):
    picture = Image.open(BytesIO(client.get(f"/api/photographs/{LARGE}/image?red_free=true").content))
    assert picture.size == SIZE and np.ptp(np.asarray(picture), axis=2).max() <= 1
    (tmp_path / "large.jpg").write_bytes(small_jpeg() + b"\0")
    assert "has changed" in client.get(f"/api/photographs/{LARGE}").json()["source_problem"]
    assert client.get(f"/api/photographs/{LARGE}/image").status_code == 409
    assert save(client, LARGE, verdict="accept").status_code == 409


def test_another_program_can_post_a_photograph(client, store):
    sent = {"files": {"file": ("a.jpg", small_jpeg())}, "data": {"eye": "left", "patient": "P7", "um_per_pixel": "18"}}
    result = client.post("/api/analyze", **sent).json()
    assert np.hypot(*np.subtract(CENTRE, np.mean(result["outlines"]["disc"], axis=0))) < RADIUS / 2
    assert result["measurements"]["disc_area_mm2"] > 0 and store.count() == 4
    added = client.post("/api/photographs", **sent).json()
    assert (added["patient"], added["vcdr"]) == ("P7", pytest.approx(result["measurements"]["vcdr"], abs=1e-4))
    assert client.post("/api/photographs", **sent).json()["id"] == added["id"] and store.count() == 5


@pytest.mark.parametrize("name", ["../../out.jpg", "..\\out.jpg", "/tmp/out.jpg", "..", "é" * 300])
def test_an_upload_stays_in_the_run_whatever_its_name(client, store, name):
    id = client.post("/api/photographs", files={"file": (name, small_jpeg())}).json()["id"]
    assert store.record(id).path.parents[1] == store.folder / "uploads"


@pytest.mark.parametrize("path", guard.UPLOAD_PATHS)
def test_a_file_that_is_no_picture_or_too_large_is_refused_and_not_kept(client, store, path, monkeypatch):
    assert client.post(path, files={"file": ("a.jpg", b"some words")}).status_code == 422
    monkeypatch.setattr(guard, "MAX_UPLOAD_MB", 1)
    large = client.build_request("POST", path, files={"file": ("a.jpg", small_jpeg() + bytes(1_000_000))})
    assert client.send(large).status_code == 413
    unannounced = {"content": iter([large.read()]), "headers": {"Content-Type": large.headers["Content-Type"]}}
    assert client.post(path, **unannounced).status_code == 413
    assert store.count() == 4 and not (store.folder / "uploads").exists()


def test_every_address_needs_the_token_and_this_host_and_origin(client):
    operations = client.get("/openapi.json").json()["paths"]
    calls = [(method, path.format(id=1)) for path in operations for method in operations[path]]
    calls += [("get", path) for path in ("/", "/docs", "/openapi.json", "/photographs/1/sheet")]
    wrong = [(401, "Authorization", token) for token in ("", "Bearer ", "Bearer other")]
    wrong += [(403, "Host", host) for host in ("clinic.example", "127.0.0.1.example:8000")]
    wrong += [(403, "Origin", origin) for origin in ("http://clinic.example", "http://127.0.0.1:8001", "null")]
    for method, path in calls:
        assert client.request(method, path).status_code in (200, 422)
        for status, header, value in wrong:
            assert client.request(method, path, headers={header: value}).status_code == status


@pytest.mark.parametrize(
    "path", ["/static/%2e%2e/app.py", "/static/..%2f..%2fsample/retina.jpg", "/results.sqlite", "/api/photographs/99"]
)
def test_no_other_file_is_served(client, path):
    assert client.get(path).status_code == 404


def test_the_api_page_describes_every_operation_and_needs_no_network(client):
    page = client.get("/docs").text
    assert all(f"<code>{path}</code>" in page for path in client.get("/openapi.json").json()["paths"])
    assert "<script" not in page and "https://" not in page


def test_the_tables_are_up_to_date_when_the_server_stops(store):
    with TestClient(create_app(store, token=TOKEN, reviewer="AB"), "http://localhost") as client:
        client.params = {"token": TOKEN}
        save(client, LARGE, verdict="cannot_grade", cause="cataract")
    with (store.folder / "results.csv").open(encoding="utf-8-sig") as file:
        [row] = [row for row in csv.DictReader(file) if row["verdict"]]
    assert (row["status"], row["vcdr"], row["refer"]) == ("ungradable", "", "") and "cataract" in row["reason"]


def test_corrections_export_as_a_manifest_to_train_on(client, store, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(CupolaError, match="nobody has corrected"):
        export_corrections(store, out)
    for id in (1, LARGE):
        save(client, id, correction=drawn(0.4))
    save(client, 3, correction=drawn(0.4), verdict="cannot_grade", cause="glare")
    (tmp_path / "small.jpg").unlink()
    for _ in range(2):
        exported = export_corrections(store, out)
    assert (exported.count, [path for path, _ in exported.left_out]) == (1, [str(tmp_path / "small.jpg")])
    [row] = read_labelled([out / "manifest.csv"], split="train")
    assert Image.open(row.image).size == SIZE and row.eye == "left"
    for mask, radius in ((row.disc_mask, RADIUS), (row.cup_mask, 0.4 * RADIUS)):
        assert read_mask(mask).sum() == pytest.approx(np.pi * radius**2, rel=0.02)

    (out / "manifest.csv").write_text("image\nmine.jpg\n")
    with pytest.raises(CupolaError, match="would be lost"):
        export_corrections(store, out)
