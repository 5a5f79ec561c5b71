"""What the pages ask of a worker. Each task starts from the text of an options file, as a command would."""

import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from fairtwin import PayStudy, explain
from fairtwin._app.jobs import OF_THE_PLAN
from fairtwin._app.limits import MAX_LISTED
from fairtwin._app.options_file import Recipe
from fairtwin._app.work import columns, copies
from fairtwin._app.worker import Answer
from fairtwin._cli import console
from fairtwin._cli.analysis import Analysis, open_analysis
from fairtwin._cli.arguments import Options, from_file, options_of
from fairtwin._cli.commands import adapt, alternatives, audit, impact, pay
from fairtwin._cli.inputs import layout_of
from fairtwin._cli.outputs import Made
from fairtwin._errors import FairtwinError, diverted
from fairtwin._files.table import Table
from fairtwin._options.commands import COMMANDS
from fairtwin._pay.tables import employers
from fairtwin._reports.document import plain
from fairtwin._table.frames import to_pandas
from fairtwin._table.labels import label, position


def _options(recipe: Recipe, command: str = "") -> Options:
    values = from_file(recipe.text.encode(), command or recipe.job, "your choices", Path())
    if isinstance(scores := values.get("scores"), Path):
        raise FairtwinError(f"Column {scores.name!r} has the name of a file. Rename it in the table.")
    files = {name: one for name, one in recipe.options.items() if isinstance(one, Path)}
    return options_of(command or recipe.job, values | files | {"table": recipe.table})


@lru_cache(1)
def _fitted(recipe: Recipe) -> tuple[PayStudy, Table]:
    return pay.fit(_options(recipe))


@lru_cache(1)
def _planned(recipe: Recipe) -> Made:
    """A pay study is fitted once, and planned again at each change."""
    unplanned = {name: value for name, value in recipe.options.items() if name not in OF_THE_PLAN}
    return pay.plan(*_fitted(recipe._replace(options=unplanned)), _options(recipe))


@lru_cache(2)
def _adapted(recipe: Recipe) -> tuple[Analysis, Any]:
    """Return a fitted adapter and its table's rows, so that a person's twin takes no fit."""
    with open_analysis(_options(recipe, "explain")) as analysis, console.progress("Finding the twins"):
        analysis.adapter.fit(frame := analysis.table.whole().frame, sample_weight=analysis.weights)
    return analysis, frame


def describe(recipe: Recipe, others: list[Path]) -> Answer:
    return {"overview": columns.overview(_options(recipe), others)}


def without_row(recipe: Recipe, row: int) -> Answer:
    return {"copy": copies.without_row(recipe.table, row, layout_of(_options(recipe)))}


def one_sheet(path: Path, sheet: str, title: str | None) -> Answer:
    return {"copy": copies.one_sheet(path, sheet, title)}


def run(recipe: Recipe, folder: Path) -> Answer:
    """Return what the pages show. A report that no plan can change is written into `folder`."""
    if recipe.job == "pay":
        _fitted.cache_clear()  # A study from the cache would give no warnings.
        _planned.cache_clear()
        return plan(recipe)
    found = {}
    if recipe.job == "adapt":
        with open_analysis(_options(recipe)) as analysis:
            gaps = analysis.gaps(*adapt.twins_here(analysis, None, None))
        found = {"changes": plain(gaps.to_dict("records")), "outside": analysis.outside}
    else:
        (options := _options(recipe)).export_twins = None  # They are written when they are asked for.
        made = {"audit": audit, "impact": impact, "alternatives": alternatives}[recipe.job].make(options)
        for option in (one for one in COMMANDS[recipe.job] if one.file):
            made.write(option.name, folder / option.file)
    if recipe.job in ("audit", "adapt"):
        with diverted():
            _adapted(recipe)
    return found


def plan(recipe: Recipe) -> Answer:
    """Return the figures under a plan, and those who get a raise, in an order that no edit changes."""
    people, figures = to_pandas(_planned(recipe).report.raises()), _planned(recipe).report.to_dict()
    rows = zip(people.iloc[:, 0], people.get("entity", [None] * len(people)), strict=True)
    people["person"] = [_name(*one, f"row {number}") for number, one in enumerate(rows, 1)]
    edited = people["person"].isin(list(recipe.options.get("set_raises", ()))) & people["pay"].notna()
    people["behind"] = people["shortfall"] / people["pay"]
    listed = people[(people["raise"] > 0) | edited].sort_values("behind", ascending=False, kind="stable")
    listed = listed[:MAX_LISTED].filter(
        ["person", "job", "currency", "pay", "twin_pay", "raise", "above_comparators"]
    )
    return {"plan": figures | {"people": plain(listed.to_dict("records")), "employers": employers(figures)}}


def _name(id: Any, entity: str | None, row: str) -> str:
    """Return what tells a person apart, as the option `set_raises` takes it."""
    return row if pd.isna(id) else f"{entity} / {label(id)}" if entity else label(id)


def write(recipe: Recipe, name: str, path: Path) -> Answer:
    """Write the output of this name."""
    if recipe.job == "pay":
        _planned(recipe).write(name, written := path.with_suffix("") if path.suffix == ".zip" else path)
        if written.is_dir():
            shutil.make_archive(str(written), "zip", written)
            shutil.rmtree(written)
        return {}
    with open_analysis(options := _options(recipe, "adapt")) as analysis:
        columns = None
        if recipe.job == "audit":  # As `Report.twins` has them, to be scored.
            sent = {*analysis.adapter.graph.variables, options.id_column} - {
                options.outcome,
                recipe.options.get("scores"),
            }
            columns = [
                one
                for one in analysis.table.names
                if one in (*sent, *recipe.options.get("export_columns", ()))
            ]
        adapt.twins_here(analysis, None, path, for_person=True, columns=columns)
    return {}


def letter(recipe: Recipe, wanted: str) -> Answer:
    return {"page": _planned(recipe).report.letter(wanted)}


def person(recipe: Recipe, wanted: str) -> Answer:
    """`wanted` is an id or, if no column has ids, a row's number."""
    if recipe.job == "pay":
        found = _planned(recipe).report.person(wanted)
        return found | {"person": _name(next(iter(found.values())), found.get("entity"), wanted.lower())}
    (analysis, frame), id_column = _adapted(recipe), recipe.options.get("id_column")
    ids = [*map(_written, frame[id_column].to_pylist() if id_column else range(1, len(frame) + 1))]
    if (row := position(wanted, ids)) is None:
        raise FairtwinError(f"Nobody has the {id_column or 'row'} {wanted!r}.")
    steps = explain(analysis.adapter, frame, row=row, similar=1, cluster=recipe.options.get("cluster"))
    shown = steps.filter(["value", "expected", "low", "high", "similar_1"]).map(_written)
    return {
        "steps": plain(shown.join(steps[["variable", "chance"]]).to_dict("records")),
        "rows": ids.count(ids[row]),
        "similar": next(
            (ids[one["row"]] or f"in row {one['row'] + 1}" for one in steps.attrs["similar"]), None
        ),
    }


def _written(cell: Any) -> str:
    return "" if pd.isna(cell) else label(float(f"{cell:.10g}") if isinstance(cell, float) else cell)
