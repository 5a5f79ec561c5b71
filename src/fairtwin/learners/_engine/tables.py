"""Correct class chances with tables of factors: those that the groups share, and each group's own.

Together the tables are an additive multinomial model. Each is shrunk toward one by its own dispersion.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fairtwin.learners._engine.base import Base
from fairtwin.learners._engine.effects import chance, credence
from fairtwin.learners._engine.features import EVERYONE, Feature
from fairtwin.learners._engine.heaps import Support
from fairtwin.learners._engine.kernels import balance, rescale_and_count
from fairtwin.learners._engine.regression import level_variance
from fairtwin.learners._formats.rank_kernels import base_chances

Factors = dict[Feature, np.ndarray]  # For each feature, (cells, variants, padded K).
_MOST_ENTRIES = 2_000_000  # No table is larger.
_VARIANCES = np.array([0.01, 0.05, 0.25, 1.25])  # That a group's log factors may have, all equally likely.
# The prior chance that an effect has a table, and the least variance of a lenient one.
_OF_SHAPE, _OF_GROUP, _OF_INPUT = (0.05, 0.0), (0.3, 0.3), (0.2, 0.06)


class _Tables:
    """Fits one table at a time, against chances that it keeps up to date. A change waits for a count."""

    def __init__(self, base: Base, lenience: np.ndarray):
        self.shared: Factors = {}
        self.own: Factors = {}
        self.gains: dict[Feature, np.ndarray] = {}  # Each group's log Bayes factor for its own table.
        self._base, self._lenience, self._design = base, lenience, base.regression.design
        self._chances, groups = base_chances(base.latent, base.locations), self._design.problem.rows.groups
        self._change = self._unchanged = np.ones((1, self._chances.shape[1])), np.zeros(len(groups), np.intp)
        # Under these overlap weights, a group and the reference have the same rows in each job.
        compared = [group for group in np.flatnonzero(self._design.sizes) if group != self._design.reference]
        odds = {one: (groups == one) - base.regression.residuals((groups == one) * 1.0) for one in compared}
        rest, in_reference = np.maximum(1 - sum(odds.values()), 0), groups == self._design.reference
        sides = {
            one: (groups == one) * rest + in_reference * np.maximum(share, 0) for one, share in odds.items()
        }
        self._sides = {one: (base.weights * side, base.weights * side**2) for one, side in sides.items()}

    def fits(self, feature: Feature) -> bool:
        return 1 < feature.size <= _MOST_ENTRIES / (len(self._lenience) * self._chances.shape[1])

    def _counts(self, slots: np.ndarray, size: int, weights: np.ndarray) -> np.ndarray:
        (factors, rows), self._change = self._change, self._unchanged
        factors = np.ascontiguousarray(factors, np.float32)
        return rescale_and_count(self._chances, factors, rows, slots, size, self._base.classes, weights)

    def share(self, feature: Feature, *, doubted: bool) -> None:
        """Refit a feature's shared factors: posterior means under a gamma prior with mean one."""
        cells, before = self._design.inputs.cells(feature), self.shared.pop(feature, np.ones((1, 1, 1)))[:, 0]
        observed, expected = self._counts(cells, feature.size, self._base.weights)
        expected /= before
        variance = level_variance(observed - expected, expected, doubted=doubted)
        factors = (1 + variance * observed) / (1 + variance * expected)
        self._change = factors / before, cells
        if variance:
            self.shared[feature] = factors[:, None]

    def compare(self, feature: Feature, prior: float, least: float) -> None:
        """Refit each group's factors against the reference's, on balanced counts, so that misfit cancels."""
        cells, groups = self._design.inputs.cells(feature), self._design.problem.rows.groups
        ratios = np.ones((feature.size, count := len(self._lenience), self._chances.shape[1]))
        before, self.gains[feature] = self.own.pop(feature, ratios.copy()), np.zeros(count)
        shares = ratios.copy()  # Of the classes, in each cell and group, without this table.
        for group, (weights, squares) in self._sides.items():
            slots = 2 * cells + (groups == group)
            counts = self._counts(slots, 2 * feature.size, weights).reshape(2, feature.size, 2, -1)
            sides = np.array([self._design.reference, group])
            shares[:, sides], gains = balance(
                counts,
                before.take(sides, axis=1),
                np.bincount(slots, squares, 2 * feature.size).reshape(-1, 2),
                _VARIANCES,
            )
            whole, lenience = np.logaddexp.reduce(gains), self._lenience[group]
            self.gains[feature][group] = gain = whole - np.log(len(gains))
            # A table that is believed is shrunk less than its posterior mean, which would leave a gap.
            variance = max(3 * np.exp(gains - whole) @ _VARIANCES, lenience * least)
            if belief := max(credence(chance(prior, gain)), lenience):
                factors = np.divide(*(1 + variance * counts))
                ratios[:, group] = (factors[:, 1] / factors[:, 0]) ** belief
        slots = cells * count + groups
        if (ratios != 1).any():  # Over all groups the factors average one, so the shared tables stay true.
            masses = np.bincount(slots, self._base.weights, feature.size * count).reshape(-1, count, 1) + 1e-9
            ratios *= (masses * shares).sum(axis=1, keepdims=True) / (masses * shares * ratios).sum(
                axis=1, keepdims=True
            )
            self.own[feature] = ratios
        if self._sides:
            self._change = (ratios / before).reshape(-1, ratios.shape[2]), slots


def fit_shapes(base: Base, cells: Sequence[Feature]) -> tuple[Factors, Factors]:
    """As `fit_tables`, for a smooth variable. Its inputs have had their say, but for the cells' shapes."""
    tables = _Tables(base, np.zeros(len(base.evidence.shifts)))
    for feature in (*filter(tables.fits, cells), EVERYONE):
        tables.compare(feature, _OF_SHAPE[0] if feature is EVERYONE else _OF_INPUT[0], 0.0)
    base.evidence.parts.append((_OF_SHAPE[0], tables.gains[EVERYONE]))
    return {}, tables.own


def fit_tables(base: Base, support: Support) -> tuple[Factors, Factors]:
    """Return the shared tables and the groups' own, and add to the base's evidence."""
    design, parts = base.regression.design, base.evidence.parts
    problem, inputs, tables = design.problem, design.inputs, _Tables(base, support.lenience(design.sizes))
    features = list(filter(tables.fits, inputs.coarse))
    nominal = problem.shape.n_levels > 0
    overall = (1.0, _OF_GROUP[1]) if nominal else _OF_GROUP  # A nominal effect has nothing else.
    if nominal:
        tables.compare(EVERYONE, *overall)
    for feature in features:
        tables.share(feature, doubted=not nominal or feature.source not in problem.causes)
    strongest = sorted(features, key=lambda one: -np.std(tables.shared.get(one, 0.0)))[:3]
    pairs = [
        (one, other)
        for one, other in combinations(strongest, 2)
        if one.size * other.size <= design.sizes.sum() / 10
    ]
    features += filter(tables.fits, (inputs.crossing(*pair) for pair in pairs))
    tables.compare(EVERYONE, *overall)
    for feature in features:
        tables.compare(feature, *_OF_INPUT)
    for feature in features:
        if feature in tables.shared or feature in tables.own or feature.parents:
            sources = [one.source for one in feature.parents or [feature]]
            tables.share(
                feature, doubted=not ((nominal or feature in tables.own) and {*sources} <= {*problem.causes})
            )
    tables.compare(EVERYONE, *overall)
    parts += [
        (0.15 if one is EVERYONE else 0.1 / len(features), gains) for one, gains in tables.gains.items()
    ]
    return tables.shared, tables.own
