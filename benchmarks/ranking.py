"""The table of every job through every interface, worst first."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

from benchmarks.parts import duration, size
from benchmarks.processes import python


class Shape(NamedTuple):
    rows: int = 10_000
    jobs: int = 100
    groups: int = 2
    columns: int = 12


# Each table's title and shape, and the shape with a tenth as much, from which its growth is taken.
SIZES = {
    "small": [("300 rows", Shape(300, jobs=10), None), ("10,000 rows", Shape(), None)],
    "many": [
        ("1,000 jobs", Shape(jobs=1_000), Shape()),
        ("20 groups", Shape(groups=20), Shape()),
        ("120 columns", Shape(columns=120), Shape()),
    ],
    "large": [("1,000,000 rows", Shape(1_000_000), Shape(100_000))],
}
_THROUGH_ALL = {shape for name in ("small", "large") for _, shape, _ in SIZES[name]}


@cache
def measured(shape):
    print(f"Measuring {shape}", file=sys.stderr)
    doors = ["Python", "Command", "App"] if shape in _THROUGH_ALL else ["Python"]
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")
    return json.loads(python("-m", "benchmarks.interfaces", json.dumps([shape, doors]), **one_thread).output)


def ranking(sizes):
    """Simulated staff: 10,000 rows, 100 jobs, 2 groups and 12 columns, unless the line says otherwise. Each
    job starts from a CSV file, and runs once on one thread. Times are processor time, with the app's start.
    Memory is the peak of the largest process. The floor is a plain script that reads the file, fits
    scikit-learn's boosting and scores the rows: in a running Python for Python's jobs, and else as a whole
    process. `apply` and the repaired models answer for all rows from a fit on 10,000. Growth is measured in
    Python, against a table with a tenth of the rows, jobs, groups or columns."""
    yield "Job", "Table", "Time", "/ floor's", "Growth", "Peak memory", "/ floor's", "Growth"
    lines, tables = [], [table for name in sizes for table in SIZES[name]]
    with ThreadPoolExecutor(2) as pool:  # Two tables at a time, with the largest first.
        list(pool.map(measured, sorted({one for _, *pair in tables for one in pair if one}, reverse=True)))
    for title, shape, tenth in tables:
        results = measured(shape)
        for job, result in results.items():
            if job.startswith("floor"):
                floor = result
                continue
            cells = [f"{job} ({result['end']})" if result["end"] else job, title]
            smaller = tenth and measured(tenth).get(job)
            for key, shown in (("seconds", duration), ("peak_bytes", size)):
                growth = f"{result[key] / smaller[key]:.1f}" if smaller else ""
                cells += [shown(result[key]), f"{result[key] / floor[key]:.1f}", growth]
            lines.append(
                (result["end"] in ("failed", "stopped"), result["seconds"] / floor["seconds"], cells)
            )
    yield from (cells for *_, cells in sorted(lines, reverse=True))
