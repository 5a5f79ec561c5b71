"""`audit`, `explain`, `init` and `demo`."""

import io
import json
import tomllib
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

AUDIT = "audit --options pay.toml"


def test_a_threshold_decides_the_status_and_the_report_is_written_anyway(run, pay):
    means = pay.table.groupby("sex")["salary"].mean()
    gap = means.max() - means.min()
    result = run(f"{AUDIT} --out report.html --json - --max-gap {gap - 1}", status=1)
    assert json.loads(result.out)["headline"]["gap"] == pytest.approx(gap)
    assert "above --max-gap" in result.err
    assert "<html" in Path("report.html").read_text(encoding="utf-8")
    assert "within --max-gap" in run(f"{AUDIT} --max-gap {gap + 1} --max-leak 0.5").out


def test_a_ratio_of_exactly_four_fifths_passes(run, pay):
    table = pay.table.groupby("sex").head(100)
    table = table.assign(hired=table.groupby("sex").cumcount() < table["sex"].map({"Male": 75, "Female": 60}))
    table.to_csv("pay.csv", index=False)
    assert "0.800, within" in run(f"{AUDIT} --scores hired --min-impact-ratio 0.8").out


def test_twins_for_a_vendor_hold_no_other_column_and_no_formula(run, pay):
    table = pay.table.assign(id="=" + pay.table["id"].astype(str), address="High Street", branch="@north")
    table.assign(vendor=table["tenure"]).to_csv("pay.csv", index=False)
    scored = f"{AUDIT} --scores vendor --favourable-scores high --no-cost"
    run(f"{scored} --export-twins sent.csv --export-columns branch")
    sent = pd.read_csv("sent.csv")
    assert set(sent) == {*pay.table, "branch"} - {"salary"}
    assert (sent["id"][0], sent["branch"][0]) == ("'=1", "'@north")
    sent.assign(score=sent["tenure"]).to_csv("back.csv", index=False)
    assert "only as their twin" in run(f"{scored} --twin-scores back.csv").out


@pytest.mark.parametrize("returned", ["Score", "vendor"])
def test_a_vendors_scores_make_the_round_trip_by_id(run, pay, returned):
    table = pay.table.assign(id=pay.table["id"].map("{:04}".format), vendor=pay.table["tenure"])
    table.to_csv("pay.csv", index=False)
    scored = f"{AUDIT} --scores vendor --favourable-scores high --threshold 6"
    run(f"{scored} --export-twins sent.csv")
    sent = pd.read_csv("sent.csv", dtype={"id": str})
    assert list(sent) == ["id", "sex", "age", "department", "tenure", "grade"]
    assert list(sent["id"]) == list(table["id"])
    back = sent.assign(**{returned: sent["tenure"]}, reason="none")
    back[::-1].to_csv("back.csv", sep=";", decimal=",", index=False)
    run(f"{scored} --twin-scores back.csv --json r.json --max-flips 0", status=1)
    flipped = ((sent["tenure"] >= 6) != (table["tenure"] >= 6))[table["sex"] == "Female"]
    assert json.loads(Path("r.json").read_text())["headline"]["flips"] == pytest.approx(flipped.mean())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--min-impact-ratio 0.8", "without --model or --scores"),
        ("--max-flips 0.1", "without --model or --twin-scores"),
        ("--scores tenure --favourable-scores high --max-flips 0.1", "--model or --twin-scores"),
        ("--scores tenure --favourable-scores high --max-gap-after 0.1", "--twin-scores beside --scores"),
        ("--scores tenure --favourable-scores high --reference Femail", "Did you mean 'Female'?"),
        ("--favourable hihg", "Did you mean 'high'?"),
        ("--scores tenure --favourable-scores high --twin-scores few.csv", "has no row for"),
        ("--out twins.csv", "must end in .html"),
        ("--scores s.csv --export-twins s.csv", "overwrite the input"),
        ("--scores s.csv", "not clear which column"),
        ("--scores words.csv", "--scores words.csv: Column 'score' looks numeric"),
        ("--model pay.dag", "cannot be loaded"),
        ("--unit departement", "Did you mean 'department'?"),
    ],
)
def test_an_audit_that_cannot_be_made_is_refused_before_the_fit(run, pay, no_fitting, flags, message):
    Path("few.csv").write_text("id,score\n1,2\n")
    Path("s.csv").write_text("id,a,b\n1,2,3\n")
    Path("words.csv").write_text("id,score\n1,2\n2,3\n3,n/a\n")
    assert message in run(f"{AUDIT} {flags}", status=2).err


