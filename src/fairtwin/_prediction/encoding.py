"""Any table as finite numbers, for estimators that take nothing else."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from fairtwin._errors import FairtwinError
from fairtwin._table.frames import Frame, to_pandas

_MOST_INDICATORS = 24
_MOST_CLASSES = 10  # A numeric target with more values is a quantity.
_PRIOR_ROWS = 20  # A level's mean target is shrunk as if it had this many average rows too.
_FOLDS = 5
_SECONDS_IN_YEAR = 31_556_952
_NUMBERS = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}
_DATES = {"date", "datetime", "datetime64"}
_DURATIONS = {"timedelta", "timedelta64"}


def _contents(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    return infer_dtype(column.dropna() if column.dtype == object else column)


def holds_quantities(column: pd.Series) -> bool:
    """Say whether the cells are numbers, dates, durations or times, as opposed to levels."""
    return _contents(column) in _NUMBERS | _DATES | _DURATIONS | {"time"}


def _as_numbers(column: pd.Series) -> np.ndarray:
    """Numbers as they are, dates in years since 1970, durations in days, times in hours; NaN if missing."""
    contents = _contents(column)
    if contents in _DATES:
        # Through Arrow, because pandas 2 converts dates to nanoseconds, which end in the year 2262.
        instants = pa.array(column).cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
        return (instants - np.datetime64(0, "us")) / np.timedelta64(_SECONDS_IN_YEAR, "s")
    if contents in _DURATIONS:
        return column.astype("timedelta64[us]").to_numpy() / np.timedelta64(1, "D")
    if contents == "time":
        return np.array([np.nan if pd.isna(t) else t.hour + t.minute / 60 + t.second / 3600 for t in column])
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise FairtwinError(
            f"Column {column.name!r} held numbers or dates at fit, but does not now ({error}). Convert it."
        ) from None


@dataclass
class _Quantity:
    """A column with a scale. Missing cells become the median, and infinities the finite extremes."""

    low: float
    median: float
    high: float
    had_missing: bool

    @classmethod
    def learn(cls, column: pd.Series) -> Self:
        values = _as_numbers(column)
        finite = values[np.isfinite(values)]
        low, median, high = np.quantile(finite, [0, 0.5, 1]) if len(finite) else (0.0, 0.0, 0.0)
        return cls(low, median, high, bool(np.isnan(values).any()))

    def suffixes(self) -> list[str]:
        return ["", " missing"] if self.had_missing else [""]

    def encode(self, column: pd.Series, targets: np.ndarray | None = None) -> list[np.ndarray]:
        values = _as_numbers(column)
        filled = np.nan_to_num(values, nan=self.median, posinf=self.high, neginf=self.low)
        return [filled, np.isnan(values)] if self.had_missing else [filled]

    def encode_cell(self, cell: Any, name: str) -> list[float]:
        if isinstance(cell, int | float) and math.isfinite(cell):
            return [cell, 0.0] if self.had_missing else [cell]
        if pd.isna(cell) is True:
            return [self.median, 1.0] if self.had_missing else [self.median]
        return [part[0] for part in self.encode(pd.Series([cell], name=name))]


@dataclass
class _Levels:
    """A column of levels: indicators for the commonest, and each level's mean target if there are more."""

    levels: list[Any]  # Commonest first. Missing cells and unseen levels take the two codes after the last.
    had_missing: bool
    means: np.ndarray  # (codes, targets)

    @classmethod
    def learn(cls, column: pd.Series, targets: np.ndarray) -> Self:
        try:
            codes, distinct = pd.factorize(column)
        except TypeError:
            raise FairtwinError(f"Column {column.name!r} holds lists or records. Leave it out.") from None
        counts = dict(zip(distinct.tolist(), np.bincount(codes + 1)[1:], strict=True))
        levels = sorted(counts, key=lambda level: (-counts[level], str(level)))
        learned = cls(levels, bool(column.isna().any()), np.empty((len(levels) + 2, 0)))
        if len(levels) > _MOST_INDICATORS:
            learned.means = learned.level_means(learned.codes(column), targets)
        return learned

    def codes(self, column: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(column)
        known = pd.Index(self.levels, dtype=object).get_indexer(pd.Index(distinct.tolist(), dtype=object))
        return np.r_[np.where(known < 0, len(self.levels) + 1, known), len(self.levels)][codes]

    def level_means(self, codes: np.ndarray, targets: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(self.levels) + 2, targets.shape[1]))
        np.add.at(sums, codes, targets)
        rows = np.bincount(codes, minlength=len(sums))[:, None]
        return (sums + _PRIOR_ROWS * targets.mean(axis=0)) / (rows + _PRIOR_ROWS)

    def suffixes(self) -> list[str]:
        names = [f"={level}" for level in self.levels[:_MOST_INDICATORS]] + [" missing"] * self.had_missing
        return names + [f" mean target {number}" for number in range(self.means.shape[1])]

    def encode(self, column: pd.Series, targets: np.ndarray | None = None) -> list[np.ndarray]:
        codes = self.codes(column)
        means = self.means[codes]
        if targets is not None and means.size:
            # A training row must not see its own target in its level's mean.
            folds = np.random.default_rng(0).permutation(len(codes)) % _FOLDS
            for held in (folds == fold for fold in range(_FOLDS)):
                means[held] = self.level_means(codes[~held], targets[~held])[codes[held]]
        return [*(codes == code for code in self._shown()), *means.T]

    def encode_cell(self, cell: Any, name: str) -> list[float]:
        if pd.isna(cell) is True:
            code = len(self.levels)
        else:
            code = self.levels.index(cell) if cell in self.levels else len(self.levels) + 1
        return [*(code == shown for shown in self._shown()), *self.means[code]]

    def _shown(self) -> list[int]:
        return [*range(min(len(self.levels), _MOST_INDICATORS)), *[len(self.levels)] * self.had_missing]


