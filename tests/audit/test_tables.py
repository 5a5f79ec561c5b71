"""The audit on tables as they come: any library, any groups, any outcome."""

import json

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter, FairtwinError, audit, explain

pytestmark = pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")


def figures(report):
    return {key: value for key, value in report.to_dict().items() if key != "record"}


def by(key, entries):
    return {entry[key]: entry for entry in entries}


def score(rows):
    return np.asarray(rows["w"], dtype=float)


@pytest.fixture(scope="module")
def plain_report(linear):
    return audit(*linear(400), model=score, favourable="high")


def test_every_frame_library_gives_the_same_report(linear, plain_report, as_frame):
    adapter, table = linear(400)
    report = audit(adapter, as_frame(table), model=score, favourable="high")
    assert report.to_dict() == plain_report.to_dict()
    assert type(report.twins()) is type(as_frame(table))


def test_an_unfitted_adapter_is_copied_and_gives_out_of_sample_twins(linear):
    adapter, table = linear(400)
    twins = audit(adapter, table).twins(outcome=True)
    assert not hasattr(adapter, "plan_")
    pd.testing.assert_frame_equal(twins, adapter.fit_transform(table))


def test_a_fitted_adapter_is_used_as_it_is(linear):
    adapter, table = linear(800)
    report = audit(adapter.fit(table[:500]), table[500:])
    pd.testing.assert_frame_equal(report.twins(outcome=True), adapter.transform(table[500:]))
    assert not report.to_dict()["record"]["fitted_on_this_table"]


def test_weights_count_in_every_figure_and_their_scale_does_not(linear):
    adapter, table = linear(400)
    weights = np.where(table["w"] > 1, 3.0, 1.0)
    once, scaled = (
        figures(
            audit(adapter, table, model=score, favourable="high", threshold=1, sample_weight=weights * factor)
        )
        for factor in (1, 1234.5)
    )
    assert once == scaled
    women = (table["a"] == "f").to_numpy()
    repeated = table[women].loc[lambda rows: rows.index.repeat(weights[women].astype(int))]
    assert once["outcome"]["others_mean"] == pytest.approx(repeated["y"].mean())
    assert once["pay"]["others_median"] == pytest.approx(repeated["y"].median())
    assert once["model"]["groups"][1]["selection_rate"]["value"] == pytest.approx((repeated["w"] >= 1).mean())
    assert by("variable", once["distributions"])["w"]["groups"][1]["before"]["mean"] == pytest.approx(
        repeated["w"].mean()
    )
    assert once["groups"][1]["share"] == pytest.approx(len(repeated) / weights.sum())


def test_missing_cells_and_unknown_groups_are_counted(linear):
    adapter, table = linear(500, unknown_groups="pass")
    table.loc[:6, "a"], table.loc[10:29, "y"], table.loc[50:120, "w"], table.loc[100:150, "z"] = (
        None,
        *[np.nan] * 3,
    )
    report = audit(adapter, table)
    results = report.to_dict()
    assert (results["rows"]["unknown_group"], results["outcome"]["missing_rows"]) == (7, 20)
    means = table.groupby("a")["y"].mean()
    assert results["outcome"]["parts"]["total"]["value"] == pytest.approx(means["m"] - means["f"])
    women = by("variable", results["distributions"])["w"]["groups"][1]
    assert women["before"]["missing"] == pytest.approx(table.loc[table["a"] == "f", "w"].isna().mean())
    assert "7 rows with a missing or unknown group" in report.to_html()


