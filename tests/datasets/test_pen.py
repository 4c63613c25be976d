"""The pen simulator, used without any circuit."""

import numpy as np
import pytest

from sketchpgm.datasets.pen import (
    DELAY_TO_END,
    DrawingSchedule,
    DrawingStep,
    Element,
    Mark,
    WriterProfile,
    WriterRandom,
    join_into_strokes,
    render_sketch,
)


def make_rng(seed=0):
    return WriterRandom(WriterProfile(f"writer {seed}"), f"sketch {seed}")


def make_marks(*x_positions, deferrable_x=None):
    """Return vertical lines, each identified by its x coordinate."""
    return [Mark([x, x + 1j], is_deferrable=x == deferrable_x) for x in x_positions]


def list_x_positions(steps):
    return [step.mark.points[0] for step in steps]


def test_habits_and_traits_do_not_depend_on_the_order_of_access():
    first, second = WriterProfile("a"), WriterProfile("a")
    probability, score = first.get_habit_probability("habit", 0.3), first.get_trait_score("trait")
    assert second.get_trait_score("trait") == score
    assert second.get_habit_probability("habit", 0.3) == probability
    assert WriterProfile("b").get_trait_score("trait") != score


def test_habit_probabilities_have_the_moments_of_the_beta_distribution():
    probabilities = [WriterProfile(str(i)).get_habit_probability("habit", 0.3) for i in range(3000)]
    assert np.mean(probabilities) == pytest.approx(0.3, abs=0.02)
    assert np.var(probabilities) == pytest.approx(0.3 * 0.7 / (1.6 + 1), rel=0.1)


def test_deferred_suffix_is_appended_once_its_delay_has_elapsed():
    schedule = DrawingSchedule(make_rng())
    schedule.append_with_deferred_suffix(Element("a"), make_marks(0, 1, 2, deferrable_x=1), delay=2)
    for x in (10, 11, 12):
        schedule.append_marks(Element("b"), make_marks(x))
        schedule.append_due_steps()
    assert list_x_positions(schedule.finish_steps()) == [0, 10, 11, 1, 2, 12]


def test_finish_appends_steps_that_are_not_yet_due():
    schedule = DrawingSchedule(make_rng())
    schedule.append_with_deferred_suffix(Element("a"), make_marks(0, 1, 2), DELAY_TO_END)
    schedule.append_marks(Element("b"), make_marks(10))
    schedule.append_due_steps()
    assert list_x_positions(schedule.finish_steps()) == [0, 1, 10, 2]


def test_interleaved_elements_alternate():
    schedule = DrawingSchedule(make_rng())
    schedule.append_interleaved({Element("a"): make_marks(0, 1, 2), Element("b"): make_marks(10)})
    steps = schedule.finish_steps()
    assert list_x_positions(steps) == [0, 10, 1, 2]
    assert [step.element.label for step in steps] == ["a", "b", "a", "a"]


@pytest.mark.parametrize(("gap", "expected_join_rate"), [(0, 0.9), (2, 0)])
def test_collinear_connectors_share_a_stroke_only_if_they_meet(gap, expected_join_rate):
    steps = [
        DrawingStep(Mark([x, x + 0.5], "connector"), Element("arrow", is_connector=True))
        for x in (0j, 0.5 + gap)
    ]
    join_rate = np.mean([len(join_into_strokes(steps, make_rng(i))) == 1 for i in range(400)])
    assert join_rate == pytest.approx(expected_join_rate, abs=0.05)


def test_shared_stroke_is_split_between_objects_at_their_common_vertex():
    plan = [
        DrawingStep(Mark([0, 4]), Element("horizontal")),
        DrawingStep(Mark([4, 4 + 4j]), Element("vertical")),
    ]
    for seed in range(10):
        sketch = render_sketch([plan], make_rng(seed))
        (stroke,) = sketch.strokes
        horizontal, vertical = sketch.objects
        split_index = horizontal.parts[0].stop
        assert (horizontal.label, horizontal.parts) == ("horizontal", ((0, 0, split_index),))
        assert (vertical.label, vertical.parts) == ("vertical", ((0, split_index, len(stroke)),))
        points = stroke.x + 1j * stroke.y
        corner = points[np.argmax(stroke.x - stroke.y)]
        assert abs(points[split_index] - corner) < 0.05 * abs(points[-1] - points[0])


def test_elements_with_equal_keys_form_one_object():
    elements = [Element("arrow"), Element("box"), Element("arrow"), Element("arrow")]
    plans = [[step] for step in map(DrawingStep, make_marks(0, 2, 4, 6), elements, strict=True)]
    sketch = render_sketch(plans, make_rng(), {elements[0]: "key", elements[2]: "key"})
    assert [
        (ink_object.label, [part.stroke for part in ink_object.parts])
        for ink_object in sketch.objects
    ] == [("arrow", [0, 2]), ("box", [1]), ("arrow", [3])]


def test_pauses_are_shorter_within_a_symbol_than_between_symbols():
    def compute_median_pause(*elements):
        plans = [[step] for step in map(DrawingStep, make_marks(0, 1), elements, strict=True)]
        sketches = [render_sketch(plans, make_rng(seed)) for seed in range(60)]
        return np.median([sketch.strokes[1].t[0] - sketch.strokes[0].t[-1] for sketch in sketches])

    box = Element("box")
    assert 2 * compute_median_pause(box, box) < compute_median_pause(box, Element("box"))
