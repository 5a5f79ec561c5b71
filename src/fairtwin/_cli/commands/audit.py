"""`fairtwin audit`."""

from pathlib import Path
from typing import Any

from fairtwin import CausalGraph, audit
from fairtwin._cli import console
from fairtwin._cli.analysis import Analysis, open_analysis
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import arguments_for, load_model
from fairtwin._cli.outputs import Made, check, delivered
from fairtwin._cli.scores import read_scores
from fairtwin._errors import FairtwinError
from fairtwin._files.outputs import check_size, write_twins
from fairtwin._options.commands import EVERY, THRESHOLDS
from fairtwin._reports import numbers

THRESHOLD_PASSED = 1


def run(options: Options) -> int:
    check(options)
    with delivered(made := make(options), options):
        return _judge(made.report.to_dict()["headline"], options)


def make(options: Options) -> Made:
    column, model = options.scores if isinstance(options.scores, str) else None, load_model(options.model)
    others = {
        given.name if isinstance(given, Path) else f"Graph {number}": CausalGraph(given)
        for number, given in enumerate(options.compare or (), start=2)
    }
    if len(others) < len(options.compare or ()):
        raise FairtwinError("Two of the --compare files have the same name, which labels them. Rename one.")
    used = [*filter(None, [column]), *(name for graph in others.values() for name in graph.variables)]
    with open_analysis(options, used, scores=column) as analysis:
        _check(options, analysis)
        table, chunk, key = analysis.table, analysis.table.whole(), analysis.adapter.id_column
        arguments = arguments_for(audit, options, table) | {
            "model": model,
            "scores": column,
            "compare": others or None,
        }
        for name in ("scores", "twin_scores"):
            if isinstance(getattr(options, name), Path):
                arguments[name] = read_scores(name, key, table.names, options)
        with console.progress("Auditing"):
            report = audit(analysis.adapter, chunk.frame, **arguments)

    def export(scratch: Path) -> None:
        twins = report.twins(columns=options.export_columns)
        write_twins(
            table.select(twins.column_names), [(chunk, twins)], scratch, options.export_twins, for_person=True
        )

    return Made(report, {"export_twins": export})


def _check(options: Options, analysis: Analysis) -> None:
    """Refuse a threshold on a figure that this audit will not have, and scores that could not be matched."""
    decided, of_twins = options.model or options.scores, options.model or options.twin_scores
    gap = decided or analysis.adapter.outcome in analysis.table.names
    for flag, limit, possible, needs in (
        ("--max-gap", options.max_gap, gap, "an outcome, --model or --scores"),
        ("--max-gap-after", options.max_gap_after, gap, "an outcome, --model or --scores"),
        ("--max-gap-after", options.max_gap_after, of_twins or not decided, "--twin-scores beside --scores"),
    ):
        if limit is not None and not possible:
            raise FairtwinError(f"{flag} cannot be checked without {needs}.")
    for name in ("export_twins", "scores", "twin_scores"):
        if isinstance(getattr(options, name), Path) and analysis.adapter.id_column is None:
            flag = EVERY[name].flag
            raise FairtwinError(
                f"{flag} needs --id-column, because scores are matched to people by their id."
            )
    if options.export_twins:
        check_size(analysis.table, options.export_twins)


def _judge(headline: dict[str, Any], options: Options) -> int:
    status = 0
    for option in THRESHOLDS:
        if (limit := getattr(options, option.name)) is None:
            continue
        side, _, measure = option.name.partition("_")
        value = headline[measure]
        if value is None:
            raise FairtwinError(
                f"{option.flag} cannot be checked, because the table has too few usable rows to measure "
                f"{measure}, nobody was selected, or the good side was not given. The report has the details."
            )
        passed = numbers.side(value, limit) == (1 if side == "max" else -1)
        relation = ("above" if side == "max" else "below") if passed else "within"
        figure = numbers.number(value, limits=[limit])
        console.show(f"{measure} is {figure}, {relation} {option.flag} {numbers.exact(limit)}.")
        status = THRESHOLD_PASSED if passed else status
    return status
