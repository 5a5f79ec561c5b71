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


def test_the_regressions_misfit_is_named_as_the_difference(scales):
    women = scales.to_dict()["groups"]["F"]
    assert women["adjusted_gap"]["low"] > 2
    assert women["twin_gap"]["value"] == approx(0, abs=0.5)
    assert women["difference"]["formula"] == approx(women["adjusted_gap"]["value"], abs=0.5)
    assert "even if everybody were paid as their twin" in scales.to_html()


def test_a_categorys_gap_is_explained_by_a_factor_that_matters_there_alone(scales):
    category = scales.to_dict()["groups"]["F"]["categories"]["a"]
    assert category["mean_gap"] > 10
    assert category["unexplained"] == approx(0, abs=1)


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
