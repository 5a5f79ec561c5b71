"""Kernels that grow one tree, and send rows down it. `Trees` describes the arrays."""

import numpy as np

from fairtwin._jit import kernel

Array = np.ndarray


@kernel
def _best_cut(
    ranks: Array,
    classes: Array,
    weights: Array,
    rows: Array,
    least: int,
    draws: Array,
) -> tuple[float, int, int]:
    """Draw one cut in each column. Return the best one's fall in Gini impurity, its column and its rank."""
    width, top = ranks.shape[1], 0
    low, high = ranks[rows[0]].copy(), ranks[rows[0]].copy()
    for i in rows:
        top = max(top, classes[i])
        for j in range(width):
            low[j], high[j] = min(low[j], ranks[i, j]), max(high[j], ranks[i, j])
    cuts, counts = np.empty_like(low), np.zeros_like(low)
    for j in range(width):
        cuts[j] = low[j] + int(draws[j] * (high[j] - low[j]))
    below, totals = np.zeros((top + 1, width), np.float32), np.zeros(top + 1)
    for i in rows:
        own, weight = classes[i], weights[i]
        totals[own] += weight
        for j in range(width):
            counts[j] += ranks[i, j] <= cuts[j]
            below[own, j] += weight if ranks[i, j] <= cuts[j] else np.float32(0.0)
    best, whole = (0.0, 0, 0), totals.sum()
    for j in range(width):
        if least <= counts[j] <= len(rows) - least:
            left, squares = below[:, j].sum(), 0.0
            for k in range(top + 1):
                squares += (below[k, j] - totals[k] * left / whole) ** 2
            gain = squares * whole / max(left * (whole - left), 1e-6 * whole**2)
            best = (gain, j, int(cuts[j])) if gain > max(best[0], 1e-6 * whole) else best
    return best


@kernel
def grow(ranks: Array, classes: Array, weights: Array, least: int, draws: Array) -> Array:
    """Split the most promising leaf, again and again. Return each node's column, cut and first child.

    Ranks are (n, p) int32, weights float32, and draws uniform, with p for each node. A leaf's child is 0.
    """
    order, nodes, gains = np.arange(len(ranks)), np.zeros((len(draws), 5), np.int64), np.zeros(len(draws))
    nodes[0, 4], done, used = len(order), 0, 1  # The last two cells are the node's span of `order`.
    while used < len(nodes):
        for node in range(done, used):
            rows = order[nodes[node, 3] : nodes[node, 4]]
            if len(rows) >= 2 * least:
                gains[node], nodes[node, 0], nodes[node, 1] = _best_cut(
                    ranks, classes, weights, rows, least, draws[node]
                )
        best = gains.argmax()
        if not gains[best]:
            break
        column, cut, _, start, stop = nodes[best]
        middle = start
        for at in range(start, stop):
            row = order[at]
            order[at], order[middle] = order[middle], row
            middle += ranks[row, column] <= cut
        nodes[used, 3], nodes[used, 4], nodes[used + 1, 3], nodes[used + 1, 4] = start, middle, middle, stop
        gains[best], nodes[best, 2], done, used = 0.0, used, used, used + 2
    return nodes[:used, :3]


@kernel
def leaves_of(X: Array, root: int, columns: Array, thresholds: Array, children: Array) -> Array:
    """Return each row's leaf in one tree. Rows step down together, so that none waits for another."""
    places, going, count = np.full(len(X), root), np.arange(len(X)), len(X) * (root >= 0)
    while count:
        rows, count = going[:count], 0
        for i in rows:
            at = places[i]
            places[i], going[count] = children[at, int(X[i, columns[at]] > thresholds[at])], i
            count += places[i] >= 0
    return ~places
