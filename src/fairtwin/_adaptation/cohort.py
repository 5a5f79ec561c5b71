"""Encoded people and their twins: what the layers above ask of an adapter.

`adapter.fit_cohort` and `adapter.read_cohort` make a cohort. A `world` is an index into its schema's groups,
with 0 for the baseline; `schema.target` finds it from a label.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from fairtwin._adaptation.fitted import Fitted, people_of
from fairtwin._adaptation.inspection import latent_quantiles
from fairtwin._adaptation.walk import People, differs
from fairtwin._table.columns import Column
from fairtwin._table.frames import Frame, column_names, take_rows
from fairtwin._table.schema import Schema, Values
from fairtwin._table.selection import without
from fairtwin._table.writing import Change, with_changes

STRATA = 32  # One variable's chance of changing is then found to within 1/64.
_ROWS_IN_A_WALK = 20_000  # Fewer rows take several draws in one walk, to share its fixed cost.
_MANY_PEOPLE = 5_000  # Outside the baseline. More of them get half the draws.

Measure = Callable[[Values], np.ndarray]  # Figures of people or of their twins, with a person in each column.
Changes = Mapping[str, tuple[np.ndarray, np.ndarray]]  # For each column, some rows and their new values.


@dataclass(frozen=True)
class Cohort:
    """A table's rows as a fitted adaptation reads them.

    Values are those of `_table.columns.Column`. Results may share arrays with each other: don't change them.
    """

    fitted: Fitted
    frame: Frame
    people: People
    types: Mapping[str, pa.DataType]
    threads: int

    @classmethod
    def read(cls, fitted: Fitted, frame: Frame, threads: int) -> Self:
        """Check and encode new rows."""
        values, types = fitted.schema.read(frame, threads)
        people = people_of(fitted.schema, frame, values, fitted.id_column)
        fitted.schema.warn_of_unseen(values)
        return cls(fitted, frame, people, types, threads)

    @property
    def schema(self) -> Schema:
        return self.fitted.schema

    @property
    def values(self) -> Values:
        return self.people.values

    @property
    def groups(self) -> np.ndarray:
        """Each row's own world, or -1 if its group is unknown. Such a row is its own twin."""
        return self.people.groups

    def take(self, rows: np.ndarray) -> Self:
        """Return the people at these positions, who keep the twins that they have here."""
        return replace(self, frame=take_rows(self.frame, rows), people=self._people_at(rows))

    def without_outcome(self) -> Self:
        """Return the same people without their outcome, which no feature's twin depends on."""
        outcome = self.schema.outcome
        values = {name: column for name, column in self.values.items() if name != outcome}
        return replace(self, frame=without(self.frame, outcome), people=self.people._replace(values=values))

    def quantiles(self) -> Values:
        """Return the latent quantiles in each adapted variable."""
        return latent_quantiles(self.fitted.walk, self.people)

    def twins(self, world: int = 0, draw: int = 0) -> Values:
        """Return every column of the twins, under each person's own draws of this number."""
        return _changed(self.values, self.fitted.walk.changes(self.people, world, draw, 0, self.threads))

    def stratified_twins(self, world: int = 0, count: int = STRATA) -> Iterator[Values]:
        """Yield the twins under each of `count` equally likely draws, which are the same for everybody."""
        size = len(self.groups)
        for strata in np.array_split(np.arange(count), min(count, count * size // _ROWS_IN_A_WALK + 1)):
            copies = self._people_at(np.tile(np.arange(size), len(strata)))
            copies = copies._replace(occurrences=np.repeat(strata, size))
            twins = _changed(
                copies.values, self.fitted.walk.changes(copies, world, 0, 0, self.threads, count)
            )
            for start in np.arange(len(strata)) * size:
                yield {name: column[start : start + size] for name, column in twins.items()}

    def decode(self, twins: Values) -> Frame:
        """Return the frame with these twins in place of its people, for a model that takes a table."""
        rows = {name: np.flatnonzero(differs(self.values[name], twin)) for name, twin in twins.items()}
        return self._written({name: (at, twins[name][at]) for name, at in rows.items()}, widen=False)

    def twin_frame(self, world: int = 0, draw: int = 0, *, batch: int = 0, widen: bool = False) -> Frame:
        """Return ``decode(twins(world, draw))``, by a quicker way.

        `batch` gives identical rows of different batches independent draws. With `widen`, a column takes
        the dtype that holds any possible twin, so that all batches agree.
        """
        batch = batch if self.fitted.id_column is None else 0
        return self._written(self.fitted.walk.changes(self.people, world, draw, batch, self.threads), widen)

    def _people_at(self, rows: np.ndarray) -> People:
        values = {name: column[rows] for name, column in self.values.items()}
        return People(values, *(part[rows] for part in self.people[1:]))

    def _written(self, changes: Changes, widen: bool) -> Frame:
        schema, present, written = self.schema, set(column_names(self.frame)), {}
        for name, (rows, values) in changes.items():
            column = schema.columns[name]
            if widen:
                adapts_missing = self.fitted.walk.adapt_missing and name != schema.outcome
                values = np.r_[values, _extremes(column, adapts_missing)]
            if len(values) and name in present:
                cells, indices = column.decode(values, self.types[name])
                order = (column.levels or ()) if column.kind == "ordered" else ()
                written[name] = Change(rows, cells, indices[: len(rows)], self.types[name], order)
        return with_changes(self.frame, written, self.threads)


def draw_count(cohort: Cohort) -> int:
    """Return the number of draws to average these people's twins over."""
    first, second = cohort.twins(), cohort.twins(draw=1)
    if not any(differs(first[name], second[name]).any() for name in first):
        return 1
    return STRATA // 2 if np.count_nonzero(cohort.groups > 0) > _MANY_PEOPLE else STRATA


def over_draws(cohort: Cohort, measure: Measure, count: int, world: int = 0) -> np.ndarray:
    """Return the mean of each finite figure, by a running mean that leaves exact whatever never varies."""
    means: Any = 0.0
    counts: Any = 0
    for found in map(measure, cohort.stratified_twins(world, count)):
        counts = counts + (known := np.isfinite(found))
        means = means + np.where(known, found - means, 0) / np.maximum(counts, 1)
    return np.where(counts, means, np.nan)


def _changed(values: Values, changes: Changes) -> Values:
    twins = dict(values)
    for name, (rows, new) in changes.items():
        twins[name] = values[name].copy()
        twins[name][rows] = new
    return twins


def _extremes(column: Column, adapt_missing: bool) -> np.ndarray:
    """Return values that between them need as wide a dtype as any twin of this column can."""
    missing = [np.nan] if column.has_missing and adapt_missing else []
    if column.levels is not None:
        return np.r_[np.arange(len(column.levels)), missing]
    reach = 0.0 if column.discrete else column.high - column.low
    ends = np.clip([column.low - reach, column.high + reach], *column.limits)
    return np.r_[ends, missing, [] if column.grid[1] == 1 and column.grid[0] else [0.5]]
