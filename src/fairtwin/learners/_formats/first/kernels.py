"""Kernels that give each row's place and class chances under a model of format 1.

X is (n, p) float64 and groups is (n,) int64.
"""

import math

import numpy as np

from fairtwin._jit import kernel
from fairtwin.learners._formats.first.parts import BINS, Design, Features, Forest, Latent, Tables
from fairtwin.learners._formats.rank_kernels import normalise
from fairtwin.learners._formats.row_kernels import evaluate_terms

Array = np.ndarray


@kernel
def locate(design: Design, latent: Latent, X: Array, groups: Array) -> Array:
    """Return the (2, n) locations and spreads."""
    inputs, starts, level_columns = design.level_inputs, design.level_starts, design.level_columns
    coefficients = latent.coefficients
    terms = evaluate_terms(design.term_inputs, design.ramps, X, 0, np.empty(len(X)))
    place = np.ones((2, len(X)))
    for part in range(1 if len(latent.noise_shares) else 2):
        for i in range(len(X)):
            group = groups[i]
            sums = coefficients[0, group, part, 0]
            for t in range(len(terms)):
                sums += coefficients[0, group, part, 1 + t] * terms[t, i]
            for j in range(len(inputs)):
                x = X[i, inputs[j]]
                column = level_columns[starts[j] + (int(x) + 1 if x >= 0 else 0)]
                if column >= 0:
                    sums += coefficients[0, group, part, column]
            place[part, i] = math.exp(min(max(sums, -30.0), 30.0)) if part else sums
    return place


@kernel
def encode(features: Features, X: Array, groups: Array, locations: Array) -> Array:
    """Return the (n, F) uint8 features."""
    inputs, edges, starts, lookups = features
    codes = np.empty((len(locations), len(inputs)), np.uint8)
    for f in range(len(inputs)):
        source = inputs[f]
        for i in range(len(locations)):
            x = X[i, source] if source < X.shape[1] else groups[i] if source == X.shape[1] else locations[i]
            if starts[f] >= 0:
                codes[i, f] = lookups[starts[f] + (int(x) + 1 if x >= 0 else 0)]
            else:
                codes[i, f] = 0
                for e in range(BINS - 1):
                    codes[i, f] += x > edges[f, e]
    return codes


@kernel
def apply_tables(tables: Tables, codes: Array, groups: Array, chances: Array) -> None:
    """Multiply the chances by the tables' factors."""
    features, starts, strides, factors = tables
    for j in range(len(features)):
        feature, first, stride = features[j], starts[j], strides[j]
        for i in range(len(codes)):
            cell = codes[i, feature] * stride + (groups[i] if stride > 1 else 0)
            for k in range(chances.shape[1]):
                chances[i, k] *= factors[0, first + cell, k]
        if j % 4 == 3:  # A long product would leave float32's range.
            normalise(chances)


@kernel
def sum_leaves(forest: Forest, codes: Array) -> Array:
    """Return the (n, padded K) float32 sums of the rows' leaves."""
    roots, depths, _, nodes, leaves = forest
    sums = np.zeros((len(codes), leaves.shape[1]), np.float32)
    for tree in range(len(roots)):
        for i in range(len(codes)):
            node = np.uint32(roots[tree])
            for _ in range(depths[tree]):
                node = np.uint32(nodes[node, 2] + (codes[i, nodes[node, 0]] > nodes[node, 1]))
            for k in range(leaves.shape[1]):
                sums[i, k] += leaves[nodes[node, 3], k]
    return sums
