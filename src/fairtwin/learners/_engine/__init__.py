"""Fits the default learner. docs/model.md gives the mathematics, and `_formats` applies the result."""
