"""Simple tests on one column that could become rules, and the rows that each would hit."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from weakly.base.words import LETTER, TOKEN, simplified, visible
from weakly.features.table_encoder import MAX_LEVELS
from weakly.tables import kind_of

FEWEST_HITS = 5
_MOST_TERMS = 20_000  # of each sort in a column, the commonest
_TAILS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)  # the shares of rows that a threshold cuts off
_SPACED_TOKEN = rf"\s*(?:{LETTER}+(?:'{LETTER}+)+|{TOKEN})"
_KEYWORD = r"^[\w\p{Sc}][\w\p{Sc}' ]*\w$|^\p{Sc}$|^[\w--[:ascii:]]$"  # no stray punctuation
_PLAIN_WORDS = r"^[a-z]+( [a-z]+)?$"  # which mean the same in a pattern, with no escapes


class Test(NamedTuple):
    column: str
    key: str  # "keywords", "pattern" or "when"
    value: Any
    title: str  # a few words to name the rule by


class Candidates(NamedTuple):
    tests: list[Test]
    hits: sparse.csc_array  # rows × tests


def candidates(features: pl.DataFrame) -> Candidates:
    tests: list[Test] = []
    hits = [sparse.csc_array((features.height, 0), dtype=np.float32)]
    # A cut through dates tells of when the rows were gathered, and is no use on later ones.
    timeless = [values for values in features if kind_of(values.dtype) != "date"]
    for values in timeless or features:
        for found in _terms(values) if is_prose(values) else [_conditions(values)]:
            tests += found.tests
            hits.append(found.hits)
    return Candidates(tests, sparse.hstack(hits, "csc"))


def is_prose(values: pl.Series) -> bool:
    if kind_of(values.dtype) != "text":
        return False
    texts = values.cast(pl.String).drop_nulls()
    return texts.n_unique() > MAX_LEVELS or texts.str.count_matches(r"\S+").sum() >= 3 * len(texts)


def _terms(texts: pl.Series) -> Iterator[Candidates]:
    """Words and pairs of words, the same at the start of a text, and numbers by their length."""
    name, row, word = texts.name, pl.col("row"), pl.col("word")
    spaced = simplified(visible(texts.cast(pl.String).fill_null(""))).str.extract_all(_SPACED_TOKEN)
    tokens = (
        pl.DataFrame({"word": spaced})
        .with_row_index("row")
        .filter(word.list.len() > 0)
        .explode("word")
        .with_columns(opens=row.is_first_distinct(), next=word.shift(-1).str.replace(r"^\s+", " "))
        .with_columns(word.str.strip_chars())
        .with_columns(pair=pl.when(row == row.shift(-1)).then(word + pl.col("next")))
    )
    terms = pl.concat(tokens.select("row", "opens", term=each) for each in ("word", "pair"))
    term = pl.col("term")
    words = term.str.split(" ").list
    has_content = words.set_difference(STOP_WORDS).list.len() > 0
    asks = words.first().is_in(QUESTION_WORDS)

    found, hits = _frequent(terms.filter(term.str.contains(_KEYWORD), has_content), len(texts))
    yield Candidates([Test(name, "keywords", each, each) for each in found], hits)

    openings = terms.filter("opens", term.str.contains(_PLAIN_WORDS), has_content | asks)
    found, hits = _frequent(openings, len(texts))
    patterns = (r"(?i)^\s*" + each.replace(" ", r"\s+") + r"\b" for each in found)
    titles = (f"starts {each}" for each in found)
    yield Candidates([Test(name, "pattern", *p) for p in zip(patterns, titles, strict=True)], hits)

    numbers = tokens.filter(word.str.contains(r"^\d+$"))
    found, hits = _frequent(numbers.select("row", term=word.str.len_chars()), len(texts))
    yield Candidates([Test(name, "pattern", rf"\b\d{{{n}}}\b", f"{n} digits") for n in found], hits)


def _frequent(terms: pl.DataFrame, n_rows: int) -> tuple[list[Any], sparse.csc_array]:
    """The terms that enough rows hold, and those rows. Of equals, the shorter comes first."""
    held = (
        terms.group_by("term")
        .agg(pl.col("row").unique().sort())
        .with_columns(n=pl.col("row").list.len())
        .filter(pl.col("n") >= FEWEST_HITS)
        .sort(-pl.col("n").cast(int), pl.col("term").cast(pl.String).str.len_chars(), "term")
        .head(_MOST_TERMS)
    )
    return held["term"].to_list(), _matrix([rows.to_numpy() for rows in held["row"]], n_rows)


def _matrix(columns: list[NDArray], n_rows: int) -> sparse.csc_array:
    rows = np.concatenate([np.empty(0, np.int32), *columns], dtype=np.int32, casting="unsafe")
    ends = np.cumsum([0, *map(len, columns)])
    return sparse.csc_array((np.ones(len(rows), np.float32), rows, ends), (n_rows, len(columns)))


def _conditions(values: pl.Series) -> Candidates:
    tests, hits = [], []
    # Polars would take these names for a selection of columns, so `when` refuses them.
    if not re.fullmatch(r"\*|\^.*\$|", values.name, re.S):
        column = '"{}"'.format(values.name.replace('"', '""'))
        for words, title, holds in _comparisons(values):
            if len(rows := np.flatnonzero(holds.fill_null(False))) >= FEWEST_HITS:
                tests.append(
                    Test(values.name, "when", f"{column} {words}", f"{values.name} {title}")
                )
                hits.append(rows)
    return Candidates(tests, _matrix(hits, len(values)))


def _comparisons(values: pl.Series) -> Iterator[tuple[str, str, pl.Series]]:
    """The SQL that follows the column's name, a title, and where it holds."""
    kind = kind_of(values.dtype)
    if kind == "text":
        texts = values.cast(pl.String)
        for level in texts.drop_nulls().unique().sort():
            yield "= '{}'".format(level.replace("'", "''")), level, texts == level
    elif kind == "flag":
        yield "= TRUE", "true", values
        yield "= FALSE", "false", ~values
    elif kind == "date":
        days = values.dt.date()
        for cut in _cuts(days):
            yield f">= '{cut}'", "late", days >= cut
            yield f"< '{cut}'", "early", days < cut
    elif values.dtype.is_numeric():
        numbers = values.cast(pl.Float64)
        for cut in dict.fromkeys(_rounded(numbers)):
            yield f">= {cut}", "high", numbers >= cut
            yield f"<= {cut}", "low", numbers <= cut
    if kind != "text":
        yield "IS NULL", "missing", values.is_null()


