"""Pen dynamics: convert intended paths into the timed points that a digitiser records."""

import cmath
import math

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray
from sketchpgm.datasets.pen.marks import DrawingStep, MarkKind, StrokePlan
from sketchpgm.datasets.pen.vectors import normalize_vector
from sketchpgm.datasets.pen.writer import WriterRandom
from sketchpgm.ink import Stroke

TABLET_SAMPLE_INTERVAL_MS = 7.5
SCREEN_SAMPLE_INTERVAL_MS = 1000 / 60
"""For a mouse or a touch screen."""
CLOCK_RESOLUTION_MS = 10
"""Coarser than a tablet's sample interval, so a quarter of a tablet's time differences are zero."""

DURATION_FACTORS: dict[MarkKind, float] = {
    "connector": 1.3,
    "line": 0.76,
    "zigzag": 0.85,
    "ellipse": 0.8,
    "outline": 0.95,
    "leg": 1.05,
    "fill": 0.7,
    "text": 1.25,
}
"""Relative drawing time of each kind of mark, at equal length."""

HOOK_HABITS = {"opening hooks": 0.4, "closing hooks": 0.5}
"""Population mean of the probability of a hook, a short stray segment, at each end of a stroke."""

MIN_CORNER_ANGLE = math.radians(55)
"""The pen decelerates at every vertex that turns by more than this angle."""

_TEXT_ERROR_FACTOR = 0.45
"""Scales the hooks and positioning errors of handwriting, which is smaller than a symbol."""

_MEDIAN_PAUSE_MS = {
    (True, True): 800.0,
    (True, False): 600.0,
    (False, True): 620.0,
    (False, False): 750.0,
}
"""Keyed by whether the elements before and after the pause are connectors."""


