"""Group labels given beside an array of values, as the measures take them."""

from typing import Any

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._limits import MAX_GROUPS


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
