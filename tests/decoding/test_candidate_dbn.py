"""The candidate DBN against enumeration of every way to cover the frames with processes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from sketchpgm.dbn import ENGINES
from sketchpgm.decoding.candidate_dbn import FACTOR_NAMES, CandidateDbn
from sketchpgm.decoding.candidate_trace import CandidateTrace
from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.decoding.factors import EVIDENCE_FACTORS
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.processes import Processes
from sketchpgm.decoding.transitions import MuxTables
from sketchpgm.training.dbn_decoder import estimate_interruption_table
from sketchpgm.training.factor_weights import LabelledProcesses, fit_factor_weights

CLASSES = ("wire", "a", "b")
IS_CONNECTOR = np.array([True, False, False])
ALL_PAIRS = np.ones((3, 3), bool)
STROKE = np.array([0, 0, 0, 1, 2, 2, 3])


def build_processes(rng, symbols, frame_count=7):
    """Return a process for each (frames, label) of `symbols`, and a wire for each frame."""
    rows = sorted([*symbols, *(((t,), 0) for t in range(frame_count))])
    starts = np.cumsum([0, *(len(frames) for frames, _ in rows)])
    frames = CandidateSet(starts, np.concatenate([frames for frames, _ in rows]))
    flags = np.zeros(len(rows), bool)
    factors = rng.normal(size=(len(rows), len(EVIDENCE_FACTORS)))
    return Processes(frames, np.array([label for _, label in rows]), flags, flags, factors)


def sample_processes(rng):
    subsets = (np.sort(rng.choice(7, rng.integers(1, 4), replace=False)) for _ in range(14))
    return build_processes(rng, {(tuple(s.tolist()), int(rng.integers(1, 3))) for s in subsets})


def sample_dbn(rng, pair_mask=ALL_PAIRS):
    tables = MuxTables(*(rng.dirichlet(np.ones(n), size) for n, size in ((3, 3), (3, ()), (4, 3))))
    return CandidateDbn(tables, rng.normal(0, 0.5, len(FACTOR_NAMES)), pair_mask, IS_CONNECTOR)


def list_frames(processes):
    return [s.tolist() for s in np.split(processes.frames.members, processes.frames.starts[1:-1])]


def enumerate_covers(frames, owners):
    """Yield each assignment of a process to every frame."""
    if None not in owners:
        yield owners
        return
    for p, members in enumerate(frames):
        if members[0] == owners.index(None) and all(owners[t] is None for t in members):
            extended = [p if t in members else owner for t, owner in enumerate(owners)]
            yield from enumerate_covers(frames, extended)


def score_cover(dbn, processes, owners):
    """Return a cover's log weight, and its END in each frame."""
    frames, label, tables = list_frames(processes), processes.label, dbn.tables
    *evidence_weights, succession, interruption, bias = dbn.weights
    score, ends = sum(processes.factors[p] @ evidence_weights for p in set(owners)), []
    for t in range(1, len(owners)):
        p, q = owners[t - 1], owners[t]
        continues = p == q or (label[p] == label[q] == 0 and STROKE[t - 1] == STROKE[t])
        ends.append(frames[p][-1] < t and not continues)
        if continues:
            score += interruption * np.log(tables.interruption[label[p], -1])
        elif frames[p][-1] > t:
            score += interruption * np.log(tables.interruption[label[p], label[q]]) + bias
        elif frames[q][0] == t:
            ratio = tables.succession[label[p], label[q]] / tables.class_prior[label[q]]
            score += succession * np.log(ratio)
        suspended = [r for r in set(owners) - {q} if frames[r][0] < t < frames[r][-1]]
        if not dbn.pair_mask[label[suspended], label[q]].all():
            score = -np.inf
    return score, [*ends, True]


def score_all_covers(dbn, processes):
    covers = list(enumerate_covers(list_frames(processes), [None] * 7))
    scores, ends = zip(*(score_cover(dbn, processes, cover) for cover in covers), strict=True)
    return np.array(covers), np.array(scores), np.array(ends)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("engine", ENGINES)
