"""Rising maps that carry one group's scores to a blend of other distributions.

A map is a (4, knots) array: rising scores, their shifts, and the ranks at which each score starts and ends.
Maps are part of the saved format.
"""

import numpy as np

_KNOTS = 2_000  # A rank is kept to within one part in this many.
_RATE_TOLERANCE = 1e-3
_MOST_STEPS = 200


class Quantiles:
    """The quantile function of weighted scores."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray) -> None:
        self.values, places = np.unique(scores, return_inverse=True)
        masses = np.bincount(places, weights) / weights.sum()
        self.ranks = np.r_[0, np.cumsum(masses)]
        self.integrals = np.r_[0, np.cumsum(masses * (self.values - self.values[0]))]

    def mean_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Average over spans of ranks, so that tied people share what their ranks are due."""
        area = np.interp(high, self.ranks, self.integrals) - np.interp(low, self.ranks, self.integrals)
        # The values at a span's ends bound its mean, which holds the order against rounding.
        ends = self.ranks[1:-1]
        least = self.values[np.searchsorted(ends, low, "right")]
        most = self.values[np.searchsorted(ends, high)]
        return np.clip(self.values[0] + area / np.maximum(high - low, 1e-300), least, np.maximum(least, most))

    def share_up_to(self, cuts: np.ndarray) -> np.ndarray:
        return self.ranks[np.searchsorted(self.values, cuts, "right")]

    def knots(self) -> np.ndarray:
        """Return a map that shifts nothing, with knots at evenly spaced ranks."""
        at = np.arange(len(self.values))
        if len(at) > _KNOTS:
            at = np.unique(np.r_[np.searchsorted(self.ranks[1:-1], np.linspace(0, 1, _KNOTS)), at[-1]])
        return np.array([self.values[at], np.zeros(len(at)), self.ranks[at], self.ranks[at + 1]])


class Sample:
    """(rows, draws, outputs) scores: each output's quantiles, and how often it is the highest."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray) -> None:
        flat, weights = scores.reshape(-1, scores.shape[2]), np.repeat(weights, scores.shape[1])
        self.quantiles = [Quantiles(column, weights) for column in flat.T]
        self.wins = _wins(flat, weights)


class Blend:
    """Learns the maps from (rows, outputs) scores to a mean of samples, whose shares must sum to one."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray) -> None:
        self._scores, self._weights = scores, weights
        self._maps = [Quantiles(column, weights).knots() for column in scores.T]
        self._wins = np.zeros(scores.shape[1])

    def add(self, sample: Sample, share: float) -> None:
        self._wins += share * sample.wins
        for knots, target in zip(self._maps, sample.quantiles, strict=True):
            knots[1] += share * (target.mean_between(*knots[2:]) - knots[0])

    def maps(self) -> list[np.ndarray]:
        """Return a map for each output, moved by constants so that the outputs win at the samples' rates."""
        offsets = _offsets(shifted(self._maps, self._scores, fading=False), self._weights, self._wins)
        return [knots + np.c_[[0, offset, 0, 0]] for knots, offset in zip(self._maps, offsets, strict=True)]


def shifted(maps: list[np.ndarray], scores: np.ndarray, *, fading: bool) -> np.ndarray:
    """Map (rows, outputs) scores. Beyond the knots a shift stays as it is, or fades to nothing at 0 and 1."""
    moved = scores.copy()
    for (knots, shifts, _, _), own, column in zip(maps, scores.T, moved.T, strict=True):
        shift = np.interp(own, knots, shifts)
        if fading:
            below, above = own < knots[0], own > knots[-1]
            shift[below] *= own[below] / knots[0]
            shift[above] *= (1 - own[above]) / (1 - knots[-1])
        column += shift
    return moved


def _wins(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(scores.argmax(axis=1), weights, scores.shape[1]) / weights.sum()


def _offsets(scores: np.ndarray, weights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Correct the output whose rate is furthest off, again and again. Ties may put a rate out of reach."""
    offsets = best = np.zeros(len(wanted))
    least = np.inf
    for _ in range(_MOST_STEPS):
        moved = scores + offsets
        errors = np.abs(_wins(moved, weights) - wanted)
        if errors.sum() < least:
            best, least = offsets, errors.sum()
        if errors.max() < _RATE_TOLERANCE:
            break
        for output in np.argsort(-errors):
            leads = Quantiles(moved[:, output] - np.delete(moved, output, axis=1).max(axis=1), weights)
            losers = np.abs(leads.ranks - (1 - wanted[output])).argmin()
            if losers != np.searchsorted(leads.values, 0):
                around = np.r_[leads.values[0] - 1e-6, leads.values, leads.values[-1] + 1e-6]
                offsets = offsets - around[losers : losers + 2].mean() * (np.arange(len(wanted)) == output)
                break
        else:
            break
    return best
