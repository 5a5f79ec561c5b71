"""What lies behind each group's gap: the regression, the twins, and where the two differ."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from fairtwin._pay.payroll import Payroll
from fairtwin._pay.statutory import category_means, gap, quartile_weights, statutory_figures
from fairtwin._pay.twins import shortfalls_in
from fairtwin._stats.estimates import Sampling, difference
from fairtwin._stats.regression import Regression, adjusted_gap, percent_gap
from fairtwin._stats.shortfalls import Shortfalls

_JOB_PRIOR = 2  # A job's premium is shrunk as if so many more people had none.
_SWEEPS = 200
_MOVED = 0.5  # Points. A gap that the strays move by as much is also given without them.
_UNSETTLED = 1e3  # In units of one row's variance. Only what no row settles has more.


def filed_figures(payroll: Payroll, regression: Regression) -> dict[str, dict[str, Any]]:
    """Return the figures that need no twins: the statutory ones, and the regression's beside them."""
    groups = statutory_figures(payroll)
    for code, name, _ in payroll.members():
        groups[name]["adjusted_gap"] = adjusted_gap(regression, payroll.total, code)
    for name, others in (
        statutory_figures(payroll.without_strays()).items() if not payroll.compared.all() else ()
    ):
        groups[name]["without_strays"] = _decided(groups[name], others)
        for level, entry in others["categories"].items():
            groups[name]["categories"][level]["without_strays"] = _decided(
                groups[name]["categories"][level], entry
            )
    return groups


def _decided(figures: dict[str, Any], others: dict[str, Any]) -> dict[str, float]:
    """Return those of the others' gaps that the strays move."""
    return {
        key: gap for key, gap in others.items() if key.endswith("_gap") and abs(gap - figures[key]) >= _MOVED
    }


def _clear_gap(payroll: Payroll, regression: Regression, code: int) -> float:
    """Return the size of a group's whole or adjusted gap: the larger that chance cannot explain, or zero."""
    sampling, pay = Sampling().among(len(payroll.labels) - 1), payroll.total
    sides = [(payroll.groups == side) * payroll.compared * 1.0 for side in (0, code)]
    whole = difference(pay, sides[0], sides[1], sampling).times(100 / np.average(pay, weights=sides[0]))
    gaps = whole, adjusted_gap(regression, pay, code, sampling)
    return max((abs(one.value) for one in gaps if one.low > 0 or one.high < 0), default=0.0)


def explain_categories(groups: dict[str, dict[str, Any]], payroll: Payroll, regression: Regression) -> None:
    """Add what is left of each category's gap once pay is stripped of what the other factors are worth."""
    if payroll.category is None:
        return
    worth = (regression.design.matrix @ regression.fit(np.log(payroll.total))[0])[payroll.compared]
    levels, payroll = payroll.category.levels, payroll.without_strays()
    pay = payroll.total
    stripped, _ = category_means(payroll, pay / np.exp(worth + _job_premiums(payroll, np.log(pay) - worth)))
    means, _ = category_means(payroll, pay)
    places = {level: at for at, level in enumerate(levels or ())}
    for code, name in enumerate(payroll.labels):
        for level, entry in groups[name]["categories"].items():
            entry["unexplained"] = gap(*stripped[[0, code], places[level]])
            entry["explained"] = gap(*means[[0, code], places[level]]) - entry["unexplained"]


def _job_premiums(payroll: Payroll, logs: np.ndarray) -> np.ndarray:
    """Return what each person's job adds beyond the regression, which gives a factor one worth everywhere.

    A job is a combination of the factors with levels. Each group keeps a free level in each category, and the
    premiums are shrunk, so a gap is put down to jobs only as far as pay within a group bears it out.
    """
    jobs = payroll.cells(payroll.circles()[0])
    sides = payroll.groups + len(payroll.labels) * payroll.factors[0].values
    sizes, premiums = np.bincount(sides).clip(1), np.zeros(len(logs))
    weights = np.bincount(jobs) + _JOB_PRIOR
    for _ in range(_SWEEPS):
        levels = (np.bincount(sides, logs - premiums) / sizes)[sides]
        premiums = (np.bincount(jobs, logs - levels) / weights)[jobs]
    return premiums


def twin_figures(payroll: Payroll, regression: Regression, twins: Shortfalls) -> dict[str, dict[str, Any]]:
    """Return what the twins in total pay add for each group but the baseline."""
    placed = None
    if payroll.category and len(payroll.factors) > 1:
        placed = shortfalls_in(payroll.total, payroll, payroll.factors[1:], errors=False).twins
    return {
        name: {
            "clear_gap": _clear_gap(payroll, regression, code),
            "split": _split(payroll, regression, code),
            "difference": _difference(people, regression, twins, code),
            "paths": _paths(payroll, people, twins.twins, placed),
            "pay_range": _pay_range(payroll, people, twins),
            "places": _places(payroll, people, twins),
        }
        for code, name, people in payroll.members()
    }


