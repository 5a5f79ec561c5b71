"""The `auto` learner: fit a variable as if the group had an effect. `pooling` decides how much to believe."""

from dataclasses import replace

import numpy as np

from fairtwin.learners._conditional import Problem, Rows
from fairtwin.learners._engine.draft import Draft
from fairtwin.learners._engine.features import Inputs
from fairtwin.learners._engine.heaps import is_tied, support_of, without_outliers
from fairtwin.learners._engine.kernels import equal_rows
from fairtwin.learners._engine.ranges import cell_ranges
from fairtwin.learners._engine.smooth import fit_smooth
from fairtwin.learners._engine.tables import fit_shapes, fit_tables
from fairtwin.learners._engine.tied import fit_marginal, fit_ordinal


def fit_auto(problem: Problem) -> Draft:
    """Fit a base distribution with the groups' effects on it, and correct its shape with tables."""
    problem = without_outliers(problem)
    inputs, support = Inputs(problem), support_of(problem)
    marginal, ranges = (
        problem.shape.n_levels > 0 or len(support.values) == 1,
        cell_ranges(problem, inputs, support),
    )
    if not marginal and not is_tied(problem, inputs, support):
        base = fit_smooth(problem, inputs)
        return Draft(base, fit_shapes(base, ranges[:1] if ranges else ()), ranges)
    problem, rows = _merged(problem)
    support = replace(support, indices=support.indices[rows])
    base = (fit_marginal if marginal else fit_ordinal)(problem, inputs.take(problem.rows.X), support)
    shaped = problem.shape.n_levels or len(support.values) > 2
    return Draft(base, fit_tables(base, support) if shaped else ({}, {}), ranges)


def _merged(problem: Problem) -> tuple[Problem, np.ndarray]:
    """Return the same problem with each set of equal rows as one, and a row of each set."""
    (X, groups, folds), weights = problem.rows, problem.weights
    sets, rows = equal_rows(X.view(np.uint64), groups, problem.values.view(np.uint64))
    masses = np.bincount(sets, weights)
    outcome = None if problem.outcome is None else np.bincount(sets, weights * problem.outcome) / masses
    merged = Rows(X.take(rows, axis=0), groups[rows], folds[rows])
    return replace(problem, rows=merged, values=problem.values[rows], weights=masses, outcome=outcome), rows
