"""Put new cells into a copy of a frame. Every other cell, and every dtype that can, stays as it was."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._table.cells import as_cells, value_type
from fairtwin._table.frames import Frame
from fairtwin._threads import THREADED_ROWS, map_threads

_COPIES_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3  # So untouched columns can be shared safely.


class Change(NamedTuple):
    """The cells that change in one column: row `rows[i]` takes `cells[indices[i]]`."""

    rows: np.ndarray
    cells: pa.Array
    indices: np.ndarray
    was: pa.DataType  # The column's type, read as Arrow. If the cells' type differs, the column widens.
    order: Sequence[Any] = ()  # The levels at fit, if they have an order.

    @property
    def widens(self) -> bool:
        return self.cells.type != value_type(self.was)

    def with_gained(self, levels: list[Any]) -> list[Any]:
        """Return a categorical's levels with those that it gains: in their place if it is known, or last."""
        known = set(levels)
        gained = [level for level in self.cells.unique().drop_null().to_pylist() if level not in known]
        places = {level: place for place, level in enumerate(self.order)}
        if gained and all(level in places for level in levels + gained):
            return sorted(levels + gained, key=places.__getitem__)
        return levels + gained

    def positions(self, n_rows: int) -> np.ndarray:
        """Return where each row's cell is, once the new cells are appended to the old."""
        positions = np.arange(n_rows)
        positions[self.rows] = n_rows + self.indices
        return positions


def with_changes(frame: Frame, changes: Mapping[str, Change], threads: int) -> Frame:
    """Return a copy of the frame with the changes made."""
    names, threads = list(changes), threads if len(frame) > THREADED_ROWS else 1
    if isinstance(frame, pd.DataFrame):
        old = [(frame[name], changes[name]) for name in names]
        frame = frame.copy(deep=not _COPIES_ON_WRITE)
        for name, changed in zip(
            names, map_threads(lambda pair: _changed_pandas(*pair), old, threads), strict=True
        ):
            frame[name] = changed
    elif isinstance(frame, pa.Table):
        new = map_threads(
            lambda name: _changed_arrow(as_cells(frame[name], name), changes[name]), names, threads
        )
        for name, cells in zip(names, new, strict=True):
            field = frame.field(name)
            if not changes[name].widens:
                cells = cells.cast(field.type) if pa.types.is_string_view(field.type) else cells
            field = field.with_type(cells.type).with_nullable(field.nullable or cells.null_count > 0)
            frame = frame.set_column(frame.schema.get_field_index(name), field, cells)
    else:
        frame = frame.with_columns(
            map_threads(lambda name: _changed_polars(frame[name], changes[name]), names, threads)
        )
    return frame


def with_column(frame: Frame, name: str, values: Any) -> Frame:
    """Return the frame with one more column, matched to its rows by position."""
    if isinstance(frame, pd.DataFrame):
        column = values if isinstance(values, pd.Series) else as_cells(values, name).to_pandas()
        return pd.concat([frame, column.set_axis(frame.index).rename(name)], axis=1)
    if isinstance(frame, pa.Table):
        return frame.append_column(pa.field(name, (cells := as_cells(values, name)).type), cells)
    import polars as pl

    return frame.with_columns(pl.Series(name, as_cells(values, name)))


def _changed_pandas(old: pd.Series, change: Change) -> pd.Series:
    dtype, cells = old.dtype, change.cells
    if isinstance(dtype, pd.ArrowDtype) or (isinstance(dtype, pd.StringDtype) and not change.widens):
        cells = _changed_arrow(as_cells(old.array, str(old.name)), change)
        new = (
            pd.arrays.ArrowExtensionArray(cells)
            if isinstance(dtype, pd.ArrowDtype)
            else dtype.__from_arrow__(cells)
        )
        return pd.Series(new, old.index, copy=False)
    if isinstance(dtype, pd.CategoricalDtype):
        if len(levels := change.with_gained(dtype.categories.tolist())) > len(dtype.categories):
            dtype = pd.CategoricalDtype(levels, dtype.ordered)
    elif dtype != np.dtype(object):
        masked = isinstance(dtype, pd.api.extensions.ExtensionDtype)
        if change.widens:
            dtype = cells.to_pandas().dtype if cells.null_count == 0 else cells.drop_null().to_pandas().dtype
        if isinstance(dtype, np.dtype) and (
            dtype.kind in "iub" and (masked or cells.null_count or (change.widens and old.hasnans))
        ):
            dtype = pd.array(np.zeros(0, dtype)).dtype
        elif masked and dtype == np.dtype(float):
            dtype = pd.Float64Dtype()
    if isinstance(dtype, np.dtype) and dtype.kind in "iufbMm":
        values = (old if dtype == old.dtype else old.astype(dtype)).to_numpy(copy=True)
        values[change.rows] = cells.to_numpy(zero_copy_only=False)[change.indices]
        return pd.Series(values, old.index, copy=False)
    new = pd.Series(cells.to_pylist(), dtype=dtype)
    joined = pd.concat([old.astype(dtype), new], ignore_index=True) if len(old) else new
    return pd.Series(joined.array.take(change.positions(len(old))), old.index, dtype=dtype, copy=False)


def _changed_arrow(old: pa.Array, change: Change) -> pa.Array:
    new = change.cells
    if pa.types.is_dictionary(old.type):
        before = old.dictionary.cast(new.type)
        levels = pa.array(change.with_gained(before.to_pylist()), new.type)
        fits = len(levels) <= np.iinfo(old.type.index_type.to_pandas_dtype()).max
        index_type = old.type.index_type if fits else pa.int32()
        indices = pa.concat_arrays(
            [pc.index_in(before, levels).take(old.indices), pc.index_in(new, levels)]
        ).cast(index_type)
        return pa.DictionaryArray.from_arrays(
            indices.take(change.positions(len(old))), levels, ordered=old.type.ordered
        )
    if change.widens and old.is_null(nan_is_null=True).false_count == 0:  # An empty column can take any type.
        old = pa.nulls(len(old), new.type)
    return pa.concat_arrays([old.cast(new.type, safe=False), new]).take(change.positions(len(old)))


def _changed_polars(old: Any, change: Change) -> Any:
    import polars as pl

    new = pl.Series(old.name, change.cells)
    dtype = new.dtype if change.widens else old.dtype
    if isinstance(dtype, pl.Enum):
        dtype = pl.Enum(change.with_gained(dtype.categories.to_list()))
    if dtype in (pl.Categorical, pl.Enum):
        return pl.concat([old.cast(pl.String), new]).gather(change.positions(len(old))).cast(dtype)
    return pl.concat([old.cast(dtype), new.cast(dtype)]).gather(change.positions(len(old)))
