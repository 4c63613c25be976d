"""Training jobs, the units of parallel work: each trains one model and predicts with variants."""

import copy
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import orjson

from sketchpgm._utils.error_context import add_error_context
from sketchpgm._utils.paths import is_writable_directory
from sketchpgm._utils.plugins import FEATURE_PLUGINS
from sketchpgm.config.schema import Config
from sketchpgm.errors import ConfigError, InkError, ModelError
from sketchpgm.experiments.cache import FoldCache
from sketchpgm.experiments.external import CustomEstimator, predict_with_estimator, remove_labels
from sketchpgm.experiments.hashing import compute_code_hash
from sketchpgm.ink import Sketch
from sketchpgm.io.records import build_sketch_record, parse_sketch_record
from sketchpgm.model.classes import relabel_sketches
from sketchpgm.parallel import open_worker_pool
from sketchpgm.recognizer import Recognizer


class PredictionTask(NamedTuple):
    """Test sketches, and a config that `Recognizer.variant` derives from the job's model."""

    key: str
    title: str
    config: Config
    sketches: list[Sketch]


class TrainingJob(NamedTuple):
    """A config, its training sketches, and the tasks that use the trained model."""

    key: str
    title: str
    config: Config
    sketches: list[Sketch]
    tasks: list[PredictionTask]
    estimator: CustomEstimator | None
    """A user's estimator to train instead of `config`."""
    feature_functions: Mapping[str, Any]
    """The config's custom features, since a worker process does not share the registry."""

    @property
    def is_cacheable(self) -> bool:
        """Whether the job runs no user code, whose helpers, globals and files no hash can cover."""
        return not self.estimator and not self.feature_functions


class TaskPredictions(NamedTuple):
    """The result of a `PredictionTask`."""

    sketches: list[Sketch]
    """The prediction for each test sketch. Its strokes may be omitted."""
    fragmented_object_count: int | None = None
    """The number of training objects that were split because no pair allows their interruption."""

    def to_bytes(self) -> bytes:
        """Serialise the predictions as the JSON of a cache entry."""
        records = [build_sketch_record(replace(sketch, strokes=[])) for sketch in self.sketches]
        return orjson.dumps({"sketches": records, "in_pieces": self.fragmented_object_count})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Deserialise the output of `to_bytes`."""
        entry = orjson.loads(content)
        sketches = [parse_sketch_record(record, "") for record in entry["sketches"]]
        return cls(sketches, entry["in_pieces"])


class JobResults(NamedTuple):
    """The combined results of all jobs of a run."""

    predictions: dict[str, TaskPredictions]
    """Keyed by `PredictionTask.key`."""
    training_seconds: dict[str, float]
    """The duration of each training that was not cached, keyed by `TrainingJob.title`."""
    seconds_by_job: dict[str, float]
    """The duration of each training, cached or not, keyed by `TrainingJob.key`."""


@dataclass
class _WorkerResponse:
    """The serialised results of one job. A worker may have no access to the cache directory."""

    job_key: str
    code_hash: str
    training_seconds: float | None = None
    """None if the model was loaded from the cache."""
    model_bytes: bytes | None = None
    prediction_bytes: dict[str, bytes] = field(default_factory=dict)
    error: Exception | None = None


def run_training_jobs(
    jobs: Sequence[TrainingJob],
    cache: FoldCache,
    *,
    workers: int,
    scheduler: str | None,
    keep_models: bool,
    progress: bool,
) -> JobResults:
    """Compute the predictions of every task that is not cached, and cache each as it arrives.

    Parameters
    ----------
    jobs : sequence of TrainingJob
        The jobs, in the order in which they should start.
    cache : FoldCache
        The cache of predictions and models.
    workers : int
        The number of processes, or -1 for one per core.
    scheduler : str or None
        The address of a Dask scheduler to use instead of local processes.
    keep_models : bool
        Whether to cache the trained models too.
    progress : bool
        Whether to show a progress bar in a terminal or a notebook.

    Returns
    -------
    JobResults

    Raises
    ------
    ConfigError
        If there is work to do and the cache directory is not writable.
    """
    from joblib import delayed, effective_n_jobs
    from tqdm.auto import tqdm

    cacheable_jobs = [job for job in jobs if job.is_cacheable]
    results = JobResults(
        _load_cached_predictions(cacheable_jobs, cache),
        {},
        _load_cached_seconds(cacheable_jobs, cache),
    )
    pending_jobs = {}
    for job in jobs:
        tasks = [task for task in job.tasks if task.key not in results.predictions]
        if tasks or (keep_models and not cache.find_entry(job.key, "model")):
            pending_jobs[job.key] = job._replace(tasks=tasks)
    if not pending_jobs:
        return results
    if not is_writable_directory(cache.directory):
        raise ConfigError(f"{cache.directory}: the cache directory is not writable")

    if workers > 0 or workers == -1:
        workers = min(effective_n_jobs(workers), len(pending_jobs))
    calls = (
        delayed(_run_training_job)(job, _read_cached_model(job, cache), keep_models)
        for job in pending_jobs.values()
    )
    with (
        open_worker_pool(workers, scheduler, return_as="generator_unordered") as pool,
        tqdm(
            total=len(jobs),
            initial=len(jobs) - len(pending_jobs),
            unit=" trainings",
            disable=None if progress else True,  # None disables the bar if there is no terminal.
        ) as progress_bar,
    ):
        for response in pool(calls):
            _store_response(response, pending_jobs[response.job_key], cache, results)
            if response.error:
                raise response.error
            progress_bar.update()
    return results


def _run_training_job(
    job: TrainingJob, cached_model: bytes | None, keep_model: bool
) -> _WorkerResponse:
    """Load or train the job's model and run its tasks. This function runs in a worker."""
    # `threadpool_limits` only affects libraries that are already loaded.
    import sklearn  # noqa: F401
    from threadpoolctl import threadpool_limits

    response = _WorkerResponse(job.key, compute_code_hash())
    FEATURE_PLUGINS.registered.update(job.feature_functions)
    try:
        # Floating-point sums depend on the thread count, which must not vary with `workers`.
        with threadpool_limits(1):
            with add_error_context(job.title):
                model = _load_or_train_model(job, cached_model, keep_model, response)
            for task in job.tasks:
                with add_error_context(task.title):
                    predictions = _run_prediction_task(task, model, job)
                response.prediction_bytes[task.key] = predictions.to_bytes()
    except Exception as error:
        # The caller raises the error after it has cached the completed tasks.
        response.error = error
    return response


