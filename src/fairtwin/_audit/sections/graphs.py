"""The same gap under other graphs, side by side."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
from sklearn.base import clone

from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._audit.sections.gaps import Gap
from fairtwin._audit.sections.pay import Remedy
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, Phrase, diverted
from fairtwin._graph.graph import CausalGraph
from fairtwin._options.option import as_list

MOST_GRAPHS = 4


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
        gaps = {name: Gap(study, gap.outcome) for name, study in rivals.items()}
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
