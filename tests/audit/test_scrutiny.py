"""What an opposing expert would try: placebos, repeated people, many groups, hidden causes, other graphs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fairtwin import FairAdapter, FairtwinWarning, audit, explain
from fairtwin._audit.sections.scrutiny import largest_bias, robustness_value
from fairtwin._audit.split import Split
from fairtwin._stats.design import Variable
from fairtwin._stats.estimates import Sampling

pytestmark = [
    pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning"),
    pytest.mark.usefixtures("no_leak_check"),
]


def simple(graph="a -> {w y}; w -> y", **options):
    return FairAdapter(graph, **{"protected": "a", "baseline": 0, "outcome": "y", **options})


def panel(seed, people=150, years=8):
    """The group moves w, and has no effect on y beside that."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(people), years)
    w = (rng.normal(size=people) - 0.5 * (np.arange(people) % 2))[who] + 0.2 * rng.normal(size=len(who))
    y = 100 + w + rng.normal(size=people)[who] + 0.3 * rng.normal(size=len(who))
    return pd.DataFrame({"who": who, "a": who % 2, "w": w, "y": y})


def split(table, clustered):
    sampling = Sampling(table["who"].to_numpy() if clustered else None)
    y, a, w = (table[name].to_numpy() for name in "yaw")
    return Split(y, a, np.ones(len(y)), {"w": Variable(w, False)}, [], sampling)


def test_repeated_people_raise_false_alarms_only_without_clusters():
    def alarms(clustered):
        directs = (split(panel(seed), clustered).parts()["direct"] for seed in range(40))
        return sum(not low <= 0 <= high for _, low, high in directs)

    assert alarms(True) <= 4 < 12 <= alarms(False)


def test_repeated_ids_are_one_person_in_every_interval():
    table = panel(0)
    options = {"model": lambda rows: rows["w"], "favourable": "high", "people": 5}
    with pytest.warns(FairtwinWarning, match="the 1,200 rows are taken for 150 people.*cluster='who'"):
        found = audit(simple(resolving=["w"]), table, **options).to_dict()
    naive = audit(simple(resolving=["w"]), table.drop(columns="who"), **options).to_dict()
    with pytest.warns(FairtwinWarning, match="only 150 different ids"):
        by_id = audit(simple(resolving=["w"], id_column="who"), table, **options).to_dict()
    report = audit(simple(resolving=["w"]), table, cluster="who", **options)
    assert "150 people, with 1,200 rows" in report.to_html()

    def widths(results):
        outcome, group = results["outcome"], results["model"]["groups"][1]
        estimates = [
            outcome["gap"],
            outcome["parts"]["direct"],
            outcome["regression"],
            results["mediators"][0]["part"],
        ]
        estimates += [results["pay"]["net_cost_interval"], group["selection_rate"], group["impact_ratio"]]
        return np.array([one["high"] - one["low"] for one in estimates])

    same = np.isclose(widths(by_id), widths(report.to_dict()), rtol=[1e-6] * 4 + [0.05] + [1e-6] * 2)
    assert same.all()  # Ids change the twins a little, and with them the cost.
    assert widths(found) == pytest.approx(widths(report.to_dict()))
    assert (widths(by_id) > 2 * widths(naive)).all()
    assert len({row["id"] for row in by_id["people"]["rows"]}) == 5


def test_thirty_random_groups_raise_no_alarm():
    alarms = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"a": rng.integers(30, size=1500).astype(str), "w": rng.normal(size=1500)})
        table["y"] = rng.random(1500) < expit(table["w"])
        options = {"model": lambda rows: rows["w"], "favourable": True, "favourable_scores": "high"}
        alarms += str(audit(simple(baseline="0"), table, **options)).count("more than chance")
    assert alarms <= 2  # Of 20 claims.


def test_a_gap_that_is_chance_ranks_evenly_among_its_placebos():
    places = []
    for seed in range(20):
        one = split(table := panel(seed, 100, 4), True)
        gaps = one.given(["w"]).placebo_gaps(table["who"].to_numpy())
        places.append((np.abs(gaps) < abs(one.left(["w"]).value)).mean())
    assert np.mean(places) == pytest.approx(0.5, abs=0.16)  # 2.5 standard errors.


