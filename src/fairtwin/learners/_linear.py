"""Linear quantile regression (Koenker and Bassett 1978) over a grid of levels, and logistic regression."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, ndtr, ndtri
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairtwin._table.weights import weighted_quantile
from fairtwin.learners._arrays import (
    Arrays,
    affine,
    centre_and_scale,
    check_option,
    checked_inputs,
    checked_levels,
    checked_training_data,
    on_raw_inputs,
    require,
    spread,
    stored,
)
from fairtwin.learners._grid import LEVELS, OUTERMOST

_LEAST_NOISE = 1e-6  # In units of y's spread; it stands in for the noise of an exact relation.


class LinearLearner(BaseEstimator):
    """Linear quantile regression: each quantile of a variable is linear in its inputs.

    Lines are fitted at a grid of levels, evenly spaced in normal score from 0.012 to 0.988. A row's
    quantiles are sorted, so that they never cross, and interpolated.

    Parameters
    ----------
    n_quantiles : int, default 19
        The number of levels in the grid.
    smoothing : float, default 1.0
        Scales the width over which the pinball loss's corner is rounded, which lowers the variance. The
        width shrinks as rows are added. 0 gives the exact regression, more slowly.
    penalty : float, default 1.0
        Scales a mild ridge penalty that pulls the median's slopes towards zero, and the other levels'
        slopes towards the median's. 0 turns it off.

    Examples
    --------
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(5000, 1))
    >>> y = 2 * X[:, 0] + random.normal(size=5000)
    >>> LinearLearner().fit(X, y).predict_quantiles([[1.0]], [0.16, 0.5, 0.84]).round()
    array([[1., 2., 3.]])
    """

    def __init__(self, *, n_quantiles: int = 19, smoothing: float = 1.0, penalty: float = 1.0) -> None:
        self.n_quantiles = n_quantiles
        self.smoothing = smoothing
        self.penalty = penalty

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a matrix of finite numbers, and return the learner."""
        return self._fit(*checked_training_data(X, y, sample_weight))

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """Fit with weights that count as rows."""
        self._check_options()
        centre, scale = centre_and_scale(X, weights)
        middle, unit = weighted_quantile(y, 0.5, weights), spread(y, weights)
        design = np.column_stack([np.ones(len(X)), (X - centre) / scale])
        lines = unit * self._solve_grid(design, (y - middle) / (unit or 1.0), weights)
        lines[0] += middle
        self._lines = on_raw_inputs(lines, centre, scale)
        self.n_features_in_ = X.shape[1]
        return self

    def _fit_two_values(self, X: np.ndarray, upper: np.ndarray, weights: np.ndarray, border: float) -> None:
        """Fit the quantiles of a latent logistic variable that passes the border where `upper` is true."""
        self._check_options()
        log_odds = np.diff(softmax_regression(X, upper.astype(np.intp), weights))
        self._lines, self.n_features_in_ = np.repeat(log_odds, len(LEVELS), axis=1), X.shape[1]
        self._lines[0] += border + logit(LEVELS)

    def predict_quantiles(self, X: Any, levels: Any) -> np.ndarray:
        """Return the (len(X), len(levels)) quantiles."""
        check_is_fitted(self)
        fitted = np.sort(affine(checked_inputs(X, self.n_features_in_), self._lines), axis=1)
        steps = fitted.shape[1] - 1
        position = (ndtri(checked_levels(levels)) + OUTERMOST) * (steps / (2 * OUTERMOST))
        left = np.clip(position.astype(np.intp), 0, steps - 1)
        return fitted[:, left] + (position - left) * (fitted[:, left + 1] - fitted[:, left])

    def _solve_grid(self, design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the (1 + p, n_quantiles) lines, working outwards from the median."""
        solver = _Solver(design, y, weights)
        rows, width = weights.sum(), design.shape[1]
        slopes_only = np.append(0.0, np.full(width - 1, float(self.penalty)))
        weighted = design.T * weights
        line = np.linalg.solve(weighted @ design + 1e-6 * np.eye(width), weighted @ np.clip(y, -10, 10))
        # The bandwidth falls at the rate that He, Pan, Tan and Zhou (2023) derive for this estimator.
        rate = min(3 * ((width + np.log(rows)) / rows) ** 0.4, 0.8)
        for _ in range(2):  # The first pass finds a noise level that outliers have not touched.
            noise = max(spread(y - design @ line, weights), _LEAST_NOISE)
            widths = _narrowing(rate * noise, max(self.smoothing, 1e-6))
            line = solver.solve(0.5, widths, line, np.zeros(width), slopes_only * noise / 2)

        scores = np.linspace(-OUTERMOST, OUTERMOST, self.n_quantiles)
        shifts = weighted_quantile(y - design @ line, ndtr(scores), weights)
        lines = np.empty((width, len(scores)))
        for side in np.flatnonzero(scores >= 0), np.flatnonzero(scores < 0)[::-1]:
            start, shift = line.copy(), 0.0
            for k in side:
                start[0] += shifts[k] - shift
                lines[:, k] = solver.solve(ndtr(scores[k]), widths, start, line, slopes_only * 3 / noise)
                start, shift = lines[:, k].copy(), shifts[k]
        return lines

    def _check_options(self) -> None:
        check_option(self, "n_quantiles", 2, 1_000)
        check_option(self, "smoothing", 0.0, 100.0)
        check_option(self, "penalty", 0.0, 1e6)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"lines": self._lines}

    @classmethod
    def _from_arrays(cls, arrays: Arrays, n_features: int) -> Self:
        learner = cls()
        learner._lines, learner.n_features_in_ = stored(arrays, "lines", 1 + n_features, None), n_features
        require(learner._lines.shape[1] >= 2, "lines")
        return learner


def _narrowing(width: float, factor: float) -> np.ndarray:
    """Return widths that end at factor * width. Newton's method needs a good start for a sharp corner."""
    return width * factor * 4.0 ** np.arange(max(0, int(-np.log2(factor) / 2)), -1, -1)


class _Solver:
    """Newton's method on the pinball loss, with a parabola in place of its corner."""

    def __init__(self, design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        self.design, self.y, self.weights = design, y, weights
        self.rooted = design * np.sqrt(weights)[:, None]

    def solve(
        self, level: float, widths: np.ndarray, line: np.ndarray, anchor: np.ndarray, ridge: np.ndarray
    ) -> np.ndarray:
        """Minimise the loss plus sum(ridge * (line - anchor)**2) / 2, for each width in turn."""
        for width in widths:
            line = self._descend(level, width, line, anchor, ridge)
        return line

    def _descend(
        self, level: float, width: float, line: np.ndarray, anchor: np.ndarray, ridge: np.ndarray
    ) -> np.ndarray:
        residuals = self.y - self.design @ line
        for _ in range(100):
            inner = np.clip(residuals, -width, width)
            pull = self.weights * (level - 0.5 + inner / (2 * width))
            downhill = pull @ self.design - ridge * (line - anchor)
            near = self.rooted[inner == residuals]
            curvature = near.T @ near / (2 * width) + np.diag(ridge + 1e-4 / width)
            step = np.linalg.solve(curvature, downhill)
            if downhill @ step < 1e-3 * width:
                break
            change = self.design @ step
            for size in 0.5 ** np.arange(40):
                # The loss is convex, so a step is safe if the slope at its end has not turned up by much.
                inner = np.clip(residuals - size * change, -width, width)
                slope = (self.weights * (level - 0.5 + inner / (2 * width))) @ change
                slope -= (ridge * (line + size * step - anchor)) @ step
                if slope >= (-0.3 * (downhill @ step) if size == 1 and len(near) > 4 * len(line) else 0):
                    break
            line, residuals = line + size * step, residuals - size * change
        return line


def softmax_regression(X: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `affine` weights, with a standard normal prior on the slopes."""
    centre = np.average(X, axis=0, weights=weights)
    design = np.column_stack([np.ones(len(X)), X - centre])
    totals, own = np.bincount(classes, weights), (np.arange(len(X)), classes)
    # Solving in units of the curvature at the start saves most of the iterations.
    unit = (1 + np.outer(weights @ np.square(design), totals / totals.sum())) ** -0.5

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = flat.reshape(unit.shape) * unit
        log_p = log_softmax(design @ logits, axis=1)
        excess = np.exp(log_p)
        excess[own] -= 1
        gradient = design.T @ (excess * weights[:, None])
        gradient[1:] += logits[1:]
        return np.square(logits[1:]).sum() / 2 - (weights * log_p[own]).sum(), (gradient * unit).ravel()

    start = np.zeros(unit.shape)
    start[0] = np.log(totals / totals.sum())
    options = {"maxiter": 100, "ftol": 1e-7}
    solved = minimize(loss, (start / unit).ravel(), jac=True, method="L-BFGS-B", options=options)
    logits = solved.x.reshape(unit.shape) * unit
    logits[0] -= centre @ logits[1:]
    return logits
