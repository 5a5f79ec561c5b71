"""Weighted least squares with fixed effects, and the adjusted gap and odds ratio that come from it.

By Frisch, Waugh and Lovell, terms can be solved for in turn. The widest factor's levels share no row, so they
are swept out by a division, whatever their number. The other terms take one factorisation. The groups come
last, and can be dealt anew at little cost.
"""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import expit, stdtrit

from fairtwin._stats.design import FREE, Design, indicators
from fairtwin._stats.estimates import FEWEST_FOR_A_SPREAD, INDEPENDENT, Estimate, Figure, Sampling
from fairtwin._stats.terms import blocks

_ROUNDING = 1e-12  # Of a sum of squares. As much more penalty keeps terms that repeat each other solvable.
_ALONE = 1e-4  # A row with less slack settles its own fitted value.
_STEPS, _SETTLED = 30, 1e-7
_ENDLESS = 8.0  # A log odds ratio beyond it means that the group's outcomes are all alike.


class Regression:
    """One design under one set of weights, solved once for any outcome.

    `codes` give the rows' groups. The baseline's is 0, and each other one gets a free effect.
    """

    def __init__(self, design: Design, weights: np.ndarray, codes: np.ndarray | None = None) -> None:
        self.design, self.weights, self._swept = design, weights, len(design.rest.places)
        penalties, swept = design.penalties, self._swept
        self._means, self._sizes = np.zeros((0, swept)), np.zeros(0)  # Of the other terms, in each level.
        sums = design.rest.products(weights)
        sums += np.diag(penalties[:swept] + _ROUNDING * sums.diagonal())
        if design.levels is not None:
            self._sizes = np.bincount(design.levels, weights) + penalties[swept:]
            means = design.rest.combined(indicators(design.levels, weights / self._sizes[design.levels]).T)
            sums -= means.products(self._sizes)
            self._means = sparse.hstack([sparse.csr_array(means.common), means.rare], "csr")[:, means.places]
        self._root = cholesky(sums, lower=True, check_finite=False)
        self._take(np.zeros(len(weights), int) if codes is None else codes)

    def among(self, codes: np.ndarray) -> Self:
        """Return the same regression with the rows in these groups."""
        other = copy(self)
        vars(other).pop("slack", None)
        other._take(codes)  # noqa: SLF001
        return other

    def _take(self, codes: np.ndarray) -> None:
        self.codes, sizes = codes, np.bincount(codes, self.weights)[1:]
        cross = np.zeros((len(self.design.penalties), 0))
        if len(sizes):
            members = (self.weights * (codes == code) for code in range(1, len(sizes) + 1))
            cross = np.column_stack([self.design.matrix.T @ weights for weights in members])
        self._shifts = self._solve_terms(cross)
        within = np.diag(sizes * (1 + _ROUNDING) + FREE) - cross.T @ self._shifts
        self._inverse = np.linalg.inv(within)

    def _solve_terms(self, sums: np.ndarray) -> np.ndarray:
        first, last = sums[: self._swept], sums[self._swept :]
        found = cho_solve((self._root, True), first - self._means.T @ last, check_finite=False)
        return np.concatenate([found, (last.T / self._sizes).T - self._means @ found])

    def solve(self, sums: np.ndarray, by_group: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients and the groups' effects, from the normal equations' right-hand sides."""
        effects = self._inverse @ (by_group - self._shifts.T @ sums)
        return self._solve_terms(sums) - self._shifts @ effects, effects

    def fit(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients and the groups' effects."""
        weighted = self.weights * y
        return self.solve(self.design.matrix.T @ weighted, np.bincount(self.codes, weighted)[1:])

    def predict(self, coefficients: np.ndarray, effects: np.ndarray) -> np.ndarray:
        return self.design.matrix @ coefficients + np.r_[0, effects][self.codes]

    def residuals(self, y: np.ndarray) -> np.ndarray:
        return y - self.predict(*self.fit(y))

    def weights_of(self, sums: np.ndarray, by_group: np.ndarray | float = 0.0) -> np.ndarray:
        """Return each row's weight in a combination of the coefficients and the effects."""
        return self.weights * self.predict(*self.solve(sums, by_group))

    def contrast(self, code: int) -> np.ndarray:
        """Return each row's weight in a group's effect; NaN if the other terms reveal the group."""
        chosen = np.arange(1, len(self._inverse) + 1) == code
        weights = self.weights_of(np.zeros(len(self.design.penalties)), chosen * 1.0)
        by_rows = weights @ (weights / np.where(self.weights, self.weights, 1))  # The rest is the penalty's.
        settled = chosen.any() and by_rows > 0.99 * self._inverse[code - 1, code - 1]
        return weights * (1 if settled else np.nan)

    @cached_property
    def slack(self) -> np.ndarray:
        """One less each row's leverage."""
        matrix, swept, found = self.design.matrix, self._swept, []
        whiten = solve_triangular(self._root, np.eye(swept), lower=True).T
        means = self._means @ whiten
        for rows in blocks(np.arange(len(self.weights))):
            levels = (block := matrix[rows])[:, swept:]
            terms = block[:, :swept] @ whiten - levels @ means
            groups = np.eye(len(self._inverse) + 1)[self.codes[rows], 1:] - block @ self._shifts
            found.append(
                levels @ (1 / self._sizes) + (terms**2).sum(1) + (groups @ self._inverse * groups).sum(1)
            )
        return 1 - self.weights * np.concatenate(found)

    def effect(self, y: np.ndarray, code: int, sampling: Sampling = INDEPENDENT) -> tuple[Estimate, float]:
        """Return a group's effect against the baseline, and its standard error (HC3, summed in clusters)."""
        y, weights, alone = y - np.median(y), self.contrast(code), self.slack < _ALONE
        size = sampling.size(*(self.weights * (self.codes == side) for side in (0, code)))
        if size < FEWEST_FOR_A_SPREAD or not np.abs(weights[alone]).sum() < _ALONE or alone.all():
            return Estimate(weights @ y), 0.0  # It rests on a handful of people, or on one.
        figure = Figure(weights @ y, weights * self.residuals(y) * ~alone / np.maximum(self.slack, _ALONE))
        degrees = round(self.slack[self.weights > 0].sum()) if sampling.clusters is None else size - 1
        error = figure.error(sampling)
        return Estimate.around(figure.value, stdtrit(degrees, sampling.tail) * error), error


def percent_gap(coefficient: float) -> float:
    """Turn a difference in log pay, a group's less the baseline's, into a gap."""
    return -100 * np.expm1(coefficient)


def adjusted_gap(fit: Regression, pay: np.ndarray, code: int, sampling: Sampling = INDEPENDENT) -> Estimate:
    """Return the gap in percent, from least squares of log pay and Kennedy's formula."""
    (value, low, high), error = fit.effect(np.log(pay), code, sampling)
    return Estimate(*map(percent_gap, (value - error**2 / 2, high, low)))


def logistic(
    design: Design, happened: np.ndarray, weights: np.ndarray, codes: np.ndarray | None = None
) -> tuple[np.ndarray, Regression, np.ndarray]:
    """Fit by Newton's method. Return the chances, and the last step's regression with its outcome."""
    odds = np.zeros(len(happened))
    for _ in range(_STEPS):
        chance = expit(odds).clip(1e-9, 1 - 1e-9)
        step = Regression(design, weights * chance * (1 - chance), codes)
        working = odds + (happened - chance) / (chance * (1 - chance))
        before, odds = odds, step.predict(*step.fit(working))
        if step.weights @ (odds - before) ** 2 < _SETTLED * weights.sum():
            break
    return expit(odds), step, working


def odds_ratios(
    design: Design, happened: np.ndarray, weights: np.ndarray, codes: np.ndarray, sampling: Sampling
) -> list[Estimate]:
    """Return each other group's odds over the baseline's."""
    bounded = design._replace(penalties=design.penalties + 1e-4)  # A level may be all alike.
    _, step, working = logistic(bounded, happened, weights, codes)
    logs = [step.effect(working, code, sampling)[0] for code in range(1, codes.max() + 1)]
    varies = happened.any() and not happened.all()
    return [Estimate(*np.exp(one)) if varies and abs(one.value) < _ENDLESS else Estimate() for one in logs]
