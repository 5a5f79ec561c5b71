"""A quantile regression forest (Meinshausen 2006) on what a linear trend leaves."""

from typing import Self

import numpy as np
from scipy.special import logit, ndtr

from fairtwin._table.weights import weighted_quantile
from fairtwin.learners._arrays import (
    Arrays,
    affine,
    centre_and_scale,
    least_squares,
    on_raw_inputs,
    require,
    stored,
)
from fairtwin.learners._trees import Trees

_BINS = 48  # Of the residuals. Their edges are evenly spaced in normal score, out to the next constant.
_OUTERMOST = 3.0
_MERGED = 8  # Trees split on wider bins, which show a change of location or of spread with less noise.
_LEAF = (_BINS / _MERGED - 1) ** 0.5  # A leaf grows with the root of the number of shares that it estimates.


class ForestLearner:
    """Trees follow a slope in steps, and each step is an error in a twin. So a line takes the slope first.

    Each leaf holds a histogram of the line's residuals. A row's quantiles are those of its leaves' mean.
    """

    random_state: int | None = None
    _line: np.ndarray  # (1 + p, 1)
    _edges: np.ndarray  # (bins + 1,) non-decreasing.
    _trees: Trees

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        centre, scale = centre_and_scale(X, weights)
        line = least_squares(np.column_stack([np.ones(len(X)), (X - centre) / scale]), y, weights)
        self._line = on_raw_inputs(line[:, None], centre, scale)
        residuals = y - affine(X, self._line)[:, 0]
        edges = weighted_quantile(residuals, ndtr(np.linspace(-_OUTERMOST, _OUTERMOST, _BINS + 1)), weights)
        bins = np.searchsorted(edges[1:-1], residuals)
        self._trees = Trees.fit(X, bins, weights, self.random_state, _LEAF, _MERGED)
        self._edges = edges[: self._trees.n_classes + 1]

    def _fit_two_values(self, X: np.ndarray, upper: np.ndarray, weights: np.ndarray, border: float) -> None:
        """Fit the quantiles of a latent logistic variable that passes the border where `upper` is true."""
        self._line, self._edges = np.zeros((1 + X.shape[1], 1)), np.full(3, border)
        self._trees = Trees.fit(X, upper.astype(np.intp), weights, self.random_state, leaf=1.0)

    def predict_quantiles(self, X: np.ndarray, levels: np.ndarray) -> np.ndarray:
        below = np.pad(self._trees.shares(X).cumsum(axis=1), ((0, 0), (1, 0)))
        if self._trees.n_classes == 2 and not np.ptp(self._edges):
            return self._edges[1] + logit(levels) - logit(np.clip(below[:, 1:2], 1e-9, 1 - 1e-9))
        bins = (below[:, None, 1:-1] < levels[:, None]).sum(axis=2)
        low, high = (np.take_along_axis(below, bins + side, axis=1) for side in (0, 1))
        residuals = self._edges[bins] + (levels - low) / (high - low) * np.diff(self._edges)[bins]
        return affine(X, self._line) + residuals

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"line": self._line, "edges": self._edges} | self._trees.arrays()

    @classmethod
    def _from_arrays(cls, arrays: Arrays, n_features: int) -> Self:
        learner = cls()
        learner._line = stored(arrays, "line", 1 + n_features, 1)
        learner._trees = Trees.from_arrays(arrays, n_features)
        learner._edges = stored(arrays, "edges", learner._trees.n_classes + 1)
        require((np.diff(learner._edges) >= 0).all(), "edges")
        return learner
