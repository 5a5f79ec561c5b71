"""Twins against exact answers. Errors are mean distances, in standard deviations of the variable."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

from fairtwin import FairAdapter, FairtwinError

ROWS = 6000


def error(twins, truth, moved):
    return np.abs(twins - truth)[moved].mean() / truth.std()


@pytest.fixture
def group(rng):
    return rng.integers(0, 2, ROWS)


def test_the_papers_binary_example_moves_one_in_six_up_and_none_down(adapter):
    table = pd.DataFrame({"A": [0] * 5000 + [1] * 5000, "X": [0, 1] * 2500 + [0] * 3000 + [1] * 2000})
    model = adapter("A -> X")
    for twins in (model.fit_transform(table), model.transform(table)):
        assert twins["X"][5000:8000].mean() == pytest.approx(1 / 6, abs=0.01)
        assert (twins["X"][8000:] == 1).all()


def test_nominal_levels_change_as_few_rows_as_possible(adapter):
    table = pd.DataFrame({"A": [0] * 5000 + [1] * 5000, "X": list("aabbbccccc" * 500 + "aaaaabbbcc" * 500)})
    twins = adapter("A -> X").fit_transform(table)
    moves = pd.crosstab(table["X"][5000:], twins["X"][5000:], normalize=True)
    assert moves.to_numpy() == pytest.approx(np.array([[0.2, 0, 0.3], [0, 0.3, 0], [0, 0, 0.2]]), abs=0.015)


@pytest.mark.parametrize(
    ("order", "levels", "moves"),
    [
        ("fixed", "abc", [[0.2, 0.3, 0], [0, 0, 0.3], [0, 0, 0.2]]),
        ("outcome", "cab", [[0.2, 0, 0.3], [0, 0.3, 0], [0, 0, 0.2]]),
    ],
)
def test_nominal_levels_can_be_coupled_in_order(adapter, rng, order, levels, moves):
    table = pd.DataFrame({"A": [0] * 5000 + [1] * 5000, "X": list("aabbbccccc" * 500 + "aaaaabbbcc" * 500)})
    rates = table["X"].map({"c": 0.1, "a": 0.5, "b": 0.9}).where(table["A"] == 0, (table["X"] == "c") * 1.0)
    model = adapter("A -> X -> Y", outcome="Y", nominal_order=order)
    twins = model.fit_transform(table.assign(Y=rng.random(10000) < rates))
    assert model.plan_.levels["X"] == tuple(levels)
    found = pd.crosstab(table["X"][5000:], twins["X"][5000:], normalize=True)
    assert found.to_numpy() == pytest.approx(np.array(moves), abs=0.015)


@pytest.mark.parametrize(
    ("resolving", "on_m", "on_x"),
    [
        ([], 1, 3),
        (["M"], 0, 1),
        (["A -> M"], 0, 1),
        ([("A", "X")], 1, 2),
        (["M -> X"], 1, 1),
        (["X <- M", "A -> X"], 1, 0),
    ],
)
@pytest.mark.parametrize("to", [0, 1])
def test_twins_lose_the_effects_that_are_not_accepted(adapter, rng, group, resolving, on_m, on_x, to):
    z = rng.normal(size=ROWS)
    m = group + z + rng.normal(size=ROWS)
    x = group + 2 * m - z + rng.normal(size=ROWS)
    table = pd.DataFrame({"A": group, "Z": z, "M": m, "X": x})
    twins = adapter("{A Z} -> {M X}; M -> X", resolving=resolving).fit(table).transform(table, to=to)
    assert (twins["A"] == to).all()
    assert error(twins["M"], m + on_m * (to - group), group != to) < 0.05
    assert error(twins["X"], x + on_x * (to - group), group != to) < 0.05


def test_a_variable_behind_a_resolver_keeps_its_value(adapter, rng, group):
    r = group + rng.normal(size=ROWS)
    table = pd.DataFrame(
        {"A": group, "R": r, "X": r + rng.normal(size=ROWS), "W": group + rng.normal(size=ROWS)}
    )
    twins = adapter("A -> {R W}; R -> X", resolving="R").fit_transform(table)
    assert_frame_equal(twins[["R", "X"]], table[["R", "X"]], check_exact=True)


def test_quantiles_are_kept_where_shape_and_spread_differ(adapter, rng, group):
    u, v = rng.random((2, ROWS))

    def world(a):
        x = stats.gamma.ppf(u, 2 + 3 * a)
        return pd.DataFrame({"A": a, "X": x, "Y": np.exp(0.2 * x + (0.2 + 0.2 * a) * stats.norm.ppf(v))})

    table, truth = world(group), world(0 * group)
    model = adapter("A -> {X Y}; X -> Y")
    twins = model.fit_transform(table)
    assert error(twins["X"], truth["X"], group == 1) < 0.06
    assert error(twins["Y"], truth["Y"], group == 1) < 0.1
    assert np.abs(model.quantiles(table) - np.c_[u, v]).mean().max() < 0.02


def test_counts_get_the_baselines_distribution(adapter, rng, group):
    table = pd.DataFrame({"A": group, "N": rng.poisson(1 + 2 * group)})
    twins = adapter("A -> N").fit_transform(table)
    shares = pd.crosstab(group, twins["N"], normalize="index")
    assert np.abs(shares.loc[0] - shares.loc[1]).max() < 0.02
    assert (twins["N"] <= table["N"]).all()


def test_hidden_confounding_is_not_taken_for_an_effect(adapter, rng, group):
    hidden, *noise = rng.normal(size=(4, ROWS))
    x = group + noise[0]
    m = x + hidden + 0.5 * noise[1]
    w = 0.5 * m + 2 * hidden + 0.5 * noise[2]
    table = pd.DataFrame({"A": group, "X": x, "M": m, "W": w})
    aware = adapter("A -> X -> M -> W; M <-> W", siblings="independent").fit_transform(table)
    unaware = adapter("A -> X -> M -> W", siblings="independent").fit_transform(table)
    assert error(aware["W"], w - 0.5 * group, group == 1) < 0.04
    assert error(unaware["W"], w - 0.5 * group, group == 1) > 0.15


@pytest.mark.parametrize("graph", ["H -> {A X}; A -> M -> X", "A <-> X; A -> M -> X"])
def test_a_gap_from_a_common_cause_remains(adapter, rng, graph):
    hidden = rng.normal(size=ROWS)
    group = (hidden + rng.normal(size=ROWS) > 0) * 1
    m = group + rng.normal(size=ROWS)
    table = pd.DataFrame({"A": group, "H": hidden, "M": m, "X": m + hidden + 0.5 * rng.normal(size=ROWS)})
    twins = adapter(graph).fit_transform(table)
    assert twins["H"].equals(table["H"])
    assert error(twins["X"], table["X"] - group, group == 1) < 0.05


@pytest.mark.parametrize("resolving", ["R", "A -> R"])
def test_a_resolver_that_shares_hidden_causes_tells_by_its_rank(adapter, rng, group, resolving):
    hidden, *noise = rng.normal(size=(4, ROWS))
    m = group + noise[0]
    table = pd.DataFrame({"A": group, "M": m, "R": 2 * group + hidden + 0.5 * noise[1]})
    table["X"] = m + hidden + 0.5 * noise[2]
    twins = adapter("A -> {M R}; M -> X; R <-> X", resolving=[resolving]).fit_transform(table)
    assert error(twins["X"], table["X"] - group, group == 1) < 0.05


def test_joint_siblings_hide_what_their_combination_reveals(adapter, rng, group):
    first, second = rng.normal(size=(2, ROWS))
    table = pd.DataFrame({"A": group, "X": first, "W": np.where(group, -0.8, 0.8) * first + 0.6 * second})
    for siblings, correlation in (("joint", 0.8), ("independent", -0.8)):
        twins = adapter("A -> {X W}", siblings=siblings).fit_transform(table)[group == 1]
        assert twins["X"].corr(twins["W"]) == pytest.approx(correlation, abs=0.03)


def test_a_sibling_with_an_accepted_edge_tells_by_its_rank(adapter, rng, group):
    first, second, third = rng.normal(size=(3, ROWS))
    table = pd.DataFrame({"A": group, "M": group + third, "P": 3 * group + third + first})
    table["W"] = np.where(group, -0.8, 0.8) * first + 0.6 * second
    twins = adapter("A -> {M P W}; M -> P", resolving=["A -> P"]).fit_transform(table)
    assert error(twins["W"], 0.8 * first + 0.6 * second, group == 1) < 0.1


def test_twins_do_not_depend_on_how_the_graph_or_the_table_is_ordered(adapter, train):
    table = train.assign(A=(train["sex"] != "M") * 1)
    twins = adapter("A -> {job years hours}; years -> hours").fit_transform(table)
    edges = [("years", "hours"), ("A", "hours"), ("A", "years"), ("A", "job")]
    assert_frame_equal(
        adapter(edges).fit_transform(table.iloc[:, ::-1]).iloc[:, ::-1], twins, check_exact=True
    )


@pytest.mark.parametrize(
    ("resolving", "to", "sex_effect"), [([], None, 1), ([], ("F", "b"), 1), (["sex -> X"], None, 0)]
)
def test_intersections_move_to_one_groups_world(rng, resolving, to, sex_effect):
    table = pd.DataFrame({"sex": rng.choice(["M", "F"], ROWS), "race": rng.choice(["a", "b", "c"], ROWS)})
    noise = rng.normal(size=ROWS)

    def mechanism(sex, race):
        return noise + 1.0 * (sex == "F") - 1.5 * (race == "b") + 1.0 * (sex == "F") * (race == "c")

    table["X"] = mechanism(table["sex"], table["race"])
    model = FairAdapter(
        "{sex race} -> X", protected=["sex", "race"], baseline=("M", "a"), resolving=resolving
    )
    twins, (sex, race) = model.fit(table).transform(table, to=to), to or ("M", "a")
    assert set(zip(twins["sex"], twins["race"], strict=True)) == {(sex, race)}
    assert error(twins["X"], mechanism(sex if sex_effect else table["sex"], race), slice(None)) < 0.08
    assert model.groups_[0] == ("M", "a")
    assert model.group_sizes_ == table.value_counts(["sex", "race"]).to_dict()


def random_linear_world(seed):
    """Return a graph with hidden causes, what is resolving in it, its rows, and their true twins."""
    rng = np.random.default_rng(seed)
    names = ["Z", "A", *rng.permutation(list("BMRX")).tolist()]
    pairs = list(combinations(names, 2))
    effects = {pair: rng.choice([-1, 0.7, 1]) for pair in pairs if rng.random() < 0.5}
    hidden = {pair: rng.normal(size=ROWS) for pair in pairs if rng.random() < 0.13}
    resolving = [name for name in names[2:5] if rng.random() < 0.2]
    resolving += [edge for edge in effects if edge[1] != "A" and rng.random() < 0.12]
    seen, twin = {}, {}
    for name in names:
        noise = 0.7 * rng.normal(size=ROWS) + sum(cause for pair, cause in hidden.items() if name in pair)
        causes = {parent: effect for (parent, child), effect in effects.items() if child == name}
        seen[name] = noise + sum(effect * seen[parent] for parent, effect in causes.items())
        worlds = {parent: seen if {name, (parent, name)} & set(resolving) else twin for parent in causes}
        twin[name] = noise + sum(effect * worlds[parent][parent] for parent, effect in causes.items())
        if name == "A":
            seen[name], twin[name] = (seen[name] > 0) * 1, np.zeros(ROWS, int)
    graph = [*names, *(f"{a} -> {b}" for a, b in effects), *(f"{a} <-> {b}" for a, b in hidden)]
    return "; ".join(graph), resolving, pd.DataFrame(seen), pd.DataFrame(twin)


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
def test_any_graph_that_is_not_refused_gives_the_true_twins(adapter):
    errors, refusals = [], []
    for graph, resolving, table, truth in map(random_linear_world, range(40)):
        try:
            twins = adapter(graph, resolving=resolving).fit_transform(table)
        except FairtwinError as refusal:
            refusals.append(str(refusal))
        else:
            errors.append(max(error(twins[name], truth[name], table["A"] == 1) for name in "BMRX"))
    assert all("not identified" in refusal for refusal in refusals)
    assert len(errors) > 20
    assert max(errors) < 0.1
