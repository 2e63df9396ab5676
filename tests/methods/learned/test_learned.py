"""The shipped model on the demo photograph, a normal left eye, and on what can be made from it."""

import json
import shutil

import cv2
import numpy as np
import pytest
from cohorts import retina
from skimage import data

import cupola
from cupola.errors import CupolaError
from cupola.geometry.masks import fill
from cupola.methods import load_method, model_folder


@pytest.fixture(scope="module")
def pixels():
    return np.asarray(retina(1024))


@pytest.fixture(scope="module")
def plain(pixels):
    return cupola.analyze(pixels)


def around(pixels, x, y, half):
    return pixels[max(round(y - half), 0) : round(y + half), max(round(x - half), 0) : round(x + half)]


def blurred(pixels, m, share):
    return cv2.GaussianBlur(pixels, (0, 0), share * m.disc_height_px)


def test_the_demo_eye(plain):
    m = plain.measurements
    assert (m.disc_x, m.disc_y) == pytest.approx((165, 467), abs=20)
    assert plain.fovea == pytest.approx((512, 505), abs=30)
    assert (plain.eye, plain.upside_down, plain.screening.refer) == ("left", False, False)
    assert 0.25 < plain.doubt.vcdr_low < m.vcdr < plain.doubt.vcdr_high < 0.65


def test_the_band_holds_the_outlines_and_the_cup_is_deeper_than_the_rim(plain):
    for part in ("disc", "cup"):
        inner, middle, outer = (
            fill(getattr(outlines, part), plain.size)
            for outlines in (plain.doubt.inner, plain.outlines, plain.doubt.outer)
        )
        assert (inner <= middle).all() and (middle <= outer).all() and inner.sum() < outer.sum()
    pit = plain.depth.sample(plain.outlines.cup.mean(axis=0)[None, None])
    assert (pit > plain.depth.sample(plain.outlines.disc[None])).all()


@pytest.mark.parametrize("scale", [0.5, 4.8])
def test_results_are_in_the_originals_pixels_at_any_size(pixels, plain, scale):
    resized = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    m, before = cupola.analyze(resized).measurements, plain.measurements
    assert m.vcdr == pytest.approx(before.vcdr, abs=0.02)
    assert (m.disc_x / scale, m.disc_height_px / scale) == pytest.approx((before.disc_x, before.disc_height_px), abs=3)


def test_a_mirror_gives_the_other_eye_and_the_same_rim(pixels, plain):
    mirrored = cupola.analyze(pixels[:, ::-1])
    assert mirrored.eye == "right"
    assert mirrored.measurements.vcdr == pytest.approx(plain.measurements.vcdr, abs=0.01)
    assert mirrored.measurements.rim_nasal_px == pytest.approx(plain.measurements.rim_nasal_px, abs=1)


def test_an_inverted_picture_is_still_the_left_eye(pixels, plain):
    turned = cupola.analyze(pixels[::-1, ::-1])
    assert (turned.eye, turned.upside_down) == ("left", True)
    assert "upside down" in turned.warnings[0]
    for name in ("rim_nasal_px", "rim_inferior_px", "disc_fovea_angle_degrees"):
        assert getattr(turned.measurements, name) == pytest.approx(getattr(plain.measurements, name), abs=2)


@pytest.mark.parametrize("diameters", [1.25, 2.0])
def test_a_crop_of_the_disc_measures_the_same_and_has_no_fovea(pixels, plain, diameters):
    m = plain.measurements
    crop = cupola.analyze(around(pixels, m.disc_x, m.disc_y, diameters / 2 * m.disc_height_px))
    assert crop.measurements.vcdr == pytest.approx(m.vcdr, abs=0.03)
    assert crop.fovea is None
    assert crop.eye in ("left", None)


FAULTS = {
    "too blurred": lambda pixels, m: blurred(pixels, m, 0.06),
    "too dark": lambda pixels, m: pixels // 12,
    "overexposed": lambda pixels, m: cv2.convertScaleAbs(pixels, alpha=2.5),
    "cut off": lambda pixels, m: pixels[:, round(m.disc_x - 0.2 * m.disc_width_px) :],
    "too small": lambda pixels, m: cv2.resize(pixels, (160, 160), interpolation=cv2.INTER_AREA),
    "red-free": lambda pixels, m: pixels[..., [1, 1, 1]],
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named_and_measured_only_on_request(pixels, plain, words):
    spoiled = FAULTS[words](pixels, plain.measurements)
    analysis = cupola.analyze(spoiled)
    assert (analysis.status, analysis.measurements, analysis.screening) == ("ungradable", None, None)
    assert words in analysis.reason
    forced = cupola.analyze(spoiled, min_quality=0)
    assert forced.status == "ok"
    assert forced.quality < 0.5
    assert forced.doubt.vcdr_high - forced.doubt.vcdr_low > plain.doubt.vcdr_high - plain.doubt.vcdr_low


def test_the_macula_has_no_disc(pixels, plain):
    analysis = cupola.analyze(around(pixels, *plain.fovea, 160), min_quality=0)
    assert "no optic disc" in analysis.reason


@pytest.mark.parametrize("picture", [data.astronaut, data.coffee, lambda: data.stereo_motorcycle()[0]])
def test_other_pictures_are_no_fundus(picture):
    assert cupola.analyze(picture(), min_quality=0).reason == "not a fundus photograph"


@pytest.mark.parametrize("damage", ["outliner.onnx", "calibration.json", "format"])
def test_a_bad_model_folder_is_named(tmp_path, damage):
    folder = shutil.copytree(model_folder("learned"), tmp_path / "model")
    if damage == "format":
        (folder / "calibration.json").write_text(json.dumps({"format": 99}))
    else:
        (folder / damage).write_text("spoiled")
    with pytest.raises(CupolaError, match=damage):
        load_method("learned", folder)


def test_the_trained_files_fit_in_60_mb():
    assert sum(path.stat().st_size for name in ("learned", "paper") for path in model_folder(name).iterdir()) < 60e6
