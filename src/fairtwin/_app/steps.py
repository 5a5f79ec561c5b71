"""The steps before a run. Each change is sent by itself, so no choice is only in the browser."""

from typing import Any

from flask import Blueprint, g, redirect, render_template, request, url_for
from werkzeug import Response

from fairtwin._app import order, uploads
from fairtwin._app.faults import faults
from fairtwin._app.jobs import JOBS, control, controls
from fairtwin._app.options_file import Recipe
from fairtwin._app.study import Placed, Study
from fairtwin._app.wording import Problem
from fairtwin._options.commands import MORE
from fairtwin._options.shared import READING

STEPS = {"table": "Table", "job": "Job", "questions": "Who and what", "order": "Order", "result": "Result"}
_PAGE_JOB = "page-job"  # The job that a page was made for. "job" is an option of the pay study.
_NO_CHOICES = (_PAGE_JOB, "next", "again")

blueprint = Blueprint("steps", __name__)


def go(step: str) -> Response:
    return redirect(url_for("results.show" if step == "result" else f"steps.{step}"), 303)


def page(step: str, template: str = "", **values: Any) -> str:
    study: Study = g.study
    work, steps = (
        study.work,
        [one for one in STEPS if one != "order" or not study.job or JOBS[study.job].ordered],
    )
    furthest = list(STEPS).index(study.unfinished() or ("result" if work.result or study.task else steps[-2]))
    links = {
        name: go(name).location
        if list(STEPS).index(name) <= furthest or (name == "result" and work.result)
        else None
        for name in steps
    }
    trouble = work.trouble if work.trouble and work.trouble.step == step else None
    work.failed &= trouble is None
    shared = {"study": study, "step": step, "names": STEPS, "links": links, "trouble": trouble}
    return render_template(template or f"{step}.html", **shared, **values)


@blueprint.before_request
def _keep_the_order_of_steps() -> str | Response | None:
    step, unfinished = (request.endpoint or "").removeprefix("steps."), g.study.unfinished()
    if step in ("job", "questions", "order") and g.study.being_read and request.method == "GET":
        return page(step, "waiting.html")
    early = step in STEPS and unfinished and list(STEPS).index(step) > list(STEPS).index(unfinished)
    return go(unfinished) if early else None


def keep_changes(here: str) -> None:
    """Take in a form's fields. A button that fixes a problem is one of them."""
    study: Study = g.study
    for field, text in request.form.items():
        action, _, name = field.partition(":")
        try:
            if action == "drop_row":
                made = study.worker.ask("without_row", Recipe("adapt", study.table, study.reading), int(text))
                study.table = made.result()["copy"]
                study.made.add(study.table)
            elif action == "sheet_of":
                title = study.sheet().table.chosen_sheet
                made = study.worker.ask("one_sheet", study.work.stored[name], text, title)
                study.work.stored[name] = made.result()["copy"]
                study.made.add(study.work.stored[name])
            elif field not in _NO_CHOICES:
                study.change(field, text, request.form.get(_PAGE_JOB))
        except Problem as problem:
            study.work.trouble = Placed(problem, here, name or "table")
    study.settle()


def _next(here: str) -> Response:
    """After a form is stored: stay, go on, or start the run."""
    study: Study = g.study
    if "next" not in request.form:
        return go(here)
    if study.unfinished() == here:
        study.work.pressed_on = True
        return go(here)
    following = list(STEPS)[list(STEPS).index(here) + 1]
    if following == "result" or (following == "order" and not study.sheet().job.ordered):
        if study.unfinished() is None and (study.outdated or not study.work.result):
            study.run()
        return go("result")
    return go(following)


@blueprint.route("/table", methods=["GET", "POST"])
def table() -> str | Response:
    if request.method == "GET":
        return page("table", ways=READING)
    if "again" in request.form:
        g.study.reread()
    keep_changes("table")
    return _next("table")


@blueprint.post("/files")
def files() -> Response:
    study: Study = g.study
    name, upload = next(iter(request.files.items()), ("table", None))
    beside = study.job and name in controls(study.job) and control(controls(study.job)[name]) == "input"
    step, study.work.trouble, study.notice = request.form.get("step", "table"), None, ""
    try:
        if upload and name == "options":
            uploads.open_options(upload, study)
        elif upload and beside:
            uploads.open_beside(name, upload, study)
        elif upload:
            awaited = None if study.table.exists() else study.digest
            uploads.open_table(upload, study)
            if study.digest == awaited:
                return redirect(url_for("results.resume"), 303)
            step = "table"
    except Problem as problem:
        study.work.trouble = Placed(problem, step := step if beside else "table", name)
    return redirect(url_for("results.show", tab="raises"), 303) if step == "result" else go(step)


@blueprint.post("/cancel")
def cancel() -> Response:
    study: Study = g.study
    task = study.task  # None: it has just ended, and there is a result to see.
    study.cancel()
    return go("result" if task is None else study.last_step() if task.job else "table")


@blueprint.route("/job", methods=["GET", "POST"])
def job() -> str | Response:
    if request.method == "GET":
        return page("job", jobs=JOBS)
    if request.form.get("job") not in JOBS:
        return go("job")
    g.study.choose(request.form["job"])
    return go("result" if g.study.task or (g.study.work.result and not g.study.outdated) else "questions")


@blueprint.route("/questions", methods=["GET", "POST"])
def questions() -> str | Response:
    study: Study = g.study
    if request.method == "GET":
        problems = faults(sheet := study.sheet(), finished=study.work.pressed_on)
        return page("questions", sheet=sheet, problems=problems, more=MORE)
    study.work.stored.pop(request.form.get("drop", ""), None)
    keep_changes("questions")
    return _next("questions")


@blueprint.route("/order", methods=["GET", "POST"], endpoint="order")
def order_step() -> str | Response:
    study: Study = g.study
    if not (sheet := study.sheet()).job.ordered:
        return go("questions")
    answers, stored = sheet.answers, sheet.stored
    if request.method == "GET":
        picture, problem = sheet.picture()
        return page("order", sheet=sheet, picture=picture, problem=problem)
    for field, text in request.form.items() if request.form.get(_PAGE_JOB) == sheet.name else ():
        (action, _, column), (where, _, name) = field.partition(":"), text.partition(":")
        if action == "resolving":
            others = {*(stored.get("resolving") or ())} - {column}
            stored["resolving"] = sorted(others | {column} if text else others)
        elif action == "graph":
            stored["graph"] = text.strip()
        elif action == "move" and not (
            where == "out" and name in (answers["protected"], answers.get("outcome"))
        ):
            sheet.reorder(order.moved(answers["tiers"], name, where, answers.get("outcome")))
        elif action == "clear" or (action == "next" and not stored.get("tiers")):
            sheet.reorder(
                [[answers["protected"]]] if action == "clear" else answers["tiers"]
            )  # The outcome returns.
    keep_changes("order")
    return _next("order")
