"""The promises of docs/guarantees.md."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from fairtwin import FairtwinError, FairtwinWarning

SOME_ROWS = st.lists(st.integers(0, 1499), max_size=30, unique=True)
ADAPTED = ["years", "grade", "job", "remote", "hours", "bonus", "pay"]
few = settings(max_examples=15)


def types_of(frame):
    return frame.dtypes.to_dict() if isinstance(frame, pd.DataFrame) else frame.schema


@few
@given(SOME_ROWS, st.permutations(range(12)))
def test_the_same_table_comes_back(fitted, new, as_frame, as_records, rows, columns):
    table = as_frame(new.iloc[rows, columns])
    before = copy.deepcopy(as_records(table))
    twins = fitted.transform(table)
    assert type(twins) is type(table)
    assert types_of(twins) == types_of(table)
    assert [list(row) for row in as_records(twins)] == [list(row) for row in before]
    assert [row["note"] for row in as_records(twins)] == [row["note"] for row in before]
    assert as_records(table) == before


def test_training_leaves_its_table_alone_and_returns_the_same_types(
    staff_adapter, train, as_frame, as_records
):
    table = as_frame(train.copy())
    twins = staff_adapter().fit_transform(table)
    assert types_of(twins) == types_of(table)
    assert as_records(table) == as_records(train)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["x"] * 50, name="same"),
        pd.RangeIndex(100, 0, -2),
        pd.MultiIndex.from_product([range(5), range(10)]),
    ],
)
def test_any_index_is_kept_and_never_aligns_rows(fitted, new, index):
    twins = fitted.transform(new[:50].set_axis(index))
    assert_frame_equal(twins, fitted.transform(new[:50]).set_axis(index))


def test_changing_the_twins_leaves_the_input_alone(fitted, new):
    table = new[:20].copy()
    twins = fitted.transform(table)
    twins.loc[:, "age"] = np.int16(0)
    assert_frame_equal(table, new[:20])


def test_only_what_should_move_moves(staff_adapter, train, as_frame, as_records):
    adapter = staff_adapter(resolving=["grade"])
    before = pd.DataFrame(as_records(train))
    for twins in (adapter.fit_transform(as_frame(train)), adapter.transform(as_frame(train))):
        after = pd.DataFrame(as_records(twins))
        kept = ["id", "age", "region", "grade", "note"]
        assert (after["sex"] == "M").all()
        assert_frame_equal(after[kept], before[kept], check_exact=True)
        assert_frame_equal(after[train["sex"] == "M"], before[train["sex"] == "M"], check_exact=True)
        assert not any(after[name].equals(before[name]) for name in ADAPTED if name != "grade")


def test_adapting_twice_equals_adapting_once(fitted, new):
    twins = fitted.transform(new)
    assert_frame_equal(fitted.transform(twins), twins, check_exact=True)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(20, 300), st.floats(-3, 3), st.sampled_from([0, 1]))
@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
def test_twins_are_possible_values(adapter, seed, rows, effect, to):
    rng = np.random.default_rng(seed)
    group = np.arange(rows) % 2

    def score():
        return effect * group + rng.normal(size=rows)

    table = pd.DataFrame(
        {
            "A": group,
            "count": rng.poisson(np.exp(score() / 2)).astype(float),
            "positive": np.exp(2 * score()),
            "share": np.r_[1 / (1 + np.exp(-3 - score()[1:])), 0.999],
            "debt": np.minimum(score(), 0).round(2),
            "stars": np.array([1, 2, 5, 10])[np.digitize(score(), [-1, 0, 1])],
            "level": np.array(list("xyz"))[np.digitize(score(), [-1, 1])],
        }
    )
    model = adapter("A -> {count positive share debt stars level}; count -> debt", kinds={"stars": "ordered"})
    for twins in (model.fit_transform(table), model.transform(table, to=to)):
        assert twins.notna().all().all()
        assert (twins["count"] % 1 == 0).all()
        assert not np.signbit(twins["count"]).any()
        assert (twins["positive"] > 0).all()
        assert twins["share"].between(0, 1).all()
        assert (twins["debt"] <= 0).all()
        assert (twins["debt"] == twins["debt"].round(2)).all()
        assert all(set(twins[name]) <= set(table[name]) for name in ("stars", "level"))


@few
@given(st.integers(0, 1499), st.sampled_from(["F", "X"]))
def test_order_is_kept_within_and_beyond_the_training_range(
    fitted_with_id, new, as_frame, as_records, row, sex
):
    people = new.iloc[[row] * 60].assign(sex=sex)
    ladders = {
        "years": people.assign(years=np.arange(60), id=np.arange(60)),  # No parent of years moves.
        "pay": people.assign(pay=np.geomspace(100, 1e6, 60)),  # One id gives them the same adapted parents.
    }
    for name, table in ladders.items():
        twins = [twin[name] for twin in as_records(fitted_with_id.transform(as_frame(table)))]
        assert twins == sorted(twins)


@few
@given(SOME_ROWS)
def test_one_person_has_one_twin_in_any_batch_and_library(
    fitted, fitted_with_id, new, as_frame, as_records, rows
):
    for adapter in (fitted, fitted_with_id):
        whole = adapter.transform(new)
        assert as_records(adapter.transform(as_frame(new.iloc[rows]))) == as_records(whole.iloc[rows])


def test_fitting_does_not_depend_on_the_library(staff_adapter, fitted, train, new, as_frame):
    assert_frame_equal(
        staff_adapter().fit(as_frame(train)).transform(new), fitted.transform(new), check_exact=True
    )


def test_twins_do_not_depend_on_the_threads(staff_adapter, train, new):
    one, three = staff_adapter(n_jobs=1), staff_adapter(n_jobs=3)
    assert_frame_equal(one.fit_transform(train), three.fit_transform(train), check_exact=True)
    many = pd.concat([new] * 40)
    assert_frame_equal(one.transform(many), three.transform(many), check_exact=True)


def test_twins_do_not_depend_on_the_process(staff_adapter, train, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    script = "import pickle, sys; adapter, table = pickle.load(sys.stdin.buffer); "
    script += "pickle.dump(adapter.fit_transform(table), sys.stdout.buffer)"
    adapter = staff_adapter()
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps((adapter, train)), capture_output=True, check=True
    )
    assert_frame_equal(pickle.loads(done.stdout), adapter.fit_transform(train), check_exact=True)


@pytest.mark.parametrize("kind", [float, "Int64", str, "category"])
def test_an_id_counts_by_its_value_and_not_its_type(fitted_with_id, new, kind):
    twins = fitted_with_id.transform(new.astype({"id": kind, "years": float, "age": float}))
    assert_frame_equal(twins[ADAPTED], fitted_with_id.transform(new)[ADAPTED], check_dtype=False)


def test_without_an_id_12_equals_12_point_0(fitted, new):
    twins = fitted.transform(new.astype({"years": float, "age": float}))
    assert_frame_equal(twins, fitted.transform(new), check_dtype=False, check_exact=True)


def test_the_id_the_seed_and_the_draw_number_each_change_the_draws(staff_adapter, fitted_with_id, train, new):
    first = fitted_with_id.transform(new)["remote"]
    reseeded = staff_adapter(id_column="id", random_state=1).fit(train)
    for other in (
        fitted_with_id.transform(new.assign(id=new["id"] + 5000)),
        fitted_with_id.transform(new, draw=1),
        reseeded.transform(new),
    ):
        # About 3 in 10 rows are remote and outside the baseline, and about half of those switch.
        assert 0.1 < (other["remote"] != first).mean() < 0.2


def test_an_id_that_identifies_nobody_gets_a_warning(staff_adapter, train):
    with pytest.warns(FairtwinWarning, match="'id' has only 3 different values in 3,000 rows"):
        staff_adapter(id_column="id").fit(train.assign(id=train["region"]))


def test_identical_rows_draw_independently_for_each_variable(adapter):
    cells = [(0, x, y) for x in (0, 1) for y in (0, 1)] * 500 + [(1, 0, 0)] * 2000
    twins = adapter("A -> {X Y}", siblings="independent").fit_transform(
        pd.DataFrame(cells, columns=list("AXY"))
    )
    assert twins[2000:].value_counts(normalize=True).tolist() == pytest.approx([0.25] * 4, abs=0.03)


@few
@given(SOME_ROWS, st.sampled_from(["dropped", "missing", "reversed"]))
def test_features_never_depend_on_the_outcome(fitted, new, as_frame, as_records, rows, change):
    table = new.iloc[rows]
    changed = table.assign(pay=table["pay"].to_numpy()[::-1] if change == "reversed" else np.nan)
    changed = changed.drop(columns="pay") if change == "dropped" else changed
    twins = [row | {"pay": 0} for row in as_records(fitted.transform(as_frame(changed)))]
    assert twins == as_records(fitted.transform(table).assign(pay=0))


def test_training_features_never_depend_on_the_outcome(staff_adapter, train):
    twins = staff_adapter().fit_transform(train).drop(columns="pay")
    with_other_labels = staff_adapter().fit_transform(
        train.drop(columns="pay"), train["pay"].to_numpy()[::-1]
    )
    assert_frame_equal(with_other_labels, twins, check_exact=True)


def test_the_outcome_must_be_given_at_fit(staff_adapter, train):
    with pytest.raises(FairtwinError, match="'pay' is not a column of the table, and no y"):
        staff_adapter().fit(train.drop(columns="pay"))


def test_another_learner_ranks_training_rows_out_of_sample(adapter, rng):
    """A plain forest learns each row's noise, so in sample it ranks rows near the middle."""
    table = pd.DataFrame(rng.normal(size=(1000, 4)), columns=list("BCDX")).assign(A=np.arange(1000) % 2)
    model = adapter("{A B C D} -> X", learner="forest")
    held_out, in_sample = model.fit_transform(table)["X"][1::2], model.transform(table)["X"][1::2]
    assert held_out.std() == pytest.approx(table["X"][::2].std(), rel=0.08)
    assert in_sample.std() < 0.98 * held_out.std()


def test_fit_transform_leaves_the_same_model_as_fit(staff_adapter, fitted, train, new):
    adapter = staff_adapter()
    assert adapter.fit_transform(train).equals(adapter.transform(train))
    assert_frame_equal(adapter.transform(new), fitted.transform(new), check_exact=True)
