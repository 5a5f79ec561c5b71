"""The outcome's gap: its size, its parts, and what adaptation leaves of it."""

from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from fairtwin._audit.outcome import Outcome, no_amount
from fairtwin._audit.sections.record import graph_and_plan
from fairtwin._audit.split import Causes
from fairtwin._audit.study import Study
from fairtwin._errors import place
from fairtwin._stats.design import Design
from fairtwin._stats.estimates import Estimate, Figure, difference, share_difference
from fairtwin._stats.regression import Regression, odds_ratios
from fairtwin._stats.strays import stray_inputs, strays
from fairtwin._table.weights import mean


class Gap:
    """The estimates of one outcome's gap, made once, so that every section gives the same answer."""

    def __init__(self, study: Study, outcome: Outcome) -> None:
        self.study, self.outcome, self.y = study, outcome, outcome.values(study.before)
        self.causes = Causes.of(study, outcome.name, self.y)
        self.strays = self._strays()
        self.steady = np.where(
            self.strays, np.nan, self.y
        )  # The outcome wherever like is compared with like.
        self.split = self.causes.split(study, self.steady)
        self.kept = [name for name in self.causes.mediators if name not in study.plan.adapted]

    def _strays(self) -> np.ndarray:
        study, found = self.study, np.zeros(len(self.y), bool)
        used = np.isfinite(self.y) & (study.weights > 0)
        y, columns = (
            self.y[used],
            [study.column(n).take(used) for n in (*self.causes.background, *self.causes.mediators)],
        )
        found[used] = stray_inputs((one.values for one in columns if not one.nominal), len(y))
        if self.outcome.numeric and len(y):
            fit = Regression(Design.plain(columns, len(y)), np.ones(len(y)), study.codes[used])
            found[used] |= strays(y, fit, logs=no_amount(self.outcome.name, y) is None)
        return found

    @cached_property
    def parts(self) -> dict[str, Any] | None:
        parts = self.split.parts()
        return parts and parts | {"total": self.between(self.steady, self.study.other_weights)}

    def between(self, values: np.ndarray, weights: np.ndarray, comparisons: int = 1) -> Estimate:
        """The baseline's mean less that under these weights."""
        compare = difference if self.outcome.numeric else share_difference
        return compare(values, self.study.baseline_weights, weights, self.study.sampling.among(comparisons))

    @cached_property
    def usual(self) -> Regression:
        """The regression that a reader expects, on the split's rows. Ordered levels count as levels."""
        schema, (_, codes, weights, _) = self.study.schema, self.split.sample
        columns = [
            one._replace(nominal=bool(schema.columns[name].levels))
            for name, one in self.split.columns.items()
        ]
        return Regression(Design.plain(columns, len(codes)), weights, codes)

    @cached_property
    def removed(self) -> Figure | None:
        """The part of the gap that twins remove, if that is the gap between people alike in what they keep.

        It isn't if a kept variable follows an adapted one, or if the graph denies a direct effect.
        """
        plan, graph, name = self.study.plan, self.study.graph.to_networkx(), self.outcome.name
        is_that_gap = (
            name in plan.adapted
            and (name in plan.derived or all(graph.has_edge(one, name) for one in plan.protected))
            and not (plan.resolving_edges or self.study.cohort.fitted.walk.ranks)
            and not any(nx.ancestors(graph, one).intersection(plan.adapted) for one in self.kept)
        )
        return self.split.left(self.kept) if self.parts and is_that_gap else None


def outcome_gaps(gap: Gap) -> dict[str, Any]:
    study, outcome, before = gap.study, gap.outcome, gap.y
    after, present = outcome.values(study.after), np.unique(gap.split.sample.codes)
    pooled = _regressions(gap, np.minimum(gap.split.sample.codes, 1))
    apart = pooled if present.max(initial=0) < 2 else _regressions(gap, gap.split.sample.codes)
    groups = []
    for code, (head, weights) in enumerate(study.groups()):
        entry = {**head, "mean": mean(before, weights), "mean_after": mean(after, weights)}
        entry |= dict.fromkeys(
            ("gap", "gap_adjusted", "gap_after", "gap_without_strays", "parts", "regression")
        )
        if code:
            entry["gap"], entry["gap_after"] = gap.between(before, weights), gap.between(after, weights)
            entry["gap_adjusted"] = gap.between(gap.steady, weights, len(present) - 1)
            entry["regression"] = apart.get(code)
            entry["gap_without_strays"] = gap.between(gap.steady, weights)
            parts = gap.split.parts(code, len(present) - 1)
            entry["parts"] = parts and parts | {"total": entry["gap_without_strays"]}
        groups.append(entry)
    steady_after = gap.between(np.where(gap.strays, np.nan, after), study.other_weights)
    return {
        "variable": outcome.name,
        "measure": "mean" if outcome.numeric else "share",
        "time_unit": outcome.time_unit,
        "favourable": outcome.favourable,
        "favourable_assumed": outcome.assumed,
        "missing_rows": (np.isnan(before) & (study.codes >= 0)).sum(),
        "baseline_mean": mean(before, study.baseline_weights),
        "others_mean": mean(before, study.other_weights),
        "gap": gap.between(before, study.other_weights),
        "gap_after": gap.between(after, study.other_weights),
        "gap_without_strays": gap.between(gap.steady, study.other_weights),
        "strays": [{"row": row + 1, "place": place(study.table, row)} for row in np.flatnonzero(gap.strays)],
        **gap.causes._asdict(),
        "confounded": any(outcome.name in pair for pair in study.graph.confounded),
        "parts": gap.parts,
        "regression": pooled.get(1),
        "remaining": gap.parts and _reasons(gap, steady_after.value, gap.parts["spurious"].value),
        "groups": groups,
    }


def _regressions(gap: Gap, codes: np.ndarray) -> dict[int, Estimate]:
    """By code: an amount's adjusted gap, or a share's odds ratio."""
    if not gap.parts:
        return {}
    y, _, weights, sampling = gap.split.sample
    if not gap.outcome.numeric:
        return dict(enumerate(odds_ratios(gap.usual.design, y > y.min(), weights, codes, sampling), start=1))
    fit = gap.usual.among(codes)
    return {code: fit.effect(y, code, sampling)[0].times(-1) for code in range(1, codes.max() + 1)}


def _reasons(gap: Gap, gap_after: float, spurious: float) -> dict[str, float]:
    """Twins keep their background, and so the spurious part. What else is left needs another reason."""
    rest, graph = gap_after - spurious, graph_and_plan(gap.study)
    if not accepted_on_the_way(graph, gap.outcome.name):
        resolving = 0.0
    else:
        resolving = rest if gap.removed is None else (gap.split.left(()) - gap.removed).value
    return {"background": spurious, "resolving": resolving, "unexplained": rest - resolving}


def accepted_on_the_way(graph: dict[str, Any], outcome: str) -> list[str]:
    """Name the resolving variables and edges of `graph_and_plan` that can carry a gap to the outcome."""
    directed = nx.DiGraph(list(graph["edges"]))
    directed.add_nodes_from([outcome, *graph["protected"]])
    causes = {outcome, *nx.ancestors(directed, outcome)}
    reached = {*graph["protected"]}.union(*(nx.descendants(directed, name) for name in graph["protected"]))
    edges = [f"{a} → {b}" for a, b in graph["resolving_edges"] if a in reached and b in causes]
    return [*(name for name in graph["resolving"] if name in causes), *edges]
