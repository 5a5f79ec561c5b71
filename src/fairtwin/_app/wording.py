"""The library's messages in the app's words, with what each is about."""

import ast
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairtwin._errors import worded
from fairtwin._options.commands import COMMANDS
from fairtwin._reports.wording import quoted

CONTROLS = {
    option.name: option
    for command in COMMANDS.values()
    for option in command
    if option.label and option.form != "output"
}
_DATE_PARTS = {"d": "31", "m": "12", "Y": "2024", "y": "24", "b": "Dec", "B": "December"}
_DATE_PARTS |= {"H": "23", "I": "11", "M": "59", "S": "00", "p": "PM"}


def sample_date(form: str) -> str:
    return re.sub("%(.)", lambda found: _DATE_PARTS.get(found[1], found[0]), form)


_QUOTED = re.compile(r"""((?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|(?<!\w)"[^"]*"(?!\w)|“[^”]*”)""")
_REPR = re.compile(r"""(['"])(?:[^\\\n\0]|\\[\\'nrt]|\\x[0-9a-f]{2}|\\u[0-9a-f]{4})*\1""")
_OPTION = re.compile(rf"--([a-z]+(?:-[a-z]+)*)|\b({'|'.join(name for name in CONTROLS if '_' in name)})\b")
_TERMS = {
    "protected column": "group’s column",
    "protected attribute": "group",
    "the option ": "",
    "a resolving variable or edge": "an accepted reason",
    "what is resolving": "the accepted reasons",
    ", which new rows don't have": ", so it cannot come after it",
    "or its link to the outcome from the graph, or make it resolving": "or move it earlier",
    "; outside_support flags them": "",
    "Pass it as a pathlib.Path": "Paste the text that is in it",
}


class Fix(NamedTuple):
    """A button that does what typing `text` into a field would."""

    label: str
    field: str
    text: str


@dataclass
class Problem(Exception):
    """Something that the user must correct. Its names tell which control it belongs beside."""

    text: str
    options: list[list[Any]] = field(default_factory=list)  # Each with the value proposed for it, or None.
    quoted: list[str] = field(default_factory=list)  # What the message quotes, such as a column's name.
    fixes: list[Fix] = field(default_factory=list)

    @classmethod
    def of(cls, message: object) -> "Problem":
        problem = cls("")

        def spell(name: str, value: Any) -> str:
            problem.options.append([name, value])
            return f"“{setting(name, value)}”"

        def respell(found: re.Match[str]) -> str:
            return spell((found[1] or found[2]).replace("-", "_"), None)

        # Each upload has a folder of its own, in the worker's temporary one.
        folder = re.escape(os.path.join(tempfile.gettempdir(), "")) + r"\w+[\\/]"
        pieces = _QUOTED.split(re.sub(folder, "", worded(message, spell)))
        for at, piece in enumerate(pieces):
            if at % 2:  # The user's own text, which stays as it is.
                problem.quoted.append(_unquoted(piece))
                pieces[at] = quoted(problem.quoted[-1])
                continue
            for term, ours in _TERMS.items():
                piece = piece.replace(term, ours)
            pieces[at] = _OPTION.sub(respell, sample_date(piece))
        problem.text = "".join(pieces)
        return problem


def _unquoted(piece: str) -> str:
    """Undo `repr`. Text with any other backslash was quoted by hand."""
    return ast.literal_eval(piece) if _REPR.fullmatch(piece) else piece[1:-1]


def in_plain_words(message: object) -> str:
    return Problem.of(message).text


def setting(name: str, value: Any) -> str:
    """Name a control, and what to put in it."""
    label = CONTROLS[name].label if name in CONTROLS else name.replace("_", " ").capitalize()
    return label if value is None else f"{label}: {value_label(name, value)}"


def value_label(name: str, value: Any) -> str:
    if isinstance(value, dict):
        parts = [value_label(name, part) for part in value.values()]
        return ", ".join(parts if name in ("kinds", "missing_codes") else map("{} = {}".format, value, parts))
    if isinstance(value, list | tuple):
        return value_label(name, "ordered") if name == "kinds" else ", ".join(map(str, value))
    return sample_date(value) if name == "date_format" else values_of(name).get(value, str(value))


def values_of(name: str) -> Mapping[str, str]:
    """Return the values that a control offers, each with its label."""
    return CONTROLS[name].choices or CONTROLS[name].examples if name in CONTROLS else {}
