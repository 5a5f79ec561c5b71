"""What the audit's page may know. It is written from this alone, so it cannot show more."""

from collections.abc import Collection

from fairtwin._reports.document import Results, Rows
from fairtwin._reports.privacy import shown


def anonymous(results: Results, model: Results | None, hidden: Collection[str], fewest: int) -> Results:
    """Return the results without the figures of `hidden` groups and small units. `model` has none of them.

    The study has left such groups out of its totals, if they could be subtracted from those.
    """
    baseline, *others = results["groups"]
    behind = sum(group["people"] for group in others if group["share"])
    page: Results = results | {"model": model, "hidden_groups": list(hidden), "undirected": False}
    trust, options = results["trust"], results["record"]["options"]

    def large(entries: Rows) -> Rows:
        return [entry for entry in entries if entry["group"] not in hidden]

    def by_group(section: Results | None) -> Results | None:
        return section and section | {"groups": large(section["groups"])}

    page["trust"] = trust | {"ranks": trust["ranks"] | {"variables": large(trust["ranks"]["variables"])}}
    if baseline["group"] in hidden or behind < fewest:
        sections = ("outcome", "model", "pay", "placebo", "graphs", "tradeoffs")
        return page | dict.fromkeys(sections) | {"distributions": []}
    page |= {key: by_group(results[key]) for key in ("outcome", "pay")}
    page["distributions"] = list(map(by_group, results["distributions"]))
    if pay := page["pay"]:
        sizes = {unit["unit"]: (unit["other_people"], unit["people_behind"] or 0) for unit in pay["units"]}
        units = set(shown(sizes, fewest))
        pay["units"] = [unit for unit in pay["units"] if unit["unit"] in units]
        pay["hidden_units"] = len(sizes) - len(units)
        # Raising an outcome is no remedy unless more of it is better.
        if results["outcome"]["favourable_assumed"] and not (options["cost"] or options["unit"]):
            page["undirected"], pay["cost_interval"] = pay["cost_interval"] is not None, None
            page["graphs"] = page["graphs"] and [one | {"cost_interval": None} for one in page["graphs"]]
    return page
