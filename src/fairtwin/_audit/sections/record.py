"""What an audit covers, and what is needed to repeat it."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from fairtwin import __version__
from fairtwin._audit.study import Study
from fairtwin._graph.described import roles
from fairtwin._reports.document import table_hash
from fairtwin._table.frames import to_pandas

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "matplotlib")
_SOURCES = ("model", "scores", "twin_scores", "sample_weight")


def row_counts(study: Study) -> dict[str, Any]:
    return {
        "total": len(study.codes),
        "people": study.clusters.count(np.ones(len(study.codes))),
        "cluster": study.clusters.column,
        "unknown_group": (study.codes < 0).sum(),
        "zero_weight": ((study.all_weights == 0) & (study.codes >= 0)).sum(),
        "too_few": study.clusters.count((study.all_weights > study.weights) & (study.codes >= 0)),
    }


def graph_and_plan(study: Study) -> dict[str, Any]:
    plan = study.plan
    graph = roles(study.graph, plan)
    for entry in graph["variables"]:
        name = entry["variable"]
        entry["kind"] = plan.kinds.get(name)
        entry["step"] = plan.adapted.index(name) + 1 if name in plan.adapted else None
        entry["given"], entry["reason"] = plan.given.get(name), plan.kept.get(name)
        entry["formula"] = plan.derived.get(name)
    return {**graph, "protected": plan.protected, "resolving": plan.resolving}


def record(study: Study, options: Mapping[str, Any]) -> dict[str, Any]:
    parameters = study.adapter.get_params(deep=False)
    return {
        "data_sha256": table_hash(study.cells),
        "twins_sha256": table_hash(to_pandas(study.twins)),
        "rows": len(study.cells),
        "columns": [str(name) for name in study.cells.columns],
        "graph": str(study.adapter.graph_),
        "fitted_on_this_table": study.fitted_here,
        "adapter": {
            name: _option(value) for name, value in parameters.items() if name not in ("graph", "n_jobs")
        },
        "options": {**options, **{name: _source(options[name]) for name in _SOURCES}},
        "random_state": study.adapter.random_state,
        "versions": {
            "fairtwin": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
    }


def _source(value: Any) -> str | None:
    """Name a column, a model, a table or an array without giving away what it holds."""
    if value is None or isinstance(value, str):
        return value
    if hasattr(value, "predict") or callable(value):
        return getattr(value, "__name__", type(value).__name__)
    if hasattr(value, "columns"):
        return f"table with SHA-256 {table_hash(to_pandas(value))}"
    return f"array with SHA-256 {table_hash(pd.DataFrame({'values': np.asarray(value)}))}"


def _option(value: Any) -> Any:
    """An object with no repr of its own would otherwise be recorded with its address."""
    if isinstance(value, Mapping):
        return {key: _option(item) for key, item in value.items()}
    return type(value).__name__ if type(value).__repr__ is object.__repr__ else value
