"""Causal fairness on tables: replace each person by their fair twin."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairtwin._errors import FairtwinError, FairtwinWarning

if TYPE_CHECKING:
    from fairtwin._adaptation.structural import StructuralModel
    from fairtwin._adaptation.transformer import FairAdapter
    from fairtwin._alternatives.run import Alternatives, alternatives
    from fairtwin._audit.explanation import explain
    from fairtwin._audit.report import Report
    from fairtwin._audit.run import audit
    from fairtwin._graph.graph import CausalGraph
    from fairtwin._impact.run import ImpactReport, impact
    from fairtwin._pay.run import pay_study
    from fairtwin._pay.study import PayStudy
    from fairtwin._prediction.blind import BlindClassifier, BlindRegressor
    from fairtwin._prediction.bootstrap import bootstrap
    from fairtwin._prediction.predictors import FairClassifier, FairRegressor
    from fairtwin._prediction.repaired import RepairedClassifier, RepairedRegressor
    from fairtwin._prediction.storage import load

__version__ = "0.1.0"
__all__ = [
    "Alternatives",
    "BlindClassifier",
    "BlindRegressor",
    "CausalGraph",
    "FairAdapter",
    "FairClassifier",
    "FairRegressor",
    "FairtwinError",
    "FairtwinWarning",
    "ImpactReport",
    "PayStudy",
    "RepairedClassifier",
    "RepairedRegressor",
    "Report",
    "StructuralModel",
    "alternatives",
    "audit",
    "bootstrap",
    "explain",
    "impact",
    "load",
    "pay_study",
]

# Names are imported on first use, so that `fairtwin --help` loads nothing heavy.
_HOMES = {
    "Alternatives": "_alternatives.run",
    "BlindClassifier": "_prediction.blind",
    "BlindRegressor": "_prediction.blind",
    "CausalGraph": "_graph.graph",
    "FairAdapter": "_adaptation.transformer",
    "FairClassifier": "_prediction.predictors",
    "FairRegressor": "_prediction.predictors",
    "PayStudy": "_pay.study",
    "ImpactReport": "_impact.run",
    "Report": "_audit.report",
    "RepairedClassifier": "_prediction.repaired",
    "RepairedRegressor": "_prediction.repaired",
    "StructuralModel": "_adaptation.structural",
    "alternatives": "_alternatives.run",
    "audit": "_audit.run",
    "bootstrap": "_prediction.bootstrap",
    "explain": "_audit.explanation",
    "impact": "_impact.run",
    "load": "_prediction.storage",
    "pay_study": "_pay.run",
}
_MODULES = ("compat", "datasets", "learners", "metrics", "plot")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"fairtwin.{name}")
    if name in _HOMES:
        return getattr(import_module(f"fairtwin.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fairtwin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
