"""Columns as the terms of a regression, and folds to test it on."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fairtwin._stats.terms import Matrix, Terms

MOST_TERMS = 1_500  # Beside the widest factor's. Beyond it, rare levels are pooled and curves become lines.
MOST_LEVELS = 600
FREE, LEVEL_PENALTY, CURVE_PENALTY, CELL_PENALTY = 1e-7, 0.02, 1.0, 1.0  # Each in rows.
ROWS_FOR_INTERACTIONS = 500
_COLUMNS_IN_PRODUCTS, _FEW_VALUES = 8, 50
_FEW_TERMS, _FEW_CELLS = 100, 2_000_000  # Within both, a dense array is quicker than a sparse one.

Block = tuple[sparse.csr_array, float]  # Some terms, and the penalty on each.


class Variable(NamedTuple):
    """One variable as floats: numbers or level codes, and NaN where missing."""

    values: np.ndarray
    nominal: bool

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        """Code cells of any type, keeping no more than their order, if they have one."""
        kind = pd.api.types.infer_dtype(cells, skipna=True)
        mixed = kind in ("mixed", "mixed-integer", "unknown-array")
        ordered = getattr(cells.dtype, "ordered", False)
        nominal = mixed or (kind in ("string", "bytes", "categorical") and not ordered)
        comparable = cells.astype(object).map(str, na_action="ignore") if mixed else cells
        codes, _ = pd.factorize(comparable, sort=not nominal)
        return cls(np.where(codes < 0, np.nan, codes), nominal)

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(values=self.values[rows])

    def percentiles(self) -> np.ndarray:
        """Return ranks up to 1. Ties share their mean rank, and a missing cell has none."""
        return pd.Series(self.values).rank(pct=True).to_numpy()

    def line(self) -> sparse.csr_array:
        """Return the number in standard deviations, and an indicator of missing cells."""
        known = np.isfinite(self.values)
        centred = np.where(known, self.values - (self.values[known].mean() if known.any() else 0), 0)
        return sparse.csr_array(np.column_stack([centred / (centred.std() or 1), ~known]))

    def terms(self, most_levels: int) -> sparse.csr_array:
        """Return indicators of levels; or a line, hinges at the quantiles and one for missing cells."""
        known = np.isfinite(self.values)
        if self.nominal or not known.any():
            return indicators(pooled(self.values, most_levels))
        low, *knots, high = np.quantile(self.values[known], [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
        reach = high - low or np.inf  # One stray 999999 cannot set the scale, and an ordinary tail is kept.
        filled = np.where(known, np.clip(self.values, low - reach, high + reach), knots[2])
        scale = filled.std() or 1.0
        # Halving a hinge quadruples its penalty, so that small samples fall back on the line.
        hinges = [
            np.maximum((filled - knot) * (1 if knot >= knots[2] else -1), 0) / (2 * scale)
            for knot in np.unique(knots)
            if filled.min() < knot < filled.max()
        ]
        return sparse.csr_array(np.column_stack([(filled - filled.mean()) / scale, *hinges, ~known]))


class Design(NamedTuple):
    """The first term is the constant. The last may be the `levels` of one factor, however many."""

    matrix: Matrix
    penalties: np.ndarray
    blocks: list[slice]  # Each column's own terms.
    rest: Terms  # The terms before those levels.
    levels: np.ndarray | None = None  # Each row's.

    @classmethod
    def plain(cls, columns: Sequence[Variable], rows: int, *, pool: bool = False) -> Self:
        """What a textbook would fit: a straight line for a number, and an indicator for each level.

        With `pool`, even the widest factor keeps only its commonest levels.
        """
        allowed = _levels_allowed(columns, 2, MOST_LEVELS if pool else rows)
        own = [
            (column.terms(most) if column.nominal else column.line(), FREE)
            for column, most in zip(columns, allowed, strict=True)
        ]
        return cls._of(columns, rows, own, [])

    @classmethod
    def flexible(cls, columns: Sequence[Variable], y: np.ndarray, *, joint: bool = True) -> Self:
        """Curves and levels, with the `joint` terms: interactions of the columns that follow y most."""
        curved = 14 * sum(not column.nominal for column in columns) <= min(MOST_TERMS, len(y))
        own, lines = [], []
        for column, most in zip(columns, _levels_allowed(columns, 7 if curved else 2, len(y)), strict=True):
            block = column.terms(most)
            if column.nominal or not np.isfinite(column.values).any():
                own.append((block, LEVEL_PENALTY))
            else:
                own.append((block if curved else block[:, [0, -1]], CURVE_PENALTY))
                lines.append(block[:, [0]].toarray())
        joint &= len(y) >= ROWS_FOR_INTERACTIONS
        return cls._of(columns, len(y), own, [*_products(lines, y), *_cells(columns, y)] if joint else [])

    @classmethod
    def _of(cls, columns: Sequence[Variable], rows: int, own: list[Block], joint: list[Block]) -> Self:
        blocks, penalties = zip((sparse.csr_array(np.ones((rows, 1))), FREE), *own, *joint, strict=True)
        widths = np.array([block.shape[1] for block in blocks])
        levels = [widths[place] if column.nominal else 0 for place, column in enumerate(columns, start=1)]
        last = 1 + np.argmax(levels) if any(levels) and widths.sum() > _FEW_TERMS else -1
        order = np.argsort(np.arange(len(blocks)) == last, kind="stable")
        ends = np.cumsum(widths[order])[np.argsort(order)]
        matrix = sparse.hstack([blocks[place].tocsc() for place in order], format="csc").tocsr()
        matrix = matrix.toarray() if widths.sum() <= min(_FEW_TERMS, _FEW_CELLS / rows) else matrix
        spans = [slice(ends[place] - widths[place], ends[place]) for place in range(1, len(own) + 1)]
        swept = (
            (Terms.of(matrix, -widths[last]), blocks[last].indices) if last > 0 else (Terms.of(matrix), None)
        )
        return cls(matrix, np.repeat(np.array(penalties)[order], widths[order]), spans, *swept)

    def part(self, column: int, coefficients: np.ndarray) -> np.ndarray:
        """Return what one column's terms add to each row."""
        return self.matrix[:, self.blocks[column]] @ coefficients[self.blocks[column]]


