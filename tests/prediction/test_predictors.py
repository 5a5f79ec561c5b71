import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron, Ridge
from sklearn.metrics import accuracy_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fairtwin import FairAdapter, FairClassifier, FairRegressor, FairtwinError, FairtwinWarning
from fairtwin.metrics import leak, parity_gap

GRAPH = "a -> {x job y}; z -> {x y}; x -> y; job -> y"
SHIFT = {"p": 0.0, "q": -1.0, "r": 1.0}
TRAININGS = ["twins", "original", "best", "baseline_free"]


def people(rows=2400, seed=0):
    """Three groups. In group p's world, E[y] is `fair` = 2 x + z, with x = z + noise."""
    rng = np.random.default_rng(seed)
    a = rng.choice(list(SHIFT), rows)
    shift, z = pd.Series(a).map(SHIFT).to_numpy(), rng.normal(size=rows)
    x = z + shift + rng.normal(size=rows)
    job = np.array(["cook", "vet", "clerk"])[np.digitize(rng.normal(size=rows) + 0.7 * shift, [-0.5, 0.5])]
    X = pd.DataFrame({"id": np.arange(rows), "a": a, "z": z, "x": x, "job": job, "note": a})
    y = pd.Series(2 * x + z + shift + 0.5 * rng.normal(size=rows), name="y")
    return X, y, 2 * (x - shift) + z


def adapter(graph=GRAPH, **options):
    return FairAdapter(
        graph, **{"protected": "a", "baseline": "p", "outcome": "y", "id_column": "id"} | options
    )


def regressor(estimator=None, fair=None, **options):
    return FairRegressor(fair or adapter(), LinearRegression() if estimator is None else estimator, **options)


def rmse(one, other):
    return np.sqrt(np.mean((one - other) ** 2))


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.X_, self.y_, self.weights_ = X, y, sample_weight
        return self

    def predict(self, X):
        self.asked_ = X
        return np.zeros(len(X))


X, y, FAIR = people()
NEW, NEW_Y, NEW_FAIR = people(seed=1)
GRADES = pd.cut(y, [-np.inf, -2, 2, np.inf], labels=["low", "mid", "high"]).astype(str)


@pytest.mark.parametrize("training", TRAININGS)
def test_every_training_recovers_the_known_fair_prediction(training):
    # The shifts average zero, so the mean of the three worlds is p's world too. Unadapted, the error is 2.4.
    assert rmse(regressor(training=training).fit(X, y).predict(NEW), NEW_FAIR) < 0.3


def test_twins_and_original_train_on_what_they_say():
    twins = adapter().fit_transform(X.assign(y=y))
    for training, table in (("twins", twins), ("original", X.assign(y=y))):
        model = regressor(Spy(), training=training, encode=False).fit(X, y)
        model.predict(NEW)
        (spy,) = model.estimators_
        pd.testing.assert_frame_equal(spy.X_, table[["a", "z", "x", "job"]])
        assert_array_equal(spy.y_, table["y"])
        pd.testing.assert_frame_equal(spy.asked_, model.adapter_.transform(NEW)[["a", "z", "x", "job"]])


def test_baseline_free_is_the_mean_of_the_worlds_whatever_the_baseline():
    two, new = X["a"] != "r", NEW["a"] != "r"
    for baseline in "pq":
        model = regressor(fair=adapter(baseline=baseline), training="baseline_free").fit(X[two], y[two])
        assert len(model.estimators_) == 2
        assert rmse(model.predict(NEW[new]), NEW_FAIR[new] - 1.5) < 0.3  # q's world is 3 below p's.


def test_joined_worlds_do_not_reveal_the_group():
    model = regressor(Spy(), training="baseline_free", encode=False).fit(X, y)
    joined = model.estimators_[0].X_
    assert list(joined) == ["a", "z", "x", "job", "x as q", "job as q", "x as r", "job as r"]
    patterns = joined["job"] + joined["job as q"] + joined["job as r"]
    shares = pd.crosstab(patterns, X["a"], normalize="columns")
    assert (shares.max(axis=1) - shares.min(axis=1)).max() < 0.08
    assert leak(joined.drop(columns="a"), X["a"]) < 0.08


