"""What counts as a word, in any script. Keyword rules and text features agree on it."""

from collections.abc import Callable
from typing import Literal

import polars as pl

# These scripts put no spaces between words, so each character stands alone.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[\w--[{UNSPACED}\x{{fe0f}}\x{{200d}}]]"
TOKEN = rf"{LETTER}+|[^\s\p{{Cf}}]"
# Unicode's default-ignorable characters: soft hyphens, joiners, direction marks and the like.
_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_ZERO_WIDTH_SPACE = "\u200b"
_EQUIVALENTS = {"ß": "ss", "ς": "σ", "i\u0307": "i", "’": "'"}


def _unless_ascii(texts: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Make a change that would leave ASCII as it is."""
    if len(texts) < 100:  # picking rows out would cost more than it saves
        return texts if all(map(str.isascii, filter(None, texts.to_list()))) else change(texts)
    rows = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if len(rows) > len(texts) / 2:
        return change(texts)
    return texts.clone().scatter(rows, change(texts.gather(rows))) if len(rows) else texts


def normalized(texts: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    return _unless_ascii(texts, lambda some: some.str.normalize(form))


def simplified(texts: pl.Series) -> pl.Series:
    """Text without the differences that a reader ignores: case, composition, curly quotes."""
    lower = normalized(texts, "NFKC").str.to_lowercase()
    return _unless_ascii(lower, lambda some: some.str.replace_many(_EQUIVALENTS))


def visible(texts: pl.Series) -> pl.Series:
    return _unless_ascii(texts, lambda some: some.str.replace_all(_INVISIBLE, ""))


def for_keywords(texts: pl.Series) -> pl.Series:
    """The text that keywords search.

    A zero-width space may part two words or hide one, so a text that has any is given both ways.
    """
    rows = texts.str.contains(_ZERO_WIDTH_SPACE, literal=True).arg_true()
    if len(rows):
        some = texts.gather(rows)
        parted = some.str.replace_all(_ZERO_WIDTH_SPACE, " ", literal=True)
        texts = texts.clone().scatter(rows, some + "\0" + parted)
    return simplified(visible(texts))
