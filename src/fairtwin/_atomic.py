"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces it only if the block succeeds."""
    final = Path(path)
    scratch = final.with_name(f".{secrets.token_hex(6)}{''.join(final.suffixes[-2:])}")
    try:
        yield scratch
        scratch.replace(final)
    except OSError as error:
        if error.filename in (scratch, str(scratch)):  # The user knows nothing of the scratch file.
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)
