"""Kernels that fit tables of factors on class probabilities, by proportional fitting with shrinkage.

chances is (n, padded K) float32; classes, groups and folds are (n,) int64; weights is (n,) float64.
A table is (cells, stride, padded K) float32, where the stride is the number of groups, or 1.
"""

import math

import numpy as np

from fairtwin._jit import kernel
from fairtwin.learners._engine.lanes import LANES, add, load, multiply, splat, store, total

Array = np.ndarray


@kernel
def rescale_and_count(
    chances: Array,
    table: Array,
    table_cells: Array,
    cells: Array,
    classes: Array,
    weights: Array,
    groups: Array,
    folds: Array,
    shape: tuple[int, int, int],
) -> tuple[Array, Array]:
    """Multiply the chances by one feature's table, and count by another's cells, in one pass over memory.

    The chances are made to sum to one again, in place. Returns observed and expected counts,
    (folds, cells, stride, padded K); one fold pools them all.
    """
    n_folds, n_cells, stride = shape
    width, table_stride = chances.shape[1], table.shape[1]
    observed = np.zeros((n_folds, n_cells, stride, width), np.float32)
    expected = np.zeros((n_folds, n_cells, stride, width), np.float32)
    for i in range(len(chances)):
        row, factors = i * width, (table_cells[i] * table_stride + groups[i] * (table_stride > 1)) * width
        sums = splat(0.0)
        for k in range(0, width, LANES):
            sums = add(sums, multiply(load(chances, row + k), load(table, factors + k)))
        scale, weight = splat(np.float32(1.0) / total(sums)), splat(weights[i])
        fold, group = folds[i] if n_folds > 1 else 0, groups[i] if stride > 1 else 0
        observed[fold, cells[i], group, classes[i]] += weights[i]
        at = ((fold * n_cells + cells[i]) * stride + group) * width
        for k in range(0, width, LANES):
            rescaled = multiply(multiply(load(chances, row + k), load(table, factors + k)), scale)
            store(chances, row + k, rescaled)
            store(expected, at + k, add(load(expected, at + k), multiply(weight, rescaled)))
    return observed, expected


@kernel
def dispersion(observed: Array, expected: Array, threshold: float) -> float:
    """Estimate the variance of the ratios observed / expected, beyond what chance explains.

    Both arrays are (strata, cells, padded K), and a stratum's totals of each class are taken as given.
    The estimate fades to zero as its z-score falls to the threshold.
    """
    n_strata, n_cells, width = observed.shape
    excesses, means = np.zeros(observed.size), np.zeros(observed.size)
    shares, used = np.zeros(observed.size), 0
    for s in range(n_strata):
        by_class, ratios, by_cell = np.zeros(width), np.zeros(width), np.zeros(n_cells)
        for c in range(n_cells):
            for k in range(width):
                by_class[k] += expected[s, c, k]
                ratios[k] += observed[s, c, k]
                by_cell[c] += expected[s, c, k]
        for c in range(n_cells):
            for k in range(width):
                if expected[s, c, k] > 1e-6 and ratios[k] > 0.0:
                    seen, share = observed[s, c, k], expected[s, c, k] / by_class[k]
                    mean, free = share * ratios[k], 1.0 - expected[s, c, k] / by_cell[c]
                    # The binomial variance, estimated so that a lone rare event shows no excess.
                    chance = seen * (1.0 - share) ** 2 + (ratios[k] - seen) * share**2
                    excesses[used] = (seen - mean) ** 2 - chance * free
                    means[used], shares[used] = mean, (1.0 - share) * free
                    used += 1
    # Small departures show only in large cells, and large ones in all: test against several sizes.
    variance, score = 0.0, -np.inf
    for supposed in (0.004, 0.03, 0.2):
        estimate, z = _moment_estimate(excesses[:used], means[:used], shares[:used], supposed)
        if z > score:
            variance, score = estimate, z
    if score <= threshold:
        return 0.0
    for _ in range(2):
        variance = _moment_estimate(excesses[:used], means[:used], shares[:used], variance)[0]
    return variance * min((score - threshold) / 2.0, 1.0) ** 2


@kernel
def _moment_estimate(excesses: Array, means: Array, shares: Array, supposed: float) -> tuple[float, float]:
    """Return the variance and its z-score, with the cells weighed as is best if it is near `supposed`."""
    top = bottom = spread = 1e-30
    for j in range(len(means)):
        weight = 1.0 / (1.0 + supposed * means[j]) ** 2
        top += weight * excesses[j]
        bottom += weight * means[j] ** 2 * shares[j]
        spread += 2.0 * (weight * means[j]) ** 2 * shares[j]
    return min(max(top / bottom, 0.0), 5.0), top / math.sqrt(spread)


@kernel
def shrunken_table(observed: Array, expected: Array, shared: float, by_group: float) -> Array:
    """Return posterior mean factors: one for each cell and class, times each group's own departure.

    The factors have gamma priors with mean one and the variances `shared` and `by_group`.
    """
    n_cells, stride, width = observed.shape
    table = np.empty(observed.shape, np.float32)
    for c in range(n_cells):
        for k in range(width):
            seen = mean = 0.0
            for g in range(stride):
                seen += max(observed[c, g, k], 0.0)
                mean += max(expected[c, g, k], 0.0)
            factor = (1.0 + shared * seen) / (1.0 + shared * mean)
            for g in range(stride):
                own = max(expected[c, g, k], 0.0) * seen / max(mean, 1e-30)
                table[c, g, k] = (
                    factor * (1.0 + by_group * max(observed[c, g, k], 0.0)) / (1.0 + by_group * own)
                )
    return table
