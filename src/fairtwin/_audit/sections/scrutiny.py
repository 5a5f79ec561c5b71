"""What an opponent would ask of the parts: each mediator's share, a placebo, and hidden causes."""

from typing import Any

import numpy as np

from fairtwin._audit.split import Split
from fairtwin._stats.design import Design
from fairtwin._stats.regression import Regression


def scrutiny(split: Split | None, persons: np.ndarray) -> dict[str, Any]:
    if split is None or not split.possible():
        return {"mediators": [], "placebo": None, "sensitivity": None}
    parts = split.by_mediator(split.mediators) if split.mediators else {}
    return {
        "mediators": [
            {"variables": [name], "part": split.estimate(figure, None, ())}
            for name, figure in sorted(parts.items(), key=lambda part: -abs(part[1].value))
        ],
        "placebo": _placebo(split, persons[split.used]),
        "sensitivity": _sensitivity(split),
    }


def _placebo(split: Split, persons: np.ndarray) -> dict[str, Any]:
    real, gaps = split.left(split.mediators).value, split.given(split.mediators).placebo_gaps(persons)
    as_large = np.count_nonzero(np.abs(gaps) >= abs(real) * (1 - 1e-9))
    return {
        "real": real,
        "shuffled": np.sort(gaps),
        "as_large": as_large,
        "p_value": (1 + as_large) / (1 + len(gaps)),
    }


def _sensitivity(split: Split) -> dict[str, Any]:
    """Of the direct part. Its scale is that of Chernozhukov and others, "Long Story Short" (2022)."""
    transport, target = split.given(split.mediators), split.target()
    direct = split.estimate(split.left(split.mediators), None, split.mediators)
    weights = split.sample.weights
    spread = np.average(transport.residuals**2, weights=weights)
    scale = np.sqrt(
        spread
        * weights.sum()
        * ((transport.weights_for(target) - target) ** 2)[split.known]
        @ (1 / weights[split.known])
    )
    others = np.minimum(split.sample.codes, 1)
    plain = Regression(Design.plain(list(split.columns.values()), len(weights), pool=True), weights)
    columns = []
    shares = _strengths(plain.among(others), split.sample.y), _strengths(plain, others)
    for name, one, other in zip(split.columns, *shares, strict=True):
        bias = largest_bias(one, other, scale)
        entry = {"variable": name, "outcome_share": one, "group_share": other}
        columns.append(entry | {"bias": bias, "erases": bias >= abs(direct.value)})
    return {
        "robustness_value": robustness_value(abs(direct.value), scale),
        "robustness_value_interval": robustness_value(max(direct.low, -direct.high), scale),
        "columns": sorted(columns, key=lambda column: -column["bias"]),
    }


def _strengths(regression: Regression, values: np.ndarray) -> list[float]:
    """Each column's partial R², less what as many random terms would explain."""
    _, penalties, blocks, *_ = regression.design
    inverse, coefficients = regression.solve(np.eye(len(penalties)))[0], regression.fit(values)[0]
    left, degrees = regression.weights @ regression.residuals(values) ** 2, 1 - penalties * inverse.diagonal()
    noise, shares = left / max(np.count_nonzero(regression.weights) - degrees.sum(), 1), []
    for block in blocks:
        gained = coefficients[block] @ np.linalg.solve(inverse[block, block], coefficients[block])
        shares.append(max(gained - noise * degrees[block].sum(), 0) / (left + gained or 1))
    return shares


def robustness_value(size: float, scale: float) -> float:
    """The share of both the outcome and the group that a hidden cause must explain to bias by `size`.

    For least squares, `scale` is the standard error times the root of the degrees of freedom (Cinelli and
    Hazlett 2020). This is their (√(f⁴ + 4f²) − f²) / 2 with f = size / scale, in a more stable form.
    """
    return float(2 * size / (size + np.hypot(size, 2 * scale))) if size > 0 else 0.0


def largest_bias(outcome_share: float, group_share: float, scale: float) -> float:
    return float(scale * np.sqrt(outcome_share * group_share / max(1 - group_share, 1e-12)))
