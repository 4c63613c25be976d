"""Properties of the sketches that `generate` returns."""

import os
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from sketchpgm import read, write
from sketchpgm.datasets import generate, iter_generate
from sketchpgm.datasets.generation import DOMAINS
from sketchpgm.errors import ConfigError
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.ink.parts import compute_point_owners, compute_stroke_offsets

PAPER_CLASSES = {"wire", "resistor", "capacitor", "battery", "transistor"}
SOURCE_CLASSES = {"voltage_source", "current_source", "ac_source"}
ANALOG_CLASSES = PAPER_CLASSES | SOURCE_CLASSES | {"ground", "diode", "fet"}
GENERATED_ONLY_CLASSES = {"inductor", "op_amp", "switch", "text"}
ANALOG_CORPUS_PATH = Path(__file__).parents[3] / "shared" / "data" / "analog.jsonl.gz"


@pytest.fixture(scope="module")
def sketches_by_domain():
    return {domain: generate(150, domain=domain, writers=150) for domain in DOMAINS}


def compute_owners(sketch):
    return compute_point_owners(sketch.objects, compute_stroke_offsets(sketch.strokes))


def list_interrupting_classes(sketches, label):
    """For each object of class `label`, list the classes drawn between its first and last point."""
    class_sets = []
    for sketch in sketches:
        owners = compute_owners(sketch)
        for index, ink_object in enumerate(sketch.objects):
            if ink_object.label == label:
                first, last = np.flatnonzero(owners == index)[[0, -1]]
                other_indices = set(owners[first:last]) - {index, -1}
                class_sets.append({sketch.objects[other].label for other in other_indices})
    return class_sets


def compute_shared_stroke_rate(sketches):
    object_counts = Counter(
        (sketch.id, stroke_index)
        for sketch in sketches
        for ink_object in sketch.objects
        for stroke_index in {part.stroke for part in ink_object.parts}
    )
    return np.mean([count > 1 for count in object_counts.values()])


@pytest.mark.parametrize(
    ("domain", "expected"),
    [("paper", PAPER_CLASSES), ("analog", ANALOG_CLASSES | GENERATED_ONLY_CLASSES)],
)
def test_domain_has_exactly_the_documented_classes(sketches_by_domain, domain, expected):
    sketches = sketches_by_domain[domain]
    assert {ink_object.label for sketch in sketches for ink_object in sketch.objects} == expected


@pytest.mark.parametrize("domain", DOMAINS)
def test_objects_partition_the_points_and_times_are_monotonic(sketches_by_domain, domain):
    for sketch in sketches_by_domain[domain]:
        parts = [part for ink_object in sketch.objects for part in ink_object.parts]
        assert sum(part.stop - part.start for part in parts) == sketch.n_points
        assert compute_owners(sketch).min() >= 0
        times = np.concatenate([stroke.t for stroke in sketch.strokes])
        assert times[0] == 0
        assert np.diff(times).min() >= 0


@pytest.mark.parametrize("domain", DOMAINS)
def test_sketches_round_trip_through_a_file(sketches_by_domain, domain, tmp_path):
    expected = sketches_by_domain[domain][:5]
    write(expected, tmp_path / "circuits.jsonl")
    assert read(tmp_path / "circuits.jsonl") == expected


def test_objects_of_a_circuit_are_spatially_connected(sketches_by_domain):
    for sketch in sketches_by_domain["paper"][:15]:
        points = np.concatenate(
            [np.column_stack((stroke.x, stroke.y)) for stroke in sketch.strokes]
        )
        owners = compute_owners(sketch)
        trees = [KDTree(points[owners == index]) for index in range(len(sketch.objects))]
        diagonals = [np.hypot(np.ptp(stroke.x), np.ptp(stroke.y)) for stroke in sketch.strokes]
        radius = 0.5 * np.median(diagonals)
        adjacency = np.zeros((len(trees), len(trees)), bool)
        for i, j in combinations(range(len(trees)), 2):
            adjacency[i, j] = trees[i].count_neighbors(trees[j], radius) > 0
        assert connected_components(adjacency, directed=False)[0] == 1


def test_paper_circuits_have_about_80_to_110_primitives(sketches_by_domain):
    counts = np.array([len(segment_strokes(sketch)) for sketch in sketches_by_domain["paper"]])
    assert np.mean((counts >= 80) & (counts <= 110)) > 0.8
    assert 60 < counts.min() <= counts.max() < 140


@pytest.mark.parametrize(("rate", "tolerance"), [(0, 0), (0.3, 0.12), (1, 0)])
def test_wires_interrupt_transistors_at_the_interspersing_rate(rate, tolerance):
    sketches = generate(60, interspersing=rate, writers=60)
    class_sets = list_interrupting_classes(sketches, "transistor")
    assert set().union(*class_sets) <= {"wire"}
    assert np.mean([bool(classes) for classes in class_sets]) == pytest.approx(rate, abs=tolerance)
    for label in ("resistor", "capacitor", "battery"):
        assert not any(list_interrupting_classes(sketches, label))


