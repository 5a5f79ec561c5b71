import re

import pandas as pd
import pytest
from openpyxl import load_workbook

from fairtwin import pay_study

pytestmark = pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
HOSTILE = "=1+<b>1</b>"


@pytest.fixture(scope="module")
def awkward(staff, study_of):
    """A category of two, a group of three, a person with no pay, and a grade that looks like code."""
    table = staff(400, loss=0.08).astype({"grade": str}).replace({"grade": {"3": HOSTILE}})
    table.loc[:1, ["sex", "grade", "base"]] = [["M", "Board", 200_000], ["F", "Board", 124_600]]
    table.loc[2:4, "sex"] = "X"
    table.loc[5, "base"] = None
    return study_of(table, previous=table)


def test_the_page_names_nobody_and_hides_small_groups(awkward):
    page, found = awkward.to_html(), awkward.to_dict()["groups"]
    assert found["F"]["categories"]["Board"]["mean_gap"] == pytest.approx(37.7)
    assert [text for text in ("person-0", "Board", '<th scope="row">X<', "X against") if text in page] == []
    assert "and so all those of X" in page
    assert "Only the workbook has the gaps in 2 small categories" in page


def test_what_the_shown_cells_leave_of_a_total_is_never_a_few_people(awkward, tables_of):
    tables, found = tables_of(awkward.to_html()), awkward.to_dict()["groups"]
    quartiles = [row for row in tables if "Lowest quarter, %" in row]
    assert [row["Group"] for row in quartiles] == ["M", "F and X together"]
    assert float(quartiles[0]["Lowest quarter, %"]) == pytest.approx(found["M"]["quartiles"][0], abs=0.05)
    for side, group in (("People in the group", "F"), ("People in the baseline", "M")):
        assert found[group]["rows"] - sum(int(row[side]) for row in tables if side in row) >= 5
    for factor in ("grade", "unit"):
        shown = sum(int(row["People"]) for row in tables if row.get("Factor") == factor)
        assert not 0 < found["F"]["rows"] - shown < 5


def test_one_persons_bonus_cannot_be_had_as_total_less_basic_pay(staff, study_of, tables_of):
    table = staff(300).assign(bonus=lambda t: 1000.0 * (t.grade != 3))
    table.loc[((table.sex == "F") & (table.grade == 3)).idxmax(), "bonus"] = 2000
    rows = [row for row in tables_of(study_of(table, variable_pay="bonus").to_html()) if "Category" in row]
    hidden = {row["Category"] for row in rows if row["In basic pay, %"] == row["In variable pay, %"] == "–"}
    assert "3" in hidden
    assert table.bonus[(table.sex == "F") & table.grade.astype(str).isin(hidden)].gt(0).sum() >= 5


def test_a_gap_is_written_on_its_own_side_of_five_percent_and_of_zero(tables_of):
    table = pd.DataFrame({"sex": list("MF") * 10, "grade": ["a"] * 10 + ["b"] * 10})
    table["base"] = [1000, 950.4] * 5 + [1000, 1050.2] * 5
    study = pay_study(table, protected="sex", baseline="M", pay="base", category="grade")
    rows = [row for row in tables_of(study.to_html()) if "Category" in row]
    assert {row["Category"]: row["Mean gap, %"] for row in rows} == {"a": "4.96", "b": "−5.02"}
    assert "is 0.03% higher than for “M”" in str(study)


def test_the_opening_leads_with_the_worst_gap_however_small_its_group(staff, study_of):
    table = staff(900).assign(race=[f"g{n % 8}" if n >= 25 else "few" for n in range(900)])
    table["base"] *= 1 - 0.25 * (table.race == "few")
    assert str(study_of(table, protected="race", baseline="g0")).startswith("Mean pay for “few”")


