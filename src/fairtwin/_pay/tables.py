"""The study's tables, stated once for the page and the workbook.

A table is a list of rows, each from headings to cells. A cell is text, a count, a figure, or an estimate.
"""

from collections.abc import Callable
from typing import Any

from fairtwin._reports.document import Results, Rows
from fairtwin._reports.wording import joined, quoted

QUARTERS = ("Lowest quarter", "Lower middle", "Upper middle", "Highest quarter")


def others(results: Results) -> list[str]:
    return list(results["groups"])[1:]


def _keys(results: Results) -> list[str]:
    """The statutory gaps that this payroll has."""
    options = results["options"]
    keys = [key for key in results["definitions"] if key.endswith("_gap")]
    return keys if options["variable_pay"] else keys[:2]


def _estimates(results: Results) -> dict[str, str]:
    basic = {"basic_twin_gap": "Twins’ gap in basic pay"} if results["options"]["variable_pay"] else {}
    return {"adjusted_gap": "Adjusted gap", "twin_gap": "Twins’ gap", **basic}


def _measures(results: Results, groups: Results, name: str) -> dict[str, float | None]:
    """Every figure of a group that can be set beside itself at another time."""
    if not (group := groups.get(name)):
        return {}
    varies = results["options"]["variable_pay"]
    return {
        **{results["definitions"][key]["name"]: group[key] for key in _keys(results)},
        **({results["definitions"]["receiving"]["name"]: group["receiving"]} if varies else {}),
        **{heading: group[key]["value"] for key, heading in _estimates(results).items() if key in group},
        **{f"Share of the {q.lower()}": share for q, share in zip(QUARTERS, group["quartiles"], strict=True)},
    }


def _compared(first: dict[str, Any], second: dict[str, Any], headings: tuple[str, str]) -> Rows:
    return [
        {
            "Figure": figure,
            headings[0]: value,
            headings[1]: second[figure],
            "Change, points": None if value is None or second[figure] is None else second[figure] - value,
        }
        for figure, value in first.items()
        if figure in second
    ]


def _without_strays(results: Results, figures: Results, key: str) -> dict[str, float | None]:
    return {"Without the rows to check, %": figures["without_strays"].get(key)} if results["strays"] else {}


def statutory(results: Results, name: str) -> Rows:
    def row(key: str, group: str, suffix: str = "") -> dict[str, Any]:
        words = results["definitions"][key]
        return {
            "Figure": words["name"] + suffix,
            "%": results["groups"][group][key],
            **_without_strays(results, results["groups"][group], key),
            "Definition": words["definition"],
            "Asked for by": words["source"],
        }

    groups = (name, results["baseline"]) if results["options"]["variable_pay"] else ()
    return [row(key, name) for key in _keys(results)] + [row("receiving", g, f": {g}") for g in groups]


def quartile_groups(results: Results) -> dict[str, Results]:
    """On the page, groups that are too small to stand alone are pooled with another."""
    groups = results["groups"] | results["groups"][results["baseline"]].get("pooled", {})
    return {name: group for name, group in groups.items() if group["quartiles"][0] is not None}


def quartiles(results: Results) -> Rows:
    return [
        {"Group": name, "People": group["rows"]}
        | {f"{quarter}, %": share for quarter, share in zip(QUARTERS, group["quartiles"], strict=True)}
        for name, group in quartile_groups(results).items()
    ]


def categories(results: Results, name: str) -> Rows:
    parts = {"In basic pay, %": "basic_mean_gap", "In variable pay, %": "variable_mean_gap"}
    return [
        {
            "Category": category,
            "People in the group": entry["rows"],
            "People in the baseline": entry["baseline_rows"],
            "Mean gap, %": entry["mean_gap"],
            **_without_strays(results, entry, "mean_gap"),
            **{heading: entry[key] for heading, key in parts.items() if results["options"]["variable_pay"]},
            "Explained, points": entry["explained"],
            "Not explained, points": entry["unexplained"],
            "5% or more": "yes" if entry["flagged"] else "",
        }
        for category, entry in results["groups"][name]["categories"].items()
    ]


def adjusted(results: Results) -> Rows:
    return [
        {"Group": name, "Mean gap, %": results["groups"][name]["mean_gap"]}
        | {f"{heading}, %": results["groups"][name][key] for key, heading in _estimates(results).items()}
        for name in others(results)
    ]


def split(results: Results, name: str) -> Rows:
    found = results["groups"][name]["split"]
    parts = [(joined(part["variables"]), part["part"]) for part in found["factors"]]
    parts += [("Not explained", found["unexplained"]), ("Whole gap", found["gap"])]
    return [{"Part": part, "Log points": size} for part, size in parts]


