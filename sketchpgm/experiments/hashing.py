"""Hashes of the data and the source code that a result depends on."""

import functools
import hashlib
import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sketchpgm.ink import Sketch
from sketchpgm.io.diagram_records import build_diagram_fields
from sketchpgm.io.records import build_sketch_record

PACKAGE_DIRECTORY = Path(__file__).parents[1]

PRESENTATION_PACKAGES = ("cli", "viz")
"""Subpackages that cannot affect a trained model or a prediction.

All other files are hashed, so a new module or new bundled weights invalidate the cache by default.
"""

_UNHASHED_DIRECTORIES = (*PRESENTATION_PACKAGES, "configs")
"""A wheel has `configs` inside the package. A fold's key contains its resolved config."""

_NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")
_CODE_HASH_LENGTH = 8


def hash_json(value: Any) -> str:
    """Return the hexadecimal SHA-256 of `value` serialised as JSON."""
    return hashlib.sha256(json.dumps(value, default=int).encode()).hexdigest()


def hash_strokes(sketch: Sketch) -> str:
    """Return the hexadecimal SHA-256 of the coordinates and timestamps of `sketch`."""
    hasher = hashlib.sha256()
    for stroke in sketch.strokes:
        channels = [stroke.x, stroke.y] if stroke.t is None else [stroke.x, stroke.y, stroke.t]
        hasher.update(f"{len(channels)}x{len(stroke)}".encode())
        for channel in channels:
            hasher.update(channel.tobytes())
    return hasher.hexdigest()


def hash_sketch(sketch: Sketch) -> str:
    """Return the hexadecimal SHA-256 of the strokes, objects and other fields of `sketch`."""
    objects = [(obj.label, obj.parts, *build_diagram_fields(obj).items()) for obj in sketch.objects]
    record = build_sketch_record(replace(sketch, strokes=[], objects=[], writer=None))
    other_fields = [item for item in record.items() if item[0] not in ("id", "strokes", "objects")]
    return hash_json([sketch.id, sketch.writer, hash_strokes(sketch), objects, *other_fields])


def hash_source_tree(package_directory: Path) -> str:
    """Hash the source and data files of a package, except for `PRESENTATION_PACKAGES`.

    Parameters
    ----------
    package_directory : Path
        The package's root directory.

    Returns
    -------
    str
        The hexadecimal SHA-256 of the files' relative paths and content. It does not depend on the
        installation directory or on line endings.
    """
    hashes = {}
    for path in sorted(package_directory.rglob("[!.]*")):
        relative_path = path.relative_to(package_directory)
        is_ignored = relative_path.parts[0] in _UNHASHED_DIRECTORIES
        if path.is_file() and not is_ignored and "__pycache__" not in relative_path.parts:
            content = path.read_bytes().replace(b"\r\n", b"\n")
            hashes[relative_path.as_posix()] = hashlib.sha256(content).hexdigest()
    return hash_json(sorted(hashes.items()))


@functools.cache
def compute_code_hash() -> str:
    """Return a short hash of this package's source and the numeric libraries' versions."""
    library_versions = map(version, _NUMERIC_LIBRARIES)
    return hash_json([hash_source_tree(PACKAGE_DIRECTORY), *library_versions])[:_CODE_HASH_LENGTH]
