"""Grow a forest whose leaves correct class probabilities, on half of the folds for each tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from fairtwin.learners._conditional import FOLDS, Problem
from fairtwin.learners._engine import tree_kernels as kernels
from fairtwin.learners._engine.features import Feature, flatten, numeric_feature, ordered_level_features
from fairtwin.learners._engine.lanes import LANES
from fairtwin.learners._engine.parts import BINS, NO_FOREST, Forest
from fairtwin.learners._engine.row_kernels import encode, sum_leaves
from fairtwin.learners._engine.terms import Profile, profile

_CELLS_AT_ONCE = 250_000
_DIRECTIONS = LANES - 1
_STRENGTHS = np.array([0.1, 0.25, 0.4, 0.6, 0.8, 1.0], np.float32)


@dataclass(frozen=True)
class Growth:
    """How a forest is grown."""

    trees: int  # An even number, at most 70.
    least_leaf: float
    most_leaves: int  # Roughly: leaves grow with the table, so that the model's size is bounded.
    deepest: int
    chance: float  # How often noise alone would split a node on one feature.
    tried: float  # The share of the features tried at each node.
    prior: float  # Rows' worth of trust in the uncorrected probabilities, for each leaf and class.
    # What an additive model leaves shows in no single split, so a correcting forest first splits on the
    # group and once more regardless. Out-of-bag loss then decides how much of it to keep.
    correcting: bool


def _halves() -> list[int]:
    """Return every half of the folds as a bit mask, each beside its complement, the most unlike first."""
    masks = [sum(1 << fold for fold in half) for half in combinations(range(1, FOLDS), FOLDS // 2)]
    unlike = [sum((fold & row).bit_count() % 2 << fold for fold in range(FOLDS)) for row in range(1, FOLDS)]
    return [side for mask in dict.fromkeys(unlike + masks) for side in (mask, mask ^ (2**FOLDS - 1))]


_HALVES = _halves()


def fit_forest(
    problem: Problem,
    profiles: Sequence[Profile],
    classes: np.ndarray,
    locations: np.ndarray,
    chances: np.ndarray,
    n_classes: int,
    growth: Growth,
) -> tuple[list[Feature], Forest]:
    """Return a forest and the features it reads, or none if there is nothing left to correct."""
    embedding = _embedding(problem, classes, chances, n_classes)
    targets, freedom = _targets(problem, kernels.residuals(chances, classes, embedding))
    features = _features(problem, profiles, locations, classes, embedding)
    if not features or not freedom:
        return [], NO_FOREST
    codes = encode(flatten(features), problem.rows.X, problem.rows.groups, locations, 0)
    sizes = np.array([feature.size for feature in features])
    least = max(growth.least_leaf, problem.weights.sum() / 4 / growth.most_leaves)
    tried = max(growth.tried, min(3 / len(features), 1.0))
    limits = float(least), float(chdtri(freedom, growth.chance)), float(tried), growth.deepest
    bounds = np.searchsorted(problem.rows.folds, np.arange(FOLDS + 1))
    folds = [np.arange(bounds[fold], bounds[fold + 1], dtype=np.uint32) for fold in range(FOLDS)]
    sources = [feature.source for feature in features]
    first = sources.index(len(profiles)) if growth.correcting and len(profiles) in sources else -1

    strength = partial(_best_strength, problem, codes, classes, chances)
    trees = []
    for number, mask in enumerate(_HALVES[: growth.trees]):
        rows = np.concatenate([folds[fold] for fold in range(FOLDS) if mask >> fold & 1])
        nodes, spans, depth = kernels.grow(codes, sizes, targets, rows, limits, first, problem.seed + number)
        leaves = kernels.leaf_ratios(rows, spans, classes, problem.weights, chances, growth.prior)
        trees.append((nodes, leaves, depth))
        if growth.correcting and number == 3 and not strength(_joined(trees), least_gain=0.5):
            return [], NO_FOREST
    forest = _joined(trees)
    if growth.correcting:
        if not (kept := strength(forest, least_gain=3.0)):
            return [], NO_FOREST
        forest = forest._replace(leaves=1 + np.float32(kept) * (forest.leaves - 1))
    return features, forest


def _embedding(problem: Problem, classes: np.ndarray, chances: np.ndarray, n_classes: int) -> np.ndarray:
    """Return (K, 8) float32 vectors for the classes, in which alike classes are near each other."""
    masses = np.bincount(classes, minlength=n_classes) / len(classes)
    embedding = np.zeros((n_classes, LANES), np.float32)
    if not problem.shape.n_levels:
        ranks = np.cumsum(masses) - masses / 2
        waves = min(n_classes - 1, 4)
        embedding[:, :waves] = np.cos(np.pi * np.outer(ranks, np.arange(1, waves + 1)))
    elif n_classes <= LANES:
        embedding[:, : n_classes - 1] = np.eye(n_classes)[:, 1:]
    else:
        # The directions in which rows' chances differ most; failing that, the commonest levels.
        scale = 1 / np.sqrt(masses + 5 / len(classes))
        sample = (chances[:: len(chances) // 1000 + 1, :n_classes] - masses) * scale
        directions = np.random.default_rng(0).standard_normal((n_classes, _DIRECTIONS))
        for _ in range(4):
            pulled = sample.T @ (sample @ directions) / len(sample) + 1e-3 * masses[:, None] * directions
            directions = np.linalg.qr(pulled)[0]
        embedding[:, :_DIRECTIONS] = directions * scale[:, None]
    return embedding - (masses @ embedding).astype(np.float32)


def _targets(problem: Problem, residuals: np.ndarray) -> tuple[np.ndarray, int]:
    """Whiten and weigh the residuals, and count the directions in which they vary."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals / len(residuals)).astype(np.float64))
    varies = variances > max(1e-4 * variances[-1], 1e-12)
    whitening = np.zeros((LANES, LANES), np.float32)
    whitening[:, : varies.sum()] = axes[:, varies] / np.sqrt(variances[varies])
    targets = residuals @ whitening
    targets[:, -1] = 1
    targets *= problem.weights.astype(np.float32)[:, None]
    return targets, int(varies.sum())


