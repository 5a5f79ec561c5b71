"""Tied values as stretches of a continuous line, on which a quantile regression can work."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairtwin._table.weights import weighted_quantile
from fairtwin.learners._arrays import Arrays, require, stored

_HEAP_SHARE = 0.01
_HEAP_ROWS = 5
_MOST_HEAPS_CUT = 32
_FEW_VALUES = 128  # Up to this many, every value keeps its share,
_ROWS_PER_VALUE = 10  # if there are rows enough to tell it.


@dataclass(frozen=True)
class Line:
    """A rising map from values to points, under which each atom covers an interval.

    Every value of a discrete variable is an atom, and `steps` are the borders between them. The atoms of
    a continuous variable are its heaps, and `steps` is the total width inserted for the heaps so far.
    """

    discrete: bool
    atoms: np.ndarray  # (k,) increasing.
    steps: np.ndarray  # (k + 1,) non-decreasing.
    walls: np.ndarray  # (2,) bool: whether the least and the greatest training value take the whole tail.

    @classmethod
    def fit(cls, values: np.ndarray, weights: np.ndarray, discrete: bool) -> Self:
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        mass = np.bincount(codes, weights) / weights.sum()
        heaped = (mass >= _HEAP_SHARE) & (counts >= min(_HEAP_ROWS, len(values)))
        if discrete:
            return cls(True, distinct, _borders(distinct, mass), heaped[[0, -1]] | (len(distinct) == 2))
        steps = np.cumsum(np.append(0.0, _heap_widths(distinct, mass, heaped)))
        return cls(False, distinct[heaped], steps, heaped[[0, -1]])

    def interval(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of each value's stretch, which are equal unless it is an atom."""
        rest = values - np.clip(values, self.atoms[0], self.atoms[-1]) if self.discrete else values
        low = self.steps[np.searchsorted(self.atoms, values, side="left")]
        high = self.steps[np.searchsorted(self.atoms, values, side="right")]
        return rest + low, rest + high

    def value(self, points: np.ndarray) -> np.ndarray:
        if self.discrete:
            return self.atoms[np.searchsorted(self.steps[1:-1], points)]
        passed = np.searchsorted(self.atoms + self.steps[:-1], points, side="right")
        bounds = np.concatenate([[-np.inf], self.atoms, [np.inf]])
        values = np.clip(points - self.steps[passed], bounds[passed], bounds[passed + 1])
        return np.clip(values, *self.limits)

    @property
    def limits(self) -> tuple[float, float]:
        """The heaps at the two ends, such as zero pay, which no twin passes; infinite where there is none."""
        return self.atoms[0] if self.walls[0] else -np.inf, self.atoms[-1] if self.walls[1] else np.inf

    def cuts(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the points at which a model should match the data's shares. None without ties."""
        if not len(self.atoms):
            return np.zeros(0)
        distinct, codes = np.unique(values, return_inverse=True)
        mass = np.bincount(codes, weights) * np.isin(distinct, self.atoms)
        heaviest = np.argsort(-mass, kind="stable")[: min(_MOST_HEAPS_CUT, len(self.atoms))]
        spaced = weighted_quantile(values, np.linspace(0.02, 0.98, 13), weights)
        cuts = np.unique(self.interval(np.append(distinct[heaviest], spaced)))
        low, high = self.interval(distinct)
        if len(distinct) <= min(_FEW_VALUES, len(values) // _ROWS_PER_VALUE):
            # A count's twin is rounded, so a value that is no atom still owns the line halfway to the next.
            cuts = np.unique(np.append(self.interval(self.atoms), (high[:-1] + low[1:]) / 2))
        return cuts[(cuts > low[0]) & (cuts < high[-1])]

    def arrays(self) -> dict[str, np.ndarray]:
        flags = np.array([self.discrete, *self.walls], dtype=np.int64)
        return {"atoms": self.atoms, "steps": self.steps, "flags": flags}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        atoms, flags = stored(arrays, "atoms", None), stored(arrays, "flags", 3, dtype=np.int64) != 0
        steps = stored(arrays, "steps", len(atoms) + 1)
        require((atoms[1:] > atoms[:-1]).all() and (len(atoms) or not flags.any()), "atoms")
        require((steps[1:] >= steps[:-1]).all(), "steps")
        return cls(bool(flags[0]), atoms, steps, flags[1:])


def _borders(distinct: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Put borders halfway between values, after shortening the gap to any wild one."""
    if len(distinct) == 1:
        return distinct[0] + np.array([-0.5, 0.5])
    gaps = np.diff(distinct)
    bulk = np.ptp(weighted_quantile(distinct, [0.05, 0.95], mass))
    gaps = np.minimum(gaps, max(bulk, 10 * np.quantile(gaps, 0.5, method="lower")))
    widths = (np.append(gaps[0], gaps) + np.append(gaps, gaps[-1])) / 2
    borders = np.cumsum(np.append(0.0, widths))
    anchor = mass.argmax()
    return borders + (distinct[anchor] - borders[anchor] - widths[anchor] / 2)


def _heap_widths(distinct: np.ndarray, mass: np.ndarray, heaped: np.ndarray) -> np.ndarray:
    """Make each heap so wide that it is about as dense as the other values around it."""
    rest = mass[~heaped].sum()
    if rest < 0.1 or (~heaped).sum() < 2:
        return mass[heaped] * (np.ptp(distinct[heaped]) or 1.0) * 4 if heaped.any() else np.zeros(0)
    below = np.cumsum(mass * ~heaped) / rest
    start = np.clip(below[heaped] - 0.1, 0.02, 0.78)
    low, high = (np.interp(at, below[~heaped], distinct[~heaped]) for at in (start, start + 0.2))
    return mass[heaped] * np.where(high > low, high - low, np.ptp(distinct)) / (0.2 * rest)


def warp(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Apply the rising, piecewise linear map that takes `source` to `target` and only shifts beyond them."""
    if not len(source):
        return points
    near = np.clip(points, source[0], source[-1])
    return np.interp(near, source, target) + (points - near)
