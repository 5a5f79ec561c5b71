"""Payrolls with pay scales, rare jobs and segregation, on which the group's true effect is known."""

import re

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter
from fairtwin.learners._engine import fitting

pytestmark = pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
GRAPH = "sex -> {unit grade pay}; {unit grade} -> pay"


@pytest.fixture
def group(rng):
    return rng.integers(2, size=6000)


def payroll(seed, rows=4000):
    """Pay follows each job's own scale, with part-timers on half of it. Sex decides the job, not the pay."""
    rng = np.random.default_rng(seed)
    unit, grade = (np.minimum(rng.geometric(chance, rows), 40) for chance in (0.15, 0.1))
    scale = 30_000 * np.exp(0.03 * grade + rng.normal(0, 0.1, (41, 41))[unit, grade])
    steps = 1.035 ** rng.integers(0, 1 + 3 * (unit % 4))
    hours = np.where(rng.random(rows) < 0.1 * (unit % 3 == 0), 0.5, 1.0)
    female = rng.random(rows) < rng.beta(0.7, 0.9, (41, 41))[unit, grade]
    return pd.DataFrame(
        {
            "sex": np.where(female, "F", "M"),
            "unit": [f"u{code}" for code in unit],
            "grade": [f"g{code}" for code in grade],
            "pay": (scale * steps * hours).round(2),
        }
    )


def pay_adapter(**options):
    return FairAdapter(
        GRAPH, protected="sex", baseline="M", outcome="pay", resolving=["unit", "grade"], **options
    )


def errors(truth, loss):
    """Return the women's errors, as shares of their true pay, when they are paid `loss` less."""
    women = truth.sex == "F"
    twins = pay_adapter().fit_transform(truth.assign(pay=(truth.pay * (1 - loss * women)).round(2)))
    return (twins.pay / truth.pay - 1)[women].abs()


def test_no_effect_is_found_where_there_is_none():
    found = [errors(payroll(seed), 0.0).mean() for seed in range(7)]
    assert np.median(found) == 0
    assert np.mean(found) < 0.001


@pytest.mark.parametrize(
    ("rows", "loss", "most"), [(4000, 0.06, 0.004), (4000, 0.25, 0.004), (500, 0.06, 0.015)]
)
def test_a_flat_share_is_given_back_to_each_person(rows, loss, most):
    assert np.mean([errors(payroll(seed, rows), loss).mean() for seed in range(4)]) < most


def test_a_loss_in_some_units_is_given_back_there_alone():
    truth = payroll(0)
    found = errors(truth, 0.12 * truth.unit.isin(["u1", "u4", "u5"]))
    assert found.mean() < 0.015  # One share for everyone would err by 0.05.


def test_a_job_without_men_borrows_the_effect_but_not_the_misfit_and_is_flagged():
    truth = payroll(1)
    job = pd.DataFrame({"sex": "F", "unit": "u1", "grade": ["g39"] * 30, "pay": np.arange(30) + 20_000.0})
    truth = pd.concat([truth[(truth.unit != "u1") | (truth.grade != "g39")], job], ignore_index=True)
    assert errors(truth, 0.05).tail(30).max() < 0.01
    flags = pay_adapter().fit(truth).outside_support(truth).any(axis=1)
    men = truth[truth.sex == "M"].groupby(["unit", "grade"]).size()
    peers = men.reindex(pd.MultiIndex.from_frame(truth[["unit", "grade"]]), fill_value=0).to_numpy()
    assert flags[(truth.sex == "F") & (peers == 0)].all()
    assert not flags[(truth.sex == "M") | (peers >= 3)].any()


def graded(seed, rows=5000):
    """All share each grade's scale, but in a third of the grades women crowd at its foot."""
    rng = np.random.default_rng(seed)
    grade, female, place = rng.integers(12, size=rows), rng.random(rows) < 0.5, rng.beta(1.2, 0.8, rows)
    place = np.minimum(1.1 * place, 1)
    truth, pay = (30_000 * 1.15**grade * (1 + place**p) for p in (1, 1 + 4 * female * (grade % 3 == 0)))
    table = pd.DataFrame(
        {"sex": np.where(female, "F", "M"), "unit": "u", "grade": grade, "pay": pay.round(2)}
    )
    return table, truth.round(2)


