"""Survey weights: the one check of them, and the weighted statistics that all layers share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairtwin._errors import FairtwinError, place, suggestion
from fairtwin._table.frames import Frame, column_names


@dataclass(frozen=True)
class Resampled:
    """Survey weights and a bootstrap's random multipliers, to be passed as `sample_weight`.

    An estimator gets their product. An adapter takes them apart: multipliers cost no effective rows.
    """

    weights: np.ndarray
    multipliers: np.ndarray

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.weights * self.multipliers, dtype)

    @classmethod
    def apart(cls, given: Any) -> tuple[Any, np.ndarray | None]:
        """Return the survey weights of any `sample_weight`, and its multipliers if it has any."""
        return (given.weights, given.multipliers) if isinstance(given, cls) else (given, None)


def checked_weights(sample_weight: Any, n_rows: int, frame: Frame = None) -> np.ndarray:
    """Return one float64 weight for each row: ones, the given array, or the named column of `frame`."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, str) and frame is not None:
        names = column_names(frame)
        if sample_weight not in names:
            raise FairtwinError(
                f"The weight column {sample_weight!r} is not in the table.{suggestion(sample_weight, names)}"
            )
        sample_weight = frame[sample_weight]
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise FairtwinError(f"The weights must all be numbers ({error}).") from None
    if weights.shape != (n_rows,):
        raise FairtwinError(
            f"There must be one weight for each of {n_rows:,} rows, not shape {weights.shape}."
        )
    for wrong, fault in ((~np.isfinite(weights), "missing or infinite"), (weights < 0, "negative")):
        if wrong.any():
            raise FairtwinError(
                f"{wrong.sum():,} of the weights are {fault}, the first in {place(frame, wrong.argmax())}. "
                "Give each row a weight of zero or more."
            )
    if n_rows and not weights.any():
        raise FairtwinError("All weights are zero. Give some rows a positive weight.")
    return weights


def effective_rows(weights: np.ndarray) -> float:
    """Return Kish's count of equally weighted rows that would tell as much."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def mean(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean of the finite values, or NaN if none has weight."""
    used = np.isfinite(values) & (weights > 0)
    return float(np.average(values[used], weights=weights[used])) if used.any() else np.nan


def quantiles(values: np.ndarray, weights: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """Invert the finite values' distribution, averaging where it is flat, as the usual median does."""
    used = np.isfinite(values) & (weights > 0)
    if not used.any():
        return np.full(np.shape(levels), np.nan)
    nudged = np.clip([np.add(levels, nudge) for nudge in (-1e-10, 1e-10)], 0, 1)
    return weighted_quantile(values[used], nudged, weights[used]).mean(axis=0)


def weighted_quantile(values: np.ndarray, levels: Any, weights: np.ndarray) -> np.ndarray:
    """Return the least values that have these shares of the weight at or below them."""
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")
