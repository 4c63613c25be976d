"""The registry of file formats: the reader and the writer for each file suffix."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sketchpgm._utils.paths import split_file_name


class FileFormat(NamedTuple):
    """A registered format. `register_format` describes the fields."""

    suffixes: tuple[str, ...]
    reader: str | None
    writer: str | None
    xml_root: str | None
    allows_gzip: bool
    keeps_metadata: bool


_FORMATS: list[FileFormat] = []


def register_format(
    suffixes: Sequence[str],
    *,
    reader: str | None = None,
    writer: str | None = None,
    xml_root: str | None = None,
    allows_gzip: bool = True,
    keeps_metadata: bool = True,
) -> None:
    """Register a file format. If two formats share a suffix, the first takes precedence.

    Parameters
    ----------
    suffixes : sequence of str
        Lower-case file suffixes, including the dot.
    reader : str, optional
        A `module:function` reference, imported on first use. It is called as
        `reader(path, default_id)` and yields `(location, sketch)` pairs. `location`, such as
        `"line 3"`, prefixes error messages and may be empty. The caller validates the sketches.
        For ink from a file object, `path` is a seekable binary file instead.
    writer : str, optional
        A `module:function` reference, imported on first use. It is called as
        `writer(sketches, file)`, with an iterator of valid sketches and an open binary file.
    xml_root : str, optional
        For an XML format, the lower-case tag of its root element. The tag, not the suffix, then
        selects among the XML formats, and `reader` receives the root element instead of the path.
    allows_gzip : bool, default True
        Whether `write` accepts a further `.gz` suffix and compresses the output.
    keeps_metadata : bool, default True
        Whether the writer stores metadata and typed text. If not, `write` lists them in a warning.
    """
    _FORMATS.append(
        FileFormat(tuple(suffixes), reader, writer, xml_root, allows_gzip, keeps_metadata)
    )


def get_readable_formats() -> dict[str, FileFormat]:
    """Return the formats that have a reader, by suffix."""
    return _index_by_suffix([file_format for file_format in _FORMATS if file_format.reader])


def get_writable_formats() -> dict[str, FileFormat]:
    """Return the formats that have a writer, by suffix."""
    return _index_by_suffix([file_format for file_format in _FORMATS if file_format.writer])


def get_xml_readers() -> dict[str, str]:
    """Return the reader reference of each XML format, by root tag."""
    return {
        file_format.xml_root: file_format.reader
        for file_format in _FORMATS
        if file_format.xml_root and file_format.reader
    }


def list_readable_suffixes() -> list[str]:
    """Return the suffixes that have a reader, in order of registration."""
    return list(get_readable_formats())


def find_ink_files(directory: Path) -> list[Path]:
    """Return the files with a readable suffix under `directory`, sorted, except hidden ones.

    A name that starts with `~$` is the lock file of an open Office document.
    """
    suffixes = get_readable_formats()
    return sorted(
        path
        for path in directory.rglob("*")
        if split_file_name(path)[1] in suffixes
        and not any(name.startswith((".", "~$")) for name in path.relative_to(directory).parts)
        and path.is_file()
    )


def _index_by_suffix(file_formats: list[FileFormat]) -> dict[str, FileFormat]:
    formats_by_suffix: dict[str, FileFormat] = {}
    for file_format in file_formats:
        for suffix in file_format.suffixes:
            formats_by_suffix.setdefault(suffix, file_format)
    return formats_by_suffix
