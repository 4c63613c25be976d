"""Candidate symbols: sets of primitives, stored in compressed sparse row form."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple, Self

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel

PrimitiveSet = frozenset[int]
"""The indices of one candidate's primitives."""


class CandidateSet(NamedTuple):
    """N non-empty sets of primitives, with M members in total."""

    starts: IntArray
    """(N + 1,) candidate n is `members[starts[n]:starts[n + 1]]`."""
    members: IntArray
    """(M,) primitive indices, ascending within each candidate."""

    @classmethod
    def from_sets(cls, primitive_sets: Iterable[Iterable[int]]) -> Self:
        """Pack sets in lexicographic order, so that their iteration order has no effect.

        Parameters
        ----------
        primitive_sets : iterable of iterable of int
            Distinct, non-empty sets of primitive indices.

        Returns
        -------
        CandidateSet
        """
        return cls.pack_sets(sorted(map(sorted, primitive_sets)))

    @classmethod
    def pack_sets(cls, primitive_sets: Sequence[Collection[int]]) -> Self:
        """Pack sets, and the members of each, in their order of iteration."""
        starts = np.fromiter(accumulate(map(len, primitive_sets), initial=0), np.int64)
        return cls(starts, np.fromiter(chain.from_iterable(primitive_sets), np.int64))

    @property
    def sizes(self) -> IntArray:
        """(N,) the number of primitives in each candidate."""
        return self.starts[1:] - self.starts[:-1]

    def sum_member_values(self, member_values: FloatArray) -> FloatArray:
        """Sum values over the members of each candidate.

        Parameters
        ----------
        member_values : ndarray of shape (M, ...)
            One value for each entry of `members`.

        Returns
        -------
        ndarray of shape (N, ...)
        """
        return np.add.reduceat(member_values, self.starts[:-1])

    def sum_primitive_values(self, primitive_values: np.ndarray) -> FloatArray:
        """Sum values over the primitives of each candidate.

        Parameters
        ----------
        primitive_values : ndarray of shape (T, K)

        Returns
        -------
        ndarray of shape (N, K)
        """
        sums = np.zeros((len(self.starts) - 1, primitive_values.shape[1]))
        _sum_rows(*self, np.ascontiguousarray(primitive_values, np.float64), sums)
        return sums

    def average_primitive_values(self, primitive_values: FloatArray) -> FloatArray:
        """Return `sum_primitive_values` divided by `sizes`."""
        return self.sum_primitive_values(primitive_values) / self.sizes[:, None]

    def select(self, indices: IntArray) -> Self:
        """Return the candidates with the given `indices`, which may repeat."""
        starts = np.zeros(len(indices) + 1, np.int64)
        self.sizes[indices].cumsum(out=starts[1:])
        selection = type(self)(starts, np.empty(starts[-1], np.int64))
        _copy_members(self.starts[indices], self.members, *selection)
        return selection

    def match_groups(self, group: IntArray, weights: FloatArray) -> tuple[IntArray, FloatArray]:
        """Match each candidate to the group with the highest weighted intersection over union.

        Parameters
        ----------
        group : ndarray of shape (T,)
            Each primitive's group. The primitives with -1 count as one group.
        weights : ndarray of shape (T,)
            Each primitive's positive weight.

        Returns
        -------
        matched_group, iou : ndarray of shape (N,)
        """
        group_weights = np.bincount(group + 1, weights)
        matched_group, iou = (
            np.empty(len(self.starts) - 1, np.int64),
            np.zeros(len(self.starts) - 1),
        )
        intersections = np.zeros(len(group_weights))
        _match_groups(*self, group + 1, weights, group_weights, intersections, matched_group, iou)
        return matched_group - 1, iou


@compile_kernel
def _sum_rows(starts: IntArray, members: IntArray, values: FloatArray, sums: FloatArray) -> None:
    for n in range(sums.shape[0]):
        for entry in range(starts[n], starts[n + 1]):
            for k in range(sums.shape[1]):
                sums[n, k] += values[members[entry], k]


@compile_kernel
def _copy_members(
    source_starts: IntArray, source_members: IntArray, starts: IntArray, members: IntArray
) -> None:
    for n in range(source_starts.size):
        for k in range(starts[n + 1] - starts[n]):
            members[starts[n] + k] = source_members[source_starts[n] + k]


@compile_kernel
def _match_groups(
    starts: IntArray,
    members: IntArray,
    group: IntArray,
    weights: FloatArray,
    group_weights: FloatArray,
    intersections: FloatArray,
    matched_group: IntArray,
    iou: FloatArray,
) -> None:
    """Fill the last two arguments. `intersections` is workspace, and is zero between candidates."""
    for n in range(iou.size):
        total = 0.0
        for entry in range(starts[n], starts[n + 1]):
            intersections[group[members[entry]]] += weights[members[entry]]
            total += weights[members[entry]]
        for entry in range(starts[n], starts[n + 1]):
            k = group[members[entry]]
            ratio = intersections[k] / (total + group_weights[k] - intersections[k])
            intersections[k] = 0
            if ratio >= iou[n]:
                matched_group[n], iou[n] = k, ratio
