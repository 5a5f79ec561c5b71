import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from fairtwin import CausalGraph, FairtwinError, FairtwinWarning, StructuralModel

MECHANISMS = {
    "A": ([], lambda u: (3 * u).astype(int)),
    "H": ([], ndtri),
    "R": ({"A": 2, "H": 1}, ndtri),
    "X": ({"A": 3, "R": 5, "H": 1}, ndtri),
    "Y": (["X"], lambda u, x: x + ndtri(u) > 10),
}
MODEL = StructuralModel(MECHANISMS, hidden=["H"])


@pytest.mark.parametrize("to", [0, 2])
@pytest.mark.parametrize(
    ("resolving", "on_r", "on_x"),
    [(None, 2, 13), (["R"], 0, 3), (["A -> X"], 2, 10), ([("R", "X")], 2, 3), (["R", "A -> X"], 0, 0)],
)
def test_twins_move_by_the_effects_that_are_not_accepted(resolving, on_r, on_x, to):
    table, twins = MODEL.sample_twins(200, protected="A", to=to, resolving=resolving)
    assert (to == twins.A).all()
    np.testing.assert_allclose(twins.R - table.R, on_r * (to - table.A), atol=1e-12)
    np.testing.assert_allclose(twins.X - table.X, on_x * (to - table.A), atol=1e-12)
    pd.testing.assert_frame_equal(twins[to == table.A], table[to == table.A])
    constraint = MODEL.linear_constraint(["A", "R", "X"], protected="A", resolving=resolving)
    assert constraint == {"A": 1, "R": on_r, "X": on_x}


def test_hidden_variables_become_confounding():
    assert MODEL.graph == CausalGraph("A -> {R X}; R -> X -> Y; R <-> X")
    assert list(MODEL.sample(1)) == ["A", "R", "X", "Y"]


@given(st.permutations(list(MECHANISMS)), st.integers(0, 99))
def test_rows_depend_on_the_seed_and_not_on_the_order_of_writing(order, seed):
    shuffled = StructuralModel({name: MECHANISMS[name] for name in order}, hidden=["H"])
    table, _ = shuffled.sample_twins(60, protected="A", to=0, random_state=seed)
    pd.testing.assert_frame_equal(table, MODEL.sample(60, random_state=seed), check_like=True)
    assert not table.X.equals(MODEL.sample(60, random_state=seed + 1).X)


def test_several_protected_variables_with_text_levels():
    model = StructuralModel(
        {
            "sex": ([], lambda u: np.where(u < 0.5, "F", "M")),
            "old": ([], lambda u: u < 0.5),
            "the pay": (["sex", "old"], lambda u, sex, old: 10 * (sex == "M") + old),
        }
    )
    _, twins = model.sample_twins(50, protected=["sex", "old"], to=("M", True))
    assert twins.drop_duplicates().to_dict("records") == [{"sex": "M", "old": True, "the pay": 11}]
    with pytest.warns(FairtwinWarning, match="Did you mean 'M'"):
        model.sample_twins(50, protected="sex", to="m")


def test_a_mechanism_with_its_own_randomness_has_no_twins():
    rng = np.random.default_rng(0)
    model = StructuralModel(MECHANISMS | {"R": (["A"], lambda u, a: a + rng.normal(size=len(u)))})
    with pytest.raises(FairtwinError, match="'R' gave other values"):
        model.sample_twins(9, protected="A", to=0)


def test_missing_values_are_repeatable():
    model = StructuralModel(MECHANISMS | {"Y": (["A"], lambda u, a: np.where(u < 0.5, np.nan, a))})
    table, twins = model.sample_twins(50, protected="A", to=0)
    assert table.Y.isna().any()
    assert table.Y.isna().equals(twins.Y.isna())


def test_an_error_in_a_mechanism_names_its_variable():
    with pytest.raises(TypeError) as caught:
        StructuralModel(MECHANISMS | {"Y": (["X", "R"], lambda u, x: x)}).sample(3)
    assert caught.value.__notes__ == ["In the mechanism of 'Y', which is function(u, X, R) on arrays."]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: StructuralModel({}), "must be a dict"),
        (lambda: StructuralModel({"a": ndtri}), r"must be \(parents, function\)"),
        (lambda: StructuralModel({"a": ("b", ndtri)}), r"must be \(parents, function\)"),
        (lambda: StructuralModel({"a": ({"b": "x"}, ndtri)}), "must be numbers"),
        (lambda: StructuralModel({"age": ([], ndtri), "b": (["agee"], ndtri)}), "Did you mean 'age'"),
        (lambda: StructuralModel({"a": (["b"], ndtri), "b": (["a"], ndtri)}), "cycle"),
        (lambda: StructuralModel({"a": ([], lambda u: 1)}).sample(3), "each of 3 rows"),
        (lambda: MODEL.sample(0), "at least 1"),
        (lambda: MODEL.sample_twins(9, protected="A", to=0, resolving=[1]), "not an edge"),
        (lambda: MODEL.linear_constraint(["X"], protected=["A"]), "one name"),
        (lambda: MODEL.sample_twins(9, protected="A", to="0"), "not a level"),
        (lambda: MODEL.sample_twins(9, protected="A", to=(0, 1)), "one level for each"),
        (lambda: MODEL.sample_twins(9, protected="A", to=0, resolving=["A"]), "both protected and"),
        (lambda: MODEL.sample_twins(9, protected="A", to=0, resolving=["A -> Y"]), "not an edge"),
        (lambda: MODEL.linear_constraint(["Y"], protected="A"), "'Y' to be linear"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(FairtwinError, match=message):
        call()
