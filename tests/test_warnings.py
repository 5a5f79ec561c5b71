"""Silencing our warnings in one thread leaves the others, and the process, as they were."""

import threading
import warnings
from pathlib import Path

import pytest

import fairtwin
from fairtwin._errors import FairtwinWarning, diverted, warn
from fairtwin._threads import map_threads


def test_the_innermost_listener_hears_the_workers_too(recwarn):
    outer, inner = [], []
    with diverted(outer.append):
        with diverted(inner.append):
            map_threads(warn, ["a", "b", "c"], 3)
        warn("d")
    assert (sorted(map(str, inner)), list(map(str, outer)), recwarn.list) == (["a", "b", "c"], ["d"], [])


def test_a_silence_in_another_thread_hides_nothing_here():
    entered, done, filters = threading.Event(), threading.Event(), list(warnings.filters)

    def silent():
        with diverted():
            entered.set()
            done.wait()

    (thread := threading.Thread(target=silent)).start()
    entered.wait()
    try:
        assert warnings.filters == filters
        with pytest.warns(FairtwinWarning, match="heard"):
            warn("heard")
    finally:
        done.set()
        thread.join()


def test_nothing_swaps_the_processs_filters():
    sources = Path(fairtwin.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "catch_warnings(" in path.read_text(encoding="utf-8")] == []
