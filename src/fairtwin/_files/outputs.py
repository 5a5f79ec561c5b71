"""Output files: checked before the work, and written whole or not at all."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import starmap
from pathlib import Path

import pyarrow as pa

from fairtwin._atomic import try_writing
from fairtwin._errors import FairtwinError
from fairtwin._files.delimited import write_delimited
from fairtwin._files.formats import ARROW, PARQUET, check_sheet, table_format
from fairtwin._files.parquet import write_parquet
from fairtwin._files.source import ahead
from fairtwin._files.table import Chunk, Table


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


def check_size(table: Table, path: Path) -> None:
    if table_format(path) == ".xlsx":
        check_sheet(table.rows, len(table.names))


def write_twins(
    table: Table,
    pairs: Iterable[tuple[Chunk, pa.Table]],
    scratch: Path,
    name: Path,
    *,
    for_person: bool = False,
) -> None:
    """Write chunks' twins to `scratch`, in the format that the final `name` calls for.

    Delimited text gives a program each cell as it was. `for_person` is for a file that a spreadsheet will
    open: no text becomes a formula, and a byte-order mark says that it is UTF-8.
    """
    suffix, source = table_format(name), table.source
    with closing(ahead(iter(pairs))) as pairs:
        typed = starmap(table.typed, pairs)
        if suffix in PARQUET:
            write_parquet(typed, scratch, [table.types[name] for name in table.names])
        elif suffix in ARROW:
            whole = pa.concat_tables(typed, promote_options="permissive")
            with pa.ipc.new_file(str(scratch), whole.schema) as file:
                file.write_table(whole.unify_dictionaries())
        elif suffix == ".xlsx":
            from fairtwin._files.sheets import write_twin_sheet  # openpyxl is slow to import.

            write_twin_sheet(table, pairs, scratch)
        else:
            separator = "\t" if suffix == ".tsv" else source.separator
            source = replace(
                source, separator=separator, byte_order_mark=source.byte_order_mark or for_person
            )
            write_delimited(starmap(table.spelled, pairs), scratch, source, name.suffix.lower(), for_person)
