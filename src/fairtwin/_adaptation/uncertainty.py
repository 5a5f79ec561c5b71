"""How far off the twins of a lone adapted variable may be, from the default learner's posterior."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
from scipy import sparse

from fairtwin._adaptation.cohort import Cohort, over_draws
from fairtwin._adaptation.walk import Walk
from fairtwin._stats.shortfalls import Errors
from fairtwin.learners._engine.blocks import Block, terms_of
from fairtwin.learners._engine.features import flatten
from fairtwin.learners._formats.row_kernels import encode, evaluate_terms

_NUDGE = 0.1  # In the variable's standard deviations.
_ROWS_AT_ONCE = 50_000
_DRAWS = 8  # Only a variable with ties needs any.


def has_posterior(cohort: Cohort) -> bool:
    """Only the default learner's fit of a lone variable keeps one, and only until it is saved."""
    return [one.draft is not None for one in cohort.fitted.walk.mechanisms] == [True]


def twin_errors(cohort: Cohort, world: int = 0) -> Errors:
    """Return the errors in a cohort that was just fitted, with one adapted variable that has an order.

    The centres take the group's effect at face value, so that an interval has a width even where the twins,
    which apply only what is believed, have not moved.
    """
    walk, people = cohort.fitted.walk, cohort.people
    (mechanism,) = walk.mechanisms
    draft, target = mechanism.draft, mechanism.sources[world]
    evidence, everyone = draft.evidence, np.arange(len(people.groups))
    rows = walk.source(mechanism, walk.state(people, everyone)[0], people.groups, people.folds)

    def twins(nudge: float) -> np.ndarray:
        shifts = evidence.shifts + nudge * (np.arange(len(evidence.shifts)) == target)
        steps = [replace(mechanism, values=draft.believed(shifts, *[np.ones(len(shifts))] * 2))]
        fitted = replace(cohort.fitted, walk=Walk(walk.schema, steps, (), False, walk.seed))
        draws = _DRAWS if len(draft.model.latent.noise_shares) or mechanism.equality else 1
        return over_draws(replace(cohort, fitted=fitted), itemgetter(mechanism.step.variable), draws, world)

    centres, slopes = twins(0.0), np.nan_to_num(twins(_NUDGE) - twins(-_NUDGE)) / (2 * _NUDGE)
    if evidence.posterior is None:  # Everybody has the same value.
        return Errors.none(centres)
    blocks, columns, groups, precision = evidence.posterior

    def loadings(at: slice) -> sparse.csr_array:
        part = sparse.hstack([_columns(block, rows.X[at]) for block in blocks], "csc")[:, columns].tocoo()
        owners = groups[part.col]
        values = (
            part.data
            * slopes[at][part.row]
            * (1.0 * (owners == target) - (owners == rows.groups[at][part.row]))
        )
        cells = [index[values != 0].astype(np.int32) for index in part.coords]
        return sparse.csr_array((values[values != 0], tuple(cells)), part.shape)

    parts = [loadings(slice(start, start + _ROWS_AT_ONCE)) for start in range(0, len(centres), _ROWS_AT_ONCE)]
    return Errors(centres, sparse.vstack(parts, "csr"), np.linalg.inv(precision))


def _columns(block: Block, X: np.ndarray) -> sparse.csc_array:
    if block.feature is None:
        terms = (
            evaluate_terms(*terms_of([block]), X, 0, np.zeros(len(X)))
            if block.ramps
            else np.ones((1, len(X)))
        )
        return sparse.csc_array(terms.T)
    cells = encode(flatten([block.feature])[0], X, 0, len(X))[-1]
    return sparse.csc_array(
        (block.entries[cells], (np.arange(len(X)), block.columns[cells])), (len(X), block.size)
    )
