"""Depth from luminance, by shape from shading (4.2.1)."""

import numpy as np

from cupola.arrays import Array
from cupola.methods.paper.poisson import gradients, integrate

STEEPEST = 80
"""Gradients above this percentile are changes of colour, not of slope, and are cut down to it."""
ITERATIONS = 3
DAMPING = 1.0


def shading_depth(clean: Array) -> Array:
    """Relative depth from a square RGB picture without vessels; larger is deeper."""
    luminance = _suppressed(clean.mean(axis=2))
    luminance = (luminance - luminance.min()) / max(np.ptp(luminance), 1e-6)
    albedo, slant, tilt = estimate_light(luminance)
    # The one-sided differences are stable only if they look towards the light, so turn the picture to suit.
    turn = np.s_[:: 1 if np.sin(tilt) >= 0 else -1, :: 1 if np.cos(tilt) >= 0 else -1]
    light = abs(np.cos(tilt)) * np.sin(slant), abs(np.sin(tilt)) * np.sin(slant), np.cos(slant)
    # Shape from shading raises what is bright. The pale cup is the deep part, so its height is our depth.
    return _height(luminance[turn] / albedo, *light)[turn]


def _suppressed(luminance: Array) -> Array:
    across, down = gradients(luminance)
    slope = np.hypot(across, down)
    kept = np.minimum(1, np.percentile(slope, STEEPEST) / np.maximum(slope, 1e-9))
    return integrate(across * kept, down * kept)


def estimate_light(luminance: Array) -> tuple[float, float, float]:
    """Albedo, and the light's slant and tilt in radians, supposing that the normals are spread evenly."""
    mean, mean_square = luminance.mean(), (luminance**2).mean()
    gamma = np.sqrt(max(6 * np.pi**2 * mean_square - 48 * mean**2, 1e-9))
    across, down = gradients(luminance)
    slope = np.maximum(np.hypot(across, down), 1e-9)
    tilt = np.arctan2((down / slope).mean(), (across / slope).mean())
    return gamma / np.pi, np.arccos(min(4 * mean / gamma, 0.95)), tilt


def _height(brightness: Array, light_x: float, light_y: float, light_z: float) -> Array:
    """Tsai and Shah's method: linearise the Lambertian reflectance in each height, and take damped Newton steps."""
    height = np.zeros_like(brightness)
    for _ in range(ITERATIONS):
        p, q = np.diff(height, axis=1, prepend=height[:, :1]), np.diff(height, axis=0, prepend=height[:1])
        norm = np.sqrt(1 + p**2 + q**2)
        reflectance = (light_z + p * light_x + q * light_y) / norm
        derivative = (light_x + light_y) / norm - (p + q) * reflectance / norm**2
        height += (brightness - np.maximum(reflectance, 0)) * derivative / (derivative**2 + DAMPING)
    return height
