from operator import itemgetter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from pandas.testing import assert_frame_equal

from fairtwin import FairtwinWarning
from fairtwin._adaptation.adapter import encoded, fit_cohort, read_cohort
from fairtwin._adaptation.cohort import STRATA, over_draws
from fairtwin._adaptation.strata import stratified_draws


@pytest.mark.parametrize(("world", "label"), [(0, "M"), (1, "F")])
def test_encoded_twins_are_those_of_transform(fitted, new, world, label):
    cohort, expected = read_cohort(fitted, new), fitted.transform(new, to=label, draw=3)
    assert_equal(cohort.twins(world, 3), encoded(fitted, expected))
    assert_frame_equal(cohort.decode(cohort.twins(world, 3)), expected)


def test_training_rows_are_ranked_out_of_sample_even_when_taken_apart(staff_adapter, train):
    cohort, rows = fit_cohort(staff_adapter(), train), np.arange(5, 900, 7)
    assert_frame_equal(cohort.take(rows).twin_frame(), staff_adapter().fit_transform(train).iloc[rows])


def test_an_unseen_level_is_kept(fitted, new):
    table = new[:50].assign(grade="unheard of")
    with pytest.warns(FairtwinWarning, match="not seen at fit"):
        cohort = read_cohort(fitted, table)
    assert set(cohort.decode(next(cohort.stratified_twins()))["grade"]) == {"unheard of"}


def test_stratified_draws_cover_each_part_once_and_are_hardly_correlated():
    draws = stratified_draws(8, 32)
    assert_array_equal(np.sort(draws), np.tile((np.arange(32) + 0.5) / 32, (8, 1)))
    # The worst of 28 random pairs would be about 0.4.
    assert np.abs(np.corrcoef(draws) - np.eye(8)).max() < 0.2


def expected(cohort, name):
    return over_draws(cohort, itemgetter(name), STRATA)


def test_expected_twins_ignore_the_id_and_the_other_rows(fitted_with_id, new):
    whole, again = (read_cohort(fitted_with_id, rows) for rows in (new, new[:40].assign(id=np.arange(40))))
    assert_array_equal(expected(whole, "pay")[:40], expected(again, "pay"))


def test_expected_twins_match_many_random_draws(fitted, new):
    cohort = read_cohort(fitted, new[:300])
    random, own = [cohort.twins(draw=draw) for draw in range(200)], cohort.groups == 0
    for name in ("years", "grade", "remote", "hours", "pay"):
        errors = expected(cohort, name) - np.mean([twins[name] for twins in random], axis=0)
        assert np.abs(errors).mean() < 0.03 * cohort.values[name].std()
    assert_array_equal(expected(cohort, "pay")[own], cohort.values["pay"][own])


def test_the_expected_twin_of_a_binary_variable_is_its_known_chance(adapter):
    """A fifth of one group and three fifths of the baseline have a one, so half of the zeros must rise."""
    table = pd.DataFrame({"A": np.repeat([0, 1], 5000), "x": [1, 1, 1, 0, 0] * 1000 + [1, 0, 0, 0, 0] * 1000})
    mean, rising = expected(fit_cohort(adapter("A -> x"), table), "x"), (table["A"] == 1) & (table["x"] == 0)
    assert_allclose(mean[rising], 0.5, atol=0.04)
    assert_array_equal(mean[~rising], table["x"][~rising])


@pytest.mark.filterwarnings("error::fairtwin.FairtwinWarning")
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_y_beside_the_outcome_column_warns_only_if_it_differs(adapter, rng, library):
    table = pd.DataFrame({"A": [0, 1] * 200, "y": np.r_[np.nan, rng.normal(size=399) + 1]})
    X, model = library(table), adapter("A -> y", outcome="y")
    twins = model.fit_transform(X)
    for same in (X["y"], table["y"].tolist(), table[["y"]], table["y"].astype("Float64")):
        assert model.fit_transform(X, same).equals(twins)
    for other in (table["y"] > 1, table["y"][:10]):
        for method in (model.fit, model.fit_transform):
            with pytest.warns(FairtwinWarning, match="y differs from the table's column 'y'"):
                method(X, other)
