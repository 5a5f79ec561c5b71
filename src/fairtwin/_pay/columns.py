"""Read one column of a payroll, as amounts, as a factor, or as what it says of leave, currency or sex."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, Phrase, listing, place
from fairtwin._files.value_types import refuse_near_twins
from fairtwin._pay.payroll import Factor, Roles
from fairtwin._reports.wording import blank_name
from fairtwin._stats.sides import NO, YES
from fairtwin._table.cells import factorize
from fairtwin._table.columns import Column
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.groups import cells_of, read_column
from fairtwin._table.labels import label, natural

_CURRENCY = re.compile(r"(?i)currency|\bccy\b|w(ä|ae)hrung|devise|valuta|waluta|moneda|divisa")
_YES, _NO = YES | {"x", "ja", "oui", "wahr", "vrai"}, NO | {"nein", "non", "falsch", "faux"}


def _learned(table: Frame, name: str, kind: Any, codes: Any) -> tuple[Column, np.ndarray]:
    column, values = read_column(table, name, codes, kind)
    if np.isinf(values).any():
        row = place(table, np.isinf(values).argmax())
        raise FairtwinError(f"Column {name!r} is infinite in {row}. Correct or empty that cell.")
    return column, values


def amounts(table: Frame, name: str | None, codes: Any = None, *, signed: bool = False) -> np.ndarray:
    """Return a column's numbers, with NaN for empty cells, or for all if no column is named."""
    if name is None:
        return np.full(len(table), np.nan)
    column, values = _learned(table, name, "continuous", codes)
    if column.time_type:
        raise FairtwinError(f"Column {name!r} holds dates or times. Write plain numbers, like 37.5.")
    if not signed and (values < 0).any():
        raise FairtwinError(
            f"Column {name!r} is negative in {place(table, (values < 0).argmax())}, which cannot be "
            "right. Correct or empty that cell."
        )
    return values


def number(option: str, key: Any, value: Any, *, zero: bool = False) -> float:
    """Return an entry of a table of rates, weights or months, which a flag gives as text."""
    found = pd.to_numeric(str(value), errors="coerce")
    if not (0 < found < np.inf or (zero and found == 0)):
        least = "of zero or more" if zero else "above zero"
        raise FairtwinError(
            Phrase(f"{{{option}}} needs a number {{}} for {{!r}}, not {{!r}}.", least, key, value)
        )
    return float(found)


def factor(table: Frame, name: str | None, roles: Roles, used: np.ndarray, *, levels: bool = True) -> Factor:
    """Return a column's levels among the `used` rows. Without `levels`, a column of numbers stays one."""
    if name is None:
        return Factor("", np.zeros(len(table), int), [""])
    kind = declared = (roles.kinds or {}).get(name)
    cells, blanks = cells_of(table, name, roles.missing_codes)
    if levels and not isinstance(kind, list):
        kind = None if getattr(cells.type, "ordered", False) else "nominal"
    if declared is None:
        spellings = [one for one in factorize(cells)[1] if isinstance(one, str) and one not in blanks]
        refuse_near_twins(name, spellings)
    column, values = _learned(table, name, kind, roles.missing_codes)
    if column.levels is None:
        return Factor(name, values, None, column)
    labels = [*map(label, column.levels)]
    labels.append(blank_name(labels))
    codes = np.nan_to_num(values, nan=len(column.levels)).astype(int)
    order = np.unique(codes[used]).tolist()
    if column.kind != "ordered":
        order.sort(key=lambda code: (code == len(labels) - 1, natural(labels[code].casefold())))
    return Factor(name, pd.Index(order).get_indexer(codes), [labels[code] for code in order], column)


def blanks(found: Factor) -> np.ndarray:
    """Mark the rows that have no value."""
    if found.levels is None or found.column is None:
        return np.isnan(found.values)
    return found.texts() == blank_name([*map(label, found.column.levels or ())])


def on_leave(table: Frame, roles: Roles, used: np.ndarray) -> np.ndarray:
    found = factor(table, roles.leave, roles, used)
    words = np.array([level.casefold() for level in found.levels or ()], object)
    unclear = used & ~np.isin(words, [*_YES, *_NO, ""])[found.values] & ~blanks(found)
    if unclear.any():
        raise FairtwinError(
            f"Column {roles.leave!r} has {found.texts(unclear)[0]!r} in {place(table, unclear.argmax())}. "
            "Write yes for people whose pay is reduced by leave, and no or nothing for the others."
        )
    return used & np.isin(words, [*_YES])[found.values]


def currencies(table: Frame, roles: Roles, used: np.ndarray) -> tuple[Factor, np.ndarray]:
    """Return each row's currency and its rate. Amounts in several currencies must not be added up."""
    for name in filter(_CURRENCY.search, map(str, column_names(table) if roles.currency is None else ())):
        cells = factorize(cells_of(table, name, roles.missing_codes)[0])[1]
        if len(codes := sorted({one.strip().upper() for one in cells if isinstance(one, str)} - {""})) > 1:
            raise FairtwinError(
                f"Column {name!r} has the currencies {listing(codes)}, whose amounts cannot be added up.",
                Phrase(
                    "Set {currency}, and {rates} for each. If pay is converted, they are 1.", currency=name
                ),
            )
    found = factor(table, roles.currency, roles, used)
    levels = found.levels or []
    if len(levels) == 1 and not roles.rates:
        return found, np.ones(len(table))
    if (empty := used & blanks(found)).any():
        raise FairtwinError(
            f"Column {roles.currency!r} is empty in {place(table, empty.argmax())}. Fill it in."
        )
    rates = {label(key).casefold(): number("rates", key, one) for key, one in (roles.rates or {}).items()}
    if lacking := [level for level in levels if level.casefold() not in rates]:
        raise FairtwinError(
            f"Column {roles.currency!r} has {listing(levels)}, and there is no rate for {listing(lacking)}.",
            Phrase(
                "Give each one's worth in a common currency, as in {rates}.", rates={"EUR": 1, "PLN": 0.23}
            ),
        )
    return found, np.array([rates[level.casefold()] for level in levels])[found.values]
