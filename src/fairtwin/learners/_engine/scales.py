"""The scale on which a smooth variable is a location plus noise."""

import numpy as np

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.base import plain_fit
from fairtwin.learners._engine.effects import credence
from fairtwin.learners._engine.regression import Priors, Regression

_POWERS = {
    0.0: 0.88,
    0.5: 0.02,
    1.0: 0.1,
}  # The logarithm, the root and the raw value, with their prior chances.
Scale = tuple[np.ndarray, np.ndarray]  # Knots: values, and their latent positions.


def _scale(problem: Problem, power: float) -> Scale:
    """Return Box and Cox's transformation, to a mean of zero and a variance of one."""
    values, weights = problem.values, problem.weights / problem.weights.sum()
    least, most = values.min(), values.max()
    knots = positions = np.array([least, most]) + 1e3 * (most - least) * np.array([-1, 1])
    if power < 1:
        knots = np.geomspace(least / 8, most * 8, 512)
        positions = np.expm1(power * np.log(knots / most)) / power if power else np.log(knots)
    response = np.interp(values, knots, positions)
    centre = weights @ response
    return knots, (positions - centre) / np.sqrt(weights @ (response - centre) ** 2 + 1e-300)


def best_scale(first: Regression) -> Scale:
    """Return the likeliest scale, or in doubt one between the likely ones."""
    problem, jobs = first.design.problem, first.design.jobs
    values, weights, groups = problem.values, problem.weights, problem.rows.groups
    if values.min() <= 0:
        return _scale(problem, 1.0)

    def likelihood(power: float) -> float:
        """Each group has a spread of its own, so that a scale earns nothing by evening them out."""
        response = values**power / power if power else logs
        unit, rows = np.sqrt(np.cov(response, aweights=weights, ddof=0)), np.bincount(groups, weights)
        response = (response - np.average(response, weights=weights)) / unit
        squares = weights * (response - plain_fit(first, response, Priors(problem.causes)).values) ** 2
        variances = (np.bincount(groups, squares) + 5 * squares.sum() / rows.sum() + 1e-12) / (rows + 5)
        return power * weights @ logs - rows @ np.log(unit * np.sqrt(variances))

    # Amounts that differ much by job mostly differ by shares. So another scale must gain more than jobs do.
    logs, powers = np.log(values), np.array([*_POWERS])
    within = logs - (np.bincount(jobs, weights * logs) / (np.bincount(jobs, weights) + 1e-300))[jobs]
    by_jobs = weights.sum() * np.log(
        np.cov(logs, aweights=weights, ddof=0) / np.average(within**2 + 1e-24, weights=weights)
    )
    gains = np.array([*map(likelihood, powers)])
    gains[1] -= max(gains[2] - gains[0], 0.0)  # The root is for variables that are skewed.
    gains += np.log([*_POWERS.values()]) - (powers > 0) * by_jobs
    chances = credence(np.exp(gains - np.logaddexp.reduce(gains)))
    return _scale(problem, float(chances @ powers / chances.sum()))
