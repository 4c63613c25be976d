"""Interleaved timing of several implementations."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

type Task = Callable[[], object]

_MIN_SAMPLE_SECONDS = 0.002  # A faster task is called repeatedly within one sample.


def time_interleaved(
    tasks: Mapping[str, Task],
    round_count: int = 7,
    budget_seconds: float = 1.0,
    clock: Callable[[], float] = time.process_time,
    is_warmed_up: bool = False,
) -> dict[str, float]:
    """Time `tasks` in round-robin order, so that background load affects all of them equally.

    Parameters
    ----------
    tasks : mapping of str to callable
        The functions to time, by name.
    round_count : int
        The number of rounds after the first.
    budget_seconds : float
        A task that exceeds this total time is skipped in the remaining rounds.
    clock : callable
        Returns the current time in seconds.
    is_warmed_up : bool
        If False, the first round may include compilation and is excluded from the budget.

    Returns
    -------
    dict of str to float
        The minimum time per call of each task, in seconds.
    """
    min_times = dict.fromkeys(tasks, float("inf"))
    total_times = dict.fromkeys(tasks, 0.0)
    for round_index in range(1 + round_count):
        for name, task in tasks.items():
            if total_times[name] > budget_seconds:
                continue
            call_count = 1 + int(_MIN_SAMPLE_SECONDS / max(min_times[name], 1e-6))
            start_time = clock()
            for _ in range(call_count):
                task()
            elapsed = clock() - start_time
            min_times[name] = min(min_times[name], elapsed / call_count)
            if round_index or is_warmed_up:
                total_times[name] += elapsed
    return min_times


@contextmanager
def pin_to_one_core() -> Iterator[None]:
    """Restrict this thread, and the threads that it starts, to one core.

    Linux adds the CPU time of a thread on another core to the process clock only at the next
    scheduler tick. JAX computes on a worker thread, so a short sample could omit most of its time.
    """
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
