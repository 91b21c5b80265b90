"""The characters that a block of text holds.

Regular-expression engines differ on what \\w, \\s and "any case" take in. So `re` itself picks each
class's members from the alphabet, and the engine gets plain ranges, which also compile faster.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

_NOTHING = r"[^\U00000000-\U0010ffff]"
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Alphabet:
    characters: str = "".join(map(chr, range(128)))  # ascending

    @classmethod
    def of(cls, texts: pl.Series) -> "Alphabet":
        beyond_ascii = texts.filter(texts.str.len_bytes() != texts.str.len_chars())
        held = np.zeros(0x110000 if len(beyond_ascii) else 128, bool)
        held[:128] = True
        for start in range(0, len(beyond_ascii), _ROWS_AT_ONCE):
            joined = beyond_ascii.slice(start, _ROWS_AT_ONCE).str.join().item()
            held[np.frombuffer(joined.encode("utf-32-le"), "<u4")] = True
        return cls("".join(map(chr, np.flatnonzero(held))))

    def members(self, source: str, flags: int = 0) -> str:
        """A class of the characters that `re` matches with `source`, which stands for one."""
        return _members(self.characters, source, flags)

    @lru_cache(maxsize=16)  # noqa: B019 (an alphabet is small, and equal ones share the result)
    def polars_members(self, source: str) -> str:
        """The same for a class as Polars reads it."""
        runs = pl.Series([self.characters]).str.extract_all(f"(?:{source})+").item()
        return _as_class(runs.to_list())

    @cached_property
    def disputed(self) -> str | None:
        """A class of those that only one of `re` and Polars takes for part of a word, if any."""
        by_polars = pl.Series([self.characters]).str.extract_all(r"\w").item()
        differences = set(by_polars) ^ set(re.findall(r"\w", self.characters))
        return _as_class(sorted(differences)) if differences else None


@lru_cache(maxsize=4096)
def _members(characters: str, source: str, flags: int) -> str:
    return _as_class(re.findall(f"(?:{source})+", characters, flags))


def _as_class(runs: list[str]) -> str:
    """Each run of neighbours is one range: what lies between them is in no text."""
    if not runs:
        return _NOTHING
    if len(runs) == 1 and len(runs[0]) == 1:
        return escaped(runs[0])
    ranges = (escaped(run[0]) + f"-{escaped(run[-1])}" * (len(run) > 1) for run in runs)
    return f"[{''.join(ranges)}]"


def escaped(character: str) -> str:
    """As `re`, `regex` and Polars all read it, within a class or not."""
    return character if character.isascii() and character.isalnum() else f"\\U{ord(character):08x}"
