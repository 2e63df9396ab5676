"""The public function, with the model's own outlines."""

import numpy as np
import pytest
from PIL import Image

import cupola
from cupola.cli.demo import SAMPLE
from cupola.geometry.outlines import extent


def test_a_file_is_compared_with_an_array_or_another_file(demo, stranger, tmp_path):
    assert cupola.compare(SAMPLE, demo.retaken(0).photograph.raster.values).change == "stable"
    assert cupola.compare(SAMPLE, stranger.photograph.raster.values).change == "different eye"
    Image.fromarray(demo.losing(270).retaken(0).photograph.raster.values).save(later := tmp_path / "later.png")
    result = cupola.compare(str(SAMPLE), later, um_per_pixel=1800 / extent(demo.outlines.disc)[1])
    assert (result.change, result.sector, result.later.path) == ("worse", "superior", str(later))
    assert result.rim_area_change_mm2 < 0
    assert result.pictures().later.shape == (512, 512, 3)


def test_a_bad_photograph_gives_a_reason_and_a_bad_argument_raises(tmp_path):
    missing = cupola.compare(tmp_path / "gone.jpg", SAMPLE)
    assert missing.change == "cannot compare"
    assert missing.reason == "the baseline photograph could not be graded: the file does not exist"
    assert cupola.compare(SAMPLE, np.zeros((300, 300, 3), np.uint8)).change == "cannot compare"
    with pytest.raises(cupola.CupolaError, match="path or a NumPy array"):
        cupola.compare(SAMPLE, 3)
