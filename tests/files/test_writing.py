"""Twins are merged into the cells that were read, and nothing else changes."""

import csv
import datetime as dt
import errno
import io
import lzma
import tempfile
import zipfile
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from pyarrow.csv import read_csv

from fairtwin import FairtwinError
from fairtwin._atomic import atomic_path
from fairtwin._files.outputs import write_twins
from fairtwin._files.results import write_frame
from fairtwin._files.source import Layout
from fairtwin._files.table import Needs, open_table


def rewrite(path, out, needs=None, layout=None, **changed):
    """Write the table with these columns as its twins."""
    with open_table(path, layout or Layout(), Needs(used=list(changed), **needs or {})) as table:
        chunk = table.whole()
        twins = chunk.frame
        for name, values in changed.items():
            twins = twins.set_column(table.names.index(name), name, pa.array(values, table.types[name]))
        write_twins(table, [(chunk, twins)], out, out)
    return out


def test_only_changed_cells_are_spelled_anew_and_in_the_files_own_way(tmp_path):
    lines = [
        "\ufeffZip ;;PAY;remote;start;n",
        '00123;"a;b";1,50;TRUE;01.02.2020;?',
        "00456; x ;2,50;FALSE;03.04.2021;7",
    ]
    (tmp_path / "in.csv").write_bytes("\r\n".join([*lines, ""]).encode())
    out = rewrite(
        tmp_path / "in.csv",
        tmp_path / "out.csv",
        {"missing_codes": {None: ["?"]}},
        Layout(date_format="%d.%m.%Y"),
        pay=[1.5, 3.25],
        remote=[True, True],
        start=[dt.date(2020, 2, 1), dt.date(2022, 6, 5)],
        n=[None, None],
    )
    assert out.read_bytes().decode() == "\r\n".join([*lines[:2], "00456; x ;3,25;TRUE;05.06.2022;?", ""])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_spaces_do_not_show_which_levels_were_changed(tmp_path, suffix):
    (tmp_path / "in.csv").write_text("n, sex\n1,Male \n2, Male\n3, Male\n4, Female\n5, Female\n")
    out = rewrite(tmp_path / "in.csv", tmp_path / f"out.{suffix}", sex=["Male"] * 4 + ["Other"])
    found = (pq.read_table if suffix == "parquet" else read_csv)(out)
    *unchanged, changed, unseen = found[" sex"].to_pylist()
    assert (unchanged, changed in unchanged, unseen) == (["Male ", " Male", " Male"], True, "Other")


@settings(max_examples=40)
@given(st.lists(st.lists(st.text(' ,;"\n\t0.1aé=', max_size=6), min_size=2, max_size=2), max_size=5))
def test_any_text_outside_the_graph_comes_back_as_it_was(tmp_path, cells):
    rows = [["key", "a", "b", "last"], *(["k", *pair, "z"] for pair in cells)]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    (tmp_path / "in.csv").write_bytes(text.getvalue().encode())
    out = rewrite(tmp_path / "in.csv", tmp_path / "out.csv", {"labels": ["key", "last"]})
    assert list(csv.reader(io.StringIO(out.read_bytes().decode(), newline=""))) == rows


def test_typed_outputs_get_types_only_where_nothing_is_lost(tmp_path):
    (tmp_path / "in.csv").write_text(
        "zip,card,n,note,pay\n007,12345678901234567890,1,=1+1,5\n010,1,2,#N/A,6\n"
    )
    expected = [["007", "12345678901234567890", 1, "=1+1", 5], ["010", "1", 2, "#N/A", 9]]
    parquet = pq.read_table(rewrite(tmp_path / "in.csv", tmp_path / "out.parquet", pay=[5, 9]))
    assert [list(row.values()) for row in parquet.to_pylist()] == expected
    sheet = load_workbook(rewrite(tmp_path / "in.csv", tmp_path / "out.xlsx", pay=[5, 9])).active
    assert [list(row) for row in sheet.values][1:] == expected
    assert [cell.data_type for cell in sheet["D"]] == ["s"] * 3


def test_a_workbook_keeps_its_cell_types_and_number_formats(tmp_path):
    book = Workbook()
    for row in (["code", "day", "pay"], ["12", dt.datetime(2020, 1, 2), 10.5], [12, "unknown", 20.5]):
        book.active.append(row)
    book.active["C3"].number_format = "#,##0.00"
    book.save(tmp_path / "in.xlsx")
    sheet = load_workbook(rewrite(tmp_path / "in.xlsx", tmp_path / "out.xlsx", pay=[10.5, 30.5])).active
    assert list(sheet.values)[1:] == [("12", dt.datetime(2020, 1, 2), 10.5), (12, "unknown", 30.5)]
    assert sheet["C3"].number_format == "#,##0.00"


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    pq.write_table(pa.table({"pay": [1], "tags": [[1, 2]]}), tmp_path / "lists.parquet")
    with pytest.raises(FairtwinError, match=r"'tags'.*Write Parquet"):
        rewrite(tmp_path / "lists.parquet", tmp_path / "out.csv", pay=[2])
    (tmp_path / "in.csv").write_text(f"pay,note\n1,{'a' * 40_000}\n")
    with pytest.raises(FairtwinError, match="too long"):
        rewrite(tmp_path / "in.csv", tmp_path / "out.xlsx", pay=[2])


