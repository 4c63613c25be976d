"""Language models: the prior probability that a text begins with a given prefix.

A complete text is a prefix that ends in `END`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

END = "\n"
CACHE_SIZE = 2**16

type PrefixModel = Callable[[str], float]
type Template = Sequence[Mapping[str, float]]
"""For each position of a text, the probabilities of its characters."""


def build_ngram_model(counts: Mapping[str, float], alphabet: str, order: int = 5) -> PrefixModel:
    """Estimate a character n-gram model with Witten-Bell smoothing.

    Parameters
    ----------
    counts
        Words and expressions in small letters, with their frequencies.
    alphabet
        The characters that may occur.
    order
        One more than the number of preceding characters that are taken into account.

    Returns
    -------
    callable
        The model. It restarts after each space, and it expects one letter case within a word.
    """
    # Flat dictionaries, since the garbage collector would have to visit each nested one.
    ngram_counts: dict[str, float] = defaultdict(float)
    for word, count in counts.items():
        padded = f" {word} "
        for stop in range(2, len(padded) + 1):
            ngram_counts[padded[max(stop - order, 0) : stop]] += count
    for length in range(order, 1, -1):
        for ngram in [ngram for ngram in ngram_counts if len(ngram) == length]:
            ngram_counts[ngram[1:]] += ngram_counts[ngram]
    totals: dict[str, float] = defaultdict(float)
    for ngram, count in ngram_counts.items():
        totals[ngram[:-1]] += count
    follower_counts = Counter(ngram[:-1] for ngram in ngram_counts)

    @lru_cache(CACHE_SIZE)
    def predict_character(ngram: str) -> float:
        """Return the probability of the last character of `ngram` after the others."""
        context = ngram[:-1]
        backoff = predict_character(ngram[1:]) if context else 1 / len(alphabet)
        if context not in totals:
            return backoff
        novelty = 2 * follower_counts[context]
        return (ngram_counts.get(ngram, 0) + novelty * backoff) / (totals[context] + novelty)

    @lru_cache(CACHE_SIZE)
    def compute_prefix_probability(prefix: str) -> float:
        if not prefix:
            return 1.0
        word, character = prefix[:-1].rpartition(" ")[2], prefix[-1]
        context = f" {word}".lower()[1 - order :]
        probability = predict_character(context + (" " if character == END else character.lower()))
        return (
            compute_prefix_probability(prefix[:-1]) * probability * _predict_case(word, character)
        )

    return compute_prefix_probability


def _predict_case(word: str, character: str) -> float:
    """Return the probability of the letter case of `character` after `word`."""
    if not character.isalpha():
        return 0.5 if character.isspace() else 1.0
    if not word[-1:].isalpha():
        return 0.5
    if word[-1].isupper() and not word[-2:-1].isalpha():
        return 0.35 if character.isupper() else 0.65
    return 0.97 if character.isupper() == word[-1].isupper() else 0.03


def build_template_model(templates: Sequence[tuple[float, Template]]) -> PrefixModel:
    """Return the model that draws a template by its weight, and then each of its characters."""
    total = sum(weight for weight, _ in templates)

    weighted = [(weight / total, [*template, {END: 1.0}]) for weight, template in templates]

    @lru_cache(CACHE_SIZE)
    def match_templates(prefix: str) -> Sequence[tuple[float, Template]]:
        if not prefix:
            return weighted
        position, character = len(prefix) - 1, prefix[-1]
        return tuple(
            (weight * template[position][character], template)
            for weight, template in match_templates(prefix[:-1])
            if position < len(template) and character in template[position]
        )

    return lambda prefix: sum([weight for weight, _ in match_templates(prefix)])


def mix_models(components: Sequence[tuple[float, PrefixModel]]) -> PrefixModel:
    """Return the mixture of `components`, each a weight and a model."""
    return lambda prefix: sum([weight * model(prefix) for weight, model in components])
