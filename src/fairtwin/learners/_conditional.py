"""What adaptation asks of a learner: one variable's distribution, given its inputs and the group."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

FOLDS = 8
NEW_ROW = -1


class Rows(NamedTuple):
    """The conditioning values of n rows."""

    X: np.ndarray  # (n, p) float64, C order. NaN is missing; a nominal input holds codes, -1 if unseen.
    groups: np.ndarray  # (n,) int64
    folds: np.ndarray  # (n,) int64. A training row's fold, which its model must not have seen, or NEW_ROW.


@dataclass(frozen=True)
class Shape:
    """What a model's arrays must agree with."""

    cardinalities: tuple[int, ...]  # For each input, its number of levels, or 0 if it is ordered.
    n_groups: int  # 1 when the group is not an input.
    n_levels: int  # The variable's number of levels if it is nominal, or 0 if it is ordered.


@dataclass(frozen=True)
class Problem:
    """The training data of one variable. A group may have few rows, or none."""

    shape: Shape
    rows: Rows
    values: np.ndarray  # (n,) float64, finite. Level codes if the variable is nominal.
    weights: np.ndarray  # (n,) float64, positive; they sum to the effective number of rows.
    discrete: bool  # Whether only values seen in training are possible.
    seed: int
    held_out: bool = True  # Whether the model will be asked about training rows.
    causes: tuple[int, ...] = ()  # The inputs that the graph names as parents, and so likely matter.
    moved: tuple[int, ...] = ()  # The inputs that a twin may hold other values of.
    group_is_cause: bool = False  # Whether it names the group as one.
    is_outcome: bool = False
    outcome: np.ndarray | None = None  # (n,) the table's outcome, standardised within each group.


class Conditional(ABC):
    """A fitted distribution. A row's result never depends on the other rows, and calls are thread-safe."""

    shape: Shape

    @abstractmethod
    def interval(self, rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return F(v-) and F(v). Nominal levels are taken in the order of their codes."""

    @abstractmethod
    def quantile(self, rows: Rows, ranks: np.ndarray) -> np.ndarray:
        """Return the least v with F(v) >= rank."""

    @abstractmethod
    def probabilities(self, rows: Rows) -> np.ndarray:
        """Return the (n, n_levels) probabilities of a nominal variable."""

    @abstractmethod
    def for_new_rows(self) -> "Conditional":
        """Return this model without the parts that only serve training rows."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Return the numeric arrays from which `from_arrays` rebuilds the model for new rows."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: Shape) -> Self:
        """Rebuild a model. Raise ValueError or KeyError if the arrays don't fit together."""

    def rank(self, rows: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Return each value's conditional quantile; the draw places it within a tie."""
        low, high = self.interval(rows, values)
        return low + draws * (high - low)

    def move(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Carry values to the same quantile under the target's conditions."""
        return self.quantile(target, self.rank(source, values, draws))

    def switch(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Carry nominal levels to the target's conditions, changing as few as possible."""
        p, q = self.probabilities(source), self.probabilities(target)
        own = np.arange(len(values)), values.astype(np.intp)
        keep = np.minimum(1.0, (q[own] + 1e-300) / (p[own] + 1e-300))
        surplus = np.cumsum(np.maximum(q - p, 0.0), axis=1)
        # The part of the draw beyond `keep` is uniform again, and picks the new level.
        point = (draws - keep) / np.maximum(1.0 - keep, 1e-300) * surplus[:, -1]
        drawn = np.minimum((surplus <= point[:, None]).sum(axis=1), p.shape[1] - 1)
        return np.where((draws < keep) | (surplus[:, -1] <= 0), values, drawn)
