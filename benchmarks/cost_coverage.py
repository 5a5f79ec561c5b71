"""How often the audit's 95% intervals hold the true cost, on a real payroll with a planted loss.

    python -m benchmarks.cost_coverage [--repeats 200]

It needs the yardstick and its tables beside the checkout.
"""

import argparse
import warnings

import numpy as np

from benchmarks.jobs import yardstick
from fairtwin import FairtwinWarning
from fairtwin._audit.outcome import Outcome
from fairtwin._audit.sections.gaps import Gap
from fairtwin._audit.sections.pay import Remedy
from fairtwin._audit.study import Study


def measured(effect, rows, seed):
    """Return the true cost and net cost, each with its interval, in percent of the women's pay."""
    case = yardstick("planted").payroll(effect, seed, rows)
    adapter = yardstick("run").adapter_for(case, seed).set_params(n_jobs=1)
    # The audit's own steps, without the sections that the cost does not need.
    study = Study(adapter, case.train)
    remedy = Remedy.of(Gap(study, Outcome.of(study, "high")))
    losses = (case.truth[case.outcome] - case.train[case.outcome]).to_numpy()
    truths = (remedy.cost, np.maximum(losses, 0).sum()), (remedy.net, losses.sum())
    paid = case.train[case.outcome][study.codes > 0].sum()
    return 100 / paid * np.array([[found.low, truth, found.high] for found, truth in truths])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=200)
    repeats, planted = parser.parse_args().repeats, yardstick("planted")
    pockets = planted.pockets("Department", 0.12)
    effects = {
        "None": planted.flat(0),
        "4% for all": planted.flat(0.04),
        "8% in a third of departments, and a gain of 4% elsewhere": lambda *given: pockets(*given) - 0.04,
    }
    print("| Loss | Rows | True cost | Cost held | Its width | Net cost held | Its width |")
    for name, effect in effects.items():
        for rows in (600, 10_000):
            low, truth, high = np.transpose([measured(effect, rows, seed) for seed in range(repeats)])
            held, widths = ((low <= truth) & (truth <= high)).sum(axis=1), (high - low).mean(axis=1)
            cells = (f"{count} of {repeats} | {width:.1f}" for count, width in zip(held, widths, strict=True))
            print(f"| {name} | {rows:,} | {truth[0].mean():.1f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=FairtwinWarning):
        main()
