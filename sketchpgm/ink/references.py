"""The references between objects: an arrow's `source` and `target`, and a text's `attached_to`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sketchpgm.ink.sketch import InkObject

REFERENCE_KEYS = ("source", "target", "attached_to")


def iter_references(ink_object: InkObject) -> Iterator[tuple[str, int]]:
    """Yield the key and the object index of each reference that `ink_object` has."""
    indices = ink_object.source, ink_object.target, ink_object.attached_to
    for key, index in zip(REFERENCE_KEYS, indices, strict=True):
        if index is not None:
            yield key, index


def renumber_objects(objects_by_old_index: Mapping[int, InkObject]) -> list[InkObject]:
    """Return objects as a list, with their references updated to that list.

    Call this after dropping or reordering objects.

    Parameters
    ----------
    objects_by_old_index : mapping from int to InkObject
        The objects to keep, in their new order.

    Returns
    -------
    list of InkObject
        A reference to a dropped object becomes None. An unchanged object is not copied.
    """
    new_indices = {old: new for new, old in enumerate(objects_by_old_index)}
    objects = []
    for ink_object in objects_by_old_index.values():
        changes: dict[str, Any] = {
            key: new_indices.get(index)
            for key, index in iter_references(ink_object)
            if new_indices.get(index) != index
        }
        objects.append(replace(ink_object, **changes) if changes else ink_object)
    return objects
