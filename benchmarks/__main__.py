"""Measure speed and peak memory beside stated baselines, and print Markdown tables. Needs Linux or macOS."""

import argparse
import os
import platform
import time
from importlib.metadata import version

from benchmarks import parts
from benchmarks.processes import YARDSTICK, job

PARTS = {
    "speed": parts.speed,
    "learners": parts.learners,
    "audit": parts.audit,
    "start": parts.start,
    "wide": parts.wide,
    "threads": parts.threads,
    "growth": parts.growth,
    "files": parts.files,
    "pay": parts.pay,
}
NEED_YARDSTICK = ("speed", "learners", "audit", "pay")
TAKE_SCALE = ("threads", "growth", "files")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument(
        "--scale", type=float, default=1, help=f"multiplies the rows of {', '.join(TAKE_SCALE)}"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")

    libraries = ", ".join(f"{name} {version(name)}" for name in ("fairtwin", "numba", "numpy", "pandas"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}.")
    job("compile_kernels")
    for name in options.parts or PARTS:
        print(f"\n## {name}\n", flush=True)
        if name in NEED_YARDSTICK and not YARDSTICK.is_dir():
            print("Skipped: it needs ../shared beside the checkout.")
            continue
        started = time.perf_counter()
        header, *rows = PARTS[name](options.scale) if name in TAKE_SCALE else PARTS[name]()
        print(" ".join(PARTS[name].__doc__.split()), end="\n\n")
        for cells in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
            print("|", " | ".join(cells), "|")
        print(f"\n<!-- {name} took {time.perf_counter() - started:.0f} s -->", flush=True)


if __name__ == "__main__":
    main()
