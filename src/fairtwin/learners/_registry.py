"""From the `learner` option to fitted models, and from those to a saved model's names."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin.learners._conditional import Conditional, Problem
from fairtwin.learners._engine.fitting import fit_auto
from fairtwin.learners._formats.first.model import Format1Model
from fairtwin.learners._formats.model import EngineModel
from fairtwin.learners._protocol import QuantileLearner

Fitter = Callable[[Problem], Conditional]

_NAMES = ("auto", "forest", "linear", "neural")
_ENGINE_TYPES: dict[str, type[Conditional]] = {"effects": EngineModel, "engine": Format1Model}


def _quantile() -> Any:
    """The other learners are imported on first use, because they bring in scikit-learn."""
    return import_module("fairtwin.learners._quantile.model")


def learner_types() -> dict[str, Any]:
    """Return the learners that a saved model can name, with their parameters."""
    return {name: _quantile().SAVED[name].learner_type for name in ("linear", "neural")}


def model_type(name: str) -> type[Conditional]:
    return _ENGINE_TYPES.get(name) or _quantile().SAVED[name]


def model_name(model: Conditional) -> str:
    known = _ENGINE_TYPES if type(model) in _ENGINE_TYPES.values() else _quantile().SAVED
    return next(name for name, kind in known.items() if type(model) is kind)


def fitter(learner: Any) -> Fitter:
    """Return the function that fits one variable with this learner."""
    if isinstance(learner, str) and learner in _NAMES:
        if learner == "auto":
            return fit_auto
        return partial(_quantile().fit_quantile_model, _quantile().SAVED[learner].learner_type())
    if isinstance(learner, type):
        raise FairtwinError(f"The learner is a class. Pass an object of it: {learner.__name__}().")
    if isinstance(learner, QuantileLearner):
        try:
            inspect.signature(learner.fit).bind("X", "y", sample_weight=None)
        except TypeError:
            raise FairtwinError(
                f"{type(learner).__name__}.fit must take the arguments X, y and sample_weight."
            ) from None
        return partial(_quantile().fit_quantile_model, learner)
    raise FairtwinError(
        f"A learner must be one of {listing(_NAMES)}, or an object with the methods fit and "
        f"predict_quantiles, not {learner!r}.{suggestion(learner, _NAMES)}"
    )
