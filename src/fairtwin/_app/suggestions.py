"""First answers, guessed as `fairtwin init` guesses. The pages mark them as suggestions."""

from collections.abc import Iterable
from typing import Any

from fairtwin._app.jobs import Answers, Overview, subject
from fairtwin._cli import guesses
from fairtwin._cli.guesses import Column, likely_groups, likely_ids, likely_outcomes
from fairtwin._options.option import Option
from fairtwin._stats.sides import MEN, NO, UNWANTED, YES, first_of, more_is_better, wanted_level, words_of

# As in "total bonus" or "bonus target", which are not to be added to pay.
_NO_PART = (
    *("total", "rate", "pct", "percent", "target", "eligible", "date", "code", "last", "previous", "prior"),
    *guesses.POSITION,
)
_FILLERS = (
    *("name", "code", "legal", "on", "pay", "paid", "worked", "employed", "contract", "contracted"),
    *(
        "per",
        "week",
        "weekly",
        "month",
        "monthly",
        "year",
        "annual",
        "salary",
        "current",
        "family",
        "employee",
    ),
)


def suggest(
    option: Option, columns: list[Column], levels: list[str], answers: Answers, table: Overview
) -> Any:
    """`columns` are those that fit the question and have no other role. `levels` are a choice's."""
    match option.name:
        case "baseline":
            return first_of(("white", "caucasian", *MEN), levels) or _first(levels)
        case "favourable" | "favourable_scores":
            return _good_side(subject(option, answers) or "", levels)
        case "groups":  # The likeliest column of sexes, and that of origins.
            ranked = [table.columns[group] for group in likely_groups(columns)]
            found = {
                _first(c.name for c in ranked if c.named(guesses.ORIGINS) == origin)
                for origin in (True, False)
            }
            return [column.name for column in columns if column.name in found]
        case "protected":
            return _first(likely_groups(columns))
        case "outcome":
            return _first(likely_outcomes(columns))
        case "pay" | "selected":
            return _first(
                likely_outcomes([c for c in columns if c.named(guesses.PAY) == (option.name == "pay")])
            )
        case "scores":
            return _first(column.name for column in columns if column.is_score)
        case "id_column":
            # In a payroll, an id repeats for each further contract, and a few are empty.
            named = (c for c in columns if "pay" in answers and c.named(["id"]))
            most = [c.name for c in named if c.distinct > 0.8 * (table.rows - c.missing)]
            return _first([*likely_ids(columns, next(iter(table.columns.values()))), *most])
    if option.form == "columns":
        flags = [c for c in columns if option.holds == "numbers" and {*c.commonest} <= {"0", "1"}]
        return [c.name for c in columns if c.named(option.words) and not c.named(_NO_PART) and c not in flags]
    # A name with any other word is something else, as "years at company" and "education level" are.
    columns = [c for c in columns if {*c.words} <= {*option.words, *_FILLERS}]
    columns = [c for c in columns if option.name != "leave" or c.distinct <= 2]
    return _first(column.name for word in option.words for column in columns if column.named([word]))


def _good_side(name: str, levels: list[str]) -> str | None:
    """Suggest nothing unless the column's name or its levels tell."""
    if (good := wanted_level(levels, yes_is_good=False)) is not None:
        return levels[good]
    wanted = {"high", *YES} if more_is_better(name) else {"low", *NO} if words_of(name) & UNWANTED else ()
    return _first(level for level in levels if level.casefold() in wanted)


def _first(found: Iterable[str]) -> str | None:
    return next(iter(found), None)