def test_clusters_costs_and_other_graphs_come_from_flags_or_the_file(run, pay):
    pay.table.assign(team=pay.table.index % 40).to_csv("pay.csv", index=False)
    Path("short.dag").write_text("sex -> {grade salary}; grade -> salary")
    Path("pay.toml").write_text(Path("pay.toml").read_text() + 'compare = "short.dag"\n')
    results = json.loads(run(f"{AUDIT} --cluster team --no-cost --json -").out)
    assert (results["rows"]["cluster"], results["rows"]["people"], results["pay"]["cost"]) == (
        "team",
        400,
        None,
    )
    assert [(one["name"], one["mediators"]) for one in results["graphs"]][1:] == [("short.dag", ["grade"])]
    results = json.loads(run(f"{AUDIT} --compare 'sex -> salary' --json -").out)
    assert results["graphs"][1]["parts"]["direct"]["value"] == pytest.approx(
        results["outcome"]["gap"]["value"]
    )


def test_explain_shows_the_twin_that_adapt_writes(run, pay):
    joblib.dump(LinearRegression().fit(pay.table[["tenure"]], pay.table["salary"]), "model.joblib")
    row = pay.table.index[pay.table["sex"] == "Female"][0]
    twin = pay.adapter().fit_transform(pay.table).loc[row]
    out = run(f"explain --options pay.toml --id {twin['id']} --model model.joblib").out
    assert f"{twin['salary']}" in out.replace(",", "")
    assert "change" in out
    assert "most similar" in out
    assert run(f"explain --options pay.toml --row {row + 1} --model model.joblib").out == out


def test_init_writes_a_file_that_runs_once_a_baseline_is_chosen(run, pay):
    names = [f"Person {number}" for number in range(400)]
    pay.table.assign(name=names, **{'odd "\\\n[x]': [1, 2] * 200}).to_excel("pay.xlsx", index=False)
    Path("study").mkdir()
    run("init pay.xlsx --out study/o.toml")
    text = Path("study/o.toml").read_text()
    options = tomllib.loads(text)
    assert options["tiers"] == [
        ["sex", "age"],
        ["department", "tenure", 'odd "\\\n[x]'],
        ["grade"],
        ["salary"],
    ]
    assert (options["id_column"], options["audit"]["unit"]) == ("id", "department")
    assert "Give --baseline" in run("audit --options study/o.toml", status=2).err
    Path("study/o.toml").write_text(text.replace('# baseline = "Male"', 'baseline = "Male"'))
    run("audit --options study/o.toml")
    assert "Engineering" in Path("study/report.html").read_text(encoding="utf-8")
    assert "may hold your edits" in run("init pay.xlsx --out study/o.toml", status=2).err


def test_init_leaves_out_what_is_no_cause_and_finds_a_lenders_roles(run, pay):
    row = pay.table.index
    extras = {"First Name": [f"N{at % 40}" for at in row], "Manager ID": row % 30, "Bonus": row * 3}
    table = pay.table.assign(**extras, rating=[1, 2, 3, "N/A"] * 100)
    table.to_csv("pay.csv", index=False)
    options = tomllib.loads(run("init pay.csv --out -").out)
    assert options["tiers"] == [["sex", "age"], ["department", "tenure"], ["grade", "rating"], ["salary"]]
    assert options["missing_codes"] == {"rating": ["N/A"]}
    loans = pay.table[["id", "sex", "salary"]].assign(
        approved=row % 2, credit_score=row, risk_score=row / 400
    )
    loans.to_csv("loans.csv", index=False)
    options = tomllib.loads(run("init loans.csv --out -").out)
    assert options["tiers"] == [["sex"], ["salary", "credit_score"], ["approved"]]
    assert options["audit"]["scores"] == "risk_score"


