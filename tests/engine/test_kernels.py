"""Each kernel against a slow, plain version of what it computes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import multivariate_normal as normal

from fairtwin.learners._engine import kernels
from fairtwin.learners._engine.base import first_regression, plain_fit, refined
from fairtwin.learners._engine.effects import estimate
from fairtwin.learners._engine.features import Inputs
from fairtwin.learners._engine.fitting import fit_auto
from fairtwin.learners._engine.regression import Priors, Regression
from fairtwin.learners._engine.tied import _Noise
from fairtwin.learners._formats import row_kernels
from fairtwin.learners._formats.parts import CROSSING, FAR, GRID, LATENT, LEVEL, SHARE, Ranges


def by_shares(model):
    """Return the model with its shifts read as shares of the value, as a saved one may have them."""
    return model._replace(bounds=model.bounds._replace(scale=np.array([SHARE])))


@pytest.fixture(scope="module", params=["tied", "smooth", "share"])
def fitted(request, pose):
    """A problem, and a model of it that uses terms, cells and tables."""
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=6000)
    X = np.column_stack([rng.normal(size=(6000, 2)), rng.integers(5, size=6000)])
    errors = np.where(groups == 1, rng.choice([-1.5, 1.5], 6000), rng.normal(size=6000))
    values = (
        X[:, 0] * X[:, 1] + (X[:, 2] % 2) * (1 + 2 * (X[:, 0] > 0)) + errors + 0.3 * rng.normal(size=6000)
    )
    X[rng.random(X.shape) < 0.02] = np.nan
    values = np.exp(values / 4 + groups) if request.param == "share" else values + groups
    problem = pose(X, groups, values.round() if request.param == "tied" else values, cardinalities=(0, 0, 5))
    model = fit_auto(problem).model
    assert all(map(len, (model.shared.ramps, model.shared.tables, model.own_tables.tables)))
    assert CROSSING in model.features.specs[:, 0]
    return problem, by_shares(model) if request.param == "share" else model


def plain_terms(sums, x):
    terms = np.ones(len(sums.ramps))
    for t, (inputs, ramps) in enumerate(zip(sums.term_inputs, sums.ramps, strict=True)):
        for source, (origin, slope, low, high, fill) in zip(inputs[inputs >= 0], ramps, strict=False):
            terms[t] *= np.nan_to_num(np.clip((x[source] - origin) * slope, low, high), nan=fill)
    return terms


def plain_cells(features, x):
    cells = []
    for kind, first, second, stride, start, stop in features.specs:
        if kind == LEVEL:
            cells.append(features.lookups[start + int(np.nan_to_num(x[first] + 1))])
        elif kind == CROSSING:
            cells.append(features.lookups[start + cells[first] * stride + cells[second]])
        else:
            cells.append((x[first] > features.edges[start:stop]).sum())
    return cells


def plain_sums(sums, x, cells, variant):
    parts = np.zeros(2)
    for part, coefficients in enumerate(sums.coefficients[:, :, variant]):
        parts[part] = coefficients[: 1 + len(sums.ramps)] @ np.r_[1, plain_terms(sums, x)]
        parts[part] += sum(coefficients[start + cells[feature]] for feature, start in sums.tables)
    return parts


def plain_row(model, x, group):
    """Return one row's location, spread, share and class probabilities."""
    latent, cells = model.latent, plain_cells(model.features, x)
    location, log_spread = plain_sums(model.shared, x, cells, 0)
    shift, stretch = plain_sums(model.own, np.r_[x, location], cells, group)
    if model.bounds.scale[0] == LATENT:
        location, shift = location + shift, 0.0
    if len(latent.noise_shares):
        chances = np.diff(np.interp(latent.cuts - location, GRID, latent.noise_shares))
    else:
        chances = np.diff(expit(latent.cuts))
    for (tables, factors), variant in ((model.shared_tables, 0), (model.own_tables, group)):
        for feature, start in tables:
            chances *= factors[start + cells[feature], variant, : len(chances)]
    return location, np.exp(log_spread + stretch), shift, chances / chances.sum()


