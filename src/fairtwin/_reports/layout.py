"""Where a graph's boxes and arrows go, in points, with y growing downward.

Graphs for fairness are dense: each tier causes all later ones. So variables with the same arrows share a
box, and one arrow between boxes stands for all of theirs. Boxes form one column in causal order. An arrow
to the next box goes straight down, and every other has a lane beside the column, so none crosses a box.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from unicodedata import east_asian_width

from fairtwin._reports.wording import short

MOST_VARIABLES, MOST_ARROWS = 120, 200
FONT_SIZE, PILL_HEIGHT = 8.0, 16.0
_PAD, _GAP, _LANE, _PORT, _ROW_WIDTH = 4.0, 19.0, 8.0, 6.5, 170.0

Point = tuple[float, float]


@dataclass
class Box:
    rows: list[list[str]]
    top: float = 0.0
    height: float = 0.0


@dataclass
class Arrow:
    source: int
    target: int
    kind: str  # "edge", "resolving" or "confounded".
    side: int = 0  # -1 left, 1 right, 0 straight down.
    lane: int = 0
    ends: dict[int, float] = field(default_factory=dict)  # The height at which it meets each of its boxes.


def pill_width(name: str) -> float:
    def letter_width(letter: str) -> float:
        wide = letter in "mwMW@%" or east_asian_width(letter) in "WF"
        return 1.0 if wide else 0.74 if letter.isupper() else 0.36 if letter in "ijlt.,' " else 0.62

    return FONT_SIZE * sum(map(letter_width, short(name))) + 11


class Layout:
    def __init__(self, graph: Mapping[str, Any]) -> None:
        accepted = set(map(tuple, graph["resolving_edges"]))
        links = [(a, b, "resolving" if (a, b) in accepted else "edge") for a, b in graph["edges"]]
        links += [(a, b, "confounded") for a, b in graph["confounded"]]
        members = _alike([entry["variable"] for entry in graph["variables"]], links)
        box_of = {name: place for place, names in enumerate(members) for name in names}
        joined = {(min(box_of[a], box_of[b]), max(box_of[a], box_of[b]), kind) for a, b, kind in links}
        self.roles = {entry["variable"]: entry["role"] for entry in graph["variables"]}
        self.boxes = [Box(_wrapped(names)) for names in members]
        self.arrows = [Arrow(*link) for link in sorted(joined, key=lambda link: (link[1] - link[0], link))]
        self.box_width = max(_row_width(row) for box in self.boxes for row in box.rows) + 2 * _PAD

    def arrange(self) -> "Layout | None":
        """Give every box and arrow its place. None if there are too many to draw legibly."""
        if len(self.roles) > MOST_VARIABLES or len(self.arrows) > MOST_ARROWS:
            return None
        self._choose_lanes()
        top = 0.0
        for place, box in enumerate(self.boxes):
            sides = [self._meeting(place, side) for side in (-1, 1)]
            box.top = top
            box.height = max(len(box.rows) * (PILL_HEIGHT + _PAD) + _PAD, _PORT * max(map(len, sides)) + _PAD)
            for arrows in sides:
                for n, arrow in enumerate(arrows):
                    arrow.ends[place] = top + box.height * (n + 1) / (len(arrows) + 1)
            top += box.height + _GAP
        reach = max((self._lane_offset(arrow) for arrow in self.arrows if arrow.side), default=0.0)
        self.width, self.height = 2 * max(reach, self.box_width / 2) + 2 * _PAD, top - _GAP
        return self

    def pills(self, box: Box) -> list[tuple[str, Point, float]]:
        """Each variable's centre and width."""
        placed = []
        for n, row in enumerate(box.rows):
            y = box.top + box.height / 2 + (n - (len(box.rows) - 1) / 2) * (PILL_HEIGHT + _PAD)
            left = -_row_width(row) / 2
            for name in row:
                placed.append((name, (left + pill_width(name) / 2, y), pill_width(name)))
                left += pill_width(name) + _PAD
        return placed

    def corners(self, arrow: Arrow) -> list[Point]:
        """The points that an arrow passes, from tail to head."""
        source, target = self.boxes[arrow.source], self.boxes[arrow.target]
        if not arrow.side:
            return [(0, source.top + source.height), (0, target.top)]
        edge, lane = arrow.side * self.box_width / 2, arrow.side * self._lane_offset(arrow)
        start, end = arrow.ends[arrow.source], arrow.ends[arrow.target]
        return [(edge, start), (lane, start), (lane, end), (edge, end)]

    def _lane_offset(self, arrow: Arrow) -> float:
        return self.box_width / 2 + 13 + _LANE * arrow.lane

    def _choose_lanes(self) -> None:
        """Shortest first, put each arrow on the side where it crosses fewest, outside those it overlaps."""
        placed: dict[int, list[Arrow]] = {1: [], -1: []}
        for arrow in self.arrows:
            if arrow.target == arrow.source + 1 and arrow.kind != "confounded":
                continue
            options = []
            for side, others in placed.items():
                near = [
                    other for other in others if other.source < arrow.target and arrow.source < other.target
                ]
                crossings = sum(other.source < arrow.source or other.target > arrow.target for other in near)
                options.append((crossings, max((other.lane + 1 for other in near), default=0), -side))
            _, arrow.lane, opposite = min(options)
            arrow.side = -opposite
            placed[arrow.side].append(arrow)

    def _meeting(self, place: int, side: int) -> list[Arrow]:
        """The arrows on one side of a box from top to bottom, in the order in which they do not cross."""
        arrows = [
            arrow for arrow in self.arrows if arrow.side == side and place in (arrow.source, arrow.target)
        ]
        return sorted(
            arrows, key=lambda arrow: (0, arrow.lane) if arrow.target == place else (1, -arrow.lane)
        )


def _alike(order: list[str], links: list[tuple[str, str, str]]) -> list[list[str]]:
    """Group the variables that have exactly the same arrows."""
    ties = defaultdict(set)
    for a, b, kind in links:
        ties[a].add((b, kind, kind != "confounded"))
        ties[b].add((a, kind, False))
    groups = defaultdict(list)
    for name in order:
        groups[frozenset(ties[name])].append(name)
    return list(groups.values())


def _wrapped(names: list[str]) -> list[list[str]]:
    rows: list[list[str]] = [[]]
    for name in names:
        if rows[-1] and _row_width([*rows[-1], name]) > _ROW_WIDTH:
            rows.append([])
        rows[-1].append(name)
    return rows


def _row_width(row: list[str]) -> float:
    return sum(map(pill_width, row)) + _PAD * (len(row) - 1)
