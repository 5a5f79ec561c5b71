"""How far a fit's error may move twins: by its posterior if it has one, and otherwise by fitting again."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fairtwin._adaptation.adapter import Adapter, read_cohort
from fairtwin._adaptation.cohort import Cohort, Measure, draw_count, over_draws
from fairtwin._adaptation.uncertainty import has_posterior, twin_errors
from fairtwin._errors import FairtwinError, diverted
from fairtwin._stats.resampling import halves
from fairtwin._stats.shortfalls import Errors, Shortfalls
from fairtwin._table.frames import Frame, take_rows
from fairtwin._threads import map_threads

Found = TypeVar("Found")

# With several adapted variables these are shared out, down to the second of each pair.
_REFITS, _REFIT_ROWS = (20, 6), (15_000, 4_000)
_REFIT_DRAWS, _REFIT_CELLS = 8, 50_000


def refit(adapter: Adapter, table: Frame, weights: Any) -> Adapter:
    """Fit a copy on one thread. Each column keeps its kind, which other rows might change."""
    plan = adapter.plan_
    kept = {
        name: list(plan.levels[name]) if kind == "ordered" and name in plan.levels else kind
        for name, kind in plan.kinds.items()
        if name not in plan.protected
    }
    changes: dict[str, Any] = {
        "graph": adapter.graph_,
        "kinds": kept,
        "unknown_groups": "pass",
        "n_jobs": 1,
    }
    with diverted():  # The whole fit has given its warnings.
        return Adapter(**adapter.get_params(deep=False) | changes).fit(table, sample_weight=weights)


def resampled(
    adapter: Adapter,
    cohort: Cohort,
    weights: np.ndarray,
    units: np.ndarray,
    people: np.ndarray,
    measure: Callable[[Cohort], Found],
) -> tuple[list[Found], np.ndarray]:
    """Measure some people as each of `halves`' fits reads them, and return that with their scale.

    A half that is too small to fit on is left out.
    """
    work, asked = max(len(adapter.plan_.adapted), 1), take_rows(cohort.frame, people)
    count, most = (max(most // work, least) for most, least in (_REFITS, _REFIT_ROWS))
    parts, scale = halves(np.where(weights > 0, cohort.groups, -1), units, count, most)

    def one(rows: np.ndarray) -> list[Found]:
        try:
            return [measure(read_cohort(refit(adapter, take_rows(cohort.frame, rows), weights[rows]), asked))]
        except FairtwinError:
            return []

    with diverted():
        return [item for items in map_threads(one, parts, cohort.threads) for item in items], scale[people]


def find_shortfalls(
    adapter: Adapter, cohort: Cohort, amount: Measure, weights: np.ndarray, clusters: Any = None
) -> Shortfalls:
    """Set each person's outcome beside their expected twin's. `amount` reads it from their columns."""
    own, name = amount(cohort.values), str(adapter.plan_.outcome)
    behind = np.where(cohort.groups < 0, np.nan, over_draws(cohort, amount, draw_count(cohort)) - own)
    people = np.flatnonzero((cohort.groups > 0) & np.isfinite(behind))
    plain = adapter.plan_.adapted == (name,) and np.array_equal(own, cohort.values[name], equal_nan=True)
    if exact := plain and has_posterior(cohort) and len(people) > 0:
        centres, loadings, covariance = twin_errors(cohort.take(people))
        # The fit takes rows for independent. At worst, a cluster's rows tell no more than one would.
        repeats = 1 if clusters is None else len(clusters) / (clusters.max() + 1)
        errors = Errors(centres - own[people], loadings, covariance * repeats).placed(people, len(own))
    else:
        # Numbered by what they hold, so that neither the rows' order nor a name changes who is resampled.
        ranks = np.argsort(np.lexsort([cohort.people.keys, behind, own, cohort.groups > 0]))
        units = ranks if clusters is None else clusters
        errors = Errors.drawn(behind, _errors(adapter, cohort, amount, weights, units, behind))
    return Shortfalls(own, behind, errors, cohort.groups.clip(0), weights * np.isfinite(behind), not exact)


def _errors(
    adapter: Adapter,
    cohort: Cohort,
    amount: Measure,
    weights: np.ndarray,
    units: np.ndarray,
    behind: np.ndarray,
) -> np.ndarray:
    """Return (draws, rows) of the error in each twin's amount. Nothing else needs a refit.

    If many people have several variables to adapt, one stands for a run of those with like shortfalls.
    """
    plan, people = adapter.plan_, np.lexsort([units, behind, cohort.groups])
    people = people[(cohort.groups[people] > 0) & np.isfinite(behind[people])]
    run = len(people) * max(len(plan.adapted) - 1, 0) // _REFIT_CELLS + 1
    measure = partial(over_draws, measure=amount, count=_REFIT_DRAWS)
    whole = measure(cohort.take(people[::run]))
    found, scale = resampled(adapter, cohort, weights, units, people[::run], measure)
    errors = np.zeros((len(found), len(behind)))
    for error, twins in zip(errors, found, strict=True):
        error[people] = np.repeat(np.nan_to_num(twins - whole) * scale, run)[: len(people)]
    return errors
