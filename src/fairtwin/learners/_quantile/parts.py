"""One fitted regression, which serves one large group or all the small ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import clone

from fairtwin._errors import FairtwinError
from fairtwin._table.weights import weighted_quantile
from fairtwin.learners._arrays import (
    Arrays,
    affine,
    require,
    spread,
    stored,
)
from fairtwin.learners._conditional import Problem, Shape
from fairtwin.learners._forest import ForestLearner
from fairtwin.learners._grid import FAR, LEVELS, Curves, tail_slopes
from fairtwin.learners._linear import LinearLearner, softmax_regression
from fairtwin.learners._neural import NeuralLearner
from fairtwin.learners._quantile.inputs import Inputs
from fairtwin.learners._quantile.ties import Line, warp
from fairtwin.learners._trees import Trees

_GOLDEN = (5**0.5 - 1) / 2  # Its multiples, modulo 1, fill the unit interval evenly.
_PRIOR_ROWS = 10  # How many rows the model's own word is worth against a group's observed shares.
_MOST_CLASSES = 32
# Nominal levels have no trend to lean on, so their trees are fine. Coarse ones leave the group's patterns in.
_NOMINAL_LEAF = 0.25
_SLOPE_ROWS = 500
_SHARE_ROWS = 20_000


class Sample(NamedTuple):
    """Some of a problem's training rows."""

    X: np.ndarray
    groups: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, problem: Problem, chosen: np.ndarray) -> Self:
        rows = problem.rows
        return cls(rows.X[chosen], rows.groups[chosen], problem.values[chosen], problem.weights[chosen])


