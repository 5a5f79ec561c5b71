"""Judge from the whole table whether the protected attribute has any effect.

Where it has, a weak effect that the graph names is believed rather than shrunk away, since many small
under-corrections add up to a gap. Where it has none, as when it was randomised, twins hardly move.
"""

import numpy as np

from fairtwin._adaptation.walk import Walk
from fairtwin.learners._conditional import scarcity


def evidence_of_effect(
    walk: Walk, state: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Return, from 0 to 1, how surely the groups differ: in the adapted features, and with the outcome too.

    Only the outcome's own model may use the second, because features must not depend on the outcome.
    """
    # Few rows could not prove an effect of a usual size, so less is asked of them.
    bar = 1.5 - 1.25 * scarcity(groups, weights)

    def score(name: str) -> float:
        test = _levels_test if walk.schema.columns[name].cardinality else _means_test
        statistic, freedom = test(state[:, walk.observed[name]], groups, weights, len(walk.schema.groups))
        if freedom <= 0:
            return 0.0
        spread = 2 / (9 * freedom)  # Wilson and Hilferty's normal score of a chi-square.
        return (np.cbrt(statistic / freedom) - 1 + spread) / np.sqrt(spread)

    def evidence(strongest: float, tests: int) -> float:
        return float(np.clip(strongest - bar - np.sqrt(np.log(max(tests, 1))), 0.0, 1.0) ** 2)

    features, strongest = [name for name in walk.adapted if name != walk.schema.outcome], 0.0
    for name in features:
        strongest = max(strongest, score(name))
        if evidence(strongest, len(features)) == 1:
            return 1.0, 1.0
    without = evidence(strongest, len(features))
    if walk.schema.outcome not in walk.adapted:
        return without, without
    return without, max(without, evidence(score(walk.schema.outcome), len(walk.adapted)))


def _levels_test(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray, n_groups: int
) -> tuple[float, int]:
    """Return Pearson's chi-square of the common levels by group, and its degrees of freedom."""
    cells = np.fmax(values + 1, 0).astype(np.intp)
    table = np.bincount(cells * n_groups + groups, weights, (cells.max() + 1) * n_groups)
    table = table.reshape(-1, n_groups)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    common = expected.sum(axis=1) >= 10
    statistic = ((table - expected) ** 2 / np.maximum(expected, 1.0))[common].sum()
    return statistic, (int(common.sum()) - 1) * (n_groups - 1)


def _means_test(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray, n_groups: int
) -> tuple[float, int]:
    """Return the chi-square of the groups' means, with outliers pulled in, and its degrees of freedom."""
    finite = np.isfinite(values)
    sample = values[finite][:: np.count_nonzero(finite) // 2000 + 1]
    limits = np.quantile(sample, (0.002, 0.998)) if len(sample) else (0.0, 0.0)
    own, values = weights * finite, np.clip(np.where(finite, values, 0.0), *limits)
    values /= max(np.abs(values).max(), 1e-300)
    values -= values @ own / max(own.sum(), 1e-300)
    between = np.bincount(groups, own * values) ** 2 / np.maximum(np.bincount(groups, own), 1e-300)
    return between.sum() * own.sum() / max(own @ values**2, 1e-300), n_groups - 1
