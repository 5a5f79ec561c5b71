"""A numeric protected column, such as age, cut into groups at stated points."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from fairtwin._errors import FairtwinError, Phrase, listing
from fairtwin._options.option import as_list
from fairtwin._table.cells import canonical
from fairtwin._table.columns import Column
from fairtwin._table.labels import label


@dataclass(frozen=True)
class Cuts:
    """It stands for the column's kind. A point belongs to the band above it."""

    points: tuple[float, ...]

    @property
    def levels(self) -> list[str]:
        ends = list(map(label, self.points))
        return [f"under {ends[0]}", *(f"{a} to under {b}" for a, b in pairwise(ends)), f"{ends[-1]} or over"]

    def applied(self, column: Column, numbers: np.ndarray) -> tuple[Column, np.ndarray]:
        """Return a numeric column with its bands as levels, and each number's band."""
        if column.time_type:
            raise FairtwinError(f"Column {column.name!r} holds dates or times. Cut a number, such as an age.")
        levels = self.levels
        codes = np.where(np.isnan(numbers), np.nan, np.searchsorted(self.points, numbers, "right"))
        # A band that nobody is in is no group, so no twin gets its number.
        inside = (numbers[codes == code] for code in range(len(levels)))
        typical = [np.quantile(own, 0.5, method="lower") if len(own) else 0 for own in inside]
        banded = replace(column, kind="nominal", levels=tuple(levels), low=0.0, high=len(levels) - 1.0)
        return replace(
            banded, grid=(1.0, 1.0), step=0.0, cuts=self.points, typical=tuple(map(canonical, typical))
        ), codes


def checked_cuts(given: Any, protected: Collection[str]) -> dict[str, Cuts]:
    if not isinstance(given, Mapping | None):
        raise FairtwinError(Phrase("Give the points by column, as in {cuts}.", cuts={"age": [40, 62]}))
    found = {}
    for name, points in (given or {}).items():
        if name not in protected:
            raise FairtwinError(
                Phrase("{cuts} names {!r}, but the groups are in {}.", name, listing(protected))
            )
        try:
            numbers = np.unique(np.array(as_list(points), float))
        except (TypeError, ValueError):
            numbers = np.zeros(0)
        if not len(numbers) or not np.isfinite(numbers).all():
            raise FairtwinError(
                Phrase(
                    "{!r} must be cut at numbers, as in {cuts}, not {!r}.",
                    name,
                    points,
                    cuts={name: [40, 62]},
                )
            )
        found[name] = Cuts(tuple(numbers.tolist()))
    return found
