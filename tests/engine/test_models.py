"""What must hold for every model that the engine fits, and what it should find in known data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from fairtwin.learners._engine.fitting import fit_auto
from fairtwin.learners._formats.model import EngineModel

SHAPES = {
    "normal": lambda level: level,
    "skewed": lambda level: np.exp(np.clip(level, -30, 30)),
    "huge": lambda level: 1e12 + 1e9 * level,
    "tiny": lambda level: 1e-9 * level,
    "heaped": lambda level: np.maximum(level, 0),
    "count": lambda level: np.floor(np.exp(np.clip(level, -5, 5))),
    "binary": lambda level: (level > 0) * 1.0,
    "rare": lambda level: (level >= level.max()) * 1.0,
    "constant": np.zeros_like,
}


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    shape=st.sampled_from(sorted(SHAPES)),
    rows=st.sampled_from([1, 2, 5, 30, 300, 2500]),
    inputs=st.integers(0, 3),
    signal=st.sampled_from([0.0, 1.0, 30.0, 1e6]),
    uneven=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_any_fit_is_a_distribution(pose, new_rows, shape, rows, inputs, signal, uneven, seed):
    rng = np.random.default_rng(seed)
    X, groups = rng.normal(size=(rows, inputs)), rng.integers(3, size=rows)
    level = (signal * (X.sum(axis=1) + groups) + rng.normal(size=rows)) / (1 + signal)
    values = SHAPES[shape](level)
    X[rng.random(X.shape) < 0.05 * uneven] = np.nan
    weights = rng.lognormal(0, 2.0 * uneven, rows)
    model = fit_auto(pose(X, groups, values, weights=weights * weights.sum() / (weights @ weights)))

    ranks = np.linspace(0.001, 0.999, 50)
    for person in (X[:1], 50 * np.ones((1, inputs)), np.full((1, inputs), np.nan)):
        source, target = (new_rows(person.repeat(50, axis=0), group) for group in (1, 0))
        quantiles = model.quantile(source, ranks)
        assert np.isfinite(quantiles).all()
        assert (np.diff(quantiles) >= 0).all()
        twins = model.move(source, target, quantiles, np.full(50, 0.5))
        assert np.isfinite(twins).all()
        assert (np.diff(twins) >= 0).all()
        assert np.array_equal(model.move(source, source, quantiles, ranks), quantiles)
    reloaded = EngineModel.from_arrays(model.for_new_rows().arrays(), model.shape)
    assert np.array_equal(reloaded.quantile(source, ranks), quantiles)


@pytest.mark.parametrize("shape", ["normal", "skewed", "heaped", "count", "binary"])
def test_a_quantile_lies_where_its_rank_says(pose, new_rows, shape):
    rng = np.random.default_rng(1)
    X, groups = rng.normal(size=(4000, 2)), rng.integers(2, size=4000)
    model = fit_auto(pose(X, groups, SHAPES[shape](X[:, 0] + groups * X[:, 1] + rng.normal(size=4000))))
    rows, ranks = new_rows(X, groups), rng.uniform(0.01, 0.99, 4000)
    low, high = model.interval(rows, model.quantile(rows, ranks))
    assert (low <= ranks + 1e-4).all()
    assert (high >= ranks - 1e-4).all()


def test_counts_that_grow_by_a_factor_are_corrected_in_the_tail(pose, new_rows):
    rng = np.random.default_rng(4)
    X, groups, ranks = rng.normal(size=8000), rng.integers(2, size=8000), rng.random(8000)
    values, truth = (stats.geom.ppf(ranks, 1 / (1 + np.exp(1 + 0.5 * X + 0.7 * g))) for g in (groups, 0))
    model = fit_auto(pose(X, groups, values))
    twins = model.move(new_rows(X, groups), new_rows(X, 0), values, rng.random(8000))
    top = (groups == 1) & (ranks > 0.9)
    assert twins[top].mean() == pytest.approx(truth[top].mean(), rel=0.06)  # Logistic noise is 15% high.


def test_a_difference_that_shows_only_in_an_interaction_is_found(pose, new_rows):
    rng = np.random.default_rng(5)
    X, groups = rng.integers(2, size=(12_000, 2)), rng.integers(2, size=12_000)
    shares = 0.5 + 0.3 * (2 * groups - 1) * X.all(axis=1)  # Pooled over the groups, nothing shows.
    model = fit_auto(pose(X, groups, rng.random(12_000) < shares, levels=2))
    chances = model.probabilities(new_rows([[0, 0], [0, 1], [1, 0], [1, 1]], 1))[:, 1]
    assert chances == pytest.approx([0.5, 0.5, 0.5, 0.8], abs=0.04)


def test_the_nominal_coupling_moves_no_more_than_it_must(pose, new_rows):
    rng = np.random.default_rng(6)
    groups, shares = rng.integers(2, size=40_000), np.array([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]])
    levels = (rng.random((40_000, 1)) > shares.cumsum(axis=1)[groups]).sum(axis=1)
    model = fit_auto(pose(np.zeros((40_000, 0)), groups, levels, levels=3))
    before, nothing = levels[groups == 1] * 1.0, np.zeros((groups.sum(), 0))
    after = model.switch(new_rows(nothing, 1), new_rows(nothing, 0), before, rng.random(len(before)))
    assert np.bincount(after.astype(int)) / len(after) == pytest.approx(shares[0], abs=0.015)
    assert (after != before).mean() == pytest.approx(0.3, abs=0.015)
    assert (after[before == 0] == 0).all()
