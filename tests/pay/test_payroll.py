"""Tables as they really come."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairtwinError, FairtwinWarning


def test_people_who_cannot_be_compared_are_counted_and_listed(staff, study_of, as_frame):
    table = staff(100).assign(hours=40.0)
    table.loc[3, "base"], table.loc[4, "base"], table.loc[5, "hours"], table.loc[6, "sex"] = None, 0, 0, None
    with pytest.warns(FairtwinWarning, match="Left out: 4 rows"):
        study = study_of(as_frame(table), hours="hours")
    found = study.to_dict()
    reasons = {3: "no pay", 4: "no pay", 5: "no hours", 6: "no group"}
    assert found["left_out"] == [{"row": n + 1, "id": table.id[n], "reason": r} for n, r in reasons.items()]
    assert found["groups"] == study_of(table.drop(index=list(reasons)), hours="hours").to_dict()["groups"]
    assert type(study.raises()) is type(as_frame(table))
    assert len(study.raises()) == 100
    assert study.person(table.id[5])["reason"] == "Left out: no hours."


def test_a_missing_factor_leaves_nobody_out(staff, study_of):
    table = staff(100)
    table.loc[:4, ["unit", "tenure"]] = None
    with pytest.warns(FairtwinWarning, match="is missing for 5 people"):
        assert study_of(table).to_dict()["rows"]["used"] == 100


@pytest.mark.parametrize("column", ["grade", "tenure"])
def test_blanks_do_not_pass_for_a_shortfall(study_of, column):
    rng = np.random.default_rng(0)
    women = rng.random(3000) < 0.5
    grade, tenure = np.rint(rng.normal(3 - women, 1.2)).clip(0, 6), rng.gamma(3, 3 - women).round(1)
    base = (3e4 * np.exp(0.15 * grade + 0.01 * tenure + rng.normal(0, 0.05, 3000))).round()
    table = pd.DataFrame({"sex": np.where(women, "F", "M"), "grade": grade, "tenure": tenure, "base": base})
    table.loc[blank := rng.random(3000) < 0.3, column] = None
    with pytest.warns(FairtwinWarning, match="no twin and no raise"):
        study = study_of(table, factors="tenure", id_column=None)
    found = study.to_dict()
    assert found["raises"]["cost"] == 0
    assert found["groups"]["F"]["adjusted_gap"]["low"] < 0 < found["groups"]["F"]["adjusted_gap"]["high"]
    assert study.raises()["reason"].str.contains("a factor is empty").tolist() == blank.tolist()


def test_factors_that_nobody_has_in_full_are_refused(staff, study_of, no_fitting):
    table = staff(100)
    table.loc[:49, "unit"], table.loc[50:, "tenure"] = None, None
    with pytest.raises(FairtwinError, match="nobody to compare"):
        study_of(table)


def test_without_any_ground_the_plain_gap_gives_no_raise_and_no_case(staff, study_of):
    table = staff(400)
    table.loc[table.sex == "F", "base"] *= 0.8
    table.loc[0, "base"] /= 3
    study = study_of(table, category=None, factors=None)
    assert study.to_dict()["groups"]["F"]["mean_gap"] > 15
    assert study.to_dict()["raises"]["cost"] == 0
    assert study.cases().empty
    assert "no category or factor was given" in study.to_html()


def test_a_date_can_be_a_factor(staff, study_of):
    table = staff(200)
    table["hired"] = pd.Timestamp("2026-01-01") - pd.to_timedelta(table.tenure * 360, "D").dt.round("D")
    by_date, by_years = study_of(table, factors="hired"), study_of(table, factors="tenure")
    offer = by_date.offer({"grade": 3, "hired": pd.Timestamp("2026-01-01")})
    assert offer["value"] == pytest.approx(by_years.offer({"grade": 3, "tenure": 0})["value"])


@pytest.mark.parametrize("hourly", [5, 50, 95])
def test_hourly_beside_yearly_pay_is_refused(staff, study_of, hourly, no_fitting):
    table = staff(100)
    table.loc[: hourly - 1, "base"] /= 2080
    with pytest.raises(FairtwinError, match="seems to mix hourly and yearly"):
        study_of(table)


@pytest.mark.filterwarnings("ignore:Check data row 1")
def test_one_hourly_rate_among_many_salaries_gets_a_warning(staff, study_of):
    table = staff(200)
    table.loc[0, "base"] = 25
    with pytest.warns(FairtwinWarning, match="For 1 person.*hourly, monthly and yearly"):
        study_of(table)


def test_full_time_pay_beside_an_fte_is_refused(staff, study_of, no_fitting):
    with pytest.raises(FairtwinError, match=r"already an hourly rate or full-time pay.*Leave out fte"):
        study_of(staff(200).assign(fte=np.tile([1, 1, 1, 0.5], 50)), fte="fte")


def test_part_timers_in_the_best_paid_grade_are_no_mistake(staff, study_of):
    table = staff(200).assign(fte=lambda t: np.where(t.grade == 5, 0.8, 1), base=lambda t: t.base * t.fte)
    assert study_of(table, fte="fte").to_dict()["notes"] == []


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("fte", 0.01, "'fte' is 0.01 in data row 8"),
        ("fte", 100, "'fte' is 100 in data row 8"),
        ("fte", -1, "'fte' is negative in data row 8"),
        ("base", -50_000, "'base' is negative in data row 8"),
        ("unit", "a ", "the level 'a ' beside 'A'|the level 'A' beside 'a '"),
    ],
)
def test_a_cell_that_cannot_be_right_is_refused(staff, study_of, no_fitting, column, cell, message):
    table = staff(200).assign(fte=1.0)
    table.loc[7, column] = cell
    with pytest.raises(FairtwinError, match=message):
        study_of(table, fte="fte", category="unit", factors=None)


@pytest.mark.parametrize("again", [slice(None), slice(40, 70)])
@pytest.mark.parametrize("order", [None, "base"])
def test_rows_that_were_pasted_in_twice_are_refused(staff, study_of, no_fitting, again, order):
    table = staff(200).drop(columns="id")
    table = pd.concat([table, table[again]])
    with pytest.raises(FairtwinError, match="pasted in twice"):
        study_of(table.sort_values(order) if order and not again.stop else table, id_column=None)


def test_a_level_called_missing_stays_apart_from_the_blanks(staff, study_of):
    table = staff(200).assign(grade=np.tile(["(missing)", None, "a", "b"], 50))
    with pytest.warns(FairtwinWarning, match="is missing for 50 people"):
        found = study_of(table).to_dict()["groups"]["F"]["categories"]
    assert [entry["rows"] + entry["baseline_rows"] for entry in found.values()] == [50] * 4


def test_one_long_title_takes_no_memory_for_each_row(staff, study_of):
    table = staff(400).astype({"grade": str})
    table.loc[0, "grade"] = "x" * 100_000
    study_of(table.head(100))
    tracemalloc.start()
    study_of(table).raises()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # As text of one width, the grades alone would take 160 MB.


def test_a_tiny_group_has_figures_but_no_raises(staff, study_of):
    table = staff(200, loss=0.1)
    table.loc[:5, "sex"] = "X"
    with pytest.warns(FairtwinWarning, match="No twins for X"):
        study = study_of(table)
    assert study.to_dict()["groups"]["X"]["mean_gap"] is not None
    assert set(table.sex[study.raises()["raise"] > 0]) == {"F"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"pay": "Base"}, "Column 'Base' is not in the table.*Did you mean 'base'"),
        ({}, {"baseline": "Male"}, "The baseline 'Male' is not among the groups"),
        ({}, {"variable_pay": "base"}, "'base' is named twice"),
        ({}, {"hide_below": 0}, "hide_below must be"),
        ({}, {"previous": pd.DataFrame({"sex": ["M"]})}, "In last year's table: Column 'base'"),
        ({"sex": "M"}, {}, "A gap needs two groups"),
        ({"id": 7}, {}, "The id '7' is in data row 1 and data row 2"),
        ({"base": np.inf}, {}, "infinite in data row 1"),
        ({"base": "a lot"}, {}, "'base'.*'a lot'"),
    ],
)
def test_a_mistake_is_named_before_any_fit(staff, study_of, no_fitting, change, options, message):
    with pytest.raises(FairtwinError, match=message):
        study_of(staff(50).assign(**change), **options)
