"""Who is paid what, for how long, by which employer, and on which accepted grounds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, listing
from fairtwin._stats.design import Design, Variable, combined
from fairtwin._stats.regression import Regression
from fairtwin._table.columns import Column
from fairtwin._table.labels import label

PART_TIME = 0.8  # Of full time, at most.


class Roles(SimpleNamespace):
    """The checked arguments of `pay_study` that say how to read a table."""

    @property
    def time(self) -> str | None:
        return self.hours or self.fte

    @property
    def accepted(self) -> list[str]:
        """The column of categories, if there is one, and then the other factors."""
        return list(dict.fromkeys(filter(None, [self.category, *self.factors])))

    @property
    def extras(self) -> list[str]:
        return [*self.variable_pay, *self.allowances, *self.overtime, *self.bonus]


class Factor(NamedTuple):
    """A ground for pay. Its values are codes of `levels`, or else numbers, with NaN for missing."""

    name: str
    values: np.ndarray
    levels: list[str] | None
    column: Column | None = None

    @property
    def variable(self) -> Variable:
        return Variable(self.values, self.levels is not None)

    def take(self, rows: np.ndarray) -> "Factor":
        return self._replace(values=self.values[rows])

    def texts(self, rows: Any = slice(None)) -> np.ndarray:
        return np.array(self.levels, object)[self.values[rows]]


@dataclass(frozen=True)
class Payroll:
    """The people whose pay is counted, by entity, and then in an order that is not the table's."""

    roles: Roles
    labels: list[str]  # Of the groups, with the baseline first.
    rows: np.ndarray  # Each person's position in the table.
    groups: np.ndarray
    time: np.ndarray  # Hours, FTE or 1, in the period that pay covers.
    basic: np.ndarray  # For one unit of time, in the common currency.
    variable: np.ndarray  # The same, of whatever else the law counts in hourly pay.
    bonus: np.ndarray  # As it was paid.
    year: np.ndarray  # What turns the period's pay into a whole year's.
    load: np.ndarray  # The share of full time.
    rate: np.ndarray  # Of the person's own currency.
    leave: np.ndarray
    strays: np.ndarray
    incomplete: np.ndarray  # A blank factor may hide any value, so the difference would pass for a shortfall.
    factors: list[Factor]  # The category is the first.
    entity: Factor  # This and the next two have one nameless level if there is no such column.
    currency: Factor
    job: Factor
    in_hours: bool  # Whether `time` is the hours of that period, so that rates are hourly pay.
    unpaid: pd.DataFrame  # The group, entity and bonus of those who count in the UK's bonus figures alone.
    ids: pd.Series  # Of every row of the table: its id, or its number from 1.
    left_out: dict[int, str]  # The position of each row that is not counted, and the reason.
    added: dict[int, int]  # That of each further contract, and of the row that it was added to.
    notes: list[str]

    @property
    def total(self) -> np.ndarray:
        return self.basic + self.variable

    @property
    def pay(self) -> np.ndarray:
        """Basic pay as the table has it: for the person's own time, in their own currency."""
        return self.basic * self.time / self.rate

    @property
    def compared(self) -> np.ndarray:
        """The others are in the statutory figures alone."""
        return ~(self.strays | self.leave | self.incomplete)

    @property
    def category(self) -> Factor | None:
        return self.factors[0] if self.roles.category or self.roles.job else None

    @cached_property
    def fences(self) -> list[Factor]:
        """The entity, if it keeps people from being compared."""
        return [self.entity] if np.ptp(self.entity.values) and not self.roles.across_entities else []

    @property
    def working_time(self) -> list[Factor]:
        """No accepted ground. But a penalty on part-time work must not pass for one on a group."""
        named = {self.roles.hours, self.roles.fte} & set(self.roles.factors)
        return [Factor("working time", self.load, None)] if np.ptp(self.load) and not named else []

    def members(self) -> Iterator[tuple[int, str, np.ndarray]]:
        """Yield the code, the label and the compared people of each group here but the baseline."""
        for code in np.flatnonzero(np.bincount(self.groups)[1:]) + 1:
            yield int(code), self.labels[code], (self.groups == code) & self.compared

    def circles(self) -> list[list[Factor]]:
        """Return what colleagues must share to be compared: all factors with levels, else the category."""
        nominal = [factor for factor in self.factors if factor.levels]
        if not self.category:  # The one with most levels stands in for it.
            nominal.sort(key=lambda factor: (-len(factor.levels or ()), factor.name))
        return [nominal, nominal[:1]] if len(nominal) > 1 else [nominal]

    def cells(self, shared: Sequence[Factor]) -> np.ndarray:
        """Number the people, so that those of one entity who are alike in these factors share a number."""
        return combined([factor.values for factor in (*self.fences, *shared)], len(self.rows))

    @property
    def category_cells(self) -> np.ndarray:
        """A number for each category of each entity, even if people are compared across entities."""
        return combined([self.entity.values, self.factors[0].values], len(self.rows))

    @cached_property
    def circle_cells(self) -> list[np.ndarray]:
        """The first are the jobs, and the last the categories."""
        return [self.cells(shared) for shared in self.circles()]

    @cached_property
    def regression(self) -> Regression:
        """The usual regression, on the accepted factors and the group."""
        design = Design.plain([one.variable for one in (*self.factors, *self.fences)], len(self.rows))
        return Regression(design, self.compared * 1.0, self.groups)

    def take(self, people: np.ndarray) -> "Payroll":
        """Return the people of a mask."""
        if people.all():
            return self
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        rows = np.flatnonzero(people)
        taken = {name: one.take(rows) for name, one in own.items() if isinstance(one, np.ndarray | Factor)}
        return replace(self, **taken, factors=[factor.take(rows) for factor in self.factors])  # type: ignore[arg-type]

    @cached_property
    def entities(self) -> dict[str, tuple[np.ndarray, "Payroll"]]:
        """Each entity's people, and their own payroll."""
        masks = [self.entity.values == code for code in range(len(self.entity.levels or ()))]
        return {
            name: (mask, replace(self.take(mask), unpaid=self.unpaid[self.unpaid["entity"] == code]))
            for code, (name, mask) in enumerate(zip(self.entity.levels or (), masks, strict=True))
            if self.roles.entity and mask.any()
        }

    def raised(self, raises: np.ndarray) -> "Payroll":
        return replace(self, basic=self.basic + raises * self.rate / self.time)

    @cached_property
    def names(self) -> np.ndarray:
        """Every row's id, as text."""
        return np.array([label(one) for one in self.ids.tolist()], object)

    def row_of(self, wanted: Any, entity: Any = None) -> int:
        """Return the position in the table of the person with this id, "entity / id" or "row 7"."""
        text, named = label(wanted), self.ids.notna().to_numpy()
        if not len(rows := np.flatnonzero(named & (self.names == text))):
            rows = np.flatnonzero(named & (pd.Series(self.names).str.casefold() == text.casefold()))
        if not len(rows) and (row := re.fullmatch(r"row (\d{1,9})", text.lower())):
            rows = np.flatnonzero(np.arange(len(named)) == int(row[1]) - 1)
        if not len(rows):
            for employer in self.entity.levels or ():
                if text.startswith(f"{employer} / "):
                    return self.row_of(text.removeprefix(f"{employer} / "), employer)
            raise FairtwinError(f"Nobody has the {self.ids.name} {text!r}.")
        people = np.flatnonzero(np.isin(self.rows, rows))
        employers = self.entity.texts(people)
        if len(people := people if entity is None else people[employers == label(entity)]) == 1:
            return int(self.rows[people[0]])
        if len(employers):
            raise FairtwinError(f"The {self.ids.name} {text!r} is in {listing(employers)}. Name its entity.")
        return self.added.get(int(rows[0]), int(rows[0]))

    def place_of(self, wanted: Any, entity: Any = None) -> int:
        """Return that person's position among the people who are counted."""
        if (row := self.row_of(wanted, entity)) in self.left_out:
            raise FairtwinError(f"The study leaves out {wanted!r}: {self.left_out[row]}.")
        return int((self.rows == row).argmax())
