"""The Flask application: what all pages share, the start page, and saving."""

import io
import mimetypes
from functools import partial
from typing import Any

from flask import Blueprint, Flask, Response, current_app, g, redirect, render_template, request, url_for
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug import Response as Reply
from werkzeug.exceptions import HTTPException

from fairtwin import __version__
from fairtwin._app import jobs, limits, results, saving, steps, uploads, wording
from fairtwin._app.desk import Desk
from fairtwin._app.wording import Problem
from fairtwin._reports.rendering import HELPERS
from fairtwin._reports.wording import quoted

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "frame-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_GONE = "This page is no longer open. Its study was closed, or the address is incomplete."
_FAULT = "This is a fault in fairtwin. Please report it, with the lines in the window that started the app."

start = Blueprint("start", __name__)


def create_app(desk: Desk) -> Flask:
    # Windows takes these from its registry, where other programs may have left wrong ones.
    for kind, ending in (("javascript", ".js"), ("css", ".css"), ("html", ".html")):
        mimetypes.add_type(f"text/{kind}", ending)
    app = Flask("fairtwin._app")
    app.config.update(DESK=desk, MAX_CONTENT_LENGTH=limits.MAX_REQUEST_BYTES)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "extensions": ["jinja2.ext.do"]}
    app.jinja_loader = ChoiceLoader([PackageLoader("fairtwin._app"), PackageLoader("fairtwin._reports")])
    app.jinja_env.globals |= HELPERS | {
        "wording": wording,
        "rules": jobs,
        "limits": limits,
        "version": __version__,
    }
    app.jinja_env.filters |= {"quoted": quoted, "title_of": lambda job: jobs.JOBS[job].title}
    app.register_blueprint(start)
    for part in (steps.blueprint, results.blueprint):
        app.register_blueprint(part, url_prefix="/t/<study>")
    app.url_value_preprocessor(_take_study)
    app.url_defaults(_give_study)
    app.after_request(_with_headers)
    app.register_error_handler(HTTPException, _error_page)
    return app


def _take_study(endpoint: str | None, values: dict[str, Any] | None) -> None:
    if values and "study" in values:
        g.name = values.pop("study")
        g.study = _desk().studies.get(g.name) or current_app.aborter(404)
        g.study.settle()


def _give_study(endpoint: str, values: dict[str, Any]) -> None:
    if "name" in g and current_app.url_map.is_endpoint_expecting(endpoint, "study"):
        values.setdefault("study", g.name)


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _error_page(error: HTTPException) -> tuple[str, int]:
    g.pop("study", None)
    text = {413: limits.TOO_LARGE, 500: _FAULT}.get(error.code or 0, _GONE)
    return _home(text), error.code or 500


def _desk() -> Desk:
    return current_app.config["DESK"]


def _home(problem: str = "") -> str:
    _desk().prepare()
    return render_template("start.html", problem=problem, studies=_desk().studies, examples=uploads.EXAMPLES)


@start.route("/", methods=["GET", "POST"])
def home() -> str | Reply:
    desk, upload = _desk(), request.files.get("table")
    try:
        if (example := request.form.get("example")) in uploads.EXAMPLES:
            name = desk.open(partial(uploads.open_example, example))
        elif upload is None:
            return _home()
        elif saving.ENDING in (upload.filename or "").lower():
            name = desk.open(partial(saving.load, upload.stream, upload.filename or ""))
            return redirect(url_for("results.resume", study=name), 303)
        else:
            name = desk.open(partial(uploads.open_table, upload))
    except Problem as problem:
        return _home(problem.text)
    return redirect(url_for("steps.table", study=name), 303)


@start.route("/t/<study>/save", methods=["GET", "POST"])
def save() -> str | Reply:
    """Closing is here too, so that nobody does it without seeing what would be lost."""
    if "close" in request.form and (not g.study.unsaved or request.form["close"] == "unsaved"):
        _desk().discard(g.name)
        return redirect(url_for(".home"), 303)
    return steps.page("save", choices=saving.choices(g.study), ending=saving.ENDING)


@start.get("/t/<study>/saved")
def saved() -> Reply:
    try:
        saving.save(g.study, content := io.BytesIO(), tables="tables" in request.args)
    except Problem as problem:
        return Reply(problem.text, 409)
    return Reply(content.getvalue(), mimetype="application/octet-stream")
