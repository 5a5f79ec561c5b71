"""The audit's charts, made from its JSON alone, for the page and for `plot`."""

from fairtwin._audit.sections.decisions import RATE_KEYS
from fairtwin._reports.charts import (
    MOST_ROWS,
    Chart,
    Mark,
    Row,
    as_percent,
    compact,
    estimate_marks,
    largest,
    palette,
    stacked,
    undrawn,
)
from fairtwin._reports.document import Results, Rows
from fairtwin._reports.numbers import percent
from fairtwin._reports.wording import blank_name

MOST_GROUPS = 12


def distribution(entry: Results, caption: str = "") -> Chart:
    bands, (baseline, *others) = entry["bands"], entry["groups"]
    looks = [*palette(len(bands or ()), ordered=entry["kind"] not in ("nominal", "binary")), "blank"]

    def row(name: str, figures: Results | None, colour: str) -> Row:
        if figures is None:
            return Row(name, [], "too few rows to show")
        if bands is not None:
            return Row(
                name, stacked(looks, [*figures["shares"], figures["missing"]]), muted=colour == "orange"
            )
        missing = f"{percent(figures['missing'])} missing" if figures["missing"] else ""
        return Row(name, _box(figures, colour), missing, muted=colour == "orange")

    rows = [row(baseline["group"], baseline["before"], "grey")]
    for group in largest(others, MOST_GROUPS - 1):
        rows.append(row(group["group"], group["before"], "sky"))
        if entry["adapted"] and group["after"]:
            rows.append(row("their twins", group["after"], "orange"))
    caption += undrawn(len(entry["groups"]), MOST_GROUPS)
    if bands is None:
        return Chart(rows, caption, including=())
    missing_too = [blank_name(bands)] * any(mark.look == "bar blank" for one in rows for mark in one.marks)
    legend = list(zip(looks, bands + missing_too, strict=False))
    return Chart(rows, caption, legend=legend, write=as_percent, including=(0, 1))


def _box(figures: Results, colour: str) -> list[Mark]:
    if figures["mean"] is None:
        return []
    (low, first, median, third, high), mean = figures["quantiles"], figures["mean"]
    return [
        Mark("line", low, high),
        Mark(f"bar {colour}", first, third),
        Mark("stroke", median, median),
        Mark("dot blank", mean, mean),
    ]


def parts(section: Results, total: Results, is_share: bool, after: Results | None = None) -> Chart:
    named = [
        ("Unexplained", "direct", "orange"),
        ("Indirect", "indirect", "sky"),
        ("Spurious", "spurious", "sky"),
    ]
    bars = [(name, section["parts"][key], colour) for name, key, colour in named if section["parts"]]
    left = [("Left among twins", after, "green")] if after else []
    return _estimates([("Whole gap", total, "grey"), *bars, *left], is_share)


def mediators(entries: list[Results], is_share: bool) -> Chart:
    return _estimates(
        [(", ".join(one["variables"]), one["part"], "sky") for one in entries[:MOST_ROWS]], is_share
    )


def features(entries: list[Results]) -> Chart:
    return _estimates([(one["variable"], one["part"], "sky") for one in entries[:MOST_ROWS]], is_share=True)


def _estimates(bars: list[tuple[str, Results, str]], is_share: bool) -> Chart:
    rows = [
        Row(name, estimate_marks(one, f"bar {colour}", 100 if is_share else 1)) for name, one, colour in bars
    ]
    return Chart(rows, "Percentage points" * is_share)


def placebo(result: Results, is_share: bool) -> Chart:
    def dots(values: list[float], look: str) -> list[Mark]:
        return [Mark(look, *[value * (100 if is_share else 1)] * 2) for value in values]

    rows = [
        Row("Shuffled", dots(result["shuffled"], "stroke grey")),
        Row("Real", dots([result["real"]], "dot red")),
    ]
    return Chart(rows, "Unexplained gap" + ", in percentage points" * is_share)


def ranks(entries: Rows) -> Chart:
    """Each variable in the group where it exceeds chance by most, and the furthest first."""
    measured, worst = [one for one in entries if one["uniformity"] is not None], dict[str, Row]()
    for one in sorted(measured, key=lambda one: one["chance"] - one["uniformity"]):
        marks = [Mark("bar faint", 0, one["chance"]), Mark("dot blue", one["uniformity"], one["uniformity"])]
        worst.setdefault(one["variable"], Row(f"{one['variable']} ({one['group']})", marks))
    legend = [("dot blue", "measured"), ("faint", "within chance")]
    return Chart(
        list(worst.values())[:MOST_ROWS], "Distance from even ranks" + undrawn(len(worst)), legend=legend
    )


def rate_rows(model: Results) -> Rows:
    """A model's groups under the keys of `impact`'s tables, which the shared wording and charts read."""
    return [
        {key: group[own] for key, own in RATE_KEYS.items()}
        | {"count": group["rows"], "excluded": False, **group}
        | {"twins": place and group.get("selection_rate_after")}
        for place, group in enumerate(model["groups"])
    ]


def remedy(pay: Results) -> Chart:
    entries = sorted(pay["units"] or pay["groups"][1:], key=lambda entry: -entry["cost"])
    rows = [
        Row(one["unit" if pay["units"] else "group"], [Mark("bar sky", 0, one["cost"])]) for one in entries
    ]
    return Chart(rows[:MOST_ROWS], "Cost of the remedy" + undrawn(len(rows)))


def tradeoffs(result: Results) -> list[Chart]:
    is_share = result["measure"] == "accuracy"
    captions = {"accuracy": "Accuracy" if is_share else "R²", "parity_gap": "Parity gap"}
    return [
        Chart(
            [
                Row(f"No. {number}", estimate_marks({"value": one[key]}, "dot blue"))
                for number, one in enumerate(result["sets"], start=1)
            ],
            caption,
            write=as_percent if is_share else compact,
            including=(0,) * (key != "accuracy"),
        )
        for key, caption in captions.items()
    ]
