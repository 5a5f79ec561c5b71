"""The study's tables, stated once for the page and the workbook.

A table is a list of rows, each from headings to cells. A cell is text, a count, a figure, or an estimate.
Most are of one group, in results that may be an entity's.
"""

from collections.abc import Callable, Iterator
from typing import Any

from fairtwin._pay.statutory import FIGURES
from fairtwin._reports.document import Results, Rows
from fairtwin._reports.wording import joined, quoted

QUARTERS = ("Lowest quarter", "Lower middle", "Upper middle", "Highest quarter")
LIKE_FOR_LIKE = "Like-for-like gap, %"
Table = Callable[[Results, str], Rows]


def others(results: Results) -> list[str]:
    return [name for name in results["groups"] if name != results["baseline"]]


def employers(results: Results) -> dict[str, Results]:
    """Return the results of each entity, with its part of the plan; or those of the only employer."""
    plans = results["raises"]["entities"] if results["raises"] else {}
    return {
        name: results | one | {"raises": plans.get(name)} for name, one in results["entities"].items()
    } or {"": results}


def by_group(table: Table, results: Results) -> Rows:
    several = len(others(results)) > 1
    return [
        ({"Group": name} if several else {}) | row for name in others(results) for row in table(results, name)
    ]


def by_entity(table: Table, results: Results) -> Rows:
    several = len(others(results)) > 1
    return [
        ({"Entity": entity} if entity else {}) | ({"Group": name} if several else {}) | row
        for entity, part in employers(results).items()
        for name in others(part)
        for row in table(part, name)
    ]


def _varies(results: Results) -> bool:
    return any(results["options"][kind] for kind in ("variable_pay", "allowances", "overtime", "bonus"))


def _keys(results: Results) -> list[str]:
    """The gaps that this payroll has, and that its law asks for."""
    skipped = {"eu": ("bonus",), "uk": ("basic", "variable")}.get(results["options"]["law"], ())
    keys = [key for key in FIGURES if key.endswith("_gap") and not key.startswith(skipped)]
    return keys if _varies(results) else keys[:2]


def _without_strays(results: Results, figures: Results, key: str) -> dict[str, float | None]:
    return {"Without the rows to check, %": figures["without_strays"].get(key)} if results["strays"] else {}


def statutory(results: Results, name: str) -> Rows:
    def row(key: str, of: str, suffix: str = "") -> dict[str, Any]:
        words, group, law = results["definitions"][key], results["groups"][of], results["options"]["law"]
        figures = {"%": group[key]}
        if law == "eu":
            figures = {
                "Hourly, %": group["hourly"].get(key, group[key]),
                "Annual, %": group["annual"].get(key, group[key]),
            }
        source = {"Asked for by": words["source"]} if law else {}
        return {"Figure": words["name"] + suffix, **figures, **_without_strays(results, group, key), **source}

    groups = (results["baseline"], name) if _varies(results) else ()
    return [row(key, name) for key in _keys(results)] + [row("receiving", g, f": {g}") for g in groups]


def uk_form(results: Results, name: str) -> Rows:
    """The six figures to one decimal, in the government's order. A quarter's shares make 100."""
    men, women = (results["groups"][one] for one in (results["baseline"], name))
    shares = [None if share is None else round(share, 1) for share in women["quartiles"]]
    rows = [
        (
            "quartiles",
            f"{quarter} hourly pay quarter: {sex}",
            share if share is None or sex == "women" else 100 - share,
            None,
        )
        for quarter, share in zip(
            ("Upper", "Upper middle", "Lower middle", "Lower"), shares[::-1], strict=True
        )
        for sex in ("men", "women")
    ]
    gaps = [
        (key, FIGURES[key][0] + " in hourly pay" * ("bonus" not in key), women[key], key)
        for key in FIGURES
        if FIGURES[key][2] and key.endswith("_gap")
    ]
    receiving = [
        ("receiving", f"Got a bonus: {sex}", one["receiving"], None)
        for sex, one in (("men", men), ("women", women))
    ]
    return [
        {"Figure": figure, "%": value and round(value, 1), **_without_strays(results, women, moved or "")}
        | {"Asked for by": results["definitions"][key]["source"]}
        for key, figure, value, moved in (*rows, *gaps[:2], *receiving, *gaps[2:])
    ]


def filed(results: Results, name: str) -> Rows:
    return (uk_form if results["options"]["law"] == "uk" else statutory)(results, name)


