"""Fitting on a Dask data frame and adapting one, without gathering it in one place."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from typing import Any
from uuid import uuid4

import dask
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from fairtwin._adaptation.sampling import group_cap
from fairtwin._errors import FairtwinError, listing
from fairtwin._limits import FIT_ROWS, MAX_GROUPS
from fairtwin._table.schema import require_columns

Group = tuple[Any, ...]


def sample_for_fit(frame: Any, protected_columns: Sequence[str], random_state: int) -> pd.DataFrame:
    """Return about `FIT_ROWS` rows at most, chosen on the workers, with every row of the small groups."""
    protected = list(protected_columns)
    require_columns(protected, list(frame.columns))
    sizes: Counter[Group] = Counter()
    for counted in dask.compute(*(dask.delayed(_count)(part) for part in frame[protected].to_delayed())):
        sizes.update(counted)
    if sizes.total() <= FIT_ROWS:
        return frame.compute()
    most = group_cap(np.array(list(sizes.values())), FIT_ROWS)
    shares = {group: most / size for group, size in sizes.items()}
    return frame.map_partitions(
        _thin, _once((protected, shares, random_state)), meta=make_meta(frame)
    ).compute()


def transform_partitions(adapter: Any, frame: Any, to: Any, draw: int) -> Any:
    """Return the twins as a lazy Dask frame with the same partitions and index."""
    # A copy, so that refitting before `compute` changes nothing; one thread, since Dask runs the partitions.
    adapter = copy(adapter).set_params(n_jobs=1)
    meta = adapter._transform(make_meta(frame), to=to, draw=draw, batch=0, widen=True)
    return frame.map_partitions(_adapt, _once((adapter, to, draw)), meta=meta)


def _once(value: Any) -> Any:
    """Wrap a value as one task that all partitions depend on, so that each worker receives it once."""
    return dask.delayed(value, name=f"fairtwin-model-{uuid4().hex}", traverse=False)


def _adapt(part: pd.DataFrame, job: tuple[Any, Any, int], partition_info: Any = None) -> pd.DataFrame:
    adapter, to, draw = job
    return adapter._transform(part, to=to, draw=draw, batch=partition_info["number"], widen=True)


def _groups(labels: pd.DataFrame) -> tuple[np.ndarray, list[Group]]:
    """Number each row's group, and name the groups alike in every partition, with None for a missing cell."""
    labels = labels.reset_index(drop=True)
    grouped = labels.groupby(list(labels.columns), dropna=False, observed=True, sort=False)
    _, firsts, codes = np.unique(grouped.ngroup().to_numpy(), return_index=True, return_inverse=True)
    rows = labels.iloc[firsts].itertuples(index=False, name=None)
    return codes, [tuple(None if pd.isna(cell) else cell for cell in row) for row in rows]


def _count(labels: pd.DataFrame) -> dict[Group, int]:
    codes, groups = _groups(labels)
    if sum(None not in group for group in groups) > MAX_GROUPS:
        raise FairtwinError(
            f"There are more than {MAX_GROUPS} groups in {listing(labels.columns)}. Band a continuous "
            "column, or pool rare levels."
        )
    return dict(zip(groups, np.bincount(codes).tolist(), strict=True))


def _thin(
    part: pd.DataFrame, job: tuple[list[str], dict[Group, float], int], partition_info: Any = None
) -> pd.DataFrame:
    protected, shares, seed = job
    codes, groups = _groups(part[protected])
    chances = np.array([shares[group] for group in groups])[codes]
    return part[np.random.default_rng([seed, partition_info["number"]]).random(len(part)) < chances]
