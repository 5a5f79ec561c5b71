"""The package's one error and one warning, and the wording that their messages share."""

import inspect
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from string import Formatter
from typing import Any

Spell = Callable[[str, Any], str]  # Words an option, from its name and its value. None is no value.


class Phrase:
    """Words that name options, which each front end spells in its own way.

    In the template, `{}` takes the next value as in `str.format`, and `{name}` stands for that option.

    >>> print(Phrase("If {!r} means a missing value, set {missing_codes}.", "?", missing_codes=["?"]))
    If '?' means a missing value, set missing_codes=['?'].
    """

    def __init__(self, template: str, /, *values: object, **options: object) -> None:
        self.template, self.values, self.options = template, values, options

    def __str__(self) -> str:
        return worded(self, as_argument)


class Choice(str):
    """One of an option's fixed words, which Python's messages put in double quotes."""

    def __repr__(self) -> str:
        return f'"{self}"'


class _Explained(Exception):
    """A cause and a remedy. Words that name no option may be plain text, all of it given as the cause."""

    def __init__(self, cause: str | Phrase = "", remedy: str | Phrase = "") -> None:
        self.cause, self.remedy = cause, remedy
        super().__init__(worded(self, as_argument))


class FairtwinError(_Explained, ValueError):
    """The input cannot be used. The message says why, and what to do."""

    def within(self, place: str) -> "FairtwinError":
        """Return the same error, told where it arose."""
        return FairtwinError(Phrase("{}: {}", place, self.cause), self.remedy)


class FairtwinWarning(_Explained, UserWarning):
    """The result stands, but something limits how far it can be trusted."""


def as_argument(name: str, value: object) -> str:
    return name if value is None else f"{name}={value!r}"


def worded(message: object, spell: Spell) -> str:
    """Return an error, a warning or a phrase as text, with its options spelled by a front end."""
    if isinstance(message, _Explained):
        return " ".join(filter(None, (worded(message.cause, spell), worded(message.remedy, spell))))
    if not isinstance(message, Phrase):
        return str(message)
    values = (worded(v, spell) if isinstance(v, Phrase | _Explained) else v for v in message.values)
    names = (name for _, name, _, _ in Formatter().parse(message.template) if name)
    return message.template.format(*values, **{n: spell(n, message.options.get(n)) for n in names})


_listener: ContextVar[Callable[[FairtwinWarning], object] | None] = ContextVar("listener", default=None)


@contextmanager
def diverted(listener: Callable[[FairtwinWarning], object] = lambda warning: None) -> Iterator[None]:
    """Give our warnings to `listener` in place of the user. By default they are dropped.

    It holds for this thread and its `map_threads` alone. `warnings.catch_warnings` changes the whole process.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def warn(cause: str | Phrase, remedy: str | Phrase = "") -> None:
    """Warn at the first caller outside this package."""
    if listener := _listener.get():
        listener(FairtwinWarning(cause, remedy))
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        frame, level = frame.f_back, level + 1
    warnings.warn(FairtwinWarning(cause, remedy), stacklevel=level)


_places: dict[int, Callable[[int], str]] = {}


def remember_places(frame: object, say: Callable[[int], str]) -> None:
    """For as long as a frame lives, let `place` tell where its rows stand in the file that it came from."""
    _places[id(frame)] = say
    weakref.finalize(frame, _places.pop, id(frame), None)


def place(frame: object, position: Any) -> str:
    """Say where a row is. Data rows count from 1, and leave out titles, the header and empty rows."""
    return _places[id(frame)](int(position)) if id(frame) in _places else f"data row {position + 1:,}"


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing."""
    folded = {str(other).casefold(): other for other in known}
    nearest = get_close_matches(str(name).casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items, and count the rest."""
    shown = [repr(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def require_choice(argument: str, value: object, choices: Sequence[object]) -> None:
    """Raise unless an option has one of its few allowed values."""
    if not isinstance(value, str | None) or value not in choices:
        raise FairtwinError(f"{argument} must be one of {listing(choices)}, not {value!r}.")
