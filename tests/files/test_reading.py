"""Files as people save them give the clean file's values, or a message that names the cause."""

import csv
import datetime as dt
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from fairtwin import FairtwinError, FairtwinWarning
from fairtwin._cli.console import in_flags
from fairtwin._files import delimited, source
from fairtwin._files.source import Layout
from fairtwin._files.table import Needs, open_table

CLEAN = "sex,years,pay\nMale,1.5,1200\nFemale,20.25,900\nMale,3,45000\n"
VALUES = {"sex": ["Male", "Female", "Male"], "years": [1.5, 20.25, 3.0], "pay": [1200, 900, 45000]}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(path, used=tuple(VALUES), needs=None, **layout):
    try:
        with open_table(path, Layout(**layout), Needs(used=used, **needs or {})) as table:
            return table.whole().frame.select(list(used)).to_pydict()
    except FairtwinError as error:
        raise FairtwinError(in_flags(error)) from error


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def column(saved):
    def values(cells, needs=None, **layout):
        text = "x|other\n" + "".join(f"{cell}|a\n" for cell in cells)
        return read(saved(text), ["x"], needs, **layout)["x"]

    return values


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": 'sex,years,pay\nMale,"1,5",1200\nFemale,"20,25",900\nMale,3,45000',
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "title": "Pay, by sex, in 2024, final\n\n" + CLEAN,
    "title over two lines": '"Pay\nreview";;\n;;\n' + GERMAN,
    "empty rows": CLEAN.replace("\nFemale", "\n\n  \n,,\nFemale") + ",\n\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "header case": CLEAN.replace("sex,years", "Sex,YEARS"),
    "thousands": "sex;years;pay\nMale;1,5;1.200,0\nFemale;20,25;900\nMale;3;45.000",
    "repeated header": CLEAN.replace("\n", ",x,y\n").replace("pay,x,y", "pay,note,note"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_values(saved, form):
    assert read(saved(FORMS[form])) == VALUES


def test_gzip_and_a_stated_encoding_are_read(saved):
    assert read(saved(gzip.compress(CLEAN.encode("utf-16")), "t.csv.GZ"), encoding="utf-16") == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ((CLEAN + "Male,1,2\n" * 5000 + "Mäle,1,2\n").encode("cp1252"), "--encoding"),
        ("", "is empty"),
        (CLEAN + "Male,1\n", "Row 5 .* has 2 cells where the header has 3"),
        (CLEAN.replace("1200", '"1200'), "quote before '1200' is never closed"),
        (CLEAN.replace("years", "yeers"), "'years' is not in .* Did you mean 'yeers'"),
        ("sex,years,pay,pay\nMale,1,2,3\n", "more than one column named 'pay'"),
        ("Sex,SEX,years,pay\na,b,1,2\n", "could mean the columns 'Sex', 'SEX'"),
        (CLEAN + "male,1,2\n", "'male' beside 'Male'"),
        (CLEAN + "Male,1,n/a\n", "'n/a' in data row 4.*--missing-codes 'n/a'"),
        (CLEAN + 'Male,1,"1,200"\n', "'1,200' in data row 4.*--thousands ','"),
        (GERMAN + "Male;1;1.200\n", "'1.200' in data row 4.*--thousands '.'"),
        ("sex;years;pay\nMale;1;1.200\n", "--decimal '.' or --thousands '.'"),
        ("sex;years;pay\nMale;1;1,200\n", "--thousands ',' or --decimal ','"),
        (CLEAN + "Total,24.75,47100\n", r"data row 4 \(row 5 of the file\), starts with 'Total'"),
        (CLEAN + ",Sum:,47100\n\n", "starts with 'Sum:'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_doubtful_files_are_refused_with_the_cause(saved, content, message):
    with pytest.raises(FairtwinError, match=message):
        read(saved(content))


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["1,200", "7", "1,000,000.5"], {"thousands": ","}, [1200, 7, 1000000.5]),
        (["1.200", "7,5"], {"thousands": "."}, [1200, 7.5]),
        (["1\xa0200", "3 000,5"], {"thousands": " "}, [1200, 3000.5]),
        (["1,200", "7"], {"decimal": ","}, [1.2, 7]),
        (["+3", "", "-inf", "1e3"], {}, [3, None, -float("inf"), 1000]),
        (["1", "2", "?"], {"needs": {"missing_codes": {None: ["?"]}}}, [1, 2, None]),
        (["02134", "10001"], {}, ["02134", "10001"]),
        (["08", "35"], {"needs": {"kinds": {"x": "count"}}}, [8, 35]),
        (["1", "2", "3+"], {"needs": {"kinds": {"x": ["1", "2", "3+"]}}}, ["1", "2", "3+"]),
        (["36 months", "60 months"], {}, ["36 months", "60 months"]),
        (["1 Low", "2 Medium", "3 High"], {}, ["1 Low", "2 Medium", "3 High"]),
        (["4th", "5th", "6th"], {}, ["4th", "5th", "6th"]),
        (["M1", "M2", "M3"], {}, ["M1", "M2", "M3"]),
        (["DIV 1", "DIV 2", "DIV 3"], {}, ["DIV 1", "DIV 2", "DIV 3"]),
        (["<=50K", ">50K"], {}, ["<=50K", ">50K"]),
        (["R$ 79000", "R$ 900"], {}, [79000, 900]),
        (["R$ 79.000,50", "R$ 9.000"], {}, [79000.5, 9000]),
        (["CHF 5'400", "CHF 5’400.–", "CHF 12.50"], {}, [5400, 5400, 12.5]),
        (["40k", "52.5k"], {}, [40, 52.5]),
        (["$43,181", "($1,200)", "-$7", "$-8", "0"], {}, [43181, -1200, -7, -8, 0]),
        (["$5", "-999"], {"needs": {"missing_codes": {None: ["-999"]}}}, [5, -999]),
        (["12%", "7.5 %", "−3%"], {}, [12, 7.5, -3]),
        (["1 200,50 €", "900 €"], {}, [1200.5, 900]),
        (["₹12,34,567", "₹900"], {}, [1234567, 900]),
        (["70 kg", "81 kg", "65 kg"], {}, [70, 81, 65]),
        (["43\xa0181", "900", "5-"], {}, [43181, 900, -5]),
        (["1,200,000", "1,200", "900"], {}, [1200000, 1200, 900]),
        (["$5", "$7"], {"needs": {"kinds": {"x": "nominal"}}}, ["$5", "$7"]),
        (["$5", "7"], {"needs": {"model_levels": {"x": ("$5", "7")}}}, ["$5", "7"]),
        (["12E3", "4711"], {}, ["12E3", "4711"]),
        (["12E3", "7"], {"needs": {"kinds": {"x": "nominal"}}}, ["12E3", "7"]),
        (["1.1", "1.10"], {"needs": {"kinds": {"x": "nominal"}}}, ["1.1", "1.10"]),
        (["1e+05", "7"], {}, [100_000, 7]),
        (
            ["01/02/68", "01/02/85", "01/02/04"],
            {"date_format": "%d/%m/%y"},
            [dt.date(year, 2, 1) for year in (1968, 1985, 2004)],
        ),
        (["01/02/68"], {"date_format": "%d/%m/%y", "latest_year": 2020}, [dt.date(1968, 2, 1)]),
        (["01/02/70"], {"date_format": "%d/%m/%y", "latest_year": 2080}, [dt.date(2070, 2, 1)]),
        (["01/02/24", "01/02/31"], {"date_format": "%d/%m/%y"}, [dt.date(2024, 2, 1), dt.date(2031, 2, 1)]),
        (["20190315", "20201101"], {}, [dt.date(2019, 3, 15), dt.date(2020, 11, 1)]),
        (["1022019", "15032019"], {"date_format": "%d%m%Y"}, [dt.date(2019, 2, 1), dt.date(2019, 3, 15)]),
        (["20190315.0", ""], {}, [dt.date(2019, 3, 15), None]),
        (["20190315.0"], {"date_format": "%Y%m%d"}, [dt.date(2019, 3, 15)]),
        (["2019-01-03"], {"date_format": "%Y-%d-%m"}, [dt.date(2019, 3, 1)]),
        (["R 4100", "R 900"], {}, [4100, 900]),
        (["R1", "R2", "R3"], {}, ["R1", "R2", "R3"]),
        (["15032019"], {"date_format": "%d%m%Y"}, [dt.date(2019, 3, 15)]),
        (
            ["20190315", "0"],
            {"date_format": "%Y%m%d", "needs": {"missing_codes": {None: ["0"]}}},
            [dt.date(2019, 3, 15), None],
        ),
        (["201935", "201911"], {"date_format": "%Y%m%d"}, [201935, 201911]),
        (["20190315", "20201101"], {"needs": {"kinds": {"x": "count"}}}, [20190315, 20201101]),
        (["20190315", "20201101"], {"needs": {"model_levels": {"x": None}}}, [20190315, 20201101]),
        (["May 2019", "March 2020"], {}, [dt.date(2019, 5, 1), dt.date(2020, 3, 1)]),
        (["Mar-19"], {"date_format": "%b-%y"}, [dt.date(2019, 3, 1)]),
        (["Mar 2019"], {"date_format": "%d/%m/%Y"}, [dt.date(2019, 3, 1)]),
        (["15-Mar-19"], {}, [dt.date(2019, 3, 15)]),
        (["15MAR2019"], {}, [dt.date(2019, 3, 15)]),
        (["Friday, March 15, 2019"], {}, [dt.date(2019, 3, 15)]),
        (["3/15/2019 1:05 PM"], {}, [dt.datetime(2019, 3, 15, 13, 5)]),
        (["9:30 AM", "12:15 PM"], {}, [dt.time(9, 30), dt.time(12, 15)]),
        (["may", "jun"], {}, ["may", "jun"]),
        (["2010-11", "2011-12"], {}, ["2010-11", "2011-12"]),
        (["137:30", "8:00", "-1:15"], {}, [dt.timedelta(hours=hours) for hours in (137.5, 8, -1.25)]),
        (["1 days 02:00:00", "-1 days +23:00:00"], {}, [dt.timedelta(hours=26), dt.timedelta(hours=-1)]),
        (["NA", "EU"], {}, ["NA", "EU"]),
        (["Zo\u00eb", "Zoe\u0308"], {}, ["Zoë", "Zoë"]),
        (["TRUE", "false"], {}, [True, False]),
        (["2024-03-01"], {}, [dt.date(2024, 3, 1)]),
        (["01/03/2024"], {"date_format": "%d/%m/%Y"}, [dt.date(2024, 3, 1)]),
        (["01/03/2024", "13/03/2024"], {}, [dt.date(2024, 3, 1), dt.date(2024, 3, 13)]),
        (["3/1/2024", "3/13/2024"], {}, [dt.date(2024, 3, 1), dt.date(2024, 3, 13)]),
        (["2024/03/01"], {}, [dt.date(2024, 3, 1)]),
        (["1 Mar 2024", ""], {}, [dt.date(2024, 3, 1), None]),
        (["13.03.2024 09:30"], {}, [dt.datetime(2024, 3, 13, 9, 30)]),
        (["Total", "Shell", "Total"], {}, ["Total", "Shell", "Total"]),
        (["2024-03-01 09:30"], {}, [dt.datetime(2024, 3, 1, 9, 30)]),
        (["2024-03-01T09:30:00+01:00"], {}, [dt.datetime(2024, 3, 1, 8, 30, tzinfo=dt.UTC)]),
        (["9:30", "17:00:05"], {}, [dt.time(9, 30), dt.time(17, 0, 5)]),
        (["1", "2"], {"needs": {"model_levels": {"x": ("1", "2", "2b")}}}, ["1", "2"]),
        (["01", "2"], {"needs": {"model_levels": {"x": None}}}, [1, 2]),
    ],
)
def test_cells_become_the_right_values(column, cells, settings, expected):
    assert column(cells, **settings) == expected


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        (["n/a"] * 20 + ["1", "2", "3"], {}, "'n/a' in data row 1"),
        (["12,34", "1,200"], {"thousands": ","}, "'12,34'"),
        (["007", "12"], {}, "leading zero"),
        (["01/03/2024", "02/03/2024"], {}, "--date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'"),
        (["13/03/2024", "03/13/2024"], {}, "--date-format"),
        (["13/03/24"], {}, "--date-format"),
        (["$1200", "€900"], {}, r"mixes units: it has '\$1200' in data row 1 .* and '€900' in data row 2"),
        (["40k", "1.2M", "55k"], {}, "mixes units"),
        (["12%", "0.4"], {}, "mixes units"),
        ([f"{n} {'kg' if n % 2 else 'lb'}" for n in range(30)], {}, "mixes units"),
        (["$5", "$7", "$9", "n/a"], {}, "--missing-codes 'n/a'"),
        (["R$ 79.000", "R$ 900"], {}, "--decimal '.' or --thousands '.'"),
        ([f"ca. {n}00" for n in range(1, 40)] * 1 + ["ca. 100"] * 9, {}, "nearly numbers"),
        ([f"XYZ {n}000" for n in range(1, 40)] * 9, {}, "nearly numbers"),
        (["13.03.24"], {}, "--date-format '%d.%m.%y'"),
        (["12E3", "7", "450"], {}, "codes or amounts"),
        (["01/02/55", "01/02/68"], {"date_format": "%d/%m/%y"}, "century.*1968 or 2068.*--latest-year"),
        (["20190315"] * 9 + ["20190230"], {"date_format": "%Y%m%d"}, "'x'"),
        (["Mar-19", "Apr-20"], {}, "--date-format '%b-%y'"),
        (["15 März 2019", "1 Mai 2019"], {}, "holds dates"),
        (["01/02/2019"], {"date_format": "%d/%q"}, "is not a format"),
        (["30/02/2024"], {"date_format": "%d/%m/%Y"}, "cannot be read"),
        (["2024-02-30"], {}, "2024-02-30"),
        (["a"], {"needs": {"model_levels": {"x": None}}}, "saved adapter"),
        (["male"], {"needs": {"model_levels": {"x": ("Male",)}}}, "'male' beside 'Male'"),
        (["a"], {"encoding": "klingon"}, "unknown"),
    ],
)
def test_doubtful_cells_never_become_categories(column, cells, settings, message):
    with pytest.raises(FairtwinError, match=message):
        column(cells, **settings)


