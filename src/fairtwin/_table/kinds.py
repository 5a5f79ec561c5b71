"""Give a column its kind, levels and range from its training values, and refuse what is likely a mistake.

Nothing else decides a kind. A file's text is first read into values, and then comes here as any frame does.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fairtwin._errors import Choice, FairtwinError, Phrase, listing, suggestion, warn
from fairtwin._limits import MAX_LEVELS, MAX_MAGNITUDE
from fairtwin._table import cells as arrow
from fairtwin._table.bands import Cuts
from fairtwin._table.columns import KINDS, Column, Kind, parse_number, spaced

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|row|rownames|no|nr|number|ssn))$|[a-z](Id|ID)$")
_PADDED = re.compile(r"0\d")  # A leading zero marks a code.
_MOST_NUMERIC_GROUPS = 20
_MANY_NUMBERS = 12
_FEW_WORDS = 3
MOSTLY = 0.9


def learn_column(
    name: str, cells: pa.Array, declared: Any, missing_codes: Sequence[Any], *, protected: bool = False
) -> tuple[Column, np.ndarray]:
    """Return what is known of a column, and its values. `declared` is its entry in `kinds`, or None."""
    codes = [arrow.canonical(code) for code in missing_codes]
    if not all(isinstance(code, str | int | float | None) for code in codes):
        raise FairtwinError(f"A missing code must be text, a number or a date, not one of {listing(codes)}.")
    codes += [arrow.canonical(parse_number(code)) for code in codes if isinstance(code, str)]
    column = Column(name, "continuous", missing_codes=tuple(dict.fromkeys(c for c in codes if c is not None)))
    kind = arrow.value_type(cells.type)
    if pa.types.is_timestamp(kind):
        column = replace(column, time_type=str(pa.timestamp(kind.unit)), time_zone=kind.tz)
    elif arrow.is_time(kind):
        column = replace(column, time_type=str(kind))
    if isinstance(declared, Cuts):
        column, values = declared.applied(*_numeric(column, cells, "continuous"))
        return _with_missing(column, cells, values), values
    declared = _checked_kind(name, declared, protected)
    plain = not pa.types.is_dictionary(cells.type) and (arrow.is_number(kind) or arrow.is_time(kind))
    wants_levels = protected or declared == "nominal" or not isinstance(declared, str | None)
    if declared in ("continuous", "count") or (plain and not wants_levels):
        column, values = _numeric(column, cells, declared)
    else:
        column, values = _categorical(column, cells, declared, protected)
    return _with_missing(column, cells, values), values


def _checked_kind(name: str, declared: Any, protected: bool) -> Any:
    """Return a column's entry in `kinds` as None, a kind, or a list of canonical levels."""
    if protected and isinstance(declared, str) and declared in ("continuous", "count"):
        raise FairtwinError(f"The protected column {name!r} cannot be of kind {declared!r}.", _banding(name))
    if declared is None or (isinstance(declared, str) and declared in KINDS):
        return declared
    in_order = np.iterable(declared) and not isinstance(declared, str | set | frozenset | dict)
    levels = [arrow.canonical(level) for level in declared] if in_order else []
    plain = levels and all(isinstance(level, str | int | float) for level in levels)
    if not plain or len(set(levels)) < len(levels):
        raise FairtwinError(
            f"The kind of {name!r} must be one of {listing(KINDS)} or a list of its levels in order, each "
            f"once, not {declared!r}.{suggestion(declared, KINDS)}"
        )
    return levels


def _banding(name: str) -> Phrase:
    return Phrase("Band it into a few groups. Except in a pay study, {cuts} does that.", cuts={name: [40]})


def kind_option(name: str, kind: object) -> Phrase:
    return Phrase("{kinds}", kinds={name: kind})


def mostly_numbers(share: float, numbers: int, words: int) -> bool:
    """Whether text seems meant as numbers, from their share and the distinct cells of each sort."""
    return share >= MOSTLY or (words < numbers and words <= _FEW_WORDS)


def spelled_alike(levels: Iterable[str]) -> list[list[str]]:
    """Return the sets of levels that differ only as typing slips do."""
    spellings: dict[str, list[str]] = {}
    for level in dict.fromkeys(levels):
        letters = unicodedata.normalize("NFKC", level).casefold().strip().rstrip(".")
        visible = "".join(letter for letter in letters if letter.isprintable() or letter.isspace())
        spellings.setdefault(" ".join(visible.split()), []).append(level)
    return [alike for alike in spellings.values() if len(alike) > 1]


