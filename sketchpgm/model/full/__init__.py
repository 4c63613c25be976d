"""Inference for the full recogniser: graph networks, the DBN, and factors on whole symbols."""

from sketchpgm.model.full.model import FullModel

__all__ = ["FullModel"]
