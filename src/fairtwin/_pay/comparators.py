"""Real colleagues to set beside a person: their comparators, the cases to review, and a fair offer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._pay.payroll import Factor, Payroll
from fairtwin._pay.twins import LARGE
from fairtwin._stats.comparators import nearest
from fairtwin._stats.design import Design
from fairtwin._stats.regression import Regression
from fairtwin._table.labels import position

NEAREST = 3
FEWEST_COLLEAGUES = 5
# A case is this many of its category's deviations, and this much log pay, below the middle of so many people.
_FAR, _LOW, _FEWEST_FOR_A_CASE = 3.0, 0.1, 4
_NORMAL_MAD = 0.6745


class Comparators:
    """For each person, the people of their twin's group in the closest circle that has any.

    In the `summary`, `low`, `median` and `high` are their basic pay, at the person's own time and currency.
    """

    def __init__(self, payroll: Payroll, worlds: np.ndarray) -> None:
        self.payroll, self.worlds, count = payroll, worlds, len(payroll.labels)
        found = pd.DataFrame(np.nan, range(len(worlds)), ["count", "low", "median", "high", "circle"])
        for circle, cells in enumerate(payroll.circle_cells):
            pay = pd.Series(payroll.basic).groupby(
                np.where(payroll.compared, cells * count + payroll.groups, -1)
            )
            pay = pay.agg(count="size", low="min", median="median", high="max").assign(circle=circle)
            found = found.fillna(pay.reindex(cells * count + worlds).reset_index(drop=True))
        found[["low", "median", "high"]] *= (payroll.time / payroll.rate)[:, None]
        self.summary = found.fillna({"count": 0, "circle": -1}).astype({"count": int, "circle": int})

    def nearest(self, people: np.ndarray) -> np.ndarray:
        """Name those most alike in the numeric factors and, among equals, most typical in pay."""
        payroll, found = self.payroll, np.full(len(people), "", object)
        numbers = [factor.variable for factor in payroll.factors if not factor.levels]
        wanted = pd.DataFrame(
            {"circle": self.summary["circle"].to_numpy()[people], "world": self.worlds[people]}
        )
        for (circle, world), at in wanted.groupby(["circle", "world"]).indices.items():
            if circle >= 0:
                cells, theirs = payroll.circle_cells[circle], payroll.compared & (payroll.groups == world)
                candidates = np.flatnonzero(theirs & np.isin(cells, cells[people[at]]))
                rows, _ = nearest(numbers, cells, payroll.basic, people[at], candidates, NEAREST)
                names = np.where(rows >= 0, payroll.names[payroll.rows[rows]], "")
                found[at] = [", ".join(filter(None, some)) for some in names.tolist()]
        return found


def far_below(paid: Payroll, cells: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Return the basic pay to expect of whoever is far below their colleagues of all groups; else NaN."""
    found, cells = np.full(len(paid.rows), np.nan), cells[paid.compared]
    left = pd.Series(np.log(paid.basic[paid.compared]) - worth)
    left -= left.groupby(cells).transform("median")
    sizes, own = np.bincount(cells)[cells], left.abs().groupby(cells).transform("median")
    enough = sizes >= _FEWEST_FOR_A_CASE
    # A small category's spread is mostly the common one. Equal pay for most doesn't make the rest cases.
    spread = (sizes * own + FEWEST_COLLEAGUES * left[enough].abs().mean()) / (sizes + FEWEST_COLLEAGUES)
    low = enough & bool(paid.factors) & (-left > np.maximum(_FAR * spread / _NORMAL_MAD, _LOW))
    found[paid.compared] = np.where(low, paid.pay[paid.compared] * np.exp(-left), np.nan)
    return found