def test_tiny_intersections_are_listed_and_marked(linear):
    adapter, table = linear(
        600, graph="{a b} -> w; {a b z w} -> y", protected=["a", "b"], baseline=("m", "x")
    )
    table["b"] = np.where(table.index % 2, "x", "u")
    table.loc[table.index[table["a"] == "f"][:1], "b"] = "rare"
    report = audit(adapter, table, model=score, favourable="high", reference=["m", "x"])
    results = report.to_dict()
    assert results["trust"]["small_groups"] == [{"group": "f / rare", "rows": 1, "people": 1, "small": True}]
    for section in (results, results["outcome"], results["model"], results["pay"], *results["distributions"]):
        assert by("group", section["groups"])["f / rare"]["small"]
    assert by("group", results["distributions"][0]["groups"])["f / rare"]["before"] is None
    margin = by("variable", results["model"]["margins"])["a"]
    rates = (table["w"] > table["w"].median()).groupby(table["a"]).mean()
    assert by("group", margin["groups"])["f"]["impact_ratio"]["value"] == pytest.approx(
        rates["f"] / rates["m"]
    )
    assert 'f / rare <span class="mark">small</span>' in report.to_html()


def test_a_group_absent_from_the_audited_rows_is_still_listed(linear):
    adapter, table = linear(600)
    table.loc[:99, "a"] = "other"
    report = audit(adapter.fit(table), table[100:], model=score, favourable="high")
    assert by("group", report.to_dict()["model"]["groups"])["other"]["selection_rate"]["value"] is None
    assert "no rows for “other”" in report.to_html()


@pytest.mark.parametrize(
    ("labels", "favourable", "meant"),
    [
        (["no", "yes"], None, "yes"),
        (["approved", "denied"], "approved", "approved"),
        ([0, 1], "0", 0),
        ([0, 1], "low", 0),
        ([False, True], "true", True),
        (["c", "a", "b"], "a", "a"),
    ],
)
def test_an_outcome_with_levels_is_measured_at_the_favourable_one(linear, labels, favourable, meant):
    adapter, table = linear(300)
    table["y"] = np.array(labels)[pd.qcut(table["y"], len(labels), labels=False)]
    results = audit(adapter, table, favourable=favourable).to_dict()
    shares = (table["y"] == meant).groupby(table["a"]).mean()
    assert results["outcome"]["gap"]["value"] == pytest.approx(shares["m"] - shares["f"])
    assert results["headline"]["gap"] == pytest.approx(abs(shares["m"] - shares["f"]))
    assert results["pay"] is None


def test_what_is_declared_or_missing_is_counted(linear):
    adapter, table = linear(
        600,
        graph="{a b} -> w; {a b z w} -> y",
        protected=["a", "b"],
        baseline=("m", "x"),
        unknown_groups="pass",
    )
    table["b"] = pd.Categorical(np.where(table.index % 2, "x", "u"), ["x", "u", "declared"])
    table.loc[:49, "b"], table.loc[100:119, "y"] = np.nan, np.nan
    report = audit(adapter, table, model=score, favourable="high")
    results = report.to_dict()
    margins = by("variable", results["model"]["margins"])
    assert by("group", margins["a"]["groups"])["f"]["rows"] == (table["a"] == "f").sum()
    assert (margins["a"]["unknown"], margins["b"]["unknown"]) == (0, 50)
    assert by("group", results["groups"])["f / declared"]["rows"] == 0
    assert {one["column"]: one["rows"] for one in results["trust"]["missing"]} == table.isna().sum().to_dict()
    assert "leaves out 20 rows with no y" in str(report)
    assert "f / declared" in report.to_html()


def test_a_share_among_a_handful_has_a_possible_interval(linear):
    adapter, table = linear(300)
    table["y"] = table["y"] > 2
    table.loc[:1, ["a", "y"]] = [["two", True], ["two", False]]
    groups = audit(adapter, table).to_dict()["outcome"]["groups"]
    assert -1 <= groups[-1]["gap"]["low"] < groups[-1]["gap"]["high"] <= 1


def test_no_outcome_is_needed(linear):
    adapter, table = linear(300, graph="a -> w", outcome=None)
    report = audit(adapter, table)
    assert report.to_dict()["outcome"] is report.to_dict()["headline"]["gap"] is None
    assert 'id="outcome"' not in report.to_html()


