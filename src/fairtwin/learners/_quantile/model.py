"""Any quantile learner as a variable's conditional distribution: parts for the groups and the folds."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fairtwin._errors import FairtwinError
from fairtwin.learners._arrays import require, stored
from fairtwin.learners._conditional import NEW_ROW, Conditional, Problem, Rows, Shape
from fairtwin.learners._forest import ForestLearner
from fairtwin.learners._grid import to_ranks, to_scores
from fairtwin.learners._linear import LinearLearner
from fairtwin.learners._neural import NeuralLearner
from fairtwin.learners._quantile.inputs import Inputs
from fairtwin.learners._quantile.parts import NominalPart, OrderedPart, Sample
from fairtwin.learners._quantile.sharing import serves_all

_MERGED_FOLDS = 4
_OWN_ROWS = 200  # A group can get its own part from this many effective rows,
_OWN_ROWS_PER_COLUMN = 20  # and this many for each encoded input.
_LENT_ROWS = 5_000  # The most rows that such a group lends to the part for small groups.
_BLOCK = 8_192


class _Fit(NamedTuple):
    """The parts fitted to one set of training rows."""

    parts: list[Any]  # All OrderedPart, or all NominalPart.
    part_of_group: np.ndarray  # (n_groups,) int64


class QuantileModel(Conditional):
    """The model of a user's own learner."""

    def __init__(self, shape: Shape, whole: _Fit, without_fold: Sequence[_Fit] = ()) -> None:
        self.shape = shape
        self._fits = [whole, *without_fold]

    def interval(self, rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.shape.n_levels:
            below = np.pad(self._cumulative(rows), ((0, 0), (1, 0)))
            own, codes = np.arange(len(values)), values.astype(np.intp)
            return below[own, codes], below[own, codes + 1]
        low, high = self._scores(rows, values)
        return to_ranks(low), to_ranks(high)

    def quantile(self, rows: Rows, ranks: np.ndarray) -> np.ndarray:
        if self.shape.n_levels:
            return (
                (self._cumulative(rows) < np.clip(ranks, 1e-300, 1)[:, None]).sum(axis=1).astype(np.float64)
            )
        return self._ask("values", (), rows, to_scores(ranks))

    def move(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        if self.shape.n_levels:
            return super().move(source, target, values, draws)
        # Passing scores rather than ranks keeps values apart however far they lie beyond the training range.
        low, high = self._scores(source, values)
        drawn = to_scores(to_ranks(low) + draws * (to_ranks(high) - to_ranks(low)))
        return self._ask("values", (), target, np.clip(drawn, low, high))

    def probabilities(self, rows: Rows) -> np.ndarray:
        return self._ask("probabilities", (self.shape.n_levels,), rows)

    def for_new_rows(self) -> Self:
        return type(self)(self.shape, self._fits[0])

    def arrays(self) -> dict[str, np.ndarray]:
        raise FairtwinError(
            "An adapter with your own learner cannot be saved in this format, which holds no code. "
            "Use pickle instead."
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: Shape) -> Self:
        raise ValueError("a user's own learner has no saved form")

    def _scores(self, rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = self._ask("scores", (2,), rows, values).T.copy()
        return low, high

    def _cumulative(self, rows: Rows) -> np.ndarray:
        cumulative = self.probabilities(rows).cumsum(axis=1)
        return cumulative / cumulative[:, -1:]

    def _ask(self, method: str, shape: tuple[int, ...], rows: Rows, *columns: np.ndarray) -> np.ndarray:
        """Put each row to the part that serves its group and has not seen its fold."""
        result = np.empty((len(rows.X), *shape))
        held_out = (rows.folds != NEW_ROW) & (len(self._fits) > 1)
        fit_of_row = np.where(held_out, 1 + rows.folds % _MERGED_FOLDS, 0)
        for number in np.unique(fit_of_row):
            fit, served = self._fits[number], np.flatnonzero(fit_of_row == number)
            part_of_row = fit.part_of_group[rows.groups[served]]
            for part in np.unique(part_of_row):
                own, answer = served[part_of_row == part], getattr(fit.parts[part], method)
                for block in np.split(own, range(_BLOCK, len(own), _BLOCK)):
                    result[block] = answer(rows.X[block], rows.groups[block], *(c[block] for c in columns))
        return result


class _SavedModel(QuantileModel):
    """The model of one of our own learners, whose parameters are plain arrays."""

    learner_type: ClassVar[type]

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"part_of_group": self._fits[0].part_of_group}
        for number, part in enumerate(self._fits[0].parts):
            arrays |= {f"part{number}_{name}": array for name, array in part.arrays().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: Shape) -> Self:
        part_of_group = stored(arrays, "part_of_group", shape.n_groups, dtype=np.int64)
        numbers = np.unique(part_of_group)
        require(np.array_equal(numbers, np.arange(len(numbers))), "part_of_group")
        parts, kind = [], NominalPart if shape.n_levels else OrderedPart
        for prefix in (f"part{number}_" for number in numbers):
            own = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
            parts.append(kind.from_arrays(own, shape, cls.learner_type))
        return cls(shape, _Fit(parts, part_of_group))


class ForestModel(_SavedModel):
    learner_type = ForestLearner


class LinearModel(_SavedModel):
    learner_type = LinearLearner


class NeuralModel(_SavedModel):
    learner_type = NeuralLearner


SAVED: dict[str, type[_SavedModel]] = {"forest": ForestModel, "linear": LinearModel, "neural": NeuralModel}


def fit_quantile_model(learner: Any, problem: Problem) -> Conditional:
    """Fit copies of a learner to one variable."""
    everything = np.ones(len(problem.values), dtype=bool)
    width = Inputs.fit(problem.shape, problem.rows.X, problem.values, problem.weights).width
    enough = max(_OWN_ROWS, _OWN_ROWS_PER_COLUMN * width)
    large = _group_sizes(problem, everything) >= enough
    # A subclass of ours may hold anything, so it counts as the user's own.
    kind = next((model for model in SAVED.values() if type(learner) is model.learner_type), QuantileModel)

    whole = None
    # A user's learner may ignore the groups' indicators or learn its rows by heart, so it is not tested.
    if kind is not QuantileModel and large.any() and np.ptp(problem.rows.groups):
        shared = _fit(learner, problem, everything, np.zeros_like(large))
        if serves_all(kind(problem.shape, shared), problem, np.flatnonzero(large)):
            whole, large = shared, np.zeros_like(large)
    whole = whole or _fit(learner, problem, everything, large)

    without_fold = []
    for fold in range(_MERGED_FOLDS if problem.held_out else 0):
        kept = problem.rows.folds % _MERGED_FOLDS != fold
        if kept.all() or not kept.any():  # There is nothing to leave out, or nothing else to learn from.
            without_fold.append(whole)
        else:
            without_fold.append(
                _fit(learner, problem, kept, large & (_group_sizes(problem, kept) >= enough / 2))
            )
    return kind(problem.shape, whole, without_fold)


def _group_sizes(problem: Problem, kept: np.ndarray) -> np.ndarray:
    return np.bincount(problem.rows.groups[kept], problem.weights[kept], problem.shape.n_groups)


def _fit(learner: Any, problem: Problem, kept: np.ndarray, large: np.ndarray) -> _Fit:
    """Fit a part to each large group, and one to all groups together that serves the others."""
    groups = problem.rows.groups
    samples = [np.flatnonzero(kept & (groups == group)) for group in np.flatnonzero(large)]
    part_of_group = np.where(large, np.cumsum(large) - 1, len(samples)).astype(np.int64)
    if not large.all():
        random = np.random.default_rng(problem.seed)
        lent = [random.permutation(own)[:_LENT_ROWS] for own in samples]
        samples.append(np.sort(np.concatenate([np.flatnonzero(kept & ~large[groups]), *lent])))
    kind = NominalPart if problem.shape.n_levels else OrderedPart
    # Inputs are encoded on all groups' rows, so that a part knows the levels that its own group lacks.
    inputs = Inputs.fit(problem.shape, problem.rows.X[kept], problem.values[kept], problem.weights[kept])
    parts = []
    for own in samples:
        sample = Sample.of(problem, own)
        parts.append(kind.fit(learner, problem, sample, inputs.among(sample.groups, sample.weights)))
    return _Fit(parts, part_of_group)