def fair_offer(payroll: Payroll, hire: Mapping[str, Any]) -> dict[str, Any]:
    """Return the quartiles of colleagues' basic pay, moved to the hire's factors and the best-paid group.

    The move takes a gap at face value: an offer must not inherit one that was too unsure for a raise.
    """
    roles = payroll.roles
    grounds = [payroll.job] if roles.job and roles.job not in roles.factors else []
    grounds += [*payroll.factors[bool(roles.job) :], *payroll.fences]
    names, times = [*dict.fromkeys(one.name for one in grounds)], [*filter(None, [roles.hours, roles.fte])]
    if not isinstance(hire, Mapping) or not set(names) <= set(hire) <= {*names, *times}:
        also = f" You may add {listing(times)}." * bool(times)
        raise FairtwinError(
            f"An offer needs a value for each of the accepted factors, {listing(names)}, and for no other "
            f"column.{also} It was given {listing(hire) if isinstance(hire, Mapping) else repr(hire)}."
        )
    values = {one.name: _value(one, hire[one.name]) for one in grounds}
    if roles.job:
        values[payroll.factors[0].name] = payroll.factors[0].values[payroll.job.values == values[roles.job]][
            0
        ]
    here = payroll.entity.values == values[roles.entity] if payroll.fences else True
    payroll, working = payroll.take(payroll.compared & here), _working_time(payroll, hire)
    for shared in (*payroll.circles(), []):
        alike = np.all([payroll.compared, *(one.values == values[one.name] for one in shared)], axis=0)
        if alike.sum() >= FEWEST_COLLEAGUES:
            break
    for one in payroll.factors:
        if one.levels and not (one.values == values[one.name]).any():
            raise FairtwinError(
                f"Nobody who is compared there has that {one.name}, so no pay can guide an offer."
            )
    logs, groups = _levelled(payroll, values)[alike], payroll.groups[alike]
    middles = pd.Series(logs).groupby(groups).transform("median").to_numpy()
    sizes = np.bincount(groups)[groups]
    if (known := sizes >= max(FEWEST_COLLEAGUES, LARGE * len(groups))).any():
        logs += np.where(known, middles[known].max() - middles, 0)
    usual = np.flatnonzero(alike)[np.bincount(money := payroll.currency.values[alike])[money].argmax()]
    low, middle, high = working / payroll.rate[usual] * np.quantile(np.exp(logs), [0.25, 0.5, 0.75])
    return {
        "value": middle,
        "low": low,
        "high": high,
        "currency": payroll.currency.texts(usual) or None,
        "working_time": working if roles.time else None,
        "colleagues": alike.sum(),
        "sharing": [factor.name for factor in shared],
        "extrapolated": [
            name
            for name, own, levels, _ in payroll.factors
            if not levels and not np.fmin.reduce(own) <= values[name] <= np.fmax.reduce(own)
        ],
    }


def _levelled(payroll: Payroll, hire: Mapping[str, float]) -> np.ndarray:
    """Return log pay, moved by the usual regression. The hire is its last row, of no weight."""
    rows, logs = len(payroll.rows), np.log(payroll.basic)
    columns = [one.variable._replace(values=np.r_[one.values, hire[one.name]]) for one in payroll.factors]
    sizes = np.bincount(payroll.groups)
    groups = np.argsort(np.argsort(-sizes, kind="stable"))[payroll.groups]  # The largest is the first.
    design = Design.plain(columns, rows + 1)
    regression = Regression(design, np.r_[np.ones(rows), 0], np.r_[groups, 0])
    coefficients, effects = regression.fit(np.r_[logs, 0])
    settled = [np.isfinite(regression.contrast(code + 1)[0]) for code in range(len(effects))]
    worth, effects = design.matrix @ coefficients, np.r_[0, np.where(settled, effects, 0)]
    best = effects[np.bincount(groups) >= min(LARGE * rows, sizes.max())].max()
    return logs + worth[-1] - worth[:-1] + best - effects[groups]


def _value(factor: Factor, given: Any) -> float:
    if factor.levels is None:
        assert factor.column is not None
        if not np.isfinite(value := factor.column.encode_cell(given)):
            raise FairtwinError(f"An offer needs a number for {factor.name!r}, not {given!r}.")
        return value
    if (code := position(given, factor.levels)) is None:
        raise FairtwinError(
            f"Nobody has the {factor.name} {given!r}, so there is no pay to base an offer on. The table has "
            f"{listing(factor.levels)}.{suggestion(given, factor.levels)}"
        )
    return code


def _working_time(payroll: Payroll, hire: Mapping[str, Any]) -> float:
    """By default full time, for a whole period. Some tables write an FTE in percent."""
    roles, full = payroll.roles, np.median(payroll.time * payroll.year / payroll.load) / payroll.year.min()
    if (name := next((one for one in (roles.hours, roles.fte) if one in hire), None)) is None:
        return float(full)
    if not 0 < (time := pd.to_numeric(hire[name], errors="coerce")) < np.inf:
        raise FairtwinError(f"An offer needs a number above zero for {name!r}, not {hire[name]!r}.")
    return float(time if name == roles.hours else full * time / (100 if time > 10 else 1))
