"""Generated logic diagrams: `layout` chooses a circuit, and `drawing` draws it with `gates`."""

from sketchpgm.datasets.logic.drawing import generate_logic_sketch

__all__ = ["generate_logic_sketch"]
