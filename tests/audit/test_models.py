"""Models that we can call, and vendors' scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fairtwin import FairAdapter, FairClassifier, FairtwinError, FairtwinWarning, audit, explain

pytestmark = pytest.mark.usefixtures("no_leak_check")


@pytest.fixture(scope="module")
def case(linear):
    adapter, table = linear(400)
    table["y"] = np.where(table["y"] > 2, "approved", "denied")
    return adapter, table


@pytest.fixture(scope="module")
def pipeline(case):
    encoder = make_column_transformer((OneHotEncoder(), ["a"]), remainder="passthrough")
    return make_pipeline(encoder, LogisticRegression()).fit(case[1][["w", "a", "z"]], case[1]["y"])


def vendor(rows):
    return pd.DataFrame({"id": rows["id"], "points": 600 + 20 * rows["w"] - 5 * rows["z"]})


def test_rates_ratios_and_flips_are_those_of_the_models_decisions(case, pipeline):
    adapter, table = case
    report = audit(adapter, table, model=pipeline, favourable="approved")
    own, twin = (pipeline.predict(rows[["w", "a", "z"]]) == "approved" for rows in (table, report.twins()))
    women, results = (table["a"] == "f").to_numpy(), report.to_dict()
    assert results["model"]["reference"] == "m"
    assert results["model"]["flips"]["to_favourable"]["rows"] == (twin & ~own).sum() > 0
    assert results["model"]["flips"]["to_unfavourable"]["rows"] == (own & ~twin).sum()
    expected = {
        "gap": own[~women].mean() - own[women].mean(),
        "gap_after": abs(twin[~women].mean() - twin[women].mean()),
        "impact_ratio": own[women].mean() / own[~women].mean(),
        "flips": (own != twin)[women].mean(),
    }
    assert {key: results["headline"][key] for key in expected} == pytest.approx(expected)


def test_the_other_favourable_outcome_swaps_the_reference_and_the_flips(case, pipeline):
    approved, denied = (
        audit(*case, model=pipeline, favourable=level).to_dict()["model"] for level in ("approved", "denied")
    )
    assert denied["reference"] == "f"
    assert denied["flips"]["to_unfavourable"] == approved["flips"]["to_favourable"]


def test_a_threshold_cuts_the_favourable_classs_probability(case, pipeline):
    model = audit(*case, model=pipeline, favourable="approved", threshold=0.9, reference="f").to_dict()[
        "model"
    ]
    chances = pipeline.predict_proba(case[1][["w", "a", "z"]])[:, 0]
    assert sum(group["selected"] for group in model["groups"]) == (chances >= 0.9).sum()
    assert model["groups"][0]["impact_ratio"]["value"] > 1


def test_a_fair_classifier_flips_nobody(case):
    model = FairClassifier(case[0]).fit(case[1])
    assert (
        audit(model.adapter_, case[1], model=model, favourable="approved").to_dict()["headline"]["flips"] == 0
    )


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (lambda good: np.where(good, "approved", "denied"), {}),
        (lambda good: good, {"favourable_scores": "high"}),
        (lambda good: 0.8 - 0.6 * good, {"favourable_scores": "low"}),
        (lambda good: 9 - 5 * good, {"favourable_scores": "low", "threshold": 4}),
    ],
)
def test_a_function_may_give_decisions_or_scores(case, answer, options):
    def model(rows):
        assert "y" not in rows.columns
        return answer(rows["w"] > 2)

    groups = audit(*case, model=model, favourable="approved", **options).to_dict()["model"]["groups"]
    assert sum(group["selected"] for group in groups) == (case[1]["w"] > 2).sum()


def test_words_that_name_the_good_side_need_no_option(case, pipeline):
    assert audit(*case, model=pipeline).to_dict()["model"]["rule"]["decision"] == "approved"


@pytest.fixture(scope="module")
def bail(linear):
    """The baseline reoffends more, and a tool's 1 releases those who are unlikely to."""
    adapter, table = linear(400)
    return adapter, table.assign(y=(table["y"] > 2) * 1, tool=(table["w"] < 1) * 1)


@pytest.mark.parametrize("options", [{}, {"favourable": 0}])
@pytest.mark.parametrize("tool", [{"scores": "tool"}, {"model": lambda rows: rows["w"] < 1}])
def test_a_side_that_nothing_settles_gives_rates_and_no_ratios(bail, tool, options):
    with pytest.warns(FairtwinWarning, match="no impact ratios"):
        report = audit(*bail, **tool, **options)
    assert report.to_dict()["headline"]["impact_ratio"] is None
    assert "Rates run from" in str(report)
    assert "shortfall" not in str(report)


