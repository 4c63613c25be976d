"""Reading the members of a zip archive, within the limit on decompressed size."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from sketchpgm._utils.limits import MAX_BYTES, check_byte_count
from sketchpgm.errors import InkError

ZIP_MAGIC = b"PK\x03\x04"


class ZipArchive:
    """The archive in `content`. `MAX_BYTES` applies to the sum of all reads.

    Attributes
    ----------
    member_names : set of str
    """

    def __init__(self, content: bytes | bytearray) -> None:
        with _report_corruption():
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        self.member_names = set(self._archive.namelist())
        self._byte_count = 0

    def read_member(self, name: str) -> bytes:
        """Return the decompressed member `name`, or raise `InkError` or `LimitError`."""
        if name not in self.member_names:
            raise InkError(f"the zip file has no member {name!r}")
        with _report_corruption():
            member = self._archive.getinfo(name)
            # For the other methods, zipfile cannot bound the size of the decompressed data.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("unsupported compression method")
            with self._archive.open(member) as file:
                content = file.read(MAX_BYTES + 1 - self._byte_count)
        self._byte_count += len(content)
        check_byte_count(self._byte_count, "decompressed from a zip file")
        return content


@contextmanager
def _report_corruption() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InkError(f"the zip file is truncated, corrupt or encrypted ({error})") from None
