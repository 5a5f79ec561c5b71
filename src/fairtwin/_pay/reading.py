"""From an export to a `Payroll`: put pay, time and currencies in one unit, and give each person one row."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, Phrase, listing, place, suggestion
from fairtwin._files.table import TOTALS
from fairtwin._limits import MAX_GROUPS
from fairtwin._pay import checks
from fairtwin._pay.columns import amounts, blanks, currencies, factor, number, on_leave
from fairtwin._pay.job_value import categories_of
from fairtwin._pay.payroll import Payroll, Roles
from fairtwin._reports.wording import counted, persons, quoted
from fairtwin._stats.clusters import refuse_copies
from fairtwin._stats.design import combined
from fairtwin._stats.sides import MEN, WOMEN, first_of
from fairtwin._table.cells import as_cells
from fairtwin._table.frames import Frame, take_rows, to_pandas
from fairtwin._table.groups import Groups
from fairtwin._table.labels import label, position

DAYS = {
    "year": 365.25,
    "month": 30.44,
    "four_weeks": 28,
    "fortnight": 14,
    "week": 7,
}  # The UK's regulation 6.
_YEARS_HOURS, _WEEKS_HOURS = (400, 4000), 60  # What most of a firm's staff can work.
_MOST_WORK = 1.5  # Of full time. Rows that add up to more are no contracts of one period.
_SUMMED = ["pay", "time", "extra", "bonus", "months"]


def read_payroll(table: Frame, roles: Roles) -> Payroll:
    checks.check_roles(table, roles)
    refuse_copies(table)
    found = Groups.crossed([Groups.read(table, name, roles.missing_codes) for name in roles.protected])
    people = _amounts(table, roles).assign(group=found.codes)
    totals = _is_total(table, people["pay"].to_numpy())
    known = (found.codes >= 0) & ~totals
    if not known.any():
        raise FairtwinError(f"No row has a value in {listing(roles.protected)}.")
    entity, (currency, rates) = factor(table, roles.entity, roles, known), currencies(table, roles, known)
    people[["pay", "extra", "bonus"]] *= rates[:, None]
    people = people.assign(entity=entity.values, leave=on_leave(table, roles, known))
    notes: list[str] = []
    full, in_hours = _set_time(table, people, roles, notes)
    ids = pd.Series(np.arange(1, len(table) + 1), name="row")
    if name := roles.id_column:
        ids = as_cells(table[name], name).to_pandas(integer_object_nulls=True).rename(name)
    added = _add_contracts(table, people, ids.where(known), full if roles.time else 0, notes)
    own = ~people.index.isin(list(added))

    baseline, neither = _sexes(found.labels, np.unique(found.codes[known]), roles, notes)
    faults = {
        "no group": found.codes < 0,
        "neither man nor woman": known & np.isin(found.codes, neither),
        "on leave": people["leave"].to_numpy() & (roles.law == "uk"),
        "no pay": ~((people["pay"] > 0) & (people["pay"] + people["extra"] > 0)).to_numpy(),
        "no hours" if roles.hours else "no FTE": ~(people["time"] > 0).to_numpy(),
    }
    used = own & known & ~np.any(list(faults.values()), axis=0)
    left_out = {
        int(row): "a row of totals" if totals[row] else ", ".join(why for why in faults if faults[why][row])
        for row in np.flatnonzero(own & ~used)
    }
    order = _baseline_first(found.codes[used], found.labels, baseline, left_out)
    people["group"] = pd.Index(order).get_indexer(found.codes)
    job = factor(table, roles.job, roles, used)
    factors = [factor(table, name, roles, used, levels=name == roles.category) for name in roles.accepted]
    incomplete = np.zeros(len(table), bool)
    for one in (*factors, entity):
        incomplete |= (blank := blanks(one) & used)
        if blank.any():
            lacking = f"{one.name!r} is missing for {persons(blank.sum())}."
            remedy = "Fill it in, with a word or a zero where an empty cell means none."
            if incomplete[used].all():
                raise FairtwinError(f"{lacking} That leaves nobody to compare.", remedy)
            notes.append(f"{lacking} They count in the plain gaps, but get no twin and no raise. {remedy}")
    factors[:0] = [categories_of(job, roles)] if roles.job else []
    checks.check_levels(factors, entity)

    share = people["months"].clip(upper=12) / 12
    covered = share if roles.period in (None, "year") else 1.0
    year = round(DAYS["year"] / DAYS[roles.period or "year"], 2) / covered
    extra = people["extra"] + (0 if roles.law == "uk" else people["bonus"] / share / year)
    arrays = {
        "groups": people["group"],
        "time": people["time"],
        "basic": people["pay"] / people["time"],
        "variable": extra / people["time"],
        "bonus": people["bonus"] if roles.bonus or roles.law == "uk" else extra,
        "year": year,
        "load": (people["time"] / covered / full).round(6) if roles.time else 1.0,
        "rate": rates,
        "leave": people["leave"],
        "strays": False,
        "incomplete": incomplete,
    }
    keys = [
        *(one.values for one in factors),
        extra,
        people["time"],
        people["pay"],
        found.codes,
        entity.values,
    ]
    rows = np.lexsort(keys)
    rows = rows[used[rows]]
    payroll = Payroll(
        roles,
        [found.labels[code] for code in order],
        rows,
        **{name: np.broadcast_to(values, len(table))[rows] for name, values in arrays.items()},
        factors=[one.take(rows) for one in factors],
        entity=entity.take(rows),
        currency=currency.take(rows),
        job=job.take(rows),
        in_hours=in_hours,
        unpaid=people[own & known & ~used & (people["group"] >= 0) & (roles.law == "uk")],
        ids=ids,
        left_out=left_out,
        added=added,
        notes=notes,
    )
    notes[:0] = checks.check_amounts(table, payroll.take(~payroll.leave))
    return replace(payroll, strays=strays) if (strays := checks.find_strays(payroll)).any() else payroll


def _amounts(table: Frame, roles: Roles) -> pd.DataFrame:
    """Return basic pay, the rest of the period's pay that the law counts, the year's bonus and the months."""

    def total(names: list[str]) -> np.ndarray:
        parts = (np.nan_to_num(amounts(table, name, roles.missing_codes, signed=True)) for name in names)
        return sum(parts, np.zeros(len(table)))

    extra = total([*roles.variable_pay, *roles.allowances, *(() if roles.law == "uk" else roles.overtime)])
    for name, length in (roles.period_bonus or {}).items() if roles.law == "uk" else ():
        years, rest = divmod(number("period_bonus", name, length), 12)
        extra += total([name]) * min(DAYS[roles.period] / (years * DAYS["year"] + rest * DAYS["month"]), 1)
    pay, months = (amounts(table, name, roles.missing_codes) for name in (roles.pay, roles.months))
    if (wrong := (pay > 0) & ((months == 0) | (months > 12)))[:-1].any():  # The last row may be a total.
        raise FairtwinError(
            f"Column {roles.months!r} is {label(months[wrong.argmax()])} in {place(table, wrong.argmax())}. "
            "Give the months of the year for which the person was paid, up to 12."
        )
    months = np.where(months > 0, months, 12)
    return pd.DataFrame({"pay": pay, "extra": extra, "bonus": total(roles.bonus), "months": months})


def _is_total(table: Frame, pay: np.ndarray) -> np.ndarray:
    """Mark the last row if it starts with a word such as "Total", or if its pay is that of all the others."""
    cells = to_pandas(take_rows(table, np.array([len(pay) - 1]))).iloc[0].dropna()
    first = next(filter(None, (str(cell).strip() for cell in cells)), "")
    adds_up = len(pay) > 10 and abs(np.nansum(pay[:-1]) - pay[-1]) < 1e-4 * pay[-1]
    return np.r_[np.zeros(len(pay) - 1, bool), bool(TOTALS.fullmatch(first)) or adds_up]


def _set_time(table: Frame, people: pd.DataFrame, roles: Roles, notes: list[str]) -> tuple[float, bool]:
    """Add each row's time in the period. Return full time, and whether both are that period's hours."""
    hours, fte, overtime = (
        pd.Series(amounts(table, name, roles.missing_codes)).replace(0, np.nan)
        for name in (roles.hours, roles.fte, roles.overtime_hours)
    )
    hours, fte = hours - overtime.fillna(0), fte / (100 if fte.dropna().median() > 10 else 1)
    by_fte = hours.isna() & fte.notna() & (people["group"] >= 0)
    if hours.notna().any() and by_fte.any() and not roles.full_time_hours:
        raise FairtwinError(
            f"Some people have {roles.hours!r}, and {place(table, by_fte.argmax())} has only {roles.fte!r}.",
            Phrase("Set {full_time_hours} to what full time is in {!r}.", roles.hours),
        )
    covered = people["months"].clip(upper=12) / 12 if roles.period in (None, "year") else 1.0
    usual = roles.full_time_hours or hours.quantile(0.75)
    yearly = usual * DAYS["year"] / DAYS[roles.period or "year"]
    in_hours = _YEARS_HOURS[0] <= yearly <= _YEARS_HOURS[1]
    if roles.law == "eu" and usual > 0 and not in_hours:
        doubt = (
            f"Full time seems to be {label(round(usual, 1))} hours, which is no {roles.period or 'year'}'s."
        )
        if roles.period is None and _WEEKS_HOURS < usual < _YEARS_HOURS[0]:
            raise FairtwinError(doubt, Phrase("Set {period} to what the column of basic pay covers."))
        notes.append(f"{doubt} That changes no gap, but the level of hourly pay is not given.")
    # The hours of a contract's week, like an FTE, don't tell of the months that were not worked.
    hours *= 1.0 if in_hours else covered
    people["time"] = hours.fillna(fte * (roles.full_time_hours or 1) * covered) if roles.time else covered
    return roles.full_time_hours or np.nan_to_num((hours / covered).quantile(0.75), nan=1), in_hours


def _add_contracts(
    table: Frame, people: pd.DataFrame, ids: pd.Series, full: float, notes: list[str]
) -> dict[int, int]:
    """Add up, in the row of the largest, the contracts that one id has with one entity."""
    persons_ = pd.Series(combined([ids.to_numpy(), people["entity"].to_numpy()], len(ids)))
    rows = people[persons_.duplicated(keep=False) & ids.notna()].sort_values(_SUMMED[1::-1], ascending=False)
    if rows.empty:
        return {}
    idle = ~(rows["pay"] > 0) & ~(rows["time"] > 0)
    rows.loc[idle, ["pay", "time"]] = 0.0
    each = rows.assign(row=rows.index).groupby(persons_)
    lacking = (~(rows[_SUMMED[:2]] > 0)).mul(~idle, axis=0).groupby(persons_).any()
    sums, main = each[_SUMMED].sum(), each["row"].first()
    if (wrong := (each["group"].nunique() > 1) | (sums["time"] > _MOST_WORK * full)).any():
        first, second = np.flatnonzero(persons_ == wrong.idxmax())[:2]
        raise FairtwinError(
            f"The id {label(ids[first])!r} is in {place(table, first)} and {place(table, second)}. Several "
            "contracts are added up only if they have one group, and hours or FTEs that one person can work. "
            "Correct the rows, or give each person one."
        )
    sums[_SUMMED[:2]] = sums[_SUMMED[:2]].mask(lacking)
    people.loc[main, _SUMMED], people.loc[main, "leave"] = sums.to_numpy(), each["leave"].any().to_numpy()
    notes.append(f"Several contracts are added up for {persons(len(main))}, in the job of the largest.")
    return {int(row): int(to) for row, to in each["row"].transform("first").items() if row != to}


def _sexes(
    labels: list[str], present: np.ndarray, roles: Roles, notes: list[str]
) -> tuple[object, list[int]]:
    """Return the baseline, which under a law is men, and the groups that the UK's figures leave out."""
    names = [labels[code] for code in present]
    if not roles.law or (at := position(roles.baseline, names)) is None:
        return roles.baseline, []
    men = first_of(MEN, names)
    women = first_of(WOMEN, [name for name in names if name != men])
    if (men is None and women == names[at]) or (len(names) > 2 and women is None):
        raise FairtwinError(
            Phrase("{law} compares women with men, and it is unclear who is which in {}.", listing(names)),
            "Make men the baseline, and call the women F.",
        )
    if men != names[at]:
        notes.append(f"The law divides by men’s pay, so the baseline, {quoted(men or names[at])}, is men.")
    others = [code for code in present if labels[code] not in (men or names[at], women)]
    return men or names[at], others if roles.law == "uk" and women else []


def _baseline_first(
    groups: np.ndarray, labels: list[str], baseline: object, left_out: dict[int, str]
) -> list[int]:
    codes = np.unique(groups).tolist()
    present = [labels[code] for code in codes]
    reasons = Counter(left_out.values())
    lost = "".join(f" Left out ({reason}): {counted(n, 'row')}." for reason, n in reasons.items())
    if len(present) < 2:
        raise FairtwinError(
            f"A gap needs two groups with pay, and the table has {listing(present) or 'none'}.{lost}"
        )
    if len(present) > MAX_GROUPS:
        raise FairtwinError(f"There are {len(present):,} groups; the limit is {MAX_GROUPS}. Pool some.")
    if (first := position(baseline, present)) is None:
        raise FairtwinError(
            f"The baseline {label(baseline)!r} is not among the groups with pay, {listing(present)}."
            f"{suggestion(label(baseline), present)}{lost}"
        )
    return [codes.pop(first), *codes]
