"""InkML annotations, which hold the JSON keys that have no element of their own."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

import orjson

from sketchpgm._utils.text import (
    escape_control_characters,
    escape_markup,
    unescape_control_characters,
)
from sketchpgm.ink import InkObject
from sketchpgm.io.records import serialize_json

LABEL_TYPES = ("truth", "label", "class")
_RESERVED_TYPES = (*LABEL_TYPES, "sketch", "stroke", "transcription")
_ESCAPE_PREFIX = "metadata:"
"""Precedes a key that would otherwise be read as one of `_RESERVED_TYPES`."""
_JSON_ENCODING = "application/json"


def parse_annotations(element: Element) -> dict[str, str]:
    """Return the text of each annotation of `element`, by lower-case type."""
    return {
        child.get("type", "").lower(): _get_text(child) for child in element.findall("annotation")
    }


def parse_annotation_fields(element: Element, *used_types: str) -> dict[str, Any]:
    """Return the JSON values of the annotations of `element`, except those of `used_types`."""
    fields: dict[str, Any] = {}
    for child in element.findall("annotation"):
        key, value = child.get("type", "annotation"), _get_text(child)
        if key.lower() in used_types:
            continue
        if child.get("encoding") == _JSON_ENCODING:
            with suppress(orjson.JSONDecodeError):
                value = orjson.loads(value)
        key = unescape_control_characters(key).removeprefix(_ESCAPE_PREFIX)
        fields[f"{key} {len(fields) + 1}" if key in fields else key] = value
    return fields


def format_annotation(annotation_type: str, value: Any) -> str:
    """Return one annotation. A value other than a string is encoded as JSON."""
    encoding = "" if isinstance(value, str) else f' encoding="{_JSON_ENCODING}"'
    text = serialize_json(value).decode() if encoding else value
    type_attribute = _escape_text(annotation_type).replace("\n", "&#10;").replace("\t", "&#9;")
    return f'<annotation type="{type_attribute}"{encoding}>{_escape_text(text)}</annotation>'


def format_annotation_fields(fields: Mapping[str, Any]) -> str:
    """Return one annotation per key. This inverts `parse_annotation_fields`."""
    markup = []
    for key, value in fields.items():
        is_reserved = key.lower() in _RESERVED_TYPES or key.startswith(_ESCAPE_PREFIX)
        markup.append(format_annotation(_ESCAPE_PREFIX + key if is_reserved else key, value))
    return "".join(markup)


def assign_flowchart_relations(container: Element, objects: Mapping[Element, InkObject]) -> None:
    """Set the text and the references of `objects` from the FlowchartML in `container`.

    Parameters
    ----------
    container : Element
        Its `<annotationXML>` lists nodes and arrows, each with an optional `<text>`.
    objects : mapping from Element to InkObject
        The objects, in order, by trace group. A group's `<annotationXML href>` names its item.
    """
    object_list = list(objects.values())
    index_by_id = {
        link.attrib["href"].removeprefix("#").strip(): index
        for index, group in enumerate(objects)
        for link in group.iterfind("annotationXML[@href]")
    }

    def find_index(item: Element, attribute: str = "xml:id") -> int | None:
        return index_by_id.get(item.get(attribute, "").strip())

    for item in container.iterfind("annotationXML/flowchart/*"):
        if (index := find_index(item)) is not None and item.tag == "arrow":
            object_list[index].source = find_index(item, "source")
            object_list[index].target = find_index(item, "target")
        for text in item.iter("text"):
            if (text_index := find_index(text)) is not None:
                object_list[text_index].text = " ".join((text.text or "").split()) or None
                object_list[text_index].attached_to = None if text is item else index


def _get_text(annotation: Element) -> str:
    return unescape_control_characters((annotation.text or "").strip())


def _escape_text(text: str) -> str:
    return escape_markup(escape_control_characters(text))
