"""The classes that each set of frames may have, before each combination becomes a process."""

from typing import NamedTuple, Self

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.decoding.factors import CLASS_FACTORS, EVIDENCE_FACTORS
from sketchpgm.decoding.processes import Processes

_OPEN_ODDS = 0.4
"""Offsets part of the extra loss weight that unfinished symbols have in training."""
_MIN_OPEN_PROBABILITY = 0.02


class ProcessOptions(NamedTuple):
    """N sets of frames, with their evidence for C classes."""

    frames: CandidateSet
    is_allowed: BoolArray
    """(N, C) whether the set may have each class."""
    is_correction: BoolArray
    """(N,) see `Processes`."""
    unfinished: FloatArray
    """(N,) the probability that the object is missing strokes."""
    class_factors: FloatArray
    """(N, C, 2) the values of `CLASS_FACTORS`."""
    shared_factors: FloatArray
    """(N, F) the values of `EVIDENCE_FACTORS`, except the class factors and "unfinished"."""

    def append_options(self, other: Self) -> Self:
        """Return these sets followed by those of `other`."""
        starts, members = self.frames
        frames = CandidateSet(
            np.concatenate([starts[:-1], len(members) + other.frames.starts]),
            np.concatenate([members, other.frames.members]),
        )
        arrays: list[np.ndarray] = list(map(np.concatenate, zip(self[1:], other[1:], strict=True)))
        return type(self)(frames, *arrays)

    def expand_processes(self) -> Processes:
        """Return a process for each allowed class, and an open one too if that is probable."""
        order = self.frames.members[self.frames.starts[:-1]].argsort(kind="stable")
        rows, labels = np.divmod(
            self.is_allowed[order].ravel().nonzero()[0], self.is_allowed.shape[1]
        )
        indices = order[rows]
        may_be_open = self.unfinished[indices] > _MIN_OPEN_PROBABILITY
        indices, labels = indices.repeat(1 + may_be_open), labels.repeat(1 + may_be_open)
        is_open = np.zeros(len(indices), np.bool_)
        is_open[(1 + may_be_open).cumsum() - 1] = may_be_open

        factors = self.shared_factors.take(indices, axis=0)
        columns = dict(zip(EVIDENCE_FACTORS, factors.T, strict=True))
        for k, name in enumerate(CLASS_FACTORS):
            columns[name][:] = self.class_factors[indices, labels, k]
        if self.unfinished.any():
            _weigh_open_processes(columns, self.unfinished[indices], is_open)
        frames = self.frames.select(indices)
        return Processes(frames, labels, is_open, self.is_correction[indices], factors)


def _weigh_open_processes(
    factors: dict[str, FloatArray], unfinished: FloatArray, is_open: BoolArray
) -> None:
    """Adjust `factors` in place for each process's probability of being `unfinished`."""
    closed_weights, open_weights = 1 - unfinished, _OPEN_ODDS * unfinished
    weights = np.where(is_open, open_weights, closed_weights)
    factors["unfinished"][:] = np.log(weights / np.maximum(open_weights, closed_weights) + 1e-6)
    # The classifiers learn only complete symbols, so they count less against an open one.
    discount = unfinished[is_open]
    factors["appearance_class"][is_open] *= 1 - discount
    factors["shape"][is_open] = factors["shape"][is_open].clip(-np.log(2 / discount - 1))
