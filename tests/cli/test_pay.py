import json

import pandas as pd
import pytest
from openpyxl import load_workbook

from fairtwin import pay_study
from fairtwin.datasets import make_pay, make_payroll

ROLES = "--protected sex --baseline Male --pay salary --category grade --factors department --id-column id"
STUDY = f"pay pay.csv {ROLES}"


def test_the_command_writes_the_figures_of_the_call(run, pay, tmp_path):
    shown = run(f"{STUDY} --budget 9000 --cap 0.03 --out p.html --json p.json --excel p.xlsx --raises r.csv")
    study = pay_study(
        pay.table, protected="sex", baseline="Male", pay="salary", category="grade", factors="department",
        id_column="id",
    ).with_budget(9000.0, 0.03)  # fmt: skip
    assert json.loads((tmp_path / "p.json").read_text()) == study.to_dict()
    assert (tmp_path / "p.html").read_text(encoding="utf-8") == study.to_html()
    assert pd.read_csv("r.csv")["raise"].tolist() == study.raises()["raise"].tolist()
    assert "Categories" in load_workbook("p.xlsx").sheetnames
    assert str(study) in shown.out


def test_last_year_and_an_offer(run, pay):
    earlier = make_pay(random_state=1).table
    earlier.to_excel("last.xlsx", index=False)
    shown = run(f"{STUDY} --previous last.xlsx --offer grade=Senior --offer department=Sales --json -")
    means = earlier.groupby("sex").salary.mean()
    last_year = json.loads(shown.out)["previous"]["groups"]["Female"]["mean_gap"]
    assert last_year == pytest.approx(100 * (1 - means["Female"] / means["Male"]))
    assert "A fair offer of basic pay is" in shown.err


def test_grades_that_are_nearly_all_numbers_are_categories(run, pay):
    pay.table.assign(grade=["M2", *(1 + n % 14 for n in range(399))]).to_csv("pay.csv", index=False)
    assert "M2" in run(f"{STUDY} --json -").out


@pytest.mark.parametrize("section", ["", "[pay]\n"])
def test_pay_is_an_option_as_well_as_a_section(run, pay, tmp_path, section):
    options = f'table = "pay.csv"\nprotected = "sex"\nbaseline = "Male"\n{section}pay = "salary"\n'
    (tmp_path / "study.toml").write_text(options)
    assert "Mean pay for “Female”" in run("pay --options study.toml").out


def test_the_list_of_raises_keeps_the_files_marks_and_runs_no_formula(run, pay):
    table = pay.table.assign(id="=1+" + pay.table.id.astype(str), salary=pay.table.salary + 0.5)
    table.to_csv("pay.csv", index=False, sep=";", decimal=",")
    run(f"{STUDY} --raises r.csv")
    first = pd.read_csv("r.csv", sep=";", decimal=",").iloc[0]
    assert (first["id"], first["pay"]) == ("'=1+1", table.salary[0])
    run(f"{STUDY} --raises r.xlsx")
    cell = load_workbook("r.xlsx")["Raises"]["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--protected sex --baseline Male", "Give --pay: basic pay"),
        (f"{ROLES} --cap 10", "0.1 is 10%"),
        (f"{ROLES} --excel p.csv", "--excel must end in .xlsx"),
        (f"{ROLES} --raises pay.csv", "would overwrite the input"),
        (f"{ROLES} --previous last.csv --raises last.csv", "would overwrite the input"),
        (f"{ROLES} --assessment a.pdf", "must end in .docx or .html"),
        (f"{ROLES} --letters .", "not an empty folder"),
        (f"{ROLES} --letters new --law uk", "set --law eu"),
        (f"{ROLES} --letters new --exclude nobody", "--exclude names 'nobody'"),
        (f"{ROLES} --offer grade=Senior", "An offer needs a value for each"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, pay, tmp_path, flags, message):
    pay.table.to_csv("last.csv")
    assert message in run(f"pay pay.csv {flags} --out p.html", status=2).err
    assert not (tmp_path / "p.html").exists()


def test_a_message_gives_the_row_as_the_file_has_it(run, pay, tmp_path):
    table = pay.table.assign(salary=pay.table.salary.mask(pay.table.index == 3, -1))
    (tmp_path / "pay.csv").write_text("Payroll\n\n" + table.to_csv(index=False).replace("\n", "\n\n", 2))
    assert "negative in data row 4 (row 9 of the file)" in run(STUDY, status=2).err


def test_the_demo_shows_a_pay_study(run, tmp_path):
    assert "The largest raises" in run("demo --pay --out demo.html").out
    assert "The statutory figures" in (tmp_path / "demo.html").read_text(encoding="utf-8")


EXPORT = """
protected = "sex"
baseline = "Male"
id_column = "id"
[pay]
law = "eu"
pay = "salary"
allowances = "car"
overtime = "overtime"
bonus = "bonus"
hours = "hours"
fte = "fte"
full_time_hours = 1950
months = "months"
leave = "on_leave"
entity = "company"
currency = "currency"
rates = { EUR = 1, PLN = 0.23 }
category = "grade"
factors = ["department", "tenure"]
justifications = { "North / Junior" = "Night work" }
"""


def test_an_export_gives_the_same_figures_however_it_is_saved(run, tmp_path):
    table, found = make_payroll(), []
    (tmp_path / "pay.toml").write_text(EXPORT)
    table.to_csv("plain.csv", index=False)
    table.to_csv("german.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    table.assign(on_leave=table.on_leave == "yes").to_excel("book.xlsx", index=False, startrow=2)
    for name in ("plain.csv", "german.csv", "book.xlsx"):
        found.append(json.loads(run(f"pay {name} --options pay.toml --json -").out))
    assert found[0] == found[1] == found[2]
    assert found[0]["left_out"][0]["reason"] == "a row of totals"


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_the_documents_and_a_list_that_is_read_back(run, tmp_path, ending):
    (tmp_path / "pay.toml").write_text(EXPORT)
    make_payroll(200).to_csv("pay.csv", index=False)
    study = "pay pay.csv --options pay.toml --json -"
    first = run(
        f"{study} --target 3 --raises r.{ending} --cases c.{ending} --letters out --assessment a.html"
    )
    plans = [json.loads(shown.out)["raises"] for shown in (first, run(f"{study} --edited r.{ending}"))]
    assert plans[0]["cost"] == plans[1]["cost"] > 0
    assert plans[0]["after"] == plans[1]["after"]
    assert len(list((tmp_path / "out").iterdir())) == 200
    assert "Night work" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_categories_from_a_file_of_points(run, pay):
    jobs = {"grade": ["Junior", "Associate", "Senior", "Lead"], "skills": [1, 2, 8, 9], "effort": 5}
    pd.DataFrame(jobs).to_excel("points.xlsx", index=False)
    flags = "--job grade --job-points points.xlsx --job-weights skills=3 --job-weights effort=1 --job-bands 2"
    found = json.loads(run(f"{STUDY.replace('--category grade', flags)} --json -").out)
    assert list(found["groups"]["Female"]["categories"]) == ["2 to 5 points", "5 to 8 points"]
