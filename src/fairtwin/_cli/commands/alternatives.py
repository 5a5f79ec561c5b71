"""`fairtwin alternatives`."""

from fairtwin import alternatives
from fairtwin._cli import console
from fairtwin._cli.analysis import open_analysis
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import arguments_for, load_model
from fairtwin._cli.outputs import Made, check, delivered


def run(options: Options) -> None:
    check(options)
    with delivered(make(options), options):
        pass


def make(options: Options) -> Made:
    estimator = load_model(options.model)
    with open_analysis(options) as analysis, console.progress("Searching"):
        arguments = arguments_for(alternatives, options, analysis.table)
        search = alternatives(analysis.adapter, estimator, analysis.table.whole().frame, **arguments)
    return Made(search, {"save": lambda path: search.model().save(path)})
