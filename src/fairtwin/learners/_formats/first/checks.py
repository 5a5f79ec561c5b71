"""Check the arrays of a model of format 1. Its kernels check no bounds, so each index is proved here."""

from collections.abc import Mapping

import numpy as np

from fairtwin.learners._conditional import Shape
from fairtwin.learners._formats.checks import Types, check_terms, require, typed, within
from fairtwin.learners._formats.first.parts import BINS, Features, Model
from fairtwin.learners._formats.parts import padded

_INDICES = (
    "level_inputs level_starts level_columns inputs lookup_starts features starts strides roots depths seen"
)
_TYPES: Types = dict.fromkeys(_INDICES.split(), (np.int64, 1)) | {
    "term_inputs": (np.int64, 2),
    "ramps": (np.float64, 3),
    "coefficients": (np.float64, 4),
    "edges": (np.float64, 2),
    "lookups": (np.uint8, 1),
    "factors": (np.float32, 3),
    "nodes": (np.uint32, 2),
    "leaves": (np.float32, 2),
}


def checked_model(arrays: Mapping[str, np.ndarray], shape: Shape) -> Model:
    """Return the model that the arrays describe, or raise ValueError or KeyError."""
    model: Model = typed(Model, arrays, _TYPES)
    _check_design(model, shape)
    sizes = _feature_sizes(model.features, shape)
    _check_tables(model, shape, sizes)
    _check_forest(model, len(sizes))
    return model


def _check_design(model: Model, shape: Shape) -> None:
    design, size, inputs = model.design, model.latent.coefficients.shape, len(shape.cardinalities)
    check_terms(design.term_inputs, design.ramps, inputs)
    require(size[:3] == (1, shape.n_groups, 2) and size[3] > len(design.ramps), "the coefficients")
    require(within(design.level_inputs, 0, inputs) and within(design.level_columns, -1, size[3]), "a level")
    for source, start in zip(design.level_inputs.tolist(), design.level_starts.tolist(), strict=True):
        levels = shape.cardinalities[source]
        require(levels > 0 and 0 <= start < len(design.level_columns) - levels, "an input's levels")


def _feature_sizes(features: Features, shape: Shape) -> np.ndarray:
    cardinalities = (*shape.cardinalities, shape.n_groups, 0)
    require(within(features.inputs, 0, len(cardinalities)), "a feature's input")
    require(features.edges.shape == (len(features.inputs), BINS), "the features' edges")
    sizes = (features.edges < np.inf).sum(axis=1) + 1
    for f, (source, start) in enumerate(
        zip(features.inputs.tolist(), features.lookup_starts.tolist(), strict=True)
    ):
        if start >= 0:
            levels = cardinalities[source]
            require(levels > 0 and start + levels < len(features.lookups), "a feature's levels")
            sizes[f] = int(features.lookups[start : start + levels + 1].max()) + 1
    return sizes


def _check_tables(model: Model, shape: Shape, sizes: np.ndarray) -> None:
    features, starts, strides, factors = model.tables
    require(len(features) == len(starts) == len(strides) and within(features, 0, len(sizes)), "the tables")
    if len(features):
        require(factors.shape[::2] == (1, padded(len(model.latent.cuts) - 1)), "the tables' size")
        require(np.isin(strides, (1, shape.n_groups)).all() and (factors > 0).all(), "a table")
        require(within(starts, 0, factors.shape[1]), "a table's start")
        require((starts + sizes[features] * strides <= factors.shape[1]).all(), "a table's end")


def _check_forest(model: Model, n_features: int) -> None:
    roots, depths, seen, nodes, leaves = model.forest
    require(len(roots) == len(depths) == len(seen) and nodes.shape[1] == 4, "the trees")
    if len(roots):
        feature, threshold, left, leaf = nodes.astype(np.int64).T
        require(within(roots, 0, len(nodes)) and within(depths, 0, 64), "a tree")
        require(within(feature, 0, n_features) and within(left + (threshold < 255), 0, len(nodes)), "a node")
        require(leaves.shape[1] == padded(len(model.latent.cuts) - 1) and (leaves > 0).all(), "the leaves")
        require(within(leaf, 0, len(leaves)), "a leaf")
