"""How far people are behind their twins, how much of that is owed, and what it costs to make up."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fairtwin._stats.estimates import Estimate
from fairtwin._stats.resampling import margin

SLIGHT = 0.005  # A shortfall below this share of the amount counts only if it is sure.
_POCKET_TAIL = 0.9995  # Stricter than a 95% interval, because there are many places to look.


@dataclass(frozen=True)
class Shortfalls:
    """Each person's amount, such as their pay, and their twin's less their own: NaN without a twin."""

    own: np.ndarray
    estimate: np.ndarray
    errors: np.ndarray  # (draws, people): draws of the estimate's error.
    groups: np.ndarray  # The baseline's is 0.
    weights: np.ndarray

    @property
    def twins(self) -> np.ndarray:
        return self.own + self.estimate

    def times(self, factor: np.ndarray | float) -> Self:
        """Return the same in another unit."""
        return replace(
            self, own=self.own * factor, estimate=self.estimate * factor, errors=self.errors * factor
        )

    @cached_property
    def margins(self) -> np.ndarray:
        """Half of each person's 95% interval."""
        return margin(self.errors)

    def total(self, weights: np.ndarray) -> Estimate:
        """Return a weighted sum of the shortfalls, net of those who are ahead."""
        people = np.flatnonzero(weights)
        slips = self.errors[:, people] @ weights[people]
        return Estimate.around(self.estimate[people] @ weights[people], float(margin(slips)))

    def gap(self, weights: np.ndarray, paid: np.ndarray | None = None) -> Estimate:
        """Return how much less than their twins these people get, in percent of the twins' pay."""
        (behind, _, high), given = self.total(weights), (self.own if paid is None else paid) @ weights
        due = self.own @ weights + behind
        return Estimate.around(100 * (due - given) / due, 100 * (high - behind) * given / due**2)

    @cached_property
    def evidence(self) -> list[bool]:
        """For each group, whether it or some part of it is behind its twins beyond chance."""
        in_pocket = self.estimate > np.maximum(margin(self.errors, _POCKET_TAIL), SLIGHT * np.abs(self.own))
        sides = (self.weights * (self.groups == code) for code in range(1, self.groups.max() + 1))
        return [False] + [bool(self.total(side).low > 0 or in_pocket[side > 0].any()) for side in sides]

    @cached_property
    def owed(self) -> np.ndarray:
        """The shortfalls that a remedy makes up. Error can only add to their sum, so noise must not count."""
        counts = self.estimate > np.minimum(self.margins, SLIGHT * np.abs(self.own))
        return np.where(np.array(self.evidence)[self.groups] & counts & (self.weights > 0), self.estimate, 0)

    def cost(self) -> Estimate:
        """Return the sum of what is owed. Its interval is that of all the true shortfalls above zero."""
        weights = self.weights * (self.groups > 0)
        value, net = self.owed @ weights, self.total(weights)
        if np.isnan(net.low):
            return Estimate(value)
        behind = np.nan_to_num(self.estimate)
        blurred = np.mean(
            [np.maximum(behind + error, 0) @ weights for error in (*self.errors, *-self.errors)]
        )
        excess = blurred - np.maximum(behind, 0) @ weights  # What errors of this size add by themselves.
        low = max(self.total(weights * (self.owed > 0)).low - excess, net.low, 0)
        return Estimate(value, min(low, value), blurred + net.high - net.value)
