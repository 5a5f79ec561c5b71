"""Who counts as selected, each group's rate, and its ratio to a reference group's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairtwin._stats.estimates import Estimate, Sampling, correlation, ratio, share
from fairtwin._table.labels import position

DIRECTIONS = ("high", "low")
YES = {"1", "true", "yes", "y", "hired", "selected", "accepted", "approved", "admitted", "pass", "passed"}
NO = {"0", "false", "no", "n"}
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
    """For each group: how many rows were `selected`, its `rate`, its `ratio`, and `ratio_adjusted`."""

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
) -> Rates:
    """`codes` number the groups from 0, and rows with a negative one take no part.

    By default the reference has the highest rate: among the `large` groups if there are two, and of equals
    the largest. So many `tables` share the chance of a false alarm equally.
    """
    sizes = np.bincount(codes + 1, weights, len(large) + 1)[1:]
    rates = [share(selected, weights * (codes == code), sampling) for code in range(len(large))]
    present, eligible = np.flatnonzero(sizes), np.flatnonzero(sizes * large)
    # To take whichever group came out highest is, in effect, to compare every pair.
    pairs = len(present) * (len(present) - 1) // 2 if reference is None else len(present) - 1
    if reference is None:
        among = eligible if len(eligible) > 1 else present
        reference = int(max(among, key=lambda code: (rates[code].value, sizes[code]), default=0))
    comparisons = tables * max(pairs, 1)

    def against(code: int, sampling: Sampling) -> Estimate:
        if code == reference:
            return Estimate(1.0, 1.0, 1.0) if rates[code].value else Estimate()
        sides = weights * (codes == code), weights * (codes == reference)
        top, bottom = (share(selected, side, sampling) for side in sides)
        return ratio(top, bottom, correlation(selected, *sides, sampling))

    groups = [
        {
            "selected": (selected[codes == code] == 1).sum(),
            "rate": rate,
            "ratio": against(code, sampling),
            "ratio_adjusted": against(code, sampling.among(comparisons)),
        }
        for code, rate in enumerate(rates)
    ]
    return Rates(groups, reference, comparisons)
