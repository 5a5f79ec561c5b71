"""A table file as typed Arrow chunks, and twins merged back into the cells that were read."""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._errors import FairtwinError, Phrase, listing, remember_places, suggestion, warn
from fairtwin._files import value_types
from fairtwin._files.imitation import Speller
from fairtwin._files.opening import open_source
from fairtwin._files.parsing import Reading
from fairtwin._files.source import CHUNK_ROWS, Layout, Needs, Source, ahead, column_names
from fairtwin._files.survey import Survey
from fairtwin._files.text import as_text
from fairtwin._limits import STREAM_ROWS
from fairtwin._table import cells as arrow

TOTALS = re.compile(r"(?i)((grand |sub-?)?totals?|sum|average):?")
_CHUNKS_OF_IDS = STREAM_ROWS // CHUNK_ROWS + 1


@dataclass(frozen=True)
class Chunk:
    cells: pa.Table  # As read.
    frame: pa.Table  # Typed, for the library.


@contextmanager
def open_table(
    path: Path, layout: Layout, needs: Needs, advance: Callable[[int], None] = lambda rows: None
) -> Iterator["Table"]:
    """Open a file, a folder of Parquet files, or standard input as "-". `advance` counts surveyed rows."""
    with ExitStack() as stack:
        yield Table(open_source(path, layout, {*needs.used, *needs.labels}, stack), layout, needs, advance)


