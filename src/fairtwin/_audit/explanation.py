"""One person and their twin, variable by variable."""

from collections.abc import Callable, Mapping
from copy import copy
from numbers import Integral
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from fairtwin._adaptation.cohort import STRATA, Cohort
from fairtwin._adaptation.refitting import resampled
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._adaptation.walk import differs
from fairtwin._audit.expected import on_grid, stacked_twins, typical_twins
from fairtwin._audit.scoring import ask, model_columns, rule_for
from fairtwin._audit.study import Study, require_adapter
from fairtwin._errors import FairtwinError
from fairtwin._graph.described import roles
from fairtwin._options.commands import EXPLAIN
from fairtwin._options.option import as_list, checked
from fairtwin._prediction.base import Predictor, unadapted
from fairtwin._prediction.blind import BlindPredictor
from fairtwin._reports.document import plain
from fairtwin._stats.clusters import first_of_each
from fairtwin._stats.comparators import nearest
from fairtwin._stats.design import combined
from fairtwin._stats.resampling import margin
from fairtwin._stats.selection import Rule
from fairtwin._table.frames import Frame, column_names, in_library_of, take_rows, to_pandas
from fairtwin._table.labels import label
from fairtwin._table.selection import without

Bounds = Callable[[Callable[[Cohort], np.ndarray]], tuple[np.ndarray, np.ndarray]]


def explain(
    adapter: Any,
    X: Frame | Mapping[str, Any],
    *,
    id: Any = None,
    row: int | None = None,
    model: Any = None,
    favourable: Any = None,
    sample_weight: Any = None,
    similar: int = 3,
    cluster: str | None = None,
) -> pd.DataFrame:
    """Follow one person along the graph to their twin, and a model's score with them.

    Parameters
    ----------
    adapter : FairAdapter, or a fitted fair or repaired model
        As in `audit`: if an adapter is not fitted, a copy is fitted on `X`. A fair or repaired model is
        explained by its own adapter and the scores of its estimator. If its answer is not the twin's score,
        a last row leads to that answer. It may be inside a ``FixedThresholdClassifier``.
    X : table or dict
        A table that holds the person or, with a fitted adapter, their record alone.
    id : optional
        The person's value in the adapter's `id_column`.
    row : int, optional
        Or their position in the table, from 0. A single record needs neither.
    model : fitted model, pipeline or function, optional
    favourable : level, optional
        For a classifier, the class whose probability is the score. By default, the last.
    sample_weight : array or str, optional
        Survey weights, for fitting.
    similar : int
        How many of the most similar people of the baseline to show.
    cluster : str, optional
        As in `audit`.

    Returns
    -------
    pandas.DataFrame
        One row for each variable, in the order of adaptation: `variable`, `role`, `value`, `quantile` (among
        people of the same group with the same causes) and `twin`. With a model, also `score_before`,
        `score_after` and `change`, as that variable takes the twin's value after all those above it have.
        The changes sum to the twin's score less the person's. A model inside a ``FixedThresholdClassifier``
        also has the `decision` that each `score_after` would get.

        That twin is one draw. Over all draws, `expected` is its mean or likeliest level, `chance` how often
        it differs from the person, and `low` and `high` its 95% interval. With a model, `expected_change`
        is the mean change, and `score_low` and `score_high` bound `score_after`. Unless the adapter was
        fitted beforehand, the intervals include the error of the fit.

        `similar_1`, `similar_2` and so on hold real people's values, and `attrs["similar"]` their `row`,
        `id` and `distance`.

    Examples
    --------
    >>> from fairtwin.datasets import make_pay
    >>> data = make_pay(300)
    >>> steps = explain(data.adapter(), data.table, id=7, model=lambda rows: 100 * (rows["sex"] == "Male"))
    >>> list(steps.columns[:8])
    ['variable', 'role', 'value', 'quantile', 'twin', 'score_before', 'score_after', 'change']
    """
    if isinstance(X, Mapping):
        X = pd.DataFrame([X])
    checked(EXPLAIN, locals(), column_names(X))
    adapter, cut = _unwrapped(adapter)
    if model is not None:
        model, cut = _unwrapped(model)
    favourable = getattr(cut, "pos_label", None) if favourable is None else favourable
    if isinstance(adapter, Predictor):
        if model is not None:
            raise FairtwinError("The first argument is a model already. Leave model out.")
        model, adapter = adapter, unadapted(adapter).adapter_
    require_adapter(adapter)
    whole = None
    # A model that is fair to the same attribute would adapt each step a second time.
    if isinstance(model, Predictor) and _protected(unadapted(model).adapter_) == _protected(adapter):
        whole, model, adapter = model, unadapted(model), model.adapter_
        X = without(X, adapter.outcome)
    if len(X) == 1 and not hasattr(adapter, "plan_"):
        raise FairtwinError(
            "One record is too little to fit on. Fit the adapter first, or pass the whole table."
        )
    place = _find(to_pandas(X), adapter.id_column, id, row)
    # The whole table is read, because without an id a row's draws depend on the identical rows before it.
    study = Study(adapter, X, None if hasattr(adapter, "plan_") else sample_weight, cluster)
    if study.fitted_here:
        study.require_both_sides()
    score = None if model is None else _scorer(model, favourable, study, sample_weight)
    if score is not None:  # Refuse a bad model or class before the fit. Some models squeeze a lone row.
        score(take_rows(X, np.array([place, place])), "copies of the person")
    alone, bounds = study.cohort.take(np.array([place])), _bounds(study, place)
    person, twin, ranks = to_pandas(alone.frame), to_pandas(alone.twin_frame()), alone.quantiles()
    steps = pd.DataFrame([entry for entry in _in_order(study) if entry["variable"] in study.cells.columns])
    names = steps["variable"].tolist()
    steps["value"] = _column(person, names)
    steps["quantile"] = [float(ranks[name][0]) if name in ranks else np.nan for name in names]
    steps["twin"] = _column(twin, names)

    def stages_to(twins: pd.DataFrame) -> Frame:
        stages = _stages(person, twins, names)
        return stages if X is study.cells else in_library_of(X, stages)

    def path(twins: pd.DataFrame) -> np.ndarray:
        """Each twin's scores, as (twins, steps + 1)."""
        assert score is not None
        return score(stages_to(twins), "steps from person to twin").reshape(len(twins), -1)

    def decisions(inner: Any, rows: Frame) -> np.ndarray:
        decider = copy(cut)
        decider.estimator_ = inner
        return ask(decider, rows, model_columns(inner, study.table, adapter, sample_weight), "person").values

    if score is not None:
        (scores,) = path(twin)
        steps = steps.assign(score_before=scores[:-1], score_after=scores[1:], change=np.diff(scores))
        if cut is not None:
            steps["decision"] = pd.Series(decisions(model, stages_to(twin))[1:], dtype=object)
    steps = steps.assign(**_over_draws(alone, bounds, names))
    if score is not None:
        drawn, (low, high) = bounds(lambda one: path(_all_twins(one)))
        steps = steps.assign(
            expected_change=np.diff(drawn.mean(axis=0)), score_low=low[1:], score_high=high[1:]
        )
    found = _most_similar(study, place, int(similar))
    for number, one in enumerate(found, start=1):
        steps[f"similar_{number}"] = _column(study.cells.iloc[[one["row"]]], names)
    if whole is not None and not isinstance(whole, BlindPredictor):
        asked = X if adapter.id_column is None and not hasattr(whole, "guarantee") else alone.frame
        answer = _scorer(whole, favourable, study, sample_weight)(asked, "person")[place % len(asked)]
        if not np.isclose(answer, scores[-1], rtol=1e-9, atol=0):
            last = {"variable": "repair" if hasattr(whole, "guarantee") else "other draws", "role": "model"}
            last |= {"score_before": scores[-1], "score_after": answer, "change": answer - scores[-1]}
            if cut is not None:
                last["decision"] = decisions(whole, asked)[place % len(asked)]
            steps.loc[len(steps)] = last | {"expected_change": answer - drawn[:, -1].mean()}
    steps.attrs["similar"] = plain(found)
    return steps


