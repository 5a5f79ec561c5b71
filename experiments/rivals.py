"""Methods that use no causal graph."""

import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.preprocessing import CorrelationRemover
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.base import BaseEstimator

from experiments import classifiers
from experiments.classifiers import trained
from experiments.tasks import Prediction, Predictor, Task, thresholded

EPSILONS = (0.1, 0.01, 0.001)


def constant(task: Task) -> dict[str, Predictor]:
    """Give everyone the commoner label: perfect parity, and the accuracy that comes for free."""
    label = float(task.train[task.outcome].mean() > 0.5)
    return {"commoner": lambda table: Prediction(np.full(len(table), label), None)}


def plain_forest(task: Task, trees: int) -> dict[str, Predictor]:
    """A forest on everything, and two corrections of it that are learnt from its out-of-bag scores."""
    model = classifiers.forest(trees, task.seed, out_of_bag=True)
    plain = trained(model, task.train.drop(columns=task.outcome), task.train[task.outcome])
    return _corrected(task, plain, model[-1].oob_decision_function_[:, 1])


def plain_logistic(task: Task) -> dict[str, Predictor]:
    """Logistic regression on everything, and two corrections of it."""
    plain = trained(classifiers.logistic(), task.train.drop(columns=task.outcome), task.train[task.outcome])
    return _corrected(task, plain, plain(task.train).score)


def unaware_forest(task: Task, trees: int) -> dict[str, Predictor]:
    model = classifiers.forest(trees, task.seed)
    return {"forest": trained(model, task.train[task.features], task.train[task.outcome])}


def reweighing_weights(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Kamiran and Calders's weights, P(group) P(label) / P(group, label), for 0/1 arrays."""
    cells = np.bincount(2 * groups + labels, minlength=4).reshape(2, 2) / len(labels)
    return cells.sum(axis=1)[1 * groups] * cells.sum(axis=0)[labels] / cells[1 * groups, labels]


def reweighing(task: Task) -> dict[str, Predictor]:
    labels = task.train[task.outcome]
    weights = reweighing_weights(task.others(task.train), labels.to_numpy())
    return {
        variant: trained(
            classifiers.logistic(), task.train[columns], labels, logisticregression__sample_weight=weights
        )
        for variant, columns in (("blind", task.features), ("aware", [*task.features, task.protected]))
    }


def reductions(task: Task) -> dict[str, Predictor]:
    """Agarwal et al.'s randomised classifier. Like adaptation, it may read the protected attribute."""
    encoder = classifiers.dummies()
    encoded = encoder.fit_transform(task.train.drop(columns=task.outcome))

    def fit(epsilon: float) -> Predictor:
        parity = DemographicParity(difference_bound=epsilon)
        mixture = ExponentiatedGradient(classifiers.regression(), parity, eps=epsilon)
        mixture.fit(encoded, task.train[task.outcome], sensitive_features=task.others(task.train))

        def predict(table: pd.DataFrame) -> Prediction:
            rows = encoder.transform(table)
            votes = (weight * mixture.predictors_[i].predict(rows) for i, weight in mixture.weights_.items())
            chance = np.clip(sum(votes), 0, 1)
            return Prediction(chance, chance)

        return predict

    return {str(epsilon): fit(epsilon) for epsilon in EPSILONS}


def correlation_remover(task: Task) -> dict[str, Predictor]:
    encoder = classifiers.dummies().fit(task.train[task.features])

    def encoded(table: pd.DataFrame) -> np.ndarray:
        return np.column_stack([task.others(table), encoder.transform(table[task.features])])

    remover = CorrelationRemover(sensitive_feature_ids=[0]).fit(encoded(task.train))
    model = classifiers.regression().fit(remover.transform(encoded(task.train)), task.train[task.outcome])
    return {
        "logistic": lambda table: thresholded(model.predict_proba(remover.transform(encoded(table)))[:, 1])
    }


def match_quantiles(
    scores: np.ndarray, others: np.ndarray, train_scores: np.ndarray, train_others: np.ndarray
) -> np.ndarray:
    """Replace each score by the groups' weighted mean score at its rank within its own group."""
    samples = [np.sort(train_scores[train_others == side]) for side in (False, True)]
    midranks = [(s.searchsorted(scores) + s.searchsorted(scores, "right")) / (2 * len(s)) for s in samples]
    ranks = np.where(others, midranks[1], midranks[0])
    total = sum(len(s) * np.interp(ranks, np.linspace(0, 1, len(s)), s) for s in samples)
    return np.clip(total / len(train_scores), 0, 1)


class _Scores(BaseEstimator):
    """Hand ready-made scores to fairlearn, which expects an estimator."""

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


def _corrected(task: Task, plain: Predictor, train_scores: np.ndarray) -> dict[str, Predictor]:
    train_others = task.others(task.train)
    optimizer = ThresholdOptimizer(
        estimator=_Scores(), constraints="demographic_parity", predict_method="predict"
    )
    optimizer.fit(train_scores[:, None], task.train[task.outcome], sensitive_features=train_others)

    def with_thresholds(table: pd.DataFrame) -> Prediction:
        # One seed for every call, so that a row and its twin share their coin.
        options = {"sensitive_features": task.others(table), "random_state": task.seed}
        return Prediction(optimizer.predict(plain(table).score[:, None], **options).astype(float), None)

    def with_matching(table: pd.DataFrame) -> Prediction:
        return thresholded(
            match_quantiles(plain(table).score, task.others(table), train_scores, train_others)
        )

    return {"plain": plain, "thresholds": with_thresholds, "matching": with_matching}
