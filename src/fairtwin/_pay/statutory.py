"""The figures of the EU's Article 9 and the UK's regulations, in percent. NaN where there is none."""

from typing import Any

import numpy as np
import pandas as pd

from fairtwin._pay.payroll import Payroll
from fairtwin._reports.numbers import DIGITS

CATEGORY_THRESHOLD = 5.0  # Percent, in either direction: Article 10(1)(a).

_VARIABLE = "of variable pay, among those who got any"
_BONUS = f"{_VARIABLE}, as it was paid"
# key: (name, who asks for it, definition)
DEFINITIONS = {
    "mean_gap": ("Mean gap", "EU 9(1)(a); UK 8", "Between the means of basic plus variable pay."),
    "median_gap": ("Median gap", "EU 9(1)(c); UK 9", "Between the medians of basic plus variable pay."),
    "basic_mean_gap": ("Mean gap in basic pay", "", "Between the means of basic pay alone."),
    "basic_median_gap": ("Median gap in basic pay", "", "Between the medians of basic pay alone."),
    "variable_mean_gap": ("Mean gap in variable pay", "EU 9(1)(b)", f"Between the means {_VARIABLE}."),
    "variable_median_gap": ("Median gap in variable pay", "EU 9(1)(d)", f"Between the medians {_VARIABLE}."),
    "bonus_mean_gap": ("Mean bonus gap", "UK 10", f"Between the means {_BONUS}."),
    "bonus_median_gap": ("Median bonus gap", "UK 11", f"Between the medians {_BONUS}."),
    "receiving": ("Share who got variable pay", "EU 9(1)(e); UK 12", "In percent of the group."),
    "quartiles": (
        "Share of each quartile",
        "EU 9(1)(f); UK 13",
        "All staff are ranked by basic plus variable pay, and cut into four equal parts. People on the same "
        "pay at an edge are shared out so that each side gets the groups in the same ratio.",
    ),
    "categories": (
        "Gap in each category",
        "EU 9(1)(g), 10(1)(a)",
        "The mean gap among workers who do the same work, or work of equal value.",
    ),
}


def gap(baseline: Any, other: Any) -> Any:
    """Return how much less the other amount is, in percent of the baseline's."""
    return 100 * (baseline - other) / baseline


def statutory_figures(payroll: Payroll) -> dict[str, dict[str, Any]]:
    """Return every group's figures. The baseline's gaps are zero."""
    groups, got = payroll.groups, payroll.variable > 0
    variable = np.where(got, payroll.variable, np.nan)
    kinds = {"": payroll.total, "basic_": payroll.basic, "variable_": variable}
    pay = pd.DataFrame(kinds | {"bonus_": variable * payroll.time})
    centres = {"mean": pay.groupby(groups).mean(), "median": pay.groupby(groups).median()}
    gaps = {
        f"{kind}{centre}_gap": gap(found[kind][0], found[kind])
        for kind in pay
        for centre, found in centres.items()
    }
    sizes, recipients = np.bincount(groups), np.bincount(groups, got).astype(int)
    quartiles = quartile_counts(payroll.total, groups) * 400 / len(groups)
    categories = _categories(payroll, pay[list(kinds)])
    return {
        name: {
            "rows": sizes[code],
            **{key: values[code] for key, values in gaps.items()},
            "recipients": recipients[code],
            "receiving": 100 * recipients[code] / sizes[code] if payroll.roles.variable_pay else np.nan,
            "quartiles": quartiles[code],
            "categories": categories[code],
            "without_strays": {},
        }
        for code, name in enumerate(payroll.labels)
    }


def quartile_counts(pay: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Count each group's people in each quarter, lowest first."""
    return np.transpose([np.bincount(groups, part) for part in quartile_weights(pay)])


def quartile_weights(pay: np.ndarray) -> np.ndarray:
    """Return the part of each person that falls in each quarter. Equal pay gets equal parts."""
    _, rate, tied = np.unique(np.log(pay).round(DIGITS), return_inverse=True, return_counts=True)
    edges = np.linspace(0, len(pay), 5)[:, None]
    return (np.diff(np.clip(edges - (tied.cumsum() - tied), 0, tied), axis=0) / tied)[:, rate]


def category_means(payroll: Payroll, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the count of the values that are not NaN, by group and then by category."""
    category, known = payroll.factors[0], ~np.isnan(values)
    shape = len(payroll.labels), len(category.levels or ())
    cells = np.ravel_multi_index((payroll.groups, category.values), shape)[known]
    sums, counts = (np.bincount(cells, part, np.prod(shape)).reshape(shape) for part in (values[known], None))
    return sums / np.where(counts, counts, np.nan), counts


def _categories(payroll: Payroll, pay: pd.DataFrame) -> list[dict[str, dict[str, Any]]]:
    """For each group, the categories in which it has people."""
    if payroll.category is None:
        return [{} for _ in payroll.labels]
    found = {kind: category_means(payroll, pay[kind].to_numpy()) for kind in pay}
    gaps = {f"{kind}mean_gap": gap(means[0], means) for kind, (means, _) in found.items()}
    sizes, recipients = found[""][1], found["variable_"][1]
    return [
        {
            name: {
                "rows": sizes[code, at],
                "baseline_rows": sizes[0, at],
                "recipients": recipients[code, at],
                "baseline_recipients": recipients[0, at],
                **{key: values[code, at] for key, values in gaps.items()},
                "flagged": abs(gaps["mean_gap"][code, at]).round(DIGITS) >= CATEGORY_THRESHOLD,
                "without_strays": {},
            }
            for at, name in enumerate(payroll.category.levels or ())
            if sizes[code, at]
        }
        for code in range(len(payroll.labels))
    ]
