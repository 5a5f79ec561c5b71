"""Learners of a variable's conditional distribution."""
