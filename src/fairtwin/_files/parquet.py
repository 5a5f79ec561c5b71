"""Parquet: one file, or a folder of them."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from fairtwin._atomic import create_private, scratch_beside
from fairtwin._errors import FairtwinError
from fairtwin._files.source import CHUNK_ROWS, Source, explained, gathered
from fairtwin._table.labels import natural

Keys = dict[str, str | None]


def open_parquet(path: Path, label: str) -> Source:
    with explained(label, "Parquet"):
        # Dask too puts part.2 before part.10.
        files = sorted(pq.ParquetDataset(path, schema=pa.schema([]), partitioning=None).files, key=natural)
        if not files:
            raise FairtwinError(f"The folder {label} holds no Parquet files.")
        keys = [_keys(Path(file).parent.relative_to(path)) if path.is_dir() else {} for file in files]
        schema, rows = _schema(files, keys)

    def pieces() -> Iterator[pa.Table]:
        # One file at a time, because a dataset's own scanner reads ahead of a slow consumer.
        with explained(label, "Parquet"):
            for name, own_keys in zip(files, keys, strict=True):
                with pq.ParquetFile(name, buffer_size=1 << 20, pre_buffer=False) as file:
                    for batch in file.iter_batches(CHUNK_ROWS):
                        yield _conformed(batch, own_keys, schema)

    return Source(
        label,
        schema.names,
        lambda: gathered(pieces(), schema.empty_table()),
        schema,
        rows,
        partition_keys=list(keys[0]),
    )


def _keys(folder: Path) -> Keys:
    """Read subfolders named key=value. Arrow would take 007 for 7."""
    pairs = (map(unquote, part.split("=", 1)) for part in folder.parts if "=" in part)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _schema(files: list[str], keys: list[Keys]) -> tuple[pa.Schema, int]:
    """Return types that hold every file's columns, and the number of rows."""
    schemas, rows = [], 0
    for name, own_keys in zip(files, keys, strict=True):
        with pq.ParquetFile(name) as file:
            schemas.append(file.schema_arrow)
            rows += file.metadata.num_rows
        if {*schemas[-1].names, *own_keys} != {*schemas[0].names, *keys[0]}:
            raise FairtwinError(f"{name} has other columns than {files[0]}. Keep one table in one folder.")
    schema = pa.unify_schemas(schemas, promote_options="permissive") if len(files) > 1 else schemas[0]
    for key in keys[0]:
        if key not in schema.names:  # Polars keeps it in the files too.
            whole = all(re.fullmatch(r"0|-?[1-9]\d{0,8}", own.get(key) or "0") for own in keys)
            schema = schema.append(pa.field(key, pa.int32() if whole else pa.string()))
    return schema, rows


def _conformed(batch: pa.RecordBatch, keys: Keys, schema: pa.Schema) -> pa.Table:
    if batch.schema == schema:
        return pa.table(batch).replace_schema_metadata(schema.metadata)
    columns = {key: pa.repeat(pa.scalar(value, pa.string()), len(batch)) for key, value in keys.items()}
    columns |= zip(batch.schema.names, batch.columns, strict=True)
    return pa.Table.from_arrays([columns[field.name].cast(field.type) for field in schema], schema=schema)


def write_parquet(chunks: Iterable[pa.Table], path: Path, read_as: Sequence[pa.DataType]) -> None:
    """Write twins whose columns were read in these types. Any chunk may have widened some of them."""
    with ExitStack() as stack:
        writer = None
        for chunk in chunks:
            # A twin may be missing where the input never was.
            fields = [field.with_nullable(True) for field in chunk.schema]
            if writer is None:
                writer = pq.ParquetWriter(path, pa.schema(fields, chunk.schema.metadata))
                stack.enter_context(writer)
            fields = [
                old if new.type == narrow else new
                for old, new, narrow in zip(writer.schema, fields, read_as, strict=True)
            ]
            if (schema := pa.schema(fields, chunk.schema.metadata)) != writer.schema:
                writer.close()
                writer = _rewritten(path, schema, stack)
            writer.write_table(chunk.cast(schema))


def _rewritten(path: Path, schema: pa.Schema, stack: ExitStack) -> pq.ParquetWriter:
    """Write a file's rows again in wider types, and leave it open for more."""
    aside = scratch_beside(path)
    try:
        create_private(aside, path)
        shutil.copyfile(path, aside)
        with pq.ParquetFile(aside) as earlier:
            writer = stack.enter_context(pq.ParquetWriter(path, schema))
            for batch in earlier.iter_batches(CHUNK_ROWS):
                writer.write_table(pa.table(batch).cast(schema))
        return writer
    finally:
        aside.unlink(missing_ok=True)
