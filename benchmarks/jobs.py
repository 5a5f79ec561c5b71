"""The measured work. `processes.job` runs one of these functions in a process of its own."""

import json
import multiprocessing
import sys
import time
import timeit
import warnings
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sklearn.base import clone

import fairtwin
from benchmarks.processes import YARDSTICK

DISTINCT_ROWS = 500_000


def best_time(work, repeat, number=1):
    return min(timeit.repeat(work, repeat=repeat, number=number)) / number


def yardstick(module):
    sys.path.insert(0, str(YARDSTICK))
    return import_module(module)


def case_named(name):
    cases, worlds = yardstick("cases"), yardstick("worlds").WORLDS
    return cases.simulated(worlds[name], 0) if name in worlds else cases.TABLES[name][0](0)


def compile_kernels():
    data = fairtwin.datasets.make_hiring()
    adapter = data.adapter()
    adapter.fit_transform(data.table)
    adapter.transform(data.table)
    return {}


def wide(shape, width, rows=2000):
    rng, names = np.random.default_rng(0), [f"x{number}" for number in range(width)]
    group, hidden = rng.integers(2, size=rows), rng.normal(size=rows)
    table, last = {"A": group}, 0.0
    for name in names:
        table[name] = last = (group + last) / 2 + hidden / 3 + rng.normal(size=rows)

    def tiers(*parts):
        return " -> ".join("{" + " ".join(part) + "}" for part in parts)

    graph = {
        "A chain": tiers("A", names) + "; " + " -> ".join(names),
        "One tier": tiers("A", names),
        "Ten tiers": tiers("A", names) + "; " + tiers(*np.array_split(names, 10)),
        "Background": tiers(["A", *names[5:]], names[:5]),
    }[shape]
    table, adapter = pd.DataFrame(table), fairtwin.FairAdapter(graph, protected="A", baseline=0)
    compile_kernels()
    seconds = best_time(lambda: adapter.fit(table), 1)
    return {"seconds": seconds, "inputs": sum(map(len, adapter.plan_.given.values()))}


def baseline(name):
    case, adapt = case_named(name), yardstick("baseline").adapt
    return {"seconds": best_time(lambda: adapt(case), 1), "rows": len(case.train) + len(case.test)}


def adapt(name, learner, repeat):
    case, adapter_for = case_named(name), yardstick("run").adapter_for

    def work():
        adapter = adapter_for(case).set_params(learner=learner)
        return adapter.fit_transform(case.train), adapter.transform(case.test.drop(columns=case.outcome))

    return {"seconds": best_time(work, repeat)}


def fitted_on_adult():
    case = case_named("adult")
    return case, yardstick("run").adapter_for(case).fit(case.train), case.test.drop(columns=case.outcome)


def bulk(rows):
    """Each column is drawn by itself, so that few rows repeat."""
    _, adapter, new = fitted_on_adult()
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: new[name].sample(rows, replace=True, random_state=rng).array for name in new})
    return {"seconds": best_time(lambda: adapter.transform(table), 2)}


def record():
    from sklearn.ensemble import HistGradientBoostingClassifier

    case, adapter, new = fitted_on_adult()
    records = iter(new[new[case.protected] != case.baseline].drop_duplicates().to_dict("records"))
    numbers = pd.get_dummies(new).to_numpy(float)
    model = HistGradientBoostingClassifier(early_stopping=False).fit(numbers, case.test[case.outcome])
    return {
        "seconds": best_time(lambda: adapter.transform_record(next(records)), 5, 50),
        "baseline_seconds": best_time(lambda: model.predict(numbers[:1]), 5, 50),
    }


def audit():
    case = yardstick("cases").census(0)
    adapter, table = yardstick("run").adapter_for(case), pd.concat([case.train, case.test], ignore_index=True)
    table["salary"] = np.exp(table["salary"]).round()  # A logarithm would have no cost to estimate.
    adapter.set_params(n_jobs=1)
    fairtwin.audit(adapter, table[:2_000], favourable="high").to_html()
    works = {
        "fit": lambda: clone(adapter).fit(table),
        "seconds": lambda: fairtwin.audit(adapter, table, favourable="high").to_html(),
    }
    return {
        key: min(timeit.repeat(work, timer=time.process_time, repeat=2, number=1))
        for key, work in works.items()
    }


