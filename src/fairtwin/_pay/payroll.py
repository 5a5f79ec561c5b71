"""Check a table, and read from it who is paid what, for how long, and on which accepted grounds."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, Phrase, listing, place, suggestion
from fairtwin._files.value_types import refuse_near_twins
from fairtwin._limits import MAX_GROUPS
from fairtwin._options.commands import PAY
from fairtwin._options.option import checked, require_named
from fairtwin._reports.numbers import fixed
from fairtwin._reports.wording import blank_name, counted, persons
from fairtwin._stats.clusters import refuse_copies
from fairtwin._stats.design import MOST_TERMS, Design, Variable, combined
from fairtwin._stats.regression import Regression
from fairtwin._stats.strays import stray_inputs, strays
from fairtwin._table.cells import as_cells, factorize
from fairtwin._table.columns import Column
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.groups import Groups, cells_of, read_column
from fairtwin._table.kinds import kind_option
from fairtwin._table.labels import label, position

OTHER_UNIT = 200  # A year has about 2,000 working hours, and few people are this far from the median.
ODDLY_LOW = 10  # A month's pay is further than this below a year's.
PART_TIME = 0.8  # Of the usual working time, at most.


@dataclass(frozen=True)
class Roles:
    """The arguments of `pay_study` that say how to read a table."""

    protected: list[str]
    baseline: Any
    pay: str
    variable_pay: list[str]
    hours: str | None
    fte: str | None
    category: str | None
    factors: list[str]
    id_column: str | None
    kinds: Mapping[str, Any] | None
    missing_codes: Any

    @property
    def time(self) -> str | None:
        return self.hours or self.fte

    @property
    def accepted(self) -> list[str]:
        """The category, if there is one, and then the other factors."""
        return list(dict.fromkeys(filter(None, [self.category, *self.factors])))

    @property
    def others(self) -> list[str]:
        return [name for name in self.accepted if name != self.category]


class Factor(NamedTuple):
    """An accepted ground for pay. Its values are codes of `levels`, or else numbers, with NaN for missing."""

    column: Column
    values: np.ndarray
    levels: list[str] | None
    missing: int = 0  # How many people have no value.

    @property
    def variable(self) -> Variable:
        return Variable(self.values, self.levels is not None)


@dataclass(frozen=True)
class Payroll:
    """The people whose pay can be compared, in an order that does not depend on the table's."""

    roles: Roles
    rows: np.ndarray  # Each person's position in the table.
    labels: list[str]  # Of the groups, with the baseline first.
    groups: np.ndarray
    time: np.ndarray  # Hours, FTE or 1. Both kinds of pay are divided by it.
    basic: np.ndarray
    variable: np.ndarray
    factors: list[Factor]
    ids: pd.Series  # Of every row of the table: its id, or its number from 1.
    left_out: dict[int, str]  # The position of each row that cannot be compared, and the reason.
    notes: list[str]
    compared: np.ndarray  # False for a stray, who is in the statutory figures alone.

    @property
    def total(self) -> np.ndarray:
        return self.basic + self.variable

    @property
    def category(self) -> Factor | None:
        return self.factors[0] if self.roles.category else None

    def members(self) -> Iterator[tuple[int, str, np.ndarray]]:
        """Yield the code, the label and the people of each group but the baseline. No stray is among them."""
        return (
            (code, name, (self.groups == code) & self.compared)
            for code, name in enumerate(self.labels)
            if code
        )

    def circles(self) -> list[list[Factor]]:
        """Return what colleagues must share to be compared: all factors with levels, else the category."""
        nominal = [factor for factor in self.factors if factor.levels]
        return [nominal, nominal[:1]] if self.category and len(nominal) > 1 else [nominal]

    def cells(self, shared: Sequence[Factor]) -> np.ndarray:
        """Number the people, so that those alike in these factors get the same number."""
        return combined([factor.values for factor in shared], len(self.rows))

    def regression(self) -> Regression:
        """Return the usual regression, on the accepted factors and the group."""
        design = Design.plain([factor.variable for factor in self.factors], len(self.rows))
        return Regression(design, self.compared * 1.0, self.groups)

    def without_strays(self) -> "Payroll":
        fields = ("rows", "groups", "time", "basic", "variable", "compared")
        factors = [factor._replace(values=factor.values[self.compared]) for factor in self.factors]
        return replace(self, factors=factors, **{name: getattr(self, name)[self.compared] for name in fields})

    def row_of(self, wanted: Any) -> int:
        """Return the position in the table of the person with this id."""
        if (row := position(wanted, self.ids)) is None:
            raise FairtwinError(f"Nobody has the {self.ids.name} {label(wanted)!r}.")
        return row

    def raised(self, raises: np.ndarray) -> "Payroll":
        return replace(self, basic=self.basic + raises / self.time)


