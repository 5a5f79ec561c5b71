"""Files that come in: tables, options files and the embedded examples."""

import hashlib
import io
import shutil
import tempfile
from pathlib import Path, PureWindowsPath
from typing import IO

from werkzeug.datastructures import FileStorage

from fairtwin import datasets
from fairtwin._app import options_file
from fairtwin._app.jobs import OF_THE_TABLE
from fairtwin._app.limits import MAX_BYTES, MAX_OPTIONS_BYTES, TOO_LARGE
from fairtwin._app.study import Study
from fairtwin._app.wording import Problem, setting
from fairtwin._reports.wording import joined, quoted

EXAMPLES = {"payroll": "A payroll of 1,200 employees", "hiring": "4,000 job applicants"}


def plain_name(given: str | None) -> str:
    name = PureWindowsPath(given or "").name  # It takes both kinds of slash for separators.
    if name in ("", "-", "..") or "\0" in name:
        raise Problem("Choose a file that holds a table.")
    if name.lower().endswith(".toml"):
        raise Problem("That is an options file. Open its table first, and then the options.")
    if name.lower().endswith(".fairtwin-study"):
        raise Problem("That is a saved study. Open it on the start page.")
    return name


def store(stream: IO[bytes], name: str | None, folder: Path) -> Path:
    """Save a table under its own name, in a new folder inside this one. It is never changed there."""
    name = plain_name(name)
    try:
        with (path := Path(tempfile.mkdtemp(dir=folder), name)).open("wb") as file:
            shutil.copyfileobj(stream, file)
    except OSError:
        raise Problem(f"{quoted(name)} could not be stored. Give it another name, or make room.") from None
    if path.stat().st_size > MAX_BYTES:
        path.unlink()
        raise Problem(TOO_LARGE)
    return path


def open_table(upload: FileStorage, study: Study) -> None:
    with (path := store(upload.stream, upload.filename, study.folder)).open("rb") as file:
        study.take(path, hashlib.file_digest(file, "sha256").hexdigest())


def open_beside(option: str, upload: FileStorage, study: Study) -> None:
    """An options file looks for all its tables in one folder, so each needs a name of its own."""
    name, stored = plain_name(upload.filename), study.work.stored
    taken = (path.name.casefold() for path in study.files if path != stored.get(option))
    stored[option] = store(
        upload.stream, f"{option} {name}" if name.casefold() in taken else name, study.folder
    )
    study.unsaved, study.planned_for = True, study.digest if option == "edited" else study.planned_for


def open_options(upload: FileStorage, study: Study) -> None:
    if len(content := upload.read(MAX_OPTIONS_BYTES + 1)) > MAX_OPTIONS_BYTES:
        raise Problem("That is too large for an options file. Open the one that ends in .toml.")
    job, options, left_out = options_file.read(content, name := upload.filename or options_file.NAME)
    if not options and not left_out:
        raise Problem(f"{name} holds no choices. Open the options file that you downloaded with a result.")
    here = {path.name: path for path in study.files[1:]}
    study.adopt(
        job, {key: here.get(one.name, one) if isinstance(one, Path) else one for key, one in options.items()}
    )
    study.reading = {key: value for key, value in options.items() if key in OF_THE_TABLE}
    study.notice, study.unsaved = f"The choices in {quoted(name)} are filled in.", True
    if left_out:
        names = joined((quoted(setting(name, None)) for name in left_out), len(left_out))
        study.notice += f" These work only on the command line, and were left out: {names}."


def open_example(name: str, study: Study) -> None:
    data = datasets.make_pay(1200) if name == "payroll" else datasets.make_hiring(4000)
    open_table(FileStorage(io.BytesIO(data.table.to_csv(index=False).encode()), f"example-{name}.csv"), study)
    ordered = data.table.select_dtypes("category")  # A file of text cannot hold the order of levels.
    study.reading["kinds"] = data.kinds or {one: list(ordered[one].cat.categories) for one in ordered}
    study.made.add(study.table)
