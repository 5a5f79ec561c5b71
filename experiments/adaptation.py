"""Classifiers on twins, estimated or exact, and repaired ones."""

from collections.abc import Mapping
from dataclasses import replace

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from experiments import classifiers
from experiments.classifiers import trained
from experiments.tasks import Predictor, Task, thresholded
from fairtwin import CausalGraph, FairAdapter, FairClassifier, RepairedClassifier

OPTIONS = {
    "default": {},
    "paper": {"learner": "forest", "siblings": "independent"},
    "linear": {"learner": "linear", "siblings": "independent"},
    "neural": {"learner": "neural", "siblings": "independent"},
}
OURS = {
    *OPTIONS,
    "baseline_free",
    "repaired",
    "repaired_boosting",
}  # Every method that runs on the package's engine.


def adapter(task: Task, method: str) -> FairAdapter:
    return FairAdapter(
        task.graph,
        protected=task.protected,
        baseline=task.baseline,
        outcome=task.outcome,
        resolving=list(task.resolving),
        n_jobs=1,
        random_state=task.seed,
        **OPTIONS[method],
    )


def on_twins(task: Task, method: str, models: Mapping[str, Pipeline]) -> dict[str, Predictor]:
    """Adapt once, and train each model on the twins and their labels: the paper's option B."""
    fitted = adapter(task, method)
    twins = fitted.fit_transform(task.train)
    return {
        name: _after(fitted, trained(model, twins[task.features], twins[task.outcome]))
        for name, model in models.items()
    }


def both_options(task: Task, method: str) -> dict[str, Predictor]:
    """Adapt once, and train on the original rows (option A) and on the twins (option B)."""
    fitted = adapter(task, method)
    tables = {"A": task.train, "B": fitted.fit_transform(task.train).drop(columns=task.protected)}
    return {
        option: _after(fitted, trained(classifiers.logistic(), t.drop(columns=task.outcome), t[task.outcome]))
        for option, t in tables.items()
    }


def baseline_free(task: Task) -> dict[str, Predictor]:
    """The paper's section 5.5, with the default adapter."""
    model = FairClassifier(
        adapter(task, "default"), classifiers.logistic(), training="baseline_free", world_weights="equal"
    )
    model.fit(task.train.drop(columns=task.outcome), task.train[task.outcome])
    return {"logistic": _predictor(model)}


def repaired(task: Task) -> dict[str, Predictor]:
    """One logistic regression under each guarantee, and under a graph that accepts no difference."""
    X, y = task.train.drop(columns=task.outcome), task.train[task.outcome]
    plain = FrozenEstimator(classifiers.logistic().fit(X, y))
    fitted = FrozenEstimator(adapter(task, "default").fit(task.train))
    nothing = replace(task, graph=CausalGraph.from_tiers([[task.protected], task.features, [task.outcome]]))
    models = {
        "group": RepairedClassifier(fitted, plain),
        "person": RepairedClassifier(fitted, plain, guarantee="person"),
        "parity": RepairedClassifier(adapter(nothing, "default"), plain),
    }
    return {name: _predictor(model.fit(X)) for name, model in models.items()}


def repaired_boosting(task: Task) -> dict[str, Predictor]:
    """`RepairedClassifier` with all its defaults."""
    return {"group": _predictor(RepairedClassifier(adapter(task, "default")).fit(task.train))}


def on_exact_twins(task: Task) -> dict[str, Predictor]:
    """Algorithm 1. It is asked only about the test rows and their twins, which have the same twins."""
    predict = trained(classifiers.logistic(), task.train_twins[task.features], task.train_twins[task.outcome])
    return {"logistic": lambda _: predict(task.test_twins)}


def _predictor(model: FairClassifier | RepairedClassifier) -> Predictor:
    return lambda table: thresholded(model.predict_proba(table)[:, 1])


def _after(fitted: FairAdapter, predict: Predictor) -> Predictor:
    return lambda table: predict(fitted.transform(table))
