"""Arithmetic on points, which are complex numbers x + iy, and on many groups of them at once."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray, IntArray


class PointGroups:
    """G non-empty groups of points in one array, so that one NumPy call serves them all.

    Attributes
    ----------
    points : ndarray of shape (N,)
    sizes, starts, stops : ndarray of shape (G,)
        Group g is `points[starts[g]:stops[g]]`.
    owners : ndarray of shape (N,)
        The group of each point.
    """

    def __init__(self, points: ComplexArray, sizes: Sequence[int]) -> None:
        self.points, self.sizes = points, np.array(sizes, np.int64)
        self.stops = np.array(list(accumulate(sizes)), np.int64)
        self.starts = self.stops - self.sizes
        self.owners = np.arange(len(sizes)).repeat(self.sizes)

    @classmethod
    def from_arrays(cls, arrays: Sequence[ComplexArray]) -> Self:
        """Concatenate `arrays`, each of which becomes a group."""
        return cls(np.concatenate(arrays or [np.empty(0, complex)]), list(map(len, arrays)))

    def compute_minima(self, values: FloatArray) -> FloatArray:
        """Reduce `values` (..., N) to the least of each group, (..., G)."""
        return np.minimum.reduceat(values, self.starts, -1)

    def compute_maxima(self, values: FloatArray) -> FloatArray:
        """Reduce `values` (..., N) to the greatest of each group, (..., G)."""
        return np.maximum.reduceat(values, self.starts, -1)

    def compute_means(self, values: np.ndarray) -> np.ndarray:
        """Reduce `values` (..., N) to the mean of each group, (..., G)."""
        return np.add.reduceat(values, self.starts, -1) / self.sizes

    def expand_values(self, values: np.ndarray) -> np.ndarray:
        """Repeat `values` (..., G) for each point of a group, (..., N)."""
        return values.repeat(self.sizes, -1)

    def compute_bounds(
        self, points: ComplexArray | None = None
    ) -> tuple[ComplexArray, ComplexArray]:
        """Return each group's top left and bottom right corners, or those of `points` (..., N)."""
        x, y = (
            (self.points.real, self.points.imag) if points is None else (points.real, points.imag)
        )
        return (
            self.compute_minima(x) + 1j * self.compute_minima(y),
            self.compute_maxima(x) + 1j * self.compute_maxima(y),
        )

    def compute_tangents(self) -> ComplexArray:
        """Return the unit tangent at each point, taking each group as a polyline."""
        following, preceding = (
            np.arange(1, len(self.points) + 1),
            np.arange(-1, len(self.points) - 1),
        )
        following[self.stops - 1], preceding[self.starts] = self.stops - 1, self.starts
        return normalize_vectors(self.points[following] - self.points[preceding])


def find_run_starts(keys: IntArray) -> IntArray:
    """Return the index of the first element of each run of equal `keys`."""
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return is_first.nonzero()[0]


def find_run_minima(keys: IntArray, costs: FloatArray) -> IntArray:
    """Return the index of the first least cost within each run of equal `keys`."""
    starts = find_run_starts(keys)
    sizes = np.append(starts[1:], len(keys)) - starts
    minima = (costs == np.minimum.reduceat(costs, starts).repeat(sizes)).nonzero()[0]
    return minima[minima.searchsorted(starts)]


def to_coordinates(points: ComplexArray) -> FloatArray:
    """View N complex `points` as an (N, 2) array of floats, which is what SciPy takes."""
    return np.ascontiguousarray(points, complex).view(np.float64).reshape(-1, 2)


def compute_bounds(points: ComplexArray) -> tuple[complex, complex]:
    """Return the top left and bottom right corners of the bounding box of `points`."""
    x, y = points.real, points.imag
    return complex(x.min(), y.min()), complex(x.max(), y.max())


def compute_center(points: ComplexArray) -> complex:
    """Return the centre of the bounding box of `points`."""
    low, high = compute_bounds(points)
    return (low + high) / 2


def normalize_vectors(vectors: ComplexArray) -> ComplexArray:
    """Scale `vectors` to length 1. Zero vectors stay zero."""
    return vectors * (1 / (np.abs(vectors) + 1e-12))
