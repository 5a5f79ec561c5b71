import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fairtwin import FairAdapter, FairtwinError, alternatives, audit, explain, load
from fairtwin._cli import main
from fairtwin._prediction.deciding import cut_at

GRAPH = "a -> {x r proxy y}; {x r proxy} -> y"
FEATURES = ["x", "r", "proxy"]


def people(rows, seed=0, groups=(("p", 0.6, 0), ("q", 0.4, -1))):
    """The group shifts each feature, and y directly too. `fair` is y with only the path through r left."""
    rng = np.random.default_rng(seed)
    names, shares, shifts = map(np.array, zip(*groups, strict=True))
    code = rng.choice(len(names), rows, p=shares)
    shift, (x, r, proxy, noise) = shifts[code], rng.normal(size=(4, rows))
    fair = x + r + 0.6 * shift + 0.3 * proxy
    table = {"a": names[code], "x": x + 0.4 * shift, "r": r + 0.6 * shift, "proxy": proxy + 1.5 * shift}
    amount = fair + (0.4 + 0.45 + 0.3) * shift + 0.5 * noise
    y = np.where(rng.random(rows) < expit(amount), "repaid", "unpaid")
    return pd.DataFrame(table | {"y": y, "amount": amount, "fair": fair})


def adapter(graph=GRAPH, **options):
    return FairAdapter(graph, **{"protected": "a", "baseline": "p", "outcome": "y", "n_jobs": 1} | options)


