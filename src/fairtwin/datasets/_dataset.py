"""A table, kept together with its graph and its columns' roles."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtwin._graph.graph import CausalGraph

if TYPE_CHECKING:
    from fairtwin._adaptation.transformer import FairAdapter


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """A table with everything that an adapter needs to know about it.

    Attributes
    ----------
    table : pandas.DataFrame
    graph, protected, baseline, outcome, resolving, kinds, id_column
        As for `FairAdapter`.

    Examples
    --------
    >>> from fairtwin.datasets import make_hiring
    >>> data = make_hiring()
    >>> data.protected, data.baseline, data.outcome
    ('sex', 'Male', 'hired')
    """

    table: pd.DataFrame = field(repr=False)
    graph: CausalGraph = field(repr=False)
    protected: str
    baseline: Any
    outcome: str
    resolving: tuple[str, ...] = ()
    kinds: dict[str, Any] | None = None
    id_column: str | None = None

    def adapter(self, **options: Any) -> "FairAdapter":
        """Return an unfitted `FairAdapter` for this table. `options` add to its roles, or replace them."""
        from fairtwin._adaptation.transformer import FairAdapter

        roles: dict[str, Any] = {name: value for name, value in vars(self).items() if name != "table"}
        roles["resolving"] = list(self.resolving) or None
        return FairAdapter(**roles | options)
