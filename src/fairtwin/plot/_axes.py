"""Draw on Matplotlib's axes: the pages' charts, and points on two scales. Labels stay text."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairtwin._audit.report import Report, shown_by
from fairtwin._errors import FairtwinError
from fairtwin._reports.charts import COLOURS, Chart, Mark, as_percent, compact
from fairtwin._reports.wording import short

INK, GREY = "#22303C", "#7C8791"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_TEXT: dict[str, Any] = {"fontsize": 8, "color": INK, **LITERAL}


def section(report: Any, key: str, needs: str = "") -> Any:
    """One part of a report's results; `needs` says how to get it if it is absent."""
    results = (
        shown_by(report) if isinstance(report, Report) else report if isinstance(report, Mapping) else {}
    )
    if key not in results:
        raise FairtwinError(
            f"Pass the Report that audit returns, or its to_dict(), not {type(report).__name__}."
        )
    if not results[key]:
        raise FairtwinError(f"This report has nothing to draw here. {needs}")
    return results[key]


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1]


def draw(chart: Chart, ax: Axes | None) -> Axes:
    """Draw a chart's rows from the top down."""
    count = len(chart.rows)
    ax = axes_or_new(ax, (6.4, 1.15 + 0.24 * count))
    ax.set_yticks(range(count), [short(row.label, 60) for row in chart.rows], **LITERAL)
    ax.set_ylim(max(count, 1) - 0.4, -0.6)
    ax.set_xlabel(short(chart.caption, 120), **_TEXT)
    _scale(ax.xaxis, chart.write)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(labelsize=8, labelcolor=INK, length=0, pad=4)
    ax.grid(axis="x", color=COLOURS["faint"], linewidth=0.6)
    ax.set_axisbelow(True)
    ax.use_sticky_edges = False
    if chart.low <= 0 <= chart.high:
        ax.axvline(0, color=GREY, linewidth=0.8)
    for place, (row, label) in enumerate(zip(chart.rows, ax.get_yticklabels(), strict=True)):
        if row.muted:
            label.set(style="italic", color=GREY)
        if row.note:
            ax.text(
                1, place, row.note, transform=ax.get_yaxis_transform(), ha="right", fontsize=6.5, color=GREY
            )
        for mark in row.marks:
            _mark(ax, place, mark)
    if chart.legend:
        legend(ax, [(Patch(**_filled(look)), name) for look, name in chart.legend])
    return ax


def _filled(look: str) -> dict[str, Any]:
    colour = look.rpartition(" ")[2]
    return {"facecolor": COLOURS.get(colour, INK), "edgecolor": GREY if colour == "blank" else "white"}


def _mark(ax: Axes, place: int, mark: Mark) -> None:
    look, start, end = mark
    if look.startswith("bar"):
        ax.barh(place, end - start, left=start, height=0.62, linewidth=0.5, **_filled(look))
    elif look.startswith("dot"):
        ax.scatter(start, place, 22, zorder=3, linewidth=0.6, **_filled(look))
    else:
        reach = 0.31 * look.startswith("stroke")
        ax.plot([start, end], [place - reach, place + reach], color=_filled(look)["facecolor"], linewidth=1.1)


def plane(ax: Axes | None, across: str, up: str, *, shares: tuple[bool, bool]) -> Axes:
    """Axes with two named scales. `shares` says which of them to write in percent."""
    ax = axes_or_new(ax, (5, 3.8))
    for axis, name, is_share in zip((ax.xaxis, ax.yaxis), (across, up), shares, strict=True):
        axis.set_label_text(name, **_TEXT)
        _scale(axis, as_percent if is_share else compact)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=8, labelcolor=INK)
    ax.margins(0.1)
    return ax


def _scale(axis: Axis, write: Any) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: write(value)))


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """A legend above the axes. The labels go in afterwards, as Matplotlib would skip one like '_x'."""
    widths, room = [24 + 4.3 * len(short(text)) for _, text in entries], 72 * ax.bbox.width / ax.figure.dpi
    columns = len(entries) if sum(widths) <= room else max(1, int(room // max(widths)))
    # Matplotlib fills column by column, but people read along the rows.
    handles, texts = zip(
        *(entry for column in range(columns) for entry in entries[column::columns]), strict=True
    )
    look: dict[str, Any] = {"frameon": False, "fontsize": 7.5, "handlelength": 1.1, "columnspacing": 1}
    box = ax.legend(
        handles, ["."] * len(texts), loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, **look
    )
    for drawn, text in zip(box.get_texts(), texts, strict=True):
        drawn.set(text=short(text), **LITERAL)
