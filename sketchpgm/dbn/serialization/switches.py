"""Parents and switch conditions in a file."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import BoolArray
from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm.dbn.distributions.base import Parent, prev
from sketchpgm.dbn.serialization.schema import locate_errors
from sketchpgm.dbn.serialization.states import WILDCARD, Axis, serialize_label
from sketchpgm.errors import NetworkError

type Selection = list[list[int]]
"""The selected state indices of each switching parent. It stands for all their combinations."""

_PREVIOUS = re.compile(r"prev *\((.*)\)", re.IGNORECASE | re.DOTALL)
_ROW = re.compile(r"row *\( *([0-9]{1,9}) *\)", re.IGNORECASE)


def parse_parent(text: str, variables: Collection[str]) -> Parent | int:
    """Convert `X`, `prev(X)` or `row(0)` to an argument of `Distribution.given`."""
    if text in variables:
        return Parent(text)
    if match := _ROW.fullmatch(text):
        return int(match[1])
    name = match[1] if (match := _PREVIOUS.fullmatch(text)) else text
    if (variable := match_name(name, variables)) is None:
        raise NetworkError(
            f"no variable {format_value(name)}; {format_suggestion(name, variables)}"
        )
    return prev(variable) if match else Parent(variable)


def serialize_parents(parents: Sequence[Parent | int], variables: Collection[str]) -> Any:
    """Return the value of `given` or `switch`: one name, or a list of them."""
    texts = [str(parent) if isinstance(parent, Parent) else f"row({parent})" for parent in parents]
    for parent, text in zip(parents, texts, strict=True):
        if parse_parent(text, variables) != parent:
            raise NetworkError(f"the variable name {text!r} is ambiguous in a file; rename it")
    return texts[0] if len(texts) == 1 and "," not in texts[0] else texts


def parse_condition(when: object, axes: Sequence[Axis]) -> Selection:
    """Return the states that `when` selects. A parent that it omits matches in every state."""
    selection = [list(range(len(axis))) for axis in axes]
    if isinstance(when, dict):
        titles = [axis.title for axis in axes]
        for key, pattern in when.items():
            with locate_errors(key):
                if (title := match_name(key, titles)) is None:
                    raise NetworkError(f"is not in `switch`; {format_suggestion(key, titles)}")
                index = titles.index(title)
                selection[index] = axes[index].select_indices(pattern)
    elif when is not None and len(axes) == 1:
        selection[0] = axes[0].select_indices(when)
    elif when not in (None, WILDCARD):
        example = ", ".join(f"{axis.title}: {axis.labels[0]}" for axis in axes)
        raise NetworkError(f"expected states by switching parent, such as {{{example}}}")
    return selection


def serialize_condition(selection: Selection, axes: Sequence[Axis]) -> Any:
    """Invert `parse_condition`."""
    patterns = {}
    for indices, axis in zip(selection, axes, strict=True):
        if len(indices) < len(axis):
            labels = [serialize_label(axis.labels[index]) for index in indices]
            patterns[axis.title] = labels[0] if len(labels) == 1 else labels
    return patterns[axes[0].title] if len(axes) == 1 else patterns


def partition_mask(mask: BoolArray) -> Iterator[Selection]:
    """Yield disjoint selections that cover `mask`, merging the states whose blocks are equal."""
    if not mask.ndim:
        yield []
        return
    groups: dict[bytes, list[int]] = {}
    for index in np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1)).tolist():
        groups.setdefault(mask[index].tobytes(), []).append(index)
    for indices in groups.values():
        for selection in partition_mask(mask[indices[0]]):
            yield [indices, *selection]
