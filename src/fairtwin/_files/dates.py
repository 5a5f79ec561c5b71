"""Find the format of dates that are not written as ISO's, and the century of years with two digits."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from fairtwin._errors import FairtwinError, Phrase
from fairtwin._files.parsing import compact_width, read_moments
from fairtwin._files.source import hush_readers
from fairtwin._files.survey import NUMBER_SHAPES, Survey
from fairtwin._table.kinds import MOSTLY

WRITTEN_OUT = ("other date", "month", "numbered month")
CALENDAR = ("date", "moment", "zoned", "time", "duration", *WRITTEN_OUT)
YEARS_AHEAD = 10  # A two-digit year further ahead may as well be a birth's, a century earlier.

# What spreadsheets and statistics programs write, and pandas does not guess.
_KNOWN_FORMATS = (
    *("%d-%b-%y", "%d %b %y", "%d/%b/%y", "%d%b%y", "%d%b%Y", "%d%b%Y:%H:%M:%S", "%m/%Y", "%m-%Y", "%Y-%b"),
    *("%b-%Y", "%b %Y", "%B %Y", "%I:%M %p", "%I:%M%p", "%I:%M:%S %p"),
    *("%Y %b", "%Y-%m-%d %H:%M:%S UTC"),
    *(f"{day}/%Y %I:%M{seconds} %p" for day in ("%m/%d", "%d/%m") for seconds in ("", ":%S")),
)


def fitting_share(survey: Survey, date_format: str) -> float:
    """Return the share of a column's different cells that are dates of this format."""
    texts = pd.Series(survey.texts(), dtype=object)
    try:
        moments = read_moments(texts, date_format, "coerce")
    except (ValueError, re.error) as error:
        raise FairtwinError(
            Phrase("{date_format} is not a format: {}.", error, date_format=date_format),
            "Write it like %d/%m/%Y, where %y is a year of two digits and %b a month's name.",
        ) from None
    fits = moments.notna()
    if survey.only(*NUMBER_SHAPES):  # Only its length and its year tell such a date from a count.
        width = compact_width(date_format) or len(dt.date(2000, 1, 1).strftime(date_format))
        fits &= texts.str.len().between(width - 1, width) & moments.dt.year.between(1850, 2150) & (width > 4)
    return float(fits.mean()) if len(texts) else 0.0


def likely_formats(survey: Survey) -> list[str]:
    """Return the formats that fit all of a column's cells: two if the day or the month may come first."""
    if survey.only(*NUMBER_SHAPES):
        form = "%Y%m%d" + float_ending(survey)
        compact = all(len(text) == compact_width(form) for text in survey.texts())
        return [form] if compact and fitting_share(survey, form) >= MOSTLY else []
    if not set(survey.counts) & set(WRITTEN_OUT):
        return []
    texts = survey.texts()
    hush_readers()
    guesses = {guess_datetime_format(text, first) for text in texts[:12] for first in (True, False)}
    readings: dict[bytes, str] = {}
    for guess in sorted({*filter(None, guesses), *_KNOWN_FORMATS}):
        if not re.match("%Y.%d|.*%Z", guess) and (guess in _KNOWN_FORMATS or "%Y" in guess):
            moments = pd.to_datetime(texts, format=guess, errors="coerce", utc=True)
            if moments.notna().all():
                order = "%m" in guess and guess.find("%d") > guess.find("%m")
                readings.setdefault(moments.as_unit("us").asi8.tobytes() + bytes([order]), guess)
    return list(readings.values())


def float_ending(survey: Survey) -> str:
    """Return ".0" if every cell ends so, as pandas writes whole numbers of which some are missing."""
    return ".0" if all(text.endswith(".0") for text in survey.texts()) and "point" in survey.counts else ""


def example_format(text: str) -> str:
    """Return a format to suggest for a date that was not understood."""
    if short := re.fullmatch(r"\d\d?(\W)\d\d?\W\d\d", text):
        return short[1].join(["%d", "%m", "%y"])
    return f"%b{month[1]}%y" if (month := re.fullmatch(r"[^\W\d]{3}(\W)\d\d", text)) else "%d/%m/%Y"


def type_of(date_format: str) -> pa.DataType:
    if not re.search("%[HI]", date_format):
        return pa.date32()
    if not re.search("%[Yy]", date_format):
        return pa.time64("us")
    return pa.timestamp("us", "UTC" if "%z" in date_format else None)


def years_of_two_digits(name: str, survey: Survey, date_format: str) -> tuple[int, int]:
    """Return the first and the last year: those of the shortest run of years that holds all the dates."""
    moments = read_moments(pd.Series(survey.texts(), dtype=object), date_format, "coerce").dropna()
    digits = np.unique(moments.dt.year % 100) if len(moments) else np.zeros(1, int)
    gaps = np.diff(digits, append=digits[0] + 100)
    last = 2000 + int(digits[gaps.argmax()])
    if last >= 2069:  # As POSIX reads it.
        last -= 100
    elif last > dt.date.today().year + YEARS_AHEAD:
        raise FairtwinError(
            f"Column {name!r} has years of two digits, and the century is unclear: {last % 100} may be "
            f"{last - 100} or {last}.",
            Phrase(
                "Name the latest year that a date can have, as in {latest_year} for dates in the past, or "
                "write the years in full.",
                latest_year=dt.date.today().year,
            ),
        )
    return last - 100 + int(gaps.max()), last
