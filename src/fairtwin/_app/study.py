"""One table with its choices and its result. Each has its own address, so tabs share nothing by accident."""

import re
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fairtwin._app.answers import LIMITS, Sheet
from fairtwin._app.jobs import Overview
from fairtwin._app.limits import MAX_STUDIES
from fairtwin._app.options_file import Recipe
from fairtwin._app.wording import Problem
from fairtwin._app.worker import Answer, Worker
from fairtwin._options.commands import COMMANDS
from fairtwin._options.option import as_list
from fairtwin._options.shared import READING

OF_THE_TABLE = (*(option.name for option in READING), "kinds", "missing_codes")
_CARRIED_OVER = ("protected", "baseline", "id_column", "outcome", "tiers", "graph", "resolving")
_PATIENCE = 0.4  # Seconds for which a page waits, so that quick work needs no progress bar.


@dataclass
class Result:
    recipe: Recipe
    folder: Path
    found: Answer
    limits: dict[str, float | None]
    wanted: str = ""  # The id or row that was looked up.
    person: Answer | None = None
    problems: dict[str, str] = field(default_factory=dict)  # By control.


@dataclass
class Task:
    kind: Literal["reading", "run", "lookup"]
    future: Future[Answer]
    finish: Callable[[Answer], None]
    fail: Callable[[Problem], None]
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.started)


class Placed(NamedTuple):
    """A problem, and the control that it stands beside: an option's name, or a column's row."""

    problem: Problem
    step: str
    control: str = ""
    column: str | None = None


class Study:
    def __init__(self, folder: Path, worker: Worker, table: Path) -> None:
        self.folder, self.worker, self.table = folder, worker, table
        self.reading: dict[str, Any] = {}
        self.overview: Overview | None = None
        self.job: str | None = None
        self.stored: dict[str, dict[str, Any]] = {}  # By job.
        self.task: Task | None = None
        self.result: Result | None = None
        self.trouble: Placed | None = None
        self.failed = False  # A run has failed, and the user has not been taken to the cause yet.
        self.pressed_on = False  # The user has tried to go on, so a missing answer is an error.
        self.notice = ""
        self.is_example = False
        self._described: str | None = None
        self._lock = threading.RLock()

    def sheet(self) -> Sheet:
        assert self.job
        assert self.overview
        return Sheet(self.job, self.stored[self.job], self.overview)

    def choose(self, job: str) -> None:
        earlier = self.stored.get(self.job or "", {})
        shared = (name for name in _CARRIED_OVER if earlier.get(name) and name in COMMANDS[job].options)
        self.stored.setdefault(job, {name: earlier[name] for name in shared})
        self.job, self.pressed_on = job, False

    def adopt(self, job: str, options: dict[str, Any]) -> None:
        """Take over the choices of an options file, in which an answer that is absent is a blank."""
        self.reading = {name: value for name, value in options.items() if name in OF_THE_TABLE}
        self.stored[job] = dict.fromkeys(question.name for question in COMMANDS[job].asked) | {
            name: value for name, value in options.items() if name not in OF_THE_TABLE
        }
        self.job, self.trouble = job, None

    def replace_table(self, table: Path) -> None:
        """Keep the choices, for a corrected or a newer file."""
        self.cancel()
        if (previous := self.stored.get("pay", {}).pop("previous", None)) and previous != table.name:
            shutil.copy(self.table.with_name(previous), table.parent)
            self.stored["pay"]["previous"] = previous
        self.table, self.overview, self.is_example = table, None, False

    @property
    def being_read(self) -> bool:
        return self.task is not None and self.task.kind == "reading"

    @property
    def readable(self) -> bool:
        return self.overview is not None and self.overview.problem is None

    def settle(self) -> None:
        """Take in the work that has finished, and read the table if the choices about it have changed."""
        with self._lock:
            self._collect()
            if self._described != (key := repr((self.table, self.reading))) and not self.being_read:
                self.cancel()  # A run on the table as it was read before is of no more use.
                self._describe(key)

    def reread(self) -> None:
        self._described = None

    def _describe(self, key: str) -> None:
        def finish(answer: Answer) -> None:
            self.overview, self._described = answer["overview"], key

        def fail(problem: Problem) -> None:
            self.overview, self._described = Overview(problem=problem), key

        future = self.worker.ask("describe", Recipe("adapt", self.table, self.reading))
        self._start(Task("reading", future, finish, fail))

    def recipe(self) -> Recipe:
        return Recipe(self.sheet().name, self.table, self.sheet().options(self.reading))

    @property
    def outdated(self) -> bool:
        """Whether the result is of other choices than the present ones."""
        if self.result is None:
            return False
        return self.unfinished() is not None or self.result.recipe != self.recipe()

    def unfinished(self) -> str | None:
        """Return the first step that stands in the way of a run."""
        if not self.readable:
            return "table"
        if self.job is None:
            return "job"
        if (sheet := self.sheet()).problems(finished=True):
            return "questions"
        return "order" if sheet.job.ordered and sheet.picture()[1] else None

    def last_step(self) -> str:
        """Return the furthest step before the result that can be reached."""
        return self.unfinished() or ("order" if self.sheet().job.ordered else "questions")

    def run(self) -> None:
        recipe, folder, sheet = self.recipe(), Path(tempfile.mkdtemp(dir=self.folder)), self.sheet()
        limits = {name: sheet.stored.get(name) for name in LIMITS}

        def finish(answer: Answer) -> None:
            self.result = Result(recipe, folder, answer, limits)

        def fail(problem: Problem) -> None:
            self.trouble, self.failed = _placed(problem, sheet), True

        with self._lock:
            self.cancel()
            self.trouble = None
            future = self.worker.ask("run", recipe.limited(limits), folder)
            self._start(Task("run", future, finish, fail))

    def look_up(self, result: Result, wanted: str) -> None:
        def finish(answer: Answer) -> None:
            result.person = answer

        def fail(problem: Problem) -> None:
            result.problems["person"] = problem.text

        with self._lock:
            if self.task and self.task.kind != "lookup":
                return
            self.cancel()
            result.wanted, result.person, result.problems = wanted, None, {}
            future = self.worker.ask("person", result.recipe.limited(result.limits), wanted)
            self._start(Task("lookup", future, finish, fail))

    def cancel(self) -> None:
        with self._lock:
            task, self.task = self.task, None
            if task:
                self.worker.cancel()
                if task.kind == "reading":
                    task.fail(Problem("You stopped the reading of this table."))

    def _start(self, task: Task) -> None:
        self.task = task
        wait([task.future], _PATIENCE)
        self._collect()

    def _collect(self) -> None:
        if (task := self.task) and task.future.done():
            self.task = None
            try:
                task.finish(task.future.result())
            except Problem as problem:
                task.fail(problem)


