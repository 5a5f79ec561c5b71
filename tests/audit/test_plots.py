import io
import json
import subprocess
import sys
from itertools import combinations

import matplotlib
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.text import Text

from fairtwin import CausalGraph, FairtwinError, explain, plot
from fairtwin._graph.described import roles
from fairtwin._reports.layout import Layout

DRAWINGS = {
    "graph": plot.graph,
    "levels": lambda report, ax: plot.distribution(report, "<script>", ax=ax),
    "numbers": lambda report, ax: plot.distribution(report, "$x$", ax=ax),
    "decomposition": plot.decomposition,
    "ranks": plot.ranks,
    "selection_rates": plot.selection_rates,
    "flips": plot.flips,
    "remedy": plot.remedy,
    "tradeoffs": plot.tradeoffs,
}


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("draw", DRAWINGS.values(), ids=DRAWINGS)
def test_a_plot_returns_its_axes_and_draws_names_as_text(hostile_report, draw):
    settings, ax = dict(matplotlib.rcParams.copy()), Figure().subplots()
    assert draw(json.loads(hostile_report.to_json()), ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="png")  # Read as mathematics, "$\frac{$" would raise.
    assert not [text for text in ax.findobj(Text) if "$" in text.get_text() and text.get_parse_math()]
    assert dict(matplotlib.rcParams.copy()) == settings


def test_a_level_with_an_underscore_stays_in_the_legend(hostile_report):
    legend = plot.distribution(hostile_report, "<script>", ax=Figure().subplots()).get_legend()
    assert {"_hidden", "$x$"} <= {text.get_text() for text in legend.get_texts()}


def test_pyplot_is_used_only_without_axes(full_report, tmp_path):
    full_report.to_json(tmp_path / "audit.json")
    code = """
import json, sys
from fairtwin import plot
results = json.load(open("audit.json"))
print("matplotlib.pyplot" in sys.modules, plot.flips(results).figure.number)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["False", "1"]


def test_bars_have_the_reports_lengths(full_report):
    outcome = full_report.to_dict()["outcome"]
    expected = [outcome["gap"], *(outcome["parts"][part] for part in ("direct", "indirect", "spurious"))]
    bars = plot.decomposition(full_report, ax=Figure().subplots()).patches
    assert [bar.get_width() for bar in bars] == pytest.approx(
        [figure["value"] * 100 for figure in (*expected, outcome["gap_after"])]
    )


def test_an_explanations_bars_join_up(pay):
    row = int((pay.table["sex"] == "Female").argmax())
    steps = explain(
        pay.adapter(), pay.table, row=row, model=lambda rows: rows["tenure"] + (rows["sex"] == "Male")
    )
    bars = plot.explanation(steps, ax=Figure().subplots()).patches
    assert bars[0].get_x() + sum(bar.get_width() for bar in bars) == pytest.approx(
        steps["score_after"].iloc[-1]
    )


def test_a_plot_says_what_it_lacks(full_report):
    with pytest.raises(FairtwinError, match="numeric outcome"):
        plot.remedy(full_report)
    with pytest.raises(FairtwinError, match="Did you mean 'field'"):
        plot.distribution(full_report, "feild")
    with pytest.raises(FairtwinError, match="too large"):
        plot.graph([(f"v{n}", f"v{n + 1}") for n in range(150)])


@given(st.lists(st.sampled_from(["", "", "->", "->", "<->"]), min_size=28, max_size=28))
def test_a_layout_shows_exactly_the_graphs_arrows_and_nothing_overlaps(signs):
    lines = [
        f"{a} {sign} {b}" for (a, b), sign in zip(combinations("abcdefgh", 2), signs, strict=True) if sign
    ]
    graph = CausalGraph("\n".join([*lines, "y -> z"]))
    layout = Layout(roles(graph)).arrange()
    members = [[name for row in box.rows for name in row] for box in layout.boxes]

    def drawn(kind):
        arrows = [arrow for arrow in layout.arrows if arrow.kind == kind]
        return {(a, b) for arrow in arrows for a in members[arrow.source] for b in members[arrow.target]}

    assert drawn("edge") == set(graph.edges)
    assert set(map(frozenset, drawn("confounded"))) == set(map(frozenset, graph.confounded))
    for one, other in combinations([arrow for arrow in layout.arrows if arrow.side], 2):
        if (one.side, one.lane) == (other.side, other.lane):
            assert one.target <= other.source or other.target <= one.source


def test_tiers_share_boxes():
    tiers = [[f"v{tier}{n}" for n in range(size)] for tier, size in enumerate([7, 3, 2, 4, 1])]
    layout = Layout(roles(CausalGraph.from_tiers(tiers)))
    assert (len(layout.boxes), len(layout.arrows)) == (5, 10)
