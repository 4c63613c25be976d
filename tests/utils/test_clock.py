import itertools
import time

import pytest

from sketchpgm._utils.clock import select_clock


@pytest.mark.parametrize(("tick", "expected"), [(1 / 64, "perf_counter"), (1e-6, "process_time")])
def test_cpu_time_is_selected_only_if_its_tick_is_fine(monkeypatch, tick, expected):
    call_counter = itertools.count()
    monkeypatch.setattr(time, "process_time", lambda: next(call_counter) // 10 * tick)
    assert select_clock() is getattr(time, expected)
