"""Corrected copies of a user's files. Rows keep their numbers, so that messages still fit the original."""

import tempfile
from pathlib import Path

from openpyxl import load_workbook

from fairtwin._errors import FairtwinError
from fairtwin._files.formats import DELIMITED, WORKBOOKS
from fairtwin._files.source import Layout
from fairtwin._files.workbook import open_workbook


def without_row(path: Path, row: int, layout: Layout) -> Path:
    """Cut off a table's last row, which has this number in a spreadsheet."""
    copy, encoding = _beside(path, "no totals"), layout.encoding
    if path.suffix.lower() in WORKBOOKS:
        book = load_workbook(path, data_only=True)
        book[open_workbook(path, path.name, layout, ()).sheet].delete_rows(row)
        book.save(copy)
    elif path.suffix.lower() in DELIMITED:
        with path.open(encoding=encoding or "utf-8", newline="") as file:
            lines = list(file)
        last = max(at for at, line in enumerate(lines) if any(letter.isalnum() for letter in line))
        copy.write_text("".join(lines[:last]), encoding=encoding or "utf-8", newline="")
    else:
        raise FairtwinError("Remove that row in the file itself, and replace the table.")
    return copy


def one_sheet(path: Path, sheet: str, title: str | None) -> Path:
    """Keep one sheet of a workbook, perhaps under another title."""
    book = load_workbook(path, data_only=True)
    for other in {*book.sheetnames} - {sheet}:
        del book[other]
    book[sheet].sheet_state, book.active = "visible", 0
    book[sheet].title = title or sheet
    book.save(copy := _beside(path, "".join(filter(str.isalnum, sheet))))
    return copy


def _beside(path: Path, remark: str) -> Path:
    ending = ".xlsx" if path.suffix.lower() in WORKBOOKS else path.suffix
    return Path(tempfile.mkdtemp(dir=path.parent.parent), f"{path.stem} ({remark}){ending}")