@pytest.mark.parametrize("spelling", [int, str])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("heaps", [True, False])
def test_a_grades_own_gap_carries_nobody_past_the_end_of_its_scale(monkeypatch, spelling, sign, heaps):
    monkeypatch.setattr(fitting, "is_tied", lambda *_: heaps)
    table = graded(0)[0]
    table = table.assign(grade=table.grade.map(spelling), pay=sign * table.pay)
    twins = sign * pay_adapter().fit_transform(table).pay
    assert (twins <= (sign * table.pay).groupby(table.grade).transform("max")).all()
    assert (twins / (sign * table.pay)).max() > 1.25


def test_one_grades_shape_is_not_forced_on_the_others(monkeypatch):
    monkeypatch.setattr(fitting, "is_tied", lambda *_: False)
    found = [
        (pay_adapter().fit_transform(table).pay / truth - 1).abs()[(table.sex == "F") & (table.grade % 3 > 0)]
        for table, truth in map(graded, range(4))
    ]
    assert pd.concat(found).mean() < 0.02  # One shape for all grades errs by 0.03.


@pytest.mark.parametrize("baseline", ["M", "F"])
def test_on_a_real_payroll_no_twin_runs_far_past_its_grade(shared_data, baseline):
    table = pd.read_csv(shared_data / "payroll.csv.gz").dropna(subset="Grade")
    graph, pay = "Gender -> {Grade Base_Salary}; Grade -> Base_Salary", table.Base_Salary
    twins = FairAdapter(graph, protected="Gender", baseline=baseline, resolving="Grade").fit_transform(table)
    peers = pay.where(table.Gender == baseline).groupby(table.Grade)
    past = twins.Base_Salary / np.maximum(peers.transform("max"), pay)
    assert past[peers.transform("count") >= 10].max() < 1.15


def test_someone_paid_past_her_grades_range_still_gets_the_wider_groups_effect():
    truth = payroll(3)
    her = truth.index[(truth.sex == "F") & (truth.grade == "g2")][0]
    truth.loc[her, "pay"] = 1.3 * truth.pay[truth.grade == "g2"].max()
    assert errors(truth, 0.1)[her] < 0.03  # Held to the range, she would lose all of 0.1.


def test_past_a_grades_range_a_twin_still_follows_its_other_causes(adapter, rng, group):
    grade, hours, years = rng.integers(6, size=len(group)), rng.normal(4 * group), rng.normal(size=len(group))
    truth = 10 * grade + hours + years + rng.normal(0, 0.3, len(group))
    table = pd.DataFrame({"A": group, "G": grade, "H": hours, "Y": years - 2 * group, "V": truth - 2 * group})
    twins = adapter("A -> {H Y V}; {G H Y} -> V", resolving=["H"]).fit_transform(table)
    beyond = truth > pd.Series(truth).where(group == 0).groupby(grade).transform("max") + 1
    assert beyond.sum() > 300
    assert (twins.V - truth)[beyond].abs().mean() < 0.15


def test_pay_twins_do_not_depend_on_the_rows_order():
    table = payroll(0, rows=9000).rename_axis("id").reset_index()
    table["pay"] *= 1 - 0.1 * (table.sex == "F") * table.pay.rank(pct=True) ** 2
    first, second = (
        pay_adapter(id_column="id").fit_transform(rows).pay.sort_index()
        for rows in (table, table.sort_values("pay"))
    )
    assert (first / table.pay - 1).max() > 0.05
    assert (first / second - 1).abs().max() < 1e-3


def test_pay_twins_do_not_depend_on_the_seed():
    table = payroll(2).assign(pay=lambda table: table.pay * np.where(table.sex == "F", 0.95, 1))
    first, second = (pay_adapter(random_state=seed).fit_transform(table) for seed in (0, 1))
    assert first.equals(second)


