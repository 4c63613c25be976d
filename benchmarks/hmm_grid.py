"""A user's own HMM, from observations to results, beside the fastest peer for each query."""

import logging
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.hmm_peers import (
    QueryTasks,
    build_dynamax_tasks,
    build_hmmlearn_tasks,
    build_pomegranate_tasks,
)
from benchmarks.hmm_problem import HmmProblem, HmmSpec
from benchmarks.reporting import MISSED_MARKER, Rows, format_duration
from benchmarks.timing import pin_to_one_core, time_interleaved
from sketchpgm.dbn import Evidence, expected_counts, get_engine

QUERIES = ("posteriors", "Viterbi", "filtering", "EM")
OTHER_FAMILIES = (
    "table",
    "Poisson",
    "full Gaussian",
    "diagonal mixture",
    "full mixture",
    "linear Gaussian",
)
BATCH, LONG_SEQUENCE = (1000, 100), (1, 100_000)
MIN_SPEEDUP = 2


def benchmark_state_counts(_workload: object) -> Rows:
    """Compare Gaussian HMMs of 2 to 200 states. The largest get a tenth of the data."""
    specs = [
        HmmSpec("diagonal Gaussian", state_count, is_dense, *shape)
        for is_dense, state_counts in ((True, (2, 8, 20, 200)), (False, (20, 200)))
        for state_count in state_counts
        for shape in ((BATCH, LONG_SEQUENCE) if state_count < 200 else ((100, 100), (1, 10_000)))
    ]
    return list(_compare_problems(specs))


def benchmark_emission_families(_workload: object) -> Rows:
    """Compare the other emission families, on 2 states and on 12."""
    specs = [
        HmmSpec(family, state_count, True, *shape)
        for family in OTHER_FAMILIES
        for state_count, shape in ((2, BATCH), (2, LONG_SEQUENCE), (12, BATCH))
        if state_count == 2 or "mixture" not in family  # The peers would take a minute on these.
    ]
    return list(_compare_problems(specs))


def _compare_problems(specs: list[HmmSpec]) -> Iterator[tuple[str, ...]]:
    yield "Emissions", "States", "Frames", "Posteriors", "Viterbi", "Filtering", "EM iteration"
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with pin_to_one_core(), warnings.catch_warnings(action="ignore"):
        for spec in specs:
            problem = HmmProblem(spec)
            tasks = {
                "sketchpgm": _build_sketchpgm_tasks(problem),
                "dynamax": build_dynamax_tasks(problem),
                "hmmlearn": build_hmmlearn_tasks(problem),
                "pomegranate": build_pomegranate_tasks(problem),
            }
            yield (
                spec.family,
                f"{spec.state_count}{'' if spec.is_dense else ', sparse'}",
                f"{spec.sequence_count:,} x {spec.frame_count:,}",
                *(_compare_query(query, tasks) for query in QUERIES),
            )


def _compare_query(query: str, tasks: dict[str, QueryTasks]) -> str:
    """Check every peer's answer, and then time those that might be the fastest."""
    contenders = {name: queries[query] for name, queries in tasks.items() if query in queries}
    actual, peer_times = _stack_results(query, contenders["sketchpgm"]()), {}
    for name, task in list(contenders.items())[1:]:
        start_time = time.process_time()
        expected = task()
        peer_times[name] = time.process_time() - start_time
        _assert_agreement(query, name, actual, expected)
    finalists = {
        name: task
        for name, task in contenders.items()
        if peer_times.get(name, 0) <= 2 * min(peer_times.values())
    }
    times = time_interleaved(finalists, 12, budget_seconds=0.15, is_warmed_up=True)
    seconds = times.pop("sketchpgm")
    peer = min(times, key=times.__getitem__)
    speedup = times[peer] / seconds
    cell = f"{format_duration(seconds)}, {speedup:.2f}x {peer[0]}"
    return cell if speedup >= MIN_SPEEDUP else f"{cell}: {MISSED_MARKER}"


def _stack_results(query: str, results: Any) -> np.ndarray:
    return np.array(results if query == "EM" else [result["X"] for result in results])


def _assert_agreement(query: str, peer: str, actual: np.ndarray, result: Any) -> None:
    """Compare two answers. Those in float32 have rounding errors that can change a path."""
    expected = np.asarray(result).reshape(actual.shape)
    if query == "EM":
        error = abs(actual / expected - 1)
    else:
        error = np.mean(actual != expected if query == "Viterbi" else abs(actual - expected))
        error *= 1 if query == "Viterbi" else actual.shape[-1]
    max_error = 1e-9 if peer == "hmmlearn" else 0.03 if query == "Viterbi" else 1e-3
    assert error < max_error, f"{query}: the answer differs from {peer}'s by {error:.2g}"


def _build_sketchpgm_tasks(problem: HmmProblem) -> QueryTasks:
    engine, network, chain = get_engine("compiled"), problem.network, problem.network.compile()
    sequences = [
        Evidence({"Y": values}, inputs={name: series[i] for name, series in problem.inputs.items()})
        for i, values in enumerate(problem.observations)
    ]
    initial_parameters = network.to_arrays()

    def run_em_iteration() -> float:
        counts = expected_counts(network, sequences)
        for name, distribution in network.learnable.items():
            distribution.update_parameters(counts[name])
        network.load_arrays(initial_parameters)
        return counts.log_likelihood

    return {
        "posteriors": lambda: engine.all_posteriors(chain, sequences),
        "Viterbi": lambda: engine.best_paths(chain, sequences),
        "filtering": lambda: engine.filter_sequences(chain, sequences),
        "EM": run_em_iteration,
    }
