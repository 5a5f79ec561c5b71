"""One plan for a finished study: who gets what, what it costs, and what it does to every gap."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fairtwin._errors import FairtwinError, Phrase
from fairtwin._options.commands import PLAN
from fairtwin._options.option import checked
from fairtwin._pay.columns import amounts
from fairtwin._pay.comparators import Comparators
from fairtwin._pay.findings import Fit
from fairtwin._pay.raises import Limits, chosen, edited_raises, raises_by_hand, spend, to_target
from fairtwin._pay.statutory import gap
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.labels import label

CURVE_STEPS = 10


class Plan:
    """`wanted` are the raises before any limit, `most` those with no budget, and `raises` the plan's own."""

    def __init__(self, table: Frame, fit: Fit, peers: Comparators, options: Mapping[str, Any]) -> None:
        options = {option.name: options.get(option.name) for option in PLAN}
        self.table, self.fit, self.peers, self.options = table, fit, peers, options
        given, payroll = checked(PLAN, options, column_names(table)), fit.payroll
        self.edits = None if given.edited is None else edited_raises(payroll, given.edited)
        self.by_hand = raises_by_hand(payroll, given.set_raises or {})
        self.owed, self.pay = fit.claims["owed"].to_numpy(), payroll.pay
        self.costs = payroll.rate * (1 + (given.employer_costs or 0))
        self.excluded = chosen(payroll, "exclude", given.exclude) if given.exclude is not None else False
        tops = amounts(table, given.band_top, payroll.roles.missing_codes)[payroll.rows]
        room = tops * payroll.load * payroll.year.min() / payroll.year - self.pay  # For part of a year, too.
        room = np.fmin(room, np.inf if given.cap is None else given.cap * self.pay)
        most = np.where(payroll.compared & ~np.bool_(self.excluded), room.clip(0), 0)
        self.limits = Limits(most, (given.smallest_raise or 0) / payroll.rate, given.round_to or 0.01)
        self.reasons = {label(key): str(text) for key, text in (given.justifications or {}).items()}
        self.justified = (
            chosen(payroll, "justifications", list(self.reasons), ids=False) if self.reasons else False
        )
        self.wanted = self.owed
        if self.edits is not None:
            self.wanted = self.edits
            self.limits = Limits(np.full(len(most), np.inf), np.zeros(len(most)))
        elif given.target is not None:
            if not payroll.category:
                raise FairtwinError(Phrase("{target} is for each category's gap. Give a {category}."))
            free = self.limits._replace(most=np.where(self.justified, 0, most))
            self.wanted = to_target(payroll, self.owed, given.target, free)
        self.most, self.raises = self._spent(None), self._spent(given.budget if self.edits is None else None)
        self.raises = np.where(np.isnan(self.by_hand), self.raises, self.by_hand)

    def anew(self, changes: Mapping[str, Any]) -> "Plan":
        """Return the plan with some options changed. Raises that were set by hand would not follow them."""
        options = self.options | {"edited": None, "set_raises": None, **changes}
        return Plan(self.table, self.fit, self.peers, options)

    def with_raise(self, name: str, amount: float) -> "Plan":
        amounts = {**(self.options["set_raises"] or {}), name: amount}
        return self.anew({"edited": self.options["edited"], "set_raises": amounts})

    def _spent(self, budget: float | None) -> np.ndarray:
        sure = np.minimum(self.fit.claims["low"].fillna(0).to_numpy(), self.wanted)
        return spend(self.pay, self.wanted, self.wanted - sure, self.costs, budget, self.limits)

    @cached_property
    def above_comparators(self) -> np.ndarray:
        return (self.raises > 0) & (self.pay + self.raises > self.peers.summary["high"].to_numpy() + 0.005)

    def figures(self) -> dict[str, Any]:
        """Return what the raises cost and what they do to every gap, without naming anybody."""
        payroll, raises, most = self.fit.payroll, self.raises, self.most @ self.costs

        def by_group(values: np.ndarray, kind: type = int) -> dict[str, Any]:
            return dict(
                zip(payroll.labels, np.bincount(payroll.groups, values).round(2).astype(kind), strict=True)
            )

        after, cost = self.fit.figures(payroll.raised(raises)), raises * self.costs
        for name, (here, _) in payroll.entities.items():
            counts = {"people": np.count_nonzero(raises[here]), "cost": cost[here].sum().round(2)}
            after["entities"][name] = counts | {"after": after["entities"][name]["groups"]}
        return {
            **self.options,
            "exclude": np.count_nonzero(self.excluded),
            "edited": self.edits is not None,
            "set_raises": np.isfinite(self.by_hand).sum(),
            "justifications": self.reasons,
            "people_behind": np.count_nonzero(self.owed),
            "behind_by_group": by_group(self.owed > 0),
            "shortfall": (self.owed @ payroll.rate).round(2),
            "people": np.count_nonzero(raises),
            "people_by_group": by_group(raises > 0),
            "cost": cost.sum().round(2),
            "cost_by_group": by_group(cost, float),
            "cost_share": 100 * raises @ payroll.rate / (self.pay @ payroll.rate),
            "above_comparators": self.above_comparators.sum(),
            "without_comparators": np.count_nonzero(raises[self.peers.summary["count"] == 0]),
            "after": after["groups"],
            "entities": after["entities"],
            "curve": [self._point(spent) for spent in np.linspace(0, most, CURVE_STEPS + 1) if most],
        }

    def _point(self, budget: float) -> dict[str, Any]:
        paid, twins = self.fit.payroll.raised(self._spent(budget)), self.fit.total
        means = np.bincount(paid.groups, paid.total) / np.bincount(paid.groups)
        amounts = twins.twins, self.fit.deflated(paid.total, twins)
        due, given = (np.bincount(paid.groups, np.where(twins.weights, one, 0)) for one in amounts)
        gaps = zip(paid.labels, gap(means[0], means), gap(np.where(due, due, np.nan), given), strict=True)
        groups = {name: {"mean_gap": mean, "twin_gap": twin} for name, mean, twin in list(gaps)[1:]}
        return {"budget": round(budget, 2), "groups": groups}
