"""Cut inputs into the small integer features that tables and trees read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairtwin.learners._engine.parts import BINS, NO_FEATURES, Features
from fairtwin.learners._engine.terms import Profile

_MOST_CELLS = 255
_ROWS_TO_PLACE = 20  # A rarer level has no place of its own in a tree's ordering.


class Feature(NamedTuple):
    source: int
    size: int
    edges: np.ndarray | None = None
    lookup: np.ndarray | None = None


def numeric_feature(source: int, summary: Profile, bins: int) -> Feature:
    """Cut a number at its quantiles. Missing cells, if any, have code 0 to themselves."""
    values = summary.values
    bins -= summary.has_missing
    if len(values) <= bins:
        edges = (values[:-1] + values[1:]) / 2
    else:
        edges = np.unique(summary.quantiles(np.arange(1, bins) / bins))
        if len(edges) < bins // 2:  # One heap took most quantiles: cut the other values instead.
            rest = Profile(values, np.minimum(summary.counts, summary.counts.sum() // bins + 1), False, False)
            edges = np.unique(rest.quantiles(np.arange(1, bins) / bins))
        edges = edges[edges < values[-1]]
    if summary.has_missing:
        edges = np.r_[-np.inf, edges]
    return Feature(source, len(edges) + 1, edges=edges)


def level_feature(source: int, summary: Profile) -> Feature:
    """Give each common level a code, and the rest code 0."""
    common = np.argsort(-summary.counts[1:], kind="stable")[: _MOST_CELLS - 1] + 1
    lookup = np.zeros(len(summary.counts), np.uint8)
    lookup[common] = np.arange(1, len(common) + 1)
    return Feature(source, len(common) + 1, lookup=lookup)


def ordered_level_features(source: int, summary: Profile, sums: np.ndarray) -> list[Feature]:
    """Order the levels along the main directions in which the target differs between them.

    `sums` holds each level's total of the (centred) target vectors.
    """
    counts = summary.counts
    means = np.where(counts[:, None] >= _ROWS_TO_PLACE, sums / (counts[:, None] + _ROWS_TO_PLACE), 0.0)
    present = np.count_nonzero(counts)
    directions = np.linalg.eigh((means.T * counts) @ means)[1][:, ::-1][:, : 1 if present < 4 else 2]
    features = []
    for places in (means @ directions).T:
        distinct, lookup = np.unique(places, return_inverse=True)
        if len(distinct) > BINS:
            masses = np.bincount(lookup, counts)
            lookup = np.minimum((np.cumsum(masses) - masses / 2) * BINS // counts.sum(), BINS - 1)[lookup]
        features.append(Feature(source, int(lookup.max()) + 1, lookup=lookup.astype(np.uint8)))
    return features


def flatten(features: Sequence[Feature]) -> Features:
    """Lay features out for the kernels."""
    if not features:
        return NO_FEATURES
    edges = np.full((len(features), BINS), np.inf)
    starts, lookups, used = np.full(len(features), -1, np.int64), [NO_FEATURES.lookups], 0
    for f, feature in enumerate(features):
        if feature.lookup is not None:
            starts[f], used = used, used + len(feature.lookup)
            lookups.append(feature.lookup)
        elif feature.edges is not None:
            edges[f, : len(feature.edges)] = feature.edges
    inputs = np.array([feature.source for feature in features], np.int64)
    return Features(inputs, edges, starts, np.concatenate(lookups))
