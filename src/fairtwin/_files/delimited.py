"""CSV and TSV, plain or compressed."""

import codecs
import csv
import io
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fairtwin._errors import FairtwinError, Phrase
from fairtwin._files.formats import CODECS, PACKERS
from fairtwin._files.source import (
    HEADER_SEARCH_ROWS,
    Layout,
    Source,
    count_matches,
    explained,
    find_header,
    gathered,
    header_notes,
    text_table,
)
from fairtwin._files.text import joined

SEPARATORS = ",;\t|"
BLOCK_BYTES = 2 << 20  # Also the longest row.

# A spreadsheet may split rows at another separator than ours, so a cell can start after any of them.
_FORMULA = r"""(^|[,;|\t\r\n])([\pZ\pC"]*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}])"""
_SIGNED_NUMBER = r"^\s*[-+][\d.,:'’%\pZ\p{Sc}]*(\d[eE][-+]?\d+)?$"


def open_delimited(path: Path, label: str, layout: Layout, wanted: Collection[str]) -> Source:
    with explained(label, "delimited text", encoding=layout.encoding):
        with io.TextIOWrapper(text_stream(path), "utf-8", newline="") as text:
            lines = list(islice(text, HEADER_SEARCH_ROWS + (layout.header_row or 0)))
        if not "".join(lines).strip("\ufeff \t\r\n"):
            raise FairtwinError(f"{label} is empty.")
        if "\0" in lines[0]:
            raise UnicodeError
        marked, lines[0] = lines[0].startswith("\ufeff"), lines[0].removeprefix("\ufeff")
        separator, header, above, skip = max(
            (_header(lines, mark, wanted, layout.header_row) for mark in layout.separator or SEPARATORS),
            key=lambda found: (count_matches(found[1], wanted), len(found[1])),
        )
    if not header:
        raise FairtwinError(
            f"{label} has no column names in row {layout.header_row}.", Phrase("Check {header_row}.")
        )
    empty = text_table([[] for _ in header])
    rows = _Rows(path, label, separator, above, skip, empty.schema)
    return Source(
        label,
        header,
        lambda: gathered(rows if len(lines) > skip else (), empty),
        separator=separator,
        line_end="\r\n" if lines[skip - 1].endswith("\r\n") else "\n",
        byte_order_mark=marked,
        notes=header_notes(above),
        row_number=rows.number,
    )


def text_stream(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression=CODECS.get(path.suffix.lower()))


def _header(
    lines: list[str], separator: str, wanted: Collection[str], stated: int | None
) -> tuple[str, list[str], int, int]:
    """Return the separator, the header under it, the rows above the header and the lines above the data."""
    csv.field_size_limit(BLOCK_BYTES)
    reader = csv.reader(lines, delimiter=separator)
    records = [(row, reader.line_num) for row in reader]
    at = find_header([row for row, _ in records], wanted, stated)
    header, skip = records[at] if at < len(records) else ([], 0)
    return separator, header, at, skip


