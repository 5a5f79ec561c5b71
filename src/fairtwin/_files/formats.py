"""The formats of tables, by the ends of their files' names."""

import bz2
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairtwin._errors import FairtwinError

DELIMITED = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
ARROW = (".feather", ".arrow", ".ipc")
STATISTICS = (".dta", ".sav", ".zsav", ".sas7bdat", ".xpt")
NOT_READ = (
    *(".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".ndjson", ".xml", ".html", ".pdf", ".rds"),
    *(".rda", ".rdata", ".pkl", ".pickle", ".db", ".sqlite", ".orc", ".avro", ".h5", ".7z", ".rar", ".tar"),
)
# Arrow does gzip. It leaves the scratch file's name out of the header, and Python would not.
PACKERS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".xz": lzma.open}
CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd"}

MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_COLUMNS = 16_384


def table_format(path: Path) -> str:
    """Return the extension that decides an output's format."""
    packed = path.suffix.lower() in (".gz", *PACKERS)
    suffix = ".csv" if path.name == "-" else (Path(path.stem) if packed else path).suffix.lower()
    if suffix not in (DELIMITED if packed else (*DELIMITED, *PARQUET, *ARROW, ".xlsx")):
        raise FairtwinError(
            f"The name {path} does not say which format to write. End it in .csv, .tsv, .csv.gz, .parquet, "
            ".feather or .xlsx."
        )
    return suffix


def check_sheet(rows: int, columns: int) -> None:
    if rows > MAX_SHEET_ROWS or columns > MAX_SHEET_COLUMNS:
        raise FairtwinError(
            f"A sheet holds {MAX_SHEET_ROWS:,} rows of {MAX_SHEET_COLUMNS:,} columns, and the table has "
            f"{rows:,} of {columns:,}. Write CSV or Parquet."
        )
