"""Measure how often the bootstrap's 90% intervals hold the true twin and the true fair prediction.

Usage: python benchmarks/bootstrap_coverage.py [--repeats N] [--resamples N] [--rows N ...] [--n-jobs N]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.linear_model import LinearRegression

from fairtwin import FairAdapter, FairRegressor, FairtwinWarning, StructuralModel, bootstrap

LEVEL = 0.9
NEW_ROWS = 400
WORLD = StructuralModel(
    {
        "group": ([], lambda u: (u < 0.5).astype(int)),
        "age": ([], ndtri),
        "skill": ({"group": -0.8, "age": 0.5}, ndtri),
        "test": (
            ["group", "skill"],
            lambda u, g, skill: np.tanh(skill) - 0.4 * g + (0.5 + 0.2 * g) * ndtri(u),
        ),
        "grade": (
            ["group", "age"],
            lambda u, g, age: np.digitize(ndtri(u) + 0.4 * age - 0.6 * g, [-1, 0, 1]),
        ),
        "pay": ({"group": -0.3, "skill": 0.6, "test": 0.8, "grade": 0.3}, ndtri),
    }
)


def one_repeat(rows: int, seed: int, resamples: int, jobs: int) -> dict[str, tuple[float, float]]:
    """Train on a fresh sample. Return each quantity's coverage and mean width among new non-baseline rows."""
    new, truth = WORLD.sample_twins(NEW_ROWS, protected="group", to=0, random_state=10_000 + seed)
    moved = new["group"] == 1
    new, truth = new[moved], truth[moved]
    adapter = FairAdapter(WORLD.graph, protected="group", baseline=0, outcome="pay")
    result = bootstrap(
        FairRegressor(adapter, LinearRegression()),
        WORLD.sample(rows, random_state=seed),
        rows=new,
        n_resamples=resamples,
        n_jobs=jobs,
        progress=False,
        random_state=seed,
    )
    twins, predictions = result.twin_intervals(level=LEVEL), result.prediction_intervals(level=LEVEL)
    cases = {
        name: (twins[f"{name}_low"], truth[name], twins[f"{name}_high"])
        for name in ("skill", "test", "grade")
    }
    fair_pay = 0.6 * truth["skill"] + 0.8 * truth["test"] + 0.3 * truth["grade"]
    cases["prediction"] = predictions["low"], fair_pay, predictions["high"]
    return {
        name: (true.between(low, high).mean(), (high - low).mean())
        for name, (low, true, high) in cases.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=25)
    parser.add_argument("--resamples", type=int, default=39)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000])
    parser.add_argument("--n-jobs", type=int, default=-1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FairtwinWarning)
    for rows in options.rows:
        runs = pd.DataFrame(
            (name, *figures)
            for seed in range(options.repeats)
            for name, figures in one_repeat(rows, seed, options.resamples, options.n_jobs).items()
        ).set_axis(["quantity", "coverage", "width"], axis=1)
        table = runs.groupby("quantity", sort=False).agg(
            coverage=("coverage", "mean"), standard_error=("coverage", "sem"), width=("width", "mean")
        )
        print(f"{rows:,} training rows, {LEVEL:.0%} intervals\n{table.round(3)}\n", flush=True)


if __name__ == "__main__":
    main()
