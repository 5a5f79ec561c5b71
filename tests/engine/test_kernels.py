"""Each kernel against a slow, plain version of what it computes."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from fairtwin.learners._conditional import FOLDS, NEW_ROW
from fairtwin.learners._engine import (
    ordinal_kernels,
    regression_kernels,
    row_kernels,
    table_kernels,
    tree_kernels,
)
from fairtwin.learners._engine.fitting import fit_auto
from fairtwin.learners._engine.noises import noise
from fairtwin.learners._engine.parts import FAR, GRID


@pytest.fixture(scope="module", params=["tied", "smooth"])
def fitted(request, pose):
    """A problem, and a model of it that uses terms, levels, tables and a forest."""
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=6000)
    X = np.column_stack([rng.normal(size=(6000, 2)), rng.integers(5, size=6000)])
    errors = np.where((X[:, 0] > 0) & (X[:, 1] > 0), rng.choice([-1.5, 1.5], 6000), rng.normal(size=6000))
    values = X[:, 0] * X[:, 1] + X[:, 2] % 2 + groups + errors + 0.1 * rng.normal(size=6000)
    X[rng.random(X.shape) < 0.02] = np.nan
    problem = pose(X, groups, values.round() if request.param == "tied" else values, cardinalities=(0, 0, 5))
    model = fit_auto(problem).model
    assert all(map(len, (model.design.level_inputs, model.tables.features, model.forest.roots)))
    return problem, model


def plain_design(design, X, width):
    matrix = np.zeros((len(X), width))
    matrix[:, 0] = 1
    for t, (inputs, ramps) in enumerate(zip(design.term_inputs, design.ramps, strict=True), 1):
        matrix[:, t] = 1
        for source, (origin, slope, low, high, fill) in zip(inputs[inputs >= 0], ramps, strict=False):
            matrix[:, t] *= np.nan_to_num(np.clip((X[:, source] - origin) * slope, low, high), nan=fill)
    for source, start in zip(design.level_inputs, design.level_starts, strict=True):
        columns = design.level_columns[start + np.nan_to_num(X[:, source] + 1).astype(int)]
        matrix[columns >= 0, columns[columns >= 0]] = 1
    return matrix


def plain_row(model, x, group, fold):
    """Return one row's location, spread and class probabilities."""
    design, latent, features, tables, forest = model
    row = plain_design(design, x[None], latent.coefficients.shape[3])[0]
    location, log_spread = latent.coefficients[fold, group] @ row
    if len(latent.noise_shares):
        chances = np.diff(np.interp(latent.cuts - location, GRID, latent.noise_shares))
    else:
        chances = np.diff(expit(latent.cuts))
    codes = [
        features.lookups[start + int(np.nan_to_num(value + 1))] if start >= 0 else (value > edges).sum()
        for value, edges, start in zip(
            np.r_[x, group, location][features.inputs], features.edges, features.lookup_starts, strict=True
        )
    ]
    for feature, start, stride in zip(*tables[:3], strict=True):
        chances *= tables.factors[fold, start + int(codes[feature]) * stride + group % stride, : len(chances)]
    leaves = []
    for node, seen in zip(forest.roots, forest.seen, strict=True):
        while forest.nodes[node, 2] != node:
            feature, threshold, left, _ = forest.nodes[node]
            node = left + (codes[feature] > threshold)
        if fold == NEW_ROW or not seen >> fold & 1:
            leaves.append(forest.leaves[forest.nodes[node, 3], : len(chances)])
    chances *= np.mean(leaves, axis=0)
    return location, np.exp(log_spread), chances / chances.sum()


def plain_rank(model, x, group, fold, value, draw):
    latent = model.latent
    location, spread, chances = plain_row(model, x, group, fold)

    def base(positions):
        return expit(np.interp((positions - location) / spread, latent.noise, latent.noise_logits))

    tie = latent.positions[latent.values == value]
    low, high = base(tie[[0, -1]] if len(tie) else np.interp([value, value], latent.values, latent.positions))
    cuts = base(latent.cuts) if len(latent.noise_shares) else expit(latent.cuts)
    return np.interp(low + draw * (high - low), cuts, np.r_[0, chances.cumsum()])


