"""Kernels that apply a model to rows, a block at a time, so that a block's work stays in cache.

Throughout, X is (n, p) float64, and groups and folds are (n,) int64. parts.py describes the models.
A "score" is the logit of a conditional quantile, which keeps its precision far into the tails.
"""

import math

import numpy as np

from fairtwin._jit import kernel
from fairtwin.learners._engine.lanes import LANES, add, load, multiply, splat, store, total
from fairtwin.learners._engine.parts import (
    BINS,
    REACH,
    STEPS,
    Design,
    Features,
    Forest,
    Latent,
    Model,
    Tables,
)

Array = np.ndarray
BLOCK = 256
RANK, QUANTILE, MOVE, SWITCH = range(4)
_TAIL = 15.0  # Scores beyond this are corrected as if they were here, and keep their excess.


@kernel
def evaluate_terms(design: Design, X: Array, start: int, stop: int) -> Array:
    """Return the (T, stop - start) values of the design's terms."""
    inputs, ramps = design.term_inputs, design.ramps
    size = stop - start
    terms = np.empty((len(inputs), size))
    column = np.empty(size)
    loaded = -1
    for t in range(len(inputs)):
        for side in range(2 if inputs[t, 1] >= 0 else 1):
            if inputs[t, side] != loaded:
                loaded = inputs[t, side]
                for i in range(size):
                    column[i] = X[start + i, loaded]
            origin, slope, fill = ramps[t, side, 0], ramps[t, side, 1], ramps[t, side, 4]
            low, high = ramps[t, side, 2], ramps[t, side, 3]
            for i in range(size):
                x = column[i]
                ramp = (x - origin) * slope
                ramp = ramp if ramp > low else low
                ramp = ramp if ramp < high else high
                ramp = ramp if x == x else fill
                terms[t, i] = ramp * terms[t, i] if side else ramp
    return terms


@kernel
def expand(design: Design, X: Array) -> tuple[Array, Array, Array]:
    """Return the design matrix in compressed rows: row ends (n + 1,), rising columns, and entries."""
    inputs, starts, level_columns = design.level_inputs, design.level_starts, design.level_columns
    room = len(X) * (1 + len(design.ramps) + len(inputs)) + 1
    ends, columns, entries = (
        np.zeros(len(X) + 1, np.uint64),
        np.empty(room, np.uint16),
        np.empty(room, np.float32),
    )
    used = 0
    for start in range(0, len(X), BLOCK):
        terms = evaluate_terms(design, X, start, min(start + BLOCK, len(X)))
        for i in range(terms.shape[1]):
            columns[used], entries[used] = 0, 1.0
            used += 1
            for t in range(len(terms)):
                columns[used], entries[used] = 1 + t, terms[t, i]
                used += terms[t, i] != 0.0
            for j in range(len(inputs)):
                x = X[start + i, inputs[j]]
                column = level_columns[starts[j] + (int(x) + 1 if x >= 0 else 0)]
                columns[used], entries[used] = column, 1.0
                used += column >= 0
            ends[start + i + 1] = used
    return ends, columns[:used], entries[:used]


@kernel
def locate(
    design: Design, latent: Latent, X: Array, groups: Array, folds: Array, start: int, stop: int
) -> Array:
    """Return the (2, stop - start) locations and spreads."""
    inputs, starts, level_columns = design.level_inputs, design.level_starts, design.level_columns
    coefficients = latent.coefficients
    terms = evaluate_terms(design, X, start, stop)
    place = np.ones((2, stop - start))
    for part in range(1 if len(latent.noise_shares) else 2):
        for i in range(stop - start):
            view, group = folds[start + i] if len(coefficients) > 1 else 0, groups[start + i]
            sums = coefficients[view, group, part, 0]
            for t in range(len(terms)):
                sums += coefficients[view, group, part, 1 + t] * terms[t, i]
            for j in range(len(inputs)):
                x = X[start + i, inputs[j]]
                column = level_columns[starts[j] + (int(x) + 1 if x >= 0 else 0)]
                if column >= 0:
                    sums += coefficients[view, group, part, column]
            place[part, i] = math.exp(min(max(sums, -30.0), 30.0)) if part else sums
    return place


