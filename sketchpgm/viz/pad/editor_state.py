"""The pad's sketches and classes, with undo and redo stacks."""

import secrets
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from sketchpgm.ink import Sketch, Stroke, validate
from sketchpgm.ink.marks import collect_connector_marks
from sketchpgm.viz.pad.ink_edits import drop_predictions, mark_connectors

MAX_UNDO_COUNT = 1000


class Document(NamedTuple):
    """Everything that an edit can change. Documents share their sketches, so none is mutated."""

    stored_sketches: tuple[Sketch, ...]
    active_sketch: Sketch
    """The sketch on the pad. Its objects are the user's labels."""
    active_index: int
    """The number of stored sketches that precede the active one."""
    classes: tuple[str, ...] = ()
    """The classes that the user named. The model's and the labels' classes are offered too."""
    connector_marks: dict[str, bool] = {}  # noqa: RUF012
    """Whether a class is a connector, if the user has said so. Its labels repeat the mark."""

    @property
    def sketches(self) -> list[Sketch]:
        """All sketches in order, without the active one if it is blank."""
        sketches = [*self.stored_sketches]
        if not is_blank(self.active_sketch):
            sketches.insert(self.active_index, self.active_sketch)
        return sketches

    def activate_sketch(self, sketches: list[Sketch], index: int) -> Document:
        """Return a document of `sketches`. An `index` past the end activates a blank sketch."""
        return self._replace(
            stored_sketches=(*sketches[:index], *sketches[index + 1 :]),
            active_sketch=sketches[index] if index < len(sketches) else Sketch([]),
            active_index=min(index, len(sketches)),
        )

    def map_sketches(self, function: Callable[[Sketch], Sketch]) -> Document:
        """Return a document in which `function` has replaced each sketch."""
        return self._replace(
            stored_sketches=tuple(map(function, self.stored_sketches)),
            active_sketch=function(self.active_sketch),
        )

    def apply_connector_marks(self, marks: dict[str, bool]) -> Document:
        """Return a document with `marks` as its `connector_marks`, and on all its labels."""
        document = self.map_sketches(lambda sketch: mark_connectors(sketch, marks))
        return document._replace(connector_marks=marks)


class EditorState:
    """The current document and its history.

    Parameters
    ----------
    sketches : iterable of Sketch
        The initial stored sketches. The active sketch is blank.
    """

    def __init__(self, sketches: Iterable[Sketch] = ()) -> None:
        self._used_ids: set[str] = set()
        self.undo_stack: deque[Document] = deque(maxlen=MAX_UNDO_COUNT)
        self.redo_stack: list[Document] = []
        stored_sketches = tuple(map(self._import_sketch, sketches))
        marks = collect_connector_marks(stored_sketches)
        self.document = Document(stored_sketches, Sketch([]), len(stored_sketches), (), marks)

    @property
    def active_sketch(self) -> Sketch:
        """The document's active sketch."""
        return self.document.active_sketch

    def commit_document(self, document: Document) -> None:
        """Make `document` current, as one undoable edit unless it equals the current one."""
        if document != self.document:
            self.undo_stack.append(self.document)
            self.redo_stack.clear()
            self.document = document

    def commit_sketch(self, sketch: Sketch, **changes: Any) -> None:
        """Replace the active sketch, and the other fields of the document in `changes`."""
        sketch = mark_connectors(sketch, self.document.connector_marks)
        self.commit_document(self.document._replace(active_sketch=sketch, **changes))

    def add_stroke(self, stroke: Stroke) -> None:
        """Validate `stroke` and append it to the active sketch."""
        validate(Sketch([stroke]))
        sketch = self.active_sketch
        if is_blank(sketch):
            # A new drawing gets a new id, so that saving it never overwrites an earlier one.
            sketch = Sketch([], id=self._generate_id("pad"))
        self.commit_sketch(replace(sketch, strokes=[*sketch.strokes, stroke]))

    def select_sketch(self, index: int) -> None:
        """Activate `document.sketches[index]`, or a blank sketch if `index` is past the end."""
        self.commit_document(self.document.activate_sketch(self.document.sketches, index))

    def load_sketch(self, sketch: Sketch) -> None:
        """Activate `sketch` as the last one. If it is a member, it is moved and not duplicated."""
        validate(sketch)
        sketches, labelled_sketch = self.document.sketches, drop_predictions(sketch)
        others = [other for other in sketches if other != labelled_sketch]
        if len(others) == len(sketches):
            labelled_sketch = self._import_sketch(sketch)
        document = self.document.activate_sketch([*others, labelled_sketch], len(others))
        marks = collect_connector_marks([labelled_sketch]) | document.connector_marks
        self.commit_document(document.apply_connector_marks(marks))

    def undo_edit(self) -> None:
        """Restore the document before the last edit, if there is one."""
        if self.undo_stack:
            self.redo_stack.append(self.document)
            self.document = self.undo_stack.pop()

    def redo_edit(self) -> None:
        """Repeat the last undone edit, if there is one."""
        if self.redo_stack:
            self.undo_stack.append(self.document)
            self.document = self.redo_stack.pop()

    def _import_sketch(self, sketch: Sketch) -> Sketch:
        """Copy `sketch` with a unique id and without predictions."""
        sketch_id = self._generate_id(sketch.id) if sketch.id in self._used_ids else sketch.id
        self._used_ids.add(sketch_id)
        return replace(drop_predictions(sketch), id=sketch_id)

    def _generate_id(self, prefix: str) -> str:
        # The suffix is random so that ids do not collide across the files of several pads.
        sketch_id = f"{prefix}-{secrets.token_hex(4)}"
        self._used_ids.add(sketch_id)
        return sketch_id


def is_blank(sketch: Sketch) -> bool:
    """Return whether `sketch` has neither ink nor typed text."""
    return not (sketch.strokes or sketch.typed_texts)
