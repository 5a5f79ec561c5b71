"""What a page may show: no figure of a few people, and no total from which one can be subtracted."""

from collections.abc import Callable, Collection, Mapping
from itertools import permutations
from typing import Any, TypeVar

import numpy as np

Name = TypeVar("Name")

FEWEST = 5  # People behind a figure, unless a report's option says otherwise.
FEWEST_IN_A_DISTRIBUTION = 10  # The quantiles of a smaller group would spell out its people's rows.


def shown(
    sizes: Mapping[Name, Any], fewest: int = FEWEST, *, total: bool = True, spared: Collection[Name] = ()
) -> list[Name]:
    """Return the cells to show, from the people behind each: a count, or one for each side that it compares.

    A cell of a few people is hidden, and one of nobody gives nothing away. If the page also has the cells'
    `total`, what the shown ones leave of it is a cell too. So the next smallest are hidden until that is
    large enough, the `spared` ones last.
    """
    counts = {name: np.atleast_1d(size) for name, size in sizes.items()}

    def few(count: np.ndarray) -> np.ndarray:
        return (count > 0) & (count < fewest)

    hidden = {name for name, count in counts.items() if few(count).any()}
    rest = sum((counts[name] for name in hidden), np.zeros(1, int))
    for name in sorted(counts, key=lambda name: (name in spared, counts[name].sum(), str(name))):
        if total and name not in hidden and (few(rest) & (counts[name] > 0)).any():
            hidden.add(name)
            rest = rest + counts[name]
    return [name for name in counts if name not in hidden]


def left_out(
    tables: Mapping[frozenset[str], np.ndarray],
    counted: np.ndarray,
    company: Callable[[np.ndarray, np.ndarray], np.ndarray],
    fewest: int,
) -> np.ndarray:
    """Mark the rows to leave out of tables that are each other's totals, where `shown` would hide too much.

    Two people of a third sex would otherwise cost a page its figures for women. `tables` give each row's
    cell, or -1, by the columns that they cross. `company` counts the marked people in each row's cell.
    """
    kept, before = counted.copy(), -1
    while before != (before := kept.sum()):
        large = {
            columns: (codes >= 0) & (company(codes, kept) >= fewest) for columns, codes in tables.items()
        }
        for coarse, fine in permutations(tables, 2):
            if coarse < fine and (rest := kept & large[coarse] & ~large[fine]).any():
                kept &= ~rest | (company(tables[coarse], rest) >= fewest)
    return counted & ~kept
