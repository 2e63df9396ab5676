import itertools

import numpy as np
import pytest

from cupola.crf.energy import Energy
from cupola.crf.refine import refine
from cupola.crf.solver import solve


def cost(energy, disc, cup):
    """Eq. 5, term by term, for (..., N) labellings."""
    rays = np.arange(disc.shape[-1])
    drop = energy.depth[rays, cup] - energy.depth[rays, disc]
    bins = np.rint((drop + 1) / 2 * (energy.drop_cost.shape[1] - 1)).astype(int)
    terms = (
        energy.disc_unary[rays, disc]
        + energy.cup_unary[rays, cup]
        + energy.disc_smoothness[rays, abs(disc - np.roll(disc, -1, -1))]
        + energy.cup_smoothness[rays, abs(cup - np.roll(cup, -1, -1))]
        + np.where(cup <= disc, energy.drop_cost[rays, bins], np.inf)
    )
    return terms.sum(-1)


def brute_force(energy):
    rays, labels = energy.disc_unary.shape
    every = np.array(list(itertools.product(range(labels), repeat=rays)))
    return cost(energy, every[:, None], every[None]).min()


def random_energy(seed, smoothness):
    rng = np.random.default_rng(seed)
    shape = rays, labels = rng.integers(3, 5), rng.integers(2, 5)
    tables = {
        "any": lambda: rng.random(shape),
        "truncated": lambda: rng.random((rays, 1)) * np.minimum(np.arange(labels), 2),
        "convex": lambda: rng.random((rays, 1)) * np.arange(labels) ** 2,
    }[smoothness]
    drops = np.zeros((rays, 1)) if smoothness == "convex" else rng.random((rays, 9))
    return Energy(rng.normal(size=shape), rng.normal(size=shape), tables(), tables(), rng.random(shape), drops)


@pytest.mark.parametrize("smoothness", ["any", "truncated", "convex"])
def test_the_optimum_lies_between_the_bound_and_the_solution(smoothness):
    exact = 0
    for seed in range(60):
        energy = random_energy(seed, smoothness)
        solution, best = solve(energy, max_iterations=200, tolerance=1e-6), brute_force(energy)
        assert solution.energy == pytest.approx(cost(energy, solution.disc, solution.cup), abs=1e-4)
        assert solution.lower_bound - 1e-4 <= best <= solution.energy + 1e-4
        exact += solution.energy - solution.lower_bound < 1e-3
    # Convex terms with the nesting rule are submodular, where TRW-S is exact.
    assert exact >= (60 if smoothness == "convex" else 50)


def bowls(disc, cup, labels=40):
    steps = np.arange(labels)
    flat = np.zeros((len(disc), labels))
    return Energy((steps - disc[:, None]) ** 2, (steps - cup[:, None]) ** 2, flat, flat, flat, flat[:, :1])


def test_a_cup_that_wants_to_leave_the_disc_meets_it_halfway():
    solution = solve(bowls(np.full(12, 20), np.full(12, 30)))
    assert solution.disc.tolist() == solution.cup.tolist() == [25] * 12


def test_zero_cup_and_zero_rim_survive_refinement():
    energy = bowls(np.full(4, 20.3), np.array([0, 0, 20.4, 20.2]))
    disc, cup = refine(energy, solve(energy))
    assert cup.tolist() == [0, 0, disc[2], disc[3]]


def test_refinement_finds_fractional_radii():
    wanted = np.linspace(15.1, 30.4, 16)
    energy = bowls(wanted, wanted / 2)
    disc, cup = refine(energy, solve(energy))
    np.testing.assert_allclose(disc, wanted, atol=1e-4)
    np.testing.assert_allclose(cup, wanted / 2, atol=1e-4)


@pytest.mark.parametrize(("name", "bad"), [("cup_unary", np.zeros((4, 3))), ("depth", np.full((4, 5), np.nan))])
def test_a_bad_term_is_named(name, bad):
    terms = dict.fromkeys(Energy.__dataclass_fields__, np.zeros((4, 5)))
    with pytest.raises(ValueError, match=name):
        Energy(**terms | {name: bad})
