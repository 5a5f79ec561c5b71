"""The audit and the pay study give the same number for the same question."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from fairtwin import FairAdapter, audit, explain, pay_study
from fairtwin.datasets import make_pay

FACTORS = ["grade", "department", "tenure"]


def adapter():
    """The pay study's own graph: every factor is accepted."""
    graph = "sex -> {grade department tenure salary}; {grade department tenure} -> salary"
    roles = {"protected": "sex", "baseline": "Male", "outcome": "salary", "id_column": "id"}
    return FairAdapter(graph, **roles, resolving=FACTORS, kinds={"salary": "continuous"})


@pytest.fixture(scope="module", params=[1, 0.96], ids=["a gap", "no gap"])
def both(request):
    table = make_pay(600).table
    table["salary"] = (table["salary"] / np.where(table["sex"] == "Female", request.param, 1)).round(2)
    roles = {"protected": "sex", "baseline": "Male", "pay": "salary", "id_column": "id"}
    study = pay_study(table, **roles, category="grade", factors=FACTORS[1:])
    return table, study, audit(adapter(), table).to_dict()["pay"], request.param == 1


def test_the_adjusted_gap(both):
    _, study, audited, _ = both
    assert audited["groups"][1]["adjusted_gap"] == approx(study.to_dict()["groups"]["Female"]["adjusted_gap"])


def test_the_cost_of_the_remedy(both):
    _, study, audited, is_gap = both
    plan = study.to_dict()["raises"]
    assert (plan["cost"] > 0) == is_gap
    assert audited["people_behind"] == plan["people_behind"]
    assert audited["cost"] == approx(
        plan["cost"], rel=1e-3
    )  # Ids place people within ties, in the audit alone.


def test_a_learner_with_no_posterior_finds_a_cost_only_where_there_is_a_gap(both):
    table, _, _, is_gap = both
    assert (audit(adapter().set_params(learner="linear"), table).to_dict()["pay"]["cost"] > 0) == is_gap


def test_the_comparators(both):
    table, study, _, _ = both
    fitted, people = adapter().fit(table), study.raises().query("comparators >= 10 and group == 'Female'")
    for person in people.head(5).itertuples():
        similar = explain(fitted, table, id=person.id).attrs["similar"]
        assert ", ".join(str(one["id"]) for one in similar) == person.nearest_comparators
