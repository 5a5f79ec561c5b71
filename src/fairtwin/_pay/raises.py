"""The raises that a budget buys. Nothing here fits a model."""

import numpy as np

_HALVINGS = 50


def spend(
    pay: np.ndarray, owed: np.ndarray, margins: np.ndarray, budget: float | None, cap: float | None
) -> np.ndarray:
    """Spend the budget where it is surest to be owed. A larger budget lowers nobody's raise.

    The sure part of a shortfall, below its interval, comes first, and is levelled from the largest share
    of pay downward. The rest follows in order of sureness: everybody moves up their interval together.
    """
    most = owed if cap is None else np.minimum(owed, _in_cents(cap * pay))
    if budget is None or budget >= most.sum():
        return most
    people = np.flatnonzero(most)
    pay, margins, sure = pay[people], margins[people], (owed - margins)[people]
    top, raises = max((sure / pay).max(), 0), np.zeros(len(most))

    def at(level: float) -> np.ndarray:
        return np.clip(_in_cents(sure + level * (top * pay if level < 0 else margins)), 0, most[people])

    low, high = -1.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if at(middle).sum() <= budget else (low, middle)
    raises[people] = at(low)
    return raises


def _in_cents(amounts: np.ndarray) -> np.ndarray:
    """Round down, so that neither the budget nor the cap is passed."""
    return np.floor(amounts * 100) / 100