@dataclass
class OrderedPart:
    """A quantile learner, with all that turns its quantiles into a distribution over possible values."""

    inputs: Inputs
    line: Line
    learner: Any
    least_slopes: np.ndarray  # (2,)
    cuts: np.ndarray  # (m,) points on the line.
    moved_cuts: np.ndarray  # (n_groups, m): where the learner must put them for each group's shares to hold.

    @classmethod
    def fit(cls, learner: Any, problem: Problem, sample: Sample, inputs: Inputs) -> Self:
        line = Line.fit(sample.values, sample.weights, problem.discrete)
        X, (low, high) = inputs.encode(sample.X, sample.groups), line.interval(sample.values)
        points = low + np.random.default_rng(problem.seed).random(len(X)) * (high - low)

        learner = clone(learner, safe=False)
        if getattr(learner, "random_state", 0) is None:
            learner.random_state = problem.seed % 2**32
        if type(learner) not in (ForestLearner, LinearLearner, NeuralLearner):
            learner.fit(X.copy(), points.copy(), sample_weight=sample.weights.copy())
        elif line.discrete and len(line.atoms) == 2:
            # Quantiles fitted to a jittered yes or no flatten the inputs' effect, which biases its twins.
            learner._fit_two_values(X, low > line.steps[0], sample.weights, line.steps[1])
        else:  # The public `fit` would count the effective rows again, and a bootstrap's weights as half.
            learner._fit(X, points, sample.weights)

        usual = np.median(tail_slopes(_predict(learner, X[:: len(X) // _SLOPE_ROWS + 1])), axis=0)
        least_slopes = np.maximum(usual / 3, 1e-6 * spread(points, sample.weights) or 1.0)
        cuts = line.cuts(sample.values, sample.weights)
        part = cls(inputs, line, learner, least_slopes, cuts, np.tile(cuts, (problem.shape.n_groups, 1)))
        for group in np.unique(sample.groups) if len(cuts) else ():
            own = np.flatnonzero(sample.groups == group)
            own = own[:: len(own) // _SHARE_ROWS + 1]
            part.moved_cuts[group] = part._matching_cuts(X[own], high[own], sample.weights[own])
        return part

    def _matching_cuts(self, X: np.ndarray, tops: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the points below which the model puts the shares that the data put below the cuts.

        A regression smooths over a heap or a level's border. This gives each its observed share back.
        """
        curves, draws = Curves(_predict(self.learner, X), self.least_slopes), max(8, 4000 // len(X))
        offsets = (np.arange(1, len(X) + 1) * _GOLDEN) % 1
        simulated = np.concatenate([curves.point(ndtri((k + offsets) / draws)) for k in range(draws)])
        repeated = np.tile(weights, draws)
        observed = np.array([weights[tops <= cut].sum() for cut in self.cuts])
        expected = np.array([repeated[simulated <= cut].sum() for cut in self.cuts]) / repeated.sum()
        shares = (observed + _PRIOR_ROWS * expected) / (weights.sum() + _PRIOR_ROWS)
        moved = weighted_quantile(simulated, np.clip(shares, 0, 1), repeated)
        # A trace of the cuts themselves keeps the map strictly rising.
        return moved + 1e-6 * (self.cuts - moved)

    def scores(self, X: np.ndarray, groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return the (n, 2) normal scores of F(v-) and F(v)."""
        curves = self._curves(X, groups)
        low, high = (curves.score(self._warp(end, groups)) for end in self.line.interval(values))
        # A heap at the end of the range takes the whole tail.
        least, greatest = self.line.limits
        low = np.where(values <= least, np.minimum(low, -FAR), low)
        high = np.where(values >= greatest, np.maximum(high, FAR), high)
        return np.column_stack([np.where(values > greatest, high, low), np.where(values < least, low, high)])

    def values(self, X: np.ndarray, groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.line.value(self._warp(self._curves(X, groups).point(scores), groups, back=True))

    def _curves(self, X: np.ndarray, groups: np.ndarray) -> Curves:
        return Curves(_predict(self.learner, self.inputs.encode(X, groups)), self.least_slopes)

    def _warp(self, points: np.ndarray, groups: np.ndarray, back: bool = False) -> np.ndarray:
        result = np.empty_like(points)
        for group in np.unique(groups):
            ends = (self.moved_cuts[group], self.cuts) if back else (self.cuts, self.moved_cuts[group])
            result[groups == group] = warp(points[groups == group], *ends)
        return result

    def arrays(self) -> dict[str, np.ndarray]:
        own = {"least_slopes": self.least_slopes, "cuts": self.cuts, "moved_cuts": self.moved_cuts}
        return own | self.inputs.arrays() | self.line.arrays() | self.learner._arrays()

    @classmethod
    def from_arrays(cls, arrays: Arrays, shape: Shape, learner_type: Any) -> Self:
        inputs, least_slopes = Inputs.from_arrays(arrays, shape), stored(arrays, "least_slopes", 2)
        require((least_slopes > 0).all(), "least_slopes")
        cuts = stored(arrays, "cuts", None)
        moved = stored(arrays, "moved_cuts", shape.n_groups, len(cuts))
        require((cuts[1:] > cuts[:-1]).all() and (moved[:, 1:] >= moved[:, :-1]).all(), "cuts")
        learner = learner_type._from_arrays(arrays, inputs.width)
        return cls(inputs, Line.from_arrays(arrays), learner, least_slopes, cuts, moved)


def _predict(learner: Any, X: np.ndarray) -> np.ndarray:
    """Return a learner's quantiles, checked and sorted (Chernozhukov et al. 2010)."""
    quantiles = np.asarray(learner.predict_quantiles(X.copy(), LEVELS.copy()), dtype=np.float64)
    method = f"{type(learner).__name__}.predict_quantiles"
    if quantiles.shape != (len(X), len(LEVELS)):
        raise FairtwinError(
            f"{method} returned shape {quantiles.shape}. It must return one row for each row of X "
            f"and one column for each level, here {(len(X), len(LEVELS))}."
        )
    if not np.isfinite(quantiles).all():
        raise FairtwinError(f"{method} returned missing or infinite quantiles. They must all be finite.")
    return np.sort(quantiles, axis=1)


@dataclass(frozen=True)
class _Logistic:
    """Multinomial logistic regression."""

    logits: np.ndarray  # (1 + width, classes)

    @property
    def n_classes(self) -> int:
        return self.logits.shape[1]

    def shares(self, X: np.ndarray) -> np.ndarray:
        logits = affine(X, self.logits)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.cumsum(axis=1)[:, -1:]

    def arrays(self) -> dict[str, np.ndarray]:
        return {"logits": self.logits}

    @classmethod
    def from_arrays(cls, arrays: Arrays, width: int) -> Self:
        return cls(stored(arrays, "logits", 1 + width, None))


@dataclass
class NominalPart:
    """A classifier, since unordered levels have no quantiles: trees for the forest, or else a regression."""

    inputs: Inputs
    classes: np.ndarray  # (n_levels,) int64. Each common level is a class, and the rare ones share the last.
    within: np.ndarray  # (n_levels,): a level's share of its class; 0 if it was not seen.
    classifier: Trees | _Logistic

    @classmethod
    def fit(cls, learner: Any, problem: Problem, sample: Sample, inputs: Inputs) -> Self:
        codes = sample.values.astype(np.intp)
        mass = np.bincount(codes, sample.weights, problem.shape.n_levels)
        place = np.argsort(np.argsort(-mass, kind="stable"))
        classes = np.minimum(place, min(_MOST_CLASSES, int(np.count_nonzero(mass))) - 1).astype(np.int64)
        data = inputs.encode(sample.X, sample.groups), classes[codes], sample.weights
        within = mass / np.bincount(classes, mass)[classes]
        if isinstance(learner, ForestLearner):
            return cls(inputs, classes, within, Trees.fit(*data, problem.seed % 2**32, _NOMINAL_LEAF))
        return cls(inputs, classes, within, _Logistic(softmax_regression(*data)))

    def probabilities(self, X: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return self.classifier.shares(self.inputs.encode(X, groups))[:, self.classes] * self.within

    def arrays(self) -> dict[str, np.ndarray]:
        return (
            self.inputs.arrays() | self.classifier.arrays() | {"classes": self.classes, "within": self.within}
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays, shape: Shape, learner_type: Any) -> Self:
        inputs = Inputs.from_arrays(arrays, shape)
        classifier = (Trees if learner_type is ForestLearner else _Logistic).from_arrays(arrays, inputs.width)
        classes = stored(arrays, "classes", shape.n_levels, dtype=np.int64)
        require(((classes >= 0) & (classes < classifier.n_classes)).all(), "classes")
        within = stored(arrays, "within", shape.n_levels)
        require(
            (within >= 0).all() and np.allclose(np.bincount(classes, within, classifier.n_classes), 1),
            "within",
        )
        return cls(inputs, classes, within, classifier)
