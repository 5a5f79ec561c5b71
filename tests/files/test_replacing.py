"""A file that is replaced has the same readers as before."""

import ctypes
import os
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairtwin import _atomic
from fairtwin._atomic import atomic_path

ACCESS_LIST = "system.posix_acl_access"


def replace(path):
    with atomic_path(path) as scratch:
        scratch.write_text("new")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")
def test_a_replaced_file_keeps_its_mode_and_a_link_is_followed(tmp_path):
    (secret := tmp_path / "secret.csv").touch(0o640)
    (link := tmp_path / "link.csv").symlink_to(secret)
    with atomic_path(link) as scratch:
        scratch.write_text("new")
        assert scratch.stat().st_mode & 0o777 == 0o600
    assert (link.is_symlink(), secret.read_text(), secret.stat().st_mode & 0o777) == (True, "new", 0o640)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access lists")
def test_a_replaced_file_keeps_its_access_list_and_gains_none_from_its_folder(tmp_path):
    def letting_read(user):
        """The owner writes, one user reads, and the group and the rest do nothing. The mode shows 640."""
        entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
        return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)

    (listed := tmp_path / "listed").touch()
    (plain := tmp_path / "plain").touch(0o640)
    try:
        os.setxattr(listed, ACCESS_LIST, letting_read(1234))
        os.setxattr(tmp_path, "system.posix_acl_default", letting_read(5678))
    except OSError:
        pytest.skip("needs a file system with access lists")
    replace(listed)
    replace(plain)
    assert os.getxattr(listed, ACCESS_LIST) == letting_read(1234)
    assert ACCESS_LIST not in os.listxattr(plain)


@pytest.fixture
def windows(monkeypatch):
    """Stand in for Windows's two calls. A list follows its file through a rename, as it does there."""
    system = SimpleNamespace(lists={}, read_error=0, write_error=0)

    def get(name, part, buffer, length, needed):
        assert (part, length) == (4, len(buffer))
        if not system.read_error:
            buffer.value = system.lists.get(Path(name).stat().st_ino, b"the folder's")
        return not system.read_error

    def set_(name, part, buffer):
        assert (part, Path(name).stat().st_size) == (4, 0)  # Before it holds anything.
        if not system.write_error:
            system.lists[Path(name).stat().st_ino] = buffer.value
        return not system.write_error

    library = SimpleNamespace(GetFileSecurityW=get, SetFileSecurityW=set_)
    monkeypatch.setattr(_atomic, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WinDLL", lambda *_, **__: library, raising=False)
    monkeypatch.setattr(
        ctypes, "get_last_error", lambda: system.read_error or system.write_error, raising=False
    )
    return system


def test_on_windows_a_file_keeps_its_access_list_or_stays_as_it_was(windows, tmp_path):
    (secret := tmp_path / "secret.csv").write_text("old")
    windows.lists[secret.stat().st_ino], windows.write_error = b"payroll only", 5
    with pytest.raises(PermissionError, match=r"rights cannot be kept.*secret\.csv"):
        replace(secret)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    windows.write_error = 0
    replace(secret)
    assert (secret.read_text(), windows.lists[secret.stat().st_ino]) == ("new", b"payroll only")


@pytest.mark.parametrize("drive", [{"write_error": 5}, {"read_error": 50}])
def test_on_windows_a_file_with_no_list_of_its_own_is_replaced_on_any_drive(windows, tmp_path, drive):
    (path := tmp_path / "twins.csv").write_text("old")
    vars(windows).update(drive)
    replace(path)
    assert path.read_text() == "new"
