"""Share work between Python threads, with results that don't depend on how many there are."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from fairtwin._errors import FairtwinError

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADED_ROWS = 50_000  # In a smaller table, threads cost more than they save on a pass over one column.

_cores = cache(cpu_count)
_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_limits: list[Any] = []


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is one thread, -1 all cores, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise FairtwinError(f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def map_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Apply `work` to each item, and return the results in order. It sees the caller's context variables."""
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    context = copy_context()
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, whose sums are repeatable. The last of concurrent callers restores it."""
    with _lock:
        _limits.append(_limits[0] if _limits else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()
