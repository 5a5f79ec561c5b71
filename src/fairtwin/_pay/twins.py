"""What each person would be paid in another group, with the same accepted factors, and what they are owed."""

from collections.abc import Sequence
from math import comb
from operator import itemgetter

import numpy as np
import pandas as pd

from fairtwin._adaptation.adapter import Adapter, fit_cohort
from fairtwin._adaptation.cohort import draw_count, over_draws
from fairtwin._adaptation.uncertainty import twin_errors
from fairtwin._errors import diverted
from fairtwin._graph.graph import CausalGraph
from fairtwin._limits import SMALL_GROUP
from fairtwin._pay.payroll import Factor, Payroll
from fairtwin._pay.statutory import means_by
from fairtwin._stats.shortfalls import SLIGHT, Errors, Shortfalls, owed_part

FEWEST = 10  # A smaller group gets no twins.
# Of the staff. A few lucky people could lift everybody, so a small group's lead must show in the category.
LARGE = 0.1
_LEEWAY = 1.25  # A usual effect varies by so much from one person to the next.
_HIGH, _BACKERS = 0.9, 3  # A raise is backed up to this quantile of comparators' pay, if there are so many.


def shared_work(payroll: Payroll, first: int, second: int) -> np.ndarray:
    """Mark the people of two groups who have the other group in their category, or else in their job."""
    cells, sides = payroll.circle_cells[-1], [payroll.groups == code for code in (first, second)]
    both = np.all([np.bincount(cells, side & payroll.compared) > 0 for side in sides], axis=0)
    return both[cells] & np.any(sides, axis=0) & payroll.compared


