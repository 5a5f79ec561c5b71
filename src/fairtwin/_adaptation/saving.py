"""The saved model: one zip of JSON and plain arrays. docs/saved-models.md gives the format."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from typing import IO, Any

import numpy as np
from numpy.lib.format import read_array

from fairtwin._adaptation.fitted import Fitted
from fairtwin._adaptation.mechanism import PARTS, Mechanism
from fairtwin._adaptation.support import outside
from fairtwin._adaptation.walk import Walk
from fairtwin._errors import FairtwinError
from fairtwin._graph.conditioning import Step
from fairtwin._graph.formula import Formula
from fairtwin._graph.plan import Plan
from fairtwin._limits import MAX_MODEL_BYTES, MAX_MODEL_INDEX_BYTES
from fairtwin._options.option import as_list
from fairtwin._table.cells import canonical
from fairtwin._table.columns import KINDS, Column
from fairtwin._table.schema import Schema
from fairtwin.learners._conditional import Conditional, Shape
from fairtwin.learners._registry import learner_types, model_name, model_type

FORMAT_VERSION = 3
_INDEX = "fairtwin.json"


def model_bytes(options: Mapping[str, Any], names: list[str], fitted: Fitted) -> bytes:
    """Return the file of an adapter's options, the names of its training columns, and what it learned."""
    walk, arrays = fitted.walk, dict[str, np.ndarray]()
    options = {**options, "learner": _learner_to_json(options["learner"])}
    steps = [
        {
            "step": asdict(mechanism.step),
            "ordered": mechanism.ordered,
            **{part: _store(getattr(mechanism, part), f"{number}/{part}/", arrays) for part in PARTS},
        }
        for number, mechanism in enumerate(walk.mechanisms)
    ]
    index = {
        "format": FORMAT_VERSION,
        "options": options,
        "names": names,
        "schema": asdict(walk.schema),
        "steps": steps,
        "orderings": [ordering.text for ordering in walk.orderings],
        "adapt_missing": walk.adapt_missing,
        "seed": walk.seed,
        "blanks_spread": walk.blanks_spread,
        "plan": asdict(fitted.plan) | {"descendants": sorted(fitted.plan.descendants)},
        "group_sizes": fitted.group_sizes,
        "support": fitted.support,
        "id_column": fitted.id_column,
    }
    members = {_INDEX: json.dumps(index, indent=1, default=_plain).encode()}
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    if excess := _excess({name: len(content) for name, content in members.items()}):
        raise FairtwinError(f"This adapter cannot be saved: {excess}. Use pickle.")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            # ZipInfo's fixed date makes equal models equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _excess(sizes: Mapping[str, int]) -> str | None:
    """Say which limit the members' unpacked sizes pass, if any."""
    if sizes[_INDEX] > MAX_MODEL_INDEX_BYTES:
        return f"its description takes more than the limit of {MAX_MODEL_INDEX_BYTES:,} bytes"
    if sum(sizes.values()) > MAX_MODEL_BYTES:
        return f"it unpacks to more than the limit of {MAX_MODEL_BYTES:,} bytes"
    return None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    plain = as_list(value) if np.iterable(value) else canonical(value)
    if plain is value:
        raise FairtwinError(f"An option holds {value!r}, which a saved model cannot store. Use pickle.")
    return plain


def _store(model: Conditional | None, prefix: str, arrays: dict[str, np.ndarray]) -> str | None:
    if model is None:
        return None
    arrays.update({prefix + name: array for name, array in model.arrays().items()})
    return model_name(model)


def _learner_to_json(learner: Any) -> Any:
    if isinstance(learner, str):
        return learner
    if isinstance(learner, Mapping):
        return {"columns": {name: _learner_to_json(one) for name, one in learner.items()}}
    for name, kind in learner_types().items():
        if type(learner) is kind:
            return {"name": name, "parameters": learner.get_params()}
    raise FairtwinError(
        f"A saved model holds no code, so it cannot hold your own learner {type(learner).__name__}. "
        "Use pickle to store this adapter."
    )


def _learner_from_json(learner: Any) -> Any:
    if isinstance(learner, str):
        return learner
    if "columns" in learner:
        return {name: _learner_from_json(one) for name, one in learner["columns"].items()}
    return learner_types()[learner["name"]](**learner["parameters"])


