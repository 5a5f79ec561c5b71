"""The graph as a user builds it: columns in steps, each of which may affect all later ones."""

from collections.abc import Collection, Iterable
from types import SimpleNamespace
from typing import NamedTuple

from fairtwin._app.jobs import Answers
from fairtwin._graph.conditioning import plan_steps
from fairtwin._graph.described import roles
from fairtwin._graph.graph import CausalGraph
from fairtwin._graph.roles import Roles
from fairtwin._reports.layout import Layout
from fairtwin._reports.wording import joined, quoted
from fairtwin._table.labels import natural

Tiers = list[list[str]]


def naturally(levels: Iterable[str]) -> list[str]:
    """Sort as people do: grade 9 comes before grade 10."""
    return sorted(levels, key=lambda level: natural(level.casefold()))


def without(tiers: Tiers, names: Collection[str | None]) -> Tiers:
    return [kept for tier in tiers if (kept := [name for name in tier if name not in names])]


def placed(tiers: Tiers, name: str, slot: int) -> Tiers:
    """Move a column to a slot: 1, 3, 5 and so on are the steps, and even ones are new steps between them."""
    slots: Tiers = [[] for _ in range(2 * len(tiers) + 1)]
    slots[1::2] = [[other for other in tier if other != name] for tier in tiers]
    slots[min(max(slot, 0), len(slots) - 1)].append(name)
    return without(slots, ())


def moved(tiers: Tiers, name: str, where: str, outcome: str | None) -> Tiers:
    """`where` is a slot's number, "earlier", "later", "in" or "out"."""
    if where == "out":
        return without(tiers, [name])
    if where.isdecimal():
        return placed(tiers, name, int(where))
    at = next((at for at, tier in enumerate(tiers) if name in tier), None)
    if at is None:  # It joins the last step before the outcome, unless that is the group's own.
        last = len(tiers) - 1 - (outcome in tiers[-1])
        return placed(tiers, name, 2 * last + 1 + (last == 0))
    # A column first leaves its step for one of its own, and then joins the next, so any order can be reached.
    return placed(tiers, name, 2 * at + 1 + (1 if where == "later" else -1) * (1 if tiers[at][1:] else 2))


class Picture(NamedTuple):
    """What a graph will do, for the page to draw and to say."""

    role_of: dict[str, str]
    affected: Collection[str]  # The columns that the group may affect.
    layout: Layout | None  # None if it is too large to draw.
    sentences: list[str]


def graph_of(answers: Answers) -> CausalGraph:
    return CausalGraph(answers["graph"]) if answers.get("graph") else CausalGraph.from_tiers(answers["tiers"])


def picture(answers: Answers) -> Picture:
    """Raises `FairtwinError` if the graph cannot be used."""
    graph, outcome = graph_of(answers), answers.get("outcome")
    found = Roles(graph, [answers["protected"]], outcome, answers["resolving"], {})
    plan_steps(found, None)
    layout = Layout(roles(graph, SimpleNamespace(**vars(found), resolving_edges=found.accepted)))
    sentences = _sentences(found, quoted(answers["protected"]), quoted(answers["baseline"]))
    return Picture(layout.roles, found.descendants, layout.arrange(), sentences)


def _sentences(found: Roles, group: str, baseline: str) -> list[str]:
    unaffected = [name for name in found.kept if name not in found.descendants]
    sheltered = [name for name in found.kept if name in found.descendants and name not in found.resolving]
    reasons = {
        f"may differ, because {group} may affect {{}}": found.adapted,
        "will stay, because you accept {} as a reason for a difference": found.resolving,
        f"will stay, because {group} affects {{}} only through accepted reasons": sheltered,
        f"will stay, because {group} does not affect {{}}": unaffected,
    }
    return [
        f"In each person’s twin, {group} is {baseline}.",
        *(
            f"{joined(map(quoted, names), 8)} {('them' if names[1:] else 'it').join(why.rsplit('{}', 1))}."
            for why, names in reasons.items()
            if names
        ),
        *([] if found.adapted else [f"Nothing else would change. Put what {group} may affect after it."]),
    ]