def levels(results: Results) -> Rows:
    return [
        {"Group": name}
        | {
            f"{centre.title()} {kind} pay": group[kind][centre]
            for kind in ("annual", "hourly")
            for centre in ("mean", "median")
        }
        for name, group in results["groups"].items()
        if "annual" in group
    ]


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


def overview(results: Results, name: str) -> Rows:
    group = results["groups"][name]
    return [
        {
            "People in the group": group["rows"],
            "Mean gap, %": group["mean_gap"],
            **_without_strays(results, group, "mean_gap"),
            "Median gap, %": group["median_gap"],
            LIKE_FOR_LIKE: group["twin_gap"],
            "Staff it rests on, %": group["compared_share"],
        }
    ]


def regression(results: Results, name: str) -> Rows:
    return [{"Adjusted gap, %": results["groups"][name]["adjusted_gap"]}]


def categories(results: Results, name: str) -> Rows:
    parts = {"In basic pay, %": "basic_mean_gap", "In variable pay, %": "variable_mean_gap"}
    return [
        {
            "Category": category,
            "People in the group": entry["rows"],
            "People in the baseline": entry["baseline_rows"],
            "Mean gap, %": entry["mean_gap"],
            **_without_strays(results, entry, "mean_gap"),
            **{heading: entry[key] for heading, key in parts.items() if key in _keys(results)},
            "Unexplained, %": entry["unexplained_gap"],
            "Cost to come under 5%": entry["cost"],
            "5% or more": "yes" if entry["flagged"] else "",
        }
        for category, entry in results["groups"][name]["categories"].items()
        if entry["baseline_rows"]
    ]


def explained(results: Results, name: str) -> Rows:
    return [
        {"Category": category, "Factor": factor, "Explains, points": part}
        for category, entry in results["groups"][name]["categories"].items()
        for factor, part in entry["factors"].items()
    ]


def category_levels(results: Results) -> Rows:
    kinds = {
        "Mean {} pay": "mean",
        "Mean {} basic pay": "basic_mean",
        "Mean {} variable pay": "variable_mean",
    }
    return [
        {"Category": category, "Group": name, "People": entry["rows"]}
        | {
            heading.format(span): entry[span][key]
            for span in ("annual", "hourly")
            for heading, key in kinds.items()
        }
        for name, group in results["groups"].items()
        for category, entry in group["categories"].items()
        if "annual" in entry
    ]


def jobs(results: Results) -> Rows:
    return [
        {"Category": job["category"], "Job": job["job"], "Points": job["points"], "People": job["rows"]}
        | {"Mostly": job["mostly"] or "mixed", "Pay against the category, %": job["difference"]}
        for job in results["jobs"]
    ]


def split(results: Results, name: str) -> Rows:
    if not (found := results["groups"][name]["split"]):
        return []
    parts = [(joined(part["variables"]), part["part"]) for part in found["factors"]]
    parts += [("Not explained", found["unexplained"]), ("Whole gap", found["gap"])]
    return [{"Part": part, "Log points": size} for part, size in parts]


def paths(results: Results, name: str) -> Rows:
    found, options = results["groups"][name]["paths"], results["options"]
    if not found:
        return []
    parts, rest = [("Paid differently for the same work", found["direct"])], options["factors"]
    if options["category"]:
        parts.append((f"Placed in another {options['category']}", found["category"]))
    if rest := [*rest, *filter(None, [options["entity"]])]:
        parts.append((f"Differences in {joined(rest)}", found["other_factors"]))
    return [{"Path": path, "Points": size} for path, size in (*parts, ("All paths", sum(found.values())))]


def pay_range(results: Results, name: str) -> Rows:
    return [
        {"Quarter of the group": quarter, "Mean gap, %": entry["mean_gap"], LIKE_FOR_LIKE: entry["twin_gap"]}
        for quarter, entry in zip(QUARTERS, results["groups"][name]["pay_range"], strict=False)
    ]


def places(results: Results, name: str) -> Rows:
    return [
        {
            "Factor": place["variable"],
            "Value": place["level"],
            "People": place["rows"],
            LIKE_FOR_LIKE: place["twin_gap"],
        }
        for place in results["groups"][name]["places"]
    ]