def _numeric(column: Column, cells: pa.Array, declared: Kind | None) -> tuple[Column, np.ndarray]:
    values = column.encode(cells)
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    if max(-low, high) > MAX_MAGNITUDE:
        raise FairtwinError(
            f"Column {column.name!r} holds {max(low, high, key=abs):g}, and the limit is {MAX_MAGNITUDE:g}. "
            "Rescale it, or list that value in missing_codes."
        )
    grid = _grid(finite, column.time_type is not None)
    whole = grid == (1.0, 1.0) and column.time_type is None
    two_valued = bool(((finite == low) | (finite == high)).all())
    if declared == "binary" and not two_valued:
        raise FairtwinError(f"Column {column.name!r} is declared binary, but has more than two values.")
    if declared == "count" and not whole:
        raise FairtwinError(f"Column {column.name!r} is declared a count, but has values that are not whole.")
    if declared == "ordered":
        _require_few_levels(column.name, len(np.unique(finite)), 0)
    if declared is None and whole and _is_row_number(column.name, finite, high - low):
        raise _id_error(column.name, len(finite), Phrase("set {}", kind_option(column.name, "count")))
    kind = declared or ("binary" if two_valued and low < high else "count" if whole else "continuous")
    column = replace(column, kind=kind, low=low, high=high, grid=grid, single=cells.type == pa.float32())
    return replace(
        column, step=_step(finite, grid[1]) if grid[0] == 1 and not column.discrete else 0.0
    ), values


def _step(values: np.ndarray, per: float) -> float:
    """Return the coarsest round step, such as 0.25 or 10,000, that all values keep but for a few strays."""
    units, found = np.rint(values[values != 0] * per), 0.0

    def keep(step: float) -> bool:
        return int(np.count_nonzero(np.rint(shares := units / step) != shares)) <= max(len(units) / 100, 1)

    for base in 10.0 ** np.arange(15):
        if not keep(5 * base) or (not found and len(np.unique(units)) < _MANY_NUMBERS):
            break
        found = max(found, *filter(keep, (5 * base, 10 * base, 25 * base)))
    return float(found / per)


def _grid(values: np.ndarray, temporal: bool) -> tuple[float, float]:
    """Return the coarsest round step of which all values are multiples, as a fraction."""
    steps = [(86_400.0, 1.0), (3_600.0, 1.0), (60.0, 1.0)] if temporal else []
    for step, per in steps + [(1.0, 10.0**digits) for digits in range(7)]:
        if all((np.rint(part * per / step) * step / per == part).all() for part in (values[:64], values)):
            return step, per
    return (1.0, 1e6) if temporal else (0.0, 1.0)


def _is_row_number(name: str, values: np.ndarray, span: float) -> bool:
    suspect = (len(values) >= 20 and _ID_NAME.search(name)) or (
        len(values) >= 1000 and span == len(values) - 1
    )
    return bool(suspect) and len(np.unique(values)) == len(values)


def _id_error(name: str, distinct: int, advice: str | Phrase) -> FairtwinError:
    return FairtwinError(
        f"Column {name!r} has {distinct:,} different values, and looks like an id.",
        Phrase(
            "Take it out of the graph, and set {id_column}. If it is a real variable, {}.",
            advice,
            id_column=name,
        ),
    )


def _require_few_levels(name: str, levels: int, rows: int) -> None:
    if levels > MAX_LEVELS or (rows >= 50 and levels > 0.9 * rows):
        raise _id_error(name, levels, f"pool it into fewer levels (at most {MAX_LEVELS:,})")


def _categorical(
    column: Column, cells: pa.Array, declared: Any, protected: bool
) -> tuple[Column, np.ndarray]:
    name = column.name
    indices, distinct = arrow.factorize(cells)
    counts = np.bincount(indices, minlength=len(distinct)).tolist()
    blank = {None, *column.missing_codes}
    seen = {
        level: count for level, count in zip(distinct, counts, strict=True) if count and level not in blank
    }
    is_ordered = pa.types.is_dictionary(cells.type) and cells.type.ordered
    if protected:
        _require_groups(name, seen)
    elif declared is None and arrow.is_text(cells.type):
        coded = any(
            count and level in column.missing_codes for level, count in zip(distinct, counts, strict=True)
        )
        if _holds_numbers(name, seen, coded):
            return _numeric(column, cells, None)
    # Levels that differ only in their spaces are one, spelled as declared, or tidily, or as is commonest.
    listed = declared if isinstance(declared, list) else ()
    spellings = {
        spaced(level): level
        for level in (*sorted(seen, key=lambda one: (one == spaced(one), seen[one], str(one))), *listed)
    }
    seen = {level: seen.get(level, 0) for level in (spellings[spaced(level)] for level in seen)}
    kind: Kind
    if isinstance(declared, list):
        levels, kind = _declared_order(name, declared, seen), "ordered"
    elif is_ordered and declared != "nominal" and not protected:
        levels, kind = [level for level in distinct if level not in blank], "ordered"
    else:
        levels, kind = sorted(seen), declared or ("binary" if len(seen) == 2 else "nominal")
        if kind == "ordered" and any(isinstance(level, str) for level in levels):
            raise FairtwinError(
                Phrase(
                    "Column {!r} is text, so its kind must list its levels from lowest to highest, like {}.",
                    name,
                    kind_option(name, levels[:12]),
                )
            )
        if kind == "binary" and len(levels) > 2:
            raise FairtwinError(f"Column {name!r} is declared binary, but has the levels {listing(levels)}.")
    _require_few_levels(name, len(levels), sum(seen.values()) if declared is None else 0)
    _check_spellings(name, levels, protected, declared)
    column = replace(
        column,
        kind=kind,
        levels=tuple(levels),
        any_spacing=True,
        high=max(len(levels) - 1.0, 0.0),
        grid=(1.0, 1.0),
    )
    return column, np.array([column.value_of(level) for level in distinct]).take(indices)


