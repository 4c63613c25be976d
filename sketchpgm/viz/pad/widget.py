"""The `DrawingPad` widget: construction, drafts and display."""

import os
import threading
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from sketchpgm._utils.paths import PathLike
from sketchpgm.errors import SketchpgmError
from sketchpgm.ink import Sketch
from sketchpgm.io.reading import read
from sketchpgm.recognizer import Recognizer
from sketchpgm.viz.pad.drafts import Draft, DraftStore
from sketchpgm.viz.pad.editor_state import EditorState
from sketchpgm.viz.pad.file_commands import FileCommands
from sketchpgm.viz.pad.messages import Message
from sketchpgm.viz.pad.notebook_cells import identify_pad, register_output
from sketchpgm.viz.pad.recognition import PadRecognizer
from sketchpgm.viz.pad.saving import SketchSaver, compute_digest, select_save_path
from sketchpgm.viz.pad.session import ViewSession

_STATIC_DIRECTORY = Path(__file__).parent / "static"
# anywidget loads a single ES module, so the scripts are concatenated and share one scope.
_SCRIPTS = (
    *("geometry.js", "captions.js", "canvas.js", "camera.js", "selection.js", "pointer.js"),
    *("keyboard.js", "controls.js", "diagram.js", "connection.js", "replay.js"),
    *("reattachment.js", "pad.js"),
)
_FALLBACK_NOTICE = (
    "<p><b>The pad is not running. Run this cell to open it with your latest drawing.</b></p>"
)

_latest_pads: dict[str, DrawingPad] = {}
"""The pad that was displayed last, for each draft key."""