class Twins:
    """One kind of pay in a payroll whose people may all be compared, for one unit of working time."""

    def __init__(self, payroll: Payroll, pay: np.ndarray, factors: Sequence[Factor]) -> None:
        self.payroll, self.pay, groups = payroll, pay, payroll.groups
        self.sizes = np.bincount(groups, payroll.compared, len(payroll.labels))
        # The largest first, and equals by name, so that the choice of baseline decides nothing.
        order = sorted(range(len(self.sizes)), key=lambda code: (-self.sizes[code], payroll.labels[code]))
        self.worlds = [code for code in order if self.sizes[code] >= FEWEST]
        # Without a category or a factor, nothing tells who does the same work.
        possible = len(self.worlds) > 1 and bool(payroll.factors)
        self.fitted = np.isin(groups, self.worlds) & payroll.compared & possible
        if not self.fitted.any():
            return
        # The columns get names of our own, so that the user's can neither clash nor matter.
        columns = {f"factor {place}": one for place, one in enumerate([*factors, *payroll.working_time])}
        table = pd.DataFrame({name: factor.values for name, factor in columns.items()} | {"pay": pay})
        table["group"] = np.array([f"{place:03}" for place in np.argsort(order)], object)[groups]
        adapter = Adapter(
            CausalGraph.from_tiers(filter(None, [["group"], list(columns), ["pay"]])),
            protected="group",
            baseline="000",
            outcome="pay",
            resolving=list(columns),
            kinds={"pay": "continuous"}
            | {name: "nominal" if factor.levels else "continuous" for name, factor in columns.items()},
        )
        with diverted():  # The study has its own notes.
            self._cohort = fit_cohort(adapter, table[self.fitted])
        self._draws, self._places = draw_count(self._cohort), self.fitted.cumsum() - 1

    def _world(self, code: int) -> int:
        return self._cohort.schema.target(f"{self.worlds.index(code):03}")

    def behind(self, code: int) -> np.ndarray:
        """Return each person's twin's pay in a group, less their own. NaN if the two cannot be compared."""
        payroll, found = self.payroll, np.where(self.payroll.groups == code, 0, np.nan)
        if self.fitted.any() and code in self.worlds:
            twins = over_draws(self._cohort, itemgetter("pay"), self._draws, self._world(code))
            cells = payroll.circle_cells[-1]
            beside = (np.bincount(cells, self.fitted & (payroll.groups == code)) > 0)[cells] & self.fitted
            met = np.isin(payroll.groups, payroll.groups[beside])  # A group that shares some work with it.
            found[self.fitted] = np.where(met[self.fitted], twins - self.pay[self.fitted], np.nan)
        return found

    def errors(self, code: int, people: np.ndarray) -> Errors:
        """Return the errors of that, for people who have such a twin."""
        if not len(people):
            return Errors.none(np.zeros(0))
        errors = twin_errors(self._cohort.take(self._places[people]), self._world(code))
        return errors._replace(centres=errors.centres - self.pay[people])

    def shortfalls(self) -> Shortfalls:
        """Return how far people are behind their twins in the baseline."""
        behind, groups = self.behind(0), self.payroll.groups
        people = np.flatnonzero(np.isfinite(behind) & (groups > 0))
        errors = self.errors(0, people).placed(people, len(groups))
        return Shortfalls(self.pay, behind, errors, groups, np.isfinite(behind) * 1.0)

    def claims(self, to_baseline: Shortfalls) -> pd.DataFrame:
        """Return each person's `shortfall` in the `world` in which they are `owed` most, and its interval.

        Those who are owed nothing are set beside the baseline, and its own people beside the largest group.
        """
        payroll, pay, groups = self.payroll, self.pay, self.payroll.groups
        usual = np.where(groups > 0, 0, next(filter(None, self.worlds), 1))
        found = pd.DataFrame({"world": usual, "owed": 0.0, "sure": 0.0}, range(len(pay)))
        found[["shortfall", "low", "high"]] = np.nan
        jobs = payroll.circle_cells[0]
        for code in self.worlds if self.fitted.any() else ():
            behind = self.behind(code) if code else to_baseline.estimate
            # Only a job's underpaid side is owed, even where the other's best paid trail their twins.
            underpaid = means_by(payroll, jobs, behind)[0][groups, jobs] > 0
            wanted = (usual == code) | (underpaid & (behind > SLIGHT * pay))
            at = np.flatnonzero(wanted & np.isfinite(behind) & (groups != code))
            errors = self.errors(code, at) if code else to_baseline.errors.take(at)
            spreads, behind, near = errors.of_people(), behind[at], self._category(code, at)
            large = self.sizes[code] >= min(LARGE * self.sizes.sum(), SMALL_GROUP)
            doubts = spreads if large else np.maximum(spreads, near["error"].fillna(np.inf).to_numpy())
            sure = (
                owed_part(pay[at], behind, errors.centres, doubts, comb(len(self.worlds), 2)) * underpaid[at]
            )
            owed = np.minimum(
                sure, np.fmax(near["high"].to_numpy() - pay[at], _usual(near, sure / pay[at]) * pay[at])
            )
            before = found["owed"].to_numpy()[at]
            better = (owed > before) | ((before == 0) & (usual[at] == code))
            _, low, high = np.array(Errors.interval(behind, errors.centres, spreads))
            for name, values in zip(
                found, (np.full(len(at), code), owed, sure, behind, low, high), strict=True
            ):
                found.loc[at[better], name] = values[better]
        return found

    def _category(self, code: int, people: np.ndarray) -> pd.DataFrame:
        """Describe a group's pay in these people's categories, and the plain error of comparing with it."""
        cells, groups = self.payroll.circle_cells[-1], self.payroll.groups
        pay = pd.Series(np.where(self.fitted, self.pay, np.nan))
        theirs = pay[groups == code].groupby(cells[groups == code])
        found = pd.DataFrame({"count": theirs.count(), "high": theirs.quantile(_HIGH)}).reindex(cells[people])
        found["high"] = found["high"].where(found["count"] >= _BACKERS)
        found["error"] = pay.groupby(cells).std().reindex(cells[people]) / np.sqrt(found["count"])
        return found.reset_index(names="category").assign(group=groups[people])


def _usual(near: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
    """Return the share that each person's group is owed in the median category, of those with comparators.

    Past the well-paid comparators, or with hardly any, only this effect that was found elsewhere holds.
    """
    backed = near.assign(share=shares)[(shares > 0) & (near["count"] > 0)]
    by_group = backed.groupby(["group", "category"])[["share", "count"]].median().groupby("group")
    usual = _LEEWAY * by_group["share"].median().where(by_group["count"].sum() >= _BACKERS)
    return usual.reindex(near["group"]).fillna(0).to_numpy()
