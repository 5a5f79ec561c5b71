"""A file on the command line and the same table as a frame get the same kinds."""

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter, FairtwinWarning, load

ROW = np.arange(240)
TABLE = pd.DataFrame(
    {
        "sex": np.where(ROW % 2, "F", "M"),
        "whole": ROW % 17,
        "whole_floats": np.where(ROW % 9, ROW % 7, np.nan),
        "fraction": ROW % 13 / 4,
        "flag": ROW % 3 // 2,
        "truth": ROW % 5 == 0,
        "word": np.array(["a", "b", "c"])[ROW % 3],
        "zip": np.array(["02134", "10001", "00501"])[ROW % 3],
        "coded": np.where(ROW % 11, (ROW % 23).astype(str), "?"),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(ROW % 19, "D"),
        "area": ROW % 5,
    }
)
ROLES = "--protected sex --baseline M --save a.fairtwin"


def fitted(table, **options):
    graph = f"sex; {' -> sex; '.join(table.columns[1:])} -> sex"
    return FairAdapter(graph, protected="sex", baseline="M", **options).fit(table)


@pytest.mark.parametrize("writer", ["csv", "parquet", "excel"])
def test_a_file_and_a_frame_get_the_same_kinds(run, writer):
    name = f"t.{writer.replace('excel', 'xlsx')}"
    getattr(TABLE, f"to_{writer}")(name, index=False)
    adapter = fitted(TABLE, missing_codes=["?"], kinds={"area": "nominal"})
    run(f"adapt {name} --graph '{adapter.graph}' {ROLES} --missing-codes ? --kinds area=nominal")
    found = load("a.fairtwin").plan_
    assert (found.kinds, found.levels) == (adapter.plan_.kinds, adapter.plan_.levels)
    assert [found.kinds[name] for name in ("whole_floats", "zip", "coded")] == ["count", "nominal", "count"]


@pytest.mark.parametrize("cells", [["1", "2", "3+"], ["Sales", "Sales.", "Lab"]])
def test_what_stops_a_file_is_never_silent_in_a_frame(run, cells):
    table = TABLE[["sex"]].assign(x=np.array(cells)[ROW % 3])
    table.to_csv("t.csv", index=False)
    assert "'x'" in run(f"adapt t.csv --graph 'x -> sex' {ROLES}", status=2).err
    with pytest.warns(FairtwinWarning, match="'x'"):
        fitted(table)


@pytest.mark.parametrize(
    "command",
    ["audit --tiers sex --tiers grade --tiers salary --outcome salary", "pay --pay salary --category grade"],
)
def test_spacing_makes_no_other_level_and_case_is_asked_about(run, pay, command):
    def figures(spelling, status=0):
        grades = pay.table["grade"].astype(str).replace("Senior", "Senior staff")
        grades[(grades == "Senior staff") & (grades.index % 3 == 0)] = spelling
        pay.table.assign(grade=grades).to_csv("pay.csv", index=False)
        return run(f"{command.replace(' ', ' pay.csv ', 1)} --protected sex --baseline Male", status)

    assert figures("Senior  staff").out == figures("Senior staff").out
    assert "'senior staff'" in figures("senior staff", status=2).err
