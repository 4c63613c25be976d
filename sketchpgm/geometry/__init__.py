"""Pen points, their segmentation into primitives, and spatial queries on primitives."""
