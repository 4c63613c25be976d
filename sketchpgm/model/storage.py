"""The model file: a zip archive of one JSON header and a `.npy` file per array, with no pickle."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sketchpgm._utils.limits import MEGABYTE, check_limit
from sketchpgm._utils.paths import PathLike
from sketchpgm._utils.version import __version__
from sketchpgm.errors import ModelError, SketchpgmError
from sketchpgm.model.migration import migrate_arrays

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 200 * MEGABYTE
"""Applies both to the file and to its uncompressed content."""
MAX_HEADER_BYTES = 4 * MEGABYTE

_HEADER_NAME = "model.json"
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def pack_model(metadata: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """Build the content of a model file. Equal arguments give equal bytes.

    Parameters
    ----------
    metadata : mapping
        JSON-serializable data, stored in the header under `about`.
    arrays : mapping of str to ndarray
        Numeric arrays.

    Returns
    -------
    bytes

    Raises
    ------
    LimitError
        If the uncompressed content exceeds `MAX_MODEL_BYTES`.
    """
    array_files = {name: _encode_array(np.asarray(array)) for name, array in arrays.items()}
    dtypes = {name: np.asarray(array).dtype.name for name, array in arrays.items()}
    manifest = {"about": metadata, "dtypes": dtypes}
    checksum = _compute_checksum(manifest, array_files)
    header = {"format": FORMAT_VERSION, "sketchpgm": __version__, "sha256": checksum} | manifest
    members = {_HEADER_NAME: json.dumps(header, indent=1).encode()}
    members |= {f"{name}.npy": data for name, data in array_files.items()}
    check_limit(sum(map(len, members.values())), MAX_MODEL_BYTES, "bytes in a model")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unpack_model(content: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Parse the content of a model file.

    Parameters
    ----------
    content : bytes
        The result of `pack_model`.

    Returns
    -------
    metadata : dict
    arrays : dict of str to ndarray
        With their original values and dtypes, and those that an older format lacks.

    Raises
    ------
    ModelError
        If the content is corrupt or has a newer format.
    LimitError
        If it exceeds `MAX_MODEL_BYTES` or `MAX_HEADER_BYTES` when uncompressed.
    """
    try:
        return _read_archive(zipfile.ZipFile(io.BytesIO(content)))
    except SketchpgmError:
        raise
    except _CORRUPTION_ERRORS as error:
        raise ModelError(f"damaged, or not a sketchpgm model ({str(error)[:100]})") from None


def read_model_file(path: PathLike) -> bytes:
    """Return the bytes at `path`. Raise `ModelError` if unreadable, `LimitError` if too large."""
    try:
        with Path(path).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            check_limit(size, MAX_MODEL_BYTES, "bytes in a model")
            return file.read(size or MAX_MODEL_BYTES)
    except OSError as error:
        raise ModelError(f"cannot read: {error.strerror or error}") from None


def _read_archive(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    total_size = sum(member.file_size for member in archive.infolist())
    check_limit(total_size, MAX_MODEL_BYTES, "bytes in a model, uncompressed")
    header_size = archive.getinfo(_HEADER_NAME).file_size
    check_limit(header_size, MAX_HEADER_BYTES, "bytes in a model's header")
    header = json.loads(_read_member(archive, _HEADER_NAME))
    if header["format"] > FORMAT_VERSION:
        raise ModelError(
            f"the model is from a newer version (format {header['format']}, but this version "
            f"reads up to {FORMAT_VERSION}); upgrade sketchpgm"
        )
    manifest = {key: header[key] for key in ("about", "dtypes")}
    array_files = {name: _read_member(archive, f"{name}.npy") for name in header["dtypes"]}
    if _compute_checksum(manifest, array_files) != header["sha256"]:
        raise ValueError("checksum mismatch")
    arrays = {
        name: _decode_array(array_files[name], dtype) for name, dtype in header["dtypes"].items()
    }
    return header["about"], migrate_arrays(header["format"], header["about"], arrays)


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    # zipfile bounds decompression only for these methods, and only if `read` is given a size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"unsupported compression method {member.compress_type}")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _encode_array(array: np.ndarray) -> bytes:
    """Return a `.npy` file, using the narrowest float type that represents every value exactly."""
    if array.dtype.kind == "f":
        with np.errstate(over="ignore", under="ignore"):
            casts = (array.astype(dtype) for dtype in (np.float16, np.float32))
            array = next((cast for cast in casts if np.array_equal(cast, array)), array)
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _decode_array(data: bytes, dtype: str) -> np.ndarray:
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if {array.dtype.kind, np.dtype(dtype).kind} - set("biuf"):
        raise ValueError("an array has a non-numeric dtype")
    return array.astype(dtype, copy=False)


def _compute_checksum(manifest: Mapping[str, Any], array_files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode())
    for name in sorted(array_files):
        digest.update(array_files[name])
    return digest.hexdigest()
