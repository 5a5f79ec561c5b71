"""The base distribution of a variable with ties: an ordinal regression, whose cut points keep every heap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.beliefs import tied_belief
from fairtwin.learners._engine.noises import Noise, best_noise, noise
from fairtwin.learners._engine.ordinal_kernels import cut_points, newton_step
from fairtwin.learners._engine.parts import FAR, NO_DESIGN, Design, Latent
from fairtwin.learners._engine.regression import Regression
from fairtwin.learners._engine.terms import Profile, additive_blocks, promising_products

_HEAP = 0.01  # The share of a group's rows at one value that makes a variable tied.
_MOST_ATOMS = 2000
_KNOTS = 200


@dataclass(frozen=True)
class Support:
    """A variable's distinct values, and the share of the rows below and at each."""

    values: np.ndarray
    indices: np.ndarray  # Each row's value, as an index.
    masses: np.ndarray
    atoms: np.ndarray  # Whether each value has a probability of its own, or is part of a continuum.
    heaps: np.ndarray  # Each value's largest share of any group, where several rows back it.

    @property
    def is_tied(self) -> bool:
        return bool(self.atoms.all() or self.heaps.max() >= _HEAP)

    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the marginal rank at which each value begins and ends."""
        bounds = np.concatenate([[0.0], np.cumsum(self.masses)[:-1], [1.0]])
        middle = (bounds[:-1] + bounds[1:]) / 2
        return np.where(self.atoms, bounds[:-1], middle), np.where(self.atoms, bounds[1:], middle)


def support_of(problem: Problem) -> Support:
    """Find a variable's values and heaps."""
    if problem.shape.n_levels:
        values, indices = np.arange(float(problem.shape.n_levels)), problem.values.astype(np.int64)
    else:
        values = np.unique(problem.values)
        indices = np.searchsorted(values, problem.values)
    counts = np.bincount(indices, minlength=len(values))
    masses = np.bincount(indices, problem.weights, len(values)) + 1e-6
    heaps = np.zeros(len(values))
    if (common := np.flatnonzero(counts >= 8)).size:
        slot = np.full(len(values), len(common))
        slot[common] = np.arange(len(common))
        n_groups = problem.shape.n_groups
        table = np.bincount(
            slot[indices] * n_groups + problem.rows.groups, minlength=(len(common) + 1) * n_groups
        )
        table = table.reshape(-1, n_groups)
        shares = np.where(table >= 8, table / np.maximum(table.sum(axis=0), 1), 0.0).max(axis=1)
        heaps[common] = np.maximum(shares[:-1], counts[common] / len(indices))
    repeats = np.count_nonzero(counts == 1) < 0.02 * len(indices) and heaps.max() >= _HEAP
    if problem.discrete or len(values) < 3 or (repeats and len(values) <= _MOST_ATOMS):
        atoms = np.ones(len(values), bool)
    else:
        atoms = (counts >= 4) & (counts >= len(indices) / _MOST_ATOMS) | (heaps >= _HEAP)
    return Support(values, indices, masses / masses.sum(), atoms, heaps)


def fit_marginal(problem: Problem, support: Support, classes: int) -> tuple[Design, Latent, np.ndarray]:
    """Return the distribution that ignores the inputs, and each training row's class."""
    coefficients = np.zeros((1, problem.shape.n_groups, 2, 1))
    low, high = (np.clip(logit(ranks), -FAR, FAR) for ranks in support.ranks())
    return NO_DESIGN, *_latent(support, noise(), low, high, coefficients, classes)


