"""What the circulated page may know. It is written from this alone, so it cannot show more."""

from collections import Counter
from typing import Any

from fairtwin._reports import privacy
from fairtwin._reports.document import Results

_VARIABLE = ("variable_mean_gap", "variable_median_gap", "bonus_mean_gap", "bonus_median_gap")


def anonymous(results: Results) -> Results:
    """Return the results without anybody's id, and without figures that rest on too few people."""
    fewest, baseline, raises = results["hide_below"], results["baseline"], results["raises"]

    def year(found: Results) -> Results:
        groups = _groups(found["groups"], fewest)
        return found | {
            "groups": groups,
            "hidden_groups": [name for name in found["groups"] if name not in groups],
            "left_out": Counter(entry["reason"] for entry in found["left_out"]),
        }

    shown, behind = year(results), raises["people_behind"]
    too_few = (behind and not privacy.shown({"raised": behind}, fewest)) or baseline not in shown["groups"]
    curve = [
        point | {"groups": {name: gaps for name, gaps in point["groups"].items() if name in shown["groups"]}}
        for point in raises["curve"]
    ]
    return shown | {
        "previous": results["previous"] and year(results["previous"]),
        "raises": None if too_few else raises | {"after": _groups(raises["after"], fewest), "curve": curve},
    }


def _groups(groups: dict[str, Results], fewest: int) -> dict[str, Results]:
    baseline = next(iter(groups.values()))
    sizes = {name: min(group["rows"], baseline["rows"]) for name, group in groups.items()}
    shown = {name: groups[name] for name in privacy.shown(sizes, fewest)}
    hidden = sum(group["rows"] for name, group in groups.items() if name not in shown)
    # What the shown groups leave of a quartile would tell how a few hidden people are paid.
    wholes = [sum(group["quartiles"][at] for group in shown.values()) for at in range(4)]
    return {
        name: _group(group, baseline, fewest, wholes if 0 < hidden < fewest else None)
        for name, group in shown.items()
    }


def _group(group: Results, baseline: Results, fewest: int, wholes: list[float] | None) -> Results:
    def enough(cells: dict[Any, Results], what: str = "rows", least: int = fewest) -> dict[Any, Results]:
        sizes = {name: min(cell[what], cell[f"baseline_{what}"]) for name, cell in cells.items()}
        return {name: cells[name] for name in privacy.shown(sizes, least)}

    whole = {"all": group | {f"baseline_{what}": baseline[what] for what in ("rows", "recipients")}}
    paid = enough(group["categories"], "recipients")
    categories = {
        name: entry if name in paid else entry | {"variable_mean_gap": None}
        for name, entry in enough(group["categories"]).items()
    }
    hidden = [entry for name, entry in group["categories"].items() if name not in categories]
    shown = group | {
        "categories": categories,
        "hidden_categories": len(hidden),
        "compared_categories": sum(entry["mean_gap"] is not None for entry in group["categories"].values()),
        "hidden_flagged": sum(entry["flagged"] for entry in hidden),
        "places": list(enough(dict(enumerate(group.get("places", ())))).values()),
        "quartiles_of_shown": wholes is not None,
    }
    if wholes:
        pairs = zip(group["quartiles"], wholes, strict=True)
        shown["quartiles"] = [100 * share / whole if whole else None for share, whole in pairs]
    if not enough(whole, "recipients"):
        shown |= dict.fromkeys(_VARIABLE)
    if not enough(whole, least=4 * fewest):
        shown["pay_range"] = []
    return shown
