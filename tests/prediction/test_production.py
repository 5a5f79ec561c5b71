"""What a service needs of every predictor: fit parameters, records, files, checks and explanations."""

import datetime
import pickle
import zipfile
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import skops.io as skops
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fairtwin import (
    FairClassifier,
    FairRegressor,
    FairtwinError,
    RepairedClassifier,
    RepairedRegressor,
    explain,
    load,
    plot,
)

CLASSIFIERS = {
    "twins": FairClassifier,
    "best": partial(FairClassifier, training="best", cv=2),
    "baseline_free": partial(FairClassifier, training="baseline_free", world_weights="share"),
    "group": partial(RepairedClassifier, cv=2),
    "person": partial(RepairedClassifier, guarantee="person", cv=None, n_draws=8),
}
every = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)
SCALED = make_pipeline(StandardScaler(), LogisticRegression())


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y, **params):
        self.X_, self.y_, self.params_ = X, y, params
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.mark.parametrize("training", ["twins", "original", "baseline_free"])
@pytest.mark.parametrize("key", ["eval_set", "X_val", "eval_X"])
def test_validation_rows_are_treated_as_the_training_rows_are(world, training, key):
    X, y = world.X, world.y
    params = {
        "eval_set": {key: [(X, y)]},
        "X_val": {key: X, "y_val": y},
        "eval_X": {key: (X,), "eval_y": (y,)},
    }
    model = FairRegressor(world.adapter(), Spy(), training=training).fit(X, y, **params[key])
    for spy in model.estimators_:
        got = list(spy.params_.values())
        table, labels = got[0][0] if key == "eval_set" else got if key == "X_val" else (v[0] for v in got)
        assert list(table) == list(spy.X_)
        assert np.abs(table["x"] - spy.X_["x"]).mean() < 0.05  # Training rows are ranked out of sample.
        assert np.abs(labels - spy.y_).mean() < 0.15


@pytest.mark.parametrize("make", [partial(FairRegressor, training="original"), RepairedRegressor])
def test_parameters_follow_the_labelled_rows_and_a_pipelines_steps(world, make):
    X, y = world.X, world.y.mask(world.X["id"] % 3 == 0)
    params = {"spy__init_score": X["id"], "spy__eval_set": [(X[y.notna()], y.dropna())], "spy__verbose": 2}
    model = make(world.adapter(), make_pipeline(StandardScaler(), Spy())).fit(X, y, **params)
    spy = (model.estimator_ if hasattr(model, "estimator_") else model.estimators_[0])[-1]
    assert_array_equal(spy.params_["init_score"], X["id"][y.notna()])
    assert_allclose(spy.params_["eval_set"][0][0], spy.X_)
    assert spy.params_["verbose"] == 2
    assert model.predict(X).shape == (len(X),)
    with pytest.raises(FairtwinError, match="1,000 validation rows have no label"):
        model.fit(X, y, spy__eval_set=[(X, y)])


@pytest.mark.filterwarnings("ignore:.*eval_set.*deprecated")
@every
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_boosting_libraries_stop_early(world, make, library):
    module = pytest.importorskip(library)
    options = {"n_estimators": 500, "learning_rate": 0.3, "early_stopping_rounds": 3, "n_jobs": 1}
    if library == "lightgbm":
        booster, params = module.LGBMClassifier(**options, verbose=-1), {}
    else:
        booster, params = module.XGBClassifier(**options), {"verbose": False}
    model = make(world.adapter(), booster)
    model.fit(world.X, world.hired == "yes", eval_set=[(world.new, world.new_hired == "yes")], **params)
    fitted = model.estimator_ if hasattr(model, "estimator_") else model.estimators_[0]
    assert 1 < (fitted.best_iteration_ if library == "lightgbm" else fitted.best_iteration) < 60
    assert model.score(world.new, world.new_hired == "yes") > 0.7


