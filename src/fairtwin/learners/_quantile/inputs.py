"""Conditioning values as a plain, finite matrix that any regression can take."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from fairtwin.learners._arrays import Arrays, require, stored
from fairtwin.learners._conditional import Shape

_MOST_INDICATORS = 32  # For one nominal input. Its rarer levels have only the column of level means.
_LEAST_ROWS = 3  # For an indicator of its own.
_MISSING = -2  # Beside the level codes, and -1 for an unseen level.


@dataclass(frozen=True)
class Inputs:
    """Columns in order: ordered inputs, indicators of levels and of missing cells, level means, groups."""

    cardinalities: np.ndarray  # (p,) int64, as in Shape.
    numbers: np.ndarray  # (ordered inputs, 4): lower fence, upper fence, median, scale.
    indicators: np.ndarray  # (m, 2) int64: input, code.
    rare_means: np.ndarray  # One for each level of each input with too many levels, end to end.
    shares: np.ndarray  # (n_groups,): each group's share of the training weight.

    @classmethod
    def fit(cls, shape: Shape, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """Return an encoding without columns for the groups."""
        numbers, indicators, rare_means = [], [], [np.zeros(0)]
        if shape.n_levels:  # Codes have no order, so the commonest comes first.
            levels = y.astype(np.intp)
            y = np.argsort(np.argsort(-np.bincount(levels, weights), kind="stable"))[levels]
        for position, (column, n_levels) in enumerate(zip(X.T, shape.cardinalities, strict=True)):
            if _LEAST_ROWS <= np.isnan(column).sum() < len(column):
                indicators.append((position, _MISSING))
            if n_levels == 0:
                numbers.append(_describe(column[np.isfinite(column)]))
                continue
            known = column >= 0
            codes = column[known].astype(np.intp)
            counts = np.bincount(codes, minlength=n_levels)
            common = np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]
            indicators += [(position, code) for code in common if _LEAST_ROWS <= counts[code] < len(column)]
            if n_levels > _MOST_INDICATORS:
                rare_means.append(_level_means(codes, y[known], weights[known], n_levels))
        return cls(
            np.array(shape.cardinalities, dtype=np.int64),
            np.array(numbers, dtype=np.float64).reshape(-1, 4),
            np.array(indicators, dtype=np.int64).reshape(-1, 2),
            np.concatenate(rare_means),
            np.zeros(shape.n_groups),
        )

    def among(self, groups: np.ndarray, weights: np.ndarray) -> Self:
        """Return this encoding with a column for each group among these rows, if there are several."""
        return replace(self, shares=np.bincount(groups, weights, len(self.shares)) / weights.sum())

    def encode(self, X: np.ndarray, groups: np.ndarray) -> np.ndarray:
        low, high, median, scale = self.numbers.T
        ordered = X[:, self.cardinalities == 0]
        blocks = [np.where(np.isnan(ordered), 0.0, (np.clip(ordered, low, high) - median) / scale)]

        cells, code = X[:, self.indicators[:, 0]], self.indicators[:, 1]
        blocks.append(np.where(code == _MISSING, np.isnan(cells), cells == code))

        start = 0
        for position in np.flatnonzero(self.cardinalities > _MOST_INDICATORS):
            known = X[:, position] >= 0
            codes = np.where(known, X[:, position], 0).astype(np.intp)
            blocks.append(np.where(known, self.rare_means[start + codes], 0.0)[:, None])
            start += self.cardinalities[position]

        present = np.flatnonzero(self.shares)
        if len(present) > 1:  # A group without training rows is taken as the average of the others.
            seen = self.shares[groups, None] > 0
            blocks.append(np.where(seen, groups[:, None] == present, self.shares[present]))
        matrix = np.ascontiguousarray(np.hstack(blocks), dtype=np.float64)
        return matrix if matrix.shape[1] else np.zeros((len(X), 1))

    @property
    def width(self) -> int:
        return self.encode(np.zeros((0, len(self.cardinalities))), np.zeros(0, dtype=np.int64)).shape[1]

    def arrays(self) -> dict[str, np.ndarray]:
        return asdict(self)

    @classmethod
    def from_arrays(cls, arrays: Arrays, shape: Shape) -> Self:
        sizes = stored(arrays, "cardinalities", None, dtype=np.int64)
        require(sizes.tolist() == list(shape.cardinalities), "cardinalities")
        numbers = stored(arrays, "numbers", (sizes == 0).sum(), 4)
        require((numbers[:, 3] > 0).all() and (numbers[:, 0] <= numbers[:, 1]).all(), "numbers")
        indicators = stored(arrays, "indicators", None, 2, dtype=np.int64)
        require(((indicators[:, 0] >= 0) & (indicators[:, 0] < len(sizes))).all(), "indicators")
        rare_means = stored(arrays, "rare_means", sizes[sizes > _MOST_INDICATORS].sum())
        shares = stored(arrays, "shares", shape.n_groups)
        require((shares >= 0).all(), "shares")
        return cls(sizes, numbers, indicators, rare_means, shares)


def _level_means(codes: np.ndarray, y: np.ndarray, weights: np.ndarray, n_levels: int) -> np.ndarray:
    """Return each level's mean of the standardised values, shrunk as far as a one-way analysis advises."""
    if not len(y):
        return np.zeros(n_levels)
    low, high, median, scale = _describe(y)
    y = (np.clip(y, low, high) - median) / scale
    y -= np.average(y, weights=weights)
    mass, totals = np.bincount(codes, weights, n_levels), np.bincount(codes, weights * y, n_levels)
    explained = (np.square(totals[mass > 0]) / mass[mass > 0]).sum()
    # One row more, of the whole variance, keeps a table of single rows from being learned by heart.
    within = (weights @ np.square(y) - explained + 1) / (max(mass.sum() - np.count_nonzero(mass), 0) + 1)
    between = max(explained - np.count_nonzero(mass) * within, 0) / mass.sum()
    return totals * between / (mass * between + within)


def _describe(column: np.ndarray) -> tuple[float, float, float, float]:
    """Return fences well outside the bulk, so that no wild cell steers a fit; then centre and scale."""
    if not len(column):
        return 0.0, 0.0, 0.0, 1.0
    ordered = np.sort(column)
    trimmed = min(max(len(ordered) // 100, 1), (len(ordered) - 1) // 4)
    low, median, high = ordered[[trimmed, len(ordered) // 2, -1 - trimmed]]
    # A nearly constant column is measured by its usual departure from the constant.
    departures = np.abs(ordered[ordered != median] - median)
    reach = high - low or (np.median(departures) if len(departures) else 0.0)
    low, high = low - reach, high + reach
    scale = reach * np.std((np.clip(ordered, low, high) - median) / reach) if reach else 1.0
    return low, high, median, scale
