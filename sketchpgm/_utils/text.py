"""Normalisation and escaping of user-supplied labels and ids."""

import html
import re
import unicodedata

_FORMULA_PREFIX = re.compile(r"'*[=+\-@]")
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CHARACTER_TO_ESCAPE = re.compile(
    rf"{_INVALID_XML_CHARACTER.pattern}|\A\s|\s\Z|\r|_(?=x[0-9A-F]{{4}})"
)
_ESCAPE_SEQUENCE = re.compile("_x([0-9A-F]{4})_")


def normalize_label(label: str) -> str:
    """Return `label` in Unicode NFC, without no-break spaces or surrounding spaces."""
    return unicodedata.normalize("NFC", label).replace("\u00a0", " ").strip(" ")


def escape_control_characters(text: str) -> str:
    """Replace the characters that XML or CSV would lose by OOXML escapes, such as `_x001B_`."""
    return _CHARACTER_TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unescape_control_characters(text: str) -> str:
    """Invert `escape_control_characters`."""
    return _ESCAPE_SEQUENCE.sub(lambda match: chr(int(match[1], 16)), text)


def escape_cell(text: str) -> str:
    """Escape a CSV cell, prefixing an apostrophe if a spreadsheet would run it as a formula."""
    prefix = "'" if _FORMULA_PREFIX.match(text) else ""
    return prefix + escape_control_characters(text)


def unescape_cell(cell: str) -> str:
    """Invert `escape_cell`."""
    text = cell.removeprefix("'") if _FORMULA_PREFIX.match(cell) else cell
    return unescape_control_characters(text)


def replace_control_characters(text: str) -> str:
    """Replace the characters that are invalid in XML by U+FFFD."""
    return _INVALID_XML_CHARACTER.sub("\ufffd", text)


def escape_markup(text: str) -> str:
    """Escape `text` for the content or a quoted attribute of an XML, SVG or HTML element."""
    return html.escape(replace_control_characters(text))


def format_comment(text: str) -> str:
    """Return `text` as one line that is inert in a comment of SPICE, Verilog or Mermaid."""
    return re.sub(r"[^\w '(),.:=?!+<>…-]", "_", " ".join(text.split()))


def truncate_text(text: str, max_length: int = 30) -> str:
    """Return `text` as one printable line of at most `max_length` characters."""
    line = replace_control_characters(" ".join(text.split()))
    return line if len(line) <= max_length else line[: max_length - 1] + "…"
