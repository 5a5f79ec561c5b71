"""Ways to write a number, a date or a time, and which of them some cells may have been written in."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._files.parsing import Reading
from fairtwin._files.text import as_text, hours_and_clock, joined

Style = Callable[[pa.Array], pa.Array]  # From finite values to text.
Trait = TypeVar("Trait", bound=Hashable)

EXACT_DECIMALS = 6  # Twins keep a column's decimals by themselves, up to this many.
_NO_SECONDS = -1
_DAY = 86_400_000_000


def candidates(reading: Reading, cells: Sequence[str]) -> Iterator[Style]:
    """Yield styles made of these cells' traits, with the likeliest first. Stray spaces are not among them."""
    if reading.numeric:
        return _numbers(reading.decimal, cells)
    if reading.date_format:
        return _dates(reading.date_format, cells)
    return iter([as_text]) if reading.type == pa.date32() else _clocks(reading.type, cells)


def commonest(traits: Iterable[Trait], most: int = 5) -> list[Trait]:
    return [trait for trait, _ in Counter(traits).most_common(most)]


@dataclass(frozen=True)
class Number:
    positive: tuple[str, str] = ("", "")  # What stands before the digits, and after.
    negative: tuple[str, str] = ("-", "")
    thousands: str = ""
    lakhs: bool = False  # Groups of two digits before the last three.
    width: int = 1  # Digits before the decimal mark, at least.
    decimal: str = "."
    places: int = 0  # Digits after it, at least.
    most: tuple[int, int] | None = None  # Digits after it, and significant ones.
    exponent: str = ""  # The letter, if every number has one.
    tiny_exponent: bool = False  # Only numbers below 0.0001 have.

    def __call__(self, values: pa.Array) -> pa.Array:
        numbers = values.to_numpy(zero_copy_only=False)
        if self.most and numbers.dtype.kind == "f":
            numbers = _rounded(numbers, *self.most)
        text = self._digits(np.abs(numbers))
        if (self.positive, self.negative) == (("", ""), ("-", "")) and not (numbers < 0).any():
            return text
        before, after = (
            pc.if_else(numbers < 0, *pair) for pair in zip(self.negative, self.positive, strict=True)
        )
        return joined(before, text, after)

    def _digits(self, numbers: np.ndarray) -> pa.Array:
        if self.exponent:
            text = pa.array(np.char.mod(f"%.{self.places}{self.exponent}", numbers), pa.string())
            return pc.replace_substring(text, ".", self.decimal)
        text = pa.array(numbers).cast(pa.string())
        if (long := pc.match_substring(text, "e").to_numpy(zero_copy_only=False)).any():
            text = _replaced(text, long, (np.format_float_positional(x, trim="-") for x in numbers[long]))
        if (self.thousands, self.width, self.decimal, self.places) != ("", 1, ".", 0):
            text = self._laid_out(text)
        if self.tiny_exponent and (tiny := (numbers > 0) & (numbers < 1e-4)).any():
            text = _replaced(text, tiny, (str(x).replace(".", self.decimal) for x in numbers[tiny]))
        return text

    def _laid_out(self, text: pa.Array) -> pa.Array:
        parts = pc.split_pattern(joined(text, "."), ".")
        whole, fraction = pc.list_element(parts, 0), pc.utf8_rpad(pc.list_element(parts, 1), self.places, "0")
        fractional = pc.not_equal(fraction, "")
        if self.thousands:
            backwards = pc.utf8_reverse(whole)
            last, rest = pc.utf8_slice_codeunits(backwards, 0, 3), pc.utf8_slice_codeunits(backwards, 3)
            group = r"(\d\d?)" if self.lakhs else r"(\d{1,3})"
            whole = pc.utf8_reverse(
                joined(last, pc.replace_substring_regex(rest, group, rf"{self.thousands}\1"))
            )
        elif self.width:
            whole = pc.utf8_lpad(whole, self.width, "0")
        else:
            whole = pc.if_else(fractional, pc.utf8_ltrim(whole, "0"), whole)
        return joined(whole, pc.if_else(fractional, self.decimal, ""), fraction)

    @property
    def number_format(self) -> str:
        """The same for a workbook."""
        before, after = (f'"{text}"' if text else "" for text in self.positive)
        return f"{before}{'#,##' * bool(self.thousands)}0{'.' * bool(self.places)}{'0' * self.places}{after}"