def search_of(table, estimator=None, roles=None, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    options = {"favourable": "repaid", "selection_rate": 0.3} | options
    return alternatives(adapter(**roles or {}), estimator, table, **options)


def gaps(values, table=None):
    means = pd.Series(values).groupby((NEW if table is None else table)["a"]).mean()
    return (means - means["p"]).drop("p")


def chosen(model, table=None):
    return model.predict((NEW if table is None else table)[FEATURES]) == "repaid"


TABLE, NEW = people(4000), people(40_000, 1)
NOISE = 0.05  # Under three standard errors of a gap in rates, on the 2,667 rows that choose.


@pytest.fixture(scope="module")
def search():
    return search_of(TABLE)


def test_each_strength_closes_its_share_of_the_gap_at_the_selection_rate(search):
    whole = gaps(chosen(search.model(0)))["q"]
    assert whole < -0.3
    for strength in (0.5, 1):
        selected = chosen(search.model(strength))
        assert gaps(selected)["q"] == pytest.approx((1 - strength) * whole, abs=NOISE)
        assert selected.mean() == pytest.approx(0.3, abs=0.03)


def test_strength_zero_is_the_estimator_itself(search):
    plain = LogisticRegression().fit(TABLE[FEATURES], TABLE["y"])
    assert_allclose(search.model(0).predict_proba(NEW), plain.predict_proba(NEW[FEATURES]), atol=1e-9)


def test_the_scores_stay_probabilities(search):
    chances = pd.Series(search.model(1).predict_proba(NEW)[:, 0])
    bands = pd.qcut(chances, 4)
    assert_allclose(chances.groupby(bands).mean(), (NEW["y"] == "repaid").groupby(bands).mean(), atol=0.05)


def test_the_reported_intervals_hold_what_new_rows_show(search):
    held = []
    for one in search.to_dict()["frontier"][:-2]:
        selected = chosen(search.model(one["strength"]))
        low, high = pd.Series(selected).groupby(NEW["a"]).mean().sort_values()
        truth = {
            "accuracy": np.mean(selected == (NEW["y"] == "repaid")),
            "gap": high - low,
            "impact_ratio": low / high,
        }
        held += [one["intervals"][key]["low"] < truth[key] < one["intervals"][key]["high"] for key in truth]
    assert np.mean(held) > 0.9


def test_the_gap_that_a_resolver_truly_causes_stays():
    table = people(12_000)
    true_gap = gaps(NEW["fair"] > NEW["fair"].quantile(0.7))["q"]
    search = search_of(table, roles={"resolving": ["r"]})
    assert gaps(chosen(search.model(0)))["q"] < 2 * true_gap < -0.2
    assert search.to_dict()["groups"][1]["accepted"] == pytest.approx(true_gap, abs=0.03)
    assert gaps(chosen(search.model(1)))["q"] == pytest.approx(true_gap, abs=0.03)

    amounts = alternatives(adapter(resolving=["r"]), LinearRegression(), table.assign(y=table["amount"]))
    predicted = amounts.model(1).predict(NEW[FEATURES])
    assert gaps(predicted)["q"] == pytest.approx(-0.6, abs=0.08)
    assert predicted.mean() == pytest.approx(NEW["amount"].mean(), abs=0.05)


def test_a_regressor_selects_the_low_predictions_if_those_are_favourable():
    table = TABLE.assign(y=-TABLE["amount"])
    model = search_of(table, LinearRegression(), favourable="low").model(1)
    selected = model.predict(NEW) <= model.threshold_
    assert selected.mean() == pytest.approx(0.3, abs=0.03)
    assert abs(gaps(selected)["q"]) < NOISE


def test_groups_on_both_sides_of_the_baseline_are_all_brought_near():
    groups = (("p", 0.4, 0), ("q", 0.3, -1), ("s", 0.2, 0.7), ("t", 0.1, -0.4))
    boosted = HistGradientBoostingClassifier(max_depth=3, max_iter=30)
    search, new = search_of(people(9000, 0, groups), boosted), people(30_000, 1, groups)
    assert set(search.to_dict()["findings"]) == {"q", "s", "t"}
    assert gaps(chosen(search.model(0), new), new).abs().min() > 0.1
    assert gaps(chosen(search.model(1), new), new).abs().max() < NOISE


def test_with_a_shuffled_group_nothing_is_changed():
    search = search_of(TABLE.assign(a=TABLE["a"].to_numpy()[::-1]))
    assert search.model(1).family_ == "plain"
    assert "no gap that is both" in str(search)


@pytest.mark.parametrize("family", ["dropping", "reweighing", "correction"])
def test_a_family_alone_narrows_the_gap_and_keeps_monotone_constraints(family):
    table = TABLE[:1500].assign(r=TABLE["r"].mask(TABLE.index % 20 == 0))
    estimator = HistGradientBoostingClassifier(max_iter=15, max_depth=3, monotonic_cst=[-1, -1, 0])
    search = search_of(table, estimator, families=[family])
    assert {one["family"] for one in search.to_dict()["models"]} == {"plain", family}
    model, rows = search.model(1), NEW[:2000]
    assert abs(gaps(chosen(model))["q"]) < 0.8 * abs(gaps(chosen(search.model(0)))["q"])
    for name in ("x", "r"):
        more = model.predict_proba(rows.assign(**{name: rows[name] + 0.3})) - model.predict_proba(rows)
        assert more[:, 0].min() > -1e-12


def test_a_dropped_feature_is_not_needed_though_the_estimator_names_it():
    estimator = make_pipeline(make_column_transformer((StandardScaler(), FEATURES)), LogisticRegression())
    model = search_of(TABLE, estimator, families=["dropping"]).model(0.1)
    assert (model.dropped_, model.features_) == (["proxy"], ["x", "r"])
    plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(TABLE[["x", "r"]], TABLE["y"])
    assert_allclose(model.predict_proba(NEW[["x", "r"]]), plain.predict_proba(NEW[["x", "r"]]), atol=1e-6)


def test_a_dropped_date_is_saved(tmp_path):
    table = TABLE[:600].assign(proxy=pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE["proxy"][:600], "D"))
    model = search_of(
        table, make_pipeline(StandardScaler(), LogisticRegression()), families=["dropping"]
    ).model()
    assert "proxy" in model.dropped_
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize(
    ("estimator", "rate"),
    [(RandomForestClassifier(30), 0.15), (HistGradientBoostingClassifier(max_iter=20), 0.985)],
)
def test_the_rate_holds_on_new_rows_for_a_model_that_overfits_or_has_few_scores(estimator, rate):
    table, new = (one.assign(x=one["x"] > 0) for one in (TABLE[:1500], NEW[:5000]))
    model = search_of(table, estimator, selection_rate=rate, families=["dropping"]).model(1)
    assert chosen(model, new).mean() == pytest.approx(rate, abs=0.04)


