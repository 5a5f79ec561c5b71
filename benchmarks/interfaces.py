"""Every job as a user of each interface would ask for it, on a file of simulated staff."""

import gc
import json
import os
import pickle
import resource
import signal
import sys
import traceback
import warnings
from pathlib import Path
from subprocess import DEVNULL, PIPE, run
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import fairtwin
from benchmarks.browsing import browse
from benchmarks.floor import floor
from benchmarks.processes import PEAK_UNIT
from benchmarks.staff import SCHOOLS, staff

MOST_SECONDS = 200
FITTED_ROWS = 10_000  # `apply` and the repaired models answer for every row, from a fit on no more than this.
_ENDS = ["", "failed", "refused"]  # By exit status.
FACTORS = ["site", "school", "tenure", "rating"]


def arguments(columns):
    """Return each job's options, under the names that Python, the flags and the app share."""
    tests = [name for name in columns if name.startswith("test")]
    sides = {"protected": "group", "baseline": "G0", "id_column": "id", "kinds": {"school": SCHOOLS}}
    tiers = [["group", "age", "site"], ["school"], ["job", "tenure"], ["hours", "rating", *tests]]
    of_pay, of_promotion = (
        sides | {"tiers": [*tiers, [outcome]], "outcome": outcome} for outcome in ("pay", "promoted")
    )
    return {
        "adapt": of_pay,
        "audit": of_pay | {"favourable": "high"},
        "explain": of_pay | {"id": 0},
        "impact": {"groups": ["group", "site"], "selected": "promoted", "favourable": 1},
        "pay": sides | {"pay": "pay", "hours": "hours", "category": "job", "factors": FACTORS + tests},
        "alternatives": of_promotion | {"favourable": 1},
    }


def flags(options):
    for name, value in options.items():
        if isinstance(value, dict):
            value = [f"{key}={','.join(levels)}" for key, levels in value.items()]
        for one in value if isinstance(value, list) else [value]:
            yield f"--{name.replace('_', '-')}={','.join(one) if isinstance(one, list) else one}"


def adapter_and_rest(options):
    rest = dict(options)
    roles = {name: rest.pop(name) for name in ("protected", "baseline", "id_column", "kinds", "outcome")}
    return fairtwin.FairAdapter(fairtwin.CausalGraph.from_tiers(rest.pop("tiers")), **roles), rest


def in_python(job, folder):
    """Read the file and do the job."""
    if job == "floor":
        return floor(folder / "staff.csv")
    table = pd.read_csv(folder / "staff.csv")
    options = arguments(table)
    if job == "apply":
        return fairtwin.load(folder / "adapter.fairtwin").transform(table)
    if job == "impact":
        return fairtwin.impact(table, **options[job]).to_html()
    if job == "pay":
        study = fairtwin.pay_study(table, **options[job])
        return study.to_html(), study.raises()
    adapter, rest = adapter_and_rest(options.get(job, options["alternatives"]))
    if job == "adapt":
        return adapter.fit_transform(table)
    if job == "audit":
        return fairtwin.audit(adapter, table, **rest).to_html()
    if job == "explain":
        return fairtwin.explain(adapter, table, **rest)
    table, estimator = table.drop(columns="pay"), HistGradientBoostingClassifier()
    if job == "alternatives":
        return fairtwin.alternatives(adapter, estimator, table, **rest).to_html()
    model = fairtwin.RepairedClassifier(adapter, estimator, guarantee=job.removeprefix("repaired by "))
    X, y = table.drop(columns="promoted"), table["promoted"]
    return model.fit(X[:FITTED_ROWS], y[:FITTED_ROWS]).predict(X)


def on_command_line(job, folder):
    table, twins, page = (folder / name for name in ("staff.csv", "twins.csv", "page.html"))
    words = {
        "adapt": [table, "--out", twins],
        "apply": [folder / "adapter.fairtwin", table, "--out", twins],
        "explain": [table],
        "pay": [table, "--out", page, "--raises", folder / "raises.csv"],
        "alternatives": [table, "--out", page, "--model", folder / "estimator.pickle"],
    }.get(job, [table, "--out", page])
    options = arguments(pd.read_csv(table, nrows=0)).get(job, {})
    command = ["benchmarks.floor", table] if job == "floor" else ["fairtwin", job, *words, *flags(options)]
    finished = run([sys.executable, "-m", *command], stdout=DEVNULL, stderr=PIPE, text=True, check=False)
    if finished.returncode in (-signal.SIGXCPU, -signal.SIGKILL):
        signal.raise_signal(signal.SIGKILL)
    if finished.returncode:
        raise RuntimeError(finished.stderr)


def in_app(job, folder):
    if job == "floor":
        return on_command_line(job, folder)
    table = folder / "staff.csv"
    return browse(job, table, arguments(pd.read_csv(table, nrows=0))[job]) or os._exit(_ENDS.index("refused"))


COMMANDS = ["floor", "adapt", "apply", "audit", "explain", "impact", "pay", "alternatives"]
INTERFACES = {
    "Python": (in_python, [*COMMANDS, "repaired by group", "repaired by person"]),
    "Command": (on_command_line, COMMANDS),
    "App": (in_app, ["floor", "adapt", "audit", "impact", "pay"]),
}


def prepare(shape, folder):
    table = staff(*shape)
    table.to_csv(folder / "staff.csv", index=False)
    adapter, _ = adapter_and_rest(arguments(table)["adapt"])
    adapter.fit(table[:FITTED_ROWS]).save(folder / "adapter.fairtwin")
    (folder / "estimator.pickle").write_bytes(pickle.dumps(HistGradientBoostingClassifier()))


def forked(work, *arguments):
    """Measure work, and the processes that it starts, in a copy of this process."""
    if not (child := os.fork()):
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        try:
            work(*arguments)
        except Exception:
            traceback.print_exc()
            os._exit(_ENDS.index("failed"))
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    return {
        "seconds": usage.ru_utime + usage.ru_stime,
        "peak_bytes": usage.ru_maxrss * PEAK_UNIT,
        "end": "stopped" if os.WIFSIGNALED(status) else _ENDS[os.WEXITSTATUS(status)],
    }


def measure(shape, interfaces):
    with TemporaryDirectory() as name:
        forked(prepare, shape, Path(name))
        return {
            f"{job}, {interface}": forked(work, job, Path(name))
            for interface, (work, jobs) in INTERFACES.items()
            if interface in interfaces
            for job in jobs
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as name:  # Python's jobs start with their imports and kernels loaded.
        prepare((300, 10, 2, 12), Path(name))
        for job in INTERFACES["Python"][1]:
            in_python(job, Path(name))
    gc.freeze()
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
