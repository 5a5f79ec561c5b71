import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtwin import FairtwinError
from fairtwin._graph.formula import Formula, quoted

COLUMNS = {"a": np.array([4.0, 9.0]), "b": np.array([2.0, 10.0]), "x y": np.array([1.0, np.nan])}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b - 6", [-4, -7]),
        (" -a ** 2 / (b + 2)", [-4, -6.75]),
        ("max(a, b, 5) + min(a, 0.5)", [5.5, 10.5]),
        ("sqrt(a) * abs(-b) + round(exp(log(a))) + floor(b / 3)", [8, 42]),
        ("a * `x y`", [4, np.nan]),
    ],
)
def test_formulas_are_arithmetic(text, expected):
    np.testing.assert_allclose(Formula(text)(COLUMNS), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("b <= a", [True, False]), ("3 < b < 11", [False, True]), ("`x y` > a", [False, True])],
)
def test_a_comparison_holds_where_true_or_missing(text, expected):
    assert Formula(text, comparison=True)(COLUMNS).tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("a > 1", [0, 1, np.nan]), ("10 * (a == 1) + (0 < a <= 2)", [11, 1, np.nan])]
)
def test_a_comparison_in_a_formula_is_one_or_zero_or_missing(text, expected):
    np.testing.assert_array_equal(Formula(text)({"a": np.array([1, 2, np.nan])}), expected)


@pytest.mark.parametrize(
    "text",
    ["print(a)", "a.real", "a[0]", "'a'", "a if b else 1", "a is b", "a ^ 2", "", "(" * 400 + "a", "a\0"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(FairtwinError, match="Cannot read"):
        Formula(text)


@pytest.mark.parametrize(
    ("text", "comparison", "message"),
    [
        ("a == b", True, "part <= whole"),
        ("a - b", True, "part <= whole"),
        ("1 + 2", False, "names no column"),
        ("a + " * 300 + "a", False, "at most 1,000 characters"),
        (len, False, "must be text"),
    ],
)
def test_faults_are_named(text, comparison, message):
    with pytest.raises(FairtwinError, match=message):
        Formula(text, comparison)


@given(st.text(min_size=1, max_size=20))
def test_any_name_can_be_quoted(name):
    assert Formula(f"2 * {quoted(name)}").columns == (name,)


@pytest.mark.parametrize("name", ["größe", "µg", "Nº", "ﬁle"])
def test_a_bare_name_keeps_its_letters(name):
    assert Formula(f"`é` + {name}").columns == tuple(sorted([name, "é"]))
