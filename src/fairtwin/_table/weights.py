"""Survey weights, checked once."""

from typing import Any

import numpy as np

from fairtwin._errors import FairtwinError, suggestion
from fairtwin._table.frames import Frame, column_names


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
                f"{wrong.sum():,} of the weights are {fault}, the first in row {wrong.argmax() + 1:,}. "
                "Give each row a weight of zero or more."
            )
    if n_rows and not weights.any():
        raise FairtwinError("All weights are zero. Give some rows a positive weight.")
    return weights
