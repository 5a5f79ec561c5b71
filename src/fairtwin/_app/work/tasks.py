"""What the pages ask of a worker. Each task starts from the text of an options file, as a command would."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from fairtwin import PayStudy, explain
from fairtwin._app.options_file import Recipe, outputs
from fairtwin._app.work import columns
from fairtwin._app.worker import Answer
from fairtwin._cli import console
from fairtwin._cli.analysis import open_analysis
from fairtwin._cli.arguments import Options, from_file, options_of
from fairtwin._cli.commands import adapt, audit, impact, pay
from fairtwin._cli.outputs import Made
from fairtwin._errors import FairtwinError
from fairtwin._files.table import Table
from fairtwin._options.commands import PLAN
from fairtwin._reports.document import plain
from fairtwin._table.frames import to_pandas
from fairtwin._table.labels import label, position

_LARGEST_SHOWN = 10


def _options(command: str, table: Path, text: str) -> Options:
    os.chdir(table.parent)  # So that messages call the table by its own name.
    options = options_of(command, from_file(text.encode(), command, "your choices", Path()))
    if isinstance(options.scores, Path):
        raise FairtwinError(f"Column {options.scores.name!r} has the name of a file. Rename it in the table.")
    return options


@lru_cache(1)
def _fitted(table: Path, text: str) -> tuple[PayStudy, Table]:
    return pay.fit(_options("pay", table, text))


def _planned(recipe: Recipe) -> Made:
    """A pay study is fitted once, and planned again for each budget."""
    unlimited = recipe.limited(dict.fromkeys(option.name for option in PLAN))
    return pay.plan(*_fitted(recipe.table, unlimited.text), _options("pay", recipe.table, recipe.text))


def describe(recipe: Recipe) -> Answer:
    return {"overview": columns.overview(_options(recipe.job, recipe.table, recipe.text))}


def run(recipe: Recipe, folder: Path) -> Answer:
    """Return what the pages show. A report that no budget can change is written into `folder`."""
    options = _options(recipe.job, recipe.table, recipe.text)
    if recipe.job == "pay":
        _fitted.cache_clear()  # A study from the cache would give no warnings.
        return plan(recipe)
    if recipe.job == "adapt":
        with open_analysis(options) as analysis:
            gaps = analysis.gaps(*adapt.twins_here(analysis, None, None))
        return {"changes": plain(gaps.to_dict("records")), "outside": analysis.outside}
    made = (audit if recipe.job == "audit" else impact).make(options)
    for name, file in outputs(recipe.job).items():
        made.write(name, folder / file)
    return {}


def plan(recipe: Recipe) -> Answer:
    """Return the study's figures under a budget, and the largest raises."""
    study = _planned(recipe).report
    people = to_pandas(study.raises())
    largest = people[people["raise"] > 0].nlargest(_LARGEST_SHOWN, "raise")
    largest = largest.assign(person=largest.iloc[:, 0].map(label))
    return {"plan": study.to_dict() | {"largest": plain(largest.to_dict("records"))}}


def write(recipe: Recipe, path: Path) -> Answer:
    """Write the download that the name of `path` calls for."""
    if recipe.job == "pay":
        _planned(recipe).write(next(name for name, file in outputs("pay").items() if file == path.name), path)
        return {}
    with open_analysis(options := _options("adapt", recipe.table, recipe.text)) as analysis:
        columns = None
        if recipe.job == "audit":  # As `Report.twins` has them, to be scored.
            sent = {*analysis.adapter.graph.variables, options.id_column} - {options.outcome}
            columns = [name for name in analysis.table.names if name in sent - {recipe.options.get("scores")}]
        adapt.twins_here(analysis, None, path, for_person=True, columns=columns)
    return {}


def person(recipe: Recipe, wanted: str) -> Answer:
    """`wanted` is an id or, if no column has ids, a row's number."""
    if recipe.job == "pay":
        return _planned(recipe).report.person(wanted)
    options = _options("explain", recipe.table, recipe.text)
    with open_analysis(options) as analysis:
        frame = analysis.table.whole().frame
    ids = frame[options.id_column].to_pylist() if options.id_column else range(1, len(frame) + 1)
    if (row := position(wanted, ids)) is None:
        raise FairtwinError(f"Nobody has the {options.id_column or 'row'} {wanted!r}.")
    with console.progress("Finding their twin"):
        settings = {"sample_weight": analysis.weights, "cluster": options.cluster}
        steps = explain(analysis.adapter, frame, row=row, similar=1, **settings)
    shown = steps.filter(["value", "expected", "low", "high", "similar_1"]).map(_written)
    return {
        "steps": plain(shown.join(steps[["variable", "chance"]]).to_dict("records")),
        "rows": ids.count(ids[row]),
        "similar": next((label(ids[one["row"]]) for one in steps.attrs["similar"]), None),
    }


def _written(cell: Any) -> str:
    return "" if pd.isna(cell) else label(float(f"{cell:.10g}") if isinstance(cell, float) else cell)
