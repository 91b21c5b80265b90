"""What counts as a word, in any script. Keyword rules and text features agree on it."""

from typing import Literal

import polars as pl

# These scripts put no spaces between words, so each character stands alone.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[\w--[{UNSPACED}\x{{fe0f}}\x{{200d}}]]"
TOKEN = rf"{LETTER}+|[^\s\p{{Cf}}]"


def normalized(texts: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    rows = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()  # ASCII needs nothing
    return (
        texts.clone().scatter(rows, texts.gather(rows).str.normalize(form)) if len(rows) else texts
    )


def simplified(texts: pl.Series) -> pl.Series:
    """Text without the differences that a reader ignores: case, composition, curly quotes."""
    lower = normalized(texts, "NFKC").str.to_lowercase()
    return lower.str.replace_many({"ß": "ss", "ς": "σ", "i\u0307": "i", "’": "'"})
