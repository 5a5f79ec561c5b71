"""A fitted engine model, behind the interface that adaptation uses."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from fairtwin.learners._conditional import Conditional, Rows, Shape
from fairtwin.learners._formats import row_kernels as kernels
from fairtwin.learners._formats.checks import checked_model
from fairtwin.learners._formats.parts import Model


class CompiledModel(Conditional):
    """A named tuple of named tuples of arrays, which kernels apply."""

    model: Any

    @abstractmethod
    def describe(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows' places and class chances."""

    @abstractmethod
    def carry(
        self, task: int, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray
    ) -> np.ndarray:
        """Do one of the tasks of row_kernels.carry."""

    def interval(self, rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rank(rows, values, np.zeros(len(values))), self.rank(rows, values, np.ones(len(values)))

    def rank(self, rows: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return expit(self.carry(kernels.RANK, rows, rows, values, draws))

    def quantile(self, rows: Rows, ranks: np.ndarray) -> np.ndarray:
        return self.carry(kernels.QUANTILE, rows, rows, logit(np.clip(ranks, 1e-12, 1 - 1e-12)), ranks)

    def probabilities(self, rows: Rows) -> np.ndarray:
        return self.describe(rows)[1][:, : self.shape.n_levels].astype(np.float64)

    def move(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return self.carry(kernels.MOVE, source, target, values, draws)

    def switch(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return self.carry(kernels.SWITCH, source, target, values, draws)

    def for_new_rows(self) -> Self:
        return self

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{name}.{field}": array
            for name, part in self.model._asdict().items()
            for field, array in part._asdict().items()
        }

    def __reduce__(self) -> tuple:
        return _rebuilt, (type(self), self.model, self.shape)


def _rebuilt(kind: Any, model: Any, shape: Shape) -> CompiledModel:
    """Copy the arrays. Unpickled ones may be read-only, which Numba would compile anew for."""
    return kind(model._make(part._make(map(np.array, part)) for part in model), shape)


class EngineModel(CompiledModel):
    """Each task is one call of the fused kernel."""

    def __init__(self, model: Model, shape: Shape):
        self.model, self.shape = model, shape

    def describe(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        return kernels.describe(self.model, rows.X, rows.groups)

    def carry(
        self, task: int, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray
    ) -> np.ndarray:
        return kernels.carry(
            self.model, task, source.X, source.groups, target.X, target.groups, values, draws
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: Shape) -> Self:
        return cls(checked_model(arrays, shape), shape)
