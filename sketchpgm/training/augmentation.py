"""Label-preserving augmentation that simulates other writers and devices."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray, expand_ranges
from sketchpgm.geometry.points import Points, normalize_points
from sketchpgm.geometry.segmentation import segment_points
from sketchpgm.training.stroke_order import (
    delay_stroke_ends,
    insert_overtraces,
    sample_stroke_order,
)

# Probabilities for each sketch.
_SINGLE_SYMBOL_PROBABILITY = 0.2
_ARBITRARY_ANGLE_PROBABILITY = 0.1  # given that the sketch is rotated
_TIMESTAMP_DROPOUT_PROBABILITY = 0.35
_UPRIGHT_TEXT_PROBABILITY = 0.6

# Upper bounds of a sketch's random rate, for each corner or stroke.
_MAX_SPLIT_PROBABILITY = 0.6
_MAX_JOIN_PROBABILITY = 0.6
_MAX_REVERSAL_PROBABILITY = 0.3

# Standard deviations of the transforms of the whole sketch, and then of each stroke.
_ROTATION_STD = 0.06
_SHEAR_STD = 0.1
_LOG_STRETCH_STD = 0.15
_WARP_AMPLITUDE_STD = 0.03
_STROKE_LINEAR_STD = 0.04
_STROKE_TRANSLATION_STD = 0.02

OUTLIER_CLASS = -1
"""The label of an object that belongs to no class."""


class LabeledPoints(NamedTuple):
    """A labelled sketch with K objects, as arrays. No stroke is empty."""

    points: Points
    point_owners: IntArray
    """(P,) each point's object, or -1."""
    object_labels: IntArray
    """(K,) each object's class, or `OUTLIER_CLASS`."""


