"""Pictures that are no fundus photograph: scikit-image's samples, and drawn masks, OCT scans and fronts of eyes."""

from collections.abc import Iterator

import cv2
import numpy as np
from skimage import data

from cupola.arrays import Array, Pixels

SAMPLES = (
    *("astronaut", "brick", "camera", "cat", "cell", "clock", "coffee", "coins", "colorwheel", "grass", "gravel"),
    *("hubble_deep_field", "immunohistochemistry", "logo", "moon", "page", "rocket", "shepp_logan_phantom", "text"),
)
SIZE = 256


def decoys(count: int, rng: np.random.Generator) -> Iterator[Pixels]:
    samples = [_as_rgb(getattr(data, name)()) for name in SAMPLES]
    for index in range(count):
        if index % 2:
            picture = _part_of(samples[index // 2 % len(samples)], rng)
        else:
            picture = (_mask, _oct_scan, _front_of_eye)[index // 2 % 3](rng)
        if rng.random() < 0.25:  # A fundus's colour and round field alone must not be enough.
            picture = picture.mean(axis=2, keepdims=True) * (1.2, rng.uniform(0.4, 0.8), rng.uniform(0.1, 0.4))
        if rng.random() < 0.25:
            picture = picture * _blob(rng, (0.5, 0.5), 0.5)
        yield picture.clip(0, 255).astype(np.uint8)


def _as_rgb(picture: Array) -> Array:
    picture = picture * (255 / picture.max())
    return np.dstack([picture] * 3) if picture.ndim == 2 else picture[..., :3]


def _part_of(picture: Array, rng: np.random.Generator) -> Array:
    side = int(min(picture.shape[:2]) * rng.uniform(0.3, 1))
    top, left = (rng.integers(n - side + 1) for n in picture.shape[:2])
    return cv2.resize(picture[top : top + side, left : left + side], (SIZE, SIZE), interpolation=cv2.INTER_AREA)


def _blob(rng: np.random.Generator, centre: Array | tuple[float, float], radius: float, squash: float = 1) -> Array:
    y, x = np.mgrid[:SIZE, :SIZE] / SIZE
    distance = np.hypot(x - centre[0], (y - centre[1]) / (squash * rng.uniform(0.92, 1.08)))
    return np.clip((radius - distance) * SIZE / rng.uniform(0.5, 3), 0, 1)[..., None]


def _texture(rng: np.random.Generator, cells: int) -> Array:
    return cv2.resize(rng.normal(size=(cells, cells)), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)[..., None]


def _layered(layers: list[tuple[Array, Array]], ground: Array) -> Array:
    picture = np.ones((SIZE, SIZE, 3)) * ground
    for cover, colour in layers:
        picture += cover * (colour - picture)
    return picture


def _mask(rng: np.random.Generator) -> Array:
    colours = rng.uniform(0, 255, (3, 3)) if rng.random() < 0.5 else rng.permutation([0, 128, 255])
    centre, radius = rng.uniform(0.3, 0.7, 2), rng.uniform(0.05, 0.35)
    disc, cup = _blob(rng, centre, radius), _blob(rng, centre, radius * rng.uniform(-0.2, 0.8))
    return _layered([(disc, colours[1]), (cup, colours[2])], colours[0] * (rng.random() < 0.6))


def _oct_scan(rng: np.random.Generator) -> Array:
    y, x = np.mgrid[:SIZE, :SIZE] / SIZE
    pit = rng.uniform(0, 0.25) * np.exp(-(((x - rng.uniform(0.3, 0.7)) / rng.uniform(0.05, 0.15)) ** 2))
    below = y - rng.uniform(0.25, 0.5) - rng.uniform(-0.5, 0.5) * (x - 0.5) ** 2 - pit
    layers = np.interp(below, np.linspace(0, rng.uniform(0.15, 0.4), 12), rng.uniform(50, 230, 12), 15, 20)
    scan = (layers * rng.gamma(8, 1 / 8, layers.shape)).clip(0, 255).astype(np.uint8)
    palette = rng.choice([cv2.COLORMAP_BONE, cv2.COLORMAP_JET, cv2.COLORMAP_HOT])
    return np.dstack([scan] * 3) if rng.random() < 0.6 else cv2.applyColorMap(scan, palette)[..., ::-1]


def _front_of_eye(rng: np.random.Generator) -> Array:
    centre, iris = rng.uniform(0.4, 0.6, 2), rng.uniform(0.15, 0.42)
    skin = np.array([220, 160, 130]) * rng.uniform(0.4, 1.1) + 12 * _texture(rng, 8)
    red_reflex = np.array([230, 90, 30]) * (rng.uniform(0.5, 1) if rng.random() < 0.4 else 0.05)
    veins = (abs(_texture(rng, 10)) < 0.04) * np.array([10, 70, 70])
    eye = _layered(
        [
            (_blob(rng, centre, iris), rng.uniform(30, 150, 3) * (1 + 0.2 * _texture(rng, 48))),
            (_blob(rng, centre, iris * rng.uniform(0.25, 0.75)), red_reflex),
            *((_blob(rng, centre + rng.normal(0, 0.05, 2), rng.uniform(0.005, 0.04)), np.full(3, 255)) for _ in "ab"),
        ],
        np.array([230, 215, 205]) * rng.uniform(0.7, 1.1) - veins,
    )
    picture = _layered([(_blob(rng, centre, iris * rng.uniform(1.8, 2.6), 0.45), eye)], skin)
    return picture if rng.random() < 0.75 else np.dstack([picture.mean(axis=2)] * 3)
