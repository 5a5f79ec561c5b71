"""The adapter as a scikit-learn transformer."""

import io
from contextlib import suppress
from typing import Any, Literal, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin

from fairtwin._adaptation import saving
from fairtwin._adaptation.adapter import Adapter, fitted_of
from fairtwin._errors import FairtwinError, require_choice
from fairtwin._table.frames import Frame, to_pandas


class FairAdapter(Adapter, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Replace each person by their fair twin: themselves, at the same quantiles, in the baseline group.

    Tables are pandas or Polars data frames, Arrow tables or Dask data frames, and come back as they came.

    Parameters
    ----------
    graph : CausalGraph, or anything that it takes
        The causal graph, such as ``"sex -> {education income}; education -> income"``.
    protected : str or list of str
        The protected column, or several, whose intersections are then the groups.
    baseline : level or tuple of levels
        The group in whose world everybody is placed.
    cuts : dict, optional
        Points at which to cut a numeric protected column into groups, such as ``{"age": [40, 62]}``. Any
        number in a band names it as the `baseline`. A twin gets the median of their new band.
    outcome : str, optional
        The variable to be predicted. It is adapted when present, and no feature's twin depends on it.
    resolving : list, optional
        Variables, and edges such as ``"sex -> hours"`` or ``("sex", "hours")``, through which the
        protected attribute's influence is accepted.
    learner : {"auto", "forest", "linear", "neural"}, QuantileLearner, or a dict of these by column
        What estimates each variable's conditional distribution.
    siblings : {"joint", "independent"}
        "joint" also conditions on the variables adapted before, so that their combination does not reveal
        the group. "independent" is the paper's algorithm to the letter.
    kinds : dict, optional
        Overrides a column's inferred kind with "continuous", "count", "ordered", "binary", "nominal", or
        a list of its levels in order.
    missing : {"adapt", "keep"}
        Whether being missing is itself adapted, or a missing cell stays missing.
    missing_codes : list, or dict of lists by column, optional
        Values that stand for a missing cell, such as ``"?"``.
    derived : dict, optional
        Formulas of columns that are recomputed, such as ``{"experience": "age - education - 6"}``.
    orderings : list of str, optional
        Comparisons that twins respect, such as ``"bonus <= pay"``.
    nominal_order : {None, "outcome", "fixed"}
        By default as few nominal cells change as possible. Otherwise their levels are treated as ordered:
        by their mean outcome in the baseline, or in one fixed order that all groups' worlds share.
    unknown_groups : {"error", "pass"}
        What to do with a row whose group is missing, or was not seen at fit.
    id_column : str, optional
        A column outside the graph that identifies each person, and so fixes their draws.
    n_jobs : int
        Threads; -1 uses all cores. The results don't depend on it.
    random_state : int or None
        The seed of all fitting and all draws.

    Attributes
    ----------
    plan_ : Plan
        What is adapted, in what order and given what. Print it.
    graph_ : CausalGraph
    groups_ : list
        Each group's level, or tuple of levels, with the baseline first.
    group_sizes_ : dict
        The training rows in each group.
    feature_names_in_ : ndarray of str
    n_features_in_ : int

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from fairtwin import FairAdapter
    >>> noise = np.random.default_rng(0).normal(size=4000)
    >>> table = pd.DataFrame({"sex": ["F", "M"] * 2000, "pay": noise + [50, 53] * 2000})
    >>> adapter = FairAdapter("sex -> pay", protected="sex", baseline="M").fit(table)
    >>> twin = adapter.transform_record({"sex": "F", "pay": 51.0})
    >>> twin["sex"], round(twin["pay"])
    ('M', 54)
    """

    get_params = BaseEstimator.get_params

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the training table's columns, which adaptation keeps."""
        fitted_of(self)
        if input_features is not None and list(input_features) != self.feature_names_in_.tolist():
            raise FairtwinError("input_features is not equal to feature_names_in_.")
        return self.feature_names_in_.copy()

    def set_output(self, *, transform: Literal["default", "pandas", "polars"] | None = None) -> Self:
        """Return "pandas" or "polars" frames whatever comes in, or by "default" what comes in."""
        require_choice("transform", transform, (None, "default", "pandas", "polars"))
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # `clone` copies this attribute.
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Hold what was learned in the saved format, which skops can store and later releases can read."""
        state = dict(super().__getstate__())
        if "_fitted" in state:
            with suppress(FairtwinError):  # A user's own learner is left to pickle.
                state["_saved"] = saving.model_bytes({"learner": self.learner}, [], self._fitted)
                for name in ("_fitted", "plan_", "groups_", "group_sizes_"):
                    del state[name]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "_saved"})
        if "_saved" in state:
            self._show(saving.read_model(io.BytesIO(state["_saved"]))[2])

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        copied.__dict__.update(vars(self))
        return copied

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, show the plan below scikit-learn's diagram."""
        shown = super()._repr_mimebundle_(**options)
        if "text/html" in shown and hasattr(self, "plan_"):
            shown["text/html"] += self.plan_._repr_html_()
        return shown

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _as_requested(self, frame: Frame) -> Frame:
        wanted = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        if wanted == "polars":
            return nw.from_native(frame, eager_only=True).to_polars()
        return to_pandas(frame) if wanted == "pandas" else frame
