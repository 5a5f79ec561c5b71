"""`fairtwin plan`, `adapt` and `apply`. A small table is adapted whole, and a large one in chunks."""

import ctypes
import platform
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from fairtwin._atomic import atomic_path
from fairtwin._cli import console
from fairtwin._cli.analysis import Analysis, open_analysis
from fairtwin._cli.arguments import Options
from fairtwin._cli.cluster import twins_on_cluster
from fairtwin._cli.outputs import beside, check
from fairtwin._errors import FairtwinError, FairtwinWarning, Phrase, diverted, listing, warn
from fairtwin._files.outputs import check_size, write_twins
from fairtwin._files.table import Chunk

WHOLE_ROWS = 500_000  # A larger table is streamed.
SUMMARY_ROWS = 200_000  # Its summary is of a sample of about this size.

Pair = tuple[Chunk, pa.Table]  # Rows, and their twins.


def run(options: Options) -> None:
    out, save = options.out, options.save
    if options.command != "plan" and out is None and save is None:
        raise FairtwinError("Say where the twins go, with --out FILE.")
    if options.scheduler and out and (out.exists() or str(out) == "-"):
        raise FairtwinError(f"With --scheduler, --out must be a folder that does not exist yet, not {out}.")
    check(options)
    with open_analysis(options, plain=True) as analysis, ExitStack() as unfinished:
        if options.command == "plan":
            _fit(analysis)  # Kinds and derived columns are found from the data.
            return console.show(analysis.adapter.plan_)
        to, rows = analysis.target(options.to), analysis.table.rows
        scratch = save and unfinished.enter_context(atomic_path(save))
        if options.scheduler:
            sample = twins_on_cluster(analysis, options, to, min(1, SUMMARY_ROWS / max(rows, 1)))
        else:
            sample = twins_here(analysis, to, out)
        if save:
            analysis.adapter.save(scratch)
    with beside(out):
        if sample and len(sample[0]):
            _show_summary(analysis, *sample)
        if outside := analysis.outside:
            console.show(
                f"Outside the graph, so unchanged and perhaps still revealing the group: "
                f"{listing(outside, 30)}."
            )
        if out:
            console.show(f"Wrote {rows:,} rows to {'standard output' if str(out) == '-' else out}.")
        if save:
            console.show(f"Saved the adapter to {save}.")


def _show_summary(analysis: Analysis, rows: Any, twins: Any) -> None:
    if (summary := analysis.gaps(rows, twins)).empty:
        return
    console.show_frame(
        summary.assign(changed=100 * summary["changed"]).rename(columns={"changed": "changed_%"})
    )
    console.show(
        "\nA gap is the baseline's mean less that of all other rows; ordered levels count 0, 1, 2 and so on."
        "\nFor unordered ones it is the distance between their shares. Changes are among the other rows."
    )
    if len(rows) < analysis.table.rows:
        console.show(f"These figures are from a sample of {len(rows):,} rows.")


def twins_here(
    analysis: Analysis,
    to: Any,
    out: Path | None,
    *,
    for_person: bool = False,
    columns: list[str] | None = None,
) -> tuple[Any, ...]:
    """Fit unless the adapter was saved, and write the twins. Return a sample of rows, with twins."""
    table, random, sample = analysis.table, np.random.default_rng(0), []
    whole = table.rows <= WHOLE_ROWS
    if out:
        check_size(table, out)
    pairs = iter([_whole(analysis, to)]) if whole else _streamed(analysis, to)

    def sampled(advance: Callable[[int], None]) -> Iterator[Pair]:
        for chunk, twins in pairs:
            chosen = random.random(len(twins)) < SUMMARY_ROWS / max(table.rows, 1)
            sample.append([one if whole else one.filter(chosen) for one in (chunk.frame, twins)])
            yield chunk, twins
            advance(len(twins))

    with ExitStack() as stack:
        if piped := str(out) == "-":
            scratch = Path(stack.enter_context(TemporaryDirectory()), "out")
        if out:
            scratch = scratch if piped else stack.enter_context(atomic_path(out))
            with console.progress("Writing twins", table.rows) as advance:
                written = table if columns is None else table.select(columns)
                write_twins(written, sampled(advance), scratch, out, for_person=for_person)
        elif whole:
            sample = [[chunk.frame, twins] for chunk, twins in pairs]
        if piped:
            console.copy_to_stdout(scratch)
    # Only some chunks may have a column that was widened to hold a twin.
    return tuple(pa.concat_tables(side, promote_options="permissive") for side in zip(*sample, strict=True))


def _fit(analysis: Analysis) -> None:
    table, adapter = analysis.table, analysis.adapter
    if table.rows <= WHOLE_ROWS:
        with console.progress("Fitting"):
            adapter.fit(table.whole().frame, sample_weight=analysis.weights)
        return
    with console.progress("Fitting", table.rows) as advance:
        adapter.fit_batches(
            _frames(table.chunks(), lambda chunk: advance(len(chunk.frame))), sample_weight=analysis.weights
        )
    if platform.libc_ver()[0] == "glibc":  # It would keep the hundreds of MB that the fit's threads freed.
        ctypes.CDLL(None).malloc_trim(0)


def _whole(analysis: Analysis, to: Any) -> Pair:
    chunk, adapter = analysis.table.whole(), analysis.adapter
    with console.progress("Adapting"):
        if hasattr(adapter, "plan_"):
            return chunk, adapter.transform(chunk.frame, to=to)
        return chunk, adapter.fit_transform(chunk.frame, sample_weight=analysis.weights, to=to)


def _streamed(analysis: Analysis, to: Any) -> Iterator[Pair]:
    if not hasattr(analysis.adapter, "plan_"):
        _fit(analysis)
    waiting: deque[Chunk] = deque()
    batches = analysis.adapter.transform_batches(_frames(analysis.table.chunks(), waiting.append), to=to)
    return _located(batches, waiting, analysis.table.source.place)


def _located(batches: Iterator[pa.Table], waiting: deque[Chunk], row: Callable[[int], str]) -> Iterator[Pair]:
    """Pair each chunk with its twins. The library's counts are of one chunk, so say which rows that is."""
    done, heard = 0, list[FairtwinWarning]()

    def place() -> str:
        return f"From {row(done)} to {row(done + len(waiting[0].frame) - 1)}"

    while True:
        earlier = len(heard)
        try:
            with diverted(heard.append):
                twins = next(batches, None)
        except FairtwinError as error:
            raise (error.within(place()) if waiting else error) from None
        if twins is None:
            return
        for warning in () if earlier else heard:
            warn(Phrase("{}, and perhaps later ones: {}", place(), warning))
        yield waiting.popleft(), twins
        done += len(twins)


def _frames(chunks: Iterator[Chunk], seen: Callable[[Chunk], None]) -> Iterator[pa.Table]:
    for chunk in chunks:
        seen(chunk)
        yield chunk.frame
    pa.default_memory_pool().release_unused()  # Arrow keeps what it has freed, and a fit needs the room.
