"""EM for the paper's model."""

import numpy as np
import pytest
from pen import make_polyline, make_sketch

from sketchpgm import InkObject, Part, Recognizer, Sketch, generate
from sketchpgm.config.paper import PaperConfig
from sketchpgm.dbn import Evidence, expected_counts
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.sequences import encode_grouping
from sketchpgm.errors import InkError
from sketchpgm.model.paper import PaperModel
from sketchpgm.training.paper import (
    LabelledSequence,
    build_class_network,
    fit_parameters,
    split_into_objects,
)

LINE = make_polyline((0, 0), (30, 0))


@pytest.fixture(scope="module")
def sketches():
    return generate(24, seed=1)


def train_recognizer(sketches, config="paper-auto", **changes):
    return Recognizer.from_config(config, training__iterations=15, **changes).fit(sketches)


def make_line_sketch(**stroke_indices_by_label):
    """Return a sketch of straight strokes, with one object for each label."""
    objects = [
        InkObject(label, tuple(Part(index, 0, len(LINE)) for index in stroke_indices))
        for label, stroke_indices in stroke_indices_by_label.items()
    ]
    return Sketch([LINE] * sum(len(obj.parts) for obj in objects), objects)


@pytest.mark.parametrize("emissions", ["gmm", "discrete"])
@pytest.mark.parametrize("state_dependent", [False, True])
def test_per_class_expected_counts_equal_those_of_the_whole_network(emissions, state_dependent):
    rng = np.random.default_rng(0)
    config = PaperConfig(
        emissions=emissions,
        interspersing={"state_dependent": state_dependent},
        sizes={"states": 3, "components": 2, "bins": 3},
        training={"iterations": 2},
    )
    stacks = [(0,), (1,), (0, 0), (0, 1), (0, 0, 1), (0, 1, 0)]
    model, sequences = PaperModel(config, "ab", stacks), []
    for _ in range(40):
        _, group = np.unique(rng.integers(4, size=9), return_inverse=True)
        grouping = Grouping(group, rng.integers(2, size=group.max() + 1))
        features = np.column_stack([rng.normal(size=(9, 4)), rng.integers(2, size=9)])
        sequences.append(LabelledSequence(encode_grouping(grouping, stacks), features))
    assert len(np.unique([sequence.labels.mux for sequence in sequences])) == len(stacks)
    fit_parameters(config, model, sequences, progress=False)

    evidence = [
        Evidence(model.emissions.encode_features(features) | {"MUX": labels.mux, "END": labels.end})
        for labels, features in sequences
    ]
    network_counts = expected_counts(model.network.dbn, evidence)
    compared_tables = set()
    for label, objects in split_into_objects(model, sequences).items():
        class_network = build_class_network(model, label)
        class_counts = expected_counts(class_network, map(Evidence, objects))
        for name in class_network.learnable:
            for actual, expected in zip(class_counts[name], network_counts[name], strict=True):
                np.testing.assert_allclose(actual, expected, atol=1e-9)
            compared_tables.add(name)
    mux_tables = {"mux_prior", "mux_after_end", "mux_unfinished"}
    assert compared_tables == set(model.network.dbn.learnable) - mux_tables


def test_a_strong_prior_equalizes_the_interruption_probabilities_of_the_states(sketches):
    def compute_range_over_states(prior):
        changes = {"interspersing__state_dependent": True, "interspersing__state_prior": prior}
        network = train_recognizer(sketches[:8], "paper", **changes).model_.network
        return np.ptp(network.interruption["transistor",].probabilities, axis=0).max()

    assert compute_range_over_states(1e6) < 1e-4
    assert compute_range_over_states(0.5) > 0.05


def test_the_objective_increases_in_every_iteration(sketches):
    objective = train_recognizer(sketches[:20], "paper").model_.history.objective
    assert len(objective) == 15
    assert (np.diff(objective) > 0).all()


@pytest.mark.parametrize("emissions", ["gmm", "discrete"])
def test_a_trained_model_generalizes_and_can_be_reloaded(sketches, emissions, tmp_path):
    recognizer = train_recognizer(sketches[:20], emissions=emissions)
    assert ("transistor", "wire") in recognizer.model_.pairs
    assert recognizer.score(sketches[20:]) > 0.4
    recognizer.save(tmp_path / "model")
    loaded = Recognizer.load(tmp_path / "model")
    assert loaded.predict(sketches[20]).objects == recognizer.predict(sketches[20]).objects
    assert loaded.model_.history.objective == recognizer.model_.history.objective


def test_the_seed_determines_the_result(sketches):
    first, same_seed, other_seed = (
        train_recognizer(sketches[:2], seed=seed).model_.history.objective for seed in (3, 3, 4)
    )
    assert first == same_seed != other_seed


@pytest.mark.parametrize("emissions", ["gmm", "discrete"])
@pytest.mark.parametrize("features", [["turn"], ["angle"], ["length", "angle", "turn"]])
def test_a_single_primitive_is_a_sufficient_training_set(emissions, features):
    sketch = make_line_sketch(dash=[0])
    recognizer = train_recognizer([sketch], emissions=emissions, features=features)
    arrays = recognizer.model_.network.dbn.to_arrays()
    assert all(np.isfinite(array).all() for array in arrays.values())
    (obj,) = recognizer.predict(sketch).objects
    assert obj.label == "dash"
    assert 0.5 < obj.confidence <= 1


def test_a_class_without_any_primitive_is_retained():
    objects = [InkObject("dot", (Part(0, 0, 1),)), InkObject("dash", (Part(0, 1, len(LINE)),))]
    recognizer = train_recognizer([Sketch([LINE], objects)])
    assert recognizer.classes_ == ("dash", "dot")
    assert recognizer.predict(make_sketch(LINE)).objects[0].label == "dash"
    with pytest.raises(InkError, match="no labelled object contains most"):
        train_recognizer([Sketch([LINE], objects[:1])])


def test_inexpressible_objects_are_counted():
    sketch = make_line_sketch(gate=[0, 2], wire=[1])
    assert train_recognizer([sketch], interspersing__pairs=[]).model_.inexpressible == 1
    assert train_recognizer([sketch], interspersing__min_count=1).model_.inexpressible == 0
