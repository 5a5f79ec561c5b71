"""Set the frontier of `alternatives` beside fairlearn's ExponentiatedGradient. Needs ../shared.

Both start from one boosted model, and neither sees the group when it decides. fairlearn fits one point, at
its own selection rate, and we search at that rate. Figures are means over the splits, on the rows left out.
"""

import argparse
import sys
from time import process_time

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from benchmarks.processes import YARDSTICK
from fairtwin import FairAdapter, alternatives

BOUNDS = (0.005, 0.04)  # On each group's distance from the overall rate.


def estimator():
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (text, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    return make_pipeline(
        encoder, HistGradientBoostingClassifier(max_depth=4, early_stopping=True, random_state=0)
    )


def compare(case, favourable, bound: float) -> dict[str, float]:
    X, new = (table.drop(columns=[case.outcome, case.protected]) for table in (case.train, case.test))
    other, good = case.test[case.protected] != case.baseline, case.test[case.outcome] == favourable

    def point(chances: np.ndarray) -> tuple[float, float]:
        """The gap and the accuracy to expect, where each person has this chance of being selected."""
        return chances[~other].mean() - chances[other].mean(), np.where(good, chances, 1 - chances).mean()

    started = process_time()
    rival = ExponentiatedGradient(
        estimator(),
        DemographicParity(difference_bound=bound),
        sample_weight_name="histgradientboostingclassifier__sample_weight",
    ).fit(X, (case.train[case.outcome] == favourable) * 1, sensitive_features=case.train[case.protected])
    their_time = process_time() - started
    chances = sum(rival.weights_[at] * one.predict(new) for at, one in rival.predictors_.items())
    gap, accuracy = point(chances)

    started = process_time()
    adapter = FairAdapter(
        case.graph_text(), protected=case.protected, baseline=case.baseline, outcome=case.outcome, n_jobs=1
    )
    rate = min(chances.mean(), 0.999)
    search = alternatives(adapter, estimator(), case.train, favourable=favourable, selection_rate=rate)
    models = [search.model(one["strength"]) for one in search.to_dict()["frontier"]]
    our_time = process_time() - started
    frontier = np.array(sorted(point((model.predict(new) == favourable) * 1.0) for model in models))
    ours = np.interp(gap, *frontier.T)
    return {
        "gap": 100 * gap,
        "theirs": 100 * accuracy,
        "lead": 100 * (ours - accuracy),
        "random": 100 * np.mean((chances > 1e-6) & (chances < 1 - 1e-6)),
        "time": our_time / their_time,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=8)
    splits = parser.parse_args().splits
    sys.path.insert(0, str(YARDSTICK))
    from blind import BLIND

    load, favourable, _ = BLIND["compas"]
    compare(load(0), favourable, BOUNDS[0])  # Imports and kernels load on first use.
    print(
        "| Table | Its gap | Its accuracy | Our lead at that gap | People that it leaves to luck "
        "| Our time over its time |\n| --- |" + " ---: |" * 5
    )
    for name, (load, favourable, _) in BLIND.items():
        for bound in BOUNDS:
            runs = pd.DataFrame(compare(load(seed), favourable, bound) for seed in range(splits))
            print(
                "| {name} | {gap:.1f} | {theirs:.1f}% | {lead:+.2f} ± {error:.2f} | {random:.0f}% "
                "| {time:.2f} |".format(name=name, error=runs["lead"].sem(), **runs.mean()),
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
