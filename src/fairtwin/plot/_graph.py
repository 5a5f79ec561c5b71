"""Draw a causal graph with its variables' roles."""

from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Patch
from matplotlib.path import Path

from fairtwin._errors import FairtwinError
from fairtwin._graph.described import roles
from fairtwin._graph.graph import CausalGraph
from fairtwin._reports.charts import COLOURS
from fairtwin._reports.layout import FONT_SIZE, MOST_ARROWS, MOST_VARIABLES, PILL_HEIGHT, Layout, Point
from fairtwin._reports.wording import short
from fairtwin.plot._axes import GREY, LITERAL, axes_or_new, section

_LEGEND_POINTS = 40
_ROLES: dict[str, dict[str, Any]] = {
    "protected": {"facecolor": COLOURS["orange"], "edgecolor": COLOURS["orange"]},
    "background": {"facecolor": "white", "edgecolor": GREY},
    "adapted": {"facecolor": "#C9E6F8", "edgecolor": COLOURS["blue"]},
    "resolving": {"facecolor": "#C4EBDD", "edgecolor": COLOURS["green"], "linestyle": (0, (3, 1.5))},
    "kept": {"facecolor": COLOURS["faint"], "edgecolor": GREY, "linestyle": ":"},
    "outcome": {"facecolor": COLOURS["blue"], "edgecolor": COLOURS["blue"]},
    "variable": {"facecolor": "white", "edgecolor": GREY},
}
_ARROWS: dict[str, dict[str, Any]] = {
    "edge": {"color": "#56626D", "linewidth": 0.8},
    "resolving": {"color": COLOURS["green"], "linewidth": 2.0},
    "confounded": {"color": COLOURS["red"], "linewidth": 0.9, "linestyle": (0, (2.5, 1.5))},
}
_ARROW_NAMES = {"resolving": "resolving edge", "confounded": "hidden cause"}


def graph(source: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a causal graph, without Graphviz.

    Variables with the same arrows share a box, and an arrow to or from a box holds for each of them.

    Parameters
    ----------
    source : Report, dict, FairAdapter or anything that CausalGraph takes
        With a report or a fitted adapter, the variables' roles are marked.
    ax : Axes, optional

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = graph("sex -> {degree hours} -> pay", ax=Figure().subplots())
    >>> [name.get_text() for name in ax.texts]
    ['sex', 'degree', 'hours', 'pay']
    """
    if not (layout := Layout(_described(source)).arrange()):
        raise FairtwinError(
            f"The graph is too large to draw legibly: the limits are {MOST_VARIABLES} variables and "
            f"{MOST_ARROWS} arrows between boxes. Read its plan instead."
        )
    ax = axes_or_new(ax, (max(layout.width, 230) / 72, (layout.height + _LEGEND_POINTS) / 72))
    width, height = (72 * pixels / ax.figure.dpi for pixels in ax.bbox.size)
    scale = min(width / layout.width, height / (layout.height + _LEGEND_POINTS), 1.5)
    # The limits keep one scale on both axes, and leave room for the legend inside them.
    ax.set(xlim=(-width / scale / 2, width / scale / 2), ylim=(height / scale - 2, -2))
    ax.set_axis_off()
    _draw_boxes(ax, layout, scale)
    for arrow in layout.arrows:
        heads = "<|-|>" if arrow.kind == "confounded" else "-|>"
        path = Path(layout.corners(arrow))
        ax.add_artist(
            FancyArrowPatch(path=path, arrowstyle=heads, mutation_scale=8 * scale, **_ARROWS[arrow.kind])
        )
    _draw_legend(ax, layout, scale)
    return ax


def _described(source: Any) -> Mapping[str, Any]:
    if isinstance(source, Mapping) or hasattr(source, "to_html"):
        return section(source, "graph")
    if hasattr(source, "plan_"):
        return roles(source.graph_, source.plan_)
    return roles(CausalGraph(source.graph if hasattr(source, "get_params") else source))


def _draw_boxes(ax: Axes, layout: Layout, scale: float) -> None:
    def rectangle(centre: Point, width: float, height: float, **look: Any) -> None:
        corner = centre[0] - width / 2, centre[1] - height / 2
        ax.add_artist(
            FancyBboxPatch(corner, width, height, "round,pad=0,rounding_size=3", linewidth=0.8, **look)
        )

    for box in layout.boxes:
        pills = layout.pills(box)
        whole = (0, box.top + box.height / 2), layout.box_width, box.height
        if len(pills) > 1:
            rectangle(*whole, facecolor="#F4F6F8", edgecolor="#B7C0C8")
        for name, centre, width in pills:
            rectangle(
                *((centre, width, PILL_HEIGHT) if len(pills) > 1 else whole), **_ROLES[layout.roles[name]]
            )
            colour = "white" if layout.roles[name] == "outcome" else "#111A22"
            size = FONT_SIZE * scale
            ax.text(
                *centre,
                short(name),
                color=colour,
                ha="center",
                va="center_baseline",
                fontsize=size,
                **LITERAL,
            )


def _draw_legend(ax: Axes, layout: Layout, scale: float) -> None:
    present, kinds = set(layout.roles.values()) - {"variable"}, {arrow.kind for arrow in layout.arrows}
    entries: dict[str, Artist] = {role: Patch(**look) for role, look in _ROLES.items() if role in present}
    entries |= {name: Line2D([], [], **_ARROWS[kind]) for kind, name in _ARROW_NAMES.items() if kind in kinds}
    if entries:
        below: dict[str, Any] = {"bbox_to_anchor": (0, layout.height + 4), "bbox_transform": ax.transData}
        ax.legend(
            entries.values(), entries, loc="upper center", ncols=3, fontsize=7 * scale, frameon=False, **below
        )
