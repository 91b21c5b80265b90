"""The terms of texts, as hashes: words, numbers' shapes, pairs of words in a row, and stems.

Tokens are those of `words.TOKEN`. They are found and hashed as arrays of characters, with no
string made for each, which is several times as fast. Model files hold the hashes: keep them.
"""

import zlib
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.words import LETTER, TOKEN, simplified

BITS = 22
_START = zlib.crc32(b"^^")  # stands before a text's first word, and is no token itself
_CHARACTERS_AT_ONCE = 2**18  # keeps the arrays in the processor's cache
STEM = 4  # letters, which refund, refunds and refunded share
_IN_TOKEN, _JOINS, _DIGIT = 1, 2, 4


class Terms(NamedTuple):
    """Every occurrence of a term: the words, then the shapes, the pairs and the stems."""

    n_rows: int
    row: NDArray
    bucket: NDArray


class _Tokens(NamedTuple):
    points: NDArray  # the code points of all texts, with a space before, between and after
    shaped: NDArray  # the same with 0 for each digit: a number's shape says more than its digits
    start: NDArray
    stop: NDArray
    row: NDArray
    numeric: NDArray  # the places of the tokens that hold a digit
    first: NDArray  # the places of the tokens that open a text


def batches(texts: pl.Series) -> list[pl.Series]:
    """Runs of rows that are small enough to tokenise at once."""
    texts = texts if texts.dtype == pl.String else texts.cast(pl.String)
    if len(texts) < 2:
        return [texts]
    sizes = texts.str.len_bytes().fill_null(0).to_numpy().astype(np.int64) + 8
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // _CHARACTERS_AT_ONCE)) + 1
    return [texts[start:stop] for start, stop in pairwise([0, *cuts.tolist(), len(texts)])]


def terms_of(batch: pl.Series, stems: bool) -> Terms:
    tokens = _tokens(batch)
    word = _crc32(tokens.points, tokens.start, tokens.stop)
    shape = _crc32(tokens.shaped, tokens.start[tokens.numeric], tokens.stop[tokens.numeric])
    previous = np.empty_like(word)
    previous[1:], previous[tokens.first] = word[:-1], _START
    stemmed = _stemmed(tokens, stems)
    start = tokens.start[stemmed]
    stem = ~_crc32(tokens.points, start, start + STEM)  # inverted, to differ from a whole word
    mixed = np.concatenate([word, shape, previous * np.uint32(0x85EBCA6B) + word, stem])
    bucket = mixed * np.uint32(0x9E3779B1) >> np.uint32(32 - BITS)
    row = np.concatenate([tokens.row, tokens.row[tokens.numeric], tokens.row, tokens.row[stemmed]])
    return Terms(len(batch), row, bucket)


def spellings(batch: pl.Series, stems: bool) -> list[str]:
    """Each occurrence in `terms_of(batch, stems)`, as it reads."""
    tokens = _tokens(batch)
    text, shaped = _text(tokens.points), _text(tokens.shaped)
    spans = list(map(slice, tokens.start.tolist(), tokens.stop.tolist()))
    words = [text[span] for span in spans]
    previous = ["", *words][:-1]
    for place in tokens.first:
        previous[place] = "(start)"
    pairs = map(" ".join, zip(previous, words, strict=True))
    shapes = (shaped[spans[place]] for place in tokens.numeric)
    starts = (words[place][:STEM] + "…" for place in _stemmed(tokens, stems))
    return [*words, *shapes, *pairs, *starts]


def _stemmed(tokens: _Tokens, stems: bool) -> NDArray:
    """The places of the tokens that give a stem."""
    return np.flatnonzero(tokens.stop - tokens.start >= STEM) if stems else np.empty(0, int)


