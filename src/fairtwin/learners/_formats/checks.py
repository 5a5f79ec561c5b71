"""Check a saved model's arrays. The kernels check no bounds, so each index they follow is proved here."""

from collections.abc import Mapping
from typing import Any, get_type_hints

import numpy as np

from fairtwin.learners._conditional import Shape
from fairtwin.learners._formats.parts import (
    AMOUNT,
    CROSSING,
    GRID,
    LEVEL,
    NUMBER,
    Features,
    Latent,
    Model,
    Sums,
    Tables,
    padded,
)

Types = Mapping[str, tuple[type, int]]  # A field's type and dimensions, unless it is a vector of float64.
_TYPES: Types = {
    "specs": (np.int64, 2),
    "lookups": (np.int32, 1),
    "term_inputs": (np.int64, 2),
    "ramps": (np.float64, 3),
    "tables": (np.int64, 2),
    "coefficients": (np.float64, 3),
    "factors": (np.float32, 3),
    "scale": (np.int64, 1),
    "limits": (np.float64, 2),
    "feature": (np.int64, 1),
    "ends": (np.float64, 3),
    "shifts": (np.float64, 3),
}


def checked_model(arrays: Mapping[str, np.ndarray], shape: Shape) -> Model:
    """Return the model that the arrays describe, or raise ValueError or KeyError."""
    model: Model = typed(Model, arrays, _TYPES)
    inputs, classes = len(shape.cardinalities), len(model.latent.cuts) - 1
    check_latent(model.latent, shape)
    sizes = _feature_sizes(model.features, shape)
    _check_sums(model.shared, inputs, 1, sizes)
    _check_sums(model.own, inputs + 1, shape.n_groups, sizes)
    _check_tables(model.shared_tables, (1, padded(classes)), sizes)
    _check_tables(model.own_tables, (shape.n_groups, padded(classes)), sizes)
    scale, limits = model.bounds
    require(len(scale) == 1 and within(scale, 0, AMOUNT + 1), "the effects' scale")
    require(limits.shape == (shape.n_groups, 3) and (limits[:, 2] >= 0).all(), "the limits")
    feature, ends, shifts = model.ranges
    require(len(feature) <= 1 and within(feature, 0, len(sizes)), "the ranges' feature")
    require(ends.shape == shifts.shape == (sizes[feature].sum(), shape.n_groups, 2), "the ranges")
    return model


def typed(kind: Any, arrays: Mapping[str, np.ndarray], types: Types) -> Any:
    """Build a named tuple of named tuples from arrays called "part.field", and check their types."""
    parts = []
    for name, part in get_type_hints(kind).items():
        fields = [np.array(arrays[f"{name}.{field}"], order="C") for field in part._fields]
        for field, array in zip(part._fields, fields, strict=True):
            require(
                (array.dtype, array.ndim) == types.get(field, (np.float64, 1)), f"the type of {name}.{field}"
            )
            sound = ~np.isnan(array) if field == "edges" else np.isfinite(array)
            require(sound.all(), f"the numbers of {name}.{field}")
        parts.append(part(*fields))
    return kind(*parts)


def require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} cannot be right")


def within(indices: np.ndarray, low: int, high: int) -> bool:
    return bool(((indices >= low) & (indices < high)).all())


def _rises(*curves: np.ndarray) -> bool:
    return all(len(curve) == len(curves[0]) >= 2 and (curve[1:] >= curve[:-1]).all() for curve in curves)


def check_latent(latent: Latent, shape: Shape) -> None:
    require(_rises(latent.values, latent.positions) and _rises(latent.cuts), "the scale")
    require(_rises(latent.noise, latent.noise_logits), "the noise")
    shares = latent.noise_shares
    require(not len(shares) or (len(shares) == len(GRID) and _rises(shares)), "the noise's table")
    if shape.n_levels:
        levels = np.repeat(np.arange(shape.n_levels), 2)
        require(
            len(latent.cuts) == shape.n_levels + 1 and np.array_equal(latent.values, levels), "the levels"
        )


def check_terms(inputs: np.ndarray, ramps: np.ndarray, n_inputs: int) -> None:
    require(inputs.shape == (len(ramps), 2) and ramps.shape[1:] == (2, 5), "the terms")
    require(within(inputs, -1, n_inputs) and within(inputs[:, 0], 0, n_inputs), "a term")


def _feature_sizes(features: Features, shape: Shape) -> np.ndarray:
    sizes: list[int] = []
    for kind, first, second, stride, start, stop in features.specs.tolist():
        table = features.edges if kind == NUMBER else features.lookups
        require(0 <= start <= stop <= len(table), "a feature's stretch")
        if kind == CROSSING:
            require(0 <= first < len(sizes) and 0 <= second < len(sizes), "a crossing's parents")
            require(stride == sizes[second] and stop - start == sizes[first] * stride, "a crossing")
        elif kind != NUMBER or start < stop:
            require(kind in (NUMBER, LEVEL) and 0 <= first < len(shape.cardinalities), "a feature's input")
            require(
                kind == NUMBER or 1 < stop - start == shape.cardinalities[first] + 1, "a feature's levels"
            )
        require(kind == NUMBER or table[start:stop].min() >= 0, "a feature's cells")
        sizes.append(stop - start + 1 if kind == NUMBER else int(table[start:stop].max()) + 1)
    return np.array(sizes, np.int64)


def _check_cells(tables: np.ndarray, rows: int, sizes: np.ndarray) -> None:
    require(tables.shape[1] == 2 and within(tables[:, 0], 0, len(sizes)), "a table's feature")
    require(within(tables[:, 1], 0, rows) and (tables[:, 1] + sizes[tables[:, 0]] <= rows).all(), "a table")


def _check_sums(sums: Sums, n_inputs: int, variants: int, sizes: np.ndarray) -> None:
    check_terms(sums.term_inputs, sums.ramps, n_inputs)
    parts, columns, count = sums.coefficients.shape
    require(parts <= 2 and columns > len(sums.ramps) and count == variants, "the coefficients")
    _check_cells(sums.tables, columns, sizes)


def _check_tables(part: Tables, row: tuple[int, int], sizes: np.ndarray) -> None:
    _check_cells(part.tables, len(part.factors), sizes)
    require(
        not len(part.tables) or (part.factors.shape[1:] == row and (part.factors > 0).all()), "the factors"
    )
