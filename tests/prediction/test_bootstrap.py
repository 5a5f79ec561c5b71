import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression, LogisticRegression

from fairtwin import FairAdapter, FairClassifier, FairRegressor, FairtwinError, FairtwinWarning, bootstrap
from fairtwin._adaptation.training import train
from fairtwin._prediction.bootstrap import _bounds
from fairtwin._table.frames import to_pandas
from fairtwin.datasets import make_hiring


def adapter(graph, **options):
    return FairAdapter(graph, protected="a", baseline="p", **options)


def shifted(rows):
    """Group q's x is one lower, so its twins are one higher."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": np.repeat(["p", "q"], rows // 2), "x": rng.normal(size=rows)})
    table["x"] -= table["a"] == "q"
    return table.assign(y=2 * table["x"] + rng.normal(size=rows))


@pytest.fixture(scope="module")
def hiring():
    data = make_hiring(600)
    model = FairClassifier(data.adapter(), LogisticRegression(max_iter=1000))
    return model, data.table, bootstrap(model, data.table, rows=data.table[:60], n_resamples=6, n_jobs=1)


def test_sampling_noise_has_the_known_size_and_continuous_twins_have_no_draw_noise():
    rows = pd.DataFrame({"a": ["q", "q", "q", "p"], "x": [-1.4, -1, -0.6, 0.3]})
    result = bootstrap(adapter("a -> x"), shifted(2000), rows=rows, n_resamples=60, n_jobs=1)
    spread = np.std([twins["x"] for twins in result.twins(noise="sampling")], axis=0)
    # Two means of 1,000 differ with a standard error of 0.045, and two medians with 0.056.
    assert 0.03 < spread[:3].mean() < 0.075
    intervals = result.twin_intervals(level=0.95)
    assert (intervals["x_low"] <= intervals["x_twin"]).all()
    assert (intervals["x_twin"] <= intervals["x_high"]).all()
    assert_allclose(intervals["x_twin"], [-0.4, 0, 0.4, 0.3], atol=0.15)
    assert intervals.iloc[3].tolist() == [0.3, 0.3, 0.3]
    draws = result.twin_intervals(noise="draws")
    assert_allclose(draws["x_low"], draws["x_high"], atol=0.01)


def test_draws_flip_the_known_share_of_decisions_and_sampling_hardly_any():
    # The paper's example: one in six of group q's zeros moves up, so two draws differ with chance 10/36.
    x = np.repeat([0, 1, 0, 1], [2000, 2000, 2400, 1600])
    table = pd.DataFrame({"id": np.arange(8000), "a": np.repeat(["p", "q"], 4000), "x": x, "y": x})
    model = FairClassifier(adapter("a -> x -> y", outcome="y", id_column="id"), LogisticRegression())
    result = bootstrap(model, table, rows=table[4000:6400], n_resamples=12, n_jobs=1)
    assert result.flip_rates(noise="draws").mean() == pytest.approx(10 / 36, abs=0.04)
    assert result.flip_rates(noise="both").mean() == pytest.approx(10 / 36, abs=0.04)
    assert 0 < result.flip_rates(noise="sampling").mean() < 0.04
    assert_array_equal(result.twin_intervals()["x_flip_rate"], result.flip_rates())
    assert_array_equal(result.flip_rates(threshold=0.5), result.flip_rates())


def test_a_regressor_has_intervals_and_flips_at_a_threshold():
    rows = pd.DataFrame({"a": "q", "x": [-3.0, -1, 1]}, index=list("uvw"))
    model = FairRegressor(adapter("a -> x -> y", outcome="y"), LinearRegression())
    result = bootstrap(model, shifted(1000), rows=rows, n_resamples=40, n_jobs=1)
    intervals = result.prediction_intervals()
    assert list(intervals.index) == list("uvw")
    assert_allclose(intervals["prediction"], model.fit(shifted(1000)).predict(rows))
    assert 0.2 < intervals.loc["v", "high"] - intervals.loc["v", "low"] < 0.9  # About 3.3 * 2 * 0.07.
    flips = result.flip_rates(threshold=intervals.loc["v", "prediction"])
    assert flips == pytest.approx([0, 0.5, 0], abs=0.3)
    with pytest.raises(FairtwinError, match="and a threshold"):
        result.flip_rates()


def test_the_result_depends_on_the_seed_but_not_on_n_jobs(hiring):
    model, table, result = hiring
    parallel = bootstrap(model, table, rows=table[:60], n_resamples=6, n_jobs=2)
    assert_frame_equal(parallel.twin_intervals(), result.twin_intervals(), check_exact=True)
    assert_frame_equal(parallel.prediction_intervals(), result.prediction_intervals(), check_exact=True)
    reseeded = bootstrap(model, table, rows=table[:60], n_resamples=6, n_jobs=1, random_state=1)
    assert not reseeded.prediction_intervals().equals(result.prediction_intervals())


def test_each_kind_of_column_gets_the_summaries_that_suit_it(hiring):
    _, table, result = hiring
    intervals = result.twin_intervals()
    assert [name for name in intervals if name.startswith("field")] == ["field_twin", "field_flip_rate"]
    assert intervals["education_low"].dtype == table["education"].dtype
    assert (intervals["education_low"] <= intervals["education_high"]).all()
    men = table["sex"][:60] == "Male"
    assert not intervals.filter(like="flip_rate")[men].to_numpy().any()
    assert intervals.loc[~men, "field_flip_rate"].any()
    yes, no = result.prediction_intervals(), result.prediction_intervals(label=0)
    assert_allclose(yes["low"], 1 - no["high"])


def test_tables_come_back_in_the_library_of_the_rows(as_frame):
    data = make_hiring(400)
    table = data.table.assign(test_score=data.table["test_score"].mask(data.table["id"] % 5 == 0))
    fair = data.adapter(missing="keep")
    result = bootstrap(fair, as_frame(table), n_resamples=3, n_jobs=1)
    intervals = result.twin_intervals()
    assert type(intervals) is type(result.twins()[0]) is type(as_frame(table))
    assert_array_equal(to_pandas(intervals)["test_score_low"].isna(), table["test_score"].isna())


def test_a_tiny_group_is_in_every_resample_and_is_warned_of_once():
    table = shifted(600)
    table.loc[:5, "a"] = "r"
    with pytest.warns(FairtwinWarning) as caught:
        result = bootstrap(adapter("a -> x"), table, rows=table[:6], n_resamples=20, n_jobs=1)
    assert sum("'r'" in str(warning.message) for warning in caught) == 1
    intervals = result.twin_intervals()
    assert (intervals["x_high"] > intervals["x_low"]).all()


def test_survey_weights_stay_in_every_resample():
    table = shifted(2000)
    spoilt = (table["a"] == "p") & (table.index % 2 == 0)
    table = table.assign(x=table["x"] + 5 * spoilt, w=np.where(spoilt, 0, 1))
    rows = pd.DataFrame({"a": ["q"], "x": [-0.5]})
    result = bootstrap(adapter("a -> x"), table, rows=rows, sample_weight="w", n_resamples=5, n_jobs=1)
    assert_allclose(result.twin_intervals(), 0.5, atol=0.3)


def test_bounds_are_the_order_statistics_that_hold_the_level():
    values = np.column_stack([np.arange(99.0)[::-1], np.where(np.arange(99) < 19, np.arange(99), np.nan)])
    low, high = _bounds(values, 0.9)
    assert values[low, [0, 1]].tolist() == [4, 0]
    assert values[high, [0, 1]].tolist() == [94, 18]


def test_progress_is_shown_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    for terminal, progress, shown in ((True, True, True), (True, False, False), (False, True, False)):
        monkeypatch.setattr("sys.stderr.isatty", lambda terminal=terminal: terminal)
        bootstrap(adapter("a -> x"), shifted(400), n_resamples=2, n_jobs=1, progress=progress)
        out, err = capsys.readouterr()
        assert (out, "Resampling" in err) == ("", shown)


def test_bad_input_is_explained(hiring):
    model, table, result = hiring
    for call, message in (
        (lambda: bootstrap(LinearRegression(), table), "model must be"),
        (lambda: bootstrap(model, table, n_resamples=1), "n_resamples must be"),
        (lambda: bootstrap(model, table, n_jobs=0), "n_jobs must be"),
        (lambda: bootstrap(model, table, n_resamples=10**6), "Pass fewer people"),
        (lambda: bootstrap(model, table.to_numpy()), "must be a pandas"),
        (lambda: result.twin_intervals(level=95), "between 0 and 1"),
        (lambda: result.flip_rates(noise="quant"), "noise must be one of"),
        (lambda: result.flip_rates(threshold=np.nan), "threshold must be a finite number"),
        (lambda: result.flip_rates(threshold="0.5"), "threshold must be a finite number"),
        (lambda: result.flip_rates(label=1), "means nothing without threshold"),
        (lambda: result.prediction_intervals(label="yes"), "label must be one of 0, 1"),
    ):
        with pytest.raises(FairtwinError, match=message):
            call()


@pytest.mark.parametrize("predicts", [False, True])
def test_random_weights_reach_the_fit_apart_from_survey_weights(monkeypatch, predicts):
    fits, taught = [], []

    def watched(options, table, weights, **others):
        fits.append((weights, others["multipliers"]))
        return train(options, table, weights, **others)

    class Watched(LinearRegression):
        def fit(self, X, y, sample_weight=None):
            taught.append(sample_weight)
            return super().fit(X, y, sample_weight)

    monkeypatch.setattr("fairtwin._adaptation.adapter.train", watched)
    model, survey = adapter("a -> x -> y", outcome="y"), np.tile([1.0, 3.0], 200)
    model = FairRegressor(model, Watched()) if predicts else model
    bootstrap(model, shifted(400), sample_weight=survey, n_resamples=2, n_jobs=1)
    assert [multipliers is None for _, multipliers in fits] == [True, False, False]
    for weights, multipliers in fits[1:]:
        assert_array_equal(weights, survey)
        assert (multipliers.mean(), multipliers.std()) == pytest.approx((1, 1), abs=0.2)
    if predicts:
        product = survey * fits[-1][1]
        assert_allclose(taught[-1], product / product.mean())