@dataclass(frozen=True)
class Augmenter:
    """Applies random transforms to the geometry, order and timing of a sketch."""

    rotation_probability: float
    """The probability of a large rotation, usually by a multiple of 90 degrees."""
    mirror_probability: float
    is_connector: BoolArray
    """(C,) whether each class is a connector."""
    text_class: int = OUTLIER_CLASS
    """The class of handwriting, which stays upright and unmirrored more often than symbols do."""

    def augment_sketch(
        self, sketch: LabeledPoints, rng: Generator
    ) -> tuple[LabeledPoints, BoolArray]:
        """Sample a variant of a sketch.

        Parameters
        ----------
        sketch : LabeledPoints
            Not modified.
        rng : Generator

        Returns
        -------
        augmented : LabeledPoints
            Objects keep their indices, even if all their points are omitted.
        is_unfinished : ndarray of shape (K,)
            Whether each object is a symbol with omitted strokes.
        """
        points, owners, labels = sketch
        single_symbol = rng.random() < _SINGLE_SYMBOL_PROBABILITY
        points = _split_strokes(points, owners, 0.7 if single_symbol else 0.15, rng)
        starts, stops = points.offsets[:-1], points.offsets[1:]
        stroke_owners = owners[(starts + stops) // 2]
        is_symbol = np.append(~self.is_connector[labels], False)
        stroke_symbols = np.where(is_symbol[stroke_owners], stroke_owners, -1)
        order = sample_stroke_order(stroke_symbols, single_symbol, rng)
        omitted_symbols = np.delete(stroke_symbols, order)
        is_unfinished = np.bincount(omitted_symbols + 1, minlength=len(labels) + 1)[1:] > 0

        spans = delay_stroke_ends(order, starts[order], stops[order], stroke_symbols >= 0, rng)
        order, starts, stops = insert_overtraces(*spans, rng)
        point_indices, offsets = _resample_strokes(starts, stops, rng)
        owners = owners[point_indices]
        timestamps = _sample_timestamps(points, order, point_indices, offsets, rng)
        xy = _deform_strokes(points.xy[point_indices], offsets, rng)
        has_text = bool((labels[owners[owners >= 0]] == self.text_class).any())
        xy = self._transform_page(xy, has_text and rng.random() < _UPRIGHT_TEXT_PROBABILITY, rng)
        augmented = normalize_points(_join_strokes(Points(xy, timestamps, offsets), owners, rng))
        return LabeledPoints(augmented, owners, labels), is_unfinished

    def _transform_page(self, xy: FloatArray, is_upright: bool, rng: Generator) -> FloatArray:
        """Apply a random shear and stretch and, unless `is_upright`, reflection and rotation."""
        angle = rng.normal(0, _ROTATION_STD)
        if not is_upright and rng.random() < self.rotation_probability:
            is_arbitrary = rng.random() < _ARBITRARY_ANGLE_PROBABILITY
            angle += np.pi / 2 * (rng.uniform(0, 4) if is_arbitrary else rng.integers(4))
        stretch = np.exp(rng.normal(0, _LOG_STRETCH_STD))
        if not is_upright and rng.random() < self.mirror_probability:
            stretch = -stretch
        deformation = np.array([[stretch, 0], [rng.normal(0, _SHEAR_STD), 1]])
        cos, sin = np.cos(angle), np.sin(angle)
        return xy @ (deformation @ np.array([[cos, sin], [-sin, cos]]))


def _split_strokes(
    points: Points, owners: IntArray, object_split_probability: float, rng: Generator
) -> Points:
    """Split strokes at random corners and, with the given probability, at all object boundaries."""
    starts_stroke = np.zeros(len(owners) + 1, np.bool_)
    starts_stroke[points.offsets] = True
    if rng.random() < 0.4:
        corners = segment_points(points, 0.15).first
        is_split = rng.random(len(corners)) < _MAX_SPLIT_PROBABILITY * rng.random()
        starts_stroke[corners[is_split]] = True
    if rng.random() < object_split_probability:
        starts_stroke[1:-1] |= owners[1:] != owners[:-1]
    return points._replace(offsets=np.flatnonzero(starts_stroke))


def _join_strokes(points: Points, owners: IntArray, rng: Generator) -> Points:
    """Join random consecutive strokes of an object where one starts near the other's end."""
    inner_offsets = points.offsets[1:-1]
    gaps = np.hypot(*(points.xy[inner_offsets] - points.xy[inner_offsets - 1]).T)
    is_joined = (gaps < 0.2) & (owners[inner_offsets] == owners[inner_offsets - 1])
    is_joined &= rng.random(len(inner_offsets)) < _MAX_JOIN_PROBABILITY * rng.uniform(-1, 1)
    return points._replace(offsets=np.delete(points.offsets, np.flatnonzero(is_joined) + 1))


def _resample_strokes(
    starts: IntArray, stops: IntArray, rng: Generator
) -> tuple[IntArray, IntArray]:
    """Randomly decimate and reverse strokes. Return the point indices and the stroke offsets."""
    sizes = stops - starts
    stride = 1 + int(rng.random() < 0.3) + int(rng.random() < 0.05)
    sample_counts = (sizes + stride - 2) // stride + 1
    stroke, sample_index = expand_ranges(np.zeros_like(sample_counts), sample_counts)
    position = np.minimum(sample_index * stride, sizes[stroke] - 1)
    is_reversed = rng.random(len(sizes)) < _MAX_REVERSAL_PROBABILITY * rng.random()
    point_indices = np.where(
        is_reversed[stroke], stops[stroke] - 1 - position, starts[stroke] + position
    )
    return point_indices, np.append(0, np.cumsum(sample_counts))


def _deform_strokes(xy: FloatArray, offsets: IntArray, rng: Generator) -> FloatArray:
    """Apply a sinusoidal warp to the page, and then a small affine transform to each stroke."""
    starts, sizes = offsets[:-1], np.diff(offsets)
    xy32 = xy.astype(np.float32)
    frequencies = rng.normal(0, 1.5, (2, 4)).astype(np.float32)
    phases = rng.uniform(0, 7, 4).astype(np.float32)
    amplitudes = rng.normal(0, _WARP_AMPLITUDE_STD, (4, 2))
    warped = xy32 + np.sin(xy32 @ frequencies + phases) @ amplitudes
    centroids = np.add.reduceat(warped, starts) / sizes[:, None]
    centered = warped - np.repeat(centroids, sizes, axis=0)
    # Dividing by the radius bounds the displacement of a long stroke's endpoints.
    radius = np.maximum(np.maximum.reduceat(np.abs(centered), starts).max(axis=1), 0.7)
    affine = rng.normal(0, _STROKE_LINEAR_STD, (len(sizes), 3, 2)) / radius[:, None, None]
    affine[:, 2] = rng.normal(0, _STROKE_TRANSLATION_STD, (len(sizes), 2))
    affine = np.repeat(affine, sizes, axis=0)
    return warped + centered[:, :1] * affine[:, 0] + centered[:, 1:] * affine[:, 1] + affine[:, 2]


def _sample_timestamps(
    points: Points, order: IntArray, point_indices: IntArray, offsets: IntArray, rng: Generator
) -> FloatArray:
    """Assign timestamps to reordered strokes, or NaN to simulate a device without them.

    Each stroke keeps its speed and its preceding pause, up to random factors.
    """
    if rng.random() < _TIMESTAMP_DROPOUT_PROBABILITY:
        return np.full(len(point_indices), np.nan)
    sizes = np.diff(offsets)
    pen_down, pen_up = points.t[points.offsets[:-1]], points.t[points.offsets[1:] - 1]
    pause = np.append(1000, pen_down[1:] - pen_up[:-1])[order]
    # A stroke that `_split_strokes` created has no preceding pause, so it gets a typical one.
    pause = np.where(pause < 40, 300, pause) * np.exp(rng.normal(0, 0.3, len(order)))
    duration = (pen_up - pen_down)[order]
    start_time = np.nancumsum(pause + duration) - duration
    t = points.t[point_indices]
    elapsed_time = np.abs(t - np.repeat(t[offsets[:-1]], sizes))
    return (np.repeat(start_time, sizes) + elapsed_time) * np.exp(rng.normal(0, 0.25))
