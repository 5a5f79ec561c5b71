"""The committed page against the committed results."""

import re
from itertools import product
from pathlib import Path

import pytest
from PIL import Image

from experiments import figures, findings, page, simulations, tables
from experiments import results as names
from experiments.__main__ import RESULTS
from experiments.results import DEFAULT, EXACT, PAPER, Results
from experiments.runner import Sizes, unfinished

DOCS = Path(__file__).resolve().parents[2] / "docs"
FOREST = f"{DEFAULT}, forest"


@pytest.fixture(scope="module")
def results():
    return Results(RESULTS)


def test_the_page_is_what_the_results_give(results):
    assert (DOCS / "experiments.md").read_text("utf-8") == page.text(results), "Run python -m experiments"


def test_every_figure_is_shown_and_was_drawn_from_these_results(results):
    shown = re.findall(r"\(figures/(\w+)\.png\)", (DOCS / "experiments.md").read_text("utf-8"))
    assert sorted(shown) == sorted(draw.__name__ for draw in figures.FIGURES)
    for name in shown:
        with Image.open(DOCS / "figures" / f"{name}.png") as image:
            assert image.info["Source"] == results.digest


def test_the_simulations_are_complete_and_of_full_size(results):
    assert results.sizes == Sizes()
    assert not unfinished(list(simulations.jobs(Sizes())), RESULTS)


def test_the_real_tables_are_complete(shared_data):
    assert not unfinished(list(tables.jobs(Sizes(), shared_data)), RESULTS)


def test_the_stored_results_of_a_rival_can_be_reproduced(results):
    job = next(job for job in simulations.jobs(Sizes()) if job.key == ("c", "remover", 3))
    (row,), stored = job.run(), results.rows("parity", "c", "CorrelationRemover").iloc[3]
    for measure in ("accuracy", "gap", "auc", "twin_gap"):
        assert row[measure] == pytest.approx(stored[measure], abs=1e-3)  # A row or two may cross 0.5.


# The page's numbers follow the results by themselves. These tests hold its sentences to them too.


def test_rivals_are_better_at_plain_parity(results):
    rivals = ["Quantile matching, forest", "Reductions, ε = 0.001", "ThresholdOptimizer, forest"]
    for case in ("adult", "compas"):
        assert all(abs(results.mean("tables", case, rival, "gap")) < findings.CLOSED for rival in rivals)
        assert findings.ahead(results, "tables", case, rivals[:2], FOREST)


def test_rivals_match_the_twins_decisions_only_on_the_linear_models(results):
    for model in "abc":
        best = min(results.mean("parity", model, rival, "flips") for rival in names.MODEL_RIVALS)
        ours = results.mean("parity", model, DEFAULT, "flips")
        assert best > 2 * ours if model == "c" else best < 1.25 * ours


def test_pscf_misses_one_published_score(results):
    scores = product(("adult", "compas"), tables.BETAS, ("accuracy", "gap"))
    assert [key for key in scores if not findings.matches_published(results, *key)] == [("adult", 10, "gap")]


def test_pscf_is_more_accurate_and_on_compas_ahead(results):
    for case, name in product(("adult", "compas"), names.ALL_PSCF):
        assert results.mean("pscf", case, name, "accuracy") > results.mean("pscf", case, FOREST, "accuracy")
    assert findings.ahead(results, "pscf", "compas", ["PSCF, true group, β = 0"], FOREST)


def test_the_page_explains_every_loss_of_the_default(results):
    losses = [(d.setting, d.measure) for d in findings.differences(results) if not d.default_wins]
    assert {setting.split(",")[0] for setting, _ in losses} == {"Model A", "Adult", "COMPAS"}
    assert {measure for setting, measure in losses if setting.startswith("COMPAS")} == {"accuracy"}
    gaps = [results.mean("tables", "compas", f"{name}, logistic", "gap") for name in (PAPER, DEFAULT)]
    assert gaps[0] < gaps[1] < 0
    paper, default, exact = (results.mean("parity", "a", s, "positive_rate") for s in (PAPER, DEFAULT, EXACT))
    assert exact - paper > abs(exact - default)


@pytest.mark.parametrize(
    ("experiment", "measure", "lower"),
    [
        ("tables", "accuracy", [0, 1]),
        ("tables", "gap", [0, 1]),
        ("adult_twins", "label_gap", [0, 1]),
        ("adult_twins", "leak", [0, 2]),
    ],
)
def test_on_adult_the_losses_follow_the_learner_and_the_leak_the_siblings(
    results, experiment, measure, lower
):
    means = [results.mean(experiment, "adult", name, measure) for name in names.CROSSED]
    assert sorted(sorted(range(4), key=means.__getitem__)[:2]) == lower
