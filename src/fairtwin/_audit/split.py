"""Split a gap into direct, indirect and spurious parts (Plečko and Bareinboim 2024).

With background Z and mediators W, the direct part is the gap that is left when the baseline is given the
other side's Z and W. The direct and indirect parts together are what is left when it is given their Z alone.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import networkx as nx
import numpy as np
from scipy.stats import rankdata

from fairtwin._audit.study import Study
from fairtwin._audit.transport import HIGHEST_CHANCE, Sample, Transport
from fairtwin._stats.design import Variable
from fairtwin._stats.estimates import INDEPENDENT, Estimate, Figure, Sampling

FEWEST_ROWS = 20
FEWEST_CLUSTERS = 5
_EXACT, _FEW_LEVELS = 0.999, 12


class Split:
    """The gaps between the baseline and a `group`: one code, or with None all the other rows.

    Rows of weight zero, or with no finite outcome, take no part. People are alike only in known values, so
    a row with a blank counts in the whole gap, and the rows without one stand for it in the comparisons.
    """

    def __init__(
        self,
        y: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        columns: Mapping[str, Variable],
        background: Sequence[str],
        sampling: Sampling = INDEPENDENT,
    ) -> None:
        self.used = used = np.isfinite(y) & (weights > 0)
        self.is_share = bool(np.isin(y[used], (0, 1)).all())
        centred = y[used] - (np.median(y[used]) if used.any() else 0)
        scale = weights[used].mean() if used.any() else 1
        self.whole = Sample(centred, codes[used], weights[used] / scale, sampling.take(used))
        self.columns = {name: column.take(used) for name, column in columns.items()}
        self.known = complete_rows(self.columns.values(), used.sum())
        self.sample = self.whole._replace(weights=self.whole.weights * self.known)
        self.background = list(background)
        self.mediators = [name for name in columns if name not in background]
        self._outer = self  # Where only the background must be alike, a mediator may be blank.
        if self.mediators and not self.known.all():
            self._outer = Split(
                y, codes, weights, {name: columns[name] for name in background}, background, sampling
            )
        self._transports: dict[frozenset[str], Transport] = {}
        self._gaps: dict[tuple, Figure] = {}

    def possible(self, group: int | None = None) -> bool:
        sides = (self.sample.codes == 0) & self.known, self._members(group) & self.known
        clusters = (int(np.count_nonzero(self.sample.sampling.totals(side))) for side in sides)
        return min(int(side.sum()) for side in sides) >= FEWEST_ROWS and min(clusters) >= FEWEST_CLUSTERS

    def target(self, group: int | None = None) -> np.ndarray:
        return self.sample.shares(self._members(group))

    def given(self, mediators: Collection[str]) -> Transport:
        """The transport of the background and these mediators."""
        if (key := frozenset(mediators)) not in self._transports:
            names = [*self.background, *(name for name in self.mediators if name in key)]
            self._transports[key] = Transport(self.sample, [self.columns[name] for name in names])
        return self._transports[key]

    def left(self, mediators: Collection[str], group: int | None = None) -> Figure:
        """The gap between people alike in the background and in these mediators."""
        if not mediators and self._outer is not self:
            return self._outer.left((), group)
        if (key := (frozenset(mediators), group)) not in self._gaps:
            alike = self.background or mediators
            self._gaps[key] = self.given(mediators).gap(self.target(group)) if alike else self._total(group)
        return self._gaps[key]

    def parts(self, group: int | None = None, comparisons: int = 1) -> dict[str, Any] | None:
        if not self.possible(group):
            return None
        total, caused, direct = self._total(group), self.left((), group), self.left(self.mediators, group)
        self._gaps = {key: gap for key, gap in self._gaps.items() if key[1] is None}  # Each is as long as y.
        chance = self.given(self.mediators).chance
        return {
            "total": self.estimate(total, group, None),
            "direct": self.estimate(direct, group, self.mediators),
            "direct_adjusted": self.estimate(direct, group, self.mediators, comparisons),
            "indirect": self.estimate(caused - direct, group, self.mediators),
            "spurious": self.estimate(total - caused, group, ()),
            "unmatched": self.target(group) @ (chance > HIGHEST_CHANCE),
            "incomplete_rows": (~self.known & (self._members(group) | (self.sample.codes == 0))).sum(),
        }

    def by_mediator(self, mediators: Collection[str], group: int | None = None) -> dict[str, Figure]:
        """Share out the gap that passes through these mediators, by the one that it passes last.

        A mediator's part is the difference that the group makes to its own terms in the outcome's regression
        (Gelbach 2016). What they do only together is shared by how much each one's terms vary.
        """
        target, outer, inner = self.target(group), self.given(()), self.given(mediators)
        shift, parts, sizes = outer.weights_for(target) - target, {}, []
        names = [name for name in self.mediators if name in mediators]
        for name, block in zip(names, inner.design.blocks[len(self.background) :], strict=True):
            terms, moved = inner.design.matrix[:, block], np.zeros(len(inner.coefficients))
            moved[block], effect = terms.T @ shift, terms @ inner.coefficients[block]
            error = outer.noise_in(effect, target) + inner.weights_of(moved) * inner.residuals
            parts[name] = Figure(shift @ effect, error)
            sizes.append(effect.var() + 1e-300)
        rest = self.left((), group) - self.left(mediators, group)
        for part in parts.values():
            rest -= part
        return {
            name: parts[name] + rest * (size / sum(sizes)) for name, size in zip(names, sizes, strict=True)
        }

    def estimate(
        self, figure: Figure, group: int | None, given: Collection[str] | None, comparisons: int = 1
    ) -> Estimate:
        """The interval of a figure whose least certain piece is the gap `given` those mediators."""
        target, sampling = self.target(group), self.sample.sampling.among(comparisons)
        baseline = self.sample.shares(self.sample.codes == 0)
        if given is not None:
            baseline = np.abs(self.given(given).weights_for(target))
        found = figure.estimate(sampling, sampling.size(target, baseline))
        if not self.is_share:
            return found
        return Estimate(*np.clip(found, -1, 1)) if abs(found.value) < 1.001 else Estimate(found.value)

    def _members(self, group: int | None) -> np.ndarray:
        return self.sample.codes > 0 if group is None else self.sample.codes == group

    def _total(self, group: int | None) -> Figure:
        first, second = (self.whole.shares(side) for side in (self.whole.codes == 0, self._members(group)))
        return Figure.mean(self.whole.y, first) - Figure.mean(self.whole.y, second)


def complete_rows(columns: Iterable[Variable], rows: int) -> np.ndarray:
    """A column that is blank throughout tells nobody apart, and so excludes nobody."""
    known = (np.isfinite(column.values) for column in columns)
    return np.all([np.ones(rows, bool), *(one for one in known if one.any())], axis=0)


class Causes(NamedTuple):
    """Which columns a gap is split among, and which of them only restate the outcome."""

    background: list[str]
    mediators: list[str]
    stand_ins: list[str]  # They settle the outcome, and are no mediators unless the user accepts them.

    @classmethod
    def of(cls, study: Study, outcome: str | None, y: np.ndarray, score: str | None = None) -> Self:
        """Of the outcome, or with None of decisions that may use every feature. `score` is their column."""
        features = mediating = study.features
        graph = study.graph.to_networkx()
        # What comes after the outcome or the score cannot be a cause of either.
        later = [nx.descendants(graph, name) for name in (study.plan.outcome, score) if name in graph]
        if outcome is None:
            features = mediating = sorted(set(features).difference(*later))
        else:
            features = sorted(set(features) - nx.descendants(graph, outcome))
            mediating = sorted(nx.ancestors(graph, outcome))
        reached, used = study.plan.descendants, np.isfinite(y) & (study.weights > 0)
        mediators = [name for name in features if name in reached and name in mediating]
        inputs = study.plan.given[outcome] if outcome in study.plan.derived else ()
        stand_ins = [name for name in features if name == score] + [
            name
            for name in mediators
            if name != score and (name in inputs or _settles(study.column(name).take(used), y[used]))
        ]
        dropped = {score, *(name for name in stand_ins if name not in study.plan.resolving)}
        return cls(
            [name for name in features if name not in reached and name not in dropped],
            [name for name in mediators if name not in dropped],
            stand_ins,
        )

    def split(self, study: Study, y: np.ndarray) -> Split:
        columns = {name: study.column(name) for name in (*self.background, *self.mediators)}
        return Split(y, study.codes, study.weights, columns, self.background, study.sampling)


def _settles(column: Variable, y: np.ndarray) -> bool:
    """Whether the outcome is a cut of the column, a recoding of it, or a function that keeps its order.

    An amount that follows a few grades exactly is a pay scale, and no recoding.
    """
    values, outcomes = column.values, np.unique(y)
    if column.nominal or len(outcomes) == 2:
        codes: np.ndarray
        _, codes = np.unique(values, return_inverse=True)
        if len(outcomes) != 2 or min((high := y == outcomes[1]).sum(), (~high).sum()) < FEWEST_ROWS:
            return False
        if column.nominal:
            if codes.max() >= _FEW_LEVELS:
                return False
            codes = (np.bincount(codes, high) / np.bincount(codes))[codes]
        area = (rankdata(codes)[high].mean() - (high.sum() + 1) / 2) / (~high).sum()
        return bool(max(area, 1 - area) >= _EXACT)
    known = np.isfinite(values)
    if 2 * known.sum() < len(known) or min(len(np.unique(one[known])) for one in (values, y)) < FEWEST_ROWS:
        return False
    return bool(abs(np.corrcoef(rankdata(values[known]), rankdata(y[known]))[0, 1]) >= 1 - (1 - _EXACT) / 10)
