"""From scores to decisions, and what the decisions cost in accuracy and leave of a gap."""

from typing import Any

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score, root_mean_squared_error

from fairtwin._errors import FairtwinError, Phrase, listing
from fairtwin._prediction.score_maps import Quantiles
from fairtwin._stats.sides import more_is_better, wanted_level
from fairtwin._table.labels import position


def favoured(classes: np.ndarray | None, favourable: Any, outcome: str | None) -> int:
    """Return the position of the favourable class or, without classes, 0 for "low" and 1 for "high"."""
    sides, good = ["low", "high"] if classes is None else classes.tolist(), more_is_better(outcome)
    if favourable is not None:
        side = position(favourable, sides)
    else:
        side = wanted_level([0, 1] if classes is None else sides, yes_is_good=good)
    if side is None:
        raise FairtwinError(
            Phrase("Say with {favourable} what a person would hope for: one of {}.", listing(sides))
        )
    return side


def cut_at(scores: np.ndarray, weights: np.ndarray | None, rate: float) -> float:
    """Return the cut that the share `rate` reaches, or as near as ties allow. It lies between two scores."""
    edge = np.quantile(scores, 1 - rate, weights=weights, method="inverted_cdf")
    without, with_ties = (np.average(side, weights=weights) for side in (scores > edge, scores >= edge))
    beyond = scores[scores < edge] if with_ties - rate < rate - without else scores[scores > edge]
    return float(edge + beyond[np.abs(beyond - edge).argmin()]) / 2 if len(beyond) else float(edge)


def group_means(values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None, count: int) -> np.ndarray:
    """Return the mean of each of so many groups, or NaN where one has no weight."""
    sums = np.bincount(groups + 1, values if weights is None else values * weights, count + 1)
    sizes = np.bincount(groups + 1, weights, count + 1)
    return (sums / np.where(sizes > 0, sizes, np.nan))[1:]


def class_fit(right: np.ndarray, actual: np.ndarray, scores: np.ndarray, weights: Any) -> dict[str, float]:
    """`actual` and `scores` have a column for each class that is scored."""
    areas = [
        roc_auc_score(member, column, sample_weight=weights)
        for member, column in zip(actual.T, scores.T, strict=True)
        if 0 < member.sum() < len(member)
    ]
    return {"accuracy": np.average(right, weights=weights), "auc": float(np.mean(areas)) if areas else np.nan}


def number_fit(real: np.ndarray, predicted: np.ndarray, weights: Any) -> dict[str, float]:
    measures = {"r2": r2_score, "rmse": root_mean_squared_error}
    return {name: float(one(real, predicted, sample_weight=weights)) for name, one in measures.items()}


def widest_gap(scores: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
    """Return the widest difference between two groups in the share above any threshold, of any output."""
    widest = 0.0
    for column in scores.T:
        cuts = np.unique(column)
        least, most = np.ones(len(cuts)), np.zeros(len(cuts))
        for group in np.unique(groups):
            shares = Quantiles(column[groups == group], weights[groups == group]).share_up_to(cuts)
            least, most = np.minimum(least, shares), np.maximum(most, shares)
        widest = max(widest, float((most - least).max()))
    return widest
