"""Names, lists and the sentences that several reports have."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any
from zlib import crc32

from fairtwin._reports.numbers import bracketed, exact, percent, ratio

_RIGHT_TO_LEFT = {"R", "AL", "AN", "RLE", "RLO"}
_ISOLATED = re.compile("\u2068[^\u2068\u2069]*\u2069")


def isolated(text: str) -> str:
    """Fence off text that runs from right to left, or it would reorder the figures beside it."""
    loose = "" if text.isascii() else _ISOLATED.sub("", text)
    return f"\u2068{text}\u2069" if _RIGHT_TO_LEFT & set(map(unicodedata.bidirectional, loose)) else text


def quoted(name: Any) -> str:
    """A level in a sentence, where a bare yes or 0 would be misread."""
    return f"“{isolated(str(name))}”"


def short(text: Any, most: int = 30) -> str:
    """One printable line, cut in the middle because long names often differ only at one end."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) <= most:
        return line
    # Names that differ only in what is cut still differ in these digits.
    return f"{line[: most // 2 - 2]}…{line[4 - most // 2 :]} #{crc32(line.encode()) % 4096:03x}"


def blank_name(levels: Collection[str]) -> str:
    """What to call the empty cells of a column, so that they don't pass for one of its levels."""
    name = "(missing)"
    while name in levels:
        name += " (empty cell)"
    return name


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def persons(count: int) -> str:
    return counted(count, "person", "people")


def joined(items: Iterable[Any], most: int = 6) -> str:
    names = [isolated(str(item)) for item in items]
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def named(group: Mapping[str, Any]) -> str:
    return quoted(group["group"]) + f" (only {persons(group['people'])})" * group["small"]


def stray_note(strays: Sequence[Mapping[str, Any]]) -> str:
    one, places = len(strays) == 1, joined(stray["place"] for stray in strays)
    return (
        f"Check {places}: {'it holds' if one else 'each holds'} an amount that is far from everybody else’s. "
        f"{'It counts' if one else 'They count'} in the means, but not where like is compared with like."
    )


def selection_rule(rule: Mapping[str, Any]) -> str:
    """Complete the sentence "A person is selected when ..."."""
    if rule["threshold"] is None:
        return f"the decision is {quoted(rule['decision'])}"
    cut = exact(rule["threshold"], 6)
    if rule["decision"] is not None:
        return f"the probability of {quoted(rule['decision'])} is {cut} or more"
    if rule["at_median"]:
        return f"the score is {'above' if rule['direction'] == 'high' else 'below'} the median, {cut}"
    return f"the score is {cut} or {'more' if rule['direction'] == 'high' else 'less'}"


def worst(rows: Sequence[Mapping[str, Any]]) -> float:
    """The lowest ratio that chance cannot explain in a table of rates, or else 1."""
    return min((row["finding"]["ratio"]["value"] for row in rows if row["finding"]), default=1)


def lowest_ratio(lead: str, rows: Sequence[Mapping[str, Any]], reference: str, several: bool) -> str:
    """Tell of the lowest impact ratio among a table of rates, which may be one of `several` comparisons."""
    by_name = {row["group"]: row for row in rows}
    rated = [row for row in rows if row["group"] != reference and row["ratio"]["value"] is not None]
    if not rated:
        nobody = reference in by_name and by_name[reference]["rate"]["value"] == 0
        why = f"nobody in {quoted(reference)} is selected" if nobody else "no two groups are large enough"
        return f"{lead} there are no impact ratios, because {why}."

    def told(row: Mapping[str, Any], against: str, found: Mapping[str, Any]) -> str:
        return (
            f"{bracketed(found, ratio, 1)}: a rate of {percent(row['rate']['value'])} for {named(row)}, "
            f"against {percent(by_name[against]['rate']['value'])} for {named(by_name[against])}."
        )

    lowest = min(rated, key=lambda row: row["ratio"]["value"])
    least, allowing = (
        told(lowest, reference, lowest["ratio"]),
        ", allowing for the number of comparisons" * several,
    )
    if not (clear := sorted((row for row in rows if row["finding"]), key=lambda row: worst([row]))):
        return f"{lead} the lowest impact ratio is {least} Chance could explain it{allowing}."
    first = told(clear[0], clear[0]["finding"]["against"], clear[0]["finding"]["ratio"])

    def listed(row: Mapping[str, Any]) -> str:
        against = row["finding"]["against"]
        whose = f" of the rate for {quoted(against)}" * (against != clear[0]["finding"]["against"])
        return named(row) + f" at {ratio(worst([row]), limits=[1])}{whose}" * (len(clear) > 1)

    names = f"The shortfall is more than chance explains for {joined(map(listed, clear), 30)}{allowing}."
    if first == least:
        return f"{lead} the lowest impact ratio is {least} {names}"
    return f"{lead} the lowest impact ratio beyond chance is {first} {names} The lowest of all is {least}"
