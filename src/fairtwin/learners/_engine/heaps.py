"""Find a variable's outliers and heaps, and decide whether twins must keep to the heaps."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.features import FEW_VALUES, Inputs, Profile

HEAP = 0.01  # The share of a group's rows at one value that makes a variable tied.
_MOST_ATOMS = 2000
_MANY_VALUES = 50
_LARGE_HEAP = 0.15  # Such as a 40-hour week. Values cannot be shifted past it as if it were not there.
_OWN_HEAP = 0.05  # One group's largest heap exceeds the other's by this share. No shift makes or removes it.
_DISPLACED = 0.9


@dataclass(frozen=True)
class Support:
    """A variable's distinct values, and the share of the rows below and at each."""

    values: np.ndarray
    indices: np.ndarray  # Each row's value, as an index.
    masses: np.ndarray
    atoms: np.ndarray  # Whether each value has a probability of its own, or is part of a continuum.
    heaps: np.ndarray  # Each value's largest share of any group, where several rows back it.

    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the marginal rank at which each value begins and ends."""
        bounds = np.concatenate([[0.0], np.cumsum(self.masses)[:-1], [1.0]])
        middle = (bounds[:-1] + bounds[1:]) / 2
        return np.where(self.atoms, bounds[:-1], middle), np.where(self.atoms, bounds[1:], middle)

    def lenience(self, sizes: np.ndarray) -> np.ndarray:
        """Return, from 0 to 1, how little a detailed effect's errors weigh beside each group's draws.

        Draws are large where two people often share a value, and errors are small from a thousand rows on.
        """
        return min(10 * self.masses @ self.masses, 1.0) * sizes**2 / (sizes**2 + 1000**2)


def without_outliers(problem: Problem) -> Problem:
    """Take the weight from values so far out that they may be mistyped. They still get twins."""
    values, groups = problem.values, problem.rows.groups
    if problem.discrete or not values.any():
        return problem
    positive = values.min() > 0
    values = np.log(values) if positive else np.arcsinh(values / (2 * np.median(np.abs(values[values != 0]))))
    # One group may be far wider than the rest. With 100 rows, no slip sets its fences.
    parts = [values, *(values[groups == one] for one in np.flatnonzero(np.bincount(groups) >= 100))]
    fences = np.array([Profile.of(part).fences() for part in parts])
    low, high = fences[:, 0].min(), fences[:, 1].max()
    # A logarithm stretches the low tail of a variable that is not skewed, so that side gets more room.
    beyond = np.maximum(low - values - 0.2 * positive * (high - low), values - high) / (high - low + 1e-300)
    return replace(problem, weights=problem.weights * np.clip(1 - 10 * beyond, 1e-9, 1.0))


def support_of(problem: Problem) -> Support:
    """Find a variable's values and heaps."""
    if problem.shape.n_levels:
        values, indices = np.arange(float(problem.shape.n_levels)), problem.values.astype(np.int64)
    else:
        indices, values = pd.factorize(problem.values + 0.0, sort=True)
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
    repeats = np.count_nonzero(counts == 1) < 0.02 * len(indices) and heaps.max() >= HEAP
    if problem.discrete or len(values) < 3 or (repeats and len(values) <= _MOST_ATOMS):
        atoms = np.ones(len(values), bool)
    else:
        atoms = (counts >= 4) & (counts >= len(indices) / _MOST_ATOMS) | (heaps >= HEAP)
    usual = np.flatnonzero(masses > 1e-3)  # No twin falls between the last usual value and an outlier.
    atoms[: usual[:1].sum() + 1], atoms[usual[-1:].sum() :] = True, True
    return Support(values, indices, masses / masses.sum(), atoms, heaps)


def is_tied(problem: Problem, inputs: Inputs, support: Support) -> bool:
    """Return whether the variable has heaps that the groups share.

    When one group is paid 4% below a scale's steps, its heaps are the baseline's, moved. That is a shift of
    a smooth variable, and a model of shared heaps would only blur it.
    """
    if not support.atoms.all() and support.heaps.max() < HEAP:
        return False
    values, in_baseline = support.values, problem.rows.groups == 0
    if not problem.discrete and len(values) > FEW_VALUES and values[0] > 0 and _is_scale(inputs, support):
        return False
    anchored = support.heaps.max() >= _LARGE_HEAP or (support.heaps[values == 0] >= HEAP).any()
    if problem.discrete or anchored or len(values) <= _MANY_VALUES or in_baseline.all():
        return True
    sides = [
        np.bincount(support.indices[rows], minlength=len(values)) for rows in (in_baseline, ~in_baseline)
    ]
    lower, higher = sorted(side.max() / side.sum() for side in sides)
    if higher - lower >= _OWN_HEAP:
        return True
    if problem.is_outcome:  # No model tells the groups apart by its heaps, and draws would only add luck.
        return False
    counts = sides[0][support.indices]
    # How often someone has the value of another person in the baseline.
    inside, outside = counts[in_baseline] > 1, counts[~in_baseline] > 0
    error = np.sqrt(0.25 / max(len(inside), 1) + 0.25 / len(outside))
    return bool(outside.mean() >= _DISPLACED * inside.sum() / max(len(inside), 1) - 2 * error)


def _is_scale(inputs: Inputs, support: Support) -> bool:
    """Return whether most pairs of equal values lie within one level of some input, as a job's steps do."""

    def pairs(codes: np.ndarray) -> float:
        counts = np.unique(codes, return_counts=True)[1]
        return float(counts @ (counts - 1.0))

    ties, rows = pairs(support.indices), len(support.indices)
    for feature in (*inputs.nominal, *inputs.codes):
        cells = inputs.cells(feature)
        by_chance = pairs(cells) / rows**2
        if pairs(cells * len(support.values) + support.indices) > ties * (1 + by_chance) / 2:
            return True
    return False
