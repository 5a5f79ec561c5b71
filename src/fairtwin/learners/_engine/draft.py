"""A fitted variable whose effects are yet to be believed, and its layout as a model's flat arrays."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine.base import Base
from fairtwin.learners._engine.blocks import CONSTANT, Block, terms_of
from fairtwin.learners._engine.design import Coefficients
from fairtwin.learners._engine.features import Feature, flatten
from fairtwin.learners._engine.ranges import CellRanges
from fairtwin.learners._engine.tables import Factors
from fairtwin.learners._formats.model import EngineModel
from fairtwin.learners._formats.parts import FAR, LATENT, Bounds, Model, Ranges, Sums, Tables

# A twin may pass its new group's range by this share of it, and by more where few rows gave the range.
_BEYOND, _ROWS_FOR_RANGE = 0.25, 10


class Draft(EngineModel):
    """A model in which every effect is taken at face value. It keeps no rows."""

    def __init__(self, base: Base, tables: tuple[Factors, Factors], ranges: CellRanges | None):
        problem, sizes = base.regression.design.problem, base.regression.design.sizes
        self.shape, self.evidence, self.named = problem.shape, base.evidence, problem.group_is_cause
        self._reference, self._limits = base.regression.design.reference, _limits(problem)
        self.compared = np.flatnonzero((sizes > 0) & (np.arange(len(sizes)) != self._reference))
        self._parts = base.latent, base.shared, base.own, *tables, ranges

    @cached_property
    def model(self) -> Model:
        return self.believed(self.evidence.shifts, *[np.ones(self.shape.n_groups)] * 2).model

    def believed(self, shifts: np.ndarray, beliefs: np.ndarray, stretches: np.ndarray) -> EngineModel:
        """Return the model with each group's mean shift, and its shares of the rest and of its stretch."""
        latent, shared, whole, shared_tables, tables, ranges = self._parts
        pairs = zip(whole, (beliefs, stretches), strict=False)
        own = [
            {block: values * shares for block, values in part.items() if shares.any()}
            for part, shares in pairs
        ]
        if own:
            change = self.evidence.unit * (shifts - beliefs * self.evidence.shifts)
            own[0][CONSTANT] = own[0].get(CONSTANT, 0.0) + change[None]
        shared_tables, own_tables = dict(shared_tables), {}
        for feature, table in tables.items() if beliefs.any() else ():
            reference = table[:, [self._reference]]
            table = (table / reference) ** beliefs[:, None] * reference ** beliefs.max()
            own_tables[feature] = table * shared_tables.pop(feature, 1.0)  # One is quicker to apply than two.
        if not (self.shape.n_levels or shared_tables or own_tables):
            latent = latent._replace(cuts=np.array([-FAR, FAR]))
        used = [block.feature for part in (*shared, *own) for block in part if block.feature]
        ranged, none = ranges[:1] if ranges else (), np.zeros((0, self.shape.n_groups, 2))
        features, numbers = flatten([*used, *shared_tables, *own_tables, *ranged])
        ends = (ranges[1], ranges[2] * (self.evidence.unit * shifts)[:, None]) if ranges else (none, none)
        model = Model(
            features,
            latent,
            _sums(shared, 1, numbers),
            _sums(own, self.shape.n_groups, numbers),
            _tables(shared_tables, numbers),
            _tables(own_tables, numbers),
            Bounds(np.array([LATENT], np.int64), self._limits),
            Ranges(np.array([numbers[one] for one in ranged], np.int64), *ends),
        )
        return EngineModel(model, self.shape)


def _sums(parts: Sequence[Coefficients], variants: int, numbers: Mapping[Feature, int]) -> Sums:
    """Lay out the parts over the terms and the features that any of them uses."""
    blocks = list(dict.fromkeys(block for part in parts for block in part if block is not CONSTANT))
    terms = [block for block in blocks if not block.feature]
    places: list[Block | Feature] = [
        CONSTANT,
        *terms,
        *dict.fromkeys(block.feature for block in blocks if block.feature),
    ]
    ends = np.cumsum([place.size for place in places]).tolist()
    spans = {place: slice(end - place.size, end) for place, end in zip(places, ends, strict=True)}
    coefficients = np.zeros((len(parts), ends[-1], variants))
    for part, row in zip(parts, coefficients, strict=True):
        for block, values in part.items():
            by_cell = values[block.columns] * block.entries[:, None]
            row[spans[block.feature or block]] += by_cell if block.feature else values
    tables = [(numbers[place], spans[place].start) for place in places if isinstance(place, Feature)]
    return Sums(*terms_of(terms), np.array(tables, np.int64).reshape(-1, 2), coefficients)


def _tables(factors: Factors, numbers: Mapping[Feature, int]) -> Tables:
    starts = np.cumsum([0, *(feature.size for feature in factors)]).tolist()
    tables = [(numbers[feature], start) for feature, start in zip(factors, starts, strict=False)]
    joined = np.concatenate([*factors.values()] or [np.zeros((0, 1, 0))], dtype=np.float32)
    return Tables(np.array(tables, np.int64).reshape(-1, 2), np.ascontiguousarray(joined))


def _limits(problem: Problem) -> np.ndarray:
    values, groups, count = problem.values, problem.rows.groups, problem.shape.n_groups
    low, high = np.full(count, values.max()), np.full(count, values.min())
    np.minimum.at(low, groups, values)
    np.maximum.at(high, groups, values)
    rows = np.bincount(groups, problem.weights, count)
    margins = np.maximum(high - low, 0.0) * _BEYOND + np.ptp(values) * _ROWS_FOR_RANGE / np.maximum(rows, 1)
    return np.column_stack([low, high, margins])
