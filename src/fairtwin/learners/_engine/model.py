"""A fitted engine model, behind the interface that adaptation uses."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy.special import expit, logit

from fairtwin.learners._conditional import Conditional, Rows, Shape
from fairtwin.learners._engine import row_kernels as kernels
from fairtwin.learners._engine.checks import checked_model
from fairtwin.learners._engine.parts import Model


class EngineModel(Conditional):
    """Each method is one call of the fused kernel."""

    def __init__(self, model: Model, shape: Shape):
        self.model = model
        self.shape = shape

    def _carry(
        self, task: int, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray
    ) -> np.ndarray:
        return kernels.carry(
            self.model, task, source.X, source.groups, target.X, target.groups, source.folds, values, draws
        )

    def interval(self, rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rank(rows, values, np.zeros(len(values))), self.rank(rows, values, np.ones(len(values)))

    def rank(self, rows: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return expit(self._carry(kernels.RANK, rows, rows, values, draws))

    def quantile(self, rows: Rows, ranks: np.ndarray) -> np.ndarray:
        return self._carry(kernels.QUANTILE, rows, rows, logit(np.clip(ranks, 1e-12, 1 - 1e-12)), ranks)

    def probabilities(self, rows: Rows) -> np.ndarray:
        return kernels.describe(self.model, *rows)[1][:, : self.shape.n_levels].astype(np.float64)

    def move(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return self._carry(kernels.MOVE, source, target, values, draws)

    def switch(self, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return self._carry(kernels.SWITCH, source, target, values, draws)

    def for_new_rows(self) -> "EngineModel":
        latent, tables = self.model.latent, self.model.tables
        model = self.model._replace(
            latent=latent._replace(coefficients=latent.coefficients[-1:].copy()),
            tables=tables._replace(factors=tables.factors[-1:].copy()),
        )
        return EngineModel(model, self.shape)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{name}.{field}": array
            for name, part in self.model._asdict().items()
            for field, array in part._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: Shape) -> Self:
        return cls(checked_model(arrays, shape), shape)

    def __reduce__(self) -> tuple:
        # Rebuilding copies the arrays. Unpickled ones may be read-only, which Numba would compile anew for.
        return _rebuilt, (self.model, self.shape)


def _rebuilt(model: Model, shape: Shape) -> EngineModel:
    return EngineModel(Model._make(type(part)(*map(np.array, part)) for part in model), shape)
