"""The processes of the candidate DBN: every hypothesis of an object in one sketch."""

from typing import NamedTuple, Self

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.decoding.candidates import CandidateSet


class Processes(NamedTuple):
    """P processes, in order of their first frames.

    A process is a set of frames with a class. Once it begins, it is active in exactly those
    frames, and suspended in the others up to its last. A connector has a process for each frame.
    """

    frames: CandidateSet
    """The frames of each process."""
    label: IntArray
    """(P,) the class."""
    is_open: BoolArray
    """(P,) the object is missing strokes, so END is false in its last frame."""
    is_correction: BoolArray
    """(P,) the user gave this object, so it may be interrupted by any class."""
    factors: FloatArray
    """(P, F) the log factors; see `EVIDENCE_FACTORS`."""

    @property
    def first_frames(self) -> IntArray:
        """(P,) the frame in which each process begins."""
        return self.frames.members[self.frames.starts[:-1]]

    @property
    def last_frames(self) -> IntArray:
        """(P,) the last frame in which each process is active."""
        return self.frames.members[self.frames.starts[1:] - 1]

    def select(self, indices: IntArray) -> Self:
        """Return the processes with the given `indices`."""
        return type(self)(
            self.frames.select(indices),
            self.label[indices],
            self.is_open[indices],
            self.is_correction[indices],
            self.factors[indices],
        )
