"""Training on twins, which `FairClassifier` and `FairRegressor` share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, StratifiedKFold

from fairtwin._adaptation.adapter import read_cohort
from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._errors import FairtwinError
from fairtwin._options.option import Option
from fairtwin._prediction.base import Predictor
from fairtwin._prediction.fitting import Params, for_rows, with_validation
from fairtwin._prediction.members import Inputs, Lesson, Member, Record
from fairtwin._prediction.repair import group_shares
from fairtwin._prediction.targets import usable_labels
from fairtwin._table.frames import Frame, take_rows, to_pandas
from fairtwin._table.selection import without

Training = Literal["twins", "original", "best", "baseline_free"]


@dataclass(eq=False, repr=False, kw_only=True)
class FairPredictor(Predictor):
    """Fit an adapter, train on what it gives, and answer for twins."""

    training: Training = "twins"
    cv: int = 5
    gap_penalty: float = 1.0
    world_weights: Literal["share", "equal"] = "share"
    _adapts = True
    _OPTIONS = (
        Option("training", "text", choices=dict.fromkeys(get_args(Training), ""), nullable=False),
        Option("cv", "integer", least=2, nullable=False),
        Option("gap_penalty", "number", least=0, nullable=False),
        Option("world_weights", "text", choices={"share": "", "equal": ""}, nullable=False),
        Option("n_draws", "integer", least=1, nullable=False),
    )

    def _train(
        self, cohort: Cohort, labels: pd.Series, weights: np.ndarray | None, fit_params: Params
    ) -> list[Member]:
        rows, original = self._lesson(cohort.frame, labels, weights, fit_params)
        self.training_, self._shares = self.training, None
        if self.training == "baseline_free" and self.world_weights == "share":
            shares = group_shares(cohort, weights)
            self._shares = shares[[cohort.schema.target(group) for group in self._destinations()]]
        options = {"original": [original]}
        if self.training != "original":
            options = {"twins": [], **options}
            for world, (inputs, taught) in enumerate(self._twins_of(cohort)):
                params = with_validation(
                    for_rows(fit_params, rows, len(labels)), partial(self._validation, world)
                )
                options["twins"].append(Lesson(inputs.iloc[rows], taught, original.weights, params))
        self.cv_results_ = None
        if self.training == "best":
            self.cv_results_ = self._compare(options, cohort.groups[rows])
            self.training_ = self.cv_results_["score"].idxmax()
        chosen = options["original" if self.training_ == "original" else "twins"]
        return [self._member().fit(one) for one in chosen]

    def _keep(self, members: list[Member]) -> None:
        self._members, self.estimators_ = members, [member.estimator for member in members]

    def _unadapted(self) -> dict[str, Any]:
        return {"_adapts": False}

    def _adapter_for(self, table: pd.DataFrame, labels: pd.Series) -> FairAdapter:
        adapter = super()._adapter_for(table, labels)
        if self.training == "baseline_free":
            if adapter.nominal_order == "outcome":
                raise FairtwinError(
                    "training='baseline_free' cannot use nominal_order='outcome', because that order comes "
                    "from the baseline group. Leave nominal_order out."
                )
            adapter.set_params(nominal_order="fixed")
        return adapter

    def _destinations(self) -> list[Any]:
        """The groups into whose worlds rows are adapted."""
        groups = self.adapter_.groups_
        return sorted(groups, key=str) if self.training_ == "baseline_free" else groups[:1]

    def _twins_of(self, cohort: Cohort) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Yield each world's inputs for all rows, and its adapted labels for the labelled ones."""
        worlds = [cohort.twin_frame(cohort.schema.target(group)) for group in self._destinations()]
        for inputs, world in zip(self._inputs(worlds), worlds, strict=True):
            yield inputs, usable_labels(self.adapter_, to_pandas(world)[self.adapter_.outcome])[1]

    def _validation(self, world: int, X: Frame, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """A validation table as this world's estimator is taught."""
        table = to_pandas(X).assign(**{str(self.adapter_.outcome): self._validation_labels(X, y)})
        return list(self._twins_of(read_cohort(self.adapter_, table)))[world]

    def _inputs(self, worlds: list[Frame]) -> Iterator[pd.DataFrame]:
        """What each world's estimator sees: that world's columns, then the adapted ones of the others."""
        tables = [self._select(world) for world in worlds]
        adapted = [name for name in self.features_ if name in self.adapter_.plan_.adapted]
        for own in tables:
            others = {
                f"{name} as {group}": table[name].array
                for group, table in zip(self._destinations(), tables, strict=True)
                for name in adapted
                if table is not own
            }
            yield pd.concat([own, pd.DataFrame(others, index=own.index)], axis=1) if others else own

    def _answers(
        self, X: Frame | Record, draw: int, ask: Callable[[Member, Inputs], np.ndarray]
    ) -> np.ndarray:
        """Ask each world's estimator about the twins, and average the answers."""
        outcome = self.adapter_.outcome
        if isinstance(X, Mapping):
            record = {name: cell for name, cell in X.items() if name != outcome}
            if len(self._members) == 1 and not draw and self._adapts:
                return ask(self._members[0], self._select(self.adapter_.transform_record(record)))
            X = self._one_row(record, list(record))
        worlds = [self._world(without(X, outcome), group, draw) for group in self._destinations()]
        answers = [ask(*pair) for pair in zip(self._members, self._inputs(worlds), strict=True)]
        return np.mean(answers, axis=0) if self._shares is None else np.tensordot(self._shares, answers, 1)

    def _world(self, X: Frame, group: Any, draw: int) -> Frame:
        if self._adapts:
            return self.adapter_.transform(X, to=group, draw=draw)
        if group == self.adapter_.groups_[0]:
            return X
        # The rows are one person's steps to the baseline, so the other worlds hold that person's twins.
        return take_rows(self.adapter_.transform(take_rows(X, np.arange(1)), to=group), np.zeros(len(X), int))

    def _compare(self, options: dict[str, list[Lesson]], groups: np.ndarray) -> pd.DataFrame:
        """Score each way of training by its out-of-fold predictions for twins, against the real labels."""
        twins, (_, real, weights, _) = options["twins"][0].inputs, options["original"][0]
        if self.cv > len(real):
            raise FairtwinError(f"cv must be at most the {len(real):,} labelled rows, not {self.cv:,}.")
        splitter = StratifiedKFold if is_classifier(self) else KFold
        folds = list(splitter(self.cv, shuffle=True, random_state=0).split(twins, real))
        held = np.concatenate([test for _, test in folds])
        held_weights = np.ones(len(held)) if weights is None else weights[held]
        known = groups[held] >= 0
        results = {}
        for name, [lesson] in options.items():
            predicted = np.concatenate(
                [
                    self._member().fit(lesson.take(train)).respond("predict", twins.iloc[test])
                    for train, test in folds
                ]
            )
            accuracy = self._accuracy(real[held], predicted, held_weights)
            gap = self._gap(real[held][known], predicted[known], groups[held][known], held_weights[known])
            results[name] = {"accuracy": accuracy, "gap": gap, "score": accuracy - self.gap_penalty * gap}
        return pd.DataFrame.from_dict(results, orient="index").rename_axis("training")
