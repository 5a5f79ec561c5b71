"""How twins repair a model's scores. Scores are (rows, outputs) arrays, and π is each group's share.
`soft` says that they are probabilities.

Group:  Σ_g π_g Q_{a→g}(u), where u is the score's rank in the person's group a, and Q_{a→g} is the quantile
        function of the scores of a's twins in g's world.
Person: the mean over fixed draws of h = Σ_g π_g score(the person's twin in g's world). Parity holds for h,
        but its mean is narrower, and more so in some groups. A rising map gives each group the spread of h
        back. Where twins need no draws, that map moves nothing.

With several classes, each class has a map of its own, and probabilities are mapped as centred logarithms.
That does not settle which class wins, so each group's maps then move by constants until the classes win at
the rates that the twins ask for.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import softmax

from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.draws import fold_in
from fairtwin._prediction.score_maps import Blend, Quantiles, Sample, shifted
from fairtwin._table.frames import Frame

Scorer = Callable[[Frame], np.ndarray]
Parts = Sequence[tuple[Cohort, Scorer]]  # Training rows, each part with a scorer that has not seen it.
Maps = list[list[np.ndarray]]  # For each group and output.

_TWINS_FOR_MAPS = 500_000  # The twins to score for all maps together, if a few draws a row give that many.
_MOST_DRAWS = 16
_FLOOR = 1e-3  # Added to a probability before its logarithm, so that a forest's zeros don't dominate.
_CELLS_AT_ONCE = 4_000_000


def group_shares(cohort: Cohort, weights: np.ndarray | None) -> np.ndarray:
    """Return each group's share of the weight."""
    totals = np.bincount(cohort.groups + 1, weights, len(cohort.schema.groups) + 1)[1:]
    return totals / totals.sum()


def asks_plain_parity(cohort: Cohort, features: Sequence[str]) -> bool:
    """Say whether the graph accepts no difference in these columns, so that twins mirror the other group."""
    plan, columns = cohort.fitted.plan, cohort.schema.columns
    accepted = {*plan.kept, *(child for _, child in plan.resolving_edges)} - {plan.outcome}
    if not cohort.fitted.walk.adapt_missing:
        accepted |= {name for name in cohort.schema.features if columns[name].has_missing}
    return not accepted and set(features) <= columns.keys()


