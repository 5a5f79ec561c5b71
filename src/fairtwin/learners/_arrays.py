"""Array helpers shared by the quantile learners."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from fairtwin._errors import FairtwinError
from fairtwin._table.weights import checked_weights, weighted_quantile

Arrays = Mapping[str, np.ndarray]


def affine(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return weights[0] + X @ weights[1:]. BLAS is avoided because its rounding depends on the batch."""
    result = np.tile(weights[0], (len(X), 1))
    for column, row in zip(X.T, weights[1:], strict=True):
        result += column[:, None] * row
    return result


def effective(weights: np.ndarray) -> np.ndarray:
    """Rescale weights to sum to the effective number of rows."""
    weights = weights / weights.max()
    return weights * (weights.sum() / np.square(weights).sum())


def spread(values: np.ndarray, weights: np.ndarray) -> float:
    """Return a standard deviation that outliers don't move; zero only for a constant."""
    low, high = weighted_quantile(values, [0.16, 0.84], weights)
    return float((high - low) / 2 or np.average(np.abs(values - low), weights=weights))


def centre_and_scale(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardise columns, but don't magnify rare indicators, which would then escape every penalty."""
    centre = np.average(X, axis=0, weights=weights)
    deviation = np.sqrt(np.average(np.square(X - centre), axis=0, weights=weights))
    width = np.ptp(X, axis=0)
    return centre, np.where(width > 0, np.maximum(deviation, width / 8), np.inf)


def least_squares(design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the line for a column of ones and standardised inputs. Wild values are pulled in."""
    middle, reach = weighted_quantile(y, 0.5, weights), 8 * spread(y, weights)
    weighted = design.T * weights
    ridge = np.diag(np.append(0.0, np.full(design.shape[1] - 1, 0.1)))
    line = np.linalg.solve(weighted @ design + ridge, weighted @ np.clip(y - middle, -reach, reach))
    line[0] += middle
    return line


def on_raw_inputs(weights: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Turn `affine` weights for standardised columns into weights for the columns as they came."""
    slopes = weights[1:] / scale[:, None]
    return np.vstack([weights[0] - (centre[:, None] * slopes).sum(axis=0), slopes])


def stored(arrays: Arrays, name: str, *shape: int | None, dtype: type = np.float64) -> np.ndarray:
    """Return a saved array if it is finite and has this type and shape. None stands for any length."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=False))
    require(fits and array.dtype == dtype and np.isfinite(array).all(), name)
    return array


def require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"the array {name!r} does not fit the rest of the model")


def check_option(learner: object, name: str, least: float, most: float) -> None:
    """Raise unless a learner's option is a number in range; a whole one if the bounds are."""
    value, whole = getattr(learner, name), isinstance(least, int)
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        value = np.nan
    if not least <= float(value) <= most:
        raise FairtwinError(
            f"{type(learner).__name__}'s {name} must be a {'whole ' if whole else ''}number "
            f"from {least:,} to {most:,}, not {getattr(learner, name)!r}."
        )


def checked_levels(levels: Any) -> np.ndarray:
    levels = np.asarray(levels, dtype=np.float64)
    if levels.ndim != 1 or not ((levels > 0) & (levels < 1)).all():
        raise FairtwinError("levels must be a list of numbers strictly between 0 and 1.")
    return levels


def checked_inputs(X: Any, width: int | None = None) -> np.ndarray:
    X = np.asarray(X, dtype=np.float64)
    if X.ndim != 2 or not np.isfinite(X).all():
        raise FairtwinError("X must be a matrix of finite numbers, with one row for each observation.")
    if width not in (None, X.shape[1]):
        raise FairtwinError(f"X has {X.shape[1]} columns, but the learner was fitted on {width}.")
    return X


def checked_training_data(X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows that have weight, with weights that sum to the effective number of rows."""
    X, y = checked_inputs(X), np.asarray(y, dtype=np.float64)
    if y.shape != (len(X),) or not len(X) or not np.isfinite(y).all():
        raise FairtwinError("y must hold one finite number for each row of X, and there must be some rows.")
    weights = checked_weights(sample_weight, len(X))
    return X[weights > 0], y[weights > 0], effective(weights[weights > 0])
