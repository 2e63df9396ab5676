import cv2
import numpy as np
import pytest
from PIL import Image

from cupola.errors import CupolaError
from cupola.geometry.frames import Frame, Raster
from cupola.io.labelled import Labelled
from cupola.training.stereo import reference_depth

CENTRE, RADIUS, SIZE = (330.0, 290.0), 120.0, 96
Y, X = np.indices((600, 700), dtype=np.float32)
PIT = 6 * np.exp(-((((X - 345) ** 2 + (Y - 280) ** 2) / 60**2) ** 2))


def texture(seed):
    noise = np.random.default_rng(seed).normal(size=X.shape).astype(np.float32)
    return 110 + 110 * cv2.GaussianBlur(noise, (0, 0), 2)


def save(path, grey):
    Image.fromarray(np.clip(grey[..., None] * (1.4, 0.8, 0.4), 0, 255).astype(np.uint8)).save(path)
    return path


def rendered_pair(folder, *, spoil=None):
    """The right view is darker, shifted and tilted against the left, besides the pit's disparity."""
    scene = texture(0)
    left = cv2.remap(scene, X + PIT + 31 + 0.01 * X - 0.005 * Y, Y - 12, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
    right = 0.6 * (scene if spoil is None else np.where(spoil, texture(1), scene))
    return Labelled(
        source="", image=save(folder / "left.png", left), stereo_image=save(folder / "right.png", right), cells={}
    )


def true_pit():
    return Raster(PIT, Frame()).square(CENTRE, 3 * RADIUS, SIZE).values


def test_a_rendered_pit_is_recovered_without_the_tilt(tmp_path):
    depth, confidence = reference_depth(rendered_pair(tmp_path), CENTRE, RADIUS, SIZE)
    assert depth.frame == confidence.frame == Frame.square(CENTRE, 3 * RADIUS, SIZE)
    assert depth.values.dtype == confidence.values.dtype == np.float32
    assert np.corrcoef(depth.values.ravel(), true_pit().ravel())[0, 1] > 0.98
    assert abs(depth.values * RADIUS - true_pit()).mean() < 0.15
    assert confidence.values.mean() > 0.9


def test_confidence_falls_where_the_views_differ(tmp_path):
    row = rendered_pair(tmp_path, spoil=np.hypot(X - 260, Y - 180) < 50)
    depth, confidence = reference_depth(row, CENTRE, RADIUS, SIZE)
    assert confidence.sample(np.array([[[228.0, 192.0]]])).item() < 0.4
    assert np.corrcoef(depth.values.ravel(), true_pit().ravel())[0, 1] > 0.9


def test_a_depth_map_is_read_at_any_scale_and_its_gaps_get_no_confidence(tmp_path):
    half = cv2.resize(PIT, (350, 300), interpolation=cv2.INTER_AREA)
    half[:80] = np.nan
    np.save(tmp_path / "depth.npy", half)
    row = Labelled(source="", image=save(tmp_path / "a.png", texture(0)), depth=tmp_path / "depth.npy", cells={})
    depth, confidence = reference_depth(row, CENTRE, RADIUS, SIZE)
    assert np.allclose(depth.values, true_pit(), atol=0.1)
    assert confidence.values[0].max() == 0
    assert confidence.values[-1].min() == pytest.approx(1)


def test_a_16_bit_depth_picture_keeps_its_levels_and_a_wrong_shape_is_refused(tmp_path):
    row = Labelled(source="", image=save(tmp_path / "a.png", texture(0)), depth=tmp_path / "depth.png", cells={})
    Image.fromarray((PIT * 10_000).astype(np.uint16)).save(row.depth)
    assert reference_depth(row, CENTRE, RADIUS, SIZE)[0].values.max() == pytest.approx(60_000, rel=0.01)
    Image.new("L", (100, 300)).save(row.depth)
    with pytest.raises(CupolaError, match="must cover its photograph"):
        reference_depth(row, CENTRE, RADIUS, SIZE)


def test_a_row_without_depth_gives_none(tmp_path):
    assert reference_depth(Labelled(source="", image=tmp_path / "a.png", cells={}), CENTRE, RADIUS, SIZE) is None
