"""Derived columns and orderings."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairtwinError, FairtwinWarning, load


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    group = np.arange(3000) % 2
    value = np.exp(rng.normal(5 + 0.5 * group, 0.4)).round(2)
    loan = np.minimum(np.exp(rng.normal(5 - 0.5 * group, 0.4)), value).round(2)
    ratio = (loan / value).round(4)
    return pd.DataFrame(
        {"A": group, "value": value, "loan": loan, "ratio": ratio, "Y": rng.normal(5 * ratio)}
    )


def test_a_declared_formula_is_recomputed_and_feeds_its_children(adapter, loans, as_records):
    model = adapter("A -> {value loan}; ratio -> Y", derived={"ratio": "loan / value"}, outcome="Y")
    for twins in (model.fit_transform(loans), model.transform(loans)):
        assert np.abs(twins["ratio"] - twins["loan"] / twins["value"]).max() <= 0.00005001
        assert np.median(np.abs(twins["Y"] - loans["Y"] - 5 * (twins["ratio"] - loans["ratio"]))[1::2]) < 0.25
    assert [model.transform_record(row) for row in as_records(loans[:40])] == as_records(twins[:40])
    assert "ratio (continuous) = loan / value" in str(model.plan_)


@pytest.mark.parametrize("ordering", ["loan <= value", "value >= loan", "0 < loan / value <= 1"])
@pytest.mark.parametrize("resolving", [[], ["loan"], ["value"]])
@pytest.mark.filterwarnings("ignore:In column")
def test_twins_keep_an_ordering_and_change_only_where_they_would_break_it(
    adapter, loans, ordering, resolving
):
    options = {"siblings": "independent", "resolving": resolving}
    free = adapter("A -> {value loan}", **options).fit_transform(loans)
    kept = adapter("A -> {value loan}", orderings=[ordering], **options).fit_transform(loans)
    broken = free["loan"] > free["value"]
    assert broken.sum() > 20
    assert kept[~broken].equals(free[~broken])
    assert (kept["loan"] == kept["value"])[broken].all()
    assert kept[resolving].equals(loans[resolving])


def test_an_ordering_can_cap_a_column_or_use_one_outside_the_graph(adapter, loans):
    table = loans.assign(loan=np.minimum(loans["loan"], 200))
    twins = adapter("A -> loan", orderings=["loan <= value", "loan <= 200"]).fit_transform(table)
    assert (twins["loan"] <= np.minimum(twins["value"], 200)).all()
    assert twins["value"].equals(loans["value"])


def test_only_the_outcome_gives_way_to_an_ordering_that_names_it(adapter, loans):
    model = adapter("A -> {value loan}", outcome="loan", orderings="loan <= value", siblings="independent")
    twins = model.fit(loans).transform(loans)
    assert (twins["loan"] <= twins["value"]).all()
    assert model.transform(loans.drop(columns="loan")).equals(twins.drop(columns="loan"))


def test_inputs_are_limited_where_a_derived_value_would_be_impossible(adapter, rng):
    group, age = np.arange(3000) % 2, rng.integers(18, 26, 3000)
    school = np.minimum(rng.poisson(15 - 5 * group), age - 6)
    table = pd.DataFrame({"A": group, "age": age, "school": school, "work": age - school - 6})
    free = adapter("A -> school").fit_transform(table)
    twins = adapter("A -> school", derived={"work": "age - school - 6"}).fit_transform(table)
    assert (free["school"] > age - 6).any()
    assert (twins["work"] == age - twins["school"] - 6).all()
    assert twins["work"].min() == 0


def test_a_derived_outcome_is_limited_itself_and_moves_no_feature(adapter, loans):
    table = loans.assign(equity=loans["value"] - loans["loan"])
    options = {"derived": {"equity": "value - loan"}, "outcome": "equity", "siblings": "independent"}
    twins = adapter("A -> {loan value}", **options).fit_transform(table)
    assert (twins["value"] < twins["loan"]).any()
    np.testing.assert_allclose(twins["equity"], np.maximum(twins["value"] - twins["loan"], 0), atol=1e-9)


@pytest.mark.parametrize("kind", ["float64", "float32"])
def test_a_sum_is_detected_among_missing_cells(adapter, loans, kind):
    parts = loans[["loan", "value"]].astype(kind).mask(np.arange(6000).reshape(-1, 2) % 37 == 0)
    table = parts.assign(A=loans["A"], whole=parts["loan"] + parts["value"])
    model = adapter("A -> {loan value whole}")
    twins = model.fit_transform(table)
    assert model.plan_.derived == {"whole": "loan + value"}
    np.testing.assert_allclose(twins["whole"], twins["loan"] + twins["value"], rtol=1e-6)


@pytest.mark.parametrize("kind", [int, bool])
def test_indicator_columns_still_sum_to_one(adapter, rng, kind, tmp_path):
    group = np.arange(3000) % 2
    job = np.argmax(rng.gumbel(size=(3000, 4)) + np.outer(group, [1, 0.5, 0, -1]), axis=1)
    table = pd.get_dummies(job, prefix="job", dtype=kind).assign(A=group)
    model = adapter("A -> {job_0 job_1 job_2 job_3}")
    twins = model.fit_transform(table)
    assert twins.dtypes.equals(table.dtypes)
    assert (twins.drop(columns="A").sum(axis=1) == 1).all()
    assert twins.groupby(group).mean().diff().abs().max().max() < 0.03
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").transform(table).equals(model.transform(table))


def test_an_ordering_limits_a_discrete_column_to_a_value_that_occurs(adapter, loans):
    table = loans.assign(waiver=np.where((loans["value"] > 200) & (loans.index % 3 > 0), 200, 0))
    model = adapter("A -> {value waiver}", orderings="waiver <= value", siblings="independent")
    twins = model.fit_transform(table)
    assert set(twins["waiver"]) == {0, 200}
    assert (twins["waiver"] <= twins["value"]).all()


def test_a_small_constant_beside_large_values_is_not_rounded_away(adapter, loans):
    table = loans.assign(value=loans["value"] * 10**4, whole=loans["value"] * 10**4 + 0.25)
    assert adapter("A -> {value whole}").fit(table).plan_.derived == {"whole": "value + 0.25"}


def test_a_near_relation_is_left_to_the_learner(adapter, loans, rng):
    table = loans.assign(whole=loans["loan"] + loans["value"] + rng.normal(0, 0.5, 3000))
    assert adapter("A -> {loan value whole}").fit(table).plan_.derived == {}


def test_a_relation_that_a_resolver_breaks_gets_a_warning(adapter, loans):
    table = loans.assign(whole=loans["loan"] + loans["value"])
    with pytest.warns(FairtwinWarning, match=r"whole = loan \+ value. Twins may break this"):
        twins = adapter("A -> {loan value whole}", resolving="whole").fit_transform(table)
    assert twins["whole"].equals(table["whole"])


def test_a_row_off_its_formula_keeps_its_distance(adapter, loans):
    table = loans.assign(whole=loans["loan"] + loans["value"] + 7 * (loans.index == 1))
    with pytest.warns(FairtwinWarning, match="1 of 3,000 rows break.*row 2"):
        twins = adapter("A -> {loan value}", derived={"whole": "loan + value"}).fit_transform(table)
    assert twins.eval("whole - loan - value")[:4].tolist() == pytest.approx([0, 7, 0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"derived": {"ratio": "value / loan"}},
            "rows break 'ratio = value / loan'.*Correct the declaration",
        ),
        ({"orderings": ["value <= loan"]}, "rows break 'value <= loan'"),
        ({"derived": {"ratio": "A * loan"}}, "needs numbers, but 'A' has levels"),
        ({"derived": {"ratio": "lone / value"}}, "'lone'.*Did you mean 'loan'"),
        ({"derived": ["ratio = loan / value"]}, "derived must be a dict"),
        ({"orderings": ["Y <= value"], "outcome": "Y"}, "would make 'value' depend on the outcome"),
    ],
)
def test_bad_declarations_are_explained(adapter, loans, options, message):
    with pytest.raises(FairtwinError, match=message):
        adapter("A -> {loan value}; Y", **options).fit(loans)
