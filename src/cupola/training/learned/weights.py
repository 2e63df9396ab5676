"""Networks' weights in files: to start from, to keep between stages, and to ship."""

import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from cupola.io.writing import replacing
from cupola.training.learned.networks import Locator, Outliner, Screener


def download_start(names: Iterable[str], folder: Path) -> None:
    """Keep timm's pretrained weights with a run, which can then go on without a network."""
    for name in names:
        if not (path := folder / f"{name}.safetensors").exists():
            with replacing(path) as partial:
                save_file(_halved(timm.create_model(name, pretrained=True)), partial)


def save_weights(network: nn.Module, path: Path) -> None:
    weights: dict[str, Any] = {name: value.numpy() for name, value in _halved(network).items()}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **weights)


def load_weights(network: nn.Module, path: Path) -> None:
    """An outliner of format 1 lacks the last maps and the fine detail, which stay at zero."""
    state = {name: torch.zeros_like(value) for name, value in network.state_dict().items()}
    with np.load(path) as weights:
        for name, value in weights.items():
            state[name][tuple(map(slice, value.shape))] = torch.from_numpy(value)
    network.load_state_dict(state)


def export(network: Locator | Outliner | Screener, path: Path) -> None:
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
        if isinstance(network, Screener):
            _write_eight_bit(model, partial)
        else:
            partial.write_bytes(model.SerializeToString())


def _write_eight_bit(model: Any, path: Path) -> None:
    """The transformer's linear layers in whole numbers, which halves its time and quarters its size."""
    from onnxruntime.quantization import quantize_dynamic

    del model.graph.value_info[:]
    lens = {tensor.name for tensor in model.graph.initializer if Screener.size in tensor.dims}
    exact = [node.name for node in model.graph.node if lens & set(node.input)]
    logging.disable(logging.WARNING)
    # Seven bits for the weights, since processors without VNNI overflow on eight.
    quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=exact)
    logging.disable(logging.NOTSET)


def _halved(network: nn.Module) -> dict[str, Tensor]:
    """Matrices at half precision; the few other numbers, which have the widest range, as they are."""
    state = network.state_dict()
    return {name: (value.half() if value.ndim > 1 else value).cpu().contiguous() for name, value in state.items()}
