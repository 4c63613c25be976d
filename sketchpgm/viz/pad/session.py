"""Runs the requests of a pad's browser views, and sends them the resulting updates."""

from base64 import b64encode
from collections import deque
from contextlib import suppress
from pathlib import Path

import traitlets
from anywidget import AnyWidget

from sketchpgm.diagram.flipping import has_polarity
from sketchpgm.errors import InkError, SketchpgmError
from sketchpgm.ink import Part, Sketch
from sketchpgm.ink.parts import subtract_parts
from sketchpgm.viz.pad.diagram_view import encode_diagram, render_diagram
from sketchpgm.viz.pad.editor_state import is_blank
from sketchpgm.viz.pad.file_commands import FileCommands
from sketchpgm.viz.pad.ink_edits import cut_strokes, validate_parts
from sketchpgm.viz.pad.messages import (
    ClassTraits,
    ClientStateTracker,
    Message,
    decode_stroke,
    encode_stroke,
)

_PARAMETERLESS_ACTIONS = ("accept", "clear", "finish", "next", "redo", "replay", "undo")
_MAX_STROKE_REQUEST_IDS = 500


class ViewSession:
    """The connection between one pad and its views. The caller holds the pad's lock.

    Parameters
    ----------
    pad : FileCommands
        The pad that runs the requests.
    """

    def __init__(self, pad: FileCommands) -> None:
        self._pad = pad
        self._client_state = ClientStateTracker()
        self._widgets: list[AnyWidget] = []
        self.replay_index: int | None = None
        self.is_handling_request = False
        self.draft_key: str | None = None
        self.initial_message: Message = {}
        """A notice or an error for the first view."""
        self.stroke_request_ids: deque[str] = deque(maxlen=_MAX_STROKE_REQUEST_IDS)
        """A view resends the strokes that got no reply; these ids identify the duplicates."""

    def handle_request(self, request: Message, widget: AnyWidget) -> None:
        """Run a request from a view of `widget`, and send one reply even if the request fails."""
        if widget not in self._widgets:
            self._widgets.append(widget)
            if widget is not self._pad:
                traitlets.link((self._pad, "mode"), (widget, "mode"))
        reply = {"requestId": request.get("requestId"), **self.initial_message}
        self.initial_message, self.is_handling_request = {}, True
        try:
            self._dispatch_request(request, reply)
        except SketchpgmError as error:
            reply["error"] = str(error)
        finally:
            self.is_handling_request = False
            self.send_update(reply)

    def disconnect_views(self) -> None:
        """Send an invalid sequence number, so that the views request the state of the next pad."""
        for widget in self._widgets:
            widget.send({"sequenceNumber": -1})
        self._widgets.clear()

    def send_update(self, message: Message) -> None:
        """Send `message` to all views, with the status and the diff of the displayed sketch."""
        if not self._widgets:
            return
        result = self.compute_result(message)
        message["status"] = self._build_status()
        message |= self._client_state.compute_diff(result, self._describe_classes())
        for widget in self._widgets:
            widget.send(message)

    def compute_result(self, message: Message) -> Sketch:
        """Return the sketch to display. Add the replay step, or any error, to `message`."""
        pad = self._pad
        sketch, is_finished = pad._editor.active_sketch, pad._is_finished
        if (index := self.replay_index) is not None:
            message["replay"] = {"index": index, **encode_stroke(sketch.strokes[index])}
            sketch, is_finished = self._build_replay_sketch(index), False
        try:
            return pad._recognizer.compute_result(sketch, is_finished, pad.connectors)
        except SketchpgmError as error:
            message["error"] = f"Recognition failed: {error}"
            labels = pad._recognizer.flag_interspersed(sketch, pad.connectors)
            return Sketch([*sketch.strokes], labels)

    def _dispatch_request(self, request: Message, reply: Message) -> None:
        pad = self._pad
        strokes = pad._editor.active_sketch.strokes
        parts = self._client_state.resolve_parts(request, strokes) if "parts" in request else None
        if parts == []:
            raise InkError("the selected ink has changed; select it again")
        match request["action"]:
            case "sync":
                self._client_state.reset_state()
            case "add" if request.get("requestId") not in self.stroke_request_ids:
                pad.add(decode_stroke(request, strokes))
                if request_id := request.get("requestId"):
                    self.stroke_request_ids.append(request_id)
            case "label" if parts:
                pad.label(request["name"], parts)
            case "erase" if parts:
                pad.erase(parts)
            case "move" if parts:
                reply["movedStrokes"] = self._move_parts(parts, request["dx"], request["dy"])
            case "retype" if parts:
                pad.retype(request["text"], parts)
            case "flip" if parts:
                pad.flip(parts)
            case "selectSketch":
                pad.select_sketch(request["index"])
            case "renameClass":
                pad.rename_class(request["name"], request["newName"])
            case "removeClass":
                pad.remove_class(request["name"])
            case "setConnector":
                pad.set_connector(request["name"], request["isConnector"])
            case "save":
                reply["notice"] = self._format_save_notice(pad.save())
            case "diagram" if strokes and self.replay_index is None:
                config = pad._get_diagram_config()
                reply["diagram"] = encode_diagram(pad.diagram, config, request["hasSchematic"])
            case "export":
                reply |= self._encode_download(request["suffix"])
            case "fineTune":
                pad.fine_tune()
                reply["notice"] = "Fine-tuned. To keep the model, call pad.model.save(path)."
            # Every view requests each replay step; the guard ignores the duplicates.
            case "advanceReplay" if self.replay_index == request["index"]:
                next_index = request["index"] + 1
                self.replay_index = next_index if next_index < len(strokes) else None
            case "stopReplay":
                self.replay_index = None
            case action if action in _PARAMETERLESS_ACTIONS:
                getattr(pad, action)()

    def _move_parts(self, parts: list[Part], dx: float, dy: float) -> list[int]:
        """Move `parts`, and return the indices of the strokes that they have become."""
        sketch = self._pad._editor.active_sketch
        self._pad.move(parts, dx, dy)
        pieces = cut_strokes(sketch, validate_parts(sketch, parts))
        return [index for index, (_, is_moved) in enumerate(pieces) if is_moved]

    def _encode_download(self, suffix: str) -> Message:
        name, config = f"diagram{suffix}", self._pad._get_diagram_config()
        content, problems = render_diagram(self._pad.diagram, config, suffix)
        return {
            "download": {"name": name, "content": b64encode(content).decode()},
            "notice": f"Exported {name}. Known problems: {len(problems)}.",
        }

    def _format_save_notice(self, path: Path) -> str:
        requested_name = self._pad._default_path.name
        with suppress(ValueError):
            path = path.relative_to(Path.cwd())
        if path.name == requested_name:
            return f"Saved to {path}."
        return f"Saved to {path}, because {requested_name} has other content."

    def _build_status(self) -> Message:
        pad = self._pad
        document = pad._editor.document
        sketches = document.sketches
        return {
            "draftKey": self.draft_key,
            "sketchId": document.active_sketch.id,
            "hasModel": pad.model is not None,
            "hasDiagram": pad._recognizer.diagram_config is not None,
            "isFinished": pad._is_finished and self.replay_index is None,
            "isBlank": is_blank(document.active_sketch),
            "canUndo": bool(pad._editor.undo_stack),
            "canRedo": bool(pad._editor.redo_stack),
            "hasLabels": any(sketch.objects for sketch in sketches),
            "labelCount": len(document.active_sketch.objects),
            "sketchIndex": document.active_index,
            "storedSketchCount": len(document.stored_sketches),
            "hasUnsavedChanges": bool(sketches) and sketches != pad._saved_sketches,
        }

    def _describe_classes(self) -> dict[str, ClassTraits]:
        recognizer, connectors = self._pad._recognizer, self._pad.connectors
        config = recognizer.diagram_config
        return {
            name: ClassTraits(
                is_connector=name in connectors,
                is_editable=name not in recognizer.classes,
                is_text=config is not None and name in config.text,
                has_polarity=config is not None and has_polarity(name, config),
            )
            for name in self._pad.classes
        }

    def _build_replay_sketch(self, stroke_count: int) -> Sketch:
        """Return the first `stroke_count` strokes, with their labels only if there is no model."""
        sketch = self._pad._editor.active_sketch
        hidden_strokes = enumerate(sketch.strokes[stroke_count:], stroke_count)
        hidden_parts = (Part(index, 0, len(stroke)) for index, stroke in hidden_strokes)
        labels = [] if self._pad.model else subtract_parts(sketch.objects, hidden_parts)
        return Sketch(sketch.strokes[:stroke_count], labels)
