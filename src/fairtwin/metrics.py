"""Measures of the difference between groups.

Every measure takes `groups`, an array of labels or a frame whose columns are crossed, and two options.
`baseline` compares one group with all other rows together; without it the groups furthest apart are
compared. `sample_weight` gives each row a weight. Rows are matched by position, never by index.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairtwin._errors import FairtwinError, suggestion
from fairtwin._stats.design import Variable, binned, pooled
from fairtwin._table.frames import Frame, to_pandas
from fairtwin._table.groups import group_codes
from fairtwin._table.weights import checked_weights

__all__ = [
    "calibration_score",
    "equalized_odds_gap",
    "leak",
    "natural_direct_effect",
    "parity_gap",
    "parity_ratio",
    "resolver_gap_excess",
    "resolver_induced_gap",
]

_LEAK_ROWS = 12_000  # From each side. An AUC does not depend on how many rows each side has.
_LEAK_SMALLEST_GROUP = 10
_LEAK_LEVELS = 251  # Histogram boosting takes at most 255.


def parity_gap(y_pred: ArrayLike, groups: Any, *, baseline: Any = None, sample_weight: Any = None) -> float:
    """Return the difference between the groups' mean predictions.

    Parameters
    ----------
    y_pred : array of numbers
        Decisions as 0 and 1, probabilities, or any numeric prediction.
    groups, baseline, sample_weight
        As for every measure in this module.

    Returns
    -------
    float
        The largest mean less the smallest; with `baseline`, its mean less that of all other rows.

    Examples
    --------
    >>> parity_gap([1, 1, 1, 0], ["m", "m", "f", "f"], baseline="f")
    -0.5
    """
    values = _numbers("y_pred", y_pred)
    means = _means(values, *_grouping(groups, len(values), baseline, sample_weight))
    return float(np.ptp(means) if baseline is None else means[0] - means[1])


def parity_ratio(y_pred: ArrayLike, groups: Any, *, baseline: Any = None, sample_weight: Any = None) -> float:
    """Return the ratio of the groups' mean predictions.

    Parameters
    ----------
    y_pred : array of numbers, none negative
    groups, baseline, sample_weight
        As for every measure in this module.

    Returns
    -------
    float
        The smallest mean over the largest; with `baseline`, the other rows' mean over the baseline's.
        NaN where that would divide by zero.

    Examples
    --------
    >>> parity_ratio([1, 1, 1, 0], ["m", "m", "f", "f"])
    0.5
    """
    values = _numbers("y_pred", y_pred)
    if (values < 0).any():
        raise FairtwinError("y_pred has negative values, for which a ratio means nothing. Use parity_gap.")
    means = _means(values, *_grouping(groups, len(values), baseline, sample_weight))
    above, below = (means.min(), means.max()) if baseline is None else (means[1], means[0])
    return float(above / below) if below else float("nan")


def equalized_odds_gap(
    y_true: ArrayLike, y_pred: ArrayLike, groups: Any, *, baseline: Any = None, sample_weight: Any = None
) -> float:
    """Return the larger of the gaps in true-positive rate and in false-positive rate.

    Parameters
    ----------
    y_true : array of 0 and 1
    y_pred : array of decisions or probabilities
    groups, baseline, sample_weight
        As for every measure in this module.

    Returns
    -------
    float
        Never negative. A group with no row of one true label is left out of that rate's gap;
        NaN if no two groups share a label.

    Examples
    --------
    >>> equalized_odds_gap([1, 0, 1, 1, 0], [1, 0, 1, 0, 0], ["m", "m", "f", "f", "f"])
    0.5
    """
    labels = _labels(y_true)
    values = _probabilities("y_pred", y_pred, len(labels))
    gaps = _gaps_within(labels, values, *_grouping(groups, len(labels), baseline, sample_weight))
    return max(gaps, default=float("nan"))


def calibration_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    groups: Any,
    *,
    bins: int = 10,
    baseline: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the k-level inter-group calibration score: small when a score means the same in each group.

    Parameters
    ----------
    y_true : array of 0 and 1
    y_score : array of probabilities
    bins : int
        The number of equal parts of [0, 1].
    groups, baseline, sample_weight
        As for every measure in this module.

    Returns
    -------
    float
        The sum over the bins of the gap between the groups' outcome rates. A group is left out of a bin
        in which it has no row, and a bin with fewer than two groups adds nothing; NaN if all are so.

    Examples
    --------
    >>> calibration_score([1, 1, 1, 0], [0.9, 0.9, 0.9, 0.9], ["m", "m", "f", "f"])
    0.5
    """
    if not isinstance(bins, Integral) or not 1 <= bins <= 1000:
        raise FairtwinError(f"bins must be a whole number from 1 to 1,000, not {bins!r}.")
    labels = _labels(y_true)
    scores = _probabilities("y_score", y_score, len(labels))
    strata = np.searchsorted(np.arange(1, bins) / bins, scores, side="right")
    gaps = _gaps_within(strata, labels, *_grouping(groups, len(labels), baseline, sample_weight))
    return sum(gaps) if gaps else float("nan")


