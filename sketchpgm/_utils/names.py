"""Tolerant matching of user-typed names, and suggestions for unknown ones."""

import difflib
import re
import unicodedata
from collections.abc import Collection

_WORD_SEPARATOR = re.compile(r"(?<=\w)[\s_-]+(?=\w)")
_MAX_LISTED_NAMES = 12


def normalize_name(name: str) -> str:
    """Return `name` case-folded, in Unicode NFC, and with `_` between its words."""
    return _WORD_SEPARATOR.sub("_", unicodedata.normalize("NFC", name.strip()).casefold())


def match_name(name: str, names: Collection[str]) -> str | None:
    """Return the member of `names` that equals `name`, exactly or else after normalisation.

    Return None if there is no such member, or if normalisation matches more than one.
    """
    if name in names:
        return name
    matches = [other for other in names if normalize_name(other) == normalize_name(name)]
    return matches[0] if len(matches) == 1 else None


def format_suggestion(name: str, names: Collection[str]) -> str:
    """Return a hint for the unknown `name`: the closest of `names`, or else a list of them."""
    original_names = {normalize_name(other): other for other in names}
    if closest := difflib.get_close_matches(normalize_name(name[:100]), original_names, n=1):
        return f"did you mean {original_names[closest[0]]!r}?"
    choices = ", ".join(map(repr, list(names)[:_MAX_LISTED_NAMES]))
    return f"choose from {choices}{', ...' if len(names) > _MAX_LISTED_NAMES else ''}"
