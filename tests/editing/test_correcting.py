"""What a person's outlines are weighed with."""

from dataclasses import replace

import numpy as np
import pytest
from cohorts import run, save
from runs import say

from cupola.batch.store import Store
from cupola.editing.bending import Pin
from cupola.editing.correcting import SHAPE_ALONE
from cupola.geometry.outlines import Outlines, centroid
from cupola.methods import load_method
from cupola.review.desk import Desk


@pytest.fixture
def store(tmp_path):
    run(save(tmp_path / "a.jpg"), tmp_path / "out")
    with Store(tmp_path / "out") as store:
        yield store


@pytest.mark.parametrize(("shift", "scale", "same_disc"), [(3, 1.1, True), (250, 1, False), (0, 2, False)])
def test_a_disc_drawn_elsewhere_drops_what_was_seen_at_the_old_place(store, shift, scale, same_disc):
    found = store.record(1).automatic
    centre = np.array(centroid(found.outlines.disc))
    moved = Outlines(*((part - centre) * scale + centre + (shift, 0) for part in vars(found.outlines).values()))
    corrected = say(store, 1, outlines=moved).analysis
    risks = [load_method("learned").risk(moved, corrected.measurements, cues) for cues in ({}, found.cues)]
    assert corrected.risk == risks[same_disc] != risks[not same_disc]
    assert (SHAPE_ALONE in corrected.warnings) != same_disc


def test_a_result_is_corrected_after_its_model_is_gone_without_that_models_cues(store):
    record = store.record(1)
    found, usual = record.automatic, Desk(store).corrector(record)
    store.database.query(
        "UPDATE analyses SET facts = json_set(facts, '$.maker[1]', 'retired', '$.cues', json('{\"other\": 9}'))"
    )
    corrector = Desk(store).corrector(store.record(1))
    assert usual.same_model and not corrector.same_model
    x, y = found.measurements.disc_x, found.measurements.disc_y + 0.45 * found.measurements.disc_height_px
    outlines, _ = corrector.outlines([Pin("cup", x, y)], None)
    assert np.array_equal(outlines.disc, found.outlines.disc) and np.hypot(*(outlines.cup - (x, y)).T).min() < 1.5
    risk = corrector.drawing(outlines, found.stated).disc.risk
    assert risk == usual.drawing(outlines, found.stated).disc.risk
    assert risk != replace(usual, analysis=replace(usual.analysis, cues={})).drawing(outlines, found.stated).disc.risk
