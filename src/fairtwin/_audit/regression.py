"""Quick regressions on the graph's columns, for the audit's own use."""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

ROWS_FOR_INTERACTIONS = 500
COLUMNS_IN_PRODUCTS = 8
FEW_TERMS = 100
LEVELS_IN_TREES = 32
LEVELS_IN_TERMS = 600
_MOST_DENSE_CELLS = 10_000_000


class Column(NamedTuple):
    """One variable as floats: numbers or level codes, and NaN where missing."""

    values: np.ndarray
    nominal: bool

    def take(self, rows: np.ndarray) -> "Column":
        return Column(self.values[rows], self.nominal)


def pooled(values: np.ndarray, most: int) -> np.ndarray:
    """Number the levels from the commonest, missing included. The rare ones share the last number."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most - 1)[codes]


def terms(column: Column, most_levels: int = LEVELS_IN_TERMS) -> sparse.csr_array:
    """Indicators of levels; or a line, hinges at the quantiles and an indicator of missing cells."""
    values, rows = column.values, len(column.values)
    known = np.isfinite(values)
    if column.nominal or not known.any():
        codes = pooled(values, most_levels).astype(np.int32)
        return sparse.csr_array((np.ones(rows), (np.arange(rows, dtype=np.int32), codes)))
    low, *knots, high = np.quantile(values[known], [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    # One stray 999999 must not set the scale, but an ordinary tail must stay straight.
    reach = high - low or np.inf
    filled = np.where(known, np.clip(values, low - reach, high + reach), knots[2])
    scale = filled.std() or 1.0
    line = (filled - filled.mean()) / scale
    # Halving a hinge quadruples its penalty, so that small samples fall back on the line.
    hinges = [
        np.maximum((filled - knot) * (1 if knot >= knots[2] else -1), 0) / (2 * scale)
        for knot in np.unique(knots)
        if filled.min() < knot < filled.max()
    ]
    return sparse.csr_array(np.column_stack([line, *hinges, ~known]))


def _products(lines: list[np.ndarray], y: np.ndarray) -> list[sparse.csr_array]:
    """Products of the lines that follow y most. Greedy trees miss an interaction with no main effect."""
    strongest = sorted(lines, key=lambda line: -abs(line @ y))[:COLUMNS_IN_PRODUCTS]
    bounded = [np.clip(line, -3, 3)[:, None] for line in strongest]
    return [sparse.csr_array(first * second / 2) for first, second in combinations(bounded, 2)]


class Design:
    """Columns prepared once for many fits. Each fit predicts rows that it has not seen."""

    def __init__(self, columns: Sequence[Column], y: np.ndarray, seed: int) -> None:
        blocks = [terms(column) for column in columns]
        # Few terms suit a direct solver. Many need an iterative one, whose time products would double.
        few = sum(block.shape[1] for block in blocks) <= FEW_TERMS
        if few and len(y) >= ROWS_FOR_INTERACTIONS:
            ordered = [block for block, column in zip(blocks, columns, strict=True) if not column.nominal]
            blocks += _products([block[:, [0]].toarray().ravel() for block in ordered], y)
        self.terms = sparse.hstack(blocks, format="csr")
        self.dense = few and np.prod(self.terms.shape) <= _MOST_DENSE_CELLS
        if self.dense:
            self.terms = self.terms.toarray()
        self.y = y
        self.nominal = [column.nominal for column in columns]
        self.cells = np.column_stack([_for_trees(column) for column in columns])
        self.seed = seed

    def expected(self, weights: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Ridge regression of y, with boosted trees for the pairwise interactions that it leaves."""
        weights = weights[train] / weights[train].mean()
        ridge = Ridge(alpha=1.0, solver="cholesky" if self.dense else "lsqr", tol=1e-6)
        fitted = ridge.fit(self.terms[train], self.y[train], weights).predict(self.terms)
        if len(weights) < ROWS_FOR_INTERACTIONS:
            return fitted[test]
        cells = np.column_stack([self.cells, fitted])
        trees = HistGradientBoostingRegressor(
            learning_rate=0.15,
            max_iter=50,
            max_depth=2,
            min_samples_leaf=40,
            max_bins=64,
            categorical_features=[*self.nominal, False],
            early_stopping=True,
            validation_fraction=0.15,
            n_iter_no_change=4,
            random_state=self.seed,
        ).fit(cells[train], (self.y - fitted)[train], None if np.ptp(weights) == 0 else weights)
        return fitted[test] + trees.predict(cells[test])

    def chance(
        self, event: np.ndarray, weights: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> np.ndarray:
        """Logistic regression."""
        with warnings.catch_warnings():
            # Groups that can be told apart exactly have no finite optimum. The overlap is reported instead.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = LogisticRegression(
                C=0.5, max_iter=200, solver="newton-cholesky" if self.dense else "lbfgs"
            ).fit(self.terms[train], event[train], weights[train] / weights[train].mean())
        return model.predict_proba(self.terms[test])[:, 1]


def _for_trees(column: Column) -> np.ndarray:
    if column.nominal:
        return pooled(column.values, LEVELS_IN_TREES)
    # Trees need only the order, in which missing cells come last.
    return np.unique(column.values, return_inverse=True)[1]
