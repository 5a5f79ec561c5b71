"""What the user sees: results on standard output; progress, notes and warnings on standard error."""

import io
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from fairtwin._errors import diverted, worded
from fairtwin._reports.numbers import exact, fixed

SECONDS_BETWEEN_LINES = 10
SECONDS_BETWEEN_STEPS = 2


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show(text: object = "") -> None:
    print(printable(str(text)))


def notes(found: Iterable[object]) -> None:
    for note in found:
        tell(f"Note: {in_flags(note)}")


def show_file(text: str) -> None:
    """Write a file's content to standard output, as UTF-8 whatever the locale."""
    sys.stdout.buffer.write(text.encode())


def copy_to_stdout(path: Path) -> None:
    with path.open("rb") as content:
        shutil.copyfileobj(content, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def printable(text: str) -> str:
    """Spell out control characters, so that a table's text cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def in_flags(message: object) -> str:
    """Word an error, a warning or a note, with its options as flags."""
    return worded(message, _as_flag)


def _as_flag(name: str, value: Any) -> str:
    flag = "--seed" if name == "random_state" else f"--{name.replace('_', '-')}"
    if value is None:
        return flag
    if isinstance(value, dict):
        value = [
            f"{column}={','.join(map(str, entry)) if isinstance(entry, list) else entry}"
            for column, entry in value.items()
        ]
    return " ".join(
        f"{flag} {_quoted(str(word))}" for word in (value if isinstance(value, list) else [value])
    )


def _quoted(word: str) -> str:
    plain = word[:1].isalnum() and all(letter.isalnum() or letter in "_=,.-" for letter in word)
    return word if plain else "'" + word.replace("'", "'\"'\"'") + "'"


def abandon_stdout() -> None:
    """Let Python's last flush succeed although the pipe's reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Handler(logging.Handler):
    def __init__(self, hear: Callable[[str], object]) -> None:
        super().__init__()
        self.hear = hear

    def emit(self, record: logging.LogRecord) -> None:
        self.hear(record.getMessage())


@contextmanager
def _following(hear: Callable[[str], object], name: str = "fairtwin.progress") -> Iterator[None]:
    """Pass on what the library logs. By default that is its progress, such as each variable that it fits."""
    logger, handler = logging.getLogger(name), _Handler(hear)
    level, propagated = logger.level, logger.propagate
    if name != "fairtwin":
        logger.setLevel(logging.INFO)
        logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagated


@contextmanager
def messages() -> Iterator[None]:
    """Print the library's log, and each of its warnings once, as plain lines."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    tell_once = cache(tell)
    with _following(tell, "fairtwin"), diverted(lambda warning: tell_once(f"Warning: {in_flags(warning)}")):
        yield


@contextmanager
def progress(task: str, rows: int | None = None) -> Iterator[Callable[[int], None]]:
    """Announce a step, and yield a function that counts finished rows: a bar on a terminal, else lines."""
    if sys.stderr.isatty():
        from rich import progress as rich
        from rich.console import Console

        text = rich.TextColumn("{task.description}", markup=False)
        columns = text, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeElapsedColumn()
        with rich.Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as bars:
            bar = bars.add_task(printable(task), total=rows)
            with _following(lambda step: bars.update(bar, description=printable(f"{task}: {step}"))):
                yield lambda count: bars.advance(bar, count)
        return
    done, last = 0, time.monotonic()

    def now_and_then(text: str, seconds: float) -> None:
        nonlocal last
        if time.monotonic() - last > seconds:
            last = time.monotonic()
            tell(f"{task}: {text}")

    def advance(count: int) -> None:
        nonlocal done
        done += count
        now_and_then(f"{done:,}{f' of {rows:,}' if rows else ''} rows", SECONDS_BETWEEN_LINES)

    tell(f"{task}...")
    with _following(lambda step: now_and_then(step, SECONDS_BETWEEN_STEPS)):
        yield advance


def show_frame(frame: Any) -> None:
    """Print a pandas frame, with text to the left and numbers to the right."""
    columns = []
    for name, values in frame.items():
        cells = [printable(str(name)), *(printable(cell(value)).replace("\n", "\\n") for value in values)]
        pad = str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([pad(text, max(map(len, cells))) for text in cells])
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())


def cell(value: Any) -> str:
    import pandas as pd

    if pd.isna(value):
        return ""
    if isinstance(value, float):
        text = fixed(value, 0 if abs(value) >= 1000 else 3) if abs(value) >= 0.0005 else exact(value, 2)
        return text.replace("−", "-")
    return str(value)
