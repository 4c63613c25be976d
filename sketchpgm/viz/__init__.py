"""Plots of sketches, networks and inference, and a drawing pad for notebooks.

Every plot function draws on `ax`, or on a new figure if `ax` is None, and returns the axes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sketchpgm.viz.comparison import plot_comparison
    from sketchpgm.viz.convergence import plot_convergence
    from sketchpgm.viz.emissions import plot_emissions
    from sketchpgm.viz.factor_graph import plot_factor_graph
    from sketchpgm.viz.mixture import plot_mixture
    from sketchpgm.viz.network import plot_network, plot_unrolled
    from sketchpgm.viz.pad import DrawingPad
    from sketchpgm.viz.palette import class_colours
    from sketchpgm.viz.posteriors import plot_posteriors
    from sketchpgm.viz.primitives import plot_primitives
    from sketchpgm.viz.schematic import plot_schematic
    from sketchpgm.viz.sketch import plot_sketch
    from sketchpgm.viz.tables import plot_interruptions, plot_table, plot_transitions
    from sketchpgm.viz.timeline import plot_timeline

__all__ = [
    "DrawingPad",
    "class_colours",
    "plot_comparison",
    "plot_convergence",
    "plot_emissions",
    "plot_factor_graph",
    "plot_interruptions",
    "plot_mixture",
    "plot_network",
    "plot_posteriors",
    "plot_primitives",
    "plot_schematic",
    "plot_sketch",
    "plot_table",
    "plot_timeline",
    "plot_transitions",
    "plot_unrolled",
]

# Each name is imported on first use: matplotlib is slow to load, and anywidget is optional.
_MODULE_BY_NAME = {
    "DrawingPad": "pad",
    "class_colours": "palette",
    "plot_comparison": "comparison",
    "plot_convergence": "convergence",
    "plot_emissions": "emissions",
    "plot_factor_graph": "factor_graph",
    "plot_interruptions": "tables",
    "plot_mixture": "mixture",
    "plot_network": "network",
    "plot_posteriors": "posteriors",
    "plot_primitives": "primitives",
    "plot_schematic": "schematic",
    "plot_sketch": "sketch",
    "plot_table": "tables",
    "plot_timeline": "timeline",
    "plot_transitions": "tables",
    "plot_unrolled": "network",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
