import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from fairtwin import FairtwinError, FairtwinWarning
from fairtwin._pay.raises import Limits, spend

AMOUNTS = st.lists(st.tuples(st.integers(100, 9000), st.integers(0, 900), st.integers(0, 900)), min_size=1)


def spent(pay, owed, margins, budget, cap):
    limits = Limits(pay * (10 if cap is None else cap), np.zeros(len(pay)))
    return spend(pay, owed, margins, np.ones(len(pay)), budget, limits)


@given(AMOUNTS, st.floats(0, 1.2), st.floats(0, 1), st.none() | st.floats(0, 1))
def test_raises_keep_their_limits_and_spend_the_budget(people, share, less, cap):
    pay, owed, margins = np.transpose(people) * 1.0
    budget, most = share * owed.sum(), np.minimum(owed, pay * (10 if cap is None else cap))
    raises = spent(pay, owed, margins, budget, cap)
    assert ((raises >= 0) & (raises <= most + 1e-9)).all()
    assert min(budget, most.sum()) - 0.0101 * len(people) <= raises.sum() <= budget
    assert (spent(pay, owed, margins, less * budget, cap) <= raises).all()


def test_the_surest_and_largest_shortfalls_come_first():
    pay, owed, margins = np.array([[1000.0] * 3, [100, 50, 200], [10, 10, 400]])
    assert spent(pay, owed, margins, 30, None) == approx([30, 0, 0], abs=0.02)
    assert spent(pay, owed, margins, 130, None) == approx([90, 40, 0], abs=0.02)
    assert spent(pay, owed, margins, 200, None) == approx([96.43, 46.43, 57.14], abs=0.02)


def test_a_budget_reaches_the_people_who_lost(pocket):
    table, study = pocket
    lost = table.fair - table.base
    raises = study.raises(lost.sum() / 2)["raise"]
    assert raises.sum() == approx(lost.sum() / 2, abs=1)
    assert np.minimum(raises, lost).sum() > 0.95 * raises.sum()
    assert not raises[table.sex == "M"].any()


def test_the_intervals_hold_the_true_shortfalls(pocket):
    table, study = pocket
    held = (table.fair - table.base).between(study.raises().shortfall_low, study.raises().shortfall_high)
    assert held[table.sex == "F"].mean() > 0.9


def test_with_no_evidence_of_lower_pay_nothing_is_proposed(staff, study_of):
    study = study_of(staff())
    assert not study.raises(1e6)["raise"].any()
    assert "No raise is proposed" in str(study)


@pytest.mark.parametrize("third", [0, 150])
def test_each_underpaid_side_is_made_up_whatever_the_baseline_or_the_factors_order(staff, study_of, third):
    table = staff()
    table.loc[: third - 1, "sex"] = "X"
    losers = table.sex != "X" if third else table.unit == table.sex.map({"F": "A", "M": "B"})
    table["base"] *= np.where(losers, 0.92, 1)
    raises, lost = study_of(table).raises()["raise"], table.fair - table.base
    assert (raises - lost).abs().sum() < 0.15 * lost.sum()
    assert study_of(table, baseline="F", factors=["tenure", "unit"]).raises()["raise"].to_numpy() == approx(
        raises, abs=0.02
    )


def test_a_penalty_on_part_time_work_is_reported_and_goes_to_no_full_timer(staff, study_of):
    table = staff(1000)
    table["fte"] = np.where(table.index % 10 < np.where(table.sex == "F", 5, 1), 0.5, 1)
    study = study_of(table.assign(base=table.base * table.fte * np.where(table.fte < 1, 0.9, 1)), fte="fte")
    assert not study.raises()["raise"].any()
    assert study.to_dict()["part_time"]["gap"]["value"] == approx(10, abs=0.5)
    assert "Part-timers get" in str(study)


def test_somebody_with_no_comparator_gets_no_more_than_was_found_elsewhere(staff, study_of):
    table = staff(600, loss=0.05)
    table.loc[:3, ["sex", "grade"]], table.loc[:3, "base"] = ["F", 9], [30_000, 45_000, 60_000, 90_000]
    people = study_of(table).raises()[:4]
    assert (people["raise"] <= 0.06 * people.pay).all()
    assert not people.comparators.any()


def test_a_few_badly_underpaid_people_of_any_group_are_cases_and_get_no_raise(staff, study_of):
    table = staff(600)
    table.loc[:11, "base"] *= 0.8
    study = study_of(table)
    assert set(study.cases()["id"]) == set(table.id[:12])
    assert study.cases().expected_pay.sum() == approx(table.fair[:12].sum(), rel=0.03)
    assert not study.raises()["raise"].any()
    assert "Review the 12 people" in study.to_html()


def test_an_offer_inherits_no_gap_that_was_too_unsure_for_a_raise(staff, study_of):
    tables = [staff(16, loss=0.1, seed=seed).assign(grade=3) for seed in range(5)]
    for table in tables:
        table["base"] = 50_000 * table.base / table.fair * np.exp(0.01 * np.sin(table.index))
        with pytest.warns(FairtwinWarning, match="No twins"):
            study = study_of(table, factors=None)
        assert study.offer({"grade": 3})["low"] > 49_000


def test_finding_no_gap_does_not_claim_that_it_is_exactly_zero(staff, study_of):
    women = study_of(staff(seed=1)).to_dict()["groups"]["F"]
    twins, regression = (women[key]["high"] - women[key]["low"] for key in ("twin_gap", "adjusted_gap"))
    assert twins > regression / 2  # The regression is right on this table, so nothing can be much surer.


