"""The benchmark's tables. Each function yields a header and then rows; its docstring is the caption."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.processes import job, python

MILLION = 10**6


def duration(seconds):
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s"


def size(n_bytes):
    return f"{n_bytes / MILLION:,.{0 if n_bytes > 10 * MILLION else 2}f} MB"


def cost(result):
    return duration(result["seconds"]), size(result["peak_bytes"])


@cache
def baseline(name):
    return job("baseline", name)


def speed():
    """The baseline is the same algorithm on quantile-forest, run once. A table is fitted on three quarters
    and all its rows are adapted, best of four runs. New rows are compared with the baseline's rows a second
    on Adult, and one record with one `predict` of scikit-learn's boosting. Memory is the whole process's."""
    yield "Work", "Time", "Peak memory", "Baseline's time", "Baseline's memory", "Times as fast"
    for name, title in (("adult", "Adult"), ("compas", "COMPAS"), ("census", "Census")):
        ours, theirs = job("adapt", name, "auto", 4), baseline(name)
        ratio = theirs["seconds"] / ours["seconds"]
        yield f"{title}, {theirs['rows']:,} rows", *cost(ours), *cost(theirs), f"{ratio:.1f}"
    ours, theirs = job("bulk", MILLION), baseline("adult")
    ratio = (MILLION / ours["seconds"]) / (theirs["rows"] / theirs["seconds"])
    yield f"{MILLION:,} new rows of Adult", *cost(ours), "", "", f"{ratio:.0f}"
    one = job("record")
    ratio = one["baseline_seconds"] / one["seconds"]
    yield (
        "One record of Adult",
        duration(one["seconds"]),
        "",
        duration(one["baseline_seconds"]),
        "",
        f"{ratio:.1f}",
    )


def learners():
    """The paper's model C: fit on 5,000 rows, and adapt them and 5,000 more. Best of two runs; the baseline,
    the same algorithm on quantile-forest, runs once."""
    yield "Learner", "Time", "Peak memory", "Time / baseline's"
    theirs = baseline("paper_c")
    yield "Baseline", *cost(theirs), "1"
    for learner in ("auto", "forest", "linear", "neural"):
        ours = job("adapt", "paper_c", learner, 2)
        yield f"`{learner}`", *cost(ours), f"{ours['seconds'] / theirs['seconds']:.2f}"


def audit():
    """40,000 census rows on one thread, in processor time, best of two. The baseline is our own fit."""
    yield "Work", "Time", "Peak memory", "Time / the fit's"
    ours = job("audit")
    yield (
        "Default audit, with its cost, placebo and page",
        *cost(ours),
        f"{ours['seconds'] / ours['fit']:.1f}",
    )


def start():
    """Whole processes, from a wheel that was just built and installed. A first run has an empty cache and
    home folder; the others are the best of three. The baselines are Python alone, and Python importing the
    libraries that fitting needs."""

    def best(*arguments, repeat=3, **environment):
        return cost(min(python(*arguments, **environment) for _ in range(repeat))._asdict())

    yield "Command", "Time", "Peak memory"
    yield "Baseline: Python alone", *best("-c", "pass")
    yield "Baseline: importing Numba and pandas", *best("-c", "import numba, pandas")
    with TemporaryDirectory() as folder:
        site, table, out = (Path(folder, name) for name in ("site", "table.csv", "twins.csv"))
        python("-m", "pip", "install", "--quiet", "--no-deps", "--target", site, ".")
        yield "`fairtwin --help`", *best("-m", "fairtwin", "--help", PYTHONPATH=str(site))
        adapt = ["adapt", table, "--out", out, *job("write_applicants", table, 4000)["flags"]]
        for title, command in (("`fairtwin demo`", ["demo"]), ("`fairtwin adapt` on 4,000 rows", adapt)):
            home = mkdtemp(dir=folder)
            program = (
                f"import os, runpy; os.chdir({home!r}); runpy.run_module('fairtwin', run_name='__main__')"
            )
            places = {
                "PYTHONPATH": str(site),
                "HOME": home,
                "NUMBA_CACHE_DIR": home,
                "PYTHONPYCACHEPREFIX": "",
            }
            for state, repeat in (("first run", 1), ("later", 3)):
                yield f"{title}, {state}", *best("-c", program, *command, repeat=repeat, **places)


def wide():
    """A fit on 2,000 simulated rows, one run each. Each cell gives its time, and then its time for each input
    of a model against the narrowest table's."""
    widths = (20, 200, 600)
    yield "Graph", *(f"{width} columns" for width in widths)
    for shape in ("A chain", "One tier", "Ten tiers", "Background"):
        results = [job("wide", shape, width) for width in widths]
        each = [result["seconds"] / result["inputs"] for result in results]
        pairs = zip(results, each, strict=True)
        yield shape, *(f"{duration(result['seconds'])}, {one / each[0]:.2f}" for result, one in pairs)


