"""The app's jobs, and the control that each of a command's questions gets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairtwin._app.wording import Problem, values_of
from fairtwin._cli.guesses import LISTED_LEVELS, Column
from fairtwin._options.option import Option
from fairtwin._stats.sides import NO, YES

Answers = Mapping[str, Any]


@dataclass
class Overview:
    """What the pages know of a table, which only the worker reads."""

    rows: int = 0
    columns: dict[str, Column] = field(default_factory=dict)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: Problem | None = None


class Job(NamedTuple):
    title: str
    summary: str
    action: str
    result: str
    tabs: tuple[str, ...]
    ordered: bool = False  # Whether the user must put the columns in order.


JOBS = {
    "pay": Job(
        "Study pay",
        "The gaps that the EU and the UK ask for, what explains them, and who would get a raise.",
        "Study pay",
        "Your pay study",
        ("report", "raises", "person", "download"),
    ),
    "impact": Job(
        "Check selection rates",
        "How often each group is hired or approved, and the impact ratios of New York’s Local Law 144.",
        "Check the rates",
        "Your selection rates",
        ("report", "download"),
    ),
    "audit": Job(
        "Audit an outcome or a score",
        "Why the groups differ: how much of a gap is direct, and how much runs through other columns.",
        "Run the audit",
        "Your audit",
        ("report", "person", "download"),
        ordered=True,
    ),
    "adapt": Job(
        "Make a table of twins",
        "Your table again, with each person as they would be in the baseline group.",
        "Make the twins",
        "Your twins",
        ("changes", "person", "download"),
        ordered=True,
    ),
}


def control(option: Option) -> str:
    """Return "column", "columns", "choice", "number", "text" or "input"."""
    if option.choices or option.form in ("group", "level"):
        return "choice"
    return option.control or {"integer": "number"}.get(option.form, option.form)


def is_required(option: Option) -> bool:
    """The app asks about a column's values rather than assume anything."""
    return (option.required and not option.rival) or (control(option) == "choice" and bool(option.about))


def fits(option: Option, column: Column) -> bool:
    if option.holds == "numbers":
        return column.holds == "numbers" or (column.problem is not None and not column.names_people)
    return (
        option.holds != "levels"
        or 1 < column.distinct + (column.missing > 0 and option.name == "selected") <= LISTED_LEVELS
    )


def subject(option: Option, answers: Answers) -> str | None:
    """Return the column whose values a question is about."""
    return next(filter(None, map(answers.get, option.about)), None)


def is_asked(option: Option, answers: Answers, table: Overview) -> bool:
    if not option.about or not (column := table.columns.get(subject(option, answers) or "")):
        return not option.about or (option.form in ("group", "level") and bool(subject(option, answers)))
    is_amount = column.distinct > 2 and fits(option.but(holds="numbers"), column)
    cases = {
        "unknown_groups": column.missing > 0,
        "blank_decisions": column.distinct == 1,
        # A tool's 1 or "yes" need not be the outcome's.
        "favourable_scores": bool(answers.get("outcome"))
        and (is_amount or {*map(str.casefold, column.levels)} <= YES | NO),
    }
    return cases.get(option.name, is_amount or control(option) == "choice")


def choices(option: Option, answers: Answers, table: Overview) -> dict[str, tuple[str, int | None]]:
    """Return what a choice offers: each value's label, and its count of rows."""
    if option.form in ("group", "level"):
        if not (column := table.columns.get(subject(option, answers) or "")):
            return {}
        two_or_text = (column.distinct <= 2 or column.holds == "text") and "groups" not in answers
        if option.form == "group" or answers.get("selected") or two_or_text:
            listed = column.commonest if column.distinct <= LISTED_LEVELS else {}
            return {level: (level, count) for level, count in listed.items()}
    return {value: (label or value, None) for value, label in values_of(option.name).items()}
