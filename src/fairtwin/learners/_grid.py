"""A whole distribution from a few of its quantiles.

Positions in a distribution are held as normal scores, which keep their precision far into the tails.
Between two quantiles, and beyond the outermost, the value is linear in the score.
"""

import numpy as np
from scipy.special import ndtr, ndtri

OUTERMOST = 2.25
SCORES = np.linspace(-OUTERMOST, OUTERMOST, 19)
LEVELS = ndtr(SCORES)
FAR = 5.0  # Beyond this score ranks approach 0 and 1 slowly, so that they stay distinct in float64.
_TAIL = 4  # A tail's slope is taken over this many steps of the grid.


def to_ranks(scores: np.ndarray) -> np.ndarray:
    near = np.clip(scores, -FAR, FAR)
    return ndtr(near + np.sign(scores) * np.log1p(np.abs(scores - near)))


def to_scores(ranks: np.ndarray) -> np.ndarray:
    scores = ndtri(np.clip(ranks, 2.0**-53, 1 - 2.0**-53))
    near = np.clip(scores, -FAR, FAR)
    return near + np.sign(scores) * np.expm1(np.abs(scores - near))


def tail_slopes(quantiles: np.ndarray) -> np.ndarray:
    """Return the (n, 2) rise for each unit of score in the lower and the upper tail."""
    rise = quantiles[:, [_TAIL, -1]] - quantiles[:, [0, -1 - _TAIL]]
    return rise / (SCORES[_TAIL] - SCORES[0])


class Curves:
    """One quantile function for each row, from (n, len(LEVELS)) sorted quantiles."""

    def __init__(self, quantiles: np.ndarray, least_slopes: np.ndarray) -> None:
        self.quantiles = quantiles
        # Where a learner's quantiles nearly meet, an ordinary value would otherwise get an absurd score.
        self.lower, self.upper = np.maximum(tail_slopes(quantiles), least_slopes).T

    def score(self, points: np.ndarray) -> np.ndarray:
        first, last = self.quantiles[:, 0], self.quantiles[:, -1]
        step = (self.quantiles[:, 1:-1] <= points[:, None]).sum(axis=1)
        left, right = self._ends(step)
        share = (np.clip(points, left, right) - left) / np.where(right > left, right - left, 1.0)
        inside = SCORES[step] + share * (SCORES[step + 1] - SCORES[step])
        inside = np.where(points >= last, OUTERMOST + (points - last) / self.upper, inside)
        return np.where(points < first, -OUTERMOST + (points - first) / self.lower, inside)

    def point(self, scores: np.ndarray) -> np.ndarray:
        near = np.clip(scores, -OUTERMOST, OUTERMOST)
        step = np.searchsorted(SCORES[1:-1], near, side="right")
        left, right = self._ends(step)
        share = (near - SCORES[step]) / (SCORES[step + 1] - SCORES[step])
        inside = np.minimum(left + share * (right - left), right)
        return inside + (scores - near) * np.where(scores < 0, self.lower, self.upper)

    def _ends(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(len(step))
        return self.quantiles[rows, step], self.quantiles[rows, step + 1]
