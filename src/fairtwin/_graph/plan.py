"""The plan of an adaptation, for people to read."""

from dataclasses import dataclass
from html import escape
from typing import Any


@dataclass(frozen=True, repr=False)
class Plan:
    """Which variables are adapted, in what order and given what, and why each other one stays.

    Print it, or read its attributes.

    Attributes
    ----------
    protected : tuple of str
    baseline : tuple
        The baseline level of each protected column.
    outcome : str or None
    adapted : tuple of str
        The variables that move, in order.
    given : dict
        What each adapted variable is conditioned on.
    derived : dict
        The formula of each adapted variable that is recomputed, whether declared or detected.
    kept : dict
        Why each other variable stays.
    resolving : tuple of str
    resolving_edges : tuple of pairs
    descendants : frozenset of str
        The variables that the protected attribute causes.
    kinds : dict
        Each variable's kind: "continuous", "count", "ordered", "binary" or "nominal".
    levels : dict
        The levels, in order, of each variable that has levels.
    outside : tuple of str
        The table's columns outside the graph, but for the id.
    notes : tuple of str
        Among them, the columns that often equal another, and those that move in whole steps.
    """

    protected: tuple[str, ...]
    baseline: tuple[Any, ...]
    outcome: str | None
    adapted: tuple[str, ...]
    given: dict[str, tuple[str, ...]]
    derived: dict[str, str]
    kept: dict[str, str]
    resolving: tuple[str, ...]
    resolving_edges: tuple[tuple[str, str], ...]
    descendants: frozenset[str]
    kinds: dict[str, str]
    levels: dict[str, tuple[Any, ...]]
    outside: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        settings = zip(self.protected, self.baseline, strict=True)
        lines = ["Set to the baseline: " + ", ".join(f"{name} = {level}" for name, level in settings)]
        lines.append("Adapted, in this order:" if self.adapted else "Adapted: nothing")
        for number, name in enumerate(self.adapted, 1):
            how = (
                f"= {self.derived[name]}" if name in self.derived else "given " + ", ".join(self.given[name])
            )
            lines.append(f"  {number}. {self._label(name)} {how}")
        if self.resolving_edges:
            lines.append("Accepted edges: " + ", ".join(f"{a} -> {b}" for a, b in self.resolving_edges))
        if self.kept:
            lines += ["Kept:", *(f"  {self._label(name)}: {reason}" for name, reason in self.kept.items())]
        if self.outside:
            names = ", ".join(map(str, self.outside))
            lines.append(f"Outside the graph, so untouched and perhaps revealing the group: {names}")
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        rows = [(name, f"set to {level}") for name, level in zip(self.protected, self.baseline, strict=True)]
        for name in self.adapted:
            given = f"adapted, given {', '.join(self.given.get(name, ()))}"
            rows.append((name, f"recomputed as {self.derived[name]}" if name in self.derived else given))
        rows += [(name, f"kept: {reason}") for name, reason in self.kept.items()]
        rows += [(str(name), "outside the graph, so untouched") for name in self.outside]
        cells = [("Variable", "Kind", "In the twin")]
        cells += [
            (name + " (outcome)" * (name == self.outcome), self.kinds.get(name, ""), how)
            for name, how in rows
        ]
        lines = [
            "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in row)
            for tag, row in zip(["th", *["td"] * len(rows)], cells, strict=True)
        ]
        notes = [f"Accepted edge: {a} -> {b}" for a, b in self.resolving_edges] + list(self.notes)
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        return f"<table>{table}</table>" + "".join(f"<p>{escape(note)}</p>" for note in notes)

    def _label(self, name: str) -> str:
        return f"{name} ({self.kinds[name]}{', outcome' if name == self.outcome else ''})"
