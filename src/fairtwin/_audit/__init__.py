"""Measure what a protected attribute does to a table and to a model, and report it."""

from fairtwin._audit.explanation import explain
from fairtwin._audit.report import Report
from fairtwin._audit.run import audit

__all__ = ["Report", "audit", "explain"]
