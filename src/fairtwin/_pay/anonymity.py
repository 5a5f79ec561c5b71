"""What the circulated page may know. It is written from this alone, so it cannot show more."""

from collections import Counter
from typing import Any

import numpy as np

from fairtwin._reports.document import Results
from fairtwin._reports.privacy import shown
from fairtwin._reports.wording import joined

# Total pay less basic pay is variable pay, so the gaps in both parts are hidden together.
_PARTS = [f"{part}_{centre}_gap" for part in ("basic", "variable", "bonus") for centre in ("mean", "median")]


def anonymous(results: Results) -> Results:
    """Return the results without anybody's id, and without figures that rest on too few people."""
    fewest, baseline, raises = results["hide_below"], results["baseline"], results["raises"]

    def year(found: Results) -> Results:
        groups = _groups(found["groups"], fewest)
        return found | {
            "groups": groups,
            "hidden_groups": [name for name in found["groups"] if name not in groups],
            "left_out": Counter(entry["reason"] for entry in found["left_out"]),
            "strays": [entry | {"id": None} for entry in found["strays"]],
        }

    page, behind = year(results), raises["behind_by_group"]
    unseen = sum(behind.get(name, 0) for name in page["hidden_groups"])
    enough = len(shown({"all": raises["people_behind"], "unseen": unseen}, fewest, total=False)) == 2
    curve = [
        point | {"groups": {name: gaps for name, gaps in point["groups"].items() if name in page["groups"]}}
        for point in raises["curve"]
    ]
    plan = raises | {"after": _groups(raises["after"], fewest), "curve": curve}
    return page | {
        "previous": results["previous"] and year(results["previous"]),
        "raises": plan if enough and baseline in page["groups"] else None,
    }


def _groups(groups: dict[str, Results], fewest: int) -> dict[str, Results]:
    """Gaps to the baseline add up to nothing that the page shows. Shares of a quartile do."""
    first, baseline = next(iter(groups.items()))
    sizes = {name: (group["rows"], baseline["rows"]) for name, group in groups.items()}
    apart = shown(sizes, fewest, spared=[first])
    rest = [name for name in groups if name not in apart]
    found = {name: _group(groups[name], baseline, fewest) for name in shown(sizes, fewest, total=False)}
    for name in found.keys() & rest:
        found[name]["quartiles"] = [None] * 4
    if rest and apart:
        found[first]["pooled"] = {
            f"{joined(rest)} together": {
                key: np.sum([groups[name][key] for name in rest], axis=0).tolist()
                for key in ("rows", "quartiles")
            }
        }
    return found


def _group(group: Results, baseline: Results, fewest: int) -> Results:
    def enough(cells: dict[Any, Results], what: str = "rows", least: int = fewest, **more: Any) -> list[Any]:
        sizes = {name: (cell[what], cell[f"baseline_{what}"]) for name, cell in cells.items()}
        return shown(sizes, least, **more)

    def without_parts(cell: Results) -> Results:
        left = {key: gap for key, gap in cell.get("without_strays", {}).items() if key not in _PARTS}
        blank = dict.fromkeys(("value", "low", "high"))
        return cell | dict.fromkeys(_PARTS) | {"basic_twin_gap": blank, "without_strays": left}

    whole = {"all": group | {f"baseline_{what}": baseline[what] for what in ("rows", "recipients")}}
    cells = group["categories"]
    large = enough(cells, spared={name for name, cell in cells.items() if cell["flagged"]})
    paid = set(enough(cells, "recipients", spared=large))
    places = [
        {place["level"]: place for place in group["places"] if place["variable"] == variable}
        for variable in dict.fromkeys(place["variable"] for place in group.get("places", ()))
    ]
    # The shares of a factor's levels add up, and rest on the people who are behind.
    kept = [
        levels[level]
        for levels in places
        for level in shown({n: (one["rows"], one["people_behind"]) for n, one in levels.items()}, fewest)
    ]
    page = group | {
        "categories": {name: cells[name] if name in paid else without_parts(cells[name]) for name in large},
        "hidden_categories": len(cells) - len(large),
        "places": sorted((one for one in kept if one["baseline_rows"] >= fewest), key=lambda p: -p["share"]),
        "pay_range": group.get("pay_range") if enough(whole, least=4 * fewest) else [],
    }
    return page if enough(whole, "recipients") else without_parts(page)
