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
    assert found["sex race"]["F / A"]["ratio"]["value"] == pytest.approx(0.2 / 0.5)
    assert found["sex race"]["F / C"]["count"] == 0


def test_a_category_under_two_percent_is_shown_but_never_the_reference(table):
    usual, alike = (impact(table, groups="race", selected="hired", min_share=least) for least in (0.02, 0))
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
    with pytest.warns(FairtwinWarning, match="'Declined' counts as a category"):
        impact(typed, groups="race", selected="hired")
    found = tables(impact(typed, groups=["sex", "race"], selected="hired", missing_codes="Declined"))
    assert found["sex"]["F"]["rate"]["value"] == pytest.approx(0.3)
    assert (found["sex"]["unknown"], found["race"]["unknown"], found["race"]["D"]["count"]) == (10, 50, 0)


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

    assert alarms(make, groups="g", cluster="who") <= 6 < 12 <= alarms(make, groups="g")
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
