"""Tables on which a plain implementation goes wrong. Errors are in standard deviations of the variable."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter, FairtwinWarning, metrics


def test_a_heap_of_the_baseline_appears_among_the_twins(adapter, rng):
    group = np.arange(10000) % 2
    ratio = rng.normal(0.7 + 0.1 * group, 0.12)
    ratio[(group == 0) & (np.arange(10000) % 50 < 4)] = 0.8
    assert (ratio[group == 0] == 0.8).mean() == 0.08
    twins = adapter("A -> ratio").fit_transform(pd.DataFrame({"A": group, "ratio": ratio}))
    assert 0.07 <= (twins["ratio"][group == 1] == 0.8).mean() <= 0.09


@pytest.mark.filterwarnings("ignore:In column 'R'")
@pytest.mark.parametrize(("behind", "beside"), [("X1", "X2"), ("X2", "X1")])
def test_a_sibling_behind_a_resolver_biases_nothing(adapter, rng, behind, beside):
    group, (shared, *noise) = rng.integers(0, 2, 6000), rng.normal(size=(4, 6000))
    table = pd.DataFrame({"A": group, "R": 2 * group + noise[0]})
    table[behind] = group + table["R"] + shared + 0.4 * noise[1]
    table[beside] = group + shared + 0.4 * noise[2]
    twins = adapter(f"A -> {{R X1 X2}}; R -> {behind}", resolving=["R"]).fit_transform(table)
    for name in ("X1", "X2"):
        assert abs((twins[name] - table[name] + 1)[group == 1].mean()) <= 0.1 * table[name].std()


@pytest.mark.parametrize("kind", [float, int])
@pytest.mark.parametrize("side", [-1, 1])
def test_twins_rise_strictly_beyond_the_training_range(adapter, rng, kind, side):
    group = np.arange(4000) % 2
    pay = rng.normal(-100 * side * group, 200).astype(kind)
    model = adapter("A -> pay").fit(pd.DataFrame({"A": group, "pay": pay}))
    far = (side * ((side * pay).max() + np.array([0, 1, 2, 50, 10**4, 10**9]))).astype(kind)
    twins = model.transform(pd.DataFrame({"A": 1, "pay": far}))["pay"]
    assert (side * np.diff(twins) > 0).all()
    assert (side * (twins - far) >= 0).all()


def test_an_outlier_in_a_parent_harms_no_other_row(adapter, rng):
    group, (z, noise) = rng.integers(0, 2, 10000), rng.normal(size=(2, 10000))
    table = pd.DataFrame({"A": group, "Z": z, "X": 2 * z - group + noise})

    def error(training):
        twins = adapter("{A Z} -> X").fit(training).transform(table)
        return np.abs(twins["X"] - table["X"] - 1)[group == 1].mean() / table["X"].std()

    assert error(table) <= 0.02
    assert error(table.assign(Z=np.r_[999999, z[1:]])) <= 0.03


@pytest.mark.parametrize("name", ["experience", "a_career"])
def test_an_exact_relation_is_found_and_no_twin_breaks_it(adapter, rng, name):
    group, age = rng.integers(0, 2, 4000), rng.integers(18, 60, 4000)
    education = np.minimum(rng.poisson(13 - 2 * group), age - 6)
    table = pd.DataFrame({"A": group, "age": age, "education": education, name: age - education - 6})
    model = adapter(f"{{A age}} -> {{education {name}}}")
    for twins in (model.fit_transform(table), model.transform(table)):
        assert (twins[name] == twins["age"] - twins["education"] - 6).all()
        assert (twins[[name, "education"]] >= 0).all().all()
        assert abs(twins.groupby(group)["education"].mean().diff().iloc[1]) < 0.2
    assert len(model.plan_.derived) == 1


def test_being_missing_no_longer_reveals_the_group(adapter, rng):
    group = rng.integers(0, 2, 4000)
    hours = np.where(rng.random(4000) < 0.1 + 0.4 * group, np.nan, rng.normal(40 - 5 * group, 5))
    table = pd.DataFrame({"A": group, "hours": hours})
    adapted, kept = (adapter("A -> hours", missing=how).fit_transform(table) for how in ("adapt", "keep"))
    assert metrics.leak(adapted[["hours"]], group) <= 0.03
    assert metrics.leak(kept[["hours"]], group) > 0.15
    assert kept["hours"].isna().equals(table["hours"].isna())
    found = adapted["hours"][np.isnan(hours)].dropna()
    assert (found.mean(), found.std()) == pytest.approx((40, 5), abs=0.6)


def test_a_row_stays_labelled_or_unlabelled(adapter, rng):
    group = np.arange(2000) % 2
    labels = np.where(rng.random(2000) < 0.1 + 0.4 * group, np.nan, rng.normal(group))
    twins = adapter("A -> Y", outcome="Y").fit_transform(pd.DataFrame({"A": group, "Y": labels}))
    assert twins["Y"].isna().tolist() == np.isnan(labels).tolist()


def test_the_missing_cells_of_a_real_survey_leak_little(shared_data):
    table = pd.read_csv(shared_data / "acs12.csv")
    background = ["age", "race", "citizen", "lang", "birth_qrtr"]
    features = ["edu", "married", "disability", "employment", "hrs_work", "time_to_work"]
    tiers = [["gender", *background], features[:3], features[3:4], features[4:], ["income"]]
    edges = [(a, b) for k, tier in enumerate(tiers) for b in tier for above in tiers[:k] for a in above]
    twins = FairAdapter(edges, protected="gender", baseline="male", outcome="income").fit_transform(table)
    assert metrics.leak(twins[background + features], table["gender"], given=background) <= 0.03
    assert twins["income"].isna().equals(table["income"].isna())


def test_a_wide_table_stays_accurate(adapter, rng):
    group, names = rng.integers(0, 2, 2000), [f"X{number}" for number in range(80)]
    table = pd.DataFrame(rng.normal(size=(2000, 80)) + 0.5 * group[:, None], columns=names)
    model = adapter([("A", name) for name in names])
    twins = model.fit_transform(table.assign(A=group))[names]
    assert (np.abs(twins - table + 0.5)[group == 1].mean() / table.std()).mean() <= 0.07
    assert max(map(len, model.plan_.given.values())) <= 7


@pytest.mark.parametrize("levels", [8, 500])
def test_a_randomised_attribute_changes_few_cells(adapter, rng, levels):
    group, z = rng.integers(0, 2, 5000), rng.normal(size=5000)
    table = pd.DataFrame(
        {
            "A": group,
            "Z": z,
            "count": rng.poisson(np.exp(1 + z / 2)),
            "flag": z + rng.normal(size=5000) > 0,
            "job": [f"job {code}" for code in (levels * rng.random(5000) ** 2).astype(int)],
        }
    )
    twins = adapter("{A Z} -> {count flag job}; count -> flag").fit_transform(table)
    assert (twins != table)[group == 1].drop(columns="A").mean().max() <= 0.03


@pytest.mark.parametrize("effect", [0, 1])
def test_a_tiny_group_gets_usable_twins_and_a_warning(adapter, rng, effect):
    group, errors = np.repeat([0, 1], [2000, 35]), []
    for _ in range(20):  # With 35 rows, one table's error is mostly luck.
        z, noise = rng.normal(size=(2, len(group)))
        table = pd.DataFrame({"A": group, "Z": z, "X": z + effect * group + noise})
        with pytest.warns(FairtwinWarning, match=r"Small groups.*1 \(35\)"):
            twins = adapter("{A Z} -> X").fit_transform(table)
        errors.append(np.abs(twins["X"] - z - noise)[group == 1].mean() / table["X"].std())
    assert np.mean(errors) <= 0.15


def test_poor_overlap_is_named_counted_and_flagged(adapter, rng):
    group = np.arange(2000) % 2
    age = rng.uniform(20 + 10 * group, 50 + 10 * group)
    table = pd.DataFrame({"A": group, "age": age, "X": age / 10 + group + rng.normal(size=2000)})
    beyond = age > age[group == 0].max()
    model = adapter("{A age} -> X")
    with pytest.warns(FairtwinWarning, match=f"'age', {beyond.sum()} of the 1,000 rows"):
        model.fit(table)
    assert model.outside_support(table)["age"].tolist() == beyond.tolist()


@pytest.mark.filterwarnings("ignore:Small groups")
@pytest.mark.parametrize(("rows", "rate"), [(30, 1.0), (200, 0.5), (3000, 0.3)])
def test_a_value_that_the_baseline_never_has_leaves_the_twins(adapter, rng, rows, rate):
    group = np.arange(rows) % 2
    table = pd.DataFrame({"A": group, "X": (rng.random(rows) < rate * group) * 1})
    assert adapter("A -> X").fit_transform(table)["X"][group == 1].mean() <= 0.07 * rate
