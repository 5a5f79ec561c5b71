"""The blocks of columns that an additive function is made of, drawn from the inputs at hand."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from fairtwin.learners._engine.features import Feature, Inputs, Profile
from fairtwin.learners._engine.kernels import agreement
from fairtwin.learners._formats.row_kernels import evaluate_terms

MOST_COLUMNS = 1500  # Are solved jointly. The cost grows with the cube.
_ROWS_FOR_KNOTS = 1000  # Times the square of the numeric inputs: from here on a curve is twice as fine.
_STRONGEST = 8  # Only so many inputs are tried in pairs, and half as many pairs are taken.
_Z = 3.5  # A pair is tried from this z-score on. One of 28 passes by chance in about 1% of fits.
_MOST_CELLS = 1_000_000  # Of a crossing, with those that are empty: a model holds a lookup of them.
_CHUNK = 4096  # Rows whose terms fit in cache.
Ramp = tuple[float, ...]  # origin, slope, low, high, fill
_NO_RAMP = (0.0,) * 5


@dataclass(frozen=True, eq=False)
class Block:
    """Columns that share one prior variance: terms of one or two inputs, or functions of a feature's cell.

    A row in cell c of the feature holds `entries[c]` in the block's column `columns[c]`.
    """

    kind: str  # "constant", "line", "hinges", "product", "levels" or "guard"
    inputs: tuple[int, int] = (-1, -1)
    ramps: Sequence[tuple[Ramp, Ramp]] = ()
    feature: Feature | None = None
    columns: np.ndarray = field(default_factory=lambda: np.zeros(1, np.intp))
    entries: np.ndarray = field(default_factory=lambda: np.ones(1))
    start: float = -np.inf  # A line's value where its number is zero, if the number starts near there.

    @cached_property
    def size(self) -> int:
        return len(self.ramps) or int(self.columns.max()) + 1


CONSTANT = Block("constant")


def numeric_blocks(index: int, summary: Profile, count: int) -> list[Block]:
    """Return a number's line and about `count` hinges, in deviations. All level off at its fences."""
    blocks = [Block("levels", (index, -1), [((0.0, 0.0, 0.0, 0.0, 1.0), _NO_RAMP)])] * summary.has_missing
    if len(summary.values) < 2:
        return blocks
    low, high = summary.fences()
    values, shares = np.clip(summary.values, low, high), summary.counts / summary.counts.sum()
    unit = max(float(np.sqrt((values - values @ shares) ** 2 @ shares)), 1e-150)
    # Knots are even on a normal scale. All terms are zero at the median, and so most of a row's are.
    knots = summary.quantiles(ndtr(np.arange(1 - count, count, 2) * 2.3 / (count + 1)))
    knots, centre = values if len(values) <= 2 * count else knots, float(summary.quantiles(np.array(0.5)))
    line = (centre, 1 / unit, (low - centre) / unit, (high - centre) / unit, 0.0)
    hinges = [
        (knot, 1 / unit, 0.0, (high - knot) / unit, 0.0)
        if knot >= centre
        else (knot, -1 / unit, 0.0, (knot - low) / unit, 0.0)
        for knot in sorted({knot for knot in knots.tolist() if values[0] < knot < values[-1]})
    ]
    start = -centre / unit if summary.values[0] >= 0 and centre < 2 * unit else -np.inf
    blocks.append(Block("line", (index, -1), [(line, _NO_RAMP)], start=start))
    return blocks + [Block("hinges", (index, -1), [(ramp, _NO_RAMP) for ramp in hinges])] * bool(hinges)


def commonest(counts: np.ndarray, most: int) -> np.ndarray:
    """Flag the largest counts, at most so many. Equal counts fare alike, so that no spelling decides."""
    return counts > (np.sort(counts)[-most - 1] if len(counts) > most else 0)


def level_block(feature: Feature, chosen: np.ndarray) -> Block:
    """Return a column for each chosen cell."""
    columns = np.maximum(np.cumsum(chosen) - 1, 0)
    return Block("levels", (feature.source, -1), (), feature, columns, chosen * 1.0)


def cell_curves(feature: Feature, cells: np.ndarray, traits: np.ndarray, knots: int) -> list[Block]:
    """Return a line and hinges in a number that describes each cell, such as a job's level of pay."""
    blocks, columns = numeric_blocks(0, Profile.of(traits[cells]), knots), np.zeros(feature.size, np.intp)
    terms = evaluate_terms(*terms_of(blocks), traits[:, None].copy(), 0, traits)
    terms *= np.bincount(cells, minlength=feature.size) > 0  # An unseen level is like the median.
    blocks = [replace(one, inputs=(-1, -1), ramps=(), feature=feature) for one in blocks for _ in one.ramps]
    return [replace(one, columns=columns, entries=row) for one, row in zip(blocks, terms, strict=True)]


