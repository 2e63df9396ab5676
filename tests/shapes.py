"""Outlines with known answers."""

import numpy as np


def ellipse(x, y, half_width, half_height, degrees=0.0, points=720):
    """An ellipse turned clockwise, as seen, by `degrees`."""
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    turned = (half_width * np.cos(angles) + 1j * half_height * np.sin(angles)) * np.exp(1j * np.radians(degrees))
    return np.stack([x + turned.real, y + turned.imag], axis=1)
