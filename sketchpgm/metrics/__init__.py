"""Accuracy measures that compare predicted objects with the ground truth.

The measures are defined on pen points, so they do not depend on stroke segmentation. Ink that is
unlabelled in the ground truth affects no percentage; the symbols predicted in it are counted
separately. Connectors count as ink but not as symbols.
"""

from sketchpgm.metrics.evaluation import evaluate, evaluate_sketch, segment_paper_primitives
from sketchpgm.metrics.tally import MEASURE_RATIOS, Tally, sum_tallies

__all__ = [
    "MEASURE_RATIOS",
    "Tally",
    "evaluate",
    "evaluate_sketch",
    "segment_paper_primitives",
    "sum_tallies",
]
