import pandas as pd
import pytest

from fairtwin import FairtwinError, metrics
from fairtwin.datasets import make_hiring, make_pay, paper_model


@pytest.mark.parametrize("make", [make_hiring, make_pay])
def test_a_seed_fixes_the_table_and_the_graph_covers_it(make):
    data = make(300, random_state=1)
    pd.testing.assert_frame_equal(data.table, make(300, random_state=1).table)
    assert not data.table.equals(make(300).table)
    assert set(data.table) == {*data.graph.variables, data.id_column}


@pytest.mark.parametrize("make", [make_hiring, make_pay])
def test_its_adapter_closes_most_of_the_gap(make):
    data = make(4000)
    twins = data.adapter().fit_transform(data.table)
    before, after = (metrics.parity_gap(t[data.outcome], data.table.sex) for t in (data.table, twins))
    assert before > 0.3 * data.table[data.outcome].std()
    assert after < before / 5
    assert data.adapter(resolving=["age"], outcome=None).get_params()["outcome"] is None


def test_simulated_careers_are_possible():
    assert make_hiring().table.eval("0 <= experience <= age - 18").all()
    assert make_pay().table.eval("0 <= tenure <= age - 20").all()


@pytest.mark.parametrize(
    ("name", "effects"),
    [
        ("a", {"X1": -1 / 4, "X5": -1 / 4}),
        ("b", {"X2": -1 / 4, "X3": -1 / 16}),
        ("c", {"X1": -1 / 2}),
        ("appendix_b", {"X": -1 / 2, "R": -3 / 4, "Y": -1 / 4}),
        ("appendix_c", {"X1": -1 / 2, "X2": -2 / 3}),
    ],
)
def test_paper_models_have_the_papers_effects(name, effects):
    model = paper_model(name, share=0.2)
    table = model.sample(100_000)
    assert (table.A == 0).mean() == pytest.approx(0.2, abs=0.005)
    assert model.linear_constraint(list(effects), protected="A") == effects
    for column, effect in effects.items():
        assert metrics.parity_gap(table[column], table.A, baseline=1) == pytest.approx(effect, abs=0.03)


def test_an_unknown_model_is_refused():
    with pytest.raises(FairtwinError, match="must be one of 'a'"):
        paper_model("d")
    with pytest.raises(FairtwinError, match="between 0 and 1"):
        paper_model("a", share=1)
