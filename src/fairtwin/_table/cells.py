"""Arrow arrays to numbers or levels, and back. Dates, times and durations are counted in seconds."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from fairtwin._errors import FairtwinError

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_DAY = 86_400
TIME_TYPES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if types.is_dictionary(kind) else kind


def is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def is_number(kind: pa.DataType) -> bool:
    return types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)


def is_time(kind: pa.DataType) -> bool:
    return types.is_temporal(kind) and not types.is_interval(kind)


def canonical(level: Any) -> Any:
    """Return a level as text, a boolean, an int or a float, with 12.0 as 12; None if it is missing."""
    if isinstance(level, TIME_TYPES):
        level = numbers(pa.array([level], from_pandas=True))[0]
    if isinstance(level, np.generic):
        level = level.item()
    if isinstance(level, float | Decimal):
        level = float(level)
        return None if level != level else int(level) if level.is_integer() else level
    return level


def numbers(cells: pa.Array) -> np.ndarray:
    """Return numeric, boolean or temporal cells as float64, with NaN where one is missing."""
    kind = cells.type
    if types.is_date(kind):
        return numbers(cells.cast(pa.date32()).cast(pa.int32())) * _DAY
    if is_time(kind):
        ticks = cells.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
        if kind.unit == "ns":  # Cut to microseconds, so that a moment is one number in every unit.
            return numbers(pc.divide(ticks, 1000)) / _PER_SECOND["us"]
        return numbers(ticks) / _PER_SECOND[kind.unit]
    if types.is_decimal(kind):
        cells = cells.cast(pa.string())  # Read as text, 0.1 is the float nearest to 0.1.
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def factorize(cells: pa.Array) -> tuple[np.ndarray, list[Any]]:
    """Return each cell's index into a list of canonical values, whose last is None, for missing cells."""
    if not types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(cells if cells.type != pa.null() else cells.cast(pa.string()))
    distinct = cells.dictionary
    plain = is_text(distinct.type) or types.is_integer(distinct.type) or types.is_boolean(distinct.type)
    values = distinct.to_pylist() if plain else [canonical(number) for number in numbers(distinct).tolist()]
    indices = cells.indices.cast(pa.int32())
    return (indices.fill_null(len(values)) if indices.null_count else indices).to_numpy(), [*values, None]


def cells_of_numbers(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    """Return numbers as cells of the given type, or of a wider one if that cannot hold them."""
    missing = np.isnan(values)
    present = np.where(missing, 0.0, values)
    if is_text(kind):
        return pa.array(
            [None if gap else str(canonical(x)) for x, gap in zip(present, missing, strict=True)], kind
        )
    if types.is_date(kind):
        return pa.array(np.rint(present / _DAY).astype(np.int32), mask=missing).cast(pa.date32()).cast(kind)
    if is_time(kind):
        ticks = _PER_SECOND[kind.unit]
        fine = min(ticks, 1e6)  # A float64 of seconds is exact to a microsecond.
        counts = np.rint(present * fine).astype(np.int64) * int(ticks / fine)
        if types.is_time(kind):
            counts = np.clip(counts, 0, int(_DAY * ticks) - 1).astype(f"int{kind.bit_width}")
        return pa.array(counts, mask=missing).cast(kind)
    floats = pa.array(values, mask=missing)
    if types.is_decimal(kind):
        fits = np.abs(present).max(initial=0) < 10.0 ** (kind.precision - kind.scale) - 10.0**-kind.scale / 2
        return floats.cast(kind if fits else pa.decimal128(38, kind.scale))
    if types.is_floating(kind):
        return floats.cast(kind)
    if types.is_boolean(kind) and np.isin(present, (0, 1)).all():
        return floats.cast(kind)
    if (present == np.rint(present)).all():
        for whole in (kind, pa.int64()) if types.is_integer(kind) else (pa.int64(),):
            limits = np.iinfo(whole.to_pandas_dtype())
            if not len(present) or limits.min <= present.min() <= present.max() < limits.max + 1:
                return floats.cast(whole, safe=False)
    return floats


def cells_of_levels(levels: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Return canonical levels, or None, as cells of the given type if it can hold them."""
    known = [level for level in levels if level is not None]
    if is_text(kind) or any(isinstance(level, str) for level in known):
        return pa.array(
            [level if level is None else str(level) for level in levels], kind if is_text(kind) else None
        )
    if kind == pa.null():
        return pa.array(levels)
    if types.is_integer(kind) and any(abs(level) > 2**53 for level in known):
        return pa.array(levels, kind if kind.bit_width == 64 else pa.int64())
    return cells_of_numbers(np.array(levels, np.float64), kind)


def as_cells(values: Any, name: str, missing_codes: Sequence[Any] = ()) -> pa.Array:
    """Return a column of any frame library, or a sequence, as one Arrow array.

    pandas lets a missing code such as "?" stand among numbers, and Arrow does not, so there it becomes null.
    """
    is_enum = type(getattr(values, "dtype", None)).__name__ == "Enum"
    try:
        if is_enum:  # Older Polars exports an Enum as an unordered dictionary.
            values = pa.DictionaryArray.from_arrays(
                values.to_physical().to_arrow(), values.dtype.categories.to_arrow(), ordered=True
            )
        elif hasattr(values, "to_arrow"):
            values = values.to_arrow()
        cells = (
            values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
        )
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        if missing_codes and isinstance(values, pd.Series):
            return as_cells(values.astype(object).mask(values.isin(missing_codes)), name)
        raise FairtwinError(
            f"Column {name!r} mixes types or has one that cannot be read ({error}). "
            "Convert it to numbers or to text. If some text means a missing cell, list it in missing_codes."
        ) from None
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    if types.is_string_view(cells.type):
        cells = cells.cast(pa.large_string())
    kind = value_type(cells.type)
    if not (is_text(kind) or is_number(kind) or is_time(kind) or kind in (pa.bool_(), pa.null())):
        raise FairtwinError(
            f"Column {name!r} has type {kind}. Convert it to numbers, text, booleans, dates or times."
            + (" For bands, give pandas.cut labels." if "pandas.interval" in str(kind) else "")
        )
    return cells
