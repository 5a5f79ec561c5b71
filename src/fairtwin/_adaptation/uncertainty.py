"""How far off the twins of a lone adapted variable may be, from the default learner's posterior."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.walk import Walk
from fairtwin.learners._engine.blocks import Block, terms_of
from fairtwin.learners._engine.features import flatten
from fairtwin.learners._formats.row_kernels import encode, evaluate_terms

_NUDGE = 0.1  # In the variable's standard deviations.
_DRAWS = 8  # Only a variable with ties needs any.


class Errors(NamedTuple):
    """Each person's twin is `centres + loadings @ e`, for a normal e with mean zero and this covariance.

    The centres take the group's effect at face value, so that an interval has a width even where the twins,
    which apply only what is believed, have not moved.
    """

    centres: np.ndarray  # (n,)
    loadings: sparse.csr_array  # (n, B)
    covariance: np.ndarray  # (B, B)

    def of_sums(self, weights: np.ndarray | sparse.csr_array) -> np.ndarray:
        """Return the standard error of each of the (sums, n) weighted sums of twins."""
        loads = sparse.csr_array(weights) @ self.loadings
        parts = [loads[start : start + 10_000].toarray() for start in range(0, loads.shape[0], 10_000)]
        return np.sqrt(np.concatenate([np.einsum("ij,ij->i", one @ self.covariance, one) for one in parts]))


def twin_errors(cohort: Cohort, world: int = 0) -> Errors:
    """Return the errors in a cohort that was just fitted, with one adapted variable that has an order."""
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
        return replace(cohort, fitted=fitted).expected_twins(world, draws)[mechanism.step.variable].mean

    centres, slopes = twins(0.0), np.nan_to_num(twins(_NUDGE) - twins(-_NUDGE)) / (2 * _NUDGE)
    if evidence.posterior is None:  # Everybody has the same value.
        return Errors(centres, sparse.csr_array((len(centres), 0)), np.zeros((0, 0)))
    blocks, columns, groups, precision = evidence.posterior
    loadings = sparse.hstack([_columns(block, rows.X) for block in blocks], "csc")[:, columns].tocoo()
    owners = groups[loadings.col]
    loadings.data *= slopes[loadings.row] * (1.0 * (owners == target) - (owners == rows.groups[loadings.row]))
    return Errors(centres, sparse.csr_array(loadings), np.linalg.inv(precision))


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
