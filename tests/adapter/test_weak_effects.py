"""Effects too weak to prove one at a time, and the last guard against a gap that twins leave."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import CausalGraph, FairAdapter, FairtwinWarning

NAMES = [f"x{number}" for number in range(20)]


def people(seed, rows, shift, groups=1):
    """Each column moves by `shift` deviations, up or down, and the outcome follows them the same way."""
    rng = np.random.default_rng(seed)
    group, signs = np.maximum(rng.integers(1 - groups, groups + 1, rows), 0), (-1) ** np.arange(20)
    values = rng.normal(size=(rows, 20)) - shift * (group > 0)[:, None]
    outcome = values.sum(axis=1) + rng.logistic(size=rows) > 0
    return pd.DataFrame(values * signs, columns=NAMES).assign(A=group, Y=outcome), signs


def adapter(outcome="Y", **options):
    graph = CausalGraph.from_tiers(["A", NAMES, *filter(None, [outcome])])
    return FairAdapter(graph, protected="A", baseline=0, outcome=outcome, **options)


@pytest.mark.parametrize(("outcome", "shift", "groups"), [(None, 0.1, 1), ("Y", 0.06, 1), ("Y", 0.1, 4)])
def test_many_weak_effects_are_removed_together(outcome, shift, groups):
    left = []
    for seed in range(3):
        table, signs = people(seed, 2000, shift, groups)
        twins = adapter(outcome).fit_transform(table)
        left.append(1 - ((twins[NAMES] - table[NAMES]) @ signs)[table.A > 0].mean() / (20 * shift))
    assert abs(np.mean(left)) < 0.2


@pytest.mark.filterwarnings("error")
def test_a_random_group_moves_next_to_nothing_and_gets_no_warning():
    tables = [people(seed, 2000, 0.0)[0] for seed in range(5)]
    assert (
        np.mean([(adapter().fit_transform(one)[NAMES] - one[NAMES]).abs().mean() for one in tables]) < 0.001
    )


def test_one_strong_effect_vouches_for_no_other():
    table = people(0, 2000, 0.0)[0].assign(x0=lambda table: table.x0 + 2 * table.A)
    assert (adapter().fit_transform(table)[NAMES[1:]] - table[NAMES[1:]]).abs().mean().max() < 0.01


class Unmoved:
    """A learner that gives every row and group the standard normal's quantiles."""

    def fit(self, X, y, sample_weight):
        return self

    def predict_quantiles(self, X, levels):
        return np.tile(np.log(levels / (1 - levels)) / 1.7, (len(X), 1))


def test_a_gap_that_twins_leave_gets_a_warning_that_names_its_columns():
    table = people(0, 2000, 0.0)[0].assign(x3=lambda table: table.x3 + 1.5 * table.A)
    with pytest.warns(FairtwinWarning, match=r"what predicts 'Y', by 0\.\d\d standard.*lies in 'x3'"):
        adapter(learner={"x3": Unmoved()}).fit(table)


@pytest.mark.filterwarnings("error", "ignore:In column")
@pytest.mark.parametrize("resolving", [["R"], ["A -> R"], ["X -> R", "A -> R"], ["A -> W"]])
def test_a_gap_that_the_graph_accepts_gets_none(rng, resolving):
    z, *noise = rng.normal(size=(6, 4000))
    table = pd.DataFrame({"Z": z, "A": (z + noise[0] > 0) * 1})
    table["X"] = table.A + z + noise[1]
    table["R"] = table.A + table.X + noise[2]
    table["W"] = table.A + table.R + noise[3]
    table["Y"] = table.X + table.W + noise[4]
    graph = "Z -> {A X}; A -> {X R W}; X -> R -> W; {X W} -> Y"
    twins = FairAdapter(graph, protected="A", baseline=0, outcome="Y", resolving=resolving).fit_transform(
        table
    )
    assert twins.W.groupby(table.A).mean().diff()[1] > 1
