"""`adapt` and `apply` on a Dask cluster, from one folder of Parquet files to another."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairtwin._atomic import scratch_beside
from fairtwin._cli import console
from fairtwin._cli.analysis import Analysis
from fairtwin._cli.arguments import Options
from fairtwin._errors import FairtwinError

CONNECT_SECONDS = 10


def twins_on_cluster(analysis: Analysis, options: Options, to: Any, share: float) -> tuple[Any, ...]:
    """Fit unless the adapter was saved, and write the twins. Return a `share` of rows, with twins."""
    with _client(options.scheduler):
        rows, adapter = _read(analysis, options.table), analysis.adapter
        if not options.adapter:
            with console.progress("Fitting on the cluster"):
                adapter.fit(rows, sample_weight=analysis.weights)
        if options.out:
            header = dict(zip(analysis.table.names, analysis.table.source.header, strict=True))
            with console.progress("Writing twins on the cluster"):
                _write(adapter.transform(rows, to=to).rename(columns=header), options.out)
        sample = rows.sample(frac=share, random_state=0).compute()
    return sample, adapter.transform(sample, to=to)


@contextmanager
def _client(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise FairtwinError(
            "--scheduler needs Dask. Install fairtwin with its extra: fairtwin[dask]."
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FairtwinError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            console.tell("Note: The cluster has no workers yet. The job starts when one joins.")
        yield


def _read(analysis: Analysis, path: Path) -> Any:
    import dask.dataframe as dd

    table = analysis.table
    if table.source.schema is None:
        raise FairtwinError(
            f"--scheduler reads Parquet, and {table.source.label} is not. Leave the flag out."
        )
    if table.surveys:
        raise FairtwinError(
            f"Column {next(iter(table.surveys))!r} is not stored in the type that the analysis needs. "
            "Convert it, or leave out --scheduler."
        )
    keys = pa.schema([table.source.schema.field(name) for name in table.source.partition_keys])
    partitioning = {"partitioning": {"flavor": "hive", "schema": keys}} if keys else {}
    rows = dd.read_parquet(
        str(path.resolve()), dtype_backend="pyarrow", dataset={"schema": table.source.schema, **partitioning}
    )
    return rows.rename(columns=dict(zip(table.source.header, table.names, strict=True)))


def _write(twins: Any, final: Path) -> None:
    """Write the folder whole or not at all."""
    (folder := scratch_beside(final.resolve())).mkdir()
    try:
        # Padded numbers keep the files in the rows' order when they are sorted by name.
        twins.to_parquet(str(folder), write_index=False, name_function="part-{:06}.parquet".format)
        if len(list(folder.glob("*.parquet"))) != twins.npartitions:
            raise FairtwinError(
                f"The workers' files did not all arrive in {folder.parent}. Use a folder that every machine "
                "shares, under the same path."
            )
        folder.rename(final)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
