"""The most probable text, given the network's columns and a language model."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import Float32Array
from sketchpgm.nn.layers import compute_softmax
from sketchpgm.text.language import CACHE_SIZE, END, PrefixModel

_BEAM_WIDTH = 12
_MIN_SCORE_RATIO = 1e-3
"""A prefix leaves the beam if its score is less than this share of the best."""
_MIN_COLUMN_PROBABILITY = 4e-3
_TEMPERATURE = 1.5
"""Flattens the network's outputs, which are overconfident on real handwriting."""
_LANGUAGE_WEIGHT = 0.55
_CHARACTER_BONUS = 7.0
"""Offsets the language model's preference for short texts."""

type _Beam = list[tuple[float, str, float, float]]
"""Best first: a score, a prefix, and the probabilities of the prefix's paths that end in a blank
and in its last character."""


class Transcription(NamedTuple):
    """A text, and the probability that it is right but for letter case and spaces."""

    text: str
    confidence: float


class BeamDecoder:
    """CTC prefix beam search under one language model.

    Parameters
    ----------
    alphabet : str
        The characters of the network's classes after class 0, which is the blank.
    language_model : callable
        The prior probability of a prefix.
    """

    def __init__(self, alphabet: str, language_model: PrefixModel) -> None:
        self._alphabet = alphabet
        self._weigh_prefix = lru_cache(CACHE_SIZE)(
            lambda text: language_model(text) ** _LANGUAGE_WEIGHT * _CHARACTER_BONUS ** len(text)
        )

    def decode_columns(self, logits: Float32Array) -> list[Transcription]:
        """Return the most probable readings of `logits` (W, 1 + len(alphabet)), best first."""
        probabilities = compute_softmax(logits / _TEMPERATURE)
        columns, classes = np.nonzero(probabilities[:, 1:] > _MIN_COLUMN_PROBABILITY)
        # Scaling each column's greatest probability to 1 keeps long products from underflowing.
        probabilities /= probabilities.max(axis=1, keepdims=True)
        values = probabilities[columns, classes + 1].tolist()
        emissions = defaultdict(list)
        for column, k, probability in zip(columns.tolist(), classes.tolist(), values, strict=True):
            emissions[column].append((probability, self._alphabet[k]))
        blanks = probabilities[:, 0].tolist()

        beam = [(self._weigh_prefix(""), "", 1.0, 0.0)]
        for column, characters in emissions.items():
            beam = self._extend_beam(beam, blanks[column], sorted(characters, reverse=True))
            if column + 1 not in emissions:  # Every path continues with a blank.
                beam = [(score, text, first + second, 0.0) for score, text, first, second in beam]
        return _merge_spellings(
            {
                text: (first + second) * self._weigh_prefix(text + END)
                for _, text, first, second in beam
            }
        )

    def _extend_beam(self, beam: _Beam, blank: float, characters: list[tuple[float, str]]) -> _Beam:
        """Advance by one column, given its probable `characters` from the most probable down."""
        weigh_prefix = self._weigh_prefix
        paths = {text: [(first + second) * blank, 0.0] for _, text, first, second in beam}
        threshold = _MIN_SCORE_RATIO * beam[0][0] * blank
        for score, text, after_blank, after_character in beam:
            for probability, character in characters:
                if score * probability * _CHARACTER_BONUS < threshold:
                    break
                mass = probability * after_blank
                if text[-1:] == character:  # With no blank between, a repeat is one character.
                    paths[text][1] += probability * after_character
                else:
                    mass += probability * after_character
                longer = text + character
                if longer in paths:
                    paths[longer][1] += mass
                elif (longer_score := mass * weigh_prefix(longer)) > threshold:
                    paths[longer] = [0.0, mass]
                    if _MIN_SCORE_RATIO * longer_score > threshold:
                        threshold = _MIN_SCORE_RATIO * longer_score
        ranking = [
            ((first + second) * weigh_prefix(text), text, first, second)
            for text, (first, second) in paths.items()
        ]
        ranking.sort(reverse=True)
        del ranking[_BEAM_WIDTH:]
        while ranking[-1][0] < _MIN_SCORE_RATIO * ranking[0][0]:
            ranking.pop()
        return ranking


def _merge_spellings(scores: dict[str, float]) -> list[Transcription]:
    """Normalise `scores`, and add up the texts that differ only in letter case and spaces."""
    total_score = sum(scores.values()) or 1.0
    spellings: dict[str, str] = {}
    confidences: dict[str, float] = defaultdict(float)
    for text in sorted(scores, key=scores.__getitem__, reverse=True):
        confidences[spellings.setdefault(_fold_text(text), text)] += scores[text] / total_score
    return [
        Transcription(" ".join(text.split()), min(confidences[text], 1.0))
        for text in sorted(confidences, key=confidences.__getitem__, reverse=True)
    ]


def _fold_text(text: str) -> str:
    return text.replace(" ", "").replace("µ", "u").lower()
