"""Kernels give the same results without the compiler, and are cached wherever a folder can be written."""

import io
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pandas as pd
import pytest

from fairtwin import _jit

PROGRAM = """
from fairtwin.datasets import make_hiring
data = make_hiring(150)
print(data.adapter().fit_transform(data.table).to_csv())
"""


def test_twins_are_the_same_when_numba_is_told_not_to_compile():
    def twins(disabled):
        command = [sys.executable, "-W", "error::RuntimeWarning", "-c", PROGRAM]
        output = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": disabled})
        return pd.read_csv(io.BytesIO(output))

    pd.testing.assert_frame_equal(twins("1"), twins("0"), rtol=1e-3)


@pytest.fixture
def declare(tmp_path, monkeypatch):
    """Declare a kernel in tmp_path/install, as a new process would whose user's cache is tmp_path/home."""
    (source := tmp_path / "install" / "doubling.py").parent.mkdir()
    source.write_text("from fairtwin._jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n")
    monkeypatch.setattr(_jit, "user_cache_path", lambda *_, **__: tmp_path / "home")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def declared():
        _jit._cache_setting.cache_clear()
        _jit._forget_earlier_installs.cache_clear()
        return runpy.run_path(str(source), run_name="__main__")["double"]

    return declared


@pytest.mark.parametrize("refusals", range(4))
def test_numba_never_tries_a_folder_that_cannot_be_written(declare, tmp_path, monkeypatch, refusals):
    """On Windows it would hang there."""
    places, tried, system_open = ["stated", "install", "home", None], [], os.open

    def place(path):
        return path and Path(path).relative_to(tmp_path).parts[0]

    def guarded_open(path, *arguments, **options):
        if Path(path).is_relative_to(tmp_path) and place(path) in places[:refusals]:
            raise PermissionError
        return system_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", guarded_open)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: tried.append(place(dir)) or io.BytesIO())
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "stated"))
    double = declare()
    assert double(21) == 42
    assert {place(double.stats.cache_path), *tried} == {places[refusals]}
    assert place(numba.config.CACHE_DIR) == "stated"


def test_the_cache_serves_later_runs_but_not_a_later_install(declare):
    def is_loaded():
        double = declare()
        assert double(21) == 42
        return bool(double.stats.cache_hits)

    assert [is_loaded(), is_loaded()] == [False, True]
    (index,) = Path(declare().stats.cache_path).glob("*.nbi")
    os.utime(index, (0, os.path.getmtime(_jit.__file__) - 60))
    assert [is_loaded(), is_loaded()] == [False, True]
