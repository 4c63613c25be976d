"""How unlike its class a symbol looks, by a Gaussian over the classifiers' hidden units.

A classifier gives every shape to its nearest class, often with confidence. The Mahalanobis distance
from that class's training symbols shows whether the shape is near at all.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from sketchpgm._utils.arrays import Float32Array, FloatArray, IntArray

_COMPONENT_COUNT = 16
_MIN_EXAMPLE_COUNT = 2 * _COMPONENT_COUNT
_REFERENCE_QUANTILE = 0.9


class SymbolDensity(NamedTuple):
    """A probabilistic PCA of each of C classes, with R components in D dimensions."""

    means: Float32Array
    """(C, D)"""
    projections: Float32Array
    """(C, D, R) the components, scaled to subtract what they explain from a squared distance."""
    scales: Float32Array
    """(C,) the factor on the squared distance; 0 for a class without enough examples."""

    @classmethod
    def fit_embeddings(cls, embeddings: Float32Array, labels: IntArray, class_count: int) -> Self:
        """Fit by maximum likelihood, and scale so that 90% of each class is within distance 1.

        Parameters
        ----------
        embeddings : ndarray of shape (N, D)
        labels : ndarray of shape (N,)
        class_count : int

        Returns
        -------
        SymbolDensity
        """
        dimension = embeddings.shape[1]
        density = cls(
            np.zeros((class_count, dimension), np.float32),
            np.zeros((class_count, dimension, _COMPONENT_COUNT), np.float32),
            np.zeros(class_count, np.float32),
        )
        for label in np.flatnonzero(np.bincount(labels) >= _MIN_EXAMPLE_COUNT):
            is_member = labels == label
            variances, components = np.linalg.eigh(np.cov(embeddings[is_member].T))
            variances = variances.clip(1e-9)
            explained = 1 - variances[:-_COMPONENT_COUNT].mean() / variances[-_COMPONENT_COUNT:]
            density.means[label] = embeddings[is_member].mean(axis=0)
            density.projections[label] = (
                components[:, -_COMPONENT_COUNT:] * explained.clip(0) ** 0.5
            )
            density.scales[label] = 1
            distances = density.compute_distances(embeddings[is_member], labels[is_member])
            density.scales[label] = 1 / max(np.quantile(distances, _REFERENCE_QUANTILE), 1e-6)
        return density

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], class_count: int) -> Self:
        """Restore the fields. Raise `KeyError` or `ValueError` if they are inconsistent."""
        means = arrays["means"].reshape(class_count, -1)
        projections = arrays["projections"].reshape(*means.shape, -1)
        return cls(means, projections, arrays["scales"].reshape(class_count))

    def compute_distances(self, embeddings: Float32Array, labels: IntArray) -> FloatArray:
        """Return the scaled, squared Mahalanobis distance of each embedding from its class.

        Parameters
        ----------
        embeddings : ndarray of shape (N, D)
        labels : ndarray of shape (N,)

        Returns
        -------
        ndarray of shape (N,)
        """
        deviations = embeddings - self.means[labels]
        distances = np.vecdot(deviations, deviations).astype(float)
        for label in set(labels.tolist()):
            projected = deviations[labels == label] @ self.projections[label]
            distances[labels == label] -= np.vecdot(projected, projected)
        return distances * self.scales[labels]
