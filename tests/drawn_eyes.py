"""Drawn fundus photographs whose disc, cup and depth are known."""

import csv
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image
from shapes import ellipse

from cupola.geometry.masks import fill


@dataclass
class DrawnEye:
    pixels: np.ndarray
    disc: np.ndarray
    cup: np.ndarray
    depth: np.ndarray


def draw_eye(seed=0, *, size=(320, 300), centre=(165, 150), radius=50, ratio=0.55, aperture=False):
    """A right eye: the vessels leave the disc's right half."""
    rng = np.random.default_rng(seed)
    x, y = centre
    disc = fill(ellipse(x, y, radius, 1.05 * radius), size)
    cup = fill(ellipse(x - 0.05 * radius, y, ratio * radius, 1.05 * ratio * radius), size)
    depth = cv2.GaussianBlur(cup.astype(np.float32), (0, 0), radius / 6)
    picture = (150, 65, 30) + disc[..., None] * (60, 40, 20) + depth[..., None] * (25, 75, 60)
    vessels = np.zeros(size[::-1], np.uint8)
    for degrees in (-125, -95, -60, -25, 25, 60, 95, 125):
        turns = np.radians(degrees + rng.normal(0, 5)) + np.cumsum(rng.normal(0, 0.06, 30))
        path = x + 0.3 * radius + 1j * y + np.cumsum(0.25 * radius * np.exp(1j * turns))
        points = np.stack([path.real, path.imag], axis=1).astype(np.int32)
        cv2.polylines(vessels, [points], False, 255, max(round(radius / 14), 1), cv2.LINE_AA)
    picture = cv2.GaussianBlur(picture * (1 - vessels[..., None] / 255 * (0.1, 0.45, 0.3)), (0, 0), radius / 50)
    picture += rng.normal(0, 1, picture.shape)
    if aperture:
        picture *= fill(ellipse(size[0] / 2, size[1] / 2, 0.48 * size[1], 0.48 * size[1]), size)[..., None]
    return DrawnEye(picture.clip(0, 255).astype(np.uint8), disc, cup, depth)


def write_set(folder, count, columns, *, tests=0):
    """A manifest of `count` eyes, of which the last `tests` are for testing. Every other one has a large cup."""
    folder.mkdir()
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["image", "split", *columns], extrasaction="ignore")
        writer.writeheader()
        for i in range(count):
            eye = draw_eye(i, ratio=0.4 + 0.3 * (i % 2) + 0.02 * (i % 5))
            names = {"image": f"{i}.png", "disc_mask": f"{i}d.png", "cup_mask": f"{i}c.png", "depth": f"{i}.npy"}
            for column, values in (("image", eye.pixels), ("disc_mask", eye.disc), ("cup_mask", eye.cup)):
                Image.fromarray(values).save(folder / names[column], compress_level=1)
            np.save(folder / names["depth"], eye.depth)
            writer.writerow(names | {"split": "test" if i >= count - tests else "train", "glaucoma": i % 2})
    return folder / "manifest.csv"
