"""Control over a plan. None of it fits anything again."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from fairtwin import FairtwinError


@pytest.fixture(scope="module")
def uneven(staff, study_of):
    """Women lose 9% in grade 2 and 3% in grade 3, and men lose 10% in grade 4."""
    table = staff(800)
    losses = {("F", 2): 0.09, ("F", 3): 0.03, ("M", 4): 0.1}
    table["base"] *= [1 - losses.get(side, 0) for side in zip(table.sex, table.grade, strict=True)]
    table = table.assign(base=table.base.round(2), top=table.groupby("grade").base.transform("median"))
    return table, study_of(table)


def gaps(table, raises):
    means = (table.base + raises).groupby([table.sex, table.grade]).mean()
    return 100 * (1 - means["F"] / means["M"])


@pytest.mark.parametrize("target", [5, 2])
def test_a_target_brings_each_category_just_under_it_from_either_side(uneven, no_fitting, target):
    table, study = uneven
    raises, before = study.raises(target=target)["raise"], gaps(table, 0)
    assert gaps(table, raises).to_numpy() == approx(before.clip(0.01 - target, target - 0.01), abs=0.002)
    assert not raises[table.grade.map(before) * np.where(table.sex == "F", 1, -1) < target].any()


def test_a_categorys_cost_is_that_of_the_target(uneven):
    table, study = uneven
    costs = {int(name): one["cost"] for name, one in study.to_dict()["groups"]["F"]["categories"].items()}
    assert costs == approx(study.raises(target=5)["raise"].groupby(table.grade).sum().to_dict())


def test_a_target_is_still_met_with_rounding_and_leaves_a_justified_category(uneven):
    table, study = uneven
    raises = study.with_plan(target=5, round_to=500, justifications={4: "On call"}).raises()["raise"]
    assert 4.5 < gaps(table, raises)[2] < 5
    assert not raises[table.grade == 4].any()
    assert not (raises % 500).any()


def test_people_and_categories_are_left_out(uneven):
    table, study = uneven
    whole = study.raises()["raise"]
    best = table.id[whole[table.grade == 4].idxmax()]
    kept = (table.grade != 2) & (table.id != best)
    assert study.raises(exclude=[2, best])["raise"].tolist() == (whole * kept).tolist()
    assert study.raises(exclude={"unit": "A"})["raise"].tolist() == (whole * (table.unit != "A")).tolist()
    assert "leaves this person out" in study.with_plan(exclude=best).person(best)["reason"]


def test_the_band_the_smallest_raise_and_rounding(uneven):
    table, study = uneven
    wanted = np.minimum(study.raises()["raise"], table.top - table.base) // 100 * 100
    found = study.with_plan(band_top="top", smallest_raise=1000, round_to=100).raises()["raise"]
    assert found.any()
    assert found.tolist() == wanted.where(wanted >= 1000, 0).tolist()


def test_the_budget_holds_the_employers_costs_and_stages_add_up(uneven):
    plan = uneven[1].with_plan(budget=50_000, employer_costs=0.25, years=3)
    people, stages = plan.raises(), plan.raises().filter(like="raise_year")
    assert (people["raise"].sum(), plan.to_dict()["raises"]["cost"]) == approx((40_000, 50_000), abs=3)
    assert stages.sum(axis=1).to_numpy() == approx(people["raise"])
    assert stages.sum().to_numpy() == approx([40_000 / 3] * 3, abs=3)
    assert plan.with_budget(25_000).raises()["raise"].sum() == approx(20_000, abs=3)


def test_an_edited_list_and_one_changed_raise_move_every_figure(uneven, no_fitting):
    table, study = uneven
    edited = study.raises().assign(**{"raise": lambda t: t["raise"].mask(t.index == 5, 7000)})
    for plan in (study.with_plan(edited=edited[::-1]), study.with_raise(table.id[5], 7000)):
        after = plan.to_dict()["raises"]["after"]["F"]["categories"]
        assert plan.raises()["raise"].tolist() == edited["raise"].tolist()
        assert [one["mean_gap"] for one in after.values()] == approx(gaps(table, edited["raise"]).tolist())


def test_a_raise_that_is_set_by_hand_passes_the_limits_and_moves_no_other(uneven):
    table, study = uneven
    limits = {"budget": 20_000, "round_to": 50, "years": 2}
    wanted = study.with_plan(**limits).raises()["raise"]
    first = int(wanted.idxmax())
    wanted[[first, 5]] = 0, 30_001
    plan = study.with_plan(**limits, set_raises={table.id[first]: 0, "row 6": "30001"})
    people = plan.raises()
    assert people["raise"].tolist() == wanted.tolist()
    assert people.filter(like="raise_year").sum(axis=1).tolist() == wanted.tolist()
    assert people["reason"].str.contains("set by hand").to_numpy().nonzero()[0].tolist() == sorted([first, 5])
    assert "with 2 raises set by hand" in str(plan)
    assert table.id[first] not in plan.to_json() + plan.to_html()


def test_the_like_for_like_gap_closes_from_both_sides(uneven):
    assert uneven[1].to_dict()["raises"]["after"]["F"]["twin_gap"]["value"] == approx(0, abs=0.4)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"exclude": ["persn-00001"]}, "exclude names 'persn-00001', which is no grade or id"),
        ({"justifications": {"9": "why"}}, "justifications names '9'"),
        ({"band_top": "ceiling"}, "'ceiling' is not in the table"),
        ({"years": 0}, "years must be"),
        ({"set_raises": {"row 0": 1}}, "Nobody has the id 'row 0'"),
        ({"set_raises": {"row 1": -1}}, "zero or more for 'row 1'"),
    ],
)
def test_a_plan_that_makes_no_sense_is_refused(uneven, plan, message):
    with pytest.raises(FairtwinError, match=message):
        uneven[1].with_plan(**plan)


@pytest.mark.parametrize(("column", "cell"), [("id", "nobody"), ("id", "person-00000"), ("raise", -1)])
def test_a_wrong_row_of_an_edited_list_is_named(uneven, column, cell):
    edited = uneven[1].raises().assign(**{"raise": 1.0})
    edited.loc[3, column] = cell
    with pytest.raises(FairtwinError, match=r"In the edited list: .*data row 4"):
        uneven[1].with_plan(edited=edited)


def test_a_number_that_is_both_an_id_and_a_category_must_be_told_apart(staff, study_of):
    with pytest.raises(FairtwinError, match="'3' is a value of 'grade', 'row'"):
        study_of(staff(50), id_column=None).raises(exclude=[3])