def group_maps(
    parts: Parts, weights: np.ndarray, shares: np.ndarray, *, soft: bool, plain_parity: bool
) -> Maps:
    """Learn the group repair. `weights` covers the parts' rows in order.

    With plain parity, every group's twins in g's world are distributed as g's own rows. Those stand in for
    them, which gives the barycentre with no error from the twins.
    """
    own = _linked(np.concatenate([score(part.frame) for part, score in parts]), soft)
    groups = np.concatenate([part.groups for part, _ in parts])
    members = [np.flatnonzero(groups == group) for group in range(len(shares))]
    samples = [Sample(own[rows, None], weights[rows]) for rows in members]
    blends = [Blend(own[rows], weights[rows]) for rows in members]
    draws = int(np.clip(_TWINS_FOR_MAPS // (len(groups) * max(len(shares) - 1, 1)), 1, _MOST_DRAWS))
    for world in np.flatnonzero(shares).tolist():
        if not plain_parity:
            twins = _linked(
                np.concatenate([_twin_scores(*one, world, draws, own.shape[1]) for one in parts]), soft
            )
        for group, (rows, blend) in enumerate(zip(members, blends, strict=True)):
            mirrored = plain_parity or group == world
            blend.add(samples[world] if mirrored else Sample(twins[rows], weights[rows]), shares[world])
    return [blend.maps() for blend in blends]


def person_maps(parts: Parts, weights: np.ndarray, shares: np.ndarray, *, soft: bool, count: int) -> Maps:
    """Learn the maps that follow `averaged`."""
    drawn = np.concatenate(
        [block for part, score in parts for block in _drawn(part, score, score(part.frame), shares, count)]
    )
    groups, maps = np.concatenate([part.groups for part, _ in parts]), []
    for rows in (groups == group for group in range(len(shares))):
        blend = Blend(_linked(drawn[rows].mean(axis=1), soft), weights[rows])
        blend.add(Sample(_linked(drawn[rows], soft), weights[rows]), 1.0)
        maps.append(blend.maps())
    return maps


def mapped(maps: Maps, scores: np.ndarray, groups: np.ndarray, *, soft: bool) -> np.ndarray:
    """Return the scores after their groups' maps. Rows of no known group keep theirs."""
    repaired, classes = _linked(scores, soft).copy(), scores.shape[1]
    for group in np.unique(groups[groups >= 0]):
        rows = groups == group
        repaired[rows] = shifted(maps[group], repaired[rows], fading=soft and classes == 1)
    if soft and classes > 1:
        repaired = np.maximum(softmax(repaired, axis=1) * (1 + classes * _FLOOR) - _FLOOR, 0)
        return repaired / repaired.sum(axis=1, keepdims=True)
    return repaired.clip(0, 1) if soft else repaired


def averaged(cohort: Cohort, score: Scorer, own: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    """Return each person's mean score over all worlds and `count` draws. Without a group it is `own`."""
    blocks = [block.mean(axis=1) for block in _drawn(cohort, score, own, shares, count)]
    return np.concatenate([own[:0], *blocks])


def drift(maps: list[np.ndarray], scores: np.ndarray, weights: np.ndarray, *, soft: bool) -> float:
    """Return the Kolmogorov distance of one group's new scores from those that its maps were learned on."""
    return max(
        float(np.abs(Quantiles(column, weights).share_up_to(knots[0]) - knots[3]).max())
        for column, knots in zip(_linked(scores, soft).T, maps, strict=True)
    )


def _linked(scores: np.ndarray, soft: bool) -> np.ndarray:
    """Return scores on the scale of the maps."""
    if not soft or scores.shape[-1] == 1:
        return scores
    logs = np.log(scores + _FLOOR)
    return logs - logs.mean(axis=-1, keepdims=True)


def _drawn(
    cohort: Cohort, score: Scorer, own: np.ndarray, shares: np.ndarray, count: int
) -> Iterator[np.ndarray]:
    """Yield h as (rows, draws, outputs), a block of rows at a time."""
    at_once = max(_CELLS_AT_ONCE // (count * len(cohort.values)), 1)
    for start in range(0, len(own), at_once):
        groups, its = cohort.groups[start : start + at_once], own[start : start + at_once, None]
        block = np.repeat(its, count, axis=1)
        for world in np.flatnonzero(shares).tolist():
            if len(rows := np.flatnonzero((groups >= 0) & (groups != world))):
                part = cohort.take(start + rows)
                scores = _distinct_scores(part, list(part.stratified_twins(world, count)), score)
                block[rows] += shares[world] * (scores - its[rows])
        yield block


def _twin_scores(cohort: Cohort, score: Scorer, world: int, draws: int, outputs: int) -> np.ndarray:
    """Return (rows, draws, outputs) scores of twins. The world's own rows are left at zero."""
    scores = np.zeros((len(cohort.groups), draws, outputs))
    if len(rows := np.flatnonzero(cohort.groups != world)):
        part = cohort.take(rows)
        scores[rows] = _distinct_scores(part, [part.twins(world, draw) for draw in range(draws)], score)
    return scores


def _distinct_scores(cohort: Cohort, draws: list[dict[str, np.ndarray]], score: Scorer) -> np.ndarray:
    """Return (rows, draws, outputs) scores. Draws that give a person the same twin are scored once."""
    twins = {name: np.column_stack([draw[name] for draw in draws]).ravel() for name in draws[0]}
    keys = np.repeat(np.arange(len(cohort.groups), dtype=np.uint64), len(draws))
    for name in sorted(twins.keys() & cohort.fitted.walk.adapted):
        fold_in(keys, twins[name][None])
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    table = cohort.take(firsts // len(draws)).decode({name: twin[firsts] for name, twin in twins.items()})
    return score(table)[places].reshape(len(cohort.groups), len(draws), -1)