@pytest.mark.parametrize("make", [FairClassifier, partial(RepairedClassifier, cv=None)])
@pytest.mark.parametrize(
    "ensemble",
    [
        OneVsRestClassifier(LogisticRegression()),
        OneVsRestClassifier(SCALED),
        make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression())),
        VotingClassifier([("scaled", SCALED), ("plain", LogisticRegression())], voting="soft"),
        StackingClassifier([("scaled", SCALED)], LogisticRegression(), cv=2),
        VotingClassifier([("near", KNeighborsClassifier()), ("scaled", SCALED)], voting="soft"),
    ],
)
def test_weights_reach_the_parts_of_an_ensemble(world, make, ensemble, recwarn):
    spoilt = world.X["id"] % 3 > 0
    labels = world.hired.mask(spoilt, "no")
    model = make(world.adapter(), ensemble).fit(world.X, labels, sample_weight=np.where(spoilt, 1e-6, 1))
    assert model.predict_proba(world.new)[:, 1].mean() > 0.4  # 0.16 without the weights.
    assert any("takes no sample_weight" in str(one.message) for one in recwarn) == ("near" in str(ensemble))


@pytest.mark.parametrize("make", [FairClassifier, FairRegressor, RepairedClassifier, RepairedRegressor])
def test_nested_parameters_reach_the_default_estimator(world, make):
    model = make(world.adapter())
    with pytest.raises(ValueError, match="Invalid parameter 'C' for estimator HistGradientBoosting"):
        model.set_params(estimator__C=2)
    assert model.estimator is None
    assert model.set_params(estimator__max_depth=2).get_params()["estimator__max_depth"] == 2


def test_worlds_can_be_weighed_by_their_shares(world):
    # Each world adds about 3.4 times its shift, and the shifts average 0, or -0.2 by share.
    equal, by_share = (
        FairRegressor(world.adapter(), LinearRegression(), training="baseline_free", world_weights=choice)
        .fit(world.X, world.y)
        .predict(world.X)
        for choice in ("equal", "share")
    )
    assert by_share.mean() == pytest.approx(world.y.mean(), abs=0.1)
    assert equal.mean() - by_share.mean() == pytest.approx(0.68, abs=0.15)


def messy(X):
    """Every kind of cell that a record can hold."""
    ids = X["id"]
    return X.assign(
        x=X["x"].mask(ids % 5 == 0, -999),
        z=X["z"].mask(ids % 7 == 0),
        job=X["job"].mask(ids % 4 == 0).astype("category"),
        grade=np.array(["low", "mid", "top"])[ids % 3],
        union=ids % 2 == 0,
        town=[f"town {number % 30}" for number in ids],
        since=[datetime.date(2000, 1, 1) + datetime.timedelta(number) for number in ids],
    )


def messy_adapter(world):
    graph = "a -> {x job grade y}; {z union since} -> y; {x job grade} -> y"
    return world.adapter(graph, missing_codes={"x": [-999]}, kinds={"grade": ["low", "mid", "top"]})


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
@every
@pytest.mark.parametrize("encodes", [True, False])
def test_a_record_gets_the_answer_of_its_row(world, make, encodes):
    X, new = messy(world.X), messy(world.new)[:12]
    new.loc[1, "town"] = "nowhere"
    columns = make_column_transformer(("passthrough", ["x", "z", "job"])).set_output(transform="pandas")
    native = make_pipeline(columns, HistGradientBoostingClassifier(max_iter=10))
    model = make(messy_adapter(world), SCALED if encodes else native, extra_columns=["town"])
    expected = model.fit(X, world.hired).predict_proba(new)
    for row, record in enumerate(new.astype(object).where(new.notna(), None).to_dict("records")):
        assert_allclose(model.predict_proba(record), expected[row : row + 1], atol=1e-9)
    assert_array_equal(model.predict(record | {"y": "anything"}), model.predict(new)[-1:])
    with pytest.raises(FairtwinError, match="'town'"):
        model.predict({name: cell for name, cell in record.items() if name != "town"})
    with pytest.raises(FairtwinError, match="not seen at fit"):
        model.predict(record | {"a": "s"})


