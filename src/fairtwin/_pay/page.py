"""Turn anonymous results into sentences and one HTML page."""

from typing import Any

from fairtwin._pay import tables
from fairtwin._pay.statutory import CATEGORY_THRESHOLD
from fairtwin._reports.charts import Chart, Row, estimate_marks, palette, stacked
from fairtwin._reports.document import Results, Rows
from fairtwin._reports.numbers import exact
from fairtwin._reports.rendering import Templates

MOST_PLACES = 10
_LINES = {"Mean gap": "green", "Adjusted gap": "orange", "Twins’ gap": "blue"}


def templates(results: Results) -> Templates:
    return Templates(
        "fairtwin._pay",
        **results,
        results=results,
        others=tables.others(results),
        tables=tables,
        five=(-CATEGORY_THRESHOLD, CATEGORY_THRESHOLD),
        bars=_bars,
        places=_places,
        quartile_chart=_quartiles,
        curve_chart=_curve,
    )


def _percent(value: float) -> str:
    return exact(value) + "%"


def _bars(rows: Rows) -> Chart:
    """Draw the parts of a gap, whose last row is the whole."""
    parts = [(*row.values(), "grey" if row is rows[-1] else "blue") for row in rows]
    return Chart([Row(name, estimate_marks({"value": size}, f"bar {look}")) for name, size, look in parts])


def _places(results: Results, name: str) -> Rows:
    """The places that hold most of the shortfall, unless all of it may be chance."""
    behind = [row for row in tables.places(results, name) if row["Twins’ gap, %"]["value"] > 0]
    return behind[:MOST_PLACES] if any(row["Twins’ gap, %"]["low"] > 0 for row in behind) else []


def _quartiles(results: Results) -> Chart:
    looks = palette(len(groups := tables.quartile_groups(results)))
    rows = [
        Row(quarter, stacked(looks, [group["quartiles"][at] for group in groups.values()]))
        for at, quarter in enumerate(tables.QUARTERS)
    ]
    return Chart(rows, legend=list(zip(looks, groups, strict=True)), write=_percent)


def _curve(results: Results, name: str) -> dict[str, Any]:
    """Return the two scales, and each gap's look and its points against the budget."""
    points = tables.curve(results, name)
    gaps = {gap: [(point["Budget"], point[f"{gap}, %"]) for point in points] for gap in _LINES}
    lines = [(gap, _LINES[gap], line) for gap, line in gaps.items() if all(y is not None for _, y in line)]
    up = Chart([], write=_percent, including=[0, *(y for *_, line in lines for _, y in line)])
    return {"across": Chart([], including=[0, points[-1]["Budget"]]), "up": up, "lines": lines}
