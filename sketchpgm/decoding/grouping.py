"""Conversions between objects, which consist of pen points, and groups of primitives.

Array shapes use P for points, T for primitives, K for objects and C for classes.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np

from sketchpgm._utils.arrays import BoolArray, IntArray
from sketchpgm.geometry.points import compute_point_lengths
from sketchpgm.geometry.segmentation import Primitives, split_primitives
from sketchpgm.ink import InkObject, Part
from sketchpgm.ink.parts import compute_point_owners, is_interspersed


class Grouping(NamedTuple):
    """A segmentation G and a classification L of T primitives (the paper's section 2.1).

    Attributes
    ----------
    group : ndarray of shape (T,)
        The object index of each primitive, or -1 if it is unlabelled.
    label : ndarray of shape (K,)
        The class index of each object. Every object has at least one primitive.
    """

    group: IntArray
    label: IntArray

    @property
    def primitive_labels(self) -> IntArray:
        """The class index of each primitive, or -1; shape (T,)."""
        return np.append(self.label, -1)[self.group]

    def drop_unlabelled(self) -> Self:
        """Return the grouping of the labelled primitives alone."""
        return self._replace(group=self.group[self.group >= 0])


def build_true_grouping(
    objects: Sequence[InkObject],
    primitives: Primitives,
    classes: Sequence[str],
    connectors: Collection[str],
) -> Grouping:
    """Assign each primitive to the labelled object that contains most of its arc length.

    Parameters
    ----------
    objects : sequence of InkObject
        The labelled objects of a sketch.
    primitives : Primitives
        The segmentation of the same sketch.
    classes : sequence of str
        The class names, which must include every label in `objects`.
    connectors : collection of str
        The classes to which `split_connectors` applies.

    Returns
    -------
    Grouping
        The ground truth, with objects numbered in drawing order.
    """
    point_owners = compute_point_owners(objects, primitives.points.offsets)
    primitive_owners = compute_primitive_owners(point_owners, primitives)
    labels = np.array([classes.index(obj.label) for obj in objects], np.int64)
    is_connector = np.array([name in connectors for name in classes])
    return split_connectors(Grouping(primitive_owners, labels), primitives, is_connector)


def compute_primitive_owners(point_owners: IntArray, primitives: Primitives) -> IntArray:
    """Find the object that contains most of each primitive's arc length.

    Parameters
    ----------
    point_owners : ndarray of shape (P,)
        The object index of each point, or -1.
    primitives : Primitives
        A segmentation of those points.

    Returns
    -------
    ndarray of shape (T,)
        The object index of each primitive, or -1.
    """
    if not len(primitives):
        return np.empty(0, np.int64)
    # A run is consecutive points with the same primitive and owner.
    starts_run = np.ones(len(point_owners), np.bool_)
    starts_run[1:] = point_owners[1:] != point_owners[:-1]
    starts_run[primitives.first] = True
    run_starts = starts_run.nonzero()[0]
    run_owners = point_owners[run_starts]
    if len(run_starts) == len(primitives):
        return run_owners
    run_lengths = np.add.reduceat(compute_point_lengths(primitives.points), run_starts)
    run_primitives = primitives.first.searchsorted(run_starts, side="right") - 1
    # Each (primitive, owner) pair is encoded as one integer.
    radix = run_owners.max() + 2
    keys, key_indices = np.unique(run_primitives * radix + run_owners + 1, return_inverse=True)
    sorted_keys = keys[np.lexsort((np.bincount(key_indices, run_lengths), keys // radix))]
    is_longest = np.append(np.diff(sorted_keys // radix) > 0, True)
    return sorted_keys[is_longest] % radix - 1


def split_at_corrections(
    corrections: Sequence[InkObject], primitives: Primitives
) -> tuple[Primitives, IntArray]:
    """Split primitives at the boundaries of corrections, so that each covers whole primitives.

    Parameters
    ----------
    corrections : sequence of InkObject
        Where two overlap, the later one takes precedence.
    primitives : Primitives
        The segmentation to refine.

    Returns
    -------
    primitives : Primitives
        The refined segmentation, with T primitives.
    correction_indices : ndarray of shape (T,)
        The index of the correction that covers each primitive, or -1.
    """
    point_owners = compute_point_owners(corrections, primitives.points.offsets)
    primitives = split_primitives(primitives, np.flatnonzero(np.diff(point_owners)) + 1)
    return primitives, point_owners[primitives.first]


def split_connectors(
    grouping: Grouping, primitives: Primitives, is_connector: BoolArray
) -> Grouping:
    """Make each contiguous run of connector primitives within a stroke a separate object.

    Corpora label a whole net as one connector, which would otherwise count as interspersed.

    Parameters
    ----------
    grouping : Grouping
        A grouping of `primitives`.
    primitives : Primitives
        The segmentation of the sketch.
    is_connector : ndarray of shape (C,)
        Whether each class is a connector.

    Returns
    -------
    Grouping
        The new grouping, with objects numbered in order of their first primitives.
    """
    labels = grouping.primitive_labels
    stroke, frames = primitives.stroke, np.arange(len(labels))
    starts_run = np.ones(len(labels), np.bool_)
    starts_run[1:] = (labels[1:] != labels[:-1]) | (stroke[1:] != stroke[:-1])
    group_starts = np.full(len(grouping.label) + 1, len(labels))
    np.minimum.at(group_starts, grouping.group, frames)
    first_frames = np.where(
        is_connector[labels],
        np.maximum.accumulate(frames * starts_run),
        group_starts[grouping.group],
    )
    starts_object = (first_frames == frames) & (labels >= 0)
    group = np.where(labels >= 0, starts_object.cumsum()[first_frames] - 1, -1)
    return Grouping(group, labels[starts_object])


def build_ink_objects(
    grouping: Grouping, primitives: Primitives, classes: Sequence[str]
) -> list[InkObject]:
    """Convert a grouping of primitives to objects that refer to strokes and points.

    Parameters
    ----------
    grouping : Grouping
        A grouping with no unlabelled primitive.
    primitives : Primitives
        The segmentation of the sketch.
    classes : sequence of str
        The class names.

    Returns
    -------
    list of InkObject
        Object k corresponds to group k.
    """
    group, stroke = grouping.group, primitives.stroke
    starts_part = np.ones(len(group), np.bool_)
    starts_part[1:] = (group[1:] != group[:-1]) | (stroke[1:] != stroke[:-1])
    first_primitives = np.flatnonzero(starts_part)
    point_bounds = np.append(primitives.first[first_primitives], len(primitives.points.xy))
    stroke_offsets = primitives.points.offsets[stroke[first_primitives]]
    spans = zip(
        stroke[first_primitives].tolist(),
        (point_bounds[:-1] - stroke_offsets).tolist(),
        (point_bounds[1:] - stroke_offsets).tolist(),
        strict=True,
    )
    parts: list[list[Part]] = [[] for _ in grouping.label]
    for object_index, span in zip(group[first_primitives].tolist(), spans, strict=True):
        parts[object_index].append(Part._make(span))
    offsets = primitives.points.offsets.tolist()
    return [
        InkObject(classes[label], tuple(parts[k]), interspersed=is_interspersed(parts[k], offsets))
        for k, label in enumerate(grouping.label.tolist())
    ]
