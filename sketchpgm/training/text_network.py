"""Train the handwriting network on generated lines, with connectionist temporal classification."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.random import Generator
from tqdm.auto import trange

from sketchpgm._utils.arrays import ComplexArray, Float32Array, FloatArray, IntArray
from sketchpgm.datasets.handwriting import (
    load_glyphs,
    phrases,
    sample_handwriting_style,
    write_text,
)
from sketchpgm.nn.convolution import initialize_column_network, run_column_network
from sketchpgm.nn.layers import Weights, compute_softmax
from sketchpgm.nn.optimizer import Optimizer
from sketchpgm.text.raster import CHANNEL_COUNT, rasterize_line
from sketchpgm.text.reader import TextReader

_BATCH_COLUMNS = 1600
_EXPRESSION_COUNT = 3000
_LINES_PER_WRITER = 3
_ALIGNMENT_MARGIN = 1.5
"""How many columns from its ink a character may be emitted."""


class _LineSample(NamedTuple):
    """An image of W columns, and its L characters."""

    pixels: Float32Array
    labels: IntArray
    """(L,) indices into the alphabet, from 1. Class 0 is the blank."""
    column_ranges: FloatArray
    """(L, 2) the columns between which each character may be emitted."""


def list_alphabet() -> str:
    """Return the characters that the network is trained to read."""
    return " " + "".join(load_glyphs())


def train_text_reader(step_count: int, seed: int = 0, progress: bool = False) -> TextReader:
    """Train for `step_count` batches, each of about 200 newly generated characters."""
    return TextReader(
        _train_network(step_count, seed, progress), list_alphabet(), count_words(seed)
    )


def count_words(seed: int) -> dict[str, float]:
    """Return the text of the language model: English words, and a quarter generated expressions."""
    rng = np.random.default_rng(seed)
    vocabulary = phrases.load_vocabulary()
    counts = defaultdict(
        float, {word: count**phrases.FREQUENCY_EXPONENT for word, count in vocabulary.items()}
    )
    weight = sum(counts.values()) / (3 * _EXPRESSION_COUNT)
    for index in range(_EXPRESSION_COUNT):
        for word in phrases.sample_expression(rng, is_condition=index % 2 == 1).lower().split():
            counts[word] += weight
    return {word: round(count, 1) for word, count in counts.items()}


def _train_network(step_count: int, seed: int, progress: bool) -> Weights:
    rng = np.random.default_rng(seed)
    weights = initialize_column_network(CHANNEL_COUNT, len(list_alphabet()) + 1, rng)
    optimizer, samples = Optimizer(weights, step_count), _generate_samples(rng)
    for _ in (bar := trange(step_count, desc="training", unit="batch", disable=not progress)):
        batch, column_count = [], 0
        while column_count < _BATCH_COLUMNS:
            batch.append(next(samples))
            column_count += len(batch[-1].pixels)
        logits, backpropagate = run_column_network(
            weights, np.concatenate([s.pixels for s in batch])
        )
        gradient, start, loss = compute_softmax(logits), 0, 0.0
        for pixels, labels, column_ranges in batch:
            loss -= subtract_ctc_posteriors(
                gradient[start : start + len(pixels)], labels, column_ranges
            )
            start += len(pixels)
        character_count = sum(len(sample.labels) for sample in batch)
        optimizer.apply_gradients(backpropagate(gradient / np.float32(character_count)))
        bar.set_postfix(loss=loss / character_count, refresh=False)
    return weights


@njit(cache=True)
def subtract_ctc_posteriors(
    probabilities: Float32Array, labels: IntArray, column_ranges: FloatArray
) -> float:
    """Turn `probabilities` (W, classes) into the gradient of the CTC loss, in place.

    This is forward-backward on the chain blank, label 0, blank, label 1, ..., blank. It returns
    the log probability of `labels`. If no alignment fits `column_ranges`, both results are 0.
    """
    width, state_count = len(probabilities), 2 * len(labels) + 1
    classes, can_skip = np.zeros(state_count, np.int64), np.zeros(state_count + 2)
    classes[1::2] = labels
    for state in range(3, state_count, 2):
        can_skip[state] = classes[state] != classes[state - 2]
    emissions, forward = np.zeros((width, state_count)), np.zeros((width, state_count))
    previous, log_probability = np.zeros(state_count + 2), 0.0
    previous[2] = 1
    for t in range(width):
        for s in range(state_count):
            if s % 2 == 0 or column_ranges[s // 2, 0] <= t <= column_ranges[s // 2, 1]:
                emissions[t, s] = probabilities[t, classes[s]] + 1e-9
            forward[t, s] = emissions[t, s] * (
                previous[s + 2] + previous[s + 1] + can_skip[s] * previous[s]
            )
            if s % 2 == 0 and s < state_count - 1 and t >= column_ranges[s // 2, 1]:
                forward[t, s] = 0  # The next character can no longer be emitted.
        total = forward[t].sum()
        if total == 0:
            break
        previous[2:] = forward[t] / total
        log_probability += np.log(total)
    if forward[-1, -2:].sum() == 0:
        probabilities[:] = 0
        return 0.0
    backward = np.zeros(state_count + 2)
    backward[state_count - 2 : state_count] = 1
    for t in range(width - 1, -1, -1):
        posteriors = forward[t] * backward[:-2]
        posteriors /= posteriors.sum()
        for s in range(state_count):
            probabilities[t, classes[s]] -= posteriors[s]
        backward[:-2] *= emissions[t] * (forward[t] > 0)
        backward[:-2] = (
            backward[:-2] + backward[1:-1] + can_skip[2:] * backward[2:]
        ) / backward.sum()
    return log_probability + np.log(previous[-2:].sum())


def _sample_text(rng: Generator) -> str:
    kind = rng.random()
    if kind < 0.2:
        return phrases.sample_value("ΩΩΩFFVVAH"[rng.integers(9)], rng)
    if kind < 0.24:
        return phrases.sample_name("RRCCLVIDQMUS"[rng.integers(12)], rng)
    if kind < 0.58:
        return phrases.sample_words(int(rng.choice([1, 1, 1, 2, 2, 3])), rng)
    if kind < 0.7:
        return phrases.sample_expression(rng, is_condition=rng.random() < 0.5)
    characters = list_alphabet()[1:]
    if kind < 0.85:
        return str(rng.choice([character for character in characters if character.isalnum()]))
    text = "".join(characters[k] for k in rng.integers(len(characters), size=rng.integers(2, 7)))
    return text if any(map(str.isalnum, text)) else text + "1"


def _generate_samples(rng: Generator) -> Iterator[_LineSample]:
    class_indices = {character: k for k, character in enumerate(list_alphabet(), 1)}
    while True:
        style = sample_handwriting_style(rng)
        for _ in range(_LINES_PER_WRITER):
            text = _sample_text(rng)
            written = write_text(text, style, rng)
            owners = np.concatenate([stroke.character_indices for stroke in written])
            strokes = _distort_strokes([stroke.points for stroke in written], text, owners, rng)
            pixels, columns = rasterize_line(strokes, rng.lognormal(0, 0.08), rng.normal(0, 0.3))
            ranges = np.zeros((len(text), 2))
            for k in range(len(text)):
                if text[k] != " ":
                    own = columns[owners == k]
                    ranges[k] = own.min() - _ALIGNMENT_MARGIN, own.max() + _ALIGNMENT_MARGIN
            for k in range(len(text)):
                if text[k] == " ":
                    low, high = sorted((ranges[k - 1, 1], ranges[k + 1, 0]))
                    ranges[k] = low - 2, high + 2
            yield _LineSample(pixels, np.array([class_indices[c] for c in text]), ranges)


def _distort_strokes(
    strokes: list[ComplexArray], text: str, owners: IntArray, rng: Generator
) -> list[ComplexArray]:
    """Add what a real pen does: a warp, rounded corners, hooks, and some reversed strokes."""
    points = np.concatenate(strokes)
    # Characters differ in size and height more than `write_text` makes them, for some writers.
    spread = rng.uniform(0, 0.16)
    gains = np.append(rng.lognormal(0, spread, len(text)), 1)[owners]
    offsets = np.append(rng.normal(0, 0.5 * spread, len(text)), 0)[owners]
    points = points.real + 1j * (points.imag * gains + offsets)
    frequencies = rng.normal(0, 5, (2, 3))
    waves = np.sin(points.view(float).reshape(-1, 2) @ frequencies + rng.uniform(0, 7, 3))
    points += waves @ rng.normal(0, rng.uniform(0.005, 0.035), 6).view(complex)
    hook_rate, smoothing_passes = rng.beta(0.7, 1.5), rng.integers(4)
    distorted, start = [], 0
    for stroke in strokes:
        path = points[start : start + len(stroke)]
        start += len(stroke)
        for _ in range(smoothing_passes):
            path[1:-1] = (path[:-2] + 2 * path[1:-1] + path[2:]) / 4
        for end in (0, -1):
            if rng.random() < hook_rate:
                path[end] += complex(*rng.normal(0, 0.075, 2))
        is_reversed = len(path) < 45 and rng.random() < 0.07
        is_one_character = owners[start - 1] == owners[start - len(path)]
        distorted.append(path[::-1] if is_reversed and is_one_character else path)
    return distorted
