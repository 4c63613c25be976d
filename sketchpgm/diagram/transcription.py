"""Read each text in the context of what it is attached to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from sketchpgm.diagram.arrows import ArrowEnds
from sketchpgm.diagram.attachment import Attachment
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.polylines import gather_points
from sketchpgm.text.beam_search import Transcription
from sketchpgm.text.grammar import TextContext
from sketchpgm.text.reader import load_bundled_reader

_CASELESS_LETTERS = "ckopsuvwxyz"
"""Their capitals differ from them only in size, which a lone letter does not show."""
_ADJACENT_LETTER_ODDS = 6.0
_REPEATED_LETTER_ODDS = 0.3


class Reading(NamedTuple):
    """What a text is expected to be and, once it has been read, what it may be."""

    context: TextContext
    options: Sequence[Transcription] = ()
    """Most probable first."""


def build_context(
    page: Page, attachment: Attachment, arrows: Mapping[int, ArrowEnds]
) -> TextContext:
    """Return what a text with `attachment` is expected to be."""
    config, (key, probe) = page.config, attachment
    if key is not None and key in arrows:
        return TextContext(keywords=page.specs[arrows[key].source].branches)
    if probe is not None or (key is not None and page.specs[key].shape == "tag"):
        return TextContext(config.net_unit, keywords=config.net_names, is_net_name=True)
    if key is None:
        return TextContext()
    spec = page.specs[key]
    return TextContext(spec.unit, spec.prefix, spec.keywords)


def read_texts(page: Page, readings: dict[int, Reading]) -> None:
    """Fill in the options of those `readings` that have none. They are keyed like `page`."""
    if not (keys := [key for key, reading in readings.items() if not reading.options]):
        return
    ink = gather_points(page.strokes, [part for key in keys for part in page.objects[key].parts])
    spans = map(slice, ink.starts.tolist(), ink.stops.tolist(), strict=True)
    blocks = [
        [ink.points[span] for span in islice(spans, len(page.objects[key].parts))] for key in keys
    ]
    contexts = [readings[key].context for key in keys]
    options = load_bundled_reader().transcribe_blocks(blocks, contexts)
    readings.update(zip(keys, map(Reading, contexts, options, strict=True), strict=True))


def choose_transcriptions(readings: Mapping[int, Reading]) -> dict[int, Transcription]:
    """Return the best option of each of `readings`, in the light of the others."""
    names = {
        key: readings[key].options for key in sorted(readings) if readings[key].context.is_net_name
    }
    best = {key: reading.options[0] for key, reading in readings.items()}
    return best | _reconcile_net_names(names)


def _reconcile_net_names(
    readings: Mapping[int, Sequence[Transcription]],
) -> dict[int, Transcription]:
    """Choose the names of a page's nets together.

    People tend to use consecutive letters, each letter once, and one letter case.
    """
    names = {index: options[0] for index, options in readings.items()}
    letter_counts = Counter(_get_letter_code(name.text) for name in names.values())

    def compute_weight(option: Transcription) -> float:
        if (code := _get_letter_code(option.text)) is None:
            return option.confidence
        if letter_counts[code]:
            return option.confidence * _REPEATED_LETTER_ODDS
        neighbor_count = bool(letter_counts[code - 1]) + bool(letter_counts[code + 1])
        return option.confidence * _ADJACENT_LETTER_ODDS**neighbor_count

    for index in sorted(names, key=lambda index: names[index].confidence):
        letter_counts[_get_letter_code(names[index].text)] -= 1
        weights = list(map(compute_weight, readings[index]))
        best = readings[index][weights.index(max(weights))]
        names[index] = Transcription(best.text, max(weights) / (sum(weights) or 1.0))
        letter_counts[_get_letter_code(best.text)] += 1

    texts = [name.text for name in names.values() if _is_letter(name.text)]
    votes = sum(
        1 if text.isupper() else -1 for text in texts if text.lower() not in _CASELESS_LETTERS
    )
    for index, name in names.items():
        if votes and _is_letter(name.text) and name.text.lower() in _CASELESS_LETTERS:
            names[index] = name._replace(text=name.text.upper() if votes > 0 else name.text.lower())
    return names


def _is_letter(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text.isalpha()


@lru_cache(4096)
def _get_letter_code(text: str) -> int | None:
    return ord(text.lower()) if _is_letter(text) else None
