"""The messages between Python and the browser. After the initial state, only diffs are sent."""

from collections import deque
from itertools import count, takewhile
from typing import Any, Literal, NamedTuple

import numpy as np

from sketchpgm._utils.text import truncate_text
from sketchpgm.ink import InkObject, Part, Sketch, Stroke
from sketchpgm.viz.palette import assign_sketch_colours, class_colours, darken_colour

type Message = dict[str, Any]
"""A JSON object."""

DEFAULT_PAUSE_MS = 500.0
"""Pen-up time before a stroke whose predecessor was not drawn in the same view."""

_MIN_ALTERNATIVE_PROBABILITY = 0.005
_MAX_TRACKED_REVISIONS = 100


class ClassTraits(NamedTuple):
    """What the browser needs to know about a class, besides its colour."""

    is_connector: bool
    is_editable: bool
    is_text: bool
    has_polarity: bool


class _DisplayedObject(NamedTuple):
    """The fields of an object that the browser renders. It is resent only if one changes."""

    label: str
    parts: tuple[Part, ...]
    state: Literal["labelled", "predicted", "open", "suspended"]
    interspersed: bool
    percentage: int | None
    alternatives: tuple[tuple[str, int], ...]


class ClientStateTracker:
    """Tracks the state that the browser displays, and computes diffs against it."""

    def __init__(self) -> None:
        self._revision = 0
        self._recent_strokes: deque[tuple[int, list[Stroke]]] = deque(maxlen=_MAX_TRACKED_REVISIONS)
        self._object_id_counter = count()
        self.reset_state()

    def reset_state(self) -> None:
        """Make the next diff contain the full state."""
        self._sequence_number = 0
        self._strokes: list[Stroke] = []
        self._retained_stroke_count = 0
        self._object_ids: dict[_DisplayedObject, int] = {}
        self._class_state: tuple[dict[str, ClassTraits], set[str]] | None = None

    def compute_diff(self, result: Sketch, classes: dict[str, ClassTraits]) -> Message:
        """Return the message that updates the browser to `result`, and record that state.

        Parameters
        ----------
        result : Sketch
            The strokes and objects to display.
        classes : dict of str to ClassTraits
            The classes on the buttons.

        Returns
        -------
        dict
            `sequenceNumber` counts from 0, so that the browser can detect a lost message.
            `retainedStrokeCount`, `addedStrokes`, `removedObjectIds` and `addedObjects` give
            the changes; a `retainedStrokeCount` of 0 also removes all objects. `classes` is
            present only if it changed. `revision` identifies the strokes, for `resolve_parts`.
        """
        message: Message = {"sequenceNumber": self._sequence_number}
        self._sequence_number += 1
        class_state = classes, {ink_object.label for ink_object in result.objects}
        if class_state != self._class_state:
            self._class_state = class_state
            # The displayed classes are assigned first, so they have the colours of a plot.
            colours = class_colours(classes, assign_sketch_colours([result]))
            message["classes"] = [
                _encode_class(name, colours[name], classes.get(name)) for name in classes | colours
            ]
        return message | self._diff_strokes(result.strokes) | self._diff_objects(result)

    def resolve_parts(self, request: Message, strokes: list[Stroke]) -> list[Part]:
        """Return the `parts` of `request` as ranges of `strokes`.

        A view may send a request before the reply to an earlier edit arrives. The indices then
        refer to an older `revision`, and the strokes that have since been removed are omitted.
        """
        revision = request.get("revision", self._revision)
        old_strokes = dict(self._recent_strokes).get(revision, [])
        if old_strokes == strokes:
            return request["parts"]
        indices = {id(stroke): index for index, stroke in enumerate(strokes)}
        return [
            Part(indices[id(old_strokes[index])], start, stop)
            for index, start, stop in request["parts"]
            if index < len(old_strokes) and id(old_strokes[index]) in indices
        ]

    def _diff_strokes(self, strokes: list[Stroke]) -> Message:
        is_same = (old is new for old, new in zip(self._strokes, strokes, strict=False))
        retained_count = sum(takewhile(bool, is_same))
        self._retained_stroke_count = retained_count
        if not retained_count:
            self._object_ids = {}
        if not retained_count == len(strokes) == len(self._strokes):
            self._revision += 1
            self._recent_strokes.append((self._revision, strokes))
        self._strokes = strokes
        return {
            "revision": self._revision,
            "retainedStrokeCount": retained_count,
            "addedStrokes": [encode_stroke(stroke) for stroke in strokes[retained_count:]],
        }

    def _diff_objects(self, result: Sketch) -> Message:
        stale_ids, self._object_ids = self._object_ids, {}
        added_objects = []
        for ink_object in result.objects:
            displayed = _build_displayed_object(ink_object, result.strokes)
            has_new_ink = max(displayed.parts)[0] >= self._retained_stroke_count
            if has_new_ink or (object_id := stale_ids.pop(displayed, None)) is None:
                object_id = next(self._object_id_counter)
                added_objects.append({"id": object_id, **displayed._asdict()})
            self._object_ids[displayed] = object_id
        return {"removedObjectIds": list(stale_ids.values()), "addedObjects": added_objects}


def encode_stroke(stroke: Stroke) -> Message:
    """Return the coordinates of `stroke` as a JSON object."""
    return {"x": stroke.x.tolist(), "y": stroke.y.tolist()}


def decode_stroke(request: Message, previous_strokes: list[Stroke]) -> Stroke:
    """Build the stroke of an "add" request.

    Parameters
    ----------
    request : dict
        Has `x`, `y`, `t` (milliseconds since pen-down) and optionally `pause` (milliseconds
        since the previous pen-up).
    previous_strokes : list of Stroke
        The strokes already in the sketch.

    Returns
    -------
    Stroke
        Its timestamps continue from the last non-empty previous stroke, or are None if that
        stroke has none.
    """
    stroke = Stroke(request["x"], request["y"], request["t"])
    last_stroke = next((previous for previous in reversed(previous_strokes) if len(previous)), None)
    if last_stroke is None:
        return stroke
    if last_stroke.t is None:
        return Stroke(stroke.x, stroke.y)
    start_time = last_stroke.t[-1] + request.get("pause", DEFAULT_PAUSE_MS)
    return Stroke(stroke.x, stroke.y, np.round(start_time + stroke.t, 1))


def _encode_class(name: str, colour: str, traits: ClassTraits | None) -> Message:
    traits = traits or ClassTraits(False, False, False, False)
    return {
        "name": name,
        "shortName": truncate_text(name),
        "colour": colour,
        "textColour": darken_colour(colour),
        "isConnector": traits.is_connector,
        "isEditable": traits.is_editable,
        "isText": traits.is_text,
        "hasPolarity": traits.has_polarity,
    }


def _build_displayed_object(ink_object: InkObject, strokes: list[Stroke]) -> _DisplayedObject:
    label, parts, interspersed = ink_object.label, ink_object.parts, ink_object.interspersed
    if ink_object.confidence is None:
        return _DisplayedObject(label, parts, "labelled", interspersed, None, ())
    state: Literal["predicted", "open", "suspended"] = "predicted"
    if ink_object.open:
        stroke_index, _, stop = max(parts)
        has_last_point = stroke_index == len(strokes) - 1 and stop == len(strokes[-1])
        state = "open" if has_last_point else "suspended"
    alternatives = [
        (name, round(100 * probability))
        for name, probability in ink_object.alternatives
        if probability > _MIN_ALTERNATIVE_PROBABILITY
    ]
    percentage = round(100 * ink_object.confidence)
    return _DisplayedObject(label, parts, state, interspersed, percentage, tuple(alternatives))
