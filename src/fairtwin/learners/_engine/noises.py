"""The shapes that a tied variable's latent noise may take, and the choice between them.

The shape decides how far the tails move when the middle does. Counts, for one, mostly grow by a factor,
which the logistic shape understates at the top.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from fairtwin.learners._engine.ordinal_kernels import log_likelihood
from fairtwin.learners._engine.parts import FAR, GRID

_TAIL = 7.0  # Beyond this logit every shape goes on as an exponential, so that no row is impossible.
_STRETCHES = np.array([0.9, 1.0, 1.1])
_BINS = 48
_QUANTILES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "logistic": logit,
    "normal": ndtri,
    "least extreme": lambda ranks: np.log(-np.log1p(-ranks)),
    "greatest extreme": lambda ranks: -np.log(-np.log(ranks)),
}


class Noise(NamedTuple):
    """A distribution with the logistic's median and its spread between the deciles."""

    knots: np.ndarray
    logits: np.ndarray  # The logit of the distribution function at the knots.
    shares: np.ndarray  # The distribution function on the grid.
    tails: tuple[float, float]  # Where the exponential tails begin.


@cache
def noise(name: str = "logistic") -> Noise:
    """Tabulate one shape."""
    logits = np.linspace(-_TAIL, _TAIL, 14 * 256 + 1)
    low, middle, high = _QUANTILES[name](np.array([0.1, 0.5, 0.9]))
    points = (_QUANTILES[name](expit(logits)) - middle) * 2 * logit(0.9) / (high - low)
    slopes = np.diff(logits)[[0, -1]] / np.diff(points)[[0, -1]]
    points = np.r_[points[0] - 2 * FAR, points, points[-1] + 2 * FAR]
    logits = np.r_[-_TAIL - 2 * FAR * slopes[0], logits, _TAIL + 2 * FAR * slopes[1]]
    kept = [0, -1] if name == "logistic" else [0, *range(1, len(points) - 1, 128), -1]
    return Noise(points[kept], logits[kept], expit(np.interp(GRID, points, logits)), (points[1], points[-2]))


def best_noise(locations: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> tuple[Noise, float]:
    """Return the likeliest shape for rows at these marginal ranks, and the factor it wants on locations."""
    least, step = locations.min(), np.ptp(locations) / (_BINS - 1) + 1e-9
    bins = np.rint((locations - least) / step).astype(np.intp)
    classes = (3 * (np.clip(logit(ranks), -_TAIL, _TAIL) + _TAIL)).astype(np.intp)
    counts = np.bincount(bins * _BINS + classes, weights, _BINS**2).reshape(_BINS, _BINS)
    counts = np.ascontiguousarray(counts[:, counts.any(axis=0)])
    centres = np.bincount(bins, weights * locations, _BINS) / np.maximum(counts.sum(axis=1), 1e-300)
    centres, counts = centres[counts.any(axis=1)], counts[counts.any(axis=1)]
    best, best_gain = (noise(), 1.0), -np.inf
    for name in _QUANTILES:
        less, same, more = (log_likelihood(noise(name).shares, s * centres, counts) for s in _STRETCHES)
        slope, curvature = (more - less) / 2, max(2 * same - less - more, 1e-9)
        steps = np.clip(slope / curvature, -3, 3)
        gain = same + steps * slope - steps**2 * curvature / 2 + (name == "logistic")
        if gain > best_gain:
            best, best_gain = (noise(name), 1 + 0.1 * steps), gain
    return best
