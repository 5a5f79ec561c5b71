"""One table, with each job's choices and result. It has an address of its own."""

import re
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from fairtwin._app import reading
from fairtwin._app.answers import Sheet, sound
from fairtwin._app.faults import faults
from fairtwin._app.jobs import OF_THE_PLAN, OF_THE_TABLE, Overview, control, controls
from fairtwin._app.options_file import Recipe
from fairtwin._app.wording import Fix, Problem, setting
from fairtwin._app.worker import Answer, Worker
from fairtwin._options.commands import COMMANDS
from fairtwin._options.option import as_list

_CARRIED_OVER = ("protected", "cuts", "baseline", "id_column", "outcome", "tiers", "graph", "resolving")
_PERSONAL = ("set_raises", "edited")
_PATIENCE = 0.4  # Seconds for which a page waits, so that quick work needs no progress bar.


class Placed(NamedTuple):
    """A problem, and the control that it stands beside: an option's name, or a column's row."""

    problem: Problem
    step: str
    control: str = ""
    column: str | None = None


@dataclass
class Result:
    recipe: Recipe
    folder: Path
    found: Answer
    plan: dict[str, Any] = field(default_factory=dict)  # The one that `found` follows.
    tried: dict[str, Any] = field(default_factory=dict)  # The latest, which may have failed.
    trouble: Placed | None = None

    @property
    def planned(self) -> Recipe:
        return self.recipe.but(self.plan)


@dataclass
class Work:
    """All that belongs to one job, and stays while the user does another."""

    stored: dict[str, Any] = field(default_factory=dict)
    result: Result | None = None
    trouble: Placed | None = None
    failed: bool = False  # A run has failed, and the user has not been taken to the cause yet.
    pressed_on: bool = False  # The user has tried to go on, so a missing answer is an error.


@dataclass
class Task:
    job: str | None  # None for the reading of the table.
    future: Future[Answer]
    finish: Callable[[Answer], None]
    fail: Callable[[Problem], None]
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.started)


