"""Spell changed cells like the unchanged ones, so that spelling does not show who was adapted."""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairtwin._files.parsing import Reading
from fairtwin._files.styles import Number, Style, candidates, commonest
from fairtwin._files.survey import Survey
from fairtwin._files.text import as_text, joined
from fairtwin._table.cells import numbers

MOST_STYLES = 32

Padded = tuple[str, Style, str]  # With the spaces that stand before a cell, and after.


class Speller:
    """Writes one column's values as text.

    Most columns have one style. Where there are several, a changed cell copies an unchanged cell that has
    the same value, or else takes the style of the one whose value is nearest.
    """

    def __init__(self, reading: Reading, survey: Survey) -> None:
        self.reading, self.survey = reading, survey

    def respelled(self, cells: pa.Array, before: pa.Array, after: pa.Array) -> pa.Array:
        """Return the cells, with new text in those whose value has changed."""
        after = self.expressible(after)
        changed = _differs(before, after)
        values = after.filter(changed)
        encoded = pc.dictionary_encode(values, "encode")
        text, places = self._usual(encoded.dictionary), encoded.indices.to_numpy()
        if self._mixed and len(values):
            kept = pc.invert(changed) if changed.false_count else changed
            models = cells.filter(kept).fill_null(""), before.filter(kept)
            text, places = self._imitated(text.take(places), values, *models), np.arange(len(values))
        rows = np.arange(len(cells))
        rows[np.flatnonzero(_mask(changed))] = len(cells) + places
        return pa.concat_arrays([cells, text]).take(rows)

    def expressible(self, values: pa.Array) -> pa.Array:
        """Return values as exactly as the column can say them."""
        return pc.round_temporal(values, unit="month") if self.reading.monthly else values

    def number_format(self) -> str | None:
        """Return the format in which a workbook shows amounts with their unit."""
        style = self._styles[0][1] if self.reading.unit else None
        return style.number_format if isinstance(style, Number) else None

    @property
    def _has_levels(self) -> bool:
        return self.reading.type in (pa.string(), pa.bool_())

    @cached_property
    def _mixed(self) -> bool:
        survey = self.survey
        if self._has_levels:
            several = len(self._spellings) < len(survey.spellings)
        else:
            several = len(self._styles) > 1 or bool(survey.sentinels) or survey.counts["amount"] > 0
        return several or len(survey.missing) > 1

    @cached_property
    def _spellings(self) -> Mapping[Any, str]:
        """Each level's usual cell."""
        rarest_first = (pair for pair, _ in self.survey.spellings.most_common()[::-1])
        words = self.reading.type == pa.string()
        return {text if words else text.lower() == "true": cell for text, cell in rarest_first}

    @cached_property
    def _styles(self) -> list[Padded]:
        """The few styles that account for the column's sample, the most used first."""
        exempt = {*self.survey.sentinels, *(["0"] if self.reading.unit else [])}  # They are only ever copied.
        cells = pa.array([cell for cell in self.survey.sample if cell.strip() not in exempt], pa.string())
        values = self.reading.parse(cells)
        cells, values = cells.filter(_finite(values)), values.filter(_finite(values))
        trimmed, raw = pc.utf8_trim_whitespace(cells), cells.to_pylist()
        spaces = [(cell[: len(cell) - len(cell.lstrip())], cell[len(cell.rstrip()) :]) for cell in raw]
        pads = {
            pad: np.array([pad == other for other in spaces]) for pad in commonest(spaces, 12) or [("", "")]
        }
        styles = list(candidates(self.reading, trimmed.to_pylist()))
        fits = [_mask(pc.equal(style(values), trimmed)) for style in styles]
        options = [(left, style, right) for style, (left, right) in product(styles, pads)]
        covers = np.array([fit & padded for fit, padded in product(fits, pads.values())], bool)
        chosen: list[Padded] = []
        while not chosen or (covers.any() and len(chosen) < MOST_STYLES):
            chosen.append(options[best := int(covers.sum(axis=1).argmax())])
            covers = covers[:, ~covers[best]]
        return chosen

    def _usual(self, values: pa.Array) -> pa.Array:
        if self._has_levels:
            places = pc.index_in(values, pa.array(self._spellings.keys(), values.type))
            unseen = values if values.type == pa.string() else pc.if_else(values, "True", "False")
            text = pc.coalesce(pa.array(self._spellings.values(), pa.string()).take(places), unseen)
        else:
            text = _in_style(self._styles[0], values)
        missing = max(self.survey.missing, key=self.survey.missing.__getitem__, default="")
        return pc.if_else(pc.is_null(values, nan_is_null=True), missing, text)

    def _imitated(self, text: pa.Array, values: pa.Array, cells: pa.Array, known: pa.Array) -> pa.Array:
        models, same = _nearest(*(self._positions(part, known) for part in (known, values)))
        cells, known = cells.take(models), known.take(models)
        waiting = ~same & _mask(_finite(values))
        for style in [] if self._has_levels or len(self._styles) == 1 else self._styles:
            fits = waiting.copy()
            fits[waiting] = _mask(pc.equal(_in_style(style, known.filter(waiting)), cells.filter(waiting)))
            text = pc.replace_with_mask(text, pa.array(fits), _in_style(style, values.filter(fits)))
            waiting &= ~fits
        return pc.if_else(same, cells, text)

    def _positions(self, values: pa.Array, known: pa.Array) -> np.ndarray:
        if self._has_levels:
            return pc.index_in(values, known.unique()).fill_null(-1).to_numpy().astype(float)
        return np.nan_to_num(numbers(values), nan=-1e300, posinf=1e301, neginf=-1e301)


def _nearest(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where the nearest known number is, drawn from among its equals, and whether it is the same."""
    order = np.argsort(known, kind="stable")
    known = known[order]
    above = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    high, low = known[above], known[np.maximum(above - 1, 0)]
    nearest = np.where(np.abs(high - wanted) <= np.abs(wanted - low), high, low)
    first, last = (np.searchsorted(known, nearest, side) for side in ("left", "right"))
    return order[np.random.default_rng(0).integers(first, last)], nearest == wanted


def _in_style(padded: Padded, values: pa.Array) -> pa.Array:
    left, style, right = padded
    if (finite := _finite(values)).false_count:
        text = pc.replace_with_mask(as_text(values), finite, style(values.filter(finite)))
    else:
        text = style(values)
    return joined(left, text, right) if left or right else text


def _finite(values: pa.Array) -> pa.Array:
    return pc.is_finite(values).fill_null(False) if pa.types.is_floating(values.type) else values.is_valid()


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def _differs(before: pa.Array, after: pa.Array) -> pa.Array:
    absent, gone = pc.is_null(before, nan_is_null=True), pc.is_null(after, nan_is_null=True)
    return pc.if_else(pc.or_(absent, gone), pc.xor(absent, gone), pc.not_equal(before, after))
