"""The tables of rates: whole for the JSON, and without the figures of a few people for the page."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from fairtwin._impact.inferred import inferred_rates
from fairtwin._limits import TINY_GROUP
from fairtwin._reports.document import Results
from fairtwin._reports.privacy import left_out, shown
from fairtwin._stats.clusters import Clusters
from fairtwin._stats.estimates import Estimate
from fairtwin._stats.selection import Rates, compare_rates
from fairtwin._table.groups import Groups

_HIDDEN = {"selected": None, "finding": None, "weighted": None, "rate": Estimate(), "ratio": Estimate()}


@dataclass
class Tables:
    sets: list[Groups]  # A table for each; or else one table, of the `chances` of each group.
    chances: dict[str, np.ndarray]
    selected: np.ndarray  # 1, 0, or NaN where there is no decision.
    weights: np.ndarray
    clusters: Clusters
    min_share: float

    @cached_property
    def whole(self) -> list[Results]:
        return [self._known(one, np.isfinite(self.selected), 0) for one in self.sets] or [self._inferred(0)]

    def shown(self, fewest: int) -> Results:
        """Return the page's tables, and the number of people who are in none of their figures."""
        counted = np.isfinite(self.selected)
        cells = {frozenset(one.names): one.codes for one in self.sets}
        total = {frozenset[str](): np.zeros(len(counted), int)} if len(cells) > 1 else {}
        out, tables = left_out(cells | total, counted, self.clusters.company, fewest), []
        for groups, whole in zip_longest(self.sets, self.whole):
            if out.any() or any(0 < row["people"] < fewest for row in whole["rows"]):
                table = self._known(groups, counted & ~out, fewest) if groups else self._inferred(fewest)
                large = shown(
                    {at: row["people"] for at, row in enumerate(table["rows"])}, fewest, total=False
                )
                rows = [
                    row if at in large and (row["people"] or not was["people"]) else was | _HIDDEN
                    for at, (row, was) in enumerate(zip(table["rows"], whole["rows"], strict=True))
                ]
                whole = table | {"rows": rows, "unknown": whole["unknown"]}
            tables.append(whole)
        return {"tables": tables, "left_out": self.clusters.count(out)}

    def _known(self, groups: Groups, counted: np.ndarray, fewest: int) -> Results:
        """A table counts everybody whose own columns are known, whatever the other columns lack."""
        codes, size = np.where(counted, groups.codes, -1), len(groups.levels)
        counts, people = (
            np.bincount(codes + 1, minlength=size + 1),
            self.clusters.counts(codes, counted, size),
        )
        sizes = np.bincount(codes + 1, self.weights, size + 1)[1:]
        rates = compare_rates(
            self.selected,
            np.where(people[codes] < fewest, -1, codes),
            self.weights,
            self.clusters.sampling,
            self._large(sizes),
            tables=len(self.sets),
            names=groups.labels,
        )
        return self._table(groups, rates, sizes, counts[1:], people[:-1], (counted & (codes < 0)).sum())

    def _inferred(self, fewest: int) -> Results:
        """A group's count is the sum of its probabilities."""
        chances, decided = np.array(list(self.chances.values())), np.isfinite(self.selected)
        used = decided & np.isfinite(chances[0])
        counts, sizes = chances[:, used].sum(axis=1), chances[:, used] @ self.weights[used]
        people = np.rint(counts * self.clusters.count(used) / max(used.sum(), 1)).astype(int)
        large = self._large(sizes) & (people >= fewest)
        rates = inferred_rates(
            self.selected, self.chances, self.weights * used, self.clusters.sampling, large
        )
        groups = Groups(["inferred group"], [(name,) for name in self.chances], np.zeros(0, int))
        return self._table(groups, rates, sizes, np.rint(counts).astype(int), people, (decided & ~used).sum())

    def _large(self, sizes: np.ndarray) -> np.ndarray:
        return ((sizes / (sizes.sum() or 1)).round(12) >= self.min_share) & (sizes > 0)

    def _table(
        self,
        groups: Groups,
        rates: Rates,
        sizes: np.ndarray,
        counts: np.ndarray,
        people: np.ndarray,
        unknown: int,
    ) -> Results:
        large, labels = self._large(sizes), groups.labels
        rows = [
            {
                "group": labels[code],
                "levels": groups.levels[code],
                "count": counts[code],
                "people": people[code],
                "share": sizes[code] / (sizes.sum() or 1),
                "excluded": self.min_share > 0 and not large[code] and large.sum() > 1,
                "small": people[code] < TINY_GROUP,
                **figures,
            }
            for code, figures in enumerate(rates.groups)
        ]
        table = {"by": groups.names, "reference": labels[rates.reference], "rows": rows}
        return table | {"unknown": unknown, "comparisons": rates.comparisons}
