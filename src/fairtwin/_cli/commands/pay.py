"""`fairtwin pay`."""

from pathlib import Path

from fairtwin import PayStudy, pay_study
from fairtwin._cli import console
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import arguments_for, needs_of, read_table
from fairtwin._cli.outputs import Made, check, delivered
from fairtwin._files.results import write_frame
from fairtwin._files.table import Table
from fairtwin._reports.rendering import Templates
from fairtwin._table.frames import to_pandas


def run(options: Options) -> None:
    check(options)
    study, table = fit(options)
    hire = {name: table.level(name, value) for name, value in (options.offer or {}).items()}
    offer = Templates("fairtwin._pay").say("offer", study.offer(hire)) if hire else None
    with delivered(plan(study, table, options), options):
        if offer:
            console.show(offer)


def fit(options: Options) -> tuple[PayStudy, Table]:
    """Return the study with no budget, and its table, which is closed but still knows its spelling."""
    needs, previous = needs_of(options), None
    if options.previous:
        with read_table(options.previous, options, needs) as earlier:
            previous = earlier.whole().frame
    with read_table(options.table, options, needs) as table, console.progress("Studying pay"):
        arguments = arguments_for(pay_study, options, table, needs.used)
        return pay_study(table.whole().frame, previous=previous, **arguments), table


def plan(study: PayStudy, table: Table, options: Options) -> Made:
    study = study.with_budget(**arguments_for(study.with_budget, options, table))
    encoding = "utf-8-sig" if table.source.byte_order_mark or options.encoding else "utf-8"

    def write_raises(path: Path) -> None:
        write_frame(
            to_pandas(study.raises()), path, "Raises", table.source.separator, table.decimal, encoding
        )

    return Made(study, {"excel": study.to_excel, "raises": write_raises})