def _replaced(text: pa.Array, where: np.ndarray, others: Iterable[str]) -> pa.Array:
    return pc.replace_with_mask(text, pa.array(where), pa.array(others, pa.string()))


def _rounded(numbers: np.ndarray, places: int, significant: int) -> np.ndarray:
    leading = np.floor(np.log10(np.where(numbers == 0, 1, np.abs(numbers)))) + 1
    kept = np.clip(np.minimum(places, significant - leading), 0, 22)  # Greater powers of ten are not exact.
    return np.where(kept + leading > 15, numbers, np.rint(numbers * 10**kept) / 10**kept)


def _numbers(decimal: str, cells: Sequence[str]) -> Iterator[Number]:
    pattern = rf"(\D*?)(\d(?:[^\d{decimal}eE]?\d)*|(?<![^\W\d]))(?:[{decimal}](\d+))?([eE][+-]?\d+)?(\D*)"
    found = (re.fullmatch(pattern, cell) for cell in cells)
    parts = [match.groups("") for match in found if match and (match[2] or match[3])]
    if not parts:
        yield Number(decimal=decimal)
        return
    signs = commonest(_signs(before, after) for before, _, _, _, after in parts)
    places = [len(fraction) for _, _, fraction, _, _ in parts]
    exponents = [exponent for _, _, _, exponent, _ in parts]
    if all(exponents):
        for sign in signs:
            yield Number(*sign, decimal=decimal, places=max(places), exponent=exponents[0][0])
        return
    significant = max(
        len(re.sub(r"\D", "", whole + fraction).lstrip("0")) for _, whole, fraction, _, _ in parts
    )
    most = (max(places), max(significant, EXACT_DECIMALS)) if max(places) > EXACT_DECIMALS else None
    tiny = any("-" in exponent for exponent in exponents)
    wholes = [whole for _, whole, _, _, _ in parts]
    groups = [(mark[0], bool(re.search(r"\D\d\d\D", w))) for w in wholes if (mark := re.search(r"\D", w))]
    widths = [len(whole) for whole in wholes if re.fullmatch(r"|0\d+", whole)]
    fixed = [len(fraction) for _, _, fraction, _, _ in parts if fraction.endswith("0")]
    for (positive, negative), (thousands, lakhs), width, least in product(
        signs,
        [*commonest(groups, 3), ("", False)],
        dict.fromkeys([*commonest(widths, 2), 1]),
        dict.fromkeys([*commonest(fixed, 3), min(*places, EXACT_DECIMALS if len(set(places)) == 1 else 1)]),
    ):
        yield Number(positive, negative, thousands, lakhs, width, decimal, least, most, tiny_exponent=tiny)


def _signs(before: str, after: str) -> tuple[tuple[str, str], tuple[str, str]]:
    """From what stands around one number, return what stands around a positive and a negative one."""
    bare = re.sub("[-−–(]", "", before), re.sub(r"(?<![.,\-–])[-)]", "", after)
    if bare != (before, after):
        return bare, (before, after)
    return bare, (before.replace("+", "-") if "+" in before else f"-{before}", after)