def test_late_rows_decide_the_type_and_are_named_by_row(column, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(source, "CHUNK_ROWS", 100)
    assert column([*range(3000), 0.5]) == [*range(3000), 0.5]
    with pytest.raises(FairtwinError, match="'n/a' in data row 3,001"):
        column([*range(3000), "n/a"])


def test_a_header_alone_is_a_table_with_no_rows(saved):
    for text in ("sex,years,pay", "sex,years,pay\n\n"):
        assert read(saved(text)) == {name: [] for name in VALUES}


def test_a_workbook_is_found_below_a_title_on_a_later_sheet(tmp_path):
    rows = [["Pay review"], [], ["Sex ", "years", "pay"], ["Male", 1.5, "1200"], [], ["Female", 20.25, 900]]
    path = workbook(tmp_path / "t.xlsx", Notes=[["about pay"]], Staff=[*rows, [" Male", 3, 45000.0]])
    assert read(path) == read(path, decimal=",") == VALUES


def test_a_far_corner_of_a_sheet_does_not_fill_the_cells_before_it(tmp_path):
    book = Workbook()
    for row in [list(VALUES), *zip(*VALUES.values(), strict=True)]:
        book.active.append(row)
    book.active["ALL50000"] = " "
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == VALUES


def test_doubtful_workbooks_are_refused(tmp_path, saved):
    rows = [list(VALUES), ["Male", 1, 2]]
    path = workbook(tmp_path / "t.xlsx", Old=rows, New=[*rows, ["Male", 1, "=B3*2"]])
    assert read(path, sheet="Old")["pay"] == [2]
    for layout, message in (({}, "--sheet"), ({"sheet": "old"}, "mean 'Old'"), ({"sheet": "New"}, "C3")):
        with pytest.raises(FairtwinError, match=message):
            read(path, **layout)
    for name in ("broken.xlsx", "broken.parquet", "broken.csv.gz", "b.csv.xz", "b.zip", "b.dta", "b.feather"):
        with pytest.raises(FairtwinError, match=f"{name} cannot be read"):
            read(saved(CLEAN, name))


def test_a_partitioned_parquet_folder_keeps_its_key_column(tmp_path):
    pq.write_to_dataset(pa.table(VALUES), tmp_path / "parts", partition_cols=["sex"])
    assert read(tmp_path / "parts", ["sex", "pay"]) == {
        "sex": ["Female", "Male", "Male"],
        "pay": [900, 1200, 45000],
    }


@pytest.mark.parametrize("writer", ["arrow", "polars"])
def test_a_partition_key_stays_a_code(tmp_path, writer):
    table = pa.table({"unit": ["007", "12", "a/b c", None], "year": [2023, 2024, 2024, 2024]})
    table = table.append_column("pay", pa.array([1, 2, 3, 4]))
    if writer == "arrow":
        pq.write_to_dataset(table, tmp_path / "parts", partition_cols=["year", "unit"])
    else:
        pl.from_arrow(table).write_parquet(tmp_path / "parts", partition_by=["year", "unit"])
    assert pa.table(read(tmp_path / "parts", table.column_names)).sort_by("pay").equals(table)
    assert read(tmp_path / "parts" / "year=2023", ["unit"]) == {"unit": ["007"]}


def test_a_folders_types_come_from_all_its_files(tmp_path):
    pq.write_table(pa.table({"bonus": [None], "pay": [1]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"pay": [2.5], "bonus": [7]}), tmp_path / "1.parquet")
    assert read(tmp_path, ["bonus", "pay"]) == {"bonus": [None, 7], "pay": [1, 2.5]}


SAVERS = {
    **dict.fromkeys(["t.csv.bz2", "t.CSV.xz", "t.csv.zip"], lambda frame, path: frame.to_csv(path)),
    "t.parquet.gz": lambda frame, path: frame.to_parquet(path, compression="gzip"),
    "packed.parquet.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_parquet())),
    "t.feather": lambda frame, path: frame.to_feather(path),
    "t.arrow": lambda frame, path: pl.from_pandas(frame).cast({"sex": pl.Categorical}).write_ipc(path),
    "t.dta": lambda frame, path: frame.astype({"sex": "category"}).to_stata(path),
    "t.dta.gz": lambda frame, path: frame.to_stata(path),
    "t.csv.zst": lambda frame, path: path.write_bytes(pa.compress(frame.to_csv().encode(), "zstd")),
    "t.xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path), file_format_version=5),
    "t.sav": lambda frame, path: pyreadstat.write_sav(
        frame.assign(sex=[1, 2, 1]), str(path), variable_value_labels={"sex": {1: "Male", 2: "Female"}}
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_format_gives_the_clean_values(tmp_path, name):
    SAVERS[name](pd.DataFrame(VALUES), tmp_path / name)
    assert read(tmp_path / name) == VALUES


def test_merged_cells_hold_for_each_row_and_a_header_may_take_two_lines(tmp_path):
    book = Workbook()
    sheet = book.active
    rows = [["Review"], ["sex", "Amounts"], [None, "years of\nservice", "pay"], ["Male", 3, 1], [None, 2, 2]]
    for row in [*rows, ["Female", 7], [], ["Male", 1, 4]]:
        sheet.append(row)
    for cells in ("A1:C1", "A2:A3", "B2:C2", "A4:A5", "A6:A7", "B6:C7", "C8:D8"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    expected = {
        "sex": ["Male", "Male", "Female", "Male"],
        "years of service": [3, 2, 7, 1],
        "pay": [1, 2, 7, 4],
    }
    assert read(tmp_path / "t.xlsx", list(expected)) == expected


def test_escapes_in_a_workbooks_shared_text_are_undone_once(tmp_path):
    """Excel keeps text in a table of its own, which openpyxl never writes."""
    plain = zipfile.ZipFile(workbook(tmp_path / "plain.xlsx", Staff=[["note"], [1], [2]]))
    texts = "<si><t>a_x000D_b</t></si><si><t>a_x005F_x000D_b</t></si>"
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as book:
        for name in set(plain.namelist()) - {"xl/sharedStrings.xml"}:
            part = (
                plain.read(name).replace(b't="n"><v>1', b't="s"><v>0').replace(b't="n"><v>2', b't="s"><v>1')
            )
            listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
            book.writestr(name, part.replace(b"</Types>", listed.encode()))
        book.writestr("xl/sharedStrings.xml", f'<sst xmlns="{SHEET_MAIN_NS}">{texts}</sst>')
    assert read(tmp_path / "t.xlsx", ["note"]) == {"note": ["a\rb", "a_x000D_b"]}


def test_one_column_shows_what_marks_the_thousands_in_another(saved):
    assert read(saved('a,b\n"1,200","2,500.50"\n'), ["a", "b"]) == {"a": [1200], "b": [2500.5]}


def test_a_zero_in_a_sas_transport_file_is_zero(tmp_path):
    writer = pyreadstat.write_xport
    writer(
        pd.DataFrame({"bonus": [0, 1.5], "sex": ["F", ""]}), str(tmp_path / "t.xpt"), file_format_version=5
    )
    assert read(tmp_path / "t.xpt", ["bonus", "sex"]) == {"bonus": [0, 1.5], "sex": ["F", None]}


@pytest.mark.parametrize("version", [5, 8])
def test_a_sas_transport_file_holds_utf_8_unless_its_encoding_is_given(tmp_path, saved, version):
    name, job = ("job", "Café") if version == 5 else ("job_title_in_full", "Café " + "x" * 300)
    frame = pd.DataFrame({name: [job, "Zoë"], "pay": [1.5, 0]})
    pyreadstat.write_xport(frame, str(path := tmp_path / "t.xpt"), file_format_version=version)
    assert read(path, list(frame)) == frame.to_dict("list")
    western = saved(
        path.read_bytes().replace("Zoë".encode(), b"Zo\xeb ").replace("é".encode(), b"ee"), "w.xpt"
    )
    with pytest.raises(FairtwinError, match=r"is not UTF-8.*--encoding"):
        read(western, [name])
    assert read(western, [name], encoding="latin-1")[name][1] == "Zoë"


@pytest.mark.parametrize(
    ("name", "write"), [("t.dta", pyreadstat.write_dta), ("t.sav", pyreadstat.write_sav)]
)
def test_codes_that_share_a_label_stay_apart(tmp_path, name, write):
    labels = {1: "Clerk", 2: "Other", 3: "Other", 4: "5"}
    frame = pd.DataFrame({"job": [1, 2, 3, 4, 5, 6, None], "pay": 7})
    write(frame, str(tmp_path / name), variable_value_labels={"job": labels})
    assert read(tmp_path / name, ["job", "pay"]) == {
        "job": ["Clerk", "Other (2)", "Other (3)", "5 (4)", "5 (5)", "6", None],
        "pay": [7] * 7,
    }


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    old = [["sex", "pay", "grade"], *[["Male", 1, 2]] * 9]
    book = load_workbook(
        path := workbook(tmp_path / "t.xlsx", Old=old, Staff=[["sex", "pay"], ["Female", 5]])
    )
    book["Old"].sheet_state = state
    book.save(path)
    with open_table(path, Layout(), Needs()) as table:
        assert table.source.sheet == "Staff"
    assert read(path, ["sex", "pay"]) == {"sex": ["Female"], "pay": [5]}
    with pytest.raises(FairtwinError, match=r"'Old' .* is hidden.*--sheet Old"):
        read(path, ["sex", "grade"])
    assert read(path, ["grade"], sheet="Old") == {"grade": [2] * 9}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("people", [5, 400])
def test_messages_give_the_row_that_a_spreadsheet_shows(saved, tmp_path, monkeypatch, end, people):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    monkeypatch.setattr(source, "CHUNK_ROWS", 50)
    gaps, rows = [[], [" "], ["", ""], ["", "", ""]], [["Pay\nreview"], [], ["note", "pay"]]
    for number in range(people):
        rows += [["two\nlines", number], *gaps[number % 5 :]]
    below = [[], [" "], ["last", 1]]

    def text(*rows):
        csv.writer(written := io.StringIO(), lineterminator=end).writerows(rows)
        return saved(written.getvalue())

    place = rf"'n/a' in data row {people + 1} \(row {len(rows) + 1:,} of the file\)"
    rows.append(["a", "n/a"])
    for path in (text(*rows, *below), workbook(tmp_path / "t.xlsx", Staff=[*rows, *below])):
        with pytest.raises(FairtwinError, match=place):
            read(path, ["pay"])
    with pytest.raises(FairtwinError, match=f"Row {len(rows):,} of .* has 3 cells"):
        read(text(*rows[:-1], ["a", 1, 2], *below), ["pay"])


def test_repeated_ids_are_counted_before_any_work(saved):
    with (
        pytest.warns(FairtwinWarning, match="1 of 3 rows repeat an id .* the first, '7', stands in 2"),
        open_table(saved("id,pay\n7,1\n8,2\n 7,3\n"), Layout(), Needs(labels=["id"], key="id")),
    ):
        pass


@pytest.mark.parametrize(
    "ids",
    [
        [2**60, None, 2**60 + 1, None],
        [1, np.nan, 2, np.nan],
        pa.array(["a", None, "b", None]).dictionary_encode(),
    ],
)
def test_blank_ids_of_any_type_count_as_repeats(tmp_path, ids):
    pq.write_table(pa.table({"id": ids}), tmp_path / "t.parquet")
    with pytest.warns(FairtwinWarning, match="1 of 4 rows repeat .* a blank, stands in 2 rows"):
        read(tmp_path / "t.parquet", ["id"], {"key": "id"})