def test_the_fused_kernel_ranks_as_a_plain_walk_does(fitted):
    problem, model = fitted
    X, groups, folds = (part[:300].copy() for part in problem.rows)  # More than one block.
    folds[::2] = NEW_ROW
    values, draws = problem.values[:300], np.random.default_rng(1).random(300)
    place, chances = row_kernels.describe(model, X, groups, folds)
    scores = row_kernels.carry(model, row_kernels.RANK, X, groups, X, groups, folds, values, draws)
    for i, row in enumerate(zip(X, groups, folds, strict=True)):
        location, spread, plain = plain_row(model, *row)
        assert place[:, i] == pytest.approx([location, spread])
        assert chances[i, : len(plain)] == pytest.approx(plain, abs=1e-5)
        assert expit(scores[i]) == pytest.approx(plain_rank(model, *row, values[i], draws[i]), abs=1e-5)
    back = row_kernels.carry(model, row_kernels.QUANTILE, X, groups, X, groups, folds, scores, draws)
    assert back == pytest.approx(values, abs=1e-3)


def test_the_normal_equations_equal_dense_products(fitted):
    problem, model = fitted
    order = np.lexsort((problem.rows.groups, problem.rows.folds))
    X, groups, folds = (part[order] for part in problem.rows)
    width, rng = model.latent.coefficients.shape[3], np.random.default_rng(2)
    slots = np.full((3, width), -1)
    slots[1, :2], slots[2, :1] = [width, width + 1], width + 2
    shared = plain_design(model.design, X, width)
    dense = np.column_stack([shared, shared[:, :2] * (groups == 1)[:, None], groups == 2])
    weights, bounds = rng.random(len(X)), np.searchsorted(folds, np.arange(FOLDS + 1))
    matrix = row_kernels.expand(model.design, X)
    grams = regression_kernels.gram(matrix, groups, slots, weights, bounds, width + 3)
    moments = regression_kernels.moments(matrix, groups, slots, weights, bounds, width + 3)
    for fold in range(FOLDS):
        own = weights * (folds == fold)
        assert grams[fold] == pytest.approx((dense.T * own) @ dense, abs=1e-3)
        assert moments[fold] == pytest.approx(own @ dense, abs=1e-3)
    coefficients = rng.normal(size=(3, width))
    plain = (shared * coefficients[groups]).sum(axis=1)
    assert regression_kernels.fitted(matrix, groups, coefficients) == pytest.approx(plain, abs=1e-4)


def test_revised_priors_maximise_the_marginal_likelihood_and_keep_the_posterior_exact():
    rng = np.random.default_rng(3)
    X = np.column_stack([np.ones(200), rng.normal(size=(200, 7))])
    y = X[:, 1:5] @ rng.normal(size=4) + rng.normal(size=200)
    starts, variances = np.array([0, 1, 5, 8]), np.array([1e4, 0.01, 0.01])

    def posterior():
        covariance = np.linalg.inv(X.T @ X + np.diag(np.repeat(1 / variances, np.diff(starts))))
        return covariance, covariance @ X.T @ y

    def evidence(variance):
        prior = np.repeat([variances[0], variance, variances[2]], np.diff(starts))
        return stats.multivariate_normal(cov=np.eye(200) + (X * prior) @ X.T).logpdf(y)

    covariance, mean = posterior()
    active = regression_kernels.revise_priors(
        covariance, mean, starts, np.full(3, 2.0), np.zeros((3, 2)), variances
    )
    assert active.tolist() == [True, True, False]
    assert covariance == pytest.approx(posterior()[0], abs=1e-9)
    assert mean == pytest.approx(posterior()[1], abs=1e-7)
    assert evidence(variances[1]) > max(evidence(variances[1] / 2), evidence(variances[1] * 2))


def test_the_newton_step_has_the_ordered_logits_derivatives():
    low, high = np.array([-FAR, -1.0, 0.5, 0.5]), np.array([-1.0, 0.5, 0.5, FAR])
    indices, locations = np.arange(400) % 4, np.linspace(-3, 3, 400)
    response, weights = ordinal_kernels.newton_step(
        noise().shares, noise().tails, low, high, indices, locations, np.ones(400)
    )
    below, above = expit(low[indices] - locations), expit(high[indices] - locations)
    assert (response - locations) * weights == pytest.approx(below + above - 1, abs=2e-3)
    assert weights == pytest.approx(below * (1 - below) + above * (1 - above), abs=2e-3)


