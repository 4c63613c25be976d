"""Synthesise ink that belongs to no class, as positive examples for outlier detection.

A path is an array of `_PATH_POINT_COUNT` complex numbers, x + iy.
"""

import numpy as np
from numpy.random import Generator

_PATH_POINT_COUNT = 60
_PATH_PARAMETER = np.linspace(0, 1, _PATH_POINT_COUNT)

_LINE, _CORNER, _POLYGON, _CIRCLE, _ARC = _SHAPES = range(5)


def sample_scribble(rng: Generator) -> np.ndarray:
    """Return the path of an irregular doodle, of arbitrary size."""
    samplers = (
        _sample_polyline,
        _sample_random_walk,
        _sample_epicycles,
        _sample_spiral,
        _sample_star,
    )
    return samplers[rng.integers(len(samplers))](rng)


def sample_cross_out(rng: Generator) -> list[np.ndarray]:
    """Return paths that delete the square from -1 - i to 1 + i: a cross, hatching or a scrawl."""
    kind, direction = rng.random(), np.exp(1j * rng.uniform(0, np.pi))
    if kind < 0.35:
        diagonals = np.array([[-1 - 1j, 1 + 1j], [1 - 1j, -1 + 1j]]) * rng.uniform(0.8, 1.3)
        return list(
            map(_interpolate_vertices, diagonals + rng.normal(0, 0.12, (2, 2, 2)) @ [1, 1j])
        )
    turn_count = rng.integers(5, 15)
    if kind < 0.85:
        vertices = np.linspace(-1, 1, turn_count) + 1j * (-1) ** np.arange(turn_count)
        vertices = (vertices + rng.normal(0, 0.13, (turn_count, 2)) @ [1, 1j]) * direction
        if kind < 0.45:
            return [_interpolate_vertices(vertices[k : k + 2]) for k in range(0, turn_count - 1, 2)]
        return [_interpolate_vertices(vertices)]
    angles = np.pi * turn_count * _PATH_PARAMETER
    loops = (
        1.4 * _PATH_PARAMETER - 0.7 + rng.uniform(0.2, 0.7) * np.cos(angles) + 1j * np.sin(angles)
    )
    return [loops * direction]


def _sample_polyline(rng: Generator) -> np.ndarray:
    return _interpolate_vertices(rng.random((rng.integers(7, 25), 2)) @ [1, 1j])


def _sample_random_walk(rng: Generator) -> np.ndarray:
    headings = np.cumsum(rng.normal(0, rng.uniform(0.5, 2), _PATH_POINT_COUNT))
    return np.cumsum(np.exp(1j * headings))


def _sample_epicycles(rng: Generator) -> np.ndarray:
    frequencies = rng.normal(0, 2.5, 3)
    if rng.random() < 0.5:
        frequencies = frequencies.round() + 0.1  # a nearly closed curve
    revolutions = np.outer(_PATH_PARAMETER, frequencies)
    return np.exp(2j * np.pi * (revolutions + rng.random(3))) @ rng.uniform(0.4, 1, 3)


def _sample_spiral(rng: Generator) -> np.ndarray:
    revolutions = rng.choice([-1, 1]) * rng.uniform(2, 4) * _PATH_PARAMETER + rng.random()
    return (_PATH_PARAMETER + 0.1) * np.exp(2j * np.pi * revolutions)


def _sample_star(rng: Generator) -> np.ndarray:
    tip_count, winding_number = rng.integers(5, 9), rng.integers(1, 3)
    indices = np.arange(2 * tip_count + 1)
    radii = np.where(indices % 2, rng.uniform(0.3, 0.6), 1)
    angles = np.pi * winding_number * indices / tip_count + rng.uniform(0, 7)
    return _interpolate_vertices(radii * np.exp(1j * angles))


def sample_figure(rng: Generator) -> list[np.ndarray]:
    """Compose regular shapes into a figure that resembles a symbol of another domain."""
    paths = []
    shape_count = rng.integers(2, 7)
    shapes = rng.choice(len(_SHAPES), shape_count, p=rng.dirichlet(np.full(len(_SHAPES), 0.6)))
    for k, shape in enumerate(shapes):
        size = 1 if k == 0 or shape in (_LINE, _CORNER) else rng.uniform(0.15, 0.8)
        revolutions = rng.integers(8) / 8 if rng.random() < 0.4 else rng.integers(4) / 4
        if shape == _LINE:
            path = _interpolate_vertices(np.array([-1, 1]) + 1j * rng.uniform(-0.8, 0.8))
        elif shape == _CORNER:
            vertices = rng.choice([-1, 0, 1], (3, 2)) @ [1, 1j] + rng.normal(0, 0.05, 3)
            path = _interpolate_vertices(vertices)
        elif shape == _POLYGON:
            side_count = rng.integers(3, 6)
            vertices = np.exp(2j * np.pi * (np.arange(side_count + 1) + 0.5) / side_count)
            path = _interpolate_vertices(vertices)
        else:
            arc_fraction = rng.uniform(0.3, 0.7) if shape == _ARC else 1
            path = np.exp(2j * np.pi * _PATH_PARAMETER * arc_fraction)
        center = (1.2 - size) * (rng.uniform(-1, 1, 2) @ [1, 1j])
        paths.append(center + size * path * np.exp(2j * np.pi * revolutions))
    return paths


def _interpolate_vertices(vertices: np.ndarray) -> np.ndarray:
    return np.interp(_PATH_PARAMETER, np.linspace(0, 1, len(vertices)), vertices)
