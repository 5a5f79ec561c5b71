"""What a browser seldom sends, through Flask's test client."""

import io
import json
import mimetypes
import shutil
import zipfile
from concurrent.futures import wait
from contextlib import closing
from html import unescape
from pathlib import Path

import pytest

from fairtwin._app import desk as desks
from fairtwin._app import limits, options_file, saving
from fairtwin._app.pages import create_app
from fairtwin.datasets import make_hiring


@pytest.fixture
def desk(tmp_path):
    with closing(desks.Desk(tmp_path)) as opened:
        yield opened


class Visitor:
    def __init__(self, desk):
        self.desk, self.client = desk, create_app(desk).test_client()

    def open(self, table, name="people.csv"):
        content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        response = self.client.post("/", data={"table": (io.BytesIO(content), name)})
        if not response.location:
            return unescape(response.text)
        self.base = response.location.rpartition("/")[0] + "/"
        self.study = list(self.desk.studies.values())[-1]
        return self.see("table")

    def see(self, step):
        """Return a page once the work is done."""
        self.study.settle()
        wait([task.future for task in self.study.tasks])
        return unescape(self.client.get(self.base + step, follow_redirects=True).text)

    def send(self, step, /, **form):
        self.client.post(self.base + step, data=form | {"page-job": self.study.job or ""})

    def figures(self):
        (path := self.desk.folder / "ours.json").write_bytes(
            self.client.get(self.base + "download/figures.json").data
        )
        return path


@pytest.fixture
def visitor(desk):
    return Visitor(desk)


def test_an_upload_stays_in_its_folder_until_it_is_closed(visitor, payroll, tmp_path):
    assert "400 rows" in visitor.open(payroll, "../../給与 2025.csv")
    (stored,) = tmp_path.rglob("*.csv")
    assert (stored.name, stored.parent.parent) == ("給与 2025.csv", visitor.study.folder)
    assert "What do you want to do?" in visitor.see("result")
    visitor.send("job", job="audit")
    assert "What comes before what?" in visitor.see("result")
    visitor.send("save", close="unsaved")
    assert list(tmp_path.rglob("*.csv")) == []
    assert "no longer open" in visitor.client.get(visitor.base + "table").text


def test_too_large_a_file_and_too_many_tables_are_refused(desk, monkeypatch):
    def upload():
        return Visitor(desk).client.post("/", data={"table": (io.BytesIO(b"a,b\n" * 300_000), "people.csv")})

    monkeypatch.setattr(limits, "MAX_REQUEST_BYTES", 1000)
    assert (upload().status_code, "The command line takes larger tables" in upload().text) == (413, True)
    monkeypatch.undo()
    monkeypatch.setattr(desks, "MAX_STUDIES", 0)
    assert "Close one" in upload().text
    assert desk.studies == {}


def test_a_failed_run_leads_to_its_control_and_a_corrected_file_keeps_the_choices(visitor, payroll):
    visitor.open(payroll.assign(id=payroll.id.replace(2, 1)))
    visitor.send("job", job="pay")
    visitor.send("questions", id_column="id", title="Ours", next="")
    assert "The run has stopped" in visitor.see("job")
    question = visitor.see("result").partition('id="ask-id_column"')[2].partition('id="ask-')[0]
    assert "is in data row 1 (row 2 of the file) and data row 2" in question
    assert "Replace the table" in question
    visitor.send("files", table=(io.BytesIO(payroll.to_csv(index=False).encode()), "people.csv"))
    visitor.see("table")
    visitor.send("run")
    assert "Your pay study" in visitor.see("result")
    assert "<h1>Ours</h1>" in visitor.see("report")

    visitor.send("result/raises", budget="1000", cap="101")
    assert "from 0 to 100" in visitor.see("result/raises")
    assert "plan is not applied" in visitor.see("result/download")
    visitor.send("result/raises", cap="2.5")
    assert "budget = 1000\ncap = 0.025" in visitor.see("download/fairtwin.toml")
    visitor.study.worker.cancel()  # As when the system ends it.
    assert "their raise" in visitor.see("result/person?person=1")
    visitor.send("save", close="")  # As from a page that has not seen the latest changes.
    assert "Close without saving" in visitor.see("save")


def test_a_search_for_a_fairer_model_gives_the_command_lines_figures(visitor, same_figures):
    (people := make_hiring(300).table[["sex", "test_score", "hired"]]).to_csv("people.csv", index=False)
    visitor.open(people)
    visitor.send("job", job="alternatives")
    visitor.send("questions", selection_rate="25", strength="50")
    visitor.send("order", next="")
    assert "Your search" in visitor.see("result")
    same_figures(
        "alternatives people.csv --protected sex --baseline Male --outcome hired --favourable 1 "
        "--tiers sex --tiers test_score --tiers hired --selection-rate 0.25 --strength 0.5",
        visitor.figures(),
    )


