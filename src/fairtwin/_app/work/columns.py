"""Describe a table column by column, so that one that cannot be read does not hide the others."""

from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from openpyxl import load_workbook

from fairtwin._app.jobs import Overview
from fairtwin._app.limits import ELSEWHERE, MAX_COLUMNS, MAX_ROWS
from fairtwin._app.wording import Problem, in_plain_words
from fairtwin._cli.arguments import Options
from fairtwin._cli.guesses import Column, describe
from fairtwin._cli.inputs import layout_of, read_table
from fairtwin._errors import FairtwinError, diverted
from fairtwin._files.source import Layout
from fairtwin._files.table import Needs, Table
from fairtwin._table.cells import as_cells
from fairtwin._table.kinds import learn_column


def overview(options: Options) -> Overview:
    path = options.table.absolute()
    try:
        found = _opened(path, layout_of(options)).overview(options.kinds or {}, options.missing_codes or {})
    except FairtwinError as error:
        found = Overview(problem=Problem.of(error))
    return replace(found, sheets=_sheets(path))


class _Opened:
    """A table's cells, kept so that a change to one column's kind reads that column alone."""

    def __init__(self, path: Path, layout: Layout) -> None:
        with read_table(Path(path.name), Options(**vars(layout)), Needs(totals=True)) as table:
            if table.rows > MAX_ROWS or len(table.names) > MAX_COLUMNS:
                raise FairtwinError(
                    f"The app opens tables of up to {MAX_ROWS:,} rows and {MAX_COLUMNS} columns. This has "
                    f"{table.rows:,} and {len(table.names):,}. {ELSEWHERE}"
                )
            if not table.rows:
                raise FairtwinError("This table has no rows under its column names. Open another.")
            self._cells = pa.concat_tables(table.source.read())
        table.source.originals.clear()  # Only a writer needs them, and they are large.
        self._table = table
        # A decimal comma was shown by some column, and holds for all. A point may be only the default.
        self._layout = replace(layout, decimal=",") if table.decimal == "," else layout
        self._columns: dict[str, Column] = {}

    def overview(self, kinds: dict[str, Any], codes: dict[str | None, list[Any]]) -> Overview:
        table, columns = self._table, {}
        for place, name in enumerate(table.names):
            declared = kinds.get(name), [*codes.get(None, ()), *codes.get(name, ())]
            if (key := repr((name, declared))) not in self._columns:
                self._columns[key] = self._column(place, name, *declared)
            columns[name] = self._columns[key]
        notes = [in_plain_words(note) for note in table.notes]
        return Overview(table.rows, columns, table.source.sheet, notes=notes)

    def _column(self, place: int, name: str, kind: Any, codes: list[Any]) -> Column:
        whole, cells = self._table.source, self._cells.select([place])
        schema = whole.schema and pa.schema([whole.schema.field(place)])
        source = replace(whole, header=[name], read=lambda: iter([cells]), schema=schema, notes=[])
        needs = Needs(used=[name], kinds={name: kind} if kind else {}, missing_codes={name: codes})
        values, found, problem = cells.column(0), None, None
        notes: list[Any] = []
        try:
            with diverted(notes.append):
                table = Table(source, self._layout, needs, lambda rows: None)
                values, notes[:0] = table.whole().frame[name], table.notes
                kind = [table.level(name, level) for level in kind] if isinstance(kind, list) else kind
                found = learn_column(name, as_cells(values, name, codes), kind, codes)[0].kind
        except FairtwinError as error:
            problem = Problem.of(error)
        column = describe(name, values, self._table, codes)
        return replace(column, kind=found, problem=problem, notes=[in_plain_words(note) for note in notes])


_opened = lru_cache(1)(_Opened)


@lru_cache(1)
def _sheets(path: Path) -> list[str]:
    try:
        with closing(load_workbook(path, read_only=True)) as book:
            return book.sheetnames
    except Exception:  # It is no workbook, or the reader of tables has already said what is wrong with it.
        return []
