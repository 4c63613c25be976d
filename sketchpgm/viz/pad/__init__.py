"""A notebook widget for drawing, live recognition and labelling."""

from importlib.util import find_spec

if find_spec("anywidget") is None:
    raise ModuleNotFoundError(
        "DrawingPad requires anywidget: run `uv sync --inexact --extra notebook` in a clone, "
        "or `pip install anywidget` elsewhere, and then restart Jupyter",
        name="anywidget",
    )

from sketchpgm.viz.pad.widget import DrawingPad

__all__ = ["DrawingPad"]
