"""Tables as they really come."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairtwinError, FairtwinWarning

pytestmark = pytest.mark.usefixtures("few_refits")


def test_people_who_cannot_be_compared_are_counted_and_listed(staff, study_of, as_frame):
    table = staff(100).assign(hours=40.0)
    table.loc[3, "base"], table.loc[4, "base"], table.loc[5, "hours"], table.loc[6, "sex"] = None, 0, 0, None
    with pytest.warns(FairtwinWarning, match="Left out of every figure: 4 people"):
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


def test_one_hourly_rate_among_many_salaries_gets_a_warning(staff, study_of):
    table = staff(200)
    table.loc[0, "base"] = 25
    with pytest.warns(FairtwinWarning, match="For 1 person.*hourly, monthly and yearly"):
        study_of(table)


def test_full_time_pay_beside_an_fte_gets_a_warning(staff, study_of):
    with pytest.warns(FairtwinWarning, match="already an hourly rate or full-time pay"):
        study_of(staff(200).assign(fte=np.tile([1, 1, 1, 0.5], 50)), fte="fte")


def test_a_tiny_group_has_figures_but_no_raises(staff, study_of):
    table = staff(200, loss=0.1)
    table.loc[:5, "sex"] = "X"
    with pytest.warns(FairtwinWarning, match="No twins and no raises for X"):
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
        ({"id": 7}, {}, "The id '7' is in data rows 1 and 2"),
        ({"base": np.inf}, {}, "infinite in data row 1"),
        ({"base": "a lot"}, {}, "'base'.*'a lot'"),
    ],
)
def test_a_mistake_is_named_before_any_fit(staff, study_of, no_fitting, change, options, message):
    with pytest.raises(FairtwinError, match=message):
        study_of(staff(50).assign(**change), **options)
