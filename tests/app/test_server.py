"""Who may reach the app, and what it leaves behind. Every request goes to a server that the test started."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest

from fairtwin._app import scratch, worker
from fairtwin._app import server as serving
from fairtwin._app.options_file import Recipe

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


def ask(server, path, headers=None, form=None):
    with closing(http.client.HTTPConnection(server.host)) as connection:
        kind = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        connection.request("POST" if form else "GET", path, form and urlencode(form), kind | (headers or {}))
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_only_the_printed_address_opens_the_app(server):
    home = f"/{server.key}/"
    assert ask(server, home)[0] == 200
    assert ask(server, home, {"Host": f"localhost:{server.port}"})[0] == 200
    for path in ("/", "/static/app.css", f"/{server.key[:-1]}/", f"/{server.key}x/", "/%C3%A9/", f"/x{home}"):
        status, text, _ = ask(server, path)
        assert status == 403
        assert server.key not in text


@pytest.mark.parametrize(
    "header",
    ["Host: other.example:{port}", "Host: 127.0.0.1", "Origin: http://other.example", "Origin: null"],
)
def test_other_hosts_and_origins_are_refused_even_with_the_key(server, header):
    headers = dict([header.format(port=server.port).split(": ")])
    assert ask(server, f"/{server.key}/", headers, {"example": "payroll"})[0] == 403
    assert "Open now" not in ask(server, f"/{server.key}/")[1]


def test_pages_are_not_stored_framed_or_given_a_cookie(server):
    headers = ask(server, f"/{server.key}/")[2]
    assert headers["Cache-Control"] == "no-store"
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "Set-Cookie" not in headers


def test_it_listens_on_loopback_alone_with_a_new_key_each_time(monkeypatch):
    bound, addresses = [], []

    def create(*arguments, create=serving.create_server, **options):
        made = create(*arguments, **options)
        bound.append(made.socket.getsockname()[0])
        made.run = made.close
        return made

    monkeypatch.setattr(serving, "create_server", create)
    for _ in range(2):
        serving.serve(0, lambda *both: addresses.extend(both))
    assert bound == ["127.0.0.1"] * 2
    assert len({address.split("/")[-2] for address in addresses}) == 4


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_nothing_stays_on_disk_however_it_ends(started, name):
    with started() as server:
        assert ask(server, f"/{server.key}/", form={"example": "payroll"})[0] == 303
        (table,) = server.folder.rglob("*.csv")
        assert (server.folder / table.relative_to(server.folder).parts[0]).stat().st_mode & 0o077 == 0
        server.process.send_signal(getattr(signal, name))
        server.process.wait(120)
    deadline = time.monotonic() + 60
    while name == "SIGKILL" and any(server.folder.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(server.folder.iterdir()) == []


@posix
def test_the_browser_gets_an_address_that_serves_once_and_ctrl_c_asks_about_unsaved_work(started):
    with started(browser="echo") as server:
        printed = (line for line in server.process.stdout if line.startswith("http"))
        once = next(printed).strip().partition(server.host)[2]
        assert server.key not in once
        assert ask(server, once, {"Origin": "http://other.example"})[0] == 403
        assert ask(server, once)[2]["Location"] == f"/{server.key}/"
        status, text, _ = ask(server, once)
        assert (status, server.key in text, "has been used" in text) == (403, False, True)

        page = ask(server, f"/{server.key}/", form={"example": "payroll"})[2]["Location"]
        ask(server, page, form={"missing_codes:age": "-99"})
        server.process.send_signal(signal.SIGINT)
        assert "'example-payroll.csv' is not saved" in server.process.stderr.readline()
        assert ask(server, page)[0] == 200
        server.process.send_signal(signal.SIGINT)
        server.process.wait(60)
    assert list(server.folder.iterdir()) == []


def test_a_start_clears_what_a_power_cut_left_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch.tempfile, "tempdir", str(tmp_path))
    names = ["fairtwin-app-cut", "fairtwin-app-old", "fairtwin-app-starting", "other"]
    for name in names:
        (tmp_path / name).mkdir()
        (tmp_path / name / ("lock" if name in ("fairtwin-app-cut", "other") else "payroll.csv")).touch()
    os.utime(tmp_path / "fairtwin-app-old", (0, 0))
    with scratch.swept_folder() as running, scratch.swept_folder() as second:
        assert {path.name for path in tmp_path.iterdir()} == {*names[2:], running.name, second.name}
    assert {path.name for path in tmp_path.iterdir()} == {*names[2:]}


def test_on_windows_ctrl_c_reaches_neither_the_sweeper_nor_a_worker(tmp_path, monkeypatch):
    flags = []

    def start(*arguments, creationflags, start=subprocess.Popen, **options):
        flags.append(creationflags)
        return start(*arguments, **options)

    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x8000000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(scratch.tempfile, "tempdir", str(tmp_path))
    with scratch.swept_folder() as folder:
        worker.Worker(folder).cancel()
    assert flags == [0x8000200, 0x200]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_worker_leaves_standard_input_unread_which_on_windows_would_hang_scipy(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    working = worker.Worker(tmp_path)
    try:
        assert (
            working.ask("describe", Recipe("adapt", tmp_path / "a.csv", {}), []).result()["overview"].rows
            == 1
        )
        assert os.readlink(f"/proc/{working._process.pid}/fd/0") == os.devnull
    finally:
        working.cancel()


@posix
def test_where_a_port_can_be_had_alone_it_is(monkeypatch):
    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_KEEPALIVE, raising=False)  # A stand-in.
    with serving._bound(0) as listener:
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert not listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)


def test_a_port_in_use_and_an_impossible_one_get_a_message(command_line):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Give another --port" in command_line(f"app --no-browser --port {port}", 2)
    assert "from 0 to 65535" in command_line("app --port 70000", 2)


def test_without_the_extra_it_says_what_to_install(command_line, monkeypatch):
    monkeypatch.setitem(sys.modules, "flask", None)
    assert 'pip install ".[app]"' in command_line("app", 2)
