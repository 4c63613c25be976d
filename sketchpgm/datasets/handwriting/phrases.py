"""Random texts of the kinds that diagrams hold: values, names, words and expressions."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.preferred_numbers import E12_MANTISSAS

_MULTIPLIERS = {"Ω": ("", "k", "k", "K", "M"), "F": ("p", "n", "u", "µ"), "H": ("m", "u", "µ", "")}
_DEFAULT_MULTIPLIERS = ("", "", "", "m")
_VOCABULARY_SIZE = 4000
FREQUENCY_EXPONENT = 0.6
"""Flattens the frequencies, since a label has fewer function words than prose has."""


@cache
def load_vocabulary() -> dict[str, int]:
    """Return English words with their counts in the language reference that ships with Python."""
    from pydoc_data.topics import topics

    words = re.findall(r"\b[a-z]{2,12}\b", " ".join(topics.values()).lower())
    return dict(Counter(words).most_common(_VOCABULARY_SIZE))


def sample_value(unit: str, rng: Generator) -> str:
    """Return a component value in `unit`, such as "4.7k", "22µF" or "12V"."""
    mantissa = _choose(E12_MANTISSAS, rng) if rng.random() < 0.6 else str(rng.integers(10, 100))
    forms = (mantissa, mantissa, f"{mantissa[0]}.{mantissa[1]}", f"{mantissa}0", mantissa[0])
    multiplier = _choose(_MULTIPLIERS.get(unit, _DEFAULT_MULTIPLIERS), rng)
    writes_unit = rng.random() < (0.3 if unit == "Ω" else 0.85)
    return _choose(forms, rng) + multiplier + unit * writes_unit


def sample_name(prefix: str, rng: Generator) -> str:
    """Return `prefix` and a small number, such as "R2"."""
    return f"{prefix}{min(rng.geometric(0.25), 99)}"


def sample_words(word_count: int, rng: Generator) -> str:
    """Return `word_count` words in small letters, with an initial capital, or in capitals."""
    words, cumulative_weights = _build_word_sampler()
    indices = np.searchsorted(cumulative_weights, rng.random(word_count))
    text = " ".join(words[index] for index in indices)
    return _choose((text, text, text, text.capitalize(), text.capitalize(), text.upper()), rng)


def sample_expression(rng: Generator, is_condition: bool = False) -> str:
    """Return an assignment such as "n=n+1", or a comparison such as "a[i]<0"."""
    variables = [_sample_variable(rng) for _ in range(2)]

    def sample_operand() -> str:
        kind = rng.random()
        if kind < 0.4:
            return _choose(("0", "1", "1", "2", "10", str(rng.integers(1000))), rng)
        if kind < 0.5:
            opening, closing = tuple(_choose(("()", "[]"), rng))
            return f"{_sample_variable(rng)}{opening}{_choose(variables, rng)}{closing}"
        return _choose(variables, rng)

    gap = " " * (rng.random() < 0.3)
    relation = _choose(("<", ">", "=", "<=", ">=", "==", "!="), rng) if is_condition else "="
    text = gap.join((variables[0], relation, sample_operand()))
    if rng.random() < (0.2 if is_condition else 0.6):
        text = gap.join((text, _choose("++--**/%^", rng), sample_operand()))
    return text + "?" * (is_condition and rng.random() < 0.25)


def _sample_variable(rng: Generator) -> str:
    if rng.random() < 0.15:
        return sample_words(1, rng)
    return _choose(string.ascii_letters if rng.random() < 0.5 else "ijknxyabABN", rng)


@cache
def _build_word_sampler() -> tuple[list[str], np.ndarray]:
    vocabulary = load_vocabulary()
    weights = np.cumsum(np.array(list(vocabulary.values())) ** FREQUENCY_EXPONENT)
    return list(vocabulary), weights / weights[-1]


def _choose(options: Sequence[str], rng: Generator) -> str:
    return options[int(rng.integers(len(options)))]
