"""The networks. Each takes (batch, 3, size, size) RGB from 0 to 255, and gives maps and scores."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from cupola.io.writing import replacing
from cupola.methods.learned.views import CLOSE_UP_DIAMETERS, CLOSE_UP_SIZE, SCENE_SIZE, Kind, Layer, Score, Spot

SMALL_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
LARGE_ENCODER = "vit_small_patch14_dinov2.lvd142m"


def _convolution(inputs: int, outputs: int, size: int = 3, **options: Any) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False, **options), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def _scorer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(_convolution(inputs, 256, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, outputs))


class SmallEncoder(nn.Module):
    """MobileNetV4 without its wide last layer; gives features at strides 4, 8, 16 and 32."""

    widths = (32, 64, 96, 128)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        source: Any = timm.create_model(SMALL_ENCODER, pretrained=pretrained)
        self.stem = nn.Sequential(source.conv_stem, source.bn1)
        self.stages = source.blocks[:4]

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [self.stem(x)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


class Decoder(nn.Module):
    """A top-down path from the coarsest features to the finest."""

    def __init__(self, widths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.sides = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in widths)
        self.merges = nn.ModuleList(_convolution(width, width) for _ in widths[:-1])

    def forward(self, features: list[Tensor]) -> Tensor:
        x = self.sides[-1](features[-1])
        for level in reversed(range(len(self.merges))):
            side = self.sides[level](features[level])
            x = self.merges[level](side + functional.interpolate(x, side.shape[2:], mode="bilinear"))
        return x


class Standardise(nn.Module):
    """Zero mean and unit spread over a central square, so that exposure and white balance drop out."""

    def __init__(self, size: int, share: float, *, each_channel: bool) -> None:
        super().__init__()
        self.margin = 4 * round(size / 4 * (1 - share) / 2)
        self.axes = (2, 3) if each_channel else (1, 2, 3)

    def forward(self, x: Tensor) -> Tensor:
        middle = functional.avg_pool2d(x[:, :, self.margin : -self.margin, self.margin : -self.margin], 4)
        mean = middle.mean(self.axes, keepdim=True)
        spread = ((middle - mean) ** 2).mean(self.axes, keepdim=True).sqrt()
        return ((x - mean) * (1 / (spread + 3))).clamp(-4, 4).contiguous(memory_format=torch.channels_last)


def _close_up_standardiser() -> Standardise:
    # The tightest crops that users bring are about 1.15 disc diameters wide.
    return Standardise(CLOSE_UP_SIZE, 1.1 / CLOSE_UP_DIAMETERS, each_channel=True)


class Locator(nn.Module):
    size = SCENE_SIZE

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        # One mean and spread for all channels keeps the colours, which tell a fundus from its look-alikes.
        self.standardise = Standardise(self.size, 0.7, each_channel=False)
        self.encoder = SmallEncoder(pretrained)
        self.decoder = Decoder(SmallEncoder.widths[1:], 48)
        self.maps = nn.Conv2d(48, Spot.LOG_RADIUS + 1, 1)
        self.scores = _scorer(SmallEncoder.widths[-1], len(Kind) + 2)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(self.standardise(pixels))
        return self.maps(self.decoder(features[1:])), self.scores(features[-1])


class Outliner(nn.Module):
    size = CLOSE_UP_SIZE

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.standardise = _close_up_standardiser()
        self.encoder = SmallEncoder(pretrained)
        self.decoder = Decoder(SmallEncoder.widths, 32)
        self.maps = nn.Conv2d(32, len(Layer), 1)
        self.scores = _scorer(SmallEncoder.widths[-1], len(Score))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(self.standardise(pixels))
        return self.maps(self.decoder(features)), self.scores(features[-1])


class Teacher(nn.Module):
    """A transformer, too slow to ship, that labels pictures for the outliner. It knows each source's graders."""

    def __init__(self, sources: int, *, pretrained: bool) -> None:
        super().__init__()
        self.standardise = _close_up_standardiser()
        self.encoder: Any = timm.create_model(
            LARGE_ENCODER, pretrained=pretrained, img_size=CLOSE_UP_SIZE, num_classes=0, drop_path_rate=0.1
        )
        width = self.encoder.num_features
        assert isinstance(width, int)
        self.fine = nn.Sequential(_convolution(3, 32, stride=2), _convolution(32, 48, stride=2))
        self.middle = nn.Sequential(_convolution(48, 64, stride=2), _convolution(64, 64))
        self.decoder = Decoder((48, 64, 4 * width), 64)
        self.maps = nn.Conv2d(64, len(Layer), 1)
        self.habits = nn.Parameter(torch.zeros(sources, 2, 64))
        self.scores = _scorer(width, len(Score))

    def forward(self, pixels: Tensor, graders: Tensor) -> tuple[Tensor, Tensor]:
        """`graders` is (batch, 2, sources): whose way of drawing the disc and the cup to follow, as shares."""
        x = self.standardise(pixels)
        tokens = self.encoder.forward_intermediates(x, indices=[2, 5, 8, 11], norm=True, intermediates_only=True)
        fine = self.fine(x)
        features = self.decoder([fine, self.middle(fine), torch.cat(tokens, 1)])
        habit = torch.einsum("blc,bchw->blhw", torch.einsum("bls,slc->blc", graders, self.habits), features)
        return self.maps(features) + 3 * functional.pad(habit, (0, 0, 0, 0, 0, 1)), self.scores(tokens[-1])


def save_weights(network: nn.Module, path: Path) -> None:
    weights: dict[str, Any] = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **weights)


def load_weights(network: nn.Module, path: Path) -> None:
    with np.load(path) as weights:
        network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def export(network: Locator | Outliner, path: Path) -> None:
    """Write the network as ONNX, without the exporter's notes, which hold the paths of this machine."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    example = torch.zeros(1, 3, network.size, network.size)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network.cpu().eval(), (example,), input_names=["pixels"], verbose=False)
    assert program is not None
    model: Any = program.model_proto
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())
