"""The pad's public methods that read, correct and export the diagram."""

from collections.abc import Iterable

from sketchpgm._utils.paths import PathLike
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram import complete_result
from sketchpgm.diagram.flipping import has_polarity
from sketchpgm.errors import InkError, ModelError
from sketchpgm.export.registry import export_diagram
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Part, Problem, Sketch
from sketchpgm.ink.marks import FLIPPED_KEY, get_mark, set_mark
from sketchpgm.viz.pad import ink_edits
from sketchpgm.viz.pad.commands import EditingCommands


class DiagramCommands(EditingCommands):
    """The base class of `DrawingPad` whose methods need a full recogniser."""

    @property
    def diagram(self) -> Sketch:
        """`result` with its nets, terminals, texts and problems. It needs a full recogniser."""
        with self._lock:
            result = self.result
            return complete_result(result, result.objects, self._get_diagram_config(), ())

    def retype(self, text: str, parts: Iterable[Part]) -> None:
        """Label `parts` as handwriting with a given transcription.

        Parameters
        ----------
        text : str
            The transcription, such as "4.7k".
        parts : iterable of Part
            Point ranges of the current sketch.

        Raises
        ------
        InkError, ModelError
            If `text` is blank, a part is out of range, or the model has no text class.
        """
        with self._begin_edit():
            text_classes = self._get_diagram_config().text
            if not text_classes:
                raise ModelError("the model's diagram config has no `text` class")
            if not isinstance(text, str) or not text.strip():
                raise InkError(f"text must be a non-blank string, got {text!r}")
            sketch = self._editor.active_sketch
            parts = ink_edits.validate_parts(sketch, parts)
            label = InkObject(text_classes[0], parts, text=text.strip())
            self._editor.commit_sketch(ink_edits.add_label(sketch, label))

    def flip(self, parts: Iterable[Part]) -> None:
        """Reverse the polarity of a symbol or the direction of an arrow, and make it a label.

        Parameters
        ----------
        parts : iterable of Part
            The object of `result` that has their first point is flipped.

        Raises
        ------
        InkError, ModelError
            If that object has no polarity, or the model's results have no structure.
        """
        with self._begin_edit():
            sketch, config = self._editor.active_sketch, self._get_diagram_config()
            stroke, point, _ = ink_edits.validate_parts(sketch, parts)[0]
            for ink_object in self.result.objects:
                if has_polarity(ink_object.label, config) and any(
                    part.stroke == stroke and part.start <= point < part.stop
                    for part in ink_object.parts
                ):
                    label = InkObject(
                        ink_object.label, ink_object.parts, metadata=ink_object.metadata
                    )
                    label = set_mark(label, FLIPPED_KEY, not get_mark(label, FLIPPED_KEY) or None)
                    self._editor.commit_sketch(ink_edits.add_label(sketch, label))
                    return
            raise InkError(f"point {point} of stroke {stroke} is in no object with a polarity")

    def export(self, path: PathLike, format: str | None = None) -> tuple[Problem, ...]:
        """Write `diagram` with `sketchpgm.export_diagram`.

        Parameters
        ----------
        path : str or Path
        format : str, optional
            By default, the suffix of `path` selects the format.

        Returns
        -------
        tuple of Problem
            The reasons to doubt the export.

        Raises
        ------
        DiagramError, ModelError
            If the format cannot express the diagram, or the model's results have no structure.
        """
        return export_diagram(self.diagram, path, format, self._get_diagram_config())

    def fine_tune(self, effort: float = 1.0) -> None:
        """Replace `model` by a copy that is fine-tuned on the sketches that have labels.

        Parameters
        ----------
        effort : float, default 1.0
            Multiplies the number of training steps.

        Raises
        ------
        InkError, ModelError
            If no sketch has a label, or `model` is not a full recogniser.
        """
        if self.model is None:
            raise ModelError("the pad has no model to fine-tune; assign `pad.model` first")
        sketches = [ink_edits.rename_labels(item, UNKNOWN_LABEL, None) for item in self.sketches]
        sketches = [sketch for sketch in sketches if sketch.objects]
        if not sketches:
            raise InkError("no sketch has a label; correct or accept some predictions first")
        self.model = self.model.fine_tune(sketches, effort=effort)

    def _get_diagram_config(self) -> DiagramConfig:
        config = self._recognizer.diagram_config
        if config is None:
            raise ModelError(
                "the pad's model finds no diagram structure; assign a full recogniser, such as "
                "`Recognizer.bundled()`, to `pad.model`"
            )
        return config.adapt_to_classes(self.classes, self.connectors)
