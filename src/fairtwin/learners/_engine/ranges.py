"""The range of values that each group's rows support within a cell, such as a pay grade.

A cell's own shift and stretch are measured on the bulk of its people. Applied to its extremes, they can carry
a twin far past everyone there. So beyond the range only the group's mean shift holds.
"""

import numpy as np

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.design import group_sizes
from fairtwin.learners._engine.features import Feature, Inputs
from fairtwin.learners._engine.heaps import Support

_EXPLAINED = 0.05  # Of the ranks' variance. Weaker cells are all alike.
_FEWEST_ROWS = 10  # Fewer give no range.
# The margin is this many times the mean distance of the outermost rows from the next. Under an exponential
# tail, one more row passes it a fifth as often as it passes the outermost.
_MARGIN, _OUTERMOST = 2.0, 5
_ENDLESS = np.finfo(np.float64).max

CellRanges = tuple[Feature, np.ndarray, np.ndarray]  # As in parts.Ranges.


def cell_ranges(problem: Problem, inputs: Inputs, support: Support) -> CellRanges | None:
    """Return the ranges within the input that says most about the value."""
    if problem.discrete or not (feature := _strongest(inputs, support)):
        return None
    cells, count, reference = inputs.cells(feature), problem.shape.n_groups, group_sizes(problem)[1]
    slots = cells * count + problem.rows.groups
    slots[problem.weights < 1e-6] = feature.size * count  # An outlier supports no range.
    values = problem.values[np.argsort(slots * len(support.values) + support.indices)]
    sizes = np.bincount(slots, minlength=feature.size * count + 1)[:-1]
    known = np.flatnonzero(sizes >= _FEWEST_ROWS)
    stops, ends, beyond = np.cumsum(sizes)[known], [], []
    for sign, outermost in ((-1, stops - sizes[known]), (1, stops - 1)):
        tails = values[outermost[:, None] - sign * np.arange(_OUTERMOST + 1)]
        end = np.full(len(sizes), sign * _ENDLESS)
        end[known] = tails[:, 0]
        # Whoever holds the very value at which the reference ends is on its scale, and has no more to gain.
        holds = problem.values == end[reference::count][cells]
        holders = np.bincount(slots[holds], minlength=len(sizes) + 1)[:-1].reshape(-1, count)
        beyond.append(holders == 0)
        margins = _MARGIN * (tails[:, :-1] - tails[:, -1:]).mean(axis=1)
        end[known] += margins * (tails[:, 0] != tails[:, 1])  # A heap at the end is the end of a scale.
        if support.atoms.all():  # No other values are possible.
            passed = np.searchsorted(support.values, end[known], "right" if sign > 0 else "left")
            end[known] = support.values[passed - (sign > 0)]
        ends.append(end.reshape(-1, count))
    return feature, np.stack(ends, axis=2), np.stack(beyond, axis=2)


def _strongest(inputs: Inputs, support: Support) -> Feature | None:
    """Return the input, of those with a cell for each value, whose cells explain most of the ranks."""
    if not (features := inputs.nominal + inputs.few + inputs.codes):
        return None
    ranks = np.add(*support.ranks())[support.indices]
    ranks -= ranks.mean()

    def explained(feature: Feature) -> float:
        cells = inputs.cells(feature)
        sizes, sums = np.bincount(cells), np.bincount(cells, ranks)
        return float((sums**2 / np.maximum(sizes, 1))[sizes >= _FEWEST_ROWS].sum())

    most, best = max(zip(map(explained, features), features, strict=True), key=lambda pair: pair[0])
    return best if most > _EXPLAINED * (ranks @ ranks) else None
