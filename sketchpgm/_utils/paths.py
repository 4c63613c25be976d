"""File name parsing and directory permissions."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def split_file_name(path: Path) -> tuple[str, str]:
    """Return the stem and the lower-case suffix of `path`, ignoring a final `.gz`."""
    uncompressed_path = Path(path.stem) if has_gzip_suffix(path) else path
    return uncompressed_path.stem, uncompressed_path.suffix.lower()


def has_gzip_suffix(path: Path) -> bool:
    """Return whether `path` ends in `.gz`, in any letter case."""
    return path.suffix.lower() == ".gz"


def is_writable_directory(directory: Path) -> bool:
    """Return whether files can be created in `directory`, which need not exist yet."""
    directory = directory.absolute()
    existing_path = next(filter(os.path.exists, [directory, *directory.parents]))
    return existing_path.is_dir() and os.access(existing_path, os.W_OK)
