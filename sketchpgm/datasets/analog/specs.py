"""The distribution of circuits in each domain."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CircuitSpec:
    """Classes, sizes and drawing styles of a circuit domain.

    Attributes
    ----------
    two_terminal_weights, transistor_weights : dict of str to float
        Relative frequency of each class.
    transistor_counts : tuple of int
        The target number of transistors is drawn uniformly from these values.
    symbol_count_range : tuple of int
        Inclusive bounds on the target number of two-terminal symbols.
    interspersing_factors : dict of str to float
        Probability that a symbol of each class is interrupted, as a multiple of the
        `interspersing` argument. Classes that are absent are never interrupted.
    is_freehand : bool
        Enables grounds, bridges, diagonal branches, junction dots, overtracing, the kinds of
        interspersing that the paper does not model, and the annotation of nets and terminals.
    primitive_count_range : tuple of int, optional
        Inclusive bounds on the estimated number of primitives in a sketch.
    op_amp_rate, crossing_rate, caption_rate : float
        Probability that a sketch has an op-amp, wires that cross, or handwriting, if there is room.
    """

    two_terminal_weights: dict[str, float]
    transistor_weights: dict[str, float]
    transistor_counts: tuple[int, ...]
    symbol_count_range: tuple[int, int]
    interspersing_factors: dict[str, float]
    is_freehand: bool
    primitive_count_range: tuple[int, int] | None = None
    op_amp_rate: float = 0.0
    crossing_rate: float = 0.0
    caption_rate: float = 0.0


PAPER_SPEC = CircuitSpec(
    two_terminal_weights={"resistor": 5, "capacitor": 2, "battery": 2},
    transistor_weights={"transistor": 1},
    transistor_counts=(1, 2, 2, 3),
    symbol_count_range=(8, 11),
    interspersing_factors={"transistor": 1},
    is_freehand=False,
    primitive_count_range=(88, 101),
)

ANALOG_SPEC = CircuitSpec(
    two_terminal_weights={
        "resistor": 52,
        "battery": 8,
        "capacitor": 7,
        "diode": 6,
        "voltage_source": 6,
        "current_source": 4,
        "ac_source": 4,
        "inductor": 7,
        "switch": 5,
    },
    transistor_weights={"transistor": 1, "fet": 0.8},
    transistor_counts=(0, 0, 0, 1, 1, 1, 2, 2, 2, 3),
    symbol_count_range=(4, 10),
    interspersing_factors={
        "transistor": 1,
        "fet": 1.6,
        "voltage_source": 0.9,
        "ac_source": 0.5,
        "current_source": 0.2,
        "op_amp": 0.6,
        "switch": 0.2,
        "diode": 0.1,
        "capacitor": 0.05,
        "battery": 0.04,
        "ground": 0.02,
        "resistor": 0.02,
        "inductor": 0.02,
    },
    is_freehand=True,
    op_amp_rate=0.22,
    crossing_rate=0.45,
    caption_rate=0.6,
)
