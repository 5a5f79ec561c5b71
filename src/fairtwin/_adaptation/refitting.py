"""Twins on average over their discrete draws, and how far a fit's error may move them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fairtwin._adaptation.adapter import Adapter, read_cohort
from fairtwin._adaptation.cohort import STRATA, Cohort
from fairtwin._adaptation.walk import differs
from fairtwin._errors import FairtwinError, diverted
from fairtwin._stats.resampling import halves
from fairtwin._stats.shortfalls import Shortfalls
from fairtwin._table.frames import Frame, take_rows
from fairtwin._table.schema import Values
from fairtwin._threads import map_threads

Found = TypeVar("Found")
Measure = Callable[[Values], np.ndarray]  # Figures of people or of their twins, with a person in each column.

_MANY_PEOPLE = 5_000  # Outside the baseline. More of them get half the draws.
# With several adapted variables these are shared out, down to the second of each pair.
_REFITS, _REFIT_ROWS = (20, 6), (15_000, 4_000)
_REFIT_DRAWS, _REFIT_CELLS = 8, 50_000
_PROBE = 0.03


def draw_count(cohort: Cohort) -> int:
    """Return the number of draws to average these people's twins over."""
    first, second = cohort.twins(), cohort.twins(draw=1)
    if not any(differs(first[name], second[name]).any() for name in first):
        return 1
    return STRATA // 2 if np.count_nonzero(cohort.groups > 0) > _MANY_PEOPLE else STRATA


def over_draws(cohort: Cohort, measure: Measure, count: int) -> np.ndarray:
    """Return the mean of each finite figure, by a running mean that leaves exact whatever never varies."""
    means: Any = 0.0
    counts: Any = 0
    for found in map(measure, cohort.stratified_twins(count=count)):
        counts = counts + (known := np.isfinite(found))
        means = means + np.where(known, found - means, 0) / np.maximum(counts, 1)
    return np.where(counts, means, np.nan)


def refit(adapter: Adapter, table: Frame, weights: Any, **kinds: str) -> Adapter:
    """Fit a copy on one thread. Each column keeps its kind, which other rows might change."""
    plan = adapter.plan_
    kept = {
        name: list(plan.levels[name]) if kind == "ordered" and name in plan.levels else kind
        for name, kind in plan.kinds.items()
        if name not in plan.protected
    }
    changes: dict[str, Any] = {
        "graph": adapter.graph_,
        "kinds": kept | kinds,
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
    **kinds: str,
) -> tuple[list[Found], np.ndarray]:
    """Measure some people as each of `halves`' fits reads them, and return that with their scale.

    A half that is too small to fit on is left out.
    """
    work, asked = max(len(adapter.plan_.adapted), 1), take_rows(cohort.frame, people)
    count, most = (max(most // work, least) for most, least in (_REFITS, _REFIT_ROWS))
    parts, scale = halves(np.where(weights > 0, cohort.groups, -1), units, count, most)

    def one(rows: np.ndarray) -> list[Found]:
        try:
            return [
                measure(
                    read_cohort(refit(adapter, take_rows(cohort.frame, rows), weights[rows], **kinds), asked)
                )
            ]
        except FairtwinError:
            return []

    with diverted():
        return [item for items in map_threads(one, parts, cohort.threads) for item in items], scale[people]


def find_shortfalls(
    adapter: Adapter,
    cohort: Cohort,
    amount: Measure,
    weights: np.ndarray,
    clusters: Any = None,
    *,
    errors: bool = True,
) -> Shortfalls:
    """Set each person's outcome beside their expected twin's. `amount` reads it from their columns."""
    own = amount(cohort.values)
    behind = np.where(cohort.groups < 0, np.nan, over_draws(cohort, amount, draw_count(cohort)) - own)
    # Numbered by what they hold, so that neither the rows' order nor a name changes who is resampled.
    ranks = np.argsort(np.lexsort([cohort.people.keys, behind, own, cohort.groups > 0]))
    units = ranks if clusters is None else clusters
    draws = _errors(adapter, cohort, amount, weights, units, behind) if errors else np.zeros((0, len(own)))
    return Shortfalls(own, behind, draws, cohort.groups.clip(0), weights * np.isfinite(behind))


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
    whole, kinds = measure(cohort.take(people[::run])), {}
    name = str(plan.outcome)
    if name in plan.adapted and not (
        cohort.schema.columns[name].discrete or plan.derived or adapter.orderings
    ):
        cohort, kinds = _probed(cohort, name, np.abs(amount(cohort.values)), behind), {name: "continuous"}
    found, scale = resampled(adapter, cohort, weights, units, people[::run], measure, **kinds)
    errors = np.zeros((len(found), len(behind)))
    for error, twins in zip(errors, found, strict=True):
        error[people] = np.repeat(np.nan_to_num(twins - whole) * scale, run)[: len(people)]
    return errors


def _probed(cohort: Cohort, name: str, sizes: np.ndarray, behind: np.ndarray) -> Cohort:
    """Widen each group's gap to at least `_PROBE` of its amounts, which leaves its twins alone.

    A fit takes a slight gap for none, and so would every refit: the interval would be zero to zero. Refits
    that must find a clear gap again show how exactly one can be measured.
    """
    groups, known, values = cohort.groups.clip(0), np.isfinite(behind), cohort.values[name]
    sums, totals = (np.bincount(groups, np.where(known, one, 0)) for one in (behind, sizes))
    gaps = sums / np.where(totals, totals, 1)
    added = np.where(gaps < 0, -1, 1) * np.maximum(_PROBE - np.abs(gaps), 0)
    probed = values - np.where(known & (groups > 0), added[groups] * np.abs(values), 0)
    return replace(cohort, frame=cohort.decode({name: probed}))
