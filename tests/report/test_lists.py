import re

import pytest
from clinic import words
from reports import listed, photograph
from runs import empty_store

from cupola.report.build import write_report

DARK = "too dark"


@pytest.mark.parametrize(
    ("visits", "waiting"),
    [
        ({"2023": {"right": DARK, "left": 0.3}, "2024": {"right": 0.3}}, []),
        ({"2023": {"right": DARK, "left": 0.3}, "2024": {"right": 0.9}}, []),
        ({"2023": {"right": DARK, "left": 0.3}, "2024": {"left": 0.3}}, ["2023"]),
        ({"2023": {"right": DARK}, "2024": {None: 0.3}}, ["2023"]),
        ({"2023": {"right": DARK}, "2024": {"right": DARK}}, ["2024"]),
        ({"2023": {"right": 0.3}, "2024": {"right": DARK}}, ["2024"]),
        ({"2023": {"right": 0.9}, "2024": {"right": DARK}}, ["2024"]),
        ({"2022": {"right": DARK, "left": DARK}, "2023": {"right": 0.3}, "2024": {"left": 0.3}}, []),
        ({"2023": {"right": 0.3, None: DARK}, "2024": {"right": 0.3}}, ["2023"]),
        ({"2023": {"right": 0.3, None: DARK}, "2024": {"left": 0.3}}, []),
        ({"2023": {None: DARK}, "2024": {None: 0.3}}, []),
        ({"2023": {None: DARK}, "2024": {"left": 0.3}}, ["2023"]),
        ({"clinic": {"right": DARK}, "van": {"right": 0.3}}, ["clinic"]),
        ({"2023": {"right": DARK}, None: {"right": 0.3}}, ["2023"]),
    ],
)
def test_a_retake_is_listed_until_that_eye_is_known_to_have_been_photographed_again(tmp_path, visits, waiting):
    with empty_store(tmp_path) as store:
        for date, eyes in visits.items():
            for eye, vcdr in eyes.items():
                photograph(store, "P", eye, vcdr, date)
        write_report(store)
        assert [line.split()[1] for line in listed(store, "retake")] == waiting
        assert len(listed(store, "clear")) == (not waiting and not listed(store, "refer"))


def test_each_tile_counts_the_people_on_the_list_that_it_opens(tmp_path):
    people = {"twice": (0.9, 0.9), "once": (0.9, 0.3), "both": (0.9, DARK), "redone": (DARK, 0.3), "well": (0.3, 0.3)}
    with empty_store(tmp_path) as store:
        for patient, ratios in people.items():
            for date, vcdr in zip(("2023", "2024"), ratios, strict=True):
                photograph(store, patient, "left", vcdr, date)
        front = write_report(store)
        tiles = re.findall(r'class="tile" href="(\w+)-1.html".*?<b>(.*?)</b><strong>(\d+)', front.read_text("utf-8"))
        found = {
            title: (count, sorted(line.split()[0] for line in listed(store, kind))) for kind, title, count in tiles
        }
        assert found == {
            "Refer": ("3", ["both", "once", "twice", "twice"]),
            "Retake": ("1", ["both"]),
            "No referral": ("2", ["redone", "well"]),
        }
        assert "60.0% of 5 people, at 4 visits" in words(front)
        assert "1 retake has been done. 1 person is both referred and due a retake." in words(front)
        assert all(" 2024 " in line for line in listed(store, "clear"))
        assert any(re.match(r"once .*Seen again \(2024\): no referral", line) for line in listed(store, "refer"))
