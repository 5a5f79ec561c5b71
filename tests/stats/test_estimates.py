import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fairtwin._stats.estimates import difference, ratio, share
from fairtwin._table.weights import quantiles


def rate(successes, trials):
    return share(np.arange(trials) < successes, np.ones(trials))


@given(st.integers(1, 200), st.floats(0, 1))
def test_a_share_has_wilsons_interval(trials, fraction):
    successes = round(fraction * trials)
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert rate(successes, trials) == pytest.approx((successes / trials, *expected), abs=1e-9)


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 5)), min_size=1, max_size=30))
def test_a_weighted_median_is_the_median_of_repeated_rows(pairs):
    values, counts = np.array(pairs).T
    assert quantiles(values * 1.0, counts / 7, [0.5])[0] == np.median(np.repeat(values, counts))


@given(st.integers(0, 30), st.integers(1, 30))
def test_a_ratio_lies_in_its_interval(top, bottom):
    value, low, high = ratio(rate(top, 30), rate(bottom, 30))
    assert value == pytest.approx(top / bottom)
    assert 0 <= low <= value + 1e-9
    assert value - 1e-9 <= high < np.inf


def test_a_ratios_interval_covers_for_a_small_group():
    rng = np.random.default_rng(0)
    found = [ratio(rate(rng.binomial(18, 0.3), 18), rate(rng.binomial(400, 0.6), 400)) for _ in range(1000)]
    assert 0.92 <= np.mean([low <= 0.5 <= high for _, low, high in found]) <= 0.98


def test_a_ratio_to_nothing_is_unknown():
    assert np.isnan(ratio(rate(3, 10), rate(0, 10))).all()


def test_a_difference_has_welchs_interval():
    values, first = np.random.default_rng(0).normal(size=600), np.arange(600) < 300
    expected = stats.ttest_ind(values[first], values[~first], equal_var=False).confidence_interval()
    assert difference(values, first * 1.0, ~first * 1.0)[1:] == pytest.approx(tuple(expected), abs=1e-3)
