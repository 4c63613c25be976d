"""An on-disk cache of predictions and trained models, keyed by a hash of their inputs."""

import re
from pathlib import Path
from typing import Literal

from sketchpgm._utils.atomic import atomic_write
from sketchpgm.experiments.hashing import compute_code_hash

_KEY_LENGTH = 24
_MAX_SLUG_LENGTH = 80

EntryKind = Literal["json", "model", "seconds"]
"""The suffix of a cache entry: "json" for predictions, "model" for a trained model, and
"seconds" for the duration of its training."""


def slugify_title(title: str) -> str:
    """Reduce `title` to lowercase letters, digits and hyphens, for use in a file name."""
    slug = re.sub(r"[^a-z0-9]+", "-", title.lower().replace("'", ""))
    return slug[:_MAX_SLUG_LENGTH].strip("-") or "model"


class FoldCache:
    """A directory of files named `TITLE.KEY.CODE_HASH.KIND`. Lookups ignore the title.

    Parameters
    ----------
    directory : Path
        The cache directory. It is created on the first write.
    any_code : bool
        If True, also return entries whose code hash differs from the current one. The most
        recently modified entry for a key takes precedence.
    """

    def __init__(self, directory: Path, any_code: bool = False) -> None:
        self.directory = directory
        self._paths: dict[tuple[str, str], Path] = {}
        for path in sorted(directory.glob("[!.]*.*.*.*"), key=lambda path: path.stat().st_mtime):
            key, code_hash, kind = path.name.split(".")[-3:]
            if any_code or code_hash == compute_code_hash():
                self._paths[key, kind] = path

    def find_entry(self, key: str, kind: EntryKind) -> Path | None:
        """Return the path of the entry for `key` and `kind`, or None on a cache miss."""
        return self._paths.get((key[:_KEY_LENGTH], kind))

    def store_entry(
        self, key: str, kind: EntryKind, content: bytes, title: str, code_hash: str
    ) -> None:
        """Write an entry atomically, so that a killed run never leaves a partial file.

        Parameters
        ----------
        key : str
            The hash of the entry's inputs.
        kind : {"json", "model", "seconds"}
            The file suffix.
        content : bytes
            The file content.
        title : str
            A human-readable prefix for the file name.
        code_hash : str
            The code hash of the process that computed `content`, which may be a remote worker.
        """
        key = key[:_KEY_LENGTH]
        path = self.directory / f"{slugify_title(title)}.{key}.{code_hash}.{kind}"
        with atomic_write(path) as stream:
            stream.write(content)
        self._paths[key, kind] = path
