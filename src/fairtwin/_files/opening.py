"""Choose the reader for a file by its name."""

import codecs
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import pyarrow as pa

from fairtwin._atomic import writing_to
from fairtwin._errors import FairtwinError, Phrase, listing, suggestion
from fairtwin._files.delimited import open_delimited, text_stream
from fairtwin._files.formats import ARROW, CODECS, NOT_READ, PACKERS, PARQUET, STATISTICS, WORKBOOKS
from fairtwin._files.parquet import open_parquet
from fairtwin._files.source import Layout, Source, explained
from fairtwin._files.whole_files import open_whole


def open_source(path: Path, layout: Layout, wanted: Collection[str], stack: ExitStack) -> Source:
    """Open a file, a folder of Parquet files, or standard input as "-". `stack` removes any copies."""
    try:
        codecs.lookup(layout.encoding or "utf-8")
    except LookupError:
        raise FairtwinError(
            Phrase("{encoding} is unknown.", encoding=layout.encoding), "Try cp1252, latin-1 or utf-16."
        ) from None
    label = "standard input" if str(path) == "-" else str(path)
    if str(path) == "-" or path.is_fifo():  # It can be read only once, and we need several passes.
        stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        path = _copy(stream, path.name, stack)
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")]
        raise FairtwinError(f"There is no table {label}.{suggestion(path.name, beside)}")
    # pandas gives such names as "pay.parquet.gz" to plain Parquet files, which are compressed inside.
    if path.is_dir() or (set(map(str.lower, path.suffixes)) & set(PARQUET) and _starts_as_parquet(path)):
        return open_parquet(path, label)
    path = _unpacked(path, label, stack)
    if (suffix := path.suffix.lower()) in PARQUET:
        return open_parquet(path, label)
    if suffix in WORKBOOKS:
        from fairtwin._files.workbook import open_workbook  # openpyxl is slow to import.

        return open_workbook(path, label, layout, wanted)
    if suffix in (*ARROW, *STATISTICS):
        return open_whole(path, label, layout.encoding)
    if suffix in NOT_READ:
        raise FairtwinError(f"{label} is in a format that is not read. Save it as .xlsx, .csv or .parquet.")
    if layout.encoding:
        with explained(label, "delimited text", encoding=layout.encoding), text_stream(path) as text:
            path = _copy(pa.transcoding_input_stream(text, layout.encoding, "utf-8"), "text", stack)
    return open_delimited(path, label, layout, wanted)


def _starts_as_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _unpacked(path: Path, label: str, stack: ExitStack) -> Path:
    """Return a plain copy of a compressed file. Gzipped text is quick enough to unpack on every pass."""
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    is_text = inner not in (*WORKBOOKS, *PARQUET, *ARROW, *STATISTICS, *NOT_READ)
    if suffix not in (".zip", *PACKERS, *CODECS) or (suffix == ".gz" and is_text):
        return path
    with explained(label, "a compressed file"):
        if suffix != ".zip":
            with PACKERS[suffix](path) if suffix in PACKERS else text_stream(path) as stream:
                return _copy(stream, path.stem, stack)
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
            if len(names) != 1:
                raise FairtwinError(f"{label} must hold one file, not {listing(names) or 'none'}. Unpack it.")
            return _copy(stack.enter_context(archive.open(names[0])), names[0], stack)


def _copy(stream: IO[bytes], name: str, stack: ExitStack) -> Path:
    path = Path(
        stack.enter_context(tempfile.TemporaryDirectory()), "table" + "".join(Path(name).suffixes[-2:])
    )
    with writing_to(tempfile.gettempdir()), path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path
