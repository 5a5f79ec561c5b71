"""Classifiers and regressors that always predict on twins."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.metaestimators import available_if

from fairtwin._prediction.base import Classifying, Regressing
from fairtwin._prediction.members import Member, Record
from fairtwin._prediction.on_twins import FairPredictor
from fairtwin._table.frames import Frame


class FairClassifier(Classifying, FairPredictor):
    """A classifier that decides for each person as it would for their fair twin.

    This is the paper's method. The twin of a discrete value is a random draw, so some decisions are luck.
    `RepairedClassifier` avoids that. Each method takes a table, or one record as a dict.

    Parameters
    ----------
    adapter : FairAdapter
        Says how to make twins. A copy is fitted. If it has no outcome, the outcome is the variable that `y`
        stands for or, failing that, a new one caused by all the others.
    estimator : scikit-learn classifier, optional
        By default, histogram gradient boosting.
    training : {"twins", "original", "best", "baseline_free"}
        "twins" trains on adapted features and adapted labels (the paper's option B), and "original" on the
        rows as they are (option A). "best" cross-validates both, and takes the one with the higher
        ``accuracy - gap_penalty * gap``, where the gap is the largest difference between two groups in the
        share given any one class. "baseline_free" adapts every row to each group's world, trains one
        estimator for each world's labels on all worlds' features, and averages them.
    extra_columns : list of str, optional
        Columns outside the graph that the estimator should see. They are not adapted, so they may reveal the
        group.
    encode : "auto" or bool
        Whether to turn the table into finite numbers for the estimator. If False, it gets the twins as a
        pandas frame. "auto" encodes unless the estimator holds a ``ColumnTransformer`` or one of
        scikit-learn's encoders.
    cv : int
        The number of folds of ``training="best"``.
    gap_penalty : float
        How much accuracy ``training="best"`` gives up for one unit of gap.
    world_weights : {"share", "equal"}
        How "baseline_free" averages the worlds: by each group's share of the rows, or as in the paper, where
        a tiny group's world counts as much as the largest's.

    Attributes
    ----------
    adapter_ : FairAdapter
        The fitted adapter.
    estimators_ : list
        The fitted estimator, or with "baseline_free" one for each group, in the order of the groups' names.
    features_ : list of str
        The columns that reach the estimator.
    classes_ : ndarray
        The real labels, sorted.
    training_ : str
        The way of training that was used.
    cv_results_ : DataFrame or None
        With "best", each option's accuracy, gap and score.

    Examples
    --------
    >>> from fairtwin.datasets import make_hiring
    >>> data = make_hiring(1000)
    >>> X, y = data.table.drop(columns="hired"), data.table["hired"]
    >>> FairClassifier(data.adapter()).fit(X, y).predict_proba(X).shape
    (1000, 2)
    """

    def predict(self, X: Frame | Record) -> np.ndarray:
        """Return the class of each row's twin."""
        return self._predict(X, 0)

    @available_if(lambda self: hasattr(self._estimator(), "predict_proba"))
    def predict_proba(self, X: Frame | Record) -> np.ndarray:
        """Return each twin's probability of each of `classes_`."""
        return self._probabilities(X, 0)

    @available_if(lambda self: hasattr(self._estimator(), "decision_function"))
    def decision_function(self, X: Frame | Record) -> np.ndarray:
        """Return each twin's score for each of `classes_`, or with two classes for the second.

        With "baseline_free" and an estimator that gives probabilities, the scores are the logarithms of the
        averaged probabilities (log odds with two classes), so that they agree with `predict`.
        """
        self._require_fitted()
        if len(self._members) > 1 and hasattr(self, "predict_proba"):
            scores = np.log(np.maximum(self._probabilities(X, 0), np.finfo(float).tiny))
        else:
            scores = self._by_class("decision_function", X, 0)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _probabilities(self, X: Frame, draw: int) -> np.ndarray:
        return self._by_class("predict_proba", X, draw)

    def _by_class(self, method: str, X: Frame, draw: int) -> np.ndarray:
        """(rows, classes): the worlds' mean probability, score or vote."""
        self._require_fitted()
        return self._answers(X, draw, lambda member, twins: member.by_class(method, twins, self.classes_))

    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        self._require_fitted()
        # A single estimator decides by itself, since it may have a threshold of its own.
        averaged = ("predict_proba", "decision_function") if len(self._members) > 1 else ()
        method = next((name for name in averaged if hasattr(self, name)), "predict")
        return self.classes_[self._by_class(method, X, draw).argmax(axis=1)]


@dataclass(eq=False, repr=False, kw_only=True)
class FairRegressor(Regressing, FairPredictor):
    """A regressor that predicts for each person what it would for their fair twin.

    Parameters
    ----------
    adapter, training, extra_columns, encode, cv, gap_penalty, world_weights
        As in `FairClassifier`. For ``training="best"``, accuracy is R², and the gap is the largest difference
        between two groups' mean predictions, in standard deviations of the labels.
    estimator : scikit-learn regressor, optional
        By default, histogram gradient boosting.
    n_draws : int
        A discrete variable's twin is drawn at random. The prediction is the mean over this many draws. More
        draws steady each person's prediction and keep the groups' means, but narrow the spread of predictions
        outside the baseline group.

    Attributes
    ----------
    adapter_, estimators_, features_, training_, cv_results_
        As in `FairClassifier`.

    Examples
    --------
    >>> from fairtwin.datasets import make_pay
    >>> data = make_pay()
    >>> FairRegressor(data.adapter(), n_draws=10).fit(data.table).predict(data.table).shape
    (400,)
    """

    n_draws: int = 1

    def predict(self, X: Frame | Record) -> np.ndarray:
        """Return the prediction for each row's twin, averaged over `n_draws` draws."""
        return self._predict(X, 0)

    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        self._require_fitted()
        draws = range(draw * self.n_draws, (draw + 1) * self.n_draws)
        return np.mean([self._answers(X, number, Member.numbers) for number in draws], axis=0)
