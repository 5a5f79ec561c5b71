"""From a command's options to an open table, and to the arguments of the library's function."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from inspect import signature
from pathlib import Path
from typing import Any

from fairtwin._cli import console
from fairtwin._cli.arguments import Options
from fairtwin._errors import FairtwinError
from fairtwin._files.source import Layout
from fairtwin._files.table import Needs, Table, open_table
from fairtwin._options.commands import COMMANDS
from fairtwin._options.option import as_list


def needs_of(options: Options, more: Collection[str] = ()) -> Needs:
    """Return what a command asks of its table: the columns that its options name, and `more`."""
    named = [
        (name, option.holds)
        for option in COMMANDS[options.command]
        if option.form in ("column", "columns")
        for name in as_list(getattr(options, option.name))
    ]
    kinds = {name: "continuous" for name, holds in named if holds == "numbers"}
    kinds |= {options.category: "nominal"} if options.category else {}  # Grades may be 11, 12 and M2.
    kinds |= dict.fromkeys(options.cuts or (), "continuous")
    return Needs(
        used=list(dict.fromkeys([*more, *(name for name, holds in named if holds != "names")])),
        labels=[name for name, holds in named if holds == "names"],
        kinds=kinds | (options.kinds or {}),
        missing_codes=options.missing_codes or {},
    )


@contextmanager
def read_table(path: Path, options: Options, needs: Needs) -> Iterator[Table]:
    """Open a table as the reading options say, and tell the user what was assumed."""
    if path.suffix.lower() == ".toml":
        raise FairtwinError(f"{path} is not a table. Give an options file as --options {path}.")
    with ExitStack() as stack:
        with console.progress(f"Reading {'standard input' if str(path) == '-' else path}") as advance:
            table = stack.enter_context(open_table(path, layout_of(options), needs, advance))
        console.notes(table.notes)
        yield table


def layout_of(options: Options) -> Layout:
    stated = {field.name: getattr(options, field.name) for field in fields(Layout)}
    separator = stated["separator"] = "\t" if options.separator in ("tab", "\\t") else options.separator
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'):
        raise FairtwinError(
            f"--separator must be one plain character other than a quote, or tab, not {separator!r}."
        )
    if options.decimal and options.decimal == options.thousands:
        raise FairtwinError("--decimal and --thousands must be different marks.")
    return Layout(**stated)


def arguments_for(
    function: Callable[..., Any], options: Options, table: Table, used: Collection[str] = ()
) -> Any:
    """Return the options that a function takes by name, with typed levels as the table's own values.

    Those that name a file are left to the command. Missing codes are given for the `used` columns.
    """
    found = {}
    for option in COMMANDS[options.command]:
        value = getattr(options, option.name)
        if value is not None and option.name in signature(function).parameters and "input" not in option.form:
            found[option.name] = (
                typed_group(table, options.protected, value, option.flag) if option.form == "group" else value
            )
    if kinds := found.get("kinds"):
        levels = {name: kind for name, kind in kinds.items() if isinstance(kind, list)}
        found["kinds"] = kinds | {
            name: [table.level(name, one) for one in kind] for name, kind in levels.items()
        }
    if codes := found.get("missing_codes"):
        own = {name: [*codes.get(None, ()), *codes.get(name, ())] for name in used}
        found["missing_codes"] = {
            name: [_code(table, name, one) for one in own[name]] for name in own if own[name]
        }
    return found


def _code(table: Table, name: str, code: Any) -> Any:
    """Return a missing code as a number in a column of numbers, and otherwise as the text that files hold."""
    value = table.level(name, code)
    return value if type(value) in (int, float) and math.isfinite(value) else str(code)


def typed_group(table: Table, protected: list[str], levels: list[str], flag: str) -> Any:
    if len(levels) != len(protected):
        raise FairtwinError(
            f"Give one {flag} for each protected column, in the same order: {', '.join(protected)}."
        )
    values = tuple(table.level(name, level) for name, level in zip(protected, levels, strict=True))
    return values[0] if len(values) == 1 else values


def load_model(path: Path | None) -> Any:
    if path is None:
        return None
    import joblib

    with console.progress(f"Loading {path}"):
        try:
            return joblib.load(path)
        except Exception as error:  # Unpickling runs the model's code, which may raise anything.
            raise FairtwinError(
                f"--model {path} cannot be loaded ({type(error).__name__}: {error}). It must be a fitted "
                "model saved by joblib or pickle. An adapter saved by fairtwin goes with --adapter."
            ) from None