def _targets(y: Any, n_rows: int) -> np.ndarray:
    """(rows, targets): a quantity itself, or an indicator for each class but the commonest."""
    if y is None:
        return np.empty((n_rows, 0))
    labels = pd.Series(np.asarray(y).ravel())
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) > _MOST_CLASSES and _contents(labels) in _NUMBERS:
        return _as_numbers(labels)[:, None]
    commonest = np.argsort(-np.bincount(codes + 1)[1:], kind="stable")
    return (codes[:, None] == commonest[1:_MOST_CLASSES]).astype(np.float64)


@dataclass
class TableEncoder:
    """Turn a pandas, Polars or Arrow table into an array of finite numbers.

    Numbers keep their scale, and dates become years. A missing number becomes the median, with an indicator
    beside it, and an infinity becomes the most extreme finite value seen at fit. Text and categorical columns
    get an indicator for each of their 24 commonest levels. A column with more levels also gets each level's
    mean target when `y` is given; `fit_transform` computes that out of fold, so it differs from
    `transform`. An unseen level sets no indicator and gets the overall mean.

    Examples
    --------
    >>> table = pd.DataFrame({"job": ["cook", "cook", "vet"], "age": [30, None, 50]})
    >>> encoder = TableEncoder()
    >>> encoder.fit_transform(table)[1].tolist(), encoder.names()
    ([1.0, 0.0, 40.0, 1.0], ['job=cook', 'job=vet', 'age', 'age missing'])
    """

    columns: dict[str, _Quantity | _Levels] = field(default_factory=dict)

    def fit_transform(self, X: Frame, y: Any = None) -> np.ndarray:
        """Learn each column's levels or range, and encode the rows without showing any its own target."""
        table, targets = to_pandas(X), _targets(y, len(X))
        self.columns = {
            name: _Quantity.learn(column) if holds_quantities(column) else _Levels.learn(column, targets)
            for name, column in table.items()
        }
        return self.transform(table, targets)

    def transform(self, X: Frame, targets: np.ndarray | None = None) -> np.ndarray:
        """Encode the columns seen at fit, found by name."""
        table = to_pandas(X)
        parts = [part for name, code in self.columns.items() for part in code.encode(table[name], targets)]
        return np.array(parts, dtype=np.float64).reshape(len(parts), len(table)).T

    def transform_records(self, records: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """Encode dicts as `transform` would their rows."""
        columns = self.columns.items()
        rows = [[x for name, code in columns for x in code.encode_cell(one[name], name)] for one in records]
        return np.array(rows, dtype=np.float64)

    def state(self) -> dict[str, Any]:
        """Return what was learned as plain values. They are part of the saved format."""
        return {name: dict(vars(code)) for name, code in self.columns.items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls({name: (_Levels if "levels" in one else _Quantity)(**one) for name, one in state.items()})

    def names(self) -> list[str]:
        """Return distinct names, without the punctuation that boosting libraries refuse."""
        names: dict[str, None] = {}
        for column, code in self.columns.items():
            for suffix in code.suffixes():
                name = re.sub(r'[][{}<>",:]', "_", f"{column}{suffix}")
                while name in names:
                    name += "_"
                names[name] = None
        return list(names)
