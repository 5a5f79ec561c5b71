"""Flags and the options file, merged into one checked set of options."""

import argparse
import csv
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from fairtwin import __version__
from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._graph.formats import is_gml
from fairtwin._options.commands import COMMANDS, EVERY
from fairtwin._options.option import FORMS, REPEATED, Option

# `command`, and an attribute for every option, None if it was not given. Options of the form "either" are
# dicts from a column, or None for all columns, to a list.
Options = argparse.Namespace

_SECTIONS = {name: command.options for name, command in COMMANDS.items() if "options" in command.options}
_SCORE_FILES = (
    *(".csv", ".tsv", ".txt", ".gz", ".bz2", ".xz", ".zst", ".zip", ".parquet", ".pq", ".xlsx", ".xlsm"),
    *(".feather", ".arrow", ".dta", ".sav", ".sas7bdat"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FairtwinError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def parse(argv: Sequence[str]) -> Options:
    if argv and not argv[0].startswith("-") and argv[0] not in COMMANDS:
        raise FairtwinError(
            f"There is no command {argv[0]!r}, only {listing(COMMANDS, 20)}.{suggestion(argv[0], COMMANDS)}"
        )
    name = argv[0] if argv else ""
    if name not in COMMANDS:
        _main_parser().parse_args(argv or ["--help"])
    known = COMMANDS[name].options
    typed, unknown = _command_parser(name).parse_known_intermixed_args(argv[1:])
    if unknown:
        word = next((word for word in unknown if word.startswith("--")), unknown[0]).partition("=")[0]
        advice = suggestion(word, (option.flag for option in known.values())) if word.startswith("-") else ""
        advice = advice or " Repeat a flag for each of its values, and put quotes around a value with spaces."
        raise FairtwinError(f"'fairtwin {name}' does not take {word!r}.{advice}")
    flags = {
        key: _settled(known[key], _as_entry(known[key], words), known[key].flag, Path())
        for key, words in vars(typed).items()
        if words is not None
    }
    values = from_file(_read(path), name, str(path), path.parent) if (path := flags.get("options")) else {}
    values = {key: value for key, value in values.items() if key not in {known[flag].rival for flag in flags}}
    for key, value in flags.items():
        values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
    for argument in COMMANDS[name].arguments:
        if argument.name not in values:
            raise FairtwinError(f"'fairtwin {name}' needs its {argument.metavar}: {argument.help}.")
    return options_of(name, values)


def options_of(command: str, values: dict[str, Any]) -> Options:
    return Options(command=command, **dict.fromkeys(EVERY) | values)


def _main_parser() -> _Parser:
    parser = _Parser(
        prog="fairtwin",
        description="Causal fairness on tables: replace each person by their fair twin.",
        epilog="Start with 'fairtwin demo'. Each command has its own --help.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fairtwin {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    return parser


def _command_parser(name: str) -> _Parser:
    command = COMMANDS[name]
    usage = " ".join(["%(prog)s", *(argument.metavar for argument in command.arguments), "[options]"])
    parser = _Parser(prog=f"fairtwin {name}", usage=usage, description=command.summary, allow_abbrev=False)
    for argument in command.arguments:
        parser.add_argument(argument.name, nargs="?", metavar=argument.metavar, help=argument.help)
    for title, options in command.sections.items():
        group = parser.add_argument_group(title)
        for option in options:
            text = option.help.replace("%", "%%") + "; repeat for more" * (option.form in REPEATED)
            metavar = option.metavar or "|".join(option.choices) or FORMS[option.form][0]
            if option.form == "switch":
                group.add_argument(option.flag, action=argparse.BooleanOptionalAction, help=text)
            elif metavar.endswith("..."):
                group.add_argument(option.flag, action="extend", nargs="+", metavar=metavar[:-3], help=text)
            else:
                group.add_argument(option.flag, action="append", metavar=metavar, help=text)
    return parser


def _as_entry(option: Option, words: Any) -> Any:
    """Return what an options file would hold for a flag's words."""
    if option.form == "tiers":
        return [_split(tier) for tier in words]
    if option.form in ("by_column", "either"):
        return _by_column(option, words)
    if option.form in REPEATED or not isinstance(words, list):
        return words
    if len(set(words)) > 1:
        raise FairtwinError(f"{option.flag} takes one value, and was given {listing(words)}.")
    with suppress(ValueError):
        return {"integer": int, "number": float}.get(option.form, str)(words[0])
    return words[0]


def _by_column(option: Option, typed: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for entry in typed:
        column, equals, value = (part.strip() for part in entry.partition("="))
        if option.form == "either":
            found.setdefault(column if equals else "*", []).append(value if equals else column)
        elif not equals:
            raise FairtwinError(
                f"{option.flag} takes {option.metavar or FORMS[option.form][0]}, not {entry!r}."
            )
        else:
            found[column] = _split(value) if option.name in ("kinds", "cuts") and "," in value else value
            with suppress(ValueError):
                found[column] = float(value) if option.holds == "numbers" else found[column]
    return found


def _split(text: str) -> list[str]:
    return [part.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for part in row]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise FairtwinError(f"Cannot read the options file {path}: {error.strerror}.") from None


def document_of(content: bytes, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise FairtwinError(f"The options file {name} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FairtwinError(
            f"The options file {name} is not valid TOML: {error}. Text goes in straight quotes, and a "
            "Windows path in single ones."
        ) from None


def from_file(content: bytes, command: str, name: str, folder: Path) -> dict[str, Any]:
    """Return a file's options for one command. Those for other commands are checked too."""
    document, own = document_of(content, name), COMMANDS[command].options
    anywhere = {key: option for section in _SECTIONS.values() for key, option in section.items()} | own

    def settled(entries: Any, known: dict[str, Option], place: str) -> dict[str, Any]:
        if not isinstance(entries, dict):
            raise FairtwinError(
                f"In {name}, {place} must be a section: write [{place}] on a line of its own."
            )
        values, names = {}, known.keys() - {"options"}
        for key, value in entries.items():
            if (option := key.replace("-", "_")) not in names:
                under = f" under [{place}]" * bool(place)
                raise FairtwinError(
                    f"{name} has the unknown option {key!r}{under}.{suggestion(option, names)}"
                )
            values[option] = _settled(known[option], value, f"In {name}, {key}", folder)
        return values

    # `pay` names an option as well as a command.
    titles = [
        key
        for key in document
        if key in _SECTIONS and (key not in anywhere or isinstance(document[key], dict))
    ]
    shared = settled({key: value for key, value in document.items() if key not in titles}, anywhere, "")
    sections = {title: settled(document[title], _SECTIONS[title], title) for title in titles}
    return {key: value for key, value in (shared | sections.get(command, {})).items() if key in own}


def _settled(option: Option, value: Any, where: str, folder: Path) -> Any:
    """Check a file's entry, and return it in the one form that commands take. Paths start from `folder`."""
    match option.form, value:
        case "switch" | "integer" | "number", _ if option.accepts(value):
            return value
        case "text" | "level" | "column", str() | int() | float() if option.accepts(str(value)):
            return str(value)
        case "input" | "output", str():
            return _path(option, value, where, folder)
        case "inputs", _ if _is_flat(value):
            return [_path(option, str(item), where, folder) for item in _listed(value)]
        case "columns" | "group" | "texts", _ if _is_flat(value):
            return [str(item) for item in _listed(value)]
        case "tiers", list() if all(map(_is_flat, value)):
            return [[str(name) for name in _listed(tier)] for tier in value]
        case "by_column", dict() if all(map(_is_flat, value.values())):
            return value
        case "either", dict() if all(map(_is_flat, value.values())):
            return {None if column == "*" else column: _listed(item) for column, item in value.items()}
        case "either", _ if _is_flat(value):
            return {None: _listed(value)}
    if isinstance(value, dict):
        raise FairtwinError(
            option.refusal(value, where).cause, "A column's name with a dot in it goes in quotes."
        )
    raise option.refusal(value, where)


def _path(option: Option, value: str, where: str, folder: Path) -> Path | str:
    """An option that may name a file can give a graph's text or a column's name instead."""
    drawn = option.name in ("graph", "compare") and (
        "->" in value or "<-" in value or "\n" in value or is_gml(value)
    )
    if drawn or (option.name == "scores" and not value.lower().endswith(_SCORE_FILES)):
        return value
    if not value or "\0" in value:
        raise FairtwinError(f"{where} needs a file's name, not {value!r}.")
    return Path(value) if value == "-" else folder / value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_flat(value: Any) -> bool:
    return all(isinstance(item, str | int | float) for item in _listed(value))
