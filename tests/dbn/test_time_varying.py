"""Every engine on time-varying chains, against enumeration of the paths."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from sketchpgm.dbn import ENGINES
from sketchpgm.dbn.time_varying import TimeVaryingChain, get_time_varying_engine, library
from sketchpgm.errors import EngineError


def sample_chain(rng, frame_count):
    """Return a chain with 1 to 3 states in each frame, and about two thirds of the arcs."""
    state_starts = np.cumsum([1, *rng.integers(1, 4, frame_count)])
    layers = [range(1), *itertools.starmap(range, itertools.pairwise(state_starts))]
    arcs = [
        [
            (i, j)
            for i in left
            for j in right
            if i == left[0] or j == right[-1] or rng.random() < 0.5
        ]
        for left, right in itertools.pairwise(layers)
    ]
    source, target = np.concatenate(arcs).T
    log_factors = rng.normal(0, 3, len(source)), rng.normal(40, 3, state_starts[-1])
    return TimeVaryingChain(
        state_starts, np.cumsum([0, *map(len, arcs)]), source, target, *log_factors
    )


def enumerate_paths(chain):
    paths = [[arc] for arc in np.flatnonzero(chain.source == 0)]
    for _ in range(1, chain.frame_count):
        paths = [
            [*path, arc]
            for path in paths
            for arc in np.flatnonzero(chain.source == chain.target[path[-1]])
        ]
    paths = np.array(paths)
    scores = chain.log_transitions[paths] + chain.log_evidence[chain.target[paths]]
    return paths, scores.sum(axis=1)


@pytest.mark.parametrize("max_segment_states", [4, 200])
@pytest.mark.parametrize("frame_count", [1, 2, 7])
@pytest.mark.parametrize("name", ENGINES)
def test_engine_matches_enumeration(name, frame_count, max_segment_states, monkeypatch):
    if name == "viterbi":
        pytest.importorskip("pomegranate")
    monkeypatch.setattr(library, "MAX_SEGMENT_STATES", max_segment_states)
    engine, rng = get_time_varying_engine(name), np.random.default_rng(frame_count)
    for _ in range(4):
        chain = sample_chain(rng, frame_count)
        paths, scores = enumerate_paths(chain)
        expected = np.zeros(len(chain.source))
        np.add.at(expected, paths, np.exp(scores - logsumexp(scores))[:, None])

        posteriors, log_total = engine.compute_posteriors(chain)

        assert engine.find_best_path(chain).tolist() == paths[scores.argmax()].tolist()
        assert posteriors == pytest.approx(expected, abs=1e-7)
        assert log_total == pytest.approx(logsumexp(scores), abs=1e-6)


def test_exported_factors_multiply_to_the_path_probabilities():
    chain = sample_chain(np.random.default_rng(1), 4)
    graph = chain.to_pgmpy()
    paths, scores = enumerate_paths(chain)
    assert graph.check_model()
    for path, score in zip(paths, scores, strict=True):
        states = {f"S_{t}": int(state) for t, state in enumerate(chain.target[path])}
        values = [
            factor.get_value(**{name: states[name] for name in factor.variables})
            for factor in graph.factors
        ]
        assert np.prod(values) == pytest.approx(np.exp(score - logsumexp(scores)))


def test_unknown_engine_is_rejected():
    with pytest.raises(EngineError, match="unknown engine 'fast'"):
        get_time_varying_engine("fast")