def test_a_model_is_served_saved_and_refitted_like_any_other(search, tmp_path, as_frame):
    model, rows = search.model(0.8), NEW[FEATURES][:50]
    expected = model.predict_proba(rows)
    model.save(tmp_path / "blind.fairtwin")
    assert_array_equal(load(tmp_path / "blind.fairtwin").predict_proba(as_frame(rows)), expected)
    assert_allclose(model.predict_proba(rows.iloc[0].to_dict()), expected[:1])
    assert_allclose(model.predict_proba(dd.from_pandas(rows, 2)).compute(scheduler="sync"), expected)
    assert_array_equal(clone(model).fit(as_frame(TABLE)).predict_proba(rows), expected)
    assert list(model.feature_names_in_) == model.features_


def test_a_model_can_be_audited_and_explained(search):
    model, person = search.model(1), NEW[NEW["a"] == "q"].iloc[0].to_dict()
    steps = explain(model, person, favourable="repaid")
    assert steps["score_before"].iloc[0] == pytest.approx(model.predict_proba(person)[0, 0])
    assert steps["variable"].tolist()[0] == "a"
    assert steps["change"].iloc[0] == 0
    report = audit(adapter(), TABLE[:1000], model=model, favourable="repaid")
    assert report.to_dict()["headline"]["impact_ratio"] > 0.75


def test_neither_the_order_of_the_rows_nor_an_unset_seed_has_a_say():
    forest, table = RandomForestClassifier(5, max_depth=3), TABLE[:600]
    first, second = (search_of(one, forest, families=["correction"]) for one in (table, table[::-1]))
    assert first.to_dict()["models"] == second.to_dict()["models"]


def test_the_order_of_the_columns_has_no_say_and_one_cell_has_little():
    table = TABLE[:600]
    first, turned, edited = (
        search_of(one, families=[]).to_dict()["models"][0]["accuracy"]
        for one in (table, table.iloc[:, ::-1], table.assign(x=table["x"].mask(table.index == 0)))
    )
    assert turned == first
    assert edited == pytest.approx(first, abs=0.015)


def test_weights_count_as_repeated_rows_do():
    def weights(table):
        return np.where((table["a"] == "q") & (table["x"] > 0), 4.0, 1.0)

    selected = chosen(search_of(TABLE, sample_weight=weights(TABLE)).model(1))
    rates = [np.average(selected, weights=weights(NEW) * (NEW["a"] == one)) for one in "pq"]
    assert_allclose(rates, 0.3, atol=NOISE)


def test_a_person_with_many_rows_is_not_held_out_from_themselves():
    table = pd.concat([TABLE[:400].assign(person=range(400))] * 5)
    plain = search_of(table, DecisionTreeClassifier(), cluster="person", families=[]).to_dict()["models"]
    assert len(plain) == 1
    assert plain[0]["accuracy"] < 0.8


def test_one_mistyped_amount_is_named_and_decides_nothing():
    table = TABLE.assign(y=TABLE["amount"].mask(TABLE.index == 7, 1e4))
    search = alternatives(adapter(), LinearRegression(), table)
    assert "leaves out data row 8," in str(search)
    assert search.to_dict()["frontier"][0]["accuracy"] > 0.85


@pytest.mark.parametrize(("rate", "selected"), [(0.1, 1), (0.3, 1), (0.45, 7), (0.8, 7), (0.95, 10)])
def test_a_cut_comes_as_near_to_the_rate_as_ties_allow(rate, selected):
    scores = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 2.0])
    assert (scores >= cut_at(scores, None, rate)).sum() == selected


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
def test_the_page_leads_with_the_largest_gap_and_hides_a_few_people():
    groups = (("p", 0.5, 0), ("q", 0.35, -0.4), ("<b>far</b>", 0.05, -1.5), ("mid", 0.1, 0))
    table = people(3000, 0, groups)
    table.loc[:2, "a"] = "alone"
    search = search_of(table)
    page = search.to_html()
    assert str(search).startswith("The plain model’s selection rate for “<b>far</b>” is")
    assert "<b>far" not in page
    assert [group["group"] for group in search.to_dict()["groups"]] == ["p", "<b>far</b>", "q"]
    assert "alone" not in page + search.to_json()
    assert page.count('<i class="dot') == len(search.to_dict()["models"])


