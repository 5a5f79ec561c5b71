"""Run jobs one at a time, and keep each result as it comes, so that a run can resume."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import track

from fairtwin import FairtwinError

Row = dict[str, Any]
_KEY = ["case", "method", "repeat"]


@dataclass(frozen=True)
class Sizes:
    """How much work a run does. The defaults are the full run."""

    rows: int = 5000
    repeats: int = 10
    table_rows: int | None = None
    splits: int = 20
    trees: int = 500
    pscf_splits: int = 5
    pscf_adult_epochs: int = 30
    pscf_compas_epochs: int = 20
    pscf_draws: int = 500
    resamples: int = 10


QUICK = Sizes(
    rows=1500,
    repeats=1,
    table_rows=1200,
    splits=1,
    trees=30,
    pscf_splits=1,
    pscf_adult_epochs=2,
    pscf_compas_epochs=2,
    pscf_draws=10,
)


@dataclass(frozen=True)
class Job:
    """One method on one repeat of one case. `run` returns a row for each variant of the method."""

    experiment: str
    method: str
    case: str
    repeat: int
    run: Callable[[], list[Row]]

    @property
    def key(self) -> tuple[str, str, int]:
        return self.case, self.method, self.repeat


def claim(folder: Path, sizes: Sizes) -> None:
    """Record the run's sizes, so that a quick run and a full one are never mixed."""
    path = folder / "sizes.json"
    if not path.exists():
        write_text(path, json.dumps(asdict(sizes), indent=2) + "\n")
    elif read_sizes(folder) != sizes:
        raise FairtwinError(f"{folder} holds a run of other sizes. Give another folder to --out.")


def read_sizes(folder: Path) -> Sizes:
    return Sizes(**json.loads((folder / "sizes.json").read_text("utf-8")))


def read_results(folder: Path, experiment: str) -> pd.DataFrame:
    """Return an experiment's rows so far."""
    path = folder / f"{experiment}.csv"
    if not path.exists():
        return pd.DataFrame(columns=_KEY)
    return pd.read_csv(path, dtype={"variant": str, "level": str})


def unfinished(jobs: Sequence[Job], folder: Path) -> list[Job]:
    """Return the jobs that `folder` has no result for."""
    done = {name: set(_keys(read_results(folder, name))) for name in {job.experiment for job in jobs}}
    return [job for job in jobs if job.key not in done[job.experiment]]


def forget(jobs: Sequence[Job], folder: Path) -> None:
    """Delete these jobs' results, and keep all others."""
    for experiment in {job.experiment for job in jobs}:
        rows = read_results(folder, experiment)
        keys = [job.key for job in jobs if job.experiment == experiment]
        _store(folder, experiment, rows[~_keys(rows).isin(keys)])


def run_jobs(jobs: Sequence[Job], folder: Path) -> None:
    """Run the unfinished jobs. Progress goes to standard error."""
    pending = unfinished(jobs, folder)
    console = Console(stderr=True, markup=False, highlight=False)
    for number, job in enumerate(track(pending, "Experiments", console=console), 1):
        start = time.process_time()
        new = [dict(zip(_KEY, job.key, strict=True)) | row for row in job.run()]
        seconds = time.process_time() - start
        rows = [*read_results(folder, job.experiment).to_dict("records"), *new]
        _store(folder, job.experiment, pd.DataFrame(rows))
        console.print(f"{number}/{len(pending)} {job.experiment}, {job.case}, {job.method}: {seconds:.1f} s")


def write_text(path: Path, text: str) -> None:
    """Write a file whole, so that an interrupted run leaves the earlier one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_suffix(".part")
    scratch.write_text(text, encoding="utf-8", newline="\n")
    scratch.replace(path)


def _keys(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[_KEY])


def _store(folder: Path, experiment: str, rows: pd.DataFrame) -> None:
    """Sort the rows, so that the file does not depend on the order in which the jobs ran."""
    ordered = rows.sort_values(_KEY, kind="stable").round(5)
    write_text(folder / f"{experiment}.csv", ordered.to_csv(index=False, lineterminator="\n"))