def _placed(problem: Problem, sheet: Sheet) -> Placed:
    """Find the control that can fix a failed run: the first that is named, or else the column's."""
    column = next((name for name in problem.quoted if name in sheet.table.columns), None)
    asked = {question.name: sheet.answers[question.name] for question in sheet.questions}
    for name, _ in problem.options:
        if name in OF_THE_TABLE:
            return Placed(problem, "table", name, column)
        if name in asked:
            return Placed(problem, "questions", name)
    for name, answer in asked.items():
        if column is not None and column in as_list(answer):
            return Placed(problem, "questions", name)
    if asked.get("id_column") and re.search(r"\bids?\b", problem.text):
        return Placed(problem, "questions", "id_column")
    return Placed(problem, "order" if sheet.job.ordered else "questions")


class Desk:
    """The studies that are open. All their files are in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.studies: dict[str, Study] = {}
        self._spares: list[tuple[Path, Worker]] = []

    def prepare(self) -> None:
        """Start a worker while the user looks for a file, because its imports take seconds."""
        if not self._spares:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            self._spares.append((folder, Worker(folder)))

    def open(self, save: Callable[[Path], Path]) -> str:
        """Return a new study's id. `save` puts its table in a folder, and returns the path."""
        if len(self.studies) >= MAX_STUDIES:
            raise Problem(f"{MAX_STUDIES} tables are open, which is the most. Close one below.")
        self.prepare()
        folder, worker = self._spares.pop()
        try:
            study = Study(folder, worker, save(folder))
        except Problem:
            self._spares.append((folder, worker))
            raise
        self.studies[name := secrets.token_urlsafe(9)] = study
        return name

    def discard(self, name: str) -> None:
        study = self.studies.pop(name)
        study.worker.cancel()
        shutil.rmtree(study.folder, ignore_errors=True)

    def close(self) -> None:
        for worker in [*(study.worker for study in self.studies.values()), *(w for _, w in self._spares)]:
            worker.cancel()