@pytest.mark.parametrize(
    "make", [regressor, lambda **o: FairClassifier(adapter(), LogisticRegression(), **o)]
)
def test_best_takes_the_higher_stated_score(make):
    labels = y if make is regressor else y > 0
    model = make(training="best", gap_penalty=2).fit(X, labels)
    results = model.cv_results_
    assert_allclose(results["score"], results["accuracy"] - 2 * results["gap"])
    assert results.loc[model.training_, "score"] == results["score"].max()
    assert results.loc["twins", "accuracy"] == pytest.approx(make().fit(X, labels).score(X, labels), abs=0.02)
    assert_array_equal(model.predict(NEW), make(training=model.training_).fit(X, labels).predict(NEW))


def test_best_finds_the_option_that_suits_the_estimator():
    # The slope is 1 in the baseline and -1 elsewhere. Twins all have slope 1; the original rows have -0.6.
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.choice(["p", "q"], 2000, p=[0.2, 0.8]), "x": rng.normal(size=2000)})
    table["y"] = np.where(table["a"] == "p", 1, -1) * table["x"] + 0.1 * rng.normal(size=2000)
    model = regressor(fair=adapter("a -> y; x -> y", id_column=None), training="best").fit(table)
    assert model.training_ == "original"


def test_averaging_over_draws_gives_the_expected_twin():
    # The paper's example: one in six of group q's zeros moves up.
    table = pd.DataFrame(
        {"a": np.repeat(["p", "q"], 4000), "x": np.repeat([0, 1, 0, 1], [2000, 2000, 2400, 1600])}
    )
    table["y"] = table["x"] + 0.01 * np.random.default_rng(0).normal(size=8000)
    fair = adapter("a -> x -> y", id_column=None)
    zeros = table[4000:4200]
    assert set(regressor(fair=fair).fit(table).predict(zeros).round(1)) == {0, 1}
    averaged = regressor(fair=fair, n_draws=60).fit(table).predict(zeros)
    assert averaged.mean() == pytest.approx(1 / 6, abs=0.03)
    assert averaged.std() < 0.07  # One draw has 0.37.


@pytest.mark.parametrize("training", ["twins", "baseline_free"])
@pytest.mark.parametrize(
    "labels",
    [y > 0, (y > 0).map({True: "yes", False: "no"}), GRADES, GRADES.map({"low": 0, "mid": 5, "high": 70})],
    ids=["boolean", "text", "multiclass text", "multiclass numbers"],
)
def test_classes_come_back_as_given_and_at_equal_rates(labels, training):
    model = FairClassifier(adapter(), LogisticRegression(max_iter=500), training=training).fit(X, labels)
    predicted, probabilities = model.predict(NEW), model.predict_proba(NEW)
    assert model.classes_.tolist() == sorted(set(labels)) == sorted(set(predicted))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(predicted, model.classes_[probabilities.argmax(axis=1)])
    assert max(parity_gap(column, NEW["a"]) for column in probabilities.T) < 0.08  # About 0.5 unadapted.


def test_a_class_that_the_baseline_never_has_gets_no_probability():
    labels = GRADES.mask((X["a"] == "q") & (X["z"] > 1), "barred")
    model = FairClassifier(adapter(), LogisticRegression(max_iter=500)).fit(X, labels)
    assert model.classes_.tolist() == ["barred", "high", "low", "mid"]
    assert model.predict_proba(NEW)[:, 0].mean() < 0.01
    assert accuracy_score(GRADES[X["a"] == "p"], model.predict(X[X["a"] == "p"])) > 0.85


def test_the_estimator_keeps_its_own_threshold_and_methods():
    strict = FairClassifier(adapter(), FixedThresholdClassifier(LogisticRegression(), threshold=0.9))
    strict.fit(X, y > 0)
    assert_array_equal(strict.predict(NEW), strict.predict_proba(NEW)[:, 1] >= 0.9)
    plain = FairClassifier(adapter(), Perceptron(), training="baseline_free").fit(X, y > 0)
    assert not hasattr(plain, "predict_proba")
    assert_array_equal(plain.predict(NEW), plain.decision_function(NEW) > 0)
    logistic = FairClassifier(adapter(), LogisticRegression()).fit(X, y > 0)
    assert_allclose(expit(logistic.decision_function(NEW)), logistic.predict_proba(NEW)[:, 1])


def test_the_default_is_boosting_and_survives_pickle():
    model = FairClassifier(adapter()).fit(X, y > 0)
    assert "GradientBoosting" in type(model.estimators_[0]).__name__
    assert accuracy_score(NEW_FAIR > 0, pickle.loads(pickle.dumps(model)).predict(NEW)) > 0.92
    assert not hasattr(model.adapter, "plan_")


