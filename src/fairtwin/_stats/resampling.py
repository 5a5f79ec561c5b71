"""The one way to refit for a report's intervals: on random halves of each group (the delete-d jackknife)."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fairtwin._stats.estimates import UPPER_TAIL


def halves(
    groups: np.ndarray, units: np.ndarray, count: int, most: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the rows of `count` refits, and each row's scale: what turns a refit's departure into an error.

    Rows with one number in `units` go together, and those of a negative group stay out. To save time, large
    groups give less than half, so that a refit has about `most` rows at most.
    """
    sizes = np.bincount(groups + 1)
    share = np.minimum(most / (len(sizes) - 1) / sizes.clip(1), 0.5)[groups + 1]
    lots = (np.random.default_rng(number).permutation(units.max() + 1)[units] for number in range(count))
    ranks = (pd.Series(lot).groupby(groups).rank(method="max", pct=True) for lot in lots)
    return [np.flatnonzero((rank <= share) & (groups >= 0)) for rank in ranks], np.sqrt(share / (1 - share))


def margin(errors: np.ndarray, tail: float = UPPER_TAIL) -> np.ndarray:
    """Return half of Student's interval, from draws of an error along the first axis. NaN with no draw."""
    return stdtrit(len(errors), tail) * np.sqrt((errors**2).sum(axis=0) / max(len(errors), 1))
