"""The flat arrays of a fitted model, as the kernels read them.

Coefficients and factors come in "variants". The groups' own have one for each group, and the shared ones
a single one.
Arrays of integers are int64 and arrays of reals float64, unless a comment says otherwise.
"""

from typing import NamedTuple

import numpy as np

LANES = 8  # Class chances are padded with zeros to a multiple of this.
FAR = 1e6  # Stands for infinity on the latent scale.
REACH, STEPS = 20, 32  # A tied variable's noise is tabulated from -REACH to REACH, at STEPS points a unit.
GRID = np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS
NUMBER, LEVEL, CROSSING = range(3)  # The kinds of feature.
LATENT, SHARE, AMOUNT = range(3)  # The scales on which a group can shift a variable.


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


class Features(NamedTuple):
    """F features, each of which sorts the rows into cells.

    A NUMBER's cell counts the edges below it. A LEVEL looks up its code plus one, with zero for missing.
    A CROSSING looks up the cells a and b of two earlier features, at a * stride + b.
    """

    specs: np.ndarray  # (F, 6): kind, input or first feature, second feature, stride, start, stop
    edges: np.ndarray  # A number's stretch, from start to stop, rises
    lookups: np.ndarray  # int32


class Sums(NamedTuple):
    """Additive functions with C columns: an intercept, T terms, then the cells of J features.

    A term is a ramp or the product of two. A ramp is clip((x - origin) * slope, low, high), or `fill`
    where x is missing. In the groups' own sums, input p is the shared location.
    """

    term_inputs: np.ndarray  # (T, 2); the second is -1 for a single ramp
    ramps: np.ndarray  # (T, 2, 5): origin, slope, low, high, fill
    tables: np.ndarray  # (J, 2): a feature, and the column of its first cell
    coefficients: np.ndarray  # (parts, C, variants). The parts are location and log spread, if there.


class Tables(NamedTuple):
    """J tables of factors on the class chances."""

    tables: np.ndarray  # (J, 2): a feature, and the row of its first cell
    factors: np.ndarray  # (rows, variants, padded K) float32


class Latent(NamedTuple):
    """The base distribution: latent(v) = location + spread * noise, cut into K classes.

    A tied variable has spread one, a tied value covers a stretch of the latent scale, and the classes
    are ranges of values. A smooth variable's classes are ranges of its noise's ranks.
    """

    values: np.ndarray  # (M,) knots of the scale; a tied value appears twice
    positions: np.ndarray  # (M,) their latent positions
    noise: np.ndarray  # (R,) knots of the noise curve
    noise_logits: np.ndarray  # (R,) the logit of the noise's distribution function at those knots
    noise_shares: np.ndarray  # (len(GRID),) that function on the grid, if the variable is tied; else empty
    cuts: np.ndarray  # (K + 1,) class boundaries, from -FAR to FAR


class Bounds(NamedTuple):
    scale: np.ndarray  # (1,) LATENT, SHARE or AMOUNT
    limits: np.ndarray  # (groups, 3): the least and greatest value seen, and how far beyond a twin may go


class Ranges(NamedTuple):
    """What each group's rows support within the cells of one feature. The last axis is below, then above."""

    feature: np.ndarray  # (1,), or empty if no input has such cells
    ends: np.ndarray  # (cells, groups, 2): the range of twins that the group's rows support
    shifts: np.ndarray  # (cells, groups, 2): the group's shift that still holds beyond each end


class Model(NamedTuple):
    features: Features
    latent: Latent
    shared: Sums
    own: Sums
    shared_tables: Tables
    own_tables: Tables
    bounds: Bounds
    ranges: Ranges
