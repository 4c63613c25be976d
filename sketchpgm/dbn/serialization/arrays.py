"""Arrays in a file: nested lists, or mappings from state names, with the first axis outermost."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.error_context import format_value
from sketchpgm.dbn.serialization.schema import locate_errors
from sketchpgm.dbn.serialization.states import WILDCARD, Axis, serialize_label
from sketchpgm.errors import NetworkError

type RowValidator = Callable[[FloatArray], object]

_NAMED_NUMBERS = {"false": "0", "true": "1"}
_MIN_SPARSE_ROW_LENGTH = 12


def parse_number(value: object) -> float:
    """Convert a decimal, a fraction such as `1/6`, `true` or `false` to a finite float."""
    text = str(value).lower().replace("\N{MINUS SIGN}", "-")
    numerator, slash, denominator = _NAMED_NUMBERS.get(text, text).partition("/")
    try:
        number = float(numerator) / float(denominator) if slash else float(numerator)
    except ValueError, ZeroDivisionError:
        number = math.nan
    if not math.isfinite(number):
        found = "no value" if value is None else format_value(value)
        raise NetworkError(f"expected a number such as 0.25 or 1/4, got {found}")
    return number


def parse_array(
    value: object,
    axes: Sequence[Axis],
    *,
    has_child_axis: bool = False,
    validate_row: RowValidator = len,
) -> FloatArray:
    """Convert a value of a file to an array.

    Parameters
    ----------
    value : str, list or dict
        A list has one item per state, and may omit an axis of size 1. A mapping's keys are state
        patterns, of which the first match applies. A number outside a list fills all its entries.
    axes : sequence of Axis
    has_child_axis : bool
        Whether the last axis is a table's child, whose mappings may omit the entries that are 0.
    validate_row : callable
        Called with the entries along the last axis, so that its errors get the row's line.

    Returns
    -------
    ndarray
        With one dimension for each of `axes`.
    """

    def parse_block(item: object, depth: int) -> FloatArray:
        block = np.zeros([len(axis) for axis in axes[depth:]])
        if not block.ndim or not isinstance(item, list | dict):
            block[...] = parse_number(item)
        elif len(block) == 1 and not _addresses_single_state(item, axes[depth]):
            block[0] = parse_block(item, depth + 1)
        elif block.ndim == 1 and _has_nested_rows(item):
            raise NetworkError(
                f"expected {len(block)} ({axes[depth].title}) numbers, got rows; "
                "check that `given` lists every parent"
            )
        elif isinstance(item, list):
            _validate_list(item, axes[depth:])
            for index, entry in enumerate(item):
                with locate_errors(index):
                    block[index] = parse_block(entry, depth + 1)
        else:
            is_unset = np.ones(len(block), bool)
            for pattern, entry in item.items():
                with locate_errors(pattern):
                    indices = [i for i in axes[depth].select_indices(pattern) if is_unset[i]]
                    if not indices:
                        raise NetworkError("earlier keys match all its states; move it above them")
                    block[indices], is_unset[indices] = parse_block(entry, depth + 1), False
            if is_unset.any() and not (has_child_axis and block.ndim == 1):
                label = axes[depth].labels[is_unset.argmax()]
                raise NetworkError(f'no entry for {axes[depth].title} = {label}; add one, or "*"')
        if block.ndim == 1 or (block.ndim and isinstance(item, str)):
            validate_row(block.reshape(-1, block.shape[-1])[0])
        return block

    return parse_block(value, 0)


def serialize_array(array: np.ndarray, axes: Sequence[Axis | None]) -> Any:
    """Invert `parse_array`. The leading `axes` become mappings, or lists where they are None."""
    if not axes:
        return array.squeeze().tolist()
    blocks = [serialize_array(block, axes[1:]) for block in array]
    return _label_blocks(blocks, axes[0])


def serialize_table(array: np.ndarray, axes: Sequence[Axis | None]) -> Any:
    """Serialize an array whose last axis is a child. A long row of mostly zeros is a mapping."""
    axis = axes[0]
    if array.ndim > 1:
        return _label_blocks([serialize_table(block, axes[1:]) for block in array], axis)
    (indices,) = array.nonzero()
    if axis and len(array) >= max(_MIN_SPARSE_ROW_LENGTH, 4 * len(indices)):
        return {serialize_label(axis.labels[index]): array[index].item() for index in indices}
    return array.tolist()


def _label_blocks(blocks: list[Any], axis: Axis | None) -> Any:
    if axis is None:
        return blocks
    if len(blocks) > 2 and WILDCARD not in axis.labels and blocks.count(blocks[0]) == len(blocks):
        return {WILDCARD: blocks[0]}
    return dict(zip(map(serialize_label, axis.labels), blocks, strict=True))


def _addresses_single_state(item: list | dict, axis: Axis) -> bool:
    """Return whether `item` indexes an axis of size 1, rather than omitting it."""
    return len(item) == 1 and (isinstance(item, list) or item.keys() <= {*axis.labels, WILDCARD})


def _has_nested_rows(item: list | dict) -> bool:
    entries = item.values() if isinstance(item, dict) else item
    return any(isinstance(entry, list | dict) for entry in entries)


def _validate_list(items: list[object], axes: Sequence[Axis]) -> None:
    layout = " by ".join(f"{len(axis)} ({axis.title})" for axis in axes)
    if len(items) != len(axes[0]):
        raise NetworkError(f"expected {layout} entries, got a list of {len(items)}")
    has_rows = any(len(axis) > 1 for axis in axes[1:])
    if has_rows and any(isinstance(item, str) for item in items):
        raise NetworkError(f"expected {layout} entries, got a number where a list belongs")
