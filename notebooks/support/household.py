"""Simulated days of housework, as recorded by two sensors. The simulation uses no DBN."""

from typing import NamedTuple

import numpy as np

SENSOR_NAMES = ("power (kW)", "sound (dB)")
SENSOR_NOISE = (0.2, 3.0)
"""The standard deviation of each sensor."""
PHASE_MEANS = {
    "cooking": {"chop": (0.3, 58), "fry": (2.2, 68), "simmer": (1.2, 42)},
    "laundry": {"sort": (0.3, 44), "wash": (2.2, 54), "iron": (1.2, 42)},
    "phone": {"talk": (0.3, 72)},
}
"""The mean sensor values by activity and phase. "simmer" and "iron" are identical on purpose."""
CALL_PROBABILITY = 0.07
"""The probability, per minute of a chore, that a phone call interrupts it."""


class Day(NamedTuple):
    """One simulated day. Every field has one entry per minute."""

    measurements: np.ndarray
    """Shape (minutes, sensors)."""
    activities: list[tuple[str, ...]]
    """The activity stack: ("cooking",), or ("cooking", "phone") during a call."""
    phases: list[str]


def simulate_days(day_count: int, seed: int = 0) -> list[Day]:
    """Simulate days of four chores each, alternating between cooking and laundry."""
    return [_simulate_day(np.random.default_rng([seed, index])) for index in range(day_count)]


def _simulate_day(rng: np.random.Generator) -> Day:
    minutes: list[tuple[tuple[str, ...], str]] = []
    for chore in 2 * rng.permutation(["cooking", "laundry"]).tolist():
        chore_phases = [phase for phase in PHASE_MEANS[chore] for _ in range(rng.integers(3, 9))]
        for minute, phase in enumerate(chore_phases):
            if minute > 0 and rng.random() < CALL_PROBABILITY:
                minutes += [((chore, "phone"), "talk")] * rng.integers(2, 7)
            minutes.append(((chore,), phase))
    means = [PHASE_MEANS[stack[-1]][phase] for stack, phase in minutes]
    activities, phases = map(list, zip(*minutes, strict=True))
    return Day(rng.normal(means, SENSOR_NOISE), activities, phases)
