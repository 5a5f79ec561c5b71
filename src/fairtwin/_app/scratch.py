"""The private folder that holds the open tables, and is removed however the app ends."""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

_PREFIX, _LOCK = "fairtwin-app-", "lock"
_DAY = 86_400
# Windows removes no file that is open, and a worker or a virus scanner may take a moment to let go.
_SWEEP = """
import os, shutil, sys, time
sys.stdin.read()
for pause in (0, 0.1, 0.5, 2, 5):
    if os.path.exists(sys.argv[1]):
        time.sleep(pause)
        shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


def apart(*flags: str) -> dict[str, Any]:
    """Return the arguments for a process that Ctrl+C does not reach. Windows ignores `start_new_session`."""
    wanted = (getattr(subprocess, name, 0) for name in ("CREATE_NEW_PROCESS_GROUP", *flags))
    return {"start_new_session": True, "creationflags": sum(wanted)}


@contextmanager
def swept_folder() -> Iterator[Path]:
    """A process of its own removes the folder once this one is gone, even by a kill or with its window."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    sweep = [sys.executable, "-I", "-c", _SWEEP, str(folder)]
    with subprocess.Popen(sweep, stdin=subprocess.PIPE, **apart("CREATE_NO_WINDOW")), _locked(folder):
        _clear_leftovers(folder)
        yield folder


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's is the standard library's one lock for every system. It ends with the process."""
    with closing(sqlite3.connect(folder / _LOCK, timeout=0)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _clear_leftovers(ours: Path) -> None:
    """Remove this user's folders that no app holds, as after a power cut. A new one may have no lock yet."""
    for folder in ours.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, sqlite3.Error):
            found = folder.lstat()
            abandoned = (folder / _LOCK).exists() or found.st_mtime < time.time() - _DAY
            if abandoned and found.st_uid == ours.stat().st_uid and not folder.is_symlink():
                with _locked(folder):
                    pass
                shutil.rmtree(folder)
