"""The baseline's range in each input that is not adapted. Twins of rows beyond it are extrapolated."""

from collections.abc import Sequence

import numpy as np

from fairtwin._graph.conditioning import Step
from fairtwin._table.schema import Schema, Values

Support = dict[str, dict[str, Sequence[float]]]  # For a column, its "range" or its "codes".


def learn_support(schema: Schema, steps: Sequence[Step], values: Values, in_baseline: np.ndarray) -> Support:
    """Return what the baseline's rows cover."""
    support: Support = {}
    names = {name for step in steps if step.moves and not step.formula for name in step.observed}
    for name in sorted(names - set(schema.protected)):
        seen = values[name][in_baseline]
        seen = seen[np.isfinite(seen)]
        if schema.columns[name].levels is not None or not len(seen):
            support[name] = {"codes": np.flatnonzero(np.bincount(seen.astype(np.intp))).tolist()}
        else:
            support[name] = {"range": [float(seen.min()), float(seen.max())]}
    return support


def outside(support: Support, values: Values) -> dict[str, np.ndarray]:
    """Flag, for each column, the cells that the baseline does not cover."""
    flags = {}
    for name, covered in support.items():
        if "range" in covered:
            flags[name] = (values[name] < covered["range"][0]) | (values[name] > covered["range"][1])
        else:
            flags[name] = ~np.isin(values[name], covered["codes"]) & ~np.isnan(values[name])
    return flags
