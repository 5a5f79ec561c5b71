"""Pose each step as a problem for its learner, and fit them all on threads."""

from dataclasses import replace

import numpy as np

from fairtwin._adaptation.draws import salt
from fairtwin._adaptation.mechanism import Mechanism
from fairtwin._adaptation.options import Options
from fairtwin._adaptation.sampling import priorities, sample_rows
from fairtwin._adaptation.walk import People, Walk
from fairtwin._limits import FIT_CELLS
from fairtwin._progress import announcer
from fairtwin._threads import map_threads
from fairtwin.learners._conditional import Conditional, Problem, Rows
from fairtwin.learners._engine.draft import Draft
from fairtwin.learners._engine.fitting import fit_auto
from fairtwin.learners._engine.pooling import believe
from fairtwin.learners._registry import Fitter

_THREADED_CELLS = 150_000  # A smaller fit is mostly Python, and threads would only fight for its lock.


def fit_mechanisms(
    walk: Walk,
    options: Options,
    people: People,
    rows: np.ndarray,
    weights: np.ndarray,
    multipliers: np.ndarray | None,
    held_out: bool,
) -> None:
    """Fit the walk's models on the given rows."""
    announce = announcer(sum(mechanism.step.formula is None for mechanism in walk.mechanisms))
    state, _ = walk.state(people, rows)
    groups, folds, roles = people.groups[rows], people.folds[rows], options.roles
    # Rounding makes weights that differ by a constant factor identical.
    weights = (weights[rows] / weights[rows].max()).astype(np.float32).astype(np.float64)
    times = np.ones(len(rows)) if multipliers is None else multipliers[rows]
    outcome = None
    if roles.outcome is not None and walk.schema.columns[roles.outcome].cardinality <= 2:
        outcome = outcome_scores(state[:, walk.observed[roles.outcome]], groups)

    def fit(mechanism: Mechanism) -> None:
        name, column = mechanism.step.variable, mechanism.column
        announce(name)
        parents, values = roles.parents[name], state[:, walk.observed[name]].copy()
        problem = Problem(
            mechanism.shape,
            walk.source(mechanism, state, groups, folds),
            values,
            weights,
            column.discrete,
            seed=salt(options.seed, "learner", mechanism.tag) >> 33,
            held_out=held_out or name in walk.ranks,
            causes=tuple(index for index, source in enumerate(mechanism.inputs) if source in parents),
            moved=tuple(
                index for index, source in enumerate(mechanism.inputs) if source in mechanism.step.twins
            ),
            is_outcome=name == roles.outcome,
            outcome=outcome,
            group_is_cause=any(parent in roles.protected for parent in parents),
        )
        fitter, missing, copied = (
            options.fitters[name],
            np.isnan(values),
            mechanism.copied(problem.rows, values),
        )
        mechanism.values = _fit_present(
            fitter, replace(problem, values=np.where(copied, np.nan, values)), times
        )
        if isinstance(mechanism.values, Draft) and len(walk.adapted) == 1:
            mechanism.draft = mechanism.values
        elif isinstance(mechanism.values, Draft):  # It is large, and a table may have a thousand variables.
            mechanism.values.evidence.posterior = None
        if mechanism.step.equals:
            copied[missing] = np.nan
            equality = replace(problem, shape=mechanism.equality_shape, values=copied, discrete=True)
            mechanism.equality = _fit_present(fitter, equality, times)
        adapts_presence = options.adapt_missing and mechanism.step.moves and name != roles.outcome
        if adapts_presence and missing.any() and mechanism.values is not None:
            presence = replace(problem, shape=mechanism.presence_shape, values=missing * 1.0, discrete=True)
            mechanism.presence = _fit_present(fitter, presence, times)
        if name in walk.ranks:
            walk.rank(mechanism, state, people, rows)

    # A step reads only observed values, so it waits for another only if it reads that one's ranks.
    modelled = [one for one in walk.mechanisms if one.step.formula is None]
    waiting = {one.step.variable: one for one in modelled}
    for mechanism in modelled:
        mechanism.targets(0)
    quick = len(rows) * len(walk.observed) < _THREADED_CELLS and {*options.fitters.values()} <= {fit_auto}
    while waiting:
        ready = [one for one in waiting.values() if waiting.keys().isdisjoint(one.step.ranks)]
        map_threads(fit, sorted(ready, key=_likely_cost, reverse=True), 1 if quick else options.threads)
        for mechanism in ready:
            del waiting[mechanism.step.variable]
    # Whether a cell was recorded says nothing of how people are treated, so blanks have a prior of their own.
    for parts in (("values", "equality"), ("presence",)):
        places = [(one, part) for one in modelled for part in parts if isinstance(getattr(one, part), Draft)]
        drafts, heard = (
            [getattr(*place) for place in places],
            [one.column.name != roles.outcome for one, _ in places],
        )
        for place, model in zip(places, believe(drafts, heard) if places else (), strict=True):
            setattr(*place, model)


def outcome_scores(outcome: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the outcome, standardised within each group. Missing cells are zero."""
    known = np.isfinite(outcome)
    outcome = np.where(known, outcome, 0.0)
    outcome -= known * (np.bincount(groups, outcome) / np.maximum(np.bincount(groups, known), 1))[groups]
    return outcome / (outcome.std() or 1.0)


def _fit_present(fitter: Fitter, problem: Problem, times: np.ndarray) -> Conditional | None:
    """Fit on the rows that have a finite value, if any do, or on as many of them as memory allows."""
    rows, values, weights = problem.rows, problem.values, problem.weights
    usable = np.flatnonzero(np.isfinite(values))
    numbers = np.equal(problem.shape.cardinalities, 0)
    if len(usable) > (most := FIT_CELLS // max(problem.shape.n_levels, 1)):
        usable = usable[
            sample_rows(rows.groups[usable], priorities(rows.X[usable].T[numbers], len(usable)), most)
        ]
    if len(usable) < len(values):
        rows, values, weights = Rows(*(part[usable] for part in rows)), values[usable], weights[usable]
    if not len(values):
        return None
    weights = _effective(weights, rows.groups) * times[usable]
    outcome = None if problem.outcome is None else problem.outcome[usable]
    return fitter(replace(problem, rows=rows, values=values, weights=weights, outcome=outcome))


def _likely_cost(mechanism: Mechanism) -> float:
    classes = mechanism.shape.n_levels or (2 if mechanism.column.kind == "binary" else 40)
    return (len(mechanism.inputs) + 2) * (classes + 30)


def _effective(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Scale each group's weights to sum to its effective number of rows (Kish), which guides shrinkage."""
    squares = np.maximum(np.bincount(groups, weights**2), 1e-300)
    return weights * (np.bincount(groups, weights) / squares)[groups]
