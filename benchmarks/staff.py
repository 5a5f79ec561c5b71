"""A simulated employer that only the benchmark uses, with any number of rows, jobs, groups and columns."""

import numpy as np
import pandas as pd
from scipy.special import expit

SCHOOLS = ["school", "college", "bachelor", "master"]
_OWN_COLUMNS = 11


def staff(rows, jobs, groups, columns):
    """Jobs and groups are of very unequal sizes. Pay is skewed, hours are heaped, some ratings are blank."""
    rng = np.random.default_rng(0)

    def unequal(count):
        shares = 1 / np.arange(2, count + 2)
        return rng.choice(count, rows, p=shares / shares.sum())

    group, age, site = unequal(groups), rng.integers(20, 66, rows), unequal(6)
    behind = np.r_[0, rng.uniform(0.5, 1, groups - 1)][group]
    school = np.digitize(rng.normal(size=rows) - 0.2 * behind, [-0.7, 0, 0.9])
    job = np.where(rng.random(rows) < 0.1 * school + 0.15 * (1 - behind), rng.integers(jobs), unequal(jobs))
    job = np.where(rng.random(rows) < 0.2 * behind, jobs - 1 - unequal(jobs), job)
    tenure = ((age - 19) * rng.beta(2, 3 + behind)).round(1)
    hours = np.where(rng.random(rows) < 0.1 + 0.15 * behind, rng.integers(12, 38, rows), 40)
    rating = np.digitize(rng.normal(size=rows) + 0.02 * tenure - 0.2 * behind, [-1.5, -0.5, 0.7, 1.6]) + 1.0
    level = (
        np.sort(rng.normal(0, 0.3, jobs))[::-1][job] + 0.08 * school + 0.01 * tenure + 0.02 * (site + rating)
    )
    tests = {
        f"test{number}": (50 + 10 * rng.normal(level - 0.1 * behind)).round(1)
        for number in range(columns - _OWN_COLUMNS)
    }
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "group": pd.Index([f"G{number}" for number in range(groups)])[group],
            "age": age,
            "site": pd.Index(["North", "South", "East", "West", "Centre", "Remote"])[site],
            "school": pd.Index(SCHOOLS)[school],
            "job": pd.Index([f"Job {number}" for number in range(jobs)])[job],
            "tenure": tenure,
            "hours": hours,
            "rating": np.where(rng.random(rows) < 0.03, np.nan, rating),
            **tests,
            "pay": (1000 * hours * np.exp(level - 0.05 * behind + 0.05 * rng.standard_t(5, rows))).round(),
            "promoted": (rng.random(rows) < expit(2 * level + 0.5 * rating - 3.5 - 0.4 * behind)) * 1,
        }
    )