def test_gains_and_losses_account_for_the_change_in_each_rate(search):
    for group in search.to_dict()["groups"]:
        before, after, raised, lowered = (
            group[key]["value"] for key in ("before", "after", "raised", "lowered")
        )
        assert after - before == pytest.approx(raised - lowered)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"favourable": None, "table": TABLE.assign(y=TABLE.index % 2)}, "Say with favourable"),
        ({"favourable": "paid"}, "'repaid', 'unpaid'"),
        ({"selection_rate": 20}, "from 0 to 1"),
        ({"selection_rate": 0}, "above 0"),
        ({"families": ["capping"]}, "families must be one of"),
        ({"roles": {"outcome": None}}, "Name with outcome"),
        ({"estimator": LinearSVC()}, "no probabilities"),
        ({"estimator": FrozenEstimator(LogisticRegression())}, "without FrozenEstimator"),
        (
            {
                "estimator": make_pipeline(
                    make_column_transformer(("passthrough", ["a"])), LogisticRegression()
                )
            },
            "without the protected",
        ),
        ({"table": TABLE[:40]}, "30 rows of each class"),
        ({"table": TABLE.assign(y=TABLE.index % 3)}, "classes 0, 1, 2"),
    ],
)
@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
def test_bad_input_is_explained(options, message):
    with pytest.raises(FairtwinError, match=message):
        search_of(**{"table": TABLE[:400]} | options)


def test_the_command_writes_the_page_and_a_model_that_needs_no_group(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[:500].to_csv("loans.csv", index=False)
    roles = "--protected a --baseline p --outcome y --favourable repaid --selection-rate 0.3 --strength 0.5"
    files = "--families correction --out page.html --json page.json --save model.fairtwin"
    assert main(["alternatives", "loans.csv", "--graph", GRAPH, *roles.split(), *files.split()]) == 0
    model, results = load("model.fairtwin"), json.loads((tmp_path / "page.json").read_text())
    assert (model.family_, model.closed_) == ("correction", results["chosen"]["closed"])
    assert chosen(model).mean() == pytest.approx(0.3, abs=0.08)
    assert "Every model tried" in (tmp_path / "page.html").read_text()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("family", ["dropping", "correction"])
def test_committed_files_give_the_predictions_that_they_gave(family):
    saved = Path(__file__).with_name("saved")
    table, model = pd.read_csv(saved / "predictions.csv"), load(saved / f"{family}.fairtwin")
    assert_allclose(model.predict_proba(table)[:, 0], table[family], atol=1e-9)
    assert_array_equal(model.predict(table), table[f"{family}_decision"])


@pytest.mark.parametrize(("ample", "searched"), [(100, 1500), (5000, 3000)])
def test_a_large_table_is_searched_on_a_sample_unless_a_group_is_small(monkeypatch, ample, searched):
    monkeypatch.setattr("fairtwin._prediction.blind.FIT_ROWS", 1500)
    monkeypatch.setattr("fairtwin._prediction.blind.AMPLE_GROUP", ample)
    table = people(3000)[["a", *FEATURES, "y"]].assign(home=np.arange(3000) // 2)
    adapter = FairAdapter(GRAPH, protected="a", baseline="p", outcome="y")
    search = alternatives(adapter, LogisticRegression(), table, favourable="repaid", cluster="home")
    found = search.to_dict()
    assert (found["rows"]["used"], found["rows"]["searched"]) == (3000, searched)
    assert ("drawn at random" in search.to_html()) == (searched < 3000)
    own = LogisticRegression().fit(table[FEATURES], table["y"]).predict_proba(table[FEATURES])
    assert_allclose(search.model(0).predict_proba(table), own, atol=1e-3)
    rates = (table.assign(got=search.model().predict(table) == "repaid").groupby("a")["got"]).mean()
    assert abs(rates["p"] - rates["q"]) < 0.08
