"""A sheet and a list show what caused an outcome, and no figure that speaks against it."""

import re

import pytest
from clinic import words
from reports import listed, photograph, plain, sheet
from runs import circles, empty_store, say

from cupola.report.build import write_report
from cupola.screening.policy import PolicyChange


@pytest.fixture
def store(tmp_path):
    with empty_store(tmp_path) as store:
        yield store


def pictured(store):
    """The ids of the photographs whose pictures are on the sheet, the main ones first."""
    ids = {record.content_hash: record.id for record in store.records()}
    blocks = re.findall(r'data-content="(\w+)">(.*?)</div>', sheet(store, "P").read_text("utf-8"), re.S)
    return [ids[content] for content, block in blocks if "<img" in block]


def banner(store):
    return plain(re.search(r'<div class="banner.*?</div></div>', sheet(store, "P").read_text("utf-8"), re.S)[0])


@pytest.mark.parametrize("healthy", [["right"], ["left"], ["right", "left"], [None]])
@pytest.mark.parametrize("stated", ["right", "left", None])
def test_a_poorer_photograph_that_causes_the_referral_is_a_main_picture_and_ranks_the_visit(store, healthy, stated):
    best = [photograph(store, "P", eye, 0.3) for eye in healthy]
    looks = {"right": "left", "left": "right"}.get(stated)
    cause = photograph(store, "P", stated, 0.75, quality=0.6, inferred_eye=looks)
    photograph(store, "other", "left", 0.66)
    write_report(store)
    assert cause in pictured(store)[:2] and set(pictured(store)) >= (set(best) if any(healthy) else set())
    assert "Eye of uncertain side: borderline risk, large cup" in banner(store)
    first = listed(store, "refer")[0]
    assert first.startswith("P ") and "28% (refer from 5.0%)" in first and "0.75" in first


def test_the_photograph_that_causes_a_retake_is_shown_and_a_spoilt_duplicate_is_only_named(store):
    good = photograph(store, "P", "right", 0.3)
    photograph(store, "P", "right", "too dark", name="spoilt.jpg")
    photograph(store, "P", None, 0.3)
    cause = photograph(store, "P", None, "too blurred")
    write_report(store)
    assert pictured(store) == [good, cause] and "spoilt.jpg Ungradable" in words(sheet(store, "P"))


def test_a_referred_photograph_that_a_better_one_stands_in_for_is_shown_too(store):
    ids = [photograph(store, "P", eye, 0.3) for eye in ("right", "left")]
    ids.append(photograph(store, "P", "right", 0.75, quality=0.6))
    write_report(store)
    assert pictured(store) == ids and banner(store).startswith("No referral A poorer photograph")

    for record in store.records():
        record.path.unlink()
    store.change_policy(PolicyChange(prevalence=0.1))
    write_report(store)
    assert pictured(store) == ids and "10% of eyes" in words(sheet(store, "P"))


@pytest.mark.parametrize("vcdr", [0.3, "too dark"])
def test_a_graders_referral_comes_first_and_is_marked_as_theirs_with_every_note_in_full(store, vcdr):
    long_note = "The margin needs a second look. " * 60 + "Last words."
    say(store, photograph(store, "accepted", "left", 0.9), verdict="accept")
    say(store, photograph(store, "also", "left", 0.7), verdict="refer")
    say(store, photograph(store, "drawn", "left", 0.3), reviewer="EF", outlines=circles(0.81))
    urgent, duplicate = (photograph(store, "P", "right", vcdr) for _ in range(2))
    say(store, urgent, verdict="refer", note="haemorrhage, urgent")
    say(store, duplicate, reviewer="CD", note=long_note)
    write_report(store)
    lines = {line.split()[0]: line for line in listed(store, "refer")}
    assert list(lines) == ["drawn", "P", "also", "accepted"]
    graders = [re.findall(r"Referred by (\w+)", line) for line in lines.values()]
    assert graders == [["EF"], ["AB"], ["AB"], []]
    assert "Referred by AB “haemorrhage, urgent”" in banner(store) and pictured(store) == [urgent, duplicate]
    assert all(note in text for note in ("urgent", long_note) for text in (lines["P"], words(sheet(store, "P"))))


def test_a_graders_referral_is_marked_though_a_better_photograph_is_referred_too(store):
    say(store, photograph(store, "P", "right", 0.7), verdict="accept")
    say(store, photograph(store, "P", "right", 0.3, quality=0.6), reviewer="CD", verdict="refer")
    write_report(store)
    assert "Referred by CD" in banner(store) and "Referred by CD" in listed(store, "refer")[0]


def test_a_decision_that_goes_against_the_probability_names_whose_it_is(store):
    say(store, photograph(store, "overruled", "left", 0.7), verdict="no_referral", cause="large disc")
    say(store, photograph(store, "P", "left", 0.6), reviewer="CD", verdict="accept")
    store.change_policy(PolicyChange(threshold="0.01"))
    write_report(store)
    kept, overruled = listed(store, "clear")
    assert "1.9% (refer from 1.0%)" in kept and "Left eye not referred by CD." in kept
    assert "Left eye not referred by AB (large disc)." in overruled and "not referred by CD" in banner(store)

    say(store, photograph(store, "upheld", "left", 0.6), reviewer="EF", verdict="accept")
    store.change_policy(PolicyChange(threshold="model"))
    write_report(store)
    assert "1.9% (refer from 5.0%)" in listed(store, "refer")[0] and "Referred by EF" in listed(store, "refer")[0]


def test_an_asymmetry_just_short_of_its_limit_reads_so(store):
    photograph(store, "P", "right", 0.3)
    photograph(store, "P", "left", 0.4989)
    write_report(store)
    assert "Asymmetry 0.199 (refer from 0.20)" in words(sheet(store, "P")) and banner(store).startswith("No referral")


@pytest.mark.parametrize("vcdr", [0.66504, 0.66496, 0.72496, 0.7989])
def test_an_eye_has_one_vcdr_in_the_figures_the_findings_and_the_list(store, vcdr):
    photograph(store, "P", "right", vcdr)
    write_report(store)
    text = words(sheet(store, "P"))
    [figure], [finding] = re.findall(r"\(90% interval\) (\S+)", text), re.findall(r"\(vCDR (\S+)\)", text)
    assert figure == finding and f"Refer {figure} (" in listed(store, "refer")[0]
