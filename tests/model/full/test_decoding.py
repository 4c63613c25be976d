"""The config and the engine govern the default recogniser, and its trace is its result."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from sketchpgm import InkObject, Recognizer, generate, viz
from sketchpgm.config.loading import override
from sketchpgm.dbn import ENGINES
from sketchpgm.dbn.time_varying import get_time_varying_engine
from sketchpgm.decoding.candidate_dbn import FACTOR_NAMES
from sketchpgm.errors import InkError
from sketchpgm.training.factor_weights import TEMPORAL_FACTORS


@pytest.fixture(scope="module")
def bundled():
    return Recognizer.bundled()


@pytest.fixture(scope="module")
def circuits():
    return generate(6, seed=5, writers=6, interspersing=1.0)


def restrict_pairs(recognizer, pairs):
    return recognizer.variant(override(recognizer.config_, {"interspersing.pairs": pairs}))


def collect_pairs(objects):
    """Return each (suspended, active) pair of labels, from the parts alone."""
    return {
        (obj.label, other.label)
        for obj in objects
        for other in objects
        if other is not obj and any(obj.parts[0] < part < obj.parts[-1] for part in other.parts)
    }


@pytest.mark.parametrize(
    "pairs", [[], [("transistor", "wire")], [("resistor", "diode")]], ids=["none", "used", "unused"]
)
def test_only_the_listed_pairs_are_interspersed(bundled, circuits, pairs):
    model = restrict_pairs(bundled, pairs)
    actual = set().union(*(collect_pairs(model.explain(sketch).objects) for sketch in circuits))
    assert actual == set(pairs) - {("resistor", "diode")}


def test_stream_obeys_the_pairs_across_the_edge_of_its_window(bundled, circuits):
    circuit = circuits[0]
    transistor = next(obj for obj in circuit.objects if obj.label == "transistor")
    strokes = list(circuit.strokes)
    deferred = strokes.pop(transistor.parts[-1].stroke)
    distant = [type(deferred)([9000, 9100], [y, y]) for y in range(0, 3000, 50)]
    stream = restrict_pairs(bundled, []).stream()
    stream.reset(strokes[: transistor.parts[-1].stroke] + distant)
    assert not any(obj.interspersed for obj in stream.add(deferred).objects)


def test_a_correction_overrides_the_pairs(bundled, circuits):
    circuit, symbol = next(
        (sketch, obj)
        for sketch in circuits
        for obj in bundled.explain(sketch).objects
        if obj.interspersed
    )
    corrections = [InkObject("diode", symbol.parts)]
    objects = restrict_pairs(bundled, []).explain(circuit, corrections=corrections).objects
    assert [(obj.label, obj.parts) for obj in objects if obj.interspersed] == [
        ("diode", symbol.parts)
    ]


def test_trace_agrees_with_the_objects(bundled, circuits):
    for circuit in circuits:
        result = bundled.explain(circuit)
        group = result.grouping.group
        spans = [np.flatnonzero(group == k)[[0, -1]] for k in range(len(result.objects))]
        for t, stack in enumerate(result.trace.stacks):
            live = [k for k, (first, last) in enumerate(spans) if first <= t <= last]
            assert stack[-1] == result.objects[group[t]].label
            assert sorted(stack) == sorted(result.objects[k].label for k in live)
            assert result.trace.end[t] == (spans[group[t]][1] == t)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_engine_decides_the_objects_and_confidences(bundled, circuits, engine, monkeypatch):
    if engine == "viterbi":
        pytest.importorskip("pomegranate")
    expected, actual = bundled.explain(circuits[0]), bundled.explain(circuits[0], engine)
    assert np.array_equal(actual.grouping.group, expected.grouping.group)
    assert actual.trace.arc_posteriors == pytest.approx(expected.trace.arc_posteriors, abs=1e-6)

    engine_class = type(get_time_varying_engine(engine))
    halved = actual.trace.arc_posteriors / 2, 0.0
    monkeypatch.setattr(engine_class, "compute_posteriors", lambda self, chain: halved)
    assert max(obj.confidence for obj in bundled.explain(circuits[0], engine).objects) < 0.51

    def find_last_arcs(self, chain):
        arcs, state = [], 0
        for _ in range(chain.frame_count):
            arcs.append(np.flatnonzero(chain.source == state)[-1])
            state = chain.target[arcs[-1]]
        return np.array(arcs)

    monkeypatch.setattr(engine_class, "find_best_path", find_last_arcs)
    corrupted = bundled.explain(circuits[0], engine)
    assert not np.array_equal(
        corrupted.grouping.primitive_labels, expected.grouping.primitive_labels
    )


def test_pgmpy_reproduces_the_posteriors_from_the_exported_graph(bundled, circuits):
    trace = bundled.explain(circuits[0]).trace
    chain, graph = trace.unrolled.chain, trace.to_pgmpy()
    belief = graph.factors[0]
    for t in range(1, chain.frame_count):
        belief = belief * graph.factors[2 * t - 1] * graph.factors[2 * t]
        belief.marginalize([f"S_{t - 1}"])
    expected = np.bincount(chain.target, trace.arc_posteriors)[chain.state_starts[-2] :]
    assert belief.values == pytest.approx(expected)


def test_plots_draw_the_candidate_dbn(bundled, circuits):
    result = bundled.explain(circuits[0])
    for plot in (viz.plot_factor_graph, viz.plot_timeline, viz.plot_posteriors):
        ax = plot(result, Figure().subplots(), frames=range(5, 25))
        assert ax.get_xlim() == (4.5, 24.5)
    state_counts = np.diff(result.trace.unrolled.chain.state_starts)[:20]
    ax = viz.plot_factor_graph(result, Figure().subplots())
    assert [int(text.get_text()) for text in ax.texts] == state_counts.tolist()


def test_summary_shows_the_learnt_probabilities(bundled):
    wire, transistor = map(bundled.classes_.index, ("wire", "transistor"))
    expected = f"transistor by wire {bundled.model_.interruption[transistor, wire]:.2%}"
    assert expected in bundled.summary()["interrupted"]
    assert restrict_pairs(bundled, []).summary()["interrupted"] == "none"


def test_disabling_the_dbn_zeroes_the_temporal_factors(bundled, circuits):
    config = override(bundled.config_, {"stages.dbn": False})
    weights = bundled.variant(config, circuits[:1]).model_.factor_weights
    assert weights.any() and not weights[np.isin(FACTOR_NAMES, TEMPORAL_FACTORS)].any()
    with pytest.raises(InkError, match="pass the training `sketches`"):
        bundled.variant(config)
