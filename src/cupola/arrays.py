"""Names for the kinds of array that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[np.uint8]
"""(height, width, 3) in RGB order."""
Point = tuple[float, float]
"""(x, y): x runs right, y runs down, and (0, 0) is the centre of the top left pixel."""
