"""Let a model that needs no id score a Dask frame."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairtwin._adaptation.adapter import for_partitions
from fairtwin._table.frames import is_dask


def lazy_for_dask(method: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Answer a Dask frame lazily, on its index: with a series, or a frame with a column for each class."""

    @wraps(method)
    def answer(model: Any, X: Any) -> Any:
        if not is_dask(X):
            return method(model, X)
        from dask.dataframe.utils import make_meta

        from fairtwin._adaptation.distributed import map_with, require_frame

        check_is_fitted(model)
        require_frame(X)
        job = copy(model), method.__name__
        job[0].adapter_ = for_partitions(model.adapter_)
        return map_with(_answer, X, job, _answer(make_meta(X), job))

    return answer


def _answer(part: pd.DataFrame, job: tuple[Any, str]) -> pd.DataFrame | pd.Series:
    model, method = job
    answers = getattr(model, method)(part)
    if answers.ndim == 2:
        return pd.DataFrame(answers, part.index, [str(label) for label in model.classes_])
    # An empty partition cannot show that its classes are text, so say so.
    dtype = object if answers.dtype.kind in "OU" else None
    return pd.Series(answers, part.index, dtype, name="prediction")
