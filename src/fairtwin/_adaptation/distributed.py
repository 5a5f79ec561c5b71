"""Fitting on a Dask data frame and adapting one, without gathering it in one place."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.sampling import group_cap, lottery
from fairtwin._errors import FairtwinError, listing
from fairtwin._limits import FIT_ROWS, MAX_GROUPS
from fairtwin._table.schema import require_columns

Group = tuple[Any, ...]
Reader = Callable[[pd.DataFrame], Cohort]


def sample_for_fit(frame: Any, protected_columns: Sequence[str], needed: Sequence[str]) -> pd.DataFrame:
    """Return about `FIT_ROWS` rows at most, chosen on the workers, with every row of the small groups."""
    require_frame(frame)
    protected = list(protected_columns)
    require_columns([*protected, *needed], list(frame.columns))
    sizes: Counter[Group] = Counter()
    for counted in dask.compute(*(dask.delayed(_count)(part) for part in frame[protected].to_delayed())):
        sizes.update(counted)
    if sizes.total() <= FIT_ROWS:
        return frame.compute()
    most = group_cap(np.array(list(sizes.values())), FIT_ROWS)
    shares = {group: most / size for group, size in sizes.items()}
    return map_with(_thin, frame, (protected, shares), make_meta(frame)).compute()


def transform_partitions(read: Reader, frame: Any, world: int, draw: int) -> Any:
    """Return the twins as a lazy Dask frame with the same rows in the same order."""
    require_frame(frame)
    job = read, world, draw
    return map_with(_adapt, frame, job, _adapt(make_meta(frame), job, {"number": 0}))


def require_frame(frame: Any) -> None:
    if not isinstance(frame, dd.DataFrame):
        raise FairtwinError(
            f"A Dask table must be a DataFrame, not {type(frame).__name__}, because the graph refers to "
            "columns by name."
        )


def map_with(work: Callable[..., Any], frame: Any, job: Any, meta: Any) -> Any:
    """Apply ``work(part, job, partition_info)`` to each partition."""
    # As one task that all partitions depend on, the job reaches each worker once.
    shared = dask.delayed(job, name=f"fairtwin-model-{uuid4().hex}", traverse=False)
    # Dask moves a later choice of partitions, as by `tail`, ahead of the work, which then numbers them from
    # zero. It does not move one into fused steps, so add a step to fuse with, and fuse at once.
    return (
        frame.map_partitions(work, shared, meta=meta).map_partitions(lambda part: part, meta=meta).optimize()
    )


def _adapt(part: pd.DataFrame, job: tuple[Reader, int, int], partition_info: Any = None) -> pd.DataFrame:
    read, world, draw = job
    return read(part).twin_frame(world, draw, batch=partition_info["number"], widen=True)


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
    part: pd.DataFrame, job: tuple[list[str], dict[Group, float]], partition_info: Any = None
) -> pd.DataFrame:
    protected, shares = job
    codes, groups = _groups(part[protected])
    chances = np.array([shares[group] for group in groups])[codes]
    return part[lottery(partition_info["number"]).random(len(part)) < chances]