def test_a_column_without_an_effect_stays_while_another_moves_far(adapter, rng, group):
    table = pd.DataFrame(
        {
            "A": group,
            "height": rng.normal(165, 7, len(group)) + 12 * group,
            "debt": rng.lognormal(8, 1, len(group)),
            "late": rng.poisson(1, len(group)),
            "job": rng.choice(list("abcde"), len(group)),
            "owner": rng.random(len(group)) < 0.3,
        }
    )
    twins = adapter("A -> {height debt late job owner}; debt -> {late owner}").fit_transform(table)
    assert (table.height - twins.height)[group == 1].mean() == pytest.approx(12, abs=0.6)
    assert twins.iloc[:, 2:].equals(table.iloc[:, 2:])


def test_twins_do_not_depend_on_the_columns_names(staff_adapter, train):
    names = {name: f"c{99 - place}" for place, name in enumerate(sorted(train))}
    plain = staff_adapter()
    graph = re.sub(r"\w+", lambda word: names[word[0]], plain.graph)
    renamed = FairAdapter(
        graph,
        protected=names["sex"],
        baseline="M",
        outcome=names["pay"],
        kinds={names["grade"]: plain.kinds["grade"]},
    )
    twins = renamed.fit_transform(train.rename(columns=names).iloc[:, ::-1])
    assert twins.iloc[:, ::-1].set_axis(train.columns, axis=1).equals(plain.fit_transform(train))


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_group_gets_twins_near_the_baselines_range(adapter, seed):
    rng, group = np.random.default_rng(seed), np.arange(5000) >= 200
    values = np.where(group, rng.normal(25, 0.5, 5000), rng.lognormal(3.35, 0.325, 5000))
    table = pd.DataFrame({"A": group * 1, "Z": rng.normal(size=5000), "X": values})
    twins = adapter("{A Z} -> X").fit_transform(table).X[group]
    assert 0 < twins.min() < twins.max() < 1.5 * values.max()
    levels = [0.1, 0.5, 0.9]
    assert twins.quantile(levels).tolist() == pytest.approx(np.quantile(values[~group], levels), rel=0.1)


@pytest.mark.parametrize("blanked", [0, 1])
def test_blanks_in_one_groups_mediator_are_no_effect_on_pay(adapter, rng, group, blanked):
    years = rng.gamma(4, 3, len(group))
    table = pd.DataFrame({"A": group, "years": years, "pay": 40 + 2 * years + rng.normal(0, 5, len(group))})
    table.loc[(group == blanked) & (rng.random(len(group)) < 0.3), "years"] = np.nan
    twins = adapter("A -> {years pay}; years -> pay").fit_transform(table)
    assert twins.years.isna().groupby(group).mean().diff()[1] == pytest.approx(0, abs=0.03)
    assert twins.pay.equals(table.pay)


def test_noise_with_two_peaks_costs_no_accuracy_against_least_squares(adapter, rng, group):
    cause = rng.normal(size=len(group))
    truth = cause + rng.choice([-2, 2], len(group)) + 0.4 * rng.normal(size=len(group))
    table = pd.DataFrame({"A": group, "Z": cause, "X": truth - group})
    twins = adapter("{A Z} -> X").fit_transform(table)
    plain = np.linalg.lstsq(np.column_stack([group, cause, np.ones(len(group))]), table.X)[0][0]
    assert np.abs(twins.X - truth)[group == 1].mean() < 1.25 * abs(plain + 1) + 0.005


def test_rows_of_weight_zero_do_not_hide_a_derived_column(adapter, rng, group):
    base, bonus = rng.gamma(9, 5, (2, len(group))) - 3 * group
    table = pd.DataFrame({"A": group, "base": base, "bonus": bonus, "whole": base + bonus})
    weights = (rng.random(len(group)) > 0.3) * 1.0
    table.loc[weights == 0, "whole"] = 0.0
    for derived in (None, {"whole": "base + bonus"}):
        fitted = adapter("A -> {base bonus whole}", derived=derived).fit(table, sample_weight=weights)
        assert list(fitted.plan_.derived) == ["whole"]
