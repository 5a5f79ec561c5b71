"""Where a pay study's raises go, and how often its intervals hold, over employers with a planted loss.

    python -m benchmarks.pay_accuracy [--seeds 3]

Needs ../shared.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

from benchmarks.jobs import yardstick
from fairtwin import FairtwinWarning, pay_study

EFFECTS, SIZES = ("none", "flat", "pockets", "both_ways"), {250: 3, 1500: 2, 8000: 1}


def measured(case):
    """Amounts are shares of the payroll."""
    staff, fair, owed = case.train, case.truth["pay"], case.truth["owed"]
    factors, women = [name for name in case.resolving if name != "job"], staff["sex"] == "F"
    study = pay_study(staff, protected="sex", baseline="M", pay="pay", category="job", factors=factors)
    people, found = study.raises(), study.to_dict()["groups"]["F"]
    sums = (
        pd.DataFrame({"job": people["category"], "paid": staff["pay"], "fair": fair})[women]
        .groupby("job")
        .sum()
    )
    gaps, lost = 100 * (1 - sums["paid"] / sums["fair"]), fair - staff["pay"]
    categories = {name: one["unexplained_gap"] for name, one in found["categories"].items()}

    def holds(estimate, truth):
        return np.nan if estimate["low"] is None else estimate["low"] <= truth <= estimate["high"]

    return {
        "owed": owed.sum() / fair.sum(),
        "wasted": (people["raise"] - owed).clip(lower=0).sum() / fair.sum(),
        "paid": np.minimum(people["raise"], owed).sum() / fair.sum(),
        "any": people["raise"].any(),
        "gap": holds(found["twin_gap"], 100 * lost.sum() / fair[women].sum()),
        "category": pd.Series(
            [holds(one, gaps[name]) for name, one in categories.items()], dtype=float
        ).mean(),
        "person": lost.between(people["shortfall_low"] - 0.01, people["shortfall_high"] + 0.01)[women].mean(),
    }


def summary(rows):
    return 100 * pd.Series(
        {
            "Raises with no loss": rows["any"][rows["effect"] == "none"].mean(),
            "Loss made up": rows["paid"].sum() / rows["owed"].sum(),
            "Money that was not owed": rows["wasted"].sum() / (rows["wasted"] + rows["paid"]).sum(),
            "The gap's interval holds": rows["gap"].astype(float).mean(),
            "A category's holds": rows["category"].mean(),
            "A person's holds": rows["person"].mean(),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    firms, seeds = yardstick("employers"), range(parser.parse_args().seeds)
    cases = (one for seed in seeds for one in firms.employers(firms.PAYROLLS, EFFECTS, seed, SIZES))
    rows = pd.DataFrame(row | measured(case) for row, case in cases)
    print(f"{len(rows)} employers. In percent, by their staff:")
    print(pd.DataFrame({size: summary(own) for size, own in rows.groupby("size")}).round().to_string())


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=FairtwinWarning):
        main()
