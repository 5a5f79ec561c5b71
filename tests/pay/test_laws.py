"""One untidy export, and each law's figures worked out from it in plain pandas."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from fairtwin import FairtwinError, FairtwinWarning, pay_study

pytestmark = pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
MONEY = ["salary", "car", "overtime", "bonus"]


def people_of(export, full_time=1950):
    """One row for each person, in euros and hours."""
    rows = export[export.id != "Total"].copy()
    money = [name for name in (*MONEY, "april_bonus") if name in rows]
    rows[money] = rows[money].fillna(0).mul(rows.currency.map({"EUR": 1, "PLN": 0.23}), axis=0)
    rows["hours"] = rows.hours.fillna(rows.fte * full_time * rows.months / 12)
    same = dict.fromkeys(["sex", "company", "grade", "months", "on_leave"], "first")
    return rows.groupby("id").agg(dict.fromkeys([*money, "hours"], "sum") | same)


def gap(people, pay, centre="mean"):
    levels = pay.groupby(people.sex).agg(centre)
    return 100 * (levels["Male"] - levels["Female"]) / levels["Male"]


def women_by_quarter(people, pay):
    """Everybody counts four times, so that the quarters are equal. Nobody is tied."""
    ranked = np.repeat((people.sex == "Female")[pay.sort_values().index].to_numpy(), 4)
    return 100 * ranked.reshape(4, -1).mean(axis=1)


def scopes(found, people):
    yield found["groups"], people
    for company, own in people.groupby("company"):
        yield found["entities"][company]["groups"], own


def test_the_eus_figures(export, european):
    for groups, people in scopes(european.to_dict(), people_of(export)):
        women, paid, extra = groups["Female"], people[MONEY].sum(axis=1), people[MONEY[1:]].sum(axis=1)
        for span, scale in (("annual", 12 / people.months), ("hourly", 1 / people.hours)):
            kinds = {
                "": paid * scale,
                "basic_": people.salary * scale,
                "variable_": (extra * scale)[extra > 0],
            }
            for kind, pay in kinds.items():
                for centre in ("mean", "median"):
                    assert women[span][f"{kind}{centre}_gap"] == approx(gap(people, pay, centre))
                    assert women[span][kind + centre] == approx(pay[people.sex == "Female"].agg(centre))
                for (sex, grade), level in pay.groupby([people.sex, people.grade]).mean().items():
                    assert groups[sex]["categories"][grade][span][f"{kind}mean"] == approx(level)
        assert women["mean_gap"] == women["hourly"]["mean_gap"]
        assert women["receiving"] == approx(100 * (extra > 0)[people.sex == "Female"].mean())
        assert women["quartiles"] == approx(women_by_quarter(people, paid / people.hours))
        senior = people[people.grade == "Senior"]
        assert women["categories"]["Senior"]["mean_gap"] == approx(gap(senior, paid / people.hours))


@pytest.fixture(scope="module")
def british(export, roles):
    """April's pay beside the year's bonus. Some had that bonus in April, and some on leave have no pay."""
    table = export.assign(months=12, april_bonus=export.bonus.where(export.index % 3 == 0))
    table[[*MONEY[:3], "hours"]] = export[[*MONEY[:3], "hours"]].div(export.months.fillna(12), axis=0)
    table.loc[(table.on_leave == "yes") & (table.index % 2 == 0), ["salary", "hours", "fte"]] = 0
    changes = {"law": "uk", "period": "month", "period_bonus": {"april_bonus": 12}, "full_time_hours": 162.5}
    return table, pay_study(table, **roles | changes)


def test_the_uks_figures(british):
    table, study = british
    for groups, people in scopes(study.to_dict(), people_of(table, 162.5)):
        full_pay, bonus = people[people.on_leave == "no"], people.bonus[people.bonus > 0]
        hourly = (full_pay.salary + full_pay.car + full_pay.april_bonus * 30.44 / 365.25) / full_pay.hours
        for centre in ("mean", "median"):
            assert groups["Female"][f"{centre}_gap"] == approx(gap(people, hourly, centre))
            assert groups["Female"][f"bonus_{centre}_gap"] == approx(gap(people, bonus, centre))
        for sex, share in (people.bonus > 0).groupby(people.sex).mean().items():
            assert groups[sex]["receiving"] == approx(100 * share)
        assert groups["Female"]["quartiles"] == approx(women_by_quarter(full_pay, hourly))


def test_the_uks_form_has_one_decimal_and_quarters_that_make_a_hundred(british, tables_of):
    rows = [row for row in tables_of(british[1].to_html()) if "Asked for by" in row]
    regulations = [int(row["Asked for by"].split()[1]) for row in rows]
    assert regulations == [13] * 8 + [8, 9, 12, 12, 10, 11]
    assert np.reshape([float(row["%"]) for row in rows[:8]], (4, 2)).sum(axis=1) == approx(100, abs=1e-9)
    assert rows[1]["%"] == f"{british[1].to_dict()['groups']['Female']['quartiles'][3]:.1f}"


def test_a_figure_is_labelled_only_with_the_law_that_it_follows(european, british, pocket):
    pages = [study.to_html() for study in (european, british[1], pocket[1])]
    assert [("Article" in page, "Regulation" in page) for page in pages] == [
        (True, False),
        (False, True),
        (False, False),
    ]


@pytest.mark.parametrize(("men", "women"), [("Mann", "Frau"), ("H", "M"), ("m", "w")])
@pytest.mark.parametrize("law", ["eu", "uk"])
def test_a_law_divides_by_mens_pay_whatever_the_baseline(men, women, law):
    table = pd.DataFrame({"sex": [men, women], "pay": [100, 80]})
    with pytest.warns(FairtwinWarning, match="divides by men’s pay"):
        study = pay_study(table, protected="sex", baseline=women, pay="pay", law=law)
    assert study.to_dict()["groups"][women]["mean_gap"] == approx(20)


def test_the_uks_quarters_are_of_men_and_women_alone():
    table = pd.DataFrame({"sex": list("MFMFX"), "pay": [4, 3, 2, 1, 9]})
    found = pay_study(table, protected="sex", baseline="M", pay="pay", law="uk").to_dict()
    assert found["groups"]["F"]["quartiles"] == [100, 0, 100, 0]
    assert found["left_out"][0]["reason"] == "neither man nor woman"


def test_a_months_pay_and_a_years_bonus_make_one_annual_level():
    table = pd.DataFrame(
        {"sex": ["M", "F"], "pay": [3000, 2000], "bonus": [4000, 500], "hours": 160, "months": [12, 6]}
    )
    options = {name: name for name in ("pay", "bonus", "hours", "months")} | {
        "protected": "sex",
        "baseline": "M",
        "law": "eu",
    }
    women = pay_study(table, **options, period="month").to_dict()["groups"]["F"]
    assert (women["annual"]["mean"], women["hourly"]["mean"]) == approx((25_000, 25_000 / 1920))
    with pytest.raises(FairtwinError, match="Set period"):
        pay_study(table, **options)


def test_hours_of_overtime_are_taken_off_and_a_zero_is_no_working_time():
    table = pd.DataFrame(
        {"sex": ["M", "F"], "pay": 1600, "hours": [0, 120], "fte": [100, 0], "extra": [0, 20]}
    )
    options = {"hours": "hours", "fte": "fte", "overtime_hours": "extra", "full_time_hours": 160}
    study = pay_study(table, protected="sex", baseline="M", pay="pay", **options)
    assert study.to_dict()["groups"]["F"]["mean_gap"] == approx(-60)


def test_a_person_with_two_contracts_gets_one_raise_and_a_total_none(export, european):
    people = european.raises()
    twice = people[export.id.duplicated(keep=False)]
    assert (twice.pay.notna().groupby(twice.id).sum() == 1).all()
    assert twice.pay.sum() == approx(export.salary[twice.index].sum())
    assert european.person(twice.id.iloc[0])["pay"] == twice.pay.iloc[0]
    assert people.reason.iloc[-1] == "Left out: a row of totals."


def test_one_entitys_pay_decides_no_raise_in_another(export, roles, european):
    north = export.company == "North"
    alone = pay_study(export[north], **roles).raises()
    assert alone["raise"].sum() > 0
    for name in ("raise", "comparators"):
        assert alone[name].tolist() == european.raises()[name][north].tolist()
    across = pay_study(export, **roles, across_entities=True).raises()
    assert across.comparators[north].sum() > alone.comparators.sum()


def test_a_budget_is_in_the_common_currency_and_a_raise_in_the_persons_own(european):
    people = european.raises(budget=100_000)
    assert people["raise"] @ people.currency.map({"EUR": 1, "PLN": 0.23}).fillna(0) == approx(100_000, abs=5)
    assert people["raise"][people.currency == "PLN"].any()


def test_ids_may_repeat_between_entities(staff, study_of):
    study = study_of(
        staff(200).assign(id=np.tile(np.arange(100), 2), firm=np.repeat(["a", "b"], 100)), entity="firm"
    )
    assert study.person(7, entity="b") == study.person("7", entity="b") != study.person(7, entity="a")
    with pytest.raises(FairtwinError, match="is in 'a', 'b'"):
        study.person(7)


def test_entities_of_one_sex_or_one_person_get_every_file(staff, study_of, tmp_path):
    table = staff(200).assign(firm=lambda t: np.where(t.index < 60, t.sex, "large"), away=False)
    table.loc[0, "firm"], table.loc[1, ["firm", "away"]] = "single", ["away", True]
    study = study_of(table, entity="firm", law="eu", leave="away").with_plan(target=1)
    study.to_excel(tmp_path / "study.xlsx"), study.to_assessment(tmp_path / "study.docx")
    assert study.to_dict()["entities"]["F"]["groups"]["F"]["mean_gap"] is None
    assert study.to_dict()["groups"]["F"]["compared_share"] <= 70
    assert "single" not in study.to_html()


@pytest.mark.parametrize(
    ("changes", "cells", "message"),
    [
        ({"currency": None, "rates": None}, {}, "'currency' has the currencies 'EUR', 'PLN'"),
        ({"rates": None}, {}, "no rate for 'EUR', 'PLN'"),
        ({"rates": {"eur": 1}}, {}, "no rate for 'PLN'"),
        ({"rates": {"EUR": 1, "PLN": 0}}, {}, "rates needs a number above zero for 'PLN'"),
        ({}, {"currency": None}, "'currency' is empty in data row 3"),
        ({}, {"on_leave": "soon"}, "'on_leave' has 'soon' in data row 3"),
        ({}, {"months": 13}, "'months' is 13 in data row 3"),
        ({"full_time_hours": None}, {}, "Set full_time_hours"),
        ({"law": "uk", "variable_pay": "car", "allowances": None}, {}, "In place of variable_pay"),
        ({"period_bonus": {"bonus": 12}}, {}, "means nothing without period"),
    ],
)
def test_what_would_give_a_wrong_figure_is_refused(export, roles, no_fitting, changes, cells, message):
    table = export.copy()
    for name, cell in cells.items():
        table.loc[2, name] = cell
    with pytest.raises(FairtwinError, match=message):
        pay_study(table, **roles | changes)


def test_two_full_time_rows_are_no_contracts_of_one_person(export, roles, no_fitting):
    again = export[(export.fte == 1) & (export.months == 12)].head(1)
    with pytest.raises(FairtwinError, match="hours or FTEs that one person can work"):
        pay_study(pd.concat([again, export]), **roles)


POINTS = pd.DataFrame(
    {"title": ["carer", "porter", "nurse", "fitter"], "skills": [20, 10, 80, 70], "effort": [10, 40, 60, 90]}
)


@pytest.fixture(scope="module")
def valued():
    table = pd.DataFrame({"title": np.repeat(POINTS.title, 10), "sex": np.repeat(list("FMFM"), 10)})
    table["pay"] = np.repeat([90, 110, 200, 200], 10) + np.tile([-1, 1], 20) * np.tile(
        np.repeat(np.arange(5), 2), 4
    )
    options = {"protected": "sex", "baseline": "M", "pay": "pay", "job": "title", "job_bands": 2}
    return lambda points=POINTS, **more: pay_study(table, **options, job_points=points, **more)


def test_jobs_of_equal_value_share_a_category_and_their_pay_is_compared(valued):
    study = valued(job_weights={"skills": 3, "effort": 1})
    jobs = {job["job"]: job for job in study.to_dict()["jobs"]}
    assert [jobs[name]["points"] for name in POINTS.title] == [17.5, 17.5, 75, 75]
    assert [jobs[name]["difference"] for name in POINTS.title] == approx([-10, 10, 0, 0])
    gaps = {name: one["mean_gap"] for name, one in study.to_dict()["groups"]["F"]["categories"].items()}
    assert gaps == approx({"17.5 to 46.25 points": 100 * 20 / 110, "46.25 to 75 points": 0})
    assert "carer" in study.to_html()
    assert study.offer({"title": "carer"})["value"] == approx(110, abs=1)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINTS[1:], "Add the payroll's jobs 'carer'"),
        (POINTS.assign(effort=[1, None, 2, 3]), "unlike data row 2"),
    ],
)
def test_every_job_needs_its_points(valued, points, message):
    with pytest.raises(FairtwinError, match=message):
        valued(points)