def test_a_shuffle_that_changes_nothing_gives_the_real_gap():
    one = split(panel(0), True)
    assert one.given(["w"]).gap_among(one.sample.codes) == pytest.approx(one.left(["w"]).value)


@pytest.fixture(scope="module")
def real(linear):
    adapter, table = linear(2000)
    return table, audit(adapter, table, compare={"z mediates": "a -> {z w}; {a z w} -> y"}).to_dict()


def test_a_real_gap_stands_out_from_its_placebos(real):
    placebo = real[1]["placebo"]
    assert placebo["real"] == real[1]["outcome"]["parts"]["direct"]["value"]
    assert np.abs(placebo["shuffled"]).max() < 0.2 * placebo["real"]
    assert placebo["p_value"] == 0.01


def test_the_published_darfur_figures():
    """Cinelli and Hazlett (2020): 0.09732, with an error of 0.02326 on 783 degrees of freedom."""
    scale = 0.02326 * np.sqrt(783)
    assert robustness_value(0.09732, scale) == pytest.approx(0.1388, abs=1e-4)
    assert robustness_value(0.09732 - 1.963 * 0.02326, scale) == pytest.approx(0.0763, abs=1e-4)
    assert largest_bias(0.1388, 0.1388, scale) == pytest.approx(0.09732, abs=1e-4)


def test_a_hidden_cause_that_makes_the_whole_gap_is_as_strong_as_the_robustness_value():
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=4000)
    hidden = rng.normal(size=4000) - 0.8 * a  # It explains 0.16 / 1.16 of the group, and 0.16 / 1.16 of y.
    table = pd.DataFrame({"a": a, "w": hidden, "y": 0.4 * hidden + rng.normal(size=4000)})
    without, measured = (
        audit(simple(graph), table).to_dict()["sensitivity"] for graph in ("a -> y", "a -> {w y}; w -> y")
    )
    assert without["robustness_value"] == pytest.approx(0.138, abs=0.03)
    (column,) = measured["columns"]
    assert (column["outcome_share"], column["group_share"]) == pytest.approx((0.138, 0.138), abs=0.02)
    assert measured["robustness_value_interval"] == 0


def test_another_graph_moves_a_part(real):
    own, other = real[1]["graphs"]
    assert (own["parts"], other["name"], other["mediators"]) == (
        real[1]["outcome"]["parts"],
        "z mediates",
        ["w", "z"],
    )
    assert (own["parts"]["indirect"]["value"], other["parts"]["indirect"]["value"]) == pytest.approx(
        (2, 2.5), abs=0.2
    )
    assert other["cost_interval"]["value"] > own["cost_interval"]["value"]


def test_the_familiar_figures_are_the_textbook_ones(real, linear):
    table, results = real
    X = np.column_stack([table["a"] == "m", table["z"], table["w"], np.ones(2000)])
    solver = np.linalg.pinv(X)
    error = np.linalg.norm(solver[0] * (table["y"] - X @ solver @ table["y"]))
    expected = solver[0] @ table["y"] + np.array([0, -1.96, 1.96]) * error
    assert list(results["outcome"]["regression"].values()) == pytest.approx(expected, abs=1e-3)
    chosen = np.random.default_rng(1).random(2000) < expit(table["y"] / 2 - 1)
    found = audit(linear()[0], table.assign(y=chosen)).to_dict()["outcome"]["regression"]
    slope = LogisticRegression(C=1e9, tol=1e-8).fit(X[:, :3], chosen).coef_[0, 0]
    assert found["value"] == pytest.approx(np.exp(-slope), rel=1e-3)


@pytest.mark.parametrize("made", [lambda total: total > 2, np.exp, lambda total: 12 * total])
def test_a_column_that_the_outcome_comes_from_is_no_mediator(linear, made):
    adapter, table = linear(graph="a <-> z; a -> w; {a z w} -> total; {a total} -> y")
    with pytest.warns(FairtwinWarning, match="y follows from total"):
        outcome = audit(adapter, table.assign(total=table["y"], y=made(table["y"] / 2))).to_dict()["outcome"]
    assert (outcome["mediators"], outcome["stand_ins"]) == (["w"], ["total"])
    assert outcome["parts"]["direct"]["value"] > 0.03


