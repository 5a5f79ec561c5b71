import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from fairtwin import pay_study

FORMULA = "np.log(base) ~ C(sex, Treatment('M')) + C(grade) + C(unit) + tenure"


@pytest.fixture(scope="module")
def three(staff, study_of):
    """Three groups, the study's figures, and statsmodels' fit."""
    table = staff(500, loss=0.05)
    table.loc[table.index % 7 == 0, "sex"] = "X"
    fit = pytest.importorskip("statsmodels.formula.api").ols(FORMULA, table).fit(cov_type="HC3", use_t=True)
    return table, study_of(table).to_dict()["groups"], fit


@pytest.mark.parametrize("group", ["F", "X"])
def test_the_adjusted_gap_and_its_interval_are_statsmodels(three, group):
    _, groups, fit = three
    term = f"C(sex, Treatment('M'))[T.{group}]"
    low, high = fit.conf_int().loc[term]
    logs = {"value": fit.params[term] - fit.bse[term] ** 2 / 2, "low": high, "high": low}
    assert groups[group]["adjusted_gap"] == approx({key: -100 * np.expm1(x) for key, x in logs.items()})


def test_the_split_by_factor_is_statsmodels_coefficients_times_the_differences(three):
    table, groups, fit = three
    design, split = fit.model.exog, groups["F"]["split"]
    parts = 100 * fit.params * (design[table.sex == "M"].mean(0) - design[table.sex == "F"].mean(0))
    found = {part["variables"][0]: part["part"] for part in split["factors"]}
    assert found == approx({name: parts.filter(like=name).sum() for name in ("grade", "unit", "tenure")})
    assert split["unexplained"] == approx(parts.filter(like="sex").sum())
    assert split["gap"] == approx(parts.sum())


def test_factors_that_repeat_each_other_share_one_part(staff, study_of):
    table = staff(300, loss=0.05).assign(site=lambda t: t.unit.map(dict(zip("ABCD", "nnss", strict=True))))
    plain, doubled = (
        study_of(table, factors=f).to_dict()["groups"]["F"] for f in (["unit"], ["unit", "site"])
    )
    assert doubled["adjusted_gap"] == approx(plain["adjusted_gap"])
    part = approx(plain["split"]["factors"][1]["part"])
    assert doubled["split"]["factors"][1] == {"variables": ["unit", "site"], "part": part}


def test_there_is_no_adjusted_gap_when_the_factors_reveal_the_group(staff):
    table = staff(200).assign(job=lambda t: t.sex.map({"F": "nurse", "M": "porter"}))
    study = pay_study(table, protected="sex", baseline="M", pay="base", category="job")
    assert study.to_dict()["groups"]["F"]["adjusted_gap"]["value"] is None
    assert "it has no answer" in study.to_html()
    assert not study.raises()["raise"].any()


def test_a_categorys_gap_is_explained_by_a_factor_that_causes_it(staff, study_of):
    table = staff(600).assign(tenure=lambda t: t.tenure + 10 * (t.sex == "M"))
    table["base"] = 1000 * table.grade * np.exp(0.01 * table.tenure)
    for entry in study_of(table).to_dict()["groups"]["F"]["categories"].values():
        assert entry["flagged"]
        assert entry["explained"] == approx(entry["mean_gap"], abs=0.1)
        assert entry["factors"]["tenure"] == approx(entry["mean_gap"], abs=0.2)
