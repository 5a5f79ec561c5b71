"""How much of a group's effect is believed, and what the belief may rest on."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter
from fairtwin._adaptation import modelling

GRAPH = "sex -> {grade pay}; grade -> pay"
pytestmark = pytest.mark.filterwarnings("ignore:Small groups")


def payroll(seed, women, men, effect=1.0):
    rng = np.random.default_rng(seed)
    female = np.arange(women + men) < women
    step = (
        rng.random((len(female), 1)) > np.array([0.15, 0.3]) + effect * np.outer(female, [0.12, 0.25])
    ).sum(1)
    pay = 80 + 22 * step - effect * 6 * female + rng.normal(0, 20, len(female))
    return pd.DataFrame({"sex": np.where(female, "F", "M"), "grade": np.array(list("bca"))[step], "pay": pay})


def twins_of(table):
    return FairAdapter(GRAPH, protected="sex", baseline="M", outcome="pay").fit_transform(table)


def test_a_real_gap_closes_though_forty_rows_can_barely_prove_it():
    gaps = []
    for seed in range(20):
        table = payroll(seed, 40, 360)
        gaps.append([part.pay.groupby(table.sex).mean().diff()["M"] for part in (table, twins_of(table))])
    before, after = np.mean(gaps, axis=0)
    assert before == pytest.approx(14, abs=2)
    assert abs(after) < 0.3 * before  # Posterior means of two effects with z-scores near two.


def test_few_grades_change_among_forty_rows_when_sex_has_no_effect():
    tables = [payroll(seed, 40, 360, effect=0) for seed in range(20)]
    assert np.mean([(twins_of(table).grade != table.grade)[:40].mean() for table in tables]) < 0.05


def test_the_outcome_has_no_say_in_how_far_features_move():
    for seed in range(5):
        table = payroll(seed, 40, 360, effect=0.5)
        other = table.assign(pay=table.pay + 100 * (table.sex == "M"))
        assert twins_of(other).grade.equals(twins_of(table).grade)


def test_a_variable_with_many_levels_is_fitted_on_fewer_rows_but_all_of_a_small_groups(monkeypatch):
    sizes, fit = [], modelling._fit_present

    def counting(fitter, problem, times):
        return fit(
            lambda posed: sizes.append(np.bincount(posed.rows.groups).tolist()) or fitter(posed),
            problem,
            times,
        )

    monkeypatch.setattr(modelling, "FIT_CELLS", 3 * 3000)
    monkeypatch.setattr(modelling, "_fit_present", counting)
    table = payroll(0, 1000, 6000)
    shares = (twins_of(table).grade == "a").groupby(table.sex).mean()
    assert sorted(sizes) == [[2000, 1000], [6000, 1000]]
    assert shares["F"] == pytest.approx(shares["M"], abs=0.04)
