import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as reference
from hypothesis import given
from hypothesis import strategies as st

from fairtwin import FairtwinError, metrics


def draw(seed, n_groups, rows=240):
    rng = np.random.default_rng(seed)
    groups = np.arange(rows) % n_groups
    y_true = np.arange(rows) // n_groups % 2
    y_pred = (rng.random(rows) < 0.3 + 0.2 * y_true + 0.05 * groups).astype(int)
    return y_true, y_pred, groups, rng.integers(1, 5, rows)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("layout", ["two", "five", "crossed"])
def test_gaps_agree_with_fairlearn(layout, weighted):
    y_true, y_pred, groups, weights = draw(0, {"two": 2, "five": 5, "crossed": 6}[layout])
    if layout == "crossed":
        groups = pd.DataFrame({"sex": np.array(["f", "m"])[groups % 2], "band": groups // 2})
    ours = {"sample_weight": weights if weighted else None}
    theirs = {"sensitive_features": groups, **ours}
    assert metrics.parity_gap(y_pred, groups, **ours) == pytest.approx(
        reference.demographic_parity_difference(y_true, y_pred, **theirs)
    )
    assert metrics.parity_ratio(y_pred, groups, **ours) == pytest.approx(
        reference.demographic_parity_ratio(y_true, y_pred, **theirs)
    )
    assert metrics.equalized_odds_gap(y_true, y_pred, groups, **ours) == pytest.approx(
        reference.equalized_odds_difference(y_true, y_pred, **theirs)
    )


@given(st.integers(0, 1000), st.integers(2, 5), st.sampled_from([0, 1]))
def test_a_weight_counts_as_that_many_rows(seed, n_groups, baseline):
    y_true, y_pred, groups, weights = draw(seed, n_groups)
    weights = weights - 1
    scores = np.random.default_rng(seed).random(len(groups))
    for measure, arrays in [
        (metrics.parity_gap, [scores]),
        (metrics.parity_ratio, [scores]),
        (metrics.equalized_odds_gap, [y_true, y_pred]),
        (metrics.calibration_score, [y_true, scores]),
        (metrics.natural_direct_effect, [y_pred, scores]),
        (metrics.resolver_induced_gap, [y_true]),
        (metrics.resolver_gap_excess, [scores, y_true]),
    ]:
        repeated = [np.repeat(array, weights) for array in (*arrays, groups)]
        assert measure(*arrays, groups, baseline=baseline, sample_weight=weights) == pytest.approx(
            measure(*repeated, baseline=baseline)
        )


def test_a_baseline_is_compared_with_all_other_rows_together(as_frame):
    groups = as_frame(pd.DataFrame({"sex": list("mmfff"), "age": [1, 2, 1, 1, 2]}))
    values = [2, 8, 1, 3, 4]
    assert metrics.parity_gap(values, groups) == 6
    assert metrics.parity_gap(values, groups, baseline=("m", 1)) == -2
    assert metrics.parity_ratio(values, groups, baseline=["m", 1]) == 2
    assert metrics.parity_gap(values, groups["sex"], baseline="m") == pytest.approx(5 - 8 / 3)


def test_rows_are_matched_by_position():
    values = pd.Series([1, 0], index=[1, 0])
    assert metrics.parity_gap(values, pd.Series(["a", "b"]), baseline="a") == 1


def test_calibration_sums_the_bins_that_hold_both_groups():
    scores = [0.0, 0.05, 0.09, 0.3, 0.39, 0.5, 0.95, 1.0]
    labels = [1, 0, 0, 1, 1, 1, 0, 1]
    assert metrics.calibration_score(labels, scores, list("aababaab")) == 0.5 + 0 + 1


def test_what_cannot_be_measured_is_nan():
    assert np.isnan(metrics.calibration_score([0, 1], [0.1, 0.9], ["a", "b"]))
    assert np.isnan(metrics.equalized_odds_gap([0, 1], [0, 1], ["a", "b"]))
    assert np.isnan(metrics.parity_ratio([0, 0], ["a", "b"]))


def test_a_group_without_positives_has_no_true_positive_rate():
    assert metrics.equalized_odds_gap([1, 0, 0], [1, 0, 0], ["a", "a", "b"]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.parity_gap(["yes", "no"], [0, 1]), "For text labels"),
        (lambda: metrics.parity_gap([1, np.nan], [0, 1]), "first being row 2"),
        (lambda: metrics.parity_gap([[1, 0], [0, 1]], [0, 1]), "not shape"),
        (lambda: metrics.parity_gap(pd.to_timedelta([1, None]), [0, 1]), "first being row 2"),
        (lambda: metrics.parity_gap([], []), "not shape"),
        (lambda: metrics.parity_gap([1, 0], [0, 1, 1]), "each of 2 rows, not 3"),
        (lambda: metrics.parity_gap([1, 0], "sex"), "array of labels"),
        (lambda: metrics.parity_gap([1, 0], ["a", None]), "group is missing"),
        (lambda: metrics.parity_gap([1, 0], ["a", "a"]), "original groups"),
        (lambda: metrics.parity_gap([1, 0], ["a", "b"], sample_weight=[1, 0]), "fewer than two"),
        (lambda: metrics.parity_gap([1, 0], ["Male", "Female"], baseline="male"), "Did you mean 'Male'"),
        (lambda: metrics.parity_gap(np.ones(300), np.arange(300)), "limit is 200"),
        (lambda: metrics.parity_ratio([1, -1], [0, 1]), "negative"),
        (lambda: metrics.equalized_odds_gap([1, 2], [0, 1], [0, 1]), "only 0 and 1"),
        (lambda: metrics.calibration_score([1, 0], [0, 7], [0, 1]), "between 0 and 1"),
        (lambda: metrics.calibration_score([1, 0], [0, 1], [0, 1], bins=0), "bins must"),
        (lambda: metrics.natural_direct_effect([1, 0], [0, 1], [0, 1], baseline=None), "Give the baseline"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(FairtwinError, match=message):
        call()
