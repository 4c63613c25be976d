"""The colours of all plots, chosen to remain distinguishable under colour blindness."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from sketchpgm.ink import Sketch

# Six colours of the Okabe-Ito palette, then six that are distant from those, from each other and
# from the two greys under each type of dichromacy.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#9977FF", "#880077", "#663300", "#4422AA", "#AA9955", "#995544"),
)
WIRE_COLOUR = "#444444"
"""Most of a circuit's ink is wire, so wires are thin and grey to emphasise the symbols."""
UNLABELLED_COLOUR = "#CCCCCC"
TEXT_COLOUR = "#333333"
PROBLEM_COLOUR = "#C00000"
SECONDARY_TEXT_COLOUR = "#767676"
_PRIMARY_COLOUR_COUNT = 6
_ORDER_GRADIENT_RGB = np.array(
    [(0x22, 0x22, 0x55), (0x00, 0x72, 0xB2), (0x00, 0x9E, 0x73), (0xE6, 0x9F, 0x00)]
)


def class_colours(labels: Iterable[str], known: Mapping[str, str] | None = None) -> dict[str, str]:
    """Assign a colour to each label. No colour repeats until the whole palette is in use.

    A hash of the label selects its preferred colour, so it usually keeps that across plots.
    Numbered states take the palette's colours in order.

    Parameters
    ----------
    labels : iterable of str
        Class names. Duplicates are ignored.
    known : mapping of str to str, optional
        Existing assignments, which are kept.

    Returns
    -------
    dict of str to str
        The entries of `known`, and a `#RRGGBB` colour for every other label.
    """
    colours = dict(known or {})
    use_counts = Counter(colours.values())
    primary, secondary = PALETTE[:_PRIMARY_COLOUR_COUNT], PALETTE[_PRIMARY_COLOUR_COUNT:]
    for label in sorted(set(labels) - colours.keys()):
        if label.casefold() == "wire":
            colours[label] = WIRE_COLOUR
        else:
            is_digit = re.fullmatch("[0-9]", label)
            preference = int(label) if is_digit else zlib.crc32(label.encode(errors="replace"))
            start = preference % len(primary)
            candidates = primary[start:] + primary[:start] + secondary
            colours[label] = min(candidates, key=use_counts.__getitem__)
        use_counts[colours[label]] += 1
    return colours


def assign_sketch_colours(
    sketches: Iterable[Sketch], known: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return `class_colours` for all labels in `sketches`."""
    labels = (ink_object.label for sketch in sketches for ink_object in sketch.objects)
    return class_colours(labels, known)


def darken_colour(colour: str) -> str:
    """Darken a `#RRGGBB` colour for small text. Other notations are returned unchanged."""
    if not re.fullmatch("#[0-9A-Fa-f]{6}", colour):
        return colour
    return "#" + bytes(round(0.7 * channel) for channel in bytes.fromhex(colour[1:])).hex()


def build_order_colours(count: int) -> list[str]:
    """Return a gradient of `count` colours, from dark blue (first stroke) to orange (last)."""
    knots = range(len(_ORDER_GRADIENT_RGB))
    positions = np.linspace(0, knots[-1], count)
    channels = [np.interp(positions, knots, channel) for channel in _ORDER_GRADIENT_RGB.T]
    rows = np.array(channels, int).T.tolist()
    return [f"#{red:02X}{green:02X}{blue:02X}" for red, green, blue in rows]
