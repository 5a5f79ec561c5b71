"""What all predictors share: their options, their columns, and how they are scored and stored."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier, is_regressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from fairtwin._adaptation.adapter import fit_cohort
from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.drift import TOLERANCE, BatchCheck
from fairtwin._adaptation.given_outcome import same_cells
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._errors import FairtwinError, listing
from fairtwin._graph.graph import CausalGraph
from fairtwin._options.option import Option, as_list, checked, require_named
from fairtwin._prediction.fitting import Params, for_rows, with_validation
from fairtwin._prediction.members import (
    Lesson,
    Member,
    Record,
    RecordFrames,
    by_band,
    reads_tables,
    typed_cells,
    typed_columns,
)
from fairtwin._prediction.storage import write_predictor
from fairtwin._prediction.targets import find_outcome, given_labels, usable_labels
from fairtwin._table.frames import Frame, column_names, to_pandas
from fairtwin._table.selection import without
from fairtwin._table.weights import Resampled, checked_weights
from fairtwin.metrics import parity_gap


@dataclass(eq=False, repr=False)
class Predictor(BaseEstimator, ABC):
    """An adapter and an estimator, fitted together. `Classifying` or `Regressing` completes it."""

    adapter: Any
    estimator: Any = None
    _: KW_ONLY
    extra_columns: Sequence[str] | None = None
    encode: bool | Literal["auto"] = "auto"
    _DEFAULT: ClassVar[type]
    _OPTIONS: ClassVar[Sequence[Option]]

    def fit(self, X: Frame, y: Any = None, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a copy of the adapter on every row, and of the estimator on the labelled ones, unless frozen.

        Parameters
        ----------
        X : pandas, Polars or Arrow table
            The people. It may hold the outcome, which the estimator never sees.
        y : array-like, optional
            The labels; by default the outcome column. A missing label marks an unlabelled row. A frozen
            estimator needs none.
        sample_weight : array-like or str, optional
            Survey weights, or the name of their column. Only their ratios matter.
        **fit_params
            For the estimator's `fit`. Give tables for early stopping (`eval_set`, `X_val` or `eval_X`) like
            `X`. They and their labels are prepared as the training rows are.
        """
        self._keep(self._train(*self._read(X, y, sample_weight, fit_params), fit_params))
        return self

    def _read(
        self, X: Frame, y: Any, sample_weight: Any, fit_params: Params
    ) -> tuple[Cohort, pd.Series, np.ndarray | None]:
        """Check everything, and fit all but the estimator. Return the people, their labels and weights."""
        self._check_options()
        table = to_pandas(X)
        labels = self._labels(table, y, fit_params)
        weights = None if sample_weight is None else checked_weights(sample_weight, len(table), table)
        adapter = self._adapter_for(table, labels)
        features = self._choose_features(adapter, table, labels, sample_weight)
        given = sample_weight if isinstance(sample_weight, Resampled) else weights
        cohort = self._cohort(adapter, without(X, adapter.outcome), labels.rename(adapter.outcome), given)
        self.adapter_, self.features_ = adapter, features
        self.feature_names_in_ = np.array([n for n in table.columns if n != adapter.outcome], dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)
        self._one_row = RecordFrames.of(table[features])
        self._encodes = not reads_tables(self._estimator()) if self.encode == "auto" else bool(self.encode)
        return cohort, labels, weights

    def score(self, X: Frame, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy, or for a regressor R², against the real labels of the labelled rows."""
        self._require_fitted()
        table = to_pandas(X)
        labelled, real = usable_labels(self.adapter_, given_labels(table, y, self.adapter_.outcome))
        weights = checked_weights(sample_weight, len(table), table)
        return self._accuracy(real, self._predict(X, 0)[labelled], weights[labelled])

    def check_batch(self, X: Frame, *, tolerance: float = TOLERANCE, sample_weight: Any = None) -> BatchCheck:
        """Say whether the twins still hold on new rows, as `FairAdapter.check_batch` does."""
        self._require_fitted()
        X = without(X, self.adapter_.outcome)
        return self.adapter_.check_batch(X, tolerance=tolerance, sample_weight=sample_weight)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to one file, without pickle. `fairtwin.load` reads it."""
        self._require_fitted()
        write_predictor(path, self)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A nested one, such as ``estimator__max_depth``, also reaches the default."""
        if params.get("estimator", self.estimator) is None:
            nested = {key.removeprefix("estimator__"): params[key] for key in params if "estimator__" in key}
            if nested:
                params["estimator"] = self._DEFAULT(random_state=0).set_params(**nested)
        return super().set_params(**params)

    def __getstate__(self) -> dict[str, Any]:
        """Hold nothing of ours but the adapters, so that skops can store it. The keys are a saved format."""
        state = dict(super().__getstate__())
        if "_members" in state:
            state["_members"] = [member.state() for member in self._members]
            state["_one_row"] = self._one_row.layout
        if state.get("cv_results_") is not None:
            state["cv_results_"] = state["cv_results_"].to_dict("tight")
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(dict(state))
        if "_members" in state:
            self._keep([Member.from_state(member) for member in state["_members"]])
            self._one_row = RecordFrames(state["_one_row"])
        if state.get("cv_results_") is not None:
            self.cv_results_ = pd.DataFrame.from_dict(state["cv_results_"], "tight")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    @abstractmethod
    def _train(
        self, cohort: Cohort, labels: pd.Series, weights: np.ndarray | None, params: Params
    ) -> list[Member]: ...

    @abstractmethod
    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        """Predict with the given discrete draws; those of `predict` are number 0."""

    @abstractmethod
    def _unadapted(self) -> dict[str, Any]:
        """The attributes under which this model takes rows as they are."""

    @abstractmethod
    def _outcome_kind(self, labels: pd.Series) -> str | None:
        """The kind that the outcome must have, or None to let the adapter infer it."""

    @abstractmethod
    def _learn_labels(self, labels: np.ndarray) -> None:
        """Refuse labels that this sort of model cannot learn, and note what it must know of the others."""

    @abstractmethod
    def _accuracy(self, real: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float: ...

    @abstractmethod
    def _gap(self, real: np.ndarray, predicted: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
        """The parity gap, on a scale comparable with the accuracy's."""

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _estimator(self) -> Any:
        return self._DEFAULT(random_state=0) if self.estimator is None else self.estimator

    def _adapter(self) -> FairAdapter:
        return self.adapter

    def _check_options(self) -> None:
        if not isinstance(self._adapter(), FairAdapter):
            raise FairtwinError(
                f"The first argument must be a FairAdapter, not {type(self._adapter()).__name__}."
            )
        estimator = self._estimator()
        if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("predict", "get_params")):
            raise FairtwinError(f"estimator must be an instance of a scikit-learn model, not {estimator!r}.")
        is_other_sort = is_regressor if is_classifier(self) else is_classifier
        if isinstance(estimator, BaseEstimator) and is_other_sort(estimator):
            name = type(self).__name__
            raise FairtwinError(f"{name} cannot wrap {type(estimator).__name__}. Use {_other_sort(self)}.")
        checked(self._OPTIONS, vars(self))
        if self.encode not in ("auto", True, False):
            raise FairtwinError(f"encode must be 'auto', True or False, not {self.encode!r}.")

    def _adapter_for(self, table: pd.DataFrame, labels: pd.Series) -> FairAdapter:
        """A copy of the adapter that has an outcome."""
        adapter = clone(self.adapter)
        if adapter.outcome is None:
            graph, outcome = find_outcome(CausalGraph(adapter.graph), table, labels)
            adapter.set_params(graph=graph, outcome=outcome)
        if kind := self._outcome_kind(labels):
            adapter.set_params(kinds={adapter.outcome: kind, **(adapter.kinds or {})})
        return adapter

    def _choose_features(
        self, adapter: FairAdapter, table: pd.DataFrame, labels: pd.Series, weights: Any
    ) -> list[str]:
        require_named(extra := as_list(self.extra_columns), list(table.columns))
        for name in extra:
            if name == adapter.outcome or same_cells(table[name], labels):
                raise FairtwinError(f"Column {name!r} is the outcome. Take it out of extra_columns.")
        wanted = {*CausalGraph(adapter.graph).variables, *extra} - {adapter.outcome}
        return [name for name in table.columns if name in wanted]

    def _lesson(
        self, frame: Frame, labels: pd.Series, weights: np.ndarray | None, params: Params
    ) -> tuple[np.ndarray, Lesson]:
        """The positions of the labelled rows, and what they teach as they are."""
        labelled, real = usable_labels(self.adapter_, labels)
        self._learn_labels(real)
        rows = np.flatnonzero(labelled)
        if weights is not None and not (weights := weights[rows]).any():
            raise FairtwinError("Every labelled row has weight zero. Give some of them a positive weight.")
        params = with_validation(
            for_rows(params, rows, len(labels)), lambda X, y: (self._select(X), self._validation_labels(X, y))
        )
        return rows, Lesson(self._select(frame).iloc[rows], real, weights, params)

    def _labels(self, table: pd.DataFrame, y: Any, params: Params) -> pd.Series:
        return given_labels(table, y, self._adapter().outcome)

    def _cohort(self, adapter: FairAdapter, X: Frame, labels: pd.Series, weights: Any) -> Cohort:
        return fit_cohort(adapter, X, labels, weights)

    def _keep(self, members: list[Member]) -> None:
        self._members = members

    def _member(self) -> Member:
        return Member(self._estimator(), self._encodes)

    def _validation_labels(self, X: Frame, y: Any) -> np.ndarray:
        labelled, real = usable_labels(self.adapter_, given_labels(to_pandas(X), y, self.adapter_.outcome))
        if not labelled.all():
            raise FairtwinError(f"{(~labelled).sum():,} validation rows have no label. Leave them out.")
        return real

    def _select(self, X: Frame | Record, names: Sequence[str] = ()) -> Any:
        """What a member is shown of a table or a record: by default, the `features_`."""
        names, single = names or self.features_, isinstance(X, Mapping)
        present = X if single else set(column_names(X))
        if absent := [name for name in names if name not in present]:
            what = "record" if single else "table"
            raise FairtwinError(f"The {what} lacks {listing(absent)}, which the model was trained on.")
        if not isinstance(self.estimator, FrozenEstimator):
            X = by_band(self.adapter_, X, names)
        if isinstance(X, Mapping):
            return [typed_cells(self.adapter_, X, names)] if self._encodes else self._one_row(X, names)
        return typed_columns(self.adapter_, X, names) if self._encodes else to_pandas(X)[names]


