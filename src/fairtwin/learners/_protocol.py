"""What a user's own learner must offer."""

from typing import Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class QuantileLearner(Protocol):
    """A model of conditional quantiles. Any object with these two methods can be an adapter's `learner`.

    The adapter fits copies of the object, for each variable, group and fold, and never the object itself.
    It encodes the inputs, spreads tied values, sorts quantiles that cross and extends the tails. If the
    object has an attribute ``random_state`` that is None, each copy gets a seed from the adapter.

    Examples
    --------
    >>> import numpy as np
    >>> class IgnoresInputs:
    ...     def fit(self, X, y, sample_weight):
    ...         self.y, self.weights = y, sample_weight
    ...
    ...     def predict_quantiles(self, X, levels):
    ...         row = np.quantile(self.y, levels, weights=self.weights, method="inverted_cdf")
    ...         return np.tile(row, (len(X), 1))
    >>> isinstance(IgnoresInputs(), QuantileLearner)
    True
    """

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> object:
        """Learn from an (n, p) matrix, n values and n positive weights, all finite floats; n, p >= 1."""

    def predict_quantiles(self, X: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Return finite quantiles of shape (n, len(levels)), for increasing levels between 0 and 1.

        A row's result must not depend on the other rows, and several threads may call at once.
        """
