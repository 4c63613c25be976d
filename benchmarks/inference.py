"""Viterbi, posteriors and EM, compared with hmmlearn, pomegranate and dynamax.

sketchpgm runs the paper's network as declared, with END: 132 joint states. The peers run the
smallest equivalent HMM, with 66 states, on arrays already in their native format. Results are
checked for agreement before timing.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from hmmlearn import _hmmc
from hmmlearn.hmm import GMMHMM
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.inference_problem import STATES_PER_CLASS, InferenceProblem
from benchmarks.reporting import COMPARISON_HEADER, Row, Rows, format_duration, format_speedup_row
from benchmarks.timing import pin_to_one_core, time_interleaved
from sketchpgm.dbn import Evidence, History, Mixture, Network, Table, fit, get_engine, prev

FRAME_COUNT = 94
FEATURE_COUNT = 4
INPUT_SHAPES = {
    "94 frames": (1, FRAME_COUNT),
    "10,000 frames": (1, 10_000),
    "1,000 sketches": (1000, FRAME_COUNT),
}
BATCH_SIZES = (20, 100, 500)
CLASS_AND_PAIR_COUNTS = ((5, 0), (5, 1), (5, 20), (10, 15), (10, 40), (30, 0), (30, 40))
ENGINE = get_engine("compiled")


def benchmark_viterbi(_workload: object) -> Rows:
    """Compare Viterbi decoding with hmmlearn and pomegranate."""
    yield COMPARISON_HEADER
    for input_name in INPUT_SHAPES:
        yield from _compare_viterbi(input_name)


def benchmark_posteriors(_workload: object) -> Rows:
    """Compare forward-backward smoothing with hmmlearn, pomegranate and dynamax."""
    with pin_to_one_core():
        rows = [row for input_name in INPUT_SHAPES for row in _compare_posteriors(input_name)]
    return [COMPARISON_HEADER, *rows]


def benchmark_em_iteration(_workload: object) -> Rows:
    """Compare one EM iteration with hmmlearn, on the same fully connected 30-state HMM."""
    rng, state_count = np.random.default_rng(0), 5 * STATES_PER_CLASS
    initial = Table("initial", rng.dirichlet(np.ones(state_count)))
    transitions = Table("transitions", rng.dirichlet(np.ones(state_count), state_count))
    emissions = Mixture("emissions", state_count, FEATURE_COUNT)
    emissions.assign(1 / 3, rng.normal(size=emissions.means.shape), 1.0)
    network = Network()
    network.variable("X", state_count, transitions.given(prev("X")), first=initial)
    network.observation("OBS", emissions.given("X"))
    initial_parameters = network.to_arrays()
    features = rng.normal(size=(100, FRAME_COUNT, FEATURE_COUNT))
    evidence = [Evidence({"OBS": sequence}) for sequence in features]

    peer = GMMHMM(state_count, 3, n_iter=1, init_params="", implementation="scaling")
    peer.startprob_, peer.transmat_ = initial.probabilities.copy(), transitions.probabilities.copy()
    peer.weights_, peer.means_, peer.covars_ = map(np.array, emissions.to_arrays().values())
    # GMMHMM.fit runs k-means even when its parameters are set. Exclude that from the timing.
    peer._init = lambda *_: None
    peer.n_features = FEATURE_COUNT
    peer._init_covar_priors()
    peer._fix_priors_shape()

    def fit_network() -> History:
        network.load_arrays(initial_parameters)
        return fit(network, evidence, iterations=1)

    def fit_peer() -> GMMHMM:
        lengths = [FRAME_COUNT] * len(features)
        return copy.deepcopy(peer).fit(features.reshape(-1, FEATURE_COUNT), lengths)

    history, fitted_peer = fit_network(), fit_peer()
    assert_allclose(history.log_likelihood, fitted_peer.monitor_.history)
    assert_allclose(transitions.probabilities, fitted_peer.transmat_, atol=1e-9)
    assert_allclose(emissions.means, fitted_peer.means_, atol=1e-9)
    tasks = {"sketchpgm": fit_network, "hmmlearn GMMHMM": fit_peer}
    times = time_interleaved(tasks, budget_seconds=2)
    yield COMPARISON_HEADER
    yield _format_peer_row("One EM iteration, 100 sketches", times, "hmmlearn", 100)


def benchmark_class_scaling(_workload: object) -> Rows:
    """Measure inference time per transition edge as classes and interspersing pairs are added."""
    yield "Classes", "Pairs", "States", "Edges", "Viterbi", "per edge", "Posteriors", "per edge"
    for class_count, pair_count in CLASS_AND_PAIR_COUNTS:
        problem = InferenceProblem(1, FRAME_COUNT, class_count, pair_count)
        edge_count = len(problem.chain.transitions.sources)
        cells = [
            format_duration(seconds / divisor)
            for seconds in time_interleaved(_build_query_tasks(problem)).values()
            for divisor in (1, edge_count * FRAME_COUNT)
        ]
        yield class_count, pair_count, len(problem.chain), edge_count, *cells


def benchmark_roofline(_workload: object) -> Rows:
    """Compare the time per frame with the bounds from arithmetic throughput and bandwidth."""
    problem = InferenceProblem(1, FRAME_COUNT)
    state_count, edge_count = len(problem.chain), len(problem.chain.transitions.sources)
    node_count = state_count + problem.chain.transitions.hub_count
    matrix = np.ones((256, 256))
    source, destination = np.ones((2, 2**15))
    times = time_interleaved(
        {
            "arithmetic": lambda: matrix @ source.reshape(256, -1),
            "memory": lambda: np.copyto(destination, source),
            **_build_query_tasks(problem),
        }
    )
    seconds_per_operation = times["arithmetic"] / (2 * 256 * source.size)
    seconds_per_byte = times["memory"] / (2 * source.nbytes)
    yield (
        *("Per frame", "Operations", f"At {1e-9 / seconds_per_operation:.0f} GFLOP/s"),
        *("Bytes", f"At {1e-9 / seconds_per_byte:.0f} GB/s", "Measured", "Measured / limit"),
    )
    for query, pass_count in (("Viterbi", 1), ("Posteriors", 2)):
        # One pass does two operations per edge and one per state. It reads one weight per edge,
        # and reads and writes one value per node.
        operation_count = pass_count * (2 * edge_count + state_count)
        byte_count = pass_count * 8 * (edge_count + 2 * node_count)
        arithmetic_bound = operation_count * seconds_per_operation
        memory_bound = byte_count * seconds_per_byte
        frame_seconds = times[query] / FRAME_COUNT
        yield (
            query,
            *(operation_count, format_duration(arithmetic_bound)),
            *(byte_count, format_duration(memory_bound)),
            format_duration(frame_seconds),
            f"{frame_seconds / max(arithmetic_bound, memory_bound):.1f}",
        )


def _compare_viterbi(input_name: str) -> Rows:
    import torch

    problem = InferenceProblem(*INPUT_SHAPES[input_name])
    initial, transitions, log_likelihoods = problem.eliminate_end(np.maximum)
    model = _build_pomegranate_model(initial, transitions)
    pomegranate_tasks = _build_batched_tasks(
        "pomegranate", lambda batch: model.viterbi(emissions=batch), torch.tensor(log_likelihoods)
    )
    tasks = {
        "sketchpgm": lambda: (
            ENGINE.best_paths(problem.chain, problem.evidence)
            if len(problem.evidence) > 1
            else [ENGINE.best_path(problem.chain, problem.evidence[0])]
        ),
        "hmmlearn": lambda: [
            _hmmc.viterbi(initial, transitions, sequence) for sequence in log_likelihoods
        ],
    }
    paths = tasks["sketchpgm"]()
    hmm_paths = [problem.hmm_states[path.states] for path in paths]
    expected_log_probabilities, expected_paths = zip(*tasks["hmmlearn"](), strict=True)
    assert_allclose([path.log_probability for path in paths], expected_log_probabilities)
    assert_array_equal(hmm_paths, expected_paths)
    assert_array_equal(hmm_paths, torch.cat(next(iter(pomegranate_tasks.values()))()))
    times = time_interleaved(tasks | pomegranate_tasks)
    yield _format_peer_row(input_name, times, "hmmlearn", 6)
    yield _format_peer_row(input_name, times, "pomegranate", 15)


def _compare_posteriors(input_name: str) -> Rows:
    import jax
    import torch
    from dynamax.hidden_markov_model import hmm_smoother

    jax.config.update("jax_enable_x64", True)
    # Synchronous dispatch minimises the thread-switching overhead in dynamax's time.
    jax.config.update("jax_cpu_enable_async_dispatch", False)

    problem = InferenceProblem(*INPUT_SHAPES[input_name])
    initial, transitions, log_likelihoods = problem.eliminate_end(np.add)
    model = _build_pomegranate_model(initial, transitions)
    # For the batch, each side sums its states' posteriors to those of MUX.
    is_batch = len(problem.evidence) > 1
    state_projection = problem.hmm_states[:, None] == np.arange(len(initial))
    mux_states = problem.chain.get_state_indices("MUX")[state_projection.argmax(axis=0)]
    mux_projection = np.eye(mux_states.max() + 1)[mux_states]

    def select_marginals(posteriors: Any, convert: Callable[[Any], Any] = np.asarray) -> Any:
        return posteriors @ convert(mux_projection) if is_batch else posteriors

    def run_hmmlearn(sequence: np.ndarray) -> np.ndarray:
        likelihoods = np.exp(sequence)
        _, forward, scales = _hmmc.forward_scaling(initial, transitions, likelihoods)
        joint = forward * _hmmc.backward_scaling(initial, transitions, likelihoods, scales)
        return select_marginals(joint / joint.sum(axis=1, keepdims=True))

    def run_pomegranate(batch: torch.Tensor) -> torch.Tensor:
        log_joint = model.forward(emissions=batch) + model.backward(emissions=batch)
        return select_marginals(log_joint.softmax(dim=2), torch.from_numpy)

    def run_dynamax(*arguments: Any) -> Any:
        posteriors = hmm_smoother(*arguments).smoothed_probs
        return select_marginals(posteriors, lambda array: array.astype(posteriors.dtype))

    smoother = jax.jit(jax.vmap(run_dynamax, (None, None, 0)))

    def build_dynamax_tasks(dtype: str) -> dict[str, Callable[[], Any]]:
        parameters = [jax.numpy.asarray(array, dtype) for array in (initial, transitions)]
        return _build_batched_tasks(
            f"dynamax {dtype}",
            lambda batch: smoother(*parameters, batch).block_until_ready(),
            log_likelihoods.astype(dtype),
        )

    peer_tasks = {
        "hmmlearn": lambda: [[run_hmmlearn(sequence) for sequence in log_likelihoods]],
        **_build_batched_tasks("pomegranate", run_pomegranate, torch.tensor(log_likelihoods)),
        **build_dynamax_tasks("float64"),
        **build_dynamax_tasks("float32"),
    }
    over = "MUX" if is_batch else None
    run_sketchpgm = partial(ENGINE.all_posteriors, problem.chain, problem.evidence, over)
    result = run_sketchpgm()[0]
    posteriors = result["MUX"] if is_batch else result.states @ state_projection
    for peer_task in peer_tasks.values():
        assert_allclose(posteriors, peer_task()[0][0], atol=1e-4)
    times = time_interleaved({"sketchpgm": run_sketchpgm, **peer_tasks})
    for peer in ("hmmlearn", "pomegranate", "dynamax float64", "dynamax float32"):
        min_speedup = 2 if is_batch and peer == "dynamax float32" else 4
        yield _format_peer_row(input_name, times, peer, min_speedup)


def _build_query_tasks(problem: InferenceProblem) -> dict[str, Callable[[], object]]:
    return {
        "Viterbi": partial(ENGINE.best_path, problem.chain, problem.evidence[0]),
        "Posteriors": partial(ENGINE.posteriors, problem.chain, problem.evidence[0]),
    }


def _build_pomegranate_model(initial: np.ndarray, transitions: np.ndarray) -> Any:
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.hmm import DenseHMM

    edges, starts, ends = map(torch.from_numpy, (transitions, initial, np.ones(len(initial))))
    return DenseHMM([Normal() for _ in initial], edges, starts, ends, check_data=False).double()


def _build_batched_tasks(
    peer: str, process_batch: Callable[[Any], Any], sequences: Any
) -> dict[str, Callable[[], Any]]:
    """Return one task per batch size, or a single task if there is only one sequence."""

    def run_batches(batch_size: int) -> list[Any]:
        starts = range(0, len(sequences), batch_size)
        return [process_batch(sequences[start : start + batch_size]) for start in starts]

    if len(sequences) == 1:
        return {peer: partial(run_batches, 1)}
    return {f"{peer}, batches of {size}": partial(run_batches, size) for size in BATCH_SIZES}


def _format_peer_row(task: str, times: dict[str, float], peer: str, min_speedup: float) -> Row:
    """Compare sketchpgm with the fastest entry of `times` whose name starts with `peer`."""
    fastest_name = min((name for name in times if name.startswith(peer)), key=times.__getitem__)
    return format_speedup_row(
        task, times["sketchpgm"], fastest_name, times[fastest_name], min_speedup
    )
