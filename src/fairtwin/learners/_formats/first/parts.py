"""The flat arrays of an engine model of format 1.

Arrays of integers are int64 and arrays of reals float64, unless a comment says otherwise.
"""

from typing import NamedTuple

import numpy as np

BINS = 32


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
    """The engine's Latent, with the coefficients of its location and log spread."""

    values: np.ndarray
    positions: np.ndarray
    coefficients: np.ndarray  # (1, groups, 2, columns)
    noise: np.ndarray
    noise_logits: np.ndarray
    noise_shares: np.ndarray
    cuts: np.ndarray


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
    factors: np.ndarray  # (1, rows, padded K) float32


class Forest(NamedTuple):
    """Trees whose leaves, averaged, are one more factor on the class probabilities."""

    roots: np.ndarray  # (trees,)
    depths: np.ndarray  # (trees,)
    seen: np.ndarray  # (trees,) unused
    nodes: np.ndarray  # (nodes, 4) uint32: feature, threshold, left child, leaf. A leaf is its own child.
    leaves: np.ndarray  # (leaves, padded K) float32


class Model(NamedTuple):
    design: Design
    latent: Latent
    features: Features
    tables: Tables
    forest: Forest
