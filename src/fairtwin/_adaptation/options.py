"""An adapter's options, checked against each other before any data is read."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fairtwin._errors import Choice, FairtwinError, Phrase, listing, require_choice, suggestion
from fairtwin._graph.formula import Formula
from fairtwin._graph.graph import CausalGraph
from fairtwin._graph.roles import Roles
from fairtwin._options.option import as_list
from fairtwin._table.bands import checked_cuts
from fairtwin._threads import thread_count
from fairtwin.learners._registry import fitter


def seed_of(random_state: Any) -> int:
    """Return the one integer from which all of a fit's randomness derives."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    raise FairtwinError(f"random_state must be a whole number of at least 0, or None, not {random_state!r}.")


class Options:
    """The constructor's arguments in one settled form."""

    def __init__(self, given: Mapping[str, Any]):
        require_choice("siblings", given["siblings"], ("joint", "independent"))
        require_choice("missing", given["missing"], ("adapt", "keep"))
        require_choice("nominal_order", given["nominal_order"], (None, "outcome", "fixed"))
        require_choice("unknown_groups", given["unknown_groups"], ("error", "pass"))
        self.joint = given["siblings"] == "joint"
        self.adapt_missing = given["missing"] == "adapt"
        self.pass_unknown = given["unknown_groups"] == "pass"
        self.nominal_order: str | None = given["nominal_order"]
        self.id_column: str | None = given["id_column"]
        self.threads, self.seed = thread_count(given["n_jobs"]), seed_of(given["random_state"])
        self.graph = CausalGraph(given["graph"])
        self.baseline = as_list(given["baseline"])
        protected = as_list(given["protected"])
        if not protected or len(set(map(str, protected))) < len(protected):
            raise FairtwinError("protected must name one column, or several different ones.")
        derived = {name: Formula(text) for name, text in self._mapping("derived", given["derived"]).items()}
        self.orderings = [Formula(text, comparison=True) for text in as_list(given["orderings"])]
        self.roles = Roles(self.graph, protected, given["outcome"], as_list(given["resolving"]), derived)
        self.variables = sorted(
            {*self.roles.order, *(name for rule in self.orderings for name in rule.columns)}
        )
        self.kinds = self._by_column("kinds", self._mapping("kinds", given["kinds"]), None)
        self.cuts = checked_cuts(given["cuts"], protected)
        self.kinds |= self.cuts
        self.missing_codes = self._by_column("missing_codes", given["missing_codes"], None)
        learners = self._by_column("learner", given["learner"], "auto")
        self.fitters = {name: fitter(learner) for name, learner in learners.items()}
        self._check_roles()

    @property
    def strata(self) -> list[str]:
        """The protected columns whose rare values a sample must keep. A number's values are no groups."""
        return [name for name in self.roles.protected if name not in self.cuts]

    @staticmethod
    def _mapping(option: str, value: Any) -> Mapping[str, Any]:
        if value is not None and not (
            isinstance(value, Mapping) and all(isinstance(key, str) for key in value)
        ):
            raise FairtwinError(f"{option} must be a dict by column name, not {value!r}.")
        return value or {}

    def _by_column(self, option: str, value: Any, default: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            return dict.fromkeys(self.variables, value)
        for name in value:
            if name not in self.variables:
                raise FairtwinError(
                    f"{option} names {name!r}, which is not in the graph.{suggestion(name, self.variables)}"
                )
        return {name: value.get(name, default) for name in self.variables}

    def _check_roles(self) -> None:
        roles = self.roles
        if not isinstance(self.id_column, str | None):
            raise FairtwinError(f"id_column must be the name of one column, not {self.id_column!r}.")
        if self.id_column in self.variables:
            raise FairtwinError(
                f"The id column {self.id_column!r} is in the graph. Take it out: an id causes nothing."
            )
        if self.nominal_order == "outcome" and roles.outcome is None:
            raise FairtwinError(
                Phrase("{nominal_order} needs an outcome.", nominal_order=Choice("outcome")),
                Phrase("Name one, or set {nominal_order}.", nominal_order=Choice("fixed")),
            )
        for ordering in self.orderings:
            moving = [name for name in roles.adapted if name in ordering.columns]
            if roles.outcome in ordering.columns and moving and moving[-1] != roles.outcome:
                raise FairtwinError(
                    f"The ordering {ordering.text!r} would make {listing(moving)} depend on the outcome, "
                    "which new rows don't have. Remove it."
                )
