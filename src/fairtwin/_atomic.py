"""Write a file whole or not at all, and for no more readers than the file that it replaces."""

import ctypes
import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LINUX_ACCESS_LIST = "system.posix_acl_access"
_DACL_SECURITY_INFORMATION = 4
_NO_ACCESS_LISTS = (1, 50)  # ERROR_INVALID_FUNCTION and ERROR_NOT_SUPPORTED, from a drive that keeps none.


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces it only if the block succeeds.

    A symbolic link is followed, and a file that is replaced hands on its access rights. The block may make
    a folder instead, which replaces only an empty one.
    """
    final = Path(os.path.realpath(path))
    if final.exists() and not (final.is_file() or final.is_dir()):  # A device or a pipe must stay one.
        with writing_to(path):
            yield final
        return
    scratch = scratch_beside(final, "".join(Path(path).suffixes[-2:]))
    try:
        with writing_to(path):
            if final.is_file():
                create_private(scratch, final)
            yield scratch
            if final.is_file():
                _hand_on_access(final, scratch)
            elif final.is_dir() and scratch.is_dir():  # Windows would not replace even an empty folder.
                final.rmdir()
            scratch.replace(final)
    except OSError as error:
        if error.filename in (scratch, str(scratch)):  # The user knows nothing of the scratch file.
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink(missing_ok=True)


@contextmanager
def writing_to(place: str | os.PathLike[str]) -> Iterator[None]:
    """Name this file or folder in the error for a full disk, which the system raises without a name."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(place)) from None
        raise


def scratch_beside(path: Path, suffix: str = "") -> Path:
    """Return an unused name. On Windows, `tempfile` would try for ever in a folder that cannot be written."""
    return path.with_name(f".{secrets.token_hex(6)}{suffix}")


def try_writing(folder: Path) -> None:
    """Raise OSError unless a file can be made in this folder. `os.access` ignores Windows's access lists."""
    (probe := scratch_beside(folder / "probe")).touch(exist_ok=False)
    probe.unlink()


def create_private(new: Path, old: Path) -> None:
    """Create an empty file that nobody can read who cannot read `old`."""
    new.touch(0o600)
    # Windows ignores that mode, and gives a new file its folder's access list. A rename keeps the list.
    if sys.platform == "win32":
        security = ctypes.WinDLL("advapi32", use_last_error=True)

        def check(succeeded: int) -> None:
            if not succeeded and ctypes.get_last_error() not in _NO_ACCESS_LISTS:
                raise PermissionError(errno.EACCES, "Its access rights cannot be kept", str(new))

        wanted, given = (ctypes.create_string_buffer(1 << 17) for _ in range(2))  # A list has at most 64 kB.
        for path, rights in ((old, wanted), (new, given)):
            size = ctypes.byref(ctypes.c_ulong())
            check(security.GetFileSecurityW(str(path), _DACL_SECURITY_INFORMATION, rights, len(rights), size))
        if wanted.raw != given.raw:  # A shared drive may let people write files, but not set their rights.
            check(security.SetFileSecurityW(str(new), _DACL_SECURITY_INFORMATION, wanted))


def _hand_on_access(old: Path, new: Path) -> None:
    if sys.platform == "win32":  # That was done when the file was created.
        return
    status = old.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):  # Only root may give a file away.
            os.chown(new, owner, group)
    if sys.platform == "linux":  # Either file may have no list, and the new one may have its folder's.
        with suppress(OSError):
            os.removexattr(new, _LINUX_ACCESS_LIST)
        with suppress(OSError):
            os.setxattr(new, _LINUX_ACCESS_LIST, os.getxattr(old, _LINUX_ACCESS_LIST))
    shutil.copymode(old, new)
    if new.stat().st_gid != status.st_gid:  # What one group could do is not for another.
        new.chmod(status.st_mode & 0o707)
