"""Files that come in: tables, options files and the embedded examples."""

import tempfile
from pathlib import Path, PureWindowsPath

from werkzeug.datastructures import FileStorage

from fairtwin import datasets
from fairtwin._app import options_file
from fairtwin._app.limits import MAX_BYTES, MAX_OPTIONS_BYTES, TOO_LARGE
from fairtwin._app.study import Study
from fairtwin._app.wording import Problem, setting
from fairtwin._reports.wording import joined, quoted

EXAMPLES = {"payroll": "A payroll of 1,200 employees", "hiring": "4,000 job applicants"}


def save_table(upload: FileStorage, folder: Path) -> Path:
    """Save a table under its own name, in a new folder inside this one."""
    name = PureWindowsPath(upload.filename or "").name  # It takes both kinds of slash for separators.
    if name in ("", "-", ".."):
        raise Problem("Choose a file that holds a table.")
    if name.lower().endswith(".toml"):
        raise Problem("That is an options file. Open its table first, and then the options.")
    try:
        upload.save(path := Path(tempfile.mkdtemp(dir=folder), name))
    except (OSError, ValueError):
        raise Problem(f"{quoted(name)} could not be stored. Give it another name, or make room.") from None
    if path.stat().st_size > MAX_BYTES:
        path.unlink()
        raise Problem(TOO_LARGE)
    return path


def open_previous(upload: FileStorage, study: Study) -> None:
    """Last year's table goes beside this year's, where the options file will look for it."""
    path = save_table(upload, study.folder)
    if path.name.casefold() == study.table.name.casefold():
        raise Problem(f"{quoted(path.name)} has the name of this year’s table. Rename it.")
    if study.result and study.result.recipe.options.get("previous") == path.name:
        study.result = None  # It could not be made again from its files.
    study.sheet().stored["previous"] = path.replace(study.table.with_name(path.name)).name


def open_options(upload: FileStorage, study: Study) -> None:
    if len(content := upload.read(MAX_OPTIONS_BYTES + 1)) > MAX_OPTIONS_BYTES:
        raise Problem("That is too large for an options file. Open the one that ends in .toml.")
    job, options, left_out = options_file.read(content, upload.filename or options_file.NAME)
    study.adopt(job, options)
    study.notice = f"The choices in {quoted(upload.filename)} are filled in."
    if left_out:
        names = joined((quoted(setting(name, None)) for name in left_out), len(left_out))
        study.notice += f" These work only on the command line, and were left out: {names}."


def _example(name: str) -> datasets.Dataset:
    return datasets.make_pay(1200) if name == "payroll" else datasets.make_hiring(4000)


def save_example(name: str, folder: Path) -> Path:
    path = Path(tempfile.mkdtemp(dir=folder), f"example-{name}.csv")
    _example(name).table.to_csv(path, index=False)
    return path


def prepare_example(name: str, study: Study) -> None:
    """State the order of levels, which a file of text cannot hold."""
    data = _example(name)
    ordered = data.table.select_dtypes("category")
    study.reading["kinds"] = data.kinds or {
        column: list(ordered[column].cat.categories) for column in ordered
    }
    study.is_example = True
