"""Tables of results as files that people open in a spreadsheet. Users' text never becomes a formula there."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from fairtwin._files.delimited import inert
from fairtwin._files.formats import ARROW, PARQUET, table_format
from fairtwin._files.sheets import write_sheets

__all__ = ["write_frame", "write_sheets"]


def write_frame(
    frame: pd.DataFrame,
    path: Path,
    sheet: str,
    separator: str = ",",
    decimal: str = ".",
    encoding: str = "utf-8",
) -> None:
    """Write one table in the format that the file's name calls for."""
    suffix = table_format(path)
    if suffix in PARQUET:
        frame.to_parquet(path, index=False)
    elif suffix in ARROW:
        frame.to_feather(path)
    elif suffix == ".xlsx":
        write_sheets({sheet: frame}, path)
    else:
        separator, text = (
            "\t" if suffix == ".tsv" else separator,
            frame.select_dtypes(exclude=["number", "bool"]),
        )
        frame = frame.assign(**{name: _inert(text[name]) for name in text})
        frame.to_csv(
            path, index=False, header=_inert(frame.columns), sep=separator, decimal=decimal, encoding=encoding
        )


def _inert(cells: pd.Series | pd.Index) -> list[str | None]:
    return inert(pa.array(cells.astype("string"), pa.string())).to_pylist()
