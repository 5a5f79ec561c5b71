"""Accuracy against a gap."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.spatial.distance import cdist

from fairtwin._errors import FairtwinError, require_choice
from fairtwin._reports.charts import COLOURS
from fairtwin.plot._axes import GREY, INK, legend, plane, section

_MOST_LABELS = 6


def tradeoffs(
    report: Any, *, against: Literal["parity_gap", "calibration"] = "parity_gap", ax: Axes | None = None
) -> Axes:
    """Draw each resolving set's accuracy, with the sets that no other beats on both axes marked.

    Parameters
    ----------
    report : Report or dict
    against : {"parity_gap", "calibration"}
    ax : Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> report = audit(data.adapter(), data.table, tradeoffs=[[], ["grade"]])
    >>> [number.get_text() for number in tradeoffs(report, ax=Figure().subplots()).texts]
    ['1', '2']
    """
    require_choice("against", against, ("parity_gap", "calibration"))
    results = section(report, "tradeoffs", "Run the audit with tradeoffs=True.")
    sets = {
        str(n): one for n, one in enumerate(results["sets"], 1) if None not in (one[against], one["accuracy"])
    }
    if not sets:
        raise FairtwinError(
            f"No resolving set has a {against} score. Calibration needs an outcome with levels."
        )
    is_share, of_gap = results["measure"] == "accuracy", against == "parity_gap"
    across = ("Size of the parity gap" if of_gap else "Calibration score") + " (lower is closer)"
    ax = plane(ax, across, "Accuracy" if is_share else "R²", shares=(is_share and of_gap, is_share))
    points = np.array([(abs(one[against]), one["accuracy"]) for one in sets.values()])
    best = np.array([against in one["unbeaten"] for one in sets.values()])
    (front,) = ax.plot(
        *np.unique(points[best], axis=0).T, "o-", color=COLOURS["blue"], linewidth=0.9, markersize=5
    )
    (rest,) = ax.plot(*points[~best].T, "o", color="white", markeredgecolor=GREY, markersize=5)
    _label(ax, points, list(sets))
    legend(ax, [(front, "best trade-offs"), (rest, "beaten")])
    return ax


def strength_curve(curve: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw accuracy against the gap, with a point for each strength of a repair.

    Parameters
    ----------
    curve : DataFrame
        What a repaired model's `strength_curve` returns.
    ax : Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> curve = pd.DataFrame({"strength": [0, 1], "accuracy": [0.85, 0.83], "gap": [0.18, 0.01]})
    >>> [label.get_text() for label in strength_curve(curve, ax=Figure().subplots()).texts]
    ['strength 0', '1']
    """
    columns = set(curve.columns) if isinstance(curve, pd.DataFrame) and len(curve) else set()
    if not {"strength", "gap"} <= columns or not {"accuracy", "r2"} & columns:
        raise FairtwinError("Pass the table that a repaired model's strength_curve returns.")
    classifies = "accuracy" in columns
    points = curve.sort_values("strength")[["strength", "gap", "accuracy" if classifies else "r2"]].to_numpy()
    across = "Gap in the share given a class" if classifies else "Gap in mean prediction"
    ax = plane(ax, across, "Accuracy" if classifies else "R²", shares=(classifies, classifies))
    ax.plot(*points[:, 1:].T, "o-", color=COLOURS["blue"], linewidth=0.9, markersize=4)
    some = points[:: -(-len(points) // _MOST_LABELS)]
    _label(ax, some[:, 1:], [f"{'strength ' * (not at)}{one:g}" for at, one in enumerate(some[:, 0])])
    return ax


def _label(ax: Axes, points: np.ndarray, labels: list[str]) -> None:
    """Put each label on the side of its point that is furthest from all other points and labels."""
    extent = 0.7 * 72 * np.asarray(ax.bbox.size) / ax.figure.dpi  # About what the points span, in points.
    spread = np.ptp(points, axis=0)
    taken = list(points * extent / np.where(spread > 0, spread, 1))
    angles = np.radians(135 + 45 * np.arange(8))
    offsets = 8 * np.column_stack([np.cos(angles), np.sin(angles)])
    look: dict[str, Any] = {"fontsize": 7, "color": INK, "ha": "center", "va": "center"}
    for place, label in enumerate(labels):
        room = cdist(taken[place] + offsets, taken).min(axis=1).round(3)
        offset = offsets[room.argmax()]
        taken.append(taken[place] + offset)
        ax.annotate(label, tuple(points[place]), tuple(offset), textcoords="offset points", **look)
