"""What lies behind each group's gap: the twins, the categories and the usual regression."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from fairtwin._pay.categories import Worth
from fairtwin._pay.payroll import PART_TIME, Payroll
from fairtwin._pay.raises import Limits, to_target
from fairtwin._pay.statutory import CATEGORY_THRESHOLD, gap, means_by, quartile_weights, statutory_figures
from fairtwin._pay.twins import Twins, shared_work
from fairtwin._stats.design import Design, Variable, indicators
from fairtwin._stats.estimates import Estimate, Sampling, difference
from fairtwin._stats.regression import Regression, adjusted_gap
from fairtwin._stats.shortfalls import Shortfalls

Figures = dict[str, dict[str, Any]]  # By group.
_UNSETTLED = 1e3  # In units of one row's variance. Only what no row settles has more.


def filed_figures(payroll: Payroll, paid: np.ndarray | None = None) -> Figures:
    """Return the figures that need no twins, perhaps with another basic pay."""
    raised = payroll if paid is None else replace(payroll, basic=paid)
    groups = statutory_figures(raised)
    for code, name, people in payroll.members():
        measured = people.any() and (payroll.compared & (payroll.groups == 0)).any()
        groups[name]["adjusted_gap"] = (
            adjusted_gap(payroll.regression, raised.total, code) if measured else Estimate()
        )
    return groups


class Fit:
    """All that takes time to find. Raises under any plan follow from it by arithmetic."""

    def __init__(self, payroll: Payroll) -> None:
        self.payroll, worth = payroll, Worth(payroll)
        self.worth, self._explained = worth.of_factors(), worth.explained()
        del worth  # Its design is large.
        self._parts = [part for _, part in payroll.entities.values()] if payroll.fences else [payroll]
        basic, claims = [], []
        for part in self._parts:
            basic.append((twins := Twins(part, part.basic, part.factors)).shortfalls())
            claims.append(twins.claims(basic[-1]))
        self.total = self.basic = Shortfalls.joined(basic)
        if payroll.variable.any():
            self.total = Shortfalls.joined(
                [Twins(one, one.total, one.factors).shortfalls() for one in self._parts]
            )
        self.claims = pd.concat(claims, ignore_index=True)
        amounts = self.claims.columns.drop("world")  # They go from rates to the unit of the pay column.
        self.claims[amounts] = self.claims[amounts].mul(payroll.time / payroll.rate, axis=0).round(2)

    def deflated(self, paid: np.ndarray, twins: Shortfalls) -> np.ndarray:
        """Return pay less the baseline's raise in the same job, by which each twin has gone up too."""
        baseline, rises = self.payroll.groups == 0, paid / twins.own
        found = np.ones(len(paid))
        for cells in self.payroll.circle_cells[::-1] if (rises[baseline] > 1).any() else ():
            sums, sizes = (np.bincount(cells, one * baseline)[cells] for one in (rises, 1))
            np.divide(sums, sizes, out=found, where=sizes > 0)
        return paid / found

    def figures(self, paid: Payroll) -> dict[str, Any]:
        """Return the gaps of the whole and of each entity, when people are paid as in `paid`."""

        total, basic = self.deflated(paid.total, self.total), self.deflated(paid.basic, self.basic)

        def of(here: np.ndarray, part: Payroll) -> dict[str, Any]:
            groups = filed_figures(part, paid.basic[here])
            for code, name, _ in part.members():
                people = here & (paid.groups == code) & (self.total.weights > 0) & paid.compared
                people &= not np.isnan(groups[name]["adjusted_gap"].value)  # Or the factors tell the group.
                groups[name]["twin_gap"] = self.total.gap(people, total)
                groups[name]["basic_twin_gap"] = self.basic.gap(people, basic)
            return {"groups": groups}

        entities = {name: of(*entity) for name, entity in self.payroll.entities.items()}
        return of(np.ones(len(paid.rows), bool), self.payroll) | {"entities": entities}

    def findings(self) -> dict[str, Any]:
        """Return today's figures, with all that explains them."""
        payroll, found = self.payroll, self.figures(self.payroll)
        costs = np.zeros(len(payroll.rows))
        if payroll.category:
            costs = to_target(
                payroll, self.claims["owed"].to_numpy(), CATEGORY_THRESHOLD, Limits.none(payroll)
            )
        _explain(found["groups"], payroll, costs, self._explained)
        for name, (here, part) in payroll.entities.items():
            _explain(
                found["entities"][name]["groups"],
                part,
                costs[here],
                Worth(part).explained() if part.compared.any() else {},
            )
        placed = None
        if payroll.category and len(payroll.factors) > 1:
            placed = np.concatenate([Twins(one, one.total, one.factors[1:]).behind(0) for one in self._parts])
        for code, name, people in payroll.members():
            group = found["groups"][name]
            people &= (payroll.compared & (payroll.groups == 0)).any()
            twinned = people & (self.total.weights > 0) & np.isfinite(group["twin_gap"].value)
            if payroll.fences and twinned.any():  # An entity that is too small for twins has no part in it.
                counted = shared_work(payroll, 0, code) & np.isin(
                    payroll.entity.values, payroll.entity.values[twinned]
                )
                group["compared_share"] = 100 * counted.sum() / np.isin(payroll.groups, (0, code)).sum()
            group |= {
                "clear_gap": _clear_gap(payroll, code) if people.any() else 0.0,
                "split": _split(payroll, code) if people.any() else None,
                "paths": _paths(payroll, people, self.total.estimate, placed) if twinned.any() else None,
                "pay_range": _pay_range(payroll, twinned, self.total) if twinned.any() else [],
                "places": _places(payroll, twinned, self.total),
            }
        return found | {"part_time": _part_time(payroll)}


