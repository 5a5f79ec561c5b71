"""Which values a column's text spells: numbers, dates or words. Where in doubt, the user is asked."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._errors import FairtwinError, Phrase
from fairtwin._files import dates
from fairtwin._files.parsing import Reading, compact_width
from fairtwin._files.source import Layout, Needs
from fairtwin._files.survey import MARKED, NUMBER_SHAPES, NUMBERS, WHOLES, Survey
from fairtwin._files.text import CURRENCY
from fairtwin._table.kinds import MOSTLY, kind_option, mostly_numbers, spelled_alike

MANY_MEASURES = 20
TEXT = pa.string()
_OTHER_MARK = {".": ",", ",": "."}
_GROUPS = {",": "comma groups", ".": "point groups"}  # By thousands mark.


def _decimal_mark(
    surveys: Mapping[str, Survey], used: Collection[str], layout: Layout, separator: str
) -> str | None:
    """Return the file's decimal mark, if it is stated or some number can be read in only one way."""
    if layout.decimal or layout.thousands in _OTHER_MARK:
        return layout.decimal or _OTHER_MARK[str(layout.thousands)]
    numeric = {name: one for name, one in surveys.items() if one.share(*_number_like(one)) >= MOSTLY}
    needed = {name: survey for name, survey in numeric.items() if name in used}
    for counts, vouched in (
        ([survey.counts for survey in needed.values()], True),
        ([survey.numbers for survey in needed.values()], True),
        ([Counter({key: one.numbers[key] for key in ("point", "comma")}) for one in numeric.values()], False),
    ):
        points, commas = _votes(sum(counts, Counter()))
        if points or commas:
            # Between commas a decimal comma is so unusual that only the columns in use can vouch for it.
            return "," if commas > points and (separator != "," or vouched) else "."
    for name, survey in needed.items():
        if separator == ";" and survey.numbers["point or thousands"]:
            raise _point_or_thousands(name, survey)
    return None


def _votes(numbers: Counter[str]) -> tuple[int, int]:
    """Count the numbers that show the decimal mark to be a point, and those that show a comma."""
    return numbers["point"] + numbers["comma groups"], numbers["comma"] + numbers["point groups"]


def _point_or_thousands(name: str, survey: Survey) -> FairtwinError:
    return FairtwinError(
        f"Column {name!r} has {survey.example('point or thousands')}, where the point may mark decimals or "
        "thousands.",
        Phrase("Say which, with {decimal} or {thousands}.", decimal=".", thousands="."),
    )


def _any_unit(survey: Survey, pattern: str) -> bool:
    units = list(filter(None, survey.units))
    return bool(units) and pc.any(pc.match_substring_regex(pa.array(units), pattern)).as_py()


def has_amounts(survey: Survey) -> bool:
    """Whether numbers with a unit are quantities, and not codes or labels like "3MS" and "1 Low"."""
    if not (variety := survey.variety["amount"]):
        return False
    units = survey.units.keys() - {""}
    if not units or _any_unit(survey, rf"\p{{Sc}}|%|^({CURRENCY}|[kK])$"):
        return True
    return variety > (2 if len(units) == 1 else max(MANY_MEASURES, 3 * len(units)))


def _number_like(survey: Survey) -> tuple[str, ...]:
    return (*NUMBER_SHAPES, "dressed", *(["amount"] if has_amounts(survey) else []))


def looks_dated(survey: Survey) -> bool:
    # A few such cells may as well be school years, like 2010-11.
    few_months = survey.share("numbered month") > 0.5 and survey.variety["numbered month"] <= 12
    return survey.share(*dates.CALENDAR) >= MOSTLY and not few_months


def looks_measured(survey: Survey) -> bool:
    """Whether a column holds numbers or dates, but for a few strays or their spelling."""
    number_like = _number_like(survey)
    words = sum(survey.variety[shape] for shape in survey.others(number_like))
    numbers = sum(survey.variety[shape] for shape in number_like)
    return mostly_numbers(survey.share(*number_like), numbers, words) or looks_dated(survey)


def hides_values(survey: Survey, layout: Layout) -> bool:
    """Whether a column that its file declares as text, or as whole numbers, is one of amounts or dates."""
    if layout.date_format and dates.fitting_share(survey, layout.date_format) >= MOSTLY:
        return True
    many = survey.variety.total() > MANY_MEASURES
    return (has_amounts(survey) and looks_measured(survey)) or (many and looks_dated(survey))


