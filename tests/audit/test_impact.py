import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairtwinError, FairtwinWarning, impact
from fairtwin._cli import main

COUNTS = {("F", "A"): (200, 40), ("F", "B"): (100, 30), ("M", "A"): (300, 150), ("M", "B"): (100, 25)}


@pytest.fixture(scope="module")
def table():
    counts = COUNTS | {("F", None): (50, 35), (None, "B"): (10, 5), ("M", "C"): (4, 4)}
    rows = [(*key, n < hired) for key, (size, hired) in counts.items() for n in range(size)]
    return pd.DataFrame(rows, columns=["sex", "race", "hired"])


def tables(report):
    found = report.to_dict()["tables"]
    return {" ".join(one["by"]): one | {row["group"]: row for row in one["rows"]} for one in found}


def test_each_table_counts_everybody_whose_own_columns_are_known(table, as_frame):
    found = tables(impact(as_frame(table), groups=["sex", "race"], selected="hired"))
    assert {by: one["unknown"] for by, one in found.items()} == {"sex": 10, "race": 50, "sex race": 60}
    assert (found["sex"]["F"]["count"], found["sex"]["F"]["selected"]) == (350, 105)
    assert found["sex"]["F"]["ratio"]["value"] == pytest.approx((105 / 350) / (179 / 404))
    assert found["sex race"]["F / A"]["ratio"]["value"] == pytest.approx(0.2 / 1)
    assert found["sex race"]["F / C"]["count"] == 0


def test_a_category_under_two_percent_is_the_reference_unless_the_auditor_sets_it_aside(table):
    aside = {"min_share": 0.02, "min_share_reason": "Four people"}
    usual, alike = (impact(table, groups="race", selected="hired", **options) for options in (aside, {}))
    assert "The reason: Four people" in usual.to_html()
    small = tables(usual)["race"]["C"]
    assert (small["count"], small["rate"]["value"], small["excluded"]) == (4, 1, True)
    assert [tables(report)["race"]["reference"] for report in (usual, alike)] == ["A", "C"]


@pytest.mark.parametrize(
    ("options", "selected"),
    [({}, [1, 1]), ({"favourable": "low"}, [2, 0]), ({"threshold": 3}, [1, 3])],
)
def test_scores_are_cut_at_the_median_of_the_whole_table(options, selected):
    scores = pd.DataFrame({"sex": [*"FFFMMM", None, "M"], "score": [1, 2, 5, 3, 3, 4, 3, None]})
    report = impact(scores, groups="sex", scores="score", **options)
    assert [row["selected"] for row in report.to_dict()["tables"][0]["rows"]] == selected
    assert report.to_dict()["rows"]["undecided"] == 1


def test_decisions_and_unknowns_as_people_type_them(table):
    typed = table.assign(hired=table["hired"].map({True: "Yes", False: "No"}), sex=table["sex"].fillna(" "))
    typed["race"] = pd.Categorical(typed["race"].fillna("Declined"), ["A", "B", "C", "D", "Declined"])
    with pytest.warns(FairtwinWarning, match="'Declined' is taken to mean"):
        assert tables(impact(typed, groups="race", selected="hired"))["race"]["unknown"] == 50
    found = tables(impact(typed, groups=["sex", "race"], selected="hired", missing_codes="Declined"))
    assert found["sex"]["F"]["rate"]["value"] == pytest.approx(0.3)
    assert (found["sex"]["unknown"], found["race"]["unknown"], found["race"]["D"]["count"]) == (10, 50, 0)


def people(counts, columns="race"):
    rows = [(*np.atleast_1d(key), n < hired) for key, (size, hired) in counts.items() for n in range(size)]
    return pd.DataFrame(rows, columns=[*columns.split(), "hired"])


def test_rows_of_unknown_category_do_not_make_the_others_small():
    table = people({"A": (700, 280), "B": (90, 54), "C": (210, 80), None: (4000, 1600)})
    assert "lowest impact ratio is 0.63" in str(
        impact(table, groups="race", selected="hired", min_share=0.02)
    )


