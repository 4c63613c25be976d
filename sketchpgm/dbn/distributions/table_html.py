"""HTML rendering of a probability table."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from html import escape

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray

_MAX_ROWS = 100
_MAX_COLUMNS = 40
_FIXED_STYLE = "background:rgba(128,128,128,.22);font-style:italic"

type AxisLabels = Sequence[tuple[str, Sequence[Hashable]]]
"""A (title, state names) pair for each table axis. The child's axis is last."""


def render_probability_table(
    name: str, probabilities: FloatArray, fixed: BoolArray, axes: AxisLabels = ()
) -> str:
    """Return an HTML table of at most 100 rows and 40 columns, with `fixed` entries shaded."""
    parent_shape = probabilities.shape[:-1]
    *parent_axes, (child, states) = axes or [
        *((f"parent {axis + 1}", range(size)) for axis, size in enumerate(parent_shape)),
        ("child", range(probabilities.shape[-1])),
    ]
    titles = [title for title, _ in parent_axes]
    titles += [f"{child} = {state}" for state in states[:_MAX_COLUMNS]]
    rows = [render_header_cells(titles)]
    configurations = itertools.product(*(names for _, names in parent_axes))
    indices = itertools.islice(np.ndindex(parent_shape), _MAX_ROWS)
    for index, configuration in zip(indices, configurations, strict=False):
        visible = (*index, slice(_MAX_COLUMNS))
        cells = map(_render_probability_cell, probabilities[visible], fixed[visible], strict=True)
        rows.append(render_header_cells(configuration) + "".join(cells))
    caption = f"<b>{escape(name)}</b>: shaded entries are fixed"
    row_count = math.prod(parent_shape)
    if row_count > _MAX_ROWS or len(states) > _MAX_COLUMNS:
        caption += f" (the top left of {row_count} rows and {len(states)} columns)"
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table><caption style="white-space:nowrap">{caption}</caption>{body}</table>'


def render_header_cells(labels: Iterable[object]) -> str:
    """Return an escaped `<th>` element for each of `labels`."""
    return "".join(f"<th>{escape(str(label))}</th>" for label in labels)


def _render_probability_cell(probability: float, is_fixed: bool) -> str:
    attributes = f' title="fixed" style="{_FIXED_STYLE}"' if is_fixed else ""
    return f"<td{attributes}>{probability:.3g}</td>"
