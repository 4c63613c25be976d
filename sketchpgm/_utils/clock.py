"""The clock for timing short operations."""

import functools
import time
from collections.abc import Callable

MAX_TICK_SECONDS = 1e-4
_TICK_SAMPLE_COUNT = 3


def select_clock() -> Callable[[], float]:
    """Return `time.process_time` if it resolves 0.1 ms, and otherwise `time.perf_counter`.

    CPU time is insensitive to other load, but on Windows it advances in ticks of 15.6 ms, which is
    longer than a recognition. The tick is measured because `time.get_clock_info` reports the unit
    of the counter, not its update interval.
    """
    return time.process_time if _has_fine_tick(time.process_time) else time.perf_counter


@functools.cache
def _has_fine_tick(clock: Callable[[], float]) -> bool:
    # A single sample can include an interrupt or a garbage collection.
    return any(_measure_tick(clock) <= MAX_TICK_SECONDS for _ in range(_TICK_SAMPLE_COUNT))


def _measure_tick(clock: Callable[[], float]) -> float:
    start_time = clock()
    while (current_time := clock()) == start_time:
        pass
    return current_time - start_time
