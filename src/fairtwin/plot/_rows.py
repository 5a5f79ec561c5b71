"""Plots with a row for each group, part or variable. Most are the charts of the audit's page."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from fairtwin._audit import charts
from fairtwin._errors import FairtwinError, suggestion
from fairtwin._reports.charts import (
    Chart,
    Mark,
    Row,
    as_percent,
    estimate_marks,
    largest,
    rate_chart,
    undrawn,
)
from fairtwin._reports.numbers import exact
from fairtwin._reports.wording import quoted, short
from fairtwin.plot._axes import GREY, INK, draw, legend, section

_NEEDS_MODEL = "Give the audit a model or scores."


def distribution(report: Any, variable: str, *, ax: Axes | None = None) -> Axes:
    """Draw a variable's distribution in each group, and among each group's twins.

    Levels, and numbers with few values or a heap, are drawn as shares. Other numbers are drawn as boxes:
    the quartiles, whiskers from the 5th to the 95th percentile, and a circle at the mean.

    Parameters
    ----------
    report : Report or dict
    variable : str
    ax : Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> ax = distribution(audit(data.adapter(), data.table), "grade", ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['Male', 'Female', 'their twins']
    """
    entries = {entry["variable"]: entry for entry in section(report, "distributions")}
    if variable not in entries:
        raise FairtwinError(f"The report has no distribution of {variable!r}.{suggestion(variable, entries)}")
    return draw(charts.distribution(entries[variable], variable), ax)


def decomposition(report: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the outcome's gap, its three parts and the gap among twins, with 95% intervals.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> decomposition(audit(data.adapter(), data.table), ax=Figure().subplots()).get_xlabel()
    'Gap in mean salary: baseline less the others'
    """
    outcome = section(report, "outcome", "Name the adapter's outcome, and keep it in the table.")
    name, is_share = short(outcome["variable"]), outcome["measure"] == "share"
    what = f"the share whose {name} is {quoted(short(outcome['favourable']))}, in points"
    chart = charts.parts(
        outcome, (outcome["parts"] or {}).get("total", outcome["gap"]), is_share, outcome["gap_after"]
    )
    chart.caption = f"Gap in {what if is_share else 'mean ' + name}: baseline less the others"
    return draw(chart, ax)


def ranks(report: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how far each variable's ranks are from uniform, in the group where they most exceed chance.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> len(ranks(audit(data.adapter(), data.table), ax=Figure().subplots()).get_yticks())
    4
    """
    return draw(charts.ranks(section(report, "trust")["ranks"]["variables"]), ax)


def selection_rates(report: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each group's selection rate with its 95% interval, and its twins' rate if that is known.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> report = audit(data.adapter(), data.table, model=lambda rows: rows["tenure"], favourable="high")
    >>> selection_rates(report, ax=Figure().subplots()).get_xlabel()
    'Selection rate'
    """
    return draw(rate_chart(charts.rate_rows(section(report, "model", _NEEDS_MODEL))), ax)


def flips(report: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each group whose twin gets another decision, in each direction.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> report = audit(data.adapter(), data.table, model=lambda rows: rows["tenure"], favourable="high")
    >>> flips(report, ax=Figure().subplots()).get_xlabel()
    'Share of the group'
    """
    model = section(report, "model", _NEEDS_MODEL)
    if not model["flips"]:
        raise FairtwinError("This report has no decisions for twins. Give the audit twin_scores, or a model.")
    rows = [
        Row(
            group["group"],
            estimate_marks(group["flips"]["to_unfavourable"]["share"], "bar orange", -1)
            + estimate_marks(group["flips"]["to_favourable"]["share"], "bar blue"),
        )
        for group in largest(model["groups"][1:])
    ]
    ways = [("orange", "only the person is selected"), ("blue", "only the twin is selected")]
    caption = "Share of the group" + undrawn(len(model["groups"]) - 1)
    return draw(Chart(rows, caption, legend=ways, write=lambda share: as_percent(abs(share))), ax)


def remedy(report: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the cost of bringing everyone level with their twin: by the audit's unit, or else by group.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> len(remedy(audit(data.adapter(), data.table, unit="department"), ax=Figure().subplots()).patches)
    4
    """
    pay = section(report, "pay", "It needs a numeric outcome.")
    if pay["cost"] is None:
        raise FairtwinError("This report has no cost. If the outcome is an amount, audit with cost=True.")
    return draw(charts.remedy(pay), ax)


def explanation(steps: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw how a model's score moves, step by step, from one person's to their twin's.

    Parameters
    ----------
    steps : DataFrame
        What `fairtwin.explain` returns when it is given a model.
    ax : Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fairtwin import datasets, explain
    >>> data = datasets.make_pay(300)
    >>> steps = explain(data.adapter(), data.table, row=0, model=lambda rows: rows["tenure"])
    >>> explanation(steps, ax=Figure().subplots()).get_xlabel()
    'Score'
    """
    if not isinstance(steps, pd.DataFrame) or "change" not in steps.columns:
        raise FairtwinError("Pass the table that explain returns when it is given a model.")
    moves = steps[steps["role"].isin(["protected", "adapted", "model"])]
    rows = [
        Row(
            _step(move),
            [Mark("bar blue" if move.change >= 0 else "bar orange", move.score_before, move.score_after)],
        )
        for move in moves.itertuples()
    ]
    ax = draw(Chart(rows, "Score", including=()), ax)
    person = ax.axvline(steps["score_before"].iloc[0], color=GREY, linewidth=1, linestyle=":")
    twin = ax.axvline(steps["score_after"].iloc[-1], color=INK, linewidth=1)
    legend(ax, [(person, "person"), (twin, "model" if "model" in set(moves["role"]) else "twin")])
    return ax


def _step(move: Any) -> str:
    cells = dict.fromkeys(
        "–" if pd.isna(cell) else exact(cell, 6) if isinstance(cell, float) else short(cell, 20)
        for cell in (move.value, move.twin)
    )
    return move.variable if move.role == "model" else f"{short(move.variable)}: {' → '.join(cells)}"
