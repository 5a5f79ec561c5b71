import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from sklearn import clone, config_context
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_array, check_is_fitted

from fairtwin import FairAdapter, FairtwinError


class ArrayAdapter(FairAdapter):
    """The checks feed arrays. This names their columns, and adds a group and an id that the row decides."""

    def fit(self, X, y=None, sample_weight=None):
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(self, X, y=None, sample_weight=None):
        table = self._named(X)
        table.loc[table.index[0], "group"] = "p"
        twins = super().fit_transform(table, y, sample_weight)
        self.n_features_in_ -= 2
        del self.feature_names_in_
        return twins.drop(columns=["group", "id"]).to_numpy()

    def transform(self, X):
        check_is_fitted(self)
        table = self._named(X)
        if (found := table.shape[1] - 2) != self.n_features_in_:
            raise ValueError(
                f"X has {found} features, but ArrayAdapter is expecting {self.n_features_in_} "
                "features as input"
            )
        known = table["group"].isin(self.groups_)
        return (
            super()
            .transform(table.assign(group=table["group"].where(known, "p")))
            .drop(columns=["group", "id"])
            .to_numpy()
        )

    @staticmethod
    def _named(X):
        table = pd.DataFrame(check_array(X, dtype=float, ensure_all_finite=False)).add_prefix("x")
        group = np.where(np.round(table["x0"].fillna(0) * 997) % 3 == 1, "q", "p")
        return table.assign(group=group, id=pd.util.hash_pandas_object(table, index=False))


EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Survey weights are not counts of repeated rows.",
}


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
@parametrize_with_checks(
    [ArrayAdapter("group -> x0", protected="group", baseline="p", id_column="id", n_jobs=1)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def pipeline(adapter):
    jobs = OneHotEncoder(sparse_output=False)
    columns = make_column_transformer((jobs, ["job"]), ("passthrough", ["hours", "years"]))
    return Pipeline([("twins", adapter), ("columns", columns), ("model", Ridge())])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_pipeline_predicts_on_twins(staff_adapter, train, new, convert):
    model = pipeline(staff_adapter()).fit(convert(train.drop(columns="pay")), np.log(train["pay"]))
    unfair = pipeline("passthrough").fit(train, np.log(train["pay"]))
    fair_gap, gap = (
        pd.Series(scores).groupby(new["sex"] == "M").mean().diff().iloc[1]
        for scores in (model.predict(convert(new.drop(columns="pay"))), unfair.predict(new))
    )
    assert abs(fair_gap) < 0.02 < 0.15 < gap


def test_a_grid_search_finds_that_resolving_variables_buy_accuracy(staff_adapter, train):
    grid = {"twins__resolving": [None, ["hours", "years", "job"]]}
    search = GridSearchCV(pipeline(staff_adapter()), grid, cv=2, error_score="raise")
    search.fit(train.drop(columns="pay"), np.log(train["pay"]))
    assert search.best_index_ == 1


def test_weights_reach_the_adapter_through_a_pipeline(staff_adapter, train):
    weights = 1 + np.arange(len(train)) % 5
    expected = staff_adapter().fit_transform(train, sample_weight=weights)
    named = Pipeline([("twins", staff_adapter())]).fit_transform(train, twins__sample_weight=weights)
    with config_context(enable_metadata_routing=True):
        asking = staff_adapter().set_fit_request(sample_weight=True)
        routed = Pipeline([("twins", asking)]).fit_transform(train, sample_weight=weights)
    assert named.equals(expected)
    assert routed.equals(expected)


@pytest.mark.parametrize(
    "convert", [list, tuple, np.array, pd.DataFrame, pl.Series, lambda y: y.set_axis(y.index[::-1])]
)
def test_y_is_matched_to_rows_by_position(adapter, rng, as_frame, convert):
    table = pd.DataFrame({"A": np.arange(400) % 2, "Y": rng.normal(np.arange(400) % 2)})
    expected = adapter("A -> Y", outcome="Y").fit(table).transform(table)
    model = adapter("A -> Y", outcome="Y").fit(as_frame(table[["A"]]), convert(table["Y"]))
    assert model.transform(table).equals(expected)
    assert model.get_feature_names_out().tolist() == ["A"]


def test_a_clone_is_unfitted_and_a_pickle_gives_the_same_twins(fitted, new):
    assert clone(fitted).get_params() == fitted.get_params()
    for method in ("transform", "transform_record", "transform_batches", "quantiles", "summary", "save"):
        with pytest.raises(NotFittedError):
            getattr(clone(fitted), method)(new)
    assert_frame_equal(
        pickle.loads(pickle.dumps(fitted)).transform(new), fitted.transform(new), check_exact=True
    )


@pytest.mark.parametrize(
    ("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("default", None)]
)
def test_set_output_changes_the_library_and_nothing_else(
    staff_adapter, fitted, train, new, as_frame, as_records, output, kind
):
    steps = clone(Pipeline([("twins", staff_adapter())]).set_output(transform=output))
    table, expected = as_frame(new), as_records(fitted.transform(new))
    assert type(steps.fit_transform(as_frame(train))) is (kind or type(table))
    with config_context(transform_output=output):
        configured = fitted.transform(table)
    for twins in (steps.transform(table), configured):
        assert type(twins) is (kind or type(table))
        assert as_records(twins) == expected


def test_the_feature_names_are_the_tables(fitted, train):
    assert (
        fitted.get_feature_names_out().tolist()
        == fitted.get_feature_names_out(list(train)).tolist()
        == list(train)
    )
    assert fitted.n_features_in_ == train.shape[1]
    with pytest.raises(FairtwinError, match="input_features is not equal"):
        fitted.get_feature_names_out(["age"])
