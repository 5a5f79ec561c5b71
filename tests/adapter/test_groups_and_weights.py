import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fairtwin import CausalGraph, FairAdapter, FairtwinError, FairtwinWarning


@pytest.mark.parametrize(
    ("protected", "baseline", "smallest"),
    [
        ("race", "Caucasian", r"'Native American' \(18\)"),
        (["race", "sex"], ("Caucasian", "Male"), r"'Female'\) \(2\)"),
    ],
)
def test_compas_runs_with_all_its_groups(shared_data, protected, baseline, smallest):
    table = pd.read_csv(shared_data / "compas.csv")
    juvenile = ["juv_fel_count", "juv_misd_count", "juv_other_count"]
    graph = CausalGraph.from_tiers([["race", "sex", "age"], juvenile, "priors_count", "c_charge_degree"])
    with pytest.warns(FairtwinWarning, match=smallest):
        twins = FairAdapter(graph, protected=protected, baseline=baseline).fit_transform(table)
    assert twins.dtypes.equals(table.dtypes)
    # Age is not adapted and differs by race, so compare within a band of ages.
    young = table[table["age"].between(25, 35)]
    before, after = (part["priors_count"].groupby(young["race"]).mean() for part in (table, twins))
    assert abs(after["African-American"] - after["Caucasian"]) < 0.3 * (
        before["African-American"] - before["Caucasian"]
    )


def test_berkeleys_identical_rows_split_in_the_baselines_shares(shared_data):
    counts = pd.read_csv(shared_data / "berkeley.csv")
    table = counts.loc[counts.index.repeat(counts["Freq"]), ["Gender", "Dept", "Admit"]].reset_index(
        drop=True
    )
    model = FairAdapter(
        "Gender -> Dept -> Admit; Gender -> Admit", protected="Gender", baseline="Male", outcome="Admit"
    )
    for twins in (model.fit_transform(table), model.transform(table)):
        shares = pd.crosstab(table["Gender"], twins["Dept"], normalize="index")
        assert np.abs(shares.loc["Male"] - shares.loc["Female"]).max() <= 0.02
    assert "Name an id column" in str(model.plan_)
    assert model.set_params(resolving=["Dept"]).fit_transform(table)["Dept"].equals(table["Dept"])


def test_the_census_runs_with_all_its_occupations(shared_data):
    table = pd.read_csv(shared_data / "census.csv.gz", dtype={"industry": str}, keep_default_na=False)
    graph = CausalGraph.from_tiers([["sex", "age"], "education_level", "occupation", "salary"])
    twins = FairAdapter(graph, protected="sex", baseline="male", outcome="salary").fit_transform(table)
    assert table["occupation"].nunique() > 500
    assert set(twins["occupation"]) <= set(table["occupation"])
    before, after = (
        pd.crosstab(part["occupation"], table["sex"], normalize="columns") for part in (table, twins)
    )
    assert (after["male"] - after["female"]).abs().sum() / 2 < 0.05
    assert (before["male"] - before["female"]).abs().sum() / 2 > 0.4


@pytest.mark.parametrize("stranger", [None, "other"])
def test_an_unknown_group_is_counted_or_passed_through(
    staff_adapter, fitted, train, new, as_frame, as_records, stranger
):
    table = new[:20].assign(sex=[stranger] * 3 + new["sex"][3:20].tolist())
    with pytest.raises(
        FairtwinError, match=f'3 rows have a missing group.*{stranger}.*unknown_groups="pass"'
    ):
        fitted.transform(as_frame(table))
    with pytest.raises(FairtwinError, match="1 row has a missing group"):
        fitted.transform_record(as_records(table)[0])
    lenient = staff_adapter(unknown_groups="pass").fit(train)
    assert as_records(lenient.transform(as_frame(table))) == as_records(table[:3]) + as_records(
        fitted.transform(table[3:])
    )
    assert lenient.transform_record(as_records(table)[0]) == as_records(table)[0]


def test_training_rows_without_a_group_are_refused_or_kept(staff_adapter, train):
    table = train.assign(sex=train["sex"].mask(train.index < 7, "?"))
    with pytest.raises(FairtwinError, match="7 rows have a missing group"):
        staff_adapter(missing_codes="?").fit(table)
    model = staff_adapter(missing_codes="?", unknown_groups="pass")
    assert_frame_equal(model.fit_transform(table)[:7], table[:7])
    assert sum(model.group_sizes_.values()) == len(table) - 7