def test_a_handful_with_the_highest_rate_hides_no_clear_gap():
    report = impact(people({"A": (900, 450), "B": (900, 270), "C": (7, 4)}), groups="race", selected="hired")
    assert tables(report)["race"]["reference"] == "C"
    assert str(report).startswith("By race, the lowest impact ratio beyond chance is 0.60")


def test_the_opening_leads_with_the_lowest_intersection_however_small():
    counts = {(sex, race): (1000, 500) for sex in "FM" for race in "AB"}
    table = people(counts | {("M", "C"): (300, 150), ("F", "C"): (40, 2)}, "sex race")
    opening = str(impact(table, groups=["sex", "race"], selected="hired"))
    assert opening.startswith("By sex and race, the lowest impact ratio is 0.10")


def test_a_ratio_is_written_on_its_own_side_of_four_fifths():
    report = impact(people({"A": (1000, 500), "B": (1000, 398)}), groups="race", selected="hired")
    assert "ratio is 0.796 (" in str(report)


@pytest.mark.parametrize("cell", ["Yes", 1, "No"])
def test_one_decision_beside_blanks_is_asked_about(cell):
    table = people({"A": (100, 60), "B": (100, 20)})
    table["hired"] = np.where(table["hired"] == (cell != "No"), cell, None)
    with pytest.raises(FairtwinError, match=r'holds only .* empty cells.*blank_decisions="opposite"'):
        impact(table, groups="race", selected="hired")
    found = tables(impact(table, groups="race", selected="hired", blank_decisions="opposite"))
    assert found["race"]["B"]["ratio"]["value"] == pytest.approx(1 / 3)


def test_a_column_that_nobody_hopes_for_has_no_default_side(table):
    for column in ({"selected": "defaulted"}, {"scores": "risk"}):
        with pytest.raises(FairtwinError, match="favourable"):
            impact(table.assign(defaulted=table["hired"], risk=table.index), groups="sex", **column)


def test_a_missing_code_is_no_weight(table):
    with pytest.raises(FairtwinError, match="weights are missing"):
        impact(
            table.assign(w=table.index), groups="sex", selected="hired", sample_weight="w", missing_codes=99
        )


@pytest.mark.parametrize("seed", range(12))
def test_no_sum_of_a_few_peoples_decisions_follows_from_the_page(seed, tables_of):
    rng = np.random.default_rng(seed)
    shares = {"sex": [0.5, 0.49, 0.01], "race": [0.6, 0.3, 0.07, 0.03], "site": [0.8, 0.2]}
    names = list(shares)[: 2 + seed % 2]
    table = pd.DataFrame(
        {n: [f"{n}{at}" for at in rng.choice(len(shares[n]), 250, p=shares[n])] for n in names}
    )
    table["hired"] = rng.random(250) < 0.4
    cells = table.groupby(names).indices

    def page(rows):
        return tables_of(impact(rows, groups=names, selected="hired").to_html())

    shown = page(table)
    assert all(row["Selected"] == "–" for row in shown if 0 < int(row["People"]) < 5)
    assert "–" not in (row["Selected"] for row in shown if row["Group"] in ("sex0", "sex1"))
    # A small cell is in none of the page's sums, or else no combination of them gives it.
    sums = [set(row["Group"].removesuffix(" small").split(" / ")) for row in shown if row["Selected"] != "–"]
    equations = np.array([[levels <= set(key) for key in cells] for levels in sums], float)
    for at, rows in enumerate(cells.values()):
        if len(rows) < 5:
            changed = table.assign(hired=table["hired"] ^ (table.index == rows[0]))
            with_cell = np.vstack([equations, np.eye(len(cells))[at]])
            solvable = np.linalg.matrix_rank(with_cell) == np.linalg.matrix_rank(equations)
            assert not solvable or page(changed) == shown