def read_payroll(table: Frame, roles: Roles) -> Payroll:
    _check_roles(table, roles)
    refuse_copies(table)
    found = Groups.crossed([Groups.read(table, name, roles.missing_codes) for name in roles.protected])
    groups, labels = found.codes, found.labels
    pay = _amounts(table, roles.pay, roles)
    time = _amounts(table, roles.time, roles) if roles.time else np.ones(len(pay))
    variable = np.nansum([np.zeros(len(pay)), *(_amounts(table, n, roles) for n in roles.variable_pay)], 0)
    for name, values in ((roles.pay, pay), (roles.time, time)):
        if (values < 0).any():
            raise FairtwinError(
                f"Column {name!r} is negative in {place(table, (values < 0).argmax())}, which cannot be "
                "right. Correct or empty that cell."
            )
    faults = {
        "no group": groups < 0,
        "no pay": ~(pay > 0) | ~(pay + variable > 0),
        "no hours" if roles.hours else "no FTE": ~(time > 0),
    }
    unusable = np.logical_or.reduce(list(faults.values()))
    left_out = {
        int(row): ", ".join(reason for reason, found in faults.items() if found[row])
        for row in np.flatnonzero(unusable)
    }
    factors = [_factor(table, name, roles, ~unusable) for name in roles.accepted]
    _check_levels(factors)
    rows = np.lexsort([variable, time, pay, *(factor.values for factor in factors), groups])
    rows = rows[~unusable[rows]]
    groups, labels = _baseline_first(groups[rows], labels, roles, left_out)
    factors = [factor._replace(values=factor.values[rows]) for factor in factors]
    time = time[rows]
    basic, variable = pay[rows] / time, variable[rows] / time
    notes, everybody = [*_missing_factors(factors)], np.ones(len(rows), bool)
    ids = _ids(table, roles)
    payroll = Payroll(
        roles, rows, labels, groups, time, basic, variable, factors, ids, left_out, notes, everybody
    )
    _check_time(table, payroll)
    notes[:0] = _check_units(table, basic, rows, roles)
    return replace(payroll, compared=~_strays(payroll))


def _check_roles(table: Frame, roles: Roles) -> None:
    checked(PAY, vars(roles), column_names(table))
    require_named(roles.kinds or (), column_names(table))
    named = [
        *roles.protected,
        roles.pay,
        *roles.variable_pay,
        *roles.accepted,
        *filter(None, [roles.id_column]),
    ]
    if roles.time and roles.time not in roles.factors:  # Working time may be an accepted factor as well.
        named.append(roles.time)
    if repeated := [name for name, count in Counter(named).items() if count > 1]:
        raise FairtwinError(f"Column {repeated[0]!r} is named twice. Give each column one role.")
    if not len(table):
        raise FairtwinError("The table has no rows. Give one row for each employee.")


def _learned(table: Frame, name: str, kind: Any, roles: Roles) -> tuple[Column, np.ndarray]:
    column, values = read_column(table, name, roles.missing_codes, kind)
    if np.isinf(values).any():
        row = place(table, np.isinf(values).argmax())
        raise FairtwinError(f"Column {name!r} is infinite in {row}. Correct or empty that cell.")
    return column, values


