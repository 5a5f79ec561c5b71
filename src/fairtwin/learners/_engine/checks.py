"""Check a saved model's arrays. The kernels check no bounds, so each index they follow is proved here."""

from collections.abc import Mapping

import numpy as np

from fairtwin.learners._conditional import Shape
from fairtwin.learners._engine.lanes import padded
from fairtwin.learners._engine.parts import (
    BINS,
    GRID,
    NO_DESIGN,
    NO_FEATURES,
    NO_FOREST,
    NO_TABLES,
    Features,
    Latent,
    Model,
)

_REALS = np.zeros(0)
_TEMPLATE = Model(
    NO_DESIGN,
    Latent(_REALS, _REALS, np.zeros((0, 0, 0, 0)), _REALS, _REALS, _REALS, _REALS),
    NO_FEATURES,
    NO_TABLES,
    NO_FOREST,
)


def checked_model(arrays: Mapping[str, np.ndarray], shape: Shape) -> Model:
    """Return the model that the arrays describe, or raise ValueError or KeyError."""
    parts = []
    for name, template in _TEMPLATE._asdict().items():
        fields = []
        for field, like in template._asdict().items():
            array = arrays[f"{name}.{field}"]
            _require(array.dtype == like.dtype and array.ndim == like.ndim, f"the type of {name}.{field}")
            sound = ~np.isnan(array) if field == "edges" else np.isfinite(array)
            _require(sound.all(), f"the numbers of {name}.{field}")
            fields.append(np.array(array, order="C"))
        parts.append(type(template)(*fields))
    model = Model(*parts)
    _check_base(model, shape)
    sizes = _feature_sizes(model.features, shape)
    _check_tables(model, shape, sizes)
    _check_forest(model, len(sizes))
    return model


def _require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} cannot be right")


def _within(indices: np.ndarray, low: int, high: int) -> bool:
    return bool(((indices >= low) & (indices < high)).all())


def _rises(*curves: np.ndarray) -> bool:
    return all(len(curve) == len(curves[0]) >= 2 and (curve[1:] >= curve[:-1]).all() for curve in curves)


def _check_base(model: Model, shape: Shape) -> None:
    design, latent, inputs = model.design, model.latent, len(shape.cardinalities)
    terms, columns = len(design.ramps), latent.coefficients.shape[3]
    _require(design.term_inputs.shape == (terms, 2) and design.ramps.shape[1:] == (2, 5), "the terms")
    _require(
        _within(design.term_inputs, -1, inputs) and _within(design.term_inputs[:, 0], 0, inputs), "a term"
    )
    _require(latent.coefficients.shape[:3] == (1, shape.n_groups, 2) and columns > terms, "the coefficients")
    _require(
        _within(design.level_inputs, 0, inputs) and _within(design.level_columns, -1, columns), "a level"
    )
    for source, start in zip(design.level_inputs.tolist(), design.level_starts.tolist(), strict=True):
        levels = shape.cardinalities[source]
        _require(levels > 0 and 0 <= start < len(design.level_columns) - levels, "an input's levels")
    _require(_rises(latent.values, latent.positions) and _rises(latent.cuts), "the scale")
    _require(_rises(latent.noise, latent.noise_logits), "the noise")
    shares = latent.noise_shares
    _require(not len(shares) or (len(shares) == len(GRID) and _rises(shares)), "the noise's table")
    if shape.n_levels:
        levels = np.repeat(np.arange(shape.n_levels), 2)
        _require(
            len(latent.cuts) == shape.n_levels + 1 and np.array_equal(latent.values, levels), "the levels"
        )


def _feature_sizes(features: Features, shape: Shape) -> np.ndarray:
    cardinalities = (*shape.cardinalities, shape.n_groups, 0)
    _require(_within(features.inputs, 0, len(cardinalities)), "a feature's input")
    _require(features.edges.shape == (len(features.inputs), BINS), "the features' edges")
    sizes = (features.edges < np.inf).sum(axis=1) + 1
    for f, (source, start) in enumerate(
        zip(features.inputs.tolist(), features.lookup_starts.tolist(), strict=True)
    ):
        if start >= 0:
            levels = cardinalities[source]
            _require(levels > 0 and start + levels < len(features.lookups), "a feature's levels")
            sizes[f] = int(features.lookups[start : start + levels + 1].max()) + 1
    return sizes


def _check_tables(model: Model, shape: Shape, sizes: np.ndarray) -> None:
    features, starts, strides, factors = model.tables
    _require(len(features) == len(starts) == len(strides) and _within(features, 0, len(sizes)), "the tables")
    if len(features):
        _require(factors.shape[::2] == (1, padded(len(model.latent.cuts) - 1)), "the tables' size")
        _require(np.isin(strides, (1, shape.n_groups)).all() and (factors > 0).all(), "a table")
        _require(_within(starts, 0, factors.shape[1]), "a table's start")
        _require((starts + sizes[features] * strides <= factors.shape[1]).all(), "a table's end")


def _check_forest(model: Model, n_features: int) -> None:
    roots, depths, seen, nodes, leaves = model.forest
    _require(len(roots) == len(depths) == len(seen) and nodes.shape[1] == 4, "the trees")
    if len(roots):
        feature, threshold, left, leaf = nodes.astype(np.int64).T
        _require(_within(roots, 0, len(nodes)) and _within(depths, 0, 64), "a tree")
        _require(
            _within(feature, 0, n_features) and _within(left + (threshold < 255), 0, len(nodes)), "a node"
        )
        _require(leaves.shape[1] == padded(len(model.latent.cuts) - 1) and (leaves > 0).all(), "the leaves")
        _require(_within(leaf, 0, len(leaves)), "a leaf")
