"""Describe a table column by column, so that one that cannot be read does not hide the others."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from openpyxl import load_workbook

from fairtwin._app.jobs import Overview
from fairtwin._app.limits import ELSEWHERE, MAX_COLUMNS, MAX_LISTED, MAX_ROWS
from fairtwin._app.order import naturally
from fairtwin._app.wording import Fix, Problem, in_plain_words, setting
from fairtwin._cli.arguments import Options
from fairtwin._cli.guesses import LISTED_LEVELS, Column, describe
from fairtwin._cli.inputs import layout_of, read_table
from fairtwin._errors import FairtwinError, diverted
from fairtwin._files.source import Layout
from fairtwin._files.table import TOTALS, Needs, Table
from fairtwin._reports.wording import counted
from fairtwin._table.cells import as_cells
from fairtwin._table.kinds import learn_column
from fairtwin._table.labels import label


def overview(options: Options, others: list[Path]) -> Overview:
    try:
        found = _opened(options.table, layout_of(options)).overview(
            options.kinds or {}, options.missing_codes or {}
        )
    except FairtwinError as error:
        found = Overview(problem=Problem.of(error))
    found.sheets, found.others = (
        _sheets(options.table),
        {one: _glance(one, options.encoding) for one in others},
    )
    if problem := found.problem:
        named = [name for name, value in problem.options if value is None]
        if "encoding" in named:
            usual = (one for one in ("cp1252", "utf-16") if one != options.encoding)
            problem.fixes = [Fix(setting("encoding", one), "encoding", one) for one in usual]
        else:
            problem.fixes = [fix for fix in found.other_sheets() if fix.text != options.sheet]
    return found


@lru_cache(8)
def _glance(path: Path, encoding: str | None) -> Overview:
    """Describe a file that goes with the table. If it cannot be read, the command will say why."""
    found = Overview()
    for layout in dict.fromkeys([Layout(), Layout(encoding=encoding)]):
        with suppress(FairtwinError):
            found = found if found.rows else _Opened(path, layout).overview({}, {})
    return replace(found, sheets=_sheets(path))


class _Opened:
    """A table's cells, kept so that a change to one column's kind reads that column alone."""

    def __init__(self, path: Path, layout: Layout) -> None:
        with read_table(path, Options(**vars(layout)), Needs(totals=True)) as table:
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
        self._totals, source = None, replace(table.source, read=lambda: iter([self._cells]))
        if any(TOTALS.fullmatch(str(cell).strip()) for cell in self._cells[-1:].to_pylist()[0].values()):
            try:
                Table(source, layout, Needs(), lambda rows: None)
            except FairtwinError as error:
                row = source.row_number(table.rows - 1) if source.row_number else 0
                text = in_plain_words(error).replace(
                    "Remove it.", "Only a pay study leaves it out by itself."
                )
                self._totals = Problem(text, fixes=[Fix("Leave that row out", "drop_row", str(row))])

    def overview(self, kinds: dict[str, Any], codes: dict[str | None, list[Any]]) -> Overview:
        table, columns = self._table, {}
        for place, name in enumerate(table.names):
            declared = kinds.get(name), [*codes.get(None, ()), *codes.get(name, ())]
            if (key := repr((name, declared))) not in self._columns:
                self._columns[key] = self._column(place, name, *declared)
            columns[name] = self._columns[key]
        notes = [in_plain_words(note) for note in table.notes]
        # A workbook stores numbers and no marks. Between semicolons, either mark is usual.
        source, stated = table.source, self._layout.decimal or self._layout.thousands in (".", ",")
        shown = stated or (source.separator == "," and not (source.sheet or source.schema))
        return Overview(
            table.rows,
            columns,
            source.sheet,
            notes=notes,
            totals=self._totals,
            decimal=table.decimal if shown else None,
        )

    def _column(self, place: int, name: str, kind: Any, codes: list[Any]) -> Column:
        whole, cells = self._table.source, self._cells.select([place])
        schema = whole.schema and pa.schema([whole.schema.field(place)])
        source = replace(whole, header=[name], read=lambda: iter([cells]), schema=schema, notes=[])
        needs = Needs(
            used=[name], kinds={name: kind} if kind else {}, missing_codes={name: codes}, totals=True
        )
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
        if column.holds == "text" and LISTED_LEVELS < column.distinct <= MAX_LISTED:
            counts = values.to_pandas().dropna().map(label).str.strip().value_counts()
            column.commonest = counts.drop(["", *map(label, codes)], errors="ignore").to_dict()
        if (
            problem
            and isinstance(kind, list)
            and (new := naturally({*column.commonest} - {*map(label, kind)}))
        ):
            levels = "\n".join([*map(label, kind), *new])
            problem.fixes = [Fix(f"Add {counted(len(new), 'level')} at the end", f"levels:{name}", levels)]
        return replace(column, kind=found, problem=problem, notes=[in_plain_words(note) for note in notes])


_opened = lru_cache(1)(_Opened)


@lru_cache(8)
def _sheets(path: Path) -> list[str]:
    try:
        with closing(load_workbook(path, read_only=True)) as book:
            return [one.title for one in book.worksheets if one.sheet_state != "veryHidden"]
    except Exception:  # It is no workbook, or the reader of tables has already said what is wrong with it.
        return []