def test_dates_heaps_and_many_levels_are_banded(linear):
    adapter, table = linear(600, graph="a -> {day heap job}; {day heap job constant} -> y")
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((table["w"] * 30).round(), unit="D")
    table["heap"], table["constant"] = np.maximum(table["w"].round(1) - 1, 0), 1
    table["job"], table["tags"] = (
        "j" + (table.index % 20).astype(str),
        [["x", n % 3 * "y"] for n in range(600)],
    )
    report = audit(adapter, table)
    entries = by("variable", report.to_dict()["distributions"])
    assert entries["day"]["bands"][0].startswith("≤ 20")
    assert (entries["heap"]["bands"][0], entries["job"]["bands"][-1]) == ("0", "(all others)")
    women = table[table["a"] == "f"]
    assert entries["heap"]["groups"][1]["before"]["shares"][0] == pytest.approx((women["heap"] == 0).mean())
    assert sum(entries["job"]["groups"][1]["after"]["shares"]) == pytest.approx(1)
    changed = report.twins()["job"][women.index] != women["job"]
    assert entries["job"]["changed"] == pytest.approx(changed.mean())


def test_there_is_no_remedy_without_the_other_sides_pay(pay):
    table = pay.table.assign(salary=pay.table["salary"].where(pay.table["sex"] == "Male"))
    report = audit(pay.adapter().fit(pay.table), table)
    assert report.to_dict()["pay"] is None
    assert "cost" not in str(report)


def test_a_derived_column_is_part_of_the_graph(pay):
    adapter = pay.adapter(derived={"start": "age - tenure"})
    table = pay.table.assign(start=pay.table["age"] - pay.table["tenure"])
    report = audit(adapter, table)
    results = report.to_dict()
    assert ["tenure", "start"] in results["graph"]["edges"]
    assert by("variable", results["graph"]["variables"])["start"]["formula"] == "age - tenure"
    assert (results["outcome"]["background"], results["trust"]["outside"]) == (["age"], [])
    change = report.twins()["start"] - table["start"]
    steps = explain(adapter, table, row=change.abs().argmax(), model=lambda rows: rows["start"])
    assert steps["change"].sum() == pytest.approx(change[change.abs().argmax()])
    assert steps["change"].sum() != 0


def test_a_small_group_does_not_hide_a_large_one_in_the_opening(linear):
    adapter, table = linear(600)
    table.loc[table.index[table["a"] == "f"][:12], ["a", "w"]] = "few", -5.0
    opening = str(audit(adapter, table, model=score, favourable="high", threshold=1))
    rates = (table["w"] >= 1).groupby(table["a"]).mean()
    assert "“few” (only 12 people)" in opening
    assert f"“f” at {rates['f'] / rates['m']:.2f}" in opening
    table.loc[table["a"] == "few", "w"] = 5.0
    model = audit(adapter, table, model=score, favourable="high", threshold=1).to_dict()["model"]
    assert model["reference"] == "few"


def test_tradeoffs_rise_with_the_resolving_set(linear):
    sets = audit(*linear(2000), tradeoffs=True).to_dict()["tradeoffs"]["sets"]
    assert [(entry["resolving"], entry["current"]) for entry in sets] == [([], True), (["w"], False)]
    assert [entry["parity_gap"] for entry in sets] == pytest.approx([0.5, 2.5], abs=0.5)  # On 500 rows.
    assert sets[0]["accuracy"] < sets[1]["accuracy"]
    assert [entry["best_for"] for entry in sets] == [["parity_gap"], []]
    assert [entry["unbeaten"] for entry in sets] == [["parity_gap"]] * 2


def test_rows_appear_only_when_asked_for(linear):
    adapter, table = linear(300)
    table["id"] = "person-" + table["id"].astype(str)
    table["name"] = "name-" + table["id"]
    silent, asked = audit(adapter, table), audit(adapter, table, people=2)
    assert "person-" not in silent.to_json() + silent.to_html()
    change = (asked.twins(outcome=True)["y"] - table["y"]).abs()
    assert [row["id"] for row in asked.to_dict()["people"]["rows"]] == list(
        table["id"][change.nlargest(2).index]
    )


