"""A verdict lands only on the photograph that the grader is looking at and meant, and Undo takes back the last one."""

import pytest
from cohorts import until
from desks import DROP, IN_BOTH, PICTURES, SAVES, UPLOADS
from runs import say, small_jpeg

REFERRED, ACCEPTED = ("refer", None, None), ("accept", None, None)
NOTE = "a rare cavern"
"""Made of the verdicts' keys."""
AT_ONCE = """for (const key of arguments[0])
    document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"""


@IN_BOTH
def test_typing_in_a_filter_gives_no_verdict(grader, server):
    grader.open(1)
    grader.press("/", "Tab", "Tab")
    grader.type("to review")
    assert grader.text("[name=state]") == "waiting"
    grader.press("Enter")
    grader.sees(1)
    grader.press("a")
    grader.sees(2)
    assert server.said() == {1: ACCEPTED}


@IN_BOTH
@pytest.mark.parametrize("slow", [SAVES, PICTURES], ids=["save", "picture"])
def test_a_note_straight_after_a_verdict_is_about_the_same_photograph(grader, server, slow):
    grader.open(1)
    with server.trouble("held", slow) as held:
        grader.press("r")
        held.wait()
        grader.type(f"n{NOTE[:6]}")
    grader.shows("#signature", "Referred by AB")
    grader.type(NOTE[6:])
    grader.press("Enter")
    server.comes_to_hold({1: ("refer", None, NOTE)})
    assert grader.text("#title") == "Ann"


@IN_BOTH
def test_keys_that_come_as_the_photograph_changes_are_not_for_the_new_one(grader, server):
    grader.open(1)
    grader.on_next_photograph("a", "r", "c", "1", "v", "1")
    grader.press("a")
    grader.sees(2)
    grader.on_next_photograph("n")
    grader.press("r")
    grader.wait("document.activeElement.id === 'note'")
    grader.type(NOTE)
    grader.press("Enter")
    server.comes_to_hold({1: ACCEPTED, 2: ("refer", None, NOTE)})


@IN_BOTH
def test_a_cause_goes_to_the_photograph_that_its_dialog_names(grader, server):
    grader.open(1)
    with server.trouble("held", SAVES):
        grader.press("a", "c")
    grader.shows("#signature", "Accepted by AB")
    assert grader.text("#cannot_grade .whose") == "Ann"
    grader.press("3")
    grader.sees(2)
    assert server.said() == {1: ("cannot_grade", "media opacity", None)}


def test_no_verdict_is_taken_while_the_next_photograph_is_on_its_way_or_when_it_never_comes(grader, server):
    grader.open(1)
    with server.trouble("held", PICTURES):
        grader.press("j", "r")
        grader.shows("#toast", "No verdict was given")
    grader.sees(2)
    with server.trouble("failed", PICTURES):
        grader.press("j")
        grader.shows("#blank", "could not be opened")
        grader.press("r")
    grader.press("j")
    grader.sees(4)
    assert server.said() == {}


def test_an_upload_that_finishes_takes_neither_the_note_nor_the_photograph_away(grader, server):
    grader.open(1)
    with server.trouble("held", UPLOADS) as held:
        grader.run(DROP, "new.jpg", list(small_jpeg()))
        grader.press("Enter")
        held.wait()
        grader.press("Escape", "n", *NOTE[:6])
    grader.shows("#notices", "1 added")
    grader.press(*NOTE[6:], "Enter")
    server.comes_to_hold({1: (None, None, NOTE)})
    assert grader.text("#title") == "Ann"


def test_writing_with_no_field_open_gives_no_verdict_and_esc_gives_a_note_up(grader, server):
    grader.open(1)
    grader.press("n", *NOTE, "Escape")
    assert grader.text("#note") == ""
    grader.run(AT_ONCE, "haemorrhage at 7")
    grader.shows("#toast", "looks like writing")
    assert grader.text("#signature") == "Not reviewed." and server.said() == {}


@pytest.mark.parametrize("writing", ["rim notch at 7", "rare cavern"])
def test_verdicts_that_were_the_first_letters_of_a_word_are_taken_back(grader, server, writing):
    grader.open(1)
    grader.press("a")
    grader.sees(2)
    grader.run(AT_ONCE, writing)
    grader.shows("#history", "Verdict withdrawn")
    assert grader.text("#title") == "Ben" and server.said() == {1: ACCEPTED}


@IN_BOTH
def test_writing_that_opens_a_dialog_chooses_no_cause(grader, server):
    grader.open(1)
    grader.press("c", " ", "Enter", *"up at 7")
    assert grader.text("#cannot_grade[open] input") == "up at 7" and server.said() == {}


@IN_BOTH
@pytest.mark.parametrize("key", ["Escape", "Enter"])
def test_after_a_search_keys_go_to_the_person_who_was_found(grader, server, key):
    grader.open(1)
    with server.trouble("held", "GET /api/worklist"):
        grader.press("/", *"jose", key, "r")
    grader.sees(5)
    assert server.said() == {}
    grader.press("r")
    server.comes_to_hold({5: REFERRED})


def test_a_search_that_finds_nobody_clears_the_desk_and_folders_are_not_searched(grader, server):
    grader.open(1)
    grader.press("/", *server.store.folder.parent.name, "Escape")
    grader.shows("#blank", "no photograph")
    grader.press("r")
    assert grader.text("#list-count") == "0 photographs" and server.said() == {}


@IN_BOTH
def test_undo_takes_back_the_last_verdict_wherever_the_grader_has_gone(grader, server):
    grader.open(1)
    grader.press("a")
    grader.sees(2)
    grader.press("r")
    grader.sees(3)
    grader.reload()
    grader.sees(3)
    with server.trouble("failed", SAVES):
        grader.press("z")
        grader.shows("#notices", "Not saved: Undo of “Referred”, for Ben")
        grader.press("z")
    grader.press("z")
    grader.wait("!document.querySelector('#notices li')")
    grader.sees(2)
    assert server.said() == {1: ACCEPTED}
    say(server.store, 1, reviewer="EF", verdict="refer")
    grader.press("z")
    grader.sees(1)
    until(lambda: [one.reviewer for one in server.store.record(1).result.readings if one.verdict] == ["EF"])


def test_undo_waits_for_a_verdict_that_is_still_on_its_way(grader, server):
    grader.open(1)
    grader.press("a")
    grader.sees(2)
    with server.trouble("held", SAVES):
        grader.press("r", "z")
    grader.shows("#toast", "Undo of “Referred”: Ben")
    assert server.said() == {1: ACCEPTED} and grader.text("#title") == "Ben"


def test_the_keys_work_on_a_cyrillic_layout(grader, server):
    grader.open(1)
    grader.protocol.send(
        "Input.dispatchKeyEvent", {"type": "keyDown", "key": "\N{CYRILLIC SMALL LETTER KA}", "code": "KeyR"}
    )
    grader.sees(2)
    assert server.said() == {1: REFERRED}
