"""Write workbooks. Numbers stay numbers, and text stays text."""

import datetime as dt
import errno
import io
import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from fairtwin._atomic import writing_to
from fairtwin._errors import FairtwinError
from fairtwin._files.formats import check_sheet
from fairtwin._files.styles import commonest
from fairtwin._files.table import Chunk, Table
from fairtwin._files.workbook import GENERAL, Cell, cell_text

MAX_CELL_CHARACTERS = 32_767
_NARROWEST, _WIDEST = 12, 100  # Of a column, in characters.
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=[xX][0-9A-Fa-f]{4})")  # As _xHHHH_.


def write_sheets(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write tables of results, laid out for reading."""
    for frame in sheets.values():
        check_sheet(*frame.shape)
    with _workbook(path) as book:
        for title, frame in sheets.items():
            sheet = book.create_sheet(title)
            sheet.freeze_panes = "A2"
            sheet.auto_filter.ref = f"A1:{get_column_letter(frame.shape[1])}{len(frame) + 1}"
            for place, (name, column) in enumerate(frame.items(), 1):
                texts = [*name.split(), *(f"{c:,.2f}" if isinstance(c, float) else str(c) for c in column)]
                width = max(_NARROWEST, *(len(text) + 3 for text in texts))
                sheet.column_dimensions[get_column_letter(place)].width = min(width, _WIDEST)
            header = [_cell(sheet, name) for name in frame]
            for cell in header:
                cell.font, cell.alignment = Font(name="Calibri", size=11, bold=True), _WRAPPED
            sheet.append(header)
            for row in frame.astype(object).itertuples(index=False, name=None):
                sheet.append([_result_cell(sheet, value) for value in row])


def _result_cell(sheet: Any, value: Any) -> Any:
    if pd.isna(value):
        return None
    cell = _cell(sheet, value, "#,##0.00" if isinstance(value, float) else GENERAL)
    if isinstance(value, str) and len(value) > _WIDEST:
        cell.alignment = _WRAPPED
    return cell


def write_twin_sheet(table: Table, pairs: Iterable[tuple[Chunk, pa.Table]], path: Path) -> None:
    with _workbook(path) as book:
        sheet = book.create_sheet(table.source.sheet or "Twins")
        sheet.freeze_panes = "A2"
        sheet.append([_cell(sheet, name or None) for name in table.source.header])
        for chunk, twins in pairs:
            versions = zip(
                table.spelled(chunk, twins).columns, table.typed(chunk, twins).columns, strict=True
            )
            columns = [_twin_cells(table, at, chunk, *both) for at, both in enumerate(versions)]
            for row in zip(*columns, strict=True):
                sheet.append([_cell(sheet, *cell) for cell in row])


def _twin_cells(table: Table, at: int, chunk: Chunk, texts: pa.Array, values: pa.Array) -> Iterator[Cell]:
    """Yield a column's cells. A workbook is one chunk, and its unchanged cells stay as they were."""
    name, own = table.names[at], table.source.originals[at] if table.source.originals else None
    usual = _usual_cell(own) if own else (None, table.number_format(name) or GENERAL)
    gaps = chunk.frame[table.repeats.get(name, name)].is_null()
    for row, (before, gap, text, value) in enumerate(_rows(chunk.cells[name], gaps, texts, values)):
        if own and before == text:
            yield own[row]
        else:
            like, number_format = own[row] if own and not gap else usual
            yield (text or None) if value is None or isinstance(like, str) else value, number_format


def _usual_cell(cells: Sequence[Cell]) -> Cell:
    """Return a cell of the type and the number format that most of a column's filled cells have."""
    sorts = [(type(value) is str, number_format) for value, number_format in cells if value is not None]
    text, number_format = (commonest(sorts, 1) or [(False, GENERAL)])[0]
    return "" if text else None, number_format


def _rows(*columns: pa.Array) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(columns[0]), 10_000):
        yield from zip(*(column.slice(start, 10_000).to_pylist() for column in columns), strict=True)


@contextmanager
def _workbook(path: Path) -> Iterator[Workbook]:
    book, content = Workbook(write_only=True), io.BytesIO()
    try:
        with writing_to(tempfile.gettempdir()):  # openpyxl keeps each sheet there until the book is saved.
            yield book
            book.save(content)
    except BaseException as error:
        for sheet in book.worksheets:
            with suppress(Exception):  # Otherwise its half-finished writer complains when it is collected.
                sheet.close()
        # Where lxml is installed, openpyxl writes with it, and it gives the system's error by name.
        if str(error).startswith("IO_E") and (code := getattr(errno, str(error)[3:], None)):
            raise OSError(code, os.strerror(code), tempfile.gettempdir()) from None
        raise
    path.write_bytes(content.getbuffer())


def _cell(sheet: Any, value: Any, number_format: str = GENERAL) -> Any:
    """Return a cell that holds the value, as text if a workbook has no other way to."""
    if value is not None and not _storable(value):
        value = None if value != value else cell_text(value, ".")
    if isinstance(value, str):
        value = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(value) > MAX_CELL_CHARACTERS:
            raise FairtwinError(
                f"The text {value[:40]!r}... is too long for a workbook's cell. Write CSV or Parquet."
            )
    cell = WriteOnlyCell(sheet, value)
    if isinstance(value, str):
        cell.data_type = "s"  # Text that starts with "=" stays text,
        if value.startswith(("=", "+", "-", "@")):
            cell.quotePrefix = True  # even when somebody edits the cell.
    if number_format != GENERAL:
        cell.number_format = number_format
    return cell


def _storable(value: Any) -> bool:
    """Whether a workbook holds this value as it is. It has 15 digits, no infinity and no time zones."""
    if isinstance(value, dt.date) and value.year < 1900:  # Its days start then, and no time is negative.
        return False
    if isinstance(value, dt.timedelta):
        return value >= dt.timedelta()
    if isinstance(value, int):
        return abs(value) < 10**15
    if isinstance(value, float | Decimal):
        return math.isfinite(value)
    return isinstance(value, str | dt.date | dt.time) and not getattr(value, "tzinfo", None)
