"""scikit-learn's checks feed arrays, so they run through subclasses that name the columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_array, check_is_fitted

from fairtwin import FairAdapter, FairClassifier, FairRegressor, RepairedClassifier, RepairedRegressor


def named(X):
    """Name the columns, and add a group that depends on the row alone and tells next to nothing."""
    table = pd.DataFrame(check_array(X, dtype=float, ensure_all_finite=False)).add_prefix("x")
    digits = np.round(np.nan_to_num(table["x0"], posinf=0, neginf=0) * 997)
    return table.assign(group=np.where(digits % 5 == 1, "q", "p"))


class OnArrays:
    def fit(self, X, y, sample_weight=None):
        table = named(X)
        table.loc[:1, "group"] = ["p", "q"][: len(table)]
        super().fit(table, y, sample_weight)
        self.n_features_in_ -= 1
        del self.feature_names_in_
        return self

    def score(self, X, y, sample_weight=None):
        return super().score(named(X), y, sample_weight)

    def __sklearn_tags__(self):
        # With this tag the checks round X to a few integers, and the group of `named` would then follow x0.
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = False
        return tags

    def _choose_features(self, adapter, table, labels, weights):
        return list(table.columns)

    def _answers(self, X, draw, ask):
        return super()._answers(self._named(X), draw, ask)

    def _scores(self, X):
        return super()._scores(self._named(X))

    def _named(self, X):
        check_is_fitted(self)
        table = X if "group" in getattr(X, "columns", ()) else named(X)
        if (found := table.shape[1] - 1) != self.n_features_in_:
            raise ValueError(
                f"X has {found} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input"
            )
        return table


class ArrayClassifier(OnArrays, FairClassifier):
    pass


class ArrayRegressor(OnArrays, FairRegressor):
    pass


class RepairedArrayClassifier(OnArrays, RepairedClassifier):
    pass


class RepairedArrayRegressor(OnArrays, RepairedRegressor):
    pass


ADAPTER = FairAdapter("group -> x0 -> y", protected="group", baseline="p", outcome="y", n_jobs=1)
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Survey weights are not counts of repeated rows.",
}


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
@parametrize_with_checks(
    [
        ArrayClassifier(ADAPTER, LogisticRegression()),
        ArrayRegressor(ADAPTER, Ridge()),
        RepairedArrayClassifier(ADAPTER, LogisticRegression(), cv=2),
        RepairedArrayRegressor(ADAPTER, Ridge(), guarantee="person", cv=2, n_draws=4),
    ],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
