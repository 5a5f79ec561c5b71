"""A variable with ties: an ordinal regression, whose cut points keep every heap."""

import numpy as np
from scipy.special import expit, logit, ndtri

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.base import Base, first_regression, link, refined
from fairtwin.learners._engine.effects import Evidence, estimate, provisional
from fairtwin.learners._engine.features import Inputs
from fairtwin.learners._engine.heaps import HEAP, Support
from fairtwin.learners._engine.kernels import ordinal_pulls
from fairtwin.learners._engine.regression import Priors, Regression
from fairtwin.learners._formats.parts import FAR, GRID, REACH, Latent

_CLASSES = 24  # The stretches of values whose chances tables correct.
_KNOTS = 200  # For the stretches of values between heaps.
_MOST_STEPS = 6
_LONGEST_STEP = 2.5  # In log odds. Newton's steps overshoot where a cell has one outcome.
_SETTLED = 0.1  # The mean square of a step after which one more is enough.
_SLACK = 0.24  # In standard deviations. See `effects.estimate` and `Support.lenience`.


class _Noise:
    """The latent noise: logistic for two values, or else near the normal, and lighter in the longer tail.

    Counts, for one, mostly grow by a factor, which a logistic noise understates at the top.
    """

    def __init__(self, skew: float | None):
        bends = (0.0, 0.0) if skew is None else 0.025 + 0.015 * np.array([-1, 1]) * np.clip(skew, -1, 1)
        self.knots = np.concatenate([[-FAR], np.linspace(-4, 4, 25) if skew is not None else [], [FAR]])
        near = np.clip(self.knots, -4, 4)  # Beyond, the tails are exponential, so that no row is impossible.
        cubes = near**3 + 3 * near**2 * (self.knots - near)
        self.logits = (self.knots + np.where(near < 0, *bends) * cubes) / (1 + 2 * sum(bends))
        self.shares = expit(np.interp(GRID, self.knots, self.logits))
        self.curves = np.zeros((len(GRID), 3))
        self.curves[:, 0] = self.shares
        for k in (1, 2):  # Differences over several knots, between which the logit is straight.
            self.curves[6:-6, k] = (self.curves[12:, k - 1] - self.curves[:-12, k - 1]) / (GRID[12] - GRID[0])

    def cuts(self, locations: np.ndarray, weights: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Return the latent points below which the model puts shares of all rows, given as logits."""
        least, most = max(locations.min(), -250), min(locations.max(), 250)
        step = max(0.25, (most - least) / 200)
        at = (np.clip(locations, least, most) - least) / step
        nearest, margin = at.astype(np.intp), int(REACH / step)
        above = np.bincount(nearest, weights * (at - nearest))
        masses = np.append(np.bincount(nearest, weights) - above, 0.0) + np.append(0.0, above)
        odds = np.interp(
            step * np.arange(1 - len(masses) - margin, len(masses) + margin), self.knots, self.logits
        )
        below, beyond = (np.convolve(expit(side), masses, "valid") + 1e-300 for side in (odds, -odds))
        points = least + step * np.arange(-margin, len(masses) + margin)
        return np.interp(logits, np.log(below / beyond), points, -FAR, FAR)


def fit_marginal(problem: Problem, inputs: Inputs, support: Support) -> Base:
    """Return the distribution that ignores the inputs, with a class for each value."""
    low, high = np.clip(logit(support.ranks()), -FAR, FAR)
    latent, classes = _latent(support, _Noise(None), low, high, len(support.values))
    count, regression = problem.shape.n_groups, first_regression(problem, inputs)
    evidence = Evidence(np.zeros(count), np.zeros((count, count)))
    return Base(latent, classes, np.zeros(len(classes)), problem.weights, regression, evidence)


def fit_ordinal(problem: Problem, inputs: Inputs, support: Support) -> Base:
    """Fit the location and the groups' shifts by Newton's steps, from least squares on normal scores."""
    weights, masses, (low, high) = problem.weights, support.masses, support.ranks()
    scores, usual = ndtri((low + high) / 2), masses * weights.sum() > 1e-3
    centred = (support.values - masses @ support.values) * usual / np.ptp(support.values) + 1e-30
    scores = (scores - masses @ scores) / np.sqrt(masses @ (scores - masses @ scores) ** 2)
    noise = _Noise(masses @ centred**3 / (masses @ centred**2) ** 1.5 if len(masses) > 2 else None)
    response, logits, priors = scores[support.indices], logit([low, high]), Priors(problem.causes)
    regression = first_regression(problem, inputs)
    shift, first = estimate(regression, moments := regression.moments(response))
    fit = regression.fit(response, moments, shift, priors)
    design, covariance = refined(regression.design, response, fit, [], forms=1)
    # One Newton step from the marginal model, stretched for the variance that the inputs explain.
    left = weights @ (response - fit.values) ** 2 / (weights @ regression.unabsorbed() + 1e-9)
    slopes, unexplained = low + high - 1, np.sqrt(np.clip(left, 1e-3, 1.0))
    scale = (masses @ (slopes * scores)) / (masses @ slopes**2) / unexplained
    limit = min((6.0 if len(masses) > 8 else 3.0) / unexplained, 2.0 * len(masses))
    locations, last = np.clip(scale * fit.values, -limit, limit), False
    priors = Priors(
        problem.causes, scale**2 * covariance, {one: scale**2 * v for one, v in priors.blocks.items()}
    )
    for step in range(1, _MOST_STEPS + 1):
        pulls, curvatures = ordinal_pulls(
            noise.curves, noise.cuts(locations, weights, logits), support.indices, locations
        )
        regression = Regression(design, weights * curvatures, priors)
        moments = regression.moments(response := locations + pulls / curvatures)
        centred = locations - weights @ locations / weights.sum()
        unit = np.sqrt(np.pi**2 / 3 + weights @ centred**2 / weights.sum())
        slack = _SLACK * support.lenience(design.sizes) if last else None
        shift, evidence = estimate(regression, moments, unit, slack=slack)
        fit = regression.fit(response, moments, shift * (applied := provisional(design, evidence)), priors)
        if last:
            break
        change = np.clip(fit.values - locations, -_LONGEST_STEP, _LONGEST_STEP)
        locations = locations + change
        last = step == _MOST_STEPS - 1 or regression.weights @ change**2 < _SETTLED * regression.weights.sum()
    # Where a group has only one value, its shift runs off and seems uncertain (Hauck and Donner).
    # Least squares has no such fault, so its z-score, less a third, is a floor.
    floors = np.abs(first.shifts / first.errors() / unexplained) / 1.5
    surer = np.maximum(floors * evidence.errors() / np.maximum(np.abs(evidence.shifts), 0.5), 1.0)
    evidence.precision *= np.outer(surer, surer)
    evidence.link = link(problem, pulls)
    locations = fit.values + design.values(np.zeros(design.width), shift * (1 - applied))
    low, high = noise.cuts(locations, weights, logits)
    latent, classes = _latent(support, noise, low, high, _CLASSES)
    shared, own = [fit.coefficients], [design.by_group(shift)]
    return Base(latent, classes, locations, weights, regression, evidence, shared, own)


def _latent(
    support: Support, noise: _Noise, low: np.ndarray, high: np.ndarray, classes: int
) -> tuple[Latent, np.ndarray]:
    """Assemble a Latent from where each value begins and ends on the latent scale."""
    values, atoms = support.values, support.atoms
    ends = np.cumsum(support.masses)
    near = np.convolve(atoms, [True] * 3)[1:-1]
    both = np.array([near | (np.diff(np.floor(ends * _KNOTS), prepend=0) > 0), atoms]).T
    knots, positions = np.repeat(values, both.sum(axis=1)), np.array([low, high]).T[both]
    last_of_class = _class_ends(support, ends, classes)
    cuts = np.concatenate([[-FAR], (high[last_of_class] + low[last_of_class + 1]) / 2, [FAR]])
    latent = Latent(knots, np.maximum.accumulate(positions), noise.knots, noise.logits, noise.shares, cuts)
    return latent, np.searchsorted(last_of_class, np.arange(len(values)))[support.indices]


def _class_ends(support: Support, ends: np.ndarray, classes: int) -> np.ndarray:
    """Return the last value of each class but the last. The largest heaps are classes of their own."""
    if len(ends) <= classes:
        return np.arange(len(ends) - 1)
    heaps = np.argsort(-support.heaps, kind="stable")[: classes // 3]
    heaps = heaps[support.heaps[heaps] >= HEAP]
    chosen = {*heaps.tolist(), *(heaps - 1).tolist()} - {-1, len(ends) - 1}
    rest = support.masses.copy()
    rest[heaps] = 0.0
    spare = classes - len(chosen)
    chosen |= set(np.searchsorted(np.cumsum(rest), np.arange(1, spare) / spare * rest.sum()).tolist())
    return np.array(sorted(chosen - {len(ends) - 1}), np.int64)
