"""Each variable's distribution in each group, before and after adaptation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._adaptation.walk import differs
from fairtwin._audit.study import Study
from fairtwin._reports.privacy import FEWEST_IN_A_DISTRIBUTION, shown
from fairtwin._table.labels import label
from fairtwin._table.weights import mean, quantiles

QUANTILE_LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
MOST_BANDS = 7
_HEAP = 0.4  # With this share of the rows on one value, quartiles coincide and say little.
_TIMES = ("date", "datetime", "datetime64", "time", "timedelta", "timedelta64")

Banding = tuple[list[str], Callable[[np.ndarray], np.ndarray]]


def distributions(study: Study) -> list[dict[str, Any]]:
    """One entry for each graph column but the protected ones: the adapted first, in their order."""
    summary = study.adapter.summary(study.table, study.twins, sample_weight=study.weights)
    keys = ["measure", "gap", "gap_after"]
    gaps = summary.rename(columns={"gap_before": "gap"}).set_index("column")[keys].to_dict("index")
    for name, entry in gaps.items():
        if entry["measure"] == "mean":
            _, seconds = study.cohort.schema.columns[name].time_unit
            entry |= {key: entry[key] / seconds for key in keys[1:]}
        # The mean of zeros and ones is the share of the second level.
        seen = np.unique(study.before[name])
        if study.plan.kinds[name] == "binary" and seen[~np.isnan(seen)].tolist() == [0, 1]:
            entry["measure"] = "share"
    names = study.adapted + sorted(set(study.before) - {*study.adapted, *study.plan.protected})
    return [{**_distribution(study, name), **gaps.get(name, dict.fromkeys(keys))} for name in names]


def _distribution(study: Study, name: str) -> dict[str, Any]:
    banding = _banding(study, name)
    describe = _quantiles if banding is None else partial(_shares, banding)
    changed = differs(study.before[name], study.after[name])
    sizes = {head["group"]: study.clusters.count(weights > 0) for head, weights in study.groups()}
    groups, large = [], shown(sizes, FEWEST_IN_A_DISTRIBUTION, total=False)
    for head, weights in study.groups():
        rows = np.flatnonzero(weights)
        before, after = (
            describe(values[name][rows], weights[rows]) if len(rows) and head["group"] in large else None
            for values in (study.before, study.after)
        )
        groups.append({**head, "changed": mean(changed, weights), "before": before, "after": after})
    return {
        "variable": name,
        "kind": study.plan.kinds[name],
        "time_unit": study.cohort.schema.columns[name].time_unit[0],
        "adapted": name in study.plan.adapted,
        "bands": banding and banding[0],
        "changed": mean(changed, study.other_weights),
        "groups": groups,
    }


def _quantiles(values: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    return {
        "shares": None,
        "quantiles": quantiles(values, weights, QUANTILE_LEVELS),
        "mean": mean(values, weights),
        "missing": mean(np.isnan(values), weights),
    }


def _shares(banding: Banding, values: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    names, band_of = banding
    known = ~np.isnan(values)
    shares = np.bincount(band_of(values[known]), weights[known], minlength=len(names)) / weights.sum()
    return {"shares": shares, "quantiles": None, "mean": None, "missing": mean(~known, weights)}


def _banding(study: Study, name: str) -> Banding | None:
    """Cut a variable into a few named bands; None if its quantiles describe it better."""
    levels, values = study.plan.levels.get(name), study.before[name]
    known = ~np.isnan(values) & (study.weights > 0)
    values, weights = values[known], study.weights[known]
    if levels is not None:
        seen = np.concatenate([values, study.after[name]])
        if study.plan.kinds[name] == "nominal" or (seen < 0).any() or len(levels) <= MOST_BANDS:
            return _levels(levels, values.astype(int), weights, unseen=bool((seen < 0).any()))
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    if not len(distinct):
        return [], lambda values: np.zeros(len(values), dtype=int)
    cells = study.cells[name][known]
    mass = np.bincount(codes, weights) / weights.sum()
    is_number = levels is None and pd.api.types.infer_dtype(cells) not in _TIMES
    if is_number and len(distinct) > MOST_BANDS and mass.max() < _HEAP:
        return None
    ends = _band_ends(mass)
    starts = np.r_[0, ends[:-1] + 1]
    names = [
        _span(label(cells.iloc[first[start]]), label(cells.iloc[first[end]]), start == 0, end == ends[-1])
        for start, end in zip(starts, ends, strict=True)
    ]
    return names, lambda values: np.searchsorted(distinct[ends[:-1]], values)


def _levels(levels: tuple, codes: np.ndarray, weights: np.ndarray, *, unseen: bool) -> Banding:
    """The commonest levels in their own order, and one band for the rest and the unseen."""
    mass = np.bincount(codes[codes >= 0], weights[codes >= 0], minlength=len(levels))
    most = MOST_BANDS + (len(levels) == MOST_BANDS + 1 and not unseen)  # One level is not "all others".
    shown = np.sort(np.argsort(-mass, kind="stable")[:most])
    band = np.full(len(levels) + 1, len(shown))
    band[shown] = np.arange(len(shown))
    rest = ["(all others)"] if unseen or len(shown) < len(levels) else []
    return [*(label(levels[code]) for code in shown), *rest], lambda values: band[values.astype(int)]


def _band_ends(mass: np.ndarray) -> np.ndarray:
    """The position of each band's highest value. A heap gets a band of its own."""
    if len(mass) <= MOST_BANDS:
        return np.arange(len(mass))
    reached, heap = np.cumsum(mass), int(mass.argmax())
    if mass[heap] < _HEAP:
        ends = list(np.searchsorted(reached, [0.2, 0.4, 0.6, 0.8]))
    else:
        halves = np.searchsorted(reached, [(reached[heap] - mass[heap]) / 2, (1 + reached[heap]) / 2])
        ends = [*halves, heap - 1, heap]
    return np.unique(np.clip([*ends, len(mass)], 0, len(mass) - 1))


def _span(lowest: str, highest: str, is_first: bool, is_last: bool) -> str:
    if lowest == highest:
        return lowest
    return f"≤ {highest}" if is_first else f"≥ {lowest}" if is_last else f"{lowest} to {highest}"
