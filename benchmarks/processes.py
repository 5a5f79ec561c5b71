"""Run each measurement in a fresh process, whose peak memory is then its own.

A child's peak starts from its parent's, so the parent must import nothing heavy.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
YARDSTICK = CHECKOUT.parent / "shared" / "yardstick"
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024
# Imports are timed from bytecode, as after `pip install`, however the environment was made.
BYTECODE = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CHECKOUT / "build" / "bytecode")}


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str
    processor_seconds: float  # Of all its threads together.


def python(*arguments: object, **environment: str) -> Finished:
    """Run Python with these arguments, and measure the whole process."""
    command, started = [sys.executable, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(
        command, cwd=CHECKOUT, env=os.environ | BYTECODE | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if code := os.waitstatus_to_exitcode(status):
        raise subprocess.CalledProcessError(code, command)

    return Finished(seconds, usage.ru_maxrss * PEAK_UNIT, output, usage.ru_utime + usage.ru_stime)


def job(name: str, *arguments: object) -> dict[str, Any]:
    """Return what a function of jobs.py measures, and its process's `peak_bytes`."""
    finished = python("-m", "benchmarks.jobs", name, json.dumps(arguments, default=str))
    return json.loads(finished.output) | {"peak_bytes": finished.peak_bytes}
