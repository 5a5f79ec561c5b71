"""A numeric outcome: mean and median gaps, and the cost of bringing everyone level with their twin."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from fairtwin._adaptation.adapter import fit_cohort
from fairtwin._adaptation.refitting import find_shortfalls
from fairtwin._audit.outcome import no_amount
from fairtwin._audit.sections.gaps import Gap
from fairtwin._audit.split import complete_rows
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, diverted
from fairtwin._limits import MAX_LEVELS, SMALL_GROUP
from fairtwin._reports.wording import blank_name
from fairtwin._stats.estimates import Estimate
from fairtwin._stats.regression import adjusted_gap
from fairtwin._stats.shortfalls import Shortfalls
from fairtwin._table.labels import label
from fairtwin._table.weights import mean, quantiles


def check_unit(study: Study, unit: str) -> None:
    count = study.cells[unit].astype(str).nunique()
    if unit == study.adapter.id_column or count > MAX_LEVELS or count == len(study.cells):
        raise FairtwinError(
            f"The unit {unit!r} has {count:,} different values. Choose a column that people share, such as "
            f"a department, with at most {MAX_LEVELS:,}. To list individuals, use the option people."
        )


class Remedy(NamedTuple):
    shortfalls: Shortfalls
    net: Estimate
    cost: Estimate

    @classmethod
    def of(cls, gap: Gap) -> Self:
        """Twins shrink an effect that the evidence hardly supports, so the intervals cover the parts' too."""
        study, sign = gap.study, -1 if gap.outcome.favourable == "low" else 1
        # Where an accepted reason is blank, what it explains would pass for a shortfall.
        reasons = map(study.column, (*gap.kept, *gap.causes.background))
        compared, adapter, cohort = (
            complete_rows(reasons, len(gap.y)) & ~gap.strays,
            study.adapter,
            study.cohort,
        )
        if study.fitted_here and not compared.all() and gap.parts:
            with diverted():
                cohort = fit_cohort(
                    adapter := clone(adapter), study.table, None, study.all_weights * compared
                )
        weights = study.weights * compared
        found = find_shortfalls(adapter, cohort, gap.outcome.values, weights, study.sampling.clusters)
        found, others = found.times(sign), found.weights * (study.codes > 0)
        net, cost = found.total(others), found.cost()
        if gap.parts and gap.outcome.name in study.plan.adapted:
            parts = gap.split.estimate(gap.split.left(gap.kept), None, gap.kept).times(sign * others.sum())
            if gap.removed is None:  # They answer another question, and tell only how sure one can be.
                parts = Estimate.around(net.value, parts.high - parts.value)
            net = Estimate(net.value, np.fmin(net.low, parts.low), np.fmax(net.high, parts.high))
        return cls(found, net, cost._replace(high=np.maximum(cost.high, net.high)))


def pay_gaps(gap: Gap, cost: bool | None, unit: str | None, resolving: float | None) -> dict[str, Any]:
    study, pay, twin_pay = gap.study, gap.y, gap.outcome.values(gap.study.after)
    seeming = "a date or a time" if gap.outcome.time_unit else no_amount(gap.outcome.name, pay)
    no_cost = {True: None, False: "no amount", None: seeming}[cost]
    remedy, baseline = None if no_cost else Remedy.of(gap), _centres(pay, study.baseline_weights)

    def figures(weights: np.ndarray) -> dict[str, Any]:
        own, twins = _centres(pay, weights), _centres(twin_pay, weights)
        return {
            **own,
            **{f"{centre}_gap": baseline[centre] - own[centre] for centre in own},
            **{f"{centre}_gap_after": baseline[centre] - twins[centre] for centre in own},
            **_totals(study, remedy, np.zeros(len(weights), int), weights)[0],
        }

    def adjusted(code: int) -> Estimate | None:
        paid = pay[gap.split.used]
        possible = remedy and code and gap.parts and paid.min() > 0
        return adjusted_gap(gap.usual, paid, code, gap.split.sample.sampling) if possible else None

    others, total = figures(study.other_weights), np.nansum(gap.steady * study.weights)
    groups = enumerate(study.groups())
    return {
        "others_mean": others.pop("mean"),
        "others_median": others.pop("median"),
        **others,
        "baseline_mean": baseline["mean"],
        "baseline_median": baseline["median"],
        "resolving_gap": resolving,
        "no_cost": no_cost,
        "cost_interval": remedy and remedy.cost._replace(value=others["cost"]),
        "net_cost_interval": remedy and remedy.net._replace(value=others["net_cost"]),
        "net_cost_each": remedy
        and remedy.net.times(1 / (remedy.shortfalls.weights @ (study.codes > 0) or np.nan)),
        "uncosted_rows": remedy
        and (np.isfinite(pay) & (study.other_weights > remedy.shortfalls.weights)).sum(),
        "net_cost_from": remedy and "twins",
        "cost_range": remedy and remedy.cost[1:],
        "cost_share": others["cost"] / total if remedy and total > 0 else None,
        "groups": [
            {**head, **figures(weights), "adjusted_gap": adjusted(code)} for code, (head, weights) in groups
        ],
        "unit": unit,
        "units": [] if unit is None else _by_unit(study, unit, remedy),
    }


def _centres(values: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    return {"mean": mean(values, weights), "median": quantiles(values, weights, [0.5])[0]}


def _totals(
    study: Study, remedy: Remedy | None, codes: np.ndarray, weights: np.ndarray, size: int = 1
) -> list[dict[str, Any]]:
    """Return those of each of so many codes."""
    keys = ("rows_behind", "people_behind", "cost", "net_cost")
    if remedy is None:
        return [dict.fromkeys(keys)] * size
    found = remedy.shortfalls
    behind, net = (found.owed > 0) & (weights > 0), np.where(found.weights > 0, found.estimate, 0)
    columns = (
        np.bincount(codes[behind], minlength=size),
        study.clusters.counts(codes, behind, size)[:size],
        *(np.bincount(codes, amounts * weights, size) for amounts in (found.owed, net)),
    )
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def _by_unit(study: Study, unit: str, remedy: Remedy | None) -> list[dict[str, Any]]:
    names = study.cells[unit].astype(object).map(label, na_action="ignore")
    codes, units = pd.factorize(names.fillna(blank_name(set(names))), sort=True)
    rows, others = (np.bincount(codes[study.codes >= least], minlength=len(units)) for least in (0, 1))
    people, other_people = (
        study.clusters.counts(codes, members) for members in (study.codes >= 0, study.other_weights > 0)
    )
    entries = [
        {"rows": rows[at], "people": people[at], "small": people[at] < SMALL_GROUP, "unit": units[at]}
        | {"other_rows": others[at], "other_people": other_people[at], **totals}
        for at, totals in enumerate(_totals(study, remedy, codes, study.weights, len(units)))
    ]
    return sorted(entries, key=lambda entry: -(entry["cost"] or 0))
