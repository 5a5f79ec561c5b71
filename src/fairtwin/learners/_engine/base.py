"""What a smooth and a tied variable's fits share: how they start, and what they return."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.blocks import Block, additive_blocks, finer_cells, products
from fairtwin.learners._engine.design import Coefficients, Design
from fairtwin.learners._engine.effects import Evidence, estimate
from fairtwin.learners._engine.features import EVERYONE, Inputs
from fairtwin.learners._engine.regression import Fit, Priors, Regression, level_variance
from fairtwin.learners._formats.parts import Latent


class Base(NamedTuple):
    """A distribution before tables correct its shape, with the groups' effects at face value."""

    latent: Latent
    classes: np.ndarray  # Each training row's class,
    locations: np.ndarray  # its location,
    weights: np.ndarray  # and how much its class tells.
    regression: Regression  # One whose residuals balance the groups.
    evidence: Evidence
    shared: Sequence[Coefficients] = ()  # Location, then log spread.
    own: Sequence[Coefficients] = ()  # The same by group.


def first_regression(problem: Problem, inputs: Inputs) -> Regression:
    """Return the regression that is additive in the inputs."""
    grades = [one for one in inputs.few if one.source not in problem.moved]
    jobs = max([EVERYONE, *inputs.nominal, *grades], key=lambda feature: feature.size)
    blocks = additive_blocks(inputs, jobs, problem.weights)
    design = Design(problem, inputs, blocks, (jobs, jobs), np.zeros(jobs.size))
    return Regression(design, problem.weights, Priors(()))


def plain_fit(regression: Regression, response: np.ndarray, priors: Priors) -> Fit:
    """Fit a response, with a constant for each group."""
    moments = regression.moments(response)
    return regression.fit(response, moments, estimate(regression, moments)[0], priors)


def refined(
    first: Design, response: np.ndarray, fit: Fit, extra: Sequence[Block], forms: int
) -> tuple[Design, float]:
    """Return a design with the `extra` blocks, the guards, and the interactions that show in a first fit.

    Return also the covariance of two people's residuals in one of its cells.
    """
    problem, inputs, jobs = first.problem, first.inputs, first.features[0]
    weights, residuals, strength = problem.weights, response - fit.values, np.zeros(inputs.X.shape[1] + 1)
    for block, values in fit.coefficients.items():
        strength[block.inputs[0]] += np.mean(values**2) if block.ramps else 0.0
    lines = sorted(
        (one for one in first.shared if one.kind == "line"), key=lambda one: -strength[one.inputs[0]]
    )
    extra = [*extra, *products(lines, inputs.X, residuals, weights, forms)]
    cells, crossed = finer_cells(inputs, jobs, residuals, weights)
    others = problem.rows.groups != first.reference
    share = weights @ others / weights.sum()
    excess, precisions = (
        np.bincount(first.jobs, weights * x, jobs.size) for x in (others - share, share * (1 - share))
    )
    leanings = excess * (variance := level_variance(excess, precisions)) / (1 + variance * precisions)
    guarded = variance and any(one.inputs[0] not in problem.moved for one in lines)
    if not extra and cells is jobs and not guarded:
        return first, 0.0
    rows, sums, squares = (np.bincount(inputs.cells(cells), weights * residuals**power) for power in range(3))
    covariance = np.sum((sums**2 - squares) / (rows + 1)) / (
        np.maximum(rows - 1, 0) @ (rows / (rows + 1)) + 1e-9
    )
    design = Design(problem, inputs, [*first.shared, *extra], (jobs, cells), leanings, crossed)
    return design, max(covariance, 0.0) * bool(crossed)


def link(problem: Problem, noise: np.ndarray) -> float:
    """Return the correlation of a variable's noise with the outcome, or zero if there is none."""
    if problem.outcome is None:
        return 0.0
    weighted = problem.weights * noise
    return float(weighted @ problem.outcome / np.sqrt((weighted @ noise + 1e-300) * problem.weights.sum()))
