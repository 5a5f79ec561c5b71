import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from fairtwin import FairtwinError
from fairtwin.metrics import leak

ROWS = 6000
GROUPS = np.arange(ROWS) % 2
NOISE = np.random.default_rng(0).normal(size=(3, ROWS))
SAMPLING = 0.025  # Three standard errors of an AUC on these rows.


def test_a_normal_shift_leaks_its_known_auc(as_frame):
    table = as_frame(pd.DataFrame({"x": NOISE[0] + GROUPS, "other": NOISE[1]}))
    assert leak(table, GROUPS) == pytest.approx(norm.cdf(1 / 2**0.5) - 0.5, abs=SAMPLING)


def test_columns_that_could_be_memorised_leak_nothing():
    table = pd.DataFrame(
        {"x": NOISE[0], "name": NOISE[1].astype(str), "code": (NOISE[2] * 40).round().astype(str)}
    )
    assert 0 <= leak(table, GROUPS) < SAMPLING


def test_what_given_columns_reveal_is_subtracted():
    table = pd.DataFrame({"age": NOISE[0] + GROUPS, "x": NOISE[0] + GROUPS + NOISE[1]})
    assert abs(leak(table, GROUPS, given=["age"])) < SAMPLING
    with pytest.raises(FairtwinError, match="Did you mean 'age'"):
        leak(table, GROUPS, given=["Age"])


@pytest.mark.parametrize(
    ("pair", "dtype"),
    [
        (["a", "b"], None),
        (["a", None], "string"),
        (["a", "b"], "category"),
        (["a", None], pd.CategoricalDtype(["a"], ordered=True)),
        ([1, None], "Int64"),
        ([True, None], "boolean"),
        ([1.0, np.inf], None),
        ([1, "b"], object),
        ([Decimal(1), Decimal(2)], object),
        ([datetime.date(2020, 1, 1), None], object),
        ([datetime.time(1), datetime.time(2)], object),
        (["2020-01-01", None], "datetime64[ns]"),
    ],
)
def test_any_type_of_column_can_reveal_the_group(pair, dtype):
    table = pd.DataFrame({"x": pd.Series(pair * 50, dtype=dtype), "empty": np.nan, "none": None})
    assert leak(table, [0, 1] * 50) == 0.5


def test_many_groups_are_averaged_and_a_baseline_pools_them():
    groups = np.arange(600) % 3
    table = pd.DataFrame({"x": groups == 0})
    assert leak(table, groups) == pytest.approx((0.5 + 0.25 + 0.25) / 3, abs=0.02)
    assert leak(table, groups, baseline=0) == 0.5


def test_weights_that_balance_the_groups_remove_the_leak():
    agrees = NOISE[0] < norm.ppf(0.8)
    table = pd.DataFrame({"x": np.where(agrees, GROUPS, 1 - GROUPS)})
    assert leak(table, GROUPS) == pytest.approx(0.3, abs=SAMPLING)
    assert leak(table, GROUPS, sample_weight=np.where(agrees, 1, 4)) < SAMPLING


def test_an_array_leaks_what_its_frame_does():
    values = NOISE[:2, :400].T + GROUPS[:400, None]
    assert leak(values, GROUPS[:400]) == leak(pd.DataFrame(values, columns=["x", "z"]), GROUPS[:400]) > 0.2


def test_too_few_rows_give_nan():
    assert np.isnan(leak(pd.DataFrame({"x": range(12)}), [0, 1] * 6))
