"""Text formatting for the terminal."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sketchpgm.ink import Sketch


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Print `rows` under the keys of the first row, with text left-aligned and numbers right."""
    columns = []
    for key in rows[0] if rows else ():
        cells = [key, *(_format_table_value(row[key]) for row in rows)]
        align_cell = str.ljust if isinstance(rows[0][key], str) else str.rjust
        width = max(map(len, cells))
        columns.append([align_cell(cell, width) for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def print_objects(sketch: "Sketch", connectors: Iterable[str]) -> None:  # noqa: UP037
    """Print a row for each symbol of `sketch`, and the object count of each of `connectors`."""
    connector_labels = set(connectors)
    print_table(
        [
            {
                "object": ink_object.label,
                "confidence": ink_object.confidence,
                "strokes": format_index_ranges({part.stroke for part in ink_object.parts}),
                "": "interspersed" if ink_object.interspersed else "",
            }
            for ink_object in sketch.objects
            if ink_object.label not in connector_labels
        ]
    )
    for label, count in Counter(ink_object.label for ink_object in sketch.objects).items():
        if label in connector_labels:
            print(f"pieces of {escape_for_terminal(label)}: {count}")


def escape_for_terminal(text: str) -> str:
    """Replace the control characters of `text` by backslash escapes."""
    return "".join(
        repr(character)[1:-1] if unicodedata.category(character) == "Cc" else character
        for character in text
    )


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, pluralised if necessary: "1 sketch" or "2 sketches"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}{'es' if noun.endswith('ch') else 's'}"


def format_index_ranges(indices: set[int]) -> str:
    """Return `indices` as sorted inclusive ranges, such as "3-5, 8"."""
    firsts = sorted(index for index in indices if index - 1 not in indices)
    lasts = sorted(index for index in indices if index + 1 not in indices)
    return ", ".join(
        f"{first}-{last}" if first < last else str(first)
        for first, last in zip(firsts, lasts, strict=True)
    )


def _format_table_value(value: object) -> str:
    if isinstance(value, float) and not math.isnan(value):
        return f"{value:.2f}"
    if isinstance(value, str):
        return escape_for_terminal(value)
    return str(value) if isinstance(value, int) else "-"
