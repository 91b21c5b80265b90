from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from weakly.features import TableEncoder
from weakly.features.answers import Known
from weakly.features.screening import screen


def test_text_is_encoded_as_scikit_learn_would(messages):
    def terms(text):
        words = text.split()
        stems = [word[:4] + "…" for word in words if len(word) >= 4]
        return words + stems + list(map(" ".join, zip(["(start)", *words], words, strict=False)))

    table = messages.select("text")
    reference = TfidfVectorizer(analyzer=terms, sublinear_tf=True, min_df=2).fit(table["text"])
    encoder = TableEncoder().fit(table)
    order = [reference.vocabulary_[name] for _, name in encoder.describe(table)]
    expected = reference.transform(table["text"]).toarray()[:, order]
    assert len(order) == len(reference.vocabulary_)
    same = np.isclose(encoder.transform(table).toarray(), expected, atol=1e-6).all(axis=1)
    assert same.mean() > 0.99  # two terms may share a bucket


def test_each_column_gets_the_treatment_for_its_kind():
    n = 70
    table = pl.DataFrame(
        {
            "amount": [1e300, float("inf"), float("nan"), None, *range(n - 4)],
            "city": ["Oslo", "Lima", None, "Oslo", "Lima"] * 14,
            "when": [datetime(2026, 1, 1) + timedelta(hours=17 * i) for i in range(n)],
            "member": [True, None] * 35,
            "note": [f"a few words {i}" for i in range(n)],
        },
        strict=False,
    )
    encoder = TableEncoder().fit(table)
    assert list(encoder.treatments.values()) == ["number", "category", "date", "flag", "text"]
    assert np.isfinite(encoder.transform(table).data).all()
    new = table.head(3).with_columns(city=pl.Series([" OSLO", "Paris", None]))
    names = [name for _, name in encoder.describe(new)]
    X = encoder.transform(new).toarray()
    cities = [names.index(f"city {each}") for each in ("= Oslo", "= Lima", "is missing")]
    assert X[:, cities].tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 1]]
    assert X[:, names.index("amount is missing")].tolist() == [0, 1, 1]
    assert X[0, names.index("when weekday = 4")] == 1  # a Thursday


SCATTERED = (np.arange(50) * 7919 % 1009).tolist()


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("customerID", SCATTERED, "is a row id"),
        ("n", list(range(50)), "is a row id"),
        ("ref", [f"a-{i}" for i in SCATTERED], "is a row id"),
        ("verdict", ["Ham", "spam ", "?", None], "holds the class names"),
        ("paid", SCATTERED, None),
        ("store_id", [1, 2, 3] * 10, None),
        ("comment", [f"第{i}条评论" for i in range(50)], None),
        ("food", ["ham", "eggs"], None),
    ],
)
def test_screening(name, values, reason):
    nothing = Known(["ham", "spam"], np.full(len(values), -1), np.zeros(len(values), bool))
    assert screen(pl.DataFrame({name: values}), nothing).get(name) == reason
