"""Accuracy against parity and calibration, as more variables are accepted as resolving."""

from itertools import combinations
from typing import Any

import networkx as nx
import numpy as np
from sklearn.base import clone

from fairtwin import metrics
from fairtwin._adaptation.options import Options
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._audit.outcome import Outcome
from fairtwin._audit.sections.trust import held_out
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, diverted
from fairtwin._prediction.predictors import FairClassifier, FairRegressor
from fairtwin._table.frames import take_rows
from fairtwin._table.labels import position
from fairtwin._table.weights import mean

MOST_SETS = 64
_LONGEST_CHAIN = 8
_COSTS = ("parity_gap", "calibration")


def check_sets(sets: Any, adapter: FairAdapter) -> None:
    listed = isinstance(sets, list | tuple) and all(isinstance(one, list | tuple | set) for one in sets)
    if not isinstance(sets, bool) and not (listed and len(sets) <= MOST_SETS):
        raise FairtwinError(
            f"tradeoffs must be True, or a list of at most {MOST_SETS} resolving sets, like [[], ['hours']]."
        )
    for resolving in () if isinstance(sets, bool) else sets:
        Options(adapter.get_params(deep=False) | {"resolving": list(resolving)})


def compare_sets(study: Study, outcome: Outcome, sets: Any) -> dict[str, Any]:
    """Train on three quarters of the rows for each resolving set, and score on the others' real outcomes."""
    y = outcome.values(study.before)
    train, test = (rows[np.isfinite(y[rows])] for rows in held_out(study))
    current = _spelled([*study.plan.resolving, *study.plan.resolving_edges])
    entries: list[dict[str, Any]] = []
    entry: dict[str, Any]
    for resolving in _default_sets(study) if sets is True else sets:
        entry = {"resolving": _spelled(resolving), "current": _spelled(resolving) == current, "problem": None}
        entry |= {**dict.fromkeys(("accuracy", "parity_gap", "calibration")), "best_for": [], "unbeaten": []}
        try:
            with diverted():  # The audit's own fit has given them.
                predicted = _predictions(study, outcome, list(resolving), train, test)
            entries.append(
                entry | _scores(outcome, y[test], predicted, study.codes[test], study.weights[test])
            )
        except FairtwinError as error:
            if sets is not True:
                raise
            entries.append(entry | {"problem": str(error)})
    scored = [entry for entry in entries if not entry["problem"]]
    for entry in scored:
        entry["unbeaten"] = [cost for cost in _COSTS if _unbeaten(entry, scored, cost)]
        entry["best_for"] = [
            cost for cost in _COSTS if abs(entry[cost]) <= min(abs(one[cost]) for one in scored)
        ]
    return {"measure": "r2" if outcome.numeric else "accuracy", "test_rows": len(test), "sets": entries}


def _spelled(resolving: Any) -> list[str]:
    return sorted(item if isinstance(item, str) else " -> ".join(item) for item in resolving)


def _default_sets(study: Study) -> list[list[Any]]:
    """All subsets of a few mediators; of more, chains from either end of the graph. The adapter's own too."""
    order = nx.lexicographical_topological_sort(study.graph.to_networkx())
    mediators = study.plan.descendants.intersection(study.features).difference(study.adapter.derived or ())
    names = [name for name in order if name in mediators]
    if len(names) <= 3:
        sets = [list(chosen) for size in range(len(names) + 1) for chosen in combinations(names, size)]
    else:
        cuts = np.unique(np.linspace(0, len(names), _LONGEST_CHAIN + 1).round().astype(int))
        sets = [names[:cut] for cut in cuts] + [names[cut:] for cut in cuts[-2:0:-1]]
    own = [*study.plan.resolving, *study.plan.resolving_edges]
    return sets if _spelled(own) in map(_spelled, sets) else [*sets, own]


def _predictions(
    study: Study, outcome: Outcome, resolving: list, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """The test rows' predicted outcome, or their chance of the favourable level."""
    adapter = clone(study.adapter).set_params(resolving=resolving)
    model = FairRegressor(adapter) if outcome.numeric else FairClassifier(adapter)
    model.fit(take_rows(study.table, train), sample_weight=study.weights[train])
    rows = take_rows(study.table, test)
    if isinstance(model, FairRegressor):
        return model.predict(rows)
    favourable = position(outcome.favourable, list(model.classes_))
    return np.zeros(len(test)) if favourable is None else model.predict_proba(rows)[:, favourable].clip(0, 1)


def _scores(
    outcome: Outcome, y: np.ndarray, predicted: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    options: dict[str, Any] = {"baseline": 0, "sample_weight": weights}
    if outcome.numeric:
        spread = mean((y - mean(y, weights)) ** 2, weights)
        return {
            "accuracy": 1 - mean((y - predicted) ** 2, weights) / spread if spread else np.nan,
            "parity_gap": metrics.parity_gap(predicted, codes, **options),
            "calibration": np.nan,
        }
    return {
        "accuracy": mean((predicted >= 0.5) == y, weights),
        "parity_gap": metrics.parity_gap(predicted >= 0.5, codes, **options),
        "calibration": metrics.calibration_score(y, predicted, codes, **options),
    }


def _unbeaten(entry: dict[str, Any], entries: list[dict[str, Any]], cost: str) -> bool:
    """No other set is at least as good on both accuracy and this cost, and better on one."""
    own, *rivals = (np.array([other["accuracy"], -abs(other[cost])]) for other in (entry, *entries))
    return bool(np.isfinite(own).all()) and not any(
        (rival >= own).all() and (rival > own).any() for rival in rivals
    )
