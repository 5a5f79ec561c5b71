import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fairtwin import audit
from fairtwin._audit.split import Split
from fairtwin._stats.design import Variable

pytestmark = pytest.mark.usefixtures("no_leak_check")
PARTS = ("direct", "indirect", "spurious")


def decompose(y, in_baseline, weights, background, mediators):
    columns = dict(enumerate([*background, *mediators]))
    return Split(y, 1 - in_baseline, weights, columns, range(len(background))).parts()


def split(rng, rows, keep=None):
    """The groups' backgrounds differ by 0.5, so the parts are 1, 0.8 * 0.5 and (0.6 + 0.4 * 0.5) * 0.5."""
    a = rng.random(rows) < 0.5
    z = 0.5 * a + rng.normal(size=rows)
    w = 0.8 * a + 0.4 * z + rng.normal(size=rows)
    y = a + 0.5 * w + 0.6 * z + rng.normal(size=rows)
    weights = np.ones(rows) if keep is None else (rng.random(rows) < keep(a, y)) / keep(a, y)
    return decompose(y, a, weights, [Variable(z, False)], [Variable(w, False)])


def test_the_split_is_unbiased_and_its_intervals_cover():
    rng, truth, repeats = np.random.default_rng(0), np.array([1, 0.4, 0.4]), 120
    runs = [split(rng, 400) for _ in range(repeats)]
    value, low, high = np.transpose([[run[part] for part in PARTS] for run in runs], (2, 0, 1))
    assert (abs(value.mean(axis=0) - truth) < 3 * value.std(axis=0) / np.sqrt(repeats)).all()
    # Over the three parts together; the benchmark has enough repeats to judge each.
    assert 0.92 <= ((low <= truth) & (truth <= high)).mean() <= 0.98


def test_the_parts_sum_to_the_gap():
    parts = split(np.random.default_rng(1), 300)
    assert sum(parts[part].value for part in PARTS) == pytest.approx(parts["total"].value)


def test_weights_undo_a_sample_drawn_by_outcome():
    parts = split(
        np.random.default_rng(2), 12_000, keep=lambda a, y: np.where(a, expit(y - 1), 1) * 0.8 + 0.2
    )
    assert [parts[part].value for part in PARTS] == pytest.approx(
        [1, 0.4, 0.4], abs=0.08
    )  # 3 standard errors.


def test_an_interaction_is_not_mistaken_for_a_direct_effect():
    rng = np.random.default_rng(3)
    a = rng.random(8000) < 0.5
    first = rng.normal(size=8000)
    second = np.where(a, 0.4, -0.2) * first + rng.normal(size=8000)
    y = first * second + 0.3 * rng.normal(size=8000)
    parts = decompose(y, a, np.ones(8000), [], [Variable(first, False), Variable(second, False)])
    # Additive models would call the whole gap of 0.6 direct.
    assert parts["direct"].value == pytest.approx(0, abs=0.15)
    assert parts["spurious"] == (0, 0, 0)


def test_the_trees_take_up_none_of_the_groups_effect():
    rng = np.random.default_rng(5)
    a, x = rng.random(3000) < 0.5, rng.normal(size=(3, 3000))
    y, columns = np.exp(x.sum(axis=0) / 2) + 0.1 * rng.normal(size=3000), [Variable(one, False) for one in x]
    without, shifted = (decompose(y + size * a, a, np.ones(3000), [], columns)["direct"] for size in (0, 1))
    assert shifted.value - without.value == pytest.approx(1, abs=0.005)


def test_too_few_rows_are_not_split():
    assert decompose(np.arange(100.0), np.arange(100) < 19, np.ones(100), [], []) is None


def test_the_remaining_gap_is_put_down_to_background_and_resolving_paths(linear):
    outcome = audit(*linear(4000, resolving=["w"])).to_dict()["outcome"]
    assert [outcome["parts"][part]["value"] for part in PARTS] == pytest.approx([1, 2, 0.5], abs=0.2)
    assert outcome["remaining"] == pytest.approx(
        {"background": 0.5, "resolving": 2, "unexplained": 0}, abs=0.2
    )
    assert outcome["remaining"]["resolving"] == pytest.approx(outcome["parts"]["indirect"]["value"])


def test_an_effect_of_the_outcome_is_not_a_mediator(linear):
    adapter, table = linear(graph="a <-> z; a -> w; {a z w} -> y; y -> later", resolving=["later"])
    outcome = audit(adapter, table.assign(later=table["y"].round())).to_dict()["outcome"]
    assert (outcome["background"], outcome["mediators"]) == (["z"], ["w"])
    assert outcome["remaining"]["resolving"] == 0


def test_only_what_can_carry_a_gap_is_named_as_its_cause(linear):
    graph = "a <-> z; a -> {w aside}; {a z w} -> y"
    adapter, table = linear(graph=graph, resolving=["w", "aside", "z -> y"])
    assert "the analyst accepted, in w." in str(audit(adapter, table.assign(aside=table["w"] ** 2)))


def test_a_gap_planted_in_the_census_is_found(shared_data):
    """Sex is shuffled within occupation and education, so its only direct effect is the one planted."""
    table = pd.read_csv(shared_data / "census.csv.gz", dtype={"industry": str}, keep_default_na=False)
    table, rng = table.sample(50_000, random_state=0), np.random.default_rng(0)
    women = (table["sex"] == "female").groupby([table["occupation"], table["education_level"]])
    women = women.transform(lambda part: rng.permutation(part.to_numpy())).to_numpy()
    loss = 0.16 * table["salary"].to_numpy() * women
    columns = {
        name: Variable(pd.factorize(cells, sort=True)[0] * 1.0, True)
        if cells.dtype.kind not in "if"
        else Variable(cells.to_numpy(float), False)
        for name, cells in table.drop(columns=["sex", "salary"]).items()
    }
    parts = Split(
        table["salary"].to_numpy() - loss, women * 1, np.ones(len(table)), columns, ["age", "race"]
    ).parts()
    _, low, high = parts["direct"]
    assert low < loss[women].mean() < high
    assert high - low < 0.2 * loss[women].mean()


def test_each_mediator_gets_its_own_part():
    rng, truth, found = np.random.default_rng(4), {"u": 0.8, "v": -0.3, "idle": 0}, []
    for _ in range(100):
        a = rng.random(400) < 0.5
        u, v, idle = np.outer([0.8, 0.6, 0.5], a) + rng.normal(size=(3, 400))
        y = a + u - 0.5 * v + rng.normal(size=400)
        columns = {"u": Variable(u, False), "v": Variable(v, False), "idle": Variable(idle, False)}
        one = Split(y, 1 - a, np.ones(400), columns, [])
        parts = one.by_mediator(columns)
        assert sum(part.value for part in parts.values()) == pytest.approx(one.parts()["indirect"].value)
        found += [np.subtract(one.estimate(parts[name], None, ()), truth[name]) for name in truth]
    errors, low, high = np.transpose(found)
    assert np.abs(errors.reshape(-1, 3).mean(axis=0)).max() < 0.04
    assert 0.92 <= ((low <= 0) & (high >= 0)).mean() <= 0.99
