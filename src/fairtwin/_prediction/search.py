"""The search for models that close a gap and never see the group. docs/prediction.md gives the method.

Every model is a sum of `Part`s with weights of zero or more, and each part is the user's estimator. So the
sum keeps that estimator's monotone constraints. Scores are turned so that higher is better for the person.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from fairtwin._limits import TINY_GROUP
from fairtwin._prediction.deciding import cut_at, group_means
from fairtwin._stats.clusters import Clusters
from fairtwin._stats.estimates import Estimate, difference, share_difference

FOLDS = 3
REPORTED = 0  # The fold that has no say in the choice of a model.
STRENGTHS = tuple(tenths / 10 for tenths in range(11))
_NEARLY = 0.02  # Of the gap. Decisions move in steps, so a target is met only to within this.
_MOST_SHARE = 0.99  # That a step can give its parts. The plain model then has no say left.
_MOST_DROPPED = 3
_OVERFIT = 0.05  # A rise in the scores' correlation with the outcome, from held-out rows to training rows.
_ROUNDS = 8  # Of steps toward one strength. Two groups need only one.


class Part(NamedTuple):
    """One way to train the estimator: "plain", on "twins", or as a family does."""

    way: str = "plain"
    favour: tuple[float, ...] = ()  # For each group, from 0 to 1.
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
    clusters: Clusters
    rate: float | None  # Without one, a regressor's prediction is itself the decision.
    count: int  # Of groups.
    plain_parity: bool
    usable: int  # The rows of which these may be a sample.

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

    def run(self, families: Sequence[str], droppable: Mapping[str, np.ndarray], most: int) -> None:
        """Try each family, if there is a gap to close. `droppable` has each feature's bands, as codes."""
        for family in families if self._start.any() else ():
            for parts in self._dropping(droppable, most) if family == "dropping" else self._lifting(family):
                self.tried += filter(None, [self._judged(family, parts)])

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

    def final_cut(self, scores: np.ndarray, seen: np.ndarray) -> float:
        """Return the cut for a model that was trained on all rows, from its out-of-fold and its own scores.

        Its own have its ties and its scale. But if it overfits, they are spread as no new rows' would be.
        """
        assert self.rate is not None
        fits = [np.mean((one - one.mean()) * self.real) / (one.std() or 1) for one in (scores, seen)]
        overfits = fits[1] - fits[0] > _OVERFIT * self.real.std()
        return float(self.cuts(scores).mean()) if overfits else cut_at(seen, self.weights, self.rate)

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
        gap = compare(decided, sides[0], sides[1], self.clusters.sampling.among(self.count - 1))
        if not group or min(map(np.count_nonzero, sides)) < TINY_GROUP:
            gap = Estimate(gap.value)
        return Estimate(*np.subtract(gap, np.median([0, gap.value, self.accepted[group]])))

    def _left(self, decided: np.ndarray) -> float:
        """The share of the unaccepted gap that stays, with each group counted by its size."""
        return float(abs(self._excess(decided)) @ self._sizes / (abs(self._start) @ self._sizes))

    def _judged(self, family: str, parts: dict[Part, float]) -> Candidate | None:
        """None if ties keep the model from the selection rate: to select everybody closes any gap."""
        decided = self.decided(scores := self.scores(parts))
        if self.rate:
            allowed = abs(self._share - self.rate) + min(self.rate, 1 - self.rate, 0.2) / 10
            if abs(np.average(decided, weights=self.weights) - self.rate) > allowed:
                return None
        errors = (decided if self.classifies else scores) - self.real
        return Candidate(
            family, parts, 1 - self._left(decided), np.average(errors**2, weights=self._choosing)
        )

    def _dropping(self, bands: Mapping[str, np.ndarray], most: int) -> Iterator[dict[Part, float]]:
        """Drop ever more features, in order of the gap that each would give if it decided alone."""
        decided, carried = self.decided(self.scored(Part())), {}
        for name, codes in sorted(bands.items()):
            alone = np.nan_to_num(group_means(decided, codes, self._choosing, codes.max() + 1))[codes]
            carried[name] = self._gaps(alone) @ (np.sign(self._start) * self._sizes)
        order = [name for name in sorted(carried, key=lambda name: -carried[name]) if carried[name] > 0]
        for size in range(1, min(_MOST_DROPPED, len(order), most) + 1):
            yield {Part("dropping", dropped=tuple(order[:size])): 1.0}

    def _lifting(self, family: str) -> Iterator[dict[Part, float]]:
        """Add ever more of parts that favour the groups that are behind."""
        corrects, movable = family == "correction", np.flatnonzero(np.r_[True, self.clear[1:]])
        favours = (
            np.eye(self.count)[movable]
            if corrects
            else [(self._start.max() - self._start) / np.ptp(self._start)]
        )
        basis, lifts = [Part(family, tuple(favour)) for favour in favours], np.zeros(len(favours))

        def parts(lifts: np.ndarray) -> dict[Part, float]:
            # A regressor's correction is an amount to add. All other parts are averaged with the plain one.
            total = 1 + lifts.sum() * (self.classifies or not corrects)
            return {
                part: lift / total for part, lift in zip([Part(), *basis], [1, *lifts], strict=True) if lift
            }

        def decide(lifts: np.ndarray) -> np.ndarray:
            return self.decided(self.scores(parts(lifts)))

        for strength in STRENGTHS[1:]:
            before = lifts
            for _ in range(_ROUNDS):
                if self._left(decided := decide(lifts)) <= 1 - strength + _NEARLY / 2:
                    break
                excess = self._excess(decided)[movable]
                toward = excess.max() - excess if corrects else np.ones(1)
                if (further := self._step(decide, lifts, toward / (toward.max() or 1), 1 - strength)) is None:
                    break
                lifts = further
            if lifts is not before:
                yield parts(lifts)

    def _step(
        self, decide: Callable[[np.ndarray], np.ndarray], lifts: np.ndarray, toward: np.ndarray, goal: float
    ) -> np.ndarray | None:
        """Go on until the share `goal` of the gap is left, or as far as helps. None if nothing does."""
        decided = decide(lifts)
        excess, gaps, left = self._excess(decided), self._gaps(decided), self._left(decided)
        pull = np.sign(excess) * self._sizes / (abs(self._start) @ self._sizes)

        def moved(share: float) -> np.ndarray:
            return lifts + toward * share / (1 - share)

        @cache
        def miss(share: float) -> float:
            return left - goal + (pull @ (self._gaps(decide(moved(share))) - gaps) if share else 0)

        share = _MOST_SHARE if miss(_MOST_SHARE) > 0 else brentq(miss, 0, _MOST_SHARE, xtol=5e-4)
        # With many groups, a whole step may carry some too far.
        steps = (moved(share / 2**halvings) for halvings in range(4))
        return next((one for one in steps if self._left(decide(one)) < left - _NEARLY / 10), None)
