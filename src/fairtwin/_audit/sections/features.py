"""Each feature's part of the gap that twins remove from a model's decisions: its Shapley value.

People take their twins' values one feature after another, each in an order of their own, and a feature is
credited with what its step changes. Every order is also run backwards, which makes pairs of features exact.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from fairtwin._adaptation.cohort import STRATA, Cohort
from fairtwin._adaptation.refitting import resampled
from fairtwin._audit.expected import stacked_twins
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError
from fairtwin._stats.estimates import UPPER_TAIL, Estimate, Figure
from fairtwin._stats.resampling import margin
from fairtwin._table.frames import Frame
from fairtwin._table.schema import Values

Judge = Callable[[Frame], np.ndarray]  # Whether each row is selected, and its score: (2, rows).

_ANSWERS, _ANSWERS_FOR_A_REFIT = 400_000, 30_000  # Rows to ask the model about.
_FEWEST_PEOPLE = 200
_CELLS_AT_ONCE = 4_000_000


def feature_parts(
    study: Study, judge: Judge, columns: list[str], own: np.ndarray, twins: np.ndarray
) -> list[dict[str, Any]] | None:
    """`own` are the judge's answers for the people, and `twins` those expected for their twins.

    None if the model does not judge each row by itself.
    """
    names = [name for name in (*study.plan.protected, *study.adapted) if name in columns]
    ranks = np.argsort(np.argsort(study.cohort.people.keys, kind="stable"))  # Whatever the rows' order.
    people = np.argsort(ranks)[study.other_weights[np.argsort(ranks)] > 0]
    if not names or not len(people):
        return []
    people, draws = _afforded(people, _ANSWERS // len(names))
    try:
        if not np.allclose(judge(study.cohort.take(people).frame), own[:, people]):
            return None
    except FairtwinError:
        return None
    weights, cohort = study.weights[people], study.cohort.take(people)
    steps = _steps(cohort, stacked_twins(cohort, draws), names, judge)
    parts = np.average(steps, axis=2, weights=weights)
    # What a sample of people and draws misses of the whole goes to the features that do most.
    sizes, whole = np.abs(steps).mean(axis=2), np.average(twins - own, axis=1, weights=study.other_weights)
    parts += (whole - parts.sum(axis=0)) * sizes / np.maximum(sizes.sum(axis=0), 1e-300)
    misfit, sampling = _fit_margins(study, people, ranks, names, judge), study.sampling.take(people)

    def estimate(at: tuple[int, int]) -> Estimate:
        drawn = Figure.mean(steps[at], weights).estimate(sampling, sampling.size(weights))
        return Estimate.around(parts[at], np.hypot(drawn.high - drawn.value, misfit[at]))

    entries = [
        {"variable": name, "part": estimate((place, 0)), "score_part": estimate((place, 1))}
        for place, name in enumerate(names)
    ]
    return sorted(entries, key=lambda entry: (-abs(entry["part"].value), entry["variable"]))


def _afforded(people: np.ndarray, rows: int) -> tuple[np.ndarray, int]:
    """Return as many people as these rows allow, and a number of draws for each."""
    people = people[: max(rows // 8, _FEWEST_PEOPLE)]
    return people, int(np.clip(rows // (2 * len(people)), 1, STRATA))


def _steps(cohort: Cohort, twins: Values, names: list[str], judge: Judge) -> np.ndarray:
    """Return each feature's mean step as (features, 2, people), from twins of (draws, people)."""
    draws, size = twins[names[0]].shape
    people = np.tile(np.arange(size), 2 * draws)
    turns = np.random.default_rng(0).random((len(names), draws * size)).argsort(axis=0)
    turns = np.hstack([turns, len(names) - 1 - turns])
    # The model is asked about many stages at once, since a table costs much for each of its columns.
    at_once, answers = max(_CELLS_AT_ONCE // (len(people) * len(cohort.values)), 1), []
    for stages in np.split(np.arange(len(names) + 1), range(at_once, len(names) + 1, at_once)):
        copies = cohort.take(np.tile(people, len(stages)))
        values = {
            name: np.where(
                own < stages[:, None], np.tile(twins[name].ravel(), 2), cohort.values[name][people]
            )
            for name, own in zip(names, turns, strict=True)
        }
        answers.append(judge(copies.decode({name: cells.ravel() for name, cells in values.items()})))
    by_turn = np.diff(np.hstack(answers).reshape(2, -1, len(people)), axis=1)
    steps = np.take_along_axis(by_turn, turns[None], axis=1).swapaxes(0, 1)
    return steps.reshape(len(names), 2, 2 * draws, size).mean(axis=2)


def _fit_margins(
    study: Study, people: np.ndarray, ranks: np.ndarray, names: list[str], judge: Judge
) -> np.ndarray:
    """Return what the error of the twins' fit adds to each interval. A fitted adapter is taken as given."""
    if not study.fitted_here:
        return np.zeros((len(names), 2))
    people, draws = _afforded(people, _ANSWERS_FOR_A_REFIT // len(names))
    cohort, units = (
        study.cohort.take(people),
        ranks if study.sampling.clusters is None else study.sampling.clusters,
    )
    # A half may lack a level and so number the others anew. Only its own cohort can read its twins.
    refits, scale = resampled(study.adapter, study.cohort, study.weights, units, people, lambda half: half)
    whole, *halves = (_steps(one, stacked_twins(one, draws), names, judge) for one in (cohort, *refits))
    errors = [np.average((half - whole) * scale, axis=2, weights=study.weights[people]) for half in halves]
    # Every fit may take a weak effect for none, and look exact. But a part is no surer than the groups' means
    # of what the feature adds, whose spread shows when people swap their values.
    swapped = {name: np.roll(cohort.values[name], name not in study.plan.protected)[None] for name in names}
    sides = study.baseline_weights, study.other_weights
    spread = _steps(cohort, swapped, names, judge).std(axis=2) / np.sqrt(2)
    least = ndtri(UPPER_TAIL) * spread * np.sqrt(sum(1 / study.sampling.size(side) for side in sides))
    return np.fmax(margin(np.reshape(errors, (-1, len(names), 2))), least)
