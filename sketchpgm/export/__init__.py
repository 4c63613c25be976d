"""Write a recognised diagram for other programs. Each format has its own module."""

from sketchpgm.export.registry import EXPORT_FORMATS, export_diagram

__all__ = ["EXPORT_FORMATS", "export_diagram"]
