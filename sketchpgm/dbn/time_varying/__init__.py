"""Chains whose states and factors differ from frame to frame, and exact inference on them."""

import functools
import pkgutil

from sketchpgm.dbn.time_varying.chain import TimeVaryingChain, TimeVaryingEngine
from sketchpgm.errors import EngineError

__all__ = ["TimeVaryingChain", "TimeVaryingEngine", "get_time_varying_engine"]

_ENGINE_CLASSES = {
    "junction-tree": "junction_tree:JunctionTreeEngine",
    "viterbi": "pomegranate_hmm:PomegranateEngine",
    "compiled": "compiled:CompiledEngine",
    "reference": "reference:ReferenceEngine",
}


@functools.cache
def get_time_varying_engine(name: str = "compiled") -> TimeVaryingEngine:
    """Return the counterpart of `get_engine(name)` for a `TimeVaryingChain`.

    Raises
    ------
    EngineError
        If `name` is unknown, or the engine's library is not installed.
    """
    if name not in _ENGINE_CLASSES:
        raise EngineError(f"unknown engine {name!r}; choose from {', '.join(_ENGINE_CLASSES)}")
    return pkgutil.resolve_name(f"{__name__}.{_ENGINE_CLASSES[name]}")()