def fit_ordinal(
    problem: Problem, profiles: Sequence[Profile], support: Support, classes: int
) -> tuple[Design, Latent, np.ndarray]:
    """Return the base distribution, and each training row's class."""
    weights, ranks, shape = problem.weights, np.stack(support.ranks(), axis=1), noise()
    logits = logit(ranks).ravel()
    location, fit = _first_fit(problem, profiles, support)

    def cuts(locations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each value begins and ends, so that the model's margin is the observed one."""
        points = cut_points(shape.shares, locations, weights, logits)
        return points[::2].copy(), points[1::2].copy()

    def working(locations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return newton_step(shape.shares, shape.tails, *cuts(locations), support.indices, locations, weights)

    for step in range(8):
        response, precision = working(fit)
        change = (
            location.weigh(precision)
            .fit(response, sweeps=1, noise=1.0, trust=problem.trust, belief=tied_belief)
            .fitted()
            - fit
        )
        fit += np.clip(change, -2.5, 2.5)
        if step == 0 and len(support.values) > 2:
            shape, stretch = best_noise(fit, ranks.mean(axis=1)[support.indices], weights)
            fit *= stretch
        if step and precision @ change**2 < 0.02 * precision.sum():
            break
    if len(used := location.blocks_in_use()) < len(location.blocks):
        location = Regression(problem, used, location.priors())
        location.noise = 1.0
    views = location.views(*working(fit))
    coefficients = np.stack([views, np.zeros_like(views)], axis=2)
    return location.design, *_latent(support, shape, *cuts(location.fitted()), coefficients, classes)


def _first_fit(
    problem: Problem, profiles: Sequence[Profile], support: Support
) -> tuple[Regression, np.ndarray]:
    """Screen the blocks by least squares on normal scores. Return the survivors, and a starting fit."""
    low, high = support.ranks()
    masses, weights = support.masses, problem.weights
    scores = ndtri((low + high) / 2)
    scores -= masses @ scores
    scores /= np.sqrt(masses @ scores**2)
    response = scores[support.indices]
    screen = (
        Regression(problem, additive_blocks(profiles))
        .weigh(weights)
        .fit(response, sweeps=1, caution=0.3, trust=problem.trust, belief=tied_belief)
    )
    fit = screen.fitted()
    products = promising_products(
        screen.strongest_lines(6), problem.rows.X, weights * (response - fit), forms=1
    )
    # One Newton step from the marginal model, stretched for the variance that the inputs explain.
    slopes = low + high - 1
    scale = (masses @ (slopes * scores)) / (masses @ slopes**2) / np.sqrt(max(screen.noise, 1e-3))
    priors = screen.priors(scale) | {
        (block, departs): 0.01 for block in products for departs in (False, True)
    }
    limit = 3.0 / np.sqrt(max(screen.noise, 1e-3)) * (2 if len(masses) > 8 else 1)
    return Regression(problem, screen.blocks_in_use() + products, priors), np.clip(scale * fit, -limit, limit)


def _latent(
    support: Support, shape: Noise, low: np.ndarray, high: np.ndarray, coefficients: np.ndarray, classes: int
) -> tuple[Latent, np.ndarray]:
    """Assemble a Latent from where each value begins and ends on the latent scale."""
    values, atoms = support.values, support.atoms
    ends = np.cumsum(support.masses)
    step = np.floor(ends * _KNOTS)
    kept = atoms | np.r_[True, atoms[:-1] | (np.diff(step) > 0)] | np.r_[atoms[1:], True]
    both = np.stack([kept, atoms], axis=1)
    knots, positions = np.repeat(values, both.sum(axis=1)), np.stack([low, high], axis=1)[both]
    if not atoms[0]:  # A continuum goes on beyond the values that happened to be seen.
        knots, positions = _continued(knots, positions)
    if not atoms[-1]:
        knots, positions = (-part[::-1] for part in _continued(-knots[::-1], -positions[::-1]))
    last_of_class = _class_ends(support, ends, classes)
    cuts = np.r_[-FAR, (high[last_of_class] + low[last_of_class + 1]) / 2, FAR]
    latent = Latent(
        knots, np.maximum.accumulate(positions), coefficients, shape.knots, shape.logits, shape.shares, cuts
    )
    return latent, np.searchsorted(last_of_class, np.arange(len(values)))[support.indices]


def _continued(knots: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inner = min(3, len(knots) - 2)
    slope = (knots[inner] - knots[0]) / max(positions[inner] - positions[0], 1e-3)
    return np.r_[knots[0] - 10 * slope, knots], np.r_[positions[0] - 10, positions]


def _class_ends(support: Support, ends: np.ndarray, classes: int) -> np.ndarray:
    """Return the last value of each class but the last. The largest heaps are classes of their own."""
    if len(ends) <= classes:
        return np.arange(len(ends) - 1)
    heaps = np.argsort(-support.heaps, kind="stable")[: classes // 3]
    heaps = heaps[support.heaps[heaps] >= _HEAP]
    chosen = {*heaps.tolist(), *(heaps - 1).tolist()} - {-1, len(ends) - 1}
    rest = support.masses.copy()
    rest[heaps] = 0.0
    spare = classes - len(chosen)
    chosen |= set(np.searchsorted(np.cumsum(rest), np.arange(1, spare) / spare * rest.sum()).tolist())
    return np.array(sorted(chosen - {len(ends) - 1}), np.int64)
