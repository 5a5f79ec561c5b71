"""Read Excel workbooks. Cells are read as text, so that they take the same path as a CSV file's."""

import datetime as dt
import io
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from fairtwin._errors import FairtwinError, Phrase, listing, suggestion
from fairtwin._files.source import (
    HEADER_SEARCH_ROWS,
    Layout,
    Source,
    count_matches,
    explained,
    find_header,
    header_notes,
    hush_readers,
    text_table,
)
from fairtwin._files.text import as_text

Cell = tuple[Any, str]  # A value and its number format.
Merge = tuple[int, int, int, int]  # The first column and row, and the last, counted from 1.

GENERAL = "General"
_EMPTY: Cell = (None, GENERAL)
_XML = f"{{{SHEET_MAIN_NS}}}"
# A workbook writes a character that XML cannot hold as _xHHHH_, and the underscore of such text likewise.
_ESCAPED = re.compile(r"_x(?!D[89A-F])([0-9A-F]{4})_", re.IGNORECASE)


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """Keep text as it is stored. openpyxl undoes some escapes, after which the rest are ambiguous."""
        if part := self.package.find(SHARED_STRINGS):
            self.shared_strings = [
                Text.from_tree(node).content for node in self._elements(part.PartName[1:], "si")
            ]

    def merges(self, title: str, label: str) -> list[Merge]:
        """Return a sheet's merged ranges, and refuse formulas without results. Streaming hides both."""
        target = next(link.target for sheet, link in self.parser.find_sheets() if sheet.name == title)
        found = []
        for node in self._elements(target, "row", "mergeCell"):
            found += [range_boundaries(node.get("ref"))] if node.get("ref") else []
            for cell in node.iterfind(f"*[{_XML}f]"):
                if not cell.findtext(f"{_XML}v") and cell.get("t", "n") == "n":
                    raise FairtwinError(
                        f"Cell {cell.get('r')} of {label} holds a formula without its result. Open the "
                        "workbook in a spreadsheet program and save it."
                    )
        return found

    def _elements(self, part: str, *tags: str) -> Iterator[Any]:
        with self.archive.open(part) as stored:
            for _, node in iterparse(stored):
                if node.tag.removeprefix(_XML) in tags:
                    yield node
                    node.clear()


def open_workbook(path: Path, label: str, layout: Layout, wanted: Collection[str]) -> Source:
    hush_readers()
    with explained(label, "a workbook", "Save it again as .xlsx, without a password."):
        reader = _Reader(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        reader.read()
        for sheet in reader.wb.worksheets:
            sheet.reset_dimensions()  # Some programs record a wrong size.
        sheet = _chosen_sheet(reader.wb.worksheets, label, layout.sheet, wanted)
        title, merges = sheet.title, reader.merges(sheet.title, label)
        grid = [[(_unescaped(one.value), one.number_format or GENERAL) for one in row] for row in sheet.rows]
    width = max((at + 1 for row in grid for at, cell in enumerate(row) if cell[0] is not None), default=0)
    decimal = layout.decimal or ("," if layout.thousands == "." else ".")
    filled = [at for at, row in enumerate(grid) if any(v is not None and str(v).strip() for v, _ in row)]
    heads = [row.copy() for row in grid[: max(HEADER_SEARCH_ROWS, layout.header_row or 0)]]
    for merge in merges:  # A name may be merged over the two rows of a header.
        _fill(heads, merge, [])
    names = [[cell_text(value, decimal) for value, _ in row] for row in heads]
    top = find_header(names, wanted, layout.header_row)
    if not width or top >= len(grid):
        raise FairtwinError(
            f"Sheet {title!r} of {label} has no table.", Phrase("Check {sheet} and {header_row}.")
        )
    named = [at for at, name in enumerate(names[top]) if name.strip()]
    for merge in merges:
        if merge[1] - 1 > top:  # A cell that is merged over several people or variables holds for each.
            _fill(grid, merge, named)
    rows = [at for at in filled if at > top]
    columns = [[grid[row][at] if at < len(grid[row]) else _EMPTY for row in rows] for at in range(width)]
    table = text_table([[cell_text(value, decimal) for value, _ in column] for column in columns])
    chosen = [Phrase("Reading sheet {!r}; {sheet} chooses another.", title)]
    return Source(
        label,
        (names[top] + [""] * width)[:width],
        lambda: iter([table]),
        sheet=title,
        originals=columns,
        notes=[*(chosen if len(reader.wb.worksheets) > 1 and not layout.sheet else ()), *header_notes(top)],
        row_number=lambda position: rows[position] + 1,
    )


def _fill(grid: list[list[Cell]], merge: Merge, named: list[int]) -> None:
    """Copy a merged cell to each of its rows: in its own column, and in those of these that it covers."""
    left, first, right, last = merge
    columns = [left - 1, *named[bisect_left(named, left) : bisect_left(named, right)]]
    if first <= len(grid) and left <= len(grid[first - 1]):
        for row in grid[first - 1 : last]:
            row.extend([_EMPTY] * (columns[-1] + 1 - len(row)))
            for column in columns:
                row[column] = grid[first - 1][left - 1]


def _chosen_sheet(sheets: Sequence[Any], label: str, stated: str | None, wanted: Collection[str]) -> Any:
    """Return the sheet that is named, or else the best one of those that the user can see."""
    named = {sheet.title: sheet for sheet in sheets}
    if stated is not None:
        if stated not in named:
            raise FairtwinError(
                f"{label} has no sheet {stated!r}, only {listing(named)}.{suggestion(stated, named)}"
            )
        return named[stated]
    matches, sizes = {}, {}
    for title, sheet in named.items():
        top = [
            [str(_unescaped(value)) for value in row if value is not None]
            for row in islice(sheet.iter_rows(values_only=True), HEADER_SEARCH_ROWS)
        ]
        matches[title] = max((count_matches(row, wanted) for row in top), default=0)
        sizes[title] = sum(map(len, top))
    shown = [title for title, sheet in named.items() if sheet.sheet_state == "visible"]
    best = max(shown or named, key=lambda title: (matches[title], sizes[title]))
    if hidden := [title for title in named if matches[title] > matches[best]]:
        raise FairtwinError(
            f"Sheet {hidden[0]!r} of {label} is hidden, but fits these columns best.",
            Phrase("If it is the one that you mean, say {sheet}.", sheet=hidden[0]),
        )
    if len(rivals := [title for title in shown if matches[title] == matches[best] > 0]) > 1:
        raise FairtwinError(
            f"Sheets {listing(rivals)} of {label} all have these columns.", Phrase("Choose with {sheet}.")
        )
    return named[best]


def _unescaped(value: Any) -> Any:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value) if isinstance(value, str) else value


def cell_text(value: Any, decimal: str) -> str:
    if isinstance(value, dt.timedelta):
        return as_text(pa.array([value]))[0].as_py()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return str(value.date())
    return "" if value is None else str(value)
