"""The clean drawing of a recognised diagram."""

from matplotlib.axes import Axes

from sketchpgm.config.diagram_loading import DiagramSource, resolve_diagram_config
from sketchpgm.diagram.problems import collect_problems
from sketchpgm.export.schematic.figure import draw_schematic
from sketchpgm.ink import Sketch, validate
from sketchpgm.viz.canvas import get_or_create_axes


def plot_schematic(
    result: Sketch, ax: Axes | None = None, *, domain: DiagramSource | None = None
) -> Axes:
    """Plot a diagram with standard symbols and straight wires, and mark its problems.

    Parameters
    ----------
    result : Sketch
        With connections, as `Recognizer.predict` and `infer_structure` return it.
    ax : Axes, optional
    domain : str, path, dict or DiagramConfig, optional
        The roles of the classes. By default, those of the built-in domain that matches `result`.

    Returns
    -------
    Axes
    """
    config = resolve_diagram_config(validate(result), domain)
    ax = get_or_create_axes(ax, 6, 4)
    draw_schematic(result, config, collect_problems(result, config), ax)
    return ax
