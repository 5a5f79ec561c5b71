"""The plan, the checks of the options, and the ways to look inside an adaptation."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from fairtwin import FairAdapter, FairtwinError, FairtwinWarning


def test_the_plan_says_what_moves_and_why_the_rest_stays(train):
    graph = "{sex age} -> {years hours pay}; years -> grade; {grade hours} -> pay"
    options = {"outcome": "pay", "resolving": ["years", "sex -> pay"], "id_column": "id"}
    table = train[["id", "sex", "age", "years", "grade", "hours", "pay", "note"]]
    plan = FairAdapter(graph, protected="sex", baseline="M", **options).fit(table).plan_
    assert str(plan).splitlines() == [
        "Set to the baseline: sex = M",
        "Adapted, in this order:",
        "  1. hours (continuous) given age, sex",
        "  2. pay (continuous, outcome) given age, grade, hours, sex",
        "Accepted edges: sex -> pay",
        "Kept:",
        "  age (count): it is not a descendant of the protected attribute",
        "  years (count): it is resolving",
        "  grade (ordered): the protected attribute reaches it only through resolving variables",
        "Outside the graph, so untouched and perhaps revealing the group: note",
    ]


@pytest.mark.parametrize(
    ("graph", "options", "groups", "reason"),
    [
        ("X -> A", {}, 2, "no edge in the graph leaves 'A'"),
        ("A -> X", {"resolving": "X"}, 2, "every descendant of 'A' is resolving"),
        ("A -> X", {}, 1, "every row is in the baseline group"),
    ],
)
def test_a_warning_says_why_nothing_adapts(adapter, rng, graph, options, groups, reason):
    table = pd.DataFrame({"A": np.arange(200) % groups, "X": rng.normal(size=200)})
    with pytest.warns(FairtwinWarning, match=f"Nothing will be adapted: {reason}") as caught:
        twins = adapter(graph, **options).fit_transform(table)
    assert twins.equals(table.assign(A=0))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": "sex -> pay -> sex"}, "cycle: pay -> sex -> pay"),
        (
            {"graph": "sex -> {grade pay hour}"},
            "'hour' is in the graph but not in the data. Did you mean 'hours'",
        ),
        ({"graph": "sex -> {grade pay hour hours}"}, "'hour' is in the graph but not.*mark it as latent"),
        ({"baseline": "m"}, "'m' is not a level of 'sex'.*Did you mean 'M'"),
        ({"baseline": None}, "one level for each of 'sex'"),
        ({"baseline": ("M", "north")}, "one level for each of 'sex'"),
        ({"protected": []}, "protected must name"),
        ({"protected": ["sex", "sex"]}, "protected must name"),
        ({"outcome": ["pay"]}, "is not in the graph"),
        ({"siblings": "all"}, "siblings must be one of 'joint', 'independent'"),
        ({"missing": "drop"}, "missing must be one of 'adapt', 'keep'"),
        ({"unknown_groups": True}, "unknown_groups must be one of"),
        ({"nominal_order": "outcome", "outcome": None}, "needs an outcome"),
        ({"nominal_order": "outcome", "graph": "sex -> grade -> job", "outcome": "job"}, "ordered outcome"),
        ({"learner": "forrest"}, "Did you mean 'forest'"),
        ({"learner": {"hour": "linear"}}, "learner names 'hour'.*Did you mean 'hours'"),
        ({"kinds": ["job"]}, "kinds must be a dict"),
        ({"kinds": {"job": "nomnal"}}, "Did you mean 'nominal'"),
        ({"kinds": {"sex": "count"}}, "protected column 'sex' cannot be of kind"),
        ({"missing_codes": [["?"]]}, "missing code must be"),
        ({"id_column": "age"}, "id column 'age' is in the graph"),
        ({"id_column": "ID"}, "Did you mean 'id'"),
        ({"id_column": ["id", "note"]}, "name of one column"),
        ({"id_column": "bonus", "graph": "sex -> grade -> pay"}, "missing cells. Give every row an id"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": -1}, "random_state must be"),
    ],
)
def test_bad_options_are_explained(staff_adapter, train, options, message):
    with pytest.raises(FairtwinError, match=message):
        staff_adapter().set_params(**options).fit(train)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, table: model.transform(table.to_numpy()), "must be a pandas or Polars data frame"),
        (lambda model, table: model.transform(table.drop(columns="age")), "'age' is in the graph but not"),
        (lambda model, table: model.transform(table[[*table, "age"]]), "more than one column named 'age'"),
        (lambda model, table: model.transform(table, to="f"), "target 'f' is not a level.*Did you mean 'F'"),
        (lambda model, table: model.transform(table, draw=0.5), "draw must be a whole number"),
        (lambda model, table: model.transform(table.assign(age="old")), r"missing_codes=\['old'\]"),
        (lambda model, table: model.transform_record(table), "must be a dict"),
        (lambda model, table: model.transform_batches(table), "For one table, call fit or transform"),
        (lambda model, table: model.compare(table, table[:3]), "3 twins for 1,500 rows"),
        (lambda model, table: model.fit(table[:0]), "no rows"),
        (lambda model, table: model.fit(table.drop(columns="pay"), [1, 2]), "one value for each"),
        (lambda model, table: model.fit(table.drop(columns="pay"), "pay"), "one value for each"),
    ],
)
def test_bad_calls_are_explained_and_leave_the_adapter_usable(fitted, new, call, message):
    before = fitted.transform(new)
    with pytest.raises(FairtwinError, match=message):
        call(fitted, new)
    assert fitted.transform(new).equals(before)


@pytest.fixture(scope="module")
def shifted(adapter):
    rng = np.random.default_rng(0)
    group, noise = np.arange(8000) % 2, rng.normal(size=8000)
    job = np.where(rng.random(8000) < 0.7 - 0.4 * group, "a", rng.choice(["b", "c"], 8000))
    table = pd.DataFrame({"A": group, "X": 2 * noise - group, "job": job})
    return adapter("A -> {X job}").fit(table[:4000]), table[4000:], noise[4000:]


def test_quantiles_are_each_rows_noise(shifted, as_frame):
    model, table, noise = shifted
    quantiles = model.quantiles(as_frame(table))
    assert type(quantiles) is type(as_frame(table))
    assert np.abs(np.asarray(quantiles["X"]) - norm.cdf(noise)).mean() < 0.015


def test_fit_quality_gives_the_known_loss_and_notices_a_drift(shifted):
    model, table, _ = shifted
    quality = model.fit_quality(table).set_index(["variable", "group"])
    assert quality["rows"].tolist() == [2000] * 4
    # At its true quantile, a normal variable's pinball loss is its standard deviation times the density.
    best = 2 * norm.pdf(norm.ppf([0.25, 0.5, 0.75])).mean()
    assert quality["pinball"]["X"].tolist() == pytest.approx([best, best], rel=0.05)
    assert quality["pinball"]["job"].isna().all()
    assert quality["uniformity"].max() < 0.05
    drifted = model.fit_quality(table.assign(X=table["X"] + 2 * table["A"]))
    assert drifted["uniformity"][1] == pytest.approx(2 * norm.cdf(0.5) - 1, abs=0.04)


def test_the_summary_measures_gaps_with_weights(shifted, as_frame):
    model, table, _ = shifted
    table, twins = table.assign(weight=1 + 3 * (table["X"] > 0)), model.transform(table)
    found = model.summary(as_frame(table), sample_weight="weight").set_index("column")
    repeated = table.index.repeat(table["weight"])
    for when, rows in (("gap_before", table.loc[repeated]), ("gap_after", twins.loc[repeated])):
        first, second = (rows[table.loc[repeated, "A"] == group] for group in (0, 1))
        shares = first["job"].value_counts(normalize=True) - second["job"].value_counts(normalize=True)
        assert found[when].tolist() == pytest.approx(
            [first["X"].mean() - second["X"].mean(), shares.abs().sum() / 2]
        )
    changed = (twins["job"] != table["job"]).loc[repeated][table.loc[repeated, "A"] == 1]
    assert found["changed"]["job"] == pytest.approx(changed.mean())


@pytest.mark.parametrize("twins_given", [False, True])
def test_compare_puts_people_beside_their_twins(shifted, as_frame, as_records, twins_given):
    model, table, _ = shifted
    twins = model.transform(table)
    expected = table.assign(X_twin=twins["X"], job_twin=twins["job"])[["A", "X", "X_twin", "job", "job_twin"]]
    for people, given in ((as_frame(table), twins), (table, as_frame(twins))):
        found = model.compare(people, given if twins_given else None)
        assert type(found) is type(people)
        assert [list(row.items()) for row in as_records(found)] == [
            list(row.items()) for row in as_records(expected)
        ]
