import re
import zlib

import numpy as np
import polars as pl
import pytest

from weakly.base.words import TOKEN, simplified
from weakly.features.terms import batches, spellings, terms_of

ASCII = [*"abcXYZ" * 6, *"0719_,.'\t\n\0", *" " * 8]
OTHER = [*"éßΣςİ’ﬁжЖ中ーก๓٣²😀\u0301\u200b\u200d\ufe0f\u00a0\u00ad\U000e0041"]


def plain_terms(text):
    """Each term's name and bucket, one string at a time, as model files have always had them."""

    def bucket(before, crc):
        return (before * 0x85EBCA6B + crc) * 0x9E3779B1 % 2**32 >> 10

    def crc(word):
        return zlib.crc32(word.encode())

    before = "^^"
    for word in text:
        yield word, bucket(0, crc(word))
        yield f"{before.replace('^^', '(start)')} {word}", bucket(crc(before), crc(word))
        if re.search(r"\d", word):
            yield re.sub(r"\d", "0", word), bucket(0, crc(re.sub(r"\d", "0", word)))
        if len(word) >= 4:
            yield word[:4] + "…", bucket(0, crc(word[:4]) ^ 0xFFFFFFFF)
        before = word


@pytest.mark.parametrize("alphabet", [ASCII, ASCII + OTHER])
@pytest.mark.parametrize("n_rows", [0, 1, 300])
def test_terms_are_those_of_the_token_pattern(alphabet, n_rows):
    random = np.random.default_rng(n_rows)
    draws = (random.integers(len(alphabet), size=random.integers(60)) for _ in range(n_rows))
    texts = pl.Series([None, *("".join(alphabet[i] for i in draw) for draw in draws), ""])
    tokens = simplified(texts.fill_null("")).str.extract_all(TOKEN).to_list()
    expected = [(row, *term) for row, text in enumerate(tokens) for term in plain_terms(text)]
    for stems in (True, False):
        terms = terms_of(texts, stems)
        found = zip(terms.row.tolist(), spellings(texts, stems), terms.bucket.tolist(), strict=True)
        assert sorted(found) == sorted(e for e in expected if stems or not e[1].endswith("…"))


def test_a_batchs_rows_can_be_numbered_in_16_bits():
    texts = pl.Series(["a" * 600_000, *[""] * 70_000, "b"])
    cut = batches(texts)
    assert pl.concat(cut).equals(texts)
    assert max(map(len, cut)) <= 2**16
