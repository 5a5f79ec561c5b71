"""The fit's passes over the rows. Arrays are float64, or int64 if they hold indices, unless a note says so.

A `matrix` is in compressed rows: (n + 1,) uint32 row ends, uint16 columns and float32 entries.
"""

import math

import numpy as np

from fairtwin._jit import kernel, summing_kernel
from fairtwin.learners._formats.parts import REACH, STEPS
from fairtwin.learners._formats.row_kernels import BLOCK, evaluate_terms

Array = np.ndarray
Matrix = tuple[Array, Array, Array]


@kernel
def expand(terms: Matrix, guards: int, scales: Array, cells: Matrix, slots: Array, groups: Array) -> Matrix:
    """Return a design: a constant, the terms, and an entry for each cell that a row is in.

    `terms` are the inputs, the ramps and X, and the first `guards` of them are multiplied by the (n,) scales.
    `cells` are the rows' (J, n) cells, and each cell's column and entry. A row of group g holds column c in
    `slots[g, c]`, unless that is negative.
    """
    room = len(groups) * (1 + len(terms[0]) + len(cells[0])) + 1
    ends, used = np.zeros(len(groups) + 1, np.uint32), 0
    columns, entries = np.empty(room, np.uint16), np.empty(room, np.float32)
    for start in range(0, len(groups), BLOCK):
        values = evaluate_terms(terms[0], terms[1], terms[2], start, scales[start : start + BLOCK])
        for i in range(start, start + values.shape[1]):
            group = groups[i]
            columns[used], entries[used] = slots[group, 0], 1.0
            used += slots[group, 0] >= 0
            for t in range(len(values)):
                entry = values[t, i - start] * (scales[i] if t < guards else 1.0)
                columns[used], entries[used] = slots[group, 1 + t], entry
                used += entry != 0.0
            for j in range(len(cells[0])):
                slot, entry = slots[group, cells[1][cells[0][j, i]]], cells[2][cells[0][j, i]]
                columns[used], entries[used] = slot, entry
                used += (entry != 0.0) & (slot >= 0)
            ends[i + 1] = used
    return ends, columns[:used], entries[:used]


@kernel
def times(matrix: Matrix, coefficients: Array) -> Array:
    """Return X b."""
    ends, columns, entries = matrix
    results = np.empty(len(ends) - 1)
    for i in range(len(results)):
        sums = 0.0
        for a in range(ends[i], ends[i + 1]):
            sums += coefficients[columns[a]] * entries[a]
        results[i] = sums
    return results


@kernel
def transposed_times(matrix: Matrix, values: Array, size: int) -> Array:
    """Return X'y."""
    ends, columns, entries = matrix
    results = np.zeros(size)
    for i in range(len(values)):
        for a in range(ends[i], ends[i + 1]):
            results[columns[a]] += values[i] * entries[a]
    return results


@kernel
def dense_rows(matrix: Matrix, rows: Array, weights: Array, places: Array, width: int) -> Array:
    """Return some rows times the roots of their weights, (len(rows), width), with column c at `places[c]`."""
    ends, columns, entries = matrix
    dense = np.zeros((len(rows), width))
    for at, i in enumerate(rows):
        for a in range(ends[i], ends[i + 1]):
            dense[at, places[columns[a]]] = math.sqrt(weights[i]) * entries[a]
    return dense


@kernel
def _sweep(gram: Array, sums: Array, factor: float, touched: Array) -> None:
    """Subtract `factor` times the outer product of the sums from one triangle. `touched` is scratch."""
    count = 0
    for c in range(len(sums)):
        touched[count] = c
        count += sums[c] != 0.0
    for a in range(count):
        row, scaled = gram[touched[a]], factor * sums[touched[a]]
        for b in range(a + 1):
            row[touched[b]] -= scaled * sums[touched[b]]


@kernel
def swept_gram(
    matrix: Matrix,
    weights: Array,
    order: Array,
    cells: Array,
    jobs: Array,
    taken: Array,
    size: int,
    whole: bool,
) -> Array:
    """Return X'WX, (size, size), after each cell's and each job's level has been swept out of X.

    `order` lists the rows by job and cell. A cell's level takes the share `taken[cell]` of its mean, and a
    job's all of what is left. Unless it is `whole`, the result lacks the plain X'WX.
    """
    ends, columns, entries = matrix
    gram, touched = np.zeros((size, size)), np.empty(size, np.uint32)
    in_cell, in_job, cell_weight, job_weight = np.zeros(size), np.zeros(size), 0.0, 0.0
    for at in range(len(order)):
        i, last = order[at], at + 1 == len(order)
        first, stop = ends[i], ends[i + 1]
        for a in range(first, stop):
            column, scaled = columns[a], weights[i] * entries[a]
            in_cell[column] += scaled
            gram[column, column] += scaled * entries[a] * (whole + 1e-10)  # More than rounding can take away.
            for b in range(first, a if whole else first):
                gram[column, columns[b]] += scaled * entries[b]
        cell_weight += weights[i]
        if last or cells[order[at + 1]] != cells[i]:
            share = taken[cells[i]]
            if share:
                _sweep(gram, in_cell, share / cell_weight, touched)
            for c in range(size):
                in_job[c], in_cell[c] = in_job[c] + (1.0 - share) * in_cell[c], 0.0
            job_weight, cell_weight = job_weight + (1.0 - share) * cell_weight, 0.0
            if last or jobs[order[at + 1]] != jobs[i]:
                _sweep(gram, in_job, 1.0 / job_weight, touched)
                in_job.fill(0.0)
                job_weight = 0.0
    for c in range(size):
        for d in range(c):
            gram[c, d] = gram[d, c] = gram[c, d] + gram[d, c]
    return gram


