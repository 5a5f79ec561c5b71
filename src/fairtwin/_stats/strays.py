"""Amounts that lie so far from all the others that a figure would hang on them, as on a mistyped one."""

from collections.abc import Iterable

import numpy as np

from fairtwin._stats.regression import Regression

APART = 3  # A stray is this many times as far from what is expected of it as any other row.
_SPREADS = 2  # It is also this many of the column's standard deviations away, however exact the others are.
_MOST, _ROWS_FOR_EACH = 5, 20
_MANY_VALUES = 10
_ALONE = 1e-4


def strays(values: np.ndarray, fit: Regression | None = None, *, logs: bool = False) -> np.ndarray:
    """Mark the few values that are far from the median or, with a `fit`, from those of people like them.

    With `logs`, positive values are compared by ratio too, so that a hundredth is as far as a hundredfold.
    """
    found = np.zeros(len(values), bool)
    known = np.flatnonzero(np.isfinite(values))
    for y in (values, *([np.log(values)] if logs and (values[known] > 0).all() else [])):
        found[known[_apart(y[known], None)]] = True
        if fit is not None:
            found[_apart(y, fit)] = True
    return found


def stray_inputs(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Mark the rows with a stray in any column of many numbers. One would set the slope of its line."""
    varied = (values for values in columns if len(np.unique(values)) >= _MANY_VALUES)
    return np.any([np.zeros(rows, bool), *map(strays, varied)], axis=0)


def _apart(y: np.ndarray, fit: Regression | None) -> list[int]:
    """Give the furthest rows their expected values in turn, since one stray would hide the next."""
    if len(y) < _ROWS_FOR_EACH:
        return []
    y, rows, distances, found = y - np.median(y), list[int](), list[float](), []
    slack = 1.0 if fit is None else np.where(fit.slack > _ALONE, fit.slack, np.inf)
    for _ in range(min(_MOST, len(y) // _ROWS_FOR_EACH) + 1):
        unseen = y if fit is None else fit.residuals(y) / slack
        sizes = np.abs(y if fit is None else unseen * np.sqrt(fit.slack.clip(0)))
        sizes[rows] = 0
        if rows and min(distances) > max(APART * sizes.max(), _SPREADS * y.std()):
            found = list(rows)
        # The two people of one job are equally far from each other. The less usual amount is the stray.
        row = int(np.argmax(np.where(sizes >= 0.999 * sizes.max(), np.abs(y), -1)))
        rows.append(row)
        distances.append(sizes[row])
        y[row] -= unseen[row]
    return found
