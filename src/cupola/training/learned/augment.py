"""Make a batch look as if other cameras took it. Pictures are (batch, 3, height, width), from 0 to 1."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from cupola.training.learned.loop import DEVICE


def uniform(count: int, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.empty(count, channels, 1, 1, device=DEVICE).uniform_(low, high)


def chance(count: int, probability: float) -> Tensor:
    return uniform(count, 0, 1) < probability


def positions(size: int) -> Tensor:
    """(1, 2, size, size): the (x, y) of each pixel's centre, where the picture spans -1 to 1."""
    line = (torch.arange(size, device=DEVICE) + 0.5) * (2 / size) - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))[None]


def length(points: Tensor) -> Tensor:
    return torch.hypot(points[:, :1], points[:, 1:])


def turned(points: Tensor, radians: Tensor) -> Tensor:
    x, y = points[:, :1], points[:, 1:]
    return torch.cat([x * radians.cos() - y * radians.sin(), x * radians.sin() + y * radians.cos()], 1)


def smooth_noise(count: int, channels: int, cells: int, size: int) -> Tensor:
    noise = torch.randn(count, channels, cells, cells, device=DEVICE)
    return functional.interpolate(noise, size, mode="bicubic", align_corners=True)


def sample(pictures: Tensor, points: Tensor) -> Tensor:
    """8-bit pictures at (batch, 2, size, size) positions, from 0 to 1."""
    return functional.grid_sample(pictures.float(), points.permute(0, 2, 3, 1), align_corners=False) / 255


def recolour(x: Tensor, strength: Tensor) -> Tensor:
    """Tone curve, sensor crosstalk, saturation, uneven light, haze and exposure, with clipping."""
    n = len(x)
    x = x.clamp(min=1e-4) ** (strength * (uniform(n, -0.4, 0.4) + uniform(n, -0.2, 0.2, 3))).exp()
    crosstalk = (strength * chance(n, 0.6))[:, 0] * uniform(n, -0.1, 0.15, 9).view(n, 3, 3)
    x = x + torch.einsum("bij,bjhw->bihw", crosstalk, x) - crosstalk.sum(2)[..., None, None] * x
    x = torch.lerp(x.mean(1, keepdim=True), x, 1 + strength * uniform(n, -0.45, 0.3))
    x = x * (strength * uniform(n, 0, 0.22) * smooth_noise(n, 1, 3, x.shape[-1])).exp()
    haze = x.mean((1, 2, 3), keepdim=True) * uniform(n, 0.8, 1.7, 3)
    x = torch.lerp(x, haze, strength * chance(n, 0.25) * uniform(n, 0, 0.55))
    return (x * (strength * (uniform(n, -0.6, 0.4) + uniform(n, -0.22, 0.22, 3))).exp()).clamp(0, 1)


def degrade(x: Tensor, blur: Tensor, strength: Tensor) -> Tensor:
    """Blur by a sigma in pixels, then add the sensor's noise and the software's sharpening."""
    n, size = len(x), x.shape[-1]
    frequency = torch.fft.fftfreq(size, device=DEVICE) ** 2
    squared = 2 * math.pi**2 * (frequency[:, None] + frequency[: size // 2 + 1])
    optics = (-((squared * blur**2) ** uniform(n, 0.8, 1.3))).exp()
    boost = strength * chance(n, 0.25) * (blur < 2) * uniform(n, 0, 1.2)
    sharpening = 1 + boost * (1 - (-squared * uniform(n, 0, 3).exp() ** 2).exp())
    x = torch.fft.irfft2(torch.fft.rfft2(x) * (optics * sharpening), s=(size, size))
    grain = torch.randn_like(x[:, :1]) * uniform(n, 0, 1) + smooth_noise(n, 3, size // 3, size) * uniform(n, 0, 0.6)
    return (x + grain * strength * chance(n, 0.5) * uniform(n, 0, 0.17) ** 2).clamp(0, 1)


def any_colour(count: int, black: float) -> Tensor:
    """A surround's colour: black with this chance, and otherwise white, a grey or any."""
    grey = torch.where(chance(count, 0.3), 1, uniform(count, 0.1, 1) ** 2)
    return torch.where(chance(count, 0.7), grey, uniform(count, 0, 1, 3) ** 1.5) * ~chance(count, black)


def striped(x: Tensor, share: float) -> Tensor:
    """Lay the moiré of a photographed screen over a share of the pictures."""
    n, size = len(x), x.shape[-1]
    across = turned(positions(size), uniform(n, 0, math.pi))[:, :1] + 0.05 * smooth_noise(n, 1, 3, size)
    waves = (across * uniform(n, 0.1, 1.5) * size + uniform(n, 0, 2, 3)).sin()
    return (x * (1 + waves * chance(n, share) * uniform(n, 0, 0.08))).clamp(0, 1)


def eight_bit(x: Tensor) -> Tensor:
    return (x * 255).round()