def natural_direct_effect(
    y_pred: ArrayLike, y_pred_twin: ArrayLike, groups: Any, *, baseline: Any, sample_weight: Any = None
) -> float:
    """Return how much a predictor's mean rises when the non-baseline rows become their twins.

    Twins keep their resolving variables, so this is the effect that does not pass through those. For
    the effect that passes through no other variable at all, change only the protected column.

    Parameters
    ----------
    y_pred, y_pred_twin : arrays of numbers
        One predictor's values on the rows, and on their twins in the baseline's world.
    groups, baseline, sample_weight
        As for every measure in this module, but `baseline` is required.

    Examples
    --------
    >>> natural_direct_effect([0.75, 0.25], [0.75, 0.5], ["m", "f"], baseline="m")
    0.25
    """
    if baseline is None:
        raise FairtwinError("Give the baseline: the group in whose world the twins live.")
    values = _numbers("y_pred", y_pred)
    change = _numbers("y_pred_twin", y_pred_twin, len(values)) - values
    return float(_means(change, *_grouping(groups, len(values), baseline, sample_weight))[1])


def resolver_induced_gap(
    y_twin: ArrayLike, groups: Any, *, baseline: Any = None, sample_weight: Any = None
) -> float:
    """Return the gap that the resolving variables cause: the gap left in the adapted outcome.

    If the protected attribute has causes of its own, the gap that they cause is included.

    Parameters
    ----------
    y_twin : array of numbers
        The twins' outcome.
    groups, baseline, sample_weight
        The rows' original groups; otherwise as for every measure in this module.

    Examples
    --------
    >>> resolver_induced_gap([1, 1, 1, 0], ["m", "m", "f", "f"], baseline="m")
    0.5
    """
    return parity_gap(_numbers("y_twin", y_twin), groups, baseline=baseline, sample_weight=sample_weight)


def resolver_gap_excess(
    y_pred: ArrayLike, y_twin: ArrayLike, groups: Any, *, baseline: Any = None, sample_weight: Any = None
) -> float:
    """Return by how much a predictor's gap is wider than its bound, the resolver-induced gap.

    Parameters
    ----------
    y_pred : array of numbers
        Probabilities or numeric predictions. The bound does not bind thresholded classes.
    y_twin : array of numbers
        The twins' outcome.
    groups, baseline, sample_weight
        The rows' original groups; otherwise as for every measure in this module.

    Returns
    -------
    float
        The size of the one gap less the size of the other: zero or less where the bound holds.

    Examples
    --------
    >>> resolver_gap_excess([1, 1, 0.25, 0.25], [1, 1, 1, 0], ["m", "m", "f", "f"])
    0.25
    """
    gap = parity_gap(y_pred, groups, baseline=baseline, sample_weight=sample_weight)
    return abs(gap) - abs(
        resolver_induced_gap(y_twin, groups, baseline=baseline, sample_weight=sample_weight)
    )


def leak(
    X: Frame | np.ndarray,
    groups: Any,
    *,
    given: Sequence[str] | None = None,
    baseline: Any = None,
    sample_weight: Any = None,
    random_state: int = 0,
) -> float:
    """Return how well gradient boosting still tells the groups apart, by cross-validated AUC.

    Parameters
    ----------
    X : frame or array
        The features, without the protected columns. Text, dates and missing cells are welcome.
    groups, baseline, sample_weight
        The rows' original groups; otherwise as for every measure in this module.
    given : list of column names, optional
        Columns of `X` that may reveal the group, such as those that adaptation leaves alone.
    random_state : int

    Returns
    -------
    float
        The AUC from all of `X`, less that from `given` alone (or less 0.5): about 0 when nothing more
        is revealed, and at most 0.5. With over two groups it is the mean over each group against the
        rest, for groups of at least ten rows; NaN if there are not ten rows on both sides.

    Examples
    --------
    >>> table = pd.DataFrame({"title": ["Mr", "Ms"] * 100})
    >>> leak(table, ["m", "f"] * 100)
    0.5
    """
    table = pd.DataFrame(X) if isinstance(X, np.ndarray) else to_pandas(X)
    allowed = [given] if isinstance(given, str) else [] if given is None else list(given)
    for name in allowed:
        if name not in table.columns:
            raise FairtwinError(f"{name!r} is given but not in X.{suggestion(name, table.columns)}")
    codes, weights = _grouping(groups, len(table), baseline, sample_weight)
    present = np.unique(codes[weights > 0])
    rng = np.random.default_rng(random_state)
    leaks = []
    for group in present[:1] if len(present) == 2 else present:
        sides = [np.flatnonzero(side & (weights > 0)) for side in (codes == group, codes != group)]
        fewest = min(map(len, sides))
        if fewest >= _LEAK_SMALLEST_GROUP:
            rows = np.concatenate([rng.permutation(side)[: min(_LEAK_ROWS, 10 * fewest)] for side in sides])
            sample, task = table.iloc[rows], (codes[rows] == group, weights[rows])
            leaks.append(_held_out_auc(sample, *task) - _held_out_auc(sample[allowed], *task))
    return float(np.mean(leaks)) if leaks else float("nan")