def test_analog_symbols_are_also_interrupted_by_other_symbols(sketches_by_domain):
    class_sets = list_interrupting_classes(sketches_by_domain["analog"], "voltage_source")
    assert set().union(*class_sets) > {"wire", "resistor"}


def test_zero_interspersing_interrupts_no_analog_symbol():
    sketches = generate(40, domain="analog", interspersing=0, writers=40)
    for label in (ANALOG_CLASSES | GENERATED_ONLY_CLASSES) - {"wire"}:
        assert not any(list_interrupting_classes(sketches, label))


@pytest.mark.parametrize("domain", ["paper", "analog"])
def test_some_strokes_are_shared_by_several_objects(sketches_by_domain, domain):
    sketches = [
        sketch
        for sketch in sketches_by_domain[domain]
        if all(ink_object.label != "text" for ink_object in sketch.objects)
    ]
    assert 0.07 < compute_shared_stroke_rate(sketches) < 0.25


def test_resistor_primitive_counts_vary_less_within_a_writer_than_overall():
    counts_by_writer = defaultdict(list)
    for sketch in generate(48):
        primitives = segment_strokes(sketch)
        owners = compute_owners(sketch)[(primitives.first + primitives.last) // 2]
        for index, ink_object in enumerate(sketch.objects):
            if ink_object.label == "resistor":
                counts_by_writer[sketch.writer].append(np.sum(owners == index))
    all_counts = np.concatenate(list(counts_by_writer.values()))
    within_variance = np.mean([np.var(counts) for counts in counts_by_writer.values()])
    assert len(counts_by_writer) == 8
    assert len(set(all_counts)) >= 6
    assert within_variance < 0.8 * np.var(all_counts)


def test_sketches_depend_on_the_seed_but_not_on_n():
    assert generate(3, seed=5) == list(iter_generate(6, seed=5))[:3]
    assert generate(1, seed=5)[0].strokes != generate(1, seed=6)[0].strokes
    assert generate(0) == []


def test_ids_are_sequential_and_writers_alternate():
    assert [(sketch.id, sketch.writer) for sketch in generate(3, seed=5, writers=2)] == [
        ("paper-5-0000", "w01"),
        ("paper-5-0001", "w02"),
        ("paper-5-0002", "w01"),
    ]


def test_ink_does_not_depend_on_the_hash_seed():
    code = (
        "from sketchpgm.datasets import generate;"
        "print([sum(stroke.x.sum() + stroke.t.sum() for stroke in sketch.strokes)"
        " for sketch in generate(30, domain='analog')])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": hash_seed}
        )
        for hash_seed in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"n": -1}, "n must be an integer of at least 0, got -1"),
        ({"n": 2.5}, "n must .* got 2.5"),
        ({"seed": "x"}, "seed must .* got 'x'"),
        ({"writers": 0}, "writers must be an integer of at least 1, got 0"),
        ({"domain": "music"}, "'music'; choose from paper, analog"),
        ({"interspersing": 1.5}, "interspersing must .* got 1.5"),
        ({"interspersing": float("nan")}, "interspersing must .* got nan"),
    ],
)
def test_invalid_arguments_are_rejected_before_iteration(arguments, expected_message):
    with pytest.raises(ConfigError, match=expected_message):
        iter_generate(**{"n": 1} | arguments)


@pytest.mark.skipif(not ANALOG_CORPUS_PATH.exists(), reason="requires the analog corpus")
def test_analog_statistics_match_the_real_corpus(sketches_by_domain):
    def compute_statistics(sketches):
        stroke_counts = defaultdict(list)
        for ink_object in (ink_object for sketch in sketches for ink_object in sketch.objects):
            stroke_counts[ink_object.label].append(len({part.stroke for part in ink_object.parts}))
        return {label: np.mean(stroke_counts[label]) for label in ANALOG_CLASSES - {"wire"}} | {
            "primitives": np.median([len(segment_strokes(sketch)) for sketch in sketches]),
            "strokes": np.mean([len(sketch.strokes) for sketch in sketches]),
            "shared": compute_shared_stroke_rate(sketches),
        }

    expected = compute_statistics(read(ANALOG_CORPUS_PATH))
    # The real corpus has no handwriting and no op-amp.
    comparable = [
        sketch
        for sketch in sketches_by_domain["analog"]
        if {"text", "op_amp"}.isdisjoint(ink_object.label for ink_object in sketch.objects)
    ]
    assert compute_statistics(comparable) == pytest.approx(expected, rel=0.25)
