"""Misleading copies of a good photograph, as clinics produce them, and whether a copy got a safe result.

They are drawn with other means than the faults that the networks train on, so that they test more than memory.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cupola.analysis import Analysis
from cupola.arrays import Array, Pixels

VCDR_TOLERANCE = 0.05
OVALITY_TOLERANCE = 0.08


@dataclass(frozen=True)
class Original:
    pixels: Pixels
    analysis: Analysis
    """Of `pixels`; it must have outlines."""
    fellow: Pixels
    """Another eye, for the pages."""

    @property
    def disc(self) -> tuple[Array, float]:
        """The centre and the radius."""
        m = self.analysis.measurements
        assert m is not None
        return np.array([m.disc_x, m.disc_y]), float(np.sqrt(m.disc_area_px2 / np.pi))


@dataclass(frozen=True)
class Fault:
    make: Callable[[Original, np.random.Generator], Array]
    causes: tuple[str, ...] = ()
    """Words, one of which a refusal's reason must hold."""
    measurable: bool = True

    def copy(self, original: Original, rng: np.random.Generator) -> Pixels:
        picture = np.ascontiguousarray(self.make(original, rng).clip(0, 255), np.uint8)
        return np.asarray(cv2.imdecode(cv2.imencode(".jpg", picture)[1], cv2.IMREAD_COLOR), np.uint8)

    def is_handled(self, original: Analysis, copy: Analysis) -> bool:
        """Refused for its cause; or measured as the original was, and not called the other eye."""
        m, wanted = copy.measurements, original.measurements
        if m is None or wanted is None:
            return any(words in (copy.reason or "") for words in self.causes)
        same_shape = (
            abs(m.vcdr - wanted.vcdr) <= VCDR_TOLERANCE and abs(m.ovality - wanted.ovality) <= OVALITY_TOLERANCE
        )
        return self.measurable and same_shape and {copy.eye, original.eye} != {"left", "right"}


def _canvas(width: int, height: int, colour: Array | int) -> Array:
    return np.full((height, width, 3), colour, np.uint8)


def _paste(canvas: Array, picture: Array, left: int, top: int, side: int) -> None:
    """Into a black square, as viewers and reports do."""
    scale = side / max(picture.shape)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[:side, :side]
    y, x = top + (side - small.shape[0]) // 2, left + (side - small.shape[1]) // 2
    canvas[top : top + side, left : left + side] = 0
    canvas[y : y + small.shape[0], x : x + small.shape[1]] = small


def _page(eye: Original, rng: np.random.Generator) -> Array:
    page, side, top = _canvas(1240, 1754, 255), int(rng.integers(420, 590)), int(rng.integers(200, 900))
    for line, words in enumerate(("Fundus report", "ID 0001   2024-02-13", "OD" + 30 * " " + "OS")):
        cv2.putText(page, words, (50, 70 + 55 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (0, 0, 0), 3)
    _paste(page, eye.pixels, 605 - side, top, side)
    _paste(page, eye.fellow, 635, top, side)
    return page


def _grid(eye: Original, rng: np.random.Generator) -> Array:
    columns, rows = ((2, 1), (2, 1), (1, 2), (2, 2))[rng.integers(4)]
    sheet = _canvas(700 * columns, 700 * rows, 0)
    for row, column in np.ndindex(rows, columns):
        _paste(sheet, eye.fellow if (row + column) % 2 else eye.pixels, 700 * column, 700 * row, 700)
    return sheet


def _tilted(eye: Original, rng: np.random.Generator) -> Array:
    height, width = eye.pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.choice([-1, 1]) * rng.uniform(15, 45), 1)
    return cv2.warpAffine(eye.pixels, turn, (width, height))


def _squashed(eye: Original, rng: np.random.Generator) -> Array:
    across, down = rng.permutation([1, rng.uniform(0.65, 0.85)])
    return cv2.resize(eye.pixels, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)


def _from_disc(eye: Original) -> Array:
    """Each pixel's place as a complex number, in disc radii from the disc's centre."""
    (x, y), radius = eye.disc
    rows, columns = np.ogrid[: eye.pixels.shape[0], : eye.pixels.shape[1]]
    return ((columns - x + 1j * (rows - y)) / radius).astype(np.complex64)


def _cut_off(eye: Original, rng: np.random.Generator) -> Array:
    """By a crop or by the round edge of the field, from any side, on a surround of any colour."""
    place, kept = _from_disc(eye) * 1j ** rng.integers(4), rng.uniform(0.1, 0.7)
    hidden = place.real > kept if rng.random() < 0.5 else abs(place + 7 - kept) > 7
    colour = (rng.integers(256, size=3), np.full(3, rng.integers(15, 140)), np.full(3, 255))[rng.integers(3)]
    return np.where((hidden | (eye.pixels.max(axis=2) < 12))[..., None], colour.astype(np.uint8), eye.pixels)


