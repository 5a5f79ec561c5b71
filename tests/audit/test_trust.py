import numpy as np
import pytest

from fairtwin import audit

pytestmark = pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")


def test_a_true_graph_raises_no_alarm(linear):
    adapter, table = linear(3000)
    report = audit(adapter, table.assign(noise=np.random.default_rng(1).normal(size=3000)))
    trust = report.to_dict()["trust"]
    assert trust["leak"] < 0.04 < 0.08 < trust["leak_before"]
    assert trust["dependences"] == {"tested": 1, "untested": 0, "found": []}
    assert [entry["reveals"] for entry in trust["outside"]] == [False]
    assert [entry["uneven"] for entry in trust["ranks"]["variables"]] == [False] * 4
    assert "Read with care" not in str(report)


def test_a_missing_arrow_is_found(linear):
    found = audit(*linear(graph="a <-> z; a -> w; {a z} -> y")).to_dict()["trust"]["dependences"]["found"]
    assert [(sorted(test["variables"]), test["given"]) for test in found] == [(["w", "y"], ["a", "z"])]
    assert found[0]["strength"] > 0.9


def test_columns_outside_the_graph_that_reveal_the_group_are_named(linear):
    adapter, table = linear()
    table["title"] = np.where(table["a"] == "m", "Mr", "Ms")
    table["height"] = (table["a"] == "m") + np.random.default_rng(1).normal(size=len(table))
    table["name"] = "n" + table["id"].astype(str)
    report = audit(adapter, table)
    outside = {entry["column"]: entry["auc"] for entry in report.to_dict()["trust"]["outside"]}
    assert outside == pytest.approx({"title": 1, "height": 0.76, "name": 0.5}, abs=0.04)
    assert "guessed from title and height" in str(report)


def test_a_population_that_has_moved_shows_in_the_ranks_and_the_support(linear):
    adapter, table = linear(2000)
    adapter.fit(table[:1000])
    later = table[1000:].copy()
    women = later.index[later["a"] == "f"]
    later.loc[women, "w"] += 2
    later.loc[women[:100], "z"] = 50.0
    trust = audit(adapter, later).to_dict()["trust"]
    uneven = {
        entry["group"]: entry["uneven"] for entry in trust["ranks"]["variables"] if entry["variable"] == "w"
    }
    assert uneven == {"m": False, "f": True}
    known = table[:1000].query("a == 'm'")["z"]
    assert (
        trust["support"]["rows_outside"] == (~later.loc[women, "z"].between(known.min(), known.max())).sum()
    )


def test_a_dependence_within_the_background_raises_no_alarm(linear):
    adapter, table = linear(graph="a <-> z; a -> w; {a u v z w} -> y")
    u, noise = np.random.default_rng(1).normal(size=(2, len(table)))
    report = audit(adapter, table.assign(u=u, v=u + noise))
    (found,) = report.to_dict()["trust"]["dependences"]["found"]
    assert (sorted(found["variables"]), found["allowed_for"]) == (["u", "v"], True)
    assert "graph denies" not in str(report)


def test_many_small_groups_do_not_look_uneven_by_chance(linear):
    adapter, table = linear(1200)
    table["a"] = table["a"].where(table["a"] == "m", "f" + (table["id"] % 30).astype(str))
    ranks = audit(adapter, table).to_dict()["trust"]["ranks"]["variables"]
    assert len(ranks) == 62
    assert not any(entry["uneven"] for entry in ranks)
