"""Reversal of the polarity that was read from a symbol's ink, at the user's request."""

from dataclasses import replace

from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.polarity import POLAR_SHAPES
from sketchpgm.ink import InkObject
from sketchpgm.ink.marks import FLIPPED_KEY, get_mark


def has_polarity(label: str, config: DiagramConfig) -> bool:
    """Return whether class `label` is an arrow, or has two terminals that could be mistaken."""
    return label in config.arrows or config.get_symbol_spec(label).shape in POLAR_SHAPES


def apply_flip_mark(ink_object: InkObject, config: DiagramConfig) -> InkObject:
    """If `ink_object` is marked as flipped, swap its arrow's ends or its two polar terminals."""
    if not (get_mark(ink_object, FLIPPED_KEY) and has_polarity(ink_object.label, config)):
        return ink_object
    if ink_object.label in config.arrows:
        return replace(ink_object, source=ink_object.target, target=ink_object.source)
    first, second = config.get_symbol_spec(ink_object.label).terminals[-2:]

    def swap_values[T](values: dict[str, T] | None) -> dict[str, T] | None:
        if not (values and first in values and second in values):
            return values
        return values | {first: values[second], second: values[first]}

    return replace(
        ink_object,
        terminals=swap_values(ink_object.terminals),
        terminal_positions=swap_values(ink_object.terminal_positions),
    )
