"""What counts as a word, in any script. Keyword rules and text features agree on it."""

from typing import TypeVar

import polars as pl

Texts = TypeVar("Texts", pl.Series, pl.Expr)

# These scripts put no spaces between words, so each character stands alone.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[\w--[{UNSPACED}\x{{fe0f}}\x{{200d}}]]"
TOKEN = rf"{LETTER}+|[^\s\p{{Cf}}]"


def simplified(texts: Texts) -> Texts:
    """Text without the differences that a reader ignores: case, composition, curly quotes."""
    lower = texts.str.normalize("NFKC").str.to_lowercase()
    return lower.str.replace_many({"ß": "ss", "ς": "σ", "i\u0307": "i", "’": "'"})