def test_a_file_on_standard_output_is_utf8_in_any_locale(run, pay, monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    run("init pay.csv --baseline Männer --out -")
    assert tomllib.loads(written.getvalue().decode())["baseline"] == "Männer"


def test_the_demo_shrinks_the_gap_and_writes_a_report(run):
    rows = [line.split() for line in run("demo --out demo.html").out.splitlines()]
    gaps = {row[0]: float(row[3]) for row in rows if row and row[0] in ("with", "without")}
    assert abs(gaps["with"]) < 0.05 < 0.15 < gaps["without"]
    assert "<html" in Path("demo.html").read_text(encoding="utf-8")


def test_init_finds_the_roles_of_mortgage_and_staff_exports_and_offers_others(run, pay):
    row, sex = pay.table.index, pay.table["sex"]
    mortgages = {
        "co-applicant_sex": row % 5,
        "applicant_race-1": row % 18,
        "applicant_sex": (sex == "Male") + 1,
        "derived_sex": sex,
        "action_taken": row % 7 + 1,
        "income": pay.table["salary"],
        "denial_reason-1": row % 9,
    }
    pd.DataFrame(mortgages).to_csv("loans.csv", index=False)
    shown = run("init loans.csv --baseline Male").out
    assert "'derived_sex', 'applicant_sex', 'applicant_race-1', 'co-applicant_sex'" in shown
    text = Path("fairtwin.toml").read_text()
    assert 'Other candidates: ["applicant_sex", "applicant_race-1"' in text
    assert tomllib.loads(text)["tiers"] == [["applicant_race-1", "derived_sex"], ["income"], ["action_taken"]]
    run("audit --options fairtwin.toml --favourable 1")
    staff = {
        "Employee": [f"Doe, J{at}" for at in row],
        "EmpID": row + 10_000,
        "GenderID": (sex == "Male") * 1,
        "Last Action": row % 4,
        "Salary": pay.table["salary"].map("${:,.0f}".format),
        "Sex": sex,
    }
    pd.DataFrame(staff).to_csv("staff.csv", index=False)
    options = tomllib.loads(run("init staff.csv --out -").out)
    assert [options[role] for role in ("protected", "outcome", "id_column")] == ["Sex", "Salary", "EmpID"]


def test_a_threshold_sees_the_gap_in_amounts_with_a_unit(run, pay):
    table = pay.table.assign(salary=pay.table["salary"].round())
    table.assign(salary=table["salary"].map("R$ {:.0f}".format)).to_csv("pay.csv", index=False)
    means = table.groupby("sex")["salary"].mean()
    report = json.loads(run(f"{AUDIT} --json - --max-gap 100", status=1).out)
    assert report["headline"]["gap"] == pytest.approx(means.max() - means.min())


@pytest.mark.parametrize("like_the_table", [True, False])
def test_a_score_file_is_saved_like_the_table_or_plainly(run, pay, like_the_table):
    def save(frame, name, odd):
        text = frame.to_csv(index=False, sep=":" if odd else ",", decimal="," if odd else ".")
        Path(name).write_text("Export\n" * odd + text, encoding="utf-16" if odd else "utf-8")

    scores = pay.table[["id"]].assign(score=pay.table["tenure"] + 0.25)
    save(pay.table, "pay.csv", True)
    save(scores, "scores.csv", like_the_table)
    flags = (
        "--separator : --decimal , --encoding utf-16 --header-row 2 --favourable-scores high --threshold 6"
    )
    report = json.loads(run(f"{AUDIT} --scores scores.csv {flags} --json -").out)
    rates = (scores["score"] >= 6).groupby(pay.table["sex"]).mean()
    assert report["headline"]["gap"] == pytest.approx(rates.max() - rates.min())
