import numpy as np
import pandas as pd
import polars as pl
import pytest

from fairtwin import FairtwinError, FairtwinWarning
from fairtwin._table.cells import as_cells
from fairtwin._table.frames import column_names
from fairtwin._table.kinds import learn_column

NUMBERS = [str(number % 40) for number in range(400)]


def learn(cells, declared=None, codes=(), name="x"):
    return learn_column(name, as_cells(cells, name), declared, codes)[0]


@pytest.mark.parametrize(
    ("cells", "declared", "kind", "levels"),
    [
        ([1.5, 2, 3], None, "continuous", None),
        ([1.0, 2.0, None, 30.0], None, "count", None),
        ([1, 2, 1], None, "binary", None),
        ([True, False], None, "binary", (False, True)),
        (["yes", "no"], None, "binary", ("no", "yes")),
        (["b", "c", "a"], None, "nominal", ("a", "b", "c")),
        (["01", "1", "2"], None, "nominal", ("01", "1", "2")),
        (pd.Categorical(["b", "a", "c"], list("cbaz")), None, "nominal", ("a", "b", "c")),
        (pd.Categorical(["b", "a"], list("cba"), ordered=True), None, "ordered", ("c", "b", "a")),
        (pl.Series(["b", "a"], dtype=pl.Enum(list("cba"))), None, "ordered", ("c", "b", "a")),
        ([30.0, 10.0, 20.0], "nominal", "nominal", (10, 20, 30)),
        ([30, 10, 20], "ordered", "ordered", None),
        (["3", "1.5"], "continuous", "continuous", None),
        (["lo", "hi"], ["lo", "mid", "hi"], "ordered", ("lo", "mid", "hi")),
        (["lo", "hi"], pd.Index(["lo", "hi"]), "ordered", ("lo", "hi")),
        ([1.0, 2.0], np.array([2, 1]), "ordered", (2, 1)),
    ],
)
def test_kinds_come_from_types_or_declarations(cells, declared, kind, levels):
    column = learn(cells, declared)
    assert (column.kind, column.levels) == (kind, levels)


@pytest.mark.parametrize(
    ("cells", "declared", "message"),
    [
        ([*NUMBERS, "n/a"], None, r"numbers, but for 1 of its cells.*missing_codes=\['n/a'\]"),
        ([*NUMBERS, "1,200"], None, r"'1,200'.*kinds=\{'x': 'nominal'\}"),
        ([1, "a"], None, "mixes types"),
        ([[1], [2]], None, "has type list"),
        (pd.cut(np.arange(9), 3), None, "give pandas.cut labels"),
        ([1e101, 0.5], None, "the limit is 1e\\+100"),
        ([1, 2, 3], "binary", "more than two values"),
        (["a", "b", "c"], "binary", "has the levels 'a', 'b', 'c'"),
        ([1.5, 2], "count", "not whole"),
        (["b", "a"], "ordered", r"kinds=\{'x': \['a', 'b'\]\}"),
        (["lo", "high"], ["low", "high"], "holds 'lo'.*Did you mean 'low'"),
        (["a"], ["a", "a"], "each once"),
        (["a"], {"a"}, "list of its levels"),
        (["a"], [["a"]], "list of its levels"),
        (["a"], 3, "list of its levels"),
        ([f"p{number % 20_001}" for number in range(60_000)], None, "at most 20,000"),
    ],
)
def test_likely_mistakes_are_refused(cells, declared, message):
    with pytest.raises(FairtwinError, match=message):
        learn(cells, declared)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("who", [f"person {number}" for number in range(100)]),
        ("who", np.random.default_rng(0).permutation(1000) + 5),
        ("employee_id", np.arange(30) * 7),
        ("personID", np.arange(30) * 7.0),
    ],
)
def test_an_id_in_the_graph_is_named(name, cells):
    with pytest.raises(FairtwinError, match=f"looks like an id.*id_column='{name}'"):
        learn(cells, name=name)


def test_whole_numbers_that_happen_to_differ_are_no_id():
    assert learn(np.arange(2000) ** 2, name="paid").kind == "count"
    assert learn(np.arange(2000), "count", name="id").kind == "count"


def test_numbers_held_as_text_never_silently_become_levels():
    assert learn([*NUMBERS, "?"], codes=["?"]).kind == "count"
    with pytest.warns(FairtwinWarning, match="numbers as text.*40 unordered levels"):
        assert learn(NUMBERS).kind == "nominal"


def test_levels_that_differ_only_in_spaces_are_one_and_in_case_are_refused():
    column = learn(["Sales  team", "Sales  team", "Sales team", "lab"])
    assert (column.levels, column.value_of(" Sales team ")) == (("Sales team", "lab"), 0)
    with pytest.raises(FairtwinError, match="'Sales', 'sales ' differ only in case"):
        learn(["Sales", "sales ", "lab"])


def test_too_many_columns_are_refused():
    with pytest.raises(FairtwinError, match="20,001 columns; the limit is 20,000"):
        column_names(pd.DataFrame(np.zeros((1, 20_001))))