@kernel
def fit_forms(forms: Array, widths: Array, precision: Array, pull: Array) -> tuple[Array, Array]:
    """Return the posterior mean and the log Bayes factor under each form, for each of some widths.

    A form is the (2, copies) prior means and deviations. A copy without a deviation has the mean zero.
    """
    means, gains = np.zeros((len(forms), len(widths), len(pull))), np.zeros((len(forms), len(widths)))
    for f in range(len(forms)):
        centre, form = forms[f, 0], forms[f, 1]
        used = np.nonzero(form)[0]
        scaled, solution = np.empty((len(used), len(used))), np.empty(len(used))
        for w in range(len(widths)):
            for a in range(len(used)):
                left, width = pull[used[a]], widths[w] * form[used[a]]
                for b in range(len(used)):
                    left -= precision[used[a], used[b]] * centre[used[b]]
                    scaled[a, b] = precision[used[a], used[b]] * width * widths[w] * form[used[b]] + (a == b)
                solution[a] = left * width
                gains[f, w] += centre[used[a]] * (pull[used[a]] + left) / 2
            root = np.linalg.cholesky(scaled)
            for a in range(len(used)):
                for b in range(a):
                    solution[a] -= root[a, b] * solution[b]
                solution[a] /= root[a, a]
                gains[f, w] += solution[a] ** 2 / 2 - math.log(root[a, a])
            for a in range(len(used) - 1, -1, -1):
                solution[a] /= root[a, a]
                for b in range(a):
                    solution[b] -= root[a, b] * solution[a]
                means[f, w, used[a]] = centre[used[a]] + widths[w] * form[used[a]] * solution[a]
    return means, gains


@kernel
def ordinal_pulls(curves: Array, cuts: Array, indices: Array, locations: Array) -> Array:
    """Return the slope and the curvature of each row's log likelihood in its location: (2, n).

    Row i lies between the two `cuts[:, indices[i]]`. `curves` are (len(GRID), 3): the noise's distribution
    function and its first two derivatives.
    """
    results, rises, last = np.empty((2, len(indices))), np.empty(3), len(curves) - 14.0
    for i in range(len(indices)):
        stop = min(max((cuts[1, indices[i]] - locations[i] + REACH) * STEPS, 14.0), last)
        start = min(max((cuts[0, indices[i]] - locations[i] + REACH) * STEPS, 12.0), stop - 1.0)
        a, b = np.uint32(start), np.uint32(stop)
        for k in range(3):
            below = curves[a, k] + (start - a) * (curves[a + np.uint32(1), k] - curves[a, k])
            rises[k] = curves[b, k] + (stop - b) * (curves[b + np.uint32(1), k] - curves[b, k]) - below
        slope = -rises[1] / (rises[0] + 1e-14)
        curvature = slope**2 - rises[2] / (rises[0] + 1e-14)
        results[0, i], results[1, i] = slope, max(curvature, 0.05 * abs(slope) + 1e-6)
    return results


@kernel
def agreement(first: Array, second: Array, stride: int, size: int, residuals: Array, weights: Array) -> float:
    """Return the z-score of how far residuals agree within the crossed cells of two features."""
    sums = np.zeros((size, 4))
    for i in range(len(residuals)):
        cell, square = first[i] * stride + second[i], residuals[i] ** 2
        sums[cell, 0] += weights[i]
        sums[cell, 1] += weights[i] * residuals[i]
        sums[cell, 2] += weights[i] * square
        sums[cell, 3] += weights[i] * square**2
    products, variance = 0.0, 1e-300
    for cell in range(size):
        weight = 1.0 / (sums[cell, 0] + 10.0)  # Keeps the largest cells from having all the say.
        products += weight * (sums[cell, 1] ** 2 - sums[cell, 2])
        variance += 2.0 * weight**2 * max(sums[cell, 2] ** 2 - sums[cell, 3], 0.0)
    return products / math.sqrt(variance)


