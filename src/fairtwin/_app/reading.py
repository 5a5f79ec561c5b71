"""What the user says about how a table is read."""

from typing import Any

from fairtwin._app import order
from fairtwin._app.jobs import OF_THE_TABLE, Overview
from fairtwin._app.wording import CONTROLS, Fix, Problem, setting

Reading = dict[str, Any]
FIELDS = (*OF_THE_TABLE, "levels")


def changed(reading: Reading, field: str, text: str, table: Overview) -> Reading:
    """A field is an option's name, or that with ":" and a column."""
    name, _, column = field.partition(":")
    value: Any = text
    if name == "missing_codes":
        value = _filled(reading.get(name, {}) | {column or None: _split(text, ";")})
    elif name in ("kinds", "levels"):
        if name == "levels":
            value = _split(text, "\n") or "ordered"
        if value == "ordered" and (found := table.columns.get(column)) and found.holds == "text":
            value = order.naturally(found.commonest)
        name, value = "kinds", _filled(reading.get("kinds", {}) | {column: value})
    elif CONTROLS[name].form == "integer":
        value = int(text) if text.isdecimal() else None
    return _filled(reading | {name: value})


def fixes(problem: Problem, reading: Reading, column: str | None) -> list[Fix]:
    """Return what a message proposes about the table that one click can do."""
    found = []
    for name, value in (option for option in problem.options if option[1] and option[0] in OF_THE_TABLE):
        label = setting(name, value)
        if name == "kinds":
            found += [
                Fix(label, f"kinds:{one}", kind) for one, kind in value.items() if isinstance(kind, str)
            ]
        elif name != "missing_codes":
            found.append(Fix(label, name, str(value)))
        elif isinstance(value, list):
            codes = [*reading.get(name, {}).get(column, ()), *value]
            found.append(Fix(label, f"{name}:{column or ''}", "; ".join(map(str, codes))))
    return found


def _split(text: str, mark: str) -> list[str]:
    return [part.strip() for part in text.split(mark) if part.strip()]


def _filled(values: dict[Any, Any]) -> dict[Any, Any]:
    return {name: value for name, value in values.items() if value}
