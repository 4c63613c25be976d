"""Drafts: the edits of a pad, stored on disk so that the next pad of its cell can resume them."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import orjson

from sketchpgm._utils.atomic import atomic_write
from sketchpgm.errors import InkError, SketchpgmError
from sketchpgm.ink import Sketch, Stroke, validate
from sketchpgm.io.records import (
    build_sketch_record,
    build_stroke_record,
    parse_sketch_record,
    serialize_json,
)
from sketchpgm.viz.pad.editor_state import Document, is_blank
from sketchpgm.viz.pad.ink_edits import drop_predictions
from sketchpgm.viz.pad.saving import compute_digest


class Draft(NamedTuple):
    """A document, and the state that prevents a resumed pad from repeating a save or a stroke."""

    document: Document
    known_digests: Iterable[str]
    stroke_request_ids: Iterable[str]


def get_drafts_directory() -> Path:
    """Return the directory of all drafts, which is in the user's Jupyter data directory."""
    from jupyter_core.paths import jupyter_data_dir

    return Path(jupyter_data_dir(), "sketchpgm", "drafts")


class DraftStore:
    """The draft file of one pad, and those of earlier pads with the same key.

    Each pad writes a file of its own, so two kernels never overwrite each other's drafts.

    Parameters
    ----------
    pad_name : str
        From `identify_pad`.
    baseline : Document
        The document that the cell's code produced. A draft stores only the differences from it.
    source_path : Path or None
        The file that the pad opened. Without one, the initial ink is a part of the key.
    """

    def __init__(self, pad_name: str, baseline: Document, source_path: Path | None) -> None:
        digest = hashlib.sha256(repr((pad_name, source_path)).encode())
        for stroke in () if source_path else baseline.active_sketch.strokes:
            digest.update(stroke.x.tobytes() + stroke.y.tobytes())
        self.key = digest.hexdigest()[:20]
        self.baseline = baseline
        self.is_active = False
        """Whether this pad has restored or written a draft."""
        self._path = get_drafts_directory() / f"{self.key}-{secrets.token_hex(4)}.json"
        self._restored_path: Path | None = None
        self._digest_cache: dict[str, tuple[Sketch, str]] = {}
        # Each entry holds its stroke, so that the stroke's `id` is not reused.
        self._stroke_cache: dict[int, tuple[Stroke, orjson.Fragment]] = {}

    def read_draft(self) -> Draft | None:
        """Return the newest draft with this key, applied to `baseline`, if there is one.

        Raises
        ------
        InkError
            If the draft is unreadable. Its file is left unchanged.
        """
        paths = list(self._path.parent.glob(f"{self.key}-*.json"))
        if not paths:
            return None
        try:
            path = max(paths, key=lambda path: path.stat().st_mtime_ns)
            record = orjson.loads(path.read_bytes())
            draft = Draft(self._apply_record(record), record["digests"], record["requests"])
        except (OSError, ValueError, LookupError, TypeError, SketchpgmError) as error:
            pattern = self._path.with_name(f"{self.key}-*.json")
            raise InkError(f"{pattern}: cannot restore the draft: {error}") from None
        self._restored_path, self.is_active = path, True
        return draft

    def write_draft(self, draft: Draft) -> None:
        """Write `draft` atomically, or raise `InkError`."""
        document = draft.document
        baseline_sketches = {sketch.id: sketch for sketch in self.baseline.sketches}
        current_sketches = {sketch.id: sketch for sketch in document.sketches}
        # The key "sketches" lets `sketchpgm.read` open a draft as an ordinary ink file.
        record = {
            "sketches": self._build_sketch_records(
                sketch for sketch in document.sketches if sketch != baseline_sketches.get(sketch.id)
            ),
            "replaced": {
                self._get_baseline_digest(sketch): sketch.id
                for sketch in baseline_sketches.values()
                if sketch != current_sketches.get(sketch.id)
            },
            "active": None if is_blank(document.active_sketch) else document.active_sketch.id,
            "classes": document.classes,
            "connectors": document.connector_marks,
            "digests": list(draft.known_digests),
            "requests": list(draft.stroke_request_ids),
        }
        self.is_active = True
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(self._path) as file:
                file.write(serialize_json(record))
            if self._restored_path:
                self._restored_path.unlink(missing_ok=True)
                self._restored_path = None
        except OSError as error:
            raise InkError(f"{self._path}: cannot write: {error.strerror or error}") from None

    def _build_sketch_records(self, sketches: Iterable[Sketch]) -> list[dict]:
        """Return the records of `sketches`, reusing the JSON of the previous draft's strokes."""
        previous_cache, self._stroke_cache = self._stroke_cache, {}

        def serialize_stroke(stroke: Stroke) -> orjson.Fragment:
            entry = previous_cache.get(id(stroke))
            entry = entry or (stroke, orjson.Fragment(serialize_json(build_stroke_record(stroke))))
            self._stroke_cache[id(stroke)] = entry
            return entry[1]

        return [
            build_sketch_record(replace(sketch, strokes=[]))
            | {"strokes": list(map(serialize_stroke, sketch.strokes))}
            for sketch in sketches
        ]

    def _get_baseline_digest(self, sketch: Sketch) -> str:
        """Return the content digest of `sketch`, which every edit of it needs again."""
        entry = self._digest_cache.get(sketch.id)
        if entry is None or entry[0] is not sketch:
            entry = self._digest_cache[sketch.id] = sketch, _compute_content_digest(sketch)
        return entry[1]

    def _apply_record(self, record: dict) -> Document:
        """Merge the sketches of `record` into `baseline`, which may have changed since then."""
        drafted = {
            sketch.id: drop_predictions(validate(sketch))
            for sketch in (parse_sketch_record(item, "draft") for item in record["sketches"])
        }
        replaced_ids, known_digests = record["replaced"], set(record["digests"])
        sketches: dict[str, Sketch] = {}
        active_id = record["active"]
        for sketch in self.baseline.sketches:
            if (content_digest := _compute_content_digest(sketch)) in replaced_ids:
                if replacement := drafted.pop(replaced_ids.pop(content_digest), None):
                    sketches[replacement.id] = replacement
            elif sketch.id in drafted and compute_digest(sketch) in known_digests:
                sketches[sketch.id] = drafted.pop(sketch.id)
            elif sketch.id not in sketches:
                sketches[sketch.id] = sketch
        for sketch in drafted.values():
            if sketch.id not in sketches:
                sketches[sketch.id] = sketch
            elif compute_digest(sketch) not in known_digests:
                # Both the draft and the cell's input have changed this sketch, so keep both.
                copy_id = f"{sketch.id}-draft-{compute_digest(sketch)[:8]}"
                sketches[copy_id] = replace(sketch, id=copy_id)
                active_id = copy_id if active_id == sketch.id else active_id
        ids = list(sketches)
        if active_id is not None and active_id not in ids:
            active_id = self.baseline.active_sketch.id
        index = ids.index(active_id) if active_id in ids else len(ids)
        return self.baseline.activate_sketch(list(sketches.values()), index)._replace(
            classes=tuple(dict.fromkeys([*record["classes"], *self.baseline.classes])),
            connector_marks=self.baseline.connector_marks | record["connectors"],
        )


def _compute_content_digest(sketch: Sketch) -> str:
    """Hash `sketch` without its id, which is random if the cell's code drew the sketch."""
    return compute_digest(replace(sketch, id=""))
