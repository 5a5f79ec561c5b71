"""`adapt`, `apply` and `plan` give the library's results, and leave only whole files."""

import errno
import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fairtwin import FairAdapter, FairtwinWarning, load
from fairtwin._cli.commands import adapt as twins
from fairtwin._files import delimited, source
from fairtwin.datasets import make_hiring

ADAPT = "adapt --options pay.toml"
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}


def assert_same(found, expected):
    assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("id_column", ["id", None])
def test_every_format_gives_the_librarys_twins(run, id_column):
    data = make_hiring(300)
    table = data.table.astype({"education": str})
    table.loc[::17, ["test_score", "field"]] = None
    table.to_csv("in.csv", index=False)
    table.to_parquet("in.parquet")
    table.to_excel("in.xlsx", index=False)
    Path("g.dag").write_text(str(data.graph))
    expected = data.adapter(random_state=7, id_column=id_column).fit_transform(table)
    roles = "--graph g.dag --protected sex --baseline Male --outcome hired --seed 7"
    for given, written in [
        *zip(READERS, READERS, strict=True),
        ("csv", "xlsx"),
        ("xlsx", "parquet"),
        ("parquet", "csv"),
    ]:
        run(f"adapt in.{given} {roles} --out out.{written}" + " --id-column id" * bool(id_column))
        assert_same(READERS[written](f"out.{written}"), expected)


def test_the_summary_gives_the_gaps_and_names_columns_outside_the_graph(run, pay):
    pay.table.assign(club="golf").to_csv("pay.csv", index=False)
    result = run(f"{ADAPT} --out twins.csv")
    means = pay.table.groupby("sex")["salary"].mean()
    assert f"{means['Male'] - means['Female']:,.0f}" in result.out
    assert "revealing the group: 'club'." in result.out
    assert "Adapting" in result.err
    assert "Adapting" not in result.out


@pytest.mark.filterwarnings("ignore:Small groups")
def test_every_option_reaches_the_adapter(run, pay):
    table = pay.table.assign(
        union=np.arange(400) % 2, w=1 + np.arange(400) % 3, months=12 * pay.table["tenure"]
    )
    table.loc[:9, "age"] = 999
    table.to_csv("pay.csv", index=False)
    run(
        "adapt pay.csv --tiers sex,union,age --tiers tenure,grade --tiers months --tiers salary "
        "--protected sex --baseline Male --protected union --baseline 1 --outcome salary "
        "--resolving 'sex -> grade' --sample-weight w "
        "--missing keep --missing-codes age=999 --derived 'months=12 * tenure' --orderings 'tenure <= age' "
        "--unknown-groups pass --learner linear --learner salary=forest --siblings independent --n-jobs 1 "
        "--nominal-order fixed --seed 3 --out twins.csv --save a.fairtwin"
    )
    expected = FairAdapter(
        load("a.fairtwin").graph_,
        protected=["sex", "union"],
        baseline=("Male", 1),
        outcome="salary",
        resolving=["sex -> grade"],
        missing="keep",
        missing_codes={"age": [999]},
        derived={"months": "12 * tenure"},
        orderings=["tenure <= age"],
        unknown_groups="pass",
        learner={"tenure": "linear", "grade": "linear", "salary": "forest"},
        siblings="independent",
        nominal_order="fixed",
        random_state=3,
    ).fit_transform(table, sample_weight="w")
    assert_same(pd.read_csv("twins.csv"), expected)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("levels", "typed"), [((0, 1), "0"), ((True, False), "true"), ((0.0, 1.0), "0")])
def test_a_typed_level_matches_its_column(run, pay, levels, typed, suffix):
    table = pay.table.assign(sex=pay.table["sex"].map({"Male": levels[0], "Female": levels[1]}))
    getattr(table, f"to_{suffix}")(f"coded.{suffix}", index=False)
    run(f"{ADAPT} coded.{suffix} --baseline {typed} --out twins.csv")
    assert set(pd.read_csv("twins.csv")["sex"]) == {levels[0]}