def _amounts(table: Frame, name: str, roles: Roles) -> np.ndarray:
    column, values = _learned(table, name, "continuous", roles)
    if column.time_type:
        raise FairtwinError(f"Column {name!r} holds dates or times. Write plain numbers, like 37.5.")
    return values


def _baseline_first(
    groups: np.ndarray, labels: list[str], roles: Roles, left_out: dict[int, str]
) -> tuple[np.ndarray, list[str]]:
    codes = np.unique(groups).tolist()
    present = [labels[code] for code in codes]
    reasons = Counter(left_out.values())
    lost = "".join(f" Left out, with {reason}: {counted(n, 'row')}." for reason, n in reasons.items())
    if len(present) < 2:
        raise FairtwinError(
            f"A gap needs two groups with pay, and the table has {listing(present) or 'none'}.{lost}"
        )
    if len(present) > MAX_GROUPS:
        raise FairtwinError(f"There are {len(present):,} groups; the limit is {MAX_GROUPS}. Pool some.")
    if (first := position(roles.baseline, present)) is None:
        wanted = label(roles.baseline)
        raise FairtwinError(
            f"The baseline {wanted!r} is not among the groups with pay, {listing(present)}."
            f"{suggestion(wanted, present)}{lost}"
        )
    codes.insert(0, codes.pop(first))
    return pd.Index(codes).get_indexer(groups), [labels[code] for code in codes]


def _factor(table: Frame, name: str, roles: Roles, used: np.ndarray) -> Factor:
    kind = declared = (roles.kinds or {}).get(name)
    if name == roles.category and not isinstance(kind, list):
        ordered = getattr(cells_of(table, name, roles.missing_codes)[0].type, "ordered", False)
        kind = None if ordered else "nominal"
    if declared is None:
        cells, blanks = cells_of(table, name, roles.missing_codes)
        refuse_near_twins(
            name, [one for one in factorize(cells)[1] if isinstance(one, str) and one not in blanks]
        )
    column, values = _learned(table, name, kind, roles)
    missing = int(np.isnan(values[used]).sum())
    if column.levels is None:
        return Factor(column, values, None, missing)
    labels = [*map(label, column.levels)]
    labels.append(blank_name(labels))
    codes = np.nan_to_num(values, nan=len(column.levels)).astype(int)
    order = np.unique(codes[used]).tolist()
    if column.kind != "ordered":
        order.sort(key=lambda code: (code == len(labels) - 1, _as_people_sort(labels[code])))
    return Factor(column, pd.Index(order).get_indexer(codes), [labels[code] for code in order], missing)


