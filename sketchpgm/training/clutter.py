"""Augmentation with the other ink of a real page: notes, specks, dashes, doodles and deletions.

A path is an array of complex numbers, x + iy. Lengths are in units of the sketch's scale.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray, ComplexArray
from sketchpgm.datasets.handwriting import phrases, sample_handwriting_style, write_text
from sketchpgm.geometry.points import Points
from sketchpgm.training.augmentation import OUTLIER_CLASS, LabeledPoints
from sketchpgm.training.outlier_synthesis import sample_cross_out, sample_figure, sample_scribble
from sketchpgm.training.splicing import insert_points, select_points

type Paths = list[ComplexArray]

# Probabilities for each sketch.
CROSS_OUT_PROBABILITY = 0.1
_SUBSTITUTION_PROBABILITY = 0.12
_DOODLE_PROBABILITY = 0.15
_NOTE_PROBABILITY = 0.15
_SPECK_PROBABILITY = 0.08
_DASH_PROBABILITY = 0.06
_BLANK_PAGE_PROBABILITY = 0.25  # that doodles or notes replace the sketch
_FOREIGN_SYMBOL_PROBABILITY = 0.8  # for each figure, if there are foreign symbols

_NOTE_POOL_SIZE = 2000
_PLACEMENT_ATTEMPTS = 6


def add_clutter(
    sketch: LabeledPoints,
    is_connector: BoolArray,
    text_class: int,
    rng: Generator,
    foreign_symbols: Sequence[Paths] = (),
    cross_out_probability: float = CROSS_OUT_PROBABILITY,
) -> LabeledPoints:
    """Add each kind of clutter with its own probability.

    Parameters
    ----------
    sketch : LabeledPoints
        Normalised points. They are not modified.
    is_connector : ndarray of shape (C,)
    text_class : int
        The class of the notes, which may be `OUTLIER_CLASS`.
    rng : Generator
    foreign_symbols : sequence of list of ndarray
        Drawn symbols that belong to no class. They replace most of the synthetic figures.
    cross_out_probability : float
        That one symbol of the sketch is crossed out.

    Returns
    -------
    LabeledPoints
        Objects keep their indices. Clutter other than notes has the label `OUTLIER_CLASS`, as has
        a symbol that was crossed out.
    """
    labels = sketch.object_labels
    is_drawn = np.bincount(sketch.point_owners + 1, minlength=len(labels) + 1)[1:] > 0
    symbols = np.flatnonzero(is_drawn & ~is_connector[labels] & (labels != text_class))
    if len(symbols) and (edit := rng.random()) < cross_out_probability + _SUBSTITUTION_PROBABILITY:
        symbol = int(rng.choice(symbols))
        if edit < cross_out_probability:
            sketch = _cross_out_symbol(sketch, symbol, rng)
        else:
            sketch = _substitute_symbol(sketch, symbol, foreign_symbols, rng)
    if rng.random() < _DOODLE_PROBABILITY:
        paths = (
            _choose_figure(foreign_symbols, rng) if rng.random() < 0.6 else [sample_scribble(rng)]
        )
        paths = _fit_paths(paths, 0, np.exp(rng.uniform(-0.2, 1.4)) * (1 + 1j))
        sketch = _insert_nearby(sketch, [paths], OUTLIER_CLASS, rng)
    if rng.random() < _NOTE_PROBABILITY:
        sketch = _insert_nearby(sketch, _sample_note(rng), text_class, rng)
    if rng.random() < _SPECK_PROBABILITY:
        sketch = _insert_objects(sketch, [_sample_specks(sketch.points, rng)], OUTLIER_CLASS, rng)
    if rng.random() < _DASH_PROBABILITY:
        sketch = _insert_objects(sketch, [_sample_dashes(sketch.points, rng)], OUTLIER_CLASS, rng)
    return sketch


def _cross_out_symbol(sketch: LabeledPoints, symbol: int, rng: Generator) -> LabeledPoints:
    is_member = sketch.point_owners == symbol
    paths = _fit_paths(sample_cross_out(rng), *_measure_symbol(sketch, is_member, 1.15))
    labels = sketch.object_labels.copy()
    labels[symbol] = OUTLIER_CLASS
    offsets = sketch.points.offsets
    stroke = int(offsets.searchsorted(np.flatnonzero(is_member)[-1], side="right"))
    stroke = stroke if rng.random() < 0.5 else int(rng.integers(stroke, len(offsets)))
    sketch = sketch._replace(object_labels=labels)
    return _insert_objects(sketch, [paths], OUTLIER_CLASS, rng, stroke)


def _choose_figure(foreign_symbols: Sequence[Paths], rng: Generator) -> Paths:
    if foreign_symbols and rng.random() < _FOREIGN_SYMBOL_PROBABILITY:
        return foreign_symbols[int(rng.integers(len(foreign_symbols)))]
    return sample_figure(rng)


def _substitute_symbol(
    sketch: LabeledPoints, symbol: int, foreign_symbols: Sequence[Paths], rng: Generator
) -> LabeledPoints:
    """Replace a symbol with a foreign figure, so that context alone does not identify a class."""
    is_member = sketch.point_owners == symbol
    paths = _fit_paths(
        _choose_figure(foreign_symbols, rng), *_measure_symbol(sketch, is_member, 1.0)
    )
    if is_member.all():
        return _insert_objects(_remove_ink(sketch), [paths], OUTLIER_CLASS, rng)
    sketch = select_points(sketch, ~is_member)
    stroke = int(sketch.points.offsets.searchsorted(is_member.argmax()))
    return _insert_objects(sketch, [paths], OUTLIER_CLASS, rng, stroke)


def _measure_symbol(
    sketch: LabeledPoints, is_member: BoolArray, gain: float
) -> tuple[complex, complex]:
    """Return the centre and the size of the members' bounding box, which is never thin."""
    xy = sketch.points.xy[is_member]
    low, size = xy.min(axis=0), np.ptp(xy, axis=0)
    return complex(*(low + size / 2)), gain * complex(*np.maximum(size, 0.6 * size.max() + 0.05))


