import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from fairtwin import FairAdapter, audit
from fairtwin.datasets import make_hiring, make_pay


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in an audit. On these small tables, more threads only spin."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def no_leak_check(monkeypatch):
    """Half of a small audit's time goes to this check, which has tests of its own."""
    monkeypatch.setattr("fairtwin.metrics.leak", lambda *_, **__: 0.0)


@pytest.fixture(scope="session")
def hiring():
    return make_hiring(1200)


@pytest.fixture(scope="session")
def pay():
    return make_pay(400)


@pytest.fixture(scope="session")
def linear():
    """Make a table in which the gap in y is 1 directly, 2 through w, and 0.5 through the background z."""

    def make(rows=1200, seed=0, **options):
        rng = np.random.default_rng(seed)
        a = rng.random(rows) < 0.5
        z = 0.5 * a + rng.normal(size=rows)
        w = 2 * a + 2 * rng.normal(size=rows)
        y = a + w + z + 0.5 * rng.normal(size=rows)
        table = pd.DataFrame({"id": np.arange(rows), "a": np.where(a, "m", "f"), "z": z, "w": w, "y": y})
        options = {"protected": "a", "baseline": "m", "outcome": "y", "id_column": "id", **options}
        return FairAdapter(options.pop("graph", "a <-> z; a -> w; {a z w} -> y"), **options), table

    return make


@pytest.fixture(scope="session")
def full_report(hiring):
    """A report with a model, trade-offs and people."""
    return audit(
        hiring.adapter(),
        hiring.table,
        model=lambda rows: rows["test_score"],
        favourable="high",
        threshold=70,
        tradeoffs=[[], ["test_score"]],
        people=3,
    )


@pytest.fixture(scope="session")
def hostile_report():
    """Every name that a user controls is markup, mathematics or a label that Matplotlib hides."""
    rng = np.random.default_rng(0)
    script = "<script>window.ran=1</script>"
    group = rng.choice(["$x$", "<script>", "_under"], 450)
    table = pd.DataFrame(
        {
            "<b>g</b>": group,
            "<script>": rng.choice([script, "$x$", "_hidden", "$\\frac{$", "日本 & -->"], 450),
            "$x$": rng.normal(size=450) + (group == "$x$"),
            "{{ 7*7 }}": np.where(group == "$x$", "<img src=x>", '"><svg onload=alert(1)>'),
            "</style>y": rng.normal(size=450) + (group == "$x$"),
        }
    )
    edges = [("<b>g</b>", "<script>"), ("<b>g</b>", "$x$"), ("<script>", "</style>y"), ("$x$", "</style>y")]
    edges.append(("<b>g</b>", "</style>y"))
    adapter = FairAdapter(edges, protected="<b>g</b>", baseline="$x$", outcome="</style>y")
    options = {
        "favourable": "high",
        "unit": "{{ 7*7 }}",
        "people": 5,
        "cost": True,
        "tradeoffs": [["<script>"]],
    }
    return audit(adapter, table, model=lambda rows: rows["$x$"], title=f"</title>{script}", **options)
