"""Ridge regression on blocks of columns, each with a penalty chosen by marginal likelihood.

All groups share one set of coefficients. The largest group is the reference, and each other group may
depart from it block by block, so that small groups borrow strength and shared errors cancel.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy.linalg import lapack

from fairtwin.learners._conditional import FOLDS, Problem
from fairtwin.learners._engine import regression_kernels as kernels
from fairtwin.learners._engine.beliefs import Belief, location_belief
from fairtwin.learners._engine.row_kernels import expand
from fairtwin.learners._engine.terms import Block, design_of, in_column_order

# The gain in log likelihood that a block must bring: (when shared, as a group's departure).
_COSTS = {
    "intercept": (0.0, -0.5),
    "line": (0.0, 2.0),
    "missing": (0.0, 2.0),
    "levels": (0.5, 2.0),
    "hinges": (1.0, 2.0),
    "product": (2.0, 3.0),
}
_MOST_DEPARTURES = 200
_ROWS_FOR_SLOPES = 50
_INTERCEPT = Block("intercept", (-1, -1), [((), ())])

Key = tuple[Block, bool]  # A block, and whether it stands for the groups' departures.


class Regression:
    """A design matrix on rows that are sorted by fold and group, with its priors and latest fit."""

    def __init__(self, problem: Problem, blocks: Sequence[Block], priors: dict[Key, float] | None = None):
        """`priors` gives the blocks in use with their variances; by default, all within a budget."""
        self.problem = problem
        self.blocks = in_column_order(blocks)
        self.design = design_of(self.blocks)
        self._matrix = expand(self.design, problem.rows.X)
        self._lay_out(priors)
        self.parameters = np.zeros(self._starts[-1])
        self._whole = np.array([0, len(problem.values)])

    def _lay_out(self, priors: dict[Key, float] | None) -> None:
        blocks = [_INTERCEPT, *self.blocks]
        sizes = np.bincount(self.problem.rows.groups, minlength=self.problem.shape.n_groups)
        others = [group for group in np.argsort(-sizes, kind="stable")[1:] if sizes[group]]
        large = [group for group in others if sizes[group] >= _ROWS_FOR_SLOPES]
        starts = np.cumsum([0, *(block.size for block in blocks)]).tolist()
        self._keys: list[Key] = [(block, False) for block in blocks]
        self._slots = np.full((len(sizes), starts[-1]), -1, np.int64)
        room = _MOST_DEPARTURES + len(others)
        for b in sorted(range(len(blocks)), key=lambda b: blocks[b].size):
            block, groups = blocks[b], large if b else others
            count = block.size * len(groups)
            if 0 < count <= room and (priors is None or (block, True) in priors):
                slots = np.arange(starts[-1], starts[-1] + count).reshape(len(groups), -1)
                self._slots[groups, starts[b] : starts[b + 1]] = slots
                self._keys.append((block, True))
                starts.append(starts[-1] + count)
                room -= count
        self._starts = np.array(starts)
        self._sizes = np.diff(starts)
        self._costs = np.array([_COSTS[block.kind][departs] for block, departs in self._keys])
        self._variances = np.array([(priors or {}).get(key, _first_variance(*key)) for key in self._keys])
        self._active = np.array([priors is None or key in priors for key in self._keys])

    def weigh(self, weights: np.ndarray) -> Self:
        """Set the rows' weights for the fits that follow."""
        self._weights = weights
        self._bounds = self._whole
        self._grams = kernels.gram(*self._arguments(weights))
        return self

    def _arguments(self, column: np.ndarray) -> tuple:
        groups = self.problem.rows.groups
        return self._matrix, groups, self._slots, column, self._bounds, len(self.parameters)

    def fit(
        self,
        response: np.ndarray,
        *,
        sweeps: int,
        noise: float | None = None,
        caution: float = 1.0,
        trust: float = 0.0,
        belief: Callable[[Problem, Block, bool], Belief] = location_belief,
    ) -> Self:
        """Fit, after some sweeps that revise the priors.

        `noise` is the variance of a row of weight one. It is estimated unless given.
        `caution` scales the blocks' costs, and `trust`, from 0 to 1, waives those of the groups' departures.
        """
        costs = caution * self._costs - 4 * trust * np.array([departs for _, departs in self._keys])
        beliefs = np.array([belief(self.problem, *key) for key in self._keys])
        weighted = self._weights * response
        gram, moments = self._grams[0], kernels.moments(*self._arguments(weighted))[0]
        squares, rows = float(weighted @ response), float(self.problem.weights.sum())
        self.noise = noise or max(0.3 * squares / rows, 1e-12)
        for sweep in range(sweeps + (noise is None)):
            covariance = _inverse(self._precision(gram))
            mean = covariance @ moments / self.noise
            if noise is None:
                freedom = max(rows - float((covariance * gram).sum()) / self.noise, 0.2 * rows)
                residual = squares - 2 * mean @ moments + mean @ gram @ mean
                self.noise, before = max(residual / freedom, 1e-9 * squares / rows, 1e-12), self.noise
                if sweep == 0:
                    continue
                self.noise, estimate = before, self.noise
            self._active = kernels.revise_priors(
                covariance, mean, self._starts, costs, beliefs * (self.noise, 1.0), self._variances
            )
            if noise is None:
                self.noise = estimate
        self.parameters = self._solve(gram, moments)
        return self

    def _precision(self, gram: np.ndarray) -> np.ndarray:
        precision = gram / self.noise
        diagonal = precision.reshape(-1)[:: len(gram) + 1]
        diagonal *= 1 + 1e-11  # Keeps the factorisation possible when columns repeat each other.
        diagonal += np.repeat(1 / self._variances, self._sizes)
        return precision

    def _solve(self, gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
        on = np.repeat(self._active, self._sizes)
        parameters = np.zeros(len(on))
        parameters[on] = lapack.dposv(self._precision(gram)[on][:, on], moments[on] / self.noise)[1]
        return parameters

    def coefficients(self, parameters: np.ndarray | None = None) -> np.ndarray:
        """Return each group's coefficients, (groups, columns)."""
        padded = np.append(self.parameters if parameters is None else parameters, 0.0)
        return padded[: self._slots.shape[1]] + padded[self._slots]

    def fitted(self) -> np.ndarray:
        return kernels.fitted(self._matrix, self.problem.rows.groups, self.coefficients())

    def views(self, response: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Refit without each fold, then with all. Return the (FOLDS + 1, groups, columns) coefficients."""
        self._bounds = np.searchsorted(self.problem.rows.folds, np.arange(FOLDS + 1))
        grams = kernels.gram(*self._arguments(weights))
        moments = kernels.moments(*self._arguments(weights * response))
        gram, moment = grams.sum(axis=0), moments.sum(axis=0)
        self.parameters = self._solve(gram, moment)
        without = [self._solve(gram - grams[fold], moment - moments[fold]) for fold in range(FOLDS)]
        return np.array([self.coefficients(parameters) for parameters in (*without, self.parameters)])

    def priors(self, scale: float = 1.0) -> dict[Key, float]:
        """Return the blocks that are on, with their variances for a response `scale` times as large."""
        chosen = zip(self._keys, self._variances * scale**2, self._active, strict=True)
        return {key: variance for key, variance, on in chosen if on} | {(_INTERCEPT, False): 1e4}

    def blocks_in_use(self) -> list[Block]:
        used = {block for block, _ in self.priors()}
        return [block for block in self.blocks if block in used]

    def strongest_lines(self, most: int) -> list[Block]:
        """Return the line blocks of the inputs that matter most to the latest fit."""
        strength = np.zeros(self.problem.rows.X.shape[1] + 1)
        for (block, _), variance in self.priors().items():
            strength[block.inputs[0]] += variance
        lines = [block for block in self.blocks if block.kind == "line"]
        return sorted(lines, key=lambda block: -strength[block.inputs[0]])[:most]


def _first_variance(block: Block, departs: bool) -> float:
    if block is _INTERCEPT:
        return 0.3 if departs else 1e4
    return 0.002 if departs else 0.3 if block.kind in ("line", "missing") else 0.02


def _inverse(precision: np.ndarray) -> np.ndarray:
    upper = lapack.dpotri(lapack.dpotrf(precision)[0])[0]
    inverse = np.ascontiguousarray(upper + upper.T)
    inverse.reshape(-1)[:: len(upper) + 1] /= 2
    return inverse
