"""Guess the columns' roles from their names and values."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._files.table import Table, is_text
from fairtwin._table import cells as arrow
from fairtwin._table.labels import label

FEW_LEVELS, LISTED_LEVELS = 24, 60
SEXES = ("sex", "gender")
ORIGINS = ("race", "ethnicity", "ethnic", "ethnicgroup")
PROTECTED = (*SEXES, *ORIGINS)
SECOND_HAND = ("co", "coapplicant", "observed", "spouse", "partner", "manager", "supervisor", "id", "code")
DECISIONS = (
    *("approved", "denied", "hired", "admit", "admitted", "default", "decision", "outcome", "target"),
    *("accepted", "rejected", "selected", "approval", "promoted", "recid"),
)
VERDICTS = ("action", "decision", "outcome", "result", "disposition")  # Of several levels.
LATER = (
    *("after", "later", "subsequent", "followup", "offer", "offered", "interviewed", "shortlisted", "passed"),
    *("performance", "retained", "attrition", "churn", "repaid", "defaulted", "reoffended", "rearrested"),
)
EARLIER = ("prior", "priors", "previous", "past", "expected")
PAY = ("salary", "pay", "wage", "income", "compensation", "wages", "earnings", "payrate", "comp")
EXTRA_PAY = ("bonus", "commission", "overtime")
NAMES = ("name", "surname", "email", "phone", "fullname", "firstname", "lastname")
SCORERS = ("vendor", "model", "risk", "decile", "predicted")
MISSING = ("n/a", "na", "#n/a", "null", "none", "unknown", "missing", "?", "-", ".")
BACKGROUND = (*PROTECTED, "age", "birth", "born", "dob", "native", "nationality", "origin")
POSITION = ("grade", "level", "rank", "title", "job", "role", "position", "band", "rating", "hours", "fte")
UNITS = ("department", "dept", "unit", "division", "team", "site", "location")
IDS = ("id", "rownames", "number", "no", "nr", "employee", "key", "empid", "uli")


@dataclass
class Column:
    name: str
    holds: str  # "numbers", "dates" or "text".
    missing: int
    distinct: int = 0
    commonest: dict[str, int] = field(default_factory=dict)  # The count of each, for up to `LISTED_LEVELS`.
    text: bool = False  # Its cells are words, and not numbers that are spelled with a unit.
    unique: bool = False  # Text or whole numbers, none repeated.
    unusable: str | None = None
    stray: str | None = None  # A word among its numbers or dates.
    spaced: bool = False  # Most of its cells are several words, as names are.
    kind: str | None = None  # These three are for the app, which reads each column by itself.
    problem: Any = None
    notes: list[str] = field(default_factory=list)

    @property
    def levels(self) -> list[str]:
        """Commonest first; empty if there are more than a few."""
        return list(self.commonest) if self.distinct <= FEW_LEVELS else []

    @property
    def names_people(self) -> bool:
        """Whether its only problem is that it holds ids or names, which is none unless it is used as more."""
        said = self.problem is not None and ["id_column", self.name] in self.problem.options
        return said or (self.problem is not None and self.holds == "text" and self.named(["id"]))

    @property
    def words(self) -> list[str]:
        return [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.name)]

    def named(self, words: Iterable[str]) -> bool:
        return not set(self.words).isdisjoint(words)

    @property
    def is_score(self) -> bool:
        """Whether it looks like a model's output. A test score or a credit score is one of its inputs."""
        return self.words in (["score"], ["prediction"]) or (self.named(["score"]) and self.named(SCORERS))


