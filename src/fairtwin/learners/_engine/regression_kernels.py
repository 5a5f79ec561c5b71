"""Kernels for ridge regression in which each group may depart from shared coefficients.

`matrix` is a design in compressed rows (row_kernels.expand). Its C columns are the first C of P
parameters; slots (groups, C) int64 gives the parameter of each group's departure, or -1.
Rows are sorted by fold and then by group.
"""

import math

import numpy as np

from fairtwin._jit import kernel

Array = np.ndarray
Matrix = tuple[Array, Array, Array]


@kernel
def gram(matrix: Matrix, groups: Array, slots: Array, weights: Array, bounds: Array, size: int) -> Array:
    """Return X'WX, (parts, P, P), for each stretch of rows between consecutive `bounds`."""
    ends, columns, entries = matrix
    width = slots.shape[1]
    grams, lower = np.zeros((len(bounds) - 1, size, size)), np.zeros((width, width))
    for part in range(len(bounds) - 1):
        for i in range(bounds[part], bounds[part + 1]):
            first = ends[i]
            for a in range(first, ends[i + 1]):
                column, scaled = columns[a], weights[i] * entries[a]
                for b in range(first, a + np.uint64(1)):
                    lower[column, columns[b]] += scaled * entries[b]
            if i + 1 < bounds[part + 1] and groups[i + 1] == groups[i]:
                continue
            for c in range(width):
                own_c = slots[groups[i], c]
                for d in range(width):
                    value, own_d = lower[max(c, d), min(c, d)], slots[groups[i], d]
                    grams[part, c, d] += value
                    if own_d >= 0:
                        grams[part, c, own_d] += value
                    if own_c >= 0:
                        grams[part, own_c, d] += value
                        if own_d >= 0:
                            grams[part, own_c, own_d] += value
            lower.fill(0.0)
    return grams


@kernel
def moments(matrix: Matrix, groups: Array, slots: Array, weighted: Array, bounds: Array, size: int) -> Array:
    """Return X'(Wy), (parts, P), for each stretch of rows between consecutive `bounds`."""
    ends, columns, entries = matrix
    results = np.zeros((len(bounds) - 1, size))
    for part in range(len(bounds) - 1):
        sums = np.zeros(slots.shape)
        for i in range(bounds[part], bounds[part + 1]):
            group, value = np.uint64(groups[i]), weighted[i]
            for a in range(ends[i], ends[i + 1]):
                sums[group, columns[a]] += value * entries[a]
        for g in range(len(slots)):
            for c in range(slots.shape[1]):
                results[part, c] += sums[g, c]
                if slots[g, c] >= 0:
                    results[part, slots[g, c]] = sums[g, c]
    return results


@kernel
def fitted(matrix: Matrix, groups: Array, coefficients: Array) -> Array:
    """Return each row's fit, given (groups, C) coefficients."""
    ends, columns, entries = matrix
    results = np.empty(len(groups))
    for i in range(len(groups)):
        group, sums = np.uint64(groups[i]), 0.0
        for a in range(ends[i], ends[i + 1]):
            sums += coefficients[group, columns[a]] * entries[a]
        results[i] = sums
    return results


@kernel
def _gain(precisions: Array, scores: Array, variance: float) -> float:
    """Return what one block, at this prior variance, adds to the log marginal likelihood."""
    gain = 0.0
    for k in range(len(scores)):
        inflation = 1.0 + variance * precisions[k]
        gain += 0.5 * (scores[k] ** 2 * variance / inflation - math.log(inflation))
    return gain


@kernel
def _believed_variance(precisions: Array, scores: Array, slab: float, log_odds: float) -> float:
    """Return the variance that shrinks a block as a spike-and-slab prior's posterior mean would."""
    belief = 1.0 / (1.0 + math.exp(-log_odds - _gain(precisions, scores, slab)))
    return belief * slab / (1.0 + (1.0 - belief) * slab * precisions[0])


@kernel
def _best_variance(precisions: Array, scores: Array) -> tuple[float, float]:
    """Return the prior variance that maximises one block's marginal likelihood, and the gain in its log."""
    strength = signal = 1e-300
    for k in range(len(scores)):
        strength = max(strength, precisions[k])
        signal = max(signal, scores[k] ** 2)
    best, best_gain = 0.0, 0.0
    variance = 0.05 / strength
    for _ in range(64):
        gain = _gain(precisions, scores, variance)
        if gain > best_gain:
            best, best_gain = variance, gain
        elif variance * strength**2 > 100.0 * signal:
            break
        variance *= 1.5
    return best, best_gain


@kernel
def revise_priors(
    covariance: Array, mean: Array, starts: Array, costs: Array, beliefs: Array, variances: Array
) -> Array:
    """Choose each block's prior variance in turn, last block first, by marginal likelihood.

    The posterior's covariance (P, P) and mean (P,) and the (B,) variances are updated in place. Block b
    spans parameters starts[b] to starts[b + 1]; block 0, the intercept, keeps its variance. A block whose
    gain in log likelihood is below its cost is switched off, and it fades in over the next 2.5.
    `beliefs` (B, 2) gives the variance and log odds of an effect that is expected, which set a floor.
    Returns which blocks are on.
    """
    active = np.ones(len(costs), np.bool_)
    for b in range(len(costs) - 1, 0, -1):
        first, size = starts[b], starts[b + 1] - starts[b]
        spreads, axes = np.linalg.eigh(covariance[first : first + size, first : first + size])
        precisions, scores = np.empty(size), np.zeros(size)
        for k in range(size):
            spreads[k] = max(spreads[k], 1e-14 * variances[b])
            precisions[k] = max(1.0 / spreads[k] - 1.0 / variances[b], 1e-9 / variances[b])
            for j in range(size):
                scores[k] += axes[j, k] * mean[first + j] / spreads[k]
        variance, gain = _best_variance(precisions, scores)
        variance *= min(max((gain - costs[b]) / 2.5, 0.0), 1.0) ** 2
        variance = max(variance, _believed_variance(precisions, scores, beliefs[b, 0], beliefs[b, 1]))
        active[b] = variance * precisions[0] > 1e-3
        variance = min(max(variance, 1e-3 / precisions[0]), 1e4)
        change = 1.0 / variance - 1.0 / variances[b]
        variances[b] = variance
        # Woodbury's identity, along the block's own axes.
        links = np.dot(np.ascontiguousarray(axes.T), covariance[first : first + size])
        scaled = np.empty((len(mean), size))
        for k in range(size):
            weight = change / max(1.0 + change * spreads[k], 1e-12)
            for j in range(len(mean)):
                scaled[j, k] = links[k, j] * weight
                mean[j] -= scaled[j, k] * scores[k] * spreads[k]
        update = np.dot(scaled, links)
        for j in range(len(mean)):
            for k in range(len(mean)):
                covariance[j, k] -= update[j, k]
    return active
