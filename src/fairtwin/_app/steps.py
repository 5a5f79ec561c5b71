"""The steps before a run. A form is stored at each change, so that no choice is ever only in the browser."""

import json
from typing import Any

from flask import Blueprint, g, redirect, render_template, request, url_for
from werkzeug import Response

from fairtwin._app import order, uploads
from fairtwin._app.jobs import JOBS, control
from fairtwin._app.study import OF_THE_TABLE, Placed, Study
from fairtwin._app.wording import Problem
from fairtwin._options.commands import MORE
from fairtwin._options.shared import READING

STEPS = {"table": "Table", "job": "Job", "questions": "Who and what", "order": "Order", "result": "Result"}

blueprint = Blueprint("steps", __name__)


def go(step: str) -> Response:
    return redirect(url_for("results.show" if step == "result" else f"steps.{step}"), 303)


def page(step: str, template: str = "", **values: Any) -> str:
    study: Study = g.study
    steps = [name for name in STEPS if name != "order" or not study.job or JOBS[study.job].ordered]
    furthest = list(STEPS).index(
        study.unfinished() or ("result" if study.result or study.task else steps[-2])
    )
    links = {
        name: go(name).location
        if list(STEPS).index(name) <= furthest or (name == "result" and study.result)
        else None
        for name in steps
    }
    trouble = study.trouble if study.trouble and study.trouble.step == step else None
    study.failed &= trouble is None
    shared = {"study": study, "step": step, "names": STEPS, "links": links, "trouble": trouble}
    return render_template(template or f"{step}.html", **shared, **values)


@blueprint.before_request
def _keep_the_order_of_steps() -> str | Response | None:
    step, unfinished = (request.endpoint or "").removeprefix("steps."), g.study.unfinished()
    if step in ("job", "questions", "order") and g.study.being_read:
        return page(step, "waiting.html")
    early = step in STEPS and unfinished and list(STEPS).index(step) > list(STEPS).index(unfinished)
    return go(unfinished) if early else None


def _next(here: str) -> Response:
    """After a form is stored: stay, go on, or start the run."""
    study: Study = g.study
    if "next" not in request.form:
        return go(here)
    if study.unfinished() == here:
        study.pressed_on = True
        return go(here)
    following = list(STEPS)[list(STEPS).index(here) + 1]
    if following == "result" or (following == "order" and not study.sheet().job.ordered):
        if study.outdated or not study.result:
            study.run()
        return go("result")
    return go(following)


def _text(name: str) -> str:
    return request.form.get(name, "").replace("\r\n", "\n")


def _texts(name: str) -> list[str]:
    return [value.replace("\r\n", "\n") for value in request.form.getlist(name) if value]


@blueprint.route("/table", methods=["GET", "POST"])
def table() -> str | Response:
    study: Study = g.study
    if request.method == "GET":
        return page("table", ways=READING)
    if "again" in request.form:
        study.reread()
    reading = _reading(study)
    if fix := request.form.get("fix"):
        _apply(reading, *json.loads(fix))
    for name in (option.name for option in READING if option.form == "integer" and option.name in reading):
        reading[name] = int(reading[name]) if str(reading[name]).isdecimal() else None
    reading = _filled(reading)
    if reading != study.reading:
        study.reading, study.trouble = reading, None
    return _next("table")


def _reading(study: Study) -> dict[str, Any]:
    reading = study.reading | {name: _text(name) for name in OF_THE_TABLE if name in request.form}
    kinds, codes = (dict(study.reading.get(name, {})) for name in ("kinds", "missing_codes"))
    if "codes" in request.form:
        codes[None] = _split(_text("codes"), ";")
    for name, column in study.overview.columns.items() if study.overview else ():
        if f"kind:{name}" in request.form:
            codes[name], kinds[name] = _split(_text(f"codes:{name}"), ";"), _text(f"kind:{name}")
            if kinds[name] == "ordered" and (column.holds == "text" or f"levels:{name}" in request.form):
                kinds[name] = _split(_text(f"levels:{name}"), "\n") or sorted(column.commonest)
    return reading | {"kinds": _filled(kinds), "missing_codes": _filled(codes)}


