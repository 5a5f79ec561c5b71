"""Each learner's distance from the true twins, on the simulated worlds of ../shared/yardstick."""

from importlib import import_module

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("learner", "world", "most"),
    [("linear", "paper_b", 0.045), ("linear", "steep", 0.02), ("neural", "curved", 0.11)],
)
def test_mean_twin_error_over_three_seeds(learner, world, most, shared_data, monkeypatch):
    monkeypatch.syspath_prepend(shared_data.parent / "yardstick")
    yardstick, errors = import_module("run"), []
    for seed in range(3):
        case = yardstick.simulated(yardstick.WORLDS[world], seed)
        twins = (
            yardstick.adapter_for(case, seed).set_params(learner=learner).fit(case.train).transform(case.test)
        )
        yardstick.require_untouched(case, twins)
        errors.append(yardstick.twin_error(case, twins))
    assert np.mean(errors) <= most
