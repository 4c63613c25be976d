"""Protection of a command's input files from being overwritten by its output."""

import os
from collections.abc import Iterable
from pathlib import Path

from sketchpgm._utils.paths import PathLike
from sketchpgm.errors import InkError
from sketchpgm.io.registry import find_ink_files


class InputFiles:
    """A set of input files, identified by device and inode so that links are detected.

    Parameters
    ----------
    paths : iterable of path-like
        Files and directories. A directory contributes the ink files under it.
    """

    def __init__(self, paths: Iterable[PathLike]) -> None:
        files = [file for path in paths for file in _expand_directory(Path(path).expanduser())]
        self._file_ids = set(map(_get_file_id, files)) - {None}

    def reject_overwrite(self, output: PathLike) -> None:
        """Raise `InkError` if `output` is one of the input files."""
        if _get_file_id(Path(output).expanduser()) in self._file_ids:
            raise InkError(f"{output}: the output would overwrite an input; choose another path")


def reject_input_overwrite(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise `InkError` if `output` is one of `inputs`, or an ink file in an input directory."""
    InputFiles(inputs).reject_overwrite(output)


def _expand_directory(path: Path) -> list[Path]:
    return find_ink_files(path) if path.is_dir() else [path]


def _get_file_id(path: Path) -> tuple[int, int] | None:
    try:
        # Resolve the path as `atomic_write` does: `missing/../input.csv` is `input.csv`.
        status = Path(os.path.realpath(path)).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
