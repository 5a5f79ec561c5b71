"""Learners of a variable's conditional distribution. "auto" and "forest" are chosen by name alone."""

from fairtwin.learners._linear import LinearLearner
from fairtwin.learners._neural import NeuralLearner
from fairtwin.learners._protocol import QuantileLearner

__all__ = ["LinearLearner", "NeuralLearner", "QuantileLearner"]