def test_json_is_strict_and_the_record_tells_tables_apart(linear, plain_report, tmp_path):
    assert plain_report.to_json(tmp_path / "audit.json") is None
    assert (
        json.loads((tmp_path / "audit.json").read_text(), parse_constant=pytest.fail)
        == plain_report.to_dict()
    )
    adapter, table = linear(400)
    table.loc[5, "z"] += 1e-9
    record = audit(adapter, table).to_dict()["record"]
    assert record["data_sha256"] != plain_report.to_dict()["record"]["data_sha256"]
    assert (record["random_state"], record["adapter"]["baseline"]) == (0, "m")


def test_a_failed_write_leaves_the_old_file(plain_report, tmp_path, monkeypatch):
    def fill_the_disk(path, text, **options):
        path.write_bytes(text[:10].encode())
        raise OSError("No space left on device")

    (tmp_path / "report").write_text("old")
    monkeypatch.setattr(type(tmp_path), "write_text", fill_the_disk)
    for write in (plain_report.to_html, plain_report.to_json):
        with pytest.raises(OSError, match="No space"):
            write(tmp_path / "report")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "id"}, "Choose a column that people share"),
        ({"unit": "zz"}, "Did you mean 'z'"),
        ({"favourable": "hihg"}, "Did you mean 'high'"),
        ({"threshold": 1}, "means nothing without model or scores"),
        ({"model": score, "threshold": np.nan}, "finite number"),
        ({"model": score, "scores": "w"}, "not both"),
        ({"model": score, "reference": "x"}, "not among the table's groups"),
        ({"model": 3}, "predict method"),
        ({"tradeoffs": ["w"]}, "list of at most"),
        ({"tradeoffs": [["ww"]]}, "Did you mean 'w'"),
        ({"favourable": [1, 2]}, "one level"),
        ({"cluster": "zz"}, "Did you mean 'z'"),
        ({"cluster": "a"}, "too few for an interval"),
        ({"cost": "yes"}, "true or false"),
        ({"compare": "a -> y"}, "list of up to 4"),
        ({"compare": ["a -> ww -> y"]}, "'Graph 2' cannot be compared.*Did you mean 'w'"),
        ({"people": -1}, "whole number of at least 0"),
        ({"sample_weight": -np.ones(200)}, "negative"),
    ],
)
def test_bad_options_are_refused(linear, no_fitting, options, message):
    with pytest.raises(FairtwinError, match=message):
        audit(*linear(200), **options)


def test_there_must_be_something_to_compare(linear):
    adapter, table = linear(200)
    with pytest.raises(FairtwinError, match="no rows"):
        audit(adapter, table[:0])
    with pytest.raises(FairtwinError, match="people, not twins"):
        audit(adapter, adapter.fit_transform(table))
    with pytest.raises(FairtwinError, match="must be a FairAdapter"):
        audit(FairAdapter, table)


@pytest.mark.parametrize(
    ("start", "unit"), [(pd.Timestamp("2020-01-01"), "days"), (pd.Timedelta(days=9), "hours")]
)
def test_gaps_in_time_are_given_in_days_or_hours(linear, start, unit):
    adapter, table = linear(600)
    counts = (table["y"] * 10).round()
    report = audit(adapter, table.assign(y=start + pd.to_timedelta(counts, unit)))
    outcome, expected = (
        report.to_dict()["outcome"],
        counts[table["a"] == "m"].mean() - counts[table["a"] == "f"].mean(),
    )
    assert (outcome["time_unit"], outcome["gap"]["value"]) == (unit, pytest.approx(expected))
    assert by("variable", report.to_dict()["distributions"])["y"]["gap"] == pytest.approx(expected)
    assert f" {unit} (95% interval" in str(report)
    assert f"mean of y, in {unit}" in report.to_html()


def test_an_outcome_of_amounts_kept_as_text_is_refused(linear):
    adapter, table = linear(600)
    with pytest.raises(FairtwinError, match="unordered levels, like '\\$"):
        audit(adapter, table.assign(y=(table["y"] * 10).map("${:.0f}".format)))
