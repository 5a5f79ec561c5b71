"""Correct class probabilities with one table of factors for each input, and one for the group.

Together the tables are an additive multinomial model. Each is shrunk toward one by its own estimated
dispersion, so an input or a group that makes no difference gets no table at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairtwin.learners._conditional import FOLDS, Problem
from fairtwin.learners._engine import table_kernels as kernels
from fairtwin.learners._engine.features import Feature, flatten, level_feature, numeric_feature
from fairtwin.learners._engine.parts import NO_TABLES, Tables
from fairtwin.learners._engine.row_kernels import encode
from fairtwin.learners._engine.terms import Profile

_PASSES = 3
_MOST_ENTRIES = 400_000  # A table that would be larger has no rows by group.
_Z = 2.5  # The z-score from which a table fades in.
_TRUSTED_GROUP, _TRUSTED_INPUT = 0.3, 0.02  # The least dispersion by group, where its effect is trusted.


@dataclass
class _Term:
    feature: Feature
    cells: np.ndarray
    stride: int
    table: np.ndarray | None = None
    shared: float = 0.0
    by_group: float = 0.0
    views: np.ndarray | None = None


def fit_tables(
    problem: Problem, profiles: Sequence[Profile], classes: np.ndarray, chances: np.ndarray, trust: float
) -> tuple[list[Feature], Tables]:
    """Fit the tables, and return them with the features they read. `chances` is overwritten.

    With `trust` above zero, the groups' differences are corrected even where chance could explain them.
    """
    X, groups, folds = problem.rows
    n_groups, width = problem.shape.n_groups, chances.shape[1]
    features = [
        level_feature(index, summary)
        if summary.nominal
        else numeric_feature(index, summary, 17 if len(summary.values) <= 16 else 8)
        for index, summary in enumerate(profiles)
    ]
    # The group's own table comes last, so that it only gets what the inputs cannot explain.
    features = [feature for feature in features if feature.size > 1] + [Feature(X.shape[1], 1)]
    codes = np.ascontiguousarray(encode(flatten(features), X, groups, problem.weights, 0).T)
    terms = [
        _Term(feature, cells, n_groups if feature.size * n_groups * width <= _MOST_ENTRIES else 1)
        for feature, cells in zip(features, codes, strict=True)
    ]
    unchanged = np.ones((1, 1, width), np.float32), terms[-1].cells
    change = unchanged
    for turn in range(_PASSES):
        final = turn == _PASSES - 1
        for term in terms:
            shape = FOLDS if final else 1, term.feature.size, term.stride
            counts = kernels.rescale_and_count(
                chances, *change, term.cells, classes, problem.weights, groups, folds, shape
            )
            factors = _update(term, counts, trust, first=turn == 0, final=final)
            change = unchanged if factors is None else (factors, term.cells)
        if turn or all(term.table is None for term in terms):
            terms = [term for term in terms if term.table is not None]
    return [term.feature for term in terms], _flatten(terms)


def _update(
    term: _Term, counts: tuple[np.ndarray, np.ndarray], trust: float, *, first: bool, final: bool
) -> np.ndarray | None:
    """Refit a term's table to the counts by fold, and return the factors by which it changed, if any."""
    size, (observed_by, expected_by) = term.feature.size, counts
    if term.table is not None:
        expected_by /= term.table
    observed, expected = observed_by.sum(axis=0), expected_by.sum(axis=0)
    if not final:
        pooled = observed.sum(axis=1)[None], expected.sum(axis=1)[None]
        term.shared = kernels.dispersion(*pooled, _Z) if size > 1 else 1.0 * (term.table is not None)
        # An input's departures by group wait until the group's own table has taken its part.
        if term.stride > 1 and (size == 1 or not first):
            floor = trust * (_TRUSTED_GROUP if size == 1 else _TRUSTED_INPUT)
            term.by_group = max(kernels.dispersion(observed, expected, _Z), floor)
    if term.table is None and not term.shared and not term.by_group:
        return None
    table = kernels.shrunken_table(observed, expected, term.shared, term.by_group)
    change = table if term.table is None else table / term.table
    term.table = table if term.shared or term.by_group or final else None
    if final:
        without = [
            kernels.shrunken_table(
                observed - observed_by[f], expected - expected_by[f], term.shared, term.by_group
            )
            for f in range(FOLDS)
        ]
        term.views = np.stack([*without, table])[:, :, : term.stride if term.by_group else 1]
    return change


def _flatten(terms: Sequence[_Term]) -> Tables:
    views = [term.views for term in terms if term.views is not None]
    if not views:
        return NO_TABLES
    rows = [view.reshape(FOLDS + 1, -1, view.shape[3]) for view in views]
    return Tables(
        np.arange(len(views), dtype=np.int64),
        np.cumsum([0, *(part.shape[1] for part in rows[:-1])], dtype=np.int64),
        np.array([view.shape[2] for view in views], np.int64),
        np.concatenate(rows, axis=1),
    )