@dataclass(frozen=True)
class Clock:
    """A time, a duration or an ISO moment, as long as its column's cells and longer only if it must be."""

    places: int  # Of the seconds, at least.
    most: int
    width: int = 2  # Of the hours.
    between: str = " "  # A moment's day and time, or a duration's.
    zone: str = ""
    bare_days: bool = False  # A moment at midnight has no time.

    def __call__(self, values: pa.Array) -> pa.Array:
        micros = values.cast(pa.int64())
        if pa.types.is_timestamp(values.type):
            text = pc.replace_substring(_local(values, self.zone).cast(pa.string()), " ", self.between)
        elif "day" in self.between:
            days, rest = np.divmod(micros.to_numpy(), _DAY)
            between = pc.if_else(days < 0, self.between + "+" * ("," not in self.between), self.between)
            text = joined(
                pa.array(days).cast(pa.string()), between, hours_and_clock(pa.array(rest), self.width)
            )
        else:
            text = hours_and_clock(micros, self.width)
        fraction = pc.utf8_slice_codeunits(pc.utf8_slice_codeunits(text, -6), 0, self.most or 6)
        fraction = pc.utf8_rpad(pc.utf8_rtrim(fraction, "0"), max(self.places, 0), "0")
        text = pc.utf8_rtrim(joined(pc.utf8_slice_codeunits(text, 0, -6), fraction), ".")
        if self.places == _NO_SECONDS:
            text = pc.replace_substring_regex(text, ":00$", "")
        return joined(
            pc.replace_substring_regex(text, "[T ]00:00$", "") if self.bare_days else text, self.zone
        )


def _local(values: pa.Array, zone: str) -> pa.Array:
    """Return moments as a clock shows them in a zone like "+01:00"."""
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    minutes = (60 * int(digits[:2]) + int(digits[2:4])) * (-1 if "-" in zone else 1)
    return pc.add(values.cast(pa.int64()), 60_000_000 * minutes).cast(pa.timestamp("us"))


def _clocks(kind: pa.DataType, cells: Sequence[str]) -> Iterator[Clock]:
    pattern = r"(?:.*\d(T| | days?,? )\+?)?-?(\d+):\d\d(:\d\d)?\.?(\d*)(.*)"
    parts = [match.groups("") for cell in cells if (match := re.fullmatch(pattern, cell))]
    places = [len(fraction) if seconds else _NO_SECONDS for _, _, seconds, fraction, _ in parts] or [0]
    most = max(0, *places)
    widths = [2, 1] if any(re.match(r"0\d", hours) for _, hours, _, _, _ in parts) else [1]
    marks = commonest(((between, zone) for between, _, _, _, zone in parts), 30) or [(" ", "")]
    for (between, zone), least, width in product(marks, commonest(places), widths):
        yield Clock(least, most, width, between, zone)
    if pa.types.is_timestamp(kind) and len(parts) < len(cells):
        yield Clock(_NO_SECONDS, most, between=marks[0][0], bare_days=True)


@dataclass(frozen=True)
class Dated:
    """A format in strftime's codes, with what they cannot say on every system."""

    format: str
    unpadded: str  # The codes that have no leading zero.
    case: str  # Arrow's function for the case of names, unless it is strftime's own.
    places: int
    zone: str

    def __call__(self, values: pa.Array) -> pa.Array:
        moments = _local(
            values.cast(pa.timestamp("us")) if pa.types.is_date(values.type) else values, self.zone
        )
        # Marks show where to drop a leading zero, and where a fraction of six digits ends.
        codes = {f"%{code}": f"\1%{code}" for code in self.unpadded}
        codes |= {"%z": self.zone, "%f": "%f\2" + "0" * (self.places - 6)}
        marked = re.sub("%.", lambda code: codes.get(code[0], code[0]), self.format)
        text = pa.array(moments.to_pandas().dt.strftime(marked), pa.string())
        text = pc.replace_substring_regex(text, rf"\x010?|\d{{{max(6 - self.places, 0)}}}\x02", "")
        return pc.call_function(self.case, [text]) if self.case else text


def _dates(date_format: str, cells: Sequence[str]) -> Iterator[Dated]:
    def found(code: str, pattern: str) -> list[str]:
        matches = (re.search(pattern, cell) for cell in cells if code in date_format)
        return commonest((match[1] for match in matches if match), 30) or [""]

    places = max(map(len, found("%f", r":\d\d[.,](\d+)"))) or 6
    cases = ("", "utf8_upper", "utf8_lower") if re.search("%[bBaAp]", date_format) else ("",)
    paddings = ("", "dmHI", "dm", "HI", "d", "dHI", "m", "mHI")
    for zone, case, unpadded in product(found("%z", r"(Z|[+-]\d\d:?\d\d)$"), cases, paddings):
        yield Dated(date_format, unpadded, case, places, zone)
