import json
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from fairtwin._cli import main
from fairtwin.datasets import make_pay


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    """Start `fairtwin app`, with a temporary folder of its own."""

    @contextmanager
    def start(folder=None, browser=None):
        folder = folder or tmp_path_factory.mktemp("server")
        command = [sys.executable, "-m", "fairtwin", "app", "--browser" if browser else "--no-browser"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TMPDIR", str(folder))
            patch.setenv("BROWSER", browser or "")
            # Tests that a script runs in the background ignore Ctrl+C, and the app would inherit that.
            inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
            process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.PIPE if browser else None, text=True
            )
            signal.signal(signal.SIGINT, inherited)
        with process:
            try:
                found = re.search(r"http://(127\.0\.0\.1:(\d+))/(\S+)/", process.stdout.readline())
                address, host, port, key = found[0], *found.groups()
                yield SimpleNamespace(
                    process=process, folder=folder, address=address, host=host, port=int(port), key=key
                )
            finally:
                process.terminate()

    return start


@pytest.fixture(scope="module")
def server(started):
    with started() as running:
        yield running


@pytest.fixture
def same_figures(command_line, tmp_path):
    """Return the figures that the app gave, after checking them against a command's."""

    def check(line, figures):
        command_line(f"{line} --json theirs.json")
        ours = json.loads(figures.read_text(encoding="utf-8"))
        assert ours == json.loads((tmp_path / "theirs.json").read_text(encoding="utf-8"))
        return ours

    return check


@pytest.fixture
def payroll():
    return make_pay(400).table


@pytest.fixture
def command_line(tmp_path, monkeypatch, capsys):
    """Run a command in the test's folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        found, printed = main(shlex.split(line)), capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return run
