import shlex
from types import SimpleNamespace

import pytest

from fairtwin._cli import main
from fairtwin.datasets import make_pay


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        found = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        assert "Traceback" not in err
        return SimpleNamespace(out=out, err=err)

    return command


@pytest.fixture
def pay(tmp_path):
    """A payroll, saved as pay.csv with its options in pay.toml."""
    data = make_pay()
    data.table.to_csv(tmp_path / "pay.csv", index=False)
    (tmp_path / "pay.dag").write_text(str(data.graph))
    (tmp_path / "pay.toml").write_text(
        'table = "pay.csv"\ngraph = "pay.dag"\nprotected = "sex"\nbaseline = "Male"\noutcome = "salary"\n'
        'id_column = "id"\nkinds = { grade = ["Junior", "Associate", "Senior", "Lead"] }\n'
    )
    return data