def describe(name: str, values: pa.ChunkedArray, table: Table, codes: Collection[Any] = ()) -> Column:
    """`codes` are the cells that count as missing."""
    held = arrow.value_type(values.type)
    if pa.types.is_nested(held) or pa.types.is_binary(held):
        return Column(name, "text", values.null_count, unusable="it holds lists or records")
    text = is_text(values.type)
    filled = pc.utf8_trim_whitespace(values.cast(pa.string())) if text else values.cast(held)
    blank = pc.is_in(filled.cast(pa.string()), pa.array(["", *map(label, codes)]))
    filled = filled.filter(pc.invert(pc.or_(blank, filled.is_null(nan_is_null=True))))
    counts = pa.Table.from_struct_array(pc.value_counts(filled)).sort_by([("counts", "descending")])
    listed, worded = counts.slice(0, LISTED_LEVELS).to_pydict(), text and not table.looks_measured(name)
    faults = {
        "it is a copy of an earlier column": name in table.repeats,
        "it never varies": len(counts) < 2,
        "most of its values are rare": worded and len(counts) > max(FEW_LEVELS // 2, len(values) / 4),
    }
    return Column(
        name,
        holds="numbers" if arrow.is_number(held) else "dates" if arrow.is_time(held) else "text",
        missing=len(values) - len(filled),
        distinct=len(counts),
        commonest=dict(zip(map(label, listed["values"]), listed["counts"], strict=True)),
        text=worded,
        unique=len(counts) == len(values) and (text or pa.types.is_integer(held)),
        unusable=next((fault for fault, found in faults.items() if found), None),
        stray=table.stray_word(name),
        spaced=text and pc.match_substring(filled, " ").combine_chunks().true_count > len(filled) / 2,
    )


def likely_groups(columns: list[Column]) -> list[str]:
    """Return the columns that may be protected. A person's own, in words, come before others and codes."""

    def sexed(column: Column) -> bool:
        levels = {level.casefold() for level in column.levels}
        return column.named(SEXES) or {"male", "female"} <= levels or {"man", "woman"} <= levels

    found = [c for c in columns if len(c.levels) > 1 and not c.unusable and (sexed(c) or c.named(ORIGINS))]
    found.sort(key=lambda c: (c.named(SECOND_HAND), not sexed(c), not c.text, not c.named(["race"])))
    return [column.name for column in found]


def is_verdict(column: Column) -> bool:
    return len(column.levels) > 2 and column.named(VERDICTS) and not column.named(["reason", "date"])


def likely_outcomes(columns: list[Column]) -> list[str]:
    """Prefer a decision to pay, because a lender's table has incomes too."""
    columns = [column for column in columns if not column.unusable]
    decisions = [column for column in columns if len(column.levels) == 2]
    amounts = [c for c in columns if not c.named((*POSITION, "type", "id", "date", "last", "previous"))]
    amounts.sort(key=lambda column: (column.text, not column.named(["base", "basic"]), len(column.words)))
    decided = [column for word in DECISIONS for column in decisions if column.named([word])]
    verdicts = [c for c in columns if is_verdict(c) or (c in decisions and c.named(VERDICTS))]
    paid = [column for word in (*PAY, "outcome", "target") for column in amounts if column.named([word])]
    applied = any(column.named(["loan", "applicant"]) for column in columns)  # A payroll has actions too.
    ranked = (*decided, *verdicts, *paid) if applied else (*decided, *paid, *verdicts)
    return list(dict.fromkeys(column.name for column in ranked))


def likely_ids(columns: list[Column], first: Column) -> list[str]:
    found = [c for c in columns if c.unique and (c.named(IDS) or c is first)]
    found = [c for c in found if not (c.spaced or c.named((*NAMES, *PAY, *EXTRA_PAY)))]
    return [column.name for column in sorted(found, key=lambda column: not column.named(["id"]))]


def likely_tiers(
    columns: list[Column], protected: list[str], outcome: str | None, ids: list[str], *, scored: bool
) -> tuple[list[list[str]], dict[str, str]]:
    """Return four tiers, and the reason for each column that is in none.

    They are the group with the background, a person's history, their position, and the outcome.
    """
    groups = [column for column in columns if column.name in protected]
    result = next((column for column in columns if column.name == outcome), None)
    tiers, reasons = [[], [], [], [outcome] if outcome else []], {}
    # A tool's score comes before whatever was decided, and before how that turned out.
    lends = any(column.named(["loan", "applicant", "credit"]) for column in columns)
    later = {c.name for c in columns if c.named((*DECISIONS, *VERDICTS, *LATER, *(() if lends else PAY)))}
    for column in (column for column in columns if column is not result):
        reason = _why_left_out(column, result, groups, ids)
        if scored and column.name in later and not column.named(EARLIER):
            reason = reason or "it may come after the score"
        if column not in groups and reason:
            reasons[column.name] = reason
        else:
            tiers[0 if column in groups or column.named(BACKGROUND) else 1 + column.named(POSITION)].append(
                column.name
            )
    return tiers, reasons


def _why_left_out(column: Column, outcome: Column | None, groups: list[Column], ids: list[str]) -> str | None:
    varied = not 0 < len(column.levels) <= FEW_LEVELS // 2 and not column.named((*UNITS, *POSITION))
    if column.name in ids or (varied and column.named(["id"])):
        return "it looks like an id"
    if varied and column.named(NAMES):
        return "it seems to name a person"
    if any(column.named(words) and group.named(words) for group in groups for words in (SEXES, ORIGINS)):
        return "it may say the same as the protected column"
    if column.is_score:
        return "it looks like a model's score"
    paid = column.named((*PAY, *EXTRA_PAY)) and not column.named(POSITION)
    if outcome and ((paid and outcome.named(PAY)) or column.named(["denial", "reason"])):
        return "it may follow from the outcome"
    return column.unusable
