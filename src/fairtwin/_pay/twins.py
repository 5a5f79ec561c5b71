"""What each person would be paid in the baseline, with the same accepted factors."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np
import pandas as pd

from fairtwin._adaptation.adapter import Adapter, fit_cohort
from fairtwin._adaptation.refitting import find_shortfalls
from fairtwin._errors import diverted
from fairtwin._graph.graph import CausalGraph
from fairtwin._pay.payroll import Factor, Payroll
from fairtwin._stats.shortfalls import Shortfalls

FEWEST = 10  # A smaller group gets no twins.


def shortfalls_in(
    pay: np.ndarray, payroll: Payroll, factors: Sequence[Factor], *, errors: bool = True
) -> Shortfalls:
    """Return how far each person is behind their twin in one kind of pay, for one unit of working time."""
    sizes, groups = np.bincount(payroll.groups, payroll.compared), payroll.groups
    enough = (sizes >= FEWEST) & (sizes[0] >= FEWEST)
    if enough.sum() < 2:
        return Shortfalls(
            pay, np.where(groups, np.nan, 0), np.zeros((1, len(pay))), groups, np.ones(len(pay))
        )
    # The columns get names of our own, so that the user's can neither clash nor matter.
    columns = {f"factor {place}": factor for place, factor in enumerate(factors)}
    table = pd.DataFrame({name: factor.values for name, factor in columns.items()} | {"pay": pay})
    table["group"] = pd.Series(groups.astype(str)).where(enough[groups] & payroll.compared)
    adapter = Adapter(
        CausalGraph.from_tiers(filter(None, [["group"], list(columns), ["pay"]])),
        protected="group",
        baseline="0",
        outcome="pay",
        resolving=list(columns),
        kinds={"pay": "continuous"}
        | {n: "nominal" if f.levels else "continuous" for n, f in columns.items()},
        unknown_groups="pass",
    )
    with diverted():  # The study has its own notes.
        cohort = fit_cohort(adapter, table)
    return replace(
        find_shortfalls(adapter, cohort, itemgetter("pay"), np.ones(len(pay)), errors=errors), groups=groups
    )
