"""Columns that are tied to each other in the data, with nothing declared, stay tied in the twins."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter, load


@pytest.fixture(scope="module")
def cards():
    rng, group = np.random.default_rng(0), np.arange(3000) % 2
    limit = 10_000 * np.ceil(rng.lognormal(2.5 - 0.3 * group, 0.7))
    bill = (limit * rng.beta(1 + group, 2)).round()
    paid = np.where(rng.random(3000) < 0.4 - 0.25 * group, bill, (bill * rng.random(3000) / 2).round())
    late = rng.poisson(0.5 + 0.5 * group)
    return pd.DataFrame({"A": group, "limit": limit, "bill": bill, "paid": paid, "late": late})


def adapter(table):
    return FairAdapter([("A", name) for name in table if name != "A"], protected="A", baseline=0)


@pytest.mark.parametrize("mistyped", [False, True])
@pytest.mark.parametrize(
    ("formula", "work_out"),
    [
        ("limit - bill", lambda t: t.limit - t.bill),
        ("late > 0", lambda t: (t.late > 0) * 1),
        ("late > 0", lambda t: t.late > 0),
        ("late > 0", lambda t: np.where(t.late > 0, "yes", "no")),
        ("(late > 0) + (late > 2) + 1", lambda t: 1 + (t.late > 0) + (t.late > 2) * 1),
        ("bill / limit", lambda t: (t.bill / t.limit).round(4)),
        ("100 * bill / limit", lambda t: 100 * t.bill / t.limit),
        ("bill > paid", lambda t: (t.bill > t.paid) * 1),
    ],
)
def test_a_worked_out_column_is_found_in_its_true_direction(cards, formula, work_out, mistyped):
    table = cards.assign(new=work_out(cards))
    table.loc[0, "new"] = table.new[table.new != table.new[0]].iloc[0] if mistyped else table.new[0]
    fitted = adapter(table)
    twins = fitted.fit_transform(table)
    assert fitted.plan_.derived == {"new": formula}
    assert twins.new[1:].tolist() == pytest.approx(list(work_out(twins)[1:]), abs=1e-4)
    assert (twins.new != table.new).mean() > 0.02


@pytest.mark.parametrize(("low", "high"), [(1, 2), (-1, 1)])
def test_a_comparison_of_two_columns_may_have_any_two_values(low, high):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=600)
    table = pd.DataFrame({"A": group, "due": rng.normal(size=600), "paid": rng.normal(group)})
    table["short"] = np.where(table.due > table.paid, high, low)
    twins = FairAdapter("A -> {due paid} -> short", protected="A", baseline=0).fit_transform(table)
    assert twins.short.tolist() == np.where(twins.due > twins.paid, high, low).tolist()


def test_a_threshold_that_the_graph_makes_a_cause_is_no_formula(cards):
    table = cards.assign(behind=cards.late > 0)
    fitted = FairAdapter("A -> {behind late}; behind -> late", protected="A", baseline=0).fit(table)
    assert fitted.plan_.derived == {}


def test_a_value_that_often_equals_another_does_so_as_often_as_in_the_baseline(cards, tmp_path, as_records):
    fitted = FairAdapter("A -> {limit bill paid}; limit -> bill -> paid", protected="A", baseline=0)
    twins = fitted.fit_transform(cards)
    assert (twins.paid == twins.bill).groupby(cards.A).mean().tolist() == pytest.approx([0.4, 0.4], abs=0.04)
    assert (twins.paid == twins.bill)[cards.paid == cards.bill].mean() > 0.95
    assert "paid often equals bill" in str(fitted.plan_)
    fitted.save(tmp_path / "model")
    assert [load(tmp_path / "model").transform_record(row) for row in as_records(cards[:12])] == as_records(
        twins[:12]
    )
    assert fitted.check_batch(cards).holds


def test_small_counts_that_agree_by_correlation_are_not_tied(rng):
    level = rng.gamma(3, 4, 3000)
    table = pd.DataFrame({"A": np.arange(3000) % 2, "X": rng.poisson(level), "W": rng.poisson(level)})
    assert "equals" not in str(adapter(table).fit(table).plan_)


@pytest.mark.parametrize("step", [0.25, 500, 10_000])
def test_twins_move_in_whole_steps_and_a_stray_keeps_its_distance(rng, step):
    group = np.arange(3000) % 2
    table = pd.DataFrame({"A": group, "X": step * np.ceil(rng.lognormal(6 + 0.3 * group, 0.5))})
    table.loc[1, "X"] += step / 5
    fitted = adapter(table)
    moves = (fitted.fit_transform(table).X - table.X)[group == 1] / step
    assert moves.to_numpy() == pytest.approx(moves.round(), abs=1e-6)
    assert moves.max() < 0
    assert f"steps of {step:,}" in str(fitted.plan_)