def _fit_paths(paths: Paths, center: complex, size: complex) -> Paths:
    """Stretch `paths` to fill a box."""
    z = np.concatenate(paths)
    width, height = np.ptp(z.real) + 1e-3, np.ptp(z.imag) + 1e-3
    origin = complex(z.real.min() + width / 2, z.imag.min() + height / 2)
    shifted = (path - origin for path in paths)
    return [center + p.real * size.real / width + 1j * p.imag * size.imag / height for p in shifted]


def _sample_note(rng: Generator) -> list[Paths]:
    """Return one or more lines of handwriting."""
    height = np.exp(rng.normal(-0.8, 0.45))
    line_count, spacing = min(rng.geometric(0.55), 4), rng.uniform(1.5, 2.6)
    return [
        [height * (path + 1j * spacing * line) for path in _write_line(int(seed))]
        for line, seed in enumerate(rng.integers(_NOTE_POOL_SIZE, size=line_count))
    ]


@cache
def _write_line(seed: int) -> Paths:
    rng = np.random.default_rng(seed)
    kind = rng.random()
    if kind < 0.55:
        text = phrases.sample_words(int(rng.integers(1, 3)), rng)
    elif kind < 0.8:
        text = phrases.sample_expression(rng, is_condition=kind < 0.65)
    else:
        text = phrases.sample_value(str(rng.choice(list("ΩFHVA"))), rng)
    return [stroke.points for stroke in write_text(text, sample_handwriting_style(rng), rng)]


def _sample_specks(points: Points, rng: Generator) -> Paths:
    """Return accidental taps of the pen, among the ink or beside it."""
    count = int(np.exp(rng.uniform(0, 3.7)))
    center = complex(*points.xy[rng.integers(len(points.xy))]) + complex(*rng.normal(0, 3, 2))
    origins = center + rng.normal(0, rng.uniform(0.7, 4), (count, 2)) @ [1, 1j]
    steps = rng.normal(0, rng.uniform(0.003, 0.025), (count, 4, 2)) @ [1, 1j]
    paths = origins[:, None] + np.cumsum(steps, axis=1)
    return [path[:size] for path, size in zip(paths, rng.integers(1, 5, count), strict=True)]


