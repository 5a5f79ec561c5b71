"""Kernels that grow trees on histograms.

codes is (n, F) uint8 with values below BINS. targets is (n, 8) float32: seven weighted residuals that
describe where a row fell in its distribution, and then its weight. Rows are sorted by fold.
"""

import numpy as np

from fairtwin._jit import kernel
from fairtwin.learners._engine.lanes import (
    LANES,
    add,
    divide,
    last,
    load,
    multiply,
    splat,
    store,
    subtract,
    total,
)
from fairtwin.learners._engine.parts import BINS

Array = np.ndarray
_LEAF = 255  # A threshold that no code exceeds.


@kernel
def residuals(chances: Array, classes: Array, embedding: Array) -> Array:
    """Return (n, 8) float32: the embedding (K, 8) of each row's class, less its expectation."""
    results = np.empty((len(classes), LANES), np.float32)
    for i in range(len(classes)):
        even = odd = splat(0.0)
        for k in range(0, len(embedding) - 1, 2):
            even = add(even, multiply(splat(chances[i, k]), load(embedding, k * LANES)))
            odd = add(odd, multiply(splat(chances[i, k + 1]), load(embedding, (k + 1) * LANES)))
        if len(embedding) % 2:
            k = len(embedding) - 1
            even = add(even, multiply(splat(chances[i, k]), load(embedding, k * LANES)))
        store(results, i * LANES, subtract(load(embedding, classes[i] * LANES), add(even, odd)))
    return results


@kernel
def _fill_histogram(codes: Array, targets: Array, rows: Array, histogram: Array) -> None:
    """Sum the targets by feature and bin; the histogram's last vector sums their squares."""
    histogram.fill(0.0)
    squares = splat(0.0)
    for row in rows:
        target = load(targets, row * LANES)
        squares = add(squares, multiply(target, target))
        for f in range(codes.shape[1]):
            at = (f * BINS + codes[row, f]) * LANES
            store(histogram, at, add(load(histogram, at), target))
    store(histogram, len(histogram) - LANES, squares)


@kernel
def _best_split(
    histogram: Array, sizes: Array, least: float, threshold: float, tried: float, state: Array
) -> tuple[int, int]:
    """Return the feature and bin whose split has the largest chi-square above the threshold, or -1."""
    whole = splat(0.0)
    for b in range(sizes[0]):
        whole = add(whole, load(histogram, b * LANES))
    weight = last(whole)
    best, best_feature, best_bin = threshold, -1, 0
    if weight < 2 * least:
        return best_feature, best_bin
    mean = divide(whole, splat(weight))
    variance = add(divide(load(histogram, len(histogram) - LANES), splat(weight)), splat(0.1))
    precision = divide(splat(1.0), variance)
    for f in range(len(sizes)):
        state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        if (state[0] >> np.uint64(40)) > tried * 2.0**24:
            continue
        left = splat(0.0)
        for b in range(sizes[f] - 1):
            left = add(left, load(histogram, (f * BINS + b) * LANES))
            below = last(left)
            if weight - below < least:
                break
            if below >= least:
                gap = subtract(left, multiply(splat(below), mean))
                gain = total(multiply(multiply(gap, gap), precision)) * weight / (below * (weight - below))
                if gain > best:
                    best, best_feature, best_bin = gain, f, b
    return best_feature, best_bin


@kernel
def grow(
    codes: Array,
    sizes: Array,
    targets: Array,
    rows: Array,
    limits: tuple[float, float, float, int],
    first: int,
    seed: int,
) -> tuple[Array, Array, int]:
    """Grow one tree on `rows` (uint32), which it reorders so that each leaf's rows are together.

    `sizes` counts each feature's bins. `limits` holds a leaf's least weight, the chi-square that a split
    must beat, the share of the features tried at each node, and the greatest depth.
    Unless `first` is -1, the root splits on that feature, and its children on their best, whatever the gain.
    Returns the nodes as in parts.Forest, each leaf's span of `rows`, and the depth reached.
    """
    least, threshold, tried, deepest = limits
    room = min(2 * len(rows) + 1, 2 ** (deepest + 1))
    nodes, spans = np.zeros((room, 4), np.uint32), np.empty((room, 2), np.int64)
    histograms = np.empty((deepest + 2, (codes.shape[1] * BINS + 1) * LANES), np.float32)
    stack = np.zeros((deepest + 2, 4), np.int64)  # node, start, stop, depth
    spare, state = np.empty(len(rows), np.uint32), np.full(1, seed, np.uint64)
    stack[0, 2] = len(rows)
    _fill_histogram(codes, targets, rows, histograms[0])
    top, n_nodes, n_leaves, reached = 0, 1, 0, 0
    while top >= 0:
        node, start, stop, depth = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        feature, cut = -1, 0
        if node == 0 and first >= 0:
            alone = histograms[0, first * BINS * LANES :], sizes[first : first + 1]
            feature, cut = _best_split(*alone, least, -1.0, 1.0, state)
            feature = first if feature == 0 else -1
        if feature < 0 and depth < deepest and n_nodes + 2 <= room:
            bar = 0.0 if first >= 0 and depth == 1 else threshold
            feature, cut = _best_split(histograms[top], sizes, least, bar, tried, state)
        if feature < 0:
            nodes[node, 1], nodes[node, 2], nodes[node, 3] = _LEAF, node, n_leaves
            spans[n_leaves, 0], spans[n_leaves, 1] = start, stop
            top, n_leaves, reached = top - 1, n_leaves + 1, max(reached, depth)
            continue
        middle, n_right = start, 0
        for i in range(start, stop):
            row = rows[i]
            right = codes[row, feature] > cut
            rows[middle], spare[n_right] = row, row
            middle, n_right = middle + (not right), n_right + right
        for i in range(n_right):
            rows[middle + i] = spare[i]
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = feature, cut, n_nodes
        # Count the smaller child, and get the larger by subtraction, in its parent's place.
        left_at, right_at = (top + 1, top) if middle - start < n_right else (top, top + 1)
        stack[left_at, 0], stack[left_at, 1], stack[left_at, 2] = n_nodes, start, middle
        stack[right_at, 0], stack[right_at, 1], stack[right_at, 2] = n_nodes + 1, middle, stop
        stack[top, 3] = stack[top + 1, 3] = depth + 1
        if depth + 1 < deepest:
            _fill_histogram(codes, targets, rows[stack[top + 1, 1] : stack[top + 1, 2]], histograms[top + 1])
            for k in range(histograms.shape[1]):
                histograms[top, k] -= histograms[top + 1, k]
        top, n_nodes = top + 1, n_nodes + 2
    return nodes[:n_nodes].copy(), spans[:n_leaves].copy(), reached


@kernel
def leaf_ratios(
    rows: Array, spans: Array, classes: Array, weights: Array, chances: Array, prior: float
) -> Array:
    """Return (leaves, padded K) float32: each class's observed over expected count, both plus `prior`."""
    width = chances.shape[1]
    ratios = np.full((len(spans), width), prior, np.float32)
    expected = np.empty(width, np.float32)
    for leaf in range(len(spans)):
        expected.fill(prior)
        for i in range(spans[leaf, 0], spans[leaf, 1]):
            row = rows[i]
            ratios[leaf, classes[row]] += weights[row]
            weight = splat(weights[row])
            for k in range(0, width, LANES):
                store(expected, k, add(load(expected, k), multiply(weight, load(chances, row * width + k))))
        for k in range(width):
            ratios[leaf, k] /= expected[k]
    return ratios
