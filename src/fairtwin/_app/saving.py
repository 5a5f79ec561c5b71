"""A saved study: a zip archive of `study.json`, the choices as an options file, and perhaps its tables.

Users keep these, so every later release must open format 1. It holds no result and no code.
"""

import json
import zipfile
from pathlib import Path
from typing import IO, Any

import tomli_w

from fairtwin._app import options_file, uploads
from fairtwin._app.answers import sound
from fairtwin._app.jobs import JOBS, OF_THE_ORDER, OF_THE_TABLE
from fairtwin._app.limits import MAX_BYTES, MAX_OPTIONS_BYTES
from fairtwin._app.study import Study
from fairtwin._app.wording import Problem
from fairtwin._reports.wording import quoted

FORMAT = 1
ENDING = ".fairtwin-study"
_INDEX = "study.json"


def choices(study: Study) -> dict[str, dict[str, Any]]:
    """Return each job's answers. Suggestions are among them, so that next year's table brings no others."""
    found = {}
    for job, work in study.works.items():
        shown = study.sheet(job).answers if study.readable else {}
        found[job] = sound(
            shown | work.stored | {name: shown[name] for name in OF_THE_ORDER if name in shown}
        )
    return found


def save(study: Study, file: IO[bytes], *, tables: bool) -> None:
    jobs, files = choices(study), study.files if tables else []
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise Problem(f"A study holds up to {MAX_BYTES // 1_000_000} MB of tables. Save it without them.")
    sheet = {"sheet": study.overview.chosen_sheet} if study.overview and study.readable else {}
    text = tomli_w.dumps(
        options_file.entries(study.reading | sheet)
        | {job: options_file.entries(one) for job, one in jobs.items()}
    )
    if len(text.encode()) > MAX_OPTIONS_BYTES:
        raise Problem(
            "The choices are too long to be opened again. Shorten the texts, or the lists of levels."
        )
    index = {
        "format": FORMAT,
        "table": study.table.name,
        "sha256": study.digest,
        "planned_for": study.planned_for,
        "job": study.job,
        "jobs": list(jobs),
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_INDEX, json.dumps(index))
        archive.writestr(options_file.NAME, text)
        for path in {path.name: path for path in files}.values():
            archive.write(path, f"tables/{path.name}")
    study.unsaved = False


def load(file: IO[bytes], name: str, study: Study) -> None:
    """Fill a new study. No name in the archive is used as a path."""
    try:
        with zipfile.ZipFile(file) as archive:
            _load(archive, name, study)
    except Problem:
        raise
    except Exception:  # The readers of archives and of JSON raise many kinds, and so does a wrong type.
        raise Problem(f"{quoted(name)} is damaged, or is no saved study. Open another copy.") from None


def _load(archive: zipfile.ZipFile, name: str, study: Study) -> None:
    sizes = {one.filename: one.file_size for one in archive.infolist()}  # No more than this is unpacked.
    if (
        max(sizes[_INDEX], sizes[options_file.NAME]) > MAX_OPTIONS_BYTES
        or sum(sizes.values()) > MAX_BYTES + 2 * MAX_OPTIONS_BYTES
    ):
        raise Problem(f"{quoted(name)} unpacks to more than a study can hold, so it is not opened.")
    if any(one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in archive.infolist()):
        raise zipfile.BadZipFile  # Python unpacks other kinds whole, whatever size they claim.

    def part(name: str) -> bytes:
        with archive.open(name) as stream:
            return stream.read(sizes[name] + 1)

    def table(name: str) -> Path:
        if f"tables/{name}" not in sizes:
            return Path(uploads.plain_name(name))
        with archive.open(f"tables/{name}") as stream:
            return uploads.store(stream, name, study.folder)

    index, text = json.loads(part(_INDEX)), part(options_file.NAME)
    if index["format"] > FORMAT:
        raise Problem(f"{quoted(name)} was saved by a later release of fairtwin. Upgrade to open it.")
    if not {index["job"], *index["jobs"]} <= {None, *JOBS} or index["job"] not in (None, *index["jobs"]):
        raise ValueError
    study.take(study.folder / table(index["table"]), str(index["sha256"]))
    shared = options_file.read(text, name, "adapt")[1]
    study.reading = {key: value for key, value in shared.items() if key in OF_THE_TABLE}
    for job in dict.fromkeys(index["jobs"]):
        options = options_file.read(text, name, job)[1]
        study.adopt(
            job, {key: table(one.name) if isinstance(one, Path) else one for key, one in options.items()}
        )
    study.job, study.planned_for = index["job"], str(index["planned_for"])