class PenSimulator:
    """The pen, the digitiser and the clock of one sketch.

    Parameters
    ----------
    rng : WriterRandom
        Supplies the sketch's scale, speed, precision, rotation and slant, and all later noise.
    resolution : float
        Multiplies the number of pixels per unit of length.
    """

    def __init__(self, rng: WriterRandom, resolution: float = 1.0) -> None:
        self._rng = rng
        self._array_rng = rng.create_array_rng()
        self._pixels_per_unit = resolution * max(rng.sample_lognormal("pixels", 50, 0.25, 0.18), 26)
        self._ms_per_unit = rng.sample_lognormal("pace", 290, 0.33, 0.1)
        uses_screen = rng.writer.get_trait_score("device") > 1.2
        self._interval_ms = SCREEN_SAMPLE_INTERVAL_MS if uses_screen else TABLET_SAMPLE_INTERVAL_MS
        self._position_std = rng.sample_lognormal("aim", 0.036, 0.25, 0.15)
        self._tremor_scale = rng.sample_lognormal("tremor", 0.011, 0.3, 0.15)
        self._rotation = cmath.rect(1, rng.sample_normal("tilt", 0.02, 0.02))
        self._slant = rng.sample_normal("slant", 0.035, 0.025)
        self._origin = complex(rng.uniform(150, 300), rng.uniform(80, 160))
        smoothing_ms = rng.sample_lognormal("inertia", 0.19, 0.25, 0.1) * self._ms_per_unit
        window_size = max(smoothing_ms / self._interval_ms, 3)
        window = np.hanning(2 * round(window_size / 2) + 3)[1:-1]
        self._smoothing_kernel = window / window.sum()
        self._time_ms = 0.0

    def draw_stroke(
        self, plan: StrokePlan, next_step: DrawingStep | None
    ) -> tuple[Stroke, list[int]]:
        """Simulate one stroke, and advance the clock to the start of the next.

        Parameters
        ----------
        plan : StrokePlan
            The steps of the stroke.
        next_step : DrawingStep or None
            First step of the next stroke, which affects the closing hook and the pause.

        Returns
        -------
        stroke : Stroke
            Points in whole pixels, with times in milliseconds.
        stop_indices : list of int
            For each step, the exclusive end of its range of points. A range may be empty.
        """
        vertices, duration_factors, end_indices = self._build_path(plan, next_step)
        arc_lengths = np.concatenate(([0.0], np.cumsum(np.abs(np.diff(vertices)) + 1e-9)))
        distances = self._sample_distances(vertices, arc_lengths, duration_factors)
        points = self._add_motor_noise(np.interp(distances, arc_lengths, vertices), distances)
        points = points - self._slant * points.imag
        points = points * self._rotation * self._pixels_per_unit + self._origin
        times = self._time_ms + self._interval_ms * np.arange(len(points))
        self._time_ms = times[-1] + (self._sample_pause_ms(plan[-1], next_step) if next_step else 0)
        stop_indices = np.searchsorted(distances, arc_lengths[end_indices[:-1]], side="right")
        timestamps = times // CLOCK_RESOLUTION_MS * CLOCK_RESOLUTION_MS
        stroke = Stroke(points.real.round(), points.imag.round(), timestamps)
        return stroke, [*stop_indices.tolist(), len(points)]

    def _build_path(
        self, plan: StrokePlan, next_step: DrawingStep | None
    ) -> tuple[ComplexArray, FloatArray, list[int]]:
        """Concatenate the marks of `plan`, and add positioning errors and hooks.

        Return the vertices (V,), the duration factor of the segment that ends at each vertex (V,),
        and the index of each step's last vertex.
        """
        vertices: list[complex] = []
        duration_factors: list[float] = []
        end_indices = []
        for mark, _ in plan:
            shares_vertex = bool(vertices) and vertices[-1] == mark.points[0]
            new_vertices = mark.points[1:] if shares_vertex else mark.points
            vertices += new_vertices
            duration_factors += [DURATION_FACTORS[mark.kind]] * len(new_vertices)
            end_indices.append(len(vertices))  # The opening hook shifts every index by one.
        for end, neighbor in ((0, 1), (-1, -2)):
            if plan[end].mark.kind == "connector":
                vertices[end] += self._sample_endpoint_error(vertices[neighbor] - vertices[end])
        hook_start, hook_end = self._sample_hooks(vertices, next_step)
        position_std = 0.7 * self._position_std
        if plan[0].mark.kind == "text":
            position_std *= _TEXT_ERROR_FACTOR
            hook_start = vertices[0] + _TEXT_ERROR_FACTOR * (hook_start - vertices[0])
            hook_end = vertices[-1] + _TEXT_ERROR_FACTOR * (hook_end - vertices[-1])
        path = np.array([hook_start, *vertices, hook_end])
        path += self._rng.sample_offset(position_std)
        return path, np.array([1.0, *duration_factors, 0.5]), end_indices

    def _sample_endpoint_error(self, inward: complex) -> complex:
        """Sample the undershoot or overshoot of a connector whose end segment is `inward`."""
        undershoot = 0.035 + self._rng.sample_normal("wire gaps", 0.03, 0.07)
        error = normalize_vector(inward) * min(undershoot, 0.4 * abs(inward))
        return error + self._rng.sample_offset(self._position_std)

    def _sample_hooks(
        self, vertices: list[complex], next_step: DrawingStep | None
    ) -> tuple[complex, complex]:
        """Sample the pen-down and pen-up points, which lie off the path because the pen moves."""
        rng = self._rng
        backward = normalize_vector(vertices[-2] - vertices[-1])
        onward = (
            normalize_vector(next_step.mark.points[0] - vertices[-1]) if next_step else backward
        )
        opening = cmath.rect(1, rng.sample_normal("landing", 1.5, 1.2))
        closing = normalize_vector(onward + 0.6 * backward + rng.sample_offset(0.35))
        # Short strokes are drawn slowly, so their hooks are shorter.
        speed = min(1.0, 0.5 + abs(vertices[-1] - vertices[0]) / 2)
        return (
            vertices[0] + opening * speed * self._sample_hook_length("opening hooks", 0.06),
            vertices[-1] + closing * speed * self._sample_hook_length("closing hooks", 0.095),
        )

    def _sample_hook_length(self, habit: str, median: float) -> float:
        rng = self._rng
        if rng.sample_habit(habit, HOOK_HABITS[habit]) or rng.sample_bernoulli(0.15):
            return min(rng.sample_lognormal(f"length of {habit}", median, 0.25, 0.55), 0.45)
        return 0.005

    def _sample_distances(
        self, vertices: ComplexArray, arc_lengths: FloatArray, duration_factors: FloatArray
    ) -> FloatArray:
        """Return the arc length (N,) covered at each sample time, decelerating at every corner."""
        rng = self._rng
        segments = np.diff(vertices)
        is_corner = np.abs(np.angle(segments[1:] * segments[:-1].conj())) > MIN_CORNER_ANGLE
        corner_indices = np.flatnonzero(np.concatenate(([True], is_corner, [True])))
        # A movement is the part of the path between two consecutive corners.
        movement_lengths = np.diff(arc_lengths[corner_indices])
        weighted_lengths = np.diff(arc_lengths) * duration_factors[1:]
        mean_factors = np.add.reduceat(weighted_lengths, corner_indices[:-1]) / movement_lengths
        durations = self._ms_per_unit * mean_factors * movement_lengths**0.75
        durations *= rng.lognormvariate(0, 0.2)
        durations *= self._array_rng.lognormal(0, 0.15, len(durations))
        corner_times = np.concatenate(([0.0], np.cumsum(durations)))
        start_dwell_ms = rng.sample_lognormal("settling", 22, 0.3, 0.4)
        end_dwell_ms = rng.sample_lognormal("resting", 22, 0.4, 0.7)
        sample_times = np.arange(
            -start_dwell_ms, corner_times[-1] + end_dwell_ms, self._interval_ms
        )
        corner_phases = np.arange(len(corner_indices))
        phases = np.interp(sample_times, corner_times, corner_phases)
        eased_phases = phases - 0.75 * np.sin(2 * np.pi * phases) / (2 * np.pi)
        return np.interp(eased_phases, corner_phases, arc_lengths[corner_indices])

    def _add_motor_noise(self, points: ComplexArray, distances: FloatArray) -> ComplexArray:
        """Smooth `points` (N,) to model inertia, and add five sinusoids for drift and tremor."""
        margin = len(self._smoothing_kernel) // 2
        padded = points[np.arange(-margin, len(points) + margin).clip(0, len(points) - 1)]
        smoothed = np.convolve(padded, self._smoothing_kernel, mode="valid")
        frequency_noise, x_weights, y_weights = self._array_rng.normal(size=(3, 5))
        frequencies = np.array([0.9, 1.9, 3.7, 7.0, 14.0]) * np.exp(0.25 * frequency_noise)
        scales = np.array([3.5, 2.0, 1.1, 0.6, 0.35]) * self._tremor_scale
        amplitudes = scales * (x_weights + 1j * y_weights)
        phases = self._array_rng.uniform(0, 2 * np.pi, 5)
        sinusoids = np.sin(np.outer(distances, frequencies) + phases) - 0.5 * np.sin(phases)
        return smoothed + sinusoids @ amplitudes

    def _sample_pause_ms(self, previous: DrawingStep, following: DrawingStep) -> float:
        """Sample the pen-up time: short within a symbol, longer and heavy-tailed otherwise."""
        rng = self._rng
        distance = abs(following.mark.points[0] - previous.mark.points[-1])
        if previous.element is following.element and not previous.element.is_connector:
            median, within_std = (170.0 if previous.mark.kind == "text" else 270.0), 0.6
        else:
            median = _MEDIAN_PAUSE_MS[previous.element.is_connector, following.element.is_connector]
            within_std = 0.7
            if rng.sample_bernoulli(0.1):  # The writer stops to plan the next element.
                median *= 5
        pause_ms = rng.sample_lognormal("pauses", median, 0.3, within_std)
        return 2 * CLOCK_RESOLUTION_MS + pause_ms * (0.4 + 0.6 * distance) ** 0.5