def test_searches_reach_nested_parameters_and_score_against_real_labels():
    grid = {"estimator__alpha": [1e6, 1], "adapter__resolving": [None, ["x"]]}
    search = GridSearchCV(regressor(Ridge()), grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"estimator__alpha": 1, "adapter__resolving": ["x"]}
    model = FairClassifier(adapter(), LogisticRegression())
    scores = cross_validate(
        model, X, y > 0, cv=KFold(2), scoring=["accuracy", "roc_auc"], error_score="raise"
    )
    by_hand = accuracy_score(y[:1200] > 0, model.fit(X[1200:], y[1200:] > 0).predict(X[:1200]))
    assert scores["test_accuracy"][0] == by_hand == model.score(X[:1200], y[:1200] > 0)


def test_outside_columns_reach_the_estimator_only_on_request():
    assert regressor().fit(X, y).features_ == ["a", "z", "x", "job"]
    model = regressor(Spy(), extra_columns=["id"]).fit(X, y)
    assert_array_equal(model.estimators_[0].X_["id"], X["id"])
    assert not any("note" in name for name in model.estimators_[0].X_)


@pytest.mark.parametrize("training", TRAININGS)
@pytest.mark.parametrize("outcome", ["y", None])
def test_the_outcome_is_never_a_feature(training, outcome):
    model = regressor(fair=adapter(outcome=outcome), training=training).fit(X.assign(y=y), y.to_numpy())
    assert not any(name.startswith("y") for name in model.estimators_[0].feature_names_in_)
    assert_array_equal(model.predict(NEW.assign(y="anything")), model.predict(NEW))


@pytest.mark.parametrize("graph", [GRAPH, "a -> {x job}; z -> x"])
@pytest.mark.parametrize("labels", [y, y.to_list(), y.rename("pay")], ids=["named", "unnamed", "renamed"])
def test_labels_are_adapted_though_the_adapter_names_no_outcome(graph, labels):
    model = regressor(fair=adapter(graph, outcome=None)).fit(X, labels)
    assert rmse(model.predict(NEW), NEW_FAIR) < 0.3
    assert model.estimators_[0].coef_[
        list(model.estimators_[0].feature_names_in_).index("x")
    ] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("training", ["twins", "baseline_free"])
def test_a_pipeline_can_select_text_columns_by_name(training):
    columns = make_column_transformer((OneHotEncoder(), ["job"]), (StandardScaler(), ["x", "z"]))
    model = regressor(make_pipeline(columns, Ridge()), training=training)
    model.fit(X, y, sample_weight=1 + X["id"] % 2)
    assert rmse(model.predict(NEW), NEW_FAIR) < 0.3


def test_frame_library_column_order_and_index_do_not_matter(as_frame):
    expected = regressor().fit(X, y).predict(NEW)
    model = regressor().fit(as_frame(X.assign(y=y).set_axis([7] * len(X))))
    assert_allclose(model.predict(as_frame(NEW[NEW.columns[::-1]])), expected)
    assert model.predict(as_frame(NEW[:0])).shape == (0,)


@pytest.mark.parametrize("estimator", [Ridge(alpha=100), make_pipeline(StandardScaler(), Ridge(alpha=100))])
def test_only_the_ratios_of_weights_matter(estimator):
    weights = 1.0 + X["id"] % 3
    named = regressor(estimator).fit(X.assign(w=weights * 1024), y, sample_weight="w")
    assert_allclose(named.predict(NEW), regressor(estimator).fit(X, y, sample_weight=weights).predict(NEW))


@pytest.mark.parametrize("estimator", [LinearRegression(), KNeighborsRegressor(20)])
@pytest.mark.filterwarnings("ignore:KNeighborsRegressor takes no sample_weight")
def test_weights_reach_the_estimator(estimator):
    spoilt = X["id"] % 2 == 0
    model = regressor(estimator).fit(X, y + 10 * spoilt, sample_weight=np.where(spoilt, 1e-6, 1))
    assert np.mean(model.predict(NEW) - NEW_FAIR) == pytest.approx(0, abs=0.3)  # 5 without weights.


def test_an_estimator_without_weights_is_named():
    with pytest.warns(FairtwinWarning, match="KNeighborsRegressor takes no sample_weight"):
        regressor(KNeighborsRegressor()).fit(X, y, sample_weight=1 + X["id"] % 2)


