"""The remedy: its size, its interval, and when there is none."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter, audit
from fairtwin._audit.outcome import Outcome, no_amount
from fairtwin._audit.sections.gaps import Gap
from fairtwin._audit.sections.pay import Remedy
from fairtwin._audit.study import Study

pytestmark = [
    pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning"),
    pytest.mark.usefixtures("no_leak_check"),
]
GRAPH = "sex -> {job pay}; job -> pay"


def payroll(seed, losses, rows=500):
    """Women lose a share of pay that depends on the job. Return the table and each row's loss."""
    rng = np.random.default_rng(seed)
    women = rng.random(rows) < 0.5
    job = np.minimum(rng.integers(0, 5, rows) + ~women * rng.integers(0, 2, rows), 4)
    fair = np.array([30e3, 38e3, 52e3, 45e3, 70e3])[job] * np.exp(0.08 * rng.normal(size=rows))
    loss = fair * women * np.resize(losses, 5)[job]
    table = pd.DataFrame({"sex": np.where(women, "F", "M"), "job": job.astype(str), "pay": fair - loss})
    return table, loss


def adapter(**options):
    return FairAdapter(
        GRAPH, protected="sex", baseline="M", outcome="pay", **{"resolving": ["job"], **options}
    )


def remedy(table):
    study = Study(adapter(), table)
    return Remedy.of(Gap(study, Outcome.of(study, "high")))


@pytest.mark.parametrize("losses", [[0], [0.05], [0.1, -0.1]])
def test_the_intervals_hold_the_truth_and_are_narrow(losses):
    held, widths = [], []
    for seed in range(4):
        table, loss = payroll(seed, losses)
        found = remedy(table)
        truths = (found.cost, np.maximum(loss, 0).sum()), (found.net, loss.sum())
        held.append([estimate.low <= truth <= estimate.high for estimate, truth in truths])
        widths.append((found.cost.high - found.cost.low) / table["pay"][table["sex"] == "F"].sum())
    assert (
        np.sum(held, axis=0).min() >= 3
    )  # At 95%, fewer hold one time in seventy. A benchmark has more runs.
    assert np.mean(widths) < 0.06


def test_the_remedy_and_the_parts_agree():
    table, loss = payroll(0, [0.05])
    women = (table["sex"] == "F").sum()
    report = audit(adapter(), table, unit="job")
    pay, parts = report.to_dict()["pay"], report.to_dict()["outcome"]["parts"]
    net, direct = pay["net_cost_interval"], {key: women * x for key, x in parts["direct"].items()}
    assert net["low"] <= direct["low"] < net["value"] < direct["high"] <= net["high"]
    assert net["value"] == pytest.approx(direct["value"], rel=0.1)
    assert pay["resolving_gap"] == pytest.approx(parts["indirect"]["value"])
    assert (
        pay["cost"]
        == pay["cost_interval"]["value"]
        == pytest.approx(sum(one["cost"] for one in pay["units"]))
    )
    costs = pd.Series(loss).groupby(table["job"]).sum().to_dict()
    assert {one["unit"]: one["cost"] for one in pay["units"]} == pytest.approx(costs, rel=0.5)
    assert "can differ from the unexplained gap" in str(report)
    whole = audit(adapter(resolving=[]), table)
    assert whole.to_dict()["pay"]["net_cost"] == pytest.approx(women * parts["total"]["value"], rel=0.1)
    assert "also covers what passes through job" in str(whole)


def test_a_gap_that_is_chance_is_not_shared_out():
    table = payroll(0, [0])[0]
    results = audit(adapter(), table).to_dict()
    twins = adapter().fit_transform(table)
    assert results["pay"]["net_cost_from"] == "twins"
    assert results["pay"]["net_cost"] == pytest.approx((twins["pay"] - table["pay"]).sum(), abs=1000)


def test_where_low_is_favourable_those_above_their_twin_are_owed():
    table, loss = payroll(0, [-0.08])
    low, high = (audit(adapter(), table, favourable=side) for side in ("low", "high"))
    assert low.to_dict()["pay"]["cost"] == pytest.approx(-loss.sum(), rel=0.2)
    assert "The cost of lowering" in str(low)
    assert "No cost is established" in str(high)


def test_a_resolving_variable_behind_an_adapted_one_takes_its_cost_from_the_twins(linear):
    adapter, table = linear(2000, graph="a -> {w v}; w -> v; {a w v} -> y", resolving=["v"])
    table["v"] = table["w"] + np.random.default_rng(1).normal(size=2000)
    table["y"] += 100 + table["v"] - table["z"]
    pay = audit(adapter, table).to_dict()["pay"]
    assert pay["net_cost_from"] == "twins"
    assert (
        pay["net_cost_each"]["low"] < 1 + 2 < pay["net_cost_each"]["high"] < pay["net_cost_each"]["low"] + 0.6
    )


@pytest.mark.parametrize(
    ("name", "made", "kind"),
    [
        ("interestRate", lambda x: 100 * x, "a rate"),
        ("y", lambda x: 1 / x, "a rate"),
        ("y", lambda x: (x / 10).round(2), "a rate or a score"),
        ("salary", lambda x: np.log(1000 * x), "a logarithm"),
        ("log_pay", lambda x: x, "a logarithm"),
        ("salary", lambda x: (x - x.mean()) / x.std(), "a score"),
        ("salary", lambda x: x / 2, None),
        ("y", lambda x: 1000 * x, None),
    ],
)
def test_only_an_amount_has_a_cost(name, made, kind):
    assert no_amount(name, made(np.random.default_rng(0).lognormal(3.8, 0.2, 500))) == kind


def test_a_rate_gets_no_cost_unless_the_user_insists():
    table = payroll(0, [0.05])[0].eval("pay = pay / 1e6")
    report = audit(adapter(), table, unit="job")
    assert report.to_dict()["pay"]["cost"] is report.to_dict()["pay"]["cost_interval"] is None
    assert "looks like a rate" in report.to_html()
    assert audit(adapter(), table, cost=True).to_dict()["pay"]["cost"] > 0
