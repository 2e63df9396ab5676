import itertools
import sys

import numpy as np
import psutil
import pytest
from cohorts import many, retina, save

import cupola
from cupola.api import FEW


def test_a_path_and_every_kind_of_array_agree(tmp_path):
    pixels = np.asarray(retina())
    path = save(tmp_path / "1234567_21015_0_0.png")
    analysis = cupola.analyze(str(path))
    assert isinstance(analysis, cupola.Analysis)
    assert (analysis.status, analysis.path, analysis.stated.patient) == ("ok", str(path), "1234567")
    opaque = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    for array in (pixels, pixels / 255, pixels * np.uint16(257), opaque, np.asfortranarray(pixels)):
        assert cupola.analyze(array).measurements == analysis.measurements


def test_options_reach_the_analysis():
    analysis = cupola.analyze(np.asarray(retina()), eye="right", um_per_pixel=16)
    assert analysis.eye_conflict and analysis.measurements.disc_height_mm
    assert cupola.analyze(np.asarray(retina()), min_quality=1).status == "ungradable"


@pytest.mark.parametrize("wrong", [np.zeros((3, 64, 64), np.uint8), np.full((64, 64, 3), 200.0), np.zeros((0, 0)), 7])
def test_a_wrong_array_raises(wrong):
    with pytest.raises(cupola.CupolaError):
        cupola.analyze(wrong)


def test_many_come_in_order_and_none_stops_the_rest(tmp_path):
    folder = many(tmp_path, 2)
    found = list(cupola.analyze_many([folder / "absent.jpg", np.asarray(retina()), folder]))
    assert [analysis.status for analysis in found] == ["error", "ok", "ok", "ok"]
    assert [analysis.path for analysis in found[1:]] == [None, str(folder / "0000.jpg"), str(folder / "0001.jpg")]


def test_workers_give_the_same_results_lazily_and_end_with_the_iterator(tmp_path):
    paths, before = sorted(many(tmp_path, 3).iterdir()), psutil.Process().children()
    endless = cupola.analyze_many(itertools.cycle(paths), jobs=2)
    found = list(itertools.islice(endless, 9))
    assert len(psutil.Process().children()) == len(before) + 2
    endless.close()
    assert psutil.Process().children() == before
    assert [analysis.path for analysis in found] == list(map(str, paths * 3))
    assert found[-1].measurements == cupola.analyze(paths[-1]).measurements


def test_a_script_needs_no_main_guard(start, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import cupola\nprint(len(list(cupola.analyze_many(['absent.jpg'] * {FEW + 1}, jobs=2))))")
    assert start(sys.executable, script).communicate()[0] == f"{FEW + 1}\n"
