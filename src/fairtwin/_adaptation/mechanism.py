"""One variable's step of Algorithm 2: its models, and how they turn values into twins."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairtwin._adaptation.possible import confined, settled, snapped, span_of
from fairtwin._errors import FairtwinError
from fairtwin._graph.conditioning import Step
from fairtwin._table.schema import Schema
from fairtwin.learners._conditional import Conditional, Rows, Shape

PARTS = ("values", "presence", "equality")  # A mechanism's models.


@dataclass
class Mechanism:
    """A step with its fitted models. Its groups are combinations of the protected columns that it reads."""

    step: Step
    schema: Schema
    ordered: bool  # Whether nominal levels are coupled in the order of their codes.
    values: Conditional | None = None  # None if no training row had a value.
    presence: Conditional | None = None  # Models whether the cell is missing, if that is adapted.
    equality: Conditional | None = None  # Models which of the step's `equals` the value has, if any.
    draft: Any = None  # The default learner's fit of a lone variable, which knows its own errors.
    _targets: dict[int, np.ndarray] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        step, schema = self.step, self.schema
        self.column = schema.columns[step.variable]
        self.span = span_of(self.column)
        self.tag = schema.tags[step.variable]
        self.inputs = sorted({*step.twins, *step.observed} - {*schema.protected}, key=schema.tags.__getitem__)
        self.ranked = sorted(step.ranks, key=schema.tags.__getitem__)
        self._read = [index for index, name in enumerate(schema.protected) if name in step.inputs]
        combinations = [tuple(group[index] for index in self._read) for group in schema.groups]
        self._known = {codes: number for number, codes in enumerate(dict.fromkeys(combinations))}
        self.sources = np.array([self._known[codes] for codes in combinations], np.int64)
        cardinalities = (
            *(schema.columns[name].cardinality for name in self.inputs),
            *(0 for _ in step.ranks),
        )
        self.shape = Shape(cardinalities, len(self._known), self.column.cardinality)
        self.presence_shape = replace(self.shape, n_levels=0)
        self.equality_shape = replace(self.shape, n_levels=len(step.equals) + 1)
        self._equals = [self.inputs.index(name) for name in step.equals]

    def copied(self, rows: Rows, values: np.ndarray) -> np.ndarray:
        """Return the number, from 1, of the first of the step's `equals` that each value has, or else 0."""
        numbers = np.zeros(len(values))
        for number, at in reversed(list(enumerate(self._equals, 1))):
            numbers[(rows.X[:, at] == values) & (values != 0)] = number
        return numbers

    def targets(self, to: int) -> np.ndarray:
        """Return, for each of the table's groups, this mechanism's group in the world of group `to`."""
        if to not in self._targets:
            schema = self.schema
            moves = [name in self.step.twins for name in schema.protected]
            wanted = [
                tuple((schema.groups[to] if moves[index] else group)[index] for index in self._read)
                for group in schema.groups
            ]
            if absent := [group for group, codes in enumerate(wanted) if codes not in self._known]:
                raise FairtwinError(
                    f"The twin of {self.step.variable!r} keeps one protected column and changes another, "
                    f"and for the group {schema.label(absent[0])!r} no training row has that combination. "
                    "Pool rare levels."
                )
            self._targets[to] = np.array([self._known[codes] for codes in wanted], np.int64)
        return self._targets[to]

    def rank(self, rows: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Return conditional quantiles, with NaN for values that are missing or are another column's."""
        if self.values is None:
            return np.full(len(values), np.nan)
        unranked = np.isnan(values) | (self.copied(rows, values) > 0)
        return np.where(unranked, np.nan, self.values.rank(rows, *confined(values, draws, self.span)))

    def move(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Return the twins of the values that are present."""
        if self.values is None:
            return values.copy()
        inside, placed = confined(values, draws, self.span)
        couple = self.values.switch if self.shape.n_levels and not self.ordered else self.values.move
        twins = settled(couple(source, target, inside, placed), inside, values, self.span)
        return self._stepped(twins, values) if self.column.step else twins

    def _stepped(self, twins: np.ndarray, starts: np.ndarray | float) -> np.ndarray:
        """Round twins to whole steps from where they started, within the column's limits."""
        step, (floor, ceiling) = self.column.step, self.column.limits
        with np.errstate(invalid="ignore"):
            rounded = starts + np.rint((twins - starts) / step) * step
        rounded += step * (
            (rounded < np.minimum(floor, twins)) * 1.0 - (rounded > np.maximum(ceiling, twins))
        )
        return np.where(np.isfinite(twins) & (twins != starts), snapped(rounded, self.span), twins)

    def _drawn(self, target: Rows, rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Return new values for some rows, which had none of their own."""
        assert self.values is not None
        drawn = self.values.quantile(Rows(*(part[rows] for part in target)), draws[rows])
        drawn = np.clip(drawn, self.column.low, self.column.high)
        drawn = settled(drawn, drawn, drawn, self.span)
        return self._stepped(drawn, 0.0) if self.column.step else drawn

    def move_equality(
        self, source: Rows, target: Rows, values: np.ndarray, twins: np.ndarray, draws: np.ndarray
    ) -> None:
        """Adapt which cells equal an input, in place. `draws` is (2, n): for a new value, then for that."""
        assert self.equality is not None
        before, known = self.copied(source, values), np.isfinite(values)
        after = self.equality.switch(source, target, before, draws[1])
        if self.values is not None and len(freed := np.flatnonzero(known & (before > 0) & (after == 0))):
            twins[freed] = self._drawn(target, freed, draws[0])
        for number, at in enumerate(self._equals, 1):
            np.copyto(twins, target.X[:, at], where=known & (after == number) & np.isfinite(target.X[:, at]))

    def move_presence(
        self, source: Rows, target: Rows, missing: np.ndarray, twins: np.ndarray, draws: np.ndarray
    ) -> None:
        """Adapt which cells are missing, in place. `draws` is (2, n): for presence, then for a new value."""
        assert self.presence is not None
        absent = self.presence.move(source, target, missing.astype(np.float64), draws[0]) > 0.5
        twins[absent] = np.nan
        if len(found := np.flatnonzero(missing & ~absent)):
            twins[found] = self._drawn(target, found, draws[1])

    def for_new_rows(self) -> "Mechanism":
        return replace(
            self, **{part: (one := getattr(self, part)) and one.for_new_rows() for part in PARTS}, draft=None
        )