@dataclass
class _Rows:
    """The rows under a header, in pieces. It keeps count of the empty ones, which it leaves out."""

    path: Path
    label: str
    separator: str
    above: int  # Rows above the header.
    skip: int  # Lines above the data.
    schema: pa.Schema
    ragged: set[int] = field(default_factory=set)  # Positions of those with too few or too many cells.
    blank: dict[int, np.ndarray] = field(
        default_factory=dict
    )  # Those of the others among the rest, by piece.

    def number(self, position: int) -> int:
        for gaps in (np.concatenate(list(self.blank.copy().values())), np.array(sorted(self.ragged))):
            position += int(np.searchsorted(gaps - np.arange(len(gaps)), position, "right"))
        return self.above + 2 + position

    def __iter__(self) -> Iterator[pa.Table]:
        done = 0
        with explained(self.label, "delimited text"), text_stream(self.path) as stream:
            for batch in self._batches(stream):
                _refuse_open_quote(batch, self.separator, self.label)
                empty = _empty_rows(batch)
                self.blank[done] = done + np.flatnonzero(empty)
                done += len(batch)
                yield pa.table(batch.filter(~empty) if empty.any() else batch)

    def _batches(self, stream: pa.NativeFile) -> Iterator[pa.RecordBatch]:
        faults = []

        def on_ragged(row: arrow_csv.InvalidRow) -> str:
            if row.text.replace(self.separator, "").strip():
                faults.append(row)
            self.ragged.add(row.number - self.skip - 1)
            return "error" if faults else "skip"

        # Arrow drops the callback on a thread of its own, which aborts the process if Python is exiting.
        released = threading.Event()
        weakref.finalize(on_ragged, released.set)
        try:
            yield from arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=BLOCK_BYTES,
                    skip_rows=self.skip,
                    column_names=self.schema.names,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged,
                ),
                arrow_csv.ConvertOptions(column_types=self.schema),
            )
        except pa.ArrowInvalid:
            if not faults:
                raise
            row = faults[0]
            raise FairtwinError(
                f"Row {row.number - self.skip + self.above + 1:,} of {self.label} has "
                f"{row.actual_columns} cells where the header has {row.expected_columns}: {row.text[:80]!r}.",
                Phrase(
                    "Put quotes around cells that hold {!r}, remove rows that are not data, or give "
                    "{separator} or {header_row}.",
                    self.separator,
                ),
            ) from None
        finally:
            del on_ragged
            released.wait(timeout=2)


def _refuse_open_quote(batch: pa.RecordBatch, separator: str, label: str) -> None:
    """A quote left open in the last column swallows the rows below it, and the reader does not object."""
    last = batch.column(batch.num_columns - 1)
    broken = last.filter(pc.match_substring(last, "\n"))
    for cell in broken.to_pylist() if batch.num_columns > 1 else ():
        first, *rest = cell.splitlines()
        if cell.endswith("\n") and rest and rest[-1].count(separator) == batch.num_columns - 1:
            raise FairtwinError(
                f"In {label}, the quote before {first[:40]!r} is never closed, so the rows below it read as "
                "one cell. Close or remove the quote."
            )


def _empty_rows(batch: pa.RecordBatch) -> np.ndarray:
    empty = np.ones(len(batch), bool)
    for column in batch.columns:
        if empty.any():
            empty &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy(zero_copy_only=False)
    return empty


def inert(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would run. Delimited text has no other way to mark text."""
    guarded = pc.replace_substring_regex(cells, _FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(cells, _SIGNED_NUMBER), cells, guarded)


def write_delimited(
    chunks: Iterable[pa.Table], path: Path, source: Source, packing: str, guard: bool
) -> None:
    """Write tables of text as the source is written, with quotes only where a cell needs them."""
    packed = PACKERS[packing](path, "wb") if packing in PACKERS else None
    with packed or pa.output_stream(path, compression=CODECS.get(packing)) as stream:
        stream.write(codecs.BOM_UTF8 if source.byte_order_mark else b"")
        for chunk in chain([text_table([[name] for name in source.header])], chunks):
            for start in range(0, chunk.num_rows, 65_536):
                stream.write(_lines(chunk.slice(start, 65_536), source, guard))


def _lines(table: pa.Table, source: Source, guard: bool) -> pa.Buffer:
    # Arrow's own writer quotes either every text cell or none, and here all cells are text.
    columns = (column.combine_chunks().fill_null("") for column in table.columns)
    cells = [_quoted(inert(column) if guard else column, source.separator) for column in columns]
    cells[-1] = joined(cells[-1], source.line_end)
    return _all_text(pc.binary_join_element_wise(*cells, source.separator))


def _all_text(cells: pa.StringArray) -> pa.Buffer:
    """Return the cells end to end, which is how Arrow stores them."""
    _, offsets, text = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return text[int(ends[0]) : int(ends[-1])]


def _quoted(cells: pa.Array, separator: str) -> pa.Array:
    text = _all_text(cells).to_pybytes()  # One search of all the text is far quicker than one for each cell.
    if not any(mark in text for mark in f'"\r\n{separator}'.encode()):
        return cells
    needs = pc.match_substring_regex(cells, rf'["\r\n\x{{{ord(separator):x}}}]')
    return pc.if_else(needs, joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)
