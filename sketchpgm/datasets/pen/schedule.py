"""Drawing order and interspersing: a sequence of steps, some of which are deferred."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest

from sketchpgm.datasets.pen.marks import DrawingStep, Element, Mark
from sketchpgm.datasets.pen.shapes import build_overtrace
from sketchpgm.datasets.pen.writer import WriterRandom

DELAY_TO_END = 1000
"""A delay, in steps, that exceeds the length of any drawing."""


class DrawingSchedule:
    """Builder of the order in which marks are drawn.

    The domain traverses its diagram and appends the marks of each element. It calls
    `append_due_steps` wherever the writer may return to an unfinished element, and `finish_steps`
    at the end.

    Parameters
    ----------
    rng : WriterRandom

    Attributes
    ----------
    steps : list of DrawingStep
        The steps appended so far, without those that are still deferred.
    """

    def __init__(self, rng: WriterRandom) -> None:
        self.steps: list[DrawingStep] = []
        self._rng = rng
        # Each deferred step is paired with the value of len(steps) at which it is due.
        self._deferred: list[tuple[int, DrawingStep]] = []

    def append_marks(self, element: Element, marks: Iterable[Mark]) -> None:
        """Append `marks` of `element` consecutively."""
        self.steps += [DrawingStep(mark, element) for mark in marks]

    def defer_marks(self, element: Element, marks: Iterable[Mark], delay: int) -> None:
        """Defer `marks` of `element` until at least `delay` more steps have been appended."""
        due_index = len(self.steps) + delay
        self._deferred += [(due_index, DrawingStep(mark, element)) for mark in marks]

    def append_with_deferred_suffix(self, element: Element, marks: list[Mark], delay: int) -> None:
        """Append the first of `marks` now, and defer the rest by `delay` steps.

        The deferred suffix starts at the first mark after ``marks[0]`` with `is_deferrable` set,
        or at the last mark if there is none.
        """
        split_index = next(
            (i for i in range(1, len(marks)) if marks[i].is_deferrable), len(marks) - 1
        )
        self.append_marks(element, marks[:split_index])
        self.defer_marks(element, marks[split_index:], delay)

    def append_with_deferred_overtrace(self, element: Element, marks: list[Mark]) -> None:
        """Append all `marks` now, and defer a second pass over one of them by a random delay."""
        self.append_marks(element, marks)
        overtrace = build_overtrace(self._rng.choice(marks), self._rng)
        self.defer_marks(element, [overtrace], self._rng.choice((1, 2, 5, DELAY_TO_END)))

    def append_interleaved(self, marks_by_element: Mapping[Element, list[Mark]]) -> None:
        """Append the marks of several elements in round-robin order."""
        for marks in zip_longest(*marks_by_element.values()):
            self.steps += [
                DrawingStep(mark, element)
                for mark, element in zip(marks, marks_by_element, strict=True)
                if mark is not None
            ]

    def append_due_steps(self) -> None:
        """Append the deferred steps whose delay has elapsed, in the order of their deferral."""
        step_count = len(self.steps)
        self.steps += [step for due_index, step in self._deferred if due_index <= step_count]
        self._deferred = [entry for entry in self._deferred if entry[0] > step_count]

    def finish_steps(self) -> list[DrawingStep]:
        """Append all steps that are still deferred, and return the complete drawing order."""
        self.steps += [step for _, step in self._deferred]
        self._deferred = []
        return self.steps


def add_random_overtrace(marks: list[Mark], rng: WriterRandom) -> list[Mark]:
    """Return `marks`, occasionally with a second pass over one of them inserted after it."""
    if not rng.sample_habit("touch-ups", 0.05):
        return marks
    index = rng.randrange(len(marks))
    if marks[index].kind == "zigzag" and not rng.sample_bernoulli(0.3):
        return marks
    insertion_index = rng.choice((index + 1, len(marks)))
    return [*marks[:insertion_index], build_overtrace(marks[index], rng), *marks[insertion_index:]]
