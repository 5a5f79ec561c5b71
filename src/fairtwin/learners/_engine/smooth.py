"""A variable without shared heaps: a location and a spread, fitted in rounds that reweigh the rows."""

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.base import Base, first_regression, link, plain_fit, refined
from fairtwin.learners._engine.blocks import Block, cell_curves
from fairtwin.learners._engine.design import Design
from fairtwin.learners._engine.effects import STRETCHED, chance, credence, estimate, provisional
from fairtwin.learners._engine.features import Inputs
from fairtwin.learners._engine.regression import Priors, Regression
from fairtwin.learners._engine.scales import Scale, best_scale
from fairtwin.learners._formats.parts import FAR, Latent

_ROUNDS = 4  # Each can shrink a job's spread to a third, so these reach the blur.
_BLUR = 0.1  # In typical residuals. People who are paid exactly alike still have this much noise.
_OUTLIER = 4.0  # In typical residuals. A row further out says no more about the spread.
_STRETCH = 0.5  # A usual effect on the log spread.
_CLASSES = 16


class _Spread:
    """A residual's typical size, fitted by scoring as in a gamma regression, and the groups' stretches."""

    def __init__(self, design: Design, residuals: np.ndarray, free: np.ndarray):
        weights, groups = design.problem.weights, design.problem.rows.groups
        self.told, self._priors = weights * free + 1e-9, Priors((), cells=0.3)
        sizes, rows = (np.bincount(groups, weights * part) for part in (np.abs(residuals), np.sqrt(free)))
        self.typical = max(sizes.sum() / (rows.sum() + 1e-9), 1e-4)
        logs = np.log((sizes + 10 * self.typical) / (rows + 10))
        self.logs = np.full(len(free), logs[design.reference])
        self.stretches = logs[groups] - self.logs
        noise = max(np.average(self._excess(residuals, free) ** 2, weights=self.told), 0.3)
        self.regression = Regression(design, self.told / noise, self._priors)

    def standardised(self, residuals: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return residuals in their own units. A row that its fit follows exactly has a typical one."""
        units = np.exp(self.logs + self.stretches) * np.sqrt(free + 1e-12)
        return np.where(free > 1e-6, residuals / units, 1.0)

    def _excess(self, residuals: np.ndarray, free: np.ndarray) -> np.ndarray:
        blur = _BLUR * self.typical * np.exp(-self.logs)
        return np.minimum(np.sqrt(self.standardised(residuals, free) ** 2 + blur**2), _OUTLIER) - 1

    def step(self, residuals: np.ndarray, free: np.ndarray, slack: np.ndarray | None = None) -> None:
        regression, design = self.regression, self.regression.design
        moments = regression.moments(response := self.logs + self.stretches + self._excess(residuals, free))
        own, found = estimate(regression, moments, slack=slack)
        ratios = (_STRETCH / found.errors()) ** 2
        self.gains = found.gains(ratios[:, None])[:, 0] / 2  # Sizes are far from normal, so it is tempered.
        own -= (found.shifts / (1 + ratios))[design.owners] * (design.parents[design.width :] == 0)
        self.own, own = own, own * credence(chance(STRETCHED, self.gains))[design.owners]
        self.fit = regression.fit(response, moments, own, self._priors)
        self.stretches = design.values(np.zeros(design.width), own)
        self.logs = self.fit.values - self.stretches

    def precisions(self, residuals: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return each row's precision under a Student's t that has the residuals' own weight of tails."""
        squares, shares = self.standardised(residuals, free) ** 2, self.told / self.told.sum()
        scaled = squares / ((shares @ np.minimum(np.sqrt(squares), 5)) ** 2 + 1e-12)
        excess = shares @ np.minimum(scaled, 25) / (np.pi / 2) - 1  # Zero for a normal noise.
        trust = 1 / (1 + np.clip(1.25 * excess, 0.02, 0.7) * scaled)
        return trust * np.exp(-2 * (self.logs + self.stretches)) / max(shares @ (trust * squares), _BLUR**2)


def fit_smooth(problem: Problem, inputs: Inputs) -> Base:
    """Fit the location, the spread and the groups' effects on both."""
    weights, priors, regression = problem.weights, Priors(problem.causes), first_regression(problem, inputs)
    first, scale, no_slack = regression.design, best_scale(regression), np.zeros(problem.shape.n_groups)
    fit = plain_fit(regression, response := np.interp(problem.values, *scale), priors)
    design, covariance = refined(first, response, fit, _job_traits(first, response), forms=4)
    if design is not first:
        noise = max(weights @ (response - fit.values) ** 2 / weights.sum() - covariance, 1e-6)
        regression = Regression(design, weights, Priors((), covariance / noise))
        fit = plain_fit(regression, response, priors)
    residuals, free, priors.cells = response - fit.values, regression.unabsorbed(), covariance
    spread = _Spread(design, residuals, free)
    unit = max(1.0, 1.25 * np.exp(spread.logs + spread.stretches).max())  # One group may be wider than all.
    for _ in range(_ROUNDS):
        spread.step(residuals, free)
        regression = Regression(design, weights * spread.precisions(residuals, free), priors)
        shift, evidence = estimate(regression, moments := regression.moments(response), unit, slack=no_slack)
        fit = regression.fit(response, moments, shift * provisional(design, evidence), priors)
        residuals, free = response - fit.values, regression.unabsorbed()
    spread.step(residuals, free, no_slack)
    noises = spread.standardised(residuals, free) * (free > 1e-6)
    evidence.parts.append((0.1, spread.gains))
    evidence.stretches = spread.gains
    evidence.link = link(problem, np.clip(noises, -_OUTLIER, _OUTLIER))
    blur = _BLUR * np.maximum(spread.typical * np.exp(-spread.logs), 1.0)
    latent, classes = _latent(scale, noises, spread.told, blur, problem.rows.groups)
    shared, own = [fit.coefficients, spread.fit.coefficients], [*map(design.by_group, (shift, spread.own))]
    return Base(latent, classes, fit.values, spread.told, spread.regression, evidence, shared, own)


def _job_traits(design: Design, response: np.ndarray) -> list[Block]:
    """Return a curve in each job's rank and a line in its spread, with which an effect may vary."""
    (jobs, _), weights, count = design.features, design.problem.weights, len(design.sizes)
    if jobs.size < 5 or count == 1:
        return []

    def means(cells: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
        return np.bincount(cells, weights * values, size) / (np.bincount(cells, weights, size) + 1e-6)

    levels = means(design.jobs, response, jobs.size).round(9)
    ordered = np.sort(levels[design.jobs])
    ranks = np.searchsorted(ordered, levels, "left") + np.searchsorted(ordered, levels, "right")
    sides = design.jobs * count + design.problem.rows.groups  # So that the effect is no part of a spread.
    spreads = means(design.jobs, np.abs(response - means(sides, response)[sides]), jobs.size)
    return [*cell_curves(jobs, design.jobs, ranks * 1.0, 3), *cell_curves(jobs, design.jobs, spreads, 0)]


def _latent(
    scale: Scale, noise: np.ndarray, weights: np.ndarray, blur: np.ndarray, groups: np.ndarray
) -> tuple[Latent, np.ndarray]:
    """Return the scale with the noise's distribution, and the rows' classes in that."""
    order, rows = np.argsort(noise.round(9) + 1e-10 * np.tanh(blur)), weights.sum()
    ranks = (np.cumsum(weights[order]) - weights[order] / 2) / rows
    logits = logit(ndtr(np.linspace(-1, 1, 21 if rows > 500 else 7) * -ndtri(min(3 / rows, 0.2))))
    # The small slope keeps the knots apart when the inputs determine the variable.
    knots = np.interp(expit(logits), ranks, noise[order]) + 1e-6 * logits
    below, above = ((logits[a] - logits[b]) / (knots[a] - knots[b]) for a, b in ((2, 0), (-1, -3)))
    knots = np.concatenate([[knots[0] - FAR], knots, [knots[-1] + FAR]])
    logits = np.concatenate([[logits[0] - FAR * below], logits, [logits[-1] + FAR * above]])
    cuts = logit(np.arange(1, _CLASSES) / _CLASSES)
    # Each group's rows are blurred in order by the golden ratio's multiples, which add less luck than draws.
    order, blurred = order[np.argsort(groups[order].astype(np.uint8), kind="stable")], noise.copy()
    blurred[order] += ndtri(np.arange(1, len(noise) + 1) * (5**0.5 - 1) / 2 % 1) * blur[order]
    latent = Latent(*scale, knots, logits, np.zeros(0), np.concatenate([[-FAR], cuts, [FAR]]))
    return latent, np.searchsorted(np.interp(cuts, logits, knots), blurred)
