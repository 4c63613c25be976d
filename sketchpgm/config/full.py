"""The config schema of the full recogniser."""

from typing import Literal

from pydantic import Field

from sketchpgm._utils.schema import Section
from sketchpgm.config.common import CommonConfig, TrainingSettings


class StageSettings(Section):
    """Which stages run on the graph networks' predictions."""

    dbn: bool = True
    objects: bool = True


class SymmetrySettings(Section):
    """The transformations under which a symbol's class is invariant.

    With "sometimes", the orientation in the training data remains the most probable one.
    """

    turn: bool | Literal["sometimes"] = "sometimes"
    mirror: bool | Literal["sometimes"] = "sometimes"


class LearningSettings(Section):
    """The training of the neural networks."""

    effort: float = Field(1.0, gt=0, le=100)
    """Multiplies the number of training rounds."""
    primitives: Literal["auto", "lines", "strokes"] = "auto"
    """With "auto", strokes are segmented into lines only if objects in the data share strokes."""


class FullConfig(CommonConfig):
    """The keys that the full recogniser reads."""

    training: TrainingSettings = TrainingSettings()
    stages: StageSettings = StageSettings()
    symmetry: SymmetrySettings = SymmetrySettings()
    learning: LearningSettings = LearningSettings()
