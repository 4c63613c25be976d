"""The generated circuit domains "paper" and "analog".

`topology` and `layout` sample a circuit. `traversal` orders its marks, which `symbols` and the
modules named after classes build. `captions` adds handwriting, and `connectivity` records the nets.
`sketchpgm.datasets.pen` turns the marks into ink. The unit of length is about one capacitor plate.
"""

from sketchpgm.datasets.analog.generation import generate_circuit_sketch
from sketchpgm.datasets.analog.specs import ANALOG_SPEC, PAPER_SPEC, CircuitSpec

__all__ = ["ANALOG_SPEC", "PAPER_SPEC", "CircuitSpec", "generate_circuit_sketch"]
