"""The rivals, and how the experiments score a method."""

import numpy as np
import pytest

from experiments import adaptation, rivals
from experiments.runner import Sizes
from experiments.tasks import evaluate, simulated, thresholded
from fairtwin import metrics
from fairtwin.datasets import paper_model

TASK = simulated(paper_model("c"), Sizes(rows=2000), 0)


def test_a_predictor_that_reads_only_the_group_differs_from_every_twin():
    (row,) = evaluate(lambda _: {"only": lambda table: thresholded(0.8 - 0.6 * table.A.to_numpy())}, TASK)
    assert (row["gap"], row["flips"], row["twin_gap"]) == pytest.approx((1, 1, 0.6))
    assert row["accuracy"] == pytest.approx((TASK.test.Y != TASK.test.A).mean())


def test_exact_twins_have_parity():
    (row,) = evaluate(adaptation.on_exact_twins, TASK)
    assert abs(row["gap"]) < 0.06  # Three standard errors.
    assert row["flips"] == 0


def test_reweighing_makes_the_label_independent_of_the_group():
    groups, labels = TASK.others(TASK.train), TASK.train.Y.to_numpy()
    weights = rivals.reweighing_weights(groups, labels)
    assert metrics.parity_gap(labels, groups, sample_weight=weights) == pytest.approx(0, abs=1e-12)
    assert np.average(labels, weights=weights) == pytest.approx(labels.mean())


def test_quantile_matching_meets_halfway():
    grid = np.linspace(0, 0.5, 1000)
    scores, others = np.concatenate([grid, grid + 0.4]), np.arange(2000) >= 1000
    matched = rivals.match_quantiles(scores, others, scores, others)
    np.testing.assert_allclose(matched, np.tile(grid + 0.2, 2), atol=1e-3)


def test_the_rivals_that_aim_at_parity_reach_it():
    rows = {
        row["variant"]: row for m in (rivals.plain_logistic, rivals.reductions) for row in evaluate(m, TASK)
    }
    assert rows["plain"]["gap"] > 0.4
    for variant in ("thresholds", "matching", "0.001"):
        assert abs(rows[variant]["gap"]) < 0.09  # Three standard errors, of training and test rows together.


def test_mmd_matches_its_definition():
    torch = pytest.importorskip("torch")
    from experiments.pscf import mmd_squared

    latent, others = torch.tensor([[0.0, 0.0], [6.0, 8.0], [6.0, 8.0]]), torch.tensor([False, True, True])
    assert float(mmd_squared(latent, others)) == pytest.approx(2 - 2 / np.e)


def test_pscf_is_seeded_and_removes_most_of_a_known_gap():
    pytest.importorskip("torch")
    from experiments.pscf import pscf

    first, second = (
        evaluate(lambda task: pscf(task, ["X1", "X2", "X3", "X4"], 10, epochs=3, draws=5), TASK) for _ in "12"
    )
    assert first == second
    plain = evaluate(rivals.plain_logistic, TASK)[0]
    assert first[1]["variant"] == "chiappa"
    assert abs(first[1]["gap"]) < plain["gap"] / 3
