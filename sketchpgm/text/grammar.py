"""What the text of a symbol is expected to be: a value, a name or a keyword."""

import string
from itertools import product
from typing import NamedTuple

from sketchpgm._utils.preferred_numbers import E12_MANTISSAS
from sketchpgm.text.language import PrefixModel, Template, build_template_model, mix_models

_DIGIT = dict.fromkeys(string.digits, 0.1)
_LEADING_DIGIT = {str(d): 1 / (d + 1) / 1.93 for d in range(1, 10)}
"""Small leading digits are the commonest."""
_POINT = {".": 0.9, ",": 0.1}
_MULTIPLIERS = {
    "Ω": {"": 0.4, "k": 0.35, "K": 0.12, "M": 0.12, "m": 0.01},
    "F": {"": 0.03, "m": 0.04, "µ": 0.3, "u": 0.23, "n": 0.22, "p": 0.18},
    "H": {"": 0.15, "m": 0.45, "µ": 0.17, "u": 0.15, "n": 0.08},
}
_COMMON_UNITS, _OTHER_UNIT_RATE = "VAFΩ", 0.1
_DEFAULT_MULTIPLIERS = {"": 0.75, "m": 0.2, "µ": 0.02, "u": 0.02, "k": 0.01}
_NET_LETTER_WEIGHTS = (
    dict.fromkeys(string.ascii_letters, 1.0)
    | dict.fromkeys("lIoO", 0.1)
    | dict.fromkeys("ABCDEFQSXYZabcdefxyz", 8.0)
)
"""By convention, signals take their names from the two ends of the alphabet."""
_NET_LETTER = {c: w / sum(_NET_LETTER_WEIGHTS.values()) for c, w in _NET_LETTER_WEIGHTS.items()}


class TextContext(NamedTuple):
    """What is known about a text before it is read."""

    unit: str | None = None
    """It may be a value in this unit."""
    prefix: str | None = None
    """It may be this letter and a number."""
    keywords: tuple[str, ...] = ()
    """It may be one of these words, or begin with one."""
    is_net_name: bool = False
    """It is probably a single letter, perhaps with a digit."""


def build_context_model(context: TextContext, prose_model: PrefixModel) -> PrefixModel:
    """Return the language model for `context`. Any text keeps some probability, as prose."""
    components = []
    if context.unit:
        components.append((0.8, build_template_model(_list_value_templates(context.unit))))
    if context.prefix:
        letters = _spell_text(context.prefix)
        names = [(0.9, [*letters, _LEADING_DIGIT]), (0.1, [*letters, _LEADING_DIGIT, _DIGIT])]
        components.append((0.2, build_template_model(names)))
    if context.is_net_name:
        components.append(
            (1.0, build_template_model([(0.95, [_NET_LETTER]), (0.05, [_NET_LETTER, _DIGIT])]))
        )
    prose_weight = 0.01 if components else 1.0
    if context.keywords:
        keyword_weight = 0.1 if context.is_net_name else 1.0
        components.append((keyword_weight, _build_keyword_model(context.keywords, prose_model)))
    return mix_models([*components, (prose_weight, prose_model)])


def _build_keyword_model(keywords: tuple[str, ...], prose_model: PrefixModel) -> PrefixModel:
    """Return the model of a keyword in any usual letter case, alone or followed by prose."""
    spellings = [
        form for word in keywords for form in (word, word.lower(), word.capitalize(), word.upper())
    ]
    keyword_model = build_template_model([(1.0, _spell_text(word)) for word in spellings])

    def compute_prefix_probability(prefix: str) -> float:
        word, space, rest = prefix.partition(" ")
        return (
            0.5 * keyword_model(f"{word}\n") * prose_model(rest) if space else keyword_model(word)
        )

    return compute_prefix_probability


def _spell_text(text: str) -> Template:
    return [{character: 1.0} for character in text]


def _list_value_templates(unit: str) -> list[tuple[float, Template]]:
    """List a number, an optional multiplier and an optional unit, and forms such as 4k7."""
    mantissas: list[tuple[float, Template]] = [(0.6, [_LEADING_DIGIT, _DIGIT])]
    mantissas += [(0.4 / len(E12_MANTISSAS), _spell_text(digits)) for digits in E12_MANTISSAS]
    zero = {"0": 1.0}
    numbers: list[tuple[float, Template]] = [
        (0.22, [_LEADING_DIGIT]),
        (0.02, [_LEADING_DIGIT, _DIGIT, _DIGIT]),
        (0.01, [_LEADING_DIGIT, _DIGIT, zero, zero]),
        (0.02, [zero, _POINT, _DIGIT]),
        (0.01, [_DIGIT, _POINT, _DIGIT, _DIGIT]),
        (0.01, [_LEADING_DIGIT, _DIGIT, _POINT, _DIGIT]),
        (0.005, [{"-": 0.6, "+": 0.4}, _LEADING_DIGIT]),
        (0.005, [{"-": 0.6, "+": 0.4}, _LEADING_DIGIT, _DIGIT]),
    ]
    for weight, (first, second) in mantissas:
        numbers += [
            (0.33 * weight, [first, second]),
            (0.2 * weight, [first, _POINT, second]),
            (0.17 * weight, [first, second, zero]),
        ]
    multipliers = dict(_MULTIPLIERS.get(unit, _DEFAULT_MULTIPLIERS))
    no_multiplier = multipliers.pop("")
    unit_rate = 0.3 if unit == "Ω" else 0.85
    unit_letters = [{unit.lower(): 0.15} | {unit: 0.85}] if len(unit) == 1 else _spell_text(unit)
    scales: list[tuple[float, Template]] = [(no_multiplier, []), (1.0, [multipliers])]
    units: list[tuple[float, Template]] = [(1 - unit_rate, []), (unit_rate, unit_letters)]
    templates: list[tuple[float, Template]] = [
        (number[0] * scale[0] * suffix[0], [*number[1], *scale[1], *suffix[1]])
        for number, scale, suffix in product(numbers, scales, units)
    ]
    # A value in another unit should be read as it is, since it shows that the symbol is doubtful.
    other_unit = dict.fromkeys(set(_COMMON_UNITS) - {unit}, 1 / len(_COMMON_UNITS))
    templates += [(_OTHER_UNIT_RATE * weight, [*number, other_unit]) for weight, number in numbers]
    return templates + [
        (0.02 * weight, [first, multipliers, second]) for weight, (first, second) in mantissas
    ]