def test_a_workbook_gives_back_text_and_dates_that_it_cannot_hold_as_they_are(tmp_path):
    notes = ["a\uffffb", "a_x000D_b", "a\rb\x01", "_x005F_x000D_x005F_"]
    born = [dt.date(1850, 3, 1), dt.date(1899, 12, 31), dt.date(1900, 1, 1), dt.date(1900, 3, 1)]
    table = pa.table({"note": notes, "born": born, "pay": [1] * 4})
    pq.write_table(table, tmp_path / "in.parquet")
    out = rewrite(tmp_path / "in.parquet", tmp_path / "out.xlsx", pay=[1] * 4)
    with open_table(out, Layout(), Needs(used=table.column_names)) as again:
        assert again.whole().frame.equals(table)
    assert b"a_x005F_x000D_b" in zipfile.ZipFile(out).read("xl/worksheets/sheet1.xml")


def test_a_changed_cell_of_a_workbook_has_its_columns_type_and_format(tmp_path):
    book = Workbook()
    hours = [dt.timedelta(hours=37.5), dt.timedelta(hours=8), None]
    for row in [("pay", "hours"), *zip(["$1,200", "$900", "$40"], hours, strict=True)]:
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = "[h]:mm"
    book.save(tmp_path / "in.xlsx")
    hours[1:] = [dt.timedelta(hours=40)] * 2
    sheet = load_workbook(
        rewrite(tmp_path / "in.xlsx", tmp_path / "o.xlsx", pay=[1200, 2500, 40], hours=hours)
    ).active
    assert list(sheet.values)[1:] == list(zip(["$1,200", "$2,500", "$40"], hours, strict=True))
    assert {cell.number_format for cell in sheet["B"][1:]} == {"[h]:mm"}


def test_amounts_keep_their_unit_in_a_workbook_and_in_a_parquet_file_of_text(tmp_path):
    (tmp_path / "in.csv").write_text('pay\n"$1,200.00"\n$5.50\n')
    cell = load_workbook(rewrite(tmp_path / "in.csv", tmp_path / "o.xlsx", pay=[1200, 7])).active["A3"]
    assert (cell.value, cell.number_format) == (7, '"$"#,##0.00')
    pq.write_table(pa.table({"pay": ["$1,200", "$5", None], "day": [20190315] * 3}), tmp_path / "in.parquet")
    out = rewrite(
        tmp_path / "in.parquet", tmp_path / "o.parquet", None, Layout(date_format="%Y%m%d"),
        pay=[1200, None, 3000], day=[dt.date(2020, 1, 2)] * 3,
    )  # fmt: skip
    assert pq.read_table(out).to_pydict() == {"pay": ["$1,200", None, "$3,000"], "day": [20200102] * 3}


def test_durations_and_zoned_moments_are_written_as_such(tmp_path):
    moments = pa.array([0, 15_552_000, None], pa.timestamp("s", "America/St_Johns"))
    spans = pa.array([135_000, -90, None], pa.duration("s"))
    pq.write_table(pa.table({"at": moments, "span": spans, "pay": [1, 2, 3]}), tmp_path / "in.parquet")
    assert rewrite(tmp_path / "in.parquet", tmp_path / "out.csv", pay=[1, 2, 3]).read_text().splitlines() == [
        "at,span,pay",
        "1969-12-31 20:30:00-0330,37:30:00,1",
        "1970-06-29 21:30:00-0230,-0:01:30,2",
        ",,3",
    ]


@pytest.mark.parametrize("name", ["o.csv", "o.csv.bz2", "o.csv.xz", "o.parquet", "o.feather", "o.xlsx"])
def test_a_copy_of_a_column_gets_the_same_twins_and_other_repeats_pass_through(tmp_path, name):
    (tmp_path / "in.csv").write_text("pay,note,pay,note\n1,a,1,b\n2,c,2,d\n")
    with open_table(rewrite(tmp_path / "in.csv", tmp_path / name, pay=[1, 5]), Layout(), Needs()) as again:
        assert again.whole().frame.to_pydict() == {
            "pay": [1, 5], "note": ["a", "c"], "pay (2)": [1, 5], "note (2)": ["b", "d"]
        }  # fmt: skip