class Table:
    """A table whose columns have been named, surveyed and typed."""

    def __init__(self, source: Source, layout: Layout, needs: Needs, advance: Callable[[int], None]) -> None:
        self.source, self._layout, self._needs = source, layout, needs
        self._wanted = {*needs.used, *needs.labels}
        self.names, self.repeats = column_names(source, self._wanted)
        self._require_columns()
        self._declared = dict(zip(self.names, source.schema.types, strict=True)) if source.schema else {}
        retyped = self._retyped()
        self.surveys = {
            name: self._new_survey(name) for name in self.names if name in retyped or not self._declared
        }
        ids: list[pa.Table] = []
        self.rows = self._survey(advance, ids) if self.surveys or self.repeats else source.rows or 0
        typist = value_types.Typist(self.surveys, layout, needs, source.separator)
        self._spellers = {name: Speller(typist.reading(name, one), one) for name, one in self.surveys.items()}
        self.decimal, self.notes = typist.decimal, [*source.notes, *typist.notes]
        self.types = self._declared | {name: one.reading.type for name, one in self._spellers.items()}
        if needs.key in self.names:
            some = ids or islice(self._cells(), _CHUNKS_OF_IDS)
            _warn_of_repeated_ids(
                needs.key, pa.chunked_array([self._values(part, needs.key) for part in some])
            )

    def _require_columns(self) -> None:
        needs = self._needs
        for name in (*needs.used, *needs.labels):
            if name not in self.names and name not in needs.optional:
                advice = suggestion(name, set(self.names) - set(needs.used)) or suggestion(name, self.names)
                unknown = Phrase("If those are not its column names, give {separator} or {header_row}.")
                raise FairtwinError(
                    f"Column {name!r} is not in {self.source.label}, which has "
                    f"{listing(self.names, 20)}.{advice}",
                    "" if set(self.names) & set(needs.used) or self.source.schema else unknown,
                )

    def _new_survey(self, name: str) -> Survey:
        codes = self._needs.missing_codes
        texts = [str(code).strip() for code in (*codes.get(None, ()), *codes.get(name, ()))]
        numbers = [text for text in texts if re.fullmatch(r"-?\d+([.,]\d+)?", text)]
        words = [text for text in texts if text not in numbers]
        return Survey(self.source.place, words, self._layout.thousands, numbers)

    def _retyped(self) -> set[str]:
        """Return the columns of a typed file that must be read as a text file's are."""
        needs, found, first = self._needs, set(), None
        for name in self._declared.keys() & needs.used:
            text, whole = is_text(self._declared[name]), pa.types.is_integer(self._declared[name])
            if name in needs.model_levels:
                levels = needs.model_levels[name]
                differs = text != bool(levels and all(isinstance(level, str) for level in levels))
                found |= {name} if differs or (whole and name in needs.model_times) else set()
            elif needs.kinds.get(name) in (None, "continuous") and (
                text or (whole and self._layout.date_format)
            ):
                first = next(self._cells()) if first is None else first
                (survey := self._new_survey(name)).add(_text(first, name))
                found |= {name} if value_types.hides_values(survey, self._layout) else set()
        return found

    def _survey(self, advance: Callable[[int], None], ids: list[pa.Table]) -> int:
        """Return the number of rows. The first chunks' `ids` are kept, which spares reading them again."""
        rows = 0
        for cells in ahead(self._cells()):
            rows += cells.num_rows
            for name, survey in self.surveys.items():
                survey.add(_text(cells, name))
            self._compare_repeats(cells)
            if self._needs.key in self.names and len(ids) < _CHUNKS_OF_IDS:
                ids.append(cells.select([self._needs.key]))
            advance(cells.num_rows)
        if rows and self.source.schema is None and not self._needs.totals:
            self._refuse_totals(cells.slice(cells.num_rows - 1).to_pylist()[0], rows)
        return rows

    def _compare_repeats(self, cells: pa.Table) -> None:
        """Keep in `repeats` only the columns that are copies. They will get the same twins."""
        for name, first in list(self.repeats.items()):
            if not cells[name].equals(cells[first]):
                if first in self._wanted:
                    raise FairtwinError(
                        f"{self.source.label} has more than one column named {first!r}, and they differ. "
                        "Rename one."
                    )
                del self.repeats[name]

    def _refuse_totals(self, last: dict[str, str], row: int) -> None:
        """A row of totals would otherwise pass for a person, or for a group of one."""
        name, text = next(((name, cell.strip()) for name, cell in last.items() if cell.strip()), ("", ""))
        if TOTALS.fullmatch(text) and self.surveys[name].spellings[text, last[name]] <= 1:
            raise FairtwinError(
                f"The last row of {self.source.label}, {self.source.place(row - 1)}, starts with {text!r}, "
                "so it is not a person. Remove it."
            )

    def _cells(self) -> Iterator[pa.Table]:
        return (cells.rename_columns(self.names) for cells in self.source.read())

    def chunks(self) -> Iterator[Chunk]:
        return ahead(map(self._typed, self._cells()))

    def whole(self) -> Chunk:
        chunks = list(self.chunks())
        remember_places(frame := pa.concat_tables(chunk.frame for chunk in chunks), self.source.place)
        return Chunk(pa.concat_tables(chunk.cells for chunk in chunks), frame)

    def _typed(self, cells: pa.Table) -> Chunk:
        frame = (
            pa.table({name: self._values(cells, name) for name in self.names}) if self._spellers else cells
        )
        for name in self._needs.blanked:
            codes = [
                self.level(name, code)
                for key in (None, name)
                for code in self._needs.missing_codes.get(key, ())
            ]
            if codes:
                coded = frame[name].to_pandas().isin(codes).to_numpy()
                frame = frame.set_column(self.names.index(name), name, pc.if_else(coded, None, frame[name]))
        # The library would take a copy of a column in use for one that stays as it is.
        copies = [name for name, first in self.repeats.items() if first in self._needs.used]
        return Chunk(cells, frame.drop_columns(copies))

    def _values(self, cells: pa.Table, name: str) -> pa.Array:
        if name not in self._spellers:
            return cells[name].combine_chunks()
        text = _text(cells, name)
        if self.types[name] == pa.string() and self.surveys[name].clean:
            return text
        try:
            if self._parsed(name):
                return self._spellers[name].reading.parse(text)
            return pc.if_else(pc.equal(text, ""), None, text)
        except ValueError as error:
            cause = str(error).split(". You might")[0].splitlines()[0]
            raise FairtwinError(f"Column {name!r} has a cell that cannot be read: {cause}") from None

    def _parsed(self, name: str) -> bool:
        """Whether a column's cells are interpreted. Text that nothing needs is not even trimmed."""
        return self.types[name] != pa.string() or name in self._wanted

    def looks_measured(self, name: str) -> bool:
        """Whether a column of text is mostly numbers or dates, in whatever spelling."""
        return name in self.surveys and value_types.looks_measured(self.surveys[name])

    def stray_word(self, name: str) -> str | None:
        """Return the first word in a column that otherwise holds numbers or dates."""
        found = self.surveys[name].first.get("word") if self.looks_measured(name) else None
        return found[1] if found else None

    def select(self, names: Sequence[str]) -> "Table":
        """Return a view that writes only these columns, and no copy of a column that is left out."""
        view = copy.copy(self)
        view.names = [name for name in names if self.repeats.get(name, name) in names]
        places = [self.names.index(name) for name in view.names]
        view.source = replace(
            self.source,
            header=[self.source.header[at] for at in places],
            originals=self.source.originals and [self.source.originals[at] for at in places],
        )
        return view

    def level(self, name: str, value: Any) -> Any:
        """Return a level that the user typed, as a value of this column."""
        if name not in self.types:
            return value
        declared = self.types[name]
        reading = (
            self._spellers[name].reading if name in self._spellers else Reading(arrow.value_type(declared))
        )
        return reading.level(
            str(value).lower() if isinstance(value, bool) and not is_text(declared) else str(value)
        )

    def number_format(self, name: str) -> str | None:
        """Return the format in which a workbook shows a column of amounts with their unit."""
        speller = self._spellers.get(self.repeats.get(name, name))
        return speller.number_format() if speller else None

    def spelled(self, chunk: Chunk, twins: pa.Table) -> pa.Table:
        """Return the twins as text, with each cell that did not change exactly as it was read."""
        return pa.table(
            {name: self._spelled(self.repeats.get(name, name), chunk, twins) for name in self.names}
        )

    def _spelled(self, name: str, chunk: Chunk, twins: pa.Table) -> pa.Array:
        if name not in self._spellers:
            try:
                return as_text(twins[name].combine_chunks(), self.decimal)
            except pa.ArrowException:
                raise FairtwinError(
                    f"Column {name!r} holds {twins[name].type}, which text cannot. Write Parquet, or drop it."
                ) from None
        cells = _text(chunk.cells, name)
        if twins[name].equals(chunk.frame[name]):
            return cells
        before, after = (table[name].combine_chunks() for table in (chunk.frame, twins))
        return self._spellers[name].respelled(cells, before, after)

    def typed(self, chunk: Chunk, twins: pa.Table) -> pa.Table:
        """Return the twins under the file's own column names, with unchanged text as it was read."""
        fields, columns, seen = [], [], {""}
        for name, cell in zip(self.names, self.source.header, strict=True):
            first = self.repeats.get(name, name)
            columns.append(values := self._stored(first, chunk, twins))
            fields.append(
                twins.field(first).with_name(name if cell.strip() in seen else cell).with_type(values.type)
            )
            seen.add(cell.strip())
        metadata = self.source.schema.metadata if self.source.schema else None
        return pa.Table.from_arrays(columns, schema=pa.schema(fields, metadata))

    def _stored(self, name: str, chunk: Chunk, twins: pa.Table) -> pa.Array | pa.ChunkedArray:
        if name not in self._spellers or not self._parsed(name):
            return twins[name]
        speller = self._spellers[name]
        dressed = speller.reading.unit is not None or pa.types.is_temporal(self.types[name])
        if self.types[name] != pa.string() and not (dressed and name in self._declared):
            return speller.expressible(twins[name])
        text = pc.if_else(pc.is_null(twins[name]), None, self._spelled(name, chunk, twins))
        return text.cast(arrow.value_type(self._declared[name])) if dressed else text


def _warn_of_repeated_ids(name: str, ids: pa.ChunkedArray) -> None:
    values = ids.to_pandas(integer_object_nulls=True)  # pandas finds repeats several times sooner than Arrow.
    if len(again := values[values.duplicated()]):
        first = "a blank" if again.isna().iloc[0] else repr(str(again.iloc[0]))
        warn(
            f"{len(again):,} of {len(ids):,} rows repeat an id of column {name!r}: the first, {first}, "
            f"stands in {values.isin(again.iloc[:1]).sum():,} rows.",
            "Each row still counts, and rows with one id share their random draws. That is right only if "
            "they are records of one person. Otherwise remove the copies, or correct the ids.",
        )


def _text(cells: pa.Table, name: str) -> pa.Array:
    return as_text(cells[name].combine_chunks())


def is_text(declared: pa.DataType) -> bool:
    return arrow.is_text(arrow.value_type(declared))
