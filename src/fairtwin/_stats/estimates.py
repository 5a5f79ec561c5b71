"""Weighted differences, shares and ratios, with 95% intervals.

NaN stands for whatever the rows cannot tell.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from fairtwin._table.weights import effective_rows, mean

UPPER_TAIL = 0.975
FEWEST_FOR_A_SPREAD = 4  # Fewer people say so little of a spread that an interval would only mislead.


class Estimate(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def around(cls, value: float, margin: float) -> Estimate:
        return cls(value, value - margin, value + margin)

    def times(self, factor: float) -> Estimate:
        ends = (self.low, self.high) if factor >= 0 else (self.high, self.low)
        return Estimate(factor * self.value, factor * ends[0], factor * ends[1])


class Sampling(NamedTuple):
    """Which rows were drawn together, and how many intervals must hold at once."""

    clusters: np.ndarray | None = None  # A number from 0 for each row. None if each was drawn by itself.
    comparisons: int = 1

    @property
    def tail(self) -> float:
        return 1 - (1 - UPPER_TAIL) / self.comparisons  # Bonferroni's correction.

    def among(self, comparisons: int) -> Sampling:
        return Sampling(self.clusters, max(comparisons, 1))

    def take(self, rows: np.ndarray) -> Sampling:
        if self.clusters is None:
            return self
        return Sampling(np.unique(self.clusters[rows], return_inverse=True)[1], self.comparisons)

    def totals(self, values: np.ndarray) -> np.ndarray:
        return values if self.clusters is None else np.bincount(self.clusters, values)

    def spread(self, by_cluster: np.ndarray) -> np.ndarray:
        """Give each row its cluster's value."""
        return by_cluster if self.clusters is None else by_cluster[self.clusters]

    def size(self, *sides: np.ndarray) -> float:
        """The effective number of independent draws under the weights that have fewest."""
        return min(effective_rows(self.totals(weights)) for weights in sides)


INDEPENDENT = Sampling()


@dataclass(frozen=True)
class Figure:
    """An estimate, and each row's contribution to its error. Sums of figures keep their correlations."""

    value: float
    influence: np.ndarray

    @classmethod
    def mean(cls, values: np.ndarray, weights: np.ndarray) -> Figure:
        """Rows of weight zero may hold anything."""
        value = mean(values, weights)
        return cls(value, np.where(weights > 0, values - value, 0) * weights / weights.sum())

    def __add__(self, other: Figure) -> Figure:
        return Figure(self.value + other.value, self.influence + other.influence)

    def __sub__(self, other: Figure) -> Figure:
        return self + other * -1

    def __mul__(self, factor: float) -> Figure:
        return Figure(self.value * factor, self.influence * factor)

    def error(self, sampling: Sampling) -> float:
        return float(np.linalg.norm(sampling.totals(self.influence)))

    def estimate(self, sampling: Sampling, size: float) -> Estimate:
        """Student's interval, where `size` is that of the smallest side involved."""
        if size < FEWEST_FOR_A_SPREAD:
            return Estimate(self.value)
        margin = stdtrit(size - 1, sampling.tail) * self.error(sampling) * np.sqrt(size / (size - 1))
        return Estimate.around(self.value, margin)


def difference(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, sampling: Sampling = INDEPENDENT
) -> Estimate:
    """The mean under the first weights less the mean under the second."""
    first, second = first * np.isfinite(values), second * np.isfinite(values)
    if not (first.any() and second.any()):
        return Estimate()
    gap = Figure.mean(values, first) - Figure.mean(values, second)
    return gap.estimate(sampling, sampling.size(first, second))


def share(happened: np.ndarray, weights: np.ndarray, sampling: Sampling = INDEPENDENT) -> Estimate:
    """A proportion with Wilson's interval. Clusters count as in Korn and Graubard (1998)."""
    weights = weights * np.isfinite(happened)
    if not weights.any():
        return Estimate()
    figure, size, normal = Figure.mean(happened, weights), sampling.size(weights), ndtri(sampling.tail)
    value = figure.value
    if sampling.clusters is not None and size > 2 and (error := figure.error(sampling)) > 1e-12:
        allowance = (1 - 1 / size) * (normal / stdtrit(size - 1, sampling.tail)) ** 2
        size = min(allowance * value * (1 - value) / error**2, effective_rows(weights))
    pull = normal**2 / size
    centre = (value + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * max(value * (1 - value), 0) + pull**2 / 4) / (1 + pull)
    return Estimate(
        value, float(np.clip(centre - margin, 0, value)), float(np.clip(centre + margin, value, 1))
    )


def share_difference(
    happened: np.ndarray, first: np.ndarray, second: np.ndarray, sampling: Sampling = INDEPENDENT
) -> Estimate:
    """A difference of proportions with Newcombe's interval, which stays between -1 and 1."""
    one, other = (share(happened, weights, sampling) for weights in (first, second))
    value, together = one.value - other.value, correlation(happened, first, second, sampling)

    def margin(a: float, b: float) -> float:
        return np.sqrt(np.maximum(a**2 + b**2 - 2 * together * a * b, 0))

    low = value - margin(one.value - one.low, other.high - other.value)
    high = value + margin(one.high - one.value, other.value - other.low)
    return Estimate(value, *np.clip([low, high], -1, 1))


def correlation(values: np.ndarray, first: np.ndarray, second: np.ndarray, sampling: Sampling) -> float:
    """Of the errors of two groups' means. It is zero unless clusters hold both groups."""
    sides = [weights * np.isfinite(values) for weights in (first, second)]
    if sampling.clusters is None or min(sampling.size(side) for side in sides) < FEWEST_FOR_A_SPREAD:
        return 0.0
    one, other = (sampling.totals(Figure.mean(values, side).influence) for side in sides)
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1))


def ratio(top: Estimate, bottom: Estimate, together: float = 0.0) -> Estimate:
    """A ratio of proportions, with the interval recovered from theirs (Donner and Zou 2012).

    `together` is the correlation of their errors.
    """
    if not bottom.value > 0 or np.isnan(top.value):
        return Estimate()

    def terms(above: float, below: float) -> tuple[float, float, float]:
        middle = top.value * bottom.value - together * (top.value - above) * (below - bottom.value)
        first, last = above * (2 * top.value - above), below * (2 * bottom.value - below)
        return first, middle + np.sqrt(max(middle**2 - first * last, 0)), last

    first, root, _ = terms(top.low, bottom.high)
    low = first / root if top.value and root > 0 else 0.0
    _, root, last = terms(top.high, bottom.low)
    return Estimate(top.value / bottom.value, low, root / last)
