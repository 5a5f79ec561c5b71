"""Who counts as selected, each group's rate, and its ratio to a reference group's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairtwin._stats.estimates import Estimate, Sampling, correlation, ratio, share
from fairtwin._table.labels import position

DIRECTIONS = ("high", "low")
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


class Answers(NamedTuple):
    """One score or decision a row, and from a classifier its classes and their probabilities."""

    values: np.ndarray
    classes: Sequence[Any] | None = None
    probabilities: np.ndarray | None = None

    @property
    def numeric(self) -> bool:
        return pd.api.types.infer_dtype(self.values) in _NUMBERS


@dataclass(frozen=True)
class Rule:
    """Which answers are favourable: one decision, or the scores on one side of a threshold."""

    decision: str | None
    direction: str = "high"
    threshold: float | None = None
    at_median: bool = False
    assumed: bool = False

    def scores(self, answers: Answers) -> np.ndarray:
        """The score itself, or the favourable decision's probability."""
        if self.decision is None:
            return answers.values.astype(float)
        if answers.classes is not None and answers.probabilities is not None:
            return answers.probabilities[:, position(self.decision, answers.classes)]
        return self._decided(answers).astype(float)

    def selected(self, answers: Answers) -> np.ndarray:
        if self.threshold is None:
            return self._decided(answers)
        beyond = (self.scores(answers) - self.threshold) * (1 if self.direction == "high" else -1)
        return beyond > 0 if self.at_median else beyond >= 0

    def _decided(self, answers: Answers) -> np.ndarray:
        codes, distinct = pd.factorize(answers.values)
        return codes == position(self.decision, distinct)


class Rates(NamedTuple):
    """For each group: how many rows were `selected`, its `rate`, its `ratio`, and `ratio_adjusted`.

    Its `finding` is None, or its lowest ratio that chance cannot explain, and whom that is `against`.
    """

    groups: list[dict[str, Any]]
    reference: int
    comparisons: int  # Those that the adjusted intervals allow for.


def compare_rates(
    selected: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    sampling: Sampling,
    large: np.ndarray,
    reference: int | None = None,
    tables: int = 1,
    names: Sequence[str] | None = None,
) -> Rates:
    """`codes` number the groups from 0, and rows with a negative one take no part.

    By default the reference has the highest rate: among the `large` groups if there are two, and of equals
    the largest. So many `tables` share the chance of a false alarm equally.
    """

    members = [np.flatnonzero(codes == code) for code in range(len(large))]

    def rate(code: int, comparisons: int) -> Estimate:
        rows = members[code]
        return share(selected[rows], weights[rows], sampling.take(rows).among(comparisons))

    def together(*pair: int) -> float:
        rows = np.concatenate([members[code] for code in pair])
        first, second = (weights[rows] * (codes[rows] == code) for code in pair)
        return correlation(selected[rows], first, second, sampling.take(rows))

    found = compare(
        rate,
        together,
        np.bincount(codes + 1, weights, len(large) + 1)[1:],
        large,
        reference,
        tables,
        names,
    )
    for code, group in enumerate(found.groups):
        group["selected"] = (selected[members[code]] == 1).sum()
    return found


def compare(
    rate: Callable[[int, int], Estimate],
    together: Callable[[int, int], float],
    sizes: np.ndarray,
    large: np.ndarray,
    reference: int | None,
    tables: int,
    names: Sequence[str] | None,
) -> Rates:
    """`rate` gives a group's, allowing for some comparisons, and `together` the correlation of two."""
    present, eligible = np.flatnonzero(sizes), np.flatnonzero(sizes * large)
    # To take whichever group came out highest is, in effect, to compare every pair.
    pairs = len(present) * (len(present) - 1) // 2 if reference is None else len(present) - 1
    comparisons = tables * max(pairs, 1)
    rates, adjusted = ([rate(code, count) for code in range(len(sizes))] for count in (1, comparisons))
    if reference is not None:
        surest = reference
    else:
        among = eligible if len(eligible) > 1 else present
        reference = int(max(among, key=lambda code: (rates[code].value, sizes[code]), default=0))
        # A handful of people with the highest rate must not hide a clear gap between the others.
        surest = int(max(among, key=lambda code: adjusted[code].low, default=0))

    def ratios(code: int, other: int) -> list[Estimate]:
        if code == other:
            return [Estimate(1.0, 1.0, 1.0) if rates[code].value else Estimate()] * 2
        correlated = together(code, other)
        return [ratio(found[code], found[other], correlated) for found in (rates, adjusted)]

    groups = []
    for code in range(len(sizes)):
        against = {other: ratios(code, other) for other in dict.fromkeys((reference, surest))}
        clear = (
            {"against": names[other] if names else other, "ratio": plain}
            for other, (plain, wide) in against.items()
            if wide.high < 1
        )
        figures = dict(zip(("ratio", "ratio_adjusted"), against[reference], strict=True))
        groups.append({"rate": rates[code], **figures, "finding": next(clear, None)})
    return Rates(groups, reference, comparisons)