@kernel
def encode(features: Features, X: Array, groups: Array, locations: Array, start: int) -> Array:
    """Return the (len(locations), F) uint8 features of the rows from `start` on."""
    inputs, edges, starts, lookups = features
    codes = np.empty((len(locations), len(inputs)), np.uint8)
    column, counts = np.empty(BLOCK), np.empty(BLOCK, np.int64)
    for first in range(0, len(locations), BLOCK):
        size, row = min(BLOCK, len(locations) - first), start + first
        for f in range(len(inputs)):
            source = inputs[f]
            for i in range(size):
                if source < X.shape[1]:
                    column[i] = X[row + i, source]
                else:
                    column[i] = groups[row + i] if source == X.shape[1] else locations[first + i]
                counts[i] = 0
            if starts[f] >= 0:
                for i in range(size):
                    counts[i] = lookups[starts[f] + (int(column[i]) + 1 if column[i] >= 0 else 0)]
            else:
                for e in range(BINS - 1):
                    edge = edges[f, e]
                    if edge == np.inf:
                        break
                    for i in range(size):
                        counts[i] += column[i] > edge
            for i in range(size):
                codes[first + i, f] = counts[i]
    return codes


@kernel
def _base_chances(latent: Latent, locations: Array) -> Array:
    """Return the (rows, padded K) float32 class probabilities of the base distribution."""
    cuts, shares = latent.cuts, latent.noise_shares
    classes = len(cuts) - 1
    width = (classes + LANES - 1) // LANES * LANES
    chances = np.zeros((len(locations), width), np.float32)
    for i in range(len(locations)):
        if i and (not len(shares) or locations[i] == locations[i - 1]):
            for k in range(0, width, LANES):
                store(chances, i * width + k, load(chances, (i - 1) * width + k))
            continue
        below = 0.0
        for k in range(1, classes):
            if len(shares):
                at = (cuts[k] - locations[i] + REACH) * STEPS
                at = at if at > 0.0 else 0.0
                at = at if at < 2 * REACH * STEPS - 1 else 2 * REACH * STEPS - 1
                j = np.uint32(at)
                upto = shares[j] + (at - j) * (shares[j + np.uint32(1)] - shares[j])
            else:
                upto = _expit(cuts[k])
            chances[i, k - 1], below = upto - below + 1e-12, upto
        chances[i, classes - 1] = 1.0 - below + 1e-12
    return chances


@kernel
def _apply_tables(
    tables: Tables, codes: Array, groups: Array, folds: Array, start: int, chances: Array
) -> None:
    features, starts, strides, factors = tables
    width = chances.shape[1]
    for j in range(len(features)):
        feature, first, stride = features[j], starts[j], strides[j]
        for i in range(len(codes)):
            view = folds[start + i] if folds[start + i] >= 0 else len(factors) - 1
            cell = codes[i, feature] * stride + (groups[start + i] if stride > 1 else 0)
            at = (view * factors.shape[1] + first + cell) * width
            for k in range(0, width, LANES):
                store(chances, i * width + k, multiply(load(chances, i * width + k), load(factors, at + k)))
        if j % 4 == 3:  # A long product would leave float32's range.
            _normalise(chances)


@kernel
def _normalise(chances: Array) -> None:
    width = chances.shape[1]
    for i in range(len(chances)):
        sums = splat(0.0)
        for k in range(0, width, LANES):
            sums = add(sums, load(chances, i * width + k))
        scale = splat(np.float32(1.0) / total(sums))
        for k in range(0, width, LANES):
            store(chances, i * width + k, multiply(load(chances, i * width + k), scale))


@kernel
def sum_leaves(forest: Forest, codes: Array, folds: Array, start: int) -> Array:
    """Return the (len(codes), padded K) float32 sums of the leaves of the trees that never saw each row."""
    roots, depths, seen, nodes, leaves = forest
    width = leaves.shape[1]
    sums = np.zeros((len(codes), width), np.float32)
    at, rows = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    for first in range(0, len(codes), BLOCK):
        for tree in range(len(roots)):
            size = 0
            for i in range(first, min(first + BLOCK, len(codes))):
                fold = folds[start + i]
                at[size], rows[size] = roots[tree], i
                size += fold < 0 or not seen[tree] >> fold & 1
            # All rows take one step at a time, without a branch, so that their loads overlap.
            for _ in range(depths[tree]):
                for i in range(size):
                    node = at[i]
                    at[i] = nodes[node, 2] + (codes[rows[i], nodes[node, 0]] > nodes[node, 1])
            for i in range(size):
                leaf, row = nodes[at[i], 3] * width, rows[i] * width
                for k in range(0, width, LANES):
                    store(sums, row + k, add(load(sums, row + k), load(leaves, leaf + k)))
    return sums


