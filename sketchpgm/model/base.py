"""The interface that the paper's model and the full recogniser implement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn import History, Mixture
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.network import MuxValue, SketchNetwork
from sketchpgm.decoding.trace import Trace
from sketchpgm.geometry.segmentation import Primitives
from sketchpgm.ink import InkObject, Sketch


@dataclass(frozen=True, slots=True, repr=False)
class RecognitionResult:
    """The objects recognised in one sketch, with the intermediate results.

    Attributes
    ----------
    objects : list of InkObject
        Object k corresponds to group k of `grouping`.
    primitives : Primitives
        The segmentation of the sketch.
    grouping : Grouping
        The object of each primitive, and the class of each object.
    trace : Trace or None
        The DBN's best path and posteriors. None if the DBN did not run.
    """

    objects: list[InkObject]
    primitives: Primitives
    grouping: Grouping
    trace: Trace | None

    @classmethod
    def create_empty(cls, primitives: Primitives) -> Self:
        """Return the result for a sketch whose `primitives` are empty."""
        return cls([], primitives, Grouping(np.empty(0, np.int64), np.empty(0, np.int64)), None)

    def __repr__(self) -> str:
        counts = f"{len(self.primitives)} primitives in {len(self.objects)} objects"
        return f"<RecognitionResult: {counts}>"


class Model(Protocol):
    """A trained model. Every label that it receives is already one of `classes`."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names, in the order of every array's class axis."""

    @property
    def network(self) -> SketchNetwork:
        """The trained sketch DBN."""

    @property
    def pairs(self) -> tuple[MuxValue, ...]:
        """The (suspended, active) pairs and deeper stacks of the network, outermost first."""

    @property
    def interruption_probabilities(self) -> FloatArray:
        """(C, C) per frame, that an unfinished object is suspended for a class; NaN if never."""

    @property
    def inexpressible(self) -> int:
        """The number of training objects that were split because no pair can suspend them."""

    @property
    def history(self) -> History | None:
        """The convergence history of EM. None if the model was not trained by EM."""

    @property
    def emission_mixtures(self) -> Mapping[str, Mixture]:
        """The Gaussian mixtures of each class's states. Empty if the model has none."""

    @property
    def mixture_feature_names(self) -> tuple[str, ...]:
        """The feature of each dimension of `emission_mixtures`. Empty if the model has none."""

    def recognize_sketch(
        self,
        sketch: Sketch,
        engine: str,
        *,
        finished: bool = True,
        corrections: Sequence[InkObject] = (),
        scale: float | None = None,
    ) -> RecognitionResult:
        """Group the ink of a sketch into labelled objects.

        Parameters
        ----------
        sketch : Sketch
            A validated sketch. Its objects are ignored.
        engine : str
            The inference engine.
        finished : bool
            If false, objects may be left open.
        corrections : sequence of InkObject
            The ink of each is constrained to its label.
        scale : float, optional
            The unit of length. By default it is computed from the sketch.

        Returns
        -------
        RecognitionResult
        """

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the learned parameters as named numeric arrays."""
