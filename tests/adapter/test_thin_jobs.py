"""Firms with many small jobs, in which the shared fit is poor and women are commoner where pay is low."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fairtwin import FairAdapter, FairtwinError
from fairtwin._adaptation.adapter import fit_cohort
from fairtwin._adaptation.uncertainty import twin_errors
from fairtwin.datasets import make_pay

pytestmark = pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")


def firm(seed, rows=900, jobs=200):
    """Each job has a level of pay and a slope in years of its own, and both go with its share of women."""
    rng = np.random.default_rng(seed)
    job, years, level = rng.integers(jobs, size=rows), rng.integers(30, size=rows), rng.normal(size=jobs)
    steps = (0.01 + 0.004 * level[job]) * years + rng.normal(0, 0.04, rows)
    return pd.DataFrame(
        {
            "sex": np.where(rng.random(rows) < expit(rng.normal(-1.2 * level)[job]), "F", "M"),
            "job": [f"job {code}" for code in job],
            "years": years,
            "pay": np.exp(10.5 + 0.35 * level[job] + steps).round(2),
        }
    )


def adapter(**options):
    graph = "sex -> {job years pay}; {job years} -> pay"
    return FairAdapter(
        graph, protected="sex", baseline="M", outcome="pay", resolving=["job", "years"], **options
    )


def error(truth, loss):
    women = truth.sex == "F"
    twins = adapter().fit_transform(truth.assign(pay=(truth.pay * (1 - loss * women)).round(2)))
    return (twins.pay / truth.pay - 1)[women].abs().mean()


def test_the_jobs_misfit_is_no_effect():
    assert np.mean([error(firm(seed), 0.0) for seed in range(10)]) < 0.002


@pytest.mark.parametrize(
    "loss",
    [lambda firm: 0.05, lambda firm: 0.004 * firm.years, lambda firm: 0.1 * firm.pay.rank(pct=True)],
    ids=["flat", "by years", "by level"],
)
def test_an_effect_is_found_within_jobs(loss):
    assert np.mean([error(table, loss(table)) for table in map(firm, range(4))]) < 0.012


def test_slower_progression_within_jobs_is_undone():
    rng = np.random.default_rng(0)
    table = firm(0, 4000, 60).assign(years=0)
    foot = table.groupby("job").pay.transform("median")
    truth = table.assign(pay=(foot * (1 + rng.exponential(0.2, 4000))).round(2))
    assert error(truth, 0.4 * (1 - foot / truth.pay)) < 0.015  # The best flat share errs by 0.04.


@pytest.mark.parametrize("kind", ["binary", "count", "nominal"])
def test_the_jobs_misfit_changes_no_discrete_cell(kind):
    changed = []
    for seed in range(5):
        table, rng = firm(seed, 3000, 600), np.random.default_rng(seed)
        level = 5 * np.log(table.groupby("job").pay.transform("mean") / 40_000) + rng.logistic(size=3000)
        steps = np.digitize(level, [0] if kind == "binary" else [-1, 0.5, 2])
        table["pay"] = np.array(list("cadb"))[steps] if kind == "nominal" else steps
        changed.append((adapter().fit_transform(table).pay != table.pay)[table.sex == "F"].mean())
    assert np.mean(changed) < 0.01


def test_if_no_job_holds_both_groups_no_gap_is_measured():
    table = firm(0).assign(job=lambda table: table.job + table.sex)
    assert error(table, 0.2) == pytest.approx(0.2, abs=0.002)


@pytest.fixture(scope="module")
def staff():
    data = make_pay(300)
    fit = data.adapter(resolving=["department", "tenure", "grade"]).fit_transform
    return data.table, fit, fit(data.table).salary


@pytest.mark.parametrize("factor", [100, 0.01])
def test_one_mistyped_salary_moves_nobody_else(staff, factor):
    table, fit, twins = staff
    for row in range(0, 300, 25):
        mistyped = fit(table.assign(salary=table.salary * np.where(table.index == row, factor, 1))).salary
        assert (mistyped / twins - 1).drop(row).abs().max() < 0.003


def test_dropping_one_man_hardly_moves_the_gap(staff):
    table, fit, twins = staff
    women = table.index[table.sex == "Female"]
    for row in table.index.difference(women)[::10]:
        assert fit(table.drop(row)).salary[women].sum() == pytest.approx(twins[women].sum(), rel=0.002)


def test_no_order_or_spelling_decides_a_continuous_twin():
    table = firm(1).assign(pay=lambda table: table.pay * (1 - 0.003 * table.years * (table.sex == "F")))
    other = table.sample(frac=1, random_state=0).iloc[:, ::-1].assign(job=table.job.str[::-1])
    first, second = (adapter().fit_transform(one).pay.sort_index() for one in (table, other))
    assert (first > table.pay).mean() > 0.3
    assert first.to_numpy() == pytest.approx(second, rel=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_the_rows_decides_a_tied_twin(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"sex": rng.integers(2, size=9000), "age": rng.integers(20, 60, 9000)})
    table["city"] = rng.random(9000) < 0.1
    table["hours"] = rng.poisson(3 + table.sex + table.city * table.age / 6)
    model = FairAdapter("{sex age city} -> hours", protected="sex", baseline=0)
    twins = [model.fit(table.sample(frac=1, random_state=k)).transform(table).hours for k in range(4)]
    assert (twins[0] != table.hours).mean() > 0.2
    assert all(one.equals(twins[0]) for one in twins)


def test_twenty_thousand_titles_may_be_an_input_but_not_adapted():
    table = firm(0, 60_000, 20_000)
    assert error(table, 0.05) < 0.004
    with pytest.raises(FairtwinError, match=r"at most 2,000.*resolving=\['job'\]"):
        adapter().set_params(resolving=None).fit(table)


def test_the_posteriors_intervals_hold_the_true_sum_and_have_a_width_where_nobody_moves():
    scores = []
    for seed, loss in enumerate([0.0, 0.04] * 20):
        truth = firm(seed, 500, 80)
        women = (truth.sex == "F").to_numpy()
        errors = twin_errors(fit_cohort(adapter(), truth.assign(pay=truth.pay * (1 - loss * women))))
        scores.append((errors.centres - truth.pay) @ women / errors.of_sums(women[None] * 1.0)[0])
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.35
