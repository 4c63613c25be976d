"""Matplotlib helpers that the plots share: axes, text, colours and legends."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.transforms import offset_copy
from matplotlib.typing import ColorType

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.viz.palette import TEXT_COLOUR
from sketchpgm.viz.style import LITERAL_TEXT, disable_math_text

POINTS_PER_INCH = 72
NORMAL_FONT_SIZE = 9.0
"""In typographic points, like all font sizes."""
SMALL_FONT_SIZE = 7.5
GRID_COLOUR = "#E3E3E3"
_LUMA_WEIGHTS = (0.3, 0.59, 0.11)


def get_or_create_axes(ax: Axes | None, width: float, height: float) -> Axes:
    """Return `ax`, or the axes of a new figure of `width` by `height` inches if it is None."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def get_axes_size(ax: Axes) -> FloatArray:
    """Return the current width and height of `ax` in typographic points, shape (2,)."""
    relative_size = ax.get_position(original=True).size
    return np.multiply(relative_size, ax.figure.bbox.size) * POINTS_PER_INCH / ax.figure.dpi


def compute_final_axes_size(ax: Axes) -> FloatArray:
    """Run the figure's layout engine, if it has one, and return `get_axes_size(ax)`."""
    figure = ax.get_figure(root=True)
    if figure is not None and (layout_engine := figure.get_layout_engine()):
        layout_engine.execute(figure)
    return get_axes_size(ax)


def format_state(state: Hashable) -> str:
    """Format a state. A stack lists the suspended class first: `transistor > wire`."""
    elements = state if isinstance(state, tuple) else (state,)
    return " > ".join(truncate_text(str(element), 22) for element in elements)


def blend_with_white(colour: str, opacity: float) -> str:
    """Return the hex colour that `colour` has at `opacity` on a white background."""
    red, green, blue = (1 - opacity * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def choose_text_colour(background: ColorType) -> str:
    """Return "black" or "white", whichever has more contrast with `background`."""
    return "black" if np.dot(to_rgb(background), _LUMA_WEIGHTS) > 0.5 else "white"


def draw_text(ax: Axes, x: float, y: float, text: str, **properties: Any) -> None:
    """Draw literal text centred on (`x`, `y`), excluded from the figure's layout."""
    properties = {"ha": "center", "va": "center", "size": NORMAL_FONT_SIZE, **properties}
    properties.setdefault("color", TEXT_COLOUR)
    ax.text(x, y, text, in_layout=False, **LITERAL_TEXT, **properties)


def set_title(ax: Axes, title: str) -> None:
    """Set the title of `ax` as literal text."""
    ax.set_title(title, size=10, **LITERAL_TEXT)


def set_row_labels(ax: Axes, row_labels: Sequence[str]) -> None:
    """Label the y axis so that row i, counted from the top, is centred on y = i."""
    ax.set_yticks(range(len(row_labels)), row_labels, size=NORMAL_FONT_SIZE, **LITERAL_TEXT)
    ax.set_ylim(len(row_labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def hide_spines(ax: Axes, keep: Sequence[str] = ("left", "bottom")) -> None:
    """Hide all spines except those in `keep`, and set the font size of the tick labels."""
    for side, spine in ax.spines.items():
        spine.set_visible(side in keep)
    ax.tick_params(labelsize=NORMAL_FONT_SIZE)


def add_legend_below(ax: Axes, handles: Mapping[str, Artist], offset: float = 0) -> None:
    """Add a legend of `handles`, keyed by label, `offset` typographic points below `ax`."""
    figure = ax.get_figure(root=True)
    legend = ax.legend(
        handles.values(),
        handles.keys(),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, figure, y=-offset, units="points"),
        ncols=4,
        frameon=False,
        fontsize=NORMAL_FONT_SIZE - 1,
        columnspacing=1.5,
    )
    disable_math_text(legend.get_texts())
