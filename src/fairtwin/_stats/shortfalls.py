"""How far people are behind their twins, how much of that is owed, and what it costs to make up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri, stdtrit

from fairtwin._stats.estimates import UPPER_TAIL, Estimate, Sampling

SLIGHT = 0.005  # A shortfall below this share of the amount counts only if it is sure.
LIKELY, SURE = 1.0, float(ndtri(UPPER_TAIL))  # In standard errors.
_POCKET = 3.6  # One person shows that their group is behind only by far, because there are many to look at.
_CELLS_AT_ONCE = 2_000_000


class Errors(NamedTuple):
    """Each person's figure is `centres + loadings @ e`, for a normal e with mean zero and this covariance."""

    centres: np.ndarray  # (n,)
    loadings: sparse.csr_array  # (n, B)
    covariance: Any  # (B, B), dense or sparse

    @classmethod
    def none(cls, centres: np.ndarray) -> Self:
        return cls(centres, sparse.csr_array((len(centres), 1)), np.zeros((1, 1)))

    @classmethod
    def drawn(cls, centres: np.ndarray, draws: np.ndarray) -> Self:
        """From (draws, n) of the error, widened as for Student's interval. With no draw, it is unknown."""
        if not (count := len(draws)):
            return cls(centres, sparse.csr_array(np.ones((len(centres), 1))), np.full((1, 1), np.nan))
        return cls(
            centres,
            sparse.csr_array(draws.T),
            np.eye(count) * (stdtrit(count, UPPER_TAIL) / SURE) ** 2 / count,
        )

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(centres=self.centres[rows], loadings=self.loadings[rows])

    def placed(self, rows: np.ndarray, count: int) -> Self:
        """Return these as the rising `rows` of so many people. The others have no error."""
        centres, loads = np.bincount(rows, self.centres, count), self.loadings
        starts = np.r_[0, np.bincount(rows, np.diff(loads.indptr), count).cumsum()].astype(loads.indptr.dtype)
        return self._replace(
            centres=centres,
            loadings=sparse.csr_array((loads.data, loads.indices, starts), (count, loads.shape[1])),
        )

    def of_people(self) -> np.ndarray:
        """Return each person's standard error."""
        step = _CELLS_AT_ONCE // self.loadings.shape[1] + 1
        parts = (self.loadings[start : start + step] for start in range(0, len(self.centres), step))
        variances = [part.multiply(part @ self.covariance).sum(axis=1) for part in parts]
        return np.sqrt(np.concatenate([[], *variances]).clip(0))

    def of_sums(self, weights: Any) -> np.ndarray:
        """Return the standard error of each of the (sums, n) weighted sums."""
        loads = sparse.csr_array(weights @ self.loadings)
        return self._replace(centres=np.zeros(loads.shape[0]), loadings=loads).of_people()

    @staticmethod
    def interval(values: Any, centres: Any, spreads: Any) -> Estimate:
        """Twins shrink an effect that the evidence hardly supports. Their interval holds both it and them."""
        return Estimate(
            values, np.minimum(centres - SURE * spreads, values), np.maximum(centres + SURE * spreads, values)
        )


def owed_part(
    own: np.ndarray, behind: np.ndarray, centres: np.ndarray, spreads: np.ndarray, pairs: int = 1
) -> np.ndarray:
    """Return what a remedy makes up: all of a sure shortfall, none of an unlikely one, and a part between.

    Error can only add to the sum of shortfalls, so noise must not count. The rule has no jump, so one row
    cannot switch other people's raises on or off. It is stricter the more `pairs` of groups are compared.
    """
    scores = np.minimum(behind, centres) / np.maximum(spreads, 1e-9 * np.abs(own) + 1e-300)
    scores -= ndtri(Sampling().among(pairs).tail) - SURE
    part = behind * np.clip((scores - LIKELY) / (SURE - LIKELY), 0, 1)
    return np.where((part > SLIGHT * np.abs(own)) | (scores > SURE), part, 0)


@dataclass(frozen=True)
class Shortfalls:
    """Each person's amount, such as their pay, and their twin's less their own: NaN without a twin."""

    own: np.ndarray
    estimate: np.ndarray
    errors: Errors
    groups: np.ndarray  # The baseline's is 0.
    weights: np.ndarray
    refitted: bool = False  # The errors are from refits, of a learner that may take any noise for an effect.

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the people of independent fits, one after another."""
        if len(parts) == 1:
            return parts[0]
        centres, *matrices = zip(*(part.errors for part in parts), strict=True)
        errors = Errors(
            np.concatenate(centres), *(sparse.csr_array(sparse.block_diag(one)) for one in matrices)
        )
        arrays = (
            np.concatenate([getattr(one, name) for one in parts])
            for name in ("own", "estimate", "groups", "weights")
        )
        own, estimate, groups, weights = arrays
        return cls(own, estimate, errors, groups, weights)

    @property
    def twins(self) -> np.ndarray:
        return self.own + self.estimate

    def times(self, factor: float) -> Self:
        """Return the same in another unit."""
        errors = Errors(self.errors.centres * factor, self.errors.loadings * factor, self.errors.covariance)
        return replace(self, own=self.own * factor, estimate=self.estimate * factor, errors=errors)

    def total(self, weights: Any) -> Estimate:
        """Return a weighted sum of the shortfalls, net of those who are ahead; or one for each sparse row."""
        value, centre = (weights @ np.nan_to_num(one) for one in (self.estimate, self.errors.centres))
        spread = (
            self.errors.of_sums(weights) if weights.ndim > 1 else self.errors.of_sums(weights[None] * 1.0)[0]
        )
        return Errors.interval(value, centre, spread)

    def gap(self, weights: Any, paid: np.ndarray | None = None) -> Estimate:
        """Return how much less than their twins these people get, in percent of the twins' pay."""
        if not weights.sum():
            return Estimate()
        own, (behind, low, high) = weights @ self.own, self.total(weights)
        given, due = own if paid is None else weights @ paid, own + behind
        return Estimate(
            *(100 * (1 - given / due + (end - behind) * given / due**2) for end in (behind, low, high))
        )

    @cached_property
    def _spreads(self) -> np.ndarray:
        return self.errors.of_people()

    @cached_property
    def owed(self) -> np.ndarray:
        """The shortfalls that a remedy makes up."""
        owed = owed_part(self.own, self.estimate, self.errors.centres, self._spreads) * (self.weights > 0)
        for code in range(1, self.groups.max() + 1) if self.refitted else ():
            side = self.weights * (self.groups == code)
            pocket = self.estimate > np.maximum(_POCKET * self._spreads, SLIGHT * np.abs(self.own))
            owed[side > 0] *= self.total(side).low > 0 or pocket[side > 0].any()
        return owed

    def cost(self) -> Estimate:
        """Return the sum of what is owed. Its interval is that of all the true shortfalls above zero."""
        weights = self.weights * (self.groups > 0)
        value, net = self.owed @ weights, self.total(weights)
        if np.isnan(net.low):
            return Estimate(value)
        centres, spreads = np.nan_to_num(self.errors.centres), self._spreads + 1e-300
        scores = np.clip(centres, -40 * spreads, 40 * spreads) / spreads
        blurred = (centres * ndtr(scores) + spreads * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)) @ weights
        excess = blurred - np.maximum(centres, 0) @ weights  # What errors of this size add by themselves.
        low = max(self.total(weights * (self.owed > 0)).low - excess, net.low, 0)
        return Estimate(value, min(low, value), max(blurred + net.high - centres @ weights, value))