def _features(
    problem: Problem,
    profiles: Sequence[Profile],
    locations: np.ndarray,
    classes: np.ndarray,
    embedding: np.ndarray,
) -> list[Feature]:
    X, groups, _ = problem.rows
    step = len(X) // 4000 + 1
    summaries = [*profiles, profile(groups, problem.shape.n_groups), profile(locations[::step])]
    features = []
    for index, summary in enumerate(summaries):
        if not summary.nominal:
            features.append(numeric_feature(index, summary, BINS))
        elif np.count_nonzero(summary.counts) > 1:
            levels = groups + 1 if index == X.shape[1] else np.fmax(X[:, index] + 1, 0).astype(np.intp)
            table = np.bincount(
                levels * len(embedding) + classes, minlength=len(summary.counts) * len(embedding)
            )
            features += ordered_level_features(index, summary, table.reshape(-1, len(embedding)) @ embedding)
    return [feature for feature in features if feature.size > 1]


def _joined(trees: Sequence[tuple[np.ndarray, np.ndarray, int]]) -> Forest:
    roots = np.cumsum([0, *(len(nodes) for nodes, _, _ in trees[:-1])], dtype=np.int64)
    first_leaves = np.cumsum([0, *(len(leaves) for _, leaves, _ in trees[:-1])])
    nodes = np.concatenate([nodes for nodes, _, _ in trees])
    offsets = np.stack([roots, first_leaves], axis=1).astype(np.uint32)
    nodes[:, 2:] += np.repeat(offsets, [len(nodes) for nodes, _, _ in trees], axis=0)
    return Forest(
        roots,
        np.array([depth for _, _, depth in trees], np.int64),
        np.array(_HALVES[: len(trees)], np.int64),
        nodes,
        np.concatenate([leaves for _, leaves, _ in trees]),
    )


def _best_strength(
    problem: Problem,
    codes: np.ndarray,
    classes: np.ndarray,
    chances: np.ndarray,
    forest: Forest,
    least_gain: float,
) -> float:
    """Return the share of the forest's correction that has the least out-of-bag log loss, if it helps."""
    own, mean = np.empty((2, len(classes)), np.float32)
    step = _CELLS_AT_ONCE // chances.shape[1]
    for start in range(0, len(classes), step):
        rows = slice(start, start + step)
        ratios = sum_leaves(forest, codes[rows], problem.rows.folds, start)
        ratios /= len(forest.roots) // 2
        own[rows] = ratios[np.arange(len(ratios)), classes[rows]] - 1
        mean[rows] = np.einsum("ik,ik->i", chances[rows], ratios) - 1
    strengths = _STRENGTHS[:, None]
    gains = np.log((1 + strengths * own) / (1 + strengths * mean)) @ problem.weights.astype(np.float32)
    return float(_STRENGTHS[gains.argmax()]) if gains.max() > least_gain else 0.0
