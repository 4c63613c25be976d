"""Queries that return several paths: posterior samples, and the k best."""

import heapq

import numpy as np

from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.queries.forward import check_array_size, run_forward_pass, validate_count
from sketchpgm.dbn.results import BestPath

_OBJECT_ENTRIES = 64
"""The memory of a path's Python objects, in array entries."""


def sample_posterior_paths(
    chain: Chain, scores: Scores, path_count: int, rng: np.random.Generator
) -> list[BestPath]:
    """Filter forwards, then sample each frame's state given the next frame's."""
    from sketchpgm.dbn.queries.kernels import sample_backward

    path_count = _validate_path_count(path_count, scores)
    forward = run_forward_pass(chain, scores)
    last_log_belief = forward.log_beliefs[-1]
    paths = np.empty((path_count, scores.frame_count), np.intp)
    paths[:, -1] = rng.choice(len(chain), path_count, p=np.exp(last_log_belief))
    # P(path, evidence) = P(evidence) * P(path | evidence)
    log_probabilities = forward.log_total + last_log_belief[paths[:, -1]]
    sample_backward(forward.graph, forward.trellis, paths, log_probabilities, rng)
    return [
        BestPath(chain, *item, scores.labels)
        for item in zip(paths, log_probabilities.tolist(), strict=True)
    ]


def find_best_paths(chain: Chain, scores: Scores, path_count: int) -> list[BestPath]:
    """Enumerate paths in order of probability, after one Viterbi pass.

    Read backwards, every path but the best follows a better path, deviates from it along one edge,
    and then takes only best edges. The deviations of each path found are therefore the candidates
    for the next. This costs one backtrace per path, not `path_count` Viterbi passes.
    """
    from sketchpgm.dbn.queries.kernels import trace_back

    path_count = _validate_path_count(path_count, scores)
    graph, trellis, best_log_probability = run_forward_pass(chain, scores, maximize=True)
    last_positions = np.arange(len(trellis) - len(chain), len(trellis))
    # A candidate is (loss of log probability, index of the path it follows or -1, position).
    candidates = [(-float(trellis[i]), -1, i) for i in last_positions.tolist()]
    candidates = sorted(candidate for candidate in candidates if candidate[0] < np.inf)
    paths: list[BestPath] = []
    max_loss = np.inf
    while candidates and len(paths) < path_count:
        loss, parent, position = heapq.heappop(candidates)
        states = paths[parent].states.copy() if parent >= 0 else np.empty(scores.frame_count, int)
        remaining_count = path_count - len(paths) - 1
        deviations = trace_back(graph, trellis, position, states, max_loss - loss, remaining_count)
        for change, source_position in deviations:
            heapq.heappush(candidates, (loss - change, len(paths), source_position))
        paths.append(BestPath(chain, states, best_log_probability - loss, scores.labels))
        if len(candidates) > 2 * remaining_count > 0:
            candidates = sorted(candidates)[:remaining_count]
            max_loss = candidates[-1][0]
    return paths


def _validate_path_count(path_count: int, scores: Scores) -> int:
    path_count = validate_count("path_count", path_count)
    entry_count = scores.frame_count + _OBJECT_ENTRIES
    check_array_size(f"path_count={path_count:,}", path_count, entry_count, "ask for fewer paths")
    return path_count
