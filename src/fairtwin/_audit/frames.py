"""Hand a model its rows in the user's own frame library."""

import narwhals.stable.v2 as nw
import pandas as pd
import pyarrow as pa

from fairtwin._table.frames import Frame, column_names


def select_columns(frame: Frame, names: list[str]) -> Frame:
    """Select by position, because Polars would read some names as patterns."""
    places = {name: place for place, name in enumerate(column_names(frame))}
    return nw.from_native(frame, eager_only=True)[:, [places[name] for name in names]].to_native()


def in_library_of(frame: Frame, rows: pd.DataFrame) -> Frame:
    if isinstance(frame, pd.DataFrame):
        return rows
    backend = nw.get_native_namespace(nw.from_native(frame))
    return nw.from_arrow(pa.Table.from_pandas(rows, preserve_index=False), backend=backend).to_native()
