"""The interface between the SVG renderer in `viz` and the layers below it.

`ink` cannot import `viz`, so the root package registers the renderer here, by name.
"""

from collections.abc import Callable
from pkgutil import resolve_name

SVG_OVERLAY_CLASS = "sketchpgm-notes"
"""The CSS class of everything rendered besides the strokes. The SVG reader skips it."""

_renderer_reference = ""


def register_svg_renderer(reference: str) -> None:
    """Register the `module:function` that converts a sketch to SVG text, without importing it."""
    global _renderer_reference
    _renderer_reference = reference


def load_svg_renderer() -> Callable[[object], str]:
    """Import and return the registered renderer."""
    return resolve_name(_renderer_reference)
