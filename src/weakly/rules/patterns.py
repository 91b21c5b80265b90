"""Keywords and patterns as regular expressions for Polars, or where it can't, for Python."""

import math
import re
import unicodedata

import polars as pl
import regex

from weakly import limits
from weakly.errors import WeaklyError
from weakly.words import LETTER, UNSPACED

SECONDS_A_ROW = 2.0  # for a backtracking pattern, which could otherwise run for ever
_FEW_LETTERS = 100
_MAX_REPEATS = 10**5
_EDGE = rf"[\W{UNSPACED}\x{{fe0f}}\x{{200d}}]"
_ESCAPE_CLASS_OR_END = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\$(?=[)|]|\Z)", re.S)


def keywords_pattern(words: pl.Series) -> str:
    """Matches any of `words` as whole words."""
    limits.check("keywords in a rule", len(words))
    if words.is_empty() or (words == "").any():
        raise WeaklyError("`keywords` needs one or more words, none of them blank.")
    bodies = words.str.escape_regex().str.replace_all(r"\s+", r"\s+")
    # Only an end that is a letter or digit can run into a neighbour: `c++` and `$5` have one each.
    ends = zip(words.str.contains(f"^{LETTER}"), words.str.contains(f"{LETTER}$"), strict=True)
    groups: dict[tuple[bool, bool], list[str]] = {}
    for body, guarded in zip(bodies, ends, strict=True):
        groups.setdefault(guarded, []).append(body)
    return "|".join(
        f"(?:^|{_EDGE})" * start + f"(?:{'|'.join(group)})" + f"(?:{_EDGE}|$)" * end
        for (start, end), group in groups.items()
    )


def for_polars(pattern: str) -> str | None:
    """The pattern with Python's meaning for Polars' engine, or None if that can't run it."""
    limits.check("characters in a pattern", len(pattern))
    if control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]", pattern):
        raise WeaklyError(
            f"the pattern holds the control character {control[0]!r}. In double quotes \\b is a "
            "backspace: write the pattern in single quotes in TOML, or as r'...' in Python."
        )
    if not pattern:
        raise WeaklyError("the pattern is empty, and would match every row.")
    same = {r"\<": "<", r"\>": ">", r"\Z": r"\z"}
    if not re.search(r"\(\?[a-zA-Z]*m", pattern):
        same["$"] = r"\n?\z"  # Python's $ also matches before a final line break
    translated = _ESCAPE_CLASS_OR_END.sub(lambda m: same.get(m[0], m[0]), pattern)
    try:
        pl.Series([""]).str.contains(narrowed(translated, ""))
    except pl.exceptions.PolarsError:
        return None
    return translated


def letters_in(texts: pl.Series) -> str | None:
    """The word characters beyond ASCII that `texts` hold, or None if those are many."""
    beyond = texts.filter(texts.str.len_bytes() != texts.str.len_chars())
    letters = set("".join(beyond.str.replace_all(r"[\W[:ascii:]]+", "")))
    return "".join(letters) if len(letters) <= _FEW_LETTERS else None


def narrowed(pattern: str, letters: str | None) -> str:
    """The same pattern for text with only these `letters`. Unicode's \\w is slow to compile."""
    if letters is None:
        return pattern
    classes = {r"\w": f"[0-9A-Za-z_{letters}]", r"\W": f"[^0-9A-Za-z_{letters}]"}
    return re.sub(r"(?s)\\.", lambda escape: classes.get(escape[0], escape[0]), pattern)


def for_python(pattern: str) -> regex.Pattern[str]:
    """Compiled by `regex`, which runs the patterns of `re` and can be given a time limit."""
    try:
        re.compile(pattern)
    except RecursionError:
        raise WeaklyError("the pattern is too deeply nested.") from None
    except (re.error, OverflowError) as error:
        raise WeaklyError(f"the pattern is not valid: {error}.") from None
    if math.prod(int(n) or 1 for n in re.findall(r"\{(\d+)", pattern)) > _MAX_REPEATS:
        raise WeaklyError("the pattern repeats too much to compile.")
    return regex.compile(pattern)


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
