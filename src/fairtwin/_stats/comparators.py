"""The real people who are most like a person."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fairtwin._stats.design import Variable

_MISSING = 1.5  # As a percentile: far from every real one.
_TIE = 1e-9  # A distance too small to outweigh a difference in any column.


def nearest(
    numbers: Sequence[Variable],
    cells: np.ndarray,
    amounts: np.ndarray,
    people: np.ndarray,
    candidates: np.ndarray,
    count: int,
    handicaps: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of each person's `count` nearest candidates, and their distances; else -1 and infinity.

    A distance is the sum of the differences in percentile (Gower's). Only candidates of the person's own cell
    count, unless each has a handicap to add instead. Among equals, the one whose amount is most typical of
    their cell comes first.
    """
    typical = pd.Series(amounts[candidates]).groupby(cells[candidates]).transform("median").to_numpy()
    unusual = np.zeros(len(cells))
    unusual[candidates] = np.nan_to_num(Variable(np.abs(amounts[candidates] - typical), False).percentiles())
    # One tree serves all cells, because they lie further apart than any two people of one cell can.
    apart = 4.0 * (len(numbers) + 1)
    places = np.column_stack(
        [apart * cells if handicaps is None else handicaps, _TIE * unusual]
        + [np.nan_to_num(column.percentiles(), nan=_MISSING) for column in numbers]
    )
    distances, found = KDTree(places[candidates]).query(
        places[people],
        range(1, count + 1),
        p=1,
        distance_upper_bound=apart / 2 if handicaps is None else np.inf,
    )
    return np.r_[candidates, -1][found], distances.round(8)
