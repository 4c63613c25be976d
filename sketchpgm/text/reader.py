"""The handwriting reader: a network that scores columns, and language models that decode them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate, batched, chain, pairwise
from math import prod
from pathlib import Path

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, Float32Array
from sketchpgm.model.storage import pack_model, read_model_file, unpack_model
from sketchpgm.nn.convolution import run_column_network
from sketchpgm.nn.layers import Weights
from sketchpgm.text.beam_search import BeamDecoder, Transcription
from sketchpgm.text.grammar import TextContext, build_context_model
from sketchpgm.text.language import build_ngram_model
from sketchpgm.text.lines import split_lines
from sketchpgm.text.raster import rasterize_line

BUNDLED_READER_PATH = Path(__file__).parents[1] / "bundled" / "handwriting.reader"
_LINES_PER_BATCH = 8


class TextReader:
    """Transcribes short handwritten texts.

    Parameters
    ----------
    weights : Weights
        Of the column network.
    alphabet : str
        The characters of the network's classes after the blank.
    word_counts : mapping of str to float
        The training text of the language model for prose.
    """

    def __init__(self, weights: Weights, alphabet: str, word_counts: Mapping[str, float]) -> None:
        self._weights, self._alphabet, self._word_counts = weights, alphabet, word_counts
        self._get_decoder = lru_cache(64)(self._build_decoder)
        self._get_prose_model = cache(lambda: build_ngram_model(word_counts, alphabet))

    def transcribe_blocks(
        self, blocks: Sequence[Sequence[ComplexArray]], contexts: Sequence[TextContext]
    ) -> list[list[Transcription]]:
        """Return the most probable readings of each block of handwriting, best first.

        Parameters
        ----------
        blocks : sequence of sequence of ndarray
            Each block's strokes, as points x + iy with y pointing down. No stroke may be empty.
        contexts : sequence of TextContext
            What each block is expected to be. Its lines are joined by spaces.
        """
        block_lines = list(map(split_lines, blocks))
        logits = self._score_lines(chain.from_iterable(block_lines))
        return [
            _join_lines([self._get_decoder(context).decode_columns(next(logits)) for _ in lines])
            for lines, context in zip(block_lines, contexts, strict=True)
        ]

    def to_bytes(self) -> bytes:
        """Return the reader as a model file, with its weights in half precision."""
        arrays = {name: value.astype(np.float16) for name, value in self._weights.items()}
        return pack_model({"alphabet": self._alphabet, "word_counts": self._word_counts}, arrays)

    def _build_decoder(self, context: TextContext) -> BeamDecoder:
        return BeamDecoder(self._alphabet, build_context_model(context, self._get_prose_model()))

    def _score_lines(self, lines: Iterable[Sequence[ComplexArray]]) -> Iterator[Float32Array]:
        """Yield the network's logits for each line."""
        for batch in batched(lines, _LINES_PER_BATCH, strict=False):
            images = [rasterize_line(line).pixels for line in batch]
            widths = list(map(len, images))
            logits, _ = run_column_network(self._weights, np.concatenate(images), widths)
            for start, stop in pairwise(accumulate(widths, initial=0)):
                yield logits[start:stop]


def _join_lines(lines: Sequence[list[Transcription]]) -> list[Transcription]:
    """Return all the readings of a single line, or the best reading of several."""
    if len(lines) == 1:
        return lines[0]
    texts, confidences = zip(*(readings[0] for readings in lines), strict=True)
    return [Transcription(" ".join(filter(None, texts)), prod(confidences))]


@cache
def load_bundled_reader() -> TextReader:
    """Return the reader that is installed with the package."""
    metadata, arrays = unpack_model(read_model_file(BUNDLED_READER_PATH))
    weights = {name: value.astype(np.float32) for name, value in arrays.items()}
    return TextReader(weights, metadata["alphabet"], metadata["word_counts"])
