"""Measure speed and peak memory beside stated baselines, and print Markdown tables. Needs Linux or macOS."""

import argparse
import os
import platform
import time
from importlib.metadata import version

from benchmarks import parts
from benchmarks.processes import YARDSTICK, job
from benchmarks.ranking import SIZES, ranking

PARTS = {
    "speed": parts.speed,
    "learners": parts.learners,
    "audit": parts.audit,
    "start": parts.start,
    "wide": parts.wide,
    "threads": parts.threads,
    "files": parts.files,
    "pay": parts.pay,
}
NEED_YARDSTICK = ("speed", "learners", "audit", "pay")
TAKE_SCALE = ("threads", "files")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=list(SIZES),
        metavar="PART",
        help=f"the sizes in the table of all jobs, by default {', '.join(SIZES)}; "
        f"other tables: {', '.join(PARTS)}; or all",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help=f"multiplies the rows of {', '.join(TAKE_SCALE)}"
    )
    options = parser.parse_args()
    chosen = [*SIZES, *PARTS] if options.parts == ["all"] else options.parts
    if unknown := set(chosen) - {*SIZES, *PARTS}:
        parser.error(f"there is no part {', '.join(sorted(unknown))}")

    libraries = ", ".join(f"{name} {version(name)}" for name in ("fairtwin", "numba", "numpy", "pandas"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}.")
    job("compile_kernels")
    if sizes := [name for name in SIZES if name in chosen]:
        show(ranking, sizes)
    for name in (name for name in chosen if name in PARTS):
        if name in NEED_YARDSTICK and not YARDSTICK.is_dir():
            print(f"\n{name} is skipped: it needs ../shared beside the checkout.")
        else:
            show(PARTS[name], *[options.scale] * (name in TAKE_SCALE))


def show(part, *arguments) -> None:
    print(f"\n## {part.__name__}\n", flush=True)
    started = time.perf_counter()
    header, *rows = part(*arguments)
    print(" ".join(part.__doc__.split()), end="\n\n")
    for cells in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("|", " | ".join(cells), "|")
    print(f"\n<!-- {part.__name__} took {time.perf_counter() - started:.0f} s -->", flush=True)


if __name__ == "__main__":
    main()
