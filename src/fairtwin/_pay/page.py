"""Turn anonymous results into sentences and one HTML page."""

from typing import Any

from fairtwin._pay import tables
from fairtwin._pay.statutory import CATEGORY_THRESHOLD
from fairtwin._reports.charts import Chart, Row, estimate_marks, palette, stacked
from fairtwin._reports.document import Results, Rows
from fairtwin._reports.numbers import beyond_chance, exact
from fairtwin._reports.rendering import Templates

MOST_ROWS = 20
_LINES = {"Mean gap": "green", "Like-for-like gap": "blue"}
_COST = "Cost to come under 5%"


def templates(results: Results) -> Templates:
    # First the largest gaps that chance cannot explain, and then the largest groups.
    groups = results["groups"]
    ranked = sorted(
        tables.others(results), key=lambda name: (-groups[name]["clear_gap"], -groups[name]["rows"])
    )
    return Templates(
        "fairtwin._pay",
        **results,
        results=results,
        others=ranked,
        tables=tables,
        five=(-CATEGORY_THRESHOLD, CATEGORY_THRESHOLD),
        most_rows=MOST_ROWS,
        category_rows=_categories(results),
        bars=_bars,
        places=_places,
        blurred=_blurred,
        quartile_chart=_quartiles,
        curve_chart=_curve,
    )


def _categories(results: Results) -> Rows:
    """Those that need attention come first: by the unexplained gap that chance leaves, then by the gap."""

    def weight(row: dict[str, Any]) -> tuple[float, float]:
        low, high = (row["Unexplained, %"][end] or 0 for end in ("low", "high"))
        return max(low, -high, 0), abs(row["Mean gap, %"])

    rows = sorted(tables.by_entity(tables.categories, results), key=weight, reverse=True)
    return [row | {_COST: (row[_COST] and round(row[_COST])) or None} for row in rows]


def _blurred(rows: Rows) -> Rows:
    """Give three digits of pay levels. With the categories' own, exact ones would tell of those left over."""

    def written(level: float) -> float:
        return (float if level < 100 else int)(float(f"{level:.3g}"))

    return [
        {key: written(cell) if isinstance(cell, float) else cell for key, cell in row.items()} for row in rows
    ]


def _percent(value: float) -> str:
    return exact(value) + "%"


def _bars(rows: Rows) -> Chart:
    """Draw the parts of a gap, whose last row is the whole."""
    parts = [(*row.values(), "grey" if row is rows[-1] else "blue") for row in rows]
    return Chart([Row(name, estimate_marks({"value": size}, f"bar {look}")) for name, size, look in parts])


def _places(results: Results, name: str) -> Rows:
    """The places whose gap is more than chance explains, unless it is about the same in all."""
    rows = tables.places(results, name)
    gaps = [row[tables.LIKE_FOR_LIKE]["value"] for row in rows]
    clear = [row for row in rows if beyond_chance(row[tables.LIKE_FOR_LIKE])]
    return clear[: MOST_ROWS // 2] if gaps and max(gaps) - min(gaps) >= 1 else []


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
