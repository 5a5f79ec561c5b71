"""The base distribution of a variable without heavy ties: a location and a spread on a well-chosen scale."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logit, ndtr, ndtri

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.beliefs import spread_belief
from fairtwin.learners._engine.parts import FAR, Design, Latent
from fairtwin.learners._engine.regression import Regression
from fairtwin.learners._engine.row_kernels import locate
from fairtwin.learners._engine.terms import Profile, additive_blocks, fences, profile, promising_products

_CLASSES = 16
_ROWS_FOR_FINE_KNOTS = 2000
_ROWS_FOR_SPREAD = 12  # A row's say in the spread is capped at this many typical residuals.
Scale = tuple[np.ndarray, np.ndarray]  # Knots: values, and their latent positions.


def fit_smooth(problem: Problem, profiles: Sequence[Profile]) -> tuple[Design, Latent, np.ndarray]:
    """Return the base distribution, and each training row's class under the fit that left it out."""
    weights = problem.weights
    fine = len(weights) >= _ROWS_FOR_FINE_KNOTS and len(profiles) <= 10
    location = Regression(problem, additive_blocks(profiles, fine=fine)).weigh(weights)
    scale = _best_scale(location)
    positions = np.interp(problem.values, *scale)
    response = np.clip(positions, *fences(profile(positions)))
    location.fit(response, sweeps=2)
    residuals = weights * (response - location.fitted())
    if products := promising_products(location.strongest_lines(12), problem.rows.X, residuals, forms=4):
        location = Regression(problem, location.blocks + products).weigh(weights).fit(response, sweeps=3)
    additive = [block for block in location.blocks if block.kind != "product"]
    spread = Regression(problem, additive).weigh(weights)
    log_spread = np.zeros(len(weights))
    for _ in range(2):
        fit = location.fitted()
        spread_response, log_spread = _fit_spread(spread, np.abs(positions - fit), log_spread)
        # Reweighting pulls in outliers, and lets quiet rows say more.
        response = fit + np.clip(positions - fit, -6 * np.exp(log_spread), 6 * np.exp(log_spread))
        precision = weights * np.exp(-2 * np.maximum(log_spread - np.median(log_spread), -1.0))
        location.weigh(precision).fit(response, sweeps=2)
    design, coefficients = _join(location, response, precision, spread, spread_response)
    latent = Latent(*scale, coefficients, np.zeros(0), np.zeros(0), np.zeros(0), np.array([-FAR, FAR]))
    place = locate(design, latent, *problem.rows, 0, len(weights))
    noise = (positions - place[0]) / place[1]
    knots, logits = _noise_curve(noise, weights)
    cuts = np.r_[-FAR, logit(np.arange(1, _CLASSES) / _CLASSES), FAR]
    classes = np.searchsorted(cuts[1:-1], np.interp(noise, knots, logits))
    return design, latent._replace(noise=knots, noise_logits=logits, cuts=cuts), classes


