"""`fairtwin explain`."""

from fairtwin import explain
from fairtwin._cli import console
from fairtwin._cli.analysis import open_analysis
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import arguments_for, load_model
from fairtwin._cli.outputs import check
from fairtwin._errors import FairtwinError


def run(options: Options) -> None:
    if (options.id is None) == (options.row is None):
        raise FairtwinError("Say whom to explain, with either --id or --row.")
    check(options)
    model = load_model(options.model)
    with open_analysis(options) as analysis, console.progress("Explaining"):
        if options.row and options.row > analysis.table.rows:
            raise FairtwinError(f"--row {options.row} is past the table's {analysis.table.rows:,} rows.")
        arguments = arguments_for(explain, options, analysis.table) | {"row": options.row and options.row - 1}
        steps = explain(analysis.adapter, analysis.table.whole().frame, model=model, **arguments)
    columns = list(steps.columns)
    people = {
        f"similar_{number}": f"row {one['row'] + 1}" if one["id"] is None else f"id {one['id']}"
        for number, one in enumerate(steps.attrs["similar"], start=1)
    }
    over_draws = columns.index("expected")
    console.show_frame(steps[columns[:over_draws]])
    fit = "take the saved fit as exact" if options.adapter else "include the error of the fit"
    console.show(f"\nThat twin is one draw. Over all draws, with 95% intervals that {fit}:\n")
    console.show_frame(steps[["variable", *(name for name in columns[over_draws:] if name not in people)]])
    if people:
        console.show("\nThe most similar real people of the baseline:\n")
        console.show_frame(steps[["variable", "value", *people]].rename(columns=people))