def _apply(reading: dict[str, Any], name: str, value: Any, column: str | None) -> None:
    """Do what a message proposed."""
    if name == "missing_codes":
        codes = reading.get(name, {})
        reading[name] = codes | {column: [*codes.get(column, ()), *value]}
    elif name in OF_THE_TABLE:
        reading[name] = reading.get(name, {}) | value if name == "kinds" else value


def _split(text: str, mark: str) -> list[str]:
    return [part.strip() for part in text.split(mark) if part.strip()]


def _filled(values: dict[Any, Any]) -> dict[Any, Any]:
    return {name: value for name, value in values.items() if value}


@blueprint.app_template_global()
def fixes(problem: Problem, column: str | None) -> list[tuple[str, Any, str]]:
    """Return what a message proposes that one click can do: each option, its value, and the button's."""
    return [
        (name, value, json.dumps([name, value, column], default=str))
        for name, value in problem.options
        if name in OF_THE_TABLE and value and (name != "missing_codes" or isinstance(value, list))
    ]


@blueprint.post("/files")
def files() -> Response:
    study: Study = g.study
    name = next(iter(request.files), "table")
    step, study.trouble, study.notice = "questions" if name == "previous" else "table", None, ""
    try:
        if name == "options":
            uploads.open_options(request.files[name], study)
        elif name == "previous":
            uploads.open_previous(request.files[name], study)
        else:
            study.replace_table(uploads.save_table(request.files[name], study.folder))
    except Problem as problem:
        study.trouble = Placed(problem, step, name)
    return go(step)


@blueprint.post("/cancel")
def cancel() -> Response:
    study: Study = g.study
    kind = study.task.kind if study.task else None  # None: it has just ended, and there is a result to see.
    study.cancel()
    return go("table" if kind == "reading" else study.last_step() if kind == "run" else "result")


@blueprint.route("/job", methods=["GET", "POST"])
def job() -> str | Response:
    if request.method == "GET":
        return page("job", jobs=JOBS)
    if request.form.get("job") not in JOBS:
        return go("job")
    g.study.choose(request.form["job"])
    return go("questions")


@blueprint.route("/questions", methods=["GET", "POST"])
def questions() -> str | Response:
    study: Study = g.study
    sheet = study.sheet()
    if request.method == "GET":
        return page("questions", sheet=sheet, problems=sheet.problems(finished=study.pressed_on), more=MORE)
    shown = [question for question in sheet.questions if question.name in request.form.getlist("shown")]
    if request.form.get("job") == sheet.name:  # Or else it is from a page that the Back button brought up.
        sheet.store(
            {q.name: _texts(q.name) if control(q) == "columns" else _text(q.name) or None for q in shown}
        )
    sheet.stored.pop(request.form.get("drop", ""), None)
    if study.sheet().answers != sheet.answers:
        study.trouble = None
    return _next("questions")


@blueprint.route("/order", methods=["GET", "POST"], endpoint="order")
def order_step() -> str | Response:
    study: Study = g.study
    sheet = study.sheet()
    if not sheet.job.ordered:
        return go("questions")
    answers = sheet.answers
    if request.method == "GET":
        picture, problem = sheet.picture()
        return page("order", sheet=sheet, picture=picture, problem=problem)
    unshown = [name for name in answers["resolving"] if name not in _texts("acceptable")]
    sheet.stored |= {"resolving": sorted({*unshown, *_texts("resolving")}), "graph": _text("graph").strip()}
    where, _, name = _text("move").partition(":")
    if name or "next" in request.form:
        tiers, fixed = answers["tiers"], (answers["protected"], answers.get("outcome"))
        movable = name and not (where == "out" and name in fixed)
        sheet.stored["tiers"] = order.moved(tiers, name, where, answers.get("outcome")) if movable else tiers
    if "clear" in request.form:
        sheet.stored["tiers"] = [[answers["protected"]]]  # The outcome returns by itself.
    if "unpaste" in request.form:
        sheet.stored["graph"] = ""
    if study.sheet().answers != answers:
        study.trouble = None
    return _next("order")
