"""The outcome as a number, which end or level of it people want, and whether it is an amount."""

from dataclasses import dataclass
from numbers import Number
from typing import Any, Self

import numpy as np

from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, Phrase, listing, place, suggestion
from fairtwin._stats.selection import DIRECTIONS
from fairtwin._stats.sides import PAY, more_is_better, wanted_level, words_of
from fairtwin._table.labels import label, position

_WORDS = {
    "a logarithm": {"log", "ln", "logged", "lwage"},
    "a rate": {"rate", "apr", "percent", "percentage", "pct", "ratio", "share", "hourly", "probability"},
    "a score": {"z", "zscore", "score", "rating", "rank", "percentile", "gpa"},
}
_MONEY = {"pay", "salary", "wage", "wages", "income", "earnings", "bonus", "amount", "price", "cost", "fee"}
_SMALL = 40  # Interest rates, grades and the logarithms of money lie below it.
MANY_LEVELS = 20  # The share of one among so many says nothing, and they are often amounts kept as text.


@dataclass(frozen=True)
class Outcome:
    """The outcome as a number: itself, or whether it is at the favourable level."""

    name: str
    favourable: str  # A level, or a direction if `code` is None.
    code: float | None
    assumed: bool  # Nothing says which side is good, so `favourable` is only the one that is measured.
    level_values: np.ndarray | None = None
    time_unit: str | None = None
    seconds: float = 1.0  # In that unit.

    @classmethod
    def of(cls, study: Study, favourable: Any) -> Self | None:
        name = study.schema.outcome
        if name is None or name not in study.before:
            return None
        column, values = study.schema.columns[name], study.before[name]
        levels = study.outcome_levels
        options = levels or np.unique(values[np.isfinite(values)])
        _refuse_impossible(study, name, values)
        if favourable is None and not levels:
            favourable = "high" if more_is_better(name) else None
        elif (
            favourable is None
            and (good := wanted_level(list(options), yes_is_good=more_is_better(name))) is not None
        ):
            favourable = options[good]
        assumed = favourable is None
        chosen = None if assumed else position(favourable, options)
        if chosen is None and not assumed and favourable not in DIRECTIONS:
            known = f"one of its levels, {listing(levels)}, or " if levels else ""
            hint = suggestion(favourable, levels or DIRECTIONS)
            raise FairtwinError(
                Phrase(
                    "{favourable} is not a value of the outcome {!r}.{}", name, hint, favourable=favourable
                ),
                f"Give {known}'high' or 'low'.",
            )
        if chosen is None:
            ordered = column.kind != "nominal"
            if not levels or (ordered and len(levels) > 2 and all(isinstance(v, Number) for v in levels)):
                numbers = np.array(levels, float) if levels else None
                return cls(name, favourable or "high", None, assumed, numbers, *column.time_unit)
            if assumed and not ordered and len(levels) > MANY_LEVELS:
                raise FairtwinError(
                    f"The outcome {name!r} has {len(levels):,} unordered levels, like {listing(levels[:3])}.",
                    Phrase("Make it numbers, or name the level that people want with {favourable}."),
                )
            if not assumed and not ordered and len(levels) > 2:
                raise FairtwinError(
                    f"The outcome {name!r} has no order, so favourable must be one of {listing(levels)}."
                )
            chosen = 0 if favourable == "low" else len(levels) - 1
        code = options[chosen] if column.levels is None else chosen
        return cls(name, label(options[chosen]), code, assumed)

    @property
    def numeric(self) -> bool:
        return self.code is None

    def values(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """NaN where the outcome is missing or infinite."""
        values = columns[self.name]
        if self.level_values is not None:
            return np.append(self.level_values, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
        return np.where(
            np.isfinite(values), values / self.seconds if self.numeric else values == self.code, np.nan
        )


def _refuse_impossible(study: Study, name: str, values: np.ndarray) -> None:
    known, column = values[np.isfinite(values)], study.schema.columns[name]
    if 0 < len(known) < len(values) and np.ptp(known) == 0 and (column.levels or known[0] in (0, 1)):
        raise FairtwinError(
            f"The outcome {name!r} holds only one value, and {len(values) - len(known):,} empty cells.",
            "If those are the other decision, fill it in. If they are open, there is no gap to audit yet.",
        )
    # Where many are negative, the column is a change in pay, or pay on another scale.
    if words_of(name) & PAY and 0 < (known < 0).sum() <= len(known) / 10 and not no_amount(name, known):
        raise FairtwinError(
            f"The pay in {name!r} is negative in {place(study.table, (values < 0).argmax())}.",
            Phrase(
                "Correct it, or if it means a missing value, set {missing_codes}.",
                missing_codes=[label(known.min())],
            ),
        )


def no_amount(name: str, values: np.ndarray) -> str | None:
    """Return what a numeric outcome seems to be, by its name or its values; None for an amount."""
    words = words_of(name)
    if named := next((kind for kind, signs in _WORDS.items() if words & signs), None):
        return named
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [0.01, 0.99])
    if low < 0 and abs(values.mean()) < 0.25 * values.std():
        return "a score"
    if 0 <= low <= high <= 1:
        return "a rate"
    if 0 <= low <= high < _SMALL:
        if low > 5 and high < 2.5 * low and not np.allclose(values, values.round(3), rtol=1e-7, atol=0):
            return "a logarithm"
        return None if words & _MONEY else "a rate or a score"
    return None
