"""The columns and groups of a fitted table, and the checks that new rows must pass."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fairtwin._errors import Choice, FairtwinError, Phrase, listing, suggestion, warn
from fairtwin._limits import MAX_GROUPS
from fairtwin._table.cells import as_cells, canonical
from fairtwin._table.columns import UNSEEN, Column
from fairtwin._table.frames import Frame, column_names
from fairtwin._threads import THREADED_ROWS, map_threads

Values = dict[str, np.ndarray]  # Each column's float64 values.


def require_columns(wanted: Collection[str], present: Sequence[str]) -> None:
    """Raise for the first of the graph's variables that the data lacks."""
    names = set(present)
    for name in wanted:
        if name not in names:
            spare = [other for other in present if other not in wanted]
            hint = suggestion(name, spare) or suggestion(name, present) + " Add it, or mark it as latent."
            raise FairtwinError(f"Column {name!r} is in the graph but not in the data.{hint}")


def find_groups(
    protected: Sequence[Column], values: Values, baseline: Sequence[Any]
) -> tuple[tuple[int, ...], ...]:
    """Return the combinations of level codes that occur, with the baseline's first."""
    first = level_codes(protected, baseline, "The baseline")
    combined, sizes = _combined(protected, values)
    present = np.unique(combined[combined >= 0])
    if len(present) > MAX_GROUPS:
        raise FairtwinError(
            f"{listing(column.name for column in protected)} make {len(present):,} groups, and the limit is "
            f"{MAX_GROUPS}. Pool rare levels, or protect fewer columns."
        )
    groups = list(zip(*(codes.tolist() for codes in np.unravel_index(present, sizes)), strict=True))
    if first not in groups:
        raise FairtwinError(f"No row is in the baseline group {tuple(baseline)!r}. Choose one that occurs.")
    return (first, *(group for group in groups if group != first))


def level_codes(protected: Sequence[Column], levels: Sequence[Any], role: str) -> tuple[int, ...]:
    """Return the code of one level in each protected column."""
    if len(levels) != len(protected):
        names = listing(column.name for column in protected)
        raise FairtwinError(f"{role} must give one level for each of {names}, not {tuple(levels)!r}.")
    codes = []
    for column, level in zip(protected, map(canonical, levels), strict=True):
        known, level = column.levels or (), column.named(level)
        if level not in known:
            raise FairtwinError(
                f"{role} {level!r} is not a level of {column.name!r}, whose levels are "
                f"{listing(known) or 'none'}.{suggestion(level, known)}"
            )
        codes.append(known.index(level))
    return tuple(codes)


def _combined(protected: Sequence[Column], values: Values) -> tuple[np.ndarray, list[int]]:
    """Return one number for each row's combination of levels, or -1 if a level is missing or unseen."""
    sizes = [len(column.levels or ()) for column in protected]
    if np.prod(sizes, dtype=float) > 2**53:
        raise FairtwinError("The protected columns have too many levels between them. Protect fewer columns.")
    combined = np.zeros(len(values[protected[0].name]))
    for column, size in zip(protected, sizes, strict=True):
        codes = values[column.name]
        combined = np.where(codes >= 0, combined * size + codes, np.nan)
    return np.fmax(combined, -1).astype(np.int64), sizes


