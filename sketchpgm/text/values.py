"""Parse component values and names, as engineers write them."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

_EXPONENTS = {"f": -15, "p": -12, "n": -9, "u": -6, "m": -3, "": 0, "R": 0, "k": 3, "M": 6, "G": 9}
_MULTIPLIER_SPELLINGS = {"μ": "u", "U": "u", "N": "n", "P": "p", "K": "k", "r": "R", "meg": "M"}
_UNIT_SPELLINGS = {"Ω": ("ohms", "ohm")}
_NUMBER = r"(?P<sign>[-+]?)(?P<whole>\d{0,12})"
_MULTIPLIER = r"(?P<multiplier>(?i:meg)|[fpPnNuUμmrRkKMG])"
_VALUE_PATTERNS = (
    re.compile(
        rf"{_NUMBER}(?:[.,](?P<fraction>\d{{1,12}}))?(?:[eE](?P<power>[-+]?\d\d?))?{_MULTIPLIER}?"
    ),
    re.compile(rf"{_NUMBER}{_MULTIPLIER}(?P<fraction>\d{{1,12}})"),
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(?!\d)")
_NAME = re.compile(r"[A-Za-z]{1,8}_?\d{0,4}")


def parse_value(text: str, unit: str) -> float | None:
    """Return the number that `text` stands for, or None if it is not a value in `unit`.

    Parameters
    ----------
    text : str
        Such as "4.7k", "4k7", "22 µF" or "1MΩ". M is mega, and m is milli.
    unit : str
        The expected unit, which `text` may omit.
    """
    text, unit = ("".join(unicodedata.normalize("NFKC", item).split()) for item in (text, unit))
    text = _THOUSANDS.sub(lambda match: match[0].replace(",", ""), text)
    for spelling in (unit, *_UNIT_SPELLINGS.get(unit, ())):
        if text.lower().endswith(spelling.lower()):
            text = text[: -len(spelling)]
            break
    for pattern in _VALUE_PATTERNS:
        match = pattern.fullmatch(text)
        if match and (match["whole"] or match["fraction"]):
            multiplier = match["multiplier"] or ""
            multiplier = multiplier.lower() if len(multiplier) > 1 else multiplier
            exponent = _EXPONENTS[_MULTIPLIER_SPELLINGS.get(multiplier, multiplier)]
            exponent += int(match.groupdict().get("power") or 0)
            number = Decimal(f"{match['sign']}0{match['whole']}.{match['fraction'] or 0}")
            return float(number.scaleb(exponent))
    return None


@lru_cache(4096)
def split_name_and_value(text: str, unit: str | None) -> tuple[str | None, float | None]:
    """Parse a name, a value or both, as in "R1", "10k", "R1 10k" and "R1=10k".

    Returns
    -------
    name : str or None
    value : float or None
        Both are None if `text` has neither form.
    """
    name, _, rest = re.sub(r"\s*[=:]\s*", " ", text.strip(), count=1).partition(" ")
    if (
        unit
        and re.fullmatch(r"\D+\d+", name)
        and _NAME.fullmatch(name)
        and (value := parse_value(rest, unit)) is not None
    ):
        return name, value
    if _NAME.fullmatch(name := text.replace(" ", "")):
        return name, None
    name, _, rest = text.rpartition("=")
    value = (
        parse_value(rest, unit) if unit and (not name or _NAME.fullmatch(name.strip())) else None
    )
    return (name.strip() or None, value) if value is not None else (None, None)
