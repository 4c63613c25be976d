"""Byte-level file access, with gzip decompression and size limits."""

import gzip
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from sketchpgm._utils.limits import MEGABYTE, check_byte_count
from sketchpgm.errors import InkError

_GZIP_MAGIC = b"\x1f\x8b"

type InkFile = Path | BinaryIO
"""The path of a regular file, or a seekable binary file that is read from its start."""


def read_file_bytes(source: InkFile) -> bytearray:
    """Return the decompressed content of `source`.

    Raises
    ------
    InkError
        If the file is unreadable, or its gzip data is corrupt.
    LimitError
        If the content exceeds `MAX_BYTES`.
    """
    content = bytearray()
    for block in read_blocks(source):
        content += block
        check_byte_count(len(content), "in a document")
    return content


def read_lines(source: InkFile) -> Iterator[bytes | bytearray]:
    """Yield the decompressed lines of `source`, without line feeds. `MAX_BYTES` limits each."""
    partial_line = bytearray()
    for block in read_blocks(source):
        continuation, *lines = block.split(b"\n")
        partial_line += continuation
        check_byte_count(len(partial_line), "in a line")
        if lines:
            yield partial_line
            partial_line = bytearray(lines.pop())
            yield from lines
    yield partial_line


def write_chunks(chunks: Iterable[str], file: BinaryIO) -> None:
    """Write `chunks` as UTF-8. Raise `LimitError` if `read_file_bytes` would reject the result."""
    byte_count = 0
    for chunk in chunks:
        byte_count += file.write(chunk.encode(errors="replace"))
        check_byte_count(byte_count, "in a document; JSON Lines has no such limit")


def read_blocks(source: InkFile) -> Iterator[bytes]:
    """Yield the decompressed content of `source` in blocks of one megabyte."""
    try:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
            file.seek(0)
            is_compressed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
            file.seek(0)
            if is_compressed:
                yield from _decompress_blocks(file)
            else:
                yield from iter(lambda: file.read(MEGABYTE), b"")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InkError(f"the gzip data is truncated or corrupt ({error})") from None
    except OSError as error:
        raise InkError(f"cannot read: {error.strerror or error}") from None


def _decompress_blocks(file: BinaryIO) -> Iterator[bytes]:
    # Buffer the output of each compressed megabyte, so that a decompression bomb is rejected
    # before any of it is parsed.
    buffered_blocks: deque[bytes] = deque()
    flushed_offset = 0
    with gzip.GzipFile(fileobj=file) as gzip_file:
        while True:
            block = gzip_file.read(MEGABYTE)
            if not block or file.tell() - flushed_offset >= MEGABYTE:
                flushed_offset = file.tell()
                while buffered_blocks:
                    yield buffered_blocks.popleft()
            if not block:
                return
            buffered_blocks.append(block)
            check_byte_count(len(buffered_blocks) * MEGABYTE, "decompressed from one MB of gzip")