def _explain(groups: Figures, payroll: Payroll, costs: np.ndarray, explained: dict[Any, Any]) -> None:
    """Add how many people like-for-like figures rest on, and each category's part of the assessment."""
    cells = payroll.category.values if payroll.category else payroll.groups
    means, raised = means_by(payroll, cells, np.where(costs > 0, costs * payroll.rate, np.nan))
    sums = np.nan_to_num(means * raised)
    for code, name, _ in payroll.members():
        both = np.isin(payroll.groups, (0, code))
        groups[name]["compared_share"] = 100 * shared_work(payroll, 0, code).sum() / both.sum()
        if category := payroll.category:
            places = {level: at for at, level in enumerate(category.levels or ())}
            for level, entry in groups[name]["categories"].items():
                # Among more groups, the baseline's raises may be for its gap to another.
                sides = (
                    [0, code]
                    if len(payroll.labels) == 2
                    else [code * (entry["mean_gap"] > 0)] * bool(entry["flagged"])
                )
                cost, people = (one[sides, places[level]].sum() for one in (sums, raised))
                entry |= {"unexplained_gap": Estimate(), "explained": None, "factors": {}}
                entry |= explained.get((code, level), {}) | {
                    "cost": round(cost, 2),
                    "people_to_raise": people,
                }


def _clear_gap(payroll: Payroll, code: int) -> float:
    """Return the size of a group's whole or adjusted gap: the larger that chance cannot explain, or zero."""
    sampling, pay = Sampling().among(len(payroll.labels) - 1), payroll.total
    sides = [(payroll.groups == side) * payroll.compared * 1.0 for side in (0, code)]
    whole = difference(pay, sides[0], sides[1], sampling).times(100 / np.average(pay, weights=sides[0]))
    gaps = whole, adjusted_gap(payroll.regression, pay, code, sampling)
    return max((abs(one.value) for one in gaps if one.low > 0 or one.high < 0), default=0.0)


def _part_time(payroll: Payroll) -> dict[str, Any] | None:
    """How much less part-timers get for an hour than others of their group with the same factors."""
    part = (payroll.load <= PART_TIME) & payroll.compared
    if not (payroll.working_time and part.any() and (payroll.compared & ~part).any()):
        return None
    columns = [Variable(payroll.groups, True), *(one.variable for one in (*payroll.factors, *payroll.fences))]
    regression = Regression(Design.plain(columns, len(part)), payroll.compared * 1.0, part * 1)
    sizes = {"rows": part.sum(), "baseline_rows": payroll.compared.sum() - part.sum()}
    return sizes | {"gap": adjusted_gap(regression, payroll.basic, 1)}


def _split(payroll: Payroll, code: int) -> dict[str, Any]:
    """Oaxaca and Blinder's split of the gap in mean log pay, at the pooled coefficients, in log points.

    Factors that repeat each other, as a division does its department, get one part between them.
    """
    groups, regression = np.where(payroll.compared, payroll.groups, -1), payroll.regression
    logs = np.log(payroll.total / payroll.total.mean())
    matrix, blocks = regression.design.matrix, regression.design.blocks
    contrast = (groups == 0) / (groups == 0).sum() - (groups == code) / (groups == code).sum()
    whole, unexplained = 100 * contrast @ logs, -100 * regression.contrast(code) @ logs
    if np.isnan(unexplained) or not blocks:
        return {"gap": whole, "factors": [], "unexplained": unexplained}
    differences, apart = np.zeros((matrix.shape[1], len(blocks))), contrast @ matrix
    for place, block in enumerate(blocks):
        differences[block, place] = apart[block]
    parts, sizes = 100 * regression.fit(logs)[0] @ differences, np.linalg.norm(differences, axis=0)
    together = np.abs(differences.T @ regression.solve(differences)[0]) > _UNSETTLED * np.outer(sizes, sizes)
    count, sets = connected_components(together)
    names = np.array([factor.name for factor in (*payroll.factors, *payroll.fences)], object)
    factors = [{"variables": list(names[sets == n]), "part": parts[sets == n].sum()} for n in range(count)]
    return {"gap": whole, "factors": factors, "unexplained": unexplained}


def _paths(
    payroll: Payroll, people: np.ndarray, behind: np.ndarray, placed: np.ndarray | None
) -> dict[str, Any]:
    """Split the mean gap, by letting the twins keep all factors, then all but the category, then none."""
    baseline, own = (
        payroll.total[(payroll.groups == 0) & payroll.compared].mean(),
        payroll.total[people].mean(),
    )
    same_job = own + np.nan_to_num(behind[people]).mean()
    same_factors = same_job if placed is None else own + np.nan_to_num(placed[people]).mean()
    if placed is None and payroll.category and not payroll.fences:
        same_factors = baseline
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
    """The gap to twins at each level of each factor but the category, with the widest first."""
    places: list[dict[str, Any]] = []
    for name, values, levels, _ in payroll.factors[bool(payroll.category) :] if people.any() else ():
        if levels:
            members = indicators(np.where(people, values, -1)).T.tocsr()
            sizes, theirs = members.sum(axis=1), np.bincount(values, payroll.groups == 0)
            here = np.flatnonzero(sizes)
            for at, *ends in zip(here, *np.array(twins.gap(members[here])), strict=True):
                counts = {"rows": int(sizes[at]), "baseline_rows": int(theirs[at])}
                places.append({"variable": name, "level": levels[at], **counts, "twin_gap": Estimate(*ends)})
    return sorted(places, key=lambda place: -abs(place["twin_gap"].value))
