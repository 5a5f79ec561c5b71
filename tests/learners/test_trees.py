"""The forest's kernels, against plain versions."""

import numpy as np
import pytest

from fairtwin.learners._tree_kernels import grow
from fairtwin.learners._trees import Trees


def impurity(classes, weights):
    masses = np.bincount(classes, weights)
    return masses.sum() - masses @ masses / masses.sum()


@pytest.mark.parametrize("seed", range(5))
def test_each_node_takes_the_best_of_its_drawn_cuts_and_the_best_leaf_splits_first(seed):
    rng, least = np.random.default_rng(seed), 12
    ranks = rng.integers([2, 9, 300, 1], size=(400, 4)).astype(np.int32)
    classes = (ranks[:, 0] + ranks[:, 2] // 100 + rng.integers(2, size=400)).astype(np.intp)
    weights, draws = rng.uniform(0.5, 2, 400).astype(np.float32), rng.random((15, 4))

    def best_cut(node, rows):
        low, high = ranks[rows].min(axis=0), ranks[rows].max(axis=0)
        found = [(0.0, 0, 0, None)]
        for column, cut in enumerate(low + (draws[node] * (high - low)).astype(int)):
            sides = rows[ranks[rows, column] <= cut], rows[ranks[rows, column] > cut]
            if min(map(len, sides)) >= least:
                whole, *parts = (impurity(classes[part], weights[part]) for part in (rows, *sides))
                found.append((whole - sum(parts), column, cut, sides))
        return max(found, key=lambda one: one[0])

    nodes, leaves = grow(ranks, classes, weights, least, draws), {0: best_cut(0, np.arange(400))}
    assert len(nodes) == 15
    for child in range(1, 15, 2):
        _, column, cut, sides = leaves.pop(node := max(leaves, key=lambda one: leaves[one][0]))
        assert nodes[node].tolist() == [column, cut, child]
        leaves |= {child + side: best_cut(child + side, sides[side]) for side in (0, 1)}
    assert not nodes[[*leaves], 2].any()


@pytest.mark.parametrize("rows", [5, 600])
def test_a_row_gets_the_mean_of_the_leaves_that_it_walks_to(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3)).round(1)
    trees = Trees.fit(X, (X[:, 0] + rng.normal(size=rows) > 0).astype(np.intp), np.ones(rows), 0, leaf=1.0)

    def leaf(row, place):
        while place >= 0:
            place = trees.children[place, int(row[trees.columns[place]] > trees.thresholds[place])]
        return trees.leaves[~place]

    plain = [np.mean([leaf(row, root) for root in trees.roots], axis=0) for row in X[:50]]
    assert trees.shares(X[:50]) == pytest.approx(np.array(plain))
