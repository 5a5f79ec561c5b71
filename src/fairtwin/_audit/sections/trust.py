"""Checks of how far the twins can be trusted."""

from typing import Any

import numpy as np
import pandas as pd

from fairtwin import metrics
from fairtwin._adaptation.adapter import Adapter
from fairtwin._adaptation.refitting import refit
from fairtwin._adaptation.sampling import sample_rows
from fairtwin._audit.sections.dependences import denied_dependences
from fairtwin._audit.sections.proxies import outside_columns
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, diverted
from fairtwin._stats.clusters import heavy_weights
from fairtwin._table.frames import take_rows, to_pandas
from fairtwin._table.labels import label
from fairtwin._table.weights import effective_rows, mean

UNEVEN_RANKS = 0.05  # The distance, beyond what chance gives, at which ranks are marked.
_RANKED_ROWS, _LEAK_ROWS = 10_000, 14_000


def checks(study: Study, score_column: str | None) -> dict[str, Any]:
    return {
        **_leaks(study),
        "missing": _missing(study),
        "heavy_weights": heavy_weights(study.weights, study.codes, study.names),
        "ranks": _ranks(study),
        "support": _support(study),
        "small_groups": [head for head, _ in study.groups() if head["small"]],
        "dependences": denied_dependences(study),
        "outside": [one | {"is_score": one["column"] == score_column} for one in outside_columns(study)],
    }


def held_out(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Positions of three quarters of each group for fitting, and of the rest for testing."""
    folds = study.folds(4)
    test = (folds == 0) & np.isin(study.codes, study.codes[folds > 0])
    return np.flatnonzero(~test & (folds >= 0)), np.flatnonzero(test)


def _missing(study: Study) -> list[dict[str, Any]]:
    """In the graph's columns, missing codes count too."""
    return [
        {
            "column": str(name),
            "rows": (np.isnan(study.before[name]) if name in study.before else cells.isna()).sum(),
        }
        for name, cells in study.cells.items()
    ]


def _leaks(study: Study) -> dict[str, float]:
    """`leak_chance` is three standard errors of the AUC of a guess."""
    kept, rows = [name for name in study.features if name not in study.plan.adapted], study.sample(_LEAK_ROWS)
    baseline, weights = study.codes[rows] == 0, study.weights[rows]
    sizes = [effective_rows(weights[side]) for side in (baseline, ~baseline)]
    if kept == study.features or not min(sizes):
        return dict.fromkeys(("leak_before", "leak", "leak_chance"), 0.0 if min(sizes) else np.nan)

    def revealed(values: dict[str, np.ndarray], names: list[str]) -> float:
        frame = pd.DataFrame({name: values[name][rows] for name in names})
        frame = frame.astype({name: "category" for name in names if study.column(name).nominal})
        return metrics.leak(frame, baseline, sample_weight=weights, random_state=study.seed) if names else 0.0

    anyway = revealed(study.before, kept)
    return {
        "leak_before": revealed(study.before, study.features) - anyway,
        "leak": revealed(study.after, study.features) - anyway,
        "leak_chance": 3 * np.sqrt((1 / sizes[0] + 1 / sizes[1]) / 12),
    }


def _ranks(study: Study) -> dict[str, Any]:
    """Ranks of the rows that an adapter was fitted on are uniform by construction, so test others."""
    adapter: Adapter = study.adapter
    rows = study.sample(len(study.codes))
    if len(rows) > _RANKED_ROWS:
        rows = rows[sample_rows(study.codes[rows], np.arange(len(rows)) / len(rows), _RANKED_ROWS)]
    try:
        if study.fitted_here:
            train, rows = (np.intersect1d(part, rows) for part in held_out(study))
            adapter = refit(adapter, take_rows(study.table, train), study.weights[train])
        with diverted():  # The audit has given them.
            quality = adapter.fit_quality(take_rows(study.table, rows), sample_weight=study.weights[rows])
    except FairtwinError as error:
        return {"held_out": study.fitted_here, "problem": str(error), "variables": []}
    efficiency = {
        head["group"]: effective_rows(weights) / max(int(np.count_nonzero(weights)), 1)
        for head, weights in study.groups()
    }
    entries = quality.to_dict("records")
    for entry in entries:
        entry["group"] = label(entry["group"])
        # With uniform ranks, all entries stay within this 95% of the time (the DKW bound, with Bonferroni's
        # correction). The fitted distribution's own error adds to it, so it is not a test.
        size = max(entry["rows"] * efficiency[entry["group"]], 1)
        entry["chance"] = min(1.0, np.sqrt(np.log(2 * len(entries) / 0.05) / (2 * size)))
        entry["uneven"] = entry["uniformity"] > entry["chance"] + UNEVEN_RANKS
    return {"held_out": study.fitted_here, "problem": None, "variables": entries}


def _support(study: Study) -> dict[str, Any]:
    flags = to_pandas(study.adapter.outside_support(study.table))

    def count(outside: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        return {"rows_outside": (outside & (weights > 0)).sum(), "share": mean(outside, weights)}

    columns = {name: flags[name].to_numpy(bool) for name in flags}
    anywhere = np.any([np.zeros(len(study.codes), bool), *columns.values()], axis=0)
    return {
        **count(anywhere, study.other_weights),
        "variables": [
            {"variable": name, **count(outside, study.other_weights)}
            for name, outside in columns.items()
            if outside.any()
        ],
        "groups": [{**head, **count(anywhere, weights)} for head, weights in study.groups()][1:],
    }
