"""A pay study's results under any budget, and the files that they are written to."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._options.commands import PLAN
from fairtwin._options.option import checked
from fairtwin._pay.anonymity import anonymous
from fairtwin._pay.comparators import comparators, fair_offer
from fairtwin._pay.findings import filed_figures
from fairtwin._pay.page import templates
from fairtwin._pay.payroll import Payroll
from fairtwin._pay.people import above_comparators, list_of_raises
from fairtwin._pay.raises import spend
from fairtwin._pay.statutory import gap
from fairtwin._pay.tables import sheets
from fairtwin._pay.twins import shortfalls_in
from fairtwin._reports.document import Document, plain, write_workbook
from fairtwin._stats.regression import adjusted_gap
from fairtwin._table.frames import Frame, in_library_of

CURVE_STEPS = 10


class Fit:
    """All that takes time to find. Raises under any budget follow from it by arithmetic."""

    def __init__(self, table: Frame, payroll: Payroll) -> None:
        self.table, self.payroll, self.regression = table, payroll, payroll.regression()
        self.total = self.basic = shortfalls_in(payroll.basic, payroll, payroll.factors)
        if payroll.variable.any():
            self.total = shortfalls_in(payroll.total, payroll, payroll.factors)
        self.shortfalls = self.basic.times(payroll.time)  # In the unit of the pay column.
        self.owed, self.comparators = self.shortfalls.owed.round(2), comparators(payroll)

    def figures(self, paid: Payroll) -> dict[str, dict[str, Any]]:
        """Return each group's gaps, with those to its twins, when people are paid as in `paid`."""
        groups = filed_figures(paid, self.regression)
        for code, name, people in paid.members():
            groups[name]["twin_gap"] = self.total.gap(people, paid.total)
            groups[name]["basic_twin_gap"] = self.basic.gap(people, paid.basic)
            groups[name]["evidence"] = self.shortfalls.evidence[code]
        return groups

    def raises(self, budget: float | None, cap: float | None) -> np.ndarray:
        checked(PLAN, {"budget": budget, "cap": cap})
        return spend(self.shortfalls.own, self.owed, self.shortfalls.margins, budget, cap)

    def plan(self, budget: float | None, cap: float | None) -> dict[str, Any]:
        """Return what the raises cost and what they do to every gap, without naming anybody."""
        raises, most = self.raises(budget, cap), self.raises(None, cap).sum()
        return {
            "budget": budget,
            "cap": cap,
            "people_behind": np.count_nonzero(self.owed),
            "behind_by_group": {
                name: np.count_nonzero(self.owed[own]) for _, name, own in self.payroll.members()
            },
            "shortfall": self.owed.sum().round(2),
            "people": np.count_nonzero(raises),
            "cost": raises.sum().round(2),
            "cost_share": 100 * raises.sum() / self.shortfalls.own.sum(),
            "above_comparators": above_comparators(self.shortfalls, self.comparators, raises).sum(),
            "without_comparators": np.count_nonzero(raises[self.comparators["count"] == 0]),
            "after": self.figures(self.payroll.raised(raises)),
            "curve": [self._point(spent, cap) for spent in np.linspace(0, most, CURVE_STEPS + 1) if most],
        }

    def _point(self, budget: float, cap: float | None) -> dict[str, Any]:
        paid = self.payroll.raised(self.raises(budget, cap))
        pay = paid.total
        groups = {
            name: {
                "mean_gap": gap(pay[paid.groups == 0].mean(), pay[paid.groups == code].mean()),
                "adjusted_gap": adjusted_gap(self.regression, pay, code).value,
                "twin_gap": self.total.gap(people, pay).value,
            }
            for code, name, people in paid.members()
        }
        return {"budget": round(budget, 2), "groups": groups}


class PayStudy(Document):
    """What `pay_study` returns. It shows its page in a notebook, and `str` gives the opening sentences.

    The page is for circulating: it names nobody, and hides small groups. The dictionary, the JSON and the
    workbook hide nothing, and list the people left out. Only `raises` tells of each person's pay.

    Examples
    --------
    >>> from fairtwin import datasets, pay_study
    >>> table = datasets.make_pay(300).table
    >>> study = pay_study(table, protected="sex", baseline="Male", pay="salary", category="grade")
    >>> study.with_budget(20_000).to_dict()["raises"]["cost"] <= 20_000
    True
    >>> offer = study.offer({"grade": "Senior"})
    >>> offer["low"] < offer["value"] < offer["high"]
    True
    """

    def __init__(self, findings: dict[str, Any], fit: Fit, budget: float | None, cap: float | None) -> None:
        results = findings | {"raises": plain(fit.plan(budget, cap))}
        super().__init__(results | {"summary": templates(anonymous(results)).paragraphs("summary")})
        self._fit = fit

    def with_budget(self, budget: float | None = None, cap: float | None = None) -> "PayStudy":
        """Return the same study with its raises planned anew. Nothing is fitted again.

        Parameters
        ----------
        budget : float, optional
            The most to spend, in the unit of the pay column. By default every shortfall is made up.
        cap : float, optional
            The largest raise, as a share of basic pay: 0.1 is 10%.
        """
        return PayStudy(self._results, self._fit, budget, cap)

    def raises(self, budget: float | None = None, cap: float | None = None) -> Frame:
        """Return a row for each row of the table: the id, the `raise`, the `shortfall`, comparators and why.

        `budget` and `cap` are as for `with_budget`, and by default the study's own. The frame is of the
        table's library.
        """
        return in_library_of(self._fit.table, self._list(budget, cap))

    def person(self, id: Any) -> dict[str, Any]:
        """Return one person's row of `raises`, by their id or, with no `id_column`, their row from 1."""
        return plain(self._list(None, None, self._fit.payroll.row_of(id)).to_dict("records")[0])

    def _list(self, budget: float | None, cap: float | None, row: int | None = None) -> pd.DataFrame:
        fit, own = self._fit, self._results["raises"]
        budget, cap = own["budget"] if budget is None else budget, own["cap"] if cap is None else cap
        return list_of_raises(
            fit.payroll, fit.shortfalls, fit.comparators, fit.raises(budget, cap), fit.raises(None, cap), row
        )

    def offer(self, hire: Mapping[str, Any]) -> dict[str, Any]:
        """Return a fair range of basic pay for a new hire, from a value for the category and each factor.

        `low`, `value` and `high` are the quartiles of what comparable colleagues get once every shortfall is
        made up. The hire's group plays no part. `hire` may also give the hours or the FTE.
        """
        return plain(fair_offer(self._fit.payroll.raised(self._fit.owed), hire))

    def to_excel(self, path: str | os.PathLike[str]) -> None:
        """Write a workbook with a sheet for each table, whole or not at all."""
        write_workbook(sheets(self._results), path)

    def _page(self) -> str:
        return templates(anonymous(self._results)).page("study.html")