class DrawingPad(FileCommands, anywidget.AnyWidget):
    """A notebook widget for drawing, live recognition and labelling.

    Parameters
    ----------
    model : Recognizer, optional
        A fitted recogniser. Without one, the pad only draws and labels.
    sketch : Sketch, str or Path, optional
        The initial sketch. Its objects become user labels, except those with a confidence.
        A path opens all sketches of that file, and displays the first.
    classes : iterable of str
        Class names to offer in addition to the model's.
    sketches : iterable of Sketch
        An existing training set to extend.
    path : str or Path, optional
        The default output path of `save`: the opened file, or else "sketches.jsonl".
    height : int, default 420
        The canvas height in pixels, at least 100.
    mode : {"draw", "erase", "label", "pan"}, default "draw"
        Whether a gesture draws a stroke, erases strokes, selects ink or moves the view.

    Raises
    ------
    ModelError
        If `model` is neither None nor a fitted `Recognizer`.
    InkError
        If a sketch is invalid or a class name is blank.
    """

    _esm = "\n".join((_STATIC_DIRECTORY / name).read_text("utf-8") for name in _SCRIPTS)
    _css = (_STATIC_DIRECTORY / "pad.css").read_text("utf-8")

    mode = traitlets.Enum(("draw", "erase", "label", "pan"), "draw").tag(sync=True)
    height = traitlets.Int(420, min=100).tag(sync=True)
    _cell_outputs: traitlets.List[Message] = traitlets.List().tag(sync=True)

    def __init__(
        self,
        model: Recognizer | None = None,
        sketch: Sketch | PathLike | None = None,
        *,
        classes: Iterable[str] = (),
        sketches: Iterable[Sketch] = (),
        path: PathLike | None = None,
        height: int = 420,
        mode: str = "draw",
    ) -> None:
        self._lock = threading.RLock()
        self._recognizer = PadRecognizer(model)
        self._is_finished = sketch is not None
        self._source_path: Path | None = None
        initial_sketches = read(sketches) if sketches else []
        if isinstance(sketch, str | os.PathLike):
            self._source_path = Path(sketch).expanduser().absolute()
            self._editor = EditorState([*initial_sketches, *read(self._source_path)])
            self._editor.select_sketch(len(initial_sketches))
            if path is None and self._source_path.is_file():
                path = select_save_path(self._source_path)
        else:
            self._editor = EditorState(initial_sketches)
            if sketch is not None:
                self._editor.load_sketch(sketch)
        self._editor.undo_stack.clear()
        self._register_classes([classes] if isinstance(classes, str) else classes)
        self._default_path = Path(path or "sketches.jsonl").expanduser().absolute()
        self._saved_sketches = self._editor.document.sketches
        self._saver = SketchSaver(self._saved_sketches)
        self._pad_name = identify_pad()
        self._draft_store: DraftStore | None = None
        self._drafted_state: object = None
        self._session = ViewSession(self)
        super().__init__(height=height, mode=mode)
        self.on_msg(self._handle_request)

    def replay(self) -> None:
        """Animate the strokes, showing the uncorrected recognition result after each one."""
        with self._begin_edit():
            self._session.replay_index = 0 if self._editor.active_sketch.strokes else None

    def _handle_save(self, path: Path) -> None:
        if self._draft_store and path == self._source_path:
            # The next pad reads these sketches from the file, which may be newer by then.
            self._draft_store.baseline = self._editor.document
        self._drafted_state = None

    @traitlets.observe("mode")
    def _handle_mode_change(self, change: traitlets.Bunch) -> None:
        if change.new == "label":
            self.finish()

    def _register_classes(self, names: Iterable[str]) -> None:
        for name in names:
            document = self._editor.document
            classes = (*document.classes, self._resolve_class_name(name))
            self._editor.document = document._replace(classes=classes)

    @contextmanager
    def _begin_edit(self) -> Iterator[None]:
        """Take the lock and stop any replay. On exit, publish the edit unless a reply will."""
        with self._lock:
            self._session.replay_index = None
            yield
            if not self._session.is_handling_request:
                self._session.send_update({})
                if self._draft_store and self._draft_store.is_active:
                    self._write_draft()

    def _handle_request(self, _widget: object, request: Message, _buffers: object) -> None:
        with self._lock:
            self._restore_draft()  # A container, such as a VBox, skips `_repr_mimebundle_`.
        # After a reload, a saved notebook can display a pad that a rerun has since replaced.
        pad = _latest_pads.get(self._draft_store.key, self) if self._draft_store else self
        with pad._lock:
            previous_document = pad._editor.document
            try:
                pad._session.handle_request(request, self)
            finally:
                if pad._editor.document is not previous_document or request["action"] == "save":
                    pad._write_draft()

    def _write_draft(self) -> None:
        store, document = self._draft_store, self._editor.document
        if store is None or _latest_pads[store.key] is not self or document is self._drafted_state:
            return
        try:
            request_ids = self._session.stroke_request_ids
            store.write_draft(Draft(document, self._saver.known_digests, request_ids))
            self._drafted_state = document
        except SketchpgmError as error:
            self._session.send_update({"error": f"No draft is stored, so press Save. {error}"})

    def _restore_draft(self) -> None:
        """Resume the draft of an earlier pad of the same cell, as one undoable edit.

        This runs on the first display, so the cell's own edits apply to the ink that it expects.
        """
        if self._pad_name is None or self._draft_store:
            return
        store = DraftStore(self._pad_name, self._editor.document, self._source_path)
        self._saver.known_digests.update(map(compute_digest, store.baseline.sketches))
        previous_pad = _latest_pads.get(store.key)
        self._draft_store, _latest_pads[store.key] = store, self
        self._session.draft_key = store.key
        if previous_pad:
            previous_pad._session.disconnect_views()
        try:
            draft = store.read_draft()
        except SketchpgmError as error:
            self._session.initial_message = {"error": str(error)}
            return
        if draft is None:
            return
        self._saver.known_digests.update(draft.known_digests)
        self._session.stroke_request_ids.extend(draft.stroke_request_ids)
        if draft.document.sketches != self._editor.document.sketches:
            self._session.initial_message = {"notice": "Restored your draft. Undo discards it."}
        self._editor.commit_document(draft.document)
        self._is_finished = True

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict] | None:
        """Restore the draft, and add the fallback that is displayed without a kernel."""
        with self._lock:
            self._restore_draft()
            bundle = super()._repr_mimebundle_(**kwargs)
            if bundle:
                bundle[0]["text/html"] = _FALLBACK_NOTICE
                register_output(self, bundle[0].copy())
                bundle[0]["text/html"] += self._render_initial_ink()
            return bundle

    def _render_initial_ink(self) -> str:
        """Return an HTML image of the sketch, unless it has edits that later ones would outdate."""
        has_edits = self._draft_store and self._draft_store.is_active
        if has_edits or not self._editor.active_sketch.strokes:
            return ""
        # The HTML sanitiser removes inline SVG, but keeps an image with a data URL.
        svg = b64encode(self._session.compute_result({})._repr_svg_().encode()).decode()
        return (
            "<p>The image shows the pad's initial ink, without your edits.</p>"
            f'<img alt="The initial sketch" src="data:image/svg+xml;base64,{svg}">'
        )

    def __repr__(self) -> str:
        stroke_count = len(self._editor.active_sketch.strokes)
        stored_count = len(self._editor.document.stored_sketches)
        return f"<DrawingPad: {stroke_count} strokes, {stored_count} sketches kept>"
