"""What an option is, and the one check of its value, wherever that was given."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral, Real
from types import SimpleNamespace
from typing import Any, Self

from fairtwin._errors import FairtwinError, Phrase, listing, suggestion

# Each form of value: how the help writes it, and how an error describes it.
FORMS = {
    "column": ("COLUMN", "a column's name"),
    "columns": ("COLUMN", 'a column\'s name or a list, like ["a", "b"]'),
    "group": ("LEVEL", "a level, or a list with one for each protected column"),
    "level": ("LEVEL", "one level, 'high' or 'low'"),
    "text": ("TEXT", "text in quotes"),
    "texts": ("TEXT", 'one value or a list, like ["a", "b"]'),
    "integer": ("N", "a whole number"),
    "number": ("X", "a finite number"),
    "switch": ("", "true or false"),
    "input": ("FILE", "a file's name in quotes"),
    "inputs": ("FILE", "a file's name in quotes, or a list of them"),
    "output": ("FILE", "a file's name in quotes"),
    "by_column": ("COLUMN=VALUE", 'a table by column, like { grade = "nominal" }'),
    "either": ("[COLUMN=]VALUE", "a value, a list, or a table of them by column"),
    "tiers": ("A,B", 'a list of lists of columns, like [["sex", "age"], ["job"], ["pay"]]'),
}
REPEATED = ("columns", "group", "texts", "inputs", "by_column", "either", "tiers")


@dataclass(frozen=True)
class Option:
    """A function's argument, a flag, a key in an options file, and a control in the app."""

    name: str  # The flag has hyphens for underscores.
    form: str  # One of `FORMS`.
    help: str = ""  # In lower case, for the flag and the control alike.
    label: str = ""  # What the app calls it. Without one, it gets no control there.
    _: KW_ONLY
    metavar: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # The allowed values, each with its label.
    examples: Mapping[str, str] = field(default_factory=dict)  # The same, where other values are allowed too.
    least: float | None = None
    most: float | None = None
    required: bool = False  # With a rival, one of the two is.
    rival: str = ""  # An option that cannot be given with it.
    needs: tuple[str, ...] = ()  # It means nothing without one of these.
    about: tuple[str, ...] = ()  # It concerns the values of the first of these columns that is named.
    holds: str = ""  # What its column or entries hold: "numbers", "levels", "points", or "names" of rows.
    words: tuple[str, ...] = ()  # Words in a column's name that suggest it.
    file: str = ""  # An output's usual name, whose ending it must keep unless it is a `table`.
    table: bool = False
    pipe: bool = False  # An output that "-" sends to standard output.
    nullable: bool = True  # Whether Python may pass None.
    objects: bool = False  # In Python it takes other values too, which its function checks.
    control: str = ""  # The form that the app asks for, if it is a narrower one.
    share: bool = False  # The app asks for it in percent, and leaves out the help's example after a colon.
    keys: str = ""  # Of a table by column: the "levels" of the column that it is `about`, or else "columns".

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def phrase(self) -> Phrase:
        """Its name, as each front end spells it."""
        return Phrase(f"{{{self.name}}}")

    @property
    def wanted(self) -> str:
        if self.choices:
            return f"one of {listing(self.choices)}"
        if self.least is not None and self.most is not None:
            return f"{FORMS[self.form][1]} from {self.least:g} to {self.most:g}"
        return FORMS[self.form][1] + ("" if self.least is None else f" of at least {self.least:g}")

    def accepts(self, value: Any) -> bool:
        if self.choices:
            return isinstance(value, str) and value in self.choices
        if self.form in ("integer", "number"):
            if isinstance(value, bool) or not isinstance(value, Integral if self.form == "integer" else Real):
                return False
            low = -math.inf if self.least is None else self.least
            high = math.inf if self.most is None else self.most
            return math.isfinite(value) and low <= float(value) <= high
        if self.form in ("column", "columns"):
            names = as_list(value) if self.form == "columns" else [value]
            return all(isinstance(name, str) for name in names)
        if self.form == "level":
            return isinstance(value, str) or not isinstance(value, Iterable)
        if self.form == "by_column":
            return isinstance(value, Mapping)
        return self.form != "switch" or isinstance(value, bool)

    def refusal(self, value: Any, where: str = "") -> FairtwinError:
        advice = f"It is {self.help}." if self.most and self.help else ""
        return FairtwinError(
            Phrase("{} must be {}, not {!r}.", where or self.phrase, self.wanted, value), advice
        )


def as_list(value: Any) -> list[Any]:
    """Return an option that takes one item or several as a list."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return [] if value is None else [value]


def is_given(value: Any) -> bool:
    return value is not None and value is not False and not (isinstance(value, list | dict) and not value)


def checked(options: Iterable[Option], given: Mapping[str, Any], columns: Sequence[str] | None = None) -> Any:
    """Check the values of these options against their declarations, each other, and a table's `columns`.

    Return all that was given as attributes, with a list for each option that names several columns.
    """
    values, known = dict(given), {option.name: option for option in options if option.name in given}
    for name, option in known.items():
        values[name] = value = as_list(given[name]) if option.form == "columns" else given[name]
        if not (option.objects or (option.nullable if value is None else option.accepts(value))):
            raise option.refusal(given[name])
    for name, option in known.items():
        _check_together(option, known, {other for other in known if is_given(values[other])})
        if columns is not None and option.form in ("column", "columns") and not option.objects:
            require_named(as_list(values[name]), columns)
    return SimpleNamespace(**values)


def _check_together(option: Option, known: Mapping[str, Option], present: Collection[str]) -> None:
    rival = known.get(option.rival)
    if option.name not in present:
        if option.required and not rival:
            raise FairtwinError(Phrase("Give {}: {}.", option.phrase, option.help))
        if option.required and rival and rival.name not in present:
            raise FairtwinError(Phrase("Give either {} or {}.", option.phrase, rival.phrase))
    elif rival and rival.name in present:
        raise FairtwinError(Phrase("Give either {} or {}, not both.", option.phrase, rival.phrase))
    elif option.needs and not any(name in present for name in option.needs):
        others = Phrase(" or ".join(f"{{{name}}}" for name in option.needs))
        raise FairtwinError(
            Phrase("{} means nothing without {}. Give that, or omit it.", option.phrase, others)
        )


def require_named(names: Iterable[str], columns: Sequence[str]) -> None:
    for name in names:
        if name not in columns:
            raise FairtwinError(
                f"Column {name!r} is not in the table, which has {listing(columns, 20)}."
                + suggestion(name, columns)
            )