def plain_rank(model, x, group, value, draw):
    latent = model.latent
    location, spread, shift, chances = plain_row(model, x, group)
    value *= np.exp(-shift)

    def base(positions):
        return expit(np.interp((positions - location) / spread, latent.noise, latent.noise_logits))

    tie = latent.positions[latent.values == value]
    low, high = base(tie[[0, -1]] if len(tie) else np.interp([value, value], latent.values, latent.positions))
    cuts = base(latent.cuts) if len(latent.noise_shares) else expit(latent.cuts)
    return np.interp(low + draw * (high - low), cuts, np.r_[0, chances.cumsum()])


def test_the_fused_kernel_ranks_as_a_plain_walk_does(fitted):
    problem, model = fitted
    X, groups, _ = (part[:300].copy() for part in problem.rows)  # More than one block.
    values, draws = problem.values[:300], np.random.default_rng(1).random(300)
    place, chances = row_kernels.describe(model, X, groups)
    scores = row_kernels.carry(model, row_kernels.RANK, X, groups, X, groups, values, draws)
    for i, row in enumerate(zip(X, groups, strict=True)):
        *where, plain = plain_row(model, *row)
        assert place[:, i] == pytest.approx(where)
        assert chances[i, : len(plain)] == pytest.approx(plain, abs=1e-5)
        assert expit(scores[i]) == pytest.approx(plain_rank(model, *row, values[i], draws[i]), abs=1e-5)
    back = row_kernels.carry(model, row_kernels.QUANTILE, X, groups, X, groups, scores, draws)
    assert back == pytest.approx(values, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("scale", ["latent", "share"])
def test_ranges_bound_twins_as_a_plain_walk_does(pose, scale):
    rng = np.random.default_rng(7)
    groups, cells = rng.integers(3, size=4000), np.minimum(rng.geometric(0.3, 4000), 20) - 1
    values = cells + rng.random(4000) ** (1 + 3 * groups * (cells % 2)) + 0.2 * groups
    values = np.exp(values / 2) if scale == "share" else values - 5
    problem = pose(cells, groups, values, cardinalities=(20,))
    X, model = problem.rows.X, fit_auto(problem).model
    model = by_shares(model) if scale == "share" else model
    (feature,), ends, shifts = model.ranges
    slots = np.array([plain_cells(model.features, x)[feature] for x in X])
    for (slot, group), own in pd.Series(values).groupby([slots, groups]):
        low, high = own.nsmallest(6).to_numpy(), own.nlargest(6).to_numpy()
        plain = [tail[0] + 2 * (tail[:5] - tail[-1]).mean() for tail in (low, high)]
        assert ends[slot, group] == pytest.approx(plain) if len(own) >= 10 else ends[slot, group, 1] > 1e300

    def moved(model):
        return row_kernels.carry(model, row_kernels.MOVE, X, groups, X, 0 * groups, values, values)

    free = moved(model._replace(ranges=Ranges(np.zeros(0, np.int64), ends[:0], shifts[:0])))
    change, scale_knots = shifts[slots, 0] - shifts[slots, groups], model.latent[:2]
    plain = values[:, None] * np.exp(change)
    if scale == "latent":
        plain = np.interp(np.interp(values, *scale_knots)[:, None] + change, *scale_knots[::-1])
    low, high = np.minimum(ends[slots, 0, 0], plain[:, 0]), np.maximum(ends[slots, 0, 1], plain[:, 1])
    assert ((free < low) | (free > high)).sum() > 5
    assert moved(model) == pytest.approx(np.clip(free, low, high))


def dense_of(design):
    ends, columns, entries = design.matrix
    dense = np.zeros((len(ends) - 1, len(design.parents)))
    np.add.at(dense, (np.repeat(np.arange(len(dense)), np.diff(ends)), columns), entries)
    return dense


@pytest.fixture(scope="module")
def thin_jobs(pose):
    """A problem with jobs of a few people, and its design with cells and guards."""
    rng = np.random.default_rng(2)
    job, unit, years = rng.integers(60, size=600), rng.integers(3, size=600), rng.random(600)
    groups = (rng.random(600) < rng.random(60)[job]) * rng.integers(1, 3, 600)
    values = rng.normal(size=(60, 3))[job, unit] + years - 0.3 * groups + 0.2 * rng.normal(size=600)
    weights = rng.uniform(0.5, 1.5, 600)
    problem = pose(np.c_[job, unit, years], groups, values, cardinalities=(60, 3, 0), weights=weights)
    first = first_regression(problem, Inputs(problem))
    design, _ = refined(first.design, values, plain_fit(first, values, Priors(())), [], 1)
    assert design.guards
    assert design.crossed == 1
    return problem, design


def test_the_swept_products_are_those_of_a_dense_mixed_model(thin_jobs):
    problem, design = thin_jobs
    dense, weights = dense_of(design), problem.weights
    levels = np.column_stack([pd.get_dummies(design.jobs), pd.get_dummies(design.cells)]) * 1.0
    ridge = np.diag(np.repeat([0, 1 / 0.7], [len(set(design.jobs)), len(set(design.cells))]))
    swept = np.diag(weights) - weights[:, None] * levels @ np.linalg.solve(
        levels.T * weights @ levels + ridge, levels.T * weights
    )
    regression = Regression(design, weights, Priors((), cells=0.7))
    plain = design.folded(design.folded(dense.T @ swept @ dense).T)
    assert regression._gram == pytest.approx(plain, abs=1e-5)
    assert regression.moments(problem.values) == pytest.approx(
        design.folded(dense.T @ swept @ problem.values)
    )
    coefficients = np.random.default_rng(0).normal(size=dense.shape[1])
    assert kernels.times(design.matrix, coefficients) == pytest.approx(dense @ coefficients)


def test_a_wide_design_has_the_products_of_its_dense_matrix(pose):
    rng = np.random.default_rng(3)
    groups, weights = rng.integers(3, size=900), rng.uniform(0.5, 1.5, 900)
    problem = pose(rng.normal(size=(900, 200)), groups, rng.normal(size=900), cardinalities=(0,) * 200)
    design = first_regression(problem, Inputs(problem)).design
    centred = (dense := dense_of(design)) - np.average(dense, axis=0, weights=weights)
    plain = design.folded(design.folded(centred.T * weights @ centred).T)
    assert np.abs(design.gram(weights, np.zeros(1)) - plain).max() < 1e-5


def test_a_constant_effect_is_that_of_least_squares_with_a_level_for_each_job(thin_jobs):
    problem = thin_jobs[0]
    regression, weights = first_regression(problem, Inputs(problem)), 1e4 * problem.weights
    design, groups = regression.design, problem.rows.groups
    precise = Regression(design, weights, Priors(()))
    shifts = estimate(precise, precise.moments(problem.values))[1].shifts
    shared = design.folded(dense_of(design).T)[design.nuisance].T
    plain = np.column_stack([groups == 1, groups == 2, shared, pd.get_dummies(design.jobs)]) * 1.0
    found = np.linalg.lstsq(plain * np.sqrt(weights)[:, None], problem.values * np.sqrt(weights))[0]
    assert shifts == pytest.approx([0, *found[:2]], abs=1e-4)


def test_the_pulls_are_the_ordered_logits_derivatives():
    cuts = np.array([[-FAR, -1.0, 0.5, 0.5], [-1.0, 0.5, 0.5, FAR]])
    indices, locations = np.arange(400) % 4, np.linspace(-3, 3, 400)
    slopes, curvatures = kernels.ordinal_pulls(_Noise(None).curves, cuts, indices, locations)
    below, above = expit(cuts[:, indices] - locations)
    assert slopes == pytest.approx(below + above - 1, abs=0.02)
    assert curvatures == pytest.approx(below * (1 - below) + above * (1 - above), abs=0.05)


@pytest.mark.parametrize("skew", [None, -2.0, 0.0, 0.5])
def test_cut_points_give_the_wanted_shares(skew):
    rng, noise, wanted = np.random.default_rng(4), _Noise(skew), np.array([0.01, 0.3, 0.9])
    locations, weights = rng.normal(0, 2, 30), rng.integers(1, 20, 30) * 1.0
    cuts = noise.cuts(locations, weights, np.r_[-np.inf, logit(wanted), np.inf])
    below = np.interp(cuts - locations[:, None], GRID, noise.shares)
    assert cuts[[0, -1]].tolist() == [-FAR, FAR]
    assert np.average(below, 0, weights)[1:-1] == pytest.approx(wanted, abs=1e-3)


def test_each_form_has_its_normal_posterior_and_its_bayes_factor():
    rng, widths = np.random.default_rng(7), np.array([0.1, 2.0])
    root, pull = rng.normal(size=(9, 6)), rng.normal(size=6)
    forms, precision = rng.random((3, 2, 6)) * (rng.random((3, 1, 6)) < 0.7), root.T @ root
    means, gains = kernels.fit_forms(forms, widths, precision, pull)
    errors = np.linalg.inv(precision)
    for f, w in np.ndindex(gains.shape):
        centre, prior, found = forms[f, 0], np.diag(widths[w] * forms[f, 1]) ** 2, errors @ pull
        plain = normal(centre, prior + errors).logpdf(found) - normal(cov=errors).logpdf(found)
        assert gains[f, w] == pytest.approx(plain)
        assert means[f, w] == pytest.approx(centre + prior @ np.linalg.solve(prior + errors, found - centre))


def test_tables_are_counted_as_numpy_would():
    rng = np.random.default_rng(5)
    chances, table = rng.random((500, 16), np.float32), rng.random((4, 16), np.float32)
    rows, slots, classes = (rng.integers(count, size=500) for count in (4, 6, 16))
    weights, rescaled, plain = rng.random(500), chances * table[rows], np.zeros((2, 6, 16))
    rescaled /= rescaled.sum(axis=1, keepdims=True)
    counts = kernels.rescale_and_count(chances, table, rows, slots, 6, classes, weights)
    np.add.at(plain[0], (slots, classes), weights)
    np.add.at(plain[1], slots, weights[:, None] * rescaled)
    assert counts == pytest.approx(plain, abs=1e-4)
    assert chances == pytest.approx(rescaled, abs=1e-6)


def test_rows_share_a_set_only_if_they_are_equal():
    rows = np.random.default_rng(6).choice([-2.0, -1, 0, 0.5, 1, 2, 4, np.nan], (20_000, 5))
    groups = np.arange(20_000) % 3
    X, values = (part.copy().view(np.uint64) for part in (rows[:, 1:], rows[:, 0]))
    sets, firsts = kernels.equal_rows(X, groups, values)
    plain = pd.DataFrame(rows).assign(group=groups)
    assert np.array_equal(firsts, np.flatnonzero(~plain.duplicated()))
    assert np.array_equal(plain.to_numpy()[firsts[sets]], plain, equal_nan=True)


def test_two_sides_are_balanced_as_numpy_would():
    rng, variances = np.random.default_rng(7), np.array([0.01, 0.3])
    counts = np.stack([rng.poisson(1.0, (6, 2, 8)), rng.random((6, 2, 8))])
    before, squares = rng.uniform(0.5, 2, (6, 2, 8)), rng.uniform(2, 9, (6, 2))
    observed, expected = counts[0] * (counts[0].sum(axis=2) / squares)[:, :, None], counts[1] / before
    shares, gains = kernels.balance(counts, before, squares, variances)
    assert shares == pytest.approx(expected / expected.sum(axis=2, keepdims=True))
    for axis in (2, 1):
        expected *= observed.sum(axis, keepdims=True) / expected.sum(axis, keepdims=True)
    assert counts == pytest.approx(np.stack([observed, expected]))
    totals = expected.sum(axis=1) + 1e-30
    rows = totals.sum(axis=1, keepdims=True)
    for variance, gain in zip(variances, gains, strict=True):
        inflations = 1 + variance * expected.prod(axis=1) / totals
        fits = variance * (observed - expected)[:, 1] ** 2 / inflations
        assert 2 * gain == pytest.approx(np.sum(fits - np.log(inflations) * (rows - totals) / (rows - 1)))


@pytest.mark.parametrize("variance", [0.0, 0.005, 0.3])
def test_dispersion_recovers_the_variance_of_simulated_levels(variance):
    rng = np.random.default_rng(6)
    precisions = rng.uniform(50, 500, 1000)
    scores = precisions * rng.normal(0, variance**0.5, 1000) + rng.normal(0, precisions**0.5)
    estimate, z = kernels.dispersion(scores, precisions)
    assert estimate == pytest.approx(variance, rel=0.25, abs=3e-4)
    assert (z > 3) == (variance > 0)


def test_agreement_is_the_z_score_of_the_products_within_cells():
    rng = np.random.default_rng(7)
    first, second = rng.integers(4, size=(2, 200))
    residuals, cells = rng.normal(size=200) + 0.5 * (first == second), 4 * first + second
    products = np.outer(residuals / (np.bincount(cells)[cells] + 10), residuals)
    products = products[np.triu(cells[:, None] == cells, 1)]
    plain = products.sum() / np.linalg.norm(products)
    assert kernels.agreement(first, second, 4, 16, residuals, np.ones(200)) == pytest.approx(plain)
