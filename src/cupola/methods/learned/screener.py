"""Show the screener the disc with the nerve-fibre layer round it."""

from cupola.methods.learned.bearings import Bearings
from cupola.methods.learned.outliner import DiscMaps
from cupola.methods.learned.runtime import Network
from cupola.methods.learned.views import WIDE_DIAMETERS, WIDE_SIZE, Score


def glaucoma_log_odds(network: Network, bearings: Bearings, reading: DiscMaps) -> float:
    """The view is framed by the disc and shown as an upright right eye, so the camera's framing does not reach it."""
    view = bearings.raster.square(reading.centre, 2 * reading.radius * WIDE_DIAMETERS, WIDE_SIZE).values
    rows, columns = (-1 if flipped else 1 for flipped in (bearings.upside_down, reading.scores[Score.RIGHT_EYE] < 0))
    [scores] = network(view[::rows, ::columns])
    return float(scores[0])
