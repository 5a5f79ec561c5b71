import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtwin import CausalGraph, FairtwinError, _limits
from fairtwin._graph.parser import parse_edge


@pytest.mark.parametrize(
    "text",
    [
        "a -> b; b -> c",
        "a->b->c",
        "c <- b <- a",
        "a -> b\r\nb -> c\r\n",
        "a -> b, b -> c",
        "a ->\n  b\n  -> c",
        "\ufeffdag { a -> b b -> c };",
        "# why\na -> b // and\n/* so\n a -> z */ b -> c # done",
        "'a' -> \"b\" -> `c`",
        "a -> b -> c; a -> b",
    ],
)
def test_spellings_of_one_chain(text):
    assert CausalGraph(text).edges == (("a", "b"), ("b", "c"))


def test_groups_join_every_pair():
    graph = CausalGraph("{a b} -> {c; d -> e}; a <-> {b, c}")
    assert set(graph.edges) == {(p, c) for p in "ab" for c in "cde"} | {("d", "e")}
    assert graph.confounded == (("a", "b"), ("a", "c"))


@pytest.mark.parametrize(
    "name", ["edu.num", "hours-per-week", "größe", "年齢", "आयु", "2nd", "dag", "node", "graph"]
)
def test_names_that_need_no_quotes(name):
    assert CausalGraph(f"{name}->z").edges == ((name, "z"),)


def test_quoted_names_keep_their_signs():
    assert CausalGraph(r'"pay # (\"net\") -> €" -> z').variables == ('pay # ("net") -> €', "z")


def test_dagitty_export():
    graph = CausalGraph("""dag {
bb="-3.1,-2,4,2.5"
"job grade" [adjusted,pos="0.1,-1.2"]
Pay [outcome,pos="1.4,1.6"]
Sex [exposure,pos="-2.2,1.5"]
Skill [latent,pos="0,0"]
"job grade" -> Pay [pos="0.3,0.4"]
Sex -> "job grade"
Skill -> "job grade"
Skill -> Pay
}""")
    assert graph == CausalGraph('Sex -> "job grade" -> Pay; Pay <-> "job grade"')


def test_dot_is_read_as_it_is_drawn():
    graph = CausalGraph("""strict digraph "my graph" {
      rankdir=LR; graph [pad=-.5]; node [shape=box, fontname="A" + "B"];
      a [label=<<b>it's</b> a>]; u [observed="no"];
      subgraph cluster_0 { label="x -> y"; b; c }
      a:e -> b:w:n, c [color=red][weight=2];
      d -> c [dir=back];
      { edge [dir=both, style=dashed]; b -> c }
      b -> d;
      d -> a [style=invis];
      u -> subgraph { a d }
    }""")
    assert graph == CausalGraph("a -> {b c} -> d; b <-> c; a <-> d")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b\nb -> ;", "line 2, column 6: expected a variable's name"),
        ("a -> b\r\n  b -- c", "line 2, column 5: the edge '--' is undirected"),
        ("graph { a -- b }", "undirected"),
        ("a @-> b", "undirected"),
        ("digraph { a -> b [dir=none] }", "undirected"),
        ("pag { a -> b }", "many graphs"),
        ("a --> b", "write the arrow '-->' as '->'"),
        ("a → b", "column 3: unexpected '→'"),
        ("a -> “b”", "column 6: unexpected '“'"),
        ("dag {\n a -> b", "line 1, column 5: this '{' is never closed"),
        ("a -> b }", "column 8: expected the end"),
        ('a -> "b', "column 6: this quote is never closed"),
        ("a /* b", "column 3: this comment is never closed"),
        ("a [latent", "expected an attribute or ']'"),
        ("sex -> job grade", "column 12: .* double quotes"),
        ("a -> b, c", "comma is ambiguous"),
        ("a, b -> c", "comma is ambiguous"),
        ("a <-> a", "confounded with itself"),
        ("x -> a -> b -> c -> a", "cycle: a -> b -> c -> a"),
        ("a -> a", "cycle: a -> a"),
        ("# nothing", "no observed variables"),
        ("graphs/pay.dag", "pathlib.Path"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(FairtwinError, match=message):
        CausalGraph(text)


def group(prefix, size):
    return "{" + " ".join(f"{prefix}{i}" for i in range(size)) + "}"


def test_limits():
    deepest = _limits.MAX_GRAPH_NESTING
    assert CausalGraph("{" * deepest + "a" + "}" * deepest).variables == ("a",)
    assert len(CausalGraph(group("v", _limits.MAX_VARIABLES)).variables) == _limits.MAX_VARIABLES
    for text, message in [
        ("{" * 100_000, "nest"),
        (" " * (_limits.MAX_GRAPH_CHARACTERS + 1), "characters"),
        (group("v", _limits.MAX_VARIABLES + 1), "variables"),
        (f"{group('a', 500)} -> {group('b', 500)}", "edges"),
        (f"{group('a', 100)} -> {group('b', 100)};" * 21, "edges"),
        (f"u [latent]; u -> {group('a', 900)}", "edges"),
    ]:
        with pytest.raises(FairtwinError, match=f"{message}.* the limit"):
            CausalGraph(text)


def test_one_edge():
    assert parse_edge('sex->"job -> grade"') == parse_edge('"job -> grade" <- sex') == ("sex", "job -> grade")
    for text in ["", "a", "a <-> b", "a -> b -> c", "a -> {b}", 'a -> "b', "a -- b"]:
        with pytest.raises(FairtwinError, match=re.escape(f"{text!r} is not one directed edge")):
            parse_edge(text)


PIECES = "a b c u -> -> <- <-> -- { } [ ] ; , = : + \" ' \\ < > /* */ # dag digraph strict subgraph edge -1 é"
PIECES = [*PIECES.split(), "\n", "[latent]", "[dir=both]", "[dir=back]", "a -> b", "{a c}"]


@settings(max_examples=1500)
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=14).map(" ".join))
def test_any_text_gives_a_graph_or_our_error(text):
    for wrapped in text, f"dag {{{text}}}", f"digraph {{{text}}}":
        try:
            graph = CausalGraph(wrapped)
        except FairtwinError:
            continue
        assert CausalGraph(str(graph)) == graph
    with contextlib.suppress(FairtwinError):
        assert len(parse_edge(text)) == 2


@given(st.lists(st.text(max_size=6) | st.sampled_from(PIECES), min_size=1, max_size=5, unique=True))
def test_any_names_survive_printing(names):
    graph = CausalGraph.from_tiers([names[:2], names[2:]])
    assert CausalGraph(str(graph)) == graph
    assert eval(repr(graph)) == graph