def test_an_export_without_a_column_leaves_out_its_copy(tmp_path):
    (tmp_path / "in.csv").write_text("id,score,score\n1,7,7\n")
    with open_table(tmp_path / "in.csv", Layout(), Needs(used=["score"])) as table:
        assert table.whole().frame.column_names == ["id", "score"]
        assert table.select(["id", "score (2)"]).names == ["id"]


FORMULAS = [
    "=1+1",
    "+A1",
    "-2+3",
    "@SUM(A1)",
    " =1",
    "\t=1",
    "\uff1d1",
    "-1+cmd|' /C calc'!A0",
    "a;=1",
    "a\n=1",
]
GUARDED = [*(f"'{cell}" for cell in FORMULAS[:-2]), "a;'=1", "a\n'=1"]
HARMLESS = ["-5", "+1.5e-3", "-1.200,50 €", "-$7", "-3%", "-1:15", "-", "a=b", "a - b", "x@y.org"]


def write_for_person(way, frame, out):
    if way == "results":
        write_frame(frame, out, "Results")
    else:
        frame.to_csv(out.with_name("in.csv"), index=False)
        with open_table(out.with_name("in.csv"), Layout(), Needs(labels=["n"])) as table:
            write_twins(table, [(chunk, chunk.frame) for chunk in table.chunks()], out, out, for_person=True)
    return out


@pytest.mark.parametrize("way", ["results", "twins"])
def test_no_text_becomes_a_formula_in_a_file_for_a_person(tmp_path, way):
    frame = pd.DataFrame({"n": -1.5, "=note": pd.Categorical([*FORMULAS, *HARMLESS])})
    for name, separator in (("out.csv", ","), ("out.tsv", "\t")):
        with write_for_person(way, frame, tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            numbers, notes = zip(*csv.reader(file, delimiter=separator), strict=True)
        assert (set(numbers[1:]), list(notes)) == ({"-1.5"}, ["'=note", *GUARDED, *HARMLESS])
    sheet = load_workbook(write_for_person(way, frame, tmp_path / "out.xlsx")).active
    assert [(cell.value, cell.data_type) for cell in sheet["B"]] == [
        (text, "s") for text in ("=note", *FORMULAS, *HARMLESS)
    ]
    assert (sheet["A2"].value, sheet["B2"].quotePrefix) == (-1.5, True)


def test_a_program_gets_text_like_a_formula_as_it_was(tmp_path):
    pd.DataFrame({"pay": 1, "=note": FORMULAS}).to_csv(tmp_path / "in.csv", index=False)
    out = rewrite(tmp_path / "in.csv", tmp_path / "out.csv", pay=[1] * len(FORMULAS))
    assert out.read_bytes() == (tmp_path / "in.csv").read_bytes()


@pytest.fixture
def without_room(tmp_path):
    """Run some work while no file may grow past 100 bytes, and return the place that it blames."""
    resource = pytest.importorskip("resource")
    (tmp_path / "in.csv").write_text("pay\n" + "".join(f"{n**3}\n" for n in range(3000)))

    def blamed(work):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            with pytest.raises(OSError, match="too large") as caught:
                work()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert caught.value.errno == errno.EFBIG
        return caught.value.filename

    return blamed


@pytest.mark.parametrize("name", ["o.csv", "o.csv.gz", "o.csv.xz", "o.parquet", "o.feather", "o.xlsx"])
def test_a_full_disk_is_reported_with_the_place_that_has_no_room(tmp_path, without_room, name):
    def write():
        with atomic_path(tmp_path / name) as scratch:
            rewrite(tmp_path / "in.csv", scratch)

    assert without_room(write) == (tempfile.gettempdir() if name == "o.xlsx" else str(tmp_path / name))
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_no_room_for_a_copy_is_not_blamed_on_the_table(tmp_path, without_room):
    (packed := tmp_path / "in.csv.xz").write_bytes(lzma.compress((tmp_path / "in.csv").read_bytes()))
    for path, layout in ((packed, Layout()), (tmp_path / "in.csv", Layout(encoding="cp1252"))):
        assert without_room(partial(rewrite, path, tmp_path / "o.csv", None, layout)) == tempfile.gettempdir()


def test_columns_with_nothing_in_them_are_written_as_empty_cells(tmp_path):
    table = pa.table({"pay": [1], "none": [None], "text": pa.array([None], pa.large_string()), "blank": [""]})
    pq.write_table(table, tmp_path / "in.parquet")
    assert rewrite(tmp_path / "in.parquet", tmp_path / "o.csv", pay=[2]).read_text().splitlines()[1] == "2,,,"