def test_apply_gives_the_saved_adapters_twins_with_or_without_the_outcome(run, pay):
    run(f"{ADAPT} --save pay.fairtwin")
    new = pay.table.drop(columns="salary")[::-1].reset_index(drop=True)
    new.to_csv("new.csv", index=False)
    run("apply pay.fairtwin new.csv --to Female --out twins.csv")
    assert_same(pd.read_csv("twins.csv"), load("pay.fairtwin").transform(new, to="Female"))
    new[:0].to_csv("none.csv", index=False)
    assert run("apply pay.fairtwin none.csv --out -").out == Path("none.csv").read_text()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_persons_twin_does_not_depend_on_what_the_other_rows_look_like(run, pay, suffix):
    table = pay.table.assign(grade=pay.table["grade"].map({"Junior": "1", "Associate": "2"}).fillna("X"))
    table = table.assign(
        id=[*table["id"][:-1], "temp"], tenure=table["tenure"].round() + (table.index > 200) / 3
    )
    table.to_csv("pay.csv", index=False)
    run(f"{ADAPT} --kinds grade=1,2,X --save pay.fairtwin")
    run("apply pay.fairtwin pay.csv --out all.csv")
    plain = (table["grade"] != "X") & (table.index <= 200)
    few = table[plain].astype({"id": int, "grade": int, "tenure": int})
    getattr(few, f"to_{suffix}")(f"few.{suffix}", index=False)
    run(f"apply pay.fairtwin few.{suffix} --out twins.csv")
    found, expected = (
        pd.read_csv(name, dtype={"id": str, "grade": str}) for name in ("twins.csv", "all.csv")
    )
    assert_same(found, expected[plain].reset_index(drop=True))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_streamed_table_gets_the_twins_of_transform(run, pay, monkeypatch, suffix):
    monkeypatch.setattr(twins, "WHOLE_ROWS", 100)
    monkeypatch.setattr(twins, "SUMMARY_ROWS", 200)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(source, "CHUNK_ROWS", 50)
    Path("parts").mkdir()
    for start in range(0, 400, 80):
        pay.table[start : start + 80].to_parquet(f"parts/part.{start}.parquet", index=False)
    result = run(
        f"{ADAPT} {'pay.csv' if suffix == 'csv' else 'parts'} --out twins.{suffix} --save a.fairtwin"
    )
    assert_same(READERS[suffix](f"twins.{suffix}"), load("a.fairtwin").transform(pay.table))
    assert "from a sample" in result.out


def test_a_pipe_carries_only_the_table(run, pay, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("pay.csv").read_bytes())))
    result = run(f"{ADAPT} - --out -")
    assert_same(pd.read_csv(io.StringIO(result.out)), pay.adapter().fit_transform(pay.table))
    assert "gap_before" in result.err


def test_plan_prints_the_plan_and_writes_nothing(run, pay):
    before = set(os.listdir())
    assert run("plan --options pay.toml").out.strip() == str(pay.adapter().fit(pay.table).plan_).strip()
    assert set(os.listdir()) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--out FILE"),
        ("--out pay.csv", "overwrite the input pay.csv"),
        ("--out link.csv", "overwrite the input pay.csv"),
        ("--out t.csv --save pay.dag", "overwrite the input pay.dag"),
        ("--out t.csv --save pay.toml", "overwrite the input pay.toml"),
        ("--out t.csv --save ./t.csv", "both name"),
        ("--out none/t.csv", "no folder none"),
        ("--out t.json", "which format"),
        ("--out .", "is a folder"),
        ("--out t.csv --protected Sx", "Did you mean 'sex'?"),
        ("--out t.csv --resolving Grade", "Did you mean 'grade'?"),
        ("--out t.csv --baseline Male --baseline White", "one --baseline for each"),
    ],
)
def test_mistakes_are_refused_before_the_table_is_adapted(run, pay, flags, message):
    os.link("pay.csv", "link.csv")
    err = run(f"{ADAPT} {flags}", status=2).err
    assert message in err
    assert "Adapting" not in err


def full_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("mishap", "status"),
    [
        (full_disk, 2),
        (lambda: signal.raise_signal(signal.SIGINT), 130),
        (lambda: signal.raise_signal(signal.SIGTERM), 143),
        (lambda: signal.raise_signal(signal.SIGHUP), 129),
    ],
)
def test_a_mishap_while_writing_leaves_the_folder_as_it_was(run, pay, monkeypatch, mishap, status):
    Path("twins.csv").write_text("earlier")
    before, lines = set(os.listdir()), delimited._lines
    monkeypatch.setattr(
        delimited, "_lines", lambda table, *rest: lines(table, *rest) if len(table) == 1 else mishap()
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs ignore it.
    hangup = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    try:
        told = run(f"{ADAPT} --out twins.csv --save a.fairtwin", status=status).err
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.signal(signal.SIGHUP, hangup)
    assert set(os.listdir()) == before
    assert Path("twins.csv").read_text() == "earlier"
    assert ("Writing twins.csv failed" in told) == (mishap is full_disk)


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("bank", "--tiers marital,age --tiers job,balance --tiers y --protected marital --baseline married"),
        ("salaries", "--tiers sex --tiers rank,yrs.service --tiers salary --protected sex --baseline Male"),
        (
            "acs12",
            "--tiers gender,age --tiers edu,hrs_work --tiers income --protected gender --baseline male",
        ),
    ],
)
def test_public_tables_run_as_they_are(run, shared_data, name, roles):
    run(f"adapt {shared_data / name}.csv {roles} --out twins.csv")
    *_, protected, _, baseline = roles.split()
    before, after = (
        pd.read_csv(path, sep=";" if name == "bank" else ",", dtype=str)
        for path in (shared_data / f"{name}.csv", "twins.csv")
    )
    kept = before[protected] == baseline
    assert_frame_equal(after[kept], before[kept])
    assert set(after[protected]) == {baseline}


