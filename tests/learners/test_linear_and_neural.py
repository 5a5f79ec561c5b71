import json

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

from fairtwin import FairtwinError
from fairtwin.learners import _neural
from fairtwin.learners._linear import LinearLearner
from fairtwin.learners._neural import NeuralLearner

LEVELS = np.array([0.1, 0.5, 0.9])
both = pytest.mark.parametrize(
    "learner", [LinearLearner(), NeuralLearner(random_state=0)], ids=["linear", "neural"]
)


@pytest.mark.parametrize("seed", range(6))
def test_linear_matches_the_exact_linear_programme(seed):
    random = np.random.default_rng(seed)
    X, weights = random.normal(size=(60 + 30 * seed, 1 + seed % 3)), random.uniform(0.5, 2, 60 + 30 * seed)
    y = X.sum(axis=1) + np.exp(X[:, 0] / 4) * random.standard_t(4, len(X))
    sharp = LinearLearner(smoothing=0, penalty=0).fit(X, y, weights)
    default = LinearLearner().fit(X, y, weights)
    for k in (0, 4, 9, 13, 18):
        level = ndtr(-2.25 + k / 4)
        exact = QuantileRegressor(quantile=level, alpha=0).fit(X, y, weights)
        # The lines themselves, because sorting improves on the exact ones where they cross.
        np.testing.assert_allclose(sharp._lines[:, k], [exact.intercept_, *exact.coef_], atol=1e-3)
        if 4 <= k <= 13:
            ours, best = (
                mean_pinball_loss(y, fitted, alpha=level, sample_weight=weights)
                for fitted in (default.predict_quantiles(X, [level])[:, 0], exact.predict(X))
            )
            assert ours < 1.06 * best


def test_linear_recovers_a_spread_that_grows_with_the_input():
    random = np.random.default_rng(0)
    X = random.uniform(0, 2, (20_000, 1))
    learner = LinearLearner().fit(X, 3 * X[:, 0] + (1 + X[:, 0]) * random.normal(size=len(X)))
    at = np.array([[0.2], [1.8]])
    np.testing.assert_allclose(
        learner.predict_quantiles(at, LEVELS), 3 * at + (1 + at) * ndtri(LEVELS), atol=0.1
    )


def test_neural_learns_an_interaction_that_linear_cannot():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (4000, 2))
    centre, noise = X[:, 0] * X[:, 1], 0.6 + 0.15 * X[:, 0]
    y, truth = centre + noise * random.normal(size=len(X)), centre[:, None] + noise[:, None] * ndtri(LEVELS)
    linear, neural = (
        np.abs(learner.fit(X, y).predict_quantiles(X, LEVELS) - truth).mean()
        for learner in (LinearLearner(), NeuralLearner(random_state=0))
    )
    assert neural < 0.13 < 1 < linear


def test_network_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    flat, X, y = random.normal(size=(5, 4)) / 2, random.normal(size=(30, 3)), random.normal(size=30)
    scores, decay, width = random.normal(size=(4, 30)), 0.1, 0.5 / _neural._SHARPNESS

    def loss(flat):
        sums, rises, outputs = X @ flat[:-2], np.exp(flat[-2]), np.exp(flat[-1])
        layer = np.tanh(sums[:, :-1] + scores[..., None] * rises[:-1]) @ outputs[:-1]
        error = layer + sums[:, -1] + scores * rises[-1] * outputs[-1] - y
        huber = np.where(abs(error) < width, error**2 / (2 * width), abs(error) - width / 2)
        ridge = (flat[1:-2, :-1] ** 2).sum() + (rises[:-1] ** 2).sum() + (outputs[:-1] ** 2).sum()
        return (huber / 2 + (0.5 - ndtr(scores)) * error).mean() + decay * ridge / 2

    gradient, over = np.zeros_like(flat), _neural._Network.over
    over(flat).differentiate(X, y, scores, _neural._pinball_slope, decay, over(gradient))
    numeric = [(loss(flat + step) - loss(flat - step)) / 2e-6 for step in 1e-6 * np.eye(20).reshape(20, 5, 4)]
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-6)


@both
def test_quantiles_never_cross_even_far_from_the_data(learner):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))
    learner.fit(X, np.exp(X[:, 0]) * random.normal(size=200))
    assert (np.diff(learner.predict_quantiles(20 * X, np.linspace(0.001, 0.999, 200))) >= 0).all()


@both
def test_weights_count_and_their_scale_does_not(learner):
    random = np.random.default_rng(0)
    X, heavy = random.normal(size=(2000, 1)), np.arange(2000) % 2
    y, weights = 10 * heavy + random.normal(size=2000) / 4, np.where(heavy, 9.0, 1.0)
    first, second = (
        learner.fit(X, y, w).predict_quantiles([[0.0]], [0.3]) for w in (weights, 1024 * weights)
    )
    assert first == second == pytest.approx(9.8, abs=0.5)


@both
def test_one_wild_value_changes_little(learner):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 1))
    y = np.append(1e12, X[1:, 0] + random.normal(size=1999))
    np.testing.assert_allclose(
        learner.fit(X, y).predict_quantiles([[1]], LEVELS)[0], 1 + ndtri(LEVELS), atol=0.2
    )


@both
def test_options_are_plain_and_bad_input_is_refused(learner):
    assert json.loads(json.dumps(learner.get_params())) == learner.get_params()
    with pytest.raises(FairtwinError, match="penalty must be a number from 0"):
        type(learner)(penalty=-1).fit([[0.0]], [0.0])
    with pytest.raises(FairtwinError, match="finite numbers"):
        learner.fit([[np.nan]], [0.0])
    learner.fit([[0.0]], [3.0])
    assert learner.predict_quantiles([[1.0]], [0.9]) == 3
    with pytest.raises(FairtwinError, match="strictly between"):
        learner.predict_quantiles([[0.0]], [1.0])
    with pytest.raises(FairtwinError, match="fitted on 1"):
        learner.predict_quantiles([[0.0, 1.0]], [0.5])