@pytest.mark.parametrize("spelling", [{0: 0, 1: 1}, {0: "No", 1: "Yes"}])
def test_a_tools_decision_has_its_own_good_side(bail, spelling):
    adapter, table = bail
    spelled = table.assign(tool=table["tool"].map(spelling), y=table["y"].map(spelling))
    report = audit(adapter, spelled, scores="tool", favourable=spelling[0], favourable_scores="high")
    rates = table.groupby("a")["tool"].mean()
    assert report.to_dict()["headline"]["impact_ratio"] == pytest.approx(rates["m"] / rates["f"])


def test_a_risk_score_that_follows_the_outcome_takes_its_side(bail):
    adapter, table = bail
    rule = audit(adapter, table.assign(tool=table["w"]), scores="tool", favourable=0).to_dict()["model"][
        "rule"
    ]
    assert (rule["direction"], rule["assumed"]) == ("low", False)


def test_a_missing_code_is_no_score(linear):
    adapter, table = linear(400, missing_codes=[999])
    table["tool"] = table["w"].mask(table["id"] % 3 == 0, 999)
    report = audit(adapter, table, scores="tool", favourable="high", threshold=1).to_dict()
    rates = (table["w"] >= 1)[table["tool"] != 999].groupby(table["a"]).mean()
    assert report["headline"]["impact_ratio"] == pytest.approx(rates["f"] / rates["m"])
    assert (report["model"]["unscored"], report["model"]["unknown"]) == (134, 0)
    with pytest.raises(FairtwinError, match="134 of the weights are missing"):
        audit(adapter, table.assign(tool=table["tool"].abs()), sample_weight="tool")


def test_what_follows_a_score_does_not_explain_its_gap(linear):
    adapter, table = linear(400, graph="a -> {w tool}; w -> tool -> later", outcome=None)
    table = table.assign(tool=table["y"], later=table["y"] + table["z"])
    assert audit(adapter, table, scores="tool", favourable="high").to_dict()["model"]["mediators"] == ["w"]


def test_twins_for_a_vendor_have_only_the_id_and_the_graphs_columns(case):
    report = audit(case[0], case[1].assign(address="1 High Street", branch=7))
    assert list(report.twins().columns) == ["id", "a", "z", "w"]
    assert list(report.twins(columns="branch", outcome=True).columns) == ["id", "a", "z", "w", "y", "branch"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearRegression(), "must be fitted"),
        (lambda rows: np.ones((len(rows), 2)), "one score or decision for each"),
        (lambda rows: rows["w"].where(rows["id"] != 3), "missing or infinite in 1 rows"),
        (lambda rows: ["maybe"] * len(rows), "Say which decision is favourable"),
        (LinearRegression().fit(pd.DataFrame({"v": [0, 1]}), [0, 1]), "'v', which the table lacks"),
    ],
)
def test_a_model_that_cannot_answer_is_refused(case, model, message):
    with pytest.raises(FairtwinError, match=message):
        audit(*case, model=model, favourable="approved")


def test_scores_read_back_by_id_equal_calling_the_model(case, as_frame):
    adapter, table = case
    options = {"favourable": "approved", "favourable_scores": "high", "threshold": 620}
    called = audit(adapter, table, model=lambda rows: vendor(rows)["points"], **options)
    first = audit(adapter, table.assign(points=vendor(table)["points"]), scores="points", **options)
    assert first.to_dict()["headline"]["flips"] is None
    assert first.to_dict()["model"]["parts"]["total"]["value"] == pytest.approx(
        first.to_dict()["headline"]["gap"]
    )
    assert "can be split without them" in first.to_html()
    sent = first.twins()
    assert list(sent.columns) == ["id", "a", "z", "w"]
    # The vendor shuffles the rows, skips the baseline, keeps the other columns and returns the ids as text.
    back = sent.assign(points=vendor(sent)["points"], id=sent["id"].astype(str))[table["a"] == "f"][::-1]
    second = audit(
        adapter, table, scores=as_frame(vendor(table)[::-1]), twin_scores=as_frame(back), **options
    )
    assert second.to_dict()["model"] == called.to_dict()["model"] | {"features": None}


