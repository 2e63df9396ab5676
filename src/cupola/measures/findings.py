"""What the measurements and the probability say, in a clinician's words. Nothing is decided here.

A finding starts with its headline; the particulars follow a colon or stand in brackets.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cupola.geometry.pose import AS_STORED, Pose
from cupola.measures.figures import beside, fixed, percents
from cupola.measures.measurements import Measurements
from cupola.measures.rim import Eye

VERY_LARGE_VCDR = 0.8
LARGE_VCDR = 0.7
THIN_RIM = 0.1
NARROWER_BY, NARROWER_BY_DISC = 0.2, 0.02
"""The inferior rim is called narrower from both these shares: of the superior rim, and of the disc's height."""
WHATEVER = "whatever the probability"

SECTORS = (
    *("superior", "superonasal", "superonasal", "nasal", "inferonasal", "inferonasal"),
    *("inferior", "inferotemporal", "inferotemporal", "temporal", "superotemporal", "superotemporal"),
)
"""At each clock hour from 12, in an upright right eye."""
POLES = dict.fromkeys((11, 0, 1), "superior") | dict.fromkeys((5, 6, 7), "inferior")


class Viewpoint(NamedTuple):
    """What leads from a clock hour to the eye's anatomy."""

    eye: Eye | None = None
    upside_down: bool = False
    pose: Pose = AS_STORED

    def sector(self, clock_hour: int) -> str | None:
        """Of an unknown eye, only the poles can be named."""
        hour = (clock_hour + 6 * self.upside_down) % 12
        return POLES.get(hour) if self.eye is None else SECTORS[-hour if self.eye == "left" else hour]

    def hour(self, clock_hour: int) -> str:
        """Measured hours have any turn undone, but not an inversion."""
        if abs(self.pose.turned_degrees) >= 15:
            return f"{clock_hour} o'clock once the picture's turn is undone"
        return f"{clock_hour} o'clock{' in this upside-down picture' * self.upside_down}"


UNKNOWN_EYE = Viewpoint()


def cup_ratio(vcdr: float | None) -> str:
    return beside(vcdr, LARGE_VCDR, VERY_LARGE_VCDR)


def rim_ratio(rim_to_disc: float) -> str:
    return beside(rim_to_disc, THIN_RIM)


def signs(m: Measurements, viewpoint: Viewpoint) -> Iterator[str]:
    """The measurements that are beyond a limit."""
    if m.vcdr >= VERY_LARGE_VCDR:
        yield f"very large cup (vCDR {cup_ratio(m.vcdr)}), which is referred from {fixed(VERY_LARGE_VCDR)} {WHATEVER}"
    elif m.vcdr >= LARGE_VCDR:
        yield f"large cup (vCDR {cup_ratio(m.vcdr)})"
    sector, hour = viewpoint.sector(m.min_rim_clock_hour), viewpoint.hour(m.min_rim_clock_hour)
    if m.rim_absent_degrees:
        arc = f"an arc of {m.rim_absent_degrees:.0f} degrees"
        # Most of the circle lies in no one sector.
        place = f"{f' {sector}ly' if sector else ''} ({arc} at {hour})" if m.rim_absent_degrees <= 180 else f" ({arc})"
        yield f"no rim{place}, which is referred {WHATEVER}"
    elif m.min_rim_to_disc < THIN_RIM:
        rim = f"{sector} rim" if sector else "rim"
        yield f"thin {rim} ({rim_ratio(m.min_rim_to_disc)} of the disc's diameter, at {hour})"


def over_threshold(band: str, probability: float, threshold: float) -> str:
    shown, limit = percents(probability, threshold)
    if probability >= 100 * threshold:
        how_far = "far above"
    else:
        times = probability / threshold
        how_far = "just above" if times < 1.1 else f"{times:.{1 if times < 9.95 else 0}f} times"
    return f"{band} risk: the glaucoma probability of {shown} is {how_far} the referral threshold of {limit}"


def no_sign(m: Measurements) -> str:
    """For an eye that the probability alone refers. It holds for every method, whether or not that sees the pixels."""
    return (
        f"no single measurement at its limit: the probability weighs the cup (vCDR {cup_ratio(m.vcdr)}) and the rim "
        "together with any signs that the model sees in and round the disc"
    )


def narrower_below(m: Measurements) -> Iterator[str]:
    gap = m.rim_superior_px - m.rim_inferior_px
    if gap >= max(NARROWER_BY * m.rim_superior_px, NARROWER_BY_DISC * m.disc_height_px):
        yield f"inferior rim narrower than the superior (by {gap / m.rim_superior_px:.0%})"


def headline(text: str) -> str:
    """A finding or a reason without its particulars."""
    return text.partition(":")[0].partition(" (")[0]
