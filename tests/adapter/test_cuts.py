"""A numeric protected column, cut at stated points."""

import json

import numpy as np
import pandas as pd
import pytest

from fairtwin import (
    FairAdapter,
    FairClassifier,
    FairtwinError,
    RepairedClassifier,
    audit,
    explain,
    impact,
    load,
)
from fairtwin._cli import main
from fairtwin._table.frames import to_pandas

BANDS = ["under 40", "40 to under 62", "62 or over"]
ROLES = {"protected": "age", "baseline": "under 40", "outcome": "hired", "id_column": "id"}
GRAPH = "age -> skill; {age skill} -> hired"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 900)
    skill = rng.normal(size=900) - (age >= 40) - (age >= 62)
    hired = 1 * (skill + rng.normal(size=900) > -1)
    return pd.DataFrame({"id": range(900), "age": age, "skill": skill, "hired": hired})


@pytest.fixture(scope="module")
def banded(table):
    return table.assign(age=pd.cut(table["age"], [0, 40, 62, 99], right=False, labels=BANDS).astype(str))


def adapter(**options):
    return FairAdapter(GRAPH, **ROLES | {"cuts": {"age": [62, 40]}} | options)


def test_twins_are_those_of_the_banded_table_and_keep_a_numeric_age(table, banded, as_frame):
    twins = to_pandas(adapter().fit_transform(as_frame(table)))
    by_hand = adapter(cuts=None).fit_transform(banded)
    assert twins["skill"].to_numpy() == pytest.approx(by_hand["skill"], abs=0.02)
    young = table["age"] < 40
    assert twins["age"].equals(table["age"].where(young, table["age"][young].quantile(0.5, "lower")))


@pytest.mark.parametrize("encode", [True, False])
@pytest.mark.parametrize("guarantee", ["group", "person"])
def test_a_repaired_model_sees_only_the_band(table, guarantee, encode):
    model = RepairedClassifier(adapter(), guarantee=guarantee, cv=None, encode=encode).fit(table)
    older = table.assign(age=np.select([table.age < 40, table.age < 62], [39, 61], 90))
    scores = model.predict_proba(table)
    assert np.array_equal(model.predict_proba(older), scores)
    assert model.predict_proba(older.to_dict("records")[5])[0] == pytest.approx(scores[5])
    assert np.ptp(pd.Series(scores[:, 1]).groupby(older.age).mean()) < 0.05


def test_a_saved_adapter_cuts_numbers_that_it_never_saw(table, tmp_path):
    (fitted := adapter(baseline=30).fit(table)).save(tmp_path / "a.fairtwin")
    opened, record = load(tmp_path / "a.fairtwin"), {"id": 1, "age": 61.5, "skill": 0.0}
    assert opened.groups_ == BANDS
    assert opened.transform(table).equals(fitted.transform(table))
    assert opened.transform_record(record)["skill"] == pytest.approx(1, abs=0.2)
    assert opened.transform_record(record, to=70)["age"] >= 62
    assert opened.transform_record(record | {"age": 39.9}) == record | {"age": 39.9}


def test_a_table_in_parts_is_sampled_whatever_its_numbers(table, monkeypatch):
    frames = pytest.importorskip("dask.dataframe")
    exact = table.assign(age=table["age"] + table["id"] / 1000)
    for module in ("distributed", "sampling"):
        monkeypatch.setattr(f"fairtwin._adaptation.{module}.FIT_ROWS", 700)
    for fitted in (
        adapter().fit(frames.from_pandas(exact, 2)),
        adapter().fit_batches([exact[:400], exact[400:]]),
    ):
        assert sum(fitted.group_sizes_.values()) == pytest.approx(700, abs=50)


def test_the_reports_and_a_model_take_the_bands_as_groups(table, banded):
    def model(rows):
        return rows["skill"] - rows["age"] / 100

    found = audit(adapter(), table, model=model, favourable=1, reference=45).to_dict()
    assert {one["group"]: one["mean"] for one in found["outcome"]["groups"]} == pytest.approx(
        dict(banded.groupby("age")["hired"].mean())
    )
    assert (found["model"]["reference"], len(found["model"]["features"])) == (BANDS[1], 2)
    rows = impact(table, groups="age", cuts={"age": 40}, selected="hired").to_dict()["tables"][0]["rows"]
    assert [(row["group"], row["count"]) for row in rows][1] == ("40 or over", (table["age"] >= 40).sum())
    assert explain(adapter(), table, row=int(table["age"].idxmax())).set_index("variable")["twin"]["age"] < 40
    scores = FairClassifier(adapter()).fit(table).predict_proba(table)[:, 1]
    assert np.ptp(pd.Series(scores).groupby(banded["age"]).mean()) < 0.06


def test_the_commands_cut_too(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", index=False)
    (tmp_path / "o.toml").write_text(
        f'table = "t.csv"\ngraph = "{GRAPH}"\nprotected = "age"\nbaseline = "under 40"\noutcome = "hired"\n'
        'id_column = "id"\ncuts = { age = [40, 62] }\n'
    )
    for line in (
        "adapt --options o.toml --baseline 25 --to 70 --out old.csv --save a.fairtwin",
        "apply a.fairtwin t.csv --out twins.csv",
        "audit --options o.toml --json a.json",
        "impact t.csv --groups age --cuts age=40,62 --selected hired --json i.json",
    ):
        assert main(line.split()) == 0
    assert pd.read_csv("old.csv")["age"].min() == 62
    assert pd.read_csv("twins.csv")["age"].max() == 39
    audited, rates = (json.loads((tmp_path / name).read_text()) for name in ("a.json", "i.json"))
    assert (
        [one["group"] for one in audited["groups"]]
        == [one["group"] for one in rates["tables"][0]["rows"]]
        == BANDS
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": None}, r"cuts=\{'age': \[40\]\} does that"),
        ({"cuts": {"skill": 0}}, "the groups are in 'age'"),
        ({"cuts": {"age": "forty"}}, "must be cut at numbers"),
        ({"cuts": [40]}, "by column"),
        ({"baseline": "young"}, "whose levels are 'under 40'"),
        ({"cuts": {"age": 10}, "baseline": 5}, "No row is in the baseline"),
    ],
)
def test_a_mistake_is_named(table, options, message, no_fitting):
    with pytest.raises(FairtwinError, match=message):
        adapter(**options).fit(table)
