"""Groups: read from a table that has no graph, or from labels beside an array of values."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._limits import MAX_GROUPS
from fairtwin._options.option import as_list
from fairtwin._table.cells import as_cells, factorize
from fairtwin._table.columns import Column
from fairtwin._table.frames import Frame
from fairtwin._table.kinds import learn_column
from fairtwin._table.labels import label

_MOST_CROSSED = 5 * MAX_GROUPS


class Groups(NamedTuple):
    """Every combination of some columns' levels. Those that only a column's type declares come last."""

    names: list[str]
    levels: Sequence[tuple[str, ...]]
    codes: np.ndarray  # Each row's, or -1 if one of its levels is unknown.

    @classmethod
    def read(cls, table: Frame, name: str, missing_codes: Any, cuts: Any = None) -> "Groups":
        column, values = read_column(table, name, missing_codes, cuts, protected=True)
        levels = [(label(level),) for level in (*(column.levels or ()), *unused_levels(table, column))]
        return cls([name], levels, np.nan_to_num(values, nan=-1).astype(int))

    @classmethod
    def crossed(cls, parts: Sequence["Groups"]) -> "Groups":
        names, sizes = [name for part in parts for name in part.names], [len(part.levels) for part in parts]
        if prod(sizes) > _MOST_CROSSED:
            raise FairtwinError(
                f"{listing(names)} make {prod(sizes):,} categories, and the limit is {_MOST_CROSSED:,}. "
                "Pool rare levels, or name fewer columns."
            )
        codes = np.array([part.codes for part in parts])
        joint = np.ravel_multi_index(tuple(codes), np.maximum(sizes, 1), mode="clip")
        levels = [sum(levels, ()) for levels in product(*(part.levels for part in parts))]
        return cls(names, levels, np.where(codes.min(axis=0) < 0, -1, joint))

    @property
    def labels(self) -> list[str]:
        return [label(levels) for levels in self.levels]


def cells_of(table: Frame, name: str, missing_codes: Any) -> tuple[Any, list[Any]]:
    """Return a column's cells, and those that mean missing: its own codes, and blank text."""
    codes = as_list(missing_codes.get(name) if isinstance(missing_codes, Mapping) else missing_codes)
    cells = as_cells(table[name], name, [*codes, ""])
    texts = () if pa.types.is_floating(cells.type) else factorize(cells)[1]
    return cells, [*codes, *(cell for cell in texts if isinstance(cell, str) and not cell.strip())]


def read_column(
    table: Frame, name: str, missing_codes: Any, kind: Any = None, *, protected: bool = False
) -> tuple[Column, np.ndarray]:
    """Return what is known of a column, and its values."""
    cells, codes = cells_of(table, name, missing_codes)
    return learn_column(name, cells, kind, codes, protected=protected)


def unused_levels(table: Frame, column: Column) -> list[Any]:
    """The levels that a categorical type declares, and that the column does not know."""
    cells = as_cells(table[column.name], column.name, column.missing_codes)
    indices, declared = factorize(cells)
    known = {
        None,
        *(column.levels or ()),
        *column.missing_codes,
        *(declared[one] for one in np.unique(indices)),
    }
    return [level for level in declared if level not in known]


def group_codes(groups: Any, n_rows: int, baseline: Any = None) -> np.ndarray:
    """Number each row's group from 0. With a baseline, its rows are 0 and all others 1."""
    table = pd.DataFrame(groups.to_pandas() if hasattr(groups, "to_pandas") else _rows(groups))
    if len(table) != n_rows or table.empty:
        raise FairtwinError(f"groups must have one label for each of {n_rows:,} rows, not {len(table):,}.")
    missing = table.isna().any(axis=1).to_numpy()
    if missing.any():
        raise FairtwinError(
            f"The group is missing in {missing.sum():,} rows, the first being row {missing.argmax() + 1:,}. "
            "Leave them out, or give them a label of their own."
        )
    codes = np.zeros(n_rows, dtype=np.int64)
    for _, column in table.items():
        codes = pd.factorize(codes * n_rows + pd.factorize(column)[0])[0]
    if codes.max() >= MAX_GROUPS:
        raise FairtwinError(f"There are {codes.max() + 1:,} groups; the limit is {MAX_GROUPS}. Pool some.")
    if baseline is None:
        return codes
    firsts = table.iloc[np.unique(codes, return_index=True)[1]]
    levels = [_label(row) for row in firsts.itertuples(index=False, name=None)]
    wanted = _label(baseline)
    if wanted not in levels:
        raise FairtwinError(
            f"The baseline {wanted!r} is not among the groups {listing(levels)}.{suggestion(wanted, levels)}"
        )
    return (codes != levels.index(wanted)).astype(np.int64)


def _rows(groups: Any) -> Any:
    if not pd.api.types.is_list_like(groups) or getattr(groups, "ndim", 1) > 2:
        raise FairtwinError("groups must be an array of labels, or a frame of them, such as table['sex'].")
    return groups


def _label(level: Any) -> Any:
    if not isinstance(level, list | tuple):
        return level
    return level[0] if len(level) == 1 else tuple(level)
