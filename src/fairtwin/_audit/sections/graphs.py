"""The same gap under other graphs, side by side, and the same flips under other orders."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
from sklearn.base import clone

from fairtwin._adaptation.adapter import fit_cohort
from fairtwin._adaptation.cohort import over_draws
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._audit.sections.gaps import Gap
from fairtwin._audit.sections.pay import Remedy
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, Phrase, diverted
from fairtwin._graph.graph import CausalGraph
from fairtwin._options.option import as_list
from fairtwin._table.frames import Frame, take_rows

MOST_GRAPHS = 4
_ORDER_ROWS, _ORDER_DRAWS = 5_000, 8


def rivals_of(compare: Any, study: Study) -> dict[str, Study]:
    """Check each other graph against the table."""
    if isinstance(compare, list | tuple | None):
        compare = {f"Graph {number}": one for number, one in enumerate(compare or (), start=2)}
    if not isinstance(compare, Mapping) or len(compare) > MOST_GRAPHS:
        raise FairtwinError(
            Phrase("{compare} must be a list of up to {} other graphs, or a dict of them.", MOST_GRAPHS)
        )
    rivals = {}
    for name, given in compare.items():
        try:
            adapter = (
                clone(given) if isinstance(given, FairAdapter) else _with_graph(study, CausalGraph(given))
            )
            with diverted():
                rivals[str(name)] = other = Study(
                    adapter, study.table, study.sample_weight, study.clusters.column
                )
            if (other.schema.outcome, other.schema.labels()) != (study.schema.outcome, study.schema.labels()):
                raise FairtwinError("It must have the audit's own groups, baseline and outcome.")
        except FairtwinError as error:
            raise FairtwinError(Phrase("The graph {!r} cannot be compared. {}", str(name), error)) from None
    return rivals


def _with_graph(study: Study, graph: CausalGraph) -> FairAdapter:
    """The adapter's own options, but for those that name what the other graph lacks."""
    adapter, directed = study.adapter, graph.to_networkx()
    reached = set().union(
        *(nx.descendants(directed, one) for one in study.schema.protected if one in directed)
    )

    def applies(item: Any) -> bool:
        if isinstance(item, str) and item in study.schema.columns:
            return item in reached
        edges = CausalGraph(item).edges if isinstance(item, str) else [item]
        return all(directed.has_edge(*edge) for edge in edges)

    changes: dict[str, Any] = {"graph": graph, "resolving": list(filter(applies, as_list(adapter.resolving)))}
    for option in ("kinds", "missing_codes", "learner"):
        if isinstance(by_column := getattr(adapter, option), Mapping):
            named = {*graph.variables, *(adapter.derived or ())}
            changes[option] = {name: value for name, value in by_column.items() if name in named}
    return clone(adapter).set_params(**changes)


def compare_graphs(gap: Gap, cost: Any, rivals: dict[str, Study]) -> list[dict[str, Any]]:
    """The audit's own graph comes first, with its `cost` if it has one."""
    with diverted():  # They would mostly be the first fit's again.
        gaps = {name: Gap(study.among(gap.study.weights > 0), gap.outcome) for name, study in rivals.items()}
    return [
        {
            "name": name,
            "graph": str(one.study.adapter.graph_),
            "resolving": one.study.plan.resolving,
            "background": one.causes.background,
            "mediators": one.causes.mediators,
            "parts": one.parts,
            "cost_interval": cost and (cost if one is gap else Remedy.of(one).cost),
        }
        for name, one in [("This audit", gap), *gaps.items()]
    ]


def flips_by_order(study: Study, select: Callable[[Frame], np.ndarray], flips: float) -> list[float] | None:
    """Return the least and the most flips over a few orders of the features that the graph leaves unordered.

    Such features are adapted one given another. A group's twins hardly depend on that, but a person's do.
    """
    directed, plan = study.graph.to_networkx(), study.plan
    free = [name for name in study.adapted if name != plan.outcome and name not in plan.derived]
    ordered = all(nx.has_path(directed, *pair) for pair in pairwise(free))
    if ordered or not study.fitted_here or study.adapter.siblings != "joint":
        return None
    rows = np.flatnonzero(study.weights)
    rows = rows[np.argsort(study.cohort.people.keys[rows], kind="stable")[:_ORDER_ROWS]]
    table, others = take_rows(study.table, rows), study.other_weights[rows]

    def flipped(order: list[str]) -> float:
        places = {name: place for place, name in enumerate(order)}
        chain = nx.lexicographical_topological_sort(directed, key=lambda name: places.get(name, -1))
        graph = nx.compose(directed, nx.DiGraph(pairwise(name for name in chain if name in places)))
        hidden = nx.compose(nx.empty_graph(graph), nx.Graph(study.graph.confounded))
        matrices = (nx.to_pandas_adjacency(part, list(graph), int) for part in (graph, hidden))
        adapter = clone(study.adapter).set_params(graph=CausalGraph.from_adjacency(*matrices))
        cohort = fit_cohort(adapter, table, None, study.weights[rows])
        chance = over_draws(cohort, lambda twins: select(cohort.decode(twins)), _ORDER_DRAWS)
        return np.average(np.abs(chance - select(table)), weights=others)

    orders = dict.fromkeys(map(tuple, (free, free[::-1], free[len(free) // 2 :] + free[: len(free) // 2])))
    try:
        with diverted():
            found = np.array([flipped(list(order)) for order in orders])
    except FairtwinError:  # Another order is not identified, or the sample is too small.
        return None
    return np.clip(flips + np.array([found.min(), found.max()]) - found[0], 0, 1).tolist()
