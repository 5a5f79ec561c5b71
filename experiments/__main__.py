"""The command that runs the experiments and writes their page."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from threadpoolctl import threadpool_limits

from experiments.runner import QUICK, Job, Sizes, claim, forget, run_jobs, unfinished
from fairtwin import FairtwinError

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "experiments" / "results"


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m experiments",
        description="Run the paper's experiments on one core, skipping those that already have results, "
        "then write the page and its figures.",
    )
    parser.add_argument("--quick", action="store_true", help="tiny sizes, written to build/experiments")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="read Adult and COMPAS from here")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write the results and the page here")
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="NAME",
        help="run only these methods or experiments, or 'ours' or 'rivals'",
    )
    parser.add_argument("--again", action="store_true", help="first delete the results of what is to be run")
    return parser


def select(jobs: list[Job], only: list[str] | None) -> list[Job]:
    from experiments.adaptation import OURS

    names = [{job.experiment, job.method, "ours" if job.method in OURS else "rivals"} for job in jobs]
    known = set().union(*names)
    if unknown := set(only or ()) - known:
        raise FairtwinError(f"--only does not know {min(unknown)!r}. Choose from {', '.join(sorted(known))}.")
    return [job for job, its in zip(jobs, names, strict=True) if only is None or its.intersection(only)]


def run(arguments: argparse.Namespace) -> None:
    if missing := [name for name in ("fairlearn", "torch") if find_spec(name) is None]:
        raise FairtwinError(f"The experiments need more packages: pip install {' '.join(missing)}")
    from experiments import simulations, tables

    sizes = QUICK if arguments.quick else Sizes()
    out = arguments.out or (ROOT / "build" / "experiments" if arguments.quick else None)
    results, docs = (out / "results", out) if out else (RESULTS, ROOT / "docs")
    every = [*simulations.jobs(sizes), *tables.jobs(sizes, arguments.data)]
    chosen = select(every, arguments.only)
    claim(results, sizes)
    if arguments.again:
        forget(chosen, results)
    with threadpool_limits(1):
        run_jobs(chosen, results)
    if left := len(unfinished(every, results)):
        print(f"The results are in {results}. The page waits for {left:,} more jobs.")
        return
    from experiments import page

    print(f"The results are in {results}, and the page is {page.write(results, docs)}.")


def main() -> int:
    try:
        run(parser().parse_args())
    except (FairtwinError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. Run the command again, without --again, to resume.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
