"""Limits and checks for the engines that use a dense transition matrix."""

import math

from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.errors import EngineError

MAX_STATES = 4_000
MAX_EMISSION_ENTRIES = 2**25
"""The limit on frames * states, which bounds memory: eight such arrays take 2 GiB."""
MAX_WORK = 2**31
"""The limit on frames * states**2, which bounds time."""


def check_problem_size(engine_name: str, scores: Scores, max_frames: int) -> None:
    """Raise `EngineError` if `scores` exceeds `MAX_STATES` or `max_frames`."""
    state_count = len(scores.state_space)
    if state_count > MAX_STATES:
        limit = f"{MAX_STATES:,} joint states, got {state_count:,}"
    elif scores.frame_count > max_frames:
        limit = f"{max_frames:,} frames of {state_count:,} joint states, got {scores.frame_count:,}"
    else:
        return
    raise EngineError(f"engine={engine_name!r} supports at most {limit}; use engine='compiled'")


def check_underflow(engine_name: str, actual: float, expected: float) -> None:
    """Raise `EngineError` unless a library's log total `actual` matches the exact `expected`.

    pgmpy and pomegranate multiply plain probabilities, and neither reports underflow.
    """
    if not math.isclose(actual, expected, rel_tol=1e-12, abs_tol=1e-7):
        raise EngineError(
            f"numerical underflow in engine={engine_name!r}: log total is {actual}, "
            f"expected {expected}; use engine='compiled'"
        )