class Classifying(ClassifierMixin):
    """A predictor's part that deals with classes."""

    _DEFAULT: ClassVar[type] = HistGradientBoostingClassifier
    score = Predictor.score

    def _outcome_kind(self, labels: pd.Series) -> str | None:
        if is_float_dtype(labels.dtype) and not all(value.is_integer() for value in labels.dropna().unique()):
            raise FairtwinError(
                "Unknown label type: continuous. A classifier needs classes; band the labels, or use "
                f"{_other_sort(self)}."
            )
        # Classes that happen to be numbers are still levels: no twin may fall between or beyond them.
        ordered = getattr(labels.dtype, "ordered", False)
        return "nominal" if labels.nunique() > 2 and not ordered else None

    def _learn_labels(self, labels: np.ndarray) -> None:
        try:
            classes = np.unique(labels)
        except TypeError:
            raise FairtwinError("The labels mix text and numbers. Convert them to one type.") from None
        if len(classes) < 2:
            found = listing(classes.tolist()) or "none"
            raise FairtwinError(f"A classifier needs more than one class, but the labels hold {found}.")
        self.classes_ = classes

    def _accuracy(self, real: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(real == predicted, weights=weights))

    def _gap(self, real: np.ndarray, predicted: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
        return max(parity_gap(predicted == label, groups, sample_weight=weights) for label in self.classes_)


class Regressing(RegressorMixin):
    """A predictor's part that deals with numbers."""

    _DEFAULT: ClassVar[type] = HistGradientBoostingRegressor
    score = Predictor.score

    def _outcome_kind(self, labels: pd.Series) -> str | None:
        return None

    def _learn_labels(self, labels: np.ndarray) -> None:
        if labels.dtype.kind not in "biuf":
            raise FairtwinError(
                f"A regressor needs numbers as labels. Convert them, or use {_other_sort(self)}."
            )
        if not len(labels):
            raise FairtwinError("Every label is missing. Give some rows a label.")
        if infinite := np.isinf(labels).sum():
            raise FairtwinError(
                f"{infinite:,} of the labels are infinite. Correct them, or mark them missing."
            )

    def _accuracy(self, real: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        return float(r2_score(real, predicted, sample_weight=weights))

    def _gap(self, real: np.ndarray, predicted: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
        spread = float(np.sqrt(np.cov(real, aweights=weights, ddof=0)))
        return parity_gap(predicted, groups, sample_weight=weights) / (spread or 1.0)


def _other_sort(model: Any) -> str:
    family = "Repaired" if hasattr(model, "guarantee") else "Blind" if hasattr(model, "families") else "Fair"
    return family + ("Regressor" if is_classifier(model) else "Classifier")


def answers_under(model: Predictor, X: Frame, draw: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the predictions, and any probabilities, under the discrete draws of this number."""
    soft = hasattr(model, "predict_proba")
    return model._predict(X, draw), model._probabilities(X, draw) if soft else None


def unadapted(model: Predictor) -> Predictor:
    """Return a view of a fitted model that gives its estimator's answers for rows as they are."""
    model._require_fitted()
    view = object.__new__(type(model))
    view.__dict__.update(model.__dict__ | model._unadapted())
    return view
