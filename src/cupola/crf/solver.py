"""Sequential tree-reweighted message passing (Kolmogorov 2006) on the CRF's two joined rings.

Nodes are visited ray by ray, the disc's before the cup's. Each has three neighbours: one on each adjacent ray of its
own ring, and the other ring's node on its own ray.
"""

from dataclasses import dataclass

import numpy as np

from cupola.arrays import Array
from cupola.crf.energy import Energy
from cupola.kernels import kernel

DISC, CUP = 0, 1
PREVIOUS, NEXT, ACROSS = 0, 1, 2
HUGE = np.float32(1e30)


@dataclass(frozen=True, eq=False)
class Solution:
    disc: Array
    """(N,) integer labels."""
    cup: Array
    energy: float
    lower_bound: float
    """No labelling costs less. Where it meets `energy`, this labelling is the best there is."""


def solve(energy: Energy, *, max_iterations: int = 40, tolerance: float = 1e-4) -> Solution:
    """Minimise Eq. 5. Stops once the gap to the lower bound is under `tolerance` for each ray."""
    smoothness = np.stack([energy.disc_smoothness, energy.cup_smoothness])
    # From `band` on, every difference costs the same and the most, so messages need not look that far.
    below_cap = (smoothness < smoothness.max(axis=2, keepdims=True)).any(axis=(0, 1))
    band = int(np.flatnonzero(below_cap).max(initial=0)) + 1
    unary = np.stack([energy.disc_unary, energy.cup_unary])
    rungs = np.empty((*energy.depth.shape, energy.depth.shape[1]), np.float32)
    _tabulate_drops(energy.depth, energy.drop_cost, rungs)
    messages = np.zeros((2, unary.shape[1], 3, unary.shape[2]), np.float32)
    scratch = np.empty((2, unary.shape[2]), np.float32)
    best, lowest, bound = np.zeros(unary.shape[:2], np.int64), np.inf, -np.inf
    for _ in range(max_iterations):
        for forward in (True, False):
            swept = _sweep(unary, smoothness, band, rungs, messages, scratch, forward)
        bound = max(bound, swept)
        labels = np.empty_like(best)
        cost = _decode(unary, smoothness, rungs, messages, labels)
        if cost < lowest:
            best, lowest = labels, cost
        if lowest - bound <= tolerance * unary.shape[1]:
            break
    return Solution(best[DISC], best[CUP], lowest, bound)


@kernel
def _tabulate_drops(depth: Array, drop_cost: Array, rungs: Array) -> None:
    """Eq. 8 as rungs[ray, disc label, cup label], for the feasible half only."""
    half = np.float32((drop_cost.shape[1] - 1) / 2)
    for ray in range(depth.shape[0]):
        for disc in range(depth.shape[1]):
            offset = (np.float32(1) - depth[ray, disc]) * half + np.float32(0.5)
            for cup in range(disc + 1):
                rungs[ray, disc, cup] = drop_cost[ray, np.uint32(depth[ray, cup] * half + offset)]


@kernel
def _remove_minimum(values: Array) -> float:
    least = HUGE
    for i in range(len(values)):
        least = min(least, values[i])
    for i in range(len(values)):
        values[i] -= least
    return float(least)


@kernel
def _along_ring(costs: Array, smoothness: Array, band: int, out: Array) -> None:
    count = len(costs)
    least = HUGE
    for i in range(count):
        least = min(least, costs[i])
    far = least + smoothness[count - 1] if band < count else HUGE
    for i in range(count):
        out[i] = far
    for gap in range(band):
        step = smoothness[gap]
        higher, out_higher = costs[gap:], out[gap:]
        for i in range(count - gap):
            out[i] = min(out[i], higher[i] + step)
        for i in range(count - gap):
            out_higher[i] = min(out_higher[i], costs[i] + step)


@kernel
def _across_rings(costs: Array, rung: Array, to_cup: bool, out: Array) -> None:
    for disc in range(len(costs)):
        row = rung[disc]
        if to_cup:
            out[disc] = HUGE
            own = costs[disc]
            for cup in range(disc + 1):
                out[cup] = min(out[cup], own + row[cup])
        else:
            least = HUGE
            for cup in range(disc + 1):
                least = min(least, costs[cup] + row[cup])
            out[disc] = least


@kernel
def _sweep(
    unary: Array, smoothness: Array, band: int, rungs: Array, messages: Array, scratch: Array, forward: bool
) -> float:
    """Send each node's messages to the neighbours not yet visited; returns the bound that this pass proves."""
    _, rays, labels = unary.shape
    belief, costs = scratch[0], scratch[1]
    bound = 0.0
    for visit in range(2 * rays):
        node = visit if forward else 2 * rays - 1 - visit
        ray, ring = node // 2, node % 2
        inbox = messages[ring, ray]
        for i in range(labels):
            belief[i] = unary[ring, ray, i] + inbox[PREVIOUS, i] + inbox[NEXT, i] + inbox[ACROSS, i]
        bound += _remove_minimum(belief)
        # One over the number of monotonic chains through the node: 3 at the two ends of the order, else 2.
        weight = np.float32(1 / 3 if node == 0 or node == 2 * rays - 1 else 1 / 2)
        for side in range(3):
            other_ray = ray if side == ACROSS else (ray + 2 * side - 1) % rays
            other_ring = 1 - ring if side == ACROSS else ring
            if (2 * other_ray + other_ring > node) != forward:
                continue
            for i in range(labels):
                costs[i] = weight * belief[i] - inbox[side, i]
            out = messages[other_ring, other_ray, side if side == ACROSS else 1 - side]
            if side == ACROSS:
                _across_rings(costs, rungs[ray], ring == DISC, out)
            else:
                _along_ring(costs, smoothness[ring, ray if side == NEXT else other_ray], band, out)
            bound += _remove_minimum(out)
    return bound


@kernel
def _decode(unary: Array, smoothness: Array, rungs: Array, messages: Array, chosen: Array) -> float:
    """Fix each node in turn, given those already fixed and the messages from the rest; returns the energy."""
    _, rays, labels = unary.shape
    total = 0.0
    for ray in range(rays):
        for ring in range(2):
            least, paid = HUGE, HUGE
            for i in range(labels if ring == DISC else chosen[DISC, ray] + 1):
                cost, ahead = unary[ring, ray, i], np.float32(0)
                if ray == 0:
                    ahead += messages[ring, ray, PREVIOUS, i]
                else:
                    cost += smoothness[ring, ray - 1, abs(i - chosen[ring, ray - 1])]
                if ray == rays - 1:
                    cost += smoothness[ring, ray, abs(i - chosen[ring, 0])]
                else:
                    ahead += messages[ring, ray, NEXT, i]
                if ring == DISC:
                    ahead += messages[ring, ray, ACROSS, i]
                else:
                    cost += rungs[ray, chosen[DISC, ray], i]
                if cost + ahead < least:
                    least, paid, chosen[ring, ray] = cost + ahead, cost, i
            total += float(paid)
    return total
