"""Choose the few siblings worth conditioning on, so that wide tables stay accurate and quick."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairtwin._adaptation.sampling import some_rows
from fairtwin._graph.roles import Roles
from fairtwin._table.schema import Schema, Values

_ALWAYS = 4  # With this few candidates, the learner's own shrinkage decides.
_MOST = 6
_ROWS = 5000
_LEVELS = 6
_Z = 4.0  # Among hundreds of siblings, few pass this by chance.


class SiblingScreen:
    """Keeps the siblings whose residuals, given their own parents, depend most on a variable's."""

    def __init__(self, roles: Roles, schema: Schema, values: Values):
        self._roles, self._schema, self._values = roles, schema, values

    def __call__(self, name: str, candidates: Sequence[str]) -> Sequence[str]:
        if len(candidates) <= _ALWAYS:
            return candidates
        covariance, spans, rows = self._residual_covariance
        own, sizes = spans[name], np.array([len(spans[other]) for other in candidates])
        index, starts = np.concatenate([*(spans[other] for other in candidates), own]), np.cumsum([0, *sizes])
        # What the chosen siblings explain is held as the rows of a partial Cholesky factor.
        explained, chosen = np.zeros((0, len(index))), list[int]()
        while len(chosen) < min(_MOST, len(candidates)):
            variances = np.maximum(covariance[index, index] - np.sum(explained**2, axis=0), 1e-6)
            links = covariance[np.ix_(own, index)] - explained[:, -len(own) :].T @ explained
            squares = rows * np.sum(links**2 / variances[-len(own) :, None] / variances, axis=0)
            # Each pair of columns adds a chi-square with one degree of freedom; compare on a normal scale.
            scores = np.sqrt(2 * np.add.reduceat(squares, starts)[:-1]) - np.sqrt(2 * sizes * len(own) - 1)
            scores[chosen] = -np.inf
            if scores[best := int(scores.argmax())] < _Z:
                break
            chosen.append(best)
            at = slice(starts[best], starts[best + 1])
            left = covariance[np.ix_(index[at], index)] - explained[:, at].T @ explained
            root = np.linalg.cholesky(left[:, at] + 1e-6 * np.eye(len(left)))
            explained = np.vstack([explained, np.linalg.solve(root, left)])
        return [candidates[best] for best in chosen]

    @cached_property
    def _rows(self) -> np.ndarray:
        return some_rows(self._schema, self._values, self._schema.group_codes(self._values) + 1, _ROWS)

    @cached_property
    def _residual_covariance(self) -> tuple[np.ndarray, dict[str, np.ndarray], int]:
        columns = {name: self._scores(name) for name in self._roles.order}
        ends = np.cumsum([part.shape[1] for part in columns.values()])
        spans = {
            name: np.arange(end - columns[name].shape[1], end)
            for name, end in zip(columns, ends, strict=True)
        }
        table = np.hstack(list(columns.values()))
        table = (table - table.mean(axis=0)) / (table.std(axis=0) + 1e-9)
        covariance = table.T @ table / len(table)
        residuals = np.eye(len(covariance))
        for name in self._roles.adapted:
            given = np.concatenate([spans[parent] for parent in self._roles.parents[name]])
            at = np.ix_(given, spans[name])
            residuals[at] = -_solve(covariance[np.ix_(given, given)], covariance[at])
        return residuals.T @ covariance @ residuals, spans, len(table)

    def _scores(self, name: str) -> np.ndarray:
        """Return a variable as a few numeric columns: normal scores, or its commonest levels."""
        values = self._values[name][self._rows]
        missing = np.isnan(values)
        if self._schema.columns[name].cardinality:
            codes = np.where(missing, 0, values + 1).astype(np.intp)
            return (codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:_LEVELS]).astype(float)
        scores = np.zeros(len(values))
        scores[~missing] = ndtri(
            (pd.Series(values[~missing]).rank().to_numpy() - 0.5) / max((~missing).sum(), 1)
        )
        return np.column_stack([scores, missing] if missing.any() else [scores])


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrix + 1e-6 * np.eye(len(matrix)), right)
