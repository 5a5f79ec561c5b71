"""Find a published file: in the user's folder, in the cache, or at its publisher."""

import os
from dataclasses import dataclass
from pathlib import Path

from fairtwin._errors import FairtwinError, warn

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Source:
    """A file at its publisher, and a copy with the same rows that a folder may hold instead."""

    url: str
    sha256: str
    copy_path: str
    copy_sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def locate(source: Source, folder: Folder) -> Path:
    """Return the file's path. Nothing is downloaded when a folder is given."""
    import pooch

    if folder is not None:
        if Path(folder).expanduser().is_file():
            raise FairtwinError(f"{folder} is a file. Pass the folder that holds {source.name}.")
        paths = [Path(folder).expanduser() / name for name in (source.name, source.copy_path)]
        path = next(filter(Path.is_file, paths), None)
        if path is None:
            raise FairtwinError(f"There is no {source.name} in {folder}. Save {source.url} as {paths[0]}.")
        if pooch.file_hash(str(path)) not in (source.sha256, source.copy_sha256):
            warn(f"{path} is not the published file, so results may differ. That is at {source.url}.")
        return path
    cache = Path(os.environ.get("FAIRTWIN_DATA") or pooch.os_cache("fairtwin")).expanduser()
    try:
        downloader = pooch.HTTPDownloader(timeout=30)
        return Path(pooch.retrieve(source.url, source.sha256, source.name, cache, downloader=downloader))
    except OSError as error:
        fault = f"could not be downloaded and stored ({type(error).__name__})"
    except ValueError:
        fault = f"was downloaded but discarded, because its SHA-256 is not {source.sha256}"
    raise FairtwinError(
        f"{source.name} {fault}. Save {source.url} as {cache / source.name}, or pass a folder that holds it."
    )