def test_the_audited_score_is_no_mediator_of_its_own_decisions(linear):
    adapter, table = linear(graph="a <-> z; a -> w; {a z w} -> y", outcome=None)
    with pytest.warns(FairtwinWarning, match="the decision follows from y"):
        report = audit(adapter, table, scores="y", favourable="high")
    assert report.to_dict()["model"]["parts"]["direct"]["low"] > 0.05
    assert "shuffled" in report.to_html()


def test_groups_with_no_counterparts_are_noticed():
    table = panel(0, 200, 1).assign(w=lambda rows: rows["a"].map({0: "pilot", 1: "crew"}))
    assert "the parts cannot be told apart" in str(audit(simple(), table))


def test_a_few_heavy_weights_are_noticed(linear):
    adapter, table = linear(400)
    with pytest.warns(FairtwinWarning, match="A few weights dominate"):
        assert "a few weights dominate" in str(
            audit(adapter, table, sample_weight=1 + 200 * (table["id"] < 4))
        )


def test_a_review_list_owes_nothing_to_the_draws_or_the_order(hiring):
    """The model reads discrete columns only, so that one twin's decision is mostly luck."""

    def listed(table, seed):
        def model(rows):
            return rows["experience"] + 4 * rows["referred"] + 3 * (rows["field"] == "Engineering")

        options = {"model": model, "favourable": "high", "threshold": 12, "people": 20}
        rows = audit(hiring.adapter(random_state=seed), table, **options).to_dict()["people"]["rows"]
        assert [row["chance"] for row in rows] == sorted((row["chance"] for row in rows), reverse=True)
        return [row["id"] for row in rows]

    lists = [listed(hiring.table, seed) for seed in range(3)]
    assert len(set.intersection(*map(set, lists))) >= 10
    assert listed(hiring.table[::-1], 0) == lists[0]


def test_a_flip_counts_by_its_chance():
    """Half the baseline has the mark, and a fifth of the others. Three in eight of the rest gain it."""
    table = pd.DataFrame(
        {"a": np.repeat([0, 1], 1000), "w": np.r_[np.arange(1000) < 500, np.arange(1000) < 200]}
    )
    results = audit(
        simple("a -> w", outcome=None), table, model=lambda rows: rows["w"], favourable=True, people=1
    ).to_dict()
    assert results["people"]["rows"][0]["chance"] == pytest.approx(3 / 8, abs=0.05)
    assert results["model"]["flips"]["to_favourable"]["rows"] == pytest.approx(300, abs=30)


def test_an_explanation_has_an_interval_that_holds_the_true_twin(linear):
    held, widths = [], []
    for seed in range(8):
        adapter, table = linear(400, seed)
        person = table[table["a"] == "f"].iloc[0]
        steps = explain(adapter, table, id=person["id"], model=lambda rows: 3 * rows["w"]).set_index(
            "variable"
        )
        step = steps.loc["w"]
        held.append(step["low"] <= person["w"] + 2 <= step["high"])
        widths.append(step["high"] - step["low"])
        assert (step["score_low"], step["score_high"]) == pytest.approx((3 * step["low"], 3 * step["high"]))
    assert sum(held) >= 7
    assert np.median(widths) < 1.5  # The mean shift's own error of 0.2 makes it about 1.


def test_the_most_similar_people_are_real_and_of_the_baseline(linear):
    adapter, table = linear(400)
    woman, man = (table.index[table["a"] == group][0] for group in "fm")
    table.loc[man, ["z", "w"]] = table.loc[woman, ["z", "w"]]
    steps = explain(adapter, table, row=woman, similar=2)
    assert steps.attrs["similar"][0] == {"row": man, "id": man, "distance": 0}
    assert list(steps["similar_1"]) == list(table.loc[man, steps["variable"]])
    assert (steps["similar_2"][0], "similar_3" in steps) == ("m", False)