@kernel
def equal_rows(X: Array, groups: Array, values: Array) -> tuple[Array, Array]:
    """Return each row's set of equal rows, and each set's first row. X and the values are seen as uint64."""
    keys = groups.astype(np.uint64)
    for j in range(X.shape[1] + 2):  # The last turn only stirs.
        for i in range(len(X)):
            key = (keys[i] ^ keys[i] >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
            key += np.uint64(0x9E3779B97F4A7C15) * (key >> np.uint64(32))
            keys[i] = key ^ (X[i, j] if j < X.shape[1] else values[i] if j == X.shape[1] else np.uint64(0))
    size = 4 << int(math.log2(len(X)))
    table, sets, firsts, count = np.full(size, -1, np.int32), np.empty_like(groups), np.empty_like(groups), 0
    for i in range(len(X)):
        at = np.int64(keys[i] >> np.uint64(20)) & size - 1
        while table[at] >= 0 and keys[firsts[table[at]]] != keys[i]:
            at = (at + 1) & size - 1
        if table[at] < 0:
            table[at], firsts[count], count = count, i, count + 1
        sets[i] = table[at]
    return sets, firsts[:count]


@kernel
def dispersion(scores: Array, precisions: Array) -> tuple[float, float]:
    """Return the variance of many levels, by moments, and its z-score. A level is about score / precision."""
    variance, z = 0.1, 0.0
    for turn in range(3):
        excess, signal, noise = 0.0, 1e-30, 1e-30
        for j in range(len(scores)):
            weight = 1.0 / (1.0 + variance * precisions[j]) ** 2
            excess += weight * (scores[j] ** 2 - precisions[j])
            signal += weight * precisions[j] ** 2
            noise += 2.0 * (weight * precisions[j]) ** 2
        variance, z = max(excess / signal, 0.0), z if turn else excess / math.sqrt(noise)
    return variance, z


@summing_kernel
def rescale_and_count(
    chances: Array,
    factors: Array,
    factor_rows: Array,
    slots: Array,
    size: int,
    classes: Array,
    weights: Array,
) -> Array:
    """Multiply row i's chances by `factors[factor_rows[i]]`, in place, and count the rows by their slots.

    Chances and factors are (n or any, padded K) float32, and the chances are made to sum to one again.
    Returns the observed and the expected counts, (2, size, padded K).
    """
    width = chances.shape[1]
    counts = np.zeros((2, size, width))
    for i in range(len(chances)):
        other, slot, total = factor_rows[i], slots[i], np.float32(0.0)
        for k in range(width):
            chances[i, k] *= factors[other, k]
            total += chances[i, k]
        scale, weight = np.float32(1.0) / total, np.float32(weights[i])
        for k in range(width):
            chances[i, k] *= scale
            counts[1, slot, k] += weight * chances[i, k]
        counts[0, slots[i], classes[i]] += weights[i]
    return counts


@summing_kernel
def balance(counts: Array, before: Array, squares: Array, variances: Array) -> tuple[Array, Array]:
    """Compare two sides' classes within cells, and return the log Bayes factor for each prior variance.

    `counts` are (2, cells, 2, K), observed and expected. The first become effective rows, by the (cells, 2)
    sums of squared weights. The second lose the (cells, 2, K) factors `before`, and get the first's margins.
    Returns also the shares of the classes that were expected without those factors.
    """
    (observed, expected), width = counts, counts.shape[3]
    shares, gains = np.empty_like(expected), np.zeros(len(variances))
    for c in range(len(observed)):
        rows = 0.0
        for side in range(2):
            seen, whole = 0.0, 0.0
            for k in range(width):
                expected[c, side, k] /= before[c, side, k]
                seen, whole = seen + observed[c, side, k], whole + expected[c, side, k]
            scale = seen / (squares[c, side] + 1e-30)
            rows += seen * scale
            for k in range(width):
                shares[c, side, k] = (expected[c, side, k] + 1e-20) / (whole + width * 1e-20)
                observed[c, side, k] *= scale
                expected[c, side, k] *= seen * scale / (whole + 1e-30)
        for k in range(width):  # Given a class's total in a cell, the second side's part of it is binomial.
            total = observed[c, 0, k] + observed[c, 1, k]
            scale = total / (expected[c, 0, k] + expected[c, 1, k] + 1e-30)
            first, second = expected[c, 0, k] * scale, expected[c, 1, k] * scale
            expected[c, 0, k], expected[c, 1, k] = first, second
            for v in range(len(variances) if total else 0):
                inflation = 1 + variances[v] * first * second / total
                gains[v] += variances[v] * (observed[c, 1, k] - second) ** 2 / inflation
                gains[v] -= math.log(inflation) * (rows - total) / max(rows - 1, 1e-3)
    return shares, gains / 2
