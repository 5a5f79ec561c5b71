"""The package's one error and one warning, and the wording that their messages share."""

import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class FairtwinError(ValueError):
    """The input cannot be used. The message says why, and what to do."""


class FairtwinWarning(UserWarning):
    """The result stands, but something limits how far it can be trusted."""


def warn(message: str) -> None:
    """Warn at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FairtwinWarning, stacklevel=level)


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