def test_scripts_and_styles_keep_their_types_whatever_the_registry_says(desk):
    for ending in (".js", ".css"):
        mimetypes.add_type("text/plain", ending)
    client = create_app(desk).test_client()
    assert [client.get(f"/static/app.{one}").mimetype for one in ("js", "css")] == [
        "text/javascript",
        "text/css",
    ]


SAVED = Path(__file__).parent / "saved" / "format-1.fairtwin-study"


def test_a_study_of_format_1_opens_whole(visitor):
    visitor.open(SAVED.read_bytes(), SAVED.name)
    study, expected = visitor.study, json.loads(SAVED.with_suffix(".json").read_text(encoding="utf-8"))
    choices = {job: options_file.entries(one) for job, one in saving.choices(study).items()}
    assert {job: {name: choices[job][name] for name in one} for job, one in expected.items()} == expected
    assert study.reading["missing_codes"] == {"tenure": ["tbc"]}
    assert (study.job, study.unsaved, study.held, len(study.files)) == ("pay", False, False, 2)
    visitor.see("resume")
    assert "1,234" in visitor.see("result/person?person=E0002")
    assert "Night shifts" in visitor.see("result/assessment")


@pytest.mark.parametrize("job", ["pay", "impact", "audit"])
def test_an_options_file_of_the_first_release_gives_what_it_gives_a_command(
    visitor, payroll, same_figures, job
):
    payroll = payroll[:150].assign(bonus=payroll.salary // 10, hired=payroll.id % 2)
    payroll.to_csv("staff.csv", index=False)
    shutil.copy(SAVED.with_name(f"0.1.0-{job}.toml"), "old.toml")
    visitor.open(payroll, "staff.csv")
    visitor.send("files", options=(io.BytesIO(Path("old.toml").read_bytes()), "old.toml"))
    assert "left out" not in visitor.see("table")
    visitor.send("run")
    visitor.see("result")
    same_figures(f"{job} --options old.toml", visitor.figures())


def repacked(changes, kind=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(SAVED) as old, zipfile.ZipFile(content := io.BytesIO(), "w", kind) as new:
        parts = {name: old.read(name) for name in old.namelist()}
        parts["study.json"] = json.dumps(json.loads(parts["study.json"]) | changes.pop("index", {}))
        for name, part in (parts | changes).items():
            new.writestr(name, part)
    return content.getvalue()


def test_a_damaged_newer_or_oversized_study_is_refused_and_leaves_nothing(visitor, tmp_path, monkeypatch):
    whole = SAVED.read_bytes()
    middle = len(whole) // 2
    for content, words in [
        (b"", "is damaged"),
        (whole[:middle], "is damaged"),
        (whole[:middle] + b"x" * 20 + whole[middle + 20 :], "is damaged"),
        (repacked({"study.json": "[]"}), "is damaged"),
        (repacked({"index": {"job": "apply"}}), "is damaged"),
        (repacked({}, zipfile.ZIP_BZIP2), "is damaged"),
        (repacked({"index": {"format": 2}}), "later release"),
        (repacked({"fairtwin.toml": "[pay]\nbudget = 'lots'"}), "budget must be"),
        (repacked({"fairtwin.toml": " " * 1_000_001}), "more than a study can hold"),
    ]:
        assert words in visitor.open(content, SAVED.name)
    monkeypatch.setattr(saving, "MAX_BYTES", 0)
    assert "more than a study can hold" in visitor.open(
        repacked({"tables/a.csv": " " * 2_000_000}), SAVED.name
    )
    assert (visitor.desk.studies, list(tmp_path.rglob("*.csv"))) == ({}, [])


def test_a_saved_study_reaches_no_file_outside_itself(visitor, payroll, tmp_path):
    payroll.to_csv(outside := tmp_path / "outside.csv")
    options = f"[pay]\nprevious = '{outside}'\n[audit]\nmodel = '{outside}'"
    page = visitor.open(repacked({"index": {"table": str(outside)}, "fairtwin.toml": options}), SAVED.name)
    assert ("Open the table for this study" in page, visitor.study.files) == (True, [])


def test_a_report_that_is_not_made_yet_is_not_found(visitor):
    visitor.open(make_hiring(50).table)
    response = visitor.client.get(visitor.base + "report")
    assert response.status_code == 404
    assert "Save or close" in response.text
