"""One network in ONNX Runtime."""

from pathlib import Path

import onnxruntime

from cupola.arrays import Array, Pixels
from cupola.errors import CupolaError


class Network:
    """Takes one picture; gives (channels, height, width) maps, if it has any, and a vector of scores."""

    def __init__(self, path: Path) -> None:
        # For builds that ignore the variable set in `cupola/__init__.py`, and callers who imported it before us.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Batches use a process for each core, and networks this small gain nothing from threads.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise CupolaError(f"{path} is missing or is not a network from `cupola train`") from error

    def __call__(self, pixels: Pixels) -> list[Array]:
        outputs = self._session.run(None, {"pixels": pixels.transpose(2, 0, 1)[None].astype("float32", "C")})
        return [batch[0] for batch in outputs]
