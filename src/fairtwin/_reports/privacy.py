"""The one rule for which of a breakdown's cells a page may show."""

from collections.abc import Mapping
from typing import TypeVar

Name = TypeVar("Name")

FEWEST_IN_A_DISTRIBUTION = 10  # The quantiles of a smaller group would spell out its people's rows.


def shown(sizes: Mapping[Name, int], fewest: int) -> list[Name]:
    """Return the cells to show, from the number of people behind each. Pass all cells of a total at once."""
    return [name for name, size in sizes.items() if size >= fewest]