def paths(results: Results, name: str) -> Rows:
    group, options = results["groups"][name], results["options"]
    parts = [("Paid differently, with the same factors", group["paths"]["direct"])]
    if options["category"]:
        same = f", with the same {joined(options['factors'])}" if options["factors"] else ""
        parts.append((f"Placed in another {options['category']}{same}", group["paths"]["category"]))
    if options["factors"]:
        parts.append((f"Differences in {joined(options['factors'])}", group["paths"]["other_factors"]))
    whole = "Mean gap", group["without_strays"].get("mean_gap", group["mean_gap"])
    return [{"Path": path, "Points": size} for path, size in (*parts, whole)]


def pay_range(results: Results, name: str) -> Rows:
    return [
        {
            "Quarter of the group": quarter,
            "Mean gap, %": entry["mean_gap"],
            "Twins’ gap, %": entry["twin_gap"],
        }
        for quarter, entry in zip(QUARTERS, results["groups"][name]["pay_range"], strict=False)
    ]


def places(results: Results, name: str) -> Rows:
    return [
        {
            "Factor": place["variable"],
            "Value": place["level"],
            "People": place["rows"],
            "Twins’ gap, %": place["twin_gap"],
            "Share of all shortfalls, %": place["share"],
        }
        for place in results["groups"][name]["places"]
    ]


def after_raises(results: Results, name: str) -> Rows:
    before = _measures(results, results["groups"], name)
    after = _measures(results, results["raises"]["after"], name)
    return _compared(before, after, ("Before, %", "After, %"))


def categories_after(results: Results, name: str) -> Rows:
    before, after = (_category_gaps(found, name) for found in (results["groups"], results["raises"]["after"]))
    return _compared(before, after, ("Before, %", "After, %"))


def _category_gaps(groups: Results, name: str) -> dict[str, float | None]:
    entries = groups[name]["categories"] if name in groups else {}
    return {f"Mean gap in category {category}": entry["mean_gap"] for category, entry in entries.items()}


def curve(results: Results, name: str) -> Rows:
    headings = {"mean_gap": "Mean gap, %", "adjusted_gap": "Adjusted gap, %", "twin_gap": "Twins’ gap, %"}
    return [
        {"Budget": point["budget"]}
        | {heading: point["groups"][name][key] for key, heading in headings.items()}
        for point in results["raises"]["curve"]
    ]


def last_year(results: Results, name: str) -> Rows:
    if not results["previous"]:
        return []
    years = results["previous"]["groups"], results["groups"]
    earlier, later = (_measures(results, groups, name) | _category_gaps(groups, name) for groups in years)
    return _compared(earlier, later, ("Last year, %", "This year, %"))


def sheets(results: Results) -> dict[str, Rows]:
    """Return every table, with all groups on one sheet."""

    def stacked(table: Callable[[Results, str], Rows]) -> Rows:
        return [{"Group": name} | row for name in others(results) for row in table(results, name)]

    totals = {
        "Budget": "budget",
        "Cap, as a share of pay": "cap",
        "People with a shortfall": "people_behind",
        "All shortfalls": "shortfall",
        "People raised": "people",
        "Cost": "cost",
        "Cost, % of basic pay": "cost_share",
        "Raised above every comparator": "above_comparators",
        "Raised with no comparator": "without_comparators",
    }
    key = (
        f"A gap is in percent of the pay of {quoted(results['baseline'])}, and is positive when that group "
        "is paid more. “Low” and “high” are the ends of a 95% interval. Unlike the page, this workbook hides "
        "no small group."
    )
    words = map(results["definitions"].get, ("quartiles", "categories"))
    defined = [f"{entry['name']} ({entry['source']}). {entry['definition']}" for entry in words]
    years = {"This year": results, "Last year": results["previous"] or {"left_out": []}}
    return {
        "Summary": [
            {results["title"]: line} for line in (*results["summary"], *results["notes"], key, *defined)
        ],
        "Statutory figures": stacked(statutory),
        "Quartiles": quartiles(results),
        "Categories": stacked(categories),
        "Adjusted gap": adjusted(results),
        "Split by factor": stacked(split),
        "Paths": stacked(paths),
        "Pay range": stacked(pay_range),
        "Where": stacked(places),
        "Raises": [{"Figure": figure, "Value": results["raises"][total]} for figure, total in totals.items()],
        "After raises": stacked(after_raises) + stacked(categories_after),
        "Budget and gap": stacked(curve),
        "Last year": stacked(last_year),
        "Left out": [
            {"Table": year, "Data row": entry["row"], "Id": entry["id"], "Reason": entry["reason"]}
            for year, part in years.items()
            for entry in part["left_out"]
        ],
    }
