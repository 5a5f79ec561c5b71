"""Figures as a reader wants to see them. All are rounded by `fixed`."""

from collections.abc import Callable, Mapping, Sequence
from math import floor, log10
from typing import Any

Writer = Callable[..., str]  # Takes a figure or None, and `limits`.
Limits = Sequence[float]
Figures = Mapping[str, Any]  # An estimate as plain values: "value", "low" and "high".

FOUR_FIFTHS = 0.8  # The impact ratio that readers look for.
DIGITS = 9  # Division and sums leave errors beyond this, which must not decide a tie or a threshold.


def fixed(value: float | None, decimals: int = 2, *, limits: Limits = ()) -> str:
    """Round, but give as many more digits as keep a figure on its side of each limit."""
    if value is None:
        return "–"
    while any(side(round(value, decimals), limit) != side(value, limit) for limit in limits):
        decimals += 1
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def side(value: float, limit: float) -> int:
    """Return -1, 0 or 1 for a figure that is below, at or above a limit."""
    beyond = round(float(value - limit), DIGITS)
    return (beyond > 0) - (beyond < 0)


def number(value: float | None, scale: float | None = None, *, limits: Limits = ()) -> str:
    """Write a number to the precision at which `scale`, by default itself, has three digits."""
    return fixed(value, min(max(2 - floor(log10(abs(scale or value or 100))), 0), 12), limits=limits)


def ratio(value: float | None, *, limits: Limits = ()) -> str:
    return fixed(value, limits=(FOUR_FIFTHS, *limits))


def exact(value: float, digits: int = 10) -> str:
    """Write a number that was chosen, such as a threshold or a tick, without trailing zeros."""
    text = fixed(value, min(max(digits - 1 - floor(log10(abs(value or 1))), 0), 12))
    return text.rstrip("0").rstrip(".") if "." in text else text


def money(amount: float | None, *, limits: Limits = ()) -> str:
    return fixed(amount, 0 if abs(amount or 0) >= 1000 else 2, limits=limits)


def tenths(value: float | None, *, limits: Limits = ()) -> str:
    return fixed(value, 1, limits=limits)


def points(share: float | None, *, limits: Limits = ()) -> str:
    return tenths(share and 100 * share, limits=[100 * limit for limit in limits])


def in_percent(value: float | None, *, limits: Limits = ()) -> str:
    """Write a figure that is in percent already."""
    return tenths(value, limits=limits) + "%" * (value is not None)


def percent(share: float | None, *, limits: Limits = ()) -> str:
    """A share that is not everybody's, or nobody's, does not look so."""
    if share and 0 < share < 0.0005:
        return "<0.1%"
    return points(share, limits=(1, *limits)) + "%" * (share is not None)


def interval(estimate: Figures, write: Writer, null: float = 0) -> str:
    """Nothing if there is no interval, or if the figure is exact. One that excludes `null` is seen to."""
    low, high = estimate["low"], estimate["high"]
    limits = [null] * beyond_chance(estimate, null)
    return "" if low == high else f"{write(low, limits=limits)} to {write(high, limits=limits)}"


def bracketed(estimate: Figures, write: Writer, null: float = 0) -> str:
    span = interval(estimate, write, null)
    value = write(estimate["value"], limits=[null] * beyond_chance(estimate, null))
    return value + (f" ({span})" if span else "")


def beyond_chance(estimate: Figures, null: float = 0) -> bool:
    low, high = estimate["low"], estimate["high"]
    return (low is not None and low > null) or (high is not None and high < null)
