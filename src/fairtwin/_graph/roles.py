"""From a graph and its roles: which variables move, in what order, and whether twins are identified."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import Any

from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._graph.formula import Formula
from fairtwin._graph.graph import CausalGraph
from fairtwin._graph.parser import parse_edge


class Roles:
    """A checked graph with its roles.

    Attributes
    ----------
    order : every variable; non-descendants first, the outcome as late as it can be, and otherwise by name,
        so that the order does not depend on how the graph was typed.
    adapted : the variables that move, in that order.
    kept : the reason why each other variable, but the protected ones, stays.
    """

    def __init__(
        self,
        graph: CausalGraph,
        protected: Sequence[str],
        outcome: str | None,
        resolving: Iterable[Any],
        derived: Mapping[str, Formula],
    ):
        self.protected, self.outcome, self.derived = tuple(protected), outcome, derived
        self.parents = _with_formulas(graph, derived)
        self._confounded = [pair for pair in graph.confounded if not derived.keys() & pair]
        causal_order = self._causal_order()
        for name in self.protected:
            self._require(name, "The protected column")
        if outcome is not None:
            self._require(outcome, "The outcome")
        if clash := {outcome, *derived} & set(protected):
            raise FairtwinError(f"{listing(clash)} cannot be protected and also the outcome or derived.")
        self.declared, self.accepted = self._read_resolving(resolving)
        reached = set(protected)
        for name in causal_order:
            if not reached.isdisjoint(self.parents[name]):
                reached.add(name)
        self.descendants = frozenset(reached - set(protected))
        self._sort_out(sorted(self.parents))
        self._require_identified()

    def reordered(self, precedence: Sequence[str]) -> "Roles":
        """Return these roles with the choices that the graph leaves made by `precedence`, not by name."""
        roles = copy(self)
        Roles._sort_out(roles, precedence)
        return roles

    @cached_property
    def ancestors(self) -> dict[str, frozenset[str]]:
        found: dict[str, frozenset[str]] = {}
        for name in self.order:
            found[name] = frozenset(self.parents[name]).union(*map(found.__getitem__, self.parents[name]))
        return found

    @cached_property
    def directed(self) -> Any:
        """The edges, for NetworkX. Most fits need neither this nor `hidden`, and so spare its import."""
        import networkx as nx

        return nx.DiGraph(self.parents).reverse()

    @cached_property
    def hidden(self) -> Any:
        import networkx as nx

        return nx.Graph(self._confounded)

    def _causal_order(self) -> list[str]:
        try:
            return list(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            raise FairtwinError(
                f"With the derived columns the graph has a cycle: {' -> '.join(error.args[1])}. "
                "Derive a column only from columns that come before it."
            ) from None

    def _preferred_order(self, precedence: Sequence[str]) -> tuple[str, ...]:
        keys = {
            name: (name in self.descendants, name not in self.derived, name == self.outcome, place)
            for place, name in enumerate(precedence)
        }
        sorter, order = TopologicalSorter(self.parents), []
        ready: list[tuple[Any, str]] = []
        sorter.prepare()
        while sorter.is_active():
            for name in sorter.get_ready():
                heappush(ready, (keys[name], name))
            order.append(heappop(ready)[1])
            sorter.done(order[-1])
        return tuple(order)

    def _require(self, name: object, role: str) -> None:
        if not isinstance(name, str) or name not in self.parents:
            hint = suggestion(name, self.parents) or " Add it to the graph."
            raise FairtwinError(f"{role} {name!r} is not in the graph.{hint}")

    def _read_resolving(self, items: Iterable[Any]) -> tuple[set[str], set[tuple[str, str]]]:
        variables, edges = set(), set()
        for item in items:
            if isinstance(item, str) and (item in self.parents or not ("->" in item or "<-" in item)):
                self._require(item, "The resolving variable")
                variables.add(item)
                continue
            edge = parse_edge(item) if isinstance(item, str) else item
            if not isinstance(edge, tuple | list) or len(edge) != 2:
                raise FairtwinError(f"resolving takes variables and edges such as 'a -> b', not {item!r}.")
            for end in edge:
                self._require(end, "In a resolving edge,")
            if edge[0] not in self.parents[edge[1]]:
                raise FairtwinError(f"The resolving edge {edge[0]} -> {edge[1]} is not in the graph.")
            edges.add((edge[0], edge[1]))
        targets = variables | {child for _, child in edges}
        if clash := targets & {*self.protected, *self.derived}:
            advice = (
                "A derived column follows its inputs, so name those"
                if clash & self.derived.keys()
                else "Remove it; an edge is written 'a -> b'"
            )
            raise FairtwinError(
                f"{listing(clash)} is protected or derived, and cannot be resolving. {advice}."
            )
        return variables, edges

    def _sort_out(self, precedence: Sequence[str]) -> None:
        self.order = self._preferred_order(precedence)
        self.changed = set(self.protected)  # The variables whose twin may differ.
        self.kept: dict[str, str] = {}
        resolving = []
        for name in self.order:
            if name in self.protected:
                continue
            changed = [parent for parent in self.parents[name] if parent in self.changed]
            if name not in self.descendants:
                self.kept[name] = "it is not a descendant of the protected attribute"
            elif name in self.declared:
                self.kept[name] = "it is resolving"
                resolving.append(name)
            elif not changed:
                self.kept[name] = "the protected attribute reaches it only through resolving variables"
            elif all((parent, name) in self.accepted for parent in changed):
                self.kept[name] = "it is resolving: every edge that would change it is accepted"
                resolving.append(name)
            else:
                self.changed.add(name)
        self.resolving = tuple(resolving)
        self.adapted = tuple(
            name for name in self.order if name in self.changed and name not in self.protected
        )

    def _require_identified(self) -> None:
        for name in (*self.protected, *self.resolving):
            for child in sorted(self._joined(name, self.order) - set(self.protected)):
                if name in self.parents[child]:
                    raise self.unidentified(name, child)

    def unidentified(self, parent: str, child: str) -> FairtwinError:
        """Return the error for a child whose noise is confounded with its parent's."""
        import networkx as nx

        path = " <-> ".join(nx.shortest_path(self.hidden, parent, child))
        return FairtwinError(
            f"The twin is not identified: {parent!r} causes {child!r}, and hidden confounding also joins "
            f"them along {path}. Measure a confounder on that path and add it to the graph, or remove an "
            "edge."
        )

    def district(self, name: str) -> list[str]:
        """Return the variables before `name` that share hidden causes with it, or with those that do."""
        before = self.order[: self.order.index(name) + 1]
        members = self._joined(name, before)
        return [other for other in before[:-1] if other in members]

    def _joined(self, name: str, among: Sequence[str]) -> set[str]:
        """Return those of the variables that a path of hidden causes, within them, joins to `name`."""
        if not self._confounded or name not in self.hidden:
            return set()
        import networkx as nx

        return nx.node_connected_component(self.hidden.subgraph(among), name)


def _with_formulas(graph: CausalGraph, derived: Mapping[str, Formula]) -> dict[str, tuple[str, ...]]:
    """Return each variable's parents, with a derived column's inputs as its only ones."""
    parents = {name: graph.parents(name) for name in graph.variables}
    parents |= {source: () for one in derived.values() for source in one.columns if source not in parents}
    parents |= {name: tuple(formula.columns) for name, formula in derived.items()}
    return {name: tuple(sorted(set(found))) for name, found in parents.items()}
