"""A forest as plain arrays, whose leaves hold the shares of some classes."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from fairtwin.learners._arrays import Arrays, require, stored
from fairtwin.learners._tree_kernels import grow, leaves_of

_TREES = 32
_LEAST_LEAF = 10  # Rows, as in Meinshausen (2006).
_MOST_LEAVES = 256  # With the next, this bounds the time of a fit and the size of a saved model.
_GROWING_ROWS = 20_000  # More rows than this only fill the leaves.
_PRIOR_ROWS = 0.1  # Each leaf gets this much of the overall shares, so that no class is impossible.


@dataclass(frozen=True)
class Trees:
    """Extremely randomised trees (Geurts et al. 2006), whose mean is smoother than that of greedy trees.

    A place is a split's number, or ~k for leaf k. A split's children come after it.
    """

    width: np.ndarray  # (1,) int64: the number of columns.
    roots: np.ndarray  # (trees,) int64 places.
    columns: np.ndarray  # (splits,) int64
    thresholds: np.ndarray  # (splits,)
    children: np.ndarray  # (splits, 2) int64: the places for a cell up to the threshold, and above it.
    leaves: np.ndarray  # (splits + trees, classes): the share of each class.

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        classes: np.ndarray,
        weights: np.ndarray,
        seed: int | None,
        leaf: float,
        merge: int = 1,
    ) -> Self:
        """Grow trees that tell classes apart, taking `merge` neighbours as one, and fill the leaves.

        A leaf holds at least `leaf` times the square root of the number of rows.
        """
        random = np.random.default_rng(seed)
        some = random.permutation(len(X))[:_GROWING_ROWS]
        # Cuts are drawn evenly over the ranks. Over the values, most would fall in a tail and end the branch.
        ranks = np.ascontiguousarray(rankdata(X[some], "min", axis=0) - 1, np.int32)
        data = ranks, classes[some] // merge, weights[some].astype(np.float32)
        least = max(_LEAST_LEAF, int(leaf * len(some) ** 0.5))

        roots: list[int] = []
        splits, n_splits = [], 0
        for _ in range(_TREES):
            nodes = grow(*data, least, random.random((2 * _MOST_LEAVES - 1, X.shape[1])))
            inner = nodes[:, 2] > 0
            n_leaves = n_splits + len(roots)
            place = np.where(inner, n_splits + inner.cumsum() - 1, ~(n_leaves + (~inner).cumsum() - 1))
            splits.append((nodes[inner, 0], nodes[inner, 1], place[nodes[inner, 2:] + [0, 1]]))
            roots.append(place[0])
            n_splits += inner.sum()

        columns, cuts, children = map(np.concatenate, zip(*splits, strict=True))
        thresholds = np.sort(X[some], axis=0)[cuts, columns]
        prior = _PRIOR_ROWS * np.bincount(classes, weights) / weights.sum()
        leaves = np.tile(prior, (n_splits + _TREES, 1))
        trees = cls(np.array(X.shape[1:]), np.array(roots), columns, thresholds, children, leaves)
        for reached in trees._reached(X):
            np.add.at(leaves.ravel(), reached * len(prior) + classes, weights)
        leaves /= leaves.sum(axis=1, keepdims=True)
        return trees

    def shares(self, X: np.ndarray) -> np.ndarray:
        """Return the (n, classes) mean of the leaves that each row reaches."""
        total = np.zeros((len(X), self.leaves.shape[1]))
        for reached in self._reached(X):
            total += self.leaves.take(reached, axis=0)
        return total / len(self.roots)

    @property
    def n_classes(self) -> int:
        return self.leaves.shape[1]

    def _reached(self, X: np.ndarray) -> Iterator[np.ndarray]:
        return (leaves_of(X, root, self.columns, self.thresholds, self.children) for root in self.roots)

    def arrays(self) -> dict[str, np.ndarray]:
        return asdict(self)

    @classmethod
    def from_arrays(cls, arrays: Arrays, width: int) -> Self:
        require(stored(arrays, "width", 1, dtype=np.int64)[0] == width, "width")
        roots, columns = (stored(arrays, name, None, dtype=np.int64) for name in ("roots", "columns"))
        require(((columns >= 0) & (columns < width)).all(), "columns")
        children = stored(arrays, "children", len(columns), 2, dtype=np.int64)
        leaves = stored(arrays, "leaves", len(columns) + len(roots), None)
        require(len(roots) and (leaves >= 0).all() and np.allclose(leaves.sum(axis=1), 1), "leaves")
        # Each place is reached in one way, from an earlier split, so every walk ends at a leaf.
        places = np.sort(np.append(roots, children))
        require(np.array_equal(places, np.arange(-len(leaves), len(columns))), "children")
        require(((children < 0) | (children > np.arange(len(columns))[:, None])).all(), "children")
        return cls(
            arrays["width"], roots, columns, stored(arrays, "thresholds", len(columns)), children, leaves
        )
