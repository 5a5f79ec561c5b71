"""Single records, streams, and tables too large to fit on whole."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from fairtwin import FairtwinError
from fairtwin._adaptation import draws, sampling, training
from fairtwin._table.cells import as_cells


@pytest.mark.parametrize("to", [None, "X"])
def test_a_record_gets_the_twin_that_a_table_gets(fitted, fitted_with_id, new, as_records, to):
    records = as_records(new[:300])
    for adapter in (fitted, fitted_with_id):
        twins = [adapter.transform_record(record, to=to) for record in records]
        expected = as_records(adapter.transform(new[:300], to=to))
        assert twins == expected
        assert [list(map(type, twin.values())) for twin in twins] == [
            list(map(type, row.values())) for row in expected
        ]
    assert records == as_records(new[:300])


def test_a_record_may_be_a_rows_numpy_cells_and_lack_the_outcome(fitted, new, as_records):
    table = new[:100].drop(columns="pay")
    for row, expected in enumerate(as_records(fitted.transform(table))):
        twin = fitted.transform_record({name: table[name][row] for name in table})
        assert {name: None if pd.isna(cell) else cell for name, cell in twin.items()} == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.pop("age"), "'age' is in the graph but not in the data"),
        (lambda record: record.pop("id"), "id column 'id' is not in the data"),
        (lambda record: record.update(id=None), "missing cells"),
        (lambda record: record.update(id=[1]), "Column 'id' has type list"),
        (lambda record: record.update(job=["lab"]), "cannot hold a list"),
    ],
)
def test_a_bad_record_is_explained(fitted_with_id, new, as_records, change, message):
    change(record := as_records(new[:1])[0])
    with pytest.raises(FairtwinError, match=message):
        fitted_with_id.transform_record(record)


def test_records_are_served_from_many_threads(staff_adapter, fitted, train, new, as_records):
    adapter, jobs = staff_adapter().fit(train), [(row, to) for row in as_records(new[:200]) for to in "MFX"]
    with ThreadPoolExecutor(8) as pool:
        twins = list(pool.map(lambda job: adapter.transform_record(job[0], to=job[1]), jobs))
    assert twins == [fitted.transform_record(record, to=to) for record, to in jobs]


def test_a_record_builds_no_frame(fitted_with_id, new, as_records, monkeypatch):
    records, expected = as_records(new[:50]), as_records(fitted_with_id.transform(new[:50]))
    for owner, name in ((pd.DataFrame, "__init__"), (pd.Series, "__init__"), (pa, "array"), (pa, "table")):
        monkeypatch.setattr(owner, name, None)
    assert [fitted_with_id.transform_record(record) for record in records] == expected


@given(
    st.integers(-(2**63), 2**63 - 1)
    | st.text(max_size=30)
    | st.floats(-1e15, 1e15)
    | st.dates()
    | st.booleans()
)
def test_an_id_has_one_key_alone_and_in_a_column(cell):
    in_column = draws.id_keys(as_cells([cell, cell], "id")[1:], "id")
    assert draws.id_key(cell, "id") == in_column
    if type(cell) is int:
        assert draws.id_key(str(cell), "id") == in_column


def test_ids_that_look_alike_have_different_keys():
    ids = ["7", "07", "7.0", "-7", "", "0", "-0", " 7", 7.5, 2**53, 2**53 + 1]
    assert len({int(draws.id_key(cell, "id")[0]) for cell in ids}) == len(ids)


@given(st.lists(st.integers(0, 5)))
def test_occurrences_count_the_equal_keys_before(keys):
    assert draws.occurrences(np.array(keys, np.uint64)).tolist() == [
        keys[:at].count(key) for at, key in enumerate(keys)
    ]


def batches(table, size):
    return (table[start : start + size] for start in range(0, len(table), size))


@pytest.mark.parametrize("size", [97, 1000])
def test_a_stream_gets_the_twins_of_the_whole_table(fitted, fitted_with_id, new, size):
    table = pd.concat([new[:500]] * 3)
    for adapter in (fitted, fitted_with_id):
        streamed = pd.concat(adapter.transform_batches(batches(table, size), to="F"))
        assert_frame_equal(streamed, adapter.transform(table, to="F"), check_exact=True)


@pytest.mark.parametrize("size", [1, 3, 100])
def test_identical_rows_split_fairly_once_a_streams_tally_is_full(adapter, monkeypatch, size):
    monkeypatch.setattr(draws, "STREAM_ROWS", 1)
    model = adapter("A -> X").fit(pd.DataFrame({"A": [0, 0, 1, 1] * 500, "X": [0, 1, 0, 0] * 500}))
    table = pa.table({"A": [0] + [1] * 900, "X": [0] * 901})
    twins = pa.concat_tables(model.transform_batches(batches(table, size)))
    assert twins["X"].to_numpy().mean() == pytest.approx(0.5, abs=0.05)  # Three standard errors.


def test_a_short_stream_fits_as_its_table_does(staff_adapter, train, new, as_frame):
    table = train.assign(weight=1 + train.index % 3)
    streamed = staff_adapter().fit_batches(batches(as_frame(table), 700), sample_weight="weight")
    assert streamed.transform(new).equals(staff_adapter().fit(table, sample_weight="weight").transform(new))


def test_batches_may_differ_in_their_types_and_the_order_of_their_columns(adapter, as_frame, rng):
    first = pd.DataFrame({"A": np.arange(400) % 2, "X": rng.poisson(9, 400)})
    second = first.assign(X=first["X"] + 0.5)[["X", "A"]]
    model = adapter("A -> X").fit_batches([as_frame(first), as_frame(second)])
    assert (model.group_sizes_, model.plan_.kinds["X"]) == ({0: 400, 1: 400}, "continuous")
    with pytest.raises(FairtwinError, match="batches differ in their columns"):
        model.fit_batches([as_frame(first), as_frame(second[["A"]])])
    with pytest.raises(FairtwinError, match="no batches"):
        model.fit_batches([])


@given(st.lists(st.integers(0, 50), min_size=1, max_size=6), st.integers(6, 200))
def test_the_cap_is_the_largest_that_fits(sizes, total):
    fitting = [cap for cap in range(max(sizes) + 1) if np.minimum(sizes, cap).sum() <= total]
    assert sampling.group_cap(np.array(sizes), total) == max(fitting)


@pytest.fixture
def lopsided(monkeypatch, rng):
    """A table past the size for fitting, sorted by its variable, with one small group."""
    for module in (sampling, training):
        monkeypatch.setattr(module, "FIT_ROWS", 4000)
    group, noise = rng.permutation(np.repeat([0, 1, 2], [20000, 10000, 300])), rng.normal(size=30300)
    return pd.DataFrame({"A": group, "X": noise + group, "noise": noise}).sort_values("X")


def test_a_large_table_is_fitted_on_a_sample_that_keeps_small_groups(adapter, lopsided, monkeypatch):
    sizes, fit = [], training.fit_mechanisms

    def watched(walk, options, people, rows, *rest):
        sizes.extend(np.bincount(people.groups[rows]))
        fit(walk, options, people, rows, *rest)

    monkeypatch.setattr(training, "fit_mechanisms", watched)
    twins = adapter("A -> X").fit_transform(lopsided)
    assert sizes == [1850, 1850, 300]
    assert np.abs(twins["X"] - twins["noise"]).groupby(lopsided["A"]).mean().max() < 0.15


def test_a_long_stream_is_sampled_evenly_whatever_its_batches(adapter, lopsided):
    first, second = (adapter("A -> X").fit_batches(batches(lopsided, size)) for size in (1000, 9000))
    assert first.group_sizes_ == {0: 1850, 1: 1850, 2: 300}
    twins = first.transform(lopsided)
    assert np.abs(twins["X"] - twins["noise"]).groupby(lopsided["A"]).mean().max() < 0.15
    assert twins.equals(second.transform(lopsided))