def test_an_intersection_that_training_lacks_is_unknown(train):
    absent = (train["sex"] == "X") & (train["region"] == "west")
    model = FairAdapter("{sex region} -> pay", protected=["sex", "region"], baseline=("M", "north"))
    model.fit(train[~absent])
    with pytest.raises(FairtwinError, match=f"{absent.sum()} rows have a missing group, or one not seen"):
        model.transform(train)
    with pytest.raises(FairtwinError, match="cannot be the target"):
        model.transform(train[~absent], to=("X", "west"))
    with pytest.raises(FairtwinError, match="No row is in the baseline group"):
        model.set_params(baseline=("X", "west")).fit(train[~absent])
    with pytest.raises(FairtwinError, match="no training row has that combination"):
        model.set_params(baseline=("M", "west"), resolving=["sex -> pay"]).fit(train[~absent])


@pytest.mark.parametrize(
    ("groups", "baseline", "message"),
    [
        (np.arange(1000) % 45 + 20, 30, "is continuous.*Band it"),
        (np.linspace(0, 1, 1000), 0, "is continuous.*Band it"),
        (
            ["Male", "male", "Male ", "Female"] * 250,
            "Male",
            "'Male', 'male' differ only in case",
        ),
        ([f"g{number % 201}" for number in range(1000)], "g0", "201 groups, and the limit is 200"),
        (["Male", "Female", "Female", " "] * 250, "Male", "blank in 250 rows"),
        ([None] * 1000, "g0", "whose levels are none"),
    ],
)
def test_unusable_groups_are_refused(adapter, rng, groups, baseline, message):
    with pytest.raises(FairtwinError, match=message):
        adapter("A -> X", baseline=baseline).fit(pd.DataFrame({"A": groups, "X": rng.normal(size=1000)}))


@pytest.mark.parametrize("factor", [1e-200, 0.37, 1e200])
def test_scaling_the_weights_changes_nothing(staff_adapter, train, rng, factor):
    table, weights = train[:1000], rng.lognormal(size=1000)
    first, second = staff_adapter(), staff_adapter()
    twins = first.fit_transform(table.assign(weight=weights), sample_weight="weight").drop(columns="weight")
    assert_frame_equal(second.fit_transform(table, sample_weight=factor * weights), twins, check_exact=True)
    assert_frame_equal(second.summary(table, twins, factor * weights), first.summary(table, twins, weights))
    assert_frame_equal(second.fit_quality(table, factor * weights), first.fit_quality(table, weights))
    assert "weight" not in first.plan_.outside


def test_a_weighted_sample_gives_the_populations_twins(adapter, rng):
    group, (noise, other) = rng.integers(0, 2, 30000), rng.normal(size=(2, 30000))
    population = pd.DataFrame({"A": group, "X": noise + group, "B": other + 0.5 * group > 0})
    chance = np.where((group == 1) & (noise + other > 0), 0.8, 0.2)
    drawn = rng.random(30000) < chance
    errors = []
    for weights in (1 / chance[drawn], None):
        twins = adapter("A -> {X B}").fit(population[drawn], sample_weight=weights).transform(population)
        errors.append(
            (np.abs(twins["X"] - noise)[group == 1].mean(), abs(twins["B"][group == 1].mean() - 0.5))
        )
    assert np.less(errors[0], (0.06, 0.025)).all()
    assert np.greater(errors[1], (0.25, 0.06)).all()


def test_a_group_without_weight_counts_as_empty(adapter, rng):
    table = pd.DataFrame({"A": np.arange(900) % 3, "X": rng.normal(size=900)})
    with pytest.warns(FairtwinWarning, match=r"Small groups, with their rows: 2 \(0\)"):
        adapter("A -> X").fit(table, sample_weight=table["A"] < 2)


def test_rows_of_weight_zero_teach_nothing_and_still_get_twins(adapter, rng):
    group, noise = np.arange(4000) % 2, rng.normal(size=4000)
    weights = np.arange(4000) < 3000
    table = pd.DataFrame({"A": group, "X": noise + group * np.where(weights, 1, 0)})
    twins = adapter("A -> X").fit_transform(table, sample_weight=weights)
    assert (table["X"] - twins["X"])[3001::2].median() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1, -2], "2 of the weights are negative, the first in data row 2"),
        ([1, 1, np.nan, 1], "missing or infinite"),
        ([1, 1], "one weight for each of 4 rows"),
        ([0, 0, 0, 0], "All weights are zero"),
        ([0, 1, 0, 1], "baseline group has weight zero"),
        (list("abcd"), "must all be numbers"),
        ("x", "weight column 'x' is not in the table. Did you mean 'X'"),
    ],
)
def test_bad_weights_are_refused(adapter, weights, message):
    with pytest.raises(FairtwinError, match=message):
        adapter("A -> X").fit(pd.DataFrame({"A": [0, 1, 0, 1], "X": [1, 2, 3, 5]}), sample_weight=weights)
