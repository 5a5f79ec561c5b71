"""`fairtwin pay`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fairtwin import PayStudy, pay_study
from fairtwin._cli import console
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import arguments_for, needs_of, read_table
from fairtwin._cli.outputs import Made, check, delivered
from fairtwin._files.results import write_frame
from fairtwin._files.source import Needs
from fairtwin._files.table import Table
from fairtwin._options.commands import PLAN
from fairtwin._pay import documents
from fairtwin._reports.rendering import Templates
from fairtwin._table.frames import Frame, to_pandas


def run(options: Options) -> None:
    check(options)
    if options.assessment or options.letters:
        documents.require_categories(options)
    if options.assessment:
        documents.require_editable(options.assessment)
    if options.letters:
        documents.require_empty(options.letters)
    study, table = fit(options)
    hire = {name: table.level(name, value) for name, value in (options.offer or {}).items()}
    offer = Templates("fairtwin._pay").say("offer", study.offer(hire)) if hire else None
    with delivered(plan(study, table, options), options):
        if offer:
            console.show(offer)


def _read(path: Path | None, options: Options, needs: Needs) -> Frame:
    if path is None:
        return None
    with read_table(path, options, needs) as table:
        return table.whole().frame


def _elsewhere(options: Options) -> Options:
    """Return the options for a file that was not exported with the payroll, and has a layout of its own."""
    return Options(**vars(options) | dict.fromkeys(("sheet", "header_row", "separator")))


def fit(options: Options) -> tuple[PayStudy, Table]:
    """Return the study with no plan, and its table, which is closed but still knows its spelling."""
    needs = replace(needs_of(options, list(options.period_bonus or ())), totals=True)
    points = Needs(used=[options.job, *(options.job_weights or ())], kinds={options.job: "nominal"})
    others = {
        "previous": _read(options.previous, options, needs),
        "job_points": _read(options.job_points, _elsewhere(options), points),
    }
    with read_table(options.table, options, needs) as table, console.progress("Studying pay"):
        arguments = arguments_for(pay_study, options, table, needs.used)
        return pay_study(table.whole().frame, **others, **arguments), table


def plan(study: PayStudy, table: Table, options: Options) -> Made:
    changes: dict[str, Any] = {option.name: getattr(options, option.name) for option in PLAN}
    needs = Needs(
        used=["raise"],
        labels=[options.id_column or "row"],
        optional=[options.id_column or "row"],
        totals=True,
    )
    changes["edited"] = _read(options.edited, _elsewhere(options), needs)
    if any(value is not None for value in changes.values()):
        study = study.with_plan(**changes)
    encoding = "utf-8-sig" if table.source.byte_order_mark or options.encoding else "utf-8"

    def write(name: str, path: Path) -> None:
        frame = to_pandas(getattr(study, name)())
        write_frame(frame, path, name.title(), table.source.separator, table.decimal, encoding)

    writers = {"excel": study.to_excel, "assessment": study.to_assessment, "letters": study.to_letters}
    return Made(study, {**writers, **{name: partial(write, name) for name in ("raises", "cases")}})
