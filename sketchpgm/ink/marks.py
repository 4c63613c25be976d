"""The marks that a user puts on a label. They are `metadata` keys, so ink files preserve them."""

from collections.abc import Iterable
from dataclasses import replace

from sketchpgm.ink.sketch import InkObject, Sketch

CONNECTOR_KEY = "connector"
"""Whether the label's class joins symbols and has no fixed shape."""
FLIPPED_KEY = "polarity_flipped"
"""Whether the label's polarity or direction is the opposite of the one read from its ink."""


def get_mark(label: InkObject, key: str) -> bool | None:
    """Return the mark `key` of `label`, or None if it has none. Only a Boolean is a mark."""
    value = label.metadata.get(key)
    return value if isinstance(value, bool) else None


def set_mark(label: InkObject, key: str, value: bool | None) -> InkObject:
    """Return `label` with the mark `key`, or without it if `value` is None."""
    if get_mark(label, key) is value:
        return label
    metadata = {other: item for other, item in label.metadata.items() if other != key}
    return replace(label, metadata=metadata if value is None else metadata | {key: value})


def collect_connector_marks(sketches: Iterable[Sketch]) -> dict[str, bool]:
    """Return the connector mark of each class that has one. The last label takes precedence."""
    return {
        label.label: mark
        for sketch in sketches
        for label in sketch.objects
        if label.metadata and (mark := get_mark(label, CONNECTOR_KEY)) is not None
    }


def find_marked_connectors(sketches: Iterable[Sketch]) -> list[str]:
    """Return the classes that the labels in `sketches` mark as connectors."""
    return [name for name, mark in collect_connector_marks(sketches).items() if mark]
