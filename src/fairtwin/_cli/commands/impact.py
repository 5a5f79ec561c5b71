"""`fairtwin impact`."""

from fairtwin import impact
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import arguments_for, needs_of, read_table
from fairtwin._cli.outputs import Made, check, delivered


def run(options: Options) -> None:
    check(options)
    with delivered(make(options), options):
        pass


def make(options: Options) -> Made:
    with read_table(options.table, options, needs := needs_of(options)) as table:
        return Made(impact(table.whole().frame, **arguments_for(impact, options, table, needs.used)))
