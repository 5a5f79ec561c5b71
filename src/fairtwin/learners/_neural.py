"""The monotone composite quantile regression network (Cannon 2018)."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import erfcx, ndtr, ndtri
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairtwin.learners._arrays import (
    Arrays,
    affine,
    centre_and_scale,
    check_option,
    checked_inputs,
    checked_levels,
    checked_training_data,
    least_squares,
    on_raw_inputs,
    require,
    spread,
    stored,
)

_BATCH_ROWS = 128
_LEVELS_PER_ROW = 4
_LEARNING_RATE = 0.04
_SHARPNESS = 4.0

LossSlope = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class NeuralLearner(BaseEstimator):
    """A monotone composite quantile regression network, for curved relations and interactions.

    The level is one more input to a layer of tanh units, and every weight on its way to the output is
    positive, so quantiles cannot cross. A linear term runs beside the layer. Adam minimises the pinball
    loss over all levels at once.

    Parameters
    ----------
    n_hidden : int, default 16
        The number of tanh units.
    n_steps : int, default 800
        The number of training steps, each on 128 rows. Raise it for large tables with many inputs.
    penalty : float, default 1.0
        Scales the ridge penalty on the layer's weights, which fades as rows are added. A large one
        leaves a linear model.
    random_state : int, optional
        Seeds the first weights and the batches. An adapter supplies its own if this is None.

    Examples
    --------
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(3000, 1))
    >>> y = 2 + X[:, 0] ** 2 + random.normal(size=3000)
    >>> NeuralLearner(random_state=0).fit(X, y).predict_quantiles([[-1.0], [0.0], [1.0]], [0.5]).round()
    array([[3.],
           [2.],
           [3.]])
    """

    _inputs: np.ndarray
    _rises: np.ndarray
    _outputs: np.ndarray

    def __init__(
        self, *, n_hidden: int = 16, n_steps: int = 800, penalty: float = 1.0, random_state: int | None = None
    ) -> None:
        self.n_hidden = n_hidden
        self.n_steps = n_steps
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a matrix of finite numbers, and return the learner."""
        return self._fit(*checked_training_data(X, y, sample_weight))

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """Fit with weights that count as rows."""
        centre, scale = centre_and_scale(X, weights)
        design = np.column_stack([np.ones(len(X)), (X - centre) / scale])
        # The network learns what a least-squares line leaves, in units of that line's error.
        line = least_squares(design, y, weights)
        residuals = y - design @ line
        unit = spread(residuals, weights)
        self._train(design, np.clip(residuals / (unit or 1.0), -1e6, 1e6), weights, _pinball_slope)
        self._outputs *= unit
        self._inputs[:, -1] = line + unit * self._inputs[:, -1]
        self._inputs = on_raw_inputs(self._inputs, centre, scale)
        return self

    def _fit_two_values(self, X: np.ndarray, upper: np.ndarray, weights: np.ndarray, border: float) -> None:
        """Fit the quantiles of a latent normal variable that passes the border where `upper` is true."""
        centre, scale = centre_and_scale(X, weights)
        self._train(np.column_stack([np.ones(len(X)), (X - centre) / scale]), upper, weights, _probit_slope)
        self._rises[:] = 0.0
        self._rises[-1] = self._outputs[-1] = 1.0
        self._inputs[0, -1] += border
        self._inputs = on_raw_inputs(self._inputs, centre, scale)

    def predict_quantiles(self, X: Any, levels: Any) -> np.ndarray:
        """Return the (len(X), len(levels)) quantiles."""
        check_is_fitted(self)
        *hidden, line = affine(checked_inputs(X, self.n_features_in_), self._inputs).T
        lifts = np.outer(self._rises, ndtri(checked_levels(levels)))
        quantiles = line[:, None] + self._outputs[-1] * lifts[-1]
        for unit, lift, output in zip(hidden, lifts, self._outputs, strict=False):
            quantiles += output * np.tanh(unit[:, None] + lift)
        return quantiles

    def _train(self, design: np.ndarray, y: np.ndarray, weights: np.ndarray, loss_slope: LossSlope) -> None:
        """Run Adam with a falling rate, on rows drawn in proportion to their weights."""
        self._check_options()
        random = np.random.default_rng(self.random_state)
        design, y = design.astype(np.float32), y.astype(np.float32)
        flat = _Network.start(design.shape[1], self.n_hidden, random)
        gradient, mean, square = np.zeros((3, *flat.shape), dtype=np.float32)
        network, slopes = _Network.over(flat), _Network.over(gradient)
        decay = float(self.penalty / weights.sum())
        only_median = np.zeros((1, _BATCH_ROWS), dtype=np.float32)
        for step, (rows, scores) in enumerate(_batches(weights, self.n_steps, random), start=1):
            at = only_median if loss_slope is _probit_slope else scores
            network.differentiate(design[rows], y[rows], at, loss_slope, decay, slopes)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            rate = _LEARNING_RATE * min(1.0, 1.5 * (1 - step / (self.n_steps + 1)))
            flat -= rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * mean / (np.sqrt(square) + 1e-6)
        trained = _Network.over(flat.astype(np.float64))
        self._inputs, self.n_features_in_ = trained.inputs, design.shape[1] - 1
        self._rises, self._outputs = np.exp(trained.log_rises), np.exp(trained.log_outputs)

    def _check_options(self) -> None:
        check_option(self, "n_hidden", 1, 1_000)
        check_option(self, "n_steps", 1, 1_000_000)
        check_option(self, "penalty", 0.0, 1e6)
        if self.random_state is not None:
            check_option(self, "random_state", 0, 2**64)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"inputs": self._inputs, "rises": self._rises, "outputs": self._outputs}

    @classmethod
    def _from_arrays(cls, arrays: Arrays, n_features: int) -> Self:
        learner = cls()
        learner._inputs, learner.n_features_in_ = stored(arrays, "inputs", 1 + n_features, None), n_features
        units = learner._inputs.shape[1]
        learner._rises, learner._outputs = stored(arrays, "rises", units), stored(arrays, "outputs", units)
        require(units >= 2 and (learner._rises >= 0).all() and (learner._outputs >= 0).all(), "outputs")
        return learner


