"""Whether the best circle is a disc at all. The paper takes that for granted."""

import cv2
import numpy as np

from cupola.arrays import Array

LEAST_SCORE = -0.5
LEAST_REDNESS = 1.05
MOST_NOT_RED = 0.1
LEAST_GREEN_LINES = 0.05
MOST_RED_LINES = 0.19
"""Contrasts in log brightness. Blood is dark in green but hardly in red, unlike shadows, print and cracks."""


def objection(pixels: Array, score: float) -> str | None:
    """Why a region, whose circle had this score, cannot be trusted to hold a disc."""
    red, green, blue = cv2.mean(pixels)[:3]
    light = np.log(cv2.GaussianBlur(pixels, (0, 0), len(pixels) / 128) + 10)
    not_red = light[..., 0] < np.maximum(light[..., 1], light[..., 2]) - 0.1
    if red < LEAST_REDNESS * max(green, blue) or not_red.mean() > MOST_NOT_RED:
        return "not a colour fundus photograph: red is not its strongest colour"
    width = 2 * (len(pixels) // 24) + 1
    lines = cv2.morphologyEx(light, cv2.MORPH_BLACKHAT, np.ones((width, width), np.uint8))
    red_lines, green_lines, _ = lines[lines[..., 1] >= np.percentile(lines[..., 1], 90)].mean(axis=0)
    if red_lines > MOST_RED_LINES:
        return "not a fundus photograph: its dark lines are not vessels"
    if score < LEAST_SCORE or green_lines < LEAST_GREEN_LINES:
        return "no optic disc in view"
    return None
