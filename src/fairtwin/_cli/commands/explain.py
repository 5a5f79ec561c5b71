"""`fairtwin explain`."""

from fairtwin import explain
from fairtwin._cli import console
from fairtwin._cli.analysis import load_model, open_analysis
from fairtwin._cli.arguments import Options
from fairtwin._errors import FairtwinError


def run(options: Options) -> None:
    if (options.id is None) == (options.row is None):
        raise FairtwinError("Say whom to explain, with either --id or --row.")
    model = load_model(options.model)
    with open_analysis(options) as analysis, console.progress("Explaining"):
        if options.row and options.row > analysis.table.rows:
            raise FairtwinError(f"--row {options.row} is past the table's {analysis.table.rows:,} rows.")
        steps = explain(
            analysis.adapter,
            analysis.table.whole().frame,
            id=options.id,
            row=options.row and options.row - 1,
            model=model,
            favourable=options.favourable,
            sample_weight=analysis.weights,
        )
    console.show_frame(steps)
