import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from cohorts import many, results, retina, run, save
from PIL import Image
from shapes import ellipse

import cupola
from cupola.batch.records import Review
from cupola.batch.store import ConflictError, Store
from cupola.batch.updates import add_photograph, refresh, source_bytes
from cupola.errors import CupolaError
from cupola.geometry.outlines import Outlines
from cupola.settings import Settings

DRAWN = Outlines(ellipse(110, 320, 50, 50), ellipse(110, 320, 40, 45))


@pytest.fixture
def store(tmp_path):
    run(many(tmp_path / "photos", 2), tmp_path / "out", kinds=["mask"])
    with Store(tmp_path / "out") as store:
        yield store


def review(store, id=1, **fields):
    return store.save_review(id, Review(reviewer="AB", **fields), expected_revision=store.record(id).revision)


def cup_pixels(store, name="0000.jpg"):
    return (np.asarray(Image.open(store.folder / results(store.folder)[name]["mask"])) == 2).sum()


def test_an_analysis_comes_back_as_it_went_in(store):
    record = store.record(1)
    direct, stored = cupola.analyze(record.path), record.automatic
    assert (stored.measurements, stored.screening, stored.size) == (direct.measurements, direct.screening, direct.size)
    assert stored.outlines.cup == pytest.approx(direct.outlines.cup, abs=1e-3)
    assert stored.doubt.outer.disc == pytest.approx(direct.doubt.outer.disc, abs=1e-3)
    at = direct.outlines.cup[None]
    assert stored.depth.sample(at) == pytest.approx(
        direct.depth.sample(at), abs=np.ptp(direct.depth.values).item() / 10
    )


def test_corrected_outlines_reach_the_table_and_the_mask_and_survive_new_runs(store, tmp_path):
    automatic = results(store.folder)["0000.jpg"]["vcdr"]
    review(store, outlines=DRAWN, pins=[[1, 2]], note="=cmd")
    refresh(store, 1)
    for settings in (None, Settings(), Settings(prevalence=0.2)):
        if settings:
            run(tmp_path / "photos", store.folder, settings, kinds=["overlay"], redo=True)
        row = results(store.folder)["0000.jpg"]
        assert (row["vcdr"], row["refer"], row["corrected"], row["automatic_vcdr"]) == ("0.9", "1", "1", automatic)
        assert (row["reviewer"], row["review_note"], row["vcdr_low"]) == ("AB", "'=cmd", "")
        assert cup_pixels(store) == pytest.approx(np.pi * 40 * 45, rel=0.01)
    assert store.record(1).review.pins == [[1, 2]]


def test_a_mask_of_replaced_outlines_is_not_named_until_it_is_drawn_again(store, tmp_path):
    review(store, outlines=DRAWN)
    refresh(store)
    assert not results(store.folder)["0000.jpg"]["mask"]
    run(tmp_path / "photos", store.folder)
    assert cup_pixels(store) == pytest.approx(np.pi * 40 * 45, rel=0.01)


def test_cannot_grade_leaves_no_number_and_can_be_undone(store):
    before = results(store.folder)["0000.jpg"]
    review(store, verdict="cannot_grade", cause="cataract")
    refresh(store, 1)
    row = results(store.folder)["0000.jpg"]
    assert row["status"] == "ungradable" and "cataract" in row["reason"]
    assert not any(row[name] for name in ("vcdr", "refer", "glaucoma_probability", "mask"))
    assert not (store.folder / before["mask"]).exists()
    review(store)
    refresh(store, 1)
    assert results(store.folder)["0000.jpg"]["vcdr"] == before["vcdr"] and cup_pixels(store)
    assert [(old.revision, old.verdict) for old in store.history(1)] == [(1, "cannot_grade"), (2, None)]


def test_a_review_does_not_pass_to_another_picture_under_the_same_name(store, tmp_path):
    record = review(store, verdict="accept", outlines=DRAWN)
    original = source_bytes(record)
    save(record.path, retina(800))
    assert source_bytes(record) is None
    run(tmp_path / "photos", store.folder)
    row = results(store.folder)["0000.jpg"]
    assert (store.record(1).review, row["verdict"], row["corrected"]) == (None, "", "0")
    assert "changed since it was reviewed" in row["warnings"]
    record.path.write_bytes(original)
    run(tmp_path / "photos", store.folder)
    assert results(store.folder)["0000.jpg"]["vcdr"] == "0.9"


def test_accepted_outlines_outlast_other_settings(store, tmp_path):
    accepted = review(store, verdict="accept").analysis.measurements.vcdr
    run(tmp_path / "photos", store.folder, Settings(min_quality=1), redo=True)
    assert store.record(1).automatic.status == store.record(2).analysis.status == "ungradable"
    assert store.record(1).analysis.measurements.vcdr == pytest.approx(accepted, abs=1e-4)


def test_of_simultaneous_reviews_one_wins(store):
    def attempt(number):
        with Store(store.folder) as own, suppress(ConflictError):
            return own.save_review(1, Review(reviewer=str(number)), expected_revision=0).review.reviewer

    with ThreadPoolExecutor(6) as threads:
        winners = list(filter(None, threads.map(attempt, range(6))))
    assert winners == [review.reviewer for review in store.history(1)] and len(winners) == 1


def test_a_senseless_review_changes_nothing(store):
    for fields in ({"verdict": "fine"}, {"outlines": Outlines(DRAWN.disc * np.nan, DRAWN.cup)}):
        with pytest.raises(CupolaError):
            review(store, **fields)
    assert store.history(1) == []


def test_sorting_filtering_and_an_upload_that_moves_with_its_folder(store, tmp_path):
    blank = add_photograph(store, save(store.folder / "uploads" / "blank.png", Image.new("RGB", (600, 600))))
    review(store, 2, outlines=DRAWN)
    review(store, blank.id, verdict="refer")
    assert [row.id for row in store.summaries(order="vcdr", descending=True)] == [2, 1, 3]
    assert [row.id for row in store.summaries(order="vcdr", limit=1, offset=1)] == [2]
    assert [(row.id, row.refer) for row in store.summaries(status="ungradable")] == [(3, True)]
    assert store.count(verdict=None) == 2
    with pytest.raises(ValueError, match="not a field"):
        next(store.summaries(order="1; DROP TABLE reviews"))
    with Store(store.folder.rename(tmp_path / "elsewhere")) as moved:
        assert source_bytes(moved.record(blank.id))


def test_a_store_of_format_1_still_opens(tmp_path):
    """The dump is of the bundled photograph, analysed and then corrected. It stays as it is in later releases."""
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with Store(tmp_path) as store:
        [record] = store.records()
        refresh(store)
    assert record.automatic.doubt.vcdr_low < record.automatic.measurements.vcdr and record.automatic.depth
    assert np.ptp(record.review.outlines.cup, axis=0) == pytest.approx([80, 90], abs=1e-3)
    row = results(tmp_path)["retina.jpg"]
    assert (row["vcdr"], row["verdict"], row["reviewer"]) == ("0.9", "refer", "AB")


def test_what_is_no_store_of_this_release_is_refused(store, tmp_path):
    with pytest.raises(CupolaError, match="holds no results"):
        Store(tmp_path)
    (tmp_path / "results.sqlite").write_text("something else entirely")
    with pytest.raises(CupolaError, match="cannot be opened"):
        Store(tmp_path)
    with closing(sqlite3.connect(store.folder / "results.sqlite")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(CupolaError, match="newer Cupola"):
        Store(store.folder)
