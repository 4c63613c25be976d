"""The counts from which every measure is computed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sketchpgm.metrics.calibration import compute_auroc, compute_calibration_error

MEASURE_RATIOS = {
    "ink": ("ink_right", "ink"),
    "stroke": ("strokes_right", "strokes"),
    "symbol_f1": ("matched", "true_and_predicted"),
    "symbol_exact": ("exact", "symbols"),
    "rejoined": ("rejoined", "interspersed"),
    "primitives": ("primitives_right", "primitives"),
    "nets": ("nets_right", "nets"),
    "wiring": ("wiring_right", "wiring"),
    "arrows": ("arrows_right", "arrows"),
    "attached": ("attached_right", "attached"),
    "text": ("texts_right", "texts"),
    "cer": ("character_edits", "characters"),
    "diagram": ("diagrams_right", "sketches"),
}
"""The numerator and denominator of each measure, as keys of `Tally.counts`."""

_UNCONDITIONAL_MEASURES = ("ink", "stroke", "symbol_f1", "symbol_exact", "rejoined")
_KEY_MEASURES = ("nets", "wiring", "arrows", "attached", "text", "cer")
"""The measures that require optional keys in the ground truth."""


@dataclass(slots=True, repr=False)
class Tally:
    """The evaluation counts of one sketch, or their sum over several sketches.

    Attributes
    ----------
    counts : Counter
        The numerators and denominators that `MEASURE_RATIOS` names.
    symbol_counts : Counter
        The number of symbols, keyed by (class, "true" | "predicted" | "matched" |
        "in_unlabelled_ink").
    confusion : Counter
        Ink length, keyed by (true class, predicted class). The predicted class is None for ink
        without a prediction.
    match_flags : list of bool or None
        Whether each predicted object matches a true symbol. None for connectors and for objects
        that contain no labelled ink.
    confidences : list of float or None
        The confidence of each predicted object.
    """

    counts: Counter[str] = field(default_factory=Counter)
    symbol_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    confusion: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    match_flags: list[bool | None] = field(default_factory=list)
    confidences: list[float | None] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Tally: {', '.join(f'{name} {value}' for name, value in self.measures().items())}>"

    def share(self, measure: str) -> float | None:
        """Return one measure as a percentage.

        Parameters
        ----------
        measure : str
            A key of `MEASURE_RATIOS`, such as "symbol_f1".

        Returns
        -------
        float or None
            The percentage, rounded to two decimals. None if its denominator is 0.
        """
        numerator, denominator = MEASURE_RATIOS[measure]
        return _compute_rounded_percentage(self.counts[numerator], self.counts[denominator])

    def list_measures(self) -> list[str]:
        """Return the keys of `MEASURE_RATIOS` that apply to the ground truth."""
        names = list(_UNCONDITIONAL_MEASURES)
        if "primitives" in self.counts:
            names.append("primitives")
        if key_measures := [name for name in _KEY_MEASURES if self.share(name) is not None]:
            names += [*key_measures, "diagram"]
        return names

    def list_totals(self) -> list[str]:
        """Return the keys of `counts` that are reported beside the measures."""
        has_unlabelled_ink = bool(self.counts["unlabelled_points"])
        return ["symbols", "interspersed", *["symbols_in_unlabelled_ink"] * has_unlabelled_ink]

    def measures(self) -> dict[str, Any]:
        """Return all measures.

        Returns
        -------
        dict
            The percentage of each measure in `list_measures`, and the ground-truth counts "symbols"
            and "interspersed". If the ground truth has unlabelled ink, "symbols_in_unlabelled_ink"
            counts the predicted symbols that lie entirely in it.
        """
        totals = {name: self.counts[name] for name in self.list_totals()}
        return {name: self.share(name) for name in self.list_measures()} | totals

    def by_class(self) -> list[dict[str, Any]]:
        """Return the per-class measures.

        Returns
        -------
        list of dict
            One row per class, sorted by name, with the keys "class", "symbols" (the ground-truth
            count) and the percentages "precision", "recall", "f1" and "ink". If the ground truth
            has unlabelled ink, "in_unlabelled_ink" counts the symbols predicted in it.
        """
        ink_lengths: Counter[str] = Counter()
        for (label, _), length in self.confusion.items():
            ink_lengths[label] += length
        rows = []
        for label in sorted({*ink_lengths, *(label for label, _ in self.symbol_counts)}):
            true_count, predicted_count, match_count = (
                self.symbol_counts[label, kind] for kind in ("true", "predicted", "matched")
            )
            correct_length = self.confusion[label, label]
            rows.append(
                {
                    "class": label,
                    "symbols": true_count,
                    "precision": _compute_rounded_percentage(match_count, predicted_count),
                    "recall": _compute_rounded_percentage(match_count, true_count),
                    "f1": _compute_rounded_percentage(
                        2 * match_count, true_count + predicted_count
                    ),
                    "ink": _compute_rounded_percentage(correct_length, ink_lengths[label]),
                }
            )
            if self.counts["unlabelled_points"]:
                rows[-1]["in_unlabelled_ink"] = self.symbol_counts[label, "in_unlabelled_ink"]
        return rows

    def calibration(self) -> dict[str, float | None]:
        """Measure how well the confidences of predicted symbols predict a match.

        Returns
        -------
        dict
            "ece", the expected calibration error, and "auroc", the area under the ROC curve.
            Each is from 0 to 1, or None if it is undefined.
        """
        pairs = zip(self.confidences, self.match_flags, strict=True)
        complete_pairs = [pair for pair in pairs if None not in pair]
        confidences, is_correct = np.array(complete_pairs, float).reshape(-1, 2).T
        return {
            "ece": compute_calibration_error(confidences, is_correct),
            "auroc": compute_auroc(confidences, is_correct),
        }


def sum_tallies(tallies: Iterable[Tally]) -> Tally:
    """Pool several sketches by adding their counts.

    Parameters
    ----------
    tallies : iterable of Tally
        The tallies to add. They are not modified.

    Returns
    -------
    Tally
        The summed counts, with the per-object lists concatenated.
    """
    total = Tally()
    for tally in tallies:
        total.counts.update(tally.counts)
        total.symbol_counts.update(tally.symbol_counts)
        total.confusion.update(tally.confusion)
        total.match_flags += tally.match_flags
        total.confidences += tally.confidences
    return total


def _compute_rounded_percentage(numerator: float, denominator: float) -> float | None:
    return round(100 * numerator / denominator, 2) if denominator else None
