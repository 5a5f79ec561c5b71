"""One pass over a column of text, which counts what its cells look like."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._files.text import AMOUNT, LETTERS, grouped, tidy, undressed, ungrouped
from fairtwin._limits import MAX_LEVELS

SAMPLE_CELLS = 256  # From the first chunk. Each later one adds a sixteenth as many.
MOST_UNITS = 50

_EXPONENT = r"([eE][+-]?\d+)?"
_SECONDS = r"(:\d\d(\.\d{1,6})?)?"
_WORD = rf"[{LETTERS}]{{3,}}\.?"
_MONTH = rf"(\d{{1,2}}|{_WORD})"
_MONTH_NAME = (
    rf"(?i:jan|f[eé][bv]|m[aä]r|a[pb]r|ma[yi]|ju[nl]|a[uo]?g|sep|o[ck]t|nov|d[eéi][cz])[{LETTERS}]*\.?"
)
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_SIGNS = r"[-+−–(\s\p{Sc}]*"

# A cell has the first shape that it matches. One that matches none of these may be an "amount": such a number
# with a unit, an unusual sign, or spaces or apostrophes between its thousands.
NUMBER_SHAPES = {
    "whole": r"0|-?[1-9]\d{0,17}",
    "point or thousands": r"[+-]?[1-9]\d{0,2}\.\d{3}",
    "point": rf"[+-]?(\d+\.\d*|\.\d+){_EXPONENT}",
    "comma or thousands": r"[+-]?[1-9]\d{0,2},\d{3}",
    "comma": rf"[+-]?\d*,\d+{_EXPONENT}",
    "comma groups": rf"{grouped(',')}(\.\d*)?",
    "point groups": rf"{grouped('[.]')}(,\d*)?",
    "padded": r"-?0\d{1,17}",
    "signed": r"\+(0|[1-9]\d{0,17})|-0",
    "long": r"[+-]?\d+",
    "exponent": r"\d+[eE]\d+",
    "special": r"(?i)[+-]?(\d+e[+-]?\d+|inf|infinity|nan)",
}
_PLAIN_SHAPES = NUMBER_SHAPES | {
    "truth": r"(?i)true|false",
    "date": r"\d{4}-\d\d-\d\d",
    "moment": rf"\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d{_SECONDS}",
    "zoned": rf"\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d{_SECONDS}(Z|[+-]\d\d(:?\d\d)?)",
    "time": rf"([01]?\d|2[0-3]):[0-5]\d{_SECONDS}",
    "duration": rf"(-?\d{{1,4}} days?,? \+?|-)?\d{{1,6}}:[0-5]\d{_SECONDS}",
    "other date": (
        rf"({_WORD},? )?({_DAY}[-/. ]+{_MONTH}[-/., ]+(\d\d|\d{{4}})|\d{{4}}[-/.]{_MONTH}[-/.]\d{{1,2}}"
        rf"|{_WORD} {_DAY},? \d{{4}}|\d\d?{_MONTH_NAME}(\d\d|\d{{4}}))([T,: ]+\d?\d:\d\d.*)?"
        r"|\d?\d:\d\d(:\d\d)? ?[aApP][mM]"
    ),
    "month": rf"{_MONTH_NAME}[-/, ]+(\d\d|\d{{4}})|\d{{4}}[-/ ]{_MONTH_NAME}",
    "numbered month": r"(19|20)\d\d[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/](19|20)\d\d",
}
_LOOSE_SHAPES = {
    "dressed": rf"{_SIGNS}\p{{Nd}}[\p{{Nd}}.,'’\s\x{{a0}}\x{{202f}}]*[-%)\p{{Sc}}]*",
    "near number": r"\D{0,12}\d+(\D{1,3}\d+){0,6}\D{0,20}",
}
WHOLES = ("whole", "padded", "signed")
NUMBERS = (*WHOLES, "long", "exponent", "special")
MARKED = {".": ("point", "point or thousands"), ",": ("comma", "comma or thousands")}


@dataclass
class Survey:
    """What a column's cells look like."""

    place: Callable[[int], str]  # Says where the row at a position is.
    codes: Collection[str] = ()  # Words that mean a missing value.
    thousands: str | None = None
    sentinels: Collection[str] = ()  # Numbers that mean one.
    rows: int = 0
    clean: bool = True  # No cell is missing, or needs tidying.
    counts: Counter[str] = field(default_factory=Counter)  # Cells, by shape.
    variety: Counter[str] = field(default_factory=Counter)  # Most distinct cells in one chunk, by shape.
    numbers: Counter[str] = field(default_factory=Counter)  # Numbers, bare or in amounts, by their shape.
    first: dict[str, tuple[int, str]] = field(default_factory=dict)  # Position and text, by any shape.
    units: dict[str, tuple[int, str]] = field(default_factory=dict)  # The same by unit, with "" for none.
    missing: Counter[str] = field(default_factory=Counter)  # Cells, by spelling.
    spellings: Counter[tuple[str, str]] = field(default_factory=Counter)  # By text and cell, unless too many.
    sample: list[str] = field(default_factory=list)  # Cells from all over the column, spaces and all.
    widths: set[int] = field(default_factory=set)  # The least and greatest lengths of whole numbers.

    def add(self, cells: pa.Array) -> None:
        found = pc.value_counts(cells.fill_null(""))  # In order of first appearance.
        raw = found.field("values")
        distinct = pa.table({"raw": raw, "text": tidy(raw), "count": found.field("counts")})
        absent = pc.is_in(distinct["text"], pa.array(["", *self.codes]))
        undefined = pc.is_in(distinct["text"], pa.array(["nan", "NaN", "NAN"]))
        for row in distinct.filter(pc.or_(absent, undefined)).to_pylist():
            self.missing[row["raw"]] += row["count"]
        distinct = distinct.filter(pc.invert(absent))
        self.clean &= distinct["text"].equals(pa.chunked_array([raw]))
        if distinct.num_rows:
            for row in distinct[: 2 * MAX_LEVELS].to_pylist() if len(self.spellings) <= MAX_LEVELS else ():
                self.spellings[row["text"], row["raw"]] += row["count"]
            self._add_sample(distinct["raw"])
            self._add_shapes(_with_text(distinct, ungrouped(distinct["text"], self.thousands)), cells)
        self.rows += len(cells)

    @property
    def levels(self) -> list[str]:
        """The different texts that were kept, in order of appearance."""
        return list(dict.fromkeys(text for text, _ in self.spellings))

    def _add_sample(self, raw: pa.ChunkedArray) -> None:
        count = min(SAMPLE_CELLS // 16 if self.sample else SAMPLE_CELLS, len(raw))
        lengths = pc.binary_length(raw).to_numpy()
        places = [*np.linspace(0, len(raw) - 1, count).astype(int), lengths.argmin(), lengths.argmax()]
        least = pc.min(raw).as_py()  # It has a sign, if any has.
        self.sample += [*raw.take(places).to_pylist(), least]

    def _add_shapes(self, distinct: pa.Table, cells: pa.Array) -> None:
        for shape, part in _by_shape(distinct, _PLAIN_SHAPES):
            if shape is None:
                self._add_others(part, cells)
                return
            self._count(shape, part, cells)
            if shape in NUMBER_SHAPES:
                self.numbers[shape] += pc.sum(part["count"]).as_py()
                if "" not in self.units:  # Zero is the same in any unit.
                    neutral = pc.is_in(part["text"], pa.array(["0", "nan", "NaN", *self.sentinels]))
                    if (bare := part.filter(pc.invert(neutral))).num_rows:
                        self.units[""] = self._first_of(bare, cells)

    def _add_others(self, distinct: pa.Table, cells: pa.Array) -> None:
        digits = pc.match_substring_regex(distinct["text"], r"\p{Nd}")
        likely = pc.match_substring_regex(distinct["text"], AMOUNT) if pc.any(digits).as_py() else digits
        sound = likely.combine_chunks()
        if sound.true_count:
            sound = pc.replace_with_mask(sound, sound, self._add_amounts(distinct.filter(sound), cells))
        shapes = _LOOSE_SHAPES if pc.any(digits).as_py() else {}
        for shape, part in _by_shape(distinct.filter(pc.invert(sound)), shapes):
            self._count(shape or "word", part, cells)

    def _add_amounts(self, distinct: pa.Table, cells: pa.Array) -> pa.Array:
        """Count the cells that are amounts, and return which those are."""
        numbers, units = undressed(distinct["text"].combine_chunks())
        numbers = ungrouped(numbers, self.thousands)
        sound = pc.match_substring_regex(numbers, _any_of(NUMBER_SHAPES)).fill_null(False)
        amounts, units = _with_text(distinct, numbers).filter(sound), units.filter(sound)
        if amounts.num_rows:
            self._count("amount", amounts, cells)
        for shape, part in _by_shape(amounts, NUMBER_SHAPES):
            self.numbers[str(shape)] += pc.sum(part["count"]).as_py()
            self.first.setdefault(str(shape), self._first_of(part, cells))
        for unit in units.unique().to_pylist()[:MOST_UNITS]:
            if unit not in self.units and len(self.units) < MOST_UNITS:
                self.units[unit] = self._first_of(amounts.filter(pc.equal(units, unit)), cells)
        return sound

    def _count(self, shape: str, distinct: pa.Table, cells: pa.Array) -> None:
        self.counts[shape] += pc.sum(distinct["count"]).as_py()
        self.variety[shape] = max(self.variety[shape], distinct.num_rows)
        if shape not in self.first:
            self.first[shape] = self._first_of(distinct, cells)
        if shape in ("whole", "padded", "long", "exponent"):
            self.widths |= set(pc.min_max(pc.utf8_length(distinct["text"])).as_py().values())

    def _first_of(self, distinct: pa.Table, cells: pa.Array) -> tuple[int, str]:
        cell = distinct["raw"][0]
        return self.rows + pc.index(cells, cell).as_py(), cell.as_py().strip()

    def only(self, *shapes: str) -> bool:
        return set(self.counts) <= set(shapes)

    def share(self, *shapes: str) -> float:
        return sum(self.counts[shape] for shape in shapes) / max(self.counts.total(), 1)

    def others(self, shapes: Iterable[str]) -> list[str]:
        """Return the shapes found besides these, earliest first."""
        return sorted(set(self.counts) - set(shapes), key=self.first.__getitem__)

    def example(self, shape: str) -> str:
        return self.located(self.first[shape])

    def located(self, found: tuple[int, str]) -> str:
        return f"{found[1][:60]!r} in {self.place(found[0])}"

    def texts(self) -> list[str]:
        """Return the different cells that were kept, without those that mean a missing value."""
        kept = dict.fromkeys((*self.levels, *(cell.strip() for cell in self.sample)))
        return [text for text in kept if text not in self.sentinels]


def _by_shape(distinct: pa.Table, shapes: Mapping[str, str]) -> Iterator[tuple[str | None, pa.Table]]:
    """Yield the cells of each shape that occurs, and then under None any that are left."""
    # Words seldom have any shape, and one pass can show that.
    worded = distinct.num_rows and distinct["text"][0].as_py()[:1].isalpha()
    if worded and not pc.any(pc.match_substring_regex(distinct["text"], _any_of(shapes))).as_py():
        shapes = {}
    for shape, pattern in shapes.items():
        if not distinct.num_rows:
            return
        matches = pc.match_substring_regex(distinct["text"], f"^(?:{pattern})$")
        if pc.any(matches).as_py():
            yield shape, distinct.filter(matches)
            distinct = distinct.filter(pc.invert(matches))
    if distinct.num_rows:
        yield None, distinct


def _any_of(shapes: Mapping[str, str]) -> str:
    return "^(?:" + "|".join(f"(?:{pattern})" for pattern in shapes.values()) + ")$"


def _with_text(distinct: pa.Table, text: pa.Array) -> pa.Table:
    return distinct.set_column(1, "text", text)
