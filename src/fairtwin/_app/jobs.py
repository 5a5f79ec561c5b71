"""The app's jobs, and the control that each of a command's options gets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from fairtwin._app.wording import Fix, Problem
from fairtwin._cli.guesses import LISTED_LEVELS, Column
from fairtwin._options.commands import COMMANDS, PLAN
from fairtwin._options.option import Option
from fairtwin._options.shared import GRAPH, READING
from fairtwin._reports.wording import quoted
from fairtwin._stats.sides import NO, YES

OF_THE_TABLE = (*(option.name for option in READING), "kinds", "missing_codes")
OF_THE_ORDER = tuple(option.name for option in GRAPH)
OF_THE_PLAN = tuple(option.name for option in PLAN)  # Set beside the result, which they do not outdate.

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
    totals: Problem | None = None  # A last row that is no person.
    decimal: str | None = None  # The decimal mark, if the file shows one.
    others: dict[Path, "Overview"] = field(default_factory=dict)  # The files that go with it.

    @property
    def chosen_sheet(self) -> str | None:
        """A command might choose another. An only sheet goes unnamed, because next year's name may differ."""
        return self.sheet if self.sheets[1:] else None

    def other_sheets(self) -> list[Fix]:
        return [
            Fix(f"Read the sheet {quoted(one)}", "sheet", one) for one in self.sheets if one != self.sheet
        ]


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
        "The gaps that the EU and the UK ask for, what explains them, raises, letters and the assessment.",
        "Study pay",
        "Your pay study",
        ("report", "raises", "assessment", "person", "download"),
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
    "alternatives": Job(
        "Search for a fairer model",
        "Whether a model could predict an outcome about as well, with a smaller gap between the groups.",
        "Search",
        "Your search",
        ("report", "download"),
        ordered=True,
    ),
}


@cache
def controls(job: str) -> dict[str, Option]:
    """Return the options that get a control. The table and the order have pages of their own."""
    return {
        option.name: option
        for option in COMMANDS[job]
        if option.label and option.form != "output" and option.name not in (*OF_THE_TABLE, *OF_THE_ORDER)
    }


def control(option: Option) -> str:
    """Return "column", "columns", "choice", "number", "text", "either", "by_column" or "input"."""
    if option.choices or option.form in ("group", "level", "switch"):
        return "choice"
    return option.control or {"integer": "number"}.get(option.form, option.form)


def is_required(option: Option) -> bool:
    """The app asks about a column's values rather than assume anything."""
    about_values = control(option) == "choice" and option.form != "group" and bool(option.about)
    return (option.required and not option.rival) or about_values


def fits(option: Option, column: Column) -> bool:
    if option.holds == "numbers":
        return column.holds == "numbers" or (column.problem is not None and not column.names_people)
    can_be_cut = column.holds == "numbers" and not column.unique and option.name != "selected"
    return option.holds != "levels" or column.distinct <= LISTED_LEVELS or can_be_cut


def subject(option: Option, answers: Answers) -> Any:
    """Return the column, columns or file whose values a question is about."""
    return next(filter(None, map(answers.get, option.about)), None)


def is_amount(column: Column) -> bool:
    return column.distinct > 2 and (column.holds == "numbers" or column.problem is not None)


def has_sides(column: Column) -> bool:
    """Whether a tool's answers have a high and a low end, as "pass" and "fail" have not."""
    return (
        is_amount(column) or column.holds == "numbers" or {*map(str.casefold, column.commonest)} <= YES | NO
    )