class Study:
    def __init__(self, folder: Path, worker: Worker) -> None:
        self.folder, self.worker = folder, worker
        self.table = folder / "table"  # It does not exist if a study was saved without it.
        self.digest = ""  # Of the table as it was opened.
        self.planned_for = ""  # The digest of the table for which people's raises were set.
        self.made: set[Path] = set()  # Tables that the user does not have: examples, and corrected copies.
        self.reading: dict[str, Any] = {}
        self.overview: Overview | None = None
        self.job: str | None = None
        self.works: dict[str, Work] = {}
        self.tasks: list[Task] = []
        self.notice = ""
        self.unsaved = False
        self._before_a_job, self._described, self._lock = Work(), "", threading.RLock()

    @property
    def work(self) -> Work:
        return self.works[self.job] if self.job else self._before_a_job

    @property
    def task(self) -> Task | None:
        """What the present job waits for."""
        return next((task for task in self.tasks if task.job in (None, self.job)), None)

    def sheet(self, job: str | None = None) -> Sheet:
        job = job or self.job
        assert job
        assert self.overview
        return Sheet(job, self.works[job].stored, self.overview)

    def choose(self, job: str) -> None:
        earlier = sound(self.sheet().answers) if self.job else {}
        own = [name for name in _CARRIED_OVER if self.work.stored.get(name) and name in earlier]
        self.unsaved |= job not in self.works
        self.works.setdefault(
            job, Work({name: earlier[name] for name in own if name in COMMANDS[job].options})
        )
        self.job = job

    def adopt(self, job: str, options: dict[str, Any]) -> None:
        """Take over the choices of an options file, in which an answer that is absent is a blank."""
        own = {name: value for name, value in options.items() if name not in OF_THE_TABLE}
        work = self.works.setdefault(job, Work())
        work.stored, work.trouble = dict.fromkeys(controls(job)) | own, None
        self.job, self.planned_for = job, "" if job == "pay" else self.planned_for

    def change(self, field: str, text: str, job: str | None = None) -> None:
        """Keep what the user did to one control. `job` is that of the page, which may be an earlier one."""
        with self._lock:
            work = self.works.get(job or "", self.work)
            if field == "held" and not text:
                work.stored |= dict.fromkeys(_PERSONAL)
            if field == "held" or not self.held:
                self.planned_for = self.digest
            if field.partition(":")[0] in reading.FIELDS:
                self.reading = reading.changed(self.reading, field, text, self.overview or Overview())
            elif self.job and self.overview:
                self.sheet(job if job in self.works else None).change(field, text)
            work.trouble, self.unsaved = None, True

    def take(self, table: Path, digest: str) -> None:
        """Keep the choices, for a corrected or a newer file."""
        self.table, self.digest = table, digest
        self.unsaved |= self.readable and bool(self.works)

    @property
    def files(self) -> list[Path]:
        """The table and the files that go with it, as far as they are here."""
        named = (one for work in self.works.values() for one in work.stored.values() if isinstance(one, Path))
        return [path for path in (self.table, *named) if path.is_absolute() and path.exists()]

    @property
    def held(self) -> bool:
        """Whether some raises were set for another table, such as last year's, and await the user's word."""
        stored = self.works.get("pay", Work()).stored
        return self.planned_for != self.digest and any(map(stored.get, _PERSONAL))

    @property
    def being_read(self) -> bool:
        return any(task.job is None for task in self.tasks)

    @property
    def readable(self) -> bool:
        return self.overview is not None and self.overview.problem is None

    def settle(self) -> None:
        """Take in the work that has finished, and read the table if the choices about it have changed."""
        with self._lock:
            self._collect()
            key = repr((self.files, self.reading))
            if self._described != key and not self.being_read and self.table.exists():
                self._describe(key)

    def reread(self) -> None:
        self._described = ""

    def _describe(self, key: str) -> None:
        def finish(answer: Answer) -> None:
            self.overview, self._described = answer["overview"], key

        def fail(problem: Problem) -> None:
            self.overview, self._described = Overview(problem=problem), key

        future = self.worker.ask("describe", Recipe("adapt", self.table, self.reading), self.files[1:])
        self._start(Task(None, future, finish, fail))

    def recipe(self) -> Recipe:
        return Recipe(self.sheet().name, self.table, self.sheet().options(self.reading))

    @property
    def outdated(self) -> bool:
        """Whether the result is of other choices than the present ones."""
        if self.work.result is None:
            return False
        return self.unfinished() is not None or self.work.result.recipe != self.recipe()

    def unfinished(self) -> str | None:
        """Return the first step that stands in the way of a run."""
        if not self.readable:
            return "table"
        if self.job is None:
            return "job"
        if faults(sheet := self.sheet(), finished=True):
            return "questions"
        return "order" if sheet.job.ordered and sheet.picture()[1] else None

    def last_step(self) -> str:
        """Return the furthest step before the result that can be reached."""
        return self.unfinished() or ("order" if self.sheet().job.ordered else "questions")

    def run(self) -> None:
        recipe, folder, sheet = self.recipe(), Path(tempfile.mkdtemp(dir=self.folder)), self.sheet()
        work = self.work

        def finish(answer: Answer) -> None:
            work.result = Result(recipe, folder, answer)

        def fail(problem: Problem) -> None:
            work.trouble, work.failed = _placed(problem, sheet), True

        with self._lock:
            if [task.job for task in self.tasks] == [self.job]:  # Another job's run is left to end.
                self.cancel()
            work.trouble = None
            self._start(Task(recipe.job, self.worker.ask("run", recipe, folder), finish, fail))

    def replan(self, result: Result) -> None:
        """Bring a pay study in line with its plan, wherever that came from. It takes no new fit."""
        with self._lock:
            if self.outdated or faults(sheet := self.sheet(), finished=False, plan=True):
                return
            plan = {name: one for name, one in sheet.plan().items() if not (self.held and name in _PERSONAL)}
            if plan == result.tried:
                return
            result.tried, result.trouble = plan, None
            try:
                result.found["plan"] = self.worker.ask("plan", result.recipe.but(plan)).result()["plan"]
                result.plan = plan
            except Problem as problem:
                named = (name for name, _ in problem.options if name in OF_THE_PLAN)
                result.trouble = Placed(problem, "result", next(named, ""))

    def fixes(self, problem: Problem, column: str | None = None) -> list[Fix]:
        """Return a problem's own, and those that its message proposes."""
        asked = controls(self.job) if self.job else {}
        answers = [
            Fix(setting(name, value), name, value)
            for name, value in problem.options
            if name in asked and isinstance(value, str) and control(asked[name]) in ("choice", "column")
        ]
        return [*problem.fixes, *reading.fixes(problem, self.reading, column), *answers]

    def cancel(self) -> None:
        with self._lock:
            tasks, self.tasks = self.tasks, []
            if tasks:
                self.worker.cancel()
            for task in (task for task in tasks if task.job is None):
                task.fail(Problem("You stopped the reading of this table."))

    def _start(self, task: Task) -> None:
        self.tasks.append(task)
        wait([task.future], _PATIENCE)
        self._collect()

    def _collect(self) -> None:
        while self.tasks and self.tasks[0].future.done():
            task = self.tasks.pop(0)
            try:
                task.finish(task.future.result())
            except Problem as problem:
                task.fail(problem)


def _placed(problem: Problem, sheet: Sheet) -> Placed:
    """Find the control that can fix a failed run: the first that is named, or else the column's."""
    column = next((name for name in problem.quoted if name in sheet.table.columns), None)
    asked = {one.name: sheet.answers[one.name] for one in sheet.questions if one.name not in OF_THE_PLAN}
    for name, answer in asked.items():
        if isinstance(answer, Path) and (
            answer.name in problem.text or (name == "previous" and "last year" in problem.text)
        ):
            return Placed(problem, "questions", name)
    for name, _ in problem.options:
        if name in OF_THE_TABLE:
            return Placed(problem, "table", name, column)
        if name in asked:
            return Placed(problem, "questions", name)
    problem.options += [["table", None]] * ("data row" in problem.text)  # Only the file can mend a cell.
    for name, answer in asked.items():
        if column is not None and column in as_list(answer):
            return Placed(problem, "questions", name)
    for name, word in (("id_column", r"\bids?\b"), ("sample_weight", r"\bweights\b")):
        if asked.get(name) and re.search(word, problem.text):
            return Placed(problem, "questions", name)
    return Placed(problem, "order" if sheet.job.ordered else "questions")