def read_model(file: IO[bytes]) -> tuple[dict[str, Any], list[str], Fitted]:
    """Return what `model_bytes` was given. The caller turns any exception into one clear error."""
    with zipfile.ZipFile(file) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        if _INDEX not in sizes:
            raise ValueError(f"it holds no {_INDEX}")
        if excess := _excess(sizes):
            raise ValueError(excess)
        index = json.loads(_unpacked(archive, _INDEX))
        if index["format"] > FORMAT_VERSION:
            raise NewerFormat(index["format"])
        if index["format"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError("its format version does not exist")
        arrays = {
            name.removesuffix(".npy"): read_array(io.BytesIO(_unpacked(archive, name)), allow_pickle=False)
            for name in sizes
            if name != _INDEX
        }
    options = index["options"] | {"learner": _learner_from_json(index["options"]["learner"])}
    fitted = _fitted(index, arrays)
    _try_out(fitted)
    return options, index["names"], fitted


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read no more than a member's stated size. zipfile can stop there only with these two methods."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in an unknown way")
    with archive.open(member) as file:
        return file.read(member.file_size)


class NewerFormat(Exception):
    """The file was written by a later release."""


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tuples(item) for key, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _fitted(index: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Fitted:
    fields = _tuples(index["schema"])
    schema = Schema(
        **fields | {"columns": {name: Column(**column) for name, column in fields["columns"].items()}}
    )
    _check_schema(schema)

    def model(kind: str | None, prefix: str, shape: Shape) -> Conditional | None:
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        return None if kind is None else model_type(kind).from_arrays(own, shape)

    mechanisms = []
    for number, saved in enumerate(index["steps"]):
        mechanism = Mechanism(Step(**_tuples(saved["step"])), schema, bool(saved["ordered"]))
        mechanism.values = model(saved["values"], f"{number}/values/", mechanism.shape)
        mechanism.presence = model(saved["presence"], f"{number}/presence/", mechanism.presence_shape)
        mechanism.equality = model(saved.get("equality"), f"{number}/equality/", mechanism.equality_shape)
        if mechanism.step.formula and (
            mechanism.column.cardinality or mechanism.column.name in schema.protected
        ):
            raise ValueError("a formula gives levels")
        if (mechanism.equality and not mechanism.step.equals) or (
            mechanism.step.equals and mechanism.column.discrete
        ):
            raise ValueError("a column cannot equal others")
        mechanisms.append(mechanism)
    orderings = [Formula(text, comparison=True) for text in index["orderings"]]
    if not all(schema.computable(name) for ordering in orderings for name in ordering.columns):
        raise ValueError("an ordering compares levels")
    blanks_spread = index["format"] == 1 or bool(index["blanks_spread"])
    walk = Walk(
        schema, mechanisms, orderings, bool(index["adapt_missing"]), int(index["seed"]), blanks_spread
    )
    plan = Plan(**_tuples(index["plan"]) | {"descendants": frozenset(index["plan"]["descendants"])})
    return Fitted(walk, plan, list(map(int, index["group_sizes"])), index["support"], index["id_column"])


def _check_schema(schema: Schema) -> None:
    """Check what kernels rely on: that a column's level codes stay within its levels."""
    for name, column in schema.columns.items():
        finite = bool(np.isfinite([column.low, column.high, *column.grid, column.step]).all())
        sound = name == column.name and column.kind in KINDS and finite
        sound = sound and column.low <= column.high and column.grid[0] >= 0 and column.grid[1] >= 1
        sound = sound and column.step >= 0 and not (column.step and column.discrete)
        if column.levels is not None or column.kind == "nominal":
            codes = 0, max(len(column.levels) - 1, 0), (1, 1), True  # type: ignore[arg-type]
            sound = sound and (column.low, column.high, column.grid, column.discrete) == codes
        if column.cuts or column.typical:
            sound = sound and len(column.cuts) + 1 == len(column.typical) == len(column.levels or ())
        if not sound or not isinstance(column.missing_as, str | int | float | None):
            raise ValueError(f"the description of column {name!r} cannot be right")
    sizes = [len(schema.columns[name].levels or ()) for name in schema.protected]
    np.ravel_multi_index(tuple(np.array(schema.groups).T), sizes)


def _try_out(fitted: Fitted) -> None:
    """Adapt one made-up row of each group, so that a fault in the JSON shows now and not in service."""
    schema = fitted.walk.schema
    record = {
        name: None if column.levels == () else column.decode_cell(float(column.low), None)
        for name, column in schema.columns.items()
    }
    if fitted.id_column is not None:
        record[fitted.id_column] = 0
    str(fitted.plan)
    outside(fitted.support, {name: np.zeros(1) for name in schema.features})
    for codes, _ in zip(schema.groups, fitted.group_sizes, strict=True):
        for name, code in zip(schema.protected, codes, strict=True):
            record[name] = schema.columns[name].decode_cell(float(code), None)
        fitted.twin_record(record, None)
