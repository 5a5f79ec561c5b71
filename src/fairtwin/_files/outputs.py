"""Output files: checked before the work, and written whole or not at all."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from fairtwin._atomic import try_writing
from fairtwin._errors import FairtwinError
from fairtwin._files.opening import ARROW, PACKERS, PARQUET
from fairtwin._files.styles import commonest
from fairtwin._files.table import Chunk, Table

DELIMITED = (".csv", ".tsv", ".txt")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs, given by flag, that cannot be written or would replace an input or each other."""
    taken: dict[Path, str] = {}
    sources = [source for source in inputs if source is not None]
    for flag, path in outputs.items():
        if path is None or str(path) == "-":
            continue
        for source in sources:
            if _overlaps(path, source):
                name = path if str(source) == "-" else source
                raise FairtwinError(f"{flag} {path} would overwrite the input {name}. Choose another name.")
        final = Path(os.path.realpath(path))
        if final.is_symlink():
            raise FairtwinError(f"{flag} {path} is a link that leads back to itself. Name a file.")
        if (other := taken.setdefault(final, flag)) != flag:
            raise FairtwinError(f"{other} and {flag} both name {path}. Give each its own file.")
        if path.exists() and not path.is_file():
            raise FairtwinError(f"{flag} {path} is a folder or a device. Name a file.")
        if not final.parent.is_dir():
            folder = final.parent if path.is_symlink() else path.parent
            raise FairtwinError(f"{flag} {path} cannot be written, because there is no folder {folder}.")
        try:
            try_writing(final.parent)
        except OSError as error:
            raise FairtwinError(f"{flag} {path} cannot be written: {error.strerror}.") from None


def _overlaps(path: Path, source: Path) -> bool:
    if str(source) == "-":
        try:
            return os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
        except OSError:  # The output does not exist yet, or standard input is no file.
            return False
    if source.is_dir():
        return path.resolve().is_relative_to(source.resolve())
    return path.exists() and source.exists() and path.samefile(source)


def table_format(path: Path) -> str:
    """Return the extension that decides an output's format."""
    packed = path.suffix.lower() in PACKERS
    suffix = ".csv" if path.name == "-" else (Path(path.stem) if packed else path).suffix.lower()
    if suffix not in (DELIMITED if packed else (*DELIMITED, *PARQUET, *ARROW, ".xlsx")):
        raise FairtwinError(
            f"The name {path} does not say which format to write. End it in .csv, .tsv, .csv.gz, .parquet, "
            ".feather or .xlsx."
        )
    return suffix


def check_size(table: Table, path: Path) -> None:
    if table_format(path) == ".xlsx":
        from fairtwin._files.workbook import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS

        if table.rows > MAX_SHEET_ROWS or len(table.names) > MAX_SHEET_COLUMNS:
            raise FairtwinError(
                f"A sheet holds {MAX_SHEET_ROWS:,} rows of {MAX_SHEET_COLUMNS:,} columns, and the table has "
                f"{table.rows:,} of {len(table.names):,}. Write CSV or Parquet."
            )


def write_twins(table: Table, pairs: Iterable[tuple[Chunk, pa.Table]], scratch: Path, name: Path) -> None:
    """Write chunks' twins to `scratch`, in the format that the final `name` calls for."""
    suffix = table_format(name)
    if suffix in PARQUET:
        from fairtwin._files.parquet import write_parquet

        write_parquet(
            (table.typed(*pair) for pair in pairs), scratch, [table.types[name] for name in table.names]
        )
    elif suffix in ARROW:
        whole = pa.concat_tables((table.typed(*pair) for pair in pairs), promote_options="permissive")
        with pa.ipc.new_file(str(scratch), whole.schema) as file:
            file.write_table(whole.unify_dictionaries())
    elif suffix == ".xlsx":
        from fairtwin._files.workbook import write_workbook

        write_workbook(_sheet_rows(table, pairs), scratch, table.source)
    else:
        from fairtwin._files.delimited import write_delimited

        write_delimited(
            (table.spelled(*pair) for pair in pairs),
            scratch,
            table.source,
            separator="\t" if suffix == ".tsv" else table.source.separator,
            packing=name.suffix.lower(),
        )


def _sheet_rows(table: Table, pairs: Iterable[tuple[Chunk, pa.Table]]) -> Iterator[list[tuple[object, str]]]:
    """Yield each row's values and number formats. A workbook's unchanged cells stay what they were."""
    from fairtwin._files.workbook import GENERAL

    originals = table.source.originals
    usual = [_usual_cell(column) for column in zip(*originals, strict=True)]
    usual = usual or [(None, table.number_format(name) or GENERAL) for name in table.names]
    blank, remaining = [(None, GENERAL)] * len(usual), iter(originals)
    for chunk, twins in pairs:
        firsts = [table.repeats.get(name, name) for name in table.names]
        gaps = pa.table([chunk.frame[name].is_null() for name in firsts], table.names)
        versions = (chunk.cells.select(table.names), table.spelled(chunk, twins), table.typed(chunk, twins))
        for was_missing, before, texts, values in zip(*map(_rows, (gaps, *versions)), strict=True):
            row = list(next(remaining, blank))
            for at, (text, value) in enumerate(zip(texts, values, strict=True)):
                if not originals or before[at] != text:
                    like, number_format = usual[at] if was_missing[at] or not originals else row[at]
                    row[at] = (
                        (text or None) if value is None or isinstance(like, str) else value,
                        number_format,
                    )
            yield row


def _usual_cell(cells: Sequence[tuple[object, str]]) -> tuple[object, str]:
    """Return a cell of the type and the number format that most of a column's filled cells have."""
    sorts = [(type(value) is str, number_format) for value, number_format in cells if value is not None]
    text, number_format = (commonest(sorts, 1) or [(False, "General")])[0]
    return "" if text else None, number_format


def _rows(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for batch in table.to_batches(10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
