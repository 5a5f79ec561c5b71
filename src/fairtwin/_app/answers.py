"""A job's answers: what the user chose, with suggestions for the rest, checked and turned into options."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fairtwin._app import order
from fairtwin._app.jobs import JOBS, Overview, choices, control, fits, is_asked, is_required, subject
from fairtwin._app.suggestions import suggest
from fairtwin._app.wording import CONTROLS, in_plain_words
from fairtwin._cli.guesses import likely_tiers
from fairtwin._errors import FairtwinError
from fairtwin._options import commands
from fairtwin._options.commands import COMMANDS
from fairtwin._options.option import Option, as_list
from fairtwin._reports.wording import joined, quoted

LIMITS = tuple(option.name for option in commands.LIMITS)  # Set beside the result, which they do not outdate.
_ORDER = ("tiers", "graph", "resolving")
_ONE_EACH = ("protected", "outcome", "pay", "selected", "scores", "category", "id_column", "sample_weight")
_OUTSIDE_THE_GRAPH = ("id_column", "scores", "sample_weight", "cluster")


class Sheet:
    """One job's answers for one table. `stored` holds the user's own, and None is a deliberate blank."""

    def __init__(self, job: str, stored: dict[str, Any], table: Overview) -> None:
        self.name, self.job, self.stored, self.table = job, JOBS[job], stored, table
        self.command, self.answers, self.suggested = COMMANDS[job], dict(stored), set[str]()
        self.questions: list[Option] = []  # Those that are asked.
        # Each form of question depends on those before it.
        for question in sorted(self.command.asked, key=lambda q: (bool(q.about), control(q) != "column")):
            self._settle(question)
        if self.job.ordered and self.answers.get("protected"):
            self._settle_order()

    def _settle(self, question: Option) -> None:
        name, answers = question.name, self.answers
        if not is_asked(question, answers, self.table):
            answers.pop(name, None)
            return
        self.questions.append(question)
        taken = self._taken(name)
        free = [one for one in self.table.columns.values() if one.name not in taken and fits(question, one)]
        guess = suggest(question, free, answers, self.table)
        answers.setdefault(name, None if answers.get(question.rival) else guess)
        if control(question) == "columns":
            answers[name] = [column for column in answers[name] or () if column not in taken]
        if guess and answers[name] == guess:
            self.suggested.add(name)

    def _settle_order(self) -> None:
        answers, protected, outcome = self.answers, self.answers["protected"], self.answers.get("outcome")
        usable = [one for one in self.movable if one.name in (protected, outcome) or not one.problem]
        guess = order.without(
            likely_tiers(usable, [protected], outcome, [], scored=bool(answers.get("scores")))[0], ()
        )
        tiers = order.without(answers.get("tiers") or guess, self._outside)
        present = {name for tier in tiers for name in tier}
        if protected not in present:
            tiers = order.placed(tiers, protected, 1)
        if outcome and outcome not in {*present, protected}:
            tiers.append([outcome])
        answers["tiers"] = tiers
        answers.setdefault("resolving", [])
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
    def movable(self) -> list[Any]:
        return [column for name, column in self.table.columns.items() if name not in self._outside]

    def _taken(self, name: str) -> dict[str, str]:
        """Return the columns that this question cannot have, each with the question that has it."""
        if name in ("cluster", "unit"):
            return {}
        others = [*_ONE_EACH, *(() if name == "factors" else ("hours", "fte"))]
        taken = {self.answers[other]: other for other in others if other != name and self.answers.get(other)}
        return taken | dict.fromkeys(
            self.answers.get("variable_pay") or () if name == "factors" else (), name
        )

    def offered(self, question: Option) -> dict[str, tuple[str, int | None]]:
        """Return each value's label and count of rows. A stale answer is there too, to be changed."""
        if control(question) == "choice":
            found = choices(question, self.answers, self.table)
        else:
            taken = self._taken(question.name) if control(question) == "columns" else {}
            columns = self.table.columns.items()
            found = {name: (name, None) for name, one in columns if fits(question, one) and name not in taken}
        return found | {
            value: (value, None) for value in as_list(self.answers[question.name]) if value not in found
        }

    def help(self, question: Option) -> str:
        about = f", in {quoted(subject(question, self.answers))}" * question.name.startswith("favourable")
        return f"{question.help[:1].upper()}{question.help[1:]}{about}."

    @property
    def extras(self) -> dict[str, Any]:
        """What an options file set, for which the app has no control."""
        own = {*(question.name for question in self.command.asked), *_ORDER, *LIMITS}
        return {name: value for name, value in self.stored.items() if name not in own}

    def store(self, given: dict[str, Any]) -> None:
        """Keep a form's answers, and forget those that a change among them makes meaningless."""
        changed = [name for name, value in given.items() if value != self.answers.get(name)]
        self.stored |= given
        for question in self.command.asked:
            name = question.name
            if name in changed and given[name] and self.answers.get(question.rival):
                self.stored[question.rival] = None
            if name not in changed and subject(question, self.answers) != subject(
                question, self.answers | self.stored
            ):
                self.stored.pop(name, None)
            if name in changed and name in ("protected", "outcome") and "tiers" in self.stored:
                former = self.answers.get(name) if name == "outcome" else None
                self.stored["tiers"] = order.without(self.stored["tiers"], [given[name], former])

    def problems(self, *, finished: bool) -> dict[str, str]:
        """Return a message for each question that is answered wrongly or, if `finished`, not at all."""
        found = {q.name: text for q in self.questions for text in self._faults(q, finished)}
        either = {"impact": "selected", "audit": "outcome"}.get(self.name)
        if finished and either and not (self.answers[either] or self.answers["scores"]):
            found[either] = "Choose a column here, or a score below."
        if (
            finished
            and self.name == "impact"
            and not (self.answers["groups"] or self.answers["probabilities"])
        ):
            found["groups"] = "Choose at least one."
        return found

    def _faults(self, question: Option, finished: bool) -> Iterator[str]:
        answer, form = self.answers[question.name], control(question)
        if answer in (None, "", []):
            if finished and is_required(question):
                yield "Choose at least one." if form == "columns" else "Choose one."
        elif form == "number" and not question.accepts(as_number(answer)):
            yield f"Type {question.wanted}."
        elif question.form == "group" and answer not in choices(question, self.answers, self.table):
            yield f"{quoted(answer)} is not among this table’s groups. Choose another."
        elif form.startswith("column") and (absent := self._absent(as_list(answer))):
            yield f"{absent} Choose again."
        elif form == "column" and (other := self._taken(question.name).get(answer)):
            yield f"{quoted(answer)} is also chosen under {quoted(CONTROLS[other].label)}. Give it one role."

    def _absent(self, names: Any) -> str:
        absent = [quoted(name) for name in names if name not in self.table.columns]
        return f"This table has no column {joined(absent)}." if absent else ""

    def picture(self) -> tuple[order.Picture | None, str | None]:
        """Return what the graph will do, and what is wrong with it."""
        try:
            graph, picture = order.graph_of(self.answers), order.picture(self.answers)
        except FairtwinError as error:
            return None, in_plain_words(error)
        if absent := self._absent(graph.variables):
            advice = "Spell it as the table does." if self.answers.get("graph") else "Leave it out."
            return picture, f"{absent} {advice}"
        return (
            picture,
            None if graph.edges else "Nothing comes before anything else. Make at least two steps.",
        )

    def options(self, reading: dict[str, Any]) -> dict[str, Any]:
        """Return the options of the job's command, but for the limits. There must be no problems."""
        known = self.command.options
        values = {name: value for name, value in self.answers.items() if name not in LIMITS}
        values |= {q.name: as_number(values[q.name]) for q in self.questions if control(q) == "number"}
        roles = [q.name for q in self.questions if control(q).startswith("column") and q.holds != "names"]
        named = {name: as_list(self.answers[name]) for name in roles}
        outside = {
            column for name in _OUTSIDE_THE_GRAPH for column in named.get(name, ()) if self.job.ordered
        }
        used: set[str | None] = {None, *(column for columns in named.values() for column in columns)}
        if self.job.ordered:
            graph = order.graph_of(values)
            used |= {*graph.variables}
            values |= {"graph": str(graph), "tiers": None} if values.get("graph") else {}
        by_column = {
            name: {column: value for column, value in reading.get(name, {}).items() if column in columns}
            for name, columns in (("kinds", used - outside), ("missing_codes", used))
        }
        values |= reading | by_column | {"sheet": self.table.sheet}
        return {
            name: value for name, value in values.items() if name in known and value not in (None, "", [], {})
        }


def as_number(typed: Any) -> Any:
    """Return what was typed as a number, if it is one."""
    with suppress(TypeError, ValueError):
        return int(number) if (number := float(typed)).is_integer() else number
    return typed
