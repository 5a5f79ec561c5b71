"""Compile kernels with Numba, without the GIL, on first use. A cache keeps them for later runs."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from platformdirs import user_cache_path

from fairtwin._atomic import try_writing

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_SETTINGS = vars(numba.config)


def kernel(function: Callable[..., Any], **more: Any) -> Any:
    """Turn a function of arrays and scalars into a kernel."""
    if _SETTINGS["DISABLE_JIT"]:  # Compiled integers wrap around in silence, and hashes rely on it.
        return np.errstate(all="ignore")(function)
    stated = _SETTINGS["CACHE_DIR"]
    if (chosen := _cache_setting(stated, Path(function.__code__.co_filename).parent)) is None:
        return numba.njit(**_OPTIONS, **more)(function)
    _SETTINGS["CACHE_DIR"] = chosen
    try:
        compiled = numba.njit(cache=True, **_OPTIONS, **more)(function)
    except RuntimeError:  # Numba caches nothing that was installed without its source.
        return numba.njit(**_OPTIONS, **more)(function)
    finally:
        _SETTINGS["CACHE_DIR"] = stated
    _forget_earlier_installs(Path(compiled.stats.cache_path))
    return compiled


# Sums in whatever order suits the processor, as BLAS does. So it may fit a model, but never apply one.
summing_kernel = partial(kernel, fastmath={"reassoc"})


@cache
def _cache_setting(stated: str, source: Path) -> str | None:
    """Return the CACHE_DIR under which the first folder that Numba tries is writable, if there is one.

    Numba's own test of a folder uses `tempfile`, which on Windows takes a refusal for a name that is in use,
    and tries two billion others. With an empty setting, Numba starts beside the source.
    """
    for setting in (stated, "", str(user_cache_path("fairtwin", appauthor=False))):
        folder = Path(setting or source / "__pycache__")
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            try_writing(folder)
            return setting
    return None


@cache
def _forget_earlier_installs(folder: Path) -> None:
    """The cache outlives an upgrade, and Numba would keep a kernel whose own file is unchanged."""
    for index in folder.glob("*.nbi"):
        with suppress(OSError):  # Another process came first.
            if index.stat().st_mtime < Path(__file__).stat().st_mtime:
                index.unlink()


class _Announcer(event.Listener):
    """Explains the pause, once. A kernel that loads from the cache sends no event."""

    announced = False

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if not self.announced and dispatcher.py_func.__module__.startswith("fairtwin."):
            self.announced = True
            logging.getLogger("fairtwin").warning(
                "Compiling fairtwin's kernels for this machine. This takes up to a minute; %s.",
                "later runs load them from a cache"
                if dispatcher.stats.cache_path
                else "to do it only once, set NUMBA_CACHE_DIR to a folder that can be written",
            )

    def on_end(self, ended: Any) -> None:
        """Say nothing."""


event.register("numba:compile", _Announcer())
