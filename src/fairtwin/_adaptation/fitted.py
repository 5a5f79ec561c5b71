"""A fitted adaptation, from frames or single records to their twins."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fairtwin._adaptation.draws import fold_in, id_key, id_keys, occurrences
from fairtwin._adaptation.support import Support
from fairtwin._adaptation.walk import People, Walk
from fairtwin._errors import FairtwinError, suggestion
from fairtwin._graph.plan import Plan
from fairtwin._table.cells import as_cells
from fairtwin._table.columns import UNSEEN, Column
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.schema import Schema, Values, require_columns
from fairtwin._table.writing import Change, with_changes
from fairtwin.learners._conditional import NEW_ROW

_ONE_NEW_ROW, _FIRST, _ONE_UNSEEN = np.array([NEW_ROW]), np.zeros(1, np.uint64), np.array([True])


def _require_id(id_column: str, names: Any) -> None:
    if id_column not in names:
        hint = suggestion(id_column, names) or " Each row's draws depend on it, so add it."
        raise FairtwinError(f"The id column {id_column!r} is not in the data.{hint}")


def people_of(schema: Schema, frame: Frame, values: Values, id_column: str | None) -> People:
    """Give encoded rows their groups and the keys of their draws."""
    groups, size = schema.checked_groups(frame, values), len(frame)
    if id_column is not None:
        _require_id(id_column, column_names(frame))
        keys, counts = id_keys(as_cells(frame[id_column], id_column), id_column), np.zeros(size, np.uint64)
    else:
        keys = np.zeros(size, np.uint64)
        for name in schema.features:
            fold_in(keys, np.require(values[name], requirements=["C", "W"])[None])
        counts = occurrences(keys)
    return People(values, groups, np.full(size, NEW_ROW), keys, counts)


@dataclass(frozen=True)
class Fitted:
    """All that an adapter learns, and all that it saves beside its options."""

    walk: Walk
    plan: Plan
    group_sizes: list[int]
    support: Support
    id_column: str | None

    def read(self, frame: Frame, threads: int) -> tuple[People, dict[str, pa.DataType]]:
        """Check and encode new rows."""
        schema = self.walk.schema
        values, types = schema.read(frame, threads)
        people = people_of(schema, frame, values, self.id_column)
        schema.warn_of_unseen(values)
        return people, types

    def twins(
        self,
        frame: Frame,
        people: People,
        types: Mapping[str, pa.DataType],
        *,
        to: Any,
        draw: int,
        threads: int,
        batch: int = 0,
        widen: bool = False,
    ) -> Frame:
        """Return the frame with its people replaced by their twins.

        `batch` gives identical rows of different batches independent draws. With `widen`, a column takes
        the dtype that holds any possible twin, so that all batches agree.
        """
        schema, present = self.walk.schema, set(column_names(frame))
        people = people._replace(
            values={name: part for name, part in people.values.items() if name in present}
        )
        batch = batch if self.id_column is None else 0
        changes = {}
        for name, (rows, values) in self.walk.changes(
            people, schema.target(to), draw, batch, threads
        ).items():
            column = schema.columns[name]
            if widen:
                values = np.r_[values, _extremes(column, self.walk.adapt_missing and name != schema.outcome)]
            if len(values):
                cells, indices = column.decode(values, types[name])
                order = (column.levels or ()) if column.kind == "ordered" else ()
                changes[name] = Change(rows, cells, indices[: len(rows)], types[name], order)
        return with_changes(frame, changes, threads)

    def twin_record(self, record: Mapping[str, Any], to: Any) -> dict[str, Any]:
        """Return one record's twin, by the same walk as a table's."""
        walk, schema = self.walk, self.walk.schema
        if not isinstance(record, Mapping):
            raise FairtwinError(f"A record must be a dict from column to value, not {type(record).__name__}.")
        values = {
            name: column.encode_cell(record[name])
            for name, column in schema.columns.items()
            if name in record
        }
        if len(values) - (schema.outcome in values) < len(schema.features):
            require_columns(schema.features, list(record))
        target = schema.target(to)
        group = schema.group_index.get(tuple([values[name] for name in schema.protected]), -1)
        schema.require_known(group < 0, record)
        keys = self._record_key(record, values)
        row = [values.get(name, np.nan) for name in schema.columns]
        unseen = {}
        if UNSEEN in row:
            schema.warn_of_unseen(values)
            for index, (name, column) in enumerate(schema.columns.items()):
                if row[index] == UNSEEN and column.levels is not None:
                    row[index], unseen[name] = np.nan, _ONE_UNSEEN
        twin = dict(record)
        if group < 0 or group == target:
            return twin
        state = np.array([row + [np.nan] * (walk.width - len(row))])
        given: Any = values
        walk.advance(state, unseen, People(given, np.array([group]), _ONE_NEW_ROW, keys, _FIRST), target)
        after = state[0].tolist()
        changes = [(name, after[walk.twins[name]]) for name in walk.adapted if name in values]
        for name, new in changes + list(
            zip(schema.protected, map(float, schema.groups[target]), strict=True)
        ):
            old = row[walk.observed[name]]
            if new != old and (new == new or old == old):
                twin[name] = schema.columns[name].decode_cell(new, record[name])
        return twin

    def _record_key(self, record: Mapping[str, Any], values: Mapping[str, float]) -> np.ndarray:
        if self.id_column is not None:
            _require_id(self.id_column, record)
            return id_key(record[self.id_column], self.id_column)
        keys = np.zeros(1, np.uint64)
        fold_in(keys, np.array([values[name] for name in self.walk.schema.features]).reshape(-1, 1))
        return keys


def _extremes(column: Column, adapt_missing: bool) -> np.ndarray:
    """Return values that between them need as wide a dtype as any twin of this column can."""
    missing = [np.nan] if column.has_missing and adapt_missing else []
    if column.levels is not None:
        return np.r_[np.arange(len(column.levels)), missing]
    reach = 0.0 if column.discrete else column.high - column.low
    ends = np.clip([column.low - reach, column.high + reach], *column.limits)
    return np.r_[ends, missing, [] if column.grid[1] == 1 and column.grid[0] else [0.5]]