def additive_blocks(inputs: Inputs, jobs: Feature, weights: np.ndarray) -> list[Block]:
    """Return the blocks of a function that is additive in the inputs, but for the levels of `jobs`."""
    count = max(len(inputs.profiles), 1)
    knots = min(13 if weights.sum() > _ROWS_FOR_KNOTS * count**2 else 7, MOST_COLUMNS // 8 // count * 2 - 1)
    blocks = [block for item in inputs.profiles.items() for block in numeric_blocks(*item, max(knots, 0))]
    others = sorted((one for one in inputs.nominal if one is not jobs), key=lambda one: one.size)
    for place, feature in enumerate(others):
        room = max(MOST_COLUMNS - sum(block.size for block in blocks), 0) // (len(others) - place)
        masses = np.bincount(inputs.cells(feature), weights, feature.size)
        blocks.append(level_block(feature, commonest(masses, max(room, 1))))
    return blocks


def terms_of(blocks: Sequence[Block]) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs and the ramps of the blocks' terms."""
    inputs = [block.inputs for block in blocks for _ in block.ramps]
    ramps = [pair for block in blocks for pair in block.ramps]
    return np.array(inputs, np.int64).reshape(-1, 2), np.array(ramps, np.float64).reshape(-1, 2, 5)


def products(
    lines: Sequence[Block], X: np.ndarray, residuals: np.ndarray, weights: np.ndarray, forms: int
) -> list[Block]:
    """Return the products that show in the residuals, of lines that come strongest first.

    An input enters as its line, or as that line levelled off at one deviation. A pair keeps its best `forms`.
    """
    if len(lines := lines[:_STRONGEST]) < 2:
        return []
    factors = [
        Block("line", line.inputs, [((*ramp[:2], max(ramp[2], -limit), min(ramp[3], limit), 0.0), _NO_RAMP)])
        for line in lines
        for ramp in [line.ramps[0][0]]
        for limit in (np.inf, 1.0)
    ]
    sums, variances = np.zeros((2, len(factors), len(factors)))
    for start in range(0, len(X), _CHUNK):
        left, weighted = residuals[start : start + _CHUNK], weights[start : start + _CHUNK]
        terms = evaluate_terms(*terms_of(factors), X, start, left)
        sums += terms * (weighted * left) @ terms.T
        variances += np.square(terms, out=terms) * (weighted * left**2) @ terms.T
    squares = (sums**2 / (variances + 1e-30)).round(5)  # Forms that are equal must not be told apart by luck.
    squares = squares.reshape(len(lines), 2, len(lines), 2).transpose(0, 2, 1, 3)
    best = squares.max(axis=(2, 3))
    sides = [
        (factors[2 * a + form // 2], factors[2 * b + form % 2])
        for a, b in sorted(combinations(range(len(lines)), 2), key=lambda ab: -best[ab])[: _STRONGEST // 2]
        if best[a, b] > _Z**2
        for form in sorted(np.argsort(-squares[a, b], axis=None, kind="stable")[:forms])
    ]
    return [
        Block("product", (left.inputs[0], right.inputs[0]), [(left.ramps[0][0], right.ramps[0][0])])
        for left, right in sides
    ]


def finer_cells(
    inputs: Inputs, jobs: Feature, residuals: np.ndarray, weights: np.ndarray
) -> tuple[Feature, float]:
    """Cross the jobs with other inputs for as long as that makes the residuals agree more within cells.

    Return also how far to use the cells, which grows from zero with that agreement.
    """
    others = [one for one in (*inputs.coarse, *inputs.codes) if one is not jobs and one.size > 1]
    cells, best = jobs, _Z

    def score(other: Feature) -> float:
        size, both = cells.size * other.size, map(inputs.cells, (cells, other))
        return agreement(*both, other.size, size, residuals, weights) if size <= _MOST_CELLS else 0.0

    while scores := {one: z for one in others if (z := score(one)) > best}:
        chosen = max(scores, key=scores.__getitem__)
        cells, best = inputs.crossing(cells, chosen), scores[chosen]
        others = [
            one for one in sorted(scores, key=scores.__getitem__)[-_STRONGEST:] if one.source != chosen.source
        ]
    return cells, min(2 * (best / _Z - 1), 1.0) ** 2