def test_the_variable_pay_of_a_few_people_is_hidden(staff, study_of):
    table = staff(200).assign(bonus=lambda t: 1000.0 * (t.sex == "M"))
    table.loc[(table.sex == "F").idxmax(), "bonus"] = 123
    shown = [">87.7<" in study_of(table, variable_pay="bonus", hide_below=n).to_html() for n in (5, 1)]
    assert shown == [False, True]


def test_the_page_keeps_text_as_text_and_needs_no_other_file(awkward):
    page = awkward.to_html()
    assert HOSTILE not in page
    assert "=1+&lt;b&gt;1&lt;/b&gt;" in page
    assert not re.search(r"<script|src=|https?:", page)


def test_the_workbook_has_numbers_as_numbers_and_text_as_text(awkward, tmp_path):
    awkward.to_excel(tmp_path / "study.xlsx")
    book, women = load_workbook(tmp_path / "study.xlsx"), awkward.to_dict()["groups"]["F"]
    assert [cell.value for cell in book["Gaps"][2]][:3] == [
        "F",
        "Mean gap",
        pytest.approx(women["mean_gap"]),
    ]
    grades = {row[1].value: row[1].data_type for row in book["Categories"].iter_rows(min_row=2)}
    assert grades == dict.fromkeys(["1", "2", HOSTILE, "4", "5", "Board"], "s")
    assert book["Raises"].column_dimensions["B"].width > len(f"{awkward.to_dict()['raises']['cost']:,.2f}")
    assert [cell.value for cell in book["Left out"][2]] == ["This year", 6, "person-00005", "no pay"]


@pytest.mark.parametrize("sexes", ["MF", "M" * 30 + "F", "M" * 3 + "F" * 30, "MF" * 7, "MF" * 15])
@pytest.mark.parametrize("options", [{}, {"category": "grade", "variable_pay": "bonus", "factors": "age"}])
def test_the_smallest_payrolls_get_every_file(sexes, options, tmp_path):
    table = pd.DataFrame({"sex": list(sexes), "grade": "a", "bonus": 0, "age": 40})
    table["base"] = table.sex.map({"M": 100, "F": 90})
    study = pay_study(table, protected="sex", baseline="M", pay="base", **options)
    study.to_excel(tmp_path / "study.xlsx")
    assert study.to_dict()["groups"]["F"]["mean_gap"] == pytest.approx(10)
    assert not re.search(r"\bnan\b", study.to_html() + study.to_json())
    assert study.raises()["raise"].sum() == pytest.approx(150 if sexes == "MF" * 15 and options else 0, abs=3)


@pytest.mark.parametrize("groups", [["GENDER"], ["GENDER", "RACE"]])
def test_thin_jobs_with_their_groups_shuffled_seldom_get_raises(shared_data, groups):
    table = pd.read_csv(shared_data / "houston.csv.gz").dropna(
        subset=["RACE", "BASE_SALARY"], ignore_index=True
    )
    roles = {"pay": "BASE_SALARY", "category": "POSITION_TITLE", "factors": "DEPARTMENT"}
    jobs, plans = table.sort_values("POSITION_TITLE").index, 0
    for seed in range(5):
        table.loc[jobs, groups] = (
            table.sample(frac=1, random_state=seed).sort_values("POSITION_TITLE")[groups].to_numpy()
        )
        study = pay_study(table, protected=groups, baseline=("Male", "White")[: len(groups)], **roles)
        plans += study.to_dict()["raises"]["people"] > 0
    assert plans <= 1


def test_the_real_payroll_with_its_sexes_shuffled_gets_no_raises(shared_data):
    table = pd.read_csv(shared_data / "payroll.csv.gz").fillna({"Grade": "none"})
    jobs = table.groupby(["Department", "Grade"])["Gender"]
    table["Gender"] = jobs.transform(lambda sexes: sexes.sample(frac=1, random_state=0).to_numpy())
    roles = {"protected": "Gender", "baseline": "M", "pay": "Base_Salary", "category": "Grade"}
    assert not pay_study(table, **roles, factors="Department").raises()["raise"].any()