def applicants(rows, batch_rows):
    """Yield simulated applicants in batches. They are drawn from a pool, and each has an id of its own."""
    pool = fairtwin.datasets.make_hiring(min(rows, DISTINCT_ROWS)).table
    rng = np.random.default_rng(0)
    for start in range(0, rows, batch_rows):
        ids = np.arange(start, min(start + batch_rows, rows))
        yield pool.take(rng.integers(len(pool), size=len(ids))).reset_index(drop=True).assign(id=ids)


def hiring_adapter(**options):
    return fairtwin.datasets.make_hiring(10).adapter(**options)


@cache
def fitted_on_applicants(rows):
    (table,) = applicants(rows, rows)
    return hiring_adapter().fit(table[: rows // 10]), table


def time_on_threads(rows, n_jobs, barrier=None):
    """Fit and transform once. Processes that share a barrier start each together."""
    adapter, table = fitted_on_applicants(rows)
    adapter.set_params(n_jobs=n_jobs)
    results = {}
    for name, part in (("fit", table[: rows // 10]), ("transform", table)):
        if barrier:
            barrier.wait()
        started = time.perf_counter()
        twins = getattr(adapter, name)(part)
        results[name] = time.perf_counter() - started
    return results | {"digest": int(pd.util.hash_pandas_object(twins).sum())}


def threads_and_processes(rows, rounds):
    """Time one thread, two threads and two processes in turn, so that any drift hits all alike."""
    context, runs = multiprocessing.get_context("spawn"), []
    with context.Manager() as manager, context.Pool(2) as pool:
        barrier = manager.Barrier(2, timeout=600)
        for _ in range(rounds):
            both = pool.starmap(time_on_threads, [(rows, 1, barrier)] * 2, chunksize=1)
            # Each did the whole work, so two were done in this time.
            halved = {name: max(one[name] for one in both) / 2 for name in ("fit", "transform")}
            runs.append([time_on_threads(rows, 1), time_on_threads(rows, 2), both[0] | halved])
    best = {name: [min(run[way][name] for run in runs) for way in range(3)] for name in ("fit", "transform")}
    return best | {"identical": len({result["digest"] for run in runs for result in run}) == 1}


def write_batches(path, batches):
    first = next(batches)
    writer = pyarrow.csv.CSVWriter if path.endswith(".csv") else pyarrow.parquet.ParquetWriter
    with writer(path, first.schema) as file:
        file.write(first)
        for batch in batches:
            file.write(batch)


def write_applicants(path, rows):
    """Write a table, and return the flags with which the command line adapts it."""
    frames = (frame.astype({"education": str}) for frame in applicants(rows, DISTINCT_ROWS))
    write_batches(path, (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames))
    data = fairtwin.datasets.make_hiring(10)
    flags = {
        "--graph": "; ".join(f"{cause} -> {effect}" for cause, effect in data.graph.edges),
        "--protected": data.protected,
        "--baseline": data.baseline,
        "--outcome": data.outcome,
        "--id-column": data.id_column,
        "--kinds": "education=" + ",".join(data.table["education"].cat.categories),
    }
    return {"flags": [word for pair in flags.items() for word in pair]}


def write_payroll(path, rows, entities):
    """Write the real payroll, or `rows` people like its own, and return the flags of its pay study."""
    table = pd.read_csv(YARDSTICK.parent / "data" / "payroll.csv.gz")
    flags = "--protected Gender --baseline M --pay Base_Salary --category Grade --factors Department"
    flags += " --variable-pay Overtime_Pay --variable-pay Longevity_Pay"
    if rows:
        rng = np.random.default_rng(0)
        table = table.sample(rows, replace=True, random_state=0)
        table["Tenure"] = rng.uniform(0, 30, rows).round(1)
        table["Base_Salary"] *= np.exp(0.003 * table["Tenure"] + rng.normal(0, 0.02, rows))
        table["Base_Salary"] *= np.where(table["Gender"] == "F", 0.96, 1)
        table["Company"] = rng.integers(entities, size=rows)
        flags += " --factors Tenure" + " --entity Company" * (entities > 1)
    table.round(2).to_csv(path, index=False)
    return {"flags": flags.split(), "rows": len(table)}


def copy_file(source, target):
    is_csv = source.endswith(".csv")
    reader = pyarrow.csv.open_csv(source) if is_csv else pyarrow.parquet.ParquetFile(source).iter_batches()
    return {"seconds": best_time(lambda: write_batches(target, iter(reader)), 1)}


if __name__ == "__main__":
    warnings.simplefilter("ignore", fairtwin.FairtwinWarning)
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
