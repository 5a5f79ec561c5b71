"""Kernels that apply a model to rows, a block at a time, so that a block's work stays in cache.

Throughout, X is (n, p) float64, and groups is (n,) int64. parts.py describes the models.
"""

import math

import numpy as np

from fairtwin._jit import kernel
from fairtwin.learners._formats.parts import (
    AMOUNT,
    LANES,
    LATENT,
    LEVEL,
    NUMBER,
    Features,
    Model,
    Sums,
    Tables,
)
from fairtwin.learners._formats.rank_kernels import (
    base_chances,
    interpolate,
    normalise,
    switch,
    to_scores,
    to_values,
)

Array = np.ndarray
BLOCK = 256
RANK, QUANTILE, MOVE, SWITCH = range(4)
_MOST_LOG = 30.0  # Of a spread or a share.


@kernel
def evaluate_terms(inputs: Array, ramps: Array, X: Array, start: int, extra: Array) -> Array:
    """Return the (T, len(extra)) values of terms for the rows from `start` on. `extra` is input p."""
    size = len(extra)
    terms = np.empty((len(inputs), size))
    column = np.empty(size)
    loaded = -1
    for t in range(len(inputs)):
        for side in range(2 if inputs[t, 1] >= 0 else 1):
            if inputs[t, side] != loaded:
                loaded = inputs[t, side]
                for i in range(size):
                    column[i] = X[start + i, loaded] if loaded < X.shape[1] else extra[i]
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
def encode(features: Features, X: Array, start: int, stop: int) -> Array:
    """Return the (F, stop - start) uint32 cells of some rows."""
    specs, edges, lookups = features
    size = stop - start
    cells, column = np.zeros((len(specs), size), np.uint32), np.empty(size)
    for f in range(len(specs)):
        kind, first, second, stride, at = specs[f, 0], specs[f, 1], specs[f, 2], specs[f, 3], specs[f, 4]
        if kind == LEVEL:
            for i in range(size):
                x = X[start + i, first]
                cells[f, i] = lookups[at + (int(x) + 1 if x >= 0 else 0)]
        elif kind != NUMBER:
            for i in range(size):
                cells[f, i] = lookups[at + cells[first, i] * stride + cells[second, i]]
        elif at < specs[f, 5]:
            for i in range(size):
                column[i] = X[start + i, first]
            for e in range(at, specs[f, 5]):
                edge = edges[e]
                for i in range(size):
                    cells[f, i] += np.uint32(column[i] > edge)
    return cells


@kernel
def _add_up(sums: Sums, X: Array, start: int, extra: Array, cells: Array, groups: Array) -> Array:
    """Return the two parts, (2, len(extra)), for the rows from `start` on."""
    inputs, ramps, tables, coefficients = sums
    size, last = len(extra), coefficients.shape[2] - 1
    results, own, alike = np.zeros((2, size)), np.empty(size, np.uint32), True
    for i in range(size):
        own[i] = min(groups[start + i], last)
        alike &= own[i] == own[0]
    terms = evaluate_terms(inputs, ramps, X, start, extra)
    for part in range(len(coefficients)):
        for i in range(size):
            results[part, i] = coefficients[part, 0, own[i]]
        for t in range(len(terms)):
            coefficient = coefficients[part, 1 + t, own[0]]
            if not alike:
                for i in range(size):
                    results[part, i] += coefficients[part, 1 + t, own[i]] * terms[t, i]
            elif coefficient != 0.0:
                for i in range(size):
                    results[part, i] += coefficient * terms[t, i]
        for j in range(len(tables)):
            feature, first = tables[j, 0], np.uint32(tables[j, 1])
            for i in range(size):
                results[part, i] += coefficients[part, first + cells[feature, i], own[i]]
    return results


@kernel
def _apply_tables(part: Tables, cells: Array, groups: Array, start: int, chances: Array) -> None:
    tables, factors = part
    count, width = factors.shape[1], chances.shape[1]
    for j in range(len(tables)):
        feature, first = tables[j, 0], tables[j, 1]
        for i in range(len(chances)):
            own = min(groups[start + i], count - 1)
            at = first + cells[feature, i]
            for k in range(width):
                chances[i, k] *= factors[at, own, k]
        if j % 4 == 3 or j == len(tables) - 1:  # A long product would leave float32's range.
            normalise(chances)