@every
def test_a_model_comes_back_from_its_file_from_skops_and_from_pickle(world, make, tmp_path):
    X, new = messy(world.X), messy(world.new)[:200]
    model = make(messy_adapter(world), extra_columns=["town"]).set_params(estimator__max_iter=5)
    model.fit(X, world.hired).save(tmp_path / "model.fairtwin")
    content = skops.dumps(model)
    for loaded in (
        load(tmp_path / "model.fairtwin"),
        skops.loads(content, trusted=skops.get_untrusted_types(data=content)),
        pickle.loads(pickle.dumps(model)),
    ):
        assert vars(loaded).keys() == vars(model).keys()
        assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
        assert_array_equal(loaded.predict(new.iloc[1].to_dict()), model.predict(new)[1:2])


def test_an_adapter_of_intersections_comes_back_from_skops(world):
    X = world.X.assign(b=world.X["id"] % 2 == 0, y=world.y)
    adapter = world.adapter("{a b} -> x -> y", protected=["a", "b"], baseline=("p", False)).fit(X)
    content = skops.dumps(adapter)
    loaded = skops.loads(content, trusted=skops.get_untrusted_types(data=content))
    assert loaded.group_sizes_ == adapter.group_sizes_
    assert loaded.transform(X).equals(adapter.transform(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["fair", "group", "person"])
def test_committed_files_give_the_predictions_that_they_gave(name):
    saved = Path(__file__).with_name("saved")
    table = pd.read_csv(saved / "predictions.csv")
    assert_allclose(load(saved / f"{name}.fairtwin").predict(table), table[name], atol=1e-9)


def test_a_file_runs_no_code_that_was_not_trusted(world, tmp_path):
    path, X = tmp_path / "model.fairtwin", world.X
    plain = make_pipeline(FunctionTransformer(pd.get_dummies), LinearRegression()).fit(X[["x"]], world.y)
    adapter = FrozenEstimator(world.adapter().fit(X, world.y))
    model = RepairedRegressor(adapter, FrozenEstimator(plain)).fit(X)
    model.save(path)
    with pytest.raises(FairtwinError, match=r"pass trusted=\['pandas.*get_dummies'\]"):
        load(path)
    loaded = load(path, trusted=["pandas.get_dummies", "pandas.core.reshape.encoding.get_dummies"])
    assert_array_equal(loaded.fit(X).predict(X), model.predict(X))

    plain[0].func = lambda table: table
    with pytest.raises(FairtwinError, match="skops cannot store"):
        model.save(tmp_path / "other")
    assert list(tmp_path.iterdir()) == [path]
    for content, message in (
        ({"format": 2}, "Upgrade fairtwin"),
        (LinearRegression(), "not a fairtwin model"),
    ):
        skops.dump(content, path)
        with pytest.raises(FairtwinError, match=message):
            load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("schema.json", "{")
    with pytest.raises(FairtwinError, match="damaged"):
        load(path)


@pytest.mark.parametrize("make", [CLASSIFIERS["twins"], CLASSIFIERS["group"]])
def test_the_check_passes_a_like_batch_and_names_each_fault(world, make, as_frame):
    model, new = make(world.adapter(), LogisticRegression()).fit(world.X, world.hired), world.new
    assert model.check_batch(as_frame(new.drop(columns="id"))).holds
    assert model.check_batch(new[:20])

    def faults(**columns):
        found = model.check_batch(as_frame(new.assign(**columns)))
        assert len(found.problems) == (~found.table["holds"]).sum()
        assert all(problem in str(found) for problem in found.problems)
        return {
            (row.check, row.variable, row.group)
            for row in found.table.fillna("").itertuples()
            if not row.holds
        }

    assert faults(x=new["x"] + (new["a"] == "q")) - {("scores", "score", "q")} == {("ranks", "x", "q")}
    assert ("unseen", "job", "") in faults(job=new["job"].mask(new["id"] % 5 == 0, "pilot"))
    assert ("missing", "z", "") in faults(z=new["z"].mask(new["id"] % 5 == 0))
    assert ("support", "z", "") in faults(z=new["z"] + 9 * (new["id"] % 5 == 0))
    assert faults(a=new["a"].mask(new["id"] == 0, "s")) == {("group", "", "")}
    # Background that moves leaves the twins right, but not the ranks of the scores.
    moved = faults(z=new["z"] + 0.7 * (new["a"] == "q"), x=new["x"] + 0.7 * (new["a"] == "q"))
    assert moved == ({("scores", "score", "q")} if hasattr(model, "guarantee") else set())


@every
def test_an_explanation_ends_at_the_models_own_answer(world, make):
    model = make(world.adapter(), LogisticRegression()).fit(world.X, world.hired)
    row = int(np.flatnonzero(world.new["a"] == "q")[0])
    steps = explain(model, world.new, row=row)
    assert steps["score_after"].iloc[-1] == pytest.approx(model.predict_proba(world.new)[row, 1])
    assert steps.set_index("variable").loc["x", "change"] > 0  # q's twin has a higher x.
    assert steps["role"].eq("model").sum() == hasattr(model, "guarantee")
    assert explain(world.adapter(), world.new, row=row, model=model).equals(steps)
    assert_allclose(explain(model, world.new.iloc[row].to_dict())["change"], steps["change"], atol=1e-9)
    assert len(plot.explanation(steps, ax=Figure().subplots()).patches) == 3 + hasattr(model, "guarantee")


@pytest.mark.parametrize("make", [CLASSIFIERS["group"], CLASSIFIERS["person"]])
def test_a_dask_frame_is_scored_by_partition(world, make):
    model, new = make(world.adapter(), LogisticRegression()).fit(world.X, world.hired), world.new
    frame = dd.from_pandas(new, npartitions=3)
    classes, probabilities = model.predict(frame), model.predict_proba(frame)
    expected = model.predict(new), model.predict_proba(new)
    model.set_params(strength=0)
    assert_array_equal(classes.compute(), expected[0])
    assert_allclose(probabilities.compute()[["no", "yes"]], expected[1], atol=1e-9)
    with pytest.raises(FairtwinError, match="'x' is in the graph"):
        model.predict(frame.drop(columns="x"))


def test_a_notebook_shows_the_plan_and_what_the_summary_assumes(world):
    table = world.X.assign(y=world.y, **{"<b>": 1})
    adapter = world.adapter().fit(table)
    shown = adapter._repr_mimebundle_()["text/html"]
    assert "adapted, given a, " in shown
    assert "&lt;b&gt;" in adapter.plan_._repr_html_()
    summary = adapter.summary(table)
    assert "no hidden cause" in repr(summary)
    assert "no hidden cause" in summary._repr_html_()


@pytest.mark.parametrize("frozen", [False, True])
def test_a_model_inside_a_threshold_is_explained_with_its_decisions(world, frozen):
    model = RepairedClassifier(world.adapter(), LogisticRegression()).fit(world.X, world.hired)
    rows = world.new[world.new["a"] == "q"].head(1)
    bare = explain(model, rows)
    for threshold in bare["score_after"].iloc[-1] + np.array([-0.01, 0.01]):
        cut = FixedThresholdClassifier(FrozenEstimator(model) if frozen else model, threshold=threshold)
        cut.fit(world.X, world.hired)
        for steps in (explain(cut, rows), explain(model.adapter_, rows, model=cut)):
            assert_allclose(steps["score_after"], bare["score_after"])
            assert_array_equal(steps["decision"], np.where(bare["score_after"] >= threshold, "yes", "no"))
            assert steps["decision"].iloc[-1] == cut.predict(rows)[0]
