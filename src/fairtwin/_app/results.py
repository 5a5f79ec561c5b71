"""A run's progress, its result, and the files that can be had of it."""

import tempfile
from pathlib import Path

from flask import Blueprint, abort, g, redirect, request, send_file, url_for
from werkzeug import Response

from fairtwin._app import options_file
from fairtwin._app.answers import as_number
from fairtwin._app.jobs import JOBS
from fairtwin._app.steps import go, page
from fairtwin._app.study import Result, Study
from fairtwin._app.wording import Problem
from fairtwin._options.commands import COMMANDS, LIMITS

_TABS = {"changes": "What changed", "person": "One person"}  # The others are called by their names.
_TWINS = {
    "twins.xlsx": ("Twins, for Excel", "your table, with each person as their twin"),
    "twins.csv": ("Twins, as CSV", "the same, as plain text"),
}
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"

blueprint = Blueprint("results", __name__)


def downloads(job: str) -> dict[str, tuple[str, str]]:
    """Return each file's title, and what it holds."""
    own = {
        option.file: (option.label, option.help) for option in COMMANDS[job] if option.file and option.label
    }
    choices = {options_file.NAME: ("Options file", "your choices, to open here next year")}
    sent = {
        name: (title, "the twins’ id and features, to have scored") for name, (title, _) in _TWINS.items()
    }
    return own | {"adapt": _TWINS, "audit": sent}.get(job, {}) | choices


@blueprint.get("/result")
@blueprint.get("/result/<tab>")
def show(tab: str = "") -> str | Response:
    study: Study = g.study
    if study.task and study.task.kind != "lookup":
        return page("result", "waiting.html")
    if study.failed and study.trouble:
        return go(study.trouble.step)
    if (result := study.result) is None:
        return go(study.last_step())
    job = result.recipe.job
    tabs = {name: _TABS.get(name, name.title()) for name in JOBS[job].tabs}
    tab = tab if tab in tabs else next(iter(tabs))
    return page("result", result=result, job=JOBS[job], tabs=tabs, tab=tab, files=downloads(job))


@blueprint.post("/run")
def run() -> Response:
    if step := g.study.unfinished():
        g.study.pressed_on = True
        return go(step)
    if not g.study.being_read:
        g.study.run()
    return go("result")


def _result() -> Result:
    return g.study.result or abort(404)


@blueprint.post("/raises")
def raises() -> Response:
    study, result = g.study, _result()
    limits, result.problems = dict.fromkeys(option.name for option in LIMITS), {}
    for option in LIMITS:
        asked = option.but(most=100) if option.most == 1 else option  # A share is typed in percent.
        if asked.accepts(value := as_number(request.form.get(option.name, "").strip())):
            limits[option.name] = value / (100 if option.most == 1 else 1)
        elif value != "":
            result.problems[option.name] = f"Type {asked.wanted}, or leave it empty."
    if not result.problems and result.recipe.job == "pay":
        try:
            result.found["plan"] = study.worker.ask("plan", result.recipe.limited(limits)).result()["plan"]
        except Problem as problem:
            result.problems["budget"] = problem.text
        else:
            result.limits, result.person = limits, None
            study.stored["pay"] |= limits
    return redirect(url_for(".show", tab="raises"), 303)


@blueprint.post("/person")
def person() -> Response:
    g.study.look_up(_result(), request.form.get("person", "").strip())
    return redirect(url_for(".show", tab="person"), 303)


@blueprint.get("/report")
def report() -> Response:
    response = _file("report.html")
    response.headers["Content-Security-Policy"] = _REPORT_POLICY
    del response.headers["Content-Disposition"]
    return response


@blueprint.get("/download/<name>")
def download(name: str) -> Response:
    if name == "table" and g.study.is_example:
        return send_file(g.study.table, as_attachment=True)
    return _file(name)


def _file(name: str) -> Response:
    result = _result()
    if name not in downloads(result.recipe.job):
        abort(404)
    path = result.folder / name
    if result.recipe.job == "pay":  # Its files follow the budget.
        path = Path(tempfile.mkdtemp(dir=result.folder), name)
    if name == options_file.NAME:
        path.write_text(result.recipe.limited(result.limits).text, encoding="utf-8")
    elif not path.exists():
        try:
            g.study.worker.ask("write", result.recipe.limited(result.limits), path).result()
        except Problem as problem:
            return Response(problem.text, 409)
    response = send_file(path, as_attachment=True, conditional=False)
    response.cache_control.no_store = True
    return response
