"""An engine model of format 1, behind the interface that adaptation uses."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from fairtwin.learners._conditional import Rows, Shape
from fairtwin.learners._formats import rank_kernels as ranks
from fairtwin.learners._formats.checks import check_latent
from fairtwin.learners._formats.first import kernels
from fairtwin.learners._formats.first.checks import checked_model
from fairtwin.learners._formats.first.parts import Model
from fairtwin.learners._formats.model import CompiledModel
from fairtwin.learners._formats.parts import Latent
from fairtwin.learners._formats.row_kernels import QUANTILE, RANK, SWITCH


class Format1Model(CompiledModel):
    """A regression by group, corrected by tables and a forest."""

    def __init__(self, model: Model, shape: Shape):
        self.model, self.shape = model, shape
        self._latent = Latent._make(getattr(model.latent, field) for field in Latent._fields)
        check_latent(self._latent, shape)

    def describe(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        design, latent, features, tables, forest = self.model
        place = kernels.locate(design, latent, rows.X, rows.groups)
        chances = ranks.base_chances(self._latent, place[0])
        codes = kernels.encode(features, rows.X, rows.groups, place[0])
        kernels.apply_tables(tables, codes, rows.groups, chances)
        if len(forest.roots):
            chances *= kernels.sum_leaves(forest, codes)
        ranks.normalise(chances)
        return place, chances

    def carry(
        self, task: int, source: Rows, target: Rows, values: np.ndarray, draws: np.ndarray
    ) -> np.ndarray:
        place, chances = self.describe(source)
        if task == QUANTILE:
            return ranks.to_values(self._latent, place, chances, values)
        if task == SWITCH:
            return ranks.switch(chances, self.describe(target)[1], values, draws)
        scores = ranks.to_scores(self._latent, place, chances, values, draws)
        if task == RANK:
            return scores
        new_place, new_chances = self.describe(target)
        same = (place == new_place).all(axis=0) & (chances == new_chances).all(axis=1)
        return np.where(same, values, ranks.to_values(self._latent, new_place, new_chances, scores))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: Shape) -> Self:
        return cls(checked_model(arrays, shape), shape)
