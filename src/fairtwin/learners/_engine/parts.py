"""The flat arrays of a fitted model, as the kernels read them.

An array with a leading axis of V "views" holds the full fit last. Before it come the fits that leave
out each fold, so a row's fold indexes its view, and NEW_ROW (-1) indexes the full fit.
Arrays of integers are int64 and arrays of reals float64, unless a comment says otherwise.
"""

from typing import NamedTuple

import numpy as np

BINS = 32
FAR = 1e6  # Stands for infinity on the latent scale.
REACH, STEPS = 20, 32  # A tied variable's noise is tabulated from -REACH to REACH, at STEPS points a unit.
GRID = np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS


class Design(NamedTuple):
    """A regression's columns: an intercept, T terms, then indicators of the levels of N inputs.

    A term is a ramp or the product of two. A ramp is clip((x - origin) * slope, low, high), or `fill`
    where x is missing.
    """

    term_inputs: np.ndarray  # (T, 2); the second is -1 for a single ramp
    ramps: np.ndarray  # (T, 2, 5): origin, slope, low, high, fill
    level_inputs: np.ndarray  # (N,)
    level_starts: np.ndarray  # (N,) where each input's stretch of `level_columns` begins
    level_columns: np.ndarray  # For an input, the column of "missing", then of each level; -1 for none


class Latent(NamedTuple):
    """The base distribution: latent(v) = location + spread * noise, cut into K classes.

    A tied variable has spread one, a tied value covers a stretch of the latent scale, and the classes
    are ranges of values. A smooth variable's classes are ranges of its noise's ranks.
    """

    values: np.ndarray  # (M,) knots of the scale; a tied value appears twice
    positions: np.ndarray  # (M,) their latent positions
    coefficients: np.ndarray  # (V, groups, 2, columns): location and log spread
    noise: np.ndarray  # (R,) knots of the noise curve
    noise_logits: np.ndarray  # (R,) the logit of the noise's distribution function at those knots
    noise_shares: np.ndarray  # (len(GRID),) that function on the grid, if the variable is tied; else empty
    cuts: np.ndarray  # (K + 1,) class boundaries, from -FAR to FAR


class Features(NamedTuple):
    """F small integer features. Input p is the group, and p + 1 the location."""

    inputs: np.ndarray  # (F,)
    edges: np.ndarray  # (F, BINS): a number's code counts the edges below it; the last edge is infinite
    lookup_starts: np.ndarray  # (F,) where a nominal input's stretch of `lookups` begins, or -1
    lookups: np.ndarray  # uint8. For an input, the code of "missing or unseen", then of each level


class Tables(NamedTuple):
    """J tables of factors on the class probabilities, each read at one feature and perhaps the group."""

    features: np.ndarray  # (J,)
    starts: np.ndarray  # (J,) first row of each table
    strides: np.ndarray  # (J,) the number of groups if the table has a row for each, else 1
    factors: np.ndarray  # (V, rows, padded K) float32


class Forest(NamedTuple):
    """Trees whose leaves, averaged, are one more factor on the class probabilities."""

    roots: np.ndarray  # (trees,)
    depths: np.ndarray  # (trees,)
    seen: np.ndarray  # (trees,) bit f is set if the tree was grown on fold f
    nodes: np.ndarray  # (nodes, 4) uint32: feature, threshold, left child, leaf. A leaf is its own child.
    leaves: np.ndarray  # (leaves, padded K) float32


class Model(NamedTuple):
    design: Design
    latent: Latent
    features: Features
    tables: Tables
    forest: Forest


def _none(*shape: int, dtype: type = np.int64) -> np.ndarray:
    return np.zeros((0, *shape), dtype)


NO_DESIGN = Design(_none(2), _none(2, 5, dtype=np.float64), _none(), _none(), _none())
NO_FEATURES = Features(_none(), _none(BINS, dtype=np.float64), _none(), _none(dtype=np.uint8))
NO_TABLES = Tables(_none(), _none(), _none(), np.zeros((1, 0, 0), np.float32))
NO_FOREST = Forest(_none(), _none(), _none(), _none(4, dtype=np.uint32), _none(0, dtype=np.float32))
