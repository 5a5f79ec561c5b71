"""Real colleagues to set beside a person: a shortfall's comparators, and the range of a fair offer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._pay.payroll import Factor, Payroll
from fairtwin._stats.comparators import nearest
from fairtwin._stats.design import Design
from fairtwin._stats.regression import Regression
from fairtwin._table.labels import label, position

NEAREST = 3
FEWEST_FOR_OFFER = 5


def comparators(payroll: Payroll) -> pd.DataFrame:
    """For each person outside the baseline, describe its people in the closest circle that has any.

    `low`, `median` and `high` are their basic pay at the person's own working time. `nearest` names those
    most alike in the numeric factors and, among equals, most typical in pay.
    """
    baseline, size = (payroll.groups == 0) & payroll.compared, len(payroll.groups)
    found = pd.DataFrame({"count": np.zeros(size, int), "circle": 0, "nearest": ""})
    found[["low", "median", "high"]] = np.nan
    numbers = [factor.variable for factor in payroll.factors if not factor.levels]
    names = payroll.ids.iloc[payroll.rows].map(label).tolist()
    for circle, shared in enumerate(payroll.circles()):
        cells = payroll.cells(shared)
        pay = pd.Series(payroll.basic[baseline]).groupby(cells[baseline])
        pay = pay.agg(count="size", low="min", median="median", high="max").reindex(cells)
        people = (payroll.groups > 0) & (found["count"].to_numpy() == 0) & pay["count"].notna().to_numpy()
        found.loc[people, "circle"] = circle
        found.loc[people, "count"] = pay["count"].to_numpy()[people].astype(int)
        for end in ("low", "median", "high"):
            found.loc[people, end] = (pay[end].to_numpy() * payroll.time)[people]
        rows, _ = nearest(
            numbers, cells, payroll.basic, np.flatnonzero(people), np.flatnonzero(baseline), NEAREST
        )
        found.loc[people, "nearest"] = [", ".join(names[at] for at in row if at >= 0) for row in rows]
    return found


def fair_offer(payroll: Payroll, hire: Mapping[str, Any]) -> dict[str, Any]:
    """Return the quartiles of colleagues' basic pay, each moved by the regression to the hire's factors."""
    payroll = payroll.without_strays()
    fair_pay, names, time = payroll.basic, payroll.roles.accepted, payroll.roles.time
    if not isinstance(hire, Mapping) or not set(names) <= set(hire) <= {*names, time}:
        also = f" You may add {time!r}." if time and time not in names else ""
        raise FairtwinError(
            f"An offer needs a value for each of the accepted factors, {listing(names)}, and for no other "
            f"column.{also} It was given {listing(hire) if isinstance(hire, Mapping) else repr(hire)}."
        )
    values = {f.column.name: _value(f, hire[f.column.name]) for f in payroll.factors}
    working = _working_time(payroll, hire)
    for shared in (*payroll.circles(), []):
        alike = np.ones(len(fair_pay), bool)
        for factor in shared:
            alike &= factor.values == values[factor.column.name]
        if alike.sum() >= FEWEST_FOR_OFFER:
            break
    # The hire is a last row, of no weight.
    columns = [f.variable._replace(values=np.r_[f.values, values[f.column.name]]) for f in payroll.factors]
    design, weights = Design.plain(columns, len(fair_pay) + 1), np.r_[np.ones(len(fair_pay)), 0]
    worth = (
        design.matrix
        @ Regression(design, weights, np.r_[payroll.groups, 0]).fit(np.log(np.r_[fair_pay, 1]))[0]
    )
    low, middle, high = working * np.quantile(
        (fair_pay * np.exp(worth[-1] - worth[:-1]))[alike], [0.25, 0.5, 0.75]
    )
    return {
        "value": middle,
        "low": low,
        "high": high,
        "working_time": working if time else None,
        "colleagues": alike.sum(),
        "sharing": [factor.column.name for factor in shared],
        "extrapolated": [
            column.name
            for column, _, levels, _ in payroll.factors
            if not levels and not column.low <= values[column.name] <= column.high
        ],
    }


def _value(factor: Factor, given: Any) -> float:
    name = factor.column.name
    if factor.levels is None:
        if not np.isfinite(value := factor.column.encode_cell(given)):
            raise FairtwinError(f"An offer needs a number for {name!r}, not {given!r}.")
        return value
    if (code := position(given, factor.levels)) is None:
        raise FairtwinError(
            f"Nobody has the {name} {given!r}, so there is no pay to base an offer on. The table has "
            f"{listing(factor.levels)}.{suggestion(given, factor.levels)}"
        )
    return code


def _working_time(payroll: Payroll, hire: Mapping[str, Any]) -> float:
    """By default the median of the hours, or full time, which some tables write as 100."""
    name = payroll.roles.time
    if name is None or name not in hire:
        usual = float(np.median(payroll.time))
        return usual if payroll.roles.hours else 100.0 if usual > 10 else 1.0
    if not 0 < (time := pd.to_numeric(hire[name], errors="coerce")) < np.inf:
        raise FairtwinError(f"An offer needs a number above zero for {name!r}, not {hire[name]!r}.")
    return float(time)
