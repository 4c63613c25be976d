"""Atomic file output: a failed write leaves the existing file unchanged."""

import errno
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sketchpgm._utils.paths import PathLike
from sketchpgm.errors import InkError

if sys.platform != "win32":
    import fcntl

_TEMPORARY_NAME = re.compile(r"\..*\.[0-9a-f]{8}\.sketchpgm\.part", re.DOTALL)
_MIN_STALE_SECONDS_ON_WINDOWS = 60
_SCAN_INTERVAL_FACTOR = 20
"""A directory is scanned again after this many times the duration of its last scan."""
_next_scan_times: dict[Path, float] = {}


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a temporary binary file that replaces `path` if the `with` block succeeds.

    Missing parent directories are created. An existing file keeps its permissions, and a symbolic
    link is followed rather than replaced. Temporary files that killed processes left in the same
    directory are removed.

    Raises
    ------
    InkError
        If the file is read-only, or the operating system reports an error.
    """
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():
            # A device or pipe, such as /dev/stdout, must be written to and never replaced.
            with target.open("wb") as file:
                yield file
        else:
            with _open_replacement(Path(os.path.realpath(target))) as file:
                yield file
    except OSError as error:
        raise InkError(f"{path}: cannot write: {error.strerror or error}") from None


def write_text(path: PathLike, text: str) -> None:
    """Write `text` to `path` atomically, encoded as UTF-8."""
    with atomic_write(path) as file:
        file.write(text.encode())


@contextmanager
def _open_replacement(target: Path) -> Iterator[BinaryIO]:
    # A rename ignores the permissions of the file that it replaces, and os.access ignores them
    # for the superuser.
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_stale_files(target.parent)
    temporary_path, file = _create_temporary_file(target)
    try:
        with file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()  # Windows cannot rename an open file.
            temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _create_temporary_file(target: Path) -> tuple[Path, BinaryIO]:
    """Create a file beside `target`, with a lock that marks it as in use until it is closed."""
    while True:
        path = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.sketchpgm.part")
        file = path.open("xb")
        if sys.platform != "win32":
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX)
        if path.exists():
            return path, file
        file.close()  # Another process removed the file before it was locked.


def _remove_stale_files(directory: Path) -> None:
    """Remove the temporary files in `directory` that no process is writing."""
    start_time = time.monotonic()
    if start_time < _next_scan_times.get(directory, 0):
        return
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if _TEMPORARY_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError):
                    _remove_unlocked_file(Path(entry.path))
    _next_scan_times.clear()
    _next_scan_times[directory] = start_time + _SCAN_INTERVAL_FACTOR * (
        time.monotonic() - start_time
    )


def _remove_unlocked_file(path: Path) -> None:
    """Remove `path`, or raise `OSError` if it is in use."""
    if sys.platform != "win32":
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()
    elif time.time() - path.stat().st_mtime > _MIN_STALE_SECONDS_ON_WINDOWS:
        path.unlink()
