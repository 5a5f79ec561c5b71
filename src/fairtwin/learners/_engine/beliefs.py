"""The effects that a regression expects before it sees the rows.

Marginal likelihood alone drops every effect that a small table cannot prove, and the many small
under-corrections add up to a gap. An expected effect is instead shrunk as by a spike-and-slab prior,
which believes weak signs of it in few rows and still discards it when many rows show none.
"""

from typing import NamedTuple

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.terms import Block

_CERTAIN = 30.0


class Belief(NamedTuple):
    variance: float = 0.0  # Of the effect if there is one, in units of the noise's variance.
    log_odds: float = 0.0  # That there is one.


def location_belief(problem: Problem, block: Block, departs: bool) -> Belief:
    """Expect the effects that the graph names, and allow for a small one of the group that it leaves out."""
    if block.kind == "intercept":
        size, log_odds = (0.25, _CERTAIN) if problem.group_is_cause else (0.03, 0.0)
        return Belief(size * problem.group_matters, log_odds)
    if departs or block.inputs[0] not in problem.causes:
        return Belief()
    return {"line": Belief(0.02, _CERTAIN), "hinges": Belief(0.05, 0.0)}.get(block.kind, Belief())


def tied_belief(problem: Problem, block: Block, departs: bool) -> Belief:
    """Also expect the group to change how the inputs act.

    With enough rows, the noise that this lets in is small beside that of a tied variable's draws.
    """
    if departs and block.kind in ("line", "hinges"):
        return Belief(0.05 * problem.trust * min(len(problem.values) / 2000, 1.0) ** 2, _CERTAIN)
    return location_belief(problem, block, departs)


def spread_belief(problem: Problem, block: Block, departs: bool) -> Belief:
    """Expect a group that moves a variable to change its spread too, by a quarter or so."""
    return Belief(0.1 * problem.trust, 1.5) if block.kind == "intercept" else Belief()