def _as_people_sort(text: str) -> list[str]:
    """Grade 9 comes before grade 10."""
    return [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", text)]


def _check_levels(factors: list[Factor]) -> None:
    """One factor may have any number of levels."""
    sizes = sorted((len(factor.levels) if factor.levels else 2, factor.column.name) for factor in factors)
    if (count := sum(size for size, _ in sizes[:-1])) > MOST_TERMS:
        (_, name), (_, widest) = sizes[-2:]
        raise FairtwinError(
            f"Beside {widest!r}, the factors have {count:,} levels; the limit is {MOST_TERMS:,}.",
            Phrase(
                "Pool those of {!r} or, if it holds amounts, set {}.", name, kind_option(name, "continuous")
            ),
        )


def _check_units(table: Frame, basic: np.ndarray, rows: np.ndarray, roles: Roles) -> Iterator[str]:
    """Refuse pay in two units, and note a few amounts that may be in another."""
    ratio = basic / np.quantile(basic, 0.5, method="lower")
    far = (ratio < 1 / OTHER_UNIT) | (ratio > OTHER_UNIT)
    what = repr(roles.pay) + (f" divided by {roles.time!r}" if roles.time else "")
    if far.mean() >= 0.01:
        low, high = basic.argmin(), basic.argmax()
        raise FairtwinError(
            f"Column {what} seems to mix hourly and yearly amounts: it is {fixed(basic[low])} in "
            f"{place(table, rows[low])} and {fixed(basic[high])} in {place(table, rows[high])}.",
            Phrase("Give everybody's pay for the same period, and their working time as {hours} or {fte}."),
        )
    if (odd := far | (ratio < 1 / ODDLY_LOW)).any():
        yield (
            f"For {persons(odd.sum())}, {what} is under a tenth of the median or over "
            f"{OTHER_UNIT} times it. They are counted. Check that hourly, monthly and yearly amounts are not "
            "mixed."
        )


def _check_time(table: Frame, payroll: Payroll) -> None:
    """Refuse a working time that pay does not follow: in one row, or for all part-timers."""
    time, roles = np.log(payroll.time), payroll.roles
    rate = np.log(payroll.basic)
    slip, jump = time - np.median(time), rate - np.median(rate)
    if (wrong := (slip * jump < 0) & (np.minimum(abs(slip), abs(jump)) > np.log(ODDLY_LOW))).any():
        at = wrong.argmax()
        raise FairtwinError(
            f"Column {roles.time!r} is {label(payroll.time[at])} in {place(table, payroll.rows[at])}, "
            f"where most have about {label(np.median(payroll.time))}, and {roles.pay!r} is not in step.",
            "Correct that row, so that everybody's pay and working time are in the same units.",
        )
    # Many exports give full-time pay beside the FTE. Division then makes part-timers the best paid.
    part = payroll.time <= PART_TIME * np.quantile(payroll.time, 0.75)
    jobs = payroll.cells(payroll.factors[:1] if payroll.category else [])
    both = pd.DataFrame({"rate": rate, "time": time})
    beside = (both - both[~part].groupby(jobs[~part]).median().reindex(jobs).to_numpy())[part].dropna()
    if len(beside) >= 5 and (beside["rate"] > -beside["time"] / 2).mean() > 0.5:
        raise FairtwinError(
            f"Once {roles.pay!r} is divided by {roles.time!r}, part-timers get "
            f"{fixed(np.exp(beside['rate'].median()), 1)} times as much as the others, so it seems to be "
            "already an hourly rate or full-time pay.",
            Phrase("Leave out {hours}." if roles.hours else "Leave out {fte}."),
        )


def _strays(payroll: Payroll) -> np.ndarray:
    """Mark the people whose pay, variable pay or numeric factor is far from everybody else's."""
    regression, numbers = payroll.regression(), (one.values for one in payroll.factors if not one.levels)
    found = strays(payroll.basic, regression, logs=True) | stray_inputs(numbers, len(payroll.rows))
    found |= strays(np.where(payroll.variable > 0, payroll.variable, np.nan))
    return found & (np.bincount(payroll.groups, ~found) > 0)[payroll.groups]  # A group must keep somebody.


def _missing_factors(factors: list[Factor]) -> Iterator[str]:
    for factor in (factor for factor in factors if factor.missing):
        name, people = factor.column.name, persons(factor.missing)
        yield f"{name!r} is missing for {people}. They are counted, with “missing” as their value."


def _ids(table: Frame, roles: Roles) -> pd.Series:
    if roles.id_column is None:
        return pd.Series(np.arange(1, len(table) + 1), name="row")
    name = roles.id_column
    ids = as_cells(table[name], name).to_pandas(integer_object_nulls=True).rename(name)
    if (again := ids.duplicated() & ids.notna()).any():
        first, second = np.flatnonzero(ids == ids[again.argmax()])[:2]
        raise FairtwinError(
            f"The id {label(ids[again.argmax()])!r} is in {place(table, first)} and {place(table, second)}, "
            "so that person would count twice. Give each person one row, with their pay and hours added up."
        )
    return ids
