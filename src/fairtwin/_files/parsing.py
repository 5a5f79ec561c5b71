"""How one column's text becomes values."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._files.text import NO_TEXT, joined, tidy, undressed, ungrouped


@dataclass(frozen=True)
class Reading:
    """A column's type, and the way that its file spells that type."""

    type: pa.DataType
    decimal: str = "."
    thousands: str | None = None
    unit: str | None = None  # Of amounts, which may have none. None if the numbers are plain.
    date_format: str | None = None
    latest_year: int | None = None  # A year of two digits is this one, or one of the 99 before.
    codes: tuple[str, ...] = ()  # Text that stands for a missing value, which this type cannot hold.

    @property
    def numeric(self) -> bool:
        return self.type in (pa.int64(), pa.float64())

    @property
    def monthly(self) -> bool:
        """Whether its dates name a month, and no day."""
        return self.type == pa.date32() and not re.search("%[dj]", self.date_format or "%d")

    def parse(self, cells: pa.Array) -> pa.Array:
        """Return the values of text cells. Raises ValueError if one does not fit."""
        plain = self.type == pa.bool_() or (self.numeric and self.decimal == "." and self.unit is None)
        if plain and not self.codes:
            with suppress(pa.ArrowInvalid):  # Plain values, the usual case, need none of the steps below.
                return cells.cast(self.type)
        encoded = pc.dictionary_encode(cells)
        text = tidy(encoded.dictionary)
        text = pc.if_else(pc.is_in(text, pa.array(["", *self.codes])), NO_TEXT, text)
        return self._convert(text).take(encoded.indices)

    def _convert(self, text: pa.Array) -> pa.Array:
        if pa.types.is_integer(self.type) or pa.types.is_floating(self.type):
            text = text if self.unit is None else pc.coalesce(undressed(text)[0], text)
            text = pc.utf8_ltrim(ungrouped(text, self.thousands), "+")
            text = pc.replace_substring(text, self.decimal, ".") if self.decimal != "." else text
        elif pa.types.is_boolean(self.type):
            text = pc.utf8_lower(text)
        elif self.date_format:
            text = self._moments(text)
        elif pa.types.is_time(self.type):
            text = joined("1970-01-01 ", pc.replace_substring_regex(text, r"^(\d:)", r"0\1"))
            text = text.cast(pa.timestamp("us"))
        elif pa.types.is_duration(self.type):
            text = pc.replace_substring_regex(text, r"^([^:]*:\d\d)$", r"\1:00")
            text = pa.array(pd.to_timedelta(text.to_pandas()))
        return text.cast(self.type)

    def _moments(self, text: pa.Array) -> pa.Array:
        moments = read_moments(text.to_pandas(), str(self.date_format))
        if self.latest_year is not None:
            centuries = (self.latest_year - moments.dt.year) // 100
            for count in centuries.dropna().unique():
                moments = moments.mask(centuries == count, moments + pd.DateOffset(years=100 * int(count)))
        return pa.array(moments).cast(pa.timestamp("us"))

    def level(self, text: str) -> Any:
        """Return the value that a user means by this text, or the text itself if this type has none such."""
        if pa.types.is_integer(self.type):
            text = re.sub(r"^(-?\d+)\.0*$", r"\1", text)
        try:
            return replace(self, codes=()).parse(pa.array([text]))[0].as_py()
        except (ValueError, pa.ArrowException):
            return text


def compact_width(date_format: str) -> int | None:
    """Return the length of dates that are digits alone, like 20240331, or that with ".0" after it."""
    if not re.fullmatch(r"(%[YymdjHMS])+(\.0)?", date_format):
        return None
    return len(date_format) + 2 * ("%Y" in date_format) + ("%j" in date_format)


def read_moments(
    texts: pd.Series, date_format: str, errors: Literal["raise", "coerce"] = "raise"
) -> pd.Series:
    """Arrow's strptime would roll 30 February over into March."""
    if width := compact_width(date_format):  # A spreadsheet turns 01022024 into 1022024.
        texts = texts.str.zfill(width)
    return pd.to_datetime(texts, format=date_format, errors=errors, utc=True).dt.tz_localize(None)