@kernel
def _describe_block(
    model: Model, X: Array, groups: Array, folds: Array, start: int, stop: int
) -> tuple[Array, Array]:
    place = locate(model.design, model.latent, X, groups, folds, start, stop)
    chances = _base_chances(model.latent, place[0])
    codes = encode(model.features, X, groups, place[0], start)
    _apply_tables(model.tables, codes, groups, folds, start, chances)
    if len(model.forest.roots):
        sums = sum_leaves(model.forest, codes, folds, start)
        for k in range(0, chances.size, LANES):
            store(chances, k, multiply(load(chances, k), load(sums, k)))
    _normalise(chances)
    return place, chances


@kernel
def describe(model: Model, X: Array, groups: Array, folds: Array) -> tuple[Array, Array]:
    """Return each row's location and spread, (2, n), and class probabilities, (n, padded K) float32."""
    width = (len(model.latent.cuts) + LANES - 2) // LANES * LANES
    place, chances = np.empty((2, len(X))), np.empty((len(X), width), np.float32)
    for start in range(0, len(X), BLOCK):
        block_place, block = _describe_block(model, X, groups, folds, start, min(start + BLOCK, len(X)))
        for i in range(len(block)):
            place[0, start + i], place[1, start + i] = block_place[0, i], block_place[1, i]
        for k in range(0, block.size, LANES):
            store(chances, start * width + k, load(block, k))
    return place, chances


@kernel
def _expit(score: float) -> float:
    return 1.0 / (1.0 + math.exp(-score))


@kernel
def _logit_between(low: float, high: float, share: float) -> float:
    """Return the score that lies `share` of the probability from score `low` to score `high`."""
    below = _expit(low)
    chance = below + share * (_expit(high) - below)
    return min(max(math.log(chance / (1.0 - chance)), low), high)


@kernel
def _segments(knots: Array, points: Array) -> Array:
    """Return for each point the first segment that ends at or above it, or else the last."""
    found = np.zeros(len(points), np.int64)
    size = len(knots) - 1
    while size > 1:
        half = size // 2
        for i in range(len(points)):
            found[i] += half * (knots[found[i] + half] < points[i])
        size -= half
    return found


@kernel
def _interpolate(knots: Array, images: Array, points: Array) -> tuple[Array, Array]:
    """Return the lowest and highest image of each point; they differ where a knot is doubled."""
    found = _segments(knots, points)
    low, high = np.empty(len(points)), np.empty(len(points))
    for i in range(len(points)):
        j, point = found[i], points[i]
        if point >= knots[j + 1] and knots[j + 1] > knots[j]:
            doubled = j + 2 < len(knots) and knots[j + 2] == point
            low[i], high[i] = images[j + 1], images[j + 1 + doubled]
        elif knots[j + 1] == knots[j]:
            low[i], high[i] = images[j], images[j + 1]
        else:
            share = max(point - knots[j], 0.0) / (knots[j + 1] - knots[j])
            low[i] = high[i] = images[j] + share * (images[j + 1] - images[j])
    return low, high


@kernel
def _class_bounds(latent: Latent, locations: Array, classes: Array) -> tuple[Array, Array]:
    """Return the scores, under the base distribution, at which each row's given class begins and ends."""
    cuts, tied = latent.cuts, len(latent.noise_shares) > 0
    bounds = np.empty(2 * len(classes))
    for i in range(len(classes)):
        shift = locations[i] if tied else 0.0
        bounds[i], bounds[len(classes) + i] = cuts[classes[i]] - shift, cuts[classes[i] + 1] - shift
    if tied:
        bounds = _interpolate(latent.noise, latent.noise_logits, bounds)[0]
    return bounds[: len(classes)], bounds[len(classes) :]


