import importlib.util
import os
import re
import shutil
from html import unescape
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, settings

from fairtwin._adaptation import training

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Test processes already fill the cores. They inherit these limits, so each keeps to one thread."""
    if config.option.numprocesses:
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"):
            os.environ.setdefault(name, "1")


@pytest.hookimpl(tryfirst=True)  # Before pytest-xdist reads the marks.
def pytest_collection_modifyitems(items):
    """Keep tests that share fixtures in one process: a folder if it has fixtures of its own, else a file."""
    for item in items:
        folder = item.path.parent
        whole = folder != Path(__file__).parent and (folder / "conftest.py").exists()
        item.add_marker(pytest.mark.xdist_group(folder.name if whole else item.path.stem))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(params=["pandas", "polars", "arrow"], scope="session")
def as_frame(request):
    """Convert a pandas frame to each supported library in turn."""
    return {
        "pandas": lambda frame: frame,
        "polars": pl.from_pandas,
        "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    }[request.param]


@pytest.fixture
def no_fitting(monkeypatch):
    monkeypatch.setattr(training, "fit_mechanisms", lambda *_: pytest.fail("The fit was started."))


@pytest.fixture(scope="session")
def tables_of():
    """Read the rows of all a page's tables, each as text by heading."""

    def cells(row):
        found = re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.DOTALL)
        return [unescape(re.sub(r"<[^>]+>", "", cell)).strip() for cell in found]

    def read(page):
        tables = (table.split("<tr>")[1:] for table in re.findall(r"<thead>.*?</table>", page, re.DOTALL))
        return [dict(zip(cells(head), cells(row), strict=False)) for head, *rows in tables for row in rows]

    return read


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not (chromium and importlib.util.find_spec("playwright")):
        give_up = pytest.fail if "FAIRTWIN_REQUIRE_BROWSER" in os.environ else pytest.skip
        give_up("needs Playwright, and chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=chromium)
        yield opened
        opened.close()
