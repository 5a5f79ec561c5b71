"""Selection rates of groups that are known only by each person's probabilities, as from BISG."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairtwin._errors import FairtwinError, listing, place
from fairtwin._stats.estimates import Estimate, Figure, Sampling
from fairtwin._stats.selection import Rates, compare
from fairtwin._table.frames import Frame
from fairtwin._table.groups import read_column

REST = "(all others)"
_ROUNDED = 0.035  # Six probabilities with two decimals can be this far from adding up.
_ALIKE = 1e-8


def read_probabilities(table: Frame, names: Sequence[str], missing_codes: Any) -> dict[str, np.ndarray]:
    """Return columns that add up to one, with NaN in rows that lack any. They may be given in percent."""
    given = np.column_stack([read_column(table, name, missing_codes, "continuous")[1] for name in names])
    sums = given.sum(axis=1)
    if np.isnan(sums).all():
        raise FairtwinError(
            f"No row has a value in all of {listing(names)}, so there is nothing to tabulate."
        )
    if np.nanquantile(sums, 0.95) > 2:
        given, sums = given / 100, sums / 100
    if (wrong := (given < 0).any(axis=1) | (sums > 1 + _ROUNDED)).any():
        raise FairtwinError(
            f"In {place(table, wrong.argmax())}, {listing(names)} are negative or add up to too much.",
            "Give each person's probability of being in each group.",
        )
    if (sums < 1 - _ROUNDED).any():
        given, names = np.column_stack([given, (1 - sums).clip(0)]), [*names, REST]
    return dict(zip(names, (given / given.sum(axis=1, keepdims=True)).T, strict=True))


def inferred_rates(
    selected: np.ndarray,
    chances: dict[str, np.ndarray],
    weights: np.ndarray,
    sampling: Sampling,
    large: np.ndarray,
) -> Rates:
    """Regress the decision on the probabilities (Chen and others 2019). Rows of weight zero take no part.

    Beside that stands the rate weighted by them, which mixes the groups and so understates a gap.
    """
    terms, y = np.nan_to_num(np.column_stack(list(chances.values()))), np.nan_to_num(selected)
    sizes, weighted = weights @ terms, terms.T * weights
    sums = (weighted @ terms)[np.ix_(sizes > 0, sizes > 0)]
    if np.linalg.eigvalsh(sums / np.sqrt(np.outer(sums.diagonal(), sums.diagonal())))[0] < _ALIKE:
        raise FairtwinError(
            f"The probabilities {listing(chances)} hardly differ between people, so they cannot tell the "
            "groups apart. Give each person's own."
        )
    pulls = np.linalg.pinv(weighted @ terms) @ weighted  # Each row's weight in each group's rate.
    noise = (y - terms @ (pulls @ y)) / np.maximum(1 - (terms.T * pulls).sum(axis=0), 0.01)  # As in HC3.
    figures = [Figure(pull @ y, pull * noise) for pull in pulls]
    errors = np.array([sampling.totals(figure.influence) for figure in figures])
    covariance, draws = errors @ errors.T, sampling.size(weights)

    def rate(code: int, comparisons: int) -> Estimate:
        found = figures[code].estimate(sampling.among(comparisons), draws)
        return Estimate(*np.clip(found, 0, 1)) if sizes[code] else Estimate()

    def together(one: int, other: int) -> float:
        return covariance[one, other] / (np.sqrt(covariance[one, one] * covariance[other, other]) or 1)

    rates = compare(rate, together, sizes, large, None, 1, list(chances))
    mixed = weighted @ y / np.where(sizes, sizes, np.nan)
    for group, chance, own in zip(rates.groups, terms.T, mixed, strict=True):
        group["selected"] = round(np.nan_to_num(group["rate"].value) * (chance @ (weights > 0)))
        group["weighted"] = {"rate": own, "ratio": own / (mixed[rates.reference] or np.nan)}
    return rates
