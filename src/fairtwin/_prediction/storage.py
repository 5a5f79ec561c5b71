"""Predictors in a file, and the `load` that opens any saved model. docs/saved-models.md gives the format."""

import io
import os
import zipfile
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from fairtwin._adaptation.adapter import adapter_bytes, read_adapter
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._atomic import atomic_path
from fairtwin._errors import FairtwinError, listing
from fairtwin._limits import MAX_MODEL_BYTES

FORMAT_VERSION = 1
_CLASSES = [family + sort for family in ("Fair", "Repaired", "Blind") for sort in ("Classifier", "Regressor")]
_SKOPS_INDEX = "schema.json"
_DEFAULT_TREES = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
Path = str | os.PathLike[str]


def write_predictor(path: Path, model: Any) -> None:
    """Save a fitted predictor as plain values, its adapter's own file, and the user's estimators."""
    if type(model).__name__ not in _CLASSES:
        raise FairtwinError(
            f"A saved model holds no code, so it cannot hold {type(model).__name__}. Use pickle."
        )
    import skops.io as skops  # On first use, because it imports all of scikit-learn.

    state = model.__getstate__() | {
        "adapter": "frozen" if isinstance(model.adapter, FrozenEstimator) else "copy",
        "adapter_": adapter_bytes(model.adapter_),
    }
    try:
        content = skops.dumps(
            {"format": FORMAT_VERSION, "class": type(model).__name__, "state": state},
            compression=zipfile.ZIP_DEFLATED,
        )
        skops.loads(content, trusted=skops.get_untrusted_types(data=content))  # Fail now, not in service.
    except Exception as error:  # The estimator may hold anything, such as a lambda.
        raise FairtwinError(f"skops cannot store this estimator ({error}). Use pickle.") from error
    with atomic_path(path) as scratch, open(scratch, "wb") as file:
        file.write(content)


def load(path: Path, *, trusted: Sequence[str] = ()) -> Any:
    """Read an adapter, a classifier or a regressor that its `save` wrote. No pickle is involved.

    Parameters
    ----------
    path : str or path
    trusted : list of str
        The types in a predictor's estimator that skops does not know, such as
        ``"lightgbm.sklearn.LGBMClassifier"``. Without them, the error lists them. Name only those that
        you expect, because loading runs their code.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fairtwin import datasets, load
    >>> hiring = datasets.make_hiring()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     hiring.adapter().fit(hiring.table).save(path := pathlib.Path(folder, "hiring.fairtwin"))
    ...     load(path).baseline
    'Male'
    """
    name = os.fspath(path)
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                sizes = {member.filename: member.file_size for member in archive.infolist()}
        except Exception:  # The adapter's reader words what is wrong.
            sizes = {}
        file.seek(0)
        if _SKOPS_INDEX not in sizes:
            return read_adapter(file, name, FairAdapter)
        if sum(sizes.values()) > MAX_MODEL_BYTES:
            raise FairtwinError(f"{name} unpacks to more than the limit of {MAX_MODEL_BYTES:,} bytes.")
        content = file.read()
    try:
        return _predictor(content, name, [trusted] if isinstance(trusted, str) else trusted)
    except FairtwinError:
        raise
    except Exception as error:  # Whatever a damaged file sets off, the user needs the same advice.
        raise FairtwinError(
            f"{name} is not a fairtwin model, or is damaged ({error!r}). Save the model again."
        ) from error


def _predictor(content: bytes, name: str, trusted: Sequence[str]) -> Any:
    import skops.io as skops

    needed = skops.get_untrusted_types(data=content)
    if unknown := sorted(set(needed) - {*trusted, _DEFAULT_TREES}):
        raise FairtwinError(
            f"{name} holds types that skops does not know. If you expect them all, pass trusted={unknown}."
        )
    saved = skops.loads(content, trusted=needed)
    if saved["format"] > FORMAT_VERSION:
        raise FairtwinError(
            f"{name} has format version {saved['format']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade fairtwin."
        )
    if saved["class"] not in _CLASSES:
        raise ValueError(f"it holds none of {listing(_CLASSES)}")
    fitted = read_adapter(io.BytesIO(saved["state"]["adapter_"]), name, FairAdapter)
    adapter = FrozenEstimator(fitted) if saved["state"]["adapter"] == "frozen" else clone(fitted)
    model = getattr(import_module("fairtwin"), saved["class"])(adapter)
    model.__setstate__(saved["state"] | {"adapter": adapter, "adapter_": fitted})
    return model
