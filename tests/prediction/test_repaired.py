"""The two guarantees, against known answers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fairtwin import FairtwinError, FairtwinWarning, RepairedClassifier, RepairedRegressor, bootstrap, plot
from fairtwin.metrics import parity_gap

pytestmark = pytest.mark.filterwarnings("ignore:Small groups")
both = pytest.mark.parametrize("guarantee", ["group", "person"])
PARITY = "a -> {z x job y}; z -> {x y}; x -> y; job -> y"


class Column(RegressorMixin, BaseEstimator):
    """Predicts one column."""

    def __init__(self, name="x"):
        self.name = name

    def fit(self, X, y=None):
        self.feature_names_in_ = np.array([self.name], dtype=object)
        return self

    def predict(self, X):
        return X[self.name].to_numpy(float)


def frozen_column(name="x"):
    return FrozenEstimator(Column(name).fit(None))


def pipeline(last):
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["a", "job"]), remainder="passthrough"), last
    )


def widest_gap(scores, groups):
    samples = (scores[groups == group] for group in "pqr")
    return max(ks_2samp(*pair, method="asymp").statistic for pair in combinations(samples, 2))


def test_at_plain_parity_the_group_repair_is_the_barycentre(world):
    X, new = world.X, world.new
    model = RepairedRegressor(world.adapter(PARITY), frozen_column()).fit(X)
    samples = {group: np.sort(rows["x"]) for group, rows in X.groupby("a")}
    ranks = np.array([np.mean(samples[a] < x) for a, x in zip(new["a"], new["x"], strict=True)])
    expected = sum(len(one) / len(X) * np.quantile(one, ranks) for one in samples.values())
    inside = (ranks > 0.03) & (ranks < 0.97)  # Further out, one rank more or less moves a score visibly.
    assert_allclose(model.predict(new)[inside], expected[inside], atol=0.1)  # A rank in r is worth that.
    assert widest_gap(model.predict(X), X["a"]) < 1.5 / X["a"].value_counts().min()


@both
def test_the_known_fair_prediction_is_recovered(world, guarantee):
    # A linear model without job: each world adds 3 times its shift, and the mean shift is -0.2.
    new, y = world.new, world.y - (world.X["job"] == "clerk")
    fair = 2 * (new["x"] - new["a"].map({"p": 0, "q": -1, "r": 1})) + new["z"] - 0.6
    model = RepairedRegressor(world.adapter(), LinearRegression(), guarantee=guarantee).fit(world.X, y)
    assert np.sqrt(np.mean((model.predict(new) - fair) ** 2)) < 0.25  # Unrepaired, 2.0.


@both
@pytest.mark.parametrize(("resolving", "kept"), [(None, 0), (["x"], 2), (["a -> y"], 0)])
def test_the_accepted_gap_stays_and_no_other(world, guarantee, resolving, kept):
    X, y = world.X.drop(columns="job"), world.y - (world.X["job"] == "clerk")
    adapter = world.adapter("a -> {z x y}; z -> {x y}; x -> y", resolving=resolving)
    scores = RepairedRegressor(adapter, LinearRegression(), guarantee=guarantee).fit(X, y).predict(X)
    assert scores[X["a"] == "p"].mean() - scores[X["a"] == "q"].mean() == pytest.approx(kept, abs=0.25)


@pytest.fixture(scope="module")
def frozen_adapter(world):
    return FrozenEstimator(world.adapter("a -> x", outcome=None).fit(world.X))


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 9]), st.floats(0, 1))
def test_the_group_repair_keeps_each_groups_order_and_mixes_their_means(
    world, frozen_adapter, seed, decimals, strength
):
    rng = np.random.default_rng(seed)
    X = world.X[:300].assign(x=rng.lognormal(size=300).round(decimals) * world.X["a"][:300].map(ord) % 7)
    weights = rng.exponential(size=300)
    model = RepairedRegressor(frozen_adapter, frozen_column(), strength=strength).fit(
        X, sample_weight=weights
    )
    for group in "pqr":
        scores = model.predict(pd.DataFrame({"a": group, "x": np.linspace(-5, 15, 200)}))
        assert (np.diff(scores) > 0).all()
        rows = X["a"] == group
        own, everyone = np.average(X["x"][rows], weights=weights[rows]), np.average(X["x"], weights=weights)
        repaired = np.average(model.predict(X[rows]), weights=weights[rows])
        assert repaired == pytest.approx(own + strength * (everyone - own))


def test_a_person_and_their_continuous_twin_get_the_same_score(world):
    adapter = world.adapter("a -> {x y}; z -> {x y}; x -> y")
    model = RepairedClassifier(adapter, LogisticRegression(), guarantee="person").fit(world.X, world.hired)
    for group in "pq":
        twins = model.adapter_.transform(world.new, to=group)
        assert np.quantile(abs(model.predict_proba(twins) - model.predict_proba(world.new)), 0.99) < 1e-3


def test_the_person_repair_averages_the_papers_example(world):
    # One in six of q's zeros is a one in p's world, and one in five of p's ones is a zero in q's.
    X = pd.DataFrame(
        {"a": np.repeat(["p", "q"], 4000), "x": np.repeat([0, 1, 0, 1], [2000, 2000, 2400, 1600])}
    )
    model = RepairedRegressor(world.adapter("a -> x", outcome=None, id_column=None), frozen_column())
    model.set_params(guarantee="person", n_draws=128).fit(X)
    assert_allclose(model.predict(X.drop_duplicates()), [0, 0.9, 1 / 12, 1], atol=0.015)


def test_averaging_over_draws_leaves_no_gap_at_a_threshold(world):
    # q's ones are spread over p's ten upper grades, so their mean twin alone would pile up in the middle.
    rng = np.random.default_rng(0)
    a, upper = np.repeat(["p", "q"], 3000), rng.random(6000) < 0.8
    X = pd.DataFrame({"a": a, "x": upper * np.where(a == "p", rng.integers(1, 11, 6000), 1)})
    X["z"] = rng.normal(size=6000)
    y = X["x"] + X["z"]
    adapter = world.adapter("a -> x -> y; z -> y", id_column=None)
    scores = RepairedRegressor(adapter, LinearRegression(), guarantee="person").fit(X, y).predict(X)
    assert ks_2samp(scores[a == "p"], scores[a == "q"]).statistic < 0.05


@both
def test_ids_the_batch_and_the_seed_do_not_matter(world, guarantee):
    new = world.new
    model = RepairedClassifier(world.adapter(), LogisticRegression(), guarantee=guarantee)
    scores = model.fit(world.X, world.hired).predict_proba(new)
    assert not any("id" in name for name in model.estimator_.feature_names_in_)
    assert_array_equal(model.predict_proba(new.assign(id=new["id"] + 10**6)), scores)
    assert_allclose(model.predict_proba(new.drop(columns="id")[::-7]), scores[::-7], atol=1e-9)
    again = model.set_params(adapter__random_state=1).fit(world.X, world.hired).predict(new)
    assert np.mean((again == "yes") != (scores[:, 1] > 0.5)) < 0.01


@both
def test_a_model_that_overfits_is_repaired_on_unseen_rows(world, guarantee):
    # The group p is noisy, so its training scores are far more spread than its new ones.
    rng = np.random.default_rng(0)
    y = world.y + 10 * rng.normal(size=len(world.X)) * (world.X["a"] == "p")
    model = RepairedRegressor(world.adapter(PARITY), ExtraTreesRegressor(15, random_state=0), n_draws=8)
    model.set_params(guarantee=guarantee).fit(world.X, y)
    assert widest_gap(model.predict(world.new), world.new["a"]) < 0.12
    if guarantee == "group":
        assert widest_gap(model.set_params(cv=None).fit(world.X, y).predict(world.new), world.new["a"]) > 0.15


@both
@pytest.mark.parametrize("estimator", [LogisticRegression(max_iter=500), RidgeClassifier()])
def test_several_classes_come_at_equal_rates(world, guarantee, estimator):
    grades = pd.cut(world.y, [-np.inf, -2, 2, np.inf], labels=["low", "mid", "high"]).astype(str)
    model = RepairedClassifier(world.adapter(PARITY), estimator, guarantee=guarantee).fit(world.X, grades)
    predicted = model.predict(world.new)
    assert max(parity_gap(predicted == label, world.new["a"]) for label in model.classes_) < 0.1  # Was 0.6.
    assert hasattr(model, "predict_proba") != hasattr(model, "decision_function")
    if hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(world.new).sum(axis=1), 1)


@both
def test_weights_set_the_shares_and_the_ranks(world, guarantee):
    X = world.X.assign(x=world.X["x"] + 10 * (world.X["id"] % 2) * (world.X["a"] == "q"))
    weights = np.where(X["id"] % 2, 0, X["a"].map({"p": 1, "q": 2, "r": 0}))
    model = RepairedRegressor(world.adapter("a -> x", outcome=None), frozen_column(), guarantee=guarantee)
    scores = model.fit(X, sample_weight=weights).predict(world.new)
    assert_allclose(model.shares_, [0.5, 0.5, 0], atol=0.03)
    for group in "pq":
        assert scores[world.new["a"] == group].mean() == pytest.approx(-0.5, abs=0.15)


@both
def test_the_curve_is_what_each_strength_gives(world, guarantee):
    new, hired = world.new, world.new_hired
    model = RepairedClassifier(world.adapter(), LogisticRegression(), guarantee=guarantee)
    curve = model.fit(world.X, world.hired).strength_curve(new, hired, strengths=[0, 0.5, 1])
    for row in curve.itertuples():
        scores = model.set_params(strength=row.strength).predict_proba(new)[:, 1]
        assert row.accuracy == model.score(new, hired)
        assert row.auc == pytest.approx(roc_auc_score(hired, scores))
        assert row.gap == pytest.approx(parity_gap(scores > 0.5, new["a"]))
        assert row.score_gap == pytest.approx(widest_gap(scores, new["a"]))
    assert curve["gap"].is_monotonic_decreasing
    (line,) = plot.strength_curve(curve, ax=Figure().subplots()).lines
    assert_array_equal(line.get_xydata(), curve[["gap", "accuracy"]])


@both
def test_frozen_parts_are_used_as_they_are_and_need_no_labels(world, guarantee, as_frame):
    X, new = world.X, world.new
    plain = pipeline(LogisticRegression()).fit(X[["x", "job", "a"]], world.hired)
    adapter = world.adapter().fit(X.assign(y=world.hired))
    model = RepairedClassifier(FrozenEstimator(adapter), FrozenEstimator(plain), guarantee=guarantee)
    model = clone(model).fit(as_frame(X))
    assert model.adapter_ is adapter
    assert model.classes_.tolist() == ["no", "yes"]
    assert parity_gap(model.predict(as_frame(new)) == "yes", new["a"]) < 0.08
    assert model.predict_proba(as_frame(new[:0])).shape == (0, 2)
    assert_allclose(
        model.set_params(strength=0).predict_proba(new), plain.predict_proba(new[["x", "job", "a"]])
    )


def test_a_model_fitted_without_labels_can_be_scored_with_them(world):
    plain = pipeline(LogisticRegression()).fit(world.X[["x", "job", "a"]], world.hired)
    model = RepairedClassifier(world.adapter(), FrozenEstimator(plain)).fit(world.X)
    assert model.score(world.new, world.new_hired) == np.mean(model.predict(world.new) == world.new_hired)


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
@both
def test_unknown_groups_are_refused_or_keep_their_scores(world, guarantee):
    strangers, X = world.new.assign(a="s"), world.X.assign(a=world.X["a"].mask(world.X["id"] < 9))
    with pytest.raises(FairtwinError, match="3,000 rows have a missing group"):
        RepairedRegressor(world.adapter(), frozen_column(), guarantee=guarantee).fit(world.X).predict(
            strangers
        )
    model = RepairedRegressor(world.adapter(unknown_groups="pass"), frozen_column(), guarantee=guarantee)
    assert_allclose(model.fit(X).predict(strangers), strangers["x"])


def test_searches_thresholds_and_the_bootstrap_take_a_repaired_model(world):
    X, hired = world.X[:1500], world.hired[:1500]
    model = RepairedClassifier(world.adapter(), LogisticRegression(), cv=None)
    assert GridSearchCV(model, {"strength": [1, 0]}, cv=2).fit(X, hired).best_params_ == {"strength": 0}
    strict = FixedThresholdClassifier(model, threshold=0.8).fit(X, hired)
    assert_array_equal(strict.predict(X) == "yes", strict.predict_proba(X)[:, 1] >= 0.8)
    result = bootstrap(model, X, hired, rows=X[:200], n_resamples=3, n_jobs=1)
    assert not result.flip_rates(noise="draws").any()
    assert result.flip_rates(noise="sampling").any()


def test_a_column_outside_the_graph_is_named(world):
    with pytest.warns(FairtwinWarning, match="reads 'z', outside the graph"):
        RepairedRegressor(world.adapter("a -> x -> y"), frozen_column("z")).fit(world.X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guarantee": "individual"}, "guarantee must be one of"),
        ({"strength": 1.5}, "strength must be a finite number from 0 to 1"),
        ({"n_draws": 10**6}, "n_draws must be a whole number from 1 to 1024"),
        ({"cv": 1}, "cv must be"),
        ({"extra_columns": ["id"]}, "would see the id column"),
        ({"estimator": frozen_column("id")}, "would see the id column"),
        ({"estimator": frozen_column("y")}, "with the outcome"),
        ({"estimator": frozen_column("pay")}, "'pay', which the table lacks"),
        ({"estimator": FrozenEstimator(LinearRegression())}, "frozen estimator is not fitted"),
        ({"estimator": LogisticRegression()}, "Use RepairedClassifier"),
    ],
)
def test_bad_options_are_explained(world, options, message):
    with pytest.raises(FairtwinError, match=message):
        RepairedRegressor(world.adapter(), **options).fit(world.X, world.y)


def test_what_cannot_be_repaired_is_explained(world):
    X, y, hired = world.X, world.y, world.hired
    fitted = FrozenEstimator(world.adapter(outcome=None).fit(X.assign(y=y)))
    for model, table, labels, message in [
        (
            RepairedClassifier(world.adapter(), OutputCodeClassifier(LogisticRegression())),
            X,
            hired,
            "no scores",
        ),
        (
            RepairedClassifier(world.adapter(), FixedThresholdClassifier(LogisticRegression())),
            X,
            hired,
            "around",
        ),
        (
            RepairedRegressor(world.adapter(), frozen_column()),
            X.assign(x=X["x"].shift()),
            y,
            "missing or inf",
        ),
        (RepairedRegressor(fitted), X, y, "Fit the adapter with outcome='y'"),
        (RepairedRegressor(fitted, frozen_column()), X.assign(y=y, a="p"), None, "No row is in 'q', 'r'"),
    ]:
        with pytest.raises(FairtwinError, match=message):
            model.fit(table, labels)


@pytest.mark.parametrize("favourable", ["yes", "no"])
def test_the_curve_selects_by_a_threshold_or_a_rate(world, favourable):
    new, good = world.new, world.new_hired == favourable
    model = RepairedClassifier(world.adapter(), LogisticRegression(), strength=0.5).fit(world.X, world.hired)
    chances = pd.Series(model.predict_proba(new)[:, list(model.classes_).index(favourable)])
    for rule, selected in (
        ({}, chances > 0.5),
        ({"threshold": 0.7}, chances >= 0.7),
        ({"selection_rate": 0.2}, chances.rank(ascending=False) <= 600),
    ):
        curve = model.strength_curve(new, world.new_hired, strengths=[0.5], favourable=favourable, **rule)
        rates = selected.groupby(new["a"]).mean()
        expected = [(selected == good).mean(), rates.max() - rates.min(), rates.min() / rates.max()]
        assert curve.loc[0, ["accuracy", "gap", "impact_ratio"]].tolist() == pytest.approx(expected)
    with pytest.raises(FairtwinError, match="Say with favourable"):
        model.strength_curve(new, world.new_hired, threshold=0.7)


def test_a_regressors_curve_selects_on_the_favourable_side(world):
    model = RepairedRegressor(world.adapter(), LinearRegression(), strength=0).fit(world.X, world.y)
    rates = pd.Series(model.predict(world.new) <= -1).groupby(world.new["a"]).mean()
    curve = model.strength_curve(world.new, world.new_y, threshold=-1, favourable="low")
    assert curve["impact_ratio"].iloc[0] == pytest.approx(rates.min() / rates.max())
    assert curve["impact_ratio"].iloc[-1] > 0.8


def test_large_groups_need_fewer_folds_for_the_same_repair(world, monkeypatch):
    fits = []

    class Counted(LinearRegression):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    X, y, _ = world.sample(20_000, 2)
    monkeypatch.setattr("fairtwin._prediction.repairing.AMPLE_GROUP", 700)
    fewer = RepairedRegressor(world.adapter(), Counted()).fit(X, y).predict(world.new)
    assert fits == [16_000, 16_000, 20_000]
    monkeypatch.undo()
    whole = RepairedRegressor(world.adapter(), LinearRegression()).fit(X, y).predict(world.new)
    assert np.abs(fewer - whole).mean() < 0.05 * whole.std()
