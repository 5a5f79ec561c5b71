"""One of the user's estimators, with what it takes to show it a table or a record."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Number
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from fairtwin._adaptation.adapter import encoded, fitted_of
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._prediction.encoding import TableEncoder, holds_quantities
from fairtwin._prediction.fitting import Params, fitted_copy, with_validation
from fairtwin._table.frames import Frame, to_pandas

Record = Mapping[str, Any]
Inputs: TypeAlias = pd.DataFrame | list[Record]  # Records reach the encoder without a frame, for speed.


def reads_tables(estimator: Any) -> bool:
    """Say whether the estimator selects or encodes columns by itself."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return any(
        isinstance(p, ColumnTransformer | OneHotEncoder | OrdinalEncoder | TargetEncoder) for p in parts
    )


def typed_columns(adapter: FairAdapter, frame: Frame, names: Sequence[str]) -> pd.DataFrame:
    """Return these columns typed as the plan reads them: codes for missing are missing, grades are ranks."""
    table, plan = to_pandas(frame), adapter.plan_
    columns = {name: table[name] for name in names}
    for name, numbers in encoded(adapter, frame).items():
        if name not in columns:
            continue
        column = columns[name].mask(np.isnan(numbers))
        if plan.kinds[name] == "nominal" or name in plan.protected:
            columns[name] = column.astype(object).astype("category")
        elif name not in plan.levels:
            columns[name] = column if holds_quantities(column) else numbers
        elif all(isinstance(level, Number) for level in plan.levels[name]):
            columns[name] = column.astype(object)
        else:
            columns[name] = np.where(numbers < 0, np.nan, numbers)
    return pd.DataFrame(columns, index=table.index)


def typed_cells(adapter: FairAdapter, record: Record, names: Sequence[str]) -> Record:
    """Do for one record what `typed_columns` does for a table."""
    schema, cells = fitted_of(adapter).schema, {name: record[name] for name in names}
    for name in cells.keys() & schema.features:
        column = schema.columns[name]
        number = column.encode_cell(cells[name])
        if number != number:
            cells[name] = None
        elif column.kind == "nominal" or name in schema.protected or column.time_type:
            continue
        elif column.levels is None:
            cells[name] = number
        elif not all(isinstance(level, Number) for level in column.levels):
            cells[name] = None if number < 0 else number
    return cells


class RecordFrames:
    """Makes a record into a table of one row, with the dtypes that its `layout` notes."""

    def __init__(self, layout: Mapping[str, Any]) -> None:
        self.layout = layout
        self._categorical = {
            name: pd.CategoricalDtype(**noted) for name, noted in layout.items() if "categories" in noted
        }

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Note what a record cannot show of each column: its categories, or that it holds numbers."""
        layout: dict[str, Any] = {
            name: {"numeric": is_numeric_dtype(kind)} for name, kind in table.dtypes.items()
        }
        for name, kind in table.select_dtypes("category").dtypes.items():
            layout[name] = {"categories": kind.categories.tolist(), "ordered": bool(kind.ordered)}
        return cls(layout)

    def __call__(self, record: Record, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self._cell(name, record[name]) for name in names}, copy=False)

    def _cell(self, name: str, cell: Any) -> Any:
        missing = pd.isna(cell) is True
        if (dtype := self._categorical.get(name)) is None:
            return [np.nan if missing and self.layout.get(name, {}).get("numeric") else cell]
        if missing or cell in dtype.categories:
            return pd.Categorical.from_codes([-1 if missing else dtype.categories.get_loc(cell)], dtype=dtype)
        return pd.Categorical([cell], [*dtype.categories, cell], dtype.ordered)


class Member:
    """An estimator, behind a `TableEncoder` unless it reads tables by itself."""

    def __init__(self, estimator: Any, encode: bool) -> None:
        self.estimator = estimator
        self.encoder = TableEncoder() if encode else None

    def fit(
        self, features: pd.DataFrame, labels: np.ndarray, weights: np.ndarray | None, params: Params
    ) -> Self:
        """Replace the estimator by a fitted copy. The parameters' validation tables are like `features`."""
        if self.encoder is not None:
            features = pd.DataFrame(self.encoder.fit_transform(features, labels), features.index, self._names)
        params = with_validation(params, lambda table, real: (self._shown(table), real))
        self.estimator = fitted_copy(self.estimator, features, labels, weights, params)
        return self

    def respond(self, method: str, features: Inputs) -> np.ndarray:
        return np.asarray(getattr(self.estimator, method)(self._shown(features)))

    def by_class(self, method: str, features: Inputs, classes: np.ndarray) -> np.ndarray:
        """Return (rows, classes) probabilities, scores or votes, though the estimator lacks some classes."""
        absent = np.finfo(np.float32).min if method == "decision_function" else 0
        aligned = np.full((len(features), len(classes)), absent, dtype=np.float64)
        if len(features):
            answer = self.respond(method, features)
            if method == "predict":
                return answer[:, None] == classes
            if answer.ndim == 1:
                answer = np.column_stack([-answer, answer]) / 2
            known = self.estimator.classes_
            aligned[:, np.searchsorted(classes, known)] = answer[:, : len(known)]
        return aligned

    def numbers(self, features: Inputs) -> np.ndarray:
        """Return a regressor's predictions."""
        return self.respond("predict", features).ravel() if len(features) else np.empty(0)

    def state(self) -> dict[str, Any]:
        """Return the estimator, and the encoder as plain values."""
        return {"estimator": self.estimator, "encoder": self.encoder and self.encoder.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member = cls(state["estimator"], False)
        member.encoder = None if state["encoder"] is None else TableEncoder.from_state(state["encoder"])
        return member

    @cached_property
    def _names(self) -> pd.Index:
        assert self.encoder is not None
        return pd.Index(self.encoder.names())

    def _shown(self, features: Inputs) -> Inputs:
        if self.encoder is None:
            return features
        if isinstance(features, list):
            return pd.DataFrame(self.encoder.transform_records(features), columns=self._names)
        return pd.DataFrame(self.encoder.transform(features), features.index, self._names)