def _cuts(values: pl.Series) -> list[Any]:
    ordered = values.drop_nulls().sort()
    if ordered.is_empty():
        return []
    places = [int(share * (len(ordered) - 1)) for tail in _TAILS for share in (tail, 1 - tail)]
    return ordered[places].unique().sort().to_list()


def _rounded(numbers: pl.Series) -> Iterator[float]:
    """Cuts that read well: each with about two digits of the distance between the outermost."""
    cuts = _cuts(numbers.filter(numbers.is_finite()))
    for cut in cuts:
        span = min(cuts[-1] - cuts[0], abs(cut)) or abs(cut) or 1
        short = round(cut, 2 - int(np.floor(np.log10(span))))
        yield int(short) if short.is_integer() and abs(short) < 1e15 else short


# scikit-learn's list also holds these, which do.
_CONTENT_WORDS = """amount bill bottom call cry describe detail empty fill find fire front full
interest mill move name please serious show side sincere system thick thin top"""
_MISSING = """did does doing just got like really im i'm i'll i've i'd it's that's there's you're
don't dont didn't doesn't can't isn't won't"""

STOP_WORDS = sorted(ENGLISH_STOP_WORDS - set(_CONTENT_WORDS.split()) | set(_MISSING.split()))
QUESTION_WORDS = ["how", "what", "when", "where", "which", "who", "why"]  # tell at a text's start
