"""The outcome that the baseline would have at another group's covariates, by a doubly robust estimate.

The outcome is regressed on all rows, so that a job which only one group holds still gets its own level, and
then corrected on the baseline alone. What that misses is averaged over the baseline, weighted by the odds of
not being in it. The estimate is linear in the outcome, so each row has a weight in it. Its error is taken
from those weights, and so grows where the groups hardly overlap.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from fairtwin._stats.design import FREE, ROWS_FOR_INTERACTIONS, Design, Variable, binned
from fairtwin._stats.estimates import Figure, Sampling
from fairtwin._stats.regression import Regression, logistic

HIGHEST_CHANCE = 0.99  # Of not being in the baseline. Rows beyond it have hardly any counterpart there.
_OWN_PENALTY = 10.0  # In rows: how firmly the baseline's regression is held to everybody's.
_CHANCE_PENALTY, _FOLDS, _BINS = 2.0, 3, 64
# A shuffle keeps each run's mix of groups, and with it about one part in a run's length of any real gap.
_SHORTEST_RUN, _MOST_RUNS = 25, 40
_MOST_WORK = 3e7  # Multiplications in one shuffle, beyond which there are fewer shuffles.


class Sample(NamedTuple):
    """Rows that all have an outcome and a positive weight. The baseline's code is 0."""

    y: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    sampling: Sampling

    def shares(self, members: np.ndarray) -> np.ndarray:
        """Weights that sum to one over some rows, and are zero elsewhere."""
        return self.weights * members / self.weights[members].sum()

    def folds(self, count: int) -> np.ndarray:
        """Deal whole clusters in turn, by group and outcome, so that neither a seed nor the order matters."""
        sizes = self.sampling.totals(np.ones(len(self.y)))
        order = np.lexsort([self.sampling.totals(key) / sizes for key in (self.y, self.codes > 0)])
        return self.sampling.spread(np.argsort(order) % count)


