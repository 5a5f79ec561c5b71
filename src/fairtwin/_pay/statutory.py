"""The figures of the EU's Article 9 and the UK's regulations, in percent. NaN where there is none."""

from typing import Any

import numpy as np
import pandas as pd

from fairtwin._pay.payroll import Payroll, Roles
from fairtwin._reports.numbers import DIGITS

CATEGORY_THRESHOLD = 5.0  # Percent, in either direction: Article 10(1)(a).
_MOVED = 0.5  # Points. A gap that the strays move by as much is also given without them.

# key: (name, the EU's Article, the UK's regulation)
FIGURES = {
    "mean_gap": ("Mean gap", "9(1)(a)", "8"),
    "median_gap": ("Median gap", "9(1)(c)", "9"),
    "basic_mean_gap": ("Mean gap in basic pay", "", ""),
    "basic_median_gap": ("Median gap in basic pay", "", ""),
    "variable_mean_gap": ("Mean gap in variable pay", "9(1)(b)", ""),
    "variable_median_gap": ("Median gap in variable pay", "9(1)(d)", ""),
    "bonus_mean_gap": ("Mean bonus gap", "", "10"),
    "bonus_median_gap": ("Median bonus gap", "", "11"),
    "receiving": ("Share who got variable pay", "9(1)(e)", "12"),
    "quartiles": ("Share of each quartile", "9(1)(f)", "13"),
    "categories": ("Gap in each category", "9(1)(g)", ""),
}


def definitions(roles: Roles) -> dict[str, dict[str, str]]:
    """Name each figure, and the law's text that it follows, if it follows one."""
    found = {}
    for key, (name, article, regulation) in FIGURES.items():
        source = f"Article {article}" if roles.law == "eu" and article else ""
        if roles.law == "uk" and regulation and (roles.time or regulation in ("10", "11", "12")):
            source = f"Regulation {regulation}"
        bonus = roles.law == "uk" and key == "receiving"
        found[key] = {"name": "Share who got a bonus" if bonus else name, "source": source}
    return found


def gap(baseline: Any, other: Any) -> Any:
    """Return how much less the other amount is, in percent of the baseline's."""
    return 100 * (baseline - other) / baseline


def statutory_figures(payroll: Payroll) -> dict[str, dict[str, Any]]:
    """Return the figures of the baseline, whose gaps are zero, and of each other group that is here."""
    groups = _figures(payroll)
    rest = payroll.take(~payroll.strays)
    for name, others in _figures(rest).items() if 0 < len(rest.rows) < len(payroll.rows) else ():
        pairs = [(groups[name]["categories"][level], entry) for level, entry in others["categories"].items()]
        for own, other in ((groups[name], others), *pairs):
            moved = (key for key in other if key.endswith("_gap") and abs(other[key] - own[key]) >= _MOVED)
            own["without_strays"] = {key: other[key] for key in moved}
    return groups


def _figures(payroll: Payroll) -> dict[str, dict[str, Any]]:
    groups, count, law = payroll.groups, len(payroll.labels), payroll.roles.law
    variable = np.where(payroll.variable > 0, payroll.variable, np.nan)
    rates = pd.DataFrame({"": payroll.total, "basic_": payroll.basic, "variable_": variable})
    annual = rates.mul(payroll.time * payroll.year, axis=0)
    everybody, bonus = np.r_[groups, payroll.unpaid["group"]], np.r_[payroll.bonus, payroll.unpaid["bonus"]]
    bonuses = _centres(pd.DataFrame({"bonus_": np.where(bonus > 0, bonus, np.nan)}), everybody, count)
    hourly, yearly = _centres(rates, groups, count), _centres(annual, groups, count) if law == "eu" else {}
    sizes, staff = (np.bincount(codes, minlength=count) for codes in (groups, everybody))
    recipients = np.bincount(everybody, bonus > 0 if law == "uk" else variable > 0, count).astype(int)
    quartiles, categories = quartile_counts(payroll.total, groups, count), _categories(payroll, rates, annual)
    return {
        name: {
            "rows": sizes[code],
            **{key: values[code] for key, values in (hourly | bonuses).items() if key.endswith("_gap")},
            **(_levels(payroll, hourly, yearly, code) if law == "eu" else {}),
            "recipients": recipients[code],
            "bonus_recipients": np.count_nonzero(bonus[everybody == code] > 0),
            "receiving": 100 * recipients[code] / staff[code]
            if payroll.roles.extras and staff[code]
            else np.nan,
            "quartiles": quartiles[code] * 400 / len(groups),
            "categories": categories[code],
            "without_strays": {},
        }
        for code, name in enumerate(payroll.labels)
        if sizes[code] or not code
    }


