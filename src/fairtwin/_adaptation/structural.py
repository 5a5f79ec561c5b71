"""Causal models with known mechanisms, in which every twin is exact (the paper's Algorithm 1)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, listing, suggestion, warn
from fairtwin._graph.graph import CausalGraph
from fairtwin._graph.parser import parse_edge

Mechanism = tuple[Sequence[str] | Mapping[str, float], Callable[..., Any]]
Resolving = Iterable[str | tuple[str, str]] | None
Columns = dict[str, np.ndarray]


class StructuralModel:
    """A causal model whose mechanisms you write, to sample rows and their exact twins.

    Parameters
    ----------
    mechanisms : dict of name to (parents, function)
        With a list of parents, the variable is ``function(u, *parents)``, where each argument is an
        array and `u` is uniform on (0, 1). With a dict of weights it is linear: the weighted sum of
        its parents plus ``function(u)``. A function should rise with `u`, which is then the row's
        quantile, and must use no other randomness.
    hidden : list of names, optional
        Variables left out of the tables. Their children are confounded in `graph`.

    Attributes
    ----------
    graph : CausalGraph

    Examples
    --------
    >>> from scipy.stats import norm
    >>> model = StructuralModel({
    ...     "sex": ([], lambda u: (u > 0.5).astype(int)),
    ...     "score": ({"sex": -2.0}, norm.ppf),
    ...     "hired": (["score"], lambda u, score: score + norm.ppf(u) > 0),
    ... })
    >>> table, twins = model.sample_twins(100, protected="sex", to=0)
    >>> round(float((twins.score - table.score)[table.sex == 1].mean()), 6)
    2.0
    """

    def __init__(self, mechanisms: Mapping[str, Mechanism], *, hidden: Sequence[str] = ()) -> None:
        if not isinstance(mechanisms, Mapping) or not mechanisms:
            raise FairtwinError("mechanisms must be a dict of each variable's name to (parents, function).")
        self._mechanisms = {name: _checked(name, pair) for name, pair in mechanisms.items()}
        self._hidden = _names(hidden)
        edges = [(parent, name) for name, (parents, _) in self._mechanisms.items() for parent in parents]
        self._require_known([*(parent for parent, _ in edges), *self._hidden])
        self._dag = nx.DiGraph(edges)
        self._dag.add_nodes_from((name, {"latent": name in self._hidden}) for name in mechanisms)
        self.graph = CausalGraph(self._dag)

    def __repr__(self) -> str:
        return f"<StructuralModel of {listing(self._mechanisms)}>"

    def sample(self, rows: int, *, random_state: int = 0) -> pd.DataFrame:
        """Draw a table of the observed variables. The same seed gives the same rows."""
        return self._table(self._observe(self._quantiles(rows, random_state)))

    def sample_twins(
        self,
        rows: int,
        *,
        protected: str | Sequence[str],
        to: Any,
        resolving: Resolving = None,
        random_state: int = 0,
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Draw the table that `sample` draws, and each row's exact twin.

        Parameters
        ----------
        rows : int
        protected : name, or list of names
        to : level, or one level for each protected variable
            The group in whose world the twins live.
        resolving : list of variables and edges, optional
        random_state : int

        Returns
        -------
        table, twins : pandas.DataFrame
        """
        names = _names(protected)
        levels = list(to) if isinstance(to, list | tuple) else [to]
        if len(levels) != len(names):
            raise FairtwinError(f"to must give one level for each of {listing(names)}, not {to!r}.")
        accepted = self._accepted_edges(names, resolving)
        quantiles = self._quantiles(rows, random_state)
        seen = self._observe(quantiles)
        self._require_repeatable(quantiles, seen)
        twin = {name: _constant(name, level, seen[name]) for name, level in zip(names, levels, strict=True)}
        for name in nx.topological_sort(self._dag):
            if name not in names:
                inputs = {p: (seen if (p, name) in accepted else twin)[p] for p in self._dag.pred[name]}
                twin[name] = self._evaluate(name, quantiles[name], inputs)
        return self._table(seen), self._table(twin)

    def linear_constraint(
        self, features: Sequence[str], *, protected: str, resolving: Resolving = None
    ) -> dict[str, float]:
        """Return the constraint on the coefficients of a linear predictor (the paper's Theorem 7).

        Parameters
        ----------
        features : list of names
            The predictor's inputs, which may include the protected variable.
        protected : name
        resolving : list of variables and edges, optional

        Returns
        -------
        dict of name to float
            For each feature, the sum over the paths to it from `protected` that avoid what is resolving
            of the product of their weights. A predictor gives each row and its twin the same value if,
            and only if, its coefficients times these numbers sum to zero.
        """
        if not isinstance(protected, str):
            raise FairtwinError(
                f"protected must be one name, not {protected!r}. Each has its own constraint."
            )
        self._require_known(_names(features))
        open_paths = nx.restricted_view(self._dag, [], self._accepted_edges([protected], resolving))
        reached = nx.descendants(open_paths, protected)
        needed = {
            name for feature in _names(features) for name in {feature} | nx.ancestors(open_paths, feature)
        }
        effects = dict.fromkeys(self._mechanisms, 0.0) | {protected: 1.0}
        for name in nx.topological_sort(open_paths.subgraph(reached & needed)):
            weights = self._mechanisms[name][0]
            if not isinstance(weights, Mapping):
                raise FairtwinError(
                    f"The constraint needs {name!r} to be linear. Give its parents as a dict of weights."
                )
            effects[name] = float(sum(weights[p] * effects[p] for p in open_paths.pred[name]))
        return {name: effects[name] for name in _names(features)}

    def _require_known(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._mechanisms:
                raise FairtwinError(f"{name!r} has no mechanism.{suggestion(name, self._mechanisms)}")

    def _accepted_edges(self, protected: list[str], resolving: Resolving) -> set[tuple[str, str]]:
        """Check the roles. A resolving variable is one with every edge into it accepted."""
        self._require_known(protected)
        accepted: set[tuple[str, str]] = set()
        for item in [resolving] if isinstance(resolving, str) else resolving or ():
            if isinstance(item, str) and (item in self._mechanisms or "->" not in item):
                self._require_known([item])
                if item in protected:
                    raise FairtwinError(f"{item!r} cannot be both protected and resolving.")
                accepted.update(self._dag.in_edges(item))
                continue
            edge = parse_edge(item) if isinstance(item, str) else item
            if not isinstance(edge, tuple | list) or len(edge) != 2 or not self._dag.has_edge(*edge):
                raise FairtwinError(f"The resolving edge {item!r} is not an edge of the model.")
            accepted.add((edge[0], edge[1]))
        return accepted

    def _quantiles(self, rows: int, random_state: int) -> Columns:
        if not isinstance(rows, Integral) or rows < 1:
            raise FairtwinError(f"rows must be a whole number of at least 1, not {rows!r}.")
        rng = np.random.default_rng(random_state)
        # Never exactly 0, where most quantile functions are infinite.
        return {name: np.maximum(rng.random(rows), 2.0**-53) for name in sorted(self._mechanisms)}

    def _observe(self, quantiles: Columns) -> Columns:
        seen: Columns = {}
        for name in nx.topological_sort(self._dag):
            seen[name] = self._evaluate(name, quantiles[name], seen)
        return seen

    def _require_repeatable(self, quantiles: Columns, seen: Columns) -> None:
        """A mechanism with randomness of its own would give twins that are silently wrong."""
        for name, u in quantiles.items():
            if not pd.Series(self._evaluate(name, u, seen)).equals(pd.Series(seen[name])):
                raise FairtwinError(
                    f"The mechanism of {name!r} gave other values for the same inputs, so its twins are "
                    "not defined. Take all its randomness from u, as in norm.ppf(u)."
                )

    def _evaluate(self, name: str, u: np.ndarray, inputs: Columns) -> np.ndarray:
        parents, function = self._mechanisms[name]
        linear = isinstance(parents, Mapping)
        arguments = [] if linear else parents
        try:
            # Copies, so that a mechanism that works in place cannot change another variable.
            values = function(u.copy(), *(inputs[p].copy() for p in arguments))
            if isinstance(parents, Mapping):
                values = values + sum(weight * inputs[p] for p, weight in parents.items())
        except Exception as error:
            call = f"function({', '.join(['u', *arguments])})"
            added = ", plus the weighted sum of its parents" if linear else ""
            error.add_note(f"In the mechanism of {name!r}, which is {call} on arrays{added}.")
            raise
        if np.shape(values) != u.shape:
            raise FairtwinError(
                f"The mechanism of {name!r} must return one value for each of {len(u):,} rows, "
                f"not shape {np.shape(values)}."
            )
        return np.asarray(values)

    def _table(self, columns: Columns) -> pd.DataFrame:
        return pd.DataFrame({name: columns[name] for name in self._mechanisms if name not in self._hidden})


def _names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _checked(name: str, pair: Any) -> Mechanism:
    match pair:
        case (Mapping() as weights, function) if callable(function):
            if not all(isinstance(weight, Real) for weight in weights.values()):
                raise FairtwinError(f"The weights of {name!r} must be numbers, not {weights!r}.")
            return dict(weights), function
        case ([*parents], function) if callable(function):
            return parents, function
    raise FairtwinError(
        f"The mechanism of {name!r} must be (parents, function), with a list of parents or a dict of "
        "their weights, such as (['age'], lambda u, age: age + u)."
    )


def _constant(name: str, level: Any, seen: np.ndarray) -> np.ndarray:
    """Fill a column with `level`. A small sample need not hold it, so only its type can be checked."""
    matches = np.flatnonzero(seen == level)
    if len(matches):
        return np.full_like(seen, seen[matches[0]])
    if level is None or isinstance(level, str) != isinstance(seen[0], str):
        examples = listing(pd.unique(seen).tolist())
        raise FairtwinError(f"{level!r} is not a level of {name!r}, which has values such as {examples}.")
    if seen.dtype.kind != "f":
        warn(f"No sampled row has {name} = {level!r}.{suggestion(level, pd.unique(seen).tolist())}")
    return np.full(len(seen), level)