@pytest.mark.parametrize("training", TRAININGS)
@pytest.mark.parametrize("missing", ["adapt", "keep"])
def test_missing_cells_codes_and_labels(missing, training):
    holed = X.assign(x=X["x"].mask(X["id"] % 10 == 0, -999), job=X["job"].mask(X["id"] % 7 == 0))
    holed["z"] = X["z"].mask(X["id"] % 11 == 0)
    labels = (y > 0).map({True: "yes", False: "no"}).mask(X["id"] % 4 == 1, "?").mask(X["id"] % 4 == 2)
    fair = adapter(missing=missing, missing_codes={"x": [-999], "y": ["?"]})
    model = FairClassifier(fair, LogisticRegression(), training=training).fit(holed, labels)
    assert model.classes_.tolist() == ["no", "yes"]
    assert accuracy_score(NEW_FAIR > 0, model.predict(NEW) == "yes") > 0.9
    labelled = X["id"] % 4 % 3 == 0
    assert model.score(holed, labels) == accuracy_score(labels[labelled], model.predict(holed)[labelled])


@pytest.mark.parametrize("training", ["twins", "baseline_free"])
def test_intersections(training):
    both, new = (table.assign(b=np.where(table["z"] * 1000 % 2 < 1, "u", "v")) for table in (X, NEW))
    fair = adapter(GRAPH + "; b -> {x y}", protected=["a", "b"], baseline=("p", "u"))
    model = regressor(fair=fair, training=training).fit(both, y)
    assert len(model.estimators_) == (6 if training == "baseline_free" else 1)
    assert rmse(model.predict(new), NEW_FAIR) < 0.4


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
@pytest.mark.parametrize("training", TRAININGS)
def test_unknown_groups_are_refused_or_passed_through(training):
    strangers = NEW.assign(a="s")
    with pytest.raises(FairtwinError, match="2,400"):
        regressor(training=training).fit(X, y).predict(strangers)
    model = regressor(fair=adapter(unknown_groups="pass"), training=training)
    model.fit(X.assign(a=X["a"].mask(X["id"] < 20)), y)
    assert np.corrcoef(model.predict(strangers), 2 * NEW["x"] + NEW["z"])[0, 1] > 0.97


class TestOnePersonOnePrediction:
    models: ClassVar = {}

    @settings(max_examples=15)
    @given(
        st.lists(st.integers(0, len(NEW) - 1), min_size=1, max_size=5, unique=True),
        st.sampled_from(TRAININGS),
    )
    def test_the_rest_of_the_batch_does_not_matter(self, rows, training):
        if training not in self.models:
            self.models[training] = regressor(training=training, n_draws=2).fit(X, y)
        model = self.models[training]
        assert_allclose(model.predict(NEW.iloc[rows]), model.predict(NEW)[rows], atol=1e-9)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (regressor(training="B"), y, "training must be one of"),
        (regressor(n_draws=0), y, "n_draws must be"),
        (regressor(gap_penalty=-1), y, "gap_penalty must be"),
        (regressor(cv=1), y, "cv must be"),
        (regressor(cv=KFold()), y, "cv must be a whole number"),
        (regressor(cv=5000, training="best"), y, "at most the 2,400 labelled rows"),
        (regressor(encode="yes"), y, "encode must be"),
        (regressor(extra_columns=["nte"]), y, "Did you mean 'note'"),
        (regressor(extra_columns=["id"]), X["id"], "'id' is the outcome"),
        (regressor(LogisticRegression()), y, "Use FairClassifier"),
        (regressor(Ridge), y, "must be an instance"),
        (FairRegressor(Ridge()), y, "must be a FairAdapter"),
        (
            regressor(fair=adapter(nominal_order="outcome"), training="baseline_free"),
            y,
            "Leave nominal_order",
        ),
        (regressor(fair=adapter(GRAPH + "; w -> y", outcome=None)), y.to_numpy(), "any of 'w', 'y'"),
        (regressor(), None, "Pass the labels as y"),
        (regressor(), y[:5], "one label for each of 2,400 rows"),
        (regressor(), GRADES, "needs numbers"),
        (regressor(), y.mask(X["id"] < 2, np.inf), "2 of the labels are infinite"),
        (FairClassifier(adapter()), y, "needs classes"),
        (FairClassifier(adapter()), y > -99, "more than one class"),
    ],
)
def test_bad_input_is_explained(model, labels, message):
    with pytest.raises(FairtwinError, match=message):
        clone(model).fit(X, labels)
