"""Growth of the time for YAML networks and for every query, through the API and the commands."""

import contextlib
import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.hmm_problem import HmmProblem, HmmSpec
from benchmarks.reporting import Row, Rows, format_duration, format_target
from benchmarks.timing import Task, time_interleaved
from benchmarks.workload import Workload
from sketchpgm.cli.dbn import fit_network, infer_states, sample_network
from sketchpgm.dbn import (
    Chain,
    Evidence,
    Network,
    OnlineFilter,
    Table,
    compute_information_criteria,
    fit,
    get_engine,
    load_network,
    prev,
    save_network,
)
from sketchpgm.dbn.evaluators import create_evaluator

SCALES = (1, 10, 100)
MAX_GROWTH = 1.5

type Tasks = dict[str, Task]


def benchmark_dbn_growth(workload: Workload) -> Rows:
    """Time each task at its usual size, and per unit of work at 10 and 100 times that size."""
    yield "Task", "Usual size", "Time", "per unit at 10x", "at 100x", "Target"
    directory = workload.working_directory
    for size, build_tasks in (
        ("400 transitions", partial(_build_file_tasks, directory, _build_dense_network)),
        ("20 sparse states", partial(_build_file_tasks, directory, _build_ring_network)),
        ("300 frames", _build_query_tasks),
        ("50 frames", _build_online_tasks),
        ("300 frames", lambda scale: _build_command_tasks(directory, 1, 300 * scale)),
        ("5 sequences", lambda scale: _build_command_tasks(directory, 5 * scale, 50)),
    ):
        yield from _measure_growth(size, build_tasks)


def _measure_growth(size: str, build_tasks: Callable[[int], Tasks]) -> Iterator[Row]:
    tasks_by_scale = {scale: build_tasks(scale) for scale in SCALES}
    for name in tasks_by_scale[1]:
        with contextlib.redirect_stdout(io.StringIO()):
            tasks_by_scale[1][name]()  # Compile the kernels, and import the libraries.
            calls = {str(scale): tasks[name] for scale, tasks in tasks_by_scale.items()}
            times = time_interleaved(calls, 3, budget_seconds=0.2, is_warmed_up=True)
        usual_seconds = times.pop("1")
        ratios = [seconds / usual_seconds / int(scale) for scale, seconds in times.items()]
        target = format_target(f"at most {MAX_GROWTH}x", max(ratios) <= MAX_GROWTH)
        yield name, size, format_duration(usual_seconds), *(f"{r:.2f}x" for r in ratios), target


def _build_dense_network(scale: int) -> Network:
    return HmmProblem(HmmSpec("Poisson", round(20 * scale**0.5), True, 1, 1)).network


def _build_ring_network(scale: int) -> Network:
    """Return a chain in which each state stays or advances to the next."""
    identity, network = np.eye(20 * scale), Network()
    steps = Table("steps", 0.75 * identity + 0.25 * np.roll(identity, 1, axis=1))
    network.variable("X", len(identity), steps.given(prev("X")), primed=0)
    return network


def _build_file_tasks(
    directory: Path, build_network: Callable[[int], Network], scale: int
) -> Tasks:
    network, path = build_network(scale), directory / f"network-{scale}.yaml"
    save_network(network, path)
    return {
        "`save_network`": partial(save_network, network, path),
        "`load_network`": partial(load_network, path),
        "`compile`": lambda: Chain(network, create_evaluator),
    }


def _build_query_tasks(scale: int) -> Tasks:
    """Query a switching autoregression with one frame in twenty missing."""
    network, frame_count = load_network("switching-autoregression"), 300 * scale
    chain, engine, (name,) = network.compile(), get_engine(), network.observations
    values = network.sample(frame_count)[name]
    values[10::20] = np.nan
    evidence = Evidence({name: values})
    queries = {
        "posteriors": (),
        "best_path": (),
        "filter_states": (),
        "compute_two_slice_marginals": (),
        "find_top_paths": (5,),
        "sample_paths": (5,),
        "impute": (),
        "forecast": (10 * scale,),
    }
    return {
        "`sample`": partial(network.sample, frame_count),
        **{
            f"`{query}`": partial(getattr(engine, query), chain, evidence, *arguments)
            for query, arguments in queries.items()
        },
        "`compute_information_criteria`": partial(
            compute_information_criteria, network, [evidence]
        ),
        "`fit`, 3 iterations": partial(fit, network, [evidence], iterations=3, tolerance=-np.inf),
    }


def _build_online_tasks(scale: int) -> Tasks:
    network = load_network("casino")
    rolls = network.sample(50 * scale)["Roll"].tolist()

    def filter_rolls() -> None:
        online_filter = OnlineFilter(network.compile())
        for roll in rolls:
            online_filter.update({"Roll": roll})

    return {"`OnlineFilter`": filter_rolls}


def _build_command_tasks(directory: Path, sequence_count: int, frame_count: int) -> Tasks:
    """Call the commands' functions, so that Python's start-up does not hide their growth."""
    data_path = directory / f"rolls-{sequence_count}-{frame_count}.csv"
    sample = partial(sample_network, "casino", frame_count, data_path, sequence_count, 0, ["Die"])
    infer = partial(infer_states, "casino", data_path, directory / "states.csv")
    train = partial(fit_network, "casino", data_path, directory / "trained.yaml")
    return {
        "`dbn sample`": sample,
        "`dbn fit --iterations 3`": partial(train, iterations=3, quiet=True),
        "`dbn infer`": infer,
        "`dbn infer --filter`": partial(infer, is_filtering=True),
        "`dbn infer --impute`": partial(infer, is_imputing=True),
    }
