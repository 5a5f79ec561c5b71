from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtwin import CausalGraph, FairtwinError
from fairtwin._graph.conditioning import Step, plan_steps
from fairtwin._graph.formula import Formula
from fairtwin._graph.roles import Roles


def steps(graph, resolving=(), outcome=None, derived=None, protected=("A",), joint=False):
    formulas = {name: Formula(text) for name, text in (derived or {}).items()}
    roles = Roles(CausalGraph(graph), protected, outcome, resolving, formulas)
    return plan_steps(roles, (lambda _, candidates: candidates) if joint else None)


def test_parents_that_move_are_read_as_twins_unless_the_edge_is_accepted():
    assert steps("{A Z} -> M -> X; A -> X", ["A -> X"]) == [
        Step("M", twins=("A",), observed=("Z",)),
        Step("X", twins=("M",), observed=("A",)),
    ]


def test_a_district_brings_its_members_and_their_parents():
    assert steps("A -> M -> {P X}; Z -> P; P <-> X")[-1] == Step("X", twins=("M", "P"), observed=("Z",))


def test_the_protected_attribute_in_a_district_is_read_as_observed():
    assert steps("A -> M -> X; A <-> X")[-1] == Step("X", twins=("M",), observed=("A",))


def test_a_resolver_in_a_district_is_modelled_for_its_rank():
    assert steps("A -> {M R}; M -> X; R <-> X", ["R"])[1:] == [
        Step("R", observed=("A",), moves=False),
        Step("X", twins=("M",), ranks=("R",)),
    ]


def test_a_sibling_brings_its_parents():
    assert steps("A -> {P X}; Z -> P", joint=True)[-1] == Step("X", twins=("A", "P"), observed=("Z",))


def test_a_sibling_with_an_accepted_edge_enters_by_its_rank():
    assert steps("A -> {M P X}; M -> P", ["A -> P"], joint=True)[-1] == Step("X", ("A", "M"), ranks=("P",))


def test_the_outcome_comes_last_and_is_no_sibling():
    found = steps("A -> {B X}", outcome="B", joint=True)
    assert found == [Step("X", twins=("A",)), Step("B", twins=("A", "X"))]


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ("A -> X; A <-> X", {}, "not identified.*A <-> X"),
        ("A -> X; A <-> Z <-> X", {}, "not identified.*A <-> Z <-> X"),
        ("U [latent]; U -> {A X}; A -> X", {}, "not identified.*A <-> X"),
        ("A -> {R X}; R -> X; R <-> X", {"resolving": ["R"]}, "not identified.*R <-> X"),
        ("A -> {M X}; M -> X; M <-> X", {"resolving": ["M -> X"]}, "not identified.*M <-> X"),
        ("A -> Y -> X", {"outcome": "Y"}, "'X' would need the outcome 'Y'"),
        ("{A Y} -> X", {"outcome": "Y"}, "'X' would need the outcome 'Y'"),
        ("A -> X; Y <-> X", {"outcome": "Y"}, "'X' would need the outcome 'Y'"),
        ("A -> Y", {"outcome": "Y", "derived": {"X": "2 * Y"}}, "'X' would need the outcome 'Y'"),
        ("a -> X", {}, "protected column 'A' is not in the graph. Did you mean 'a'"),
        ("A -> income", {"outcome": "incme"}, "Did you mean 'income'"),
        ("A -> hours", {"resolving": ["hour"]}, "Did you mean 'hours'"),
        ("A -> hours", {"resolving": ["A -> hour"]}, "Did you mean 'hours'"),
        ("A -> M -> X", {"resolving": ["A -> X"]}, "edge A -> X is not in the graph"),
        ("A -> M -> X", {"resolving": ["A -> M -> X"]}, "not one directed edge"),
        ("A -> X", {"resolving": [3]}, "takes variables and edges"),
        ("A -> X", {"resolving": ("A", "X")}, "cannot be resolving.*an edge is written"),
        ("A -> X", {"outcome": "A"}, "cannot be protected and also the outcome"),
        ("A -> X", {"derived": {"D": "X"}, "resolving": ["D"]}, "follows its inputs"),
        ("A -> D -> X", {"derived": {"D": "X + 1"}}, "cycle: (D -> X -> D|X -> D -> X)"),
    ],
)
def test_impossible_plans_are_explained(graph, options, message):
    with pytest.raises(FairtwinError, match=message):
        steps(graph, **options)


NAMES = "ZAMBRX"
PAIRS = list(combinations(NAMES, 2))


@given(
    st.sets(st.sampled_from(PAIRS), min_size=4),
    st.sets(st.sampled_from(PAIRS), max_size=2),
    st.sets(st.sampled_from("MBR"), max_size=1),
    st.sets(st.sampled_from(PAIRS[5:]), max_size=2),
    st.booleans(),
)
def test_any_plan_moves_what_an_open_path_reaches_and_reads_only_what_is_ready(
    edges, confounded, resolving, accepted, joint
):
    text = [*NAMES, *(f"{a} -> {b}" for a, b in edges), *(f"{a} <-> {b}" for a, b in confounded)]
    try:
        found = steps("; ".join(text), [*resolving, *(accepted & edges)], joint=joint)
    except FairtwinError:
        assert confounded
        return
    open_paths = nx.DiGraph([edge for edge in edges - accepted if edge[1] not in resolving])
    open_paths.add_node("A")
    moved, modelled = {"A"}, set()
    for step in found:
        assert moved.issuperset(step.twins)
        assert modelled.issuperset(step.ranks)
        assert not set(step.twins) & set(step.observed)
        modelled.add(step.variable)
        if step.moves:
            assert {a for a, b in open_paths.in_edges(step.variable)} & moved <= set(step.twins)
            moved.add(step.variable)
    assert moved - {"A"} == nx.descendants(open_paths, "A")
