"""What is known about one column, and how its cells become numbers and twins become cells."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtwin._errors import FairtwinError, Phrase
from fairtwin._table import cells as arrow

Kind = Literal["continuous", "count", "ordered", "binary", "nominal"]
KINDS = get_args(Kind)
UNSEEN = -1.0
_WHOLES = (1.0, 100.0)  # Of a share and of a percentage.


def parse_number(text: str) -> float | None:
    """Return the number that the text spells, if it does."""
    try:
        number = float(text)
    except ValueError:
        return None
    return None if "_" in text or number != number else number


def spaced(level: Any) -> Any:
    """Return text with one space between its words, and none around them."""
    return " ".join(level.split()) if isinstance(level, str) else level


@dataclass(frozen=True)
class Column:
    """A column as it was at fit. Its values are float64: numbers or level codes, and NaN when missing."""

    name: str
    kind: Kind
    levels: tuple[Any, ...] | None = None
    low: float = 0.0
    high: float = 0.0
    grid: tuple[float, float] = (0.0, 1.0)  # Values are multiples of grid[0] / grid[1], unless that is 0.
    single: bool = False  # Stored as float32.
    time_type: str | None = None  # The Arrow type's name, for a date or time, without its time zone.
    time_zone: str | None = None
    has_missing: bool = False
    missing_codes: tuple[Any, ...] = ()
    missing_as: Any = None  # The code that stands for a twin's missing cell, if one mostly did at fit.
    any_spacing: bool = False  # Text that differs from a level only in its spaces is that level.
    cuts: tuple[float, ...] = ()  # If the levels are bands of a number: where each but the first begins.
    typical: tuple[float, ...] = ()  # The number that a twin gets in each band.
    step: float = 0.0  # Nearly all values are multiples of this round number, which is coarser than the grid.

    @property
    def discrete(self) -> bool:
        """Whether only the values seen at fit are possible."""
        return self.kind not in ("continuous", "count")

    @property
    def numeric(self) -> bool:
        """Whether a formula can compute with its values: numbers, or booleans as 0 and 1."""
        return self.levels is None or (self.kind == "binary" and self.levels == (False, True))

    @property
    def time_unit(self) -> tuple[str | None, float]:
        """The unit in which people read its gaps if it holds dates or times, and that unit in seconds."""
        if self.time_type is None or self.levels is not None:
            return None, 1.0
        return ("days", 86_400.0) if self.time_type.startswith(("date", "timestamp")) else ("hours", 3_600.0)

    @property
    def cardinality(self) -> int:
        """The number of levels if they have no order, or else 0."""
        return len(self.levels or ()) if self.kind == "nominal" else 0

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range of possible twins.

        A column that never changed sign, or was never zero, stays so. A share or a percentage stays one.
        """
        if self.discrete:
            return self.low, self.high
        step = self.grid[0] / self.grid[1]

        def floor(least: float) -> float:
            if least < 0 or (self.time_type or "").startswith(("date", "timestamp")):
                return -math.inf
            return math.ceil(least / 2 / step) * self.grid[0] / self.grid[1] if step else least / 2

        if self.low < 0:
            return floor(self.low), 0.0 - floor(-self.high)
        near = 0.98 if self.kind == "continuous" else 1.0
        return floor(self.low), next((top for top in _WHOLES if near * top <= self.high <= top), math.inf)

    @cached_property
    def _codes(self) -> dict[Any, float]:
        codes = {level: float(code) for code, level in enumerate(self.levels or ())}
        if self.any_spacing:
            codes = {spaced(level): code for level, code in codes.items()} | codes
        return codes | dict.fromkeys((None, *self.missing_codes), math.nan)

    def named(self, level: Any) -> Any:
        """Return the level that a user means. A number stands for its band."""
        if self.levels is None:
            return level
        if self.cuts and isinstance(number := arrow.canonical(level), int | float):
            return self.levels[bisect_right(self.cuts, number)]
        if self.any_spacing and level not in self.levels:
            return next((known for known in self.levels if spaced(known) == spaced(level)), level)
        return level

    def encode_cell(self, cell: Any) -> float:
        """Return the value of one cell of a record."""
        kind = type(cell)
        if self.time_type is None and (kind is str or kind is int or (kind is float and cell == cell)):
            return self.value_of(cell)
        level = None if cell is pd.NA else arrow.canonical(cell)
        if level is not None:
            if not isinstance(level, str | int | float):
                raise FairtwinError(f"Column {self.name!r} cannot hold a {kind.__name__}.")
            self._require_alike(isinstance(cell, arrow.TIME_TYPES), kind.__name__)
        return self.value_of(level)

    def value_of(self, level: Any) -> float:
        """Return the value of a canonical cell."""
        if (code := self._codes.get(level)) is not None:
            return code
        if self.levels is not None and not self.cuts:
            return self._codes.get(spaced(level), UNSEEN) if self.any_spacing else UNSEEN
        try:
            number = parse_number(level) if isinstance(level, str) else float(level)
        except OverflowError:
            raise FairtwinError(f"Column {self.name!r} holds a number too large for a float.") from None
        if number is None:
            raise FairtwinError(
                f"Column {self.name!r} holds numbers, but also {level!r}.",
                Phrase(
                    "Correct that cell, or if it means a missing value, set {missing_codes}.",
                    missing_codes=[level],
                ),
            )
        if number in self._codes:
            return math.nan
        return float(bisect_right(self.cuts, number)) if self.cuts else number

    def _require_alike(self, is_time: bool, found: object) -> None:
        if is_time != (self.time_type is not None):
            was = "dates or times" if self.time_type else "numbers" if self.levels is None else "levels"
            raise FairtwinError(
                f"Column {self.name!r} held {was} at fit, and now has type {found}. Convert it."
            )

    def encode(self, cells: pa.Array) -> np.ndarray:
        """Return the values of a column of cells."""
        if cells.null_count < len(cells):
            self._require_alike(arrow.is_time(arrow.value_type(cells.type)), cells.type)
        if self.levels is not None or pa.types.is_dictionary(cells.type) or arrow.is_text(cells.type):
            indices, distinct = arrow.factorize(cells)
            return np.array([self.value_of(level) for level in distinct]).take(indices)
        values = arrow.numbers(cells)
        codes = [code for code in self.missing_codes if not isinstance(code, str)]
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def decode(self, values: np.ndarray, kind: pa.DataType) -> tuple[pa.Array, np.ndarray]:
        """Return cells, of the given type if it can hold them, and each value's index into those cells."""
        kind = arrow.value_type(kind)
        if self.time_type and not arrow.is_time(kind):  # The column came empty.
            kind = pa.type_for_alias(self.time_type)
            kind = pa.timestamp(kind.unit, self.time_zone) if self.time_zone else kind
        code = self.missing_as if isinstance(self.missing_as, str) == arrow.is_text(kind) else None
        if self.levels is not None:
            indices = np.where(np.isnan(values), len(self.levels), values).astype(np.intp)
            used = np.bincount(indices, minlength=len(self.levels) + 1) > 0
            cells = (*(self.typical or self.levels), code)
            levels = [level for level, wanted in zip(cells, used, strict=True) if wanted]
            return arrow.cells_of_levels(levels, kind), (np.cumsum(used) - 1)[indices]
        if isinstance(code, str):
            return arrow.cells_of_numbers(values, kind).fill_null(code), np.arange(len(values))
        filled = values if code is None else np.where(np.isnan(values), code, values)
        return arrow.cells_of_numbers(filled, kind), np.arange(len(values))

    def decode_cell(self, value: float, like: Any) -> Any:
        """Return one value as a cell of the same type as `like`."""
        if value != value and self.missing_as is None:
            return None
        cell = value if self.levels is None or value != value else (self.typical or self.levels)[int(value)]
        if (
            value != value
            or self.time_type is not None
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
