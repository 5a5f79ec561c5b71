"""Classifiers and regressors that learn from the rows as they are, and whose scores twins repair."""

from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils.metaestimators import available_if

from fairtwin._errors import FairtwinError
from fairtwin._prediction.base import Classifying, Regressing
from fairtwin._prediction.members import Inputs, Member, Record
from fairtwin._prediction.partitions import lazy_for_dask
from fairtwin._prediction.repairing import RepairedPredictor
from fairtwin._table.frames import Frame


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

    @lazy_for_dask
    def predict(self, X: Frame | Record) -> Any:
        """Return the class with the highest repaired score."""
        return self._predict(X, 0)

    @available_if(lambda self: self._soft())
    @lazy_for_dask
    def predict_proba(self, X: Frame | Record) -> Any:
        """Return the repaired probability of each of `classes_`."""
        return self._probabilities(X, 0)

    @available_if(lambda self: not self._soft())
    @lazy_for_dask
    def decision_function(self, X: Frame | Record) -> Any:
        """Return the repaired score of each of `classes_`, or with two classes of the second."""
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

    @lazy_for_dask
    def predict(self, X: Frame | Record) -> Any:
        """Return the repaired prediction for a table, a record or a Dask frame."""
        return self._predict(X, 0)

    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        return self._scores(X)[:, 0]

    def _ask(self, member: Member, inputs: Inputs) -> np.ndarray:
        return member.numbers(inputs)[:, None]
