"""The options file, through which the app's choices reach a command and come back next year."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import tomli_w

from fairtwin._app.jobs import JOBS
from fairtwin._app.wording import Problem, in_plain_words
from fairtwin._cli.arguments import document_of, from_file
from fairtwin._errors import FairtwinError
from fairtwin._options.commands import COMMANDS, THRESHOLDS
from fairtwin._options.option import as_list

NAME = "fairtwin.toml"
_NOT_FOLLOWED = {"scheduler", "to", "offer", *(option.name for option in THRESHOLDS)}


def outputs(job: str) -> dict[str, str]:
    """Return the usual name of each file that a job writes, by option."""
    return {option.name: option.file for option in COMMANDS[job] if option.file}


class Recipe(NamedTuple):
    """All that decides a result."""

    job: str
    table: Path
    options: dict[str, Any]

    def limited(self, limits: dict[str, Any]) -> Self:
        return self._replace(options=self.options | limits)

    @property
    def text(self) -> str:
        """What all commands on a graph share goes at the top, so that `explain` and `adapt` see it too."""
        known = [
            name for name in COMMANDS[self.job].options if self.options.get(name) not in (None, "", [], {})
        ]
        shared = {name: _entry(self.options[name]) for name in known if name in COMMANDS["explain"].options}
        own = {name: _entry(self.options[name]) for name in known if name not in shared}
        own |= {name: file for name, file in outputs(self.job).items() if name != "json"}
        return (
            "# Open this file in fairtwin app, beside a table. Or put it in the table's folder, and run:\n"
            f"#   fairtwin {self.job} --options {NAME}\n\n"
        ) + tomli_w.dumps({"table": self.table.name, **shared, self.job: own})


def _entry(value: Any) -> Any:
    return {key or "*": part for key, part in value.items()} if isinstance(value, dict) else value


def read(content: bytes, name: str) -> tuple[str, dict[str, Any], list[str]]:
    """Return a file's job, its options, and those that were left out.

    Whatever names another file or machine is left out: a model's file would run code.
    """
    try:
        document = document_of(content, name)
        sections = (job for job in JOBS if isinstance(document.get(job), dict))
        job = next(sections, "pay" if "pay" in document else "impact" if "groups" in document else "audit")
        options = from_file(content, job, name, Path())
    except FairtwinError as error:
        raise Problem(in_plain_words(error)) from None
    given = {key: value for key, value in options.items() if key not in ("table", *outputs(job))}
    if not given:
        raise Problem(f"{name} holds no choices. Open the options file that you downloaded with a result.")
    files = {key for key, value in given.items() if any(isinstance(part, Path) for part in as_list(value))}
    left_out = [key for key in given if key in files | _NOT_FOLLOWED]
    for key in given.keys() & {"protected", "baseline"}:
        if len(given[key]) > 1:
            raise Problem(f"{name} crosses several columns of groups, which only the command line does.")
        given[key] = next(iter(given[key]), None)
    return job, {key: value for key, value in given.items() if key not in left_out}, left_out