def _require_groups(name: str, seen: dict[Any, int]) -> None:
    if blank := [level for level in seen if isinstance(level, str) and not level.strip()]:
        raise FairtwinError(
            f"The protected column {name!r} is blank in {sum(map(seen.__getitem__, blank)):,} rows.",
            Phrase(
                "Fill them in, or set {missing_codes} and {unknown_groups} to leave them unchanged.",
                missing_codes=blank,
                unknown_groups=Choice("pass"),
            ),
        )
    if len(seen) > _MOST_NUMERIC_GROUPS and not any(isinstance(level, str) for level in seen):
        raise FairtwinError(
            f"The protected column {name!r} is continuous: it has {len(seen):,} different numbers.",
            Phrase("{} If the numbers are codes, make them text.", _banding(name)),
        )


def _holds_numbers(name: str, seen: dict[str, int], has_missing_codes: bool) -> bool:
    """Tell whether a text column is numbers but for its missing codes; refuse one with a few other strays."""
    strays = {text: count for text, count in seen.items() if parse_number(text) is None}
    if not strays and has_missing_codes:
        return bool(seen)
    if not strays:
        if len(seen) > _MANY_NUMBERS and not any(_PADDED.match(text) for text in seen):
            warn(
                f"Column {name!r} holds numbers as text, so it is taken as {len(seen):,} unordered levels.",
                Phrase(
                    "Convert it, or set {}; for codes, set {}.",
                    kind_option(name, "continuous"),
                    kind_option(name, "nominal"),
                ),
            )
        return False
    share, numbers = sum(strays.values()) / sum(seen.values()), len(seen) - len(strays)
    if numbers > 1 and mostly_numbers(1 - share, numbers, len(strays)):
        count = sum(strays.values())
        cause = f"Column {name!r} holds numbers, but for {count:,} of its cells: {listing(strays)}."
        remedy = Phrase(
            "Correct them, or if they mean a missing value, set {missing_codes}. If the numbers are codes, "
            "set {}.",
            kind_option(name, "nominal"),
            missing_codes=list(strays)[:8],
        )
        if numbers > len(strays) and (share < 0.02 or (len(strays) <= 2 and len(seen) > _MANY_NUMBERS)):
            raise FairtwinError(cause, remedy)
        warn(f"{cause} It is taken as unordered levels.", remedy)
    return False


def _declared_order(name: str, levels: list[Any], seen: dict[Any, int]) -> list[Any]:
    known = set(levels)
    if absent := [level for level in seen if level not in known]:
        raise FairtwinError(
            f"Column {name!r} holds {listing(absent)}, which its declared order lacks. Add it to the order."
            + suggestion(absent[0], levels)
        )
    return levels


def _check_spellings(name: str, levels: Sequence[Any], protected: bool, declared: Any) -> None:
    for alike in spelled_alike(level for level in levels if isinstance(level, str)):
        plain = len({level.strip().casefold() for level in alike}) < len(alike)
        slip = "case" if plain else "spelling"
        cause = f"In column {name!r}, {listing(alike)} differ only in {slip}."
        if protected and plain:
            raise FairtwinError(cause, "Spell each group one way.")
        if plain and declared is None:
            raise FairtwinError(cause, Phrase("Spell them alike, or set {}.", kind_option(name, "nominal")))
        warn(f"{cause} They are treated as different levels.")


def _with_missing(column: Column, cells: pa.Array, values: np.ndarray) -> Column:
    missing = np.isnan(values)
    if not missing.any():
        return column
    usual = None
    if column.missing_codes:
        indices, distinct = arrow.factorize(cells.filter(missing))
        usual = distinct[np.bincount(indices).argmax()]
    return replace(column, has_missing=True, missing_as=usual)
