"""Which side of a column people want, where its name or its values say so in English."""

import re
from collections.abc import Sequence
from typing import Any

from fairtwin._table.labels import label

YES, NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}
PAY = {"pay", "salary", "wage", "wages"}
WANTED = {
    *("hire", "hired", "selected", "accept", "accepted", "approve", "approved", "admit", "admitted"),
    *("pass", "passed", "promoted", "granted", "shortlisted", "repaid", "income", "earnings", "bonus", *PAY),
}
UNWANTED = {
    *("deny", "denied", "reject", "rejected", "declined", "fail", "failed", "flag", "flagged", "fraud"),
    *("default", "defaulted", "risk", "decile", "recid", "reoffend", "reoffended", "arrested", "fired"),
}
_TURNS = {"not", "no", "non", "never", "tax", "gap", "cut", "days", "time"}  # As in "days to hire".
# In some European languages. Beside an H, an M is a woman, so the order matters.
MEN = ("male", "man", "men", "mann", "männer", "männlich", "homme", "hombre", "uomo", "mężczyzna", "h", "m")
WOMEN = (
    "female",
    "woman",
    "women",
    "frau",
    "frauen",
    "weiblich",
    "femme",
    "mujer",
    "donna",
    "vrouw",
    *"fwkvm",
)


def first_of(words: Sequence[str], levels: Sequence[str]) -> str | None:
    """Return the level that is the earliest of these words."""
    return next((level for word in words for level in levels if level.casefold() == word), None)


def words_of(name: object) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name).replace("%", " pct "))
    return set(re.findall(r"[a-z]+", spaced.lower()))


def more_is_better(name: object) -> bool:
    return bool(words_of(name) & WANTED) and not words_of(name) & (UNWANTED | _TURNS)


def wanted_level(levels: Sequence[Any], *, yes_is_good: bool) -> int | None:
    """Return the position of the good one of one or two levels, or None if that would be a guess."""
    folded = [label(level).strip().casefold() for level in levels]
    # Among 1 and 2, the 1 may mean either.
    yes = YES if yes_is_good and ("1" not in folded or set(folded) <= {"0", "1"}) else set()
    good = [place for place, level in enumerate(folded) if level in WANTED | yes]
    if not good and len(folded) == 2 and not set(folded) & {*YES, *NO}:
        good = [1 - place for place, level in enumerate(folded) if level in UNWANTED]
    return good[0] if len(good) == 1 and len(folded) <= 2 else None
