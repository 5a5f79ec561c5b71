"""What is wrong with a job's answers, each fault at its own control and with what would mend it."""

from collections.abc import Iterator
from pathlib import Path

from fairtwin._app.answers import EMPTY, Sheet
from fairtwin._app.jobs import OF_THE_PLAN, control, has_sides, is_required
from fairtwin._app.typed import Refused
from fairtwin._app.wording import CONTROLS, Fix, Problem
from fairtwin._cli.guesses import LISTED_LEVELS, Column, likely_groups
from fairtwin._options.option import Option, as_list
from fairtwin._reports.wording import counted, joined, quoted
from fairtwin._stats.sides import wanted_level


def faults(sheet: Sheet, *, finished: bool, plan: bool = False) -> dict[str, Problem]:
    """Return a problem for each question that is answered wrongly or, if `finished`, not at all."""
    asked = (question for question in sheet.questions if (question.name in OF_THE_PLAN) == plan)
    found = {one.name: fault for one in asked if (fault := next(_faults(sheet, one, finished), None))}
    if finished and sheet.name == "audit" and not (sheet.answers["outcome"] or sheet.answers["scores"]):
        found["outcome"] = Problem("Choose a column here, or a score below.")
    if sheet.table.totals and sheet.name != "pay":
        found["totals"] = sheet.table.totals
    return found


def _faults(sheet: Sheet, question: Option, finished: bool) -> Iterator[Problem]:
    name, form, answers = question.name, control(question), sheet.answers
    if (answer := answers[name]) in EMPTY:
        choose = "Choose at least one" if form == "columns" else "Choose one"
        if finished and is_required(question):
            yield Problem(f"{choose}.")
        if finished and question.required and not answers.get(question.rival):
            yield Problem(f"{choose}, or answer {quoted(CONTROLS[question.rival].label)}.")
        return
    entries = answer.values() if isinstance(answer, dict) else [answer]
    yield from (one.problem for one in entries if isinstance(one, Refused))
    if isinstance(answer, Path):
        yield from _of_a_file(sheet, name, answer)
    if question.form == "group" and answer not in sheet.choices(question):
        yield Problem(f"{quoted(answer)} is not among this table’s groups. Choose another.")
    if form.startswith("column") and (absent := sheet.absent(as_list(answer))):
        yield Problem(f"{absent} Choose again.")
    if form == "column" and (other := sheet.taken(name).get(answer)):
        label = quoted(CONTROLS[other].label)
        yield Problem(f"{quoted(answer)} is also chosen under {label}. Give it one role.")
    for column in as_list(answer) if question.holds == "levels" else ():
        yield from _of_levels(sheet, question, sheet.table.columns[column], finished)
    if name == "scores" and answers.get("outcome") and not has_sides(column := sheet.table.columns[answer]):
        words = list(column.commonest)
        if wanted_level(words, yes_is_good=False) is None and answers["favourable"] not in words:
            yield Problem(
                f"Beside an outcome, fairtwin cannot be told which of {joined(map(quoted, words))} is good.",
                fixes=[Fix("Audit the decision alone", "outcome", "")],
            )


def _of_levels(sheet: Sheet, question: Option, column: Column, finished: bool) -> Iterator[Problem]:
    name, decides = quoted(column.name), question.name == "selected"
    if finished and column.distinct > LISTED_LEVELS and column.name not in sheet.answers.get("cuts", ()):
        way = "Say where to cut it, below" if "cuts" in sheet.controls else "Choose a column of groups"
        yield Problem(f"{name} has {column.distinct:,} different values. {way}.")
    if column.distinct + (decides and column.missing > 0) >= 2:
        return
    others = [] if decides else likely_groups(list(sheet.table.columns.values()))
    fixes = [Fix(f"Use {quoted(other)}", question.name, other) for other in others]
    if control(question) == "columns":
        fixes = [Fix(f"Leave {name} out", f"{question.name}:{column.name}", "")]
    holds = f"only {joined(map(quoted, column.commonest))}" if column.distinct else "nothing"
    blank = f", beside {counted(column.missing, 'missing cell')}" * bool(column.missing and column.distinct)
    yield Problem(
        f"{name} holds {holds}{blank}, so there is nobody to compare. If the export was filtered, replace "
        "the table with one of everybody.",
        options=[["table", None]],
        fixes=[*fixes, *sheet.table.other_sheets()],
    )


def _of_a_file(sheet: Sheet, name: str, path: Path) -> Iterator[Problem]:
    """A command looks for last year's table in a sheet with the name of this year's."""
    if (found := sheet.table.others.get(path)) is None:
        yield Problem(f"{quoted(path.name)} was not saved with these choices. Open it again, or remove it.")
    elif found.sheets[1:] or (
        name == "previous" and found.sheets and sheet.table.chosen_sheet not in (None, *found.sheets)
    ):
        fixes = [Fix(f"Use the sheet {quoted(title)}", f"sheet_of:{name}", title) for title in found.sheets]
        yield Problem(f"Which sheet of {quoted(path.name)} do you mean?", fixes=fixes)
    elif found.problem:
        yield found.problem
