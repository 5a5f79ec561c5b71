import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtwin import FairtwinError
from fairtwin._prediction.encoding import TableEncoder

# Each column's three cells, of which the last is missing, and the numbers that the first two become.
QUANTITIES = {
    "nullable": (pd.array([1, 3, None], dtype="Int64"), [1, 3]),
    "flag": (pd.array([True, False, None], dtype="boolean"), [1, 0]),
    "decimal": ([Decimal("1.5"), Decimal("2.5"), None], [1.5, 2.5]),
    "date": ([dt.date(1970, 1, 1), dt.date(2370, 1, 1), None], [0, 400]),
    "stamp": (pd.to_datetime(["1970-01-01", "2020-01-01", None], utc=True), [0, 50]),
    "duration": (pd.to_timedelta(["1D", "36h", None]), [1, 1.5]),
    "time": ([dt.time(6), dt.time(18, 30), None], [6, 18.5]),
}


def fitted(table):
    (encoder := TableEncoder()).fit_transform(table)
    return encoder


@pytest.mark.parametrize("name", QUANTITIES)
def test_a_quantity_keeps_its_scale_and_marks_missing_cells(name, as_frame):
    cells, (first, second) = QUANTITIES[name]
    table = pd.DataFrame({name: cells})
    arrow_backed = pa.Table.from_pandas(table).to_pandas(types_mapper=pd.ArrowDtype)
    expected = [[first, 0], [second, 0], [(first + second) / 2, 1]]
    for frame in (as_frame(table), arrow_backed):
        np.testing.assert_allclose(TableEncoder().fit_transform(frame), expected, atol=1e-3)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_missing_and_unseen_levels_are_told_apart(dtype, as_frame):
    encoder = fitted(as_frame(pd.DataFrame({"x": ["b", "a", "b", None]}, dtype=dtype)))
    new = as_frame(pd.DataFrame({"x": ["a", None, "z"]}, dtype=dtype))
    assert encoder.names() == ["x=b", "x=a", "x missing"]
    assert encoder.transform(new).tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert encoder.transform(new[:0]).shape == (0, 3)


def test_infinities_become_the_finite_extremes():
    table = pd.DataFrame({"x": [-np.inf, 2, 7, np.inf]})
    assert TableEncoder().fit_transform(table).ravel().tolist() == [2, 2, 7, 7]


def test_many_levels_stay_narrow_and_keep_their_signal():
    rng = np.random.default_rng(0)
    codes, effect = rng.integers(500, size=20_000), rng.normal(size=500)
    table = pd.DataFrame({"job": codes.astype(str)})
    encoded = TableEncoder().fit_transform(table, effect[codes] + rng.normal(size=len(codes)))
    assert encoded.shape[1] == 25
    assert np.corrcoef(encoded[:, -1], effect[codes])[0, 1] > 0.95


def test_a_training_row_does_not_see_its_own_target():
    rng = np.random.default_rng(0)
    table, y = pd.DataFrame({"job": rng.integers(1000, size=2000).astype(str)}), rng.integers(2, size=2000)
    encoder = TableEncoder()
    assert abs(np.corrcoef(encoder.fit_transform(table, y)[:, -1], y)[0, 1]) < 0.1
    assert abs(np.corrcoef(encoder.transform(table)[:, -1], y)[0, 1]) > 0.5


def test_names_are_distinct_and_plain():
    encoder = fitted(pd.DataFrame({"pay": ["<50", ">50"]}))
    assert encoder.names() == ["pay=_50", "pay=_50_"]


def test_changed_columns_are_refused():
    encoder = fitted(pd.DataFrame({"x": [1, 2]}))
    with pytest.raises(FairtwinError, match="'x' held numbers"):
        encoder.transform(pd.DataFrame({"x": ["many"]}))
    with pytest.raises(FairtwinError, match="'x' holds lists"):
        fitted(pd.DataFrame({"x": [[1], [2]]}))


rows = st.lists(
    st.tuples(st.floats(width=32), st.none() | st.text("abc", max_size=2)), min_size=1, max_size=20
)


@given(rows, rows)
def test_any_cells_become_finite_numbers(train, test):
    train = [*train, (0.0, "a")]
    encoder = fitted(pd.DataFrame(train, columns=["number", "text"]))
    encoded = encoder.transform(pd.DataFrame(test, columns=["number", "text"]))
    assert encoded.shape == (len(test), len(encoder.names()))
    assert np.isfinite(encoded).all()
