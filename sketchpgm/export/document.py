"""What every exporter returns."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from sketchpgm.ink import Problem


class ExportedDocument(NamedTuple):
    """The bytes of a file, and the problems that its reader should know of."""

    content: bytes
    problems: tuple[Problem, ...]

    @classmethod
    def from_lines(cls, lines: Iterable[str], problems: tuple[Problem, ...]) -> Self:
        """Join `lines` as UTF-8 text."""
        return cls("".join(f"{line}\n" for line in lines).encode(errors="replace"), problems)
