"""Check a command's options before its work. Afterwards write all of a report's files or none."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from fairtwin._atomic import atomic_path
from fairtwin._cli import console
from fairtwin._cli.arguments import Options
from fairtwin._errors import FairtwinError
from fairtwin._files.outputs import check_outputs, table_format
from fairtwin._options.commands import COMMANDS
from fairtwin._options.option import as_list, checked


class Made(NamedTuple):
    """A command's report, and what writes each of its further outputs, by option."""

    report: Any
    writers: Mapping[str, Callable[[Path], object]] = {}

    def write(self, name: str, path: Path) -> None:
        {"out": self.report.to_html, "json": self.report.to_json, **self.writers}[name](path)


def check(options: Options) -> None:
    """Refuse options that don't go together, and outputs that could not be written."""
    command = list(COMMANDS[options.command])
    # A saved adapter has its own roles, and an option that was not given has its function's default.
    checked(
        [one.but(required=one.required and not options.adapter, nullable=True) for one in command],
        vars(options),
    )
    files = {
        option.flag: (option, getattr(options, option.name)) for option in command if option.form == "output"
    }
    inputs = [
        one for option in command if "input" in option.form for one in as_list(getattr(options, option.name))
    ]
    check_outputs(
        {
            flag: path
            for flag, (one, path) in files.items()
            if not (one.metavar == "FOLDER" and path and path.is_dir())
        },
        [one for one in inputs if isinstance(one, Path)],
    )
    for flag, (option, path) in files.items():
        if str(path) == "-" and not option.pipe:
            raise FairtwinError(f"{flag} needs a file's name. It cannot go to standard output.")
        if path and option.table and not options.scheduler:
            table_format(path)
        ending = "" if option.table or option.pipe else Path(option.file).suffix
        if path and ending and path.suffix.lower() not in (ending, ending.removesuffix("l")):
            raise FairtwinError(
                f"The name for {flag} must end in {ending}, not {path}.",
                f"In an options file, give each command its own, as under [{options.command}]."
                * bool(options.options),
            )


def beside(output: Path | None) -> AbstractContextManager[object]:
    """Show results on standard error, if this output takes standard output."""
    return redirect_stdout(sys.stderr) if str(output) == "-" else nullcontext()


@contextmanager
def delivered(made: Made, options: Options) -> Iterator[None]:
    """Write the files and show the opening. What is shown inside the block goes where the opening went."""
    paths = {
        one.name: getattr(options, one.name) for one in COMMANDS[options.command] if one.form == "output"
    }
    files = {name: path for name, path in paths.items() if path and str(path) != "-"}
    with ExitStack() as unfinished:
        for name, path in files.items():
            made.write(name, unfinished.enter_context(atomic_path(path)))
    if str(options.json) == "-":
        console.show_file(made.report.to_json())
    with beside(options.json):
        console.show(f"{made.report}\n")
        for path in files.values():
            console.show(f"Wrote {path}.")
        if not any(paths.values()):
            console.show("For the whole report, add --out REPORT.html. The other files are in --help.")
        yield
