"""Each person's twin on average over the discrete draws, so that no figure about a person is luck."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from fairtwin._adaptation.cohort import STRATA, Cohort, draw_count, over_draws
from fairtwin._adaptation.walk import differs
from fairtwin._audit.outcome import Outcome
from fairtwin._audit.study import Study
from fairtwin._stats.clusters import first_of_each
from fairtwin._stats.selection import Answers, Rule
from fairtwin._table.columns import Column
from fairtwin._table.frames import Frame, to_pandas
from fairtwin._table.schema import Values


class Expectation(NamedTuple):
    """For each row. What the audit has no outcome or model for is NaN."""

    draws: int
    outcome: np.ndarray
    score: np.ndarray
    selected: np.ndarray  # The chance that the twin is selected.
    cells: np.ndarray  # How many of the twin's cells differ.
    distance: np.ndarray  # The same, with a number's move counted in standard deviations.

    @classmethod
    def of(
        cls, study: Study, outcome: Outcome | None, rule: Rule | None, ask: Callable[[Frame], Answers] | None
    ) -> Self:
        spreads = {name: _spread(study, name) for name in study.adapted}

        def measure(twins: Values) -> np.ndarray:
            found = np.full((5, len(study.codes)), np.nan)
            if outcome:
                found[0] = outcome.values(twins)
            if rule and ask:
                answers = ask(study.cohort.decode(twins))
                found[1:3] = rule.scores(answers), rule.selected(answers)
            found[3:] = 0
            for name, spread in spreads.items():
                changed = differs(study.before[name], twins[name])
                with np.errstate(invalid="ignore"):
                    move = np.abs(twins[name] - study.before[name]) / spread
                found[3:] += changed, np.where(np.isfinite(move), move, changed)
            return found

        count = draw_count(study.cohort)
        return cls(count, *over_draws(study.cohort, measure, count))


def _spread(study: Study, name: str) -> float:
    values = study.before[name][np.isfinite(study.before[name])]
    return np.nan if study.plan.kinds[name] == "nominal" or not len(values) else values.std() or np.nan


def stacked_twins(cohort: Cohort, count: int = STRATA) -> Values:
    """Return each column of a few people's twins as (draws, people)."""
    draws = list(cohort.stratified_twins(count=count))
    return {name: np.array([twins[name] for twins in draws]) for name in draws[0]}


def on_grid(column: Column, values: np.ndarray) -> np.ndarray:
    """Round to the column's own precision."""
    step, per = column.grid
    return np.rint(values * per / step) * step / per if step else values


def typical_twins(cohort: Cohort, stacked: Values) -> Values:
    """Return a number's mean, to the column's own precision, and otherwise the likeliest value."""
    typical = {}
    for name, draws in stacked.items():
        column, known = cohort.schema.columns[name], np.isfinite(draws)
        agreeing = np.sum([~differs(draws, one) for one in draws], axis=0)
        typical[name] = draws[agreeing.argmax(axis=0), np.arange(draws.shape[1])]
        if not column.discrete:
            mean = np.where(known, draws, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
            varies = np.isfinite(typical[name]) & (agreeing.max(axis=0) < len(draws))
            typical[name] = np.where(varies, on_grid(column, mean), typical[name])
    return typical


def furthest_people(
    study: Study,
    count: int,
    expected: Expectation,
    by: str,
    change: np.ndarray,
    chance: np.ndarray | None = None,
) -> dict[str, Any]:
    """Rank by the `chance` of another decision, by the size of `change`, and by how far the twin is.

    People who are equal in all three come in the order of a hash of their id or cells, not of the file.
    """
    keys = [expected.distance, np.abs(np.nan_to_num(change)), *([] if chance is None else [chance])]
    ranked = np.lexsort([study.cohort.people.keys, *keys])[::-1]
    ranked = ranked[study.other_weights[ranked] > 0]
    rows = first_of_each(ranked, study.clusters.persons)[:count]
    names, listed, id_column = study.adapted, study.cohort.take(rows), study.adapter.id_column
    stacked = stacked_twins(listed, expected.draws)
    people, twins = study.cells.iloc[rows], to_pandas(listed.decode(typical_twins(listed, stacked)))
    chances = {name: differs(listed.values[name], stacked[name]).mean(axis=0) for name in names}
    entries = [
        {
            "row": row,
            "id": None if id_column is None else people[id_column].iloc[n],
            "group": study.names[study.codes[row]],
            "change": change[row],
            "chance": None if chance is None else chance[row],
            "person": {name: people[name].iloc[n] for name in names},
            "twin": {name: twins[name].iloc[n] for name in names},
            "differs": {name: chances[name][n] for name in names},
        }
        for n, row in enumerate(rows)
    ]
    return {"by": by, "rows": entries}
