"""The measures that an experiment reports: their definitions and their intervals."""

from collections.abc import Collection, Mapping

from sketchpgm.experiments.statistics import IntervalEstimate, estimate_percentage
from sketchpgm.metrics import MEASURE_RATIOS

MEASURE_DEFINITIONS = {
    "symbol_f1": "F1 over symbols. A symbol is matched when a predicted object of its class "
    "overlaps it with an intersection over union of at least 0.75, by length of ink.",
    "rejoined": "Interspersed symbols whose match covers at least half of each of their pieces.",
    "ink": "The ink's length that has the correct class.",
    "stroke": "Strokes whose dominant class is correct.",
    "symbol_exact": "Symbols that are matched with exactly their ink.",
    "primitives": "Straight-line primitives that have the correct class: the paper's measure.",
    "nets": "Nets whose terminals are exactly those of one predicted net.",
    "wiring": "Nets whose wires have one predicted net, which no other net's wires have.",
    "arrows": "Arrows with the correct source and target.",
    "attached": "Texts that are attached to the correct object.",
    "text": "Texts that are read exactly, ignoring white space and case.",
    "cer": "Character error rate: edits per 100 true characters. Lower is better.",
    "diagram": "Sketches with no missing or extra symbol, and every connection and attachment "
    "correct. Transcriptions are not considered.",
}
"""In the order of the tables' columns."""

COLUMN_DEFINITIONS = MEASURE_DEFINITIONS | {
    "ece": "Expected calibration error: the mean gap between the symbols' confidence and their "
    "accuracy, from 0 to 1. Lower is better.",
    "auroc": "The probability that a matched symbol has a higher confidence than an unmatched one.",
    "symbols": "The number of true symbols. Connectors, such as wires, are not symbols.",
    "interspersed": "The number of true symbols that were interrupted by other ink.",
    "symbols_in_unlabelled_ink": "The number of predicted symbols that contain no labelled ink, "
    "not counting the class unknown. They affect no percentage.",
}

KEYS_BY_MEASURE = {
    "nets": "terminals",
    "arrows": "source",
    "attached": "attached_to",
    "text": "text",
    "cer": "text",
}
"""The optional field of `InkObject` that a measure requires in the ground truth."""

ERROR_MEASURES = ("cer",)
"""The measures for which lower is better. They can exceed 100."""


def orient_measure(measure: str, value: float) -> float:
    """Return `value`, negated if necessary so that higher is better."""
    return -value if measure in ERROR_MEASURES else value


def estimate_measure(
    measure: str, unit_counts: Collection[Mapping[str, float]]
) -> IntervalEstimate:
    """Estimate a measure, in percent, from the `Tally.counts` of each independent unit."""
    numerators, denominators = (
        [counts[key] for counts in unit_counts] for key in MEASURE_RATIOS[measure]
    )
    trial_count = sum(denominators)
    if measure == "ink":  # Lengths have an arbitrary unit, so they are no sample size.
        trial_count = sum(counts["strokes"] for counts in unit_counts)
    elif measure == "symbol_f1":  # The denominator counts true and predicted symbols.
        trial_count /= 2
    return estimate_percentage(
        numerators, denominators, trial_count, is_bounded=measure not in ERROR_MEASURES
    )