@kernel
def _scores(latent: Latent, place: Array, chances: Array, values: Array, draws: Array) -> Array:
    """Return the score of each value under its row's distribution."""
    cuts, tied = latent.cuts, len(latent.noise_shares) > 0
    low, high = _interpolate(latent.values, latent.positions, values)
    for i in range(len(values)):
        low[i], high[i] = (low[i] - place[0, i]) / place[1, i], (high[i] - place[0, i]) / place[1, i]
    scores = _interpolate(latent.noise, latent.noise_logits, low)[0]
    if tied:
        high = _interpolate(latent.noise, latent.noise_logits, high)[0]
        for i in range(len(values)):
            if high[i] > scores[i]:
                scores[i] = _logit_between(scores[i], high[i], draws[i])
    if len(cuts) == 2:
        return scores
    cores = np.empty(len(values))
    for i in range(len(values)):
        cores[i] = min(max(scores[i], -_TAIL), _TAIL)
    points = _interpolate(latent.noise_logits, latent.noise, cores)[0] if tied else cores.copy()
    for i in range(len(values) if tied else 0):
        points[i] += place[0, i]
    classes = _segments(cuts, points)
    floors, ceilings = _class_bounds(latent, place[0], classes)
    for i in range(len(values)):
        below = above = 0.0
        for k in range(len(cuts) - 1):
            below += chances[i, k] * (k < classes[i])
            above += chances[i, k] * (k > classes[i])
        floor, own = _expit(floors[i]), chances[i, classes[i]]
        share = min(max((_expit(cores[i]) - floor) / max(_expit(ceilings[i]) - floor, 1e-300), 0.0), 1.0)
        odds = max(below + share * own, 1e-14) / max(above + (1.0 - share) * own, 1e-14)
        scores[i] += math.log(odds) - cores[i]
    return scores


@kernel
def _values(latent: Latent, place: Array, chances: Array, scores: Array) -> Array:
    """Return the value at each score of its row's distribution: the inverse of `_scores`."""
    n_classes, points = len(latent.cuts) - 1, scores.copy()
    if n_classes > 1:
        classes, shares = np.empty(len(scores), np.int64), np.empty(len(scores))
        for i in range(len(scores)):
            core, whole = min(max(scores[i], -_TAIL), _TAIL), 0.0
            for k in range(n_classes):
                whole += chances[i, k]
            own, left = 0, _expit(core) * whole
            while own < n_classes - 1 and left > chances[i, own]:
                left -= chances[i, own]
                own += 1
            classes[i], shares[i] = own, min(left / max(chances[i, own], 1e-300), 1.0)
            points[i] -= core
        floors, ceilings = _class_bounds(latent, place[0], classes)
        for i in range(len(scores)):
            points[i] += _logit_between(floors[i], ceilings[i], shares[i])
    points = _interpolate(latent.noise_logits, latent.noise, points)[0]
    for i in range(len(points)):
        points[i] = place[0, i] + place[1, i] * points[i]
    return _interpolate(latent.positions, latent.values, points)[0]


@kernel
def _switch(source: Array, target: Array, levels: Array, draws: Array) -> Array:
    """Keep level k with probability min(1, q_k / p_k), or else draw one from (q - p)+."""
    twins = levels.copy()
    for i in range(len(levels)):
        own = int(levels[i])
        keep = (target[i, own] + 1e-30) / (source[i, own] + 1e-30)
        if draws[i] < keep:
            continue
        surplus = 0.0
        for k in range(source.shape[1]):
            surplus += max(target[i, k] - source[i, k], 0.0)
        left = (draws[i] - keep) / (1.0 - keep) * surplus
        for k in range(source.shape[1]):
            if target[i, k] > source[i, k] and left >= 0.0:
                twins[i] = k
                left -= target[i, k] - source[i, k]
    return twins


@kernel
def carry(
    model: Model,
    task: int,
    X: Array,
    groups: Array,
    target_X: Array,
    target_groups: Array,
    folds: Array,
    values: Array,
    draws: Array,
) -> Array:
    """Return, for (n,) float64 values and draws, what the task names.

    RANK gives each value's score, and QUANTILE the value at each score. MOVE does the first under the
    observed conditions and the second under the target's. SWITCH is the coupling for nominal levels.
    """
    results = np.empty(len(values))
    for start in range(0, len(values), BLOCK):
        stop = min(start + BLOCK, len(values))
        block = values[start:stop]
        place, chances = _describe_block(model, X, groups, folds, start, stop)
        if task == RANK:
            block = _scores(model.latent, place, chances, block, draws[start:stop])
        elif task == QUANTILE:
            block = _values(model.latent, place, chances, block)
        else:
            new_place, new_chances = _describe_block(model, target_X, target_groups, folds, start, stop)
            if task == SWITCH:
                block = _switch(chances, new_chances, block, draws[start:stop])
            else:
                scores = _scores(model.latent, place, chances, block, draws[start:stop])
                block = _values(model.latent, new_place, new_chances, scores)
                # The same distribution must give the same value, without the round trip's rounding.
                for i in range(stop - start):
                    same = place[0, i] == new_place[0, i] and place[1, i] == new_place[1, i]
                    for k in range(chances.shape[1] if same else 0):
                        same &= chances[i, k] == new_chances[i, k]
                    if same:
                        block[i] = values[start + i]
        for i in range(stop - start):
            results[start + i] = block[i]
    return results