def _unwrapped(model: Any) -> tuple[Any, Any]:
    """Return a model without the threshold around it, and that wrapper if there is one."""
    if not isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return model, None
    inner = getattr(model, "estimator_", model.estimator)
    return inner.estimator if isinstance(inner, FrozenEstimator) else inner, model


def _most_similar(study: Study, place: int, count: int) -> list[dict[str, Any]]:
    """One row for each person. Another level counts as far as the whole range of a number."""
    persons = study.clusters.persons
    size = len(study.codes)
    columns = [study.column(name) for name in study.features]
    levels = [column.values for column in columns if column.nominal]
    candidates = np.argsort(study.cohort.people.keys, kind="stable")
    candidates = candidates[(study.codes[candidates] == 0) & (persons[candidates] != persons[place])]
    if not count or not len(candidates):
        return []
    (rows,), (distances,) = nearest(
        [column for column in columns if not column.nominal],
        combined(levels, size),
        study.before.get(study.plan.outcome or "", np.zeros(size)),
        np.array([place]),
        candidates,
        min(count * np.bincount(persons).max(), len(candidates)),
        sum((differs(values, values[place]) for values in levels), np.zeros(size)),
    )
    ids = study.cells[study.adapter.id_column].tolist() if study.adapter.id_column else [None] * size
    apart = dict(zip(rows, np.minimum(distances / max(len(columns), 1), 1), strict=True))
    return [{"row": at, "id": ids[at], "distance": apart[at]} for at in first_of_each(rows, persons)[:count]]


def _column(row: pd.DataFrame, names: list[str]) -> pd.Series:
    return pd.Series([row[name].tolist()[0] for name in names], dtype=object)


def _all_twins(alone: Cohort) -> pd.DataFrame:
    twins = {name: draws.ravel() for name, draws in stacked_twins(alone).items()}
    return to_pandas(alone.take(np.zeros(STRATA, int)).decode(twins))