@pytest.mark.parametrize("name", ["logistic", "normal", "least extreme", "greatest extreme"])
def test_cut_points_give_the_wanted_shares_and_the_plain_likelihood(name):
    rng, shares = np.random.default_rng(4), noise(name).shares
    locations, counts = rng.normal(0, 2, 30), rng.integers(1, 20, (30, 4)) * 1.0
    wanted = counts.sum(axis=0).cumsum()[:-1] / counts.sum()
    cuts = ordinal_kernels.cut_points(
        shares, locations, counts.sum(axis=1), np.r_[-np.inf, logit(wanted), np.inf]
    )
    below = np.interp(cuts - locations[:, None], GRID, shares)
    assert cuts[[0, -1]].tolist() == [-FAR, FAR]
    assert np.average(below, 0, counts.sum(axis=1))[1:-1] == pytest.approx(wanted, abs=1e-3)
    plain = (counts * np.log(np.diff(below) + 1e-7)).sum()
    assert ordinal_kernels.log_likelihood(shares, locations, counts) == pytest.approx(plain, rel=1e-3)


def test_tables_are_counted_as_numpy_would():
    rng = np.random.default_rng(5)
    chances, table = rng.random((500, 16), np.float32), rng.random((4, 2, 16), np.float32)
    table_cells, cells = rng.integers(4, size=(2, 500), dtype=np.uint8)
    classes, groups, folds = (rng.integers(count, size=500) for count in (16, 2, FOLDS))
    weights, rescaled = rng.random(500), chances * table[table_cells, groups]
    rescaled /= rescaled.sum(axis=1, keepdims=True)
    plain = np.zeros((2, FOLDS, 4, 2, 16))
    np.add.at(plain[0], (folds, cells, groups, classes), weights)
    np.add.at(plain[1], (folds, cells, groups), weights[:, None] * rescaled)
    counts = table_kernels.rescale_and_count(
        chances, table, table_cells, cells, classes, weights, groups, folds, (FOLDS, 4, 2)
    )
    assert np.array(counts) == pytest.approx(plain, abs=1e-5)
    assert chances == pytest.approx(rescaled, abs=1e-6)


@pytest.mark.parametrize("variance", [0.0, 0.005, 0.3])
def test_dispersion_recovers_the_variance_of_simulated_factors(variance):
    rng = np.random.default_rng(6)
    expected = np.full((1, 60, 16), 300, np.float32)
    factors = rng.gamma(1 / variance, variance, expected.shape) if variance else 1
    observed = rng.poisson(expected * factors).astype(np.float32)
    estimate = table_kernels.dispersion(observed, expected, 2.5)
    assert estimate == pytest.approx(variance, rel=0.25)
    table = table_kernels.shrunken_table(observed[0, :, None], expected[0, :, None], estimate, 0.0)
    assert table[:, 0] == pytest.approx((1 + estimate * observed[0]) / (1 + estimate * expected[0]))


def test_a_tree_takes_the_best_split_and_its_leaves_are_observed_over_expected():
    rng = np.random.default_rng(7)
    codes = rng.integers(8, size=(1000, 3), dtype=np.uint8)
    chances = rng.dirichlet(np.ones(8), 1000).astype(np.float32)
    classes = np.where((codes[:, 1] > 4) & (rng.random(1000) < 0.3), 0, rng.integers(8, size=1000))
    embedding = np.eye(8, dtype=np.float32)
    targets = tree_kernels.residuals(chances, classes, embedding)
    assert targets == pytest.approx(embedding[classes] - chances, abs=1e-6)
    targets[:, -1] = 1

    def chi_square(split):
        left = codes[:, split[0]] <= split[1]
        gaps = targets[left].mean(axis=0) - targets[~left].mean(axis=0)
        return (gaps**2 / ((targets**2).mean(axis=0) + 0.1)).sum() * left.mean() * (~left).mean()

    rows, limits = np.arange(1000, dtype=np.uint32), (20.0, 1.0, 1.0, 1)
    assert tree_kernels.grow(codes, np.full(3, 8), targets, rows, limits, 2, 0)[0][0, 0] == 2
    nodes, spans, _ = tree_kernels.grow(codes, np.full(3, 8), targets, rows, limits, -1, 0)
    assert tuple(nodes[0, :2]) == max(np.ndindex(3, 7), key=chi_square) == (1, 4)
    leaves = tree_kernels.leaf_ratios(rows, spans, classes, np.ones(1000), chances, 2.0)
    for child, own in enumerate((codes[:, 1] <= 4, codes[:, 1] > 4), 1):
        plain = (np.bincount(classes[own]) + 2) / (chances[own].sum(axis=0) + 2)
        assert leaves[nodes[child, 3]] == pytest.approx(plain, rel=1e-4)
