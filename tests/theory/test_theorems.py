"""The paper's theorems and appendix examples, on exact twins and on the adapter's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtri
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

from fairtwin import FairAdapter, StructuralModel, metrics
from fairtwin.datasets import paper_model

ROWS = 20_000
NOISE = 0.025  # Over three standard errors of a gap between two rates, on these rows.
COIN = ([], lambda u: (u > 0.5).astype(int))


@pytest.fixture(params=["exact", "estimated"])
def adapt(request):
    """Return training rows, their twins, test rows and their twins."""

    def run(model, resolving=(), baseline=0, rows=ROWS):
        roles = {"protected": "A", "resolving": list(resolving)}
        train, train_twins = model.sample_twins(rows, to=baseline, random_state=1, **roles)
        test, test_twins = model.sample_twins(rows, to=baseline, random_state=2, **roles)
        if request.param == "estimated":
            adapter = FairAdapter(model.graph, baseline=baseline, outcome="Y", **roles)
            train_twins, test_twins = adapter.fit_transform(train), adapter.transform(test)
        return train, train_twins, test, test_twins

    return run


def test_theorem_6_any_predictor_on_twins_has_parity(adapt):
    train, _, test, twins = adapt(paper_model("c"))
    features = ["A", "X1", "X2", "X3", "X4"]
    boosted = HistGradientBoostingClassifier(max_iter=20, random_state=0).fit(train[features], train.Y)
    for predict in (lambda t: boosted.predict_proba(t[features])[:, 1], lambda t: np.sin(t.X1 * t.X3) + t.X2):
        before, after = (
            ks_2samp(p[test.A == 0], p[test.A == 1]).statistic for p in map(predict, (test, twins))
        )
        assert before > 0.2
        assert after < 0.04  # Twice what sampling alone reaches in one run of twenty.


def test_theorem_6_only_the_resolvers_effect_is_left(adapt):
    _, _, test, twins = adapt(paper_model("b"), resolving=["X2"])
    before, after = (metrics.parity_gap(t.X1 + t.X2 + t.X3, test.A, baseline=0) for t in (test, twins))
    direct = metrics.natural_direct_effect(*(t.X1 + t.X2 + t.X3 for t in (test, twins)), test.A, baseline=0)
    assert before == pytest.approx(1 / 4 + 1 / 4 + 1 / 16, abs=0.08)
    assert after == pytest.approx(1 / 4 + 1 / 16, abs=0.08)
    assert direct == pytest.approx(1 / 4, abs=0.05)


@given(st.integers(0, 10_000))
def test_theorem_7_the_constraint_is_what_equal_predictions_need(seed):
    rng = np.random.default_rng(seed)
    names = ["A", "X1", "X2", "X3", "X4"]
    mechanisms = {"A": COIN}
    for i, name in enumerate(names[1:], 1):
        mechanisms[name] = ({parent: rng.normal() for parent in names[:i] if rng.random() < 0.7}, ndtri)
    model = StructuralModel(mechanisms)
    roles = {"protected": "A", "resolving": [name for name in names[1:] if rng.random() < 0.3]}
    table, twins = model.sample_twins(60, to=0, **roles)
    constraint = pd.Series(model.linear_constraint(names, **roles))
    coefficients = pd.Series(rng.normal(size=5), names)
    np.testing.assert_allclose(
        (table - twins) @ coefficients, table.A * (constraint @ coefficients), atol=1e-9
    )


def test_theorem_7_a_regression_on_twins_meets_the_constraint(adapt):
    model = StructuralModel(
        {
            "A": COIN,
            "R": ({"A": 1}, ndtri),
            "X": ({"A": 0.8, "R": 0.5}, ndtri),
            "Z": ({"X": -0.5, "A": 1}, ndtri),
            "Y": ({"R": 1, "X": 1, "Z": 1}, ndtri),
        }
    )
    _, train_twins, test, twins = adapt(model, resolving=["R"])
    features = ["A", "R", "X", "Z"]
    constraint = model.linear_constraint(features, protected="A", resolving=["R"])
    assert constraint == pytest.approx({"A": 1, "R": 0, "X": 0.8, "Z": 0.6})
    predicted = LinearRegression().fit(train_twins[features], train_twins.Y).predict(twins[features])
    fair, plain = (LinearRegression().fit(test[features], y).coef_ for y in (predicted, test.Y))
    assert fair @ list(constraint.values()) == pytest.approx(0, abs=0.08)
    assert plain @ list(constraint.values()) == pytest.approx(1.4, abs=0.08)


CHAIN = StructuralModel({"A": COIN, "X": ({"A": -1}, ndtri), "Y": (["X"], lambda u, x: 1 * (u > expit(-x)))})


def scores_on(train_twins, twins, features=("X",)):
    model = LogisticRegression().fit(train_twins[list(features)], train_twins.Y, 1e9)  # So, no penalty.
    return model.predict_proba(twins[list(features)])[:, 1]


def test_theorem_12_nothing_resolving_gives_parity_and_not_calibration(adapt):
    _, train_twins, test, twins = adapt(CHAIN)
    scores = scores_on(train_twins, twins)
    assert metrics.parity_gap(scores > 0.5, test.A) < NOISE
    assert metrics.calibration_score(test.Y, scores, test.A, bins=5) > 0.7


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")  # Rightly, nothing is adapted.
def test_theorem_12_a_resolving_feature_gives_calibration_and_not_parity(adapt):
    _, train_twins, test, twins = adapt(CHAIN, resolving=["X"], rows=10 * ROWS)
    scores = scores_on(train_twins, twins)
    assert metrics.parity_gap(scores > 0.5, test.A) > 0.3
    # Within a bin the groups' scores still differ a little, so the sum does not reach zero.
    assert metrics.calibration_score(test.Y, scores, test.A, bins=5) < 0.15


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
def test_theorem_12_a_resolving_outcome_gives_equalized_odds_and_not_parity(adapt):
    model = StructuralModel(
        {"A": COIN, "Y": (["A"], lambda u, a: 1 * (u > 0.3 + 0.4 * a)), "X": ({"Y": 1.5}, ndtri)}
    )
    _, train_twins, test, twins = adapt(model, resolving=["Y"])
    decisions = scores_on(train_twins, twins) > 0.5
    assert metrics.equalized_odds_gap(test.Y, decisions, test.A) < 1.5 * NOISE  # Each rate has fewer rows.
    assert metrics.parity_gap(decisions, test.A) > 0.15


def test_appendix_b_original_labels_break_the_bound_and_adapted_ones_keep_it(adapt):
    train, train_twins, test, twins = adapt(paper_model("appendix_b"), ["R"], baseline=1, rows=3 * ROWS)
    original, adapted = (
        LinearRegression().fit(train_twins[["X", "R"]], labels).predict(twins[["X", "R"]])
        for labels in (train.Y, train_twins.Y)
    )
    # R causes nothing, so the bound is zero. Original labels give R the slope cov(Y, R) / var(R).
    expected = (3 / 4) * (1 / 4 * 3 / 4 / 4) / (1 + (3 / 4) ** 2 / 4)
    assert metrics.resolver_induced_gap(twins.Y, test.A) < NOISE
    gaps = [metrics.parity_gap(predicted, test.A, baseline=0) for predicted in (original, adapted)]
    assert gaps[0] - gaps[1] == pytest.approx(expected, abs=0.003)
    assert metrics.resolver_gap_excess(original, twins.Y, test.A) > 0.01
    assert metrics.resolver_gap_excess(adapted, twins.Y, test.A) < 0.01


@pytest.mark.filterwarnings("ignore:.*extrapolated")  # X2 separates the groups by design.
def test_appendix_c_the_bound_binds_probabilities_and_not_classes(adapt):
    _, _, test, twins = adapt(paper_model("appendix_c"), ["X2"], baseline=1)
    best = expit(twins.X1 + twins.X2)
    assert metrics.parity_gap(best, test.A, baseline=0) == pytest.approx(0.164, abs=0.003)
    assert metrics.parity_gap(best > 0.5, test.A, baseline=0) > 0.99


def test_appendix_c_the_gap_in_probability_is_the_resolver_induced_gap():
    table, twins = paper_model("appendix_c").sample_twins(200_000, protected="A", to=1, resolving=["X2"])
    scores = scores_on(twins, twins, ["X1", "X2"])
    assert metrics.resolver_induced_gap(twins.Y, table.A, baseline=0) == pytest.approx(0.164, abs=0.007)
    assert metrics.resolver_gap_excess(scores, twins.Y, table.A) == pytest.approx(0, abs=0.002)
    assert metrics.resolver_gap_excess(scores > 0.5, twins.Y, table.A) > 0.8


@pytest.mark.parametrize("learner", ["auto", "forest"])
def test_independent_siblings_get_the_same_twins_whichever_is_adapted_first(learner):
    model = StructuralModel(
        {
            "A": COIN,
            "H": ([], ndtri),
            "X1": ({"A": 1, "H": 1}, ndtri),
            "X2": (["A", "H"], lambda u, a, h: np.rint(a + h + ndtri(u)).astype(int)),
        },
        hidden=["H"],
    )
    table = model.sample(2000).reset_index(names="id")

    def twins(graph, siblings="independent"):
        options = {"learner": learner, "siblings": siblings, "id_column": "id"}
        return FairAdapter(graph, protected="A", baseline=0, **options).fit_transform(table)

    # Alone in the graph, each is adapted first. Together, one of them must come second.
    both = twins("A -> X1; A -> X2")
    pd.testing.assert_frame_equal(twins("A -> X2; A -> X1"), both)
    # They share only the prior on effects, which moves a clear one by a hundredth.
    assert both.X1.to_numpy() == pytest.approx(twins("A -> X1").X1, abs=0.02)
    # X2's draws follow its place among the columns, which an unrelated column keeps for it.
    table["X3"] = np.random.default_rng(1).normal(size=len(table))
    assert (both.X2 != twins("A -> X3; A -> X2").X2).mean() < 0.005
    assert (both.X2 != twins("A -> X1; A -> X2", siblings="joint").X2).mean() > 0.01


@pytest.mark.parametrize(("resolving", "low", "high"), [([], -0.1, 0.1), (["test"], -0.45, -0.2)])
def test_the_admission_gap_falls_as_in_the_r_packages_paper(shared_data, resolving, low, high):
    table = pd.read_csv(shared_data / "uni_admission.csv")[:500]
    graph = "gender -> {edu test}; edu -> {test score}; test -> score"
    adapter = FairAdapter(graph, protected="gender", baseline=0, outcome="score", resolving=resolving)
    assert metrics.parity_gap(table.score, table.gender, baseline=0) == pytest.approx(-0.7045, abs=5e-5)
    assert low < metrics.parity_gap(adapter.fit_transform(table).score, table.gender, baseline=0) < high