@pytest.mark.parametrize("argument", ["scores", "twin_scores"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scores: scores[:-10], r"has no row for \d+ of the table's ids: '39"),
        (lambda scores: pd.concat([scores, scores[7:8]]), "more than once in .*scores: '7'"),
        (lambda scores: scores.rename(columns={"id": "ID"}), "Did you mean 'ID'"),
        (lambda scores: scores.assign(id=scores["id"].where(scores["id"] > 0)), "have no id"),
        (lambda scores: scores.assign(band=1), "not clear which column"),
        (lambda scores: scores.assign(points=np.nan), "missing or infinite"),
        (lambda scores: scores["points"], "table of ids and scores"),
    ],
)
def test_scores_that_do_not_match_are_refused(case, argument, spoil, message):
    scores = vendor(case[1])
    with pytest.raises(FairtwinError, match=message):
        audit(*case, **{"scores": scores, argument: spoil(scores)}, favourable="high")


def test_a_vendor_whose_model_has_changed_is_noticed(case):
    scores = vendor(case[1])
    with pytest.warns(FairtwinWarning, match="their own twins have a different score"):
        audit(*case, scores=scores, twin_scores=scores.assign(points=scores["points"] + 1), favourable="high")


def test_each_step_of_a_linear_score_is_its_coefficient_times_the_change(linear, as_frame):
    adapter, table = linear(400)
    person = table[table["a"] == "f"].iloc[3]

    def model(rows):
        return 5 * (np.asarray(rows["a"]) == "m") + 2 * np.asarray(rows["w"]) + np.asarray(rows["z"])

    steps = explain(adapter, as_frame(table), id=str(person["id"]), model=model).set_index("variable")
    twin = adapter.fit_transform(table).loc[person.name]
    assert steps["role"].to_dict() == {"a": "protected", "z": "background", "w": "adapted", "y": "outcome"}
    assert list(steps["value"]) == list(person[steps.index])
    assert list(steps["twin"]) == list(twin[steps.index])
    assert list(steps["change"]) == pytest.approx([5, 0, 2 * (twin["w"] - person["w"]), 0])
    assert steps["quantile"]["w"] == pytest.approx(
        (table.query("a == 'f'")["w"] < person["w"]).mean(), abs=0.1
    )


def test_the_steps_sum_to_the_whole_for_a_record(case, pipeline):
    adapter = type(case[0])(**case[0].get_params()).fit(case[1])
    record = {"id": 1000, "a": "f", "z": 0.3, "w": 0.5}
    steps = explain(adapter, record, model=pipeline, favourable="approved")
    both = pd.DataFrame([record, adapter.transform_record(record)])
    own, twin = pipeline.predict_proba(both[["w", "a", "z"]])[:, 0]
    assert (steps["score_before"].iloc[0], steps["change"].sum()) == pytest.approx((own, twin - own))


def test_causes_are_explained_before_their_effects(hiring):
    order = list(explain(hiring.adapter(resolving=["experience"]), hiring.table, row=0)["variable"])
    assert all(order.index(cause) < order.index(effect) for cause, effect in hiring.graph.edges)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either id or row"),
        ({"id": 1, "row": 1}, "either"),
        ({"id": -4}, "0 rows have"),
        ({"row": 400}, "to 399"),
    ],
)
def test_the_person_must_be_named(case, options, message):
    with pytest.raises(FairtwinError, match=message):
        explain(*case, **options)


def test_an_explanation_refuses_a_mistyped_class_or_a_bad_model_before_the_fit(case, pipeline, no_fitting):
    with pytest.raises(FairtwinError, match="Did you mean 'approved'"):
        explain(*case, row=0, model=pipeline, favourable="aproved")
    with pytest.raises(FairtwinError, match="one score or decision for each"):
        explain(*case, row=0, model=lambda rows: np.ones((len(rows), 2)))


def test_numbered_classes_stand_for_the_outcomes_levels_in_an_explanation(case):
    model = LogisticRegression().fit(case[1][["w"]], (case[1]["y"] == "denied").astype(int))
    steps = explain(*case, row=0, model=model, favourable="approved")
    assert steps["score_before"].iloc[0] == pytest.approx(model.predict_proba(case[1][["w"]][:1])[0, 0])


def test_a_level_that_one_person_holds_does_not_change_the_features_intervals():
    rng = np.random.default_rng(0)
    sex = np.repeat(["M", "F"], 300)
    table = pd.DataFrame({"sex": sex, "job": np.where(rng.random(600) < 0.4 + 0.3 * (sex == "M"), "c", "b")})
    adapter, widths = FairAdapter("sex -> job", protected="sex", baseline="M"), []
    for job in ("b", "a"):
        table.loc[599, "job"] = job
        report = audit(adapter, table, model=lambda rows: (rows.job == "c") * 1.0, favourable_scores="high")
        (part,) = (one["part"] for one in report.to_dict()["model"]["features"] if one["variable"] == "job")
        widths.append(part["high"] - part["low"])
    assert widths[1] == pytest.approx(widths[0], rel=0.3)
