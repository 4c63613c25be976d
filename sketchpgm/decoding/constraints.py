"""A user's corrections, as constraints on each stage of the full recogniser.

The primitives of a correction get its class and stay in one object, which other primitives may
join.
"""

from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.decoding.candidates import CandidateSet, PrimitiveSet
from sketchpgm.nn.primitive_classifier import MOVE_CONTINUE, PrimitivePredictions


class CorrectionConstraints(NamedTuple):
    """The corrections that apply to T primitives."""

    correction_index: IntArray
    """(T,) each primitive's correction, or -1."""
    label: IntArray
    """(T,) each primitive's required class, or -1."""

    def clamp_predictions(self, predictions: PrimitivePredictions) -> PrimitivePredictions:
        """Replace the predictions for corrected primitives with one-hot distributions.

        Parameters
        ----------
        predictions : PrimitivePredictions
            Not modified.

        Returns
        -------
        PrimitivePredictions
            A corrected primitive has its required class, is not an outlier, and continues its
            predecessor's object if both are in the same correction.
        """
        is_corrected = self.label >= 0
        if not is_corrected.any():
            return predictions
        continues_correction = is_corrected & (np.diff(self.correction_index, prepend=-1) == 0)
        return predictions._replace(
            label=_clamp_rows(predictions.label, is_corrected, self.label),
            outlier=_clamp_rows(predictions.outlier, is_corrected, 0),
            move=_clamp_rows(predictions.move, continues_correction, MOVE_CONTINUE),
        )

    def constrain_candidates(
        self, proposals: set[PrimitiveSet], is_connector: BoolArray
    ) -> set[PrimitiveSet]:
        """Filter and extend proposed candidates so that they satisfy the corrections.

        Parameters
        ----------
        proposals : set of PrimitiveSet
        is_connector : ndarray of shape (C,)

        Returns
        -------
        set of PrimitiveSet
            Each contains either all of one corrected symbol or no corrected primitive.
        """
        is_corrected = self.correction_index >= 0
        corrected = frozenset(np.flatnonzero(is_corrected).tolist())
        if not corrected:
            return proposals
        constrained = {members - corrected for members in proposals}
        for k in np.unique(self.correction_index[is_corrected & ~is_connector[self.label]]):
            symbol = frozenset(np.flatnonzero(self.correction_index == k).tolist())
            constrained.add(symbol)
            constrained.update(
                (members - corrected) | symbol for members in proposals if members & symbol
            )
        return constrained - {frozenset()}

    def match_candidates(self, candidates: CandidateSet) -> tuple[IntArray, BoolArray]:
        """Find the correction that each candidate contains.

        Parameters
        ----------
        candidates : CandidateSet
            The result of `constrain_candidates`.

        Returns
        -------
        label : ndarray of shape (N,)
            The required class, or -1.
        is_correction : ndarray of shape (N,)
            Whether the candidate has no primitive outside the correction.
        """
        labels, starts = self.label[candidates.members], candidates.starts[:-1]
        return np.maximum.reduceat(labels, starts), np.minimum.reduceat(labels, starts) >= 0


def _clamp_rows(
    probabilities: FloatArray, row_mask: BoolArray, values: IntArray | int
) -> FloatArray:
    """Replace the masked rows with the one-hot encoding of `values`."""
    return np.where(row_mask[:, None], np.eye(probabilities.shape[1])[values], probabilities)
