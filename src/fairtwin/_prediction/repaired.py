"""Classifiers and regressors that learn from the rows as they are, and whose scores twins repair."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fairtwin._adaptation.adapter import for_partitions
from fairtwin._errors import FairtwinError
from fairtwin._prediction.base import Classifying, Regressing
from fairtwin._prediction.members import Inputs, Member, Record
from fairtwin._prediction.repairing import RepairedPredictor
from fairtwin._table.frames import Frame, is_dask
from fairtwin.metrics import parity_gap


class RepairedClassifier(Classifying, RepairedPredictor):
    """A classifier whose scores lose the gap that the graph does not accept. No id or draw sways a decision.

    Each way to predict takes a table, one record as a dict, or a Dask frame, which it scores lazily.

    Parameters
    ----------
    adapter : FairAdapter, or a fitted one in a FrozenEstimator
        Says which differences between the groups are accepted.
    estimator : scikit-learn classifier, or a fitted one in a FrozenEstimator, optional
        It learns from the rows as they are. By default, histogram gradient boosting. Its probabilities are
        repaired or, if it has none, its decision function.
    guarantee : {"group", "person"}
        "group" keeps the estimator's order within each group, and closes the gap at every threshold.
        "person" gives a person and their twin the same score: their mean score over all groups' worlds.
    strength : float
        From 0, the estimator's own scores, to 1, the full repair. It can be changed without refitting.
    cv : int or None
        The repair is learned from out-of-fold scores, which costs this many more fits. None uses the
        estimator's scores for its own training rows, which suits only one that does not overfit.
    n_draws : int
        The fixed draws over which "person" averages discrete twins.
    extra_columns, encode
        As in `FairClassifier`. A frozen estimator gets the columns that it was fitted on, as they are.

    Attributes
    ----------
    adapter_ : FairAdapter
    estimator_ : classifier
    features_ : list of str
        The columns that reach the estimator.
    classes_ : ndarray
    shares_ : ndarray
        The weight of each world, in the order of ``adapter_.groups_``: its group's share of the rows.

    Examples
    --------
    >>> from fairtwin.datasets import make_hiring
    >>> data = make_hiring(1000)
    >>> model = RepairedClassifier(data.adapter()).fit(data.table)
    >>> model.predict_proba(data.table.iloc[0].to_dict()).shape
    (1, 2)
    """

    def predict(self, X: Frame | Record) -> Any:
        """Return the class with the highest repaired score."""
        return _by_partition(self, "predict", X) if is_dask(X) else self._predict(X, 0)

    @available_if(lambda self: self._soft())
    def predict_proba(self, X: Frame | Record) -> Any:
        """Return the repaired probability of each of `classes_`."""
        return _by_partition(self, "predict_proba", X) if is_dask(X) else self._probabilities(X, 0)

    @available_if(lambda self: not self._soft())
    def decision_function(self, X: Frame | Record) -> Any:
        """Return the repaired score of each of `classes_`, or with two classes of the second."""
        if is_dask(X):
            return _by_partition(self, "decision_function", X)
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        return self._decided(self._scores(X))

    def _probabilities(self, X: Frame, draw: int) -> np.ndarray:
        scores = self._scores(X)
        return np.concatenate([1 - scores, scores], axis=1) if scores.shape[1] == 1 else scores

    def _soft(self) -> bool:
        return self.estimator is None or hasattr(self.estimator, "predict_proba")

    def _decided(self, scores: np.ndarray) -> np.ndarray:
        if scores.shape[1] > 1:
            return self.classes_[scores.argmax(axis=1)]
        return self.classes_[(scores[:, 0] > (0.5 if self._soft() else 0)).astype(np.intp)]

    def _check_options(self) -> None:
        super()._check_options()
        estimator = self._estimator()
        if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
            raise FairtwinError(
                f"{type(estimator).__name__} gives no scores to repair. Use an estimator that has "
                "predict_proba or decision_function."
            )
        parts = (estimator, getattr(estimator, "estimator", None))
        if any(isinstance(part, FixedThresholdClassifier | TunedThresholdClassifierCV) for part in parts):
            raise FairtwinError(
                "The estimator's own threshold would be lost, because the repair moves its scores. Put the "
                "threshold around the RepairedClassifier instead."
            )

    def _ask(self, member: Member, inputs: Inputs) -> np.ndarray:
        soft = self._soft()
        scores = member.by_class("predict_proba" if soft else "decision_function", inputs, self.classes_)
        if len(self.classes_) > 2:
            return scores
        return scores[:, 1:] if soft else scores[:, 1:] - scores[:, :1]

    def _fit_of(self, real: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        areas = [
            roc_auc_score(real == label, column, sample_weight=weights)
            for label, column in zip(self.classes_[-scores.shape[1] :], scores.T, strict=True)
            if 0 < np.sum(real == label) < len(real)
        ]
        accuracy = self._accuracy(real, self._decided(scores), weights)
        return {"accuracy": accuracy, "auc": float(np.mean(areas)) if areas else np.nan}

    def _gap_of(self, scores: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
        return self._gap(self.classes_, self._decided(scores), groups, weights)


class RepairedRegressor(Regressing, RepairedPredictor):
    """A regressor whose predictions lose the gap that the graph does not accept.

    Its parameters and attributes are those of `RepairedClassifier`, with a regressor as the estimator.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from fairtwin.datasets import make_pay
    >>> data = make_pay()
    >>> model = RepairedRegressor(data.adapter(), Ridge(), guarantee="person").fit(data.table)
    >>> model.predict(data.table).shape
    (400,)
    """

    def predict(self, X: Frame | Record) -> Any:
        """Return the repaired prediction for a table, a record or a Dask frame."""
        return _by_partition(self, "predict", X) if is_dask(X) else self._predict(X, 0)

    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        return self._scores(X)[:, 0]

    def _ask(self, member: Member, inputs: Inputs) -> np.ndarray:
        return member.numbers(inputs)[:, None]

    def _fit_of(self, real: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        error = root_mean_squared_error(real, scores[:, 0], sample_weight=weights)
        return {"r2": self._accuracy(real, scores[:, 0], weights), "rmse": float(error)}

    def _gap_of(self, scores: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
        return parity_gap(scores[:, 0], groups, sample_weight=weights)


def _by_partition(model: RepairedPredictor, method: str, frame: Any) -> Any:
    """Return the answers lazily, on the frame's index: a series, or a frame with a column for each class."""
    from dask.dataframe.utils import make_meta

    from fairtwin._adaptation.distributed import map_with, require_frame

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
