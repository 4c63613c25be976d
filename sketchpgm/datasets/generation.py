"""Generate labelled sketches from a table of domains."""

from collections.abc import Iterator
from functools import partial
from numbers import Integral, Real
from typing import Protocol

from sketchpgm.datasets.analog import ANALOG_SPEC, PAPER_SPEC, generate_circuit_sketch
from sketchpgm.datasets.flowcharts import generate_flowchart_sketch
from sketchpgm.datasets.logic import generate_logic_sketch
from sketchpgm.datasets.pen import WriterProfile, WriterRandom
from sketchpgm.errors import ConfigError
from sketchpgm.ink import Sketch


class Domain(Protocol):
    """A generator of one kind of diagram. Any function with this signature is a domain."""

    def __call__(self, interspersing: float, rng: WriterRandom, /) -> Sketch:
        """Return one labelled sketch, usually from `sketchpgm.datasets.pen.render_sketch`.

        Parameters
        ----------
        interspersing : float
            From 0 to 1: how often the writer leaves an object unfinished and returns to it.
        rng : WriterRandom
            The writer's habits, and the only source of randomness.
        """


DOMAINS: dict[str, Domain] = {
    "paper": partial(generate_circuit_sketch, PAPER_SPEC),
    "analog": partial(generate_circuit_sketch, ANALOG_SPEC),
    "logic": generate_logic_sketch,
    "flowcharts": generate_flowchart_sketch,
}


def generate(
    n: int,
    *,
    domain: str | Domain = "paper",
    seed: int = 0,
    writers: int = 8,
    interspersing: float = 0.5,
) -> list[Sketch]:
    """Generate `n` labelled sketches. The same arguments always give the same ink.

    Parameters
    ----------
    n : int
        Number of sketches. Sketch i does not depend on `n`.
    domain : str or Domain
        "paper" for circuits with the paper's five classes, "analog", "logic", "flowcharts", or a
        generator of your own.
    seed : int
        Non-negative seed of the diagrams and of the writers' habits.
    writers : int
        Number of simulated writers. Sketch i is drawn by writer ``i % writers``.
    interspersing : float
        Probability that a bipolar transistor is interrupted by other ink. Each other
        class is interrupted at a fixed multiple of this probability.

    Returns
    -------
    list of Sketch
        Sketches with timestamps, `id` and `writer`. Every point belongs to exactly one object.

    Raises
    ------
    ConfigError
        If an argument has the wrong type or is out of range, or `domain` is unknown.
    """
    return list(
        iter_generate(n, domain=domain, seed=seed, writers=writers, interspersing=interspersing)
    )


def iter_generate(
    n: int,
    *,
    domain: str | Domain = "paper",
    seed: int = 0,
    writers: int = 8,
    interspersing: float = 0.5,
) -> Iterator[Sketch]:
    """Return a lazy iterator over the sketches of `generate`, which documents the parameters.

    Raises
    ------
    ConfigError
        If an argument is invalid. The arguments are validated before the first iteration.
    """
    for name, value, minimum in (("n", n, 0), ("seed", seed, 0), ("writers", writers, 1)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
            raise ConfigError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    generate_ink = DOMAINS.get(domain) if isinstance(domain, str) else domain
    if not callable(generate_ink):
        raise ConfigError(f"unknown domain {domain!r}; choose from {', '.join(DOMAINS)}")
    if not isinstance(interspersing, Real) or not 0 <= interspersing <= 1:
        raise ConfigError(f"interspersing must be a number from 0 to 1, got {interspersing!r}")

    name = domain if isinstance(domain, str) else "sketch"

    def generate_sketch(index: int) -> Sketch:
        sketch_id, writer_id = f"{name}-{seed}-{index:04d}", f"w{index % writers + 1:02d}"
        rng = WriterRandom(WriterProfile(f"{seed}/{writer_id}"), sketch_id)
        sketch = generate_ink(interspersing, rng)
        sketch.id, sketch.writer = sketch_id, writer_id
        return sketch

    return (generate_sketch(index) for index in range(n))