class Transport:
    """A `target` is a set of weights that sum to one, on rows outside the baseline."""

    def __init__(self, sample: Sample, columns: Sequence[Variable]) -> None:
        y, codes, weights, _ = self.sample = sample
        self.design = design = Design.flexible(columns, y)
        self._pooled, self._own = Regression(design, weights, codes), self._in_baseline(codes)
        folds, unseen = sample.folds(_FOLDS), np.empty(len(y))
        for test in (folds == fold for fold in range(_FOLDS)):
            unseen[test] = Regression(design, weights * ~test, codes).residuals(y)[test]
        self._trees = _boosted(sample, columns, self._pooled, folds)
        self._seen = seen = self._pooled.residuals(y - self._trees)
        # A fit flatters its own rows, and a fit on fewer rows overstates the noise. The truth lies between.
        self.residuals = np.sign(seen) * np.sqrt(np.abs(seen * (unseen - self._trees)))
        self.coefficients = self._pooled.fit(y - self._trees)[0] + self._own.fit(seen)[0]
        self.expected = design.matrix @ self.coefficients + self._trees  # In the baseline.
        self.chance = logistic(self._held(_CHANCE_PENALTY), codes > 0, weights)[0]  # Of not being in it.

    def _held(self, penalty: float) -> Design:
        return self.design._replace(penalties=np.r_[FREE, np.full(len(self.design.penalties) - 1, penalty)])

    def _in_baseline(self, codes: np.ndarray) -> Regression:
        return Regression(self._held(_OWN_PENALTY), self.sample.weights * (codes == 0))

    def weights_of(self, combination: np.ndarray) -> np.ndarray:
        """Each row's weight in a combination of the coefficients."""
        own = self._own.weights_of(combination)
        return own + self._pooled.weights_of(combination - self.design.matrix.T @ own)

    def weights_for(self, target: np.ndarray) -> np.ndarray:
        """Each row's weight in the baseline's mean at the target's covariates."""
        odds = self._own.weights * self.chance / (1 - np.minimum(self.chance, HIGHEST_CHANCE))
        odds /= odds.sum()
        return odds + self.weights_of(self.design.matrix.T @ (target - odds))

    def gap(self, target: np.ndarray) -> Figure:
        """The baseline's mean at the target's covariates, less the target's own."""
        y, weights = self.sample.y, self.weights_for(target) - target
        effects = Figure.mean(self.expected - y + self._seen, target)
        return Figure(weights @ (y - self._trees), weights * self.residuals + effects.influence)

    def noise_in(self, values: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Each row's contribution to the error of the same gap in other values."""
        left, by_group = self._pooled.residuals(values), self._pooled.fit(values)[1]
        effects = self._pooled.predict(self._own.fit(left)[0], -by_group)
        return (self.weights_for(target) - target) * left + Figure.mean(effects, target).influence

    def gap_among(self, codes: np.ndarray) -> float:
        """The gap if the rows were in these groups. The regressions are refitted; trees and odds stay."""
        other, target = copy(self), self.sample.shares(codes > 0)
        vars(other).update(_pooled=self._pooled.among(codes), _own=self._in_baseline(codes))
        return float((other.weights_for(target) - target) @ (self.sample.y - self._trees))

    def placebo_gaps(self, persons: np.ndarray) -> np.ndarray:
        """Shuffle whole people within runs of those who are about as likely to be in the baseline.

        With 19 or 99 shuffles, a gap that is only chance is larger than all of them one time in 20 or in 100.
        """
        matrix, rng = self.design.matrix, np.random.default_rng(0)
        _, first, persons = np.unique(persons, return_index=True, return_inverse=True)
        keys = [np.bincount(persons, key) / np.bincount(persons) for key in (self.sample.y, self.chance)]
        # Equal chances go in random order: outcomes must not make people neighbours.
        ties = rng.random(len(first))[np.argsort(np.lexsort(keys))]
        order = np.lexsort([ties, keys[1].round(9)])
        runs = np.arange(len(first)) // max(_SHORTEST_RUN, len(first) // _MOST_RUNS)
        cells = matrix if isinstance(matrix, np.ndarray) else matrix.data
        work = np.count_nonzero(cells) ** 2 / matrix.shape[0] + len(self.design.rest.places) ** 3 / 10
        codes, gaps, shuffled = self.sample.codes[first][order], [], np.empty(len(first), int)
        for _ in range(99 if work < _MOST_WORK else 19):
            shuffled[order] = codes[np.argsort(runs + rng.random(len(runs)))]
            gaps.append(self.gap_among(shuffled[persons]))
        return np.array(gaps)


def _boosted(
    sample: Sample, columns: Sequence[Variable], regression: Regression, folds: np.ndarray
) -> np.ndarray:
    """What shallow trees add to the regression, for rows that they have not seen.

    Nothing that they read may depend on the group, or they would take up part of its effect.
    """
    added, weights = np.zeros(len(folds)), sample.weights
    if not columns or sample.sampling.size(weights) < ROWS_FOR_INTERACTIONS:
        return added
    design = regression.design
    coefficients, _ = regression.fit(sample.y)
    left = regression.residuals(sample.y)
    # Levels go in as their worth in the regression, so that one split can divide hundreds of them.
    inputs = [
        design.part(place, coefficients) if nominal else values
        for place, (values, nominal) in enumerate(columns)
    ]
    cells = np.column_stack([binned(one, _BINS) for one in (*inputs, design.matrix @ coefficients)])
    for test in (folds == fold for fold in range(_FOLDS)):
        trees = HistGradientBoostingRegressor(
            learning_rate=0.15,
            max_iter=50,
            max_depth=2,
            min_samples_leaf=40,
            max_bins=_BINS,
            early_stopping=True,
            validation_fraction=0.15,
            n_iter_no_change=4,
            random_state=0,
        ).fit(cells[~test], left[~test], None if np.ptp(weights) == 0 else weights[~test])
        added[test] = trees.predict(cells[test])
    return added
