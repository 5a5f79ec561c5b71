"""Scoring a Dask data frame, one partition at a time."""

from copy import copy
from typing import Any

import pandas as pd
from dask.dataframe.utils import make_meta
from sklearn.utils.validation import check_is_fitted

from fairtwin._adaptation.adapter import for_partitions
from fairtwin._adaptation.distributed import map_with, require_frame


def score_partitions(model: Any, method: str, frame: Any) -> Any:
    """Return the answers lazily, on the frame's index: a series, or a frame with a column for each class."""
    check_is_fitted(model)
    require_frame(frame)
    model = copy(model)
    model.adapter_ = for_partitions(model.adapter_)
    return map_with(_answer, frame, (model, method), _answer(make_meta(frame), (model, method)))


def _answer(part: pd.DataFrame, job: tuple[Any, str]) -> pd.DataFrame | pd.Series:
    model, method = job
    answers = getattr(model, method)(part)
    if answers.ndim == 2:
        return pd.DataFrame(answers, part.index, [str(label) for label in model.classes_])
    # An empty partition cannot show that its classes are text, so say so.
    dtype = object if answers.dtype.kind in "OU" else None
    return pd.Series(answers, part.index, dtype, name="prediction")
