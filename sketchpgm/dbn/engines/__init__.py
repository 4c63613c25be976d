"""Exact inference engines with one interface. Each imports its library on first use."""

import functools
import pkgutil

from sketchpgm.dbn.engines.base import Engine
from sketchpgm.errors import EngineError

__all__ = ["ENGINES", "Engine", "get_engine"]

_ENGINE_CLASSES = {
    "junction-tree": "junction_tree:JunctionTreeEngine",
    "viterbi": "pomegranate_hmm:PomegranateEngine",
    "compiled": "compiled.engine:CompiledEngine",
    "reference": "reference:ReferenceEngine",
}
ENGINES = tuple(_ENGINE_CLASSES)


@functools.cache
def get_engine(name: str = "compiled") -> Engine:
    """Return an inference engine.

    Parameters
    ----------
    name : str
        "compiled" (numba), "reference" (textbook NumPy), "junction-tree" (pgmpy) or "viterbi"
        (pomegranate).

    Returns
    -------
    Engine

    Raises
    ------
    EngineError
        If `name` is unknown, or the engine's library is not installed.
    """
    if name not in _ENGINE_CLASSES:
        raise EngineError(f"unknown engine {name!r}; choose from {', '.join(ENGINES)}")
    return pkgutil.resolve_name(f"{__name__}.{_ENGINE_CLASSES[name]}")()
