"""Generate one labelled circuit sketch."""

from sketchpgm.datasets.analog.captions import add_captions
from sketchpgm.datasets.analog.circuit import Circuit
from sketchpgm.datasets.analog.connectivity import annotate_connections
from sketchpgm.datasets.analog.layout import sample_circuit
from sketchpgm.datasets.analog.specs import CircuitSpec
from sketchpgm.datasets.analog.traversal import sample_drawing_order
from sketchpgm.datasets.pen import (
    StrokePlan,
    WriterRandom,
    estimate_primitive_count,
    join_into_strokes,
    render_sketch,
)
from sketchpgm.ink import Sketch

PRIMITIVES_PER_SYMBOL = 13
"""Approximate number of primitives that a two-terminal symbol and its wires add."""


def generate_circuit_sketch(spec: CircuitSpec, interspersing: float, rng: WriterRandom) -> Sketch:
    """Sample a circuit and simulate a writer drawing it.

    Parameters
    ----------
    spec : CircuitSpec
        The distribution of circuits.
    interspersing : float
        Probability that a bipolar transistor is interrupted.
    rng : WriterRandom

    Returns
    -------
    Sketch
        Each symbol is one object, and so is each caption and each connected set of wires.
    """
    circuit, plans = _sample_stroke_plans(spec, interspersing, rng)
    annotations = annotate_connections(circuit) if spec.is_freehand else {}
    if spec.caption_rate and rng.sample_bernoulli(spec.caption_rate):
        plans, captions = add_captions(circuit, plans, rng)
        annotations |= captions
    return render_sketch(plans, rng, circuit.compute_net_indices(), annotations)


def _sample_stroke_plans(
    spec: CircuitSpec, interspersing: float, rng: WriterRandom
) -> tuple[Circuit, list[StrokePlan]]:
    """Sample circuits until the estimated primitive count is in `spec.primitive_count_range`."""
    symbol_count = rng.randint(*spec.symbol_count_range)
    while True:
        circuit = sample_circuit(spec, symbol_count, rng)
        plans = join_into_strokes(sample_drawing_order(circuit, spec, interspersing, rng), rng)
        if spec.primitive_count_range is None:
            return circuit, plans
        minimum, maximum = spec.primitive_count_range
        estimate = estimate_primitive_count(plans, rng.writer)
        if minimum <= estimate <= maximum:
            return circuit, plans
        deficit = (minimum + maximum) / 2 - estimate
        symbol_count = max(3, symbol_count + round(deficit / PRIMITIVES_PER_SYMBOL))
