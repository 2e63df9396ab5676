"""A slow, failing or dead server, and a colleague who saves first. It stays plain what is not saved."""

import pytest
from cohorts import until
from desks import IN_BOTH, SAVES, Grader
from runs import say
from tabs import ChromiumTab

REFERRED = ("refer", None, None)


@IN_BOTH
def test_a_change_that_is_not_saved_stays_listed_until_it_is_even_through_a_reload(grader, server):
    grader.open(1)
    with server.trouble("failed", SAVES):
        grader.press("n", *"notch", "Enter", "r")
        grader.shows("#notices", "Not saved: Referred, for Ann")
        grader.press("j")
        grader.sees(2)
        grader.reload()
        grader.sees(2)
        assert "Not saved: Note “notch”, for Ann" in grader.text("#notices")
        assert grader.run("return document.title").startswith("Not saved") and server.said() == {}
    grader.click("#notices button")
    grader.wait("!document.querySelector('#notices li')")
    assert server.said() == {1: ("refer", None, "notch")} and grader.text("#title") == "Ben"


def test_a_server_that_hangs_or_loses_its_answer_saves_a_verdict_once(grader, server):
    grader.open(1)
    with server.trouble("held", SAVES):
        grader.press("r")
        grader.shows("#notices", "Not saved yet: Referred, for Ann")
        grader.press("r")
    grader.sees(2)
    with server.trouble("unanswered", SAVES):
        grader.press("r")
        grader.shows("#notices", "Not saved: Referred, for Ben")
    grader.press("r")
    grader.shows("#signature", "Referred by AB")
    assert grader.text("#notices") == "" and [len(server.store.record(id).readings) for id in (1, 2)] == [1, 1]


def test_after_a_restart_a_new_tab_keeps_the_name_and_lets_the_old_one_save(browser, server):
    server.stop()
    server.start(reviewer="")
    with browser.new_context() as context:
        old, new = (Grader(ChromiumTab(context.new_page()), server) for _ in range(2))
        old.open(1)
        old.shows("#notices", "Enter your name")
        old.press(*"Rae", "Enter")
        server.stop()
        old.press("r")
        old.shows("#notices", "Not saved: Referred, for Ann")
        server.start(reviewer="")
        new.open(2)
        assert new.text("#reviewer") == "Rae"
        old.shows("#signature", "Referred by Rae")
    assert server.said() == {1: REFERRED}


@IN_BOTH
def test_a_verdict_that_a_colleague_has_overtaken_is_kept_until_the_grader_has_seen_theirs(grader, server):
    grader.open(1)
    say(server.store, 1, reviewer="EF", verdict="refer", note="a notch?")
    grader.press("v", "1")
    grader.shows("#notices", "last reviewed by EF")
    grader.shows("#others", "a notch?")
    grader.sees(1)
    assert len(server.store.record(1).readings) == 1
    grader.click("#notices button")
    grader.shows("#signature", "Not referred (large cup with a healthy rim) by AB")
    assert grader.text("#notices") == "" and server.store.record(1).summary.disputed


@pytest.mark.parametrize("ending", ["z", "r"])
def test_a_refused_verdict_goes_with_undo_or_a_new_verdict(grader, server, ending):
    grader.open(1)
    say(server.store, 1, reviewer="EF", note="look again")
    grader.press("a")
    grader.shows("#others", "look again")
    grader.sees(1)
    grader.press(ending)
    until(lambda: not grader.text("#notices"))
    assert server.store.record(1).summary.verdict == {"z": None, "r": "refer"}[ending]
