"""Recognise hand-drawn diagrams from pen strokes with a switching-parent DBN."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sketchpgm._utils.svg_renderer import register_svg_renderer
from sketchpgm._utils.version import __version__ as __version__
from sketchpgm.io import register_format

if TYPE_CHECKING:
    from sketchpgm.config.loading import load_config
    from sketchpgm.config.schema import Config
    from sketchpgm.datasets import generate
    from sketchpgm.diagram.logic import compute_truth_table
    from sketchpgm.diagram.simulation import simulate_circuit
    from sketchpgm.diagram.structure import infer_structure
    from sketchpgm.domain_selection import select_domain
    from sketchpgm.errors import SketchpgmError
    from sketchpgm.experiments.runner import run_experiment
    from sketchpgm.export import export_diagram
    from sketchpgm.features.custom import register_feature
    from sketchpgm.ink import InkObject, Part, Sketch, Stroke, TypedText
    from sketchpgm.io.reading import iter_read, read
    from sketchpgm.io.writing import write
    from sketchpgm.metrics import evaluate
    from sketchpgm.recognizer import Recognizer

__all__ = [
    "Config",
    "InkObject",
    "Part",
    "Recognizer",
    "Sketch",
    "SketchpgmError",
    "Stroke",
    "TypedText",
    "compute_truth_table",
    "evaluate",
    "export_diagram",
    "generate",
    "infer_structure",
    "iter_read",
    "load_config",
    "read",
    "register_feature",
    "run_experiment",
    "select_domain",
    "simulate_circuit",
    "write",
]

# Public names are imported on first use, so that `import sketchpgm` does not load NumPy.
_MODULE_BY_NAME = {
    "Config": "config.schema",
    "Recognizer": "recognizer",
    "SketchpgmError": "errors",
    "evaluate": "metrics",
    "generate": "datasets",
    "load_config": "config.loading",
    "register_feature": "features.custom",
    "run_experiment": "experiments.runner",
    "select_domain": "domain_selection",
    "write": "io.writing",
    "infer_structure": "diagram.structure",
    "compute_truth_table": "diagram.logic",
    "simulate_circuit": "diagram.simulation",
    "export_diagram": "export",
    **dict.fromkeys(["InkObject", "Part", "Sketch", "Stroke", "TypedText"], "ink"),
    **dict.fromkeys(["iter_read", "read"], "io.reading"),
}
_SUBPACKAGES = ("datasets", "dbn", "errors", "experiments", "ink", "metrics", "viz")

# This module is the composition root. `ink` and `io` are below `viz` and cannot import it, so its
# renderers are registered with them here. A reference is imported on first use.
register_svg_renderer("sketchpgm.viz.svg:render_sketch_svg")
for _name in ("svg", "png", "pdf"):
    _writer = f"sketchpgm.viz.rendering:write_{_name}"
    register_format([f".{_name}"], writer=_writer, allows_gzip=False, keeps_metadata=False)

if not os.access(__path__[0], os.W_OK):
    from sketchpgm._utils.numba_startup import ensure_cache_directory

    ensure_cache_directory()


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, "__version__"]
