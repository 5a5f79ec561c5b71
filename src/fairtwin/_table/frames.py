"""Whole-frame operations that work alike on pandas, Polars and Arrow."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from fairtwin._errors import FairtwinError, listing
from fairtwin._limits import MAX_COLUMNS

Frame = Any  # A pandas or Polars data frame, or an Arrow table.


def column_names(frame: Frame) -> list[str]:
    """Return a frame's column names; refuse anything that is not a usable frame."""
    if isinstance(frame, pa.Table):
        names = frame.column_names
    elif isinstance(frame, pd.DataFrame) or nw.dependencies.is_polars_dataframe(frame):
        names = list(frame.columns)
    else:
        raise FairtwinError(
            f"The table must be a pandas or Polars data frame or an Arrow table, not {type(frame).__name__}, "
            "because the graph refers to columns by name. In a Pipeline, put this step first or call "
            "set_output(transform='pandas'); collect a lazy frame."
        )
    if len(names) > MAX_COLUMNS:
        raise FairtwinError(f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}. Drop some.")
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise FairtwinError(f"The table has more than one column named {listing(repeated)}. Rename them.")
    return names


def to_pandas(frame: Frame) -> pd.DataFrame:
    """Return the frame in pandas. A pandas frame comes back itself, so don't change the result."""
    column_names(frame)
    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()


def take_rows(frame: Frame, positions: np.ndarray) -> Frame:
    """Return the rows at these positions."""
    return nw.from_native(frame, eager_only=True)[positions, :].to_native()


def frame_like(frame: Frame, columns: Mapping[str, Any]) -> Frame:
    """Build a frame with one row for each of `frame`'s, in its library and with its index."""
    if isinstance(frame, pd.DataFrame):
        return pd.DataFrame(dict(columns), index=frame.index)
    return nw.from_dict(dict(columns), backend=nw.get_native_namespace(nw.from_native(frame))).to_native()
