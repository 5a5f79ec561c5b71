"""The people and their twins, in the forms that every part of an audit needs."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import islice, product
from numbers import Integral
from typing import Any, Self

import networkx as nx
import numpy as np
from sklearn.base import clone

from fairtwin._adaptation.adapter import encoded, fit_cohort, fitted_of, read_cohort
from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.options import Options
from fairtwin._adaptation.training import learn_schema
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._errors import FairtwinError, diverted
from fairtwin._graph.graph import CausalGraph
from fairtwin._graph.plan import Plan
from fairtwin._limits import MAX_GROUPS, SMALL_GROUP
from fairtwin._reports.privacy import left_out
from fairtwin._stats.clusters import Clusters, first_of_each, weights_of
from fairtwin._stats.design import Variable, stratified_folds
from fairtwin._table.frames import Frame, to_pandas
from fairtwin._table.groups import unused_levels
from fairtwin._table.labels import label
from fairtwin._table.schema import Values
from fairtwin._table.weights import mean


def require_adapter(adapter: Any) -> None:
    if not isinstance(adapter, FairAdapter):
        raise FairtwinError(
            f"The first argument must be a FairAdapter, not {type(adapter).__name__}. Pass a model as model=."
        )


class Study:
    """Making one takes no fit, so options can be checked against it first.

    An adapter that is not fitted is copied, and the copy is fitted on the table once twins are needed.
    """

    def __init__(self, adapter: FairAdapter, X: Frame, sample_weight: Any = None, cluster: str | None = None):
        self.table, self.cells, self.sample_weight = X, to_pandas(X), sample_weight
        self.fitted_here = not hasattr(adapter, "plan_")
        self.adapter = clone(adapter) if self.fitted_here else adapter
        weights = weights_of(X, sample_weight, adapter.missing_codes)
        if self.fitted_here:
            with diverted():  # The fit gives them.
                self.schema, self.before, _ = learn_schema(
                    Options(adapter.get_params(deep=False)), X, weights
                )
        else:
            self.schema, self.before = fitted_of(adapter).schema, encoded(adapter, X)
        self.codes = self.schema.checked_groups(X, self.before)  # 0 is the baseline, and -1 is unknown.
        # Single precision drops the last bits, in which two scalings of the same weights differ.
        scaled = weights / mean(weights, (weights > 0) & (self.codes >= 0))
        self.all_weights = np.nan_to_num(scaled).astype(np.float32).astype(np.float64)  # They average one.
        self.weights = self.all_weights * (self.codes >= 0)  # For the figures of all groups together.
        self.present = np.ones(len(X), bool)
        self.clusters = Clusters.of(self.cells, cluster, adapter.id_column, self.codes)
        self.sampling = self.clusters.sampling
        self.seed = int(adapter.random_state) % 2**32 if isinstance(adapter.random_state, Integral) else 0

    @property
    def baseline_weights(self) -> np.ndarray:
        return self.weights * (self.codes == 0)

    @property
    def other_weights(self) -> np.ndarray:
        return self.weights * (self.codes > 0)

    def among(self, rows: np.ndarray) -> Self:
        """Return the same study, and any twins that it has made, with only these rows in its figures."""
        other = copy(self)
        other.present, other.weights, other.all_weights = (
            values * rows for values in (self.present, self.weights, self.all_weights)
        )
        return other

    def hide(self, fewest: int, *measured: np.ndarray) -> list[str]:
        """Return the groups that have too few people in any of these sets of rows to be shown.

        If they are that few together, they leave the totals, from which their figures could be subtracted.
        """
        cells = {frozenset[str](): np.where(self.codes > 0, 0, -1), frozenset(["group"]): self.codes}
        hidden = np.zeros(len(self.codes), bool)
        for rows in (self.weights > 0, *measured):
            rows = rows & (self.weights > 0)
            hidden |= rows & (self.clusters.company(self.codes, rows) < fewest)
            self.weights = self.weights * ~left_out(cells, rows, self.clusters.company, fewest)
        return [self.names[code] for code in np.unique(self.codes[hidden])]

    def require_both_sides(self) -> None:
        if not (self.baseline_weights.any() and self.other_weights.any()):
            raise FairtwinError(
                f"An audit compares the baseline, {self.schema.label(0)!r}, with other groups, but the table "
                "has rows with any weight on only one side. Pass people, not twins, from at least two groups."
            )

    @cached_property
    def cohort(self) -> Cohort:
        if self.fitted_here:
            return fit_cohort(self.adapter, self.table, None, self.sample_weight)
        return read_cohort(self.adapter, self.table)

    @cached_property
    def after(self) -> Values:
        return self.cohort.twins()

    @cached_property
    def twins(self) -> Frame:
        return self.cohort.decode(self.after)

    @property
    def plan(self) -> Plan:
        return self.cohort.fitted.plan

    @cached_property
    def graph(self) -> CausalGraph:
        """The graph that the adapter follows: a declared formula's inputs cause its column."""
        if not (self.plan.derived and self.adapter.derived):
            return self.adapter.graph_
        roles = Options(self.adapter.get_params(deep=False) | {"graph": self.adapter.graph_}).roles
        roles.hidden.add_nodes_from(roles.directed)
        matrices = (nx.to_pandas_adjacency(part, roles.order, int) for part in (roles.directed, roles.hidden))
        return CausalGraph.from_adjacency(*matrices)

    @property
    def features(self) -> list[str]:
        """The graph's columns, but for the protected ones and the outcome."""
        return sorted(set(self.graph.variables) - {*self.plan.protected, self.plan.outcome})

    @property
    def adapted(self) -> list[str]:
        """The table's adapted columns, in their order."""
        return [name for name in self.plan.adapted if name in self.before]

    @property
    def outcome_levels(self) -> tuple | None:
        """The outcome's levels in order, counting the two values of a binary number. Or else None."""
        column = self.schema.columns.get(self.schema.outcome or "")
        if (
            not column
            or column.levels is not None
            or column.name not in self.before
            or column.kind != "binary"
        ):
            return column.levels if column else None
        seen = set(self.before[column.name][np.isfinite(self.before[column.name])].tolist())
        return (0, 1) if seen <= {0, 1} else tuple(sorted(seen))

    @cached_property
    def levels(self) -> list[tuple]:
        """Each group's. Last come the groups with a level that is declared, and that no row has."""
        known = [group if isinstance(group, tuple) else (group,) for group in self.schema.labels()]
        levels, unused = [], []
        for column in (self.schema.columns[name] for name in self.schema.protected):
            levels.append([*(column.levels or ()), *unused_levels(self.table, column)])
            unused.append(
                {level for code, level in enumerate(levels[-1]) if code not in self.before[column.name]}
            )
        empty = (
            group
            for group in islice(product(*levels), 100 * MAX_GROUPS)
            if group not in known and any(level in spare for level, spare in zip(group, unused, strict=True))
        )
        return [*known, *islice(empty, MAX_GROUPS)]

    @cached_property
    def names(self) -> list[str]:
        return [label(group) for group in self.levels]

    def groups(self) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        """Yield each group's heading in a table of results, and weights that are zero outside it."""
        for code, name in enumerate(self.names):
            yield self.heading(name, self.codes == code), self.all_weights * (self.codes == code)

    def heading(self, group: str, members: np.ndarray) -> dict[str, Any]:
        people = self.clusters.count(members := members & self.present)
        return {"group": group, "rows": int(members.sum()), "people": people, "small": people < SMALL_GROUP}

    def column(self, name: str) -> Variable:
        return Variable(self.before[name], self.schema.columns[name].kind == "nominal")

    def sample(self, most: int) -> np.ndarray:
        """Positions of one row for each person who counts, drawn at random if there are more than `most`."""
        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(self.weights))
        return first_of_each(rows, self.clusters.persons)[:most]

    def folds(self, count: int, number: int = 0) -> np.ndarray:
        """Deal each group's clusters evenly into folds. Rows that don't count get -1."""
        groups = self.sampling.totals(self.codes) / self.sampling.totals(np.ones(len(self.codes)))
        folds = self.sampling.spread(stratified_folds(groups.round(), count, self.seed + number))
        return np.where(self.weights > 0, folds, -1)