def test_a_derived_column_outside_the_graph_is_recomputed(run, pay):
    pay.table.assign(**{"In Months": 12 * pay.table["tenure"]}).to_csv("pay.csv", index=False)
    result = run(
        f"{ADAPT} --derived 'in months=12 * tenure' --missing-codes ? --out twins.csv --save a.fairtwin"
    )
    run("apply a.fairtwin pay.csv --out again.csv")
    for found in map(pd.read_csv, ("twins.csv", "again.csv")):
        assert (found["tenure"] != pay.table["tenure"]).any()
        np.testing.assert_allclose(found["In Months"], 12 * found["tenure"])
    assert "Outside the graph" not in result.out


def test_late_chunks_can_widen_a_column_warn_once_or_fail(run, pay, monkeypatch):
    run(f"{ADAPT} --save a.fairtwin")
    monkeypatch.setattr(twins, "WHOLE_ROWS", 100)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(source, "CHUNK_ROWS", 50)
    new = pay.table.sort_values("sex", ascending=False, ignore_index=True).astype({"tenure": int})
    new.loc[::9, "department"] = "Legal"
    new.to_csv("new.csv", index=False)
    assert run("apply a.fairtwin new.csv --out twins.parquet").err.count("not seen at fit") == 1
    with pytest.warns(FairtwinWarning, match="not seen at fit"):
        assert_same(pd.read_parquet("twins.parquet"), load("a.fairtwin").transform(new))
    new.loc[399, "sex"] = "Other"
    new.to_csv("new.csv", index=False)
    assert (
        "data row 400 (row 401 of the file): 1 row has"
        in run("apply a.fairtwin new.csv --out failed.csv", status=2).err
    )
    assert [name for name in os.listdir() if name.startswith((".", "failed"))] == []


def test_a_mistyped_target_is_refused_before_the_fit(run, pay, no_fitting):
    assert "Did you mean 'Female'?" in run("adapt --options pay.toml --to Femail --out t.csv", status=2).err


@pytest.mark.parametrize("levels", [("m", "f"), (1, 2), (1.5, 2.0), (True, False)])
@pytest.mark.parametrize("dtype", [None, "category"])
def test_a_target_is_found_whatever_its_type(run, pay, levels, dtype):
    sex = pay.table["sex"].map(dict(zip(("Male", "Female"), levels, strict=True)))
    pay.table.assign(sex=sex.astype(dtype or sex.dtype)).to_parquet("pay.parquet")
    run(f"adapt pay.parquet --options pay.toml --baseline {levels[0]} --to {levels[1]} --out t.parquet")
    assert set(pd.read_parquet("t.parquet")["sex"]) == {levels[1]}


def test_naming_the_baseline_as_the_target_changes_nothing(run, pay):
    run(f"{ADAPT} --out plain.csv")
    run(f"{ADAPT} --out named.csv --to Male")
    assert Path("named.csv").read_bytes() == Path("plain.csv").read_bytes()


def test_a_gap_in_dates_is_given_in_days_and_a_saved_adapter_reads_them_alike(run):
    row = pd.RangeIndex(600)
    days = pd.Timestamp("2019-01-01") + pd.to_timedelta(row // 2 + 100 * (row % 2), "D")
    pd.DataFrame({"sex": ["F", "M"] * 300, "hired": days.strftime("%Y%m%d")}).to_csv("t.csv", index=False)
    shown = run("adapt t.csv --graph 'sex -> hired' --protected sex --baseline M --save a --out o.csv").out
    assert re.search(r"hired .* mean, in days +100.000", shown)
    Path("one.csv").write_text("sex,hired\nF,20190601\n")
    twin = pd.Timestamp(run("apply a one.csv --out -").out.split(",")[-1].strip())
    assert (twin - pd.Timestamp("2019-06-01")).days == pytest.approx(100, abs=10)


def test_a_long_fit_names_each_variable(run, pay, monkeypatch):
    monkeypatch.setattr("fairtwin._cli.console.SECONDS_BETWEEN_STEPS", -1)
    steps = re.findall(r"fitting '(\w+)', variable \d of 4", run(f"{ADAPT} --out twins.csv").err)
    assert sorted(steps) == ["department", "grade", "salary", "tenure"]


def test_making_twins_imports_only_what_it_needs(run, pay):
    run(f"{ADAPT} --save a.fairtwin --out twins.csv")  # Any compiling happens here.
    commands = [
        f"{ADAPT} --save b.fairtwin --out twins.csv".split(),
        ["apply", "a.fairtwin", "pay.csv", "--out", "t.csv"],
    ]
    script = f"import sys; from fairtwin._cli import main; print(*map(main, {commands}), *sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    first, second, *modules = shown.splitlines()[-1].split()
    assert (first, second) == ("0", "0")
    assert set(modules).isdisjoint(["sklearn", "scipy.stats", "networkx", "matplotlib", "jinja2", "openpyxl"])