def threads(scale):
    """Simulated applicants, best of six turns. The baseline is two independent processes of one thread
    that each do the whole work at the same time; its time is halved."""
    rows = int(2 * MILLION * scale)
    result = job("threads_and_processes", rows, 6)
    same = "yes" if result["identical"] else "NO"
    yield "Work", "One thread", "Two threads", "Two processes", "Threads / processes", "Identical twins"
    for work, count in (("fit", rows // 10), ("transform", rows)):
        _, two, processes = result[work]
        yield f"`{work}`, {count:,} rows", *map(duration, result[work]), f"{two / processes:.2f}", same


def files(scale):
    """Simulated applicants with nine columns, from a file to a file of the same format, one run each. The
    commands are timed as whole processes. The baseline is PyArrow copying the file in batches."""
    rows = int(20 * MILLION * scale)
    yield f"{rows:,} rows", "Time", "Peak memory", "Time / baseline's"
    for title in ("Parquet", "CSV"):
        with TemporaryDirectory() as folder:
            table, out = (Path(folder, f"{name}.{title.lower()}") for name in ("table", "twins"))
            model, flags = Path(folder, "model.fairtwin"), job("write_applicants", table, rows)["flags"]
            copying = job("copy_file", table, out)
            yield f"{title} ({size(table.stat().st_size)}), baseline", *cost(copying), "1"
            for command in (["adapt", table, *flags, "--save", model], ["apply", model, table]):
                out.unlink()
                result = python("-m", "fairtwin", *command, "--out", out)._asdict()
                yield (
                    f"{title}, `{command[0]}`",
                    *cost(result),
                    f"{result['seconds'] / copying['seconds']:.1f}",
                )


def pay():
    """`fairtwin pay` as a whole process, from a CSV file to the page, the workbook and a CSV file of raises.
    The payroll is Montgomery County's, with two parts of variable pay. The larger one is drawn from it, with
    a tenure added, as one entity or as ten. The baseline is Python importing what fitting needs."""
    imports = python("-c", "import numba, pandas, sklearn.base")
    yield "Employees", "Entities", "Time", "Peak memory", "Processor time", "Processor time / baseline's"
    for rows, entities in ((None, 1), (100_000, 1), (100_000, 10)):
        with TemporaryDirectory() as folder:
            made = job("write_payroll", table := Path(folder, "payroll.csv"), rows, entities)
            files = {"out": "html", "excel": "xlsx", "raises": "csv"}
            outputs = [f"--{flag}={Path(folder, f'study.{ending}')}" for flag, ending in files.items()]
            result = python("-m", "fairtwin", "pay", table, *made["flags"], *outputs)
            work, ratio = result.processor_seconds, result.processor_seconds / imports.processor_seconds
            yield f"{made['rows']:,}", str(entities), *cost(result._asdict()), duration(work), f"{ratio:.1f}"
