"""A file is replaced whole or not at all, and stays what it was in every other way."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from ctxmode.base import atomic
from ctxmode.base.atomic import write_atomically

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs modes, owners and links")


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    path = tmp_path / "written"
    path.mkdir()
    return path


@posix_only
def test_a_new_file_is_private_unless_a_mode_is_given(folder: Path) -> None:
    write_atomically(folder / "private", b"one")
    write_atomically(folder / "script", [b"t", b"wo"], new_file_mode=0o700)
    found = {path.name: (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) for path in folder.iterdir()}
    assert found == {"private": (b"one", 0o600), "script": (b"two", 0o700)}


@posix_only
def test_a_link_stays_and_its_target_keeps_its_mode(folder: Path) -> None:
    target = folder / "target"
    target.write_bytes(b"old")
    target.chmod(0o664)
    (folder / "link").symlink_to("target")
    write_atomically(folder / "link", b"new")
    assert (folder / "link").is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o664)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_does_not_take_over_a_users_file(folder: Path) -> None:
    path = folder / "theirs"
    path.write_bytes(b"old")
    os.chown(path, 1234, 5678)
    write_atomically(path, b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_failure_part_way_leaves_the_old_file_and_no_draft(folder: Path) -> None:
    def pieces() -> Iterator[bytes]:
        yield b"half"
        raise OSError("the disk is full")

    (folder / "file").write_bytes(b"old")
    with pytest.raises(OSError, match="the disk is full"):
        write_atomically(folder / "file", pieces())
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"file": b"old"}


@posix_only
def test_only_a_regular_file_is_replaced(folder: Path) -> None:
    os.mkfifo(folder / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        write_atomically(folder / "pipe", b"new")
    with pytest.raises(IsADirectoryError):
        write_atomically(folder, b"new")
    assert (folder / "pipe").is_fifo()


def test_on_windows_it_waits_for_a_reader_to_close_the_file(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    refusals = [PermissionError(), PermissionError()]

    def replace(draft: Path, target: Path) -> None:
        if refusals:
            raise refusals.pop()
        os.replace(draft, target)  # noqa: PTH105

    monkeypatch.setattr(atomic, "_IS_WINDOWS", True)
    monkeypatch.setattr(atomic, "_RETRY_PAUSE_S", 0)
    monkeypatch.setattr(Path, "replace", replace)
    write_atomically(folder / "file", b"new")
    assert (folder / "file").read_bytes() == b"new"