class Typist:
    """Decides how each column of one file is read, and notes what it assumed."""

    def __init__(self, surveys: Mapping[str, Survey], layout: Layout, needs: Needs, separator: str) -> None:
        self.layout, self.needs, self.separator = layout, needs, separator
        decimal = _decimal_mark(surveys, needs.used, layout, separator)
        self.decimal, self.decimal_is_known = decimal or ".", decimal is not None
        self.forms = {shape for name in surveys.keys() & needs.used for shape in surveys[name].numbers}
        self.notes: list[str | Phrase] = []

    def reading(self, name: str, survey: Survey) -> Reading:
        found = self._reading(name, survey)
        sentinels = survey.sentinels if pa.types.is_temporal(found.type) else ()
        return found if found.type == TEXT else replace(found, codes=(*survey.codes, *sentinels))

    def _reading(self, name: str, survey: Survey) -> Reading:
        kind = self.needs.kinds.get(name)
        if name in self.needs.model_levels:
            return self._as_saved(name, survey, self.needs.model_levels[name])
        if kind in ("continuous", "count") or (kind == "ordered" and has_amounts(survey)):
            dated = kind == "continuous" and (self.layout.date_format or not survey.only(*NUMBER_SHAPES))
            return (dated and self._dated(name, survey)) or self._quantity(name, survey)
        if kind is not None or name not in self.needs.used:
            return self._evident(survey) or Reading(TEXT)
        found = self._inferred(name, survey)
        if found.type == TEXT:
            refuse_near_twins(name, survey.levels)
        return found

    def _evident(self, survey: Survey) -> Reading | None:
        """Return the reading that holds every cell without loss, if there is one besides text."""
        spaced = ["amount"] if self.layout.thousands in (" ", "'") and set(survey.units) <= {""} else []
        for shapes, found in (
            (["whole"], pa.int64()),
            (["whole", "special", *MARKED[self.decimal]], pa.float64()),
            (["truth"], pa.bool_()),
            (["date"], pa.date32()),
            (["date", "moment"], pa.timestamp("us")),
            (["zoned"], pa.timestamp("us", "UTC")),
            (["time"], pa.time64("us")),
            (["time", "duration"], pa.duration("us")),
        ):
            if survey.counts and survey.only(*shapes, *spaced) and set(survey.numbers) <= set(shapes):
                reading = Reading(
                    found, self.decimal, self.layout.thousands, "" if survey.counts["amount"] else None
                )
                return None if found == pa.float64() and _merges_codes(reading, survey) else reading
        return None

    def _inferred(self, name: str, survey: Survey) -> Reading:
        """Read a column whose kind nobody has stated."""
        if not survey.counts:
            return Reading(pa.float64())
        if dated := self._dated(name, survey):
            return dated
        nominal, continuous = kind_option(name, "nominal"), kind_option(name, "continuous")
        odd = "padded" if survey.counts["padded"] else "exponent"
        if survey.counts[odd] and survey.only("whole", "padded", "exponent") and len(survey.widths) == 1:
            sign = "leading zeros" if odd == "padded" else f"cells like {survey.first[odd][1]!r}"
            note = "Column {!r} has {}, so it is read as categories. If it holds amounts, use {}."
            self.notes.append(Phrase(note, name, sign, continuous))
            return Reading(TEXT)
        doubtful = (*NUMBERS, *MARKED[self.decimal]) if odd == "padded" else ("whole", "long", odd)
        if survey.counts[odd] and survey.only(*doubtful):
            raise FairtwinError(
                f"Column {name!r} has numbers with {'a leading zero' if odd == 'padded' else 'an E'}, such "
                f"as {survey.example(odd)}, so it may hold codes or amounts.",
                Phrase("Say which, with {} or {}.", nominal, continuous),
            )
        advice = Phrase(" If they are categories, use {}.", nominal)
        if looks_measured(survey):
            return self._quantity(name, survey, advice)
        self._check_near_numbers(name, survey, advice)
        return self._evident(survey) or Reading(TEXT)

    def _check_near_numbers(self, name: str, survey: Survey, advice: Phrase) -> None:
        """Levels that are many, and each a number with something around it, are seldom meant as levels."""
        shapes = (*NUMBER_SHAPES, "amount", "dressed", "near number")
        variety = sum(survey.variety[shape] for shape in shapes)
        if survey.share(*shapes) < MOSTLY or variety <= MANY_MEASURES:
            return
        usual = max(shapes[-3:], key=survey.counts.__getitem__)
        if not survey.counts[usual]:
            return
        cause = f"Column {name!r} has many different cells that are nearly numbers, such as"
        priced = re.fullmatch(r"\D{1,4} [\d.,' ]{4,}", survey.first[usual][1])  # In a currency that we lack.
        if priced or variety > survey.counts.total() / 2:
            raise FairtwinError(
                f"{cause} {survey.example(usual)}.",
                Phrase("Write plain numbers, with one unit at most.{}", advice),
            )
        if survey.share(*NUMBER_SHAPES) < 0.5:  # Among plain numbers, cells like "M2" are grades.
            self.notes.append(f"{cause} {survey.first[usual][1]!r}. They are read as categories.")

    def _as_saved(self, name: str, survey: Survey, levels: Any) -> Reading:
        """Read a column as a saved adapter expects it, which knows these levels or none."""
        if levels and all(isinstance(level, str) for level in levels):
            refuse_near_twins(name, survey.levels, levels)
            return Reading(TEXT)
        if levels and all(isinstance(level, bool) for level in levels):
            if strays := survey.others(["truth"]):
                raise FairtwinError(
                    f"The saved adapter knows column {name!r} as true or false, but it has "
                    f"{survey.example(strays[0])}."
                )
            return Reading(pa.bool_())
        saved = self.needs.model_times.get(name, "")
        if saved.startswith("duration") and survey.only("time", "duration"):
            return Reading(pa.duration("us"))
        dated = self._dated(name, survey, expected=True) if saved else None
        return dated or self._quantity(name, survey, " The saved adapter was fitted on such values.")

    def _dated(self, name: str, survey: Survey, expected: bool = False) -> Reading | None:
        """Return the reading of dates in another format than ISO's, if the column holds such."""
        stated, numeric = self.layout.date_format, survey.only(*NUMBER_SHAPES)
        if survey.only("date", "moment", "zoned", "time", "duration", "truth") and "%Y-%d" not in str(stated):
            return None
        if stated and compact_width(stated) and not stated.endswith(".0"):
            stated += dates.float_ending(survey)
        share = dates.fitting_share(survey, stated) if stated else 0
        written_out = survey.share(*dates.WRITTEN_OUT) > 0.5 and (expected or looks_dated(survey))
        formats = dates.likely_formats(survey) if not share and (written_out or numeric) else []
        if stated and len(formats) != 1 and (share >= 0.5 or written_out):
            formats = [stated]
        if len(formats) > 1:
            raise FairtwinError(
                f"Column {name!r} has {survey.example('other date')}, where the day or the month may come "
                "first.",
                Phrase(
                    "Say which, with {} or {date_format}.",
                    Phrase("{date_format}", date_format=formats[0]),
                    date_format=formats[1],
                ),
            )
        if not formats:
            return None
        found, latest, span = formats[0], self.layout.latest_year, ""
        if "%y" in found and latest is None:
            first, last = dates.years_of_two_digits(name, survey, found)
            latest, span = (first + last + 99) // 2, f", from {first} to {last}"
        if found != stated or span:
            self.notes.append(f"Column {name!r} is read as dates of the form {found}{span}.")
        return Reading(dates.type_of(found), date_format=found, latest_year=latest if "%y" in found else None)

    def _quantity(self, name: str, survey: Survey, advice: str | Phrase = "") -> Reading:
        """Read a column that must hold numbers, or dates or times as ISO writes them."""
        if not survey.numbers and (found := self._evident(survey)):
            return found
        if survey.share(*dates.CALENDAR) > 0.5:
            usual = max(dates.CALENDAR, key=survey.counts.__getitem__)
            stray = (survey.others([usual]) or [usual])[0]
            raise FairtwinError(
                f"Column {name!r} holds dates or times, but has {survey.example(stray)}.",
                Phrase(
                    "Write them all like 2024-03-31, give their format, as in {date_format}, or declare a "
                    "missing value with {missing_codes}.{}",
                    advice,
                    date_format=dates.example_format(survey.first[stray][1]),
                ),
            )
        decimal, thousands = self._marks(name, survey)
        wholes, fractions = set(WHOLES), {*NUMBERS, *MARKED[decimal]}
        if thousands in _GROUPS:
            wholes.add(MARKED[thousands][1])
            fractions |= {MARKED[thousands][1], _GROUPS[thousands]}
        shapes = survey.counts + survey.numbers
        if strays := sorted(set(shapes) - fractions - {"amount"}, key=survey.first.__getitem__):
            count = sum(survey.numbers[shape] or survey.counts[shape] for shape in strays)
            raise FairtwinError(
                f"Column {name!r} looks numeric, but {count:,} of its cells cannot be read as a number: the "
                f"first is {survey.example(strays[0])}.",
                Phrase("{}{}", _remedy(strays[0], survey.first[strays[0]][1]), advice),
            )
        whole = bool(survey.numbers) and set(survey.numbers) <= wholes
        unit = self._unit(name, survey, advice) if survey.counts["amount"] else None
        return Reading(pa.int64() if whole else pa.float64(), decimal, thousands, unit)

    def _marks(self, name: str, survey: Survey) -> tuple[str, str | None]:
        """Return a column's decimal mark, and the mark between its thousands if it is known to have one."""
        decimal, stated = self.decimal, self.layout.decimal or self.layout.thousands in _OTHER_MARK
        points, commas = _votes(survey.numbers)
        money = _any_unit(survey, rf"\p{{Sc}}|^({CURRENCY})$")
        # An amount of money may have the marks of its own country.
        if money and bool(points) != bool(commas) and not self.layout.thousands:
            decimal = "." if points else ","
        elif not stated and money and survey.numbers["point or thousands"] and decimal == ".":
            raise _point_or_thousands(name, survey)
        other = _OTHER_MARK[decimal]
        likely = money and (self.decimal_is_known or self.separator != ";")  # Money has no three decimals.
        return decimal, other if likely or _GROUPS[other] in self.forms else self.layout.thousands

    def _unit(self, name: str, survey: Survey, advice: str | Phrase) -> str:
        (unit, place), *others = sorted(survey.units.items(), key=lambda entry: entry[1])
        if others:
            raise FairtwinError(
                f"Column {name!r} mixes units: it has {survey.located(place)} and "
                f"{survey.located(others[0][1])}.",
                Phrase("Write all its cells in one unit.{}", advice),
            )
        if unit:
            self.notes.append(f"Column {name!r} is read as numbers. Its figures and limits are in {unit!r}.")
        return unit


