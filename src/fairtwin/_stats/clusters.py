"""Which rows belong together, and which of them are one person."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, Phrase, place, warn
from fairtwin._stats.design import Variable, combined
from fairtwin._stats.estimates import FEWEST_FOR_A_SPREAD, Sampling
from fairtwin._table.frames import Frame, column_names, to_pandas
from fairtwin._table.groups import read_column
from fairtwin._table.weights import checked_weights, effective_rows

_MOSTLY_ONE_GROUP = 0.97  # A few people change their recorded group between rows.
_FEWEST_REPEATED = 20
LEAST_EFFICIENCY = 0.25  # Effective rows over rows, below which a few weights dominate.


class Clusters(NamedTuple):
    column: str | None
    sampling: Sampling
    persons: np.ndarray  # A number from 0 for each row, which rows of one person share.

    @classmethod
    def of(
        cls, cells: pd.DataFrame, cluster: str | None, id_column: str | None, groups: np.ndarray
    ) -> Clusters:
        """Rows with one id are one person. So is a cluster, unless clusters mix the groups as schools do."""
        rows = np.arange(len(cells))
        ids = _numbered(cells[id_column]) if id_column in cells.columns else rows
        repeats = ids.max() < rows[-1]
        if cluster is None:
            if repeats:
                warn(
                    f"The {len(rows):,} rows have only {ids.max() + 1:,} different ids in {id_column!r}. "
                    "Rows with one id count as one person in every interval.",
                    Phrase("Set {cluster} to confirm that, or name a larger unit.", cluster=id_column),
                )
            return cls(id_column if repeats else None, Sampling(ids if repeats else None), ids)
        if absent := int(cells[cluster].isna().sum()):
            raise FairtwinError(f"The cluster {cluster!r} is missing in {absent:,} rows. Fill it in.")
        codes = _numbered(cells[cluster])
        if codes.max() + 1 < FEWEST_FOR_A_SPREAD:
            raise FairtwinError(
                f"The cluster {cluster!r} has only {codes.max() + 1} different values, too few for an "
                "interval. Name the column that says which person, or which household, a row is from."
            )
        return cls(cluster, Sampling(codes), ids if repeats else codes if _unmixed(codes, groups) else rows)

    def count(self, members: np.ndarray) -> int:
        """The number of people in these rows."""
        return int(np.count_nonzero(np.bincount(self.persons, members)))

    def counts(self, codes: np.ndarray, members: np.ndarray, size: int = 0) -> np.ndarray:
        """The number of people among the `members` who have each code, and last those with -1."""
        cells = codes[members] + 1
        if self.column is not None:
            cells = np.unique(cells * len(codes) + self.persons[members]) // len(codes)
        return np.roll(np.bincount(cells, minlength=max(codes.max() + 1, size) + 1), -1)

    def company(self, codes: np.ndarray, members: np.ndarray) -> np.ndarray:
        """For each row, the number of people among the `members` who have its code."""
        return self.counts(codes, members)[codes]


def weights_of(table: Frame, sample_weight: Any, missing_codes: Any) -> np.ndarray:
    """Return checked weights. In their column, a code for a missing value is no weight."""
    if isinstance(sample_weight, str) and sample_weight in column_names(table) and missing_codes:
        sample_weight = read_column(table, sample_weight, missing_codes, "continuous")[1]
    return checked_weights(sample_weight, len(table), table)


def refuse_copies(table: Frame) -> None:
    """Refuse a table, or a block of it, that was pasted in again. Rows that are alike by chance are kept."""
    codes = np.zeros(len(table), int)
    for _, cells in to_pandas(table).items():
        codes = combined([codes, Variable.of(cells).values], len(codes))
        if codes.max(initial=-1) == len(codes) - 1:
            return
    counts, order = np.bincount(codes), np.argsort(codes, kind="stable")
    whole = (times := np.gcd.reduce(counts)) in (2, 3)
    starts = (counts.cumsum() - counts)[counts == (times if whole else 2)]
    first, second = order[starts], order[starts + 1]
    if not whole:  # The copies of a block all lie equally far below it.
        offsets = second - first
        block = (offsets == np.bincount(offsets, minlength=1).argmax()) & (offsets > 1)
        first, second = (rows[block & (2 * block.sum() > len(block))] for rows in (first, second))
    if len(first) >= _FEWEST_REPEATED:
        raise FairtwinError(
            f"Rows seem to have been pasted in twice: {place(table, second[0])} repeats "
            f"{place(table, first[0])} in every cell, and {len(first) - 1:,} more are repeated in that way.",
            "Remove the copies. If they are real, add a column that tells them apart, such as a row number.",
        )


def first_of_each(rows: np.ndarray, persons: np.ndarray) -> np.ndarray:
    """Keep each person's first row, in the order given."""
    return rows[np.sort(np.unique(persons[rows], return_index=True)[1])]


def repeated_people(cells: pd.DataFrame, names: Iterable[str], groups: np.ndarray) -> str | None:
    """Find a column whose many values each recur within one group, as an employee's number does."""
    shuffled = np.random.default_rng(0).permutation(groups)
    for name in (name for name in names if cells[name].dtype.kind != "f" and cells[name].notna().all()):
        codes = _numbered(cells[name])
        sizes = np.bincount(codes)
        many = len(sizes) >= max(_FEWEST_REPEATED, np.sqrt(len(codes)))
        if many and (sizes > 1).mean() > 0.5 and _unmixed(codes, groups) and not _unmixed(codes, shuffled):
            warn(
                f"Each value of {name!r} recurs within one group, so the {len(codes):,} rows are taken for "
                f"{len(sizes):,} people.",
                Phrase(
                    "Set {cluster} to confirm that, or name the column that tells people apart.", cluster=name
                ),
            )
            return name
    return None


def heavy_weights(weights: np.ndarray, groups: np.ndarray, names: list[str]) -> list[dict[str, Any]]:
    """Return the groups in which a few weights dominate, and warn of the first."""
    found: list[dict[str, Any]] = []
    for code, name in enumerate(names):
        own = weights[(groups == code) & (weights > 0)]
        if effective_rows(own) < LEAST_EFFICIENCY * len(own):
            found.append({"group": name, "rows": len(own), "effective_rows": effective_rows(own)})
    for entry in found[:1]:
        warn(
            f"A few weights dominate: the {entry['rows']:,} rows of {entry['group']!r} tell as much as "
            f"{entry['effective_rows']:,.0f} equal ones would. Check the largest weights, or trim them."
        )
    return found


def _numbered(cells: pd.Series) -> np.ndarray:
    """In sorted order, so that the rows' order does not matter."""
    plain = cells.dtype.kind in "iufb"
    return pd.factorize(cells if plain else cells.astype(object).map(str), True, use_na_sentinel=False)[0]


def _unmixed(codes: np.ndarray, groups: np.ndarray) -> bool:
    known = pd.DataFrame({"code": codes, "group": groups})[groups >= 0].groupby("code")["group"]
    repeated = known.size() > 1
    return bool(repeated.any() and (known.nunique()[repeated] == 1).mean() >= _MOSTLY_ONE_GROUP)
