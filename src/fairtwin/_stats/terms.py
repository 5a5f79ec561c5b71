"""Terms laid out for their weighted products, which many regressions on one design take again and again."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

Matrix = Any  # A sparse array of rows, or a dense one.

_ROWS_IN_A_BLOCK, _DENSE_SHARE = 20_000, 0.1


class Terms(NamedTuple):
    """Those that many rows have are a dense array, which multiplies several times as quickly."""

    common: np.ndarray
    rare: sparse.csr_array
    places: np.ndarray  # Of each term, among the common and then the rare ones.

    @classmethod
    def of(cls, matrix: Matrix, count: int | None = None) -> Self:
        """Lay out all of a matrix's terms, or the first so many of a sparse one's."""
        rows, width = matrix.shape
        if not sparse.issparse(matrix):
            return cls(matrix, sparse.csr_array((rows, 0)), np.arange(width))
        common = np.bincount(matrix.indices, minlength=width)[:count] > _DENSE_SHARE * rows
        full, rare = np.flatnonzero(common), np.flatnonzero(~common)
        return cls(matrix[:, full].toarray(), matrix[:, rare], np.argsort(np.r_[full, rare]))

    def combined(self, shares: Matrix) -> Self:
        """Return these sums of the rows."""
        return self._replace(common=shares @ self.common, rare=shares.tocsr() @ self.rare)

    def products(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sums of the terms' products."""
        total = np.zeros((self.common.shape[1],) * 2)
        for rows in blocks(np.flatnonzero(weights)):
            block = self.common[rows] * np.sqrt(weights[rows, None])
            total += block.T @ block
        if not self.rare.shape[1]:
            return total
        weighted = self.rare.copy()
        weighted.data *= np.repeat(weights, np.diff(weighted.indptr))
        weighted.eliminate_zeros()
        mixed, rare = weighted.T @ self.common, (weighted.T.tocsr() @ self.rare).toarray()
        return np.block([[total, mixed.T], [mixed, rare]])[np.ix_(self.places, self.places)]


def blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _ROWS_IN_A_BLOCK + 1)
