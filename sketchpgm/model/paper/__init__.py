"""The model of Sezgin and Davis (2008): five features, and Gaussian mixtures or tables."""

from sketchpgm.model.paper.model import SEGMENTATION_TOLERANCE, PaperModel

__all__ = ["SEGMENTATION_TOLERANCE", "PaperModel"]
