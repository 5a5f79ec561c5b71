"""Dependences in the data that the graph denies.

Put the variables in an order. The graph claims that each is independent of those before it, given its
district among them and that district's parents. Each claim is tested on the residuals of additive
regressions, by the mean of their products (Shah and Peters 2020).
"""

from typing import Any

import networkx as nx
import numpy as np
from scipy.special import ndtr

from fairtwin._audit.study import Study
from fairtwin._stats.design import FREE, Design, Variable, indicators, pooled
from fairtwin._stats.regression import Regression
from fairtwin._stats.terms import Terms

WEAKEST_SHOWN = 0.1
FALSE_ALARMS = 0.01  # The chance of any false finding, over all the tests together.
_MOST_CELLS = 400_000  # Rows times variables. Even so few rows detect the weakest dependence shown.
_MOST_WORK = 3e10  # Multiplications, beyond which the remaining claims are counted as untested.
_LEVELS_GIVEN, _LEVELS_TESTED = 40, 8


def denied_dependences(study: Study) -> dict[str, Any]:
    rows = study.sample(max(2_000, _MOST_CELLS // len(study.before)))
    columns = {name: study.column(name).take(rows) for name in study.before}
    given_terms = {name: column.terms(_LEVELS_GIVEN).toarray() for name, column in columns.items()}
    tested_terms = {name: _tested_terms(column) for name, column in columns.items()}
    tests: list[tuple[dict[str, Any], float]] = []
    untested = work = 0
    for variable, others, given in _claims(study):
        width = 1 + sum(given_terms[name].shape[1] for name in given)
        work += len(rows) * width * (width + sum(tested_terms[name].shape[1] for name in others))
        if work > _MOST_WORK or 2 * width > len(rows):
            untested += len(others)
            continue
        matrix = np.hstack([np.ones((len(rows), 1)), *(given_terms[name] for name in given)])
        basis = Regression(Design(matrix, np.full(width, FREE), [], Terms.of(matrix)), study.weights[rows])
        own = _residuals(tested_terms[variable], basis)
        for other in others:
            strength, chance = _dependence(own, _residuals(tested_terms[other], basis))
            tests.append(({"variables": [other, variable], "given": given, "strength": strength}, chance))
    found = [
        {**test, "allowed_for": _allowed_for(study, test["variables"])}
        for test, chance in tests
        if chance * len(tests) < FALSE_ALARMS and test["strength"] >= WEAKEST_SHOWN
    ]
    return {
        "tested": len(tests),
        "untested": untested,
        "found": sorted(found, key=lambda test: -test["strength"]),
    }


def _claims(study: Study) -> list[tuple[str, list[str], list[str]]]:
    """(variable, the earlier ones it should be independent of, given what), where the table has them all."""
    graph, claims = study.graph, []
    order = list(nx.lexicographical_topological_sort(graph.to_networkx()))
    hidden = nx.Graph(graph.confounded)
    hidden.add_nodes_from(order)
    for place, variable in enumerate(order):
        district = nx.node_connected_component(hidden.subgraph(order[: place + 1]), variable)
        given = district.union(*(graph.parents(member) for member in district))
        others = [name for name in order[:place] if name not in given and name in study.before]
        if others and given <= study.before.keys():
            claims.append((variable, others, sorted(given - {variable})))
    return claims


def _allowed_for(study: Study, pair: list[str]) -> bool:
    """Whether twins keep the dependence, whatever the graph says: among siblings or the background."""
    plan = study.plan
    if not set(pair) <= set(study.features):
        return False
    siblings = study.adapter.siblings == "joint" and all(name in plan.adapted for name in pair)
    return siblings or not any(name in plan.descendants for name in pair)


def _tested_terms(column: Variable) -> np.ndarray:
    if column.nominal:
        return indicators(pooled(column.values, _LEVELS_TESTED + 1)).toarray()[:, :_LEVELS_TESTED]
    return np.nan_to_num(column.percentiles(), nan=0.5)[:, None]


def _residuals(targets: np.ndarray, basis: Regression) -> np.ndarray:
    """Weighted residuals of length one, for the targets that the regression does not explain entirely."""
    residuals = (np.sqrt(basis.weights) * [basis.residuals(target) for target in targets.T]).T
    lengths = np.linalg.norm(residuals, axis=0)
    return residuals[:, lengths > 1e-4] / lengths[lengths > 1e-4]


def _dependence(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The largest partial correlation between two sets of terms, and its corrected p-value."""
    correlations = np.abs(first.T @ second)
    if not correlations.size:
        return 0.0, 1.0
    errors = np.sqrt((first**2).T @ second**2)
    scores = correlations / np.maximum(errors, 1e-12)
    return float(correlations.max()), float(2 * ndtr(-scores.max()) * scores.size)
