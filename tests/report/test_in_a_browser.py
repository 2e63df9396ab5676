"""Searching, narrow windows and print."""

import re
import subprocess
import uuid
from dataclasses import replace

import pytest
from programs import chromium, program, watched_page
from reports import photograph, sheet
from runs import add_known, empty_store, known_analysis, say

from cupola.report.build import write_report

MARKUP = '<img src=x onerror="document.title=1"></script>'
LONG_ID = str(uuid.uuid5(uuid.NAMESPACE_OID, "1.2.3"))
YEARS = [f"{year}-01-01" for year in range(2010, 2024)]

CRAMPED = """() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  for (const node of document.querySelectorAll("main *:not(svg *)")) {
    if (node.scrollWidth > node.clientWidth + 1 && node.clientWidth && node.innerText) faults.push(node.innerText);
  }
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    range.selectNodeContents(texts.currentNode);
    const lines = new Set([...range.getClientRects()].map((box) => box.top)).size, text = texts.currentNode.data.trim();
    if (lines > 2 && text.length < 7 * lines) faults.push(text);
  }
  return faults;
}"""
"""The text that is cut off, overflows, or has only a few letters to a line."""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with empty_store(tmp_path_factory.mktemp("study")) as store:
        for date in YEARS:
            photograph(store, "José Núñez", "left", 0.3, date)
        for patient in ("Søren Weiß", "Josefine", "Ελένη"):
            photograph(store, patient, "left", "too blurred at the disc; refocus and retake")
        for eye in ("right", "left"):
            photograph(store, MARKUP, eye, 0.3)
            id = photograph(store, LONG_ID, eye, 0.85, "eighteen-month follow-up", name=f"{LONG_ID}-{eye}.jpg")
            say(store, id, reviewer=MARKUP, verdict="refer", note=MARKUP + "x" * 300)
        write_report(store)
        yield store


def printed(page, file, paper="A4"):
    """The text of each page, with its lines joined."""
    page.pdf(path=file, format=paper)
    text = subprocess.run([program("pdftotext"), "-raw", file, "-"], capture_output=True, text=True, check=True).stdout
    return [" ".join(one.split()) for one in text.split("\f")[:-1]]


def test_it_opens_from_disk_and_shows_text_as_text(store, browser):
    with watched_page(browser, offline=True) as page:
        page.goto((store.folder / "report" / "index.html").as_uri())
        assert page.locator("img").count() == 0 and MARKUP in page.inner_text(".audit")
        page.fill("#find", "ONERROR")
        page.click("#found a")
        assert page.inner_text("h1") == MARKUP
        assert page.title().startswith(MARKUP)
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        page.goto(sheet(store, LONG_ID).as_uri())
        assert page.locator("img").count() == 6 and MARKUP + "x" in page.inner_text("main")


def test_search_needs_no_accents_and_every_visit_can_be_reached(store, browser):
    with watched_page(browser) as page:
        page.goto((store.folder / "report" / "all-1.html").as_uri())

        def found(text):
            page.fill("#find", text)
            return page.eval_on_selector_all("#found a", "links => links.map(link => link.firstChild.data)")

        visits = [f"José Núñez · {date}" for date in reversed(YEARS)]
        assert found("jose") == ["Josefine · 2024-01-01", *visits]
        assert found(" NUNEZ  jose\N{COMBINING ACUTE ACCENT}") == visits and found("jose 2012") == [visits[-3]]
        assert [len(found(text)) for text in ("soren weiss", "ελενη", "2024", "nobody")] == [1, 1, 0, 0]
        found("jose nunez")
        page.press("#find", "Enter")
        page.wait_for_url(sheet(store, "José Núñez").as_uri())
        page.click(f"nav >> text={YEARS[0]}")
        assert f"Visit: {YEARS[0]} · not the latest visit ({YEARS[-1]}: no referral)" in page.inner_text("header")
        page.click(f"nav >> text={YEARS[-1]}")
        page.wait_for_url(sheet(store, "José Núñez").as_uri())


@pytest.mark.parametrize("width", [768, 1024])
def test_no_page_is_cramped_or_cut_off_in_a_narrow_window(store, browser, width):
    pages = [*store.folder.glob("report/*.html"), *(sheet(store, who) for who in (LONG_ID, "José Núñez", "Ελένη"))]
    with watched_page(browser, viewport={"width": width, "height": 1024}) as page:
        for file in pages:
            page.goto(file.as_uri())
            assert page.evaluate(CRAMPED) == [], file.name


def test_a_long_id_is_printed_whole(store, browser, tmp_path):
    with watched_page(browser) as page:
        for file in (sheet(store, LONG_ID), store.folder / "report" / "refer-1.html"):
            page.goto(file.as_uri())
            [text] = printed(page, tmp_path / "page.pdf")
            assert LONG_ID in text.partition("ighteen")[0]


@pytest.mark.parametrize("sides", [("right", "left"), ("left",)])
def test_a_full_sheet_prints_on_one_page_and_longer_notes_run_on_uncut(tmp_path, browser, sides):
    with empty_store(tmp_path) as store, watched_page(browser) as page:
        for date in YEARS[:6]:
            for eye in sides:
                stated = {"patient": LONG_ID, "date": date, "eye": eye, "um_per_pixel": 18, "scale_source": "dicom"}
                analysis = known_analysis(0.99 if eye == "left" else 0.7, **stated)
                worst = replace(analysis.measurements, rim_inferior_px=0, tilted=True)
                id = add_known(store, f"{LONG_ID}-{date}-{eye}.jpg", replace(analysis, measurements=worst))
        say(store, id, reviewer="A", verdict="no_referral", cause="a large disc")
        say(store, id, reviewer="B", verdict="refer", note="A note of some length. " * 10)
        write_report(store)
        page.goto(sheet(store, LONG_ID).as_uri())
        assert [len(printed(page, tmp_path / "sheet.pdf", paper)) for paper in ("A4", "Letter")] == [1, 1]

        notes = {grader: " ".join(f"{grader}{number}" for number in range(400)) for grader in "CDE"}
        for grader, note in notes.items():
            say(store, id, reviewer=grader, note=note)
        write_report(store)
        page.reload()
        pages = printed(page, tmp_path / "sheet.pdf")
        assert len(pages) == 2 and all(LONG_ID in text for text in pages)
        assert set(" ".join(notes.values()).split()) <= set(re.findall(r"\w+", " ".join(pages)))
