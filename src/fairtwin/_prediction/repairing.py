"""Fitting and applying a repair, which `RepairedClassifier` and `RepairedRegressor` share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from fairtwin._adaptation.adapter import fit_cohort, fitted_of, read_cohort
from fairtwin._adaptation.cohort import STRATA, Cohort
from fairtwin._adaptation.drift import TOLERANCE, BatchCheck, Drift, lenient_cohort, with_drifts
from fairtwin._adaptation.given_outcome import same_cells
from fairtwin._adaptation.sampling import sample_rows
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._errors import FairtwinError, Phrase, listing, warn
from fairtwin._graph.graph import CausalGraph
from fairtwin._limits import AMPLE_GROUP, FIT_ROWS, MAX_DRAWS, SMALL_GROUP
from fairtwin._options.option import Option, checked
from fairtwin._options.shared import SELECTION_RATE, STRENGTH, THRESHOLD
from fairtwin._prediction import deciding, repair
from fairtwin._prediction.base import Predictor
from fairtwin._prediction.fitting import Params
from fairtwin._prediction.members import Inputs, Member, Record
from fairtwin._prediction.search import STRENGTHS
from fairtwin._prediction.targets import given_labels, usable_labels
from fairtwin._stats.design import stratified_folds
from fairtwin._table.frames import Frame, to_pandas
from fairtwin._table.selection import without
from fairtwin._table.weights import checked_weights, effective_rows
from fairtwin.metrics import parity_gap, parity_ratio

_PERSON_TWINS = 4_000_000  # The person repair learns its maps from a sample that has about this many.
_NO_FOLD = -1  # Of a row that is never held out.


@dataclass(eq=False, repr=False, kw_only=True)
class RepairedPredictor(Predictor):
    """Train an estimator on the rows as they are, and repair its scores with twins."""

    guarantee: Literal["group", "person"] = "group"
    strength: float = 1.0
    cv: int | None = 5
    n_draws: int = STRATA
    _OPTIONS = (
        Option("guarantee", "text", choices={"group": "", "person": ""}, nullable=False),
        STRENGTH,
        Option("cv", "integer", least=2),
        Option("n_draws", "integer", least=1, most=MAX_DRAWS, nullable=False),
    )

    def _labels(self, table: pd.DataFrame, y: Any, params: Params) -> pd.Series:
        frozen = isinstance(self.estimator, FrozenEstimator)
        if frozen and params:
            raise FairtwinError(f"A frozen estimator is not fitted again. Leave out {listing(params)}.")
        unneeded = frozen and y is None and self._adapter().outcome not in table.columns
        return super()._labels(table, np.full(len(table), np.nan) if unneeded else y, params)

    def _choose_features(
        self, adapter: FairAdapter, table: pd.DataFrame, labels: pd.Series, weights: Any
    ) -> list[str]:
        if isinstance(self.estimator, FrozenEstimator):
            features = self._frozen_features(adapter, table, weights)
        else:
            features = super()._choose_features(adapter, table, labels, weights)
        if adapter.id_column in features:
            raise FairtwinError(
                f"The estimator would see the id column {adapter.id_column!r}, and a decision must not "
                "depend on an id. Train it without that column."
            )
        return features

    def _cohort(self, adapter: FairAdapter, X: Frame, labels: pd.Series, weights: Any) -> Cohort:
        if isinstance(self.adapter, FrozenEstimator):
            return read_cohort(adapter, to_pandas(X), by_id=False)
        return fit_cohort(adapter, to_pandas(X), labels, weights).without_outcome()

    def _train(
        self, cohort: Cohort, labels: pd.Series, weights: np.ndarray | None, params: Params
    ) -> list[Member]:
        if absent := [name for group, name in enumerate(self.adapter_.groups_) if group not in cohort.groups]:
            raise FairtwinError(f"No row is in {listing(absent)}. The repair needs rows of every group.")
        self.shares_ = repair.group_shares(cohort, weights)
        folds = np.full(len(labels), _NO_FOLD)
        if isinstance(self.estimator, FrozenEstimator):
            self._encodes, members = False, {_NO_FOLD: Member(self.estimator, False)}
            if is_classifier(self):
                self._learn_labels(np.asarray(self.estimator.classes_))
        else:
            rows, lesson = self._lesson(cohort.frame, labels, weights, params)
            members = {}
            # A model is surer of rows that it has seen, so the ranks of new rows must come from unseen ones.
            if self.cv is not None:
                folds[rows] = self._folds(lesson.labels, cohort.groups[rows], self.cv)
                for fold in range(self._folds_needed(cohort.groups, weights, folds, self.cv)):
                    members[fold] = self._member().fit(lesson.take(np.flatnonzero(folds[rows] != fold)))
            members[_NO_FOLD] = self._member().fit(lesson)
        self._draws = int(self.n_draws) if self.guarantee == "person" else 0
        self._maps = self._learn_maps(cohort, weights, members, folds)
        return [members[_NO_FOLD]]

    def strength_curve(
        self,
        X: Frame,
        y: Any = None,
        *,
        strengths: Sequence[float] = STRENGTHS,
        threshold: float | None = None,
        selection_rate: float | None = None,
        favourable: Any = None,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """Measure accuracy and the gap at several strengths, without refitting. Use held-out rows.

        Parameters
        ----------
        threshold : float, optional
            Select people from this score on: the probability of the favourable class, or the prediction.
        selection_rate : float, optional
            Or select this share of the people, at each strength.
        favourable : optional
            The class that a person would hope for or, for a regressor, "high" or "low". Those two need it,
            unless the outcome's words settle it.

        Returns
        -------
        pandas.DataFrame
            A row for each `strength`. A classifier has `accuracy`, `auc`, and the `gap` in the share given a
            class. A regressor has `r2`, `rmse`, and the `gap` in mean prediction. `score_gap` is the widest
            gap in the share above any threshold. Each gap is between the two groups furthest apart, and
            includes what the graph accepts. `fairtwin.plot.strength_curve` draws it.

            With any of the three, `accuracy` and `gap` are those of the selection, and `impact_ratio` is the
            lowest share selected in any group, over the highest.
        """
        self._require_fitted()
        checked([THRESHOLD, SELECTION_RATE.but(rival="threshold")], locals())
        table, classes = to_pandas(X), getattr(self, "classes_", None)
        side = None
        if not (threshold is selection_rate is favourable is None):
            side = deciding.favoured(classes, favourable, self.adapter_.outcome)
            if classes is threshold is selection_rate is None:
                raise FairtwinError(Phrase("Say who is selected, with {threshold} or {selection_rate}."))
        strengths = [checked([STRENGTH], {"strength": one}).strength * 1.0 for one in strengths]
        labelled, real = usable_labels(self.adapter_, given_labels(table, y, self.adapter_.outcome))
        weights = checked_weights(sample_weight, len(table), table)
        own, repaired, groups = self._ends(table)
        known = (groups >= 0) & (weights > 0)
        if not weights[labelled].any() or len(np.unique(groups[known])) < 2:
            raise FairtwinError("The curve needs rows with labels, and rows of two groups or more.")
        rows = []
        for strength in strengths:
            scores = own + strength * (repaired - own)
            decided = scores[:, 0] if classes is None else self._decided(scores)
            if side is not None:
                decided = self._selected(scores, side, weights, threshold, selection_rate)
            if classes is None:
                row = deciding.number_fit(real, scores[labelled, 0], weights[labelled])
            else:
                right = decided[labelled] == (real if side is None else real == classes[side])
                actual = real[:, None] == classes[-scores.shape[1] :]
                row = deciding.class_fit(right, actual, scores[labelled], weights[labelled])
            among = {"groups": groups[known], "sample_weight": weights[known]}
            shares = [decided] if classes is None or side is not None else [decided == one for one in classes]
            row["gap"] = max(parity_gap(one[known], **among) for one in shares)
            row["score_gap"] = deciding.widest_gap(scores[known], *among.values())
            if side is not None:
                row["impact_ratio"] = parity_ratio(decided[known], **among)
            rows.append({"strength": strength, **row})
        return pd.DataFrame(rows)

    def _selected(
        self, scores: np.ndarray, side: int, weights: np.ndarray, threshold: float | None, rate: float | None
    ) -> np.ndarray:
        """Who gets the favourable decision: by a threshold, by a rate, or else by `predict`."""
        if threshold is rate is None:
            return self._decided(scores) == self.classes_[side]
        merit = (
            scores[:, side] if scores.shape[1] > 1 else scores[:, 0] if side else self._soft() - scores[:, 0]
        )
        if threshold is not None:
            return merit >= (threshold if side or is_classifier(self) else -threshold)
        return merit >= deciding.cut_at(merit, weights, rate or 0.0)

    def check_batch(self, X: Frame, *, tolerance: float = TOLERANCE, sample_weight: Any = None) -> BatchCheck:
        """Say whether the twins still hold on new rows, as `FairAdapter.check_batch` does.

        The repair also needs each group's scores to be spread as they were, so that is checked too.
        """
        found = super().check_batch(X, tolerance=tolerance, sample_weight=sample_weight)
        cohort = lenient_cohort(fitted_of(self.adapter_), without(X, self.adapter_.outcome))
        weights = checked_weights(sample_weight, len(X), X)
        used = np.flatnonzero((cohort.groups >= 0) & (weights > 0))
        cohort, weights = cohort.take(used), weights[used]
        scores, groups = self._before_maps(cohort)[1], cohort.groups
        drifts = []
        for group in np.unique(groups):
            rows = groups == group
            distance = repair.drift(self._maps[group], scores[rows], weights[rows], soft=self._soft())
            label = self.adapter_.groups_[group]
            drifts.append(Drift("score", label, int(rows.sum()), effective_rows(weights[rows]), distance))
        return with_drifts(found, "scores", drifts)

    @abstractmethod
    def _ask(self, member: Member, inputs: Inputs) -> np.ndarray:
        """The estimator's (rows, outputs) scores."""

    def _keep(self, members: list[Member]) -> None:
        self._members, self.estimator_ = members, members[0].estimator

    def _soft(self) -> bool:
        """Whether the scores are probabilities."""
        return False

    def _unadapted(self) -> dict[str, Any]:
        return {"strength": 0.0, "_draws": 0}

    def _adapter(self) -> FairAdapter:
        return self.adapter.estimator if isinstance(self.adapter, FrozenEstimator) else self.adapter

    def _check_options(self) -> None:
        for name, part in (("adapter", self.adapter), ("estimator", self.estimator)):
            if isinstance(part, FrozenEstimator):
                try:
                    check_is_fitted(part.estimator)
                except (NotFittedError, TypeError):
                    raise FairtwinError(f"The frozen {name} is not fitted. Fit it first.") from None
        super()._check_options()

    def _adapter_for(self, table: pd.DataFrame, labels: pd.Series) -> FairAdapter:
        if not isinstance(self.adapter, FrozenEstimator):
            return super()._adapter_for(table, labels)
        adapter = self._adapter()
        self._outcome_kind(labels)
        for name in fitted_of(adapter).schema.features:
            if name == labels.name or (name in table.columns and same_cells(table[name], labels)):
                raise FairtwinError(
                    f"The labels are {name!r}, which the frozen adapter takes for a feature. Fit the adapter "
                    f"with outcome={name!r}."
                )
        return adapter

    def _frozen_features(self, adapter: FairAdapter, table: pd.DataFrame, sample_weight: Any) -> list[str]:
        """The columns that the estimator was fitted on. Failing their names, all that describe a person."""
        others = {adapter.outcome, adapter.id_column, isinstance(sample_weight, str) and sample_weight}
        described = [name for name in table.columns if name not in others]
        features = list(getattr(self.estimator, "feature_names_in_", described))
        if adapter.outcome in features:
            raise FairtwinError(
                f"The estimator was fitted with the outcome {adapter.outcome!r} as a feature."
            )
        if absent := [name for name in features if name not in table.columns]:
            raise FairtwinError(
                f"The estimator was fitted with {listing(absent)}, which the table lacks. It must take the "
                "table as it is: put any preparation in a Pipeline."
            )
        inside = {*CausalGraph(adapter.graph).variables, *(adapter.derived or ()), adapter.id_column}
        if outside := [name for name in features if name not in inside]:
            warn(
                f"The estimator reads {listing(outside)}, outside the graph. Twins keep those columns, so "
                "any gap that comes through them stays. Add them to the graph."
            )
        return features

    def _folds(self, real: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """Deal the classes and the groups evenly. Every fold must leave each class a row to learn from."""
        if count > len(real):
            raise FairtwinError(f"cv={count} needs as many labelled rows, but n_samples={len(real)}.")
        classes = np.searchsorted(self.classes_, real) if is_classifier(self) else np.zeros(len(real), int)
        folds = stratified_folds(classes * (len(self.adapter_.groups_) + 1) + groups, count, 0)
        return np.where(np.bincount(classes)[classes] == 1, _NO_FOLD, folds)

    def _folds_needed(
        self, groups: np.ndarray, weights: np.ndarray | None, folds: np.ndarray, cv: int
    ) -> int:
        """Where every group is large, some of the folds are as good a sample as all."""
        if (folds == _NO_FOLD).any():
            return cv
        weights = np.ones(len(groups)) if weights is None else weights
        fewest = min(effective_rows(weights[groups == group]) for group in range(len(self.shares_)))
        return ceil(cv * AMPLE_GROUP / max(fewest, AMPLE_GROUP))

    def _learn_maps(
        self, cohort: Cohort, weights: np.ndarray | None, members: dict[int, Member], folds: np.ndarray
    ) -> repair.Maps:
        # A group with no weight sets no standard, but its people still need ranks.
        weights = np.where(self.shares_[cohort.groups] > 0, 1.0 if weights is None else weights, 1.0)
        rows = np.flatnonzero((cohort.groups >= 0) & (weights > 0) & np.isin(folds, list(members)))
        most, n_groups = FIT_ROWS, len(self.shares_)
        if self._draws:
            most = min(most, max(_PERSON_TWINS // (self._draws * n_groups), SMALL_GROUP * n_groups))
        rows = rows[sample_rows(cohort.groups[rows], np.random.default_rng(0).random(len(rows)), most)]
        held = {fold: rows[folds[rows] == fold] for fold in members}
        parts = [(cohort.take(at), partial(self._score, members[fold])) for fold, at in held.items()]
        weights = weights[np.concatenate(list(held.values()))]
        if self._draws:
            return repair.person_maps(parts, weights, self.shares_, soft=self._soft(), count=self._draws)
        plain = repair.asks_plain_parity(cohort, self.features_)
        return repair.group_maps(parts, weights, self.shares_, soft=self._soft(), plain_parity=plain)

    def _before_maps(self, cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
        """The estimator's own scores, and those that the maps take."""
        score = partial(self._score, self._members[0])
        own = score(cohort.frame)
        return own, repair.averaged(cohort, score, own, self.shares_, self._draws) if self._draws else own

    def _score(self, member: Member, X: Frame | Record) -> np.ndarray:
        scores = self._ask(member, self._select(X))
        if not np.isfinite(scores).all():
            raise FairtwinError(
                "The estimator gave a missing or infinite score to a person or a twin, which cannot be "
                "repaired. Use one that takes every value in the table, missing cells included."
            )
        return scores.astype(np.float64, copy=False)

    def _ends(self, X: Frame | Record) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores at strengths 0 and 1, and each row's group."""
        if isinstance(X, Mapping) and not self._draws:
            groups = np.array([fitted_of(self.adapter_).schema.read_record(X, outcome=False)[1]])
            own = scores = self._score(self._members[0], X)
        else:
            table = self._one_row(X, list(X)) if isinstance(X, Mapping) else to_pandas(X)
            cohort = read_cohort(self.adapter_, without(table, self.adapter_.outcome), by_id=False)
            (own, scores), groups = self._before_maps(cohort), cohort.groups
        return own, repair.mapped(self._maps, scores, groups, soft=self._soft()), groups

    def _scores(self, X: Frame | Record) -> np.ndarray:
        self._require_fitted()
        strength = self.strength
        if not STRENGTH.accepts(strength):
            raise STRENGTH.refusal(strength)
        own, repaired, _ = self._ends(X)
        return repaired if strength == 1 else own + strength * (repaired - own)
