"""One of the user's estimators, with what it takes to show it a table or a record."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from fairtwin._adaptation.adapter import fitted_of
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._prediction.encoding import TableEncoder, holds_quantities
from fairtwin._prediction.fitting import Params, fitted_copy, for_rows, with_validation
from fairtwin._table.cells import as_cells
from fairtwin._table.frames import Frame, to_pandas

Record = Mapping[str, Any]
Inputs: TypeAlias = pd.DataFrame | list[Record]  # Records reach the encoder without a frame, for speed.
_CELLS_AT_ONCE = 2_000_000  # Of encoded rows, which are far wider than the table's.


class Lesson(NamedTuple):
    """What one estimator is trained on. The parameters' validation tables are like `inputs`."""

    inputs: pd.DataFrame
    labels: np.ndarray
    weights: np.ndarray | None
    params: Params

    def take(self, rows: np.ndarray) -> "Lesson":
        weights = None if self.weights is None else self.weights[rows]
        params = for_rows(self.params, rows, len(self.labels))
        return Lesson(self.inputs.iloc[rows], self.labels[rows], weights, params)


def reads_tables(estimator: Any) -> bool:
    """Say whether the estimator selects or encodes columns by itself."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return any(
        isinstance(p, ColumnTransformer | OneHotEncoder | OrdinalEncoder | TargetEncoder) for p in parts
    )


def by_band(adapter: FairAdapter, X: Frame | Record, names: Sequence[str]) -> Frame | Record:
    """Put a cut number at its band's median, as in a twin. A finer one would tell people from twins."""
    for column in (one for one in fitted_of(adapter).schema.columns.values() if one.cuts):
        name, medians = column.name, pd.Series(column.typical)
        if name in names and isinstance(X, Mapping):
            X = {**X, name: medians.get(column.encode_cell(X[name]))}
        elif name in names:
            bands = column.encode(as_cells(X[name], name, column.missing_codes))
            X = to_pandas(X).assign(**{name: medians.reindex(bands).to_numpy()})
    return X


def typed_columns(adapter: FairAdapter, frame: Frame, names: Sequence[str]) -> pd.DataFrame:
    """Return these columns typed as the plan reads them: codes for missing are missing, grades are ranks."""
    table, schema = to_pandas(frame), fitted_of(adapter).schema
    columns = {name: table[name] for name in names}
    for name in columns.keys() & schema.features:
        cells, column = columns[name], schema.columns[name]
        numbers = column.encode(as_cells(frame[name], name, column.missing_codes))
        missing = np.isnan(numbers)
        if column.kind == "nominal" or name in schema.protected:
            codes, levels = pd.factorize(cells)
            columns[name] = pd.Categorical.from_codes(np.where(missing, -1, codes), levels.tolist())
        elif column.levels is None:
            columns[name] = cells.mask(missing) if holds_quantities(cells) else numbers
        elif all(isinstance(level, Number) for level in column.levels):
            columns[name] = cells.mask(missing).astype(object)
        else:
            columns[name] = np.where(numbers < 0, np.nan, numbers)
    return pd.DataFrame(columns, index=table.index, copy=False)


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

    def fit(self, lesson: Lesson) -> Self:
        """Replace the estimator by a fitted copy."""
        inputs, labels, weights, params = lesson
        if self.encoder is not None:
            numbers = self.encoder.fit_transform(inputs, labels)
            inputs = pd.DataFrame(numbers, inputs.index, self._names, copy=False)
        params = with_validation(params, lambda table, real: (self._shown(table), real))
        self.estimator = fitted_copy(self.estimator, inputs, labels, weights, params)
        return self

    def respond(self, method: str, features: Inputs) -> np.ndarray:
        step = len(features) if self.encoder is None else _CELLS_AT_ONCE // (len(self._names) + 1)
        if len(features) <= step:
            return np.asarray(getattr(self.estimator, method)(self._shown(features)))
        starts = range(0, len(features), step)
        return np.concatenate([self.respond(method, features[at : at + step]) for at in starts])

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
        return pd.DataFrame(self.encoder.transform(features), features.index, self._names, copy=False)
