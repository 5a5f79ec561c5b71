"""The studies that are open. All their files are in one folder."""

import secrets
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from fairtwin._app.limits import MAX_STUDIES
from fairtwin._app.study import Study
from fairtwin._app.wording import Problem
from fairtwin._app.worker import Worker


class Desk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.studies: dict[str, Study] = {}
        self._spares: list[tuple[Path, Worker]] = []

    def prepare(self) -> None:
        """Start a worker while the user looks for a file, because its imports take seconds."""
        if not self._spares:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            self._spares.append((folder, Worker(folder)))

    def open(self, fill: Callable[[Study], object]) -> str:
        """Return the id of a new study, which `fill` gives its table."""
        if len(self.studies) >= MAX_STUDIES:
            raise Problem(f"{MAX_STUDIES} studies are open, which is the most. Close one below.")
        self.prepare()
        folder, worker = self._spares.pop()
        try:
            fill(study := Study(folder, worker))
        except Problem:
            for unfinished in folder.iterdir():
                shutil.rmtree(unfinished, ignore_errors=True)
            self._spares.append((folder, worker))
            raise
        self.studies[name := secrets.token_urlsafe(9)] = study
        return name

    def discard(self, name: str) -> None:
        study = self.studies.pop(name)
        study.worker.cancel()
        shutil.rmtree(study.folder, ignore_errors=True)

    def close(self) -> None:
        for worker in [*(study.worker for study in self.studies.values()), *(w for _, w in self._spares)]:
            worker.cancel()
