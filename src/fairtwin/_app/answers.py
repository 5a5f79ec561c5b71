"""A job's answers: what the user chose, with suggestions for the rest, and the options that they make."""

from pathlib import Path
from typing import Any

from fairtwin._app import jobs, order, typed
from fairtwin._app.jobs import JOBS, OF_THE_ORDER, OF_THE_PLAN, Overview, control, fits, subject
from fairtwin._app.suggestions import suggest
from fairtwin._app.wording import in_plain_words
from fairtwin._cli.guesses import LISTED_LEVELS, Column, likely_tiers
from fairtwin._errors import FairtwinError
from fairtwin._options.commands import COMMANDS
from fairtwin._options.option import Option, as_list, is_given
from fairtwin._reports.wording import joined, quoted
from fairtwin._table.bands import checked_cuts

EMPTY: tuple[Any, ...] = (None, "", [], {})
ONE_EACH = ("protected", "outcome", "pay", "selected", "scores", "category", "id_column", "sample_weight")
_OUTSIDE_THE_GRAPH = ("id_column", "scores", "sample_weight", "cluster")
_ASIDE = ""  # No option's name. Under it wait the answers about columns that are no longer chosen.


class Sheet:
    """One job's answers for one table. `stored` holds the user's own, and None is a deliberate blank.

    An answer that another makes meaningless is hidden and not forgotten, so going back brings it back.
    """

    def __init__(self, job: str, stored: dict[str, Any], table: Overview) -> None:
        self.name, self.job, self.stored, self.table = job, JOBS[job], stored, table
        self.command, self.controls, self.suggested = COMMANDS[job], jobs.controls(job), set[str]()
        self.answers = {name: value for name, value in stored.items() if name != _ASIDE}
        self.questions: list[Option] = []  # Those that are asked.
        for question in sorted(self.controls.values(), key=_turn):
            self._settle(question)
        if self.job.ordered and self.answers.get("protected"):
            self._settle_order()

    def _settle(self, question: Option) -> None:
        name, answers, form = question.name, self.answers, control(question)
        if not self._is_asked(question):
            answers.pop(name, None)
            return
        self.questions.append(question)
        used = {column for other, columns in self._columns().items() if other != name for column in columns}
        free = [one for one in self.table.columns.values() if one.name not in used and fits(question, one)]
        guess = suggest(question, free, list(self.choices(question)), answers, self.table)
        answers.setdefault(name, None if answers.get(question.rival) else guess)
        if form == "columns":
            answers[name] = [column for column in answers[name] or () if column not in self.taken(name)]
        if form == "by_column" and question.keys and question.about:
            keys = self.keys(question)
            answers[name] = {key: value for key, value in (answers[name] or {}).items() if key in keys}
        if guess and answers[name] == guess:
            self.suggested.add(name)

    def _is_asked(self, question: Option) -> bool:
        needed = [self.command.options[name] for name in question.needs]
        leads = control(question) == "column" and any(question.name in one.needs for one in needed)
        if needed and not leads and not any(self.answers.get(o.name) or o.form == "output" for o in needed):
            return False
        if not question.about or question.keys:
            return not question.keys or bool(self.keys(question))
        if not (column := self.about(question)):
            return question.form in ("group", "level") and bool(subject(question, self.answers))
        cases = {
            "unknown_groups": column.missing > 0,
            "blank_decisions": column.distinct == 1,
            # A tool's 1 or "yes" need not be the outcome's.
            "favourable_scores": bool(self.answers.get("outcome")) and jobs.has_sides(column),
        }
        return cases.get(question.name, jobs.is_amount(column) or control(question) == "choice")

    def _settle_order(self) -> None:
        answers, protected, outcome = self.answers, self.answers["protected"], self.answers.get("outcome")
        usable = [one for one in self.movable if one.name in (protected, outcome) or not one.problem]
        guess = order.without(
            likely_tiers(usable, [protected], outcome, [], scored=bool(answers.get("scores")))[0], ()
        )
        # The order may have been built for another group or outcome.
        group, former = self.stored.get(_ASIDE, {}).get("tiers", (protected, outcome))
        moved = [protected] * (group != protected) + [outcome, former] * (former != outcome)
        tiers = order.without(answers["tiers"], [*self._outside, *moved]) if answers.get("tiers") else guess
        present = {name for tier in tiers for name in tier}
        if protected not in present:
            tiers = order.placed(tiers, protected, 1)
        if outcome and outcome not in {*present, protected}:
            tiers.append([outcome])
        answers["tiers"], answers["resolving"] = tiers, answers.get("resolving") or []
        if not answers.get("graph"):
            answers["resolving"] = [
                name
                for name in answers["resolving"]
                if name not in (protected, outcome) and (name in present or "->" in name or "<-" in name)
            ]
            self.suggested |= {"tiers"} if tiers == guess else set()

    @property
    def _outside(self) -> list[str | None]:
        return [self.answers.get(name) for name in _OUTSIDE_THE_GRAPH]

    @property
    def movable(self) -> list[Column]:
        return [column for name, column in self.table.columns.items() if name not in self._outside]

    def _columns(self) -> dict[str, list[str]]:
        """Return the columns whose values each question uses."""
        return {
            name: as_list(self.answers.get(name))
            for name, one in self.controls.items()
            if (control(one).startswith("column") and one.holds != "names") or (one.keys and not one.about)
        }

    def taken(self, name: str) -> dict[str, str]:
        """Return the columns that this question cannot have, each with the question that has it."""
        if name not in ONE_EACH and (self.controls[name].holds == "names" or name in ("job", "entity")):
            return {}
        others = [*ONE_EACH, *(() if name == "factors" else ("hours", "fte"))]
        return {self.answers[other]: other for other in others if other != name and self.answers.get(other)}

    def about(self, question: Option) -> Column | None:
        return (
            self.table.columns.get(name) if isinstance(name := subject(question, self.answers), str) else None
        )

    def keys(self, question: Option) -> list[str]:
        """Return what a table by column has an entry for."""
        source, columns = subject(question, self.answers), self.table.columns
        if question.keys == "levels":
            return order.naturally(column.commonest) if (column := self.about(question)) else []
        if isinstance(source, Path):
            columns = self.table.others.get(source, Overview()).columns
            names = [name for name in columns if name not in map(self.answers.get, question.needs)]
        elif question.about:
            names = [name for name in as_list(source) if name in columns and columns[name].distinct > 2]
        else:
            names = [name for name in columns if name not in self.taken(question.name)]
        found = [name for name in names if fits(question.but(holds="numbers"), columns[name])]
        return found or (list(self.stored.get(question.name) or ()) if isinstance(source, Path) else [])

    def choices(self, question: Option) -> dict[str, tuple[str, int | None]]:
        """Return what a choice offers: each value's label, and its count of rows."""
        column, answers = self.about(question), self.answers
        labels = dict(question.choices or question.examples)
        if question.form == "switch":
            labels = labels or {"": "No", "true": "Yes"}
        elif column and question.form == "group" and (points := answers.get("cuts", {}).get(column.name)):
            labels = {} if isinstance(points, typed.Refused) else {one: one for one in _bands(points)}
        elif column and question.form in ("group", "level"):
            two_or_text = (column.distinct <= 2 or column.holds == "text") and "groups" not in self.controls
            if question.form == "group" or answers.get("selected") or two_or_text:
                listed = column.commonest if column.distinct <= LISTED_LEVELS else {}
                return {level: (level, count) for level, count in listed.items()}
        elif column and question.name == "favourable_scores" and column.distinct == 2:
            low, high = order.naturally(column.commonest)
            labels = {"high": f"{high} is good", "low": f"{low} is good"}
        return {value: (label or value, None) for value, label in labels.items()}

    def offered(self, question: Option) -> dict[str, tuple[str, int | None]]:
        """Return each value's label and count of rows. A stale answer is there too, to be changed."""
        if control(question) == "choice":
            found = self.choices(question)
            found = found if jobs.is_required(question) else {"": ("Not stated", None)} | found
        else:
            taken = self.taken(question.name) if control(question) == "columns" else {}
            columns = self.table.columns.items()
            found = {name: (name, None) for name, one in columns if fits(question, one) and name not in taken}
        given = self.answers[question.name] if control(question) == "columns" else [self.text(question)]
        return found | {value: (value, None) for value in given if value and value not in found}

    def text(self, question: Option, key: str | None = None) -> str:
        """Return an answer, or one entry of it, as its control shows it."""
        value = self.answers[question.name] if key is None else (self.answers[question.name] or {}).get(key)
        if value is None or isinstance(value, typed.Refused):
            return value.text if value else ""
        if question.form == "either":
            return "\n".join(f"{name}={one}" if name else str(one) for name in value for one in value[name])
        if _is_numeric(question):
            return typed.spelled(value, self.table.decimal, question)
        return str(value).lower() if isinstance(value, bool) else str(value)

    def help(self, question: Option) -> str:
        about = f", in {quoted(subject(question, self.answers))}" * question.name.startswith("favourable")
        text = question.help.partition(":")[0] if question.share else question.help
        return f"{text[:1].upper()}{text[1:]}{about}."

    @property
    def given(self) -> list[str]:
        return [name for name, answer in sound(self.answers).items() if answer is not False]

    @property
    def extras(self) -> dict[str, Any]:
        """What an options file set, for which the app has no control."""
        return {
            name: one for name, one in self.answers.items() if name not in (*self.controls, *OF_THE_ORDER)
        }

    def change(self, field: str, text: str) -> None:
        """Keep what the user did to one control. A field is an option's name, or that with ":" and a key."""
        name, _, key = field.partition(":")
        if (question := self.controls.get(name)) is None or (text and control(question) == "input"):
            return
        own, value = self.stored.get(name, self.answers.get(name)), self._understood(question, field, text)
        if control(question) == "columns":
            value = self._ticked(question, own or [], key, bool(text))
        elif control(question) == "by_column":
            value = {one: part for one, part in ((own or {}) | {key: value}).items() if part is not None}
        aside, after = self.stored.setdefault(_ASIDE, {}), self.answers | {name: value}
        if name in ("protected", "outcome") and self.stored.get("tiers"):
            aside.setdefault("tiers", (self.answers.get("protected"), self.answers.get("outcome")))
        for column in filter(self.answers.get, question.about):  # It is no longer a mere suggestion.
            self.stored.setdefault(column, self.answers[column])
        if is_given(value) and self.answers.get(question.rival):
            after[question.rival] = self.stored[question.rival] = None
        for other in (one for one in self.controls.values() if not one.keys):
            if (old := subject(other, self.answers)) != (new := subject(other, after)):
                aside[other.name, old] = self.stored.pop(other.name, None)
                self.stored |= (
                    {other.name: kept} if (kept := aside.get((other.name, new))) is not None else {}
                )
        self.stored[name] = value

    def _understood(self, question: Option, field: str, text: str) -> Any:
        if not text.strip():
            return None
        if question.form == "either":
            found: dict[str | None, list[str]] = {}
            for line in filter(None, map(str.strip, text.splitlines())):
                column, _, value = map(str.strip, line.partition("="))
                named = value and column in self.table.columns
                found.setdefault(column if named else None, []).append(value if named else line)
            return found
        if _is_numeric(question):
            return typed.read(question, field, text, self.table.decimal)
        return text == "true" if question.form == "switch" else text

    def _ticked(self, question: Option, own: list[str], column: str, ticked: bool) -> list[str]:
        """A column that is ticked here leaves any other list, where it would count twice."""
        for other in self.questions if ticked and question.holds != "names" else ():
            if other.form == control(other) == "columns" and column in self.answers[other.name]:
                self.stored[other.name] = [name for name in self.answers[other.name] if name != column]
        chosen = {*own, column} if ticked else {*own} - {column}
        return [name for name in dict.fromkeys([*self.table.columns, *own]) if name in chosen]

    def reorder(self, tiers: order.Tiers) -> None:
        self.stored["tiers"] = tiers
        self.stored.get(_ASIDE, {}).pop("tiers", None)

    def absent(self, names: Any) -> str:
        absent = [quoted(name) for name in names if name not in self.table.columns]
        return f"This table has no column {joined(absent)}." if absent else ""

    def picture(self) -> tuple[order.Picture | None, str | None]:
        """Return what the graph will do, or else what is wrong with it."""
        try:
            graph, picture = order.graph_of(self.answers), order.picture(self.answers)
        except FairtwinError as error:
            return None, in_plain_words(error)
        if absent := self.absent(graph.variables):
            return (
                None,
                f"{absent} {'Spell it as the table does.' if self.answers.get('graph') else 'Leave it out.'}",
            )
        if not graph.edges:
            return None, "Nothing comes before anything else. Make at least two steps."
        group, outcome = self.answers["protected"], self.answers.get("outcome")
        if outcome and outcome not in picture.affected and not self.answers.get("graph"):
            return None, f"Here {quoted(group)} cannot affect {quoted(outcome)}. Put the outcome after it."
        return picture, None

    def plan(self) -> dict[str, Any]:
        return {name: value for name, value in sound(self.answers).items() if name in OF_THE_PLAN}

    def options(self, reading: dict[str, Any]) -> dict[str, Any]:
        """Return the options of the job's command, but for the plan. There must be no problems."""
        values = {name: value for name, value in sound(self.answers).items() if name not in OF_THE_PLAN}
        named = {name: columns for name, columns in self._columns().items() if name not in OF_THE_PLAN}
        outside = {*self._outside} if self.job.ordered else set()
        used: set[str | None] = {None, *(column for columns in named.values() for column in columns)}
        if self.job.ordered:
            graph = order.graph_of(values)
            used |= {*graph.variables}
            values |= {"graph": str(graph), "tiers": None} if values.get("graph") else {}
        if "favourable_scores" in values and (scores := self.table.columns[values["scores"]]).distinct == 2:
            levels = [
                float(level)
                for level in scores.commonest
                if scores.holds == "numbers" and {*scores.commonest} != {"0", "1"}
            ]
            values["threshold"] = sum(levels) / 2 if levels else None  # Their median would be one of the two.
        by_column = {
            name: {column: value for column, value in reading.get(name, {}).items() if column in columns}
            for name, columns in (
                ("kinds", used - outside - {*values.get("cuts", ())}),
                ("missing_codes", used),
            )
        }
        values |= reading | by_column | {"sheet": self.table.chosen_sheet}
        return {
            name: one for name, one in values.items() if name in self.command.options and one not in EMPTY
        }


def sound(answers: dict[Any, Any]) -> dict[Any, Any]:
    """Return the answers that are neither blank nor refused."""
    kept = {
        key: sound(one) if isinstance(one, dict) else one for key, one in answers.items() if key != _ASIDE
    }
    return {key: one for key, one in kept.items() if one not in EMPTY and not isinstance(one, typed.Refused)}


def _turn(question: Option) -> tuple[bool, bool, bool]:
    """Each kind of question depends on those before it."""
    form = control(question)
    return bool(question.about or question.needs), form != "column", form != "by_column"


def _is_numeric(question: Option) -> bool:
    return control(question) == "number" or (question.form == "by_column" and bool(question.holds))


def _bands(points: Any) -> list[str]:
    try:
        return checked_cuts({"": points}, [""])[""].levels
    except FairtwinError:
        return []
