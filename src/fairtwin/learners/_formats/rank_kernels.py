"""Kernels between values and their conditional quantiles, given each row's place and class chances.

`place` is (2 or more, n): locations, then spreads. `chances` is (n, padded K) float32.
A "score" is the logit of a conditional quantile, which keeps its precision far into the tails.
Saved models of every format rely on this arithmetic, so it must not change.
"""

import numpy as np

from fairtwin._jit import kernel
from fairtwin.learners._formats.parts import LANES, REACH, STEPS, Latent

Array = np.ndarray
_TAIL = 15.0  # Scores beyond this are corrected as if they were here, and keep their excess.


@kernel
def base_chances(latent: Latent, locations: Array) -> Array:
    """Return the (rows, padded K) float32 class probabilities of the base distribution."""
    cuts, shares = latent.cuts, latent.noise_shares
    classes = len(cuts) - 1
    width = (classes + LANES - 1) // LANES * LANES
    chances = np.zeros((len(locations), width), np.float32)
    for i in range(len(locations)):
        if i and (not len(shares) or locations[i] == locations[i - 1]):
            for k in range(width):
                chances[i, k] = chances[i - 1, k]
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
def normalise(chances: Array) -> None:
    """Divide each row by its sum, which is taken in eight lanes and then in one fixed order."""
    parts, scales = chances.reshape(len(chances), -1, LANES), np.empty(len(chances), np.float32)
    for i in range(len(chances)):
        a = b = c = d = e = f = g = h = np.float32(0.0)
        for k in range(parts.shape[1]):
            a, b, c, d = a + parts[i, k, 0], b + parts[i, k, 1], c + parts[i, k, 2], d + parts[i, k, 3]
            e, f, g, h = e + parts[i, k, 4], f + parts[i, k, 5], g + parts[i, k, 6], h + parts[i, k, 7]
        scales[i] = np.float32(1.0) / (((a + e) + (c + g)) + ((b + f) + (d + h)))
    for i in range(len(chances)):
        scale = scales[i]
        for k in range(chances.shape[1]):
            chances[i, k] *= scale


@kernel
def _expit(score: float) -> float:
    return 1.0 / (1.0 + np.exp(-score))


@kernel
def _logit_between(low: float, high: float, share: float) -> float:
    """Return the score that lies `share` of the probability from score `low` to score `high`."""
    below = _expit(low)
    chance = below + share * (_expit(high) - below)
    return min(max(np.log(chance / (1.0 - chance)), low), high)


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
def interpolate(knots: Array, images: Array, points: Array) -> tuple[Array, Array]:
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
        bounds = interpolate(latent.noise, latent.noise_logits, bounds)[0]
    return bounds[: len(classes)], bounds[len(classes) :]


@kernel
def to_scores(latent: Latent, place: Array, chances: Array, values: Array, draws: Array) -> Array:
    """Return the score of each value under its row's distribution."""
    cuts, tied = latent.cuts, len(latent.noise_shares) > 0
    low, high = interpolate(latent.values, latent.positions, values)
    for i in range(len(values)):
        low[i], high[i] = (low[i] - place[0, i]) / place[1, i], (high[i] - place[0, i]) / place[1, i]
    scores = interpolate(latent.noise, latent.noise_logits, low)[0]
    if tied:
        high = interpolate(latent.noise, latent.noise_logits, high)[0]
        for i in range(len(values)):
            if high[i] > scores[i]:
                scores[i] = _logit_between(scores[i], high[i], draws[i])
    if len(cuts) == 2:
        return scores
    cores = np.empty(len(values))
    for i in range(len(values)):
        cores[i] = min(max(scores[i], -_TAIL), _TAIL)
    points = interpolate(latent.noise_logits, latent.noise, cores)[0] if tied else cores.copy()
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
        scores[i] += np.log(odds) - cores[i]
    return scores


@kernel
def to_values(latent: Latent, place: Array, chances: Array, scores: Array) -> Array:
    """Return the value at each score of its row's distribution: the inverse of `to_scores`."""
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
    points = interpolate(latent.noise_logits, latent.noise, points)[0]
    for i in range(len(points)):
        points[i] = place[0, i] + place[1, i] * points[i]
    return interpolate(latent.positions, latent.values, points)[0]


@kernel
def switch(source: Array, target: Array, levels: Array, draws: Array) -> Array:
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
