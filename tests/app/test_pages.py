"""What a browser seldom sends, through Flask's test client."""

import io
from concurrent.futures import wait
from contextlib import closing
from html import unescape

import pytest

from fairtwin._app import limits, study
from fairtwin._app.pages import create_app


@pytest.fixture
def desk(tmp_path):
    with closing(study.Desk(tmp_path)) as opened:
        yield opened


class Visitor:
    def __init__(self, desk):
        self.desk, self.client = desk, create_app(desk).test_client()

    def open(self, table, name="people.csv"):
        response = self.client.post(
            "/", data={"table": (io.BytesIO(table.to_csv(index=False).encode()), name)}
        )
        self.base = response.location.removesuffix("table")
        self.study = list(self.desk.studies.values())[-1]
        return self.see("table")

    def see(self, step):
        """Return a page once the work is done."""
        self.study.settle()
        wait([self.study.task.future] if self.study.task else [])
        return unescape(self.client.get(self.base + step, follow_redirects=True).text)

    def send(self, step, **form):
        self.client.post(self.base + step, data=form)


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
    visitor.client.post("/", data={"close": visitor.base.split("/")[2]})
    assert list(tmp_path.rglob("*.csv")) == []
    assert "no longer open" in visitor.client.get(visitor.base + "table").text


def test_too_large_a_file_and_too_many_tables_are_refused(desk, monkeypatch):
    def upload():
        return Visitor(desk).client.post("/", data={"table": (io.BytesIO(b"a,b\n" * 300_000), "people.csv")})

    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    assert (upload().status_code, "The command line takes larger tables" in upload().text) == (413, True)
    monkeypatch.undo()
    monkeypatch.setattr(study, "MAX_STUDIES", 0)
    assert "Close one" in upload().text
    assert desk.studies == {}


def test_a_failed_run_leads_to_its_control_and_a_corrected_file_keeps_the_choices(visitor, payroll):
    visitor.open(payroll.assign(id=payroll.id.replace(2, 1)))
    visitor.send("job", job="pay")
    visitor.send("questions", job="pay", shown=["id_column", "title"], id_column="id", title="Ours", next="")
    assert "The run has stopped" in visitor.see("job")
    question = visitor.see("result").partition('id="ask-id_column"')[2].partition('id="ask-')[0]
    assert "is in data row 1 (row 2 of the file) and data row 2" in question
    visitor.send("files", table=(io.BytesIO(payroll.to_csv(index=False).encode()), "people.csv"))
    visitor.see("table")
    visitor.send("run")
    assert "Your pay study" in visitor.see("result")
    assert "<h1>Ours</h1>" in visitor.see("report")

    visitor.send("raises", budget="1000", cap="101")
    assert "from 0 to 100" in visitor.see("result/raises")
    visitor.send("raises", budget="1000", cap="2.5")
    assert "budget = 1000.0\ncap = 0.025" in visitor.see("download/fairtwin.toml")
    visitor.study.worker.cancel()  # As when the system ends it.
    visitor.send("person", person="1")
    assert "their raise" in visitor.see("result/person")
