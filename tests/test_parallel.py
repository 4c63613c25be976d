import copy
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest
from command_line import run_cli_successfully

from sketchpgm import Recognizer, Stroke, TypedText, generate, parallel, write
from sketchpgm.errors import ConfigError
from sketchpgm.parallel import open_worker_pool, predict_lazily


@pytest.fixture(scope="module")
def circuits():
    return generate(7)


@pytest.fixture(scope="module")
def recognizer(circuits):
    return Recognizer.from_config("paper-auto", training__iterations=2).fit(circuits)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(parallel, "_BATCH_SIZE", 2)


@pytest.mark.parametrize("workers", [1, 2])
def test_results_are_ordered_and_the_input_is_consumed_lazily(recognizer, circuits, workers):
    corpus = (replace(circuits[k % 7], id=str(k)) for k in range(1000))
    results = predict_lazily(recognizer, corpus, workers=workers)
    for k, expected in enumerate(3 * recognizer.predict(circuits)):
        assert next(results) == replace(expected, id=str(k))
    results.close()
    assert int(next(corpus).id) < 50


@pytest.mark.parametrize("workers", [1, 2])
def test_results_keep_the_fields_of_the_input(recognizer, circuits, workers):
    strokes = [replace(stroke, metadata={"color": "red"}) for stroke in circuits[0].strokes]
    typed_texts = [TypedText("R1", 0, 0, 9, 9)]
    sketch = replace(circuits[0], strokes=strokes, typed_texts=typed_texts, metadata={"exam": 3})
    (result,) = predict_lazily(recognizer, [sketch], workers=workers)
    assert result == recognizer.predict(sketch)
    assert (result.strokes, result.typed_texts) == (strokes, typed_texts)
    assert result.metadata == {"exam": 3}


def test_recognize_on_a_dask_cluster_writes_the_same_file(recognizer, circuits, tmp_path):
    distributed = pytest.importorskip("distributed")
    ink_path, model_path = tmp_path / "ink.jsonl", tmp_path / "my.model"
    write(circuits, ink_path)
    recognizer.save(model_path)
    command = ("recognize", ink_path, "-m", model_path, "-o", "-")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        assert (
            run_cli_successfully(*command, "--scheduler", address).stdout
            == run_cli_successfully(*command).stdout
        )
        assert cluster.scheduler.n_tasks >= 4
        with open_worker_pool(scheduler=address) as pool:
            assert pool([(os.getpid, (), {})]) != [os.getpid()]


def test_workers_exit_when_their_parent_is_killed():
    script = """
import os, time
from sketchpgm.parallel import open_worker_pool
with open_worker_pool(2) as pool:
    print(*pool([(os.getpid, (), {})]), flush=True)
    pool([(time.sleep, (60,), {})] * 2)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_a_scheduler_without_dask_gives_an_install_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ConfigError, match="pip install"), open_worker_pool(scheduler="any"):
        pass


def test_a_serialized_stroke_is_an_equal_writable_copy():
    strokes = [
        Stroke([1, 2.5], [3, 4], [0, 9]),
        Stroke(np.arange(6)[::2], [1, 2, 3]),
        Stroke([], [], metadata={"color": "red"}),
    ]
    copies = copy.deepcopy(strokes)
    assert copies == strokes
    copies[0].x += 1
    assert strokes[0].x[0] == 1
