"""Read a file of ids and scores, which may be saved as the audited table is, or plainly."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from fairtwin._audit.vendor import score_column
from fairtwin._cli import console
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import layout_of
from fairtwin._errors import FairtwinError, Phrase
from fairtwin._files.source import Layout, Needs
from fairtwin._files.table import open_table
from fairtwin._options.commands import EVERY

Result = TypeVar("Result")


def read_scores(option: str, key: str, audited: Sequence[str], options: Options) -> pa.Table:
    """Return the columns `key` and "score" of an option's file. `audited` names the audited table's."""
    path, flag, stated = getattr(options, option), EVERY[option].flag, layout_of(options)
    marks = Layout(decimal=stated.decimal, thousands=stated.thousands)
    codes = options.missing_codes or {}

    def find(layout: Layout) -> tuple[Layout, str]:
        with open_table(path, layout, Needs(labels=[key])) as table:
            return layout, score_column(table.names, key, audited, str(options.scores))

    def read(layout: Layout) -> tuple[pa.Table, list[str | Phrase]]:
        needs = Needs(used=[name], labels=[key], missing_codes={None: codes.get(None, ())}, blanked=[name])
        with open_table(path, layout, needs) as table:
            return table.whole().frame.select([key, name]), table.notes

    try:
        with console.progress(f"Reading {path}"):
            text = replace(marks, encoding=stated.encoding, separator=stated.separator)
            layout, name = _first_that_fits(find, marks, replace(text, separator=None), text, stated)
            frame, notes = _first_that_fits(read, layout, replace(layout, decimal=None, thousands=None))
    except FairtwinError as error:
        raise error.within(f"{flag} {path}") from None
    console.notes(notes)
    return frame.rename_columns([key, "score"])


def _first_that_fits(attempt: Callable[[Layout], Result], *layouts: Layout) -> Result:
    errors = []
    for layout in dict.fromkeys(layouts):
        try:
            return attempt(layout)
        except FairtwinError as error:
            errors.append(error)
    raise errors[0]
