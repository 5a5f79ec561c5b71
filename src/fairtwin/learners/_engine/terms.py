"""Which terms a location model may use: lines, hinges, levels and products of its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from fairtwin.learners._engine.parts import NO_DESIGN, Design
from fairtwin.learners._engine.row_kernels import evaluate_terms

_KNOTS = np.array([0.04, 0.15, 0.32, 0.5, 0.68, 0.85, 0.96])
_FINE_KNOTS = np.linspace(0.03, 0.97, 13)
_FEW_VALUES = 16
_MOST_LEVELS = 200
_MOST_COLUMNS = 450
_NO_RAMP = (0.0,) * 5


@dataclass(frozen=True)
class Profile:
    """One input's training values, in brief."""

    values: np.ndarray  # The distinct finite values in order, or a nominal input's codes from -1 on.
    counts: np.ndarray
    nominal: bool
    has_missing: bool

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        below = np.cumsum(self.counts)
        return self.values[np.searchsorted(below, levels * below[-1])]


def profile(column: np.ndarray, cardinality: int = 0) -> Profile:
    """Summarise an input."""
    if cardinality:
        counts = np.bincount(np.fmax(column + 1, 0).astype(np.intp), minlength=cardinality + 1)
        return Profile(np.arange(-1, cardinality), counts, True, bool(counts[0]))
    values, counts = np.unique(column, return_counts=True)
    finite = np.isfinite(values)
    return Profile(values[finite], counts[finite], False, bool(np.isnan(values[-1])))


@dataclass(frozen=True, eq=False)
class Block:
    """Columns that share one prior variance: terms of one or two inputs, or levels of one."""

    kind: str  # "line", "hinges", "missing", "product" or "levels"
    inputs: tuple[int, int]
    ramps: Sequence[tuple[tuple[float, ...], tuple[float, ...]]] = ()
    levels: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))  # Codes plus one.
    cardinality: int = 0

    @property
    def size(self) -> int:
        return len(self.ramps) + len(self.levels)


def fences(summary: Profile) -> tuple[float, float]:
    """Return the limits beyond which a value is an outlier."""
    low, high = summary.quantiles(np.array([0.02, 0.98]))
    if low == high:
        return summary.values[0], summary.values[-1]
    return low - 0.75 * (high - low), high + 0.75 * (high - low)


def _numeric_blocks(index: int, summary: Profile, levels: np.ndarray, most_knots: int) -> list[Block]:
    low, high = fences(summary)
    values = np.clip(summary.values, low, high)
    shares = summary.counts / summary.counts.sum()
    centre = float(values @ shares)
    unit = max(float(np.sqrt((values - centre) ** 2 @ shares)), 1e-150)
    line = (centre, 1 / unit, (low - centre) / unit, (high - centre) / unit, 0.0)
    blocks = [Block("line", (index, -1), [(line, _NO_RAMP)])]
    few = len(values) <= _FEW_VALUES
    knots = values if few else summary.quantiles(levels)
    knots = sorted({knot for knot in knots.tolist() if values[0] < knot < values[-1]})
    if len(knots) > most_knots:
        knots = [knots[(2 * k + 1) * len(knots) // (2 * most_knots)] for k in range(most_knots)]
    # Hinges point away from the centre, so most of a row's are zero.
    hinges = [
        (knot, 1 / unit, 0.0, (high - knot) / unit, 0.0)
        if knot >= centre
        else (knot, -1 / unit, 0.0, (knot - low) / unit, 0.0)
        for knot in knots
    ]
    if hinges:
        blocks.append(Block("hinges", (index, -1), [(hinge, _NO_RAMP) for hinge in hinges]))
    return blocks


def additive_blocks(profiles: Sequence[Profile], *, fine: bool = False) -> list[Block]:
    """Return the blocks of a model that is additive in its inputs, within a budget of columns."""
    share = _MOST_COLUMNS // max(len(profiles), 1)
    large = [summary for summary in profiles if summary.nominal and len(summary.values) > share]
    most_levels = max(share, min(_MOST_LEVELS, _MOST_COLUMNS // (2 * max(len(large), 1))))
    blocks = []
    for index, summary in enumerate(profiles):
        if summary.nominal:
            common = np.argsort(-summary.counts, kind="stable")[: min(most_levels, _MOST_LEVELS)]
            common = common[summary.counts[common] > 0]
            if len(common) > 1:
                blocks.append(Block("levels", (index, -1), levels=common, cardinality=len(summary.values)))
            continue
        if len(summary.values) > 1:
            blocks += _numeric_blocks(
                index, summary, _FINE_KNOTS if fine else _KNOTS, most_knots=max(share - 2, 0)
            )
        if summary.has_missing and len(summary.values):
            blocks.append(Block("missing", (index, -1), [((0.0, 0.0, 0.0, 0.0, 1.0), _NO_RAMP)]))
    return blocks


def in_column_order(blocks: Sequence[Block]) -> list[Block]:
    """Put levels last, as a Design does."""
    return sorted(blocks, key=lambda block: block.kind == "levels")


def design_of(blocks: Sequence[Block]) -> Design:
    """Flatten blocks, which must be in column order, for the kernels."""
    if not blocks:
        return NO_DESIGN
    ramps = [pair for block in blocks for pair in block.ramps]
    inputs = [block.inputs for block in blocks for _ in block.ramps]
    nominal = [block for block in blocks if block.kind == "levels"]
    starts = np.cumsum([0, *(block.cardinality for block in nominal)], dtype=np.int64)
    columns, used = np.full(starts[-1], -1, np.int64), 1 + len(ramps)
    for block, start in zip(nominal, starts, strict=False):
        columns[start + block.levels] = np.arange(used, used + block.size)
        used += block.size
    return Design(
        np.array(inputs, np.int64).reshape(-1, 2),
        np.array(ramps, np.float64).reshape(-1, 2, 5),
        np.array([block.inputs[0] for block in nominal], np.int64),
        starts[:-1],
        columns,
    )


def promising_products(
    lines: Sequence[Block], X: np.ndarray, weighted_residuals: np.ndarray, *, forms: int
) -> list[Block]:
    """Return products of the pairs of inputs whose interaction clearly shows in the residuals.

    Each input enters as its line or as that line levelled off, so that an interaction may saturate.
    Of a pair's four products, the `forms` strongest are returned.
    """
    if len(lines) < 2:
        return []
    factors = [
        Block("line", line.inputs, [((*ramp[:2], max(ramp[2], -limit), min(ramp[3], limit), 0.0), _NO_RAMP)])
        for line in lines
        for ramp in [line.ramps[0][0]]
        for limit in (np.inf, 0.8)
    ]
    terms = evaluate_terms(design_of(factors), X, 0, len(X)).astype(np.float32)
    scaled = terms * weighted_residuals.astype(np.float32)
    sums = scaled @ terms.T
    variances = np.square(scaled, out=scaled) @ np.square(terms, out=terms).T
    strength = (sums**2 / (variances + 1e-30)).reshape(len(lines), 2, len(lines), 2).transpose(0, 2, 1, 3)
    strongest = strength.max(axis=(2, 3))
    pairs = sorted(combinations(range(len(lines)), 2), key=lambda pair: -strongest[pair])[:4]
    sides = [
        (factors[2 * a + form // 2], factors[2 * b + form % 2])
        for a, b in pairs
        if strongest[a, b] > 12
        for form in sorted(np.argsort(-strength[a, b], axis=None, kind="stable")[:forms])
    ]
    return [
        Block("product", (left.inputs[0], right.inputs[0]), [(left.ramps[0][0], right.ramps[0][0])])
        for left, right in sides
    ]
