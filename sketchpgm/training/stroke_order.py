"""Augmentation of the drawing order: reorder, omit and overtrace strokes.

`stroke_symbols`, (S,), is each stroke's symbol, or -1 for a connector or an unlabelled stroke.
"""

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray, IntArray

# Probabilities for each sketch.
_TRUNCATION_PROBABILITY = 0.3
_UNFINISHED_SYMBOL_PROBABILITY = 0.3
_INTERLEAVING_PROBABILITY = 0.25
_OVERTRACE_PROBABILITY = 0.3
_TOUCH_UP_PROBABILITY = 0.4

_MIN_CUT_POINT_COUNT = 12
_SHUFFLE_PROBABILITY = 0.2  # for each symbol
_MAX_DISPLACEMENT_PROBABILITY = 0.08  # for each stroke; a sketch's rate is uniform up to this


def sample_stroke_order(stroke_symbols: IntArray, single_symbol: bool, rng: Generator) -> IntArray:
    """Sample a drawing order that may omit strokes.

    Parameters
    ----------
    stroke_symbols : ndarray of shape (S,)
    single_symbol : bool
        Whether to keep only one random symbol, if the sketch has any.
    rng : Generator

    Returns
    -------
    ndarray of int
        At least one stroke index, without repeats.
    """
    order = _permute_strokes(stroke_symbols, rng)
    if single_symbol and stroke_symbols.max() >= 0:
        symbol = rng.choice(np.unique(stroke_symbols[stroke_symbols >= 0]))
        order = order[stroke_symbols[order] == symbol]
    elif rng.random() < _TRUNCATION_PROBABILITY:
        order = _truncate_order(order, stroke_symbols[order], rng)
    if rng.random() < _UNFINISHED_SYMBOL_PROBABILITY:
        order = _truncate_symbol(order, stroke_symbols[order], rng)
    return order


def insert_overtraces(
    order: IntArray, starts: IntArray, stops: IntArray, rng: Generator
) -> tuple[IntArray, IntArray, IntArray]:
    """Insert a geometric number of strokes that each repeat part of an earlier stroke.

    Parameters
    ----------
    order, starts, stops : ndarray of shape (S,)
        Output stroke k is the points `starts[k]:stops[k]` of input stroke `order[k]`.
    rng : Generator

    Returns
    -------
    order, starts, stops : ndarray of int
        The same arrays with the inserted strokes.
    """
    while rng.random() < _OVERTRACE_PROBABILITY:
        k = rng.integers(len(order))
        point_count = 1 + int((stops[k] - starts[k]) * rng.uniform(0.1, 0.7))
        start = rng.integers(starts[k], stops[k] - point_count + 1)
        position = _sample_later_position(int(k), len(order), rng)
        column = np.array([order[k], start, start + point_count])
        order, starts, stops = np.insert(np.stack([order, starts, stops]), position, column, axis=1)
    return order, starts, stops


def delay_stroke_ends(
    order: IntArray, starts: IntArray, stops: IntArray, is_symbol: BoolArray, rng: Generator
) -> tuple[IntArray, IntArray, IntArray]:
    """Cut the ends off a geometric number of strokes, and draw them later to close the gaps.

    Parameters
    ----------
    order, starts, stops : ndarray of shape (S,)
        See `insert_overtraces`.
    is_symbol : ndarray of bool
        Whether each input stroke is in a symbol. Other strokes stay whole.
    rng : Generator

    Returns
    -------
    order, starts, stops : ndarray of int
    """
    spans = np.stack([order, starts, stops])
    while rng.random() < _TOUCH_UP_PROBABILITY:
        indices = np.flatnonzero(
            is_symbol[spans[0]] & (spans[2] - spans[1] >= _MIN_CUT_POINT_COUNT)
        )
        if not len(indices):
            break
        k = rng.choice(indices)
        stroke, start, stop = spans[:, k]
        point_count = 2 + int((stop - start) * rng.uniform(0.05, 0.25))
        if rng.random() < 0.5:
            spans[1, k], stop = start + point_count - 1, start + point_count
        else:
            spans[2, k], start = stop - point_count + 1, stop - point_count
        position = _sample_later_position(int(k), spans.shape[1], rng)
        spans = np.insert(spans, position, (stroke, start, stop), axis=1)
    return spans[0], spans[1], spans[2]


def _sample_later_position(position: int, stroke_count: int, rng: Generator) -> int:
    return int(min(position + 1 + np.exp(rng.uniform(-1, 3)), stroke_count))


def _permute_strokes(stroke_symbols: IntArray, rng: Generator) -> IntArray:
    """Shuffle strokes within symbols, interleave two symbols, and displace single strokes."""
    stroke_count = len(stroke_symbols)
    sort_keys = np.arange(stroke_count, dtype=np.float64)
    for k in np.flatnonzero(rng.random(stroke_symbols.max() + 1) < _SHUFFLE_PROBABILITY):
        sort_keys[stroke_symbols == k] = rng.permutation(sort_keys[stroke_symbols == k])
    if stroke_symbols.max() >= 0 and rng.random() < _INTERLEAVING_PROBABILITY:
        fixed_symbol, moved_symbol = rng.choice(stroke_symbols[stroke_symbols >= 0], 2)
        is_moved = stroke_symbols == moved_symbol
        fixed_keys = sort_keys[stroke_symbols == fixed_symbol]
        sort_keys[is_moved] = rng.choice(fixed_keys, is_moved.sum()) + 0.5
    # Interspersing is rare in every corpus, so it is oversampled.
    is_displaced = rng.random(stroke_count) < _MAX_DISPLACEMENT_PROBABILITY * rng.random()
    direction = np.where(rng.random(stroke_count) < 1 / 3, -1, 1)
    distance = np.exp(rng.uniform(0, 3.5, stroke_count))
    return np.argsort(sort_keys + is_displaced * direction * distance)


def _truncate_order(order: IntArray, ordered_symbols: IntArray, rng: Generator) -> IntArray:
    """Keep a random prefix of `order`, with triple weight on prefixes that end inside a symbol."""
    symbol_continues = (np.diff(ordered_symbols) == 0) & (ordered_symbols[1:] >= 0)
    weights = 1 + 2 * np.append(symbol_continues, False)
    return order[: rng.choice(len(order), p=weights / weights.sum()) + 1]


def _truncate_symbol(order: IntArray, ordered_symbols: IntArray, rng: Generator) -> IntArray:
    """Remove a random stroke and the rest of its symbol, unless it is the symbol's first."""
    position = rng.integers(len(order))
    symbol_positions = np.flatnonzero(ordered_symbols == ordered_symbols[position])
    if ordered_symbols[position] >= 0 and symbol_positions[0] < position:
        return np.delete(order, symbol_positions[symbol_positions >= position])
    return order
