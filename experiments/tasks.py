"""What every method is given, and how its predictions are scored."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from experiments.runner import Row, Sizes
from fairtwin import CausalGraph, StructuralModel, metrics
from fairtwin.datasets import Dataset

SCORE_BINS = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class Task:
    """A training and a test table with a 0/1 outcome, and their exact twins where those are known."""

    train: pd.DataFrame
    test: pd.DataFrame
    graph: CausalGraph
    protected: str
    baseline: object
    outcome: str
    seed: int
    resolving: tuple[str, ...] = ()
    train_twins: pd.DataFrame | None = None
    test_twins: pd.DataFrame | None = None

    @property
    def features(self) -> list[str]:
        return [name for name in self.train if name not in (self.protected, self.outcome)]

    def others(self, table: pd.DataFrame) -> np.ndarray:
        """Mark the rows that are not at the baseline."""
        return (table[self.protected] != self.baseline).to_numpy()


class Prediction(NamedTuple):
    """Each row's chance of a positive decision (0 or 1 unless the method is randomised), and its score."""

    decision: np.ndarray
    score: np.ndarray | None


Predictor = Callable[[pd.DataFrame], Prediction]
Method = Callable[[Task], dict[str, Predictor]]


def thresholded(score: np.ndarray) -> Prediction:
    return Prediction((score > 0.5).astype(float), score)


def simulated(
    model: StructuralModel, sizes: Sizes, repeat: int, resolving: tuple[str, ...] = (), baseline: int = 0
) -> Task:
    (train, train_twins), (test, test_twins) = (
        model.sample_twins(sizes.rows, protected="A", to=baseline, resolving=resolving, random_state=seed)
        for seed in (2 * repeat, 2 * repeat + 1)
    )
    return Task(train, test, model.graph, "A", baseline, "Y", repeat, resolving, train_twins, test_twins)


def split(data: Dataset, sizes: Sizes, repeat: int) -> Task:
    """Split 75 to 25 at random. The outcome's last level counts as 1."""
    table = data.table.sample(sizes.table_rows or len(data.table), random_state=repeat, ignore_index=True)
    table[data.outcome] = (table[data.outcome] == table[data.outcome].max()).astype(int)
    cut = len(table) * 3 // 4
    train, test = table[:cut], table[cut:].reset_index(drop=True)
    return Task(train, test, data.graph, data.protected, data.baseline, data.outcome, repeat, data.resolving)


def evaluate(method: Method, task: Task, *, densities: Collection[str] = ()) -> list[Row]:
    """Fit a method, and score each of its variants on the test rows.

    The variants in `densities` also get each group's histogram of scores, as counts between spaces.
    """
    rows = []
    for variant, predict in method(task).items():
        prediction = predict(task.test.drop(columns=task.outcome))
        row = {"variant": variant, **_scores(task, prediction)}
        if task.test_twins is not None:
            row |= _twin_scores(task, prediction, predict(task.test_twins.drop(columns=task.outcome)))
        if variant in densities:
            for name, side in ("baseline", False), ("others", True):
                scores = prediction.score[task.others(task.test) == side]
                row[f"density_{name}"] = " ".join(map(str, np.histogram(scores, SCORE_BINS)[0]))
        rows.append(row)
    return rows


def evaluate_resampled(method: Method, task: Task, resamples: int) -> list[Row]:
    """Score on bootstrap samples of the test rows, and time the fit plus each variant's prediction."""
    start = time.process_time()
    predictors = method(task)
    fitting = time.process_time() - start
    rows = []
    for variant, predict in predictors.items():
        start = time.process_time()
        decision = predict(task.test.drop(columns=task.outcome)).decision
        seconds = fitting + time.process_time() - start
        rng = np.random.default_rng(task.seed)
        for chosen in rng.integers(len(decision), size=(resamples, len(decision))):
            scores = _scores(replace(task, test=task.test.iloc[chosen]), Prediction(decision[chosen], None))
            rows.append({"variant": variant, **scores, "seconds": seconds})
    return rows


def _scores(task: Task, prediction: Prediction) -> Row:
    labels, others = task.test[task.outcome].to_numpy(), task.others(task.test)
    row = {
        "accuracy": float(1 - np.abs(prediction.decision - labels).mean()),
        "gap": metrics.parity_gap(prediction.decision, others, baseline=False),
    }
    if prediction.score is not None:
        row["auc"] = float(roc_auc_score(labels, prediction.score))
        row["score_gap"] = metrics.parity_gap(prediction.score, others, baseline=False)
        row["calibration"] = metrics.calibration_score(labels, prediction.score, others)
    return row


def _twin_scores(task: Task, own: Prediction, twins: Prediction) -> Row:
    others = task.others(task.test)
    row = {
        "positive_rate": float(own.decision.mean()),
        "flips": float(np.abs(own.decision - twins.decision)[others].mean()),
    }
    if own.score is not None and twins.score is not None:
        row["twin_gap"] = float(np.abs(own.score - twins.score)[others].mean())
    return row
