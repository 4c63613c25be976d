"""Saving that never overwrites an unrelated file, an external edit or a saved sketch."""

import hashlib
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from sketchpgm._utils.paths import split_file_name
from sketchpgm.errors import InkError, SketchpgmError
from sketchpgm.ink import Sketch
from sketchpgm.io.reading import read
from sketchpgm.io.records import build_sketch_record, serialize_json
from sketchpgm.io.writing import check_output_format, write
from sketchpgm.viz.pad.ink_edits import drop_predictions

_REWRITABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".inkml", ".csv")
"""The formats that are both read and written as ink. SVG is written as a picture."""


class SketchSaver:
    """Merges a pad's sketches into the files that they came from, by id.

    Parameters
    ----------
    initial_sketches : iterable of Sketch
        The pad's sketches before any edit.

    Attributes
    ----------
    known_digests : set of str
        Identifies each version of a sketch that the pad was given or has saved. Only those
        versions may be replaced in a file.
    """

    def __init__(self, initial_sketches: Iterable[Sketch]) -> None:
        self.known_digests = set(map(compute_digest, initial_sketches))
        self._last_writes: dict[Path, tuple[tuple[int, ...], dict[str, Sketch]]] = {}

    def save_sketches(self, sketches: Sequence[Sketch], requested_path: Path) -> Path:
        """Atomically write `sketches` together with the other sketches of their file.

        Parameters
        ----------
        sketches : sequence of Sketch
            The sketches to add or update.
        requested_path : Path
            The preferred path. If merging into it is unsafe, numbered names such as
            `sketches-2.jsonl` are tried in order.

        Returns
        -------
        Path
            The file that was written.

        Raises
        ------
        InkError
            If `sketches` is empty, the suffix is not an output format, or the write fails.
        """
        check_output_format(requested_path)
        if not sketches:
            raise InkError("nothing to save: the pad has no sketches; draw or load one first")
        paths = _generate_paths(requested_path)
        try:
            requested_path.parent.mkdir(parents=True, exist_ok=True)
            while not self._try_save(sketches, path := next(paths)):
                pass
        except OSError as error:
            raise InkError(f"{requested_path}: cannot write: {error.strerror or error}") from None
        self.known_digests.update(map(compute_digest, sketches))
        return path

    def _try_save(self, sketches: Sequence[Sketch], path: Path) -> bool:
        """Write `path` and return True, unless that would lose some of its content."""
        is_new = _create_file(path)
        fingerprint, file_sketches = self._last_writes.get(path, ((), {}))
        is_unchanged = not is_new and fingerprint == _read_fingerprint(path)
        if not is_new and not is_unchanged:
            file_sketches = _read_rewritable_file(path)
            if not self._can_merge(sketches, file_sketches):
                return False
            _back_up_foreign_file(path, file_sketches.values())
        merged = file_sketches | {
            sketch.id: self._select_version(sketch, file_sketches.get(sketch.id))
            for sketch in sketches
        }
        try:
            write(merged.values(), path)
        except BaseException:
            if is_new:
                path.unlink()
            raise
        self._last_writes[path] = _read_fingerprint(path), merged
        return True

    def _can_merge(self, sketches: Sequence[Sketch], file_sketches: dict[str, Sketch]) -> bool:
        """Return whether the file has a known version, and no sketch was edited on both sides."""
        digest_pairs = [
            (compute_digest(sketch), compute_digest(file_sketches[sketch.id]))
            for sketch in sketches
            if sketch.id in file_sketches
        ]
        has_conflict = any(
            digest != file_digest and self.known_digests.isdisjoint((digest, file_digest))
            for digest, file_digest in digest_pairs
        )
        file_digests = map(compute_digest, file_sketches.values())
        own_digests = self.known_digests.union(digest for digest, _ in digest_pairs)
        return not has_conflict and not own_digests.isdisjoint(file_digests)

    def _select_version(self, sketch: Sketch, file_sketch: Sketch | None) -> Sketch:
        """Prefer `file_sketch` if it only adds predictions, or was edited externally."""
        if file_sketch is None:
            return sketch
        digest, file_digest = compute_digest(sketch), compute_digest(file_sketch)
        is_external_edit = file_digest not in self.known_digests and digest in self.known_digests
        return file_sketch if digest == file_digest or is_external_edit else sketch


def compute_digest(sketch: Sketch) -> str:
    """Return a hash of the id, ink and labels of `sketch`."""
    record = build_sketch_record(drop_predictions(sketch))
    return hashlib.sha256(serialize_json(record)).hexdigest()[:20]


def select_save_path(source_path: Path) -> Path:
    """Return `source_path`, or a JSON Lines path beside it if its format cannot be rewritten."""
    stem, suffix = split_file_name(source_path)
    return source_path if suffix in _REWRITABLE_SUFFIXES else source_path.with_name(f"{stem}.jsonl")


def _generate_paths(path: Path) -> Iterator[Path]:
    yield path
    stem = split_file_name(path)[0]
    for number in count(2):
        yield path.with_name(f"{stem}-{number}{path.name.removeprefix(stem)}")


def _create_file(path: Path) -> bool:
    """Create an empty file exclusively, so that concurrent pads get different paths."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _read_rewritable_file(path: Path) -> dict[str, Sketch]:
    """Return the sketches of `path` by id, or none if it is not a valid, rewritable ink file."""
    if not path.is_file() or select_save_path(path) != path:
        return {}
    try:
        return {sketch.id: sketch for sketch in read(path)}
    except SketchpgmError:
        return {}


def _back_up_foreign_file(path: Path, file_sketches: Iterable[Sketch]) -> None:
    """Copy `path` to `NAME.bak`, unless writing its sketches reproduces its bytes."""
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        write(file_sketches, copy_path := Path(directory, path.name))
        if copy_path.read_bytes() == path.read_bytes():
            return
    backup_paths = (Path(f"{candidate}.bak") for candidate in _generate_paths(path))
    shutil.copy(path, next(filter(_create_file, backup_paths)))


def _read_fingerprint(path: Path) -> tuple[int, ...]:
    """Return the inode, size and modification time of `path`, or of the link if it dangles."""
    status = path.stat(follow_symlinks=path.exists())
    return status.st_ino, status.st_size, status.st_mtime_ns