def _centres(pay: pd.DataFrame, groups: np.ndarray, count: int) -> dict[str, np.ndarray]:
    """Return each group's mean and median of each kind of pay, and its gaps in them."""
    found = {
        kind + centre: values.to_numpy()
        for centre in ("mean", "median")
        for kind, values in pay.groupby(groups).agg(centre).reindex(range(count)).items()
    }
    return found | {f"{key}_gap": gap(values[0], values) for key, values in found.items()}


def _levels(payroll: Payroll, hourly: dict[str, Any], annual: dict[str, Any], at: Any) -> dict[str, Any]:
    """An FTE tells the gaps in hourly pay, but not its level."""
    known = {"_gap": bool(payroll.roles.time), "": payroll.in_hours}
    return {
        "annual": {key: values[at] for key, values in annual.items()},
        "hourly": {
            key: one[at] if known["_gap" * key.endswith("_gap")] else None for key, one in hourly.items()
        },
    }


def quartile_counts(pay: np.ndarray, groups: np.ndarray, count: int = 0) -> np.ndarray:
    """Count each group's people in each quarter, lowest first."""
    return np.transpose([np.bincount(groups, part, count) for part in quartile_weights(pay)])


def quartile_weights(pay: np.ndarray) -> np.ndarray:
    """Return the part of each person that falls in each quarter. Equal pay gets equal parts."""
    _, rate, tied = np.unique(np.log(pay).round(DIGITS), return_inverse=True, return_counts=True)
    edges = np.linspace(0, len(pay), 5)[:, None]
    return (np.diff(np.clip(edges - (tied.cumsum() - tied), 0, tied), axis=0) / tied)[:, rate]


def means_by(payroll: Payroll, cells: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the count of the values that are not NaN, by group and then by cell."""
    shape, known = (len(payroll.labels), cells.max() + 1), ~np.isnan(values)
    cells = np.ravel_multi_index((payroll.groups, cells), shape)[known]
    sums, counts = (np.bincount(cells, part, np.prod(shape)).reshape(shape) for part in (values[known], None))
    return sums / np.where(counts, counts, np.nan), counts


def _categories(payroll: Payroll, rates: pd.DataFrame, annual: pd.DataFrame) -> list[dict[str, Any]]:
    """For each group, the categories in which it has people."""
    found: list[dict[str, Any]] = [{} for _ in payroll.labels]
    if (category := payroll.category) is None:
        return found

    def means(pay: pd.DataFrame) -> dict[str, np.ndarray]:
        levels = {f"{kind}mean": means_by(payroll, category.values, pay[kind].to_numpy())[0] for kind in pay}
        return levels | {f"{key}_gap": gap(values[0], values) for key, values in levels.items()}

    hourly, yearly = means(rates), means(annual) if payroll.roles.law == "eu" else None
    sizes, recipients = (
        means_by(payroll, category.values, rates[kind].to_numpy())[1] for kind in ("", "variable_")
    )
    flagged = abs(hourly["mean_gap"]).round(DIGITS) >= CATEGORY_THRESHOLD
    for code, at in zip(*sizes.nonzero(), strict=True):
        found[code][(category.levels or [])[at]] = {
            "rows": sizes[code, at],
            "baseline_rows": sizes[0, at],
            "recipients": recipients[code, at],
            "baseline_recipients": recipients[0, at],
            **{key: values[code, at] for key, values in hourly.items() if key.endswith("_gap")},
            **(_levels(payroll, hourly, yearly, (code, at)) if yearly else {}),
            "flagged": flagged[code, at],
            "without_strays": {},
        }
    return found
