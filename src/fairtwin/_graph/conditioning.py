"""What each variable is conditioned on, and in which world each of those inputs is read.

A parent causes the variable, so the twin's line reads the parent's twin, unless the edge is accepted.
A district member or a sibling only tells about the variable's noise, which both worlds share, so it must
tell the same in both lines. Its twin and its parents' twins do that if it is fully adapted. Otherwise
only its observed rank does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fairtwin._errors import FairtwinError
from fairtwin._graph.roles import Roles

_MOST_EXTRAS = 24  # Inputs that a variable takes on from its parents' own parents.

SiblingChoice = Callable[[str, Sequence[str]], Sequence[str]]


@dataclass(frozen=True)
class Step:
    """One variable's inputs, protected columns among them."""

    variable: str
    twins: tuple[str, ...] = ()  # Read as adapted in the twin's line.
    observed: tuple[str, ...] = ()  # Read as observed in both lines.
    ranks: tuple[str, ...] = ()  # Enter by their observed conditional quantile.
    moves: bool = True  # False for a variable that is modelled only for its rank.
    formula: str | None = None  # A derived column is computed, not modelled.
    equals: tuple[str, ...] = ()  # The inputs whose very value it often has.

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(sorted({*self.twins, *self.observed, *self.ranks}))


@dataclass(frozen=True)
class _Inputs:
    twins: frozenset[str] = frozenset()
    observed: frozenset[str] = frozenset()
    ranks: frozenset[str] = frozenset()

    def __or__(self, other: "_Inputs") -> "_Inputs":
        return _Inputs(self.twins | other.twins, self.observed | other.observed, self.ranks | other.ranks)

    @property
    def values(self) -> frozenset[str]:
        return self.twins | self.observed

    def admits(self, other: "_Inputs") -> bool:
        """Tell whether `other` would read no column in a second way, which would blur the two worlds."""
        twins, observed, ranks = (
            other.twins - self.twins,
            other.observed - self.observed,
            other.ranks - self.ranks,
        )
        return not (
            twins & self.observed
            or observed & self.twins
            or (twins | observed) & self.ranks
            or ranks & self.values
        )


def plan_steps(roles: Roles, choose_siblings: SiblingChoice | None) -> list[Step]:
    """Return the steps in order. Without `choose_siblings`, siblings are adapted independently."""
    needs: dict[str, _Inputs] = {}
    steps: dict[str, Step] = {}
    for name in roles.adapted:
        if name in roles.derived:
            own = _values(roles, roles.parents[name])
            steps[name] = _step(name, own, formula=roles.derived[name].text)
            continue
        inputs = needs[name] = _from_graph(roles, name)
        if choose_siblings is not None:
            earlier = [other for other in needs if other not in (name, roles.outcome)]
            inputs = _with_siblings(roles, name, inputs, earlier, needs, choose_siblings)
        steps[name] = _step(name, inputs)
    for name in {name for step in steps.values() for name in step.ranks} - steps.keys():
        members = roles.district(name)
        given = {*members, *(parent for member in (name, *members) for parent in roles.parents[member])}
        steps[name] = Step(name, observed=tuple(sorted(given)), moves=False)
    for step in steps.values():
        if roles.outcome in step.inputs:
            raise FairtwinError(
                f"The twin of {step.variable!r} would need the outcome {roles.outcome!r}, which new rows "
                f"don't have. Remove {step.variable!r} or its link to the outcome from the graph, or make it "
                "resolving."
            )
    return [steps[name] for name in roles.order if name in steps]


def _step(name: str, inputs: _Inputs, formula: str | None = None) -> Step:
    twins, observed, ranks = (tuple(sorted(part)) for part in (inputs.twins, inputs.observed, inputs.ranks))
    return Step(name, twins, observed, ranks, formula=formula)


def _values(roles: Roles, names: Sequence[str]) -> _Inputs:
    twins = frozenset(roles.changed.intersection(names))
    return _Inputs(twins, frozenset(names) - twins)


def _has_accepted_edge(roles: Roles, name: str) -> bool:
    return any(parent in roles.changed and (parent, name) in roles.accepted for parent in roles.parents[name])


def _from_graph(roles: Roles, name: str) -> _Inputs:
    """Return a variable's parents, its district and what that district needs."""
    accepted = [parent for parent in roles.parents[name] if (parent, name) in roles.accepted]
    causes = [parent for parent in roles.parents[name] if parent not in accepted]
    inputs = _values(roles, causes) | _Inputs(observed=frozenset(accepted))
    members = roles.district(name)
    for member in members:
        parents = roles.parents[member]
        if member in roles.protected:
            inputs |= _Inputs(observed=frozenset((member, *parents)) - inputs.twins)
            continue
        by_value = _values(roles, (member, *parents))
        whole = member not in roles.resolving and not _has_accepted_edge(roles, member)
        if whole and not (by_value.twins & inputs.observed or by_value.observed & inputs.twins):
            inputs |= by_value
        elif inputs.values >= {member, *parents}:
            # Its rank is then a function of the other inputs, unless they are read just as it reads them.
            own = frozenset(parent for parent in parents if (parent, member) in roles.accepted)
            if not (by_value.twins - own <= inputs.twins and own <= inputs.observed):
                raise roles.unidentified(member, name)
        else:
            inputs |= _Inputs(ranks=frozenset([member]))
    return inputs


def _with_siblings(
    roles: Roles,
    name: str,
    inputs: _Inputs,
    earlier: Sequence[str],
    needs: dict[str, _Inputs],
    choose: SiblingChoice,
) -> _Inputs:
    known = [other for other in earlier if other in inputs.values]
    others = [other for other in earlier if other not in inputs.values and other not in inputs.ranks]
    room = len(inputs.values) + _MOST_EXTRAS
    for sibling in (*choose(name, others), *reversed(known)):
        by_value = needs[sibling] | _Inputs(twins=frozenset([sibling]))
        if inputs.admits(by_value) and not _has_accepted_edge(roles, sibling):
            if sibling not in known or len((inputs | by_value).values) <= room:
                inputs |= by_value
        elif sibling not in inputs.values:
            inputs |= _Inputs(ranks=frozenset([sibling]))
    return inputs
