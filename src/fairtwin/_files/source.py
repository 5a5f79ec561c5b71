"""What every kind of table file offers, and how its header is found."""

import unicodedata
import warnings
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pyarrow as pa

from fairtwin._errors import FairtwinError, Phrase, listing
from fairtwin._limits import MAX_COLUMNS

CHUNK_ROWS = 131_072
HEADER_SEARCH_ROWS = 100

Item = TypeVar("Item")


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file. None leaves it to the file."""

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    latest_year: int | None = None


@dataclass(frozen=True)
class Needs:
    """What a command asks of a table's columns."""

    used: Collection[str] = ()  # Must be there, and leave no doubt about their type.
    labels: Collection[str] = ()  # Must be there, in any form: ids and units.
    optional: Collection[str] = ()  # Those of the above that may be absent.
    kinds: Mapping[str, Any] = field(default_factory=dict)  # As the user declared them.
    model_levels: Mapping[str, Any] = field(default_factory=dict)  # A saved model's; None for a quantity.
    missing_codes: Mapping[str | None, Sequence[Any]] = field(default_factory=dict)  # None: every column.
    model_times: Mapping[str, str] = field(default_factory=dict)  # Its dates, times and durations, by type.
    blanked: Collection[str] = ()  # Their missing codes are read as empty cells, even those that are numbers.
    key: str | None = None  # The label that should differ from row to row.
    totals: bool = False  # Whether the command itself leaves out a last row of totals.


@dataclass
class Source:
    """An open table file, which can be read any number of times."""

    label: str
    header: list[str]  # As the file spells it.
    read: Callable[[], Iterator[pa.Table]]  # Yields the cells by position, in at least one chunk.
    schema: pa.Schema | None = None  # Only if the file declares types. Otherwise every cell is text.
    rows: int | None = None
    separator: str = ","
    line_end: str = "\n"
    byte_order_mark: bool = False
    sheet: str | None = None
    partition_keys: list[str] = field(default_factory=list)  # The columns that name a folder's subfolders.
    originals: list[list[tuple[Any, str]]] = field(default_factory=list)  # A sheet's columns of cells.
    notes: list[str | Phrase] = field(default_factory=list)
    row_number: Callable[[int], int] | None = None  # As a spreadsheet shows it, of a position that was read.

    def place(self, position: int) -> str:
        """Say where a row is. Data rows count from 1, and leave out titles, the header and empty rows."""
        shown = f" (row {self.row_number(position):,} of the file)" if self.row_number else ""
        return f"data row {position + 1:,}{shown}"


@contextmanager
def explained(label: str, form: str, remedy: str = "", encoding: str | None = None) -> Iterator[None]:
    """Turn whatever a damaged file sets off in another library's reader into our error."""
    try:
        yield
    except (FairtwinError, MemoryError):
        raise
    except Exception as error:
        if getattr(error, "filename", None):  # The system's refusal, which names the file itself.
            raise
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise FairtwinError(
                f"{label} is not {(encoding or 'utf-8').upper()} text.",
                Phrase(
                    "Save it as UTF-8, or name its encoding with {encoding} (Windows programs often write "
                    "cp1252 or utf-16). If it is no text file, its name must end as its format's do, as in "
                    ".xlsx, .parquet, .dta or .gz."
                ),
            ) from None
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise FairtwinError(f"{label} cannot be read as {form}: {cause}.", remedy) from None


def hush_readers() -> None:
    """Other libraries remark on styles, encodings and orders of dates, which we check or don't read.

    The filter stays, because `catch_warnings` could not take it back safely while other threads run.
    """
    warnings.filterwarnings("ignore", module=r"(openpyxl|pyreadstat|fairtwin\._files)\b")


def fold(name: str) -> str:
    """Return what two spellings of one column name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str], stated: int | None) -> int:
    """Return the header's position: the first row that names most wanted columns, else the first wide one."""
    if stated is not None:
        return stated - 1
    matches = [count_matches(row, wanted) for row in rows]
    if any(matches):
        return matches.index(max(matches))
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next((at for at, width in enumerate(widths) if width > 0.7 * max(widths)), 0)


def header_notes(at: int) -> list[str | Phrase]:
    return [f"The header is row {at + 1}; what stands above it is left out."] if at else []


def count_matches(row: Sequence[str], wanted: Collection[str]) -> int:
    return len({fold(cell) for cell in row} & {fold(name) for name in wanted})


def column_names(source: Source, wanted: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """Name each column, in the wanted spelling where the header differs from it only in case or spaces.

    A header that comes again is numbered, as in "pay (2)". The second result has the first name for each.
    """
    if len(source.header) > MAX_COLUMNS:
        raise FairtwinError(
            f"{source.label} has {len(source.header):,} columns; the limit is {MAX_COLUMNS:,}. Drop some."
        )
    stated = [cell.strip() or f"column {at + 1}" for at, cell in enumerate(source.header)]
    free: dict[str, list[str]] = {}
    for name in dict.fromkeys(stated):
        if name not in wanted:
            free.setdefault(fold(name), []).append(name)
    renamed: dict[str, str] = {}
    for name in sorted(set(wanted) - set(stated)):
        if len(alike := free.pop(fold(name), [])) > 1:
            raise FairtwinError(
                f"{name!r} could mean the columns {listing(alike)} of {source.label}. Spell it as the one "
                "that you mean."
            )
        renamed |= dict.fromkeys(alike, name)
    stated = [renamed.get(name, name) for name in stated]
    names, repeats, taken, turns = [], {}, set(stated), dict.fromkeys(stated, 0)
    for first in stated:
        name = first
        turns[first] += 1
        while turns[first] > 1 and (name := f"{first} ({turns[first]})") in taken:
            turns[first] += 1
        if name != first:
            repeats[name] = first
        names.append(name)
    return names, repeats


def text_table(columns: Sequence[Sequence[str]]) -> pa.Table:
    return pa.table({str(at): pa.array(cells, pa.string()) for at, cells in enumerate(columns)})


def gathered(pieces: Iterable[pa.Table], empty: pa.Table) -> Iterator[pa.Table]:
    """Join small pieces into chunks of about CHUNK_ROWS rows. A table with no rows is one empty chunk."""
    held: list[pa.Table] = []
    rows = 0
    for piece in filter(len, pieces):
        if rows >= CHUNK_ROWS:
            yield pa.concat_tables(held).combine_chunks()
            held, rows = [], 0
        held.append(piece)
        rows += len(piece)
    yield pa.concat_tables(held or [empty]).combine_chunks()


def ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Yield the items, while another thread makes the next. Arrow and the kernels release the GIL."""
    context = copy_context()
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(context.run, lambda: next(items, None))
        while (item := coming.result()) is not None:
            coming = thread.submit(context.run, lambda: next(items, None))
            yield item
