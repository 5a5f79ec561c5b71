"""Fit large tables on a sample. Large groups are thinned to one size, and small ones keep every row."""

from collections.abc import Iterable, Sequence

import numpy as np

from fairtwin._adaptation.draws import fold_in, occurrences, salt, uniforms
from fairtwin._errors import FairtwinError
from fairtwin._limits import FIT_ROWS
from fairtwin._table.cells import as_cells, factorize
from fairtwin._table.frames import Frame, column_names, joined, take_rows
from fairtwin._table.schema import Schema, Values, require_columns


def lottery(part: int = 0) -> np.random.Generator:
    """Return the generator that picks rows. It takes no seed, and shares no stream with simulated tables."""
    return np.random.default_rng(salt(part, "sample"))


def priorities(numbers: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Return a lottery ticket for each row, drawn from its numbers, so that their order hardly matters."""
    keys = np.zeros(rows, np.uint64)
    for column in numbers:
        fold_in(keys, np.require(column, requirements=["C", "W"])[None])
    return uniforms(keys, occurrences(keys), np.array([salt(0, "sample")], np.uint64))[0]


def some_rows(schema: Schema, values: Values, groups: np.ndarray, most: int) -> np.ndarray:
    """Return the positions of at most so many rows, which neither the outcome nor any spelling decides."""
    numbers = (values[name] for name in schema.features if schema.columns[name].levels is None)
    return (
        sample_rows(groups, priorities(numbers, len(groups)), most)
        if len(groups) > most
        else np.arange(len(groups))
    )


def group_cap(sizes: np.ndarray, total: int) -> int:
    """Return the largest size to which groups can be cut so that they hold at most `total` rows."""
    ordered = np.sort(sizes)
    shares = (total - (np.cumsum(ordered) - ordered)) // np.arange(len(ordered), 0, -1)
    cut = np.flatnonzero(ordered > shares)
    return int(max(shares[cut[0]], 1) if len(cut) else ordered.max(initial=0))


def sample_rows(groups: np.ndarray, priorities: np.ndarray, total: int) -> np.ndarray:
    """Return, in order, the positions of at most `total` rows: each group's with the lowest priorities."""
    sizes = np.bincount(groups)
    cap, kept = group_cap(sizes, total), np.ones(len(groups), bool)
    for group in np.flatnonzero(sizes > cap):
        members = np.flatnonzero(groups == group)
        kept[members[np.argpartition(priorities[members], cap)[cap:]]] = False
    return np.flatnonzero(kept)


def sample_batches(frames: Iterable[Frame], protected: Sequence[str]) -> Frame:
    """Return a uniform sample within each group of a stream of frames, in bounded memory."""
    rng, held = lottery(), 0
    parts: list[Frame] = []
    tickets: list[np.ndarray] = []
    for frame in frames:
        require_columns(protected, column_names(frame))
        parts.append(frame)
        tickets.append(rng.random(len(frame)))
        if (held := held + len(frame)) > 2 * FIT_ROWS:
            sample, kept = _thinned(parts, np.concatenate(tickets), protected)
            parts, tickets, held = [sample], [kept], len(kept)
    if not parts:
        raise FairtwinError("There are no batches to fit on.")
    return _thinned(parts, np.concatenate(tickets), protected)[0]


def _thinned(
    parts: Sequence[Frame], priorities: np.ndarray, protected: Sequence[str]
) -> tuple[Frame, np.ndarray]:
    frame = joined(parts)
    groups = np.zeros(len(frame), np.int64)
    for name in protected:
        indices, distinct = factorize(as_cells(frame[name], name))
        groups = np.unique(groups * len(distinct) + indices, return_inverse=True)[1]
    rows = sample_rows(groups, priorities, FIT_ROWS)
    return take_rows(frame, rows), priorities[rows]
