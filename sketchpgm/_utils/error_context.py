"""Locations and values in error messages."""

from collections.abc import Iterator
from contextlib import contextmanager

from sketchpgm.errors import LimitError, SketchpgmError

_MAX_VALUE_LENGTH = 60


@contextmanager
def add_error_context(location: object) -> Iterator[None]:
    """Prefix `location`, unless it is empty, to any `SketchpgmError` raised in the block.

    A `MemoryError` becomes a `LimitError`, so that it too names the file or sketch.
    """
    try:
        yield
    except SketchpgmError as error:
        raise type(error)(f"{location}: {error}" if location else str(error)) from None
    except MemoryError:
        message = "needs more memory than is available; split it into smaller parts"
        raise LimitError(f"{location}: {message}" if location else message) from None


def format_value(value: object) -> str:
    """Return `repr(value)`, truncated to 60 characters, for an error message."""
    text = repr(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else text[: _MAX_VALUE_LENGTH - 3] + "..."
