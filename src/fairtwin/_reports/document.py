"""Results that can be had as plain values, as JSON, as a page and as a workbook."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from copy import deepcopy
from html import escape
from typing import Any, overload

import numpy as np
import pandas as pd

from fairtwin._atomic import atomic_path
from fairtwin._table.labels import label

Results = dict[str, Any]
Rows = list[dict[str, Any]]  # A table: each row's cells by heading. A cell is text, a number or an estimate.
_Path = str | os.PathLike[str]


class Document(ABC):
    """The results hold plain values only, and the opening paragraphs under "summary"."""

    def __init__(self, results: Results) -> None:
        self._results = results

    @abstractmethod
    def _page(self) -> str:
        """Render the results."""

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain values, with None for whatever could not be measured."""
        return deepcopy(self._results)

    @overload
    def to_json(self, path: None = None) -> str: ...
    @overload
    def to_json(self, path: _Path) -> None: ...
    def to_json(self, path: _Path | None = None) -> str | None:
        """Write `to_dict` as strict JSON to `path`, or without one return the text."""
        return _written(json.dumps(self._results, indent=2, allow_nan=False) + "\n", path)

    @overload
    def to_html(self, path: None = None) -> str: ...
    @overload
    def to_html(self, path: _Path) -> None: ...
    def to_html(self, path: _Path | None = None) -> str | None:
        """Write the report to `path` as one page that needs no other file, or without one return the text."""
        return _written(self._page(), path)

    def __str__(self) -> str:
        return "\n\n".join(self._results["summary"])

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self._results['title']!r} on {self._results['rows']['total']:,} rows>"
        )

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        page = escape(self.to_html())
        look = "width:100%;height:48em;border:0"
        return f'<iframe title="Report" sandbox style="{look}" srcdoc="{page}"></iframe>'


def _written(text: str, path: _Path | None) -> str | None:
    if path is None:
        return text
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
    return None


def write_workbook(sheets: Mapping[str, Rows], path: _Path) -> None:
    """Write each table that has rows on a sheet, with an estimate in three cells; whole or not at all."""
    from fairtwin._files.results import write_sheets

    frames = {
        title: pd.DataFrame([dict(_flat(row)) for row in rows], dtype=object)
        for title, rows in sheets.items()
        if rows
    }
    with atomic_path(path) as scratch:
        write_sheets(frames, scratch)


def _flat(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for heading, cell in row.items():
        if isinstance(cell, dict):
            yield heading, cell["value"]
            yield from ((f"{heading}: {end}", cell[end]) for end in ("low", "high"))
        else:
            yield heading, cell


def table_hash(frame: pd.DataFrame) -> str:
    """SHA-256 of the names and the cells as text, whatever the frame library, dtypes and column order."""
    digest = hashlib.sha256()
    for name in sorted(frame.columns, key=str):
        try:
            codes, distinct = pd.factorize(frame[name])
        except (TypeError, NotImplementedError):  # Cells that are lists or records.
            codes, distinct = pd.factorize(frame[name].astype(object).map(lambda cell: str(plain(cell))))
        digest.update(json.dumps([str(name), [label(value) for value in distinct]]).encode())
        digest.update(codes.astype("<i8").tobytes())
    return digest.hexdigest()


def plain(value: Any) -> Any:
    """Turn results into what JSON holds. Whatever is not a finite number becomes None."""
    if hasattr(value, "_asdict"):  # A named tuple, such as an estimate.
        return plain(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return [plain(item) for item in sorted(value, key=str)]
    if isinstance(value, float | np.floating):
        return float(value) + 0.0 if np.isfinite(value) else None  # Adding zero drops the sign of -0.0.
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if type(value) in (bool, int, str) else label(value)
