"""The one regression, against plain linear algebra."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import sparse

from fairtwin._stats.design import Design, Variable, binned
from fairtwin._stats.estimates import Sampling
from fairtwin._stats.regression import Regression
from fairtwin._stats.terms import Terms


def firm(rows, jobs, seed=0):
    """Women are commoner in low-paid jobs, and lose 0.05 within each. Units repeat the jobs."""
    rng = np.random.default_rng(seed)
    job, worth, years = rng.integers(jobs, size=rows), rng.normal(size=jobs), rng.normal(size=rows)
    codes = (rng.normal(size=rows) > worth[job]) * 1
    y = worth[job] + 0.1 * years - 0.05 * codes + 0.1 * rng.normal(size=rows)
    columns = [Variable(job % 7 * 1.0, True), Variable(job * 1.0, True), Variable(years, False)]
    return Design.plain(columns, rows), codes, y


@pytest.mark.parametrize("levels", [3, 300])
def test_the_sums_of_products_are_the_plain_ones(levels):
    rng = np.random.default_rng(0)
    columns = [Variable(rng.integers(levels, size=900) * 1.0, True), Variable(rng.normal(size=900), False)]
    matrix = sparse.csr_array(Design.flexible(columns, rng.normal(size=900)).matrix)
    weights = rng.integers(3, size=900) * 1.0
    assert np.allclose(Terms.of(matrix).products(weights), matrix.toarray().T * weights @ matrix.toarray())


@pytest.mark.parametrize("jobs", [10, 150], ids=["dense", "swept"])
def test_fit_leverage_and_error_are_those_of_weighted_least_squares(jobs):
    design, codes, y = firm(500, jobs)
    weights = np.random.default_rng(1).uniform(0.5, 2, 500)
    assert (design.levels is None) == (jobs == 10)
    terms = np.column_stack([codes, sparse.csr_array(design.matrix).toarray()])
    solver = np.linalg.pinv(terms * np.sqrt(weights)[:, None]) * np.sqrt(weights)
    residuals, slack = y - terms @ solver @ y, 1 - (terms * solver.T).sum(axis=1)
    fit = Regression(design, weights, codes)
    assert fit.residuals(y) == approx(residuals, abs=1e-5)
    assert fit.slack == approx(slack, abs=1e-5)
    estimate, error = fit.effect(y, 1)
    assert estimate.value == approx(solver[0] @ y, rel=1e-5)
    assert error == approx(
        np.linalg.norm(solver[0] * residuals / slack.clip(1e-9) * (slack > 1e-9)), rel=1e-4
    )
    assert fit.effect(y, 1, Sampling(np.arange(500)))[1] == approx(error)
    assert Regression(design, weights).among(codes).residuals(y) == approx(fit.residuals(y))


def test_twenty_thousand_thin_jobs_each_get_their_own_level():
    design, codes, y = firm(60_000, 21_000)
    assert design.matrix.shape[1] > 19_000
    assert len(design.rest.places) == 10
    (value, low, high), _ = Regression(design, np.ones(len(y)), codes).effect(y, 1)
    table = pd.DataFrame({"group": codes, "years": design.matrix[:, [8]].toarray()[:, 0], "y": y})
    within = (table - table.groupby(design.levels).transform("mean")).to_numpy()
    assert value == approx(np.linalg.lstsq(within[:, :2], within[:, 2])[0][0], rel=1e-5)
    assert high - low < 0.01


def test_a_group_that_the_jobs_reveal_has_no_effect():
    job = np.arange(3000) // 3
    fit = Regression(Design.plain([Variable(job * 1.0, True)], 3000), np.ones(3000), job % 2)
    assert np.isnan(fit.effect(job * 1.0, 1)[0]).all()


def test_bins_keep_the_order_and_give_a_heap_and_the_missing_cells_their_own():
    values = np.r_[np.linspace(-5, -1, 300), np.zeros(300), np.linspace(1, 5, 300), np.full(100, np.nan)]
    bins = binned(values, 64)
    assert bins.max() < 64
    assert (np.diff(bins) >= 0).all()
    assert np.bincount(bins)[bins[[300, -1]]].tolist() == [300, 100]
    assert binned(np.r_[np.zeros(999), 1, 2], 64)[-3:].tolist() == [0, 1, 2]