def pooled(values: np.ndarray, most: int) -> np.ndarray:
    """Number the levels from the commonest, missing included. The rare ones share the last number."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most - 1)[codes]


def binned(values: np.ndarray, most: int) -> np.ndarray:
    """Number the values in order, with missing cells last, in at most so many bins of about equal size.

    scikit-learn's boosting then has no bins to find, which with weights takes far longer than its trees.
    """
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= most:
        return codes
    return ((counts.cumsum() - counts / 2) * most / len(values)).astype(int)[codes]


def combined(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """Number the rows, so that those alike in all these columns get the same number."""
    codes = np.zeros(rows, np.int64)
    for values in columns:
        codes = pd.factorize(codes * (rows + 1) + pd.factorize(values)[0] + 1)[0]
    return codes


def indicators(codes: np.ndarray, values: Any = 1.0) -> sparse.csr_array:
    """Return a column for each code from 0, which holds its rows' `values`. A negative code has none."""
    starts = np.r_[0, np.cumsum(codes >= 0)].astype(np.int32)
    cells = np.full(len(codes), values)[codes >= 0], codes[codes >= 0].astype(np.int32), starts
    return sparse.csr_array(cells, shape=(len(codes), codes.max() + 1))


def stratified_folds(strata: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Deal the rows of each stratum evenly into folds, however few they are."""
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    return np.argsort(order) % n_folds


def _levels_allowed(columns: Sequence[Variable], terms_of_a_number: int, widest: int) -> list[int]:
    levels = np.array([len(np.unique(column.values)) if column.nominal else 0 for column in columns])
    room, others = MOST_TERMS - terms_of_a_number * np.sum(levels == 0), np.sort(levels)[:-1]
    most = next((most for most in range(MOST_TERMS, 3, -1) if np.minimum(others, most).sum() <= room), 3)
    return [widest if place == levels.argmax() else min(most, widest) for place in range(len(columns))]


def _products(lines: list[np.ndarray], y: np.ndarray) -> list[Block]:
    """Greedy trees would miss an interaction that has no main effect."""
    strongest = sorted(lines, key=lambda line: -abs(y @ line[:, 0]))[:_COLUMNS_IN_PRODUCTS]
    pairs = combinations([np.clip(line, -3, 3) for line in strongest], 2)
    return [(sparse.csr_array(first * second / 2), CURVE_PENALTY) for first, second in pairs]


def _cells(columns: Sequence[Variable], y: np.ndarray) -> list[Block]:
    """The commonest pairs of levels of two columns, as pay follows grade and department together."""
    coded = [(pooled(column.values, MOST_LEVELS), column.nominal) for column in columns]
    levelled = [codes for codes, nominal in coded if nominal or codes.max() < _FEW_VALUES]
    if len(levelled) < 2:
        return []
    levelled.sort(key=lambda codes: (np.bincount(codes, y) ** 2 / np.bincount(codes)).sum())
    cells = pooled(levelled[-1] * MOST_LEVELS + levelled[-2], MOST_LEVELS + 1)
    kept = (cells < MOST_LEVELS) & (np.bincount(cells)[cells] > 1)
    return [(indicators(np.where(kept, cells, -1)), CELL_PENALTY)]
