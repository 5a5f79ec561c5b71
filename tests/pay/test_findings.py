"""What the twins add to the regression."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from fairtwin import FairtwinWarning, pay_study


def test_a_pocket_is_found_where_it_is(pocket):
    first = pocket[1].to_dict()["groups"]["F"]["places"][0]
    assert (first["variable"], first["level"]) == ("unit", "A")
    assert first["twin_gap"]["value"] == approx(10, abs=1.5)


def test_a_loss_at_the_top_shows_at_that_end_of_the_range(staff, study_of):
    table = staff()
    table["base"] *= np.where((table.sex == "F") & (table.grade >= 4), 0.92, 1)
    quarters = [entry["twin_gap"]["value"] for entry in study_of(table).to_dict()["groups"]["F"]["pay_range"]]
    assert quarters[0] == approx(0, abs=1)
    assert quarters[3] > 4


def test_placement_in_lower_grades_is_a_path_of_its_own(staff, study_of):
    table = staff(3000, loss=0.04)
    women, means = study_of(table).to_dict()["groups"]["F"], table.groupby("sex")[["base", "fair"]].mean()
    direct = 100 * (means.fair["F"] - means.base["F"]) / means.base["M"]
    assert sum(women["paths"].values()) == approx(women["mean_gap"])
    assert women["paths"]["direct"] == approx(direct, abs=0.5)
    assert women["paths"]["category"] == approx(women["mean_gap"] - direct, abs=1.5)


@pytest.fixture(scope="module")
def scales():
    """No sex is paid less in any job. But one unit pays more in one grade alone, where most are men."""
    rng = np.random.default_rng(0)
    grade, unit = rng.choice(list("abc"), 1500), rng.choice(list("xy"), 1500)
    rich = (grade == "a") & (unit == "x")
    sex = np.where(rng.random(1500) < np.where(rich, 0.15, 0.6), "F", "M")
    base = 40_000 * np.exp(0.4 * rich + rng.normal(0, 0.02, 1500))
    table = pd.DataFrame({"sex": sex, "grade": grade, "unit": unit, "base": base})
    return pay_study(table, protected="sex", baseline="M", pay="base", category="grade", factors="unit")


def test_the_page_leads_with_the_twins_where_the_regression_misfits(scales):
    women = scales.to_dict()["groups"]["F"]
    assert women["adjusted_gap"]["low"] > 2
    assert women["twin_gap"]["value"] == approx(0, abs=0.5)
    assert "regression" not in str(scales)
    assert "usual regression" in scales.to_html()


def test_a_categorys_gap_is_explained_by_a_factor_that_matters_there_alone(scales):
    category = scales.to_dict()["groups"]["F"]["categories"]["a"]
    assert category["mean_gap"] > 10
    assert category["unexplained_gap"]["value"] == approx(0, abs=1)
    assert sum(category["factors"].values()) == approx(category["mean_gap"], abs=1)


def test_a_categorys_interval_holds_its_own_loss_and_borrows_no_others(staff, study_of):
    held = []
    for seed in range(8):
        table = staff(300, seed=seed)
        table["base"] *= 1 - 0.08 * ((table.sex == "F") & (table.grade == 2))
        for name, one in study_of(table).to_dict()["groups"]["F"]["categories"].items():
            low, high = (one["unexplained_gap"][end] for end in ("low", "high"))
            held += [low < 8 * (name == "2") < high < low + 12] if low is not None else []
    assert np.mean(held) > 0.87


def test_the_opening_denies_no_gap_that_a_category_shows_and_counts_only_mixed_ones(staff, study_of):
    table = staff(600)
    table.loc[:11, ["grade", "sex", "base"]] = [
        [7, sex, pay] for sex, pay in (("M", 80_000), ("F", 64_000)) * 6
    ]
    table.loc[12:19, "grade"] = range(10, 18)
    opening = str(study_of(table, factors=None))
    assert "unexplained gap is in “7” (20.0%)" in opening
    assert "small categories" not in opening


def test_with_no_job_in_common_the_gap_cannot_be_measured(staff, study_of):
    table = staff(300, loss=0.2).assign(grade=lambda t: t.sex + t.grade.astype(str))
    study = study_of(table)
    women = study.to_dict()["groups"]["F"]
    assert (women["twin_gap"]["value"], women["compared_share"]) == (None, 0)
    assert "cannot be measured: no job holds both groups" in str(study)
    assert "rests on the 100.0%" in str(study_of(staff(300)))


def test_each_of_several_groups_has_its_own_evidence(staff, study_of):
    table = staff().assign(race=np.tile(["White", "Black", "Asian"], 400))
    table["base"] *= np.where(table.race == "Black", 0.94, 1)
    study = study_of(table, protected="race", baseline="White")
    assert set(table.race[study.raises()["raise"] > 0]) == {"Black"}
    assert study.to_dict()["groups"]["Black"]["twin_gap"]["value"] == approx(6, abs=0.7)


@pytest.mark.parametrize(("column", "times"), [("base", 100), ("base", 10), ("base", 0.05), ("tenure", 100)])
@pytest.mark.parametrize("sex", "MF")
@pytest.mark.filterwarnings("ignore:For 1 person")
def test_one_mistyped_cell_is_named_and_decides_no_like_for_like_figure(staff, study_of, column, times, sex):
    table = staff(250, loss=0.06)
    row = ((table.sex == sex) & (table.tenure > 5)).idxmax()
    table.loc[row, column] *= times
    with pytest.warns(FairtwinWarning, match=f"Check data row {row + 1}:"):
        study = study_of(table)
    clean = study_of(table.drop(index=row))
    women, others = (one.to_dict()["groups"]["F"] for one in (study, clean))
    means = table.groupby("sex").base.mean()
    assert women["mean_gap"] == approx(100 * (1 - means["F"] / means["M"]))
    assert women["adjusted_gap"] == approx(others["adjusted_gap"], abs=1e-3)
    assert women["twin_gap"]["value"] == approx(others["twin_gap"]["value"], abs=0.05)
    assert study.raises()["raise"].sum() == approx(clean.raises()["raise"].sum(), rel=0.01)
    assert study.raises()["raise"][row] == 0
    if column == "base":
        assert f"Without data row {row + 1}, the mean is {others['mean_gap']:.1f}% lower" in str(study)


def test_last_year_is_read_as_this_year_is(pocket, staff, study_of):
    table, study = pocket
    earlier = study_of(staff(300, seed=2), previous=table)
    for key in ("mean_gap", "quartiles", "adjusted_gap"):
        assert earlier.to_dict()["previous"]["groups"]["F"][key] == study.to_dict()["groups"]["F"][key]
    assert "Last year, %" in earlier.to_html()
