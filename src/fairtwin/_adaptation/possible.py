"""Kernels that keep twins among a column's possible values. All arrays are (n,) float64.

A `span` is a column's (low, high, floor, ceiling, step, per, single): its training range, the limits of
its twins, its grid as the fraction step / per (0 for none), and 1 if it is stored as float32.
"""

import numpy as np

from fairtwin._jit import kernel
from fairtwin._table.columns import Column

Array = np.ndarray


def span_of(column: Column) -> Array:
    return np.array([column.low, column.high, *column.limits, *column.grid, column.single], np.float64)


@kernel
def snapped(values: Array, span: Array) -> Array:
    """Round values to the column's grid and precision."""
    results = np.empty(len(values))
    for i in range(len(values)):
        x = values[i]
        if span[4] and abs(x) < 2.0**53:
            x = np.rint(x * span[5] / span[4]) * span[4] / span[5] + 0.0  # The sum turns -0.0 into 0.0.
        results[i] = np.float32(x) if span[6] else x
    return results


@kernel
def confined(values: Array, draws: Array, span: Array) -> tuple[Array, Array]:
    """Bring values within the training range. One beyond it is drawn at the very end of a tie there."""
    inside, placed = np.empty(len(values)), np.empty(len(values))
    for i in range(len(values)):
        x = values[i]
        inside[i] = span[1] if x > span[1] else x if x >= span[0] else span[0]
        placed[i] = 1.0 if x > span[1] else 0.0 if x < span[0] else draws[i]
    return inside, placed


@kernel
def settled(moved: Array, inside: Array, values: Array, span: Array) -> Array:
    """Finish twins: snap them, and carry through whatever lay beyond the training range.

    A missing or infinite value stays as it is.
    """
    twins = snapped(moved, span)
    for i in range(len(values)):
        twins[i] = min(max(twins[i], span[2]), span[3])
    beyond = snapped(twins + (values - inside), span)
    for i in range(len(values)):
        x = values[i]
        if not np.isfinite(x) or (moved[i] == inside[i] and x != inside[i]):
            twins[i] = x
        elif x > inside[i]:
            twins[i] = max(twins[i], min(beyond[i], max(span[3], x)))
        elif x < inside[i]:
            twins[i] = min(twins[i], max(beyond[i], min(span[2], x)))
    return twins