def _measures(results: Results, group: Results, *, brief: bool) -> Iterator[tuple[str, float | None]]:
    """Every figure of a group that can be set beside itself at another time, or only the first."""
    for key in _keys(results)[: 2 if brief else None]:
        yield results["definitions"][key]["name"], group[key]
    if "twin_gap" in group:
        yield "Like-for-like gap", group["twin_gap"]["value"]
    if not brief:
        yield "Adjusted gap, by regression", group["adjusted_gap"]["value"]
        if _varies(results):
            yield results["definitions"]["receiving"]["name"], group["receiving"]
        yield from (
            (f"Share of the {q.lower()}", share)
            for q, share in zip(QUARTERS, group["quartiles"], strict=True)
        )
        yield from (
            (f"Mean gap in category {name}", one["mean_gap"]) for name, one in group["categories"].items()
        )


def _compared(results: Results, name: str, times: dict[str, Results], *, brief: bool = False) -> Rows:
    first, second = (
        dict(_measures(results, groups[name], brief=brief)) if name in groups else {}
        for groups in times.values()
    )
    return [
        {"Figure": figure, **dict(zip(times, (value, later), strict=True)), "Change, points": later - value}
        for figure, value in first.items()
        if value is not None and (later := second.get(figure)) is not None
    ]


def after_raises(results: Results, name: str, *, brief: bool = False) -> Rows:
    return _compared(
        results, name, {"Before, %": results["groups"], "After, %": results["raises"]["after"]}, brief=brief
    )


def last_year(results: Results, name: str) -> Rows:
    earlier = results["previous"]["groups"] if results["previous"] else {}
    return _compared(results, name, {"Last year, %": earlier, "This year, %": results["groups"]})


def curve(results: Results, name: str) -> Rows:
    return [
        {"Budget": point["budget"], "Mean gap, %": gaps["mean_gap"], LIKE_FOR_LIKE: gaps["twin_gap"]}
        for point in results["raises"]["curve"]
        for gaps in [point["groups"][name]]
    ]


def sheets(results: Results) -> dict[str, Rows]:
    """Return every table, with all groups on one sheet, and the whole before each entity."""
    scopes = {"All": results, **employers(results)} if results["entities"] else {"": results}

    def each(table: Callable[[Results], Rows]) -> Rows:
        return [
            ({"Entity": name} if name else {}) | row for name, part in scopes.items() for row in table(part)
        ]

    def stacked(table: Table, *, whole: bool = False) -> Rows:
        def of(part: Results) -> Rows:
            return [{"Group": name} | row for name in others(part) for row in table(part, name)]

        return of(results) if whole else each(of)

    totals = {
        "Budget": "budget",
        "Cap, as a share of pay": "cap",
        "Target gap, %": "target",
        "People with a shortfall": "people_behind",
        "All shortfalls": "shortfall",
        "People raised": "people",
        "Cost": "cost",
        "Raises, % of basic pay": "cost_share",
        "Raised above every comparator": "above_comparators",
        "Raised with no comparator": "without_comparators",
        "Cases to review": "cases",
    }
    key = (
        f"A gap is in percent of the pay of {quoted(results['baseline'])}, and is positive when that group "
        "is paid more. “Low” and “high” are the ends of a 95% interval. Unlike the page, this workbook hides "
        "no small group."
    )
    plan, years = (
        results["raises"],
        {"This year": results, "Last year": results["previous"] or {"left_out": []}},
    )
    return {
        "Summary": [{results["title"]: line} for line in (*results["summary"], *results["notes"], key)],
        "Statutory figures" if results["options"]["law"] else "Gaps": stacked(filed),
        "Pay levels": each(levels),
        "Quartiles": each(quartiles),
        "Categories": stacked(categories),
        "Pay levels by category": each(category_levels),
        "Explained by category": stacked(explained),
        "Jobs of equal value": jobs(results),
        "Like for like": stacked(lambda *group: [overview(*group)[0] | regression(*group)[0]]),
        "Split by factor": stacked(split, whole=True),
        "Paths": stacked(paths, whole=True),
        "Pay range": stacked(pay_range, whole=True),
        "Where": stacked(places, whole=True),
        "Raises": [{"Figure": figure, "Value": plan[total]} for figure, total in totals.items()]
        + [{"Figure": f"Cost in {name}", "Value": one["cost"]} for name, one in plan["entities"].items()],
        "After raises": stacked(after_raises),
        "Budget and gap": stacked(curve, whole=True),
        "Last year": stacked(last_year, whole=True),
        "Left out": [
            {"Table": year, "Data row": entry["row"], "Id": entry["id"], "Reason": entry["reason"]}
            for year, part in years.items()
            for entry in part["left_out"]
        ],
    }