def test_the_gaps_after_are_those_of_the_raised_payroll(pocket, study_of):
    table, study = pocket
    plan = study.with_budget(200_000, cap=0.05)
    again = study_of(table.assign(base=plan.raises().new_pay)).to_dict()["groups"]["F"]
    found = plan.to_dict()["raises"]
    for key in ("mean_gap", "median_gap", "quartiles", "adjusted_gap"):
        assert found["after"]["F"][key] == approx(again[key])
    curve = [point["groups"]["F"]["mean_gap"] for point in found["curve"]]
    assert curve == sorted(curve, reverse=True)
    assert curve[0] == approx(study.to_dict()["groups"]["F"]["mean_gap"])


def test_another_budget_and_one_person_need_no_fit(pocket, no_fitting):
    plan = pocket[1].with_budget(50_000)
    best = plan.raises().nlargest(1, "raise").iloc[0]
    assert plan.person(best["id"]) == best.to_dict()
    for words in (
        f"In {best['job']}.",
        "less than a twin in group M",
        "This is sure",
        f"{best['comparator_median']:,.0f}",
    ):
        assert words in best["reason"]
    assert pocket[1].to_dict()["raises"]["budget"] is None
    with pytest.raises(FairtwinError, match="Nobody has the id 'x'"):
        plan.person("x")


def test_comparators_are_the_baselines_people_in_the_same_job(pocket):
    table, study = pocket
    people, men = study.raises(), table[table.sex == "M"]
    percentiles = table.set_index("id").tenure.rank(pct=True)
    for row in people.index[(people["raise"] > 0) & (table.grade == 3)]:
        person, own = people.loc[row], table.loc[row]
        peers = men[(men.grade == own.grade) & (men.unit == own.unit)].set_index("id")
        assert (person.comparators, person.comparator_high) == (len(peers), peers.base.max())
        assert person.above_comparators == (person.new_pay > peers.base.max())
        distances = (percentiles[peers.index] - percentiles[own.id]).abs()
        assert distances[person.nearest_comparators.split(", ")].max() == approx(distances.nsmallest(3).max())


def test_a_raise_past_every_comparator_or_of_a_doubtful_size_is_flagged(staff, study_of):
    table = staff(400, loss=0.25)
    star = ((table.sex == "F") & (table.grade == 3)).idxmax()
    table.loc[star, "base"] *= 1.2
    study = study_of(table)
    person = study.person(table.id[star])
    assert person["pay"] < person["comparator_high"] < person["new_pay"]
    assert "above every comparator" in person["reason"]
    assert "so large a shortfall often means" in person["reason"]
    assert study.to_dict()["raises"]["above_comparators"] == study.raises().above_comparators.sum() > 0


def test_a_part_timers_raise_is_for_their_own_time(staff, study_of):
    table = staff(400, loss=0.08).assign(fte=np.tile([1, 0.5], 200))
    full = study_of(table).raises()["raise"]
    paid = study_of(table.assign(base=table.base * table.fte), fte="fte").raises()["raise"]
    assert paid.sum() == approx((full * table.fte).sum(), rel=0.02)


def test_neither_the_order_of_rows_nor_a_columns_name_matters(pocket, study_of):
    table, study = pocket
    other = table.sample(frac=1, random_state=0).rename(columns={"unit": "pay", "base": "group"})
    found = study_of(other, pay="group", factors=["pay", "tenure"]).raises(1e5)["raise"]
    pd.testing.assert_series_equal(found.sort_index(), study.raises(1e5)["raise"])


def test_an_offer_is_the_range_of_fair_pay(pocket):
    offer = pocket[1].offer({"grade": 3, "unit": "A", "tenure": 10})
    quartiles = 30_000 * np.exp(0.65 + 0.03 * np.array([-0.674, 0, 0.674]))
    assert [offer["low"], offer["value"], offer["high"]] == approx(quartiles, rel=0.012)
    assert pocket[1].offer({"grade": 3, "unit": "A", "tenure": 50})["extrapolated"] == ["tenure"]
    with pytest.raises(FairtwinError, match="Nobody has the unit 'Z'"):
        pocket[1].offer({"grade": 3, "unit": "Z", "tenure": 1})


@pytest.mark.parametrize("full", [1, 100])
def test_an_offer_is_for_full_time_unless_the_hire_says_otherwise(staff, study_of, full):
    table = staff(200).assign(fte=full)
    study = study_of(table, fte="fte", factors=None)
    assert study.offer({"grade": 3})["value"] == approx(table.base[table.grade == 3].median(), rel=0.01)
    assert study.offer({"grade": 3, "fte": full / 2})["value"] == approx(
        study.offer({"grade": 3})["value"] / 2
    )


@pytest.mark.parametrize("limits", [{"budget": -1}, {"budget": np.nan}, {"budget": "10"}, {"cap": 10}])
def test_a_limit_that_makes_no_sense_is_refused(pocket, limits):
    with pytest.raises(FairtwinError, match=f"{next(iter(limits))} must be"):
        pocket[1].raises(**limits)


def test_thirty_groups_can_be_studied(staff, study_of):
    table = staff(600).assign(sex=["M", *(f"group {n}" for n in range(29))] * 20)
    groups = study_of(table).to_dict()["groups"]
    assert len(groups) == 30
    assert groups["group 28"]["twin_gap"]["value"] is not None
