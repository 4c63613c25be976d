"""Incremental recognition: each new stroke is recognised together with its neighbours."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, compress, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.garbage_collection import SerializedStack, pause_collection
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram import complete_result
from sketchpgm.diagram.corrections import apply_corrections
from sketchpgm.errors import InkError
from sketchpgm.geometry.points import compute_sketch_scale
from sketchpgm.ink import InkObject, Part, Sketch, Stroke, validate
from sketchpgm.ink.parts import compute_stroke_offsets, is_interspersed
from sketchpgm.io.arrays import convert_to_stroke
from sketchpgm.model.base import Model
from sketchpgm.model.classes import resolve_correction_label
from sketchpgm.model.ignored_ink import recognize_corrected_sketch

if TYPE_CHECKING:
    from sketchpgm.diagram.incremental import IncrementalDiagram


class _NeighborhoodSize(NamedTuple):
    """The strokes near a change: a radius in drawing order, and a count of the nearest in space."""

    temporal_radius: int
    spatial_count: int


_UPDATE_NEIGHBORHOOD = _NeighborhoodSize(8, 12)
"""The strokes whose objects may be replaced."""
_CONTEXT_NEIGHBORHOOD = _NeighborhoodSize(18, 28)
"""The strokes that are passed to the model, so that the updated ones have context."""

_WARM_UP_STROKE = [(index, index % 2 * 2) for index in range(8)]


class _UndoRecord(NamedTuple):
    """The counts before one operation, the strokes that it updated, and their old objects."""

    stroke_count: int
    correction_count: int
    updated_strokes: set[int]
    old_objects: list[InkObject]


class Stream:
    """Recognises a sketch while it is being drawn. Create one with `Recognizer.stream`.

    Parameters
    ----------
    model : Model
        A trained model.
    engine : str
        The inference engine.
    diagram : DiagramConfig, optional
        The roles of the classes. With them, each result has connections, text and problems.
    """

    def __init__(self, model: Model, engine: str, diagram: DiagramConfig | None = None) -> None:
        self._model, self._engine, self._diagram = model, engine, diagram
        is_forbidden = np.isnan(model.interruption_probabilities)
        self._forbidden_interrupters = {
            label: set(compress(model.classes, row))
            for label, row in zip(model.classes, is_forbidden, strict=True)
        }
        self._structure: IncrementalDiagram | None = None
        # Load the compiled kernels now, so that the first stroke is not delayed.
        self.reset([_WARM_UP_STROKE])
        self.reset()

    @property
    def result(self) -> Sketch:
        """The strokes so far, with their current objects."""
        return replace(self._result, strokes=[*self._strokes], objects=[*self._result.objects])

    def reset(
        self, strokes: Iterable[Stroke | ArrayLike] = (), corrections: Iterable[InkObject] = ()
    ) -> Sketch:
        """Replace the whole state, and clear the undo history.

        Parameters
        ----------
        strokes : iterable of Stroke or array-like
            The initial strokes, each as for `add`.
        corrections : iterable of InkObject
            The initial corrections.

        Returns
        -------
        Sketch
            The new `result`.

        Raises
        ------
        InkError
            If a stroke or a correction is invalid.
        """
        new_strokes = validate(Sketch(list(map(convert_to_stroke, strokes)))).strokes
        self._corrections = [self._resolve_correction(obj, new_strokes) for obj in corrections]
        self._strokes = new_strokes
        self._stroke_offsets: list[int] = compute_stroke_offsets(new_strokes).tolist()
        self._bounding_boxes = np.array(list(map(_compute_stroke_box, new_strokes))).reshape(-1, 4)
        self._undo_stack = SerializedStack[_UndoRecord]()
        self._objects_by_first_stroke: list[list[InkObject]] = [[] for _ in new_strokes]
        self._objects_by_stroke: list[list[InkObject]] = [[] for _ in new_strokes]
        self._replace_objects([], self._recognize_window(list(range(len(new_strokes)))))
        if self._diagram is not None:
            # Imported here, so that a model with no diagram does not load the text reader.
            from sketchpgm.diagram.incremental import IncrementalDiagram

            self._structure = IncrementalDiagram(self._diagram)
        return self._refresh_result()

    @pause_collection()
    def add(self, stroke: Stroke | ArrayLike) -> Sketch:
        """Append a stroke, and update the objects near it.

        Parameters
        ----------
        stroke : Stroke or array-like of shape (N, 2) or (N, 3)
            An array has the columns x, y and optionally t.

        Returns
        -------
        Sketch
            The new `result`, in which unfinished objects are `open`.

        Raises
        ------
        InkError
            If the stroke is invalid. The state is then unchanged.
        """
        index = len(self._strokes)
        with add_error_context(f"stroke {index}"):
            stroke = convert_to_stroke(stroke)
            validate(Sketch([stroke]))
        self._strokes.append(stroke)
        self._stroke_offsets.append(self._stroke_offsets[-1] + len(stroke))
        self._objects_by_first_stroke.append([])
        self._objects_by_stroke.append([])
        self._bounding_boxes = np.vstack([self._bounding_boxes, _compute_stroke_box(stroke)])
        return self._update_objects([index], index, len(self._corrections))

    def correct(self, correction: InkObject) -> Sketch:
        """Constrain the label of some ink, and update the objects near it.

        Parameters
        ----------
        correction : InkObject
            The ink and its label. It takes precedence over earlier corrections that it overlaps.

        Returns
        -------
        Sketch
            The new `result`.

        Raises
        ------
        InkError
            If the label is not a class or a part is out of range. The state is then unchanged.
        """
        correction = self._resolve_correction(correction, self._strokes)
        self._corrections.append(correction)
        changed_strokes = sorted(_collect_stroke_indices([correction]))
        return self._update_objects(changed_strokes, len(self._strokes), len(self._corrections) - 1)

    def undo(self) -> Sketch:
        """Revert the last `add` or `correct` and return `result`. Raise `InkError` if none."""
        if not self._undo_stack:
            raise InkError("there is nothing to undo")
        stroke_count, correction_count, updated, old_objects = self._undo_stack.pop_item()
        self._replace_objects(updated, old_objects)
        self._truncate_input(stroke_count, correction_count)
        return self._refresh_result(is_undo=True)

    def finish(self) -> Sketch:
        """Return what `Recognizer.predict` gives for the whole sketch. The state is unchanged."""
        sketch = Sketch(list(self._strokes))
        result = recognize_corrected_sketch(self._model, sketch, self._engine, self._corrections)
        return complete_result(sketch, result.objects, self._diagram, self._corrections)

    def _resolve_correction(self, correction: InkObject, strokes: list[Stroke]) -> InkObject:
        """Validate `correction` against `strokes`, and return it with its class's spelling."""
        validate(Sketch(strokes, [correction]))
        label = resolve_correction_label(correction.label, self._model.classes)
        parts = tuple(map(Part._make, correction.parts))
        return InkObject(label, parts, text=correction.text, metadata=correction.metadata)

    def _update_objects(
        self, changed_strokes: list[int], stroke_count: int, correction_count: int
    ) -> Sketch:
        """Recognise the context of `changed_strokes`, and replace the objects nearest to them.

        The counts are those before this operation, to which an error returns the stream.
        """
        stroke_groups = [_collect_stroke_indices([obj]) for obj in self._corrections]
        context = self._find_nearby_strokes(changed_strokes, _CONTEXT_NEIGHBORHOOD)
        window = sorted(self._expand_to_whole_objects(context, stroke_groups))
        try:
            new_objects = self._recognize_window(window)
            while interrupters := self._find_forbidden_interrupters(new_objects, set(window)):
                window = sorted(
                    self._expand_to_whole_objects({*window, *interrupters}, stroke_groups)
                )
                new_objects = self._recognize_window(window)
        except BaseException:
            self._truncate_input(stroke_count, correction_count)
            raise
        stroke_groups += [_collect_stroke_indices([obj]) for obj in new_objects]
        if len(window) == len(self._strokes):
            nearest = set(window)
        else:
            nearest = self._find_nearby_strokes(changed_strokes, _UPDATE_NEIGHBORHOOD)
        updated = self._expand_to_whole_objects(nearest, stroke_groups)
        old_objects = [obj for index in updated for obj in self._objects_by_first_stroke[index]]
        self._undo_stack.push_item(
            _UndoRecord(stroke_count, correction_count, updated, old_objects)
        )
        self._replace_objects(updated, [o for o in new_objects if o.parts[0].stroke in updated])
        try:
            return self._refresh_result()
        except BaseException:
            self.undo()
            raise

    def _truncate_input(self, stroke_count: int, correction_count: int) -> None:
        del self._strokes[stroke_count:], self._stroke_offsets[stroke_count + 1 :]
        del self._objects_by_first_stroke[stroke_count:], self._objects_by_stroke[stroke_count:]
        del self._corrections[correction_count:]
        self._bounding_boxes = self._bounding_boxes[:stroke_count]

    def _refresh_result(self, is_undo: bool = False) -> Sketch:
        """Collect the current objects, bring their structure up to date, and return `result`."""
        objects = list(chain.from_iterable(self._objects_by_first_stroke))
        self._result = Sketch(self._strokes, objects)
        if (structure := self._structure) is not None:
            self._result.objects = apply_corrections(objects, self._corrections)
            update_structure = structure.revert_update if is_undo else structure.apply_update
            self._result = update_structure(self._result)
        return self.result

    def _find_forbidden_interrupters(self, objects: list[InkObject], window: set[int]) -> set[int]:
        """Return, for each symbol, a stroke outside `window` that no pair lets interrupt it."""
        interrupters: set[int] = set()
        for obj in objects:
            if forbidden := self._forbidden_interrupters.get(obj.label):
                indices = (
                    index
                    for index in range(obj.parts[0].stroke, obj.parts[-1].stroke)
                    if index not in window
                    and any(other.label in forbidden for other in self._objects_by_stroke[index])
                )
                interrupters.update(islice(indices, 1))
        return interrupters

    def _find_nearby_strokes(self, stroke_indices: list[int], size: _NeighborhoodSize) -> set[int]:
        """Return the strokes near any of `stroke_indices`, in drawing order or in space."""
        boxes, stroke_count = self._bounding_boxes, len(self._bounding_boxes)
        radius, count = size.temporal_radius, size.spatial_count
        nearby: set[int] = set()
        for i in stroke_indices:
            gaps = np.maximum(boxes[:, :2] - boxes[i, 2:], boxes[i, :2] - boxes[:, 2:]).clip(0)
            distances = np.hypot(gaps[:, 0], gaps[:, 1])
            nearby.update(distances.argpartition(min(count, stroke_count) - 1)[:count].tolist())
            nearby.update(range(max(i - radius, 0), min(i + radius + 1, stroke_count)))
        return nearby

    def _expand_to_whole_objects(
        self, stroke_indices: set[int], stroke_groups: list[set[int]]
    ) -> set[int]:
        """Add strokes until no current object and none of `stroke_groups` is partly included."""
        closure: set[int] = set()
        frontier = stroke_indices
        while frontier:
            closure |= frontier
            linked = _collect_stroke_indices(
                obj for index in frontier for obj in self._objects_by_stroke[index]
            )
            linked.update(*(group for group in stroke_groups if group & frontier))
            frontier = linked - closure
        return closure

    def _recognize_window(self, window: list[int]) -> list[InkObject]:
        """Recognise the strokes with the sorted indices `window`, at the whole sketch's scale."""
        local_indices = {stroke_index: i for i, stroke_index in enumerate(window)}
        corrections = [
            replace(
                obj,
                parts=tuple(Part(local_indices[i], start, stop) for i, start, stop in obj.parts),
            )
            for obj in self._corrections
            if _collect_stroke_indices([obj]) <= local_indices.keys()
        ]
        box_sizes = self._bounding_boxes[:, 2:] - self._bounding_boxes[:, :2]
        result = recognize_corrected_sketch(
            self._model,
            Sketch([self._strokes[index] for index in window]),
            self._engine,
            finished=False,
            corrections=corrections,
            scale=compute_sketch_scale(np.hypot(box_sizes[:, 0], box_sizes[:, 1])) or None,
        )
        for obj in result.objects:
            obj.parts = tuple(Part(window[i], start, stop) for i, start, stop in obj.parts)
            # Strokes outside the window may lie between the object's parts.
            obj.interspersed = is_interspersed(obj.parts, self._stroke_offsets)
        return result.objects

    def _replace_objects(self, stroke_indices: Iterable[int], new_objects: list[InkObject]) -> None:
        """Replace all the objects in `stroke_indices`, none of which extends beyond them."""
        for index in stroke_indices:
            self._objects_by_first_stroke[index], self._objects_by_stroke[index] = [], []
        for obj in new_objects:
            self._objects_by_first_stroke[obj.parts[0].stroke].append(obj)
            for index in _collect_stroke_indices([obj]):
                self._objects_by_stroke[index].append(obj)


def _compute_stroke_box(stroke: Stroke) -> list[float]:
    """Return [min x, min y, max x, max y], or NaNs for an empty stroke."""
    x, y = stroke.x, stroke.y
    return [x.min(), y.min(), x.max(), y.max()] if len(stroke) else [np.nan] * 4


def _collect_stroke_indices(objects: Iterable[InkObject]) -> set[int]:
    return {part.stroke for obj in objects for part in obj.parts}