def test_path_posteriors_and_likelihood_match_enumeration(engine, seed):
    if engine == "viterbi":
        pytest.importorskip("pomegranate")
    rng = np.random.default_rng(seed)
    dbn = sample_dbn(rng, rng.random((3, 3)) < (0.6 if seed % 2 else 1))
    processes = sample_processes(rng)
    covers, scores, ends = score_all_covers(dbn, processes)
    probabilities, best = np.exp(scores - logsumexp(scores)), scores.argmax()

    trace = CandidateTrace(dbn.unroll(processes, STROKE, np.inf, 10_000), CLASSES, engine)

    assert trace.unrolled.arc_process[trace.best_arcs].tolist() == covers[best].tolist()
    assert trace.path.log_probability == pytest.approx(scores[best])
    assert trace.posteriors.log_likelihood == pytest.approx(logsumexp(scores))
    assert trace.end.tolist() == ends[best].tolist()
    assert trace.end_posteriors[:, 1] == pytest.approx(probabilities @ ends, abs=1e-7)
    expected = np.tensordot(probabilities, np.eye(3)[processes.label[covers]], 1)
    assert trace.class_posteriors == pytest.approx(expected, abs=1e-7)
    assert trace.mux_posteriors @ trace.network.active_class_matrix == pytest.approx(
        expected, abs=1e-7
    )
    is_used = (covers[:, :, None] == np.arange(len(processes.label))).any(axis=1)
    assert trace.process_posteriors == pytest.approx(probabilities @ is_used, abs=1e-7)
    assert not len(trace.beam_frames)


@pytest.mark.parametrize("seed", range(10))
def test_default_pruning_keeps_the_best_path_and_almost_all_the_probability(seed):
    rng = np.random.default_rng(seed)
    dbn, processes = sample_dbn(rng), sample_processes(rng)
    processes.factors[:] *= 3
    _, scores, _ = score_all_covers(dbn, processes)
    trace = CandidateTrace(dbn.unroll(processes, STROKE), CLASSES, "compiled")
    assert trace.path.log_probability == pytest.approx(scores.max())
    assert trace.log_partition == pytest.approx(logsumexp(scores), abs=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_a_beam_of_one_is_reported_and_still_finds_an_allowed_path(seed):
    rng = np.random.default_rng(seed)
    dbn, processes = sample_dbn(rng, rng.random((3, 3)) < 0.4), sample_processes(rng)
    trace = CandidateTrace(dbn.unroll(processes, STROKE, np.inf, 1), CLASSES, "compiled")
    owners = trace.unrolled.arc_process[trace.best_arcs].tolist()
    assert owners in enumerate_covers(list_frames(processes), [None] * 7)
    assert trace.path.log_probability == pytest.approx(score_cover(dbn, processes, owners)[0])
    assert len(trace.beam_frames)


def test_crossing_and_nested_interruptions_are_decoded():
    rng = np.random.default_rng(0)
    processes = build_processes(rng, [((0, 2, 6), 1), ((1, 4), 2)])
    processes.factors[:] = (processes.label > 0)[:, None]
    dbn = replace(sample_dbn(rng), weights=np.append(np.ones(len(EVIDENCE_FACTORS)), [0, 0, 0]))
    trace = CandidateTrace(dbn.unroll(processes, STROKE), CLASSES, "compiled")
    assert trace.grouping.group.tolist() == [0, 1, 0, 2, 1, 3, 0]
    expected = ["a", "a b", "b a", "b a wire", "a b", "a wire", "a"]
    assert [" ".join(stack) for stack in trace.stacks] == expected
    assert trace.path.names("MOVE")[2] == "resumes"


def test_interruption_table_counts_frames_and_smooths_unseen_pairs():
    grouping = Grouping(np.array([0, 0, 1, 0, 0, 0]), np.array([1, 0]))
    table = estimate_interruption_table([grouping] * 1000, 3, 0.5)
    assert table[1] == pytest.approx([0.25, 0, 0, 0.75], abs=1e-3)
    assert (table > 0).all()


def test_learning_recovers_the_weights_that_generated_the_labels():
    rng = np.random.default_rng(0)
    dbn, examples = sample_dbn(rng), []
    is_free = np.arange(len(FACTOR_NAMES)) < 3
    dbn.weights[:] = 0
    dbn.weights[:3] = 0.5, 0, 1.2
    for _ in range(400):
        processes = build_processes(rng, [((0, 1, 3), 1), ((2, 4), 2), ((3, 5, 6), 2)])
        covers, scores, _ = score_all_covers(dbn, processes)
        owners = rng.choice(covers, p=np.exp(scores - logsumexp(scores)))
        truth = Grouping(owners, processes.label)
        examples.append(LabelledProcesses(processes, STROKE, np.ones(7), truth))
    weights = fit_factor_weights(dbn, examples, is_free, np.ones(len(FACTOR_NAMES)))
    assert weights == pytest.approx(dbn.weights, abs=0.25)