def _bounds(study: Study, place: int) -> Bounds:
    """Return what finds some figures under each draw, and their range, widened by the fit's error."""
    people, refits, scale = np.array([place]), list[Cohort](), np.zeros(1)
    if study.fitted_here and study.codes[place] > 0:
        ranks, clusters = np.argsort(np.argsort(study.cohort.people.keys)), study.sampling.clusters
        units = ranks if clusters is None else clusters
        refits, scale = resampled(
            study.adapter, study.cohort, study.weights, units, people, lambda read: read
        )

    def bounds(measure: Callable[[Cohort], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        drawn = measure(study.cohort.take(people))
        whole, *means = (pd.DataFrame(one).mean().to_numpy() for one in (drawn, *map(measure, refits)))
        reach = np.nan_to_num(
            margin(np.nan_to_num(np.reshape(means, (len(means), len(whole))) - whole) * scale)
        )
        return drawn, np.array([np.fmin.reduce(drawn) - reach, np.fmax.reduce(drawn) + reach])

    return bounds


def _over_draws(alone: Cohort, bounds: Bounds, names: list[str]) -> dict[str, Any]:
    columns, stacked = alone.schema.columns, stacked_twins(alone)
    ordered = [name for name in alone.fitted.plan.adapted if name in names and not columns[name].cardinality]

    def measure(one: Cohort) -> np.ndarray:
        twins = stacked_twins(one)
        return np.array([twins[name][:, 0] for name in ordered]).reshape(-1, STRATA).T

    found = {"expected": _column(to_pandas(alone.decode(typical_twins(alone, stacked))), names)}
    for end, values in zip(("low", "high"), bounds(measure)[1], strict=True):
        ends = {
            name: np.clip(on_grid(columns[name], np.array([value])), *columns[name].limits)
            for name, value in zip(ordered, values, strict=True)
            if value != alone.values[name][0] and np.isfinite(value)
        }
        found[end] = _column(to_pandas(alone.decode(ends)), names).where(np.isin(names, ordered), None)
    return found | {
        "chance": [
            differs(alone.values[name], stacked[name]).mean() if name in stacked else 0.0 for name in names
        ]
    }


def _protected(adapter: FairAdapter) -> set[str]:
    return set(as_list(adapter.protected))


def _scorer(
    model: Any, favourable: Any, study: Study, sample_weight: Any
) -> Callable[[Frame, str], np.ndarray]:
    """Return a function from rows, and what to call them in an error, to the model's scores."""
    columns = model_columns(model, study.table, study.adapter, sample_weight)

    def score(rows: Frame, what: str) -> np.ndarray:
        answers = ask(model, rows, columns, what)
        if answers.numeric and answers.classes is None:
            return answers.values.astype(float)
        # One person may never get the favourable decision, so it cannot be looked for among their answers.
        if answers.classes is None and favourable is not None:
            return Rule(label(favourable)).scores(answers)
        return rule_for(answers, np.ones(len(rows)), study.outcome_levels, favourable).scores(answers)

    return score


def _find(cells: pd.DataFrame, id_column: str | None, wanted: Any, row: Any) -> int:
    if wanted is None and row is None and len(cells) == 1:
        return 0
    if (wanted is None) == (row is None):
        raise FairtwinError(f"Say which of the {len(cells):,} rows to explain, with either id or row.")
    if wanted is None:
        if not isinstance(row, Integral) or not 0 <= int(row) < len(cells):
            raise FairtwinError(f"row must be a position from 0 to {len(cells) - 1:,}, not {row!r}.")
        return int(row)
    if id_column not in cells.columns:
        raise FairtwinError(
            "An id needs the adapter's id_column, and that column in the table. Or give a row."
        )
    matches = np.flatnonzero([label(value) == label(wanted) for value in cells[id_column]])
    if len(matches) != 1:
        raise FairtwinError(
            f"{len(matches):,} rows have {wanted!r} in {id_column!r}. Give one person's id, or a row."
        )
    return int(matches[0])


def _in_order(study: Study) -> list[dict[str, str]]:
    """The graph's causal order, with the adapted variables in the plan's order among themselves."""
    plan, graph = study.plan, study.graph
    entries = roles(graph, plan)["variables"]
    by_name = {entry["variable"]: entry for entry in entries}
    order: dict[str, None] = {}
    directed = graph.to_networkx()
    for name in (
        *plan.protected,
        *(n for n in by_name if n not in plan.descendants and n != plan.outcome),
        *plan.adapted,
    ):
        causes = nx.ancestors(directed, name)
        order |= dict.fromkeys([*(other for other in by_name if other in causes), name])
    return [by_name[name] for name in {**order, **by_name}]


def _stages(person: pd.DataFrame, twins: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """For each twin: the person, then a row for each variable, which with all before it is the twin's."""
    both = pd.concat([person, twins], ignore_index=True)
    twin, stage = np.divmod(np.arange(len(twins) * (len(names) + 1)), len(names) + 1)
    stages = both.iloc[np.zeros(len(twin), int)].reset_index(drop=True)
    for step, name in enumerate(names, start=1):
        stages[name] = both[name].iloc[(twin + 1) * (stage >= step)].reset_index(drop=True)
    return stages
