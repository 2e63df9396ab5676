"""Drawing and dragging on the page, with a mouse, a finger and a pen."""

import numpy as np
import pytest
from cohorts import until
from desks import IN_BOTH, PICTURES, SAVES
from runs import CENTRE, RADIUS
from shapes import ellipse


def click_round(grader, share, kind="mouse"):
    for point in ellipse(*CENTRE, share * RADIUS, share * RADIUS, points=4):
        grader.tap(grader.on_screen(point), kind)


@IN_BOTH
def test_a_drawing_outlasts_stray_keys_a_click_in_the_list_and_a_failed_save(grader, server):
    grader.open(1)
    grader.press("s")
    click_round(grader, 1)
    grader.press("ArrowDown", "r")
    grader.click("#list li:nth-child(3)")
    grader.press("Enter", "Enter")
    grader.shows("#toast", "or choose No cup")
    assert (grader.text("#title"), grader.text("#outcome-words"), grader.pins()) == ("Ann", "Drawing", 4)
    assert server.store.record(1).readings == []
    click_round(grader, 0.4)
    with server.trouble("failed", SAVES):
        grader.press("Enter")
        grader.shows("#notices", "Not saved: Outlines, for Ann")
        grader.press("a")
        grader.shows("#toast", "the outlines are not saved yet")
        assert grader.pins() == 8
    grader.click("#notices button")
    grader.shows("#signature", "Edited by AB")
    assert server.store.record(1).summary.vcdr == pytest.approx(0.4, abs=0.02)


def test_a_cup_of_zero_is_chosen_and_reset_keeps_cannot_grade(grader, server):
    grader.open(1)
    grader.press("s")
    click_round(grader, 1)
    grader.press("Enter")
    grader.click("[data-command=noCup]")
    grader.shows("#signature", "Edited by AB")
    assert server.store.record(1).summary.vcdr == 0
    grader.press("c", "1")
    grader.sees(2)
    grader.press("k")
    grader.sees(1)
    grader.press("x")
    grader.shows("#history", "Outlines withdrawn")
    assert server.said() == {1: ("cannot_grade", "out of focus", None)}


@pytest.mark.parametrize(
    ("grader", "kind"), [("chromium", "touch"), ("chromium", "pen"), ("firefox", "touch")], indirect=["grader"]
)
def test_a_finger_or_a_pen_draws_and_drags(grader, server, kind):
    grader.open(1)
    grader.press("s")
    for share in (1, 0.4):
        click_round(grader, share, kind)
        grader.press("Enter")
    grader.shows("#signature", "Edited by AB")
    grader.click("[data-command=local]", kind)
    grader.drag(*(grader.on_screen(np.add(CENTRE, (0, share * RADIUS))) for share in (0.4, 0.8)), kind)
    until(lambda: server.store.record(1).summary.vcdr == pytest.approx(0.6, abs=0.04))
    assert sum(pin.get("local", False) for pin in server.store.record(1).readings[-1].pins["pins"]) == 1


def test_a_second_finger_zooms_and_esc_gives_up_a_drag(grader, server):
    grader.open(1)
    centre, edge = (np.array(grader.on_screen(np.add(CENTRE, (0, down)))) for down in (0, RADIUS))
    grader.drag(edge, edge + 30, release=False)
    grader.wait("document.getElementById('pin-rims').getAttribute('d')")
    grader.press("Escape")
    grader.point("mouse", ("up", edge + 30))
    grader.touch("touchStart", edge)
    grader.touch("touchStart", edge, centre)
    grader.touch("touchMove", edge + (edge - centre) / 2, centre)
    grader.touch("touchEnd")
    apart = np.subtract(grader.on_screen(np.add(CENTRE, (0, RADIUS))), grader.on_screen(CENTRE))
    assert apart == pytest.approx(1.5 * (edge - centre), abs=3)
    assert grader.pins() == 0 and grader.text("#signature") == "Not reviewed."
    assert server.store.record(1).readings == []


def test_the_red_free_button_and_the_picture_agree_whatever_the_link_does(grader, server):
    state = """[document.querySelector('[data-command=redFree]').ariaPressed,
        new URL(document.querySelector('#photo img').src).searchParams.get('red_free')].join() === arguments[0]"""
    grader.open(1)
    with server.trouble("held", PICTURES) as held:
        grader.press("f")
        held.wait()
        grader.press("f")
    grader.wait("performance.getEntriesByType('resource').some(({name}) => name.includes('free=true'))")
    grader.press("j")
    grader.sees(2)
    assert grader.run(f"return {state}", "false,false")
    with server.trouble("failed", PICTURES):
        grader.press("f")
        grader.shows("#toast", "could not be shown")
    assert grader.run(f"return {state}", "false,false")
    grader.press("f")
    grader.wait(state, "true,true")


def test_no_label_is_cut_or_covered_on_a_small_screen(grader):
    grader.page.set_viewport_size({"width": 1024, "height": 700})
    grader.open(1)
    spoilt = """return [...document.querySelectorAll(':is(.bar, .tools, .choices) button')].filter((button) => {
        const {left, right, top, bottom} = button.getBoundingClientRect();
        const hit = (x) => button.contains(document.elementFromPoint(x, (top + bottom) / 2));
        return button.scrollWidth > button.clientWidth || !hit(left + 3) || !hit(right - 3);
    }).map((button) => button.innerText)"""
    assert grader.run(spoilt) == []
