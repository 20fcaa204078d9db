"""Durable file operations, hard links and permissions."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_TEMPORARY_PREFIX = ".basketry-tmp-"


def list_files(root: Path, *directories: str) -> list[Path]:
    """The files under `root`, or under these subdirectories of it, relative to `root`."""
    paths = (path for directory in directories or (".",) for path in (root / directory).rglob("*"))
    return sorted(path.relative_to(root) for path in paths if path.is_file())


def sync_paths(paths: Iterable[Path]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def link_file(source: Path, target: Path) -> None:
    """Create a hard link, or a copy where the file systems don't allow one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source.resolve())
    except FileExistsError:
        raise
    except OSError:
        target.touch(mode=0o600)
        copy_permissions(source, target)
        shutil.copyfile(source, target)
        sync_paths([target])


def remove_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a unique, private temporary path, and rename it to `path` durably if the block succeeds."""
    with TemporaryDirectory(prefix=_TEMPORARY_PREFIX, dir=path.parent) as directory:
        temporary = Path(directory) / path.name
        yield temporary
        sync_paths([temporary])
        temporary.replace(path)
    sync_paths([path.parent])


def write_text_atomically(path: Path, text: str) -> None:
    """Keeps the permissions of an existing file, and writes through a symbolic link."""
    with replace_atomically(path.resolve()) as temporary:
        temporary.write_text(text, encoding="utf-8")
        set_permissions(temporary, path)


def copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if status.st_gid != target.stat().st_gid:
        try:
            os.chown(target, -1, status.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG | mode << 3
    if mode != stat.S_IMODE(target.stat().st_mode):
        target.chmod(mode)


def set_permissions(path: Path, previous: Path | None, sources: Iterable[Path] = ()) -> None:
    """Give `path` the permissions of the file it replaces, or else no more access than any of `sources` gives."""
    if previous is not None and previous.is_file():
        copy_permissions(previous, path)
        return
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    for source in sources:
        with suppress(FileNotFoundError):
            source_status = source.stat()
            if not source_status.st_mode & stat.S_IROTH:
                is_group_allowed = source_status.st_mode & stat.S_IRGRP and source_status.st_gid == status.st_gid
                mode &= ~(stat.S_IRWXO | (0 if is_group_allowed else stat.S_IRWXG))
    if mode != stat.S_IMODE(status.st_mode):
        path.chmod(mode)
