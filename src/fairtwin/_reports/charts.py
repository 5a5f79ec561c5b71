"""Charts of labelled rows on one scale. A macro draws one on a page, and `plot` with Matplotlib."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from math import ceil, floor, log10
from typing import Any, NamedTuple

from fairtwin._reports.numbers import exact

# Okabe and Ito's colours, which colour-blind readers can tell apart, and shades from light to dark.
_PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#B7C0C8")
_SHADES = ("#CCDFF1", "#A5CDE3", "#72B2D8", "#4695C8", "#2474B7", "#0B549F", "#08356F")
HUES = ("blue", "orange", "green", "pink", "sky", "red", "yellow", "grey")
COLOURS = dict(zip(HUES, _PALETTE, strict=True)) | {f"s{place}": one for place, one in enumerate(_SHADES)}
_TONES = ("", "-dark", "-light")  # For the second and third round of hues.
COLOURS |= {
    hue + tone: "#" + bytes((2 * part + 3 * towards) // 5 for part in bytes.fromhex(COLOURS[hue][1:])).hex()
    for tone, towards in zip(_TONES[1:], (0, 255), strict=True)
    for hue in HUES
}
COLOURS |= {"faint": "#DDE2E6", "blank": "#FFFFFF"}
MOST_ROWS = 30  # Of groups, units or variables in one chart. Its caption counts any others.
_MOST_STEPS = 4


class Mark(NamedTuple):
    """A look is a shape (bar, line, dot or stroke), and perhaps the name of one of the `COLOURS`."""

    look: str
    start: float
    end: float


class Row(NamedTuple):
    label: str
    marks: Sequence[Mark]
    note: str = ""
    muted: bool = False


def estimate_marks(estimate: Mapping[str, Any], look: str, times: float = 1) -> list[Mark]:
    """A bar from zero or a dot, and a line for the interval, as far as they are known."""
    value, low, high = (estimate.get(key) for key in ("value", "low", "high"))
    marks = [] if value is None else [Mark(look, 0 if "bar" in look else times * value, times * value)]
    return marks if low is None or high is None else [*marks, Mark("line", times * low, times * high)]


def stacked(looks: Sequence[str], sizes: Sequence[float]) -> list[Mark]:
    """Bars that follow each other from zero."""
    spans = zip(looks, pairwise([0, *accumulate(sizes)]), strict=True)
    return [Mark(f"bar {look}", start, end) for look, (start, end) in spans if end > start]


def palette(count: int, *, ordered: bool = False) -> list[str]:
    if ordered and count <= len(_SHADES):
        return [f"s{place * (len(_SHADES) - 1) // max(count - 1, 1)}" for place in range(count)]
    return [HUES[place % len(HUES)] + _TONES[place // len(HUES) % len(_TONES)] for place in range(count)]


def largest(groups: Sequence[dict[str, Any]], most: int = MOST_ROWS) -> list[dict[str, Any]]:
    """The groups with most rows, in their own order."""
    kept = sorted(range(len(groups)), key=lambda place: -groups[place]["rows"])[:most]
    return [groups[place] for place in sorted(kept)]


def undrawn(total: int, most: int = MOST_ROWS) -> str:
    return f" ({total - most:,} more not drawn)" * (total > most)


def as_percent(value: float) -> str:
    return exact(100 * value) + "%"


def compact(value: float) -> str:
    for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return exact(value / size) + suffix
    return exact(value)


class Chart:
    """The scale spans all the marks, and `including`."""

    def __init__(
        self,
        rows: Sequence[Row],
        caption: str = "",
        *,
        legend: Sequence[tuple[str, str]] = (),
        write: Callable[[float], str] = compact,
        including: Sequence[float] = (0,),
    ) -> None:
        self.rows, self.caption, self.legend, self.write = rows, caption, legend, write
        ends = [*including, *(end for row in rows for mark in row.marks for end in mark[1:])] or [0]
        self.low, self.high = min(ends), max(ends)
        if self.high - self.low <= 1e-12 * abs(self.low):
            self.high = self.low + (abs(self.low) or 1)
        least = (self.high - self.low) / _MOST_STEPS
        unit = 10.0 ** floor(log10(least))
        step = next(unit * size for size in (1, 2, 2.5, 5, 10) if unit * size >= least * (1 - 1e-9))
        counts = range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)
        self.ticks = [(count * step, write(count * step)) for count in counts]

    def along(self, value: float) -> float:
        """Return where a value lies, in percent of the scale."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def place(self, start: float, end: float) -> str:
        left, right = sorted(map(self.along, (start, end)))
        return f"left:{left}%" + (f";width:{right - left:.2f}%" if right > left else "")


def rate_chart(groups: Sequence[dict[str, Any]], caption: str = "Selection rate") -> Chart:
    """Each group's rate, from the rows of `impact`'s tables, and that of its `twins` if it has any."""
    present, rows = (
        [group | {"rows": group["count"]} for group in groups if group["rate"]["value"] is not None],
        [],
    )
    for group in largest(present):
        rows.append(
            Row(group["group"], estimate_marks(group["rate"], "bar grey" if group["excluded"] else "bar sky"))
        )
        if group.get("twins"):
            rows.append(Row("their twins", estimate_marks(group["twins"], "bar orange"), muted=True))
    return Chart(rows, caption + undrawn(len(present)), write=as_percent)