def inferred(seed, rows=4000):
    """Calibrated probabilities of three groups, whose true rates are 0.5, 0.3 and 0.4."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([1.5, 0.6, 0.5], rows)
    group = (rng.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    table = pd.DataFrame(chances, columns=["p_white", "p_black", "p_asian"])
    return table.assign(approved=rng.random(rows) < np.array([0.5, 0.3, 0.4])[group])


def test_the_regression_on_probabilities_holds_the_true_ratio_and_weighting_understates_it():
    options = {"probabilities": ["p_white", "p_black", "p_asian"], "selected": "approved"}
    rows = [tables(impact(inferred(seed), **options))["inferred group"]["p_black"] for seed in range(40)]
    assert np.mean([row["ratio"]["value"] for row in rows]) == pytest.approx(0.6, abs=0.03)
    assert sum(row["ratio"]["low"] < 0.6 < row["ratio"]["high"] for row in rows) >= 36
    assert min(row["weighted"]["ratio"] for row in rows) > 0.8


def test_probabilities_may_be_in_percent_or_leave_a_rest_and_come_from_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = inferred(0)
    truth = np.linalg.lstsq(table.iloc[:, :3], table["approved"])[0]
    (100 * table).assign(approved=table["approved"]).to_csv("t.csv", index=False)
    line = "impact t.csv --probabilities p_white p_black --selected approved --json r.json --out r.html"
    assert main(line.split()) == 0
    rows = json.loads(Path("r.json").read_text())["tables"][0]["rows"]
    assert [row["group"] for row in rows] == ["p_white", "p_black", "(all others)"]
    assert [row["rate"]["value"] for row in rows] == pytest.approx(truth)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"p_white": 0.5, "p_black": 0.5}, "hardly differ"), ({"p_white": 0.9}, "add up to too much")],
)
def test_probabilities_that_cannot_be_right_are_refused(change, message):
    with pytest.raises(FairtwinError, match=message):
        impact(inferred(0).assign(**change), probabilities=["p_white", "p_black"], selected="approved")


def alarms(make, **options):
    reports = (impact(make(np.random.default_rng(seed)), selected="hired", **options) for seed in range(60))
    return sum("more than chance" in str(report) for report in reports)


def test_thirty_random_groups_raise_no_alarm(table):
    def make(rng):
        return pd.DataFrame({"g": rng.integers(30, size=3000).astype(str), "hired": rng.random(3000) < 0.4})

    assert alarms(make, groups="g") <= 5
    assert "more than chance explains for “F”" in str(impact(table, groups="sex", selected="hired"))


@pytest.mark.filterwarnings("ignore:Each value of")
def test_repeated_people_raise_no_alarm():
    def make(rng):
        person = np.repeat(np.arange(150), 8)
        return pd.DataFrame(
            {"who": person, "g": person % 2, "hired": rng.random(1200) < rng.beta(1, 1, 150)[person]}
        )

    assert alarms(make, groups="g", cluster="who") == alarms(make, groups="g") <= 6
    report = impact(make(np.random.default_rng(0)), groups="g", selected="hired", cluster="who")
    assert "150 people in 1,200 rows" in str(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selected": None}, "either selected"),
        ({"groups": ["sx"]}, "Did you mean 'sex'"),
        ({"groups": ["sex", "sex"]}, "different columns"),
        ({"selected": "race"}, "which value of 'race' means selected"),
        ({"selected": "coded"}, "which value of 'coded' means selected"),
        ({"selected": "number"}, "If they are scores"),
        ({"groups": "number"}, "Band it"),
        ({"threshold": 1}, "threshold means nothing without scores"),
        ({"selected": None, "scores": "race"}, "holds numbers, but also"),
        ({"cluster": "race"}, "missing in 50 rows"),
        ({"min_share": 2}, "a share"),
    ],
)
def test_bad_input_is_refused(table, options, message):
    table = table.assign(number=table.index / 7, coded=table["hired"] + 1)
    with pytest.raises(FairtwinError, match=message):
        impact(table, **{"groups": "sex", "selected": "hired", **options})


def test_the_command_gives_the_same_tables_and_names_stay_text(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = table.replace({"race": {"A": "<b>A"}})
    table.to_csv("people.csv", index=False, sep=";")
    line = "impact people.csv --groups sex race --selected hired --out r.html --json r.json"
    assert main(line.split()) == 0
    expected = impact(table, groups=["sex", "race"], selected="hired").to_dict()["tables"]
    assert json.loads(Path("r.json").read_text())["tables"] == expected
    assert "<b>A" not in Path("r.html").read_text(encoding="utf-8")
