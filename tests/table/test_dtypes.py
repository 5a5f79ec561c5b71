"""Every type of column gives the twins that its plain numbers or levels give, in its own type."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from fairtwin import FairAdapter, FairtwinError, FairtwinWarning, load

ROWS = 600
GROUP = np.arange(ROWS) % 2
COUNTS = pd.Series(np.random.default_rng(0).poisson(30 - 8 * GROUP))
GAPS = np.arange(ROWS) % np.where(GROUP, 5, 28) == 0
DAY = pd.Timestamp("2020-03-01")


def words(counts):
    return counts.map(lambda count: "abc"[min(max(int(count) // 8 - 2, 0), 2)])


def days(counts):
    return DAY + pd.to_timedelta(counts, "D")


PANDAS_TYPES = {
    **{
        name: lambda counts, name=name: counts.astype(name)
        for name in ("int8", "uint64", "float32", "float64", "Int16", "Float64", "object", "int32[pyarrow]")
    },
    "bool": lambda counts: counts > 25,
    "boolean": lambda counts: (counts > 25).astype("boolean"),
    "decimal": lambda counts: counts.map(lambda count: Decimal(int(count)).scaleb(-2)),
    "date": lambda counts: days(counts).dt.date,
    "datetime": lambda counts: days(counts).astype("datetime64[ns]"),
    "datetime in seconds": lambda counts: days(counts).astype("datetime64[s]"),
    "datetime with zone": lambda counts: days(counts).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "time": lambda counts: counts.map(lambda count: dt.time(8, count)),
    "duration": lambda counts: pd.to_timedelta(counts, "min").astype("timedelta64[us]"),
    "text": words,
    "text as objects": lambda counts: words(counts).astype(object),
    "string": lambda counts: words(counts).astype("string"),
    "arrow string": lambda counts: words(counts).astype(pd.ArrowDtype(pa.string())),
    "category": lambda counts: words(counts).astype("category"),
    "ordered category": lambda counts: words(counts).astype(pd.CategoricalDtype(list("cbaz"), ordered=True)),
    "category of numbers": lambda counts: (counts // 8).astype("category"),
    "category of dates": lambda counts: days(counts // 8).astype("category"),
}


def adapter(**options):
    return FairAdapter("A -> X", protected="A", baseline=0, id_column="id", n_jobs=1, **options)


def table_of(column):
    return pd.DataFrame({"id": np.arange(ROWS), "A": GROUP, "X": column})


def cells(frame):
    column = frame["X"]
    if isinstance(column, pd.Series):
        return column.astype(object).where(column.notna(), None).tolist()
    return column.to_list() if isinstance(column, pl.Series) else column.to_pylist()


def type_of(frame):
    return frame["X"].type if isinstance(frame, pa.Table) else frame["X"].dtype


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", PANDAS_TYPES)
def test_a_type_is_kept_by_frames_records_and_saved_models(name, gaps, tmp_path):
    column = PANDAS_TYPES[name](COUNTS)
    table = table_of(column.mask(GAPS) if gaps else column)
    model = adapter().fit(table)
    twins = model.transform(table)
    assert twins["X"].dtype == table["X"].dtype
    assert set(map(type, cells(twins))) == set(map(type, cells(table)))
    assert cells(twins)[::2] == cells(table)[::2]
    assert cells(twins) != cells(table)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    for other in (pa.Table.from_pandas(table), pl.from_pandas(table)):
        assert type_of(model.transform(other)) == type_of(model.transform(other[:0])) == type_of(other)
        assert cells(model.transform(other)) == cells(twins)
    records = [{"id": row, "A": row % 2, "X": cell} for row, cell in enumerate(cells(table)[:60])]
    for record, twin in zip(records, cells(twins), strict=False):
        untyped = name == "decimal" and record["X"] is None and twin is not None
        assert model.transform_record(record)["X"] == (float(twin) if untyped else twin)


@pytest.mark.parametrize(
    "name", ["int8", "float32", "decimal", "date", "datetime with zone", "time", "duration"]
)
def test_a_type_does_not_change_the_twins(name):
    expected = PANDAS_TYPES[name](adapter().fit_transform(table_of(COUNTS))["X"])
    twins = adapter().fit_transform(table_of(PANDAS_TYPES[name](COUNTS)))["X"]
    assert (twins == expected).mean() > 0.99  # A draw at the very edge of a tie may round either way.


@pytest.mark.parametrize(
    "kind", [pa.string_view(), pa.large_string(), pa.dictionary(pa.int8(), pa.string(), ordered=True)]
)
def test_arrow_tables_in_chunks_keep_their_schema(kind):
    table = pa.Table.from_pandas(table_of(words(COUNTS)))
    parts = [
        part.set_column(2, "X", part["X"].cast(pa.string()).cast(kind)) for part in (table[:1], table[1:])
    ]
    model, chunked = adapter(kinds={"X": "nominal"}).fit(table), pa.concat_tables(parts)
    twins = model.transform(chunked)
    assert twins.schema.equals(chunked.schema, check_metadata=True)
    assert cells(twins) == cells(model.transform(table))


@pytest.mark.parametrize("ordered", [False, True])
def test_a_categorical_gains_a_level_in_its_place(ordered):
    order = ["c", "b", "a"]
    model = adapter(kinds={"X": order}).fit(table_of(words(COUNTS)))
    plain = pd.DataFrame({"id": range(50), "A": 1, "X": "a"})
    table = plain.astype({"A": "category", "X": pd.CategoricalDtype(["a"], ordered)})
    expected = cells(model.transform(plain))
    levels = [level for level in order if level in expected]
    assert len(levels) > 1
    twins = model.transform(table)
    assert (cells(twins), twins["X"].cat.ordered, twins["X"].cat.categories.tolist()) == (
        expected,
        ordered,
        levels,
    )
    assert twins["A"].tolist() == [0] * 50
    twins = model.transform(pa.Table.from_pandas(table))
    assert (cells(twins), twins["X"].chunk(0).dictionary.to_pylist()) == (expected, levels)
    twins = model.transform(pl.from_pandas(plain).cast({"X": pl.Enum(["a"])}))
    assert (cells(twins), twins["X"].dtype) == (expected, pl.Enum(levels))


def test_an_integer_type_widens_to_hold_a_twin(as_frame):
    model = adapter().fit(table_of(COUNTS * 5))
    table = pd.DataFrame({"id": [1, 2], "A": [1, 0], "X": [125, 3]})
    twins = model.transform(as_frame(table.astype({"X": "int8"})))
    assert cells(twins) == cells(model.transform(table))
    assert cells(twins)[0] > 127


@pytest.mark.parametrize("name", ["int8", "bool", "date", "text"])
def test_a_column_with_gaps_at_fit_becomes_nullable_and_an_empty_one_takes_values(name, as_frame):
    column = PANDAS_TYPES[name](COUNTS)
    model = adapter().fit(table_of(column.mask(GAPS)))
    twins = cells(model.transform(as_frame(table_of(column)), to=1))
    assert None in twins
    assert set(map(type, twins)) == {type(cells(table_of(column))[0]), type(None)}
    for empty in (as_frame(table_of(np.nan)), table_of(None), pa.Table.from_pandas(table_of(None))):
        found = [cell for cell in cells(model.transform(empty)) if cell is not None]
        assert len(found) > 100
        assert min(column) <= min(found) <= max(found) <= max(column)


def test_a_moment_has_one_twin_in_any_unit():
    table = table_of(DAY + pd.to_timedelta(COUNTS * 1_234_567_891, "ns"))
    model = adapter().set_params(id_column=None).fit(table)
    twin = model.transform(table[1:2])["X"][1]
    assert model.transform(table[1:2].astype({"X": "datetime64[us]"}))["X"][1] == twin
    assert model.transform_record(table.iloc[1].to_dict())["X"] == twin


def test_cells_that_do_not_move_keep_every_digit(as_frame):
    table = table_of(COUNTS * 10**16 + 1)
    assert cells(adapter().fit_transform(as_frame(table)))[::2] == cells(table)[::2]


@pytest.mark.parametrize("value", [7, 0.5, "a", True, None, DAY, np.inf])
def test_a_constant_column_stays_and_can_be_a_parent(value, as_frame):
    table = as_frame(table_of([value] * ROWS).assign(Y=COUNTS))
    twins = adapter().set_params(graph="A -> {X Y}; X -> Y").fit_transform(table)
    assert cells(twins) == cells(table)
    assert np.asarray(twins["Y"])[1::2].mean() == pytest.approx(COUNTS[::2].mean(), abs=0.5)


@pytest.mark.parametrize("gaps", [False, True])
def test_infinities_stay_and_spoil_nothing(gaps):
    column = COUNTS.astype(float).mask(GAPS & gaps)
    column[:4] = [np.inf, np.inf, -np.inf, -np.inf]
    twins = adapter().set_params(graph="A -> X -> Y").fit_transform(table_of(column).assign(Y=COUNTS))
    assert twins["X"][:4].equals(column[:4])
    assert twins["X"][5::2].mean() == pytest.approx(column[4::2].mean(), abs=1)
    assert twins["Y"].between(0, 70).all()


def test_huge_new_values_stay_finite():
    model = adapter().fit(table_of(COUNTS / 100))
    twins = model.transform(pd.DataFrame({"id": [0, 1], "A": 1, "X": [1e308, -1e308]}))
    assert cells(twins) == [1e308, -1e308]


def test_unseen_levels_are_kept_with_one_warning(as_frame):
    model = adapter().set_params(graph="A -> {X W Y}; X -> Y")
    table = table_of(words(COUNTS).mask(GAPS)).assign(W=words(COUNTS[::-1]).to_numpy(), Y=COUNTS)
    model.fit(table)
    with pytest.warns(FairtwinWarning, match="600 in 'W', 600 in 'X'") as caught:
        twins = model.transform(as_frame(table.assign(X="new", W="newer")))
    assert (len(caught), set(cells(twins))) == (1, {"new"})
    assert np.isfinite(np.asarray(twins["Y"])).all()
    with pytest.warns(FairtwinWarning, match="1 in 'X'"):
        assert model.transform_record({"id": 1, "A": 1, "X": "new", "W": "a", "Y": 20})["X"] == "new"


@pytest.mark.parametrize("missing", ["adapt", "keep"])
@pytest.mark.parametrize(
    ("plain", "coded", "code"),
    [
        (COUNTS, COUNTS.mask(GAPS, -99), -99),
        (COUNTS, COUNTS.mask(GAPS, -99), "-99"),
        (COUNTS, COUNTS.astype(str).mask(GAPS, "?"), "?"),
        (COUNTS, COUNTS.astype(object).mask(GAPS, "?"), "?"),
        (words(COUNTS), words(COUNTS).mask(GAPS, "?"), "?"),
        (days(COUNTS), days(COUNTS).mask(GAPS, pd.Timestamp("1900-01-01")), dt.date(1900, 1, 1)),
    ],
)
def test_a_missing_code_gives_the_twins_of_an_empty_cell(plain, coded, code, missing):
    expected = (
        adapter(missing=missing).fit(table_of(plain.mask(GAPS))).transform(table_of(plain.mask(GAPS)), to=1)
    )
    model = adapter(missing=missing, missing_codes=[code]).fit(table_of(coded))
    twins = model.transform(table_of(coded), to=1)
    assert twins["X"].dtype == coded.dtype
    present = expected["X"].notna()
    assert twins["X"][present].astype(plain.dtype).equals(expected["X"][present].astype(plain.dtype))
    assert set(twins["X"][~present].dropna()) == {coded[0]}
    records = table_of(coded)[:100].to_dict("records")
    assert [model.transform_record(record, to=1)["X"] for record in records] == cells(twins)[:100]


def test_columns_outside_the_graph_may_hold_anything():
    table = table_of(COUNTS).assign(lists=[[1, "a"]] * ROWS, mixed=[1, "a"] * (ROWS // 2))
    table[7], table.attrs["source"] = 1j, "payroll"
    twins = adapter().fit_transform(table)
    assert_frame_equal(twins.iloc[:, 3:], table.iloc[:, 3:])
    assert twins.attrs == table.attrs


@pytest.mark.parametrize(
    ("at_fit", "later", "message"),
    [
        (days(COUNTS), 5, "held dates or times at fit"),
        (days(COUNTS), "2020-03-01", "held dates or times at fit"),
        (COUNTS, DAY, "held numbers at fit"),
        (COUNTS, "1,200", "holds numbers, but also '1,200'"),
        (COUNTS, b"12", "bytes|binary"),
        (COUNTS, 10**400, "cannot be read|too large"),
    ],
    ids=range(6),
)
def test_a_column_that_changed_its_nature_is_refused(at_fit, later, message):
    model, record = adapter().fit(table_of(at_fit)), {"id": 1, "A": 1, "X": later}
    with pytest.raises(FairtwinError, match=message):
        model.transform(pd.DataFrame([record], dtype=object))
    with pytest.raises(FairtwinError, match=message):
        model.transform_record(record)
