"""The options file, through which the app's choices reach a command and come back next year."""

from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, Self

import tomli_w

from fairtwin._app.jobs import JOBS, control, controls
from fairtwin._app.wording import Problem, in_plain_words
from fairtwin._cli.arguments import document_of, from_file
from fairtwin._errors import FairtwinError
from fairtwin._options.commands import COMMANDS, THRESHOLDS
from fairtwin._options.option import as_list

NAME = "fairtwin.toml"
_NOT_FOLLOWED = {"scheduler", "to", "offer", *(option.name for option in THRESHOLDS)}


class Recipe(NamedTuple):
    """All that decides a result. An option that is a `Path` is a file that the user has opened."""

    job: str
    table: Path
    options: dict[str, Any]

    def but(self, changes: dict[str, Any]) -> Self:
        return self._replace(options=self.options | changes)

    def __hash__(self) -> int:
        return hash(self.text)

    @property
    def text(self) -> str:
        """What all commands on a graph share goes at the top, so that `explain` and `adapt` see it too."""
        known = entries({name: self.options.get(name) for name in COMMANDS[self.job].options})
        shared = {name: value for name, value in known.items() if name in COMMANDS["explain"].options}
        own = {name: value for name, value in known.items() if name not in shared}
        own |= {one.name: one.file for one in COMMANDS[self.job] if one.file and one.name != "json"}
        own |= {"export_twins": "twins.csv"} if "export_columns" in own else {}
        return (
            "# Open this file in fairtwin app, beside a table. Or put it in the table's folder, and run:\n"
            f"#   fairtwin {self.job} --options {NAME}\n\n"
        ) + tomli_w.dumps({"table": self.table.name, **shared, self.job: own})


def entries(options: dict[Any, Any]) -> dict[str, Any]:
    """Return options as the file holds them."""
    return {
        name or "*": entries(one) if isinstance(one, dict) else one.name if isinstance(one, Path) else one
        for name, one in options.items()
        if one not in (None, "", [], {})
    }


def read(content: bytes, name: str, job: str | None = None) -> tuple[str, dict[str, Any], list[str]]:
    """Return a file's job, its options, and those that were left out.

    No file that it names is opened: a model's would run code. A table keeps its bare name, to be asked for.
    """
    try:
        document = document_of(content, name)
        sections = (job for job in JOBS if isinstance(document.get(job), dict))
        job = job or next(
            sections, "pay" if "pay" in document else "impact" if "groups" in document else "audit"
        )
        options = from_file(content, job, name, Path())
    except FairtwinError as error:
        raise Problem(in_plain_words(error)) from None
    known = COMMANDS[job].options
    given = {key: value for key, value in options.items() if key != "table" and known[key].form != "output"}
    tables = {key for key in given if key in controls(job) and control(known[key]) == "input"}
    files = {key for key, value in given.items() if any(isinstance(part, Path) for part in as_list(value))}
    left_out = [key for key in given if key in files - tables | _NOT_FOLLOWED]
    given |= {key: Path(PureWindowsPath(given[key]).name) for key in tables}
    for key in given.keys() & {"protected", "baseline", "reference"}:
        if len(given[key]) > 1:
            raise Problem(f"{name} crosses several columns of groups, which only the command line does.")
        given[key] = next(iter(given[key]), None)
    return job, {key: value for key, value in given.items() if key not in left_out}, left_out
