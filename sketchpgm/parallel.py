"""Parallel execution on local processes or on a Dask cluster, through joblib."""

import functools
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import batched, chain
from typing import TYPE_CHECKING, Any

from sketchpgm.domain_selection import predict_with_bundled
from sketchpgm.errors import ConfigError
from sketchpgm.ink import Sketch
from sketchpgm.recognizer import Recognizer

if TYPE_CHECKING:
    from distributed import Client
    from joblib import Parallel

_BATCH_SIZE = 24
"""Sketches per job: enough to amortize sending the model with each job."""
_BATCHES_PER_WORKER = 4
"""Bounds the number of sketches in memory."""
_CONNECTION_TIMEOUT_SECONDS = 10
_PARENT_POLL_SECONDS = 0.5


@contextmanager
def open_worker_pool(
    workers: int = 1, scheduler: str | None = None, **options: Any
) -> "Iterator[Parallel]":  # noqa: UP037 - joblib is imported on first use
    """Open a joblib pool of local processes or of Dask workers.

    Parameters
    ----------
    workers : int
        The number of local processes, or -1 for one per core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers replace the local processes.
    **options
        Passed to `joblib.Parallel`.

    Yields
    ------
    joblib.Parallel

    Raises
    ------
    ConfigError
        If `workers` is invalid, Dask is not installed or the scheduler is unreachable.
    """
    from joblib import Parallel, parallel_config

    if workers < 1 and workers != -1:
        raise ConfigError(f"workers should be at least 1, or -1 for one per core, not {workers}")
    with ExitStack() as stack:
        if scheduler:
            client = stack.enter_context(_connect_to_scheduler(scheduler))
            stack.enter_context(parallel_config("dask", client=client))
            workers = -1
        elif workers != 1:
            options |= {"initializer": _watch_parent, "initargs": (os.getpid(),)}
        # Memory-mapped arrays are read-only, and numba would recompile each kernel for them.
        yield stack.enter_context(Parallel(workers, max_nbytes=None, batch_size=1, **options))


def predict_lazily(
    recognizer: Recognizer | None,
    sketches: Iterable[Sketch],
    engine: str | None = None,
    workers: int = 1,
    scheduler: str | None = None,
) -> Iterator[Sketch]:
    """Recognise a corpus, with only a few batches in memory at a time.

    Parameters
    ----------
    recognizer : Recognizer or None
        A trained recogniser. None selects a bundled model for each sketch.
    sketches : iterable of Sketch
        Consumed incrementally.
    engine : str, optional
        The inference engine. By default, the config's.
    workers, scheduler
        See `open_worker_pool`.

    Yields
    ------
    Sketch
        The result of `Recognizer.predict` for each sketch, in input order.
    """
    if workers == 1 and not scheduler:
        predict = recognizer.predict if recognizer else predict_with_bundled
        yield from (predict(sketch, engine) for sketch in sketches)
        return
    from joblib import delayed, effective_n_jobs

    model_bytes = recognizer.to_bytes() if recognizer else None
    with open_worker_pool(workers, scheduler) as pool:
        chunk_size = _BATCHES_PER_WORKER * _BATCH_SIZE * effective_n_jobs(pool.n_jobs)
        for chunk in batched(sketches, chunk_size, strict=False):
            unlabelled = (replace(sketch, objects=[]) for sketch in chunk)
            batch_results = pool(
                delayed(_predict_batch)(model_bytes, list(batch), engine)
                for batch in batched(unlabelled, _BATCH_SIZE, strict=False)
            )
            for sketch, result in zip(chunk, chain.from_iterable(batch_results), strict=True):
                yield replace(result, strokes=sketch.strokes)


def _watch_parent(parent_id: int) -> None:
    """Make this worker exit when the process `parent_id` does, even if that is killed."""
    import psutil

    def poll_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=poll_parent, daemon=True).start()


def _predict_batch(
    model_bytes: bytes | None, batch: list[Sketch], engine: str | None
) -> list[Sketch]:
    """Return the results without their strokes, which the caller already has."""
    if model_bytes is None:
        results = [predict_with_bundled(sketch, engine) for sketch in batch]
    else:
        results = _load_cached_recognizer(model_bytes, threading.get_ident()).predict(batch, engine)
    return [replace(result, strokes=[]) for result in results]


@functools.lru_cache(16)
def _load_cached_recognizer(model_bytes: bytes, thread_id: int) -> Recognizer:
    """Load a model once per worker thread, rather than once per batch."""
    return Recognizer.from_bytes(model_bytes)


def _connect_to_scheduler(scheduler: str) -> Client:
    try:
        from distributed import Client
    except ImportError:
        raise ConfigError("a scheduler requires Dask: pip install 'dask[distributed]'") from None
    try:
        return Client(scheduler, timeout=_CONNECTION_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConfigError(f"cannot reach the Dask scheduler {scheduler!r}: {error}") from None
