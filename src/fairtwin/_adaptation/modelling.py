"""Pose each step as a problem for its learner, and fit them all on threads."""

from dataclasses import replace

import numpy as np

from fairtwin._adaptation.draws import salt
from fairtwin._adaptation.mechanism import Mechanism
from fairtwin._adaptation.options import Options
from fairtwin._adaptation.walk import People, Walk
from fairtwin._threads import map_threads
from fairtwin.learners._conditional import Conditional, Problem, Rows
from fairtwin.learners._registry import Fitter


def fit_mechanisms(
    walk: Walk, options: Options, people: People, rows: np.ndarray, weights: np.ndarray, held_out: bool
) -> None:
    """Fit the walk's models on the given rows."""
    state, _ = walk.state(people, rows)
    groups, folds, roles = people.groups[rows], people.folds[rows], options.roles
    # Rounding makes weights that differ by a constant factor identical.
    weights = (weights[rows] / weights[rows].max()).astype(np.float32).astype(np.float64)
    evidence = _evidence_of_effect(walk, state, groups, _effective(weights, groups))

    def fit(mechanism: Mechanism) -> None:
        name, column = mechanism.step.variable, mechanism.column
        parents, values = roles.parents[name], state[:, walk.observed[name]].copy()
        problem = Problem(
            mechanism.shape,
            walk.source(mechanism, state, groups, folds),
            values,
            weights,
            column.discrete,
            seed=salt(options.seed, "learner", name) >> 33,
            held_out=held_out or name in walk.ranks,
            causes=tuple(index for index, source in enumerate(mechanism.inputs) if source in parents),
            group_is_cause=any(parent in roles.protected for parent in parents),
            group_matters=evidence,
        )
        mechanism.values = _fit_present(options.fitters[name], problem)
        adapts_presence = options.adapt_missing and mechanism.step.moves and name != roles.outcome
        if adapts_presence and np.isnan(values).any() and mechanism.values is not None:
            problem = replace(problem, shape=mechanism.presence_shape, values=np.isnan(values) * 1.0)
            mechanism.presence = _fit_present(options.fitters[name], replace(problem, discrete=True))
        if name in walk.ranks:
            walk.rank(mechanism, state, people, rows)

    # A step reads only observed values, so only one that reads ranks has to wait for another.
    waiting = [mechanism for mechanism in walk.mechanisms if mechanism.step.formula is None]
    for mechanism in waiting:
        mechanism.targets(0)
    while waiting:
        unfitted = {mechanism.step.variable for mechanism in waiting}
        ready = [mechanism for mechanism in waiting if not unfitted.intersection(mechanism.step.ranks)]
        waiting = [mechanism for mechanism in waiting if unfitted.intersection(mechanism.step.ranks)]
        map_threads(fit, sorted(ready, key=_likely_cost, reverse=True), options.threads)


def _fit_present(fitter: Fitter, problem: Problem) -> Conditional | None:
    """Fit on the rows that have a finite value, if any do."""
    rows, values, weights = problem.rows, problem.values, problem.weights
    if not (usable := np.isfinite(values)).all():
        rows, values, weights = Rows(*(part[usable] for part in rows)), values[usable], weights[usable]
    if not len(values):
        return None
    return fitter(replace(problem, rows=rows, values=values, weights=_effective(weights, rows.groups)))


def _likely_cost(mechanism: Mechanism) -> float:
    classes = mechanism.shape.n_levels or (2 if mechanism.column.kind == "binary" else 40)
    return (len(mechanism.inputs) + 2) * (classes + 30)


def _effective(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Scale each group's weights to sum to its effective number of rows (Kish), which guides shrinkage."""
    squares = np.maximum(np.bincount(groups, weights**2), 1e-300)
    return weights * (np.bincount(groups, weights) / squares)[groups]


def _evidence_of_effect(walk: Walk, state: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
    """Return, from 0 to 1, how surely the groups differ in some adapted variable.

    Where they do, a weak direct effect that the graph names is believed rather than shrunk away, since
    many small under-corrections add up to a gap. Where they don't, as with a randomised attribute, twins
    hardly move. The outcome has no say, because features must not depend on it.
    """
    names = [name for name in walk.adapted if name != walk.schema.outcome] or walk.adapted
    n_groups, strongest = len(walk.schema.groups), 0.0
    for name in names:
        values = state[:, walk.observed[name]]
        if walk.schema.columns[name].cardinality:
            cells = np.fmax(values + 1, 0).astype(np.intp)
            table = np.bincount(cells * n_groups + groups, weights, (cells.max() + 1) * n_groups)
            table = table.reshape(-1, n_groups)
            expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
            common = expected.sum(axis=1) >= 10
            statistic = ((table - expected) ** 2 / np.maximum(expected, 1.0))[common].sum()
            freedom = (common.sum() - 1) * (n_groups - 1)
        else:
            finite = np.isfinite(values)
            sample = values[finite][:: np.count_nonzero(finite) // 2000 + 1]
            limits = np.quantile(sample, (0.002, 0.998)) if len(sample) else (0.0, 0.0)
            own, values = weights * finite, np.clip(np.where(finite, values, 0.0), *limits)
            values /= max(np.abs(values).max(), 1e-300)
            values = values - values @ own / max(own.sum(), 1e-300)
            between = np.bincount(groups, own * values) ** 2 / np.maximum(np.bincount(groups, own), 1e-300)
            statistic, freedom = between.sum() * own.sum() / max(own @ values**2, 1e-300), n_groups - 1
        if freedom > 0:  # Wilson and Hilferty's normal score of a chi-square.
            spread = 2 / (9 * freedom)
            strongest = max(strongest, (np.cbrt(statistic / freedom) - 1 + spread) / np.sqrt(spread))
        evidence = strongest - 1.5 - np.sqrt(np.log(len(names)))
        if evidence >= 1:
            return 1.0
    return float(max(evidence, 0.0) ** 2) if names else 0.0