@dataclass(frozen=True)
class Schema:
    """The graph's columns, and the groups as level codes, with the baseline first."""

    columns: dict[str, Column]
    protected: tuple[str, ...]
    outcome: str | None
    groups: tuple[tuple[int, ...], ...]
    pass_unknown: bool
    by_place: bool = False  # Whether a column's place stands for its name in orders and hashes.

    @cached_property
    def tags(self) -> dict[str, str]:
        """What each column is sorted and hashed by."""
        return {name: f"{place:06}" if self.by_place else name for place, name in enumerate(self.columns)}

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name != self.outcome)

    @cached_property
    def group_index(self) -> dict[tuple[float, ...], int]:
        return {codes: index for index, codes in enumerate(self.groups)}

    @cached_property
    def _protected(self) -> list[Column]:
        return [self.columns[name] for name in self.protected]

    def computable(self, name: str) -> bool:
        """Tell whether a formula may read or give this column."""
        return self.columns[name].numeric and name not in self.protected

    def label(self, group: int) -> Any:
        """Return a group's level, or its tuple of levels."""
        pairs = zip(self._protected, self.groups[group], strict=True)
        levels = tuple((column.levels or ())[code] for column, code in pairs)
        return levels if len(levels) > 1 else levels[0]

    def labels(self) -> list[Any]:
        """Return every group's label, the baseline's first."""
        return [self.label(group) for group in range(len(self.groups))]

    def target(self, to: Any) -> int:
        """Return the index of the group that `to` names; None names the baseline."""
        if to is None:
            return 0
        codes = level_codes(self._protected, to if isinstance(to, tuple | list) else [to], "The target")
        if codes not in self.group_index:
            raise FairtwinError(f"No training row was in the group {to!r}, so it cannot be the target.")
        return self.group_index[codes]

    def read(self, frame: Frame, threads: int = 1) -> tuple[Values, dict[str, pa.DataType]]:
        """Return the values and the Arrow types of the graph's columns; the outcome may be absent."""
        present = column_names(frame)
        require_columns(self.features, present)
        cells = {
            name: as_cells(frame[name], name, column.missing_codes)
            for name, column in self.columns.items()
            if name in present
        }
        threads = threads if len(frame) > THREADED_ROWS else 1
        encoded = map_threads(lambda name: self.columns[name].encode(cells[name]), list(cells), threads)
        return dict(zip(cells, encoded, strict=True)), {name: column.type for name, column in cells.items()}

    def read_record(self, record: Mapping[str, Any], *, outcome: bool = True) -> tuple[dict[str, float], int]:
        """Check one record as a table's rows are checked. Return its values, and its group or -1."""
        if not isinstance(record, Mapping):
            raise FairtwinError(f"A record must be a dict from column to value, not {type(record).__name__}.")
        names = self.columns if outcome else self.features
        values = {name: self.columns[name].encode_cell(record[name]) for name in names if name in record}
        if len(values) - (self.outcome in values) < len(self.features):
            require_columns(self.features, list(record))
        group = self.group_index.get(tuple([values[name] for name in self.protected]), -1)
        self.require_known(group < 0, record)
        if UNSEEN in values.values():
            self.warn_of_unseen(values)
        return values, group

    def group_codes(self, values: Values) -> np.ndarray:
        """Return each row's index into `groups`, or -1."""
        combined, sizes = _combined(self._protected, values)
        known = np.ravel_multi_index(tuple(np.array(self.groups).T), sizes)
        order = np.argsort(known)
        found = order[np.searchsorted(known[order][:-1], combined)]
        return np.where(known[found] == combined, found, -1)

    def require_known(self, unknown: int, example: Mapping[str, Any]) -> None:
        """Raise if rows have no known group, unless they are to pass through."""
        if unknown and not self.pass_unknown:
            cells = ", ".join(f"{name} = {example[name]!r}" for name in self.protected)
            raise FairtwinError(
                f"{unknown:,} {'row has' if unknown == 1 else 'rows have'} a missing group, or one not seen "
                f"at fit (the first has {cells}).",
                Phrase(
                    "Correct them, or set {unknown_groups} to leave them unchanged.",
                    unknown_groups=Choice("pass"),
                ),
            )

    def checked_groups(self, frame: Frame, values: Values) -> np.ndarray:
        """Return `group_codes`, having checked that every row's group is known."""
        groups = self.group_codes(values)
        if len(unknown := np.flatnonzero(groups < 0)):
            cells = [as_cells(frame[one.name], one.name, one.missing_codes) for one in self._protected]
            first = {
                name: part[int(unknown[0])].as_py() for name, part in zip(self.protected, cells, strict=True)
            }
            self.require_known(len(unknown), first)
        return groups

    def warn_of_unseen(self, values: Mapping[str, Any]) -> None:
        """Give one warning for all the levels that were not seen at fit."""
        counts = {
            name: np.count_nonzero(values[name] == UNSEEN)
            for name, column in self.columns.items()
            if column.levels is not None and name in values and name not in self.protected
        }
        if unseen := ", ".join(f"{count:,} in {name!r}" for name, count in counts.items() if count):
            warn(f"Some cells hold levels not seen at fit: {unseen}. They are kept as they are.")