def _fit_spread(
    spread: Regression, sizes: np.ndarray, log_spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit log E|residual| by scoring, as in a gamma regression. Return the last response and the fit."""
    if not log_spread.any():
        typical = np.mean(np.minimum(sizes, 10 * np.quantile(sizes, 0.9)))
        log_spread = np.full(len(sizes), np.log(max(typical, 1e-9)))
    for sweeps in (2, 1):
        ratio = np.minimum(sizes / np.exp(log_spread), _ROWS_FOR_SPREAD)
        response = log_spread + ratio - 1
        spread.fit(response, sweeps=sweeps, noise=max(ratio.var(), 0.3), caution=1.5, belief=spread_belief)
        log_spread = spread.fitted()
    return response, log_spread


def _join(
    location: Regression, response: np.ndarray, precision: np.ndarray, spread: Regression, sizes: np.ndarray
) -> tuple[Design, np.ndarray]:
    """Refit both regressions, with their views, on the one design that holds what either uses."""
    problem = location.problem
    used = {*location.blocks_in_use(), *spread.blocks_in_use()}
    blocks = [block for block in location.blocks if block in used]
    views = []
    for full, target, weights in ((location, response, precision), (spread, sizes, problem.weights)):
        small = Regression(problem, blocks, full.priors())
        small.noise = full.noise
        views.append(small.views(target, weights))
    return small.design, np.stack(views, axis=2)


def _scales(problem: Problem) -> Iterator[tuple[Scale, float]]:
    """Yield the scales to try, each with the gain in log likelihood that it must bring."""
    summary = profile(problem.values)
    least, most = summary.values[0], summary.values[-1]
    reach = 1e3 * (most - least)
    yield (np.array([least - reach, most + reach]),) * 2, 0.0
    if least > 0 and most > 1.5 * least:
        knots = np.geomspace(least / 8, most * 8, 512)
        yield (knots, np.log(knots)), 1.0
        yield (knots, np.sqrt(knots)), 4.0
    scores = np.linspace(-1, 1, 13) * -ndtri(min(10 / len(problem.values), 0.1))
    knots, first = np.unique(summary.quantiles(ndtr(scores)), return_index=True)
    if len(knots) > 2:
        yield extended(knots, scores[first], reach), 15.0


def extended(knots: np.ndarray, images: np.ndarray, reach: float) -> Scale:
    """Continue a rising curve by `reach` at both ends, along its last two segments."""
    inner = min(2, len(knots) - 1)
    below = (images[inner] - images[0]) / (knots[inner] - knots[0])
    above = (images[-1] - images[-1 - inner]) / (knots[-1] - knots[-1 - inner])
    return (
        np.r_[knots[0] - reach, knots, knots[-1] + reach],
        np.r_[images[0] - below * reach, images, images[-1] + above * reach],
    )


def _best_scale(location: Regression) -> Scale:
    """Choose the scale on which the residuals, whatever their shape, make the values most likely."""
    problem = location.problem
    values, weights = problem.values, problem.weights / problem.weights.sum()
    best, best_score = None, -np.inf
    for (knots, positions), cost in _scales(problem):
        response = np.interp(values, knots, positions)
        response = np.clip(response, *fences(profile(response)))
        centre = weights @ response
        unit = np.sqrt(weights @ (response - centre) ** 2)
        positions, response = (positions - centre) / unit, (response - centre) / unit
        residuals = response - location.fit(response, sweeps=0).fitted()
        slopes = np.diff(positions) / np.diff(knots)
        stretch = weights @ np.log(slopes[np.searchsorted(knots[1:-1], values)])
        # The normal entropy settles what the shape-free one cannot: all scales tie when inputs say little.
        normal = 0.5 * np.log(weights @ residuals**2 + 1e-18)
        score = (stretch - 0.8 * _entropy(residuals) - 0.2 * normal) * problem.weights.sum() - cost
        if best is None or score > best_score:
            best, best_score = (knots, positions), score
    assert best is not None
    return best


def _entropy(sample: np.ndarray) -> float:
    """Estimate differential entropy, up to a constant, from the spacings of the sorted sample."""
    ordered, gap = np.sort(sample), max(1, int(np.sqrt(len(sample)) / 2))
    at = np.arange(len(sample))
    above, below = np.minimum(at + gap, len(sample) - 1), np.maximum(at - gap, 0)
    return float(np.mean(np.log((ordered[above] - ordered[below] + 1e-12) / (above - below))))


def _noise_curve(noise: np.ndarray, weights: np.ndarray) -> Scale:
    """Return knots of the noise, and the logit of its distribution function at each."""
    order = np.argsort(noise)
    ranks = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    levels = ndtr(np.linspace(-1, 1, 21 if len(noise) > 500 else 7) * -ndtri(min(3 / len(noise), 0.2)))
    # The small slope keeps the knots apart when the inputs determine the variable.
    knots = np.interp(levels, ranks, noise[order]) + 1e-6 * logit(levels)
    return extended(knots, logit(levels), FAR)
