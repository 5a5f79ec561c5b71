"""Formats that declare their types and are read whole: Feather, Stata, SPSS and SAS."""

import codecs
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import feather

from fairtwin._files.formats import ARROW
from fairtwin._files.source import CHUNK_ROWS, Source, explained, gathered, hush_readers


def open_whole(path: Path, label: str, encoding: str | None) -> Source:
    suffix = path.suffix.lower()
    hush_readers()
    with explained(label, f"a {suffix} file", "Save it again, or as .csv or .parquet.", encoding):
        table = feather.read_table(path) if suffix in ARROW else _from_statistics(str(path), suffix, encoding)
    plain = pa.schema([field.with_type(_without_views(field.type)) for field in table.schema])
    table = table.cast(plain.with_metadata(table.schema.metadata or {})).unify_dictionaries()
    pieces = [table.slice(start, CHUNK_ROWS) for start in range(0, len(table), CHUNK_ROWS)]
    return Source(label, table.column_names, lambda: gathered(pieces, table), table.schema, len(table))


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Polars writes text as views, which few of Arrow's functions take."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _from_statistics(path: str, suffix: str, encoding: str | None) -> pa.Table:
    """Read codes as their labels, which have no order, and empty text as missing."""
    import pyreadstat

    codec = encoding and codecs.lookup(encoding).name  # A name that iconv knows too.
    if suffix == ".sas7bdat":
        frame, about = pd.read_sas(path, encoding="infer"), None
    elif suffix == ".xpt":  # The one format that does not name its encoding.
        frame, about = pyreadstat.read_xport(path, encoding=codec, disable_datetime_conversion=True)
    elif suffix == ".dta":  # pandas knows more of its types, but does not say which labels are whose.
        frame = pd.read_stata(path, convert_categoricals=False)
        about = pyreadstat.read_dta(path, metadataonly=True, encoding=codec)[1]
    else:
        frame, about = pyreadstat.read_sav(path, encoding=codec)
    for name, column in frame.items():
        if about and (labels := about.variable_value_labels.get(name)):
            column = column.map(_levels(column.dropna().unique().tolist(), labels))
        frame[name] = column.mask(column == "") if column.dtype.kind == "O" else column
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def _levels(codes: list[Any], labels: Mapping[Any, str]) -> dict[Any, str]:
    """Name each code by its label, if it has one. Codes that would share a name stay apart: "Other (7)"."""
    plain = {
        code: code if isinstance(code, str) else str(code).removesuffix(".0") for code in (*codes, *labels)
    }
    names = {code: labels.get(code) or text for code, text in plain.items()}
    uses = Counter(names.values())
    return {code: f"{name} ({plain[code]})" if uses[name] > 1 else name for code, name in names.items()}
