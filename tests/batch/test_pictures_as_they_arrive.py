"""End to end: a photograph's form must not change its result, and a picture that is no photograph must get none."""

import numpy as np
import pytest
from cohorts import dicom, results, retina, run, save
from PIL import Image, ImageDraw, ImageOps

import cupola

SIDE = 1408


@pytest.fixture(scope="module")
def plain():
    return cupola.analyze(np.asarray(retina(SIDE))).measurements


def assert_same(row, plain, *, scale=1, shift=(0, 0), tolerance=0.02):
    assert row["status"] == "ok", row["reason"]
    assert float(row["vcdr"]) == pytest.approx(plain.vcdr, abs=tolerance)
    centre = (np.array([float(row["disc_x"]), float(row["disc_y"])]) - shift + 0.5) / scale - 0.5
    assert centre == pytest.approx([plain.disc_x, plain.disc_y], abs=tolerance * plain.disc_height_px)
    assert float(row["disc_height_px"]) / scale == pytest.approx(plain.disc_height_px, rel=2 * tolerance)


def test_every_form_gives_the_same_result(tmp_path, plain):
    picture, exif = retina(SIDE), Image.Exif()
    exif[0x0112] = 6
    for name, image in {"a.png": picture.convert("RGBA"), "b.tif": picture.convert("CMYK"), "c.bmp": picture}.items():
        save(tmp_path / name, image, quality=None)
    save(tmp_path / "d.webp", picture, method=0)
    save(tmp_path / "e.jpg", picture.rotate(90), exif=exif)
    dicom(np.asarray(picture) * np.uint16(257), bits=16).save_as(tmp_path / "f", enforce_file_format=True)
    run(tmp_path, tmp_path / "out")
    rows = results(tmp_path / "out")
    assert len(rows) == 6 and len({rows[name]["vcdr"] for name in ("a.png", "b.tif", "c.bmp", "f")}) == 1
    for row in rows.values():
        assert_same(row, plain)


@pytest.mark.parametrize("side", [512, 3700])
def test_results_are_in_the_originals_pixels_and_small_is_not_bad(tmp_path, plain, side):
    run(save(tmp_path / "a.jpg", retina(side)), tmp_path / "out")
    assert_same(results(tmp_path / "out")["a.jpg"], plain, scale=side / SIDE, tolerance=0.05)


def test_surrounds_text_and_a_disc_crop(tmp_path, plain):
    picture = retina(SIDE)
    white = np.where(np.asarray(picture)[..., :1] < 25, np.uint8(255), np.asarray(picture))
    lettered = picture.copy()
    ImageDraw.Draw(lettered).text((15, 15), "ID 0042  OS\n2024-01-02 10:15", "white", font_size=44)
    left, top, side = (round(n) for n in (plain.disc_x - 170, plain.disc_y - 170, 340))
    forms = {
        "white.jpg": (ImageOps.expand(Image.fromarray(white), (300, 40), "white"), (300, 40)),
        "black.jpg": (ImageOps.expand(picture, (500, 100), "black"), (500, 100)),
        "text.jpg": (lettered, (0, 0)),
        "crop.jpg": (picture.crop((left, top, left + side, top + side)), (-left, -top)),
    }
    run([save(tmp_path / name, image) for name, (image, _) in forms.items()], tmp_path / "out")
    for name, row in results(tmp_path / "out").items():
        assert_same(row, plain, shift=forms[name][1], tolerance=0.05)


def odd_pictures():
    pixels = np.asarray(retina())
    mask = Image.new("L", (704, 704))
    ImageDraw.Draw(mask).ellipse((300, 300, 420, 430), 255)
    return {
        "mask": (np.asarray(mask), "not a fundus"),
        "black": (pixels * 0, ""),
        "one pixel": (pixels[350:351, 350:351], ""),
        "one row": (pixels[350:351], ""),
        "swapped": (pixels[..., ::-1], "swapped"),
        "YCbCr": (np.asarray(retina().convert("YCbCr")), "colours"),
        "converted twice": (np.asarray(Image.frombytes("YCbCr", (704, 704), pixels.tobytes()).convert("RGB")), ""),
        "stereo": (np.hstack([pixels, np.roll(pixels, 5, axis=1)]), "stereo"),
    }


@pytest.mark.parametrize("name", odd_pictures())
def test_what_is_no_single_fundus_photograph_gets_a_reason_and_no_number(tmp_path, name):
    pixels, reason = odd_pictures()[name]
    run(save(tmp_path / "a.png", Image.fromarray(pixels)), tmp_path / "out", kinds=["mask"])
    row = results(tmp_path / "out")["a.png"]
    assert row["status"] == "ungradable" and row["reason"] and reason in row["reason"]
    assert not any(row[column] for column in ("vcdr", "disc_x", "glaucoma_probability", "refer", "mask"))


def test_red_free_is_measured_well_or_refused_by_name(plain):
    analysis = cupola.analyze(np.asarray(retina(SIDE))[..., 1])
    assert "red-free" in (analysis.reason or "") or analysis.measurements.vcdr == pytest.approx(plain.vcdr, abs=0.05)


def test_the_vendors_dicom_files(shared, tmp_path):
    assert run(shared / "dicom", tmp_path)["failed"] == 0
    front, fundus = results(tmp_path).values()
    assert (front["status"], front["vcdr"]) == ("ungradable", "")
    stated = [fundus[name] for name in ("status", "eye", "eye_conflict", "um_per_pixel", "scale_source", "date")]
    assert stated == ["ok", "right", "0", "6.1", "dicom", "2015-02-13"]
    assert 1.2 < float(fundus["disc_height_mm"]) < 2.4


def test_analysis_needs_no_network(monkeypatch, tmp_path):
    from cupola.methods import load_method

    monkeypatch.delattr("socket.socket")
    load_method.cache_clear()
    assert run(save(tmp_path / "a.jpg"), tmp_path / "out")["failed"] == 0
