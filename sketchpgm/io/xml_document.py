"""Safe XML parsing, and dispatch to an XML format by root element."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import (
    MAX_XML_TAGS,
    check_depth,
    check_limit,
    check_point_count,
)
from sketchpgm.errors import InkError, SketchpgmError
from sketchpgm.ink import Sketch
from sketchpgm.io.archive import ZIP_MAGIC, ZipArchive
from sketchpgm.io.registry import get_xml_readers
from sketchpgm.io.streams import InkFile, read_file_bytes

_DIGITS_TO_ZEROS = bytes(ord("0" if chr(code) in "0123456789." else " ") for code in range(256))


def read_xml(file: InkFile, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Parse `file` and yield the output of the reader registered for its root element."""
    content = _read_content(file)
    if not content or content.isspace():
        return
    root = parse_xml(content)
    del content
    readers = get_xml_readers()
    if (reader := readers.get(root.tag.lower())) is None:
        raise InkError(
            f"the root element is {format_value(root.tag)}; "
            f"the supported root elements are {', '.join(map(repr, readers))}"
        )
    yield from resolve_name(reader)(root, default_id)


def estimate_number_count(text: str) -> int:
    """Estimate how many numbers `text` contains, to check a limit before parsing them."""
    return (b" " + text.encode().translate(_DIGITS_TO_ZEROS)).count(b" 0")


def _read_content(file: InkFile) -> bytes | bytearray:
    """Return the XML in `file`, extracting it if the file is a Xournal++ zip archive."""
    content = read_file_bytes(file)
    if content.startswith(ZIP_MAGIC):
        return ZipArchive(content).read_member("content.xml")
    return content


def parse_xml(content: bytes | bytearray) -> Element:
    """Return the tree, with namespace prefixes removed from tags. expat opens no external file."""
    check_limit(content.count(b"<"), MAX_XML_TAGS, "XML tags in a document")
    check_point_count(content.count(b"<point "))
    builder = TreeBuilder()
    open_tags: list[str] = []

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        open_tags.append(tag.rpartition(":")[2])
        check_depth(len(open_tags))
        builder.start(open_tags[-1], attributes)

    def reject_entity(*_: object) -> NoReturn:
        raise InkError("the file uses XML entities, which are not supported")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    # A DTD's default attributes would be copied to every element, expanding as entities do.
    parser.specified_attributes = True
    parser.StartElementHandler = start_element
    parser.EndElementHandler = lambda _: builder.end(open_tags.pop())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = reject_entity
    try:
        parser.Parse(content, True)
    except SketchpgmError as error:
        raise type(error)(f"line {parser.CurrentLineNumber}: {error}") from None
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InkError(f"the XML is truncated or malformed: {error}") from None
    return builder.close()