def _sample_dashes(points: Points, rng: Generator) -> Paths:
    """Return a part of a dashed frame, around all of the ink or around some of it."""
    xy = points.xy[: rng.integers(len(points.xy)) + 1] if rng.random() < 0.4 else points.xy
    margin = rng.uniform(0.3, 1.5)
    (left, top), (right, bottom) = xy.min(axis=0) - margin, xy.max(axis=0) + margin
    corners = np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])
    corners = np.roll(corners, rng.integers(4))[:: rng.choice([-1, 1])]
    distances = np.append(0, np.cumsum(np.abs(np.diff(corners))))
    length = np.exp(rng.uniform(-2.8, -0.9))
    period = length * rng.uniform(1.5, 3.5)
    starts = np.arange(rng.uniform(0, distances[1]), distances[-1], period)[: rng.integers(6, 40)]
    lengths = length * rng.uniform(0.7, 1.2, (len(starts), 1))
    paths = np.interp(starts[:, None] + lengths * np.linspace(0, 1, 4), distances, corners)
    offsets = rng.normal(0, rng.uniform(0, 0.2) * length, (2, len(starts), 1, 2)) @ [1, 1j]
    return list(paths + offsets[0] + offsets[1] * np.linspace(-1, 1, 4) * rng.random())


def _insert_nearby(
    sketch: LabeledPoints, objects: list[Paths], label: int, rng: Generator
) -> LabeledPoints:
    """Move `objects` to a location that is clear of ink if possible, or onto a blank page."""
    if rng.random() < _BLANK_PAGE_PROBABILITY:
        return _insert_objects(_remove_ink(sketch), objects, label, rng)
    xy = sketch.points.xy
    z = np.concatenate([path for paths in objects for path in paths])
    low, high = np.array([[z.real.min(), z.imag.min()], [z.real.max(), z.imag.max()]])
    for attempt in range(_PLACEMENT_ATTEMPTS):
        shift = xy[rng.integers(len(xy))] + rng.normal(0, 1.5 + attempt, 2) - (low + high) / 2
        if not ((xy > low + shift - 0.3) & (xy < high + shift + 0.3)).all(axis=1).any():
            break
    moved = [[path + complex(*shift) for path in paths] for paths in objects]
    return _insert_objects(sketch, moved, label, rng)


def _remove_ink(sketch: LabeledPoints) -> LabeledPoints:
    (xy, t, offsets), owners, labels = sketch
    return LabeledPoints(Points(xy[:0], t[:0], offsets[:1]), owners[:0], labels)


def _insert_objects(
    sketch: LabeledPoints,
    objects: list[Paths],
    label: int,
    rng: Generator,
    stroke: int | None = None,
) -> LabeledPoints:
    """Insert `objects` before the given stroke; by default at the end, or between two objects."""
    (_, t, offsets), owners, labels = sketch
    if stroke is None:
        boundaries = np.flatnonzero(np.diff(owners, prepend=-2, append=-3)[offsets])
        stroke = int(rng.choice(boundaries) if rng.random() < 0.6 else boundaries[-1])
    paths = [path for paths in objects for path in paths]
    z, sizes = np.concatenate(paths), np.array([len(path) for path in paths])
    path_owners = np.repeat(np.arange(len(objects)), [len(paths) for paths in objects])
    intervals = rng.uniform(5, 30) * rng.uniform(0.7, 1.3, len(z))
    path_starts = np.cumsum(sizes) - sizes
    intervals[path_starts] = np.exp(rng.normal(rng.uniform(4.8, 6.5), 0.5, len(paths)))
    intervals[0] = rng.uniform(300, 2500)
    start, elapsed_time = offsets[stroke], np.cumsum(intervals)
    start_time = t[max(start - 1, 0)] if len(t) else rng.choice([0, np.nan])
    xy = np.column_stack([z.real, z.imag])
    points = Points(xy, start_time + elapsed_time, np.append(path_starts, len(z)))
    new_owners = np.repeat(len(labels) + path_owners, sizes)
    sketch = sketch._replace(object_labels=np.append(labels, [label] * len(objects)))
    return insert_points(sketch, start, points, new_owners, elapsed_time[-1])
