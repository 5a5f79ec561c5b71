"""Figures as a reader wants to see them. All are rounded by `fixed`."""

from collections.abc import Callable, Mapping
from math import floor, log10
from typing import Any

Writer = Callable[[float | None], str]
Figures = Mapping[str, Any]  # An estimate as plain values: "value", "low" and "high".


def fixed(value: float | None, decimals: int = 2) -> str:
    return "–" if value is None else f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def number(value: float | None, scale: float | None = None) -> str:
    """Write a number to the precision at which `scale`, by default itself, has three digits."""
    return fixed(value, min(max(2 - floor(log10(abs(scale or value or 100))), 0), 12))


def exact(value: float, digits: int = 10) -> str:
    """Write a number that was chosen, such as a threshold or a tick, without trailing zeros."""
    text = fixed(value, min(max(digits - 1 - floor(log10(abs(value or 1))), 0), 12))
    return text.rstrip("0").rstrip(".") if "." in text else text


def money(amount: float | None) -> str:
    return fixed(amount, 0 if abs(amount or 0) >= 1000 else 2)


def tenths(value: float | None) -> str:
    return fixed(value, 1)


def points(share: float | None) -> str:
    return tenths(share and 100 * share)


def in_percent(value: float | None) -> str:
    """Write a figure that is in percent already."""
    return tenths(value) + "%" * (value is not None)


def percent(share: float | None) -> str:
    return "<0.1%" if share and 0 < share < 0.0005 else in_percent(share and 100 * share)


def interval(estimate: Figures, write: Writer) -> str:
    """Nothing if there is no interval, or if the figure is exact."""
    low, high = estimate["low"], estimate["high"]
    return "" if low == high else f"{write(low)} to {write(high)}"


def bracketed(estimate: Figures, write: Writer) -> str:
    span = interval(estimate, write)
    return write(estimate["value"]) + (f" ({span})" if span else "")


def beyond_chance(estimate: Figures) -> bool:
    return estimate["low"] is not None and not estimate["low"] <= 0 <= estimate["high"]
