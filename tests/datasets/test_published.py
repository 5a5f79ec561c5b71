import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

from fairtwin import CausalGraph, FairtwinError, FairtwinWarning
from fairtwin.datasets import _published, load_adult, load_compas

PUBLISHED = dict(_published.SOURCES)


def person(age, sex, race="White", end=""):
    work = "State-gov, 1, HS-grad, 9, Married-AF-spouse, ?, Wife"
    return f"{age}, {work}, {race}, {sex}, 0, 0, 40, Peru, >50K{end}\n"


# Invented rows in the publishers' layouts. ProPublica's file repeats a column's name.
FILES = {
    "adult.data": person(30, "Female") + 3 * person(30, "Male") + person(30, "Female", "Black") + "\n",
    "adult.test": "|1x3 Cross validator\n" + person(30, "Female", end=".") + person(88, "Female", end="."),
    "compas-scores-two-years.csv": (
        "name,sex,age,race,juv_fel_count,juv_misd_count,juv_other_count,priors_count,c_charge_degree,"
        "priors_count,two_year_recid\nx,Male,30,Caucasian,0,1,2,3,F,3,1\n,Female,40,Asian,0,0,0,5,M,5,0\n"
    ),
}


@pytest.fixture(autouse=True)
def publisher(monkeypatch, tmp_path):
    """Point every source at a loopback server, so that no test can reach a real publisher."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body = server.files.get(self.path[1:])
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write((body or "").encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = dict(FILES), []
        monkeypatch.setenv("FAIRTWIN_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for key, source in PUBLISHED.items():
            url = f"http://127.0.0.1:{server.server_port}/{source.name}"
            sha256 = hashlib.sha256(FILES[source.name].encode()).hexdigest()
            monkeypatch.setitem(_published.SOURCES, key, replace(source, url=url, sha256=sha256))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_adult_is_downloaded_once_and_prepared(publisher):
    table = load_adult().table
    assert table.sex.value_counts().to_dict() == {"Female": 2, "Male": 2}
    assert table.drop(columns="sex").drop_duplicates().to_numpy().tolist() == [
        [30, "Government", 9, "Married", "?", 40, "Not-United-States", ">50K"]
    ]
    whole = load_adult(matched=False)
    assert whole.table.race.value_counts().to_dict() == {"White": 6, "Black": 1}
    assert ("race", "sex") in whole.graph.confounded
    assert publisher.asked == ["/adult.data", "/adult.test"]


def test_compas_keeps_no_names_and_pools_race():
    assert load_compas().table.to_numpy().tolist() == [
        ["Male", 30, "White", 0, 1, 2, 3, "F", 1],
        ["Female", 40, "Non-White", 0, 0, 0, 5, "M", 0],
    ]
    assert load_compas(pooled=False).baseline == "Caucasian"


def test_a_changed_download_is_discarded(publisher, tmp_path):
    publisher.files["adult.data"] += person(50, "Male")
    with pytest.raises(FairtwinError, match="discarded, because its SHA-256"):
        load_adult()
    assert not list((tmp_path / "cache").iterdir())


def test_offline_the_error_says_which_file_to_put_where(publisher, tmp_path):
    publisher.shutdown()
    publisher.server_close()
    name = "compas-scores-two-years.csv"
    with pytest.raises(FairtwinError, match="could not be downloaded") as caught:
        load_compas()
    assert f"/{name} as {tmp_path / 'cache' / name}" in str(caught.value)
    (tmp_path / "cache" / name).write_bytes(FILES[name].encode())
    assert len(load_compas().table) == 2


def test_a_folder_is_used_without_any_download(publisher, tmp_path):
    with pytest.raises(FairtwinError, match=r"There is no adult\.data in"):
        load_adult(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(text.encode())
    assert len(load_adult(tmp_path).table) == 4
    with pytest.raises(FairtwinError, match="is a file"):
        load_adult(tmp_path / "adult.data")
    assert not publisher.asked


@pytest.mark.parametrize("text", ["", "<html>Not found</html>", FILES["adult.data"][:-30]])
def test_a_damaged_local_file_is_refused(tmp_path, text):
    (tmp_path / "adult.data").write_bytes(text.encode())
    (tmp_path / "adult.test").write_bytes(FILES["adult.test"].encode())
    with (
        pytest.warns(FairtwinWarning, match="not the published file"),
        pytest.raises(FairtwinError, match="Replace it with the publisher's"),
    ):
        load_adult(tmp_path)


def test_the_published_hashes_fit_the_real_files(shared_data):
    for name, comment in [("adult.data", b""), ("adult.test", b"|1x3 Cross validator\n")]:
        content = comment + (shared_data / "uci-adult" / name).read_bytes()
        assert hashlib.sha256(content).hexdigest() == PUBLISHED[name].sha256


@pytest.mark.filterwarnings("error::fairtwin.FairtwinWarning")
def test_real_adult_has_the_papers_women_and_as_many_men(shared_data):
    data, papers = load_adult(shared_data), pd.read_csv(shared_data / "adult.csv")
    assert data.table.shape == (26_052, 9)
    assert data.graph == CausalGraph(Path(__file__).parents[2] / "examples" / "adult.dag")
    women = [t[t.sex == "Female"].sort_values(list(papers), ignore_index=True) for t in (data.table, papers)]
    pd.testing.assert_frame_equal(*women)
    assert pd.crosstab(data.table.age, data.table.sex).eval("Female == Male").all()
    assert len(load_adult(shared_data / "uci-adult", matched=False).table) == 48_842


@pytest.mark.filterwarnings("error::fairtwin.FairtwinWarning")
def test_real_compas_has_the_papers_five_people(shared_data):
    table = load_compas(shared_data).table
    assert table.shape == (7214, 9)
    assert table.priors_count[[240, 645, 806, 1424, 1469]].tolist() == [4, 8, 17, 20, 15]
    assert load_compas(shared_data, pooled=False).table.race.nunique() == 6