@kernel
def _describe_block(model: Model, X: Array, groups: Array, start: int, stop: int) -> tuple[Array, Array]:
    """As `describe`, but a place also holds the shared location and the cell of the model's ranges."""
    cells, place = encode(model.features, X, start, stop), np.zeros((5, stop - start))
    shared = _add_up(model.shared, X, start, place[0], cells, groups)
    own = _add_up(model.own, X, start, shared[0], cells, groups)
    shifted = 0 if model.bounds.scale[0] == LATENT else 2
    for i in range(stop - start):
        log_spread = min(max(shared[1, i] + own[1, i], -_MOST_LOG), _MOST_LOG)
        place[0, i], place[1, i] = shared[0, i], math.exp(log_spread) if log_spread else 1.0
        place[shifted, i] += own[0, i]
    for i in range(stop - start if len(model.ranges.feature) else 0):
        place[3, i], place[4, i] = shared[0, i], cells[model.ranges.feature[0], i]
    chances = base_chances(model.latent, place[0])
    _apply_tables(model.shared_tables, cells, groups, start, chances)
    _apply_tables(model.own_tables, cells, groups, start, chances)
    return place, chances


@kernel
def describe(model: Model, X: Array, groups: Array) -> tuple[Array, Array]:
    """Return each row's place, (3, n), and class chances, (n, padded K) float32.

    A place is a location, a spread, and the group's shift if that is not part of the location.
    """
    width = (len(model.latent.cuts) + LANES - 2) // LANES * LANES
    place, chances = np.empty((3, len(X))), np.empty((len(X), width), np.float32)
    for start in range(0, len(X), BLOCK):
        block_place, block = _describe_block(model, X, groups, start, min(start + BLOCK, len(X)))
        for part in range(3):
            for i in range(len(block)):
                place[part, start + i] = block_place[part, i]
        for i in range(len(block)):
            for k in range(width):
                chances[start + i, k] = block[i, k]
    return place, chances


@kernel
def _shifted(scale: int, value: float, shift: float) -> float:
    if scale == AMOUNT or not shift:
        return value + shift
    return value * math.exp(min(max(shift, -_MOST_LOG), _MOST_LOG))


@kernel
def _plain_twin(model: Model, value: float, own: float, new: float, distance: float, side: int) -> float:
    """Swap one shift for another, and move by a distance on the latent scale, from one side of a tie."""
    scale, latent = model.bounds.scale[0], model.latent
    if scale == LATENT:
        distance, own, new = distance + new - own, 0.0, 0.0
    if not distance:
        return _shifted(scale, value, new - own)
    position = interpolate(latent.values, latent.positions, np.full(1, _shifted(scale, value, -own)))[side]
    position[0] += distance
    return _shifted(scale, interpolate(latent.positions, latent.values, position)[0][0], new)


@kernel
def carry(
    model: Model,
    task: int,
    X: Array,
    groups: Array,
    target_X: Array,
    target_groups: Array,
    values: Array,
    draws: Array,
) -> Array:
    """Return, for (n,) float64 values and draws, what the task names.

    RANK gives each value's score, and QUANTILE the value at each score. MOVE does the first under the
    observed conditions and the second under the target's. SWITCH is the coupling for nominal levels.
    """
    results, scale, limits = np.empty(len(values)), model.bounds.scale[0], model.bounds.limits
    _, ends, shifts = model.ranges
    for start in range(0, len(values), BLOCK):
        stop = min(start + BLOCK, len(values))
        block = values[start:stop].copy()
        place, chances = new_place, new_chances = _describe_block(model, X, groups, start, stop)
        if task >= MOVE:
            new_place, new_chances = _describe_block(model, target_X, target_groups, start, stop)
        if task == SWITCH:
            block = switch(chances, new_chances, block, draws[start:stop])
        elif task != QUANTILE:
            for i in range(stop - start):
                block[i] = _shifted(scale, block[i], -place[2, i])
            block = to_scores(model.latent, place, chances, block, draws[start:stop])
        if task in (QUANTILE, MOVE):
            block = to_values(model.latent, new_place, new_chances, block)
            for i in range(stop - start):
                block[i] = _shifted(scale, block[i], new_place[2, i])
        for i in range(stop - start if task == MOVE else 0):
            value, group = values[start + i], target_groups[start + i]
            same = place[0, i] == new_place[0, i] and place[1, i] == new_place[1, i]
            for k in range(chances.shape[1] if same else 0):
                same &= chances[i, k] == new_chances[i, k]
            if same:  # The round trip would only add rounding.
                block[i] = _shifted(scale, value, new_place[2, i] - place[2, i])
            if len(ends):
                cell, new_cell = int(place[4, i]), int(new_place[4, i])
                side = int(block[i] > ends[new_cell, group, 1])
                if side or block[i] < ends[new_cell, group, 0]:
                    own, new = shifts[cell, groups[start + i], side], shifts[new_cell, group, side]
                    plain = _plain_twin(model, value, own, new, new_place[3, i] - place[3, i], side)
                    end = ends[new_cell, group, side]
                    block[i] = min(block[i], max(end, plain)) if side else max(block[i], min(end, plain))
            low, high, margin = limits[group, 0], limits[group, 1], limits[group, 2]
            block[i] = min(max(block[i], min(low, value) - margin), max(high, value) + margin)
        for i in range(stop - start):
            results[start + i] = block[i]
    return results
