"""Values as text, so that what a user types can be matched with what a table holds."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def label(value: Any) -> str:
    """Spell a cell or a group, with 12.0 spelled like 12."""
    if isinstance(value, tuple | list):
        return " / ".join(label(part) for part in value)
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def position(wanted: Any, options: Iterable[Any]) -> int | None:
    """Find the option that is spelled like `wanted`; failing that, ignore case and let True be 1."""
    text, spelled = label(wanted), [label(option) for option in options]
    if text in spelled:
        return spelled.index(text)
    folded = [_folded(option) for option in spelled]
    return folded.index(_folded(text)) if _folded(text) in folded else None


def natural(text: str) -> list[Any]:
    """Return a key by which grade 9 sorts before grade 10."""
    parts = re.split(r"(\d+)", text)
    return [(len(number := part.lstrip("0")), number) if at % 2 else part for at, part in enumerate(parts)]


def _folded(text: str) -> str:
    return {"true": "1", "false": "0"}.get(text.casefold(), text.casefold())
