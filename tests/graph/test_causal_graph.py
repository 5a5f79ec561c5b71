import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtwin import CausalGraph, FairtwinError

CHAIN = CausalGraph("a -> b -> c")
MATRIX = pd.DataFrame([[0, 1, 0], [0, 0, 1], [0, 0, 0]], index=list("abc"), columns=list("abc"))


def test_every_source_gives_the_same_graph(tmp_path):
    path = tmp_path / "chain.dag"
    path.write_bytes(b"\xef\xbb\xbfa -> b\r\nb -> c\r\n")
    pairs = [("b", "c"), ("a", "b")]
    sources = [path, pairs, np.array(pairs), nx.DiGraph(pairs), MATRIX, MATRIX.iloc[::-1], MATRIX > 0, CHAIN]
    for source in sources:
        graph = CausalGraph(source)
        assert (graph, hash(graph), repr(graph)) == (CHAIN, hash(CHAIN), "CausalGraph('a -> b; b -> c')")


def test_rows_without_labels_follow_the_columns(as_frame):
    assert CausalGraph(as_frame(MATRIX.reset_index(drop=True))) == CHAIN


def test_confounding_matrix_ignores_its_diagonal():
    confounding = pd.DataFrame([[1, 0, 1], [0, 1, 0], [1, 0, 1]], index=list("abc"), columns=list("abc"))
    assert CausalGraph.from_adjacency(MATRIX, confounding) == CausalGraph("a -> b -> c; c <-> a")


def test_orders_and_tiers():
    assert CausalGraph.from_order(["c", "a", "b"]) == CausalGraph("c -> a -> b; c -> b")
    assert CausalGraph.from_tiers([["a", "b"], [], "cc", ["d"]]) == CausalGraph("{a b} -> {cc -> d}")


def test_graph_is_a_value():
    graph = CausalGraph("b -> c; a -> c; alone; a <-> b")
    assert pickle.loads(pickle.dumps(graph)) == graph != CausalGraph("b -> c; a -> c; alone")
    graph.to_networkx().clear()
    assert sorted(graph.to_networkx()) == ["a", "alone", "b", "c"]
    assert graph.parents("c") == ("a", "b")
    with pytest.raises(AttributeError):
        graph.edges = ()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: CausalGraph(None), "must be text, a path"),
        (lambda: CausalGraph({"a": ["b"]}), "not dict"),
        (lambda: CausalGraph(["ab"]), "must be a pair"),
        (lambda: CausalGraph([{"a", "b"}]), "pair"),
        (lambda: CausalGraph([(0, 1)]), "name must be text"),
        (lambda: CausalGraph(MATRIX.to_numpy()), "as a data frame"),
        (lambda: CausalGraph(nx.Graph([("a", "b")])), "undirected"),
        (lambda: CausalGraph(MATRIX.iloc[:2]), "must be square"),
        (lambda: CausalGraph(MATRIX * 2), "holds 2 in row 'a', column 'b'"),
        (lambda: CausalGraph(MATRIX.where(MATRIX > 0)), "holds nan"),
        (lambda: CausalGraph(MATRIX + MATRIX.T), "cycle: a -> b -> a"),
        (lambda: CausalGraph.from_adjacency(MATRIX, pd.DataFrame({"A": [0]})), "Did you mean 'a'"),
        (lambda: CausalGraph.from_order("abc"), "list of names"),
        (lambda: CausalGraph.from_tiers([["a"], ["b", "a"]]), "'a' is listed twice"),
        (lambda: CHAIN.parents("B"), "Did you mean 'b'"),
    ],
)
def test_bad_sources_are_refused(build, message):
    with pytest.raises(FairtwinError, match=message):
        build()


def test_unreadable_files_are_refused(tmp_path):
    with pytest.raises(FairtwinError, match="Cannot read"):
        CausalGraph(tmp_path / "absent.dag")
    (tmp_path / "old.dag").write_bytes("größe -> b".encode("latin-1"))
    with pytest.raises(FairtwinError, match="not UTF-8"):
        CausalGraph(tmp_path / "old.dag")


def test_latent_mediator_passes_its_causes_on():
    graph = CausalGraph("u [latent]; v [latent]; a -> u -> v -> b; u -> c; d <-> v")
    assert graph == CausalGraph("a -> {b c}; b <-> {c d}")


PAIRS = st.sets(st.sampled_from(list(combinations("abcdefg", 2))), max_size=10)


@given(PAIRS, PAIRS, st.sets(st.sampled_from("abcdef")))
def test_latent_projection_agrees_with_its_definition(edges, confounded, latent):
    full = nx.DiGraph(list(edges))
    full.add_nodes_from("abcdefg")
    full.add_edges_from((a + b, end) for a, b in confounded for end in (a, b))
    hidden = latent | {a + b for a, b in confounded}
    observed = sorted(set(full) - hidden)

    def reaches(start, end):
        return nx.has_path(full.subgraph(hidden | {start, end}), start, end)

    lines = [f"{v} [latent]" if v in latent else v for v in "abcdefg"]
    lines += [f"{a} -> {b}" for a, b in edges] + [f"{b} <-> {a}" for a, b in confounded]
    graph = CausalGraph("\n".join(lines))
    pairs = list(combinations(observed, 2))
    assert graph.edges == tuple(pair for pair in pairs if reaches(*pair))
    assert graph.confounded == tuple(
        p for p in pairs if any(reaches(h, p[0]) and reaches(h, p[1]) for h in hidden)
    )
    nx.set_node_attributes(full, dict.fromkeys(hidden, True), "latent")
    assert CausalGraph(full) == graph
