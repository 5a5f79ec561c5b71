"""What a circulated document may know. It is written from this alone, so it cannot show more."""

from collections import Counter
from typing import Any

import numpy as np

from fairtwin._reports.document import Results
from fairtwin._reports.privacy import shown
from fairtwin._reports.wording import joined

_UNKNOWN = dict.fromkeys(("value", "low", "high"))


def anonymous(results: Results, *, whole: bool = True) -> Results:
    """Return the results without anybody's id, and without figures that rest on too few people.

    A document that has the `whole` of all entities must also hide what the shown ones leave of that.
    """
    fewest, raises = results["hide_below"], results["raises"]

    def year(found: Results) -> Results:
        groups = _groups(found["groups"], fewest)
        for group in groups.values() if results["entities"] else ():  # They are sums of the entities' own.
            group |= {"categories": {}, "hidden_categories": 0}
        return found | {
            "groups": groups,
            "hidden_groups": [name for name in found["groups"] if name not in groups],
            "left_out": Counter(entry["reason"] for entry in found["left_out"]),
            "strays": [entry | {"id": None} for entry in found["strays"]],
        }

    entities = {name: {"groups": _groups(one["groups"], fewest)} for name, one in results["entities"].items()}
    for group in list(results["groups"])[1:] if whole else ():
        sides = group, results["baseline"]
        sizes = {
            name: [one["groups"].get(side, {"rows": 0})["rows"] for side in sides]
            for name, one in results["entities"].items()
        }
        for name in entities.keys() - shown(sizes, fewest):
            entities[name]["groups"].pop(group, None)
    page = year(results) | {"entities": entities}
    return page | {
        "previous": results["previous"] and year(results["previous"]),
        "part_time": results["part_time"] if _enough({"all": results["part_time"]}, fewest) else None,
        "jobs": _jobs(results["jobs"], fewest),
        "raises": _plan(results, page) if results["baseline"] in page["groups"] else None,
        "cases": raises["cases"],
        "justifications": raises["justifications"],
    }


def _enough(cells: dict[Any, Any], fewest: int, what: str = "rows", **more: Any) -> list[Any]:
    return shown(
        {name: (cell[what], cell[f"baseline_{what}"]) for name, cell in cells.items() if cell}, fewest, **more
    )


def _plan(results: Results, page: Results) -> Results | None:
    """A plan's cost is a total: over people and, under a target, over categories."""
    fewest, plan = results["hide_below"], results["raises"]
    for total, by_group in (("people_behind", "behind_by_group"), ("people", "people_by_group")):
        unseen = sum(plan[by_group][name] for name in page["hidden_groups"])
        if len(shown({"all": plan[total], "unseen": unseen}, fewest, total=False)) < 2:
            return None
    employers = page["entities"] or {"": page}
    cells = [
        cell
        for one in employers.values()
        for group in list(one["groups"].values())[1:]
        for cell in group["categories"].values()
    ]
    unseen = plan["people"] - sum(cell["people_to_raise"] for cell in cells if cell["cost"])
    for cell in cells if plan["target"] is not None and 0 < unseen < fewest else ():
        cell["cost"] = None
    entities = {name: {"after": _groups(one["after"], fewest)} for name, one in plan["entities"].items()}
    return plan | {"after": _groups(plan["after"], fewest), "entities": entities}


def _jobs(jobs: list[Results], fewest: int) -> list[Results]:
    """The jobs' differences from their category's mean add up to nothing."""
    sizes: dict[str, dict[str, int]] = {}
    for job in jobs:
        sizes.setdefault(job["category"], {})[job["job"]] = job["rows"]
    kept = {job for category in sizes.values() for job in shown(category, fewest) if len(category) > 1}
    return [job for job in jobs if job["job"] in kept]


def _groups(groups: dict[str, Results], fewest: int) -> dict[str, Results]:
    """Gaps to the baseline add up to nothing that the page shows. Shares of a quartile do."""
    first, baseline = next(iter(groups.items()))
    sizes = {name: (group["rows"], baseline["rows"]) for name, group in groups.items()}
    apart = shown(sizes, fewest, spared=[first])
    rest = [name for name in groups if name not in apart]
    found = {name: _group(groups[name], baseline, fewest) for name in shown(sizes, fewest, total=False)}
    for name in found.keys() & rest:
        found[name]["quartiles"] = [None] * 4
    if rest and apart and first in found:
        found[first]["pooled"] = {
            f"{joined(rest)} together": {
                key: np.sum([groups[name][key] for name in rest], axis=0).tolist()
                for key in ("rows", "quartiles")
            }
        }
    return found


def _without(cell: Results, *kinds: str) -> Results:
    """Blank the figures of some kinds of pay, wherever they stand."""
    return {
        key: (_UNKNOWN if isinstance(value, dict) else None)
        if key.startswith(kinds) and key.endswith(("_gap", "mean", "median"))
        else _without(value, *kinds)
        if key in ("annual", "hourly", "without_strays")
        else value
        for key, value in cell.items()
    }


def _group(group: Results, baseline: Results, fewest: int) -> Results:
    counts = ("rows", "recipients", "bonus_recipients")
    whole = {"all": group | {f"baseline_{what}": baseline[what] for what in counts}}
    # The baseline's people in categories without this group are part of its total too.
    cells = {name: one | {"rows": 0, "recipients": 0} for name, one in baseline["categories"].items()}
    cells |= (own := group["categories"])
    large = _enough(cells, fewest, spared={name for name, cell in own.items() if cell["flagged"]})
    paid = set(_enough(cells, fewest, "recipients", spared=large))
    places = [
        {place["level"]: place for place in group["places"] if place["variable"] == variable}
        for variable in dict.fromkeys(place["variable"] for place in group.get("places", ()))
    ]
    kept = {id(levels[level]) for levels in places for level in _enough(levels, fewest)}
    mixed = {name for name, cell in own.items() if cell["baseline_rows"]}
    # Total pay less basic pay is variable pay, so the figures of both parts are hidden together.
    page = group | {
        "categories": {
            name: dict(own[name]) if name in paid else _without(own[name], "basic", "variable")
            for name in large
            if name in own
        },
        "baseline_categories": [name for name in large if name not in own],
        "hidden_categories": len(mixed - set(large)),
        "places": [place for place in group.get("places", ()) if id(place) in kept],
        "pay_range": group.get("pay_range") if _enough(whole, 4 * fewest) else [],
    }
    page = page if _enough(whole, fewest, "recipients") else _without(page, "basic", "variable", "bonus")
    return page if _enough(whole, fewest, "bonus_recipients") else _without(page, "bonus")
