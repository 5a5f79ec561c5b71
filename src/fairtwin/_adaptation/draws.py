"""The uniform draws that place a row within a tie. Each is a hash of the seed, the variable and the row.

These hashes are part of the saved format: changing one changes the twins of every saved model.
Keys, salts and occurrences are uint64 arrays.
"""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa

from fairtwin._errors import FairtwinError
from fairtwin._jit import kernel
from fairtwin._limits import STREAM_ROWS
from fairtwin._table.cells import as_cells, canonical, is_text, numbers, value_type

Array = np.ndarray
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)


def salt(seed: int, *purpose: object) -> int:
    """Return 64 bits that depend on the seed and on what they are for."""
    text = "\0".join(map(str, (seed, *purpose))).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


@kernel
def _mix(x: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    x += _GOLDEN
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


@kernel
def fold_in(keys: Array, values: Array) -> None:
    """Mix (columns, n) float64 values into the (n,) keys. 12.0 counts as 12, and all NaNs as one."""
    bits = values.view(np.uint64)
    for column in range(len(values)):
        for i in range(len(keys)):
            x = values[column, i]
            whole = abs(x) < 2.0**63 and x == np.floor(x)
            word = np.uint64(np.int64(x)) if whole else bits[column, i] if x == x else _GOLDEN
            keys[i] = _mix(keys[i]) ^ word


@kernel
def _text_keys(offsets: Array, text: Array) -> Array:
    """Hash UTF-8 strings. One that spells a whole number in the plain way counts as that number."""
    keys = np.empty(len(offsets) - 1, np.uint64)
    for i in range(len(keys)):
        start, stop = offsets[i], offsets[i + 1]
        first = start + (stop - start > 1 and text[start] == 45)
        plain = 0 < stop - first < 20 and (text[first] != 48 or stop - start == 1)
        number, hashed = np.uint64(0), _GOLDEN
        for at in range(start, stop):
            hashed = _mix(hashed ^ np.uint64(text[at]))
            if at >= first:
                plain &= 48 <= text[at] <= 57
                number = number * np.uint64(10) + np.uint64(text[at] - 48)
        keys[i] = _mix(np.uint64(0)) ^ ((~number + _ONE if first > start else number) if plain else hashed)
    return keys


def id_keys(cells: pa.Array, name: str) -> Array:
    """Return one key for each id."""
    cells = cells.cast(value_type(cells.type))
    if missing := cells.is_null(nan_is_null=True).true_count:
        raise FairtwinError(f"The id column {name!r} has {missing:,} missing cells. Give every row an id.")
    keys = np.zeros(len(cells), np.uint64)
    if is_text(cells.type) and len(cells):
        _, offsets, text = (cells := cells.cast(pa.large_string())).buffers()
        ends = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells) + 1]
        return _text_keys(ends.copy(), np.frombuffer(text, np.uint8).copy())
    if pa.types.is_integer(cells.type):
        return cells.to_numpy().astype(np.uint64) ^ np.uint64(_mix(np.uint64(0)))
    if len(cells):
        fold_in(keys, np.array(numbers(cells), ndmin=2))
    return keys


def id_key(cell: Any, name: str) -> Array:
    """Return the key of one id, as `id_keys` does, without building an Arrow array for the usual types."""
    cell = canonical(cell)
    if type(cell) is int and -(2**63) <= cell < 2**64:
        return np.array([cell % 2**64], np.uint64) ^ np.uint64(_mix(np.uint64(0)))
    if type(cell) is str:
        text = cell.encode(errors="surrogatepass")
        return _text_keys(np.array([0, len(text)]), np.frombuffer(text, np.uint8).copy())
    return id_keys(as_cells([cell], name), name)


@kernel
def occurrences(keys: Array) -> Array:
    """Return, for each key, how many equal keys come before it."""
    mask = _ONE
    while mask < 2 * len(keys):
        mask = mask << _ONE | _ONE
    latest, counts = np.zeros(mask + _ONE, np.uint32), np.zeros(len(keys), np.uint64)
    for i in range(len(keys)):
        slot = _mix(keys[i]) & mask
        while latest[slot] and keys[latest[slot] - 1] != keys[i]:
            slot = slot + _ONE & mask
        if latest[slot]:
            counts[i] = counts[latest[slot] - 1] + _ONE
        latest[slot] = i + 1
    return counts


@kernel
def _count_on(keys: Array, counts: Array, table: Array, room: int, stir: np.uint64) -> int:
    """Continue `counts` from a (power of two, 2) table of keys and their counts. Return the room left."""
    mask = np.uint64(len(table) - 1)
    for i in range(len(keys)):
        slot = _mix(keys[i]) & mask
        while table[slot, 1] and table[slot, 0] != keys[i]:
            slot = slot + _ONE & mask
        if table[slot, 1] or room:
            room -= table[slot, 1] == 0
            counts[i] = table[slot, 1]
            table[slot, 0], table[slot, 1] = keys[i], counts[i] + _ONE
        else:
            keys[i] ^= stir
    return room


class Tally:
    """Counts the occurrences of keys through a stream, so that its batches draw as one table would.

    Memory is bounded: a key that finds the tally full gets independent draws in each batch instead.
    """

    def __init__(self) -> None:
        self._table = np.zeros((2 << STREAM_ROWS.bit_length(), 2), np.uint64)
        self._room, self._batches = STREAM_ROWS, 0

    def count_on(self, keys: Array, counts: Array) -> None:
        """Turn the next batch's keys and occurrences into those of the stream, in place."""
        stir = np.uint64(salt(self._batches, "batch") if self._batches else 0)
        self._room = _count_on(keys, counts, self._table, self._room, stir)
        self._batches += 1


@kernel
def uniforms(keys: Array, counts: Array, salts: Array) -> Array:
    """Return (salts, n) draws in (0, 1).

    The draws of one key's successive occurrences are stratified: bit b of the occurrence, scrambled by the
    bits above it, gives the draw's digit b. So identical rows split in almost exactly the right shares,
    while different salts stay independent.
    """
    draws = np.empty((len(salts), len(keys)))
    for s in range(len(salts)):
        for i in range(len(keys)):
            base = _mix(_mix(keys[i]) ^ salts[s])
            word, rest, digit = base, counts[i], np.uint64(63)
            while rest:
                above = rest >> _ONE
                scramble = _mix(base + above * _GOLDEN + digit) if above else np.uint64(0)
                word ^= ((rest ^ scramble) & _ONE) << digit
                rest, digit = above, digit - _ONE
            if counts[i]:
                word ^= _mix(base ^ counts[i]) >> np.uint64(63) - digit
            draws[s, i] = ((word >> np.uint64(12)) + 0.5) / 2.0**52
    return draws