def _load_or_train_model(
    job: TrainingJob, cached_model: bytes | None, keep_model: bool, response: _WorkerResponse
) -> Any:
    """Return the job's model. If it is trained, record the duration and model in `response`."""
    if cached_model:
        with suppress(ModelError):  # A corrupt model is retrained.
            return Recognizer.from_bytes(cached_model)
    if job.estimator:
        model = job.estimator.create_instance()
        # The estimator may modify its input, which other folds also use.
        sketches = copy.deepcopy(relabel_sketches(job.config, (), job.sketches))
    else:
        model, sketches = Recognizer(job.config, progress=False), job.sketches
    start_time = time.perf_counter()
    model.fit(sketches)
    response.training_seconds = time.perf_counter() - start_time
    if keep_model and not job.estimator:
        response.model_bytes = model.to_bytes()
    return model


def _run_prediction_task(task: PredictionTask, model: Any, job: TrainingJob) -> TaskPredictions:
    if job.estimator:
        return TaskPredictions(predict_with_estimator(model, task.sketches))
    variant = model.variant(task.config, job.sketches)
    predictions = variant.predict(remove_labels(task.sketches))
    return TaskPredictions(predictions, variant.model_.inexpressible)


def _store_response(
    response: _WorkerResponse, job: TrainingJob, cache: FoldCache, results: JobResults
) -> None:
    """Add the completed parts of `response` to `cache` and `results`."""
    if response.training_seconds is not None:
        results.training_seconds[job.title] = round(response.training_seconds, 2)
        results.seconds_by_job[job.key] = response.training_seconds
        if job.is_cacheable:
            duration = repr(response.training_seconds).encode()
            cache.store_entry(job.key, "seconds", duration, job.title, response.code_hash)
    if response.model_bytes:
        cache.store_entry(job.key, "model", response.model_bytes, job.title, response.code_hash)
    for task in job.tasks:
        if content := response.prediction_bytes.get(task.key):
            if job.is_cacheable:
                cache.store_entry(task.key, "json", content, task.title, response.code_hash)
            results.predictions[task.key] = TaskPredictions.from_bytes(content)


def _read_cached_model(job: TrainingJob, cache: FoldCache) -> bytes | None:
    path = cache.find_entry(job.key, "model")
    return path.read_bytes() if path and job.is_cacheable else None


def _load_cached_seconds(jobs: Sequence[TrainingJob], cache: FoldCache) -> dict[str, float]:
    seconds_by_job = {}
    for job in jobs:
        if path := cache.find_entry(job.key, "seconds"):
            with suppress(ValueError):  # A corrupt duration is reported as missing.
                seconds_by_job[job.key] = float(path.read_bytes())
    return seconds_by_job


def _load_cached_predictions(
    jobs: Sequence[TrainingJob], cache: FoldCache
) -> dict[str, TaskPredictions]:
    predictions = {}
    for task in (task for job in jobs for task in job.tasks):
        if path := cache.find_entry(task.key, "json"):
            try:
                predictions[task.key] = TaskPredictions.from_bytes(path.read_bytes())
            except orjson.JSONDecodeError, InkError, KeyError, TypeError:
                warnings.warn(f"{path} is corrupt; recomputing its fold", stacklevel=1)
    return predictions
