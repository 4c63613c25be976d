"""Clustering of frames, and the assignment of clusters to the rows of an emission."""

import warnings
from enum import Enum, auto

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.distributions.gaussian import fill_missing_features

_MAX_CLUSTERED_FRAMES = 5_000
_MAX_CODES = 32
_MAX_SWAPPED_ROWS = 32
_WINDOW_RANGE = (3, 30)


class Descriptor(Enum):
    """What frames are clustered by. Each suits another kind of model."""

    VALUE = auto()
    """The frame itself: for states that are far apart."""
    WINDOW_MEAN = auto()
    """The mean of nearby frames: for states that overlap but persist."""
    WINDOW_HISTOGRAM = auto()
    """The histogram of nearby frames: for states that differ in spread, shape or dynamics."""
    RANDOM = auto()
    """The frame itself, with random centres: for what the others miss."""


WINDOW_DESCRIPTORS = (Descriptor.WINDOW_MEAN, Descriptor.WINDOW_HISTOGRAM)


def compute_descriptors(
    frames: np.ndarray,
    feature_count: int,
    row_count: int,
    descriptor: Descriptor,
    rng: np.random.Generator,
) -> FloatArray:
    """Return (T, D) descriptors of `frames`: (T,) symbols, or features followed by regressors."""
    from scipy.ndimage import uniform_filter1d

    if frames.ndim == 1:
        descriptors = _encode_symbols(frames, rng)
    else:
        descriptors = _standardize_columns(fill_missing_features(frames))
        if descriptor is Descriptor.WINDOW_HISTOGRAM:
            whitened = _standardize_columns(np.linalg.qr(descriptors[:, ::-1]).Q)
            code_count = min(4 * row_count, _MAX_CODES)
            descriptors = _encode_symbols(cluster_points(whitened, code_count, rng), rng)
        else:
            descriptors = descriptors[:, :feature_count]
    if descriptor in WINDOW_DESCRIPTORS:
        window = round(np.exp(rng.uniform(*np.log(_WINDOW_RANGE))))
        descriptors = uniform_filter1d(descriptors, window, axis=0)
    return descriptors / max(np.sqrt(descriptors.var(axis=0).sum()), 1e-12)


def cluster_points(
    points: FloatArray, cluster_count: int, rng: np.random.Generator, is_random: bool = False
) -> IntArray:
    """Return each point's cluster under k-means or, if `is_random`, its nearest random centre."""
    from scipy.cluster.vq import vq
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    sample = points[rng.permutation(len(points))[:_MAX_CLUSTERED_FRAMES]]
    centers = sample[:cluster_count]
    if len(sample) > cluster_count and not is_random:
        estimator = KMeans(cluster_count, max_iter=15, random_state=int(rng.integers(2**31)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            centers = estimator.fit(sample).cluster_centers_
    return vq(points, centers)[0].astype(np.intp)


def match_clusters(
    clusters: IntArray, occupancy: FloatArray, transitions: FloatArray, rng: np.random.Generator
) -> IntArray:
    """Return the row of each cluster that agrees best with the labels and the transitions.

    This is a quadratic assignment problem. It is solved approximately, by repeatedly linearising
    the objective and solving the linear assignment, and then by swapping pairs of rows.

    Parameters
    ----------
    clusters : ndarray of int, shape (T,)
        Each below K.
    occupancy : ndarray, shape (T, K)
        The rows' posteriors under the other evidence.
    transitions : ndarray, shape (K, K)
        The probability that one row follows another.
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of int, shape (K,)
    """
    from scipy.optimize import linear_sum_assignment

    size = len(transitions)
    identity = np.eye(size)
    unary = identity[clusters].T @ np.log(occupancy + 0.01 / size)
    counts = np.bincount(clusters[:-1] * size + clusters[1:], minlength=size**2).reshape(size, size)
    log_transitions = np.log(transitions + 0.01 / size)

    def select_best(candidates: IntArray) -> IntArray:
        """Return the first of the assignments (M, K) with the highest objective."""
        pairwise = counts * log_transitions[candidates[:, :, None], candidates[:, None]]
        scores = unary[np.arange(size), candidates].sum(axis=1) + pairwise.sum(axis=(1, 2))
        return candidates[scores.argmax()]

    if np.ptp(log_transitions) < 1e-9:
        return linear_sum_assignment(unary, maximize=True)[1]
    candidates = [np.arange(size)]
    for attempt in range(8):
        soft = rng.dirichlet(np.ones(size), size) if attempt else identity
        for _ in range(8):
            gradient = counts @ soft @ log_transitions.T + counts.T @ soft @ log_transitions
            candidates.append(linear_sum_assignment(unary + gradient, maximize=True)[1])
            soft = (soft + identity[candidates[-1]]) / 2
    rows = select_best(np.array(candidates))
    for _ in range(size if size <= _MAX_SWAPPED_ROWS else 0):
        first, second = np.triu_indices(size)  # The first pair swaps nothing.
        swapped, indices = np.tile(rows, (len(first), 1)), np.arange(len(first))
        swapped[indices, first], swapped[indices, second] = rows[second], rows[first]
        rows, previous = select_best(swapped), rows
        if (rows == previous).all():
            break
    return rows


def _standardize_columns(values: FloatArray) -> FloatArray:
    deviations = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1.0)


def _encode_symbols(symbols: IntArray, rng: np.random.Generator) -> FloatArray:
    """Return one-hot vectors, or random projections of them for a large alphabet."""
    count = symbols.max() + 1
    return (np.eye(count) if count <= _MAX_CODES else rng.normal(size=(count, _MAX_CODES)))[symbols]