def _held_out_auc(table: pd.DataFrame, member: np.ndarray, weights: np.ndarray) -> float:
    """Cross-validate on rows that are sorted by side and shuffled within it. Never less than chance."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    if table.columns.empty:
        return 0.5
    columns = [Variable.of(cells) for _, cells in table.items()]
    values = np.array(
        [(pooled if one.nominal else binned)(one.values, _LEAK_LEVELS) for one in columns], float
    )
    values[np.array([np.isnan(one.values) & (not one.nominal) for one in columns])] = np.nan
    nominal = np.array([one.nominal for one in columns])
    large = len(table) > 5000
    folds = np.arange(len(table)) % (2 if large else 4)
    aucs = []
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        seen = ~np.isnan(values[:, train]).all(axis=1)
        if not seen.any():
            return 0.5
        judge = HistGradientBoostingClassifier(
            learning_rate=0.2,
            max_iter=50 if large else 25,
            max_leaf_nodes=16 if large else 6,
            min_samples_leaf=min(20, max(2, len(table) // 20)),
            categorical_features=nominal[seen],
            early_stopping=False,
            random_state=0,
        )
        features = values[seen].T
        judge.fit(features[train], member[train], weights[train] / weights.mean())
        aucs.append(
            roc_auc_score(member[test], judge.decision_function(features[test]), sample_weight=weights[test])
        )
    return max(0.5, float(np.mean(aucs)))


def _numbers(name: str, values: ArrayLike, n_rows: int | None = None) -> np.ndarray:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise FairtwinError(
            f"{name} must be numbers, none missing. For text labels, pass {name} == 'the positive label'."
        ) from None
    if numbers.ndim != 1 or not len(numbers) or n_rows not in (None, len(numbers)):
        rows = "row" if n_rows is None else f"of {n_rows:,} rows"
        raise FairtwinError(f"{name} must have one value for each {rows}, not shape {numbers.shape}.")
    wrong = ~np.isfinite(numbers) | pd.isna(np.asarray(values))  # A missing date converts to a finite number.
    if wrong.any():
        raise FairtwinError(
            f"{name} is missing or infinite in {wrong.sum():,} rows, the first being row "
            f"{wrong.argmax() + 1:,}. Leave those rows out."
        )
    return numbers


def _labels(y_true: ArrayLike) -> np.ndarray:
    labels = _numbers("y_true", y_true)
    if not np.isin(labels, (0, 1)).all():
        raise FairtwinError("y_true must hold only 0 and 1. Pass y_true == the positive label.")
    return labels


def _probabilities(name: str, values: ArrayLike, n_rows: int) -> np.ndarray:
    numbers = _numbers(name, values, n_rows)
    if numbers.min() < 0 or numbers.max() > 1:
        raise FairtwinError(f"{name} must lie between 0 and 1, not {numbers.min():g} and {numbers.max():g}.")
    return numbers


def _grouping(groups: Any, n_rows: int, baseline: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
    codes, weights = group_codes(groups, n_rows, baseline), checked_weights(sample_weight, n_rows)
    if np.count_nonzero(np.bincount(codes, weights)) < 2:
        raise FairtwinError(
            "There is nothing to compare: fewer than two groups have rows with any weight. "
            "Pass the rows' original groups, not their twins'."
        )
    return codes, weights


def _means(values: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the mean of each group that has any weight, in the order of the codes."""
    totals = np.bincount(codes, weights)
    return np.bincount(codes, weights * values)[totals > 0] / totals[totals > 0]


def _gaps_within(
    strata: np.ndarray, values: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> list[float]:
    """Return the widest gap between group means in each stratum that holds at least two groups."""
    masks = (strata == stratum for stratum in np.unique(strata))
    means = (_means(values[rows], codes[rows], weights[rows]) for rows in masks)
    return [float(np.ptp(within)) for within in means if len(within) > 1]