def _split(payroll: Payroll, regression: Regression, code: int) -> dict[str, Any]:
    """Oaxaca and Blinder's split of the gap in mean log pay, at the pooled coefficients, in log points.

    Factors that repeat each other, as a division does its department, get one part between them.
    """
    groups = np.where(payroll.compared, payroll.groups, -1)
    logs = np.log(payroll.total / payroll.total.mean())
    matrix, blocks = regression.design.matrix, regression.design.blocks
    contrast = (groups == 0) / (groups == 0).sum() - (groups == code) / (groups == code).sum()
    whole, unexplained = 100 * contrast @ logs, -100 * regression.contrast(code) @ logs
    if np.isnan(unexplained) or not blocks:
        return {"gap": whole, "factors": [], "unexplained": unexplained}
    differences = np.zeros((matrix.shape[1], len(blocks)))
    for place, block in enumerate(blocks):
        differences[block, place] = contrast @ matrix[:, block]
    parts, sizes = 100 * regression.fit(logs)[0] @ differences, np.linalg.norm(differences, axis=0)
    together = np.abs(differences.T @ regression.solve(differences)[0]) > _UNSETTLED * np.outer(sizes, sizes)
    (count, sets), names = connected_components(together), np.array(payroll.roles.accepted, object)
    factors = [{"variables": list(names[sets == n]), "part": parts[sets == n].sum()} for n in range(count)]
    return {"gap": whole, "factors": factors, "unexplained": unexplained}


def _difference(people: np.ndarray, regression: Regression, twins: Shortfalls, code: int) -> dict[str, float]:
    """Split the adjusted gap less the twins' gap in two.

    `formula` is what the regression still reports once everybody is paid as their twin. `weighting` is the
    rest: the regression counts most the people in mixed jobs, and the twins' gap counts each by their pay.
    """
    whole = adjusted_gap(regression, twins.own, code).value - twins.gap(people).value
    formula = percent_gap(regression.contrast(code) @ np.log(twins.own + np.nan_to_num(twins.estimate)))
    return {"whole": whole, "formula": np.nan if np.isnan(whole) else formula, "weighting": whole - formula}


def _paths(
    payroll: Payroll, people: np.ndarray, twins: np.ndarray, placed: np.ndarray | None
) -> dict[str, Any]:
    """Split the mean gap, by letting the twins keep all factors, then all but the category, then none."""
    baseline = payroll.total[(payroll.groups == 0) & payroll.compared].mean()
    own, same_job = payroll.total[people].mean(), twins[people].mean()
    same_factors = placed[people].mean() if placed is not None else baseline if payroll.category else same_job
    parts = 100 * np.diff([own, same_job, same_factors, baseline]) / baseline
    return dict(zip(("direct", "category", "other_factors"), parts, strict=True))


def _pay_range(payroll: Payroll, people: np.ndarray, twins: Shortfalls) -> list[dict[str, Any]]:
    """For each quarter of the group by pay, its gap to the baseline's same quarter, and to its own twins."""
    pay, baseline = payroll.total, payroll.total[(payroll.groups == 0) & payroll.compared]
    quarters = np.zeros((4, len(pay)))
    quarters[:, people] = quartile_weights(pay[people])
    return [
        {
            "mean_gap": gap(np.average(baseline, weights=theirs), np.average(pay, weights=ours)),
            "twin_gap": twins.gap(ours),
        }
        for ours, theirs in zip(quarters, quartile_weights(baseline), strict=True)
    ]


def _places(payroll: Payroll, people: np.ndarray, twins: Shortfalls) -> list[dict[str, Any]]:
    """The gap to twins at each level of each factor that has levels, with the most money first."""
    places: list[dict[str, Any]] = []
    behind = np.where(people, np.maximum(twins.estimate, 0) * payroll.time, 0)
    if not behind.sum() > 0:
        return []
    for column, values, levels, _ in payroll.factors:
        for at, level in enumerate(levels or ()):
            if (here := people & (values == at)).any():
                entry = {"variable": column.name, "level": level, "rows": here.sum()}
                entry["baseline_rows"] = (payroll.groups[values == at] == 0).sum()
                entry["people_behind"] = np.count_nonzero(behind[here])
                share = 100 * behind[here].sum() / behind.sum()
                places.append(entry | {"twin_gap": twins.gap(here), "share": share})
    return sorted(places, key=lambda place: -place["share"])
