"""Generated flowcharts: `layout` chooses a chart, and `drawing` draws it."""

from sketchpgm.datasets.flowcharts.drawing import generate_flowchart_sketch

__all__ = ["generate_flowchart_sketch"]