def _merges_codes(reading: Reading, survey: Survey) -> bool:
    """Whether two cells that differ as codes do, like 1.1 and 1.10, would become one number."""
    texts = [text for text in survey.levels if reading.decimal in text]
    return len(reading.parse(pa.array(texts, TEXT)).unique()) < len(texts)


def _remedy(shape: str, text: str) -> str | Phrase:
    if shape.endswith("thousands"):
        mark = "," if shape.startswith("comma") else "."
        return Phrase(
            "Correct the cells, or say what {!r} marks: {thousands} or {decimal}.",
            mark,
            thousands=mark,
            decimal=mark,
        )
    if shape in NUMBER_SHAPES:
        return Phrase(
            "A file can have only one decimal mark. Correct the cells, or state the mark with {decimal}."
        )
    if shape == "dressed" or (shape == "near number" and re.search(r"\d{3}", text)):
        return "Write each cell as one number, like -1234.5 or $1,234.50."
    return Phrase(
        "Correct such cells, or if they mean a missing value, declare it: {missing_codes}.",
        missing_codes=[text[:60]],
    )


def refuse_near_twins(name: str, levels: Iterable[str], known: Collection[Any] = ()) -> None:
    """Refuse levels that differ only as typing slips do, unless both are known already. Spacing is none."""
    for first, *others in spelled_alike((*map(str, known), *levels)):
        if new := [level for level in others if level not in known and level.split() != first.split()]:
            advice = "" if known else Phrase(" If they do differ, say {}.", kind_option(name, "nominal"))
            raise FairtwinError(
                f"Column {name!r} has the level {new[0]!r} beside {first!r}, which would count as two.",
                Phrase("Spell them alike.{}", advice),
            )
