from dataclasses import replace

import numpy as np
import pytest

from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke, generate, load_config
from sketchpgm.geometry.points import compute_point_lengths
from sketchpgm.training import ensemble, stroke_order, training_set
from sketchpgm.training.training_set import build_training_set

SHAPES = {
    "box": [[(0, 0), (0, 1), (1, 1)], [(0, 0), (1, 0), (1, 1)]],
    "cross": [[(0, 0), (1, 1)], [(1, 0), (0, 1)]],
    "tick": [[(0, 0.5), (0.3, 1), (1, 0)]],
}


def make_shape_page(seed):
    """Return a page from a domain without connectors, in which objects share no stroke."""
    rng = np.random.default_rng(seed)
    sketch = Sketch([], id=str(seed))
    for k, label in enumerate(rng.choice(list(SHAPES), 8).tolist()):
        offset = len(sketch.strokes)
        for corners in SHAPES[label]:
            xy = np.array(corners) + rng.normal(0, 0.04, (len(corners), 2)) + (2 * k, 0)
            sketch.strokes.append(Stroke(*xy.T))
        parts = (Part(offset + i, 0, len(corners)) for i, corners in enumerate(SHAPES[label]))
        sketch.objects.append(InkObject(label, tuple(parts)))
    return sketch


@pytest.fixture(scope="module")
def pages():
    return [make_shape_page(seed) for seed in range(20)]


def test_learns_a_new_domain_from_ten_sketches_and_saves_it(pages, tmp_path):
    model = Recognizer.from_config("default", learning__effort=0.1).fit(pages[:10])
    assert model.score(pages[10:]) > 0.9
    model.save(tmp_path / "shapes.model")
    assert Recognizer.load(tmp_path / "shapes.model").predict(pages) == model.predict(pages)


def test_model_does_not_depend_on_the_number_of_cores(pages, monkeypatch):
    monkeypatch.setattr(ensemble, "_ROUNDS_PER_JOB", 1)
    models = []
    for core_count in (1, 2):
        monkeypatch.setattr(ensemble, "cpu_count", lambda core_count=core_count: core_count)
        models.append(Recognizer.from_config(learning__effort=0.04).fit(pages[:5]).model_)
    np.testing.assert_equal(*(model.to_arrays() for model in models))


@pytest.mark.parametrize("label", ["box", "wire"])
def test_one_labelled_dot_trains_without_nan(label):
    dot = Sketch([Stroke([1], [1])], [InkObject(label, (Part(0, 0, 1),))])
    [obj] = Recognizer.from_config(learning__effort=0.01).fit([dot]).predict(dot).objects
    assert obj.label == label
    assert 0 <= obj.confidence <= 1


def test_strokes_are_segmented_only_if_objects_share_them(pages):
    config = load_config("default")
    assert build_training_set(config, list(SHAPES), pages).tolerance == np.inf
    classes = load_config("paper").classes
    assert (
        build_training_set(config, classes, generate(8)).tolerance
        == training_set.SEGMENTATION_TOLERANCE
    )


def test_long_sketch_is_split_into_chunks_that_keep_their_labels(pages, monkeypatch):
    monkeypatch.setattr(training_set, "_MAX_CHUNK_STROKES", 5)
    page = replace(pages[0], objects=pages[0].objects[1:])
    expected = [-1] * sum(part.stop for part in pages[0].objects[0].parts)
    expected += [
        list(SHAPES).index(obj.label)
        for obj in page.objects
        for part in obj.parts
        for _ in range(part.stop)
    ]
    chunks = build_training_set(load_config("default"), list(SHAPES), [page]).sketches
    assert len(chunks) > 2
    assert [
        label for _, owners, labels in chunks for label in np.append(labels, -1)[owners]
    ] == expected


def test_augmentation_keeps_objects_compact_and_flags_unfinished_ones(pages, monkeypatch):
    # Without overtracing, the arc length determines the number of lines.
    monkeypatch.setattr(stroke_order, "_OVERTRACE_PROBABILITY", 0)
    dataset = build_training_set(load_config("default"), list(SHAPES), pages[:1])
    [sketch] = dataset.sketches
    rng = np.random.default_rng(0)
    unfinished_count = 0
    for _ in range(200):
        (points, owners, labels), is_unfinished = dataset.augmenter.augment_sketch(sketch, rng)
        for k in np.unique(owners):
            size = np.hypot(*np.ptp(points.xy[owners == k], axis=0))
            assert size < 3.5
            if list(SHAPES)[labels[k]] == "cross":
                has_one_line = compute_point_lengths(points)[owners == k].sum() < 1.1 * size
                assert is_unfinished[k] == has_one_line
                unfinished_count += has_one_line
    assert unfinished_count
