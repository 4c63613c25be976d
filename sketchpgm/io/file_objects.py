"""Ink from standard input and other file objects, whose format is found from their content."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

from sketchpgm._utils.limits import MEGABYTE
from sketchpgm.errors import InkError
from sketchpgm.io.streams import read_blocks, read_file_bytes

_IMAGE_MAGIC_NUMBERS = (b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"GIF8")


@contextmanager
def spool_file(source: IO[Any] | Path) -> Iterator[BinaryIO]:
    """Copy the rest of `source` to a seekable temporary file, which has no name to outlive it.

    Parameters
    ----------
    source : file object or Path
        A binary or text file, which stays open, or the path of a pipe.
    """
    from tempfile import TemporaryFile

    with TemporaryFile() as spool:
        try:
            if isinstance(source, Path):
                with source.open("rb") as file:
                    _copy_content(file, spool)
            else:
                _copy_content(source, spool)
        except (OSError, ValueError) as error:
            raise InkError(f"cannot read: {error}") from None
        yield spool


def detect_suffix(file: BinaryIO) -> str:
    """Return the suffix of a reader for the content of `file`."""
    head = next(read_blocks(file), b"").removeprefix(codecs.BOM_UTF8).lstrip()
    if head.startswith(b"PK\x03\x04"):
        from sketchpgm.io.archive import ZipArchive

        is_notebook = "content.xml" in ZipArchive(read_file_bytes(file)).member_names
        return ".xopp" if is_notebook else ".docx"
    if head.startswith(_IMAGE_MAGIC_NUMBERS):
        return ".png"
    if head.startswith(b"<"):
        return ".xml"
    return ".json" if head.startswith((b"{", b"[")) else ".csv"


def _copy_content(source: IO[Any], spool: BinaryIO) -> None:
    while block := source.read(MEGABYTE):
        spool.write(block.encode() if isinstance(block, str) else block)
