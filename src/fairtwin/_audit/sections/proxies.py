"""Columns outside the graph, which twins keep, and how far each one reveals the group."""

from typing import Any

import numpy as np
import pandas as pd

from fairtwin._audit.study import Study
from fairtwin._stats.design import Variable, stratified_folds
from fairtwin._table.labels import label

WEAKEST_SHOWN = 0.6
_ROWS, _FOLDS, _BINS = 30_000, 5, 16
_PRIOR_ROWS = 2.0


def outside_columns(study: Study) -> list[dict[str, Any]]:
    """For each column, the cross-validated AUC for the group that it reveals most clearly."""
    inside = {*study.graph.variables, study.adapter.id_column, study.clusters.column}
    rows = study.sample(_ROWS)
    codes, weights = study.codes[rows], study.weights[rows]
    folds = stratified_folds(codes, _FOLDS, study.seed)
    present = np.unique(codes)
    entries = []
    for name in (name for name in study.cells.columns if name not in inside):
        bins = _bins(study.cells[name].iloc[rows])
        trials = [
            (*_held_out_auc(bins, codes == code, weights, folds), code)
            for code in (present[1:] if len(present) == 2 else present)
        ]
        auc, floor, code = max(trials, key=lambda trial: trial[1])
        group = label(study.adapter.groups_[code])
        entries.append(
            {"column": str(name), "group": group, "auc": auc, "reveals": auc >= WEAKEST_SHOWN and floor > 0.5}
        )
    return sorted(entries, key=lambda entry: (not entry["reveals"], -entry["auc"]))


def _bins(cells: pd.Series) -> np.ndarray:
    """A code for each level, or for each stretch of a column of many numbers or dates."""
    values, nominal = Variable.of(cells)
    codes = np.nan_to_num(values + 1).astype(int)
    if nominal or codes.max() <= 4 * _BINS:
        return codes
    return np.searchsorted(np.quantile(codes[codes > 0], np.arange(_BINS) / _BINS), codes, side="right")


def _held_out_auc(
    bins: np.ndarray, member: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> tuple[float, float]:
    """The AUC of each bin's share of members, and the same less three standard errors of a useless column."""
    size = bins.max() + 1
    inside, outside = (
        np.bincount(folds * size + bins, weights * side, _FOLDS * size).reshape(_FOLDS, size)
        for side in (member, ~member)
    )
    wins = pairs = 0.0
    for ins, outs in zip(inside, outside, strict=True):
        known_in, known_out = inside.sum(axis=0) - ins, outside.sum(axis=0) - outs
        prior = _PRIOR_ROWS * inside.sum() / weights.sum()
        rank = np.unique((known_in + prior) / (known_in + known_out + _PRIOR_ROWS), return_inverse=True)[1]
        ins, outs = np.bincount(rank, ins), np.bincount(rank, outs)
        wins, pairs = wins + float(ins @ (np.cumsum(outs) - outs / 2)), pairs + ins.sum() * outs.sum()
    auc = max(wins / pairs, 0.5) if pairs else 0.5
    return auc, auc - 3 * np.sqrt((1 / member.sum() + 1 / max((~member).sum(), 1)) / 12)
