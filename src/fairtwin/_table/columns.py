"""What is known about one column, and how its cells become numbers and twins become cells."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtwin._errors import FairtwinError
from fairtwin._table import cells as arrow

KINDS = ("continuous", "count", "ordered", "binary", "nominal")
UNSEEN = -1.0


def parse_number(text: str) -> float | None:
    """Return the number that the text spells, if it does."""
    try:
        number = float(text)
    except ValueError:
        return None
    return None if "_" in text or number != number else number


@dataclass(frozen=True)
class Column:
    """A column as it was at fit. Its values are float64: numbers or level codes, and NaN when missing."""

    name: str
    kind: str
    levels: tuple[Any, ...] | None = None
    low: float = 0.0
    high: float = 0.0
    grid: tuple[float, float] = (0.0, 1.0)  # Values are multiples of grid[0] / grid[1], unless that is 0.
    single: bool = False  # Stored as float32.
    time_type: str | None = None  # The Arrow type's name, for a date or time, without its time zone.
    has_missing: bool = False
    missing_codes: tuple[Any, ...] = ()
    missing_as: Any = None  # The code that stands for a twin's missing cell, if one mostly did at fit.

    @property
    def discrete(self) -> bool:
        """Whether only the values seen at fit are possible."""
        return self.kind not in ("continuous", "count")

    @property
    def cardinality(self) -> int:
        """The number of levels if they have no order, or else 0."""
        return len(self.levels or ()) if self.kind == "nominal" else 0

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range of possible twins: a column that never changed sign, or was never zero, stays so."""
        if self.discrete:
            return self.low, self.high
        step = self.grid[0] / self.grid[1]

        def floor(least: float) -> float:
            if least < 0 or (self.time_type or "").startswith(("date", "timestamp")):
                return -math.inf
            return math.ceil(least / 2 / step) * self.grid[0] / self.grid[1] if step else least / 2

        return floor(self.low), -floor(-self.high) if self.low < 0 else math.inf

    @cached_property
    def _codes(self) -> dict[Any, float]:
        codes = {level: float(code) for code, level in enumerate(self.levels or ())}
        return codes | dict.fromkeys((None, *self.missing_codes), math.nan)

    def encode_cell(self, cell: Any) -> float:
        """Return one cell's value."""
        if type(cell) is not str and type(cell) is not int:
            cell = None if cell is pd.NA else arrow.canonical(cell)
            if cell is not None and not isinstance(cell, str | int | float):
                raise FairtwinError(f"Column {self.name!r} cannot hold a {type(cell).__name__}.")
        if (code := self._codes.get(cell)) is not None:
            return code
        if self.levels is not None:
            return UNSEEN
        number = parse_number(cell) if isinstance(cell, str) else float(cell)
        if number is None:
            raise FairtwinError(
                f"Column {self.name!r} holds numbers, but also {cell!r}. Correct that cell, or declare it "
                "in missing_codes."
            )
        return math.nan if number in self._codes else number

    def encode(self, cells: pa.Array) -> np.ndarray:
        """Return the values of a column of cells."""
        if self.levels is not None or pa.types.is_dictionary(cells.type) or arrow.is_text(cells.type):
            indices, distinct = arrow.factorize(cells)
            return np.array([self.encode_cell(cell) for cell in distinct]).take(indices)
        if cells.null_count < len(cells) and arrow.is_time(cells.type) != (self.time_type is not None):
            was = "numbers" if self.time_type is None else "dates or times"
            raise FairtwinError(
                f"Column {self.name!r} held {was} at fit, and now has type {cells.type}. Convert it."
            )
        values = arrow.numbers(cells)
        codes = [code for code in self.missing_codes if not isinstance(code, str)]
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def decode(self, values: np.ndarray, kind: pa.DataType) -> tuple[pa.Array, np.ndarray]:
        """Return cells, of the given type if it can hold them, and each value's index into those cells."""
        kind = arrow.value_type(kind)
        if kind == pa.null() and self.time_type:
            kind = pa.type_for_alias(self.time_type)
        code = self.missing_as if isinstance(self.missing_as, str) == arrow.is_text(kind) else None
        if self.levels is not None:
            indices = np.where(np.isnan(values), len(self.levels), values).astype(np.intp)
            used = np.bincount(indices, minlength=len(self.levels) + 1) > 0
            levels = [level for level, wanted in zip((*self.levels, code), used, strict=True) if wanted]
            return arrow.cells_of_levels(levels, kind), (np.cumsum(used) - 1)[indices]
        if isinstance(code, str):
            return arrow.cells_of_numbers(values, kind).fill_null(code), np.arange(len(values))
        filled = values if code is None else np.where(np.isnan(values), code, values)
        return arrow.cells_of_numbers(filled, kind), np.arange(len(values))

    def decode_cell(self, value: float, like: Any) -> Any:
        """Return one value as a cell of the same type as `like`."""
        if value != value:
            return self.missing_as
        cell = value if self.levels is None else self.levels[int(value)]
        if (
            self.time_type is not None
            or isinstance(like, Decimal)
            or isinstance(like, str) != isinstance(cell, str)
        ):
            kind = pa.array([like], from_pandas=True).type
            if pa.types.is_decimal(kind):
                kind = pa.decimal128(38, max(kind.scale, round(math.log10(self.grid[1]))))
            cells, indices = self.decode(np.array([value]), kind)
            return cells[int(indices[0])].as_py()
        whole = self.levels is None and value.is_integer() and self.grid[1] == 1 and self.grid[0] > 0
        return int(value) if whole and not (isinstance(like, float) and like == like) else cell
