"""A run's progress, its result, and the files that can be had of it."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from flask import Blueprint, abort, g, redirect, request, send_file
from werkzeug import Response

from fairtwin._app import options_file
from fairtwin._app.faults import faults
from fairtwin._app.jobs import JOBS
from fairtwin._app.steps import go, keep_changes, page
from fairtwin._app.study import Result, Study
from fairtwin._app.wording import Problem
from fairtwin._options.commands import COMMANDS

_TABS = {"changes": "What changed", "person": "One person"}  # The others are called by their names.
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"

blueprint = Blueprint("results", __name__)


class Download(NamedTuple):
    title: str
    about: str
    output: str = ""  # The option that writes it.


def downloads(result: Result) -> dict[str, Download]:
    job, given = result.recipe.job, result.recipe.options
    files = {"assessment": "assessment.docx", "letters": "letters.zip"} if _has_categories(given) else {}
    found = {
        file: Download(option.label, option.help, option.name)
        for option in COMMANDS[job]
        if option.label and (file := files.get(option.name, option.file))
    }
    if job in ("audit", "adapt"):
        about = (
            "the twins’ id and features, to have scored"
            if job == "audit"
            else "your table, with each person as their twin"
        )
        found |= {
            "twins.xlsx": Download("Twins, for Excel", about),
            "twins.csv": Download("Twins, as CSV", about),
        }
    return found | {options_file.NAME: Download("Options file", "this job’s choices, for the command line")}


def _has_categories(given: dict[str, Any]) -> bool:
    """Letters and the assessment need categories, and are the EU's."""
    return bool(given.keys() & {"category", "job"}) and given.get("law") != "uk"


@blueprint.get("/resume")
def resume() -> str | Response:
    """A saved study holds no result, so that is made again."""
    study: Study = g.study
    if study.being_read:
        return page("table", "waiting.html")
    if step := study.unfinished():
        return go(step)
    if not (study.work.result or study.task):
        study.run()
    return go("result")


@blueprint.route("/result", methods=["GET", "POST"])
@blueprint.route("/result/<tab>", methods=["GET", "POST"])
def show(tab: str = "") -> str | Response:
    study: Study = g.study
    if request.method == "POST":
        keep_changes("result")
        return redirect(request.url, 303)
    if study.task:
        return page("result", "waiting.html")
    if study.work.failed and study.work.trouble:
        return go(study.work.trouble.step)
    if (result := study.work.result) is None:
        return go(study.last_step())
    job, values = JOBS[result.recipe.job], dict[str, Any]()
    tabs = {name: _TABS.get(name, name.title()) for name in job.tabs}
    if not _has_categories(result.recipe.options):
        tabs.pop("assessment", None)
    tab = tab if tab in tabs else next(iter(tabs))
    if result.recipe.job == "pay" and not study.outdated:
        study.replan(result)
        problems = faults(sheet := study.sheet(), finished=False, plan=True)
        failed = {result.trouble.control: result.trouble.problem} if result.trouble else {}
        values = {"sheet": sheet, "problems": problems or failed}
    if tab == "person":
        values |= _person(result)
    return page("result", result=result, job=job, tabs=tabs, tab=tab, files=downloads(result), **values)


def _person(result: Result) -> dict[str, Any]:
    wanted = request.args.get("person", "").strip()
    try:
        return {
            "wanted": wanted,
            "one": wanted and g.study.worker.ask("person", result.planned, wanted).result(),
        }
    except Problem as problem:
        return {"wanted": wanted, "unknown": problem}


@blueprint.get("/letter")
def letter() -> Response:
    recipe = (g.study.work.result or abort(404)).planned
    try:
        page = g.study.worker.ask("letter", recipe, request.args["person"]).result()["page"]
    except Problem as problem:
        return Response(problem.text, 409)
    return Response(page, mimetype="application/octet-stream")


@blueprint.post("/run")
def run() -> Response:
    if step := g.study.unfinished():
        g.study.work.pressed_on = True
        return go(step)
    if not g.study.being_read:
        g.study.run()
    return go("result")


@blueprint.get("/report")
def report() -> Response:
    response = _file("report.html")
    response.headers["Content-Security-Policy"] = _REPORT_POLICY
    del response.headers["Content-Disposition"]
    return response


@blueprint.get("/download/<name>")
def download(name: str) -> Response:
    made = next((path for path in g.study.files if path in g.study.made and path.name == name), None)
    return _sent(made) if made else _file(name)


def _file(name: str) -> Response:
    study: Study = g.study
    if (result := study.work.result) is None or name not in downloads(result):
        abort(404)
    path = result.folder / name
    if result.recipe.job == "pay":  # Its files follow the plan.
        study.replan(result)
        path = Path(tempfile.mkdtemp(dir=result.folder), name)
    if name == options_file.NAME:
        path.write_text(result.planned.text, encoding="utf-8")
    elif not path.exists():
        try:
            study.worker.ask("write", result.planned, downloads(result)[name].output, path).result()
        except Problem as problem:
            return Response(problem.text, 409)
    return _sent(path)


def _sent(path: Path) -> Response:
    response = send_file(path, as_attachment=True, conditional=False)
    response.cache_control.no_store = True
    return response
