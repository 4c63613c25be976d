"""The pad's public attributes and editing methods, independent of the browser."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from sketchpgm._utils.names import match_name
from sketchpgm._utils.text import normalize_label
from sketchpgm.errors import InkError
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Part, Sketch, Stroke
from sketchpgm.ink.parts import subtract_parts
from sketchpgm.recognizer import Recognizer
from sketchpgm.viz.pad import ink_edits
from sketchpgm.viz.pad.editor_state import EditorState
from sketchpgm.viz.pad.recognition import PadRecognizer


class EditingCommands:
    """The base class of `DrawingPad` that edits ink, labels and classes."""

    # A kernel with subshells may handle browser messages on another thread.
    _lock: threading.RLock
    _editor: EditorState
    _recognizer: PadRecognizer
    _is_finished: bool

    @property
    def model(self) -> Recognizer | None:
        """The recogniser. Assigning one reruns recognition on the current sketch."""
        return self._recognizer.model

    @model.setter
    def model(self, model: Recognizer | None) -> None:
        with self._begin_edit():
            self._recognizer = PadRecognizer(model)

    @property
    def sketch(self) -> Sketch:
        """A copy of the current sketch, with the user's labels and no predictions."""
        with self._lock:
            return ink_edits.copy_sketch(self._editor.active_sketch)

    @property
    def result(self) -> Sketch:
        """The displayed sketch: the user's labels, and predictions for the unlabelled ink."""
        with self._lock:
            sketch = self._editor.active_sketch
            return self._recognizer.compute_result(sketch, self._is_finished, self.connectors)

    @property
    def sketches(self) -> list[Sketch]:
        """The training set: all sketches in order, including `sketch` unless it is blank."""
        with self._lock:
            return list(map(ink_edits.copy_sketch, self._editor.document.sketches))

    @property
    def classes(self) -> list[str]:
        """The model's classes, followed by the user's."""
        document = self._editor.document
        labels = (label.label for sketch in document.sketches for label in sketch.objects)
        return list(dict.fromkeys([*self._recognizer.classes, *document.classes, *labels]))

    @property
    def connectors(self) -> list[str]:
        """The classes that join symbols: the model's, and those marked by `set_connector`."""
        recognizer, marks = self._recognizer, self._editor.document.connector_marks
        marks = {name: mark for name, mark in marks.items() if name not in recognizer.classes}
        defaults = ("wire",) if self.model is None else recognizer.connectors
        return [name for name in self.classes if marks.get(name, match_name(name, defaults))]

    def add(self, stroke: Stroke) -> None:
        """Append a stroke to the current sketch.

        Parameters
        ----------
        stroke : Stroke
            The stroke, in sketch units.

        Raises
        ------
        InkError
            If `stroke` is invalid, for example if a coordinate is not finite.
        """
        with self._begin_edit():
            self._editor.add_stroke(stroke)
            self._is_finished = False

    def label(self, name: str | None, parts: Iterable[Part]) -> None:
        """Label `parts` as one object, removing their points from earlier labels.

        Parameters
        ----------
        name : str or None
            The class name, or None to leave `parts` unlabelled.
        parts : iterable of Part
            Point ranges of the current sketch.

        Raises
        ------
        InkError
            If `name` is blank or a part is out of range.
        """
        with self._begin_edit():
            sketch = self._editor.active_sketch
            parts = ink_edits.validate_parts(sketch, parts)
            if name is None:
                sketch = replace(sketch, objects=subtract_parts(sketch.objects, parts))
                self._editor.commit_sketch(sketch)
                return
            name = self._resolve_class_name(name)
            sketch = ink_edits.add_label(sketch, InkObject(name, parts))
            if sketch != self._editor.active_sketch:
                classes = tuple(dict.fromkeys([*self._editor.document.classes, name]))
                self._editor.commit_sketch(sketch, classes=classes)

    def erase(self, parts: Iterable[Part]) -> None:
        """Remove points from the current sketch. The other points keep their labels.

        Parameters
        ----------
        parts : iterable of Part
            Point ranges of the current sketch. Erasing the middle of a stroke splits it.

        Raises
        ------
        InkError
            If a part is out of range.
        """
        with self._begin_edit():
            sketch = self._editor.active_sketch
            parts = ink_edits.validate_parts(sketch, parts)
            self._editor.commit_sketch(ink_edits.erase_parts(sketch, parts))

    def move(self, parts: Iterable[Part], dx: float, dy: float) -> None:
        """Translate points of the current sketch. They keep their labels and drawing order.

        Parameters
        ----------
        parts : iterable of Part
            Point ranges of the current sketch. Moving a part of a stroke splits it.
        dx, dy : float
            The offset, in sketch units.

        Raises
        ------
        InkError
            If a part is out of range or the offset is not finite.
        """
        with self._begin_edit():
            sketch = self._editor.active_sketch
            parts = ink_edits.validate_parts(sketch, parts)
            self._editor.commit_sketch(ink_edits.move_parts(sketch, parts, dx, dy))

    def accept(self) -> None:
        """Convert the model's predictions, except `unknown`, to user labels."""
        with self._begin_edit():
            sketch = self._editor.active_sketch
            labels = [
                InkObject(ink_object.label, ink_object.parts)
                for ink_object in self.result.objects
                if ink_object.confidence is not None and ink_object.label != UNKNOWN_LABEL
            ]
            self._editor.commit_sketch(replace(sketch, objects=[*sketch.objects, *labels]))

    def finish(self) -> None:
        """Recognise the sketch as complete, with no open objects, until a stroke is added."""
        with self._begin_edit():
            self._is_finished = True

    def undo(self) -> None:
        """Undo the last edit of the ink, labels or classes, or the last change of sketch."""
        with self._begin_edit():
            self._editor.undo_edit()

    def redo(self) -> None:
        """Repeat the last undone edit."""
        with self._begin_edit():
            self._editor.redo_edit()

    def clear(self) -> None:
        """Discard the current sketch."""
        with self._begin_edit():
            self._editor.commit_sketch(Sketch([]))

    def next(self) -> None:
        """Store the current sketch in `sketches`, and start a blank one."""
        with self._begin_edit():
            self._editor.select_sketch(len(self._editor.document.sketches))

    def select_sketch(self, index: int) -> None:
        """Display `sketches[index]`, without changing the order of `sketches`.

        Parameters
        ----------
        index : int
            A negative index counts from the end.

        Raises
        ------
        InkError
            If `index` is out of range.
        """
        with self._begin_edit():
            sketch_count = len(self._editor.document.sketches)
            if not -sketch_count <= index < sketch_count:
                raise InkError(f"index {index} is out of range for {sketch_count} sketches")
            self._editor.select_sketch(index % sketch_count)
            self._is_finished = True

    def load(self, sketch: Sketch) -> None:
        """Store the current sketch in `sketches`, and open another.

        Parameters
        ----------
        sketch : Sketch
            The sketch to open. A member of `sketches` is reopened, not duplicated.

        Raises
        ------
        InkError
            If `sketch` is invalid.
        """
        with self._begin_edit():
            self._editor.load_sketch(sketch)
            self._is_finished = True

    def rename_class(self, name: str, new_name: str) -> None:
        """Rename a class in all sketches. If `new_name` exists, the two classes are merged.

        Parameters
        ----------
        name, new_name : str
            `name` is one of `classes` that the model does not have.

        Raises
        ------
        InkError
            If `name` is unknown or is the model's, or `new_name` is blank.
        """
        with self._begin_edit():
            name = self._get_user_class(name)
            self._replace_class(name, self._resolve_class_name(new_name, ignored_class=name))

    def remove_class(self, name: str) -> None:
        """Remove a class, and its labels from all sketches. The ink is kept.

        Parameters
        ----------
        name : str
            One of `classes` that the model does not have.

        Raises
        ------
        InkError
            If `name` is unknown or is the model's.
        """
        with self._begin_edit():
            self._replace_class(self._get_user_class(name), None)

    def set_connector(self, name: str, is_connector: bool = True) -> None:
        """Set whether a class joins symbols and has no fixed shape, as "wire" does.

        Parameters
        ----------
        name : str
            One of `classes` that the model does not have.
        is_connector : bool, default True
            A connector has no caption, and `fine_tune` trains it as a connector. The class's
            labels get the key "connector", so saved files keep the mark.

        Raises
        ------
        InkError
            If `name` is unknown or is the model's.
        """
        with self._begin_edit():
            name, document = self._get_user_class(name), self._editor.document
            marks = document.connector_marks | {name: bool(is_connector)}
            self._editor.commit_document(document.apply_connector_marks(marks))

    def _replace_class(self, name: str, new_name: str | None) -> None:
        document = self._editor.document
        marks = {other: mark for other, mark in document.connector_marks.items() if other != name}
        is_merge = new_name != name and new_name in self.classes
        if name in self.connectors and new_name and not is_merge:
            marks[new_name] = True
        classes = (new_name if other == name else other for other in document.classes)
        document = document._replace(classes=tuple(dict.fromkeys(filter(None, classes))))
        document = document.map_sketches(lambda item: ink_edits.rename_labels(item, name, new_name))
        self._editor.commit_document(document.apply_connector_marks(marks))

    def _get_user_class(self, name: str) -> str:
        name = self._resolve_class_name(name)
        if name in self._recognizer.classes:
            raise InkError(f"class {name!r} belongs to the model, and cannot be changed")
        if name not in self.classes:
            raise InkError(f"unknown class {name!r}; the classes are {self.classes}")
        return name

    def _resolve_class_name(self, name: str, ignored_class: str | None = None) -> str:
        """Return the registered class that matches `name`, or else the cleaned `name`.

        "Resistor" matches "resistor", but one-character names are case-sensitive.
        """
        if not isinstance(name, str) or not name.strip():
            raise InkError(f"class name must be a non-blank string, got {name!r}")
        name = normalize_label(name)
        classes = [other for other in self.classes if other != ignored_class]
        return name if len(name) == 1 or name in classes else match_name(name, classes) or name

    @contextmanager
    def _begin_edit(self) -> Iterator[None]:
        """Hold the lock during an edit. `DrawingPad` also updates its views and its draft."""
        with self._lock:
            yield