def _tokens(batch: pl.Series) -> _Tokens:
    rows = [row or "" for row in batch.to_list()]
    text = " ".join(["", *rows, ""])
    if text.isascii():  # which has only its case to lose, and takes a byte a character
        points = np.frombuffer(text.encode().lower(), np.uint8)
    else:
        rows = [row or "" for row in simplified(batch).to_list()]
        points = np.frombuffer(" ".join(["", *rows, ""]).encode("utf-32-le"), "<u4")
    kinds = _character_kinds(max(int(points.max()).bit_length(), 7)).take(points)
    in_token, apart = (kinds & _IN_TOKEN) > 0, (kinds[:-1] & kinds[1:] & _JOINS) == 0
    start = np.flatnonzero(in_token[1:] & apart) + 1
    stop = np.flatnonzero(in_token[:-1] & apart) + 1

    ends = (np.fromiter(map(len, rows), np.int64, len(rows)) + 1).cumsum()
    bounds = np.concatenate([[0], start.searchsorted(ends)])
    counts = bounds[1:] - bounds[:-1]
    row = np.arange(len(rows), dtype=np.uint16).repeat(counts)

    digits = np.flatnonzero(kinds >= _DIGIT)
    shaped, has_digit = points.copy(), np.zeros(len(start), bool)
    shaped[digits], has_digit[stop.searchsorted(digits, "right")] = ord("0"), True
    return _Tokens(
        points, shaped, start, stop, row, has_digit.nonzero()[0], bounds[:-1][counts > 0]
    )


@cache
def _character_kinds(bits: int) -> NDArray:
    """The flags of each code point below 2**bits, as the patterns of keyword rules see it."""
    points = np.arange(min(2**bits, 0x110000), dtype="<u4")
    points[0xD800:0xE000] = ord(" ")  # surrogates, which are no characters
    characters = pl.Series(list(_text(points)))
    patterns = {_IN_TOKEN: TOKEN, _JOINS: LETTER, _DIGIT: r"\d"}
    flags = [flag * characters.str.contains(each).to_numpy() for flag, each in patterns.items()]
    return np.sum(flags, axis=0).astype(np.uint8)


def _text(points: NDArray) -> str:
    return points.tobytes().decode("ascii" if points.itemsize == 1 else "utf-32-le")


# CRC-32 is affine: that of a string is that of as many zeros, XOR one entry for each of its bytes,
# which depends on how far from the end it stands.
_OF_ZEROS = np.array([zlib.crc32(bytes(n)) for n in range(9)], np.uint32)
_OF_BYTE = _OF_ZEROS[8:0:-1, None] ^ np.array(
    [[zlib.crc32(bytes([byte]) + bytes(7 - place)) for byte in range(256)] for place in range(8)],
    np.uint32,
)
_FEW = 100  # tokens, which zlib hashes one by one in less time than arrays take to set up


def _crc32(points: NDArray, start: NDArray, stop: NDArray) -> NDArray:
    """The CRC-32 of each span's UTF-8, which is the same in every process and version."""
    if not len(start):
        return np.empty(0, np.uint32)
    data = _text(points).encode() + bytes(8)
    if points.itemsize > 1:
        offsets = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)
        start, stop = offsets[start], offsets[stop]
    if len(start) < _FEW:
        return _one_by_one(data, start, stop)
    size = np.minimum(stop - start, 8)
    eight_from = np.ndarray(len(data) - 7, "<u8", data, strides=1)
    right_aligned = eight_from[start] << (64 - 8 * size).astype(np.uint64)
    hashes = _OF_ZEROS.take(size)
    for table, column in zip(_OF_BYTE, right_aligned.view(np.uint8).reshape(-1, 8).T, strict=True):
        hashes ^= table.take(column)
    long = np.flatnonzero(stop - start > 8)
    hashes[long] = _one_by_one(data, start[long], stop[long])
    return hashes


def _one_by_one(data: bytes, start: NDArray, stop: NDArray) -> NDArray:
    spans = zip(start.tolist(), stop.tolist(), strict=True)
    return np.array([zlib.crc32(data[a:b]) for a, b in spans], np.uint32)
