"""Incremental recognition of a sketch that the user is editing."""

from dataclasses import replace
from typing import Any, NamedTuple

from sketchpgm._utils.names import match_name
from sketchpgm.errors import ModelError
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Sketch, Stroke
from sketchpgm.ink.parts import compute_stroke_offsets, is_interspersed, subtract_parts
from sketchpgm.ink.references import iter_references
from sketchpgm.recognizer import Recognizer
from sketchpgm.stream import Stream


class _RecognitionRequest(NamedTuple):
    strokes: list[Stroke]
    corrections: list[InkObject]

    def drop_last_stroke(self) -> _RecognitionRequest:
        return _RecognitionRequest(self.strokes[:-1], self.corrections)


class PadRecognizer:
    """Recognises successive versions of a sketch, with the user's labels as corrections.

    Parameters
    ----------
    model : Recognizer or None
        A fitted recogniser. With None, a result contains only the user's labels.

    Raises
    ------
    ModelError
        If `model` has another type or is not fitted.
    """

    def __init__(self, model: Recognizer | None) -> None:
        if not isinstance(model, Recognizer | None):
            raise ModelError(
                f"model must be a Recognizer or None, got {type(model).__name__}; "
                "load a saved model with `Recognizer.load`"
            )
        if model is not None:
            # Load the compiled kernels now, to avoid that latency on the first stroke.
            _create_stream(model).add(Stroke([0, 10, 20], [0, 10, 0]))
        self.model = model
        self.classes = () if model is None else model.classes_
        self.connectors = () if model is None else model.config_.connectors
        self.diagram_config = None if model is None else model.get_diagram_config()
        self._stream: Stream | None = None
        self._stream_request = _RecognitionRequest([], [])
        self._undoable_stroke_count = 0
        self._cached_prediction: tuple[_RecognitionRequest, Sketch] | None = None

    def compute_result(self, sketch: Sketch, is_finished: bool, connectors: list[str]) -> Sketch:
        """Combine the labels of `sketch` with the model's predictions for its other points.

        Parameters
        ----------
        sketch : Sketch
            The strokes, with the user's labels as objects.
        is_finished : bool
            If True, use `Recognizer.predict`, which leaves no object open. Otherwise use a stream.
        connectors : list of str
            The classes that are never flagged as interspersed.

        Returns
        -------
        Sketch
            A copy of `sketch` whose objects are the predictions followed by the labels.
        """
        predictions = self._predict_objects(sketch, is_finished)
        labelled_parts = (part for label in sketch.objects for part in label.parts)
        predictions = subtract_parts(predictions, labelled_parts)
        labels = [
            _shift_references(label, len(predictions))
            for label in self.flag_interspersed(sketch, connectors)
        ]
        return replace(sketch, strokes=[*sketch.strokes], objects=predictions + labels)

    def flag_interspersed(self, sketch: Sketch, connectors: list[str]) -> list[InkObject]:
        """Return the objects of `sketch`, with `interspersed` set on interrupted non-connectors."""
        if not sketch.objects:
            return []
        offsets = compute_stroke_offsets(sketch.strokes).tolist()
        return [
            replace(ink_object, interspersed=True)
            if ink_object.label not in connectors and is_interspersed(ink_object.parts, offsets)
            else ink_object
            for ink_object in sketch.objects
        ]

    def _predict_objects(self, sketch: Sketch, is_finished: bool) -> list[InkObject]:
        if self.model is None or not sketch.strokes:
            return []
        # Only labels with one of the model's classes, or that mark ink to ignore, are evidence.
        corrections = [
            InkObject(name, ink_object.parts)
            for ink_object in sketch.objects
            if (name := match_name(ink_object.label, (*self.classes, UNKNOWN_LABEL)))
        ]
        request = _RecognitionRequest([*sketch.strokes], corrections)
        if not is_finished:
            return self._update_stream(self.model, request).result.objects
        if self._cached_prediction is None or self._cached_prediction[0] != request:
            self._cached_prediction = request, self.model.predict(sketch, corrections=corrections)
        return self._cached_prediction[1].objects

    def _update_stream(self, model: Recognizer, request: _RecognitionRequest) -> Stream:
        """Return a stream for `request`, reusing the previous one if at most one stroke differs."""
        # If the model raises, `_stream` stays None and the next call creates a new stream.
        stream, self._stream = self._stream, None
        previous_request = self._stream_request
        if stream is not None and previous_request == request.drop_last_stroke():
            stream.add(request.strokes[-1])
            self._undoable_stroke_count += 1
        elif (
            stream is not None
            and self._undoable_stroke_count
            and request == previous_request.drop_last_stroke()
        ):
            stream.undo()
            self._undoable_stroke_count -= 1
        elif stream is None or request != previous_request:
            stream, self._undoable_stroke_count = _create_stream(model), 0
            stream.reset(request.strokes, request.corrections)
        self._stream, self._stream_request = stream, request
        return stream


def _create_stream(model: Recognizer) -> Stream:
    """Return a stream of objects alone, since the diagram also depends on the user's labels."""
    engine = model.engine()  # It raises ModelError if `model` is not fitted.
    return Stream(model.model_, engine)


def _shift_references(label: InkObject, offset: int) -> InkObject:
    changes: dict[str, Any] = {key: index + offset for key, index in iter_references(label)}
    return replace(label, **changes) if changes else label
