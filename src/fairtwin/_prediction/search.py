"""The search for models that close a gap and never see the group. docs/prediction.md gives the method.

Every model is a sum of `Part`s with weights of zero or more, and each part is the user's estimator. So the
sum keeps that estimator's monotone constraints. Scores are turned so that higher is better for the person.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from fairtwin._limits import TINY_GROUP
from fairtwin._prediction.deciding import cut_at, group_means
from fairtwin._stats.estimates import Estimate, Sampling, difference, share_difference

FOLDS = 3
REPORTED = 0  # The fold that has no say in the choice of a model.
STRENGTHS = tuple(tenths / 10 for tenths in range(11))
_NEARLY = 0.02  # Of the gap. Decisions move in steps, so a target is met only to within this.
_MOST_LIFT = 100.0  # Times the weight of the plain model, which then has no say left.
_MOST_DROPPED = 3
_ROUNDS = 3


class Part(NamedTuple):
    """One way to train the estimator: "plain", on "twins", or as a family does for one group."""

    way: str = "plain"
    group: int = 0
    dropped: tuple[str, ...] = ()


class Candidate(NamedTuple):
    family: str
    parts: dict[Part, float]
    closed: float = 0.0  # The share of the unaccepted gap, on the rows that choose.
    loss: float = 0.0


@dataclass(eq=False)
class Search:
    """Tries models on out-of-fold scores. A gap is a group's mean decision less the baseline's."""

    scored: Callable[[Part], np.ndarray]
    real: np.ndarray  # Whether each outcome was favourable or, for a regressor, the outcome itself.
    groups: np.ndarray
    weights: np.ndarray | None
    folds: np.ndarray
    sampling: Sampling
    persons: np.ndarray
    rate: float | None  # Without one, a regressor's prediction is itself the decision.
    count: int  # Of groups.
    plain_parity: bool

    def __post_init__(self) -> None:
        self.scored, self.classifies = cache(self.scored), self.real.dtype == bool
        self._held = [np.flatnonzero(self.folds == fold) for fold in range(FOLDS)]
        self._choosing = (self.folds != REPORTED) * (1.0 if self.weights is None else self.weights)
        self._sizes = np.bincount(self.groups + 1, self._choosing, self.count + 1)[1:]
        plain = self.decided(self.scored(Part()))
        twins = np.zeros(len(plain)) if self.plain_parity else self.decided(self.scored(Part("twins")))
        self.accepted = group_means(twins, self.groups, self.weights, self.count)
        self.accepted -= self.accepted[0]
        # A gap may lie anywhere from none to the accepted one. No model is asked to widen it.
        self._band = np.sort([np.zeros(self.count), self._gaps(twins)], axis=0)
        self.unaccepted = [self._unaccepted(plain, group) for group in range(self.count)]
        self.clear = np.array([one.low * one.high > 0 for one in self.unaccepted])
        # A gap that chance could explain is not chased. It must only stay within chance.
        margins = np.nan_to_num([(one.high - one.low) / 2 for one in self.unaccepted], nan=np.inf)
        self._band += np.outer(
            [-1, 1], np.where(self.clear, 0, np.maximum(margins, abs(self._excess(plain))))
        )
        self._start, self._share = self._excess(plain), np.average(plain, weights=self.weights)
        self.tried = [Candidate("plain", {Part(): 1.0})]

    def run(self, families: Sequence[str], features: Sequence[str]) -> None:
        """Try each family, unless there is no gap to close."""
        for family in families if self._start.any() else ():
            for parts in self._dropping(features) if family == "dropping" else self._lifting(family):
                if (one := self._judged(family, parts)) and one.parts != self.tried[-1].parts:
                    self.tried.append(one)

    def best(self, strength: float) -> Candidate:
        """Return the most accurate model that closes this share of the gap, or else as much as any does."""
        goal = min(strength, max(one.closed for one in self.tried)) - _NEARLY
        return (
            self.tried[0]
            if goal <= 0
            else min((one for one in self.tried if one.closed >= goal), key=lambda one: one.loss)
        )

    def scores(self, parts: dict[Part, float]) -> np.ndarray:
        """Return a model's scores, moved so that their mean is the plain model's if they are numbers."""
        total = np.sum([weight * self.scored(part) for part, weight in parts.items()], axis=0)
        return total + self.offset(parts)

    def offset(self, parts: dict[Part, float]) -> float:
        if self.classifies:
            return 0.0
        means = {part: np.average(self.scored(part), weights=self.weights) for part in (Part(), *parts)}
        return means[Part()] - sum(weight * means[part] for part, weight in parts.items())

    def cuts(self, scores: np.ndarray) -> np.ndarray:
        """Return each fold's cut. A fold has models of its own, whose ties and scale differ from the rest."""
        assert self.rate is not None
        weights = (None if self.weights is None else self.weights[rows] for rows in self._held)
        return np.array(
            [cut_at(scores[rows], its, self.rate) for rows, its in zip(self._held, weights, strict=True)]
        )

    def decided(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.rate is None else (scores >= self.cuts(scores)[self.folds]) * 1.0

    def _gaps(self, decided: np.ndarray) -> np.ndarray:
        means = group_means(decided, self.groups, self._choosing, self.count)
        return np.nan_to_num(means - means[0])

    def _excess(self, decided: np.ndarray) -> np.ndarray:
        gaps = self._gaps(decided)
        return gaps - gaps.clip(*self._band)

    def _unaccepted(self, decided: np.ndarray, group: int) -> Estimate:
        """The plain model's gap beyond the accepted one. Nothing was chosen for it, so all rows count."""
        sides = [(self.groups == one) * (1.0 if self.weights is None else self.weights) for one in (group, 0)]
        compare = difference if self.rate is None else share_difference
        gap = compare(decided, sides[0], sides[1], self.sampling.among(self.count - 1))
        if not group or min(map(np.count_nonzero, sides)) < TINY_GROUP:
            gap = Estimate(gap.value)
        return Estimate(*np.subtract(gap, np.clip(gap.value, *sorted([0, self.accepted[group]]))))

    def _left(self, decided: np.ndarray) -> float:
        """The share of the unaccepted gap that stays, with each group counted by its size."""
        return abs(self._excess(decided)) @ self._sizes / (abs(self._start) @ self._sizes)

    def _judged(self, family: str, parts: dict[Part, float]) -> Candidate | None:
        """None if ties keep the model from the selection rate: to select everybody closes any gap."""
        decided = self.decided(scores := self.scores(parts))
        if (
            self.rate
            and abs(np.average(decided, weights=self.weights) - self.rate)
            > abs(self._share - self.rate) + _NEARLY
        ):
            return None
        errors = (decided if self.classifies else scores) - self.real
        return Candidate(
            family, parts, 1 - self._left(decided), np.average(errors**2, weights=self._choosing)
        )

    def _dropping(self, features: Sequence[str]) -> Iterator[dict[Part, float]]:
        """Drop ever more of the features that carry most of the gap when each is held still in turn."""
        left = {name: self._left(self.decided(self.scored(Part(dropped=(name,))))) for name in features}
        order = [name for name in sorted(sorted(features), key=left.__getitem__) if left[name] < 1]
        for size in range(1, min(_MOST_DROPPED, len(order), len(features) - 1) + 1):
            yield {Part("dropping", dropped=tuple(order[:size])): 1.0}

    def _lifting(self, family: str) -> Iterator[dict[Part, float]]:
        """Add ever more of the part that favours whichever group is furthest behind its target."""
        lifts = np.zeros(self.count)

        def parts(group: int = 0, more: float = 0.0) -> dict[Part, float]:
            weights = lifts + more * (np.arange(self.count) == group)
            # A regressor's correction is an amount to add. All other parts are averaged with the plain one.
            total = 1 + weights.sum() * (self.classifies or family != "correction")
            own = {Part(family, int(one)): float(weights[one] / total) for one in np.flatnonzero(weights)}
            return {Part(): float(1 / total), **own}

        def behind(strength: float, group: int = 0, more: float = 0.0) -> np.ndarray:
            """How far each group is below its target or, where that is positive, above it."""
            gaps, slack = (
                self._gaps(self.decided(self.scores(parts(group, more)))),
                (1 - strength) * abs(self._start),
            )
            return np.array([self._band[0] - slack - gaps, gaps - self._band[1] - slack])

        stuck = np.zeros((2, self.count), bool)
        for strength in STRENGTHS[1:]:
            for _ in range(_ROUNDS * self.clear.sum()):
                missed = np.where(
                    stuck, 0, behind(strength) - _NEARLY / 2 * abs(self._start)
                ) * self._sizes.clip(1e-12)
                side, group = np.unravel_index(missed.argmax(), missed.shape)
                if missed[side, group] <= 0:
                    break
                lifted = 0 if side else int(group)
                more = _least(lambda more: behind(strength, lifted, more)[side, group])  # noqa: B023
                lifts[lifted] += more
                stuck[side, group] = more == _MOST_LIFT
            yield parts()


def _least(miss: Callable[[float], float]) -> float:
    """Return the lift at which a miss falls to zero."""
    if miss(_MOST_LIFT) > 0:
        return _MOST_LIFT
    odds = brentq(lambda share: miss(share / (1 - share)), 0, _MOST_LIFT / (1 + _MOST_LIFT), xtol=5e-4)
    return odds / (1 - odds)
