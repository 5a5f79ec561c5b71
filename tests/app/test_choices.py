"""From a table and a user's answers to a command's options, and back."""

import json
import pickle
import tomllib
from itertools import chain
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtwin._app import jobs, options_file, order, typed
from fairtwin._app.answers import Sheet
from fairtwin._app.faults import faults
from fairtwin._app.options_file import Recipe
from fairtwin._app.wording import Problem, in_plain_words
from fairtwin._app.work import columns, tasks
from fairtwin._errors import FairtwinError, Phrase
from fairtwin._options.commands import COMMANDS, EVERY, THRESHOLDS
from fairtwin._options.shared import METHOD
from fairtwin.datasets import make_payroll


@pytest.fixture
def described(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def describe(table, name="people.csv", **reading):
        if name.endswith(".parquet"):
            table.to_parquet(name)
        else:
            table.to_csv(name, index=False)
        return tasks.describe(Recipe("adapt", tmp_path / name, reading), [])["overview"]

    return describe


@pytest.mark.parametrize("name", ["people.csv", "people.csv.gz", "people.parquet", "-- a b.csv"])
def test_each_column_has_its_kind_its_missing_cells_and_its_levels(described, payroll, name):
    payroll.loc[:4, "grade"], payroll.loc[:1, "age"] = None, -99
    table = described(payroll, name, missing_codes={"age": ["-99"]})
    kinds = {name: column.kind for name, column in table.columns.items() if not column.names_people}
    assert kinds == {"sex": "binary", "age": "count", "department": "nominal", "tenure": "continuous"} | {
        "grade": "nominal",
        "salary": "count",
    }
    assert {c.name: c.missing for c in table.columns.values() if c.missing} == {"grade": 5, "age": 2}
    assert table.columns["sex"].commonest == payroll.sex.value_counts().to_dict()
    assert pickle.loads(pickle.dumps(table)) == table


def test_a_column_that_cannot_be_read_hides_no_other(described, payroll):
    table = described(payroll.astype({"age": object}).replace({"age": {30: "thirty"}}))
    assert "“Counts as missing: thirty”" in table.columns["age"].problem.text
    assert table.columns["salary"].kind == "count"


def test_a_number_that_could_be_read_in_two_ways_is_not_shown_as_one(tmp_path, described):
    (path := tmp_path / "lohn.csv").write_text("sex;bonus\nm;1.200\nw;2.400\nw;3.100\n")

    def bonus(**reading):
        return tasks.describe(Recipe("adapt", path, reading), [])["overview"].columns["bonus"]

    assert ["thousands", "."] in bonus().problem.options
    assert list(bonus(thousands=".").commonest) == ["1200", "2400", "3100"]


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS"])
def test_a_table_past_a_limit_is_sent_to_the_command_line(described, payroll, monkeypatch, limit):
    monkeypatch.setattr(columns, limit, 6)
    assert "The command line takes larger tables" in described(payroll).problem.text


def changed(job, stored, table, changes):
    for field, text in changes.items():
        Sheet(job, stored, table).change(field, text)
    return Sheet(job, stored, table)


def test_every_option_has_a_control_but_those_for_programs_and_researchers():
    elsewhere = {"table", "options", "model", "adapter", "scheduler", "to", "offer", "compare", "families"}
    elsewhere |= {option.name for option in (*METHOD, *THRESHOLDS)}
    asked = [option for job in jobs.JOBS for option in COMMANDS[job] if option.form != "output"]
    assert {option.name for option in asked if not (option.label and option.help)} <= elsewhere


@pytest.mark.parametrize(
    ("name", "text", "decimal", "value"),
    [
        *(
            ("budget", text, None, 50_000)
            for text in ("50000", "50.000,-", "50 000", "50'000", "€ 50.000,00")
        ),
        *(("budget", text, ",", 50_000) for text in ("50.000", "50.000 €", "50,000.00", "50\u202f000")),
        *(("budget", text, ".", 50_000) for text in ("50,000", "£50,000", "50.000,-")),
        *(("cap", text, mark, 0.025) for text in ("2,5", "2.5", "2,5 %") for mark in (".", ",", None)),
        ("cuts", "40; 62,5", ".", [40, 62.5]),
        ("cuts", "40, 62", ",", [40, 62]),
        ("threshold", "-0,125", ".", -0.125),
    ],
)
def test_a_number_is_read_as_a_tables_are(name, text, decimal, value):
    assert typed.read(EVERY[name], name, text, decimal) == value


@pytest.mark.parametrize(
    "text", ["50k", "1,2,3", "fifty", "5 million", "-5", "inf", "nan", "5%", "2024-01-31", "1.2.3"]
)
def test_what_is_no_budget_is_refused(text):
    assert "Type a number of at least 0" in typed.read(EVERY["budget"], "budget", text, ".").problem.text


@pytest.mark.parametrize(
    ("text", "decimal"), [("50.000", "."), ("50.000", None), ("50,000", ","), ("50,000", None)]
)
def test_a_number_with_two_readings_offers_both(text, decimal):
    fixes = typed.read(EVERY["budget"], "budget", text, decimal).problem.fixes
    assert [typed.read(EVERY["budget"], fix.field, fix.text, decimal) for fix in fixes] == [50_000, 50]


def test_only_amounts_with_the_name_of_a_kind_of_pay_are_suggested_as_pay(described, payroll):
    names = ["Gross pay", "Net pay", "pay_last_year", "Hourly pay", "Bonus target", "Bonus", "Overtime Pay"]
    table = described(payroll.assign(**dict.fromkeys(names, payroll.age), has_bonus=payroll.id % 2))
    lists = {name: one for name, one in Sheet("pay", {}, table).options({}).items() if isinstance(one, list)}
    assert lists == {"bonus": ["Bonus"], "overtime": ["Overtime Pay"], "factors": ["tenure"]}


def test_a_column_that_only_shares_a_word_with_a_question_is_not_suggested(described, payroll):
    names = ["YearsAtCompany", "Months since review", "Training hours", "Annual leave", "Hours worked"]
    answers = Sheet("pay", {}, described(payroll.assign(**dict.fromkeys(names, payroll.age)))).answers
    assert [answers[name] for name in ("entity", "months", "leave", "hours")] == [*[None] * 3, "Hours worked"]
    jobs = payroll.rename(columns={"grade": "Education level", "department": "POSITION_TITLE"})
    assert Sheet("pay", {}, described(jobs, "jobs.csv")).answers["category"] == "POSITION_TITLE"


def test_an_export_opens_with_its_totals_and_gets_men_and_an_id_that_repeats(described):
    export = make_payroll().replace({"sex": {"Male": "Mann", "Female": "Frau"}})
    export = export.drop(export.index[export.sex == "Mann"][100:])
    answers = Sheet("pay", {}, table := described(export)).answers
    assert table.columns["id"].names_people
    assert (answers["baseline"], answers["id_column"]) == ("Mann", "id")


def test_a_suggestion_is_marked_until_it_is_changed_and_a_blank_stays_blank(described, payroll):
    table, stored = described(payroll.assign(bonus=payroll.age, hours=40, fte=1)), {}
    sheet = Sheet("pay", stored, table)
    wanted = {
        "protected": "sex",
        "baseline": "Male",
        "pay": "salary",
        "bonus": ["bonus"],
        "category": "grade",
    }
    wanted |= {"factors": ["tenure"], "hours": "hours", "fte": "fte", "id_column": "id"}
    assert sheet.options({}) == wanted
    assert sheet.suggested == wanted.keys()
    sheet = changed("pay", stored, table, {"baseline": "Female", "category": "", "hours": ""})
    assert [sheet.answers[name] for name in ("baseline", "category", "hours")] == ["Female", None, None]
    assert "baseline" not in sheet.suggested
    assert (
        changed("pay", stored, table, {"protected": "department"}).answers["baseline"]
        == payroll.department.mode()[0]
    )
    assert changed("pay", stored, table, {"protected": "sex"}).answers["baseline"] == "Female"


@pytest.mark.parametrize(("name", "good"), [("hired", "1"), ("denied", "0"), ("default", "0")])
def test_the_good_side_is_suggested_from_the_outcomes_name(described, payroll, name, good):
    sheet = Sheet("audit", {}, described(payroll.assign(**{name: payroll.id % 2})))
    assert (sheet.answers["outcome"], sheet.answers["favourable"]) == (name, good)


def test_the_suggested_order_leaves_out_what_follows_from_the_outcome(described, payroll):
    sheet = Sheet("audit", {}, described(payroll.assign(bonus=payroll.salary / 10, country="NO")))
    assert sheet.answers["tiers"] == [["sex", "age"], ["department", "tenure"], ["grade"], ["salary"]]


def test_a_new_outcome_goes_last_in_place_of_the_old(described, payroll):
    table, stored = described(payroll), {"tiers": [["sex"], ["grade", "tenure"], ["age"], ["salary"]]}
    sheet = changed("audit", stored, table, {"outcome": "grade"})
    assert sheet.answers["tiers"] == [["sex"], ["tenure"], ["age"], ["grade"]]


COLUMNS = st.sampled_from(["", "id", "sex", "age", "department", "tenure", "grade", "salary"])


@given(
    st.lists(st.tuples(st.sampled_from(["protected", "outcome", "scores", "cluster"]), COLUMNS), max_size=6)
)
def test_whatever_is_tried_in_between_going_back_brings_every_choice_back(described, payroll, tried):
    stored = {"tiers": [["age"], ["sex"], ["grade", "tenure"], ["salary"]], "resolving": ["grade"]}
    first = changed("audit", stored, table := described(payroll), {"baseline": "Female", "favourable": "low"})
    for field, text in tried:
        faults(changed("audit", stored, table, {field: text}), finished=True)
    back = {"scores": "", "cluster": "", "protected": "sex", "outcome": "salary"}
    assert changed("audit", stored, table, back).options({}) == first.options({})


@pytest.mark.parametrize(
    ("tiers", "words"),
    [
        (
            [["sex"], ["salary"], ["tenure"]],
            "“tenure” would need the outcome “salary”, so it cannot come after it",
        ),
        ([["tenure"], ["salary"], ["sex"]], "“sex” cannot affect “salary”"),
        ([["sex"], ["gone"], ["salary"]], "no column “gone”"),
    ],
)
def test_an_order_that_cannot_be_used_is_not_drawn(described, payroll, tiers, words):
    picture, problem = Sheet("audit", {"tiers": tiers}, described(payroll)).picture()
    assert (picture, words in problem) == (None, True)


@pytest.mark.parametrize(
    ("job", "stored", "problems"),
    [
        ("pay", {"pay": "", "hide_below": "2.5"}, {"pay": "Choose one", "hide_below": "whole number"}),
        ("pay", {"baseline": "M", "fte": "gone"}, {"baseline": "not among", "fte": "no column"}),
        ("pay", {"category": "sex", "protected": "sex"}, {"category": "one role", "protected": "one role"}),
        ("pay", {"protected": "tenure"}, {"protected": "column of groups", "baseline": "Choose"}),
        ("impact", {"groups:sex": ""}, {"groups": "at least one", "selected": "or answer “Score”"}),
        (
            "audit",
            {"scores": "age", "threshold": "nan"},
            {"threshold": "Type a number", "favourable_scores": "Choose"},
        ),
    ],
)
def test_each_fault_is_told_at_its_own_question(described, payroll, job, stored, problems):
    sheet = changed(job, {}, described(payroll), stored)
    found = faults(sheet, finished=True)
    assert found.keys() == problems.keys()
    assert all(problems[name] in found[name].text for name in found)


def ran(job, stored, table, folder, **reading):
    sheet = Sheet(job, stored, table)
    assert faults(sheet, finished=True) == {}
    tasks.run(recipe := Recipe(job, folder / "people.csv", sheet.options(reading)), folder)
    return recipe, json.loads((folder / "figures.json").read_text())


def test_a_missing_code_on_the_score_counts_and_the_twins_are_safe_to_send(described, payroll, tmp_path):
    payroll = payroll.assign(score=payroll.tenure.mask(payroll.index % 3 == 0, 999), department="=1+1")
    payroll.loc[::2, "department"] = "Sales"
    reading = {"missing_codes": {"score": ["999"]}}
    stored = {"outcome": None, "favourable": "high", "threshold": 5}
    recipe, found = ran("audit", stored, described(payroll, **reading), tmp_path, **reading)
    rates = (payroll.score >= 5)[payroll.score != 999].groupby(payroll.sex).mean()
    assert found["headline"]["impact_ratio"] == pytest.approx(rates.min() / rates.max())
    tasks.write(recipe, "", tmp_path / "twins.csv")
    twins = pd.read_csv(tmp_path / "twins.csv")
    assert (list(twins), set(twins.department)) == (
        ["id", "sex", "age", "department", "tenure", "grade"],
        {"Sales", "'=1+1"},
    )


@pytest.mark.parametrize(
    ("levels", "changes"),
    [
        ((0, 1), {"favourable_scores": "low"}),
        ((2, 1), {"favourable_scores": "high"}),
        (("No", "Yes"), {"favourable_scores": "low"}),
        (("Pass", "Fail"), {}),
        (("Advance", "Hold"), {"outcome": "", "favourable": "Advance"}),
    ],
)
def test_a_tools_decision_has_a_good_side_of_its_own(described, payroll, tmp_path, levels, changes):
    good = payroll.id % 10 < payroll.sex.map({"Male": 8, "Female": 4})
    table = payroll.assign(hired=payroll.id % 3 // 2, tool=good.map({True: levels[0], False: levels[1]}))
    stored, table = {"scores": "tool"}, described(table[["sex", "age", "hired", "tool"]])
    assert bool(faults(Sheet("audit", stored, table), finished=True)) == bool(changes)
    changed("audit", stored, table, changes)
    rates = good.groupby(payroll.sex).mean()
    assert ran("audit", stored, table, tmp_path)[1]["headline"]["impact_ratio"] == pytest.approx(
        rates.min() / rates.max()
    )


def test_a_missing_code_on_the_weights_is_no_weight(described, payroll, tmp_path):
    table = described(payroll.assign(w=[999, 1, 2, 3] * 100))
    with pytest.raises(FairtwinError, match="100 of the weights are missing"):
        ran("audit", {"sample_weight": "w"}, table, tmp_path, missing_codes={"w": ["999"]})


def test_what_came_after_a_score_is_not_suggested_as_its_cause(described, payroll):
    later = {"hired": payroll.age > 40, "performance": payroll.tenure, "prior_default": payroll.age > 50}
    sheet = Sheet("audit", {"outcome": None}, described(payroll.assign(score=payroll.tenure, **later)))
    assert {*chain(*sheet.answers["tiers"])} == {
        "sex",
        "age",
        "department",
        "tenure",
        "grade",
        "prior_default",
    }
    assert sheet.answers["favourable"] is None


def test_decisions_of_one_value_and_blanks_are_asked_about(described, payroll, tmp_path):
    table = described(payroll.assign(hired=(payroll.age > 40).map({True: "Yes"})))
    assert list(faults(Sheet("impact", {"selected": "hired"}, table), finished=True)) == ["blank_decisions"]
    found = ran("impact", {"selected": "hired", "blank_decisions": "opposite"}, table, tmp_path)[1]
    assert sum(row["selected"] for row in found["tables"][0]["rows"]) == (payroll.age > 40).sum()
    assert found["rows"]["undecided"] == 0


NAMES = "abcde"
ORDERS = st.lists(st.integers(0, 4), min_size=5, max_size=5).map(
    lambda steps: order.without(
        [[n for n, s in zip(NAMES, steps, strict=True) if s == at] for at in range(5)], ()
    )
)


@given(ORDERS, st.sampled_from(NAMES))
def test_the_arrows_reach_every_place_that_dragging_does(tiers, name):
    dragged = {repr(order.moved(tiers, name, str(slot), None)) for slot in range(2 * len(tiers) + 1)}
    pressed = set()
    for where in ["earlier"] * 10 + ["later"] * 10:
        tiers = order.moved(tiers, name, where, None)
        assert sorted(chain(*tiers)) == list(NAMES)
        pressed.add(repr(tiers))
    assert pressed == dragged


def test_a_message_names_controls_and_leaves_the_users_own_words_alone():
    cause = Phrase("Column {!r} is odd; see id_column or --sample-weight.", "it's \\ id_column")
    problem = Problem.of(FairtwinError(cause, Phrase("Set {kinds}.", kinds={"x": "nominal"})))
    assert problem.text == (
        "Column “it's \\ id_column” is odd; see “Person’s ID” or “Survey weights”. Set “Read as: Categories”."
    )
    assert problem.quoted[0] == "it's \\ id_column"
    assert in_plain_words("The baseline's and the twins' rows.") == "The baseline's and the twins' rows."


@given(st.lists(st.text(min_size=1), min_size=3, max_size=3, unique=True), st.floats(0, 1e9))
def test_any_names_come_back_from_the_options_file(names, budget):
    values = {
        "protected": names[0],
        "baseline": names[1],
        "pay": names[2],
        "factors": names,
        "budget": budget,
    }
    values |= {"kinds": {names[0]: names}, "missing_codes": {None: ["?"], "age": names}, "header_row": 2}
    text = Recipe("pay", Path("people.csv"), values).text
    assert options_file.read(text.encode(), "saved.toml") == ("pay", values, [])


def test_an_options_file_names_no_file_that_the_app_would_open(tmp_path):
    (path := tmp_path / "theirs.toml").write_text(
        'model = "model.pkl"\nadapter = "a.fairtwin"\ngraph = "g.dag"\nscores = "s.csv"\nseed = 3\n'
        'export_twins = "x.csv"\njson = "y.json"\nmax_gap = 0.1\ncompare = ["h.dag"]\n'
        'twin_scores = "/x/../t.csv"'
    )
    job, options, left_out = options_file.read(path.read_bytes(), path.name)
    assert (job, options) == ("audit", {"seed": 3, "twin_scores": Path("t.csv")})
    assert set(left_out) == {"model", "adapter", "graph", "scores", "max_gap", "compare"}


def test_the_file_of_init_opens_and_a_broken_one_is_called_by_its_own_name(described, payroll, command_line):
    table = described(payroll)
    command_line("init people.csv --baseline Male")
    path = Path(options_file.NAME)
    job, options, _ = options_file.read(path.read_bytes(), "mine.toml")
    assert Sheet(job, options, table).options({})["tiers"] == tomllib.loads(path.read_text())["tiers"]
    path.write_text("protectd = 1")
    with pytest.raises(Problem, match=r"^mine\.toml has the unknown option “protectd”"):
        options_file.read(path.read_bytes(), "mine.toml")
