"""The audit's plots, as functions that take and return Matplotlib axes.

Each takes a `Report`, or the dictionary from its JSON. Given axes, a function draws on them and touches
nothing else; without, it opens a pyplot figure. Colours are Okabe and Ito's, which colour-blind readers
can tell apart, and names from the table are drawn as plain text.
"""

from fairtwin.plot._frontiers import strength_curve, tradeoffs
from fairtwin.plot._graph import graph
from fairtwin.plot._rows import (
    decomposition,
    distribution,
    explanation,
    flips,
    ranks,
    remedy,
    selection_rates,
)

__all__ = [
    "decomposition",
    "distribution",
    "explanation",
    "flips",
    "graph",
    "ranks",
    "remedy",
    "selection_rates",
    "strength_curve",
    "tradeoffs",
]
