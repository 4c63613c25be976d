"""The pad's public method that saves its sketches."""

from pathlib import Path

from sketchpgm._utils.paths import PathLike
from sketchpgm.ink import Sketch
from sketchpgm.viz.pad.diagram_commands import DiagramCommands
from sketchpgm.viz.pad.saving import SketchSaver


class FileCommands(DiagramCommands):
    """The base class of `DrawingPad` that adds saving to the other commands."""

    _default_path: Path
    _saved_sketches: list[Sketch]
    _saver: SketchSaver

    def save(self, path: PathLike | None = None) -> Path:
        """Write `sketches` to a file.

        Parameters
        ----------
        path : str or Path, optional
            The output path; by default, the constructor's `path`.

        Returns
        -------
        Path
            The file written. Its name is numbered if `path` is an unrelated file, or if another
            program has changed a sketch that this pad changed too.

        Raises
        ------
        InkError
            If there are no sketches, the suffix is not an output format, or the write fails.
        """
        with self._begin_edit():
            path = self._default_path if path is None else Path(path).expanduser().absolute()
            document = self._editor.document
            written_path = self._saver.save_sketches(document.sketches, path)
            self._saved_sketches = document.sketches
            self._handle_save(written_path)
            return written_path

    def _handle_save(self, path: Path) -> None:
        """Run after `path` is written. `DrawingPad` updates its draft."""
