"""Numbers that the user types, read by the reader of a table's cells."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._app.wording import Fix, Problem
from fairtwin._files.source import Layout, Needs
from fairtwin._files.survey import Survey
from fairtwin._files.text import CURRENCY
from fairtwin._files.value_types import Typist
from fairtwin._options.option import Option
from fairtwin._reports.numbers import exact
from fairtwin._reports.wording import quoted

_OTHER = {".": ",", ",": "."}


class Refused(NamedTuple):
    """It stands in the place of an answer, until that is corrected."""

    text: str
    problem: Problem


def read(option: Option, field: str, text: str, decimal: str | None) -> Any:
    """Return a number, a list of points, or `Refused`. `decimal` is the table's mark, if it shows one."""
    try:
        if option.holds == "points":
            return [_number(option, "", part, decimal) for part in re.split(r";|,\s", text) if part.strip()]
        return _number(option, field, text, decimal)
    except Problem as problem:
        return Refused(text, problem)


def _number(option: Option, field: str, text: str, decimal: str | None) -> float:
    cell = re.sub(r"(?<=\d[.,])[-–—]+", "00", text.strip())  # The dash of "50.000,-" shows the decimal mark.
    found = {
        mark: value for mark in _OTHER if (value := _as_cell(cell, mark, option.most is not None)) is not None
    }
    values = sorted({*found.values()}, reverse=True)
    # In "50.000" the point may be the table's mark for thousands. Three decimals are seldom meant.
    if len(values) > 1 and found.get(decimal or "") != values[0]:
        ways = [Fix(spelled(value, decimal), field, f"{value:.4f}") for value in values if field]
        raise Problem(f"{quoted(text)} can be read in two ways. Which do you mean?", fixes=ways)
    scale, value = 100 if option.share else 1, values[0] if values else math.nan
    form = "integer" if option.form == "integer" else "number"
    asked, value = (
        option.but(form=form, most=option.most and option.most * scale),
        int(value) if value.is_integer() else value,
    )
    if not asked.accepts(value):
        raise Problem(f"{quoted(text)} cannot be used. Type {asked.wanted.replace('finite ', '')}.")
    return round(value / 100, 12) if option.share else value


def _as_cell(text: str, decimal: str, percent: bool) -> float | None:
    """A unit such as "k" would change the amount, and the reader only takes it off."""
    layout, cells = Layout(decimal=decimal, thousands=_OTHER[decimal]), pa.array([text])
    (survey := Survey(str, thousands=layout.thousands)).add(cells)
    with suppress(ValueError):
        needs = Needs(used=[""], kinds={"": "count"})
        reading = Typist({"": survey}, layout, needs, ",").reading("", survey)
        unit = pa.array([reading.unit or ""])
        if (
            reading.numeric
            and re.search(r"\d", text)
            and pc.match_substring_regex(unit, "^%?$" if percent else f"^({CURRENCY})?$")[0].as_py()
        ):
            return float(reading.parse(cells)[0].as_py())
    return None


def spelled(value: Any, decimal: str | None, option: Option | None = None) -> str:
    """Write a number so that nobody can take its thousands for decimals."""
    if isinstance(value, list):
        return "; ".join(spelled(one, decimal) for one in value)
    with suppress(ValueError):  # An options file may hold text in its place.
        value = exact(float(value) * (100 if option and option.share else 1), 14)
        return value.replace(",", "\N{NARROW NO-BREAK SPACE}").replace(".", decimal or ".")
    return value
