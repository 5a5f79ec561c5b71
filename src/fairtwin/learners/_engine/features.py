"""Describe the inputs, and sort rows into the cells of one input or of several."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairtwin.learners._conditional import Problem
from fairtwin.learners._formats.parts import CROSSING, LEVEL, NUMBER, Features
from fairtwin.learners._formats.row_kernels import encode

FEW_VALUES = 16  # A number with no more values is never rounded into bins.
_BINS = 12
_CODES = 128  # A number with no more values, often repeated, may be a code: a grade, a year.


@dataclass(frozen=True)
class Profile:
    """A number's distinct finite values in order, and the rows at each."""

    values: np.ndarray
    counts: np.ndarray
    has_missing: bool

    @classmethod
    def of(cls, column: np.ndarray) -> "Profile":
        values, counts = np.unique(column, return_counts=True)
        finite = np.isfinite(values)
        return cls(values[finite], counts[finite], bool(np.isnan(values[-1])))

    @cached_property
    def _below(self) -> np.ndarray:
        return self.counts.cumsum()

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        return self.values[self._below.searchsorted(levels * self._below[-1])]

    def fences(self) -> tuple[float, float]:
        """Return the limits beyond which a value is an outlier: about five normal deviations out."""
        low, high = self.quantiles(np.array([0.02, 0.98]))
        if low == high:
            return self.values[0], self.values[-1]
        return low - 0.75 * (high - low), high + 0.75 * (high - low)


@dataclass(frozen=True, eq=False)
class Feature:
    """A way to sort rows into `size` cells. parts.Features describes the kinds."""

    kind: int
    source: int
    size: int
    table: np.ndarray  # The edges, or the lookup.
    parents: tuple["Feature", ...] = ()


EVERYONE = Feature(NUMBER, 0, 1, np.zeros(0))


def _binned(source: int, summary: Profile, most_values: int) -> Feature:
    """Give each of a few values a cell, or else cut at quantiles. Missing cells have cell 0 to themselves."""
    values = summary.values
    if len(values) <= most_values:
        edges = (values[:-1] + values[1:]) / 2
    else:  # No heap may take all the quantiles.
        capped = Profile(values, np.minimum(summary.counts, summary.counts.sum() / _BINS), False)
        edges = np.unique(capped.quantiles(np.arange(1, _BINS) / _BINS))
        edges = edges[edges < values[-1]]
    edges = np.append(-np.inf, edges) if summary.has_missing else edges
    return Feature(NUMBER, source, len(edges) + 1, edges)


def _lookup(codes: np.ndarray, count: int) -> tuple[int, np.ndarray]:
    """Give each code that occurs a cell, and keep cell 0 for the rest. Return the size and the lookup."""
    seen = np.bincount(codes, minlength=count) > 0
    return int(seen.sum()) + 1, (np.cumsum(seen) * seen).astype(np.int32)


class Inputs:
    """A problem's inputs. It remembers the rows' cells in each feature."""

    def __init__(self, problem: Problem):
        self.X, self._cells = problem.rows.X, dict[Feature, np.ndarray]()
        self.profiles: dict[int, Profile] = {}  # Of the numbers.
        self.coarse: list[Feature] = []  # One feature for each input: its levels, or a few bins.
        for index, levels in enumerate(problem.shape.cardinalities):
            if levels:
                codes = np.fmax(self.X[:, index] + 1, 0).astype(np.intp)
                self.coarse.append(Feature(LEVEL, index, *_lookup(codes, levels + 1)))
            else:
                self.profiles[index] = Profile.of(problem.rows.X[:, index])
                self.coarse.append(_binned(index, self.profiles[index], FEW_VALUES))
        self.nominal = [feature for feature in self.coarse if feature.kind == LEVEL and feature.size > 2]
        self.few = [self.coarse[at] for at, one in self.profiles.items() if 2 < len(one.values) <= FEW_VALUES]

    @cached_property
    def codes(self) -> list[Feature]:
        """A feature with a cell for each value, for the numbers that may be codes."""
        return [
            _binned(index, one, _CODES)
            for index, one in self.profiles.items()
            if FEW_VALUES < len(one.values) <= min(_CODES, one.counts.sum() / 4)
        ]

    def cells(self, feature: Feature) -> np.ndarray:
        if feature not in self._cells:
            cells = encode(flatten([feature])[0], self.X, 0, len(self.X))[-1]
            self._cells[feature] = cells.astype(np.intp)
        return self._cells[feature]

    def take(self, X: np.ndarray) -> "Inputs":
        """Return the same features on some of the rows."""
        other = copy(self)
        vars(other).update(X=X, _cells={})
        return other

    def crossing(self, first: Feature, second: Feature) -> Feature:
        """Return the feature whose cells are the pairs of two features' cells."""
        if first is EVERYONE:
            return second
        pairs = self.cells(first) * second.size + self.cells(second)
        feature = Feature(CROSSING, -1, *_lookup(pairs, first.size * second.size), (first, second))
        self._cells[feature] = feature.table[pairs].astype(np.intp)
        return feature


def flatten(features: Iterable[Feature]) -> tuple[Features, dict[Feature, int]]:
    """Lay features out for the kernels, each after its parents. Return also each one's number."""
    numbers: dict[Feature, int] = {}
    tables: tuple[list[np.ndarray], ...] = [np.zeros(0)], [np.zeros(0, np.int32)]
    specs, used = [], [0, 0]

    def number(feature: Feature) -> int:
        if feature not in numbers:
            first, second = map(number, feature.parents) if feature.parents else (feature.source, 0)
            stride, which = feature.parents[1].size if feature.parents else 0, feature.kind != NUMBER
            specs.append((feature.kind, first, second, stride, used[which], used[which] + len(feature.table)))
            tables[which].append(feature.table)
            used[which] += len(feature.table)
            numbers[feature] = len(numbers)
        return numbers[feature]

    for feature in features:
        number(feature)
    edges, lookups = (np.concatenate(part) for part in tables)
    return Features(np.array(specs, np.int64).reshape(-1, 6), edges, lookups), numbers
