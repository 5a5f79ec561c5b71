"""Letters and the joint assessment."""

import docx
import pytest

from fairtwin import FairtwinError

pytestmark = pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
HOSTILE = "<b>&\x01../"


@pytest.fixture(scope="module")
def board(staff, study_of):
    """A board of one man and two women, and a loss in a grade whose name looks like code."""
    table = staff(300).astype({"grade": str}).replace({"grade": {"3": HOSTILE}}).assign(hours=2000)
    table["base"] *= 1 - 0.1 * ((table.sex == "F") & (table.grade == HOSTILE))
    table.loc[:2, ["sex", "grade", "base"]] = [
        ["M", "Board", 111_111],
        ["F", "Board", 98_000],
        ["F", "Board", 92_000],
    ]
    table.loc[3:4, "id"] = [HOSTILE, HOSTILE.upper()]
    return table, lambda **options: study_of(table, law="eu", hours="hours", **options)


def test_a_letter_has_the_workers_level_and_their_categorys_averages(export, european, tables_of):
    worker = export[(export.company == "South") & (export.fte == 0.6) & (export.months == 12)].iloc[0]
    annual, full_time, hourly = tables_of(european.letter(worker.id))
    own, found = worker[["salary", "car", "overtime", "bonus"]].sum(), european.to_dict()["entities"]["South"]
    assert (annual["You"], full_time["You"]) == (f"{own:,.0f}", f"{own / 0.6:,.0f}")
    for sex, group in found["groups"].items():
        level = group["categories"][worker.grade]["hourly"]["mean"] / 0.23
        assert hourly[f"Average for “{sex}”"] == f"{level:.2f}"


def test_no_letter_reveals_a_colleagues_pay_whatever_the_limit(board, tables_of):
    table, study = board
    annual = tables_of(study(hide_below=1).letter(table.id[1]))[0]
    assert list(annual.values())[1:] == ["98,000", "Not given", "Not given"]


def test_everybody_gets_a_letter_in_a_folder_that_held_none(board, tmp_path):
    table, study = board[0], board[1]()
    study.to_letters(folder := tmp_path / "letters")
    assert len(list(folder.iterdir())) == len(list(tmp_path.rglob("*.html"))) == len(table)
    assert (folder / "letter-person-00007.html").read_text(encoding="utf-8") == study.letter("person-00007")
    assert "<b>" not in study.letter(HOSTILE)
    with pytest.raises(FairtwinError, match="not an empty folder"):
        study.to_letters(folder)


def test_the_assessment_has_the_laws_list_the_justifications_and_marked_gaps(board, tmp_path):
    study = board[1]().with_plan(justifications={"2": "Night work & <more>"})
    study.to_assessment(tmp_path / "a.docx")
    paragraphs = docx.Document(tmp_path / "a.docx").paragraphs
    assert [one.text[1] for one in paragraphs if one.style.name == "Heading 2"] == list("abcdefg")
    assert "Recorded justification: Night work & <more>" in [one.text for one in paragraphs]
    assert all(
        one.text.startswith("[To complete") == bool(one.runs[0].font.highlight_color) for one in paragraphs
    )
    cost = study.to_dict()["groups"]["F"]["categories"][HOSTILE]["cost"]
    assert docx.Document(tmp_path / "a.docx").tables[-1].rows[1].cells[2].text == f"{cost:,.0f}"


@pytest.mark.parametrize("sexes", ["MFF", "MMM", "FFF"])
def test_the_assessments_levels_leave_no_few_people_to_work_out(board, study_of, tables_of, tmp_path, sexes):
    table = board[0].copy()
    table.loc[:2, "sex"] = list(sexes)
    study_of(table, law="eu").to_assessment(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    levels = [(row["Category"], row["Group"]) for row in tables_of(page) if "Annual" in row]
    rest = table[[cell not in levels for cell in zip(table.grade, table.sex, strict=True)]]
    assert levels
    assert "Board" not in page
    assert rest.sex.value_counts().min() >= 5


def test_a_small_entity_cannot_be_had_from_the_whole_less_the_others(staff, study_of, tables_of):
    table = staff(300).assign(firm=["tiny"] * 4 + ["small"] * 96 + ["large"] * 200)
    rows = tables_of(study_of(table, entity="firm").to_html())
    assert {row["Entity"] for row in rows if "Entity" in row} == {"large"}
    assert all("Entity" in row for row in rows if "Category" in row)


def test_documents_need_the_eus_categories(staff, study_of, tmp_path):
    with pytest.raises(FairtwinError, match="Give a category"):
        study_of(staff(50), category=None).letter("person-00001")
    with pytest.raises(FairtwinError, match=r"must end in \.docx or \.html"):
        study_of(staff(50)).to_assessment(tmp_path / "a.pdf")
