"""Classifiers and regressors that use the group in training only."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._errors import FairtwinError, Phrase, listing, place, require_choice, warn
from fairtwin._limits import AMPLE_GROUP, FIT_ROWS
from fairtwin._options.commands import FAMILIES, SEARCH
from fairtwin._options.option import as_list, require_named
from fairtwin._prediction.base import Classifying, Predictor, Regressing
from fairtwin._prediction.deciding import favoured
from fairtwin._prediction.fitting import Params
from fairtwin._prediction.members import Inputs, Lesson, Member, Record
from fairtwin._prediction.partitions import lazy_for_dask
from fairtwin._prediction.repair import asks_plain_parity
from fairtwin._prediction.search import FOLDS, Candidate, Part, Search
from fairtwin._prediction.targets import usable_labels
from fairtwin._stats.clusters import Clusters
from fairtwin._stats.strays import stray_inputs
from fairtwin._table.frames import Frame, to_pandas
from fairtwin._table.weights import effective_rows

_Final = Callable[[Part], tuple[Member, np.ndarray]]  # Trains a part on all rows, and scores them.
_FEWEST = 10 * FOLDS  # Rows of each class.
_TILT = 20.0  # The most by which reweighing multiplies or divides a weight.


@dataclass(eq=False, repr=False, kw_only=True)
class BlindPredictor(Predictor):
    """Search for a model that closes a share of the unaccepted gap, and train it on all rows."""

    favourable: Any = None
    selection_rate: float | None = None
    strength: float = 1.0
    families: Sequence[str] | None = None
    cluster: str | None = None
    _OPTIONS = SEARCH

    def _train(
        self, cohort: Cohort, labels: pd.Series, weights: np.ndarray | None, params: Params
    ) -> list[Member]:
        if params:
            raise FairtwinError(f"The search cannot pass on {listing(params)}. Set up the estimator itself.")
        search, trained = self._search(cohort, labels, weights)
        for row in self.strays_:
            warn(f"The search leaves out {place(None, row)}, which has an amount far from all others.")
        return self._adopt(search, search.best(self.strength), trained)

    def _search(self, cohort: Cohort, labels: pd.Series, weights: np.ndarray | None) -> tuple[Search, _Final]:
        """Return the finished search, and what trains one of its parts on all rows."""
        estimator, (order, lots) = _seeded(self._estimator()), self._usable_rows(cohort, labels, weights)
        if self.encode == "auto" and _constrains_by_place(estimator):
            self._encodes = False
        cohort, weights = cohort.take(order), None if weights is None else weights[order]
        table, groups = to_pandas(cohort.frame), cohort.groups
        _, lesson = self._lesson(table, labels.iloc[order], weights, {})
        real, rate = self._settle(lesson)
        clusters = Clusters.of(table, self.cluster, self.adapter_.id_column, groups)
        sample = np.arange(_rows_to_search(groups, real, weights))  # The rows are in random order.
        clusters = Clusters(clusters.column, clusters.sampling.take(sample), clusters.persons[sample])
        folds = (lots[sample] % FOLDS).astype(np.intp)
        if (units := clusters.sampling.clusters) is not None:
            folds = pd.factorize(units)[0] % FOLDS
        self._columns, self._usual = self.features_, _commonest(table[self.features_])

        def taught(part: Part) -> Lesson:
            if part.way == "twins":
                twins = to_pandas(cohort.twin_frame())
                return self._lesson(twins, twins[self.adapter_.outcome], weights, {})[1]
            if part.favour:  # A row of no known group is treated as the baseline's.
                return _favouring(lesson, real, np.take(part.favour, groups.clip(0)), part.way)
            return lesson._replace(inputs=self._held_still(table, part.dropped)) if part.dropped else lesson

        def trained(lesson: Lesson) -> Member:
            try:
                return Member(estimator, self._encodes).fit(lesson)
            except (ValueError, KeyError, TypeError) as error:
                raise FairtwinError(
                    f"The estimator failed on the columns {listing(self._columns)} ({error}). It gets the "
                    "graph's columns, without the protected ones and the outcome."
                ) from error

        def scored(part: Part) -> np.ndarray:
            its, scores = taught(part).take(sample), np.empty(len(folds))
            for held in (folds == fold for fold in range(FOLDS)):
                scores[held] = self._ask(trained(its.take(np.flatnonzero(~held))), its.inputs[held])
            return scores

        @cache
        def final(part: Part) -> tuple[Member, np.ndarray]:
            # Back in the table's order, the plain model is exactly the one that the user would train.
            member = trained((its := taught(part)).take(np.argsort(order)))
            return member, self._ask(member, its.take(sample).inputs)

        count, parity = len(self.adapter_.groups_), asks_plain_parity(cohort, self.features_)
        rows = real[sample], groups[sample], None if weights is None else weights[sample]
        search = Search(scored, *rows, folds, clusters, rate, count, parity, len(real))
        self.families_ = [one for one in FAMILIES if self.families is None or one in as_list(self.families)]
        droppable = {
            name: _bands(cohort, name)[sample]
            for name in self.features_
            if name in self.adapter_.plan_.adapted
        }
        search.run(self.families_, droppable, len(self.features_) - 1)
        return search, final

    def _usable_rows(self, cohort: Cohort, labels: pd.Series, weights: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rows to search on, in the order of a hash of each, which no other row or column order sways."""
        usable = usable_labels(self.adapter_, labels)[0] & (weights is None or weights > 0)
        cells = pd.Series(sum(map(pd.util.hash_array, cohort.values.values())))
        lots = pd.util.hash_array(cells.to_numpy() + cells.groupby(cells).cumcount().to_numpy(np.uint64))
        order = np.argsort(lots)
        order, columns = order[usable[order]], cohort.schema.columns
        # One mistyped amount would decide the whole search.
        strays = stray_inputs((cohort.values[n][order] for n in columns if not columns[n].levels), len(order))
        self.strays_ = sorted(order[strays].tolist())
        return order[~strays], lots[order[~strays]]

    def _settle(self, lesson: Lesson) -> tuple[np.ndarray, float | None]:
        """Note which side is favourable. Return the outcomes turned that way, and the selection rate."""
        classes, rate = getattr(self, "classes_", None), self.selection_rate
        if classes is None:
            self._side = 1 if rate is None else favoured(None, self.favourable, self.adapter_.outcome)
            self.favourable_ = rate and ("low", "high")[self._side]
            real = lesson.labels * (1.0 if self._side else -1.0)
        elif len(classes) > 2:
            raise FairtwinError(f"The outcome has the classes {listing(classes.tolist())}. Recode it to two.")
        else:
            self._side = favoured(classes, self.favourable, self.adapter_.outcome)
            self.favourable_ = classes.tolist()[self._side]
            real = lesson.labels == self.favourable_
            rate = rate or float(np.average(real, weights=lesson.weights))
        if (fewest := len(real) if classes is None else min(real.sum(), (~real).sum())) < _FEWEST:
            what = "with a label" if classes is None else "of each class"
            raise FairtwinError(f"The search needs {_FEWEST} rows {what}, and has {fewest}. Add rows.")
        return real, rate

    def _adopt(self, search: Search, chosen: Candidate, trained: _Final) -> list[Member]:
        self.family_, self.closed_ = chosen.family, float(chosen.closed)
        self.dropped_ = [name for part in chosen.parts for name in part.dropped]
        self._usual = self._usual[self.dropped_].reset_index(drop=True)
        self.features_ = [name for name in self._columns if name not in self.dropped_]
        self.feature_names_in_, self.n_features_in_ = np.array(self.features_, object), len(self.features_)
        self.weights_, self._offset = np.array([*chosen.parts.values()]), float(search.offset(chosen.parts))
        scores, self._line = search.scores(chosen.parts), None
        if search.classifies and len(chosen.parts) > 1:  # Platt's scaling makes the sum a probability again.
            fit = LogisticRegression().fit(_log_odds(scores)[:, None], search.real, search.weights)
            self._line = [max(float(fit.coef_[0, 0]), 1e-3), float(fit.intercept_[0])]
        members, seen = zip(*map(trained, chosen.parts), strict=True)
        own = (self.weights_[:, None] * seen).sum(axis=0) + self._offset
        self.threshold_ = search.rate and float(self._linked(search.final_cut(scores, own)))
        return list(members)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_usual" in state:  # As Feather, since skops cannot store every kind of cell.
            self._usual.to_feather(file := io.BytesIO())
            state["_usual"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_usual" in state:
            self._usual = pd.read_feather(io.BytesIO(state["_usual"]))

    def _keep(self, members: list[Member]) -> None:
        self._members, self.estimators_ = members, [member.estimator for member in members]

    def _estimator(self) -> Any:
        # The features say little of the group, so a correction that never stops learns it by heart.
        return self._DEFAULT(early_stopping=True) if self.estimator is None else self.estimator

    def _check_options(self) -> None:
        if isinstance(self.estimator, FrozenEstimator):
            raise FairtwinError("The search trains copies of the estimator. Give it without FrozenEstimator.")
        super()._check_options()
        for family in as_list(self.families):
            require_choice("families", family, FAMILIES)
        if self.selection_rate in (0, 1):
            raise FairtwinError(Phrase("{selection_rate} must be a share above 0 and below 1."))
        if is_classifier(self) and not hasattr(self._estimator(), "predict_proba"):
            raise FairtwinError("The estimator gives no probabilities. Wrap it in CalibratedClassifierCV.")

    def _choose_features(
        self, adapter: FairAdapter, table: pd.DataFrame, labels: pd.Series, weights: Any
    ) -> list[str]:
        require_named(as_list(self.cluster), list(table.columns))
        if is_classifier(self) and labels.nunique() == 2:  # Ask before the long work.
            favoured(np.array(sorted(labels.dropna().unique(), key=str)), self.favourable, adapter.outcome)
        unseen = {*as_list(adapter.protected), adapter.id_column}
        features = [n for n in super()._choose_features(adapter, table, labels, weights) if n not in unseen]
        if not features:
            raise FairtwinError("The graph has only the group and the outcome. Add the model's features.")
        return features

    def _unadapted(self) -> dict[str, Any]:
        return {}

    def _held_still(self, X: Frame | Record, dropped: Sequence[str]) -> Inputs:
        """A dropped feature stays as a constant, since the estimator may know its name or place."""
        if isinstance(X, Mapping):
            return self._select({**X, **{name: self._usual[name].iloc[0] for name in dropped}}, self._columns)
        still = {name: self._usual[name].array.repeat(len(X)) for name in dropped}
        return self._select(to_pandas(X).assign(**still), self._columns)

    def _ask(self, member: Member, inputs: Inputs) -> np.ndarray:
        if is_classifier(self):
            return member.by_class("predict_proba", inputs, self.classes_)[:, self._side]
        return member.numbers(inputs) * (1.0 if self._side else -1.0)

    def _linked(self, scores: Any) -> np.ndarray:
        if self._line:
            return expit(self._line[0] * _log_odds(scores) + self._line[1])
        return scores if self._side or is_classifier(self) else -scores

    def _scores(self, X: Frame | Record) -> np.ndarray:
        self._require_fitted()
        inputs = self._held_still(X, self.dropped_)
        parts = (
            weight * self._ask(one, inputs) for weight, one in zip(self.weights_, self._members, strict=True)
        )
        return self._linked(sum(parts) + self._offset)


class BlindClassifier(Classifying, BlindPredictor):
    """A classifier that needs no protected column, and closes a gap that the graph does not accept.

    `alternatives` returns these, with a report on the search. `fit` searches anew, and needs the group.

    Parameters
    ----------
    adapter, estimator, favourable, selection_rate, strength, families, cluster
        As in `alternatives`.
    extra_columns, encode
        As in `FairClassifier`.

    Attributes
    ----------
    family_ : {"plain", "dropping", "reweighing", "correction"}
    features_, dropped_ : list of str
        The columns that it needs, and those that it does without.
    closed_ : float
        The share of the unaccepted gap that it closed, on the rows that chose it.
    threshold_ : float
        The probability of the favourable class from which `predict` gives it: the selection rate's.
    strays_ : list of int
        The positions of any rows left out for an amount that is far from all others.
    estimators_, weights_
        The fitted copies of the estimator, and their weights in the score.

    Examples
    --------
    >>> from fairtwin.datasets import make_hiring
    >>> data = make_hiring(600)
    >>> model = BlindClassifier(data.adapter(), favourable=1, families=["correction"]).fit(data.table)
    >>> model.predict_proba(data.table.drop(columns="sex")).shape
    (600, 2)
    """

    @lazy_for_dask
    def predict(self, X: Frame | Record) -> Any:
        """Return the favourable class where its probability reaches `threshold_`, and else the other."""
        return self._predict(X, 0)

    @lazy_for_dask
    def predict_proba(self, X: Frame | Record) -> Any:
        """Return the probability of each of `classes_`."""
        return self._probabilities(X, 0)

    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        selected = self._scores(X) >= self.threshold_
        return self.classes_[np.where(selected, self._side, 1 - self._side)]

    def _probabilities(self, X: Frame, draw: int) -> np.ndarray:
        scores = self._scores(X)
        return np.column_stack([1 - scores, scores] if self._side else [scores, 1 - scores])


class BlindRegressor(Regressing, BlindPredictor):
    """A regressor that needs no protected column. Its parameters and attributes are `BlindClassifier`'s.

    It closes the gap in mean prediction or, given a selection rate, in the share that reaches `threshold_`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from fairtwin.datasets import make_pay
    >>> data = make_pay()
    >>> BlindRegressor(data.adapter(), Ridge()).fit(data.table).predict(data.table.drop(columns="sex")).shape
    (400,)
    """

    @lazy_for_dask
    def predict(self, X: Frame | Record) -> Any:
        """Return the prediction for a table, a record or a Dask frame."""
        return self._predict(X, 0)

    def _predict(self, X: Frame, draw: int) -> np.ndarray:
        return self._scores(X)


def searched(
    model: BlindPredictor, table: Frame, sample_weight: Any
) -> tuple[Search, Callable[[float], Any]]:
    """Return the model's search, and a function from a strength to a fitted copy of the model."""
    search, trained = model._search(*model._read(table, None, sample_weight, {}))

    def at(strength: float) -> BlindPredictor:
        fitted = object.__new__(type(model))
        fitted.__dict__.update(model.__dict__, strength=strength)
        fitted._check_options()
        fitted._keep(fitted._adopt(search, search.best(strength), trained))
        return fitted

    return search, at


def _rows_to_search(groups: np.ndarray, real: np.ndarray, weights: np.ndarray | None) -> int:
    """Where every group and class is large, a sample tells as much as all the rows."""
    sides = [groups == group for group in np.unique(groups[groups >= 0])]
    sides += [real, ~real] if real.dtype == bool else []
    fewest = min(effective_rows(side * (1.0 if weights is None else weights)) for side in sides)
    return min(len(real), max(FIT_ROWS, int(len(real) * AMPLE_GROUP / fewest)))


def _favouring(lesson: Lesson, real: np.ndarray, favour: np.ndarray, way: str) -> Lesson:
    """Return a lesson whose estimator scores the favoured rows higher than the plain one does."""
    if way == "correction":  # It learns the group, in the terms of a bad and a good outcome.
        halves = lesson.labels[real <= real.mean()], lesson.labels[real > real.mean()]
        bad, good = (half[:1] if real.dtype == bool else half.mean() for half in halves)
        return lesson._replace(labels=np.where(favour, good, bad))
    ranks = pd.Series(real).rank().to_numpy()
    goodness = 2 * (ranks - ranks.min()) / np.ptp(ranks) - 1
    tilts = _TILT ** (goodness * (2 * favour - 1))
    return lesson._replace(weights=tilts if lesson.weights is None else tilts * lesson.weights)


def _seeded(estimator: Any) -> Any:
    params = estimator.get_params()
    unset = [key for key in params if key.endswith("random_state") and params[key] is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, 0))


def _constrains_by_place(estimator: Any) -> bool:
    """Say whether it has monotone constraints that encoding, which adds columns, would put out of place."""
    given = (
        value for key, value in estimator.get_params().items() if "monoton" in key and "method" not in key
    )
    return any(isinstance(value, str | list | tuple | np.ndarray) for value in given)


def _bands(cohort: Cohort, name: str) -> np.ndarray:
    """Number a column's levels, or the tenths of its values."""
    values = pd.Series(cohort.values[name])
    if not cohort.schema.columns[name].levels:
        values = np.ceil(10 * values.rank(pct=True))
    return pd.factorize(values, use_na_sentinel=False)[0]


def _commonest(table: pd.DataFrame) -> pd.DataFrame:
    """Return one row, with each column's commonest cell in its own dtype."""
    codes = {name: pd.factorize(cells)[0] for name, cells in table.items()}
    places = {name: np.argmax((one >= 0) * np.bincount(one + 1)[one + 1]) for name, one in codes.items()}
    return pd.DataFrame({name: table[name].array[at : at + 1].copy() for name, at in places.items()})


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(np.clip(chances, 1e-9, 1 - 1e-9))
