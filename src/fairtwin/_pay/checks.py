"""Refuse a payroll that cannot be right, and find the rows that no comparison should hang on."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, Phrase, place
from fairtwin._limits import MAX_GROUPS
from fairtwin._options.commands import PAY
from fairtwin._options.option import checked, require_named
from fairtwin._pay.payroll import PART_TIME, Factor, Payroll, Roles
from fairtwin._reports.numbers import fixed
from fairtwin._reports.wording import persons
from fairtwin._stats.design import MOST_TERMS
from fairtwin._stats.strays import stray_inputs, strays
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.kinds import kind_option
from fairtwin._table.labels import label

OTHER_UNIT = 200  # A year has about 2,000 working hours, and few people are this far from the median.
ODDLY_LOW = 10  # A month's pay is further than this below a year's.


def check_roles(table: Frame, roles: Roles) -> None:
    checked(PAY, vars(roles), column_names(table))
    require_named([*(roles.kinds or ()), *(roles.period_bonus or ())], column_names(table))
    # These may be accepted factors as well.
    others = [roles.hours, roles.fte, roles.overtime_hours, roles.months, roles.entity, roles.job]
    named = [*roles.protected, roles.pay, *roles.extras, *roles.accepted, roles.id_column, roles.leave]
    named += [name for name in others if name not in roles.factors]
    if repeated := [name for name, count in Counter(named).items() if name and count > 1]:
        raise FairtwinError(f"Column {repeated[0]!r} is named twice. Give each column one role.")
    if roles.law and len(roles.protected) > 1:
        raise FairtwinError(Phrase("{law} compares women with men. Give only that column as {protected}."))
    if roles.law == "uk" and roles.variable_pay:
        raise FairtwinError(
            "The UK counts each kind of variable pay in its own way.",
            Phrase("In place of {variable_pay}, give {allowances}, {overtime} and {bonus}."),
        )
    if not len(table):
        raise FairtwinError("The table has no rows. Give one row for each employee.")


def check_levels(factors: list[Factor], entity: Factor) -> None:
    """One factor may have any number of levels."""
    if (count := len(entity.levels or ())) > MAX_GROUPS:
        raise FairtwinError(
            f"{entity.name!r} has {count:,} entities; the limit is {MAX_GROUPS}. Split the table."
        )
    sizes = sorted((len(factor.levels) if factor.levels else 2, factor.name) for factor in factors)
    if (count := sum(size for size, _ in sizes[:-1])) > MOST_TERMS:
        (_, name), (_, widest) = sizes[-2:]
        raise FairtwinError(
            f"Beside {widest!r}, the factors have {count:,} levels; the limit is {MOST_TERMS:,}.",
            Phrase(
                "Pool those of {!r} or, if it holds amounts, set {}.", name, kind_option(name, "continuous")
            ),
        )


def check_amounts(table: Frame, payroll: Payroll) -> Iterator[str]:
    """Refuse pay in two units, and note a few amounts that may be in another."""
    if not len(payroll.rows):
        raise FairtwinError(
            f"By {payroll.roles.leave!r}, everybody is on leave. Mark only those on reduced pay."
        )
    if payroll.roles.time:
        _check_time(table, payroll)
    basic, rows, roles = payroll.basic, payroll.rows, payroll.roles
    ratio = basic / np.quantile(basic, 0.5, method="lower")
    far = (ratio < 1 / OTHER_UNIT) | (ratio > OTHER_UNIT)
    what = repr(roles.pay) + " divided by working time" * bool(roles.time)
    if far.mean() >= 0.01:
        low, high = basic.argmin(), basic.argmax()
        raise FairtwinError(
            f"Column {what} seems to mix hourly and yearly amounts, or currencies: it is {fixed(basic[low])} "
            f"in {place(table, rows[low])} and {fixed(basic[high])} in {place(table, rows[high])}.",
            Phrase(
                "Give pay for one period, with {hours} or {fte}. For currencies, give {currency} and {rates}."
            ),
        )
    if (odd := far | (ratio < 1 / ODDLY_LOW)).any():
        yield (
            f"For {persons(odd.sum())}, {what} is under a tenth of the median or over "
            f"{OTHER_UNIT} times it. They are counted. Check that hourly, monthly and yearly amounts are not "
            "mixed."
        )


def _check_time(table: Frame, payroll: Payroll) -> None:
    """Refuse a working time that pay does not follow: in one row, or for all part-timers."""
    time, rate, roles = np.log(payroll.time), np.log(payroll.basic), payroll.roles
    name = " or ".join(map(repr, filter(None, [roles.hours, roles.fte])))
    slip, jump = time - np.median(time), rate - np.median(rate)
    if (wrong := (slip * jump < 0) & (np.minimum(abs(slip), abs(jump)) > np.log(ODDLY_LOW))).any():
        at = wrong.argmax()
        raise FairtwinError(
            f"The working time by {name} is {label(payroll.time[at])} in {place(table, payroll.rows[at])}, "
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
            f"Once {roles.pay!r} is divided by {name}, part-timers get "
            f"{fixed(np.exp(beside['rate'].median()), 1)} times as much as the others, so it seems to be "
            "already an hourly rate or full-time pay.",
            Phrase("Leave out {hours}." if roles.hours else "Leave out {fte}."),
        )


def find_strays(payroll: Payroll) -> np.ndarray:
    """Mark the people whose pay, variable pay or numeric factor is far from everybody else's."""
    working, found = payroll.take(~payroll.leave), np.zeros(len(payroll.rows), bool)
    numbers = (one.values for one in working.factors if not one.levels)
    found[~payroll.leave] = (
        strays(working.basic, working.regression, logs=True)
        | stray_inputs(numbers, len(working.rows))
        | strays(np.where(working.variable > 0, working.variable, np.nan))
    )
    return found & (np.bincount(payroll.groups, ~found) > 0)[payroll.groups]  # A group must keep somebody.