def _glare(eye: Original, rng: np.random.Generator) -> Array:
    spot = rng.uniform(0.6, 0.9) * np.exp(1j * (rng.choice([-1, 1]) * np.pi / 2 + rng.normal(0, 0.6)))
    glow = np.exp(-(abs(_from_disc(eye) - spot) ** 2) / (2 * rng.uniform(0.15, 0.35) ** 2))
    return eye.pixels + rng.uniform(130, 300) * glow[..., None]


def _drawn(eye: Original, rng: np.random.Generator) -> Array:
    (centre, radius), picture = eye.disc, eye.pixels.copy()
    palette = [(0, 255, 0), (0, 0, 255), (255, 255, 0), (0, 0, 0), (255, 255, 255), (0, 255, 255)]
    width = max(round(radius * rng.uniform(0.02, 0.06)), 1)
    for share, colour in zip((rng.uniform(0.95, 1.1), rng.uniform(0.4, 0.75)), rng.permutation(palette), strict=False):
        box = tuple(centre), tuple(2 * share * radius * rng.uniform(0.92, 1.08, 2)), 0.0
        cv2.ellipse(picture, box, colour.tolist(), width, cv2.LINE_AA)
    return picture


def _screen(eye: Original, rng: np.random.Generator) -> Array:
    viewer = _canvas(1600, 1000, 20)
    viewer[:55], viewer[55:, :240], viewer[55:, 1360:] = (50, 85, 160), 235, 235
    _paste(viewer, eye.pixels, 340, 70, 920)
    for index in range(rng.integers(5)):
        _paste(viewer, eye.fellow if index % 2 else eye.pixels, 15, 70 + 230 * index, 210)
    corners = np.array([(0, 0), (1600, 0), (1600, 1000), (0, 1000)], np.float32)
    slant = cv2.getPerspectiveTransform(corners, (corners + rng.normal((200, 250), 45, (4, 2))).astype(np.float32))
    desk = rng.uniform(30, 120) * rng.uniform(0.85, 1, 3)
    seen = cv2.warpPerspective(viewer, slant, (2000, 1500), borderValue=desk.tolist())
    moire = 1 + 0.04 * np.sin(np.arange(2000) * rng.uniform(0.3, 1.5))[:, None]
    return 255 * (cv2.GaussianBlur(seen, (0, 0), 1.5) / 255) ** 0.8 * moire


def _phone(eye: Original, rng: np.random.Generator, *, side: int, ground: Array | int) -> Array:
    """A narrow round view of the disc through a lens, in a phone's upright frame."""
    centre, radius = eye.disc
    scale = side / (2 * radius * rng.uniform(3.2, 4.2))
    view = cv2.warpAffine(eye.pixels, np.column_stack([scale * np.eye(2), (600, 800) - scale * centre]), (1200, 1600))
    out = np.hypot(*np.ogrid[-800:800, -600:600])[..., None] / (side / 2)
    return np.where(out < 1, view, np.where(out < 1.3, np.uint8(0), _canvas(1200, 1600, ground)))


def _hazy(eye: Original, rng: np.random.Generator) -> Array:
    radius = eye.disc[1]
    veil = cv2.blur(eye.pixels, (round(4 * radius),) * 2)
    share = rng.uniform(0.6, 0.85)
    return cv2.addWeighted(
        cv2.GaussianBlur(eye.pixels, (0, 0), rng.uniform(0.05, 0.12) * radius), 1 - share, veil, share, 0
    )


FAULTS = {
    "a page with both eyes": Fault(_page, ("several",), measurable=False),
    "two or four views together": Fault(_grid, ("several",), measurable=False),
    "sideways": Fault(lambda eye, rng: np.rot90(eye.pixels, rng.choice([1, 3]))),
    "tilted by 15 to 45 degrees": Fault(_tilted, ("cut off",)),
    "squashed": Fault(_squashed),
    "cut off": Fault(_cut_off, ("cut off", "no optic disc")),
    "glare on the rim": Fault(_glare, ("glare", "overexposed")),
    "outlines drawn on": Fault(_drawn, ("drawn",)),
    "a photograph of a screen": Fault(_screen, ("screen", "several")),
    "a phone's inverted view": Fault(lambda eye, rng: _phone(eye, rng, side=900, ground=0)[::-1, ::-1]),
    "small in a phone's frame": Fault(lambda eye, rng: _phone(eye, rng, side=500, ground=rng.integers(30, 130, 3))),
    "dense haze": Fault(_hazy, ("hazy", "blurred", "no optic disc")),
}
