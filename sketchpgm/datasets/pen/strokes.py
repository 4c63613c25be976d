"""Pen lifts: decide which consecutive marks share a stroke."""

from itertools import pairwise

from sketchpgm.datasets.pen.dynamics import HOOK_HABITS
from sketchpgm.datasets.pen.marks import DrawingStep, Mark, MarkKind, StrokePlan
from sketchpgm.datasets.pen.vectors import compute_dot_product, normalize_vector
from sketchpgm.datasets.pen.writer import WriterProfile, WriterRandom

JOIN_HABITS: dict[tuple[MarkKind, MarkKind], tuple[str, float]] = {
    ("connector", "connector"): ("wire into wire", 0.7),
    ("connector", "zigzag"): ("wire into zigzag", 0.72),
    ("zigzag", "connector"): ("zigzag into wire", 0.74),
    ("connector", "ellipse"): ("wire into ring", 0.7),
    ("connector", "outline"): ("wire into outline", 0.5),
    ("connector", "leg"): ("wire into leg", 0.7),
    ("leg", "connector"): ("leg into wire", 0.82),
    ("connector", "fill"): ("wire into scribble", 0.4),
    ("fill", "connector"): ("scribble into wire", 0.2),
}
"""Name and population mean of the habit of keeping the pen down between two kinds of mark."""

MAX_JOIN_DISTANCE = 0.33
"""Largest gap between two marks at which `JOIN_HABITS` applies."""

# Tremor splits some segments into two primitives, and many hooks are too short to form one.
_PRIMITIVES_PER_SEGMENT = 1.16
_PRIMITIVES_PER_HOOK = 0.42


def join_into_strokes(steps: list[DrawingStep], rng: WriterRandom) -> list[StrokePlan]:
    """Group consecutive steps into strokes.

    A long "connector" mark is occasionally split into two overlapping strokes. Only its endpoints
    are kept, so such a mark must be straight: describe a bent connector as several marks.

    Parameters
    ----------
    steps : list of DrawingStep
        All steps of a sketch, in drawing order.
    rng : WriterRandom

    Returns
    -------
    list of StrokePlan
        The steps of each stroke, in drawing order.
    """
    plans: list[StrokePlan] = []
    for step in steps:
        if plans and _sample_stroke_continuation(plans[-1], step, rng):
            plans[-1].append(step)
        else:
            plans.append([step])
        mark, element = step
        is_long_connector = mark.kind == "connector" and abs(mark.chord) > 1
        if is_long_connector and rng.sample_habit("broken wires", 0.07):
            lift_point = mark.points[0] + mark.chord * rng.uniform(0.2, 0.8)
            resume_point = lift_point - 0.1 * normalize_vector(mark.chord)
            plans[-1][-1] = DrawingStep(Mark([mark.points[0], lift_point], "connector"), element)
            plans.append([DrawingStep(Mark([resume_point, mark.points[-1]], "connector"), element)])
    return plans


def estimate_primitive_count(plans: list[StrokePlan], writer: WriterProfile) -> float:
    """Estimate the number of primitives in the ink of `plans`, including the hooks of `writer`."""
    hooks_per_stroke = sum(
        writer.get_habit_probability(habit, mean) for habit, mean in HOOK_HABITS.items()
    )
    segment_count = 0
    for plan in plans:
        points = [point for step in plan for point in step.mark.points]
        directions = [
            normalize_vector(end - start)
            for start, end in pairwise(points)
            if abs(end - start) > 0.1
        ]
        segment_count += 1 + sum(compute_dot_product(*pair) < 0.8 for pair in pairwise(directions))
    hook_primitive_count = _PRIMITIVES_PER_HOOK * hooks_per_stroke * len(plans)
    return _PRIMITIVES_PER_SEGMENT * segment_count + hook_primitive_count


def _sample_stroke_continuation(plan: StrokePlan, step: DrawingStep, rng: WriterRandom) -> bool:
    """Sample whether the pen stays down between the end of `plan` and `step`."""
    previous = plan[-1]
    gap = abs(step.mark.points[0] - previous.mark.points[-1])
    kinds = (previous.mark.kind, step.mark.kind)
    if kinds not in JOIN_HABITS or gap > MAX_JOIN_DISTANCE:
        is_same_element = previous.element is step.element
        return is_same_element and gap < 1 and rng.sample_habit("drags the pen", 0.015)
    if kinds == ("zigzag", "connector") and len(plan) > 1:
        return rng.sample_bernoulli(0.92)
    if kinds == ("connector", "connector"):
        directions = normalize_vector(previous.mark.chord), normalize_vector(step.mark.chord)
        if compute_dot_product(*directions) > 0.9:
            return rng.sample_bernoulli(0.9)
    habit, population_mean = JOIN_HABITS[kinds]
    # Mixing in the population mean keeps any writer from being fully consistent.
    if rng.sample_bernoulli(0.4):
        return rng.sample_bernoulli(population_mean)
    return rng.sample_habit(habit, population_mean)