class _Network(NamedTuple):
    """Views of one (width + 2, units + 1) array. The last column is the linear term, the others tanh units.

    At normal score z the quantile is the sum over units of output * tanh(x @ inputs + rise * z), plus
    x @ inputs + output * rise * z for the last column.
    """

    inputs: np.ndarray
    log_rises: np.ndarray
    log_outputs: np.ndarray

    @classmethod
    def over(cls, flat: np.ndarray) -> Self:
        return cls(flat[:-2], flat[-2], flat[-1])

    @classmethod
    def start(cls, width: int, units: int, random: np.random.Generator) -> np.ndarray:
        flat = np.zeros((width + 2, units + 1), dtype=np.float32)
        network = cls.over(flat)
        network.inputs[0, :-1] = random.normal(size=units)
        network.inputs[1:, :-1] = random.normal(size=(width - 1, units)) / np.sqrt(width)
        network.log_rises[:] = np.append(np.full(units, -2.0), -0.5)
        network.log_outputs[:-1] = -1.5
        return flat

    def differentiate(
        self,
        X: np.ndarray,
        y: np.ndarray,
        scores: np.ndarray,
        loss_slope: LossSlope,
        decay: float,
        into: Self,
    ) -> None:
        """Write the gradient of the penalised mean loss. `scores` is (levels per row, rows)."""
        rises, outputs = np.exp(self.log_rises), np.exp(self.log_outputs)
        sums = X @ self.inputs
        active = np.tanh(sums + scores[:, :, None] * rises)
        active[:, :, -1] = scores * rises[-1]
        pull = loss_slope(active @ outputs + sums[:, -1], y, scores) / scores.size
        through = 1 - active * active
        through[:, :, -1] = 1
        through *= pull[:, :, None]
        gains = np.append(outputs[:-1], np.float32(1))
        into.inputs[:] = X.T @ through.sum(axis=0) * gains
        into.log_rises[:] = scores.ravel() @ through.reshape(scores.size, -1) * outputs * rises
        into.log_outputs[:] = pull.ravel() @ active.reshape(scores.size, -1) * outputs
        into.inputs[1:, :-1] += decay * self.inputs[1:, :-1]
        into.log_rises[:-1] += decay * rises[:-1] ** 2
        into.log_outputs[:-1] += decay * outputs[:-1] ** 2


def _pinball_slope(fitted: np.ndarray, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The loss's corner is rounded over a small width, as in Cannon's Huber norm."""
    return np.clip((fitted - y) * _SHARPNESS, -0.5, 0.5) + (0.5 - ndtr(scores))


def _probit_slope(fitted: np.ndarray, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    sign = 2 * y - 1
    return -sign * (2 / np.pi) ** 0.5 / erfcx(-sign * fitted / 2**0.5)


def _batches(
    weights: np.ndarray, n_steps: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield rows and the normal scores of levels. Both are drawn evenly, to quieten the gradients."""
    cumulative = np.cumsum(weights) / weights.sum()
    for done in range(0, n_steps, 100):
        steps = min(100, n_steps - done)
        points = (np.arange(steps * _BATCH_ROWS) + random.random()) / (steps * _BATCH_ROWS)
        rows = random.permutation(np.searchsorted(cumulative[:-1], points)).reshape(steps, _BATCH_ROWS)
        strata = np.arange(_LEVELS_PER_ROW)[:, None] + random.random((steps, 1, _BATCH_ROWS))
        # Scores are spread a little wider than normal, so that the tails are trained too.
        scores = 1.25 * ndtri(0.015 + 0.97 * strata / _LEVELS_PER_ROW)
        yield from zip(rows, scores.astype(np.float32), strict=True)
