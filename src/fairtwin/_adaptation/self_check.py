"""A last guard: do twins still differ from the baseline, in the combination that predicts the outcome?"""

import numpy as np

from fairtwin._adaptation.modelling import outcome_scores
from fairtwin._adaptation.sampling import some_rows
from fairtwin._adaptation.walk import People, Walk
from fairtwin._errors import listing, warn
from fairtwin._graph.roles import Roles
from fairtwin.learners._conditional import Problem, Rows, Shape
from fairtwin.learners._engine.base import first_regression
from fairtwin.learners._engine.features import Inputs

_ROWS = 3000  # These show a gap of an eighth of a standard deviation.
_Z = 3.5  # Chance passes this in one fit of 2,000.


def _checked(walk: Walk, roles: Roles) -> tuple[list[str], list[str]]:
    """Return the features whose twins should be like the baseline's rows, and the columns to compare them at.

    Where an accepted path leaves a moving variable, or hidden causes join a column to one that stays, a
    difference may be the graph's own.
    """
    names: list[str] = []
    given: set[str] = set()
    for step in (one.step for one in walk.mechanisms if one.step.moves):
        clear = not any(
            name in roles.changed or roles.ancestors[name] & {*walk.adapted} for name in step.observed
        )
        if (
            clear
            and not step.ranks
            and {*step.twins} <= {*names, *roles.protected}
            and step.variable != roles.outcome
        ):
            names.append(step.variable)
            given.update(step.observed)
    return names, sorted(given, key=walk.observed.__getitem__)


def warn_of_gap_left(walk: Walk, roles: Roles, people: People, rows: np.ndarray, weights: np.ndarray) -> None:
    """Warn of a gap that the graph does not accept and that chance cannot explain."""
    schema, (names, given) = walk.schema, _checked(walk, roles)
    if not names or roles.outcome is None or schema.columns[roles.outcome].cardinality > 2:
        return
    values = {name: column[rows] for name, column in people.values.items()}
    rows = rows[some_rows(schema, values, np.minimum(people.groups[rows], 1), _ROWS)]
    sides, weights = np.minimum(people.groups[rows], 1), weights[rows] / weights[rows].mean()
    if min(np.bincount(sides, minlength=2)) < 30:
        return
    state, moved = walk.state(people, rows)[0], rows[sides == 1]
    outcome = outcome_scores(state[:, walk.observed[roles.outcome]], sides)
    twins = state[sides == 1]
    features = {name: people.values[name] for name in schema.features}
    walk.advance(twins, {}, People(features, *(part[moved] for part in people[1:])), 0)
    seen = state[:, [walk.observed[name] for name in names]]
    adapted = seen.copy()
    adapted[sides == 1] = twins[:, [walk.twins[name] for name in names]]
    for at, name in enumerate(names):
        if levels := schema.columns[name].cardinality:  # A level stands for its mean outcome.
            codes, new = (
                np.nan_to_num(table[:, at], nan=levels).astype(np.intp) for table in (seen, adapted)
            )
            means = np.bincount(codes, outcome, levels + 1) / (np.bincount(codes, minlength=levels + 1) + 20)
            seen[:, at], adapted[:, at] = means[codes], means[new]
    ordered, known = np.sort(np.where(np.isfinite(seen), seen, np.nan), axis=0), np.isfinite(seen).sum(axis=0)
    low, middle, high = np.nan_to_num(
        np.take_along_axis(ordered, np.outer([0.01, 0.5, 0.99], known).astype(int), 0)
    )
    seen, adapted = (
        np.clip(np.where(np.isnan(one), middle, one), low, high) - middle for one in (seen, adapted)
    )
    seen -= np.array([seen[sides == side].mean(axis=0) for side in (0, 1)])[sides]
    gram = seen.T @ seen
    adapted *= np.linalg.solve(gram + np.diag(0.1 * gram.diagonal() + 1e-300), seen.T @ outcome)

    shape = Shape(tuple(schema.columns[name].cardinality for name in given), 1, 0)
    X = state.take([walk.observed[name] for name in given], axis=1)
    problem = Problem(shape, Rows(X, 0 * sides, 0 * sides), outcome, weights, False, 0)
    unexplained = first_regression(problem, Inputs(problem)).residuals
    contrast, scores = weights * unexplained(sides * 1.0), adapted.sum(axis=1)
    parts, left = contrast @ adapted, unexplained(scores)
    # Taking out the jobs' means makes residuals too small, by about as much as it makes the contrast.
    error = np.linalg.norm(contrast * left)
    error *= np.sqrt(max(sides.var() * weights.sum() / (contrast @ sides + 1e-9), 1.0))
    if abs(gap := contrast @ left) > _Z * error + 1e-9:
        largest = [names[at] for at in np.argsort(-parts * np.sign(gap)) if parts[at] * gap > 0]
        warn(
            f"Twins still differ from the baseline in what predicts {roles.outcome!r}, by "
            f"{abs(gap) / (contrast @ sides) / scores.std():.2f} standard deviations. Most of it lies in "
            f"{listing(largest, 5)}.",
            "Check that the graph has an edge from the protected attribute to each of these, or try another "
            "learner. A model on these twins will keep part of the gap.",
        )
