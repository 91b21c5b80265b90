from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.dataset import encoding
from weakly.features import TableEncoder
from weakly.tables import Block, Table


def names_of(encoder, table):
    return [name for part in encoder.parts_ for name in part.names(table)]


def test_text_is_encoded_as_scikit_learn_would(messages):
    def terms(text):
        words = text.split()
        stems = [word[:4] + "…" for word in words if len(word) >= 4]
        return words + stems + list(map(" ".join, zip(["(start)", *words], words, strict=False)))

    table = messages.select("text")
    reference = TfidfVectorizer(analyzer=terms, sublinear_tf=True, min_df=2).fit(table["text"])
    encoder = TableEncoder().fit(table)
    order = [reference.vocabulary_[name] for name in names_of(encoder, table)]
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
    names = names_of(encoder, new)
    X = encoder.transform(new).toarray()
    cities = [names.index(f"city {each}") for each in ("= Oslo", "= Lima", "is missing")]
    assert X[:, cities].tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 1]]
    assert X[:, names.index("amount is missing")].tolist() == [0, 1, 1]
    assert X[0, names.index("when weekday = 4")] == 1  # a Thursday


def test_the_order_of_columns_changes_nothing(messages):
    random = np.random.default_rng(0)
    x = random.integers(4, size=(600, 12))
    table = pl.DataFrame(x).with_columns(messages["text"], twin=x[:, 0])
    y = (x[:, 0] > 1) & (x[:, 1] != 1)
    for names in (table.columns, table.drop("text").columns):
        one, other = (wk.WeakClassifier().fit(table[each], y) for each in (names, names[::-1]))
        assert list(other.columns_) == names[::-1]
        assert (one.predict_proba(table) == other.predict_proba(table)).all()


def test_phrases_that_rules_search_are_text_however_few_they_are():
    table = {"note": ["refund my fee", "a crash", "fee again"] * 20, "plan": ["pro", "free"] * 30}
    searches = [("note", "refund", "a"), ("note", "crash", "b"), ("plan", "pro", "a")]
    rules = wk.Rules([wk.rule(name=w, column=c, keywords=[w], label=y) for c, w, y in searches])
    assert wk.WeakClassifier(rules).fit(table).columns_ == {"note": "text", "plan": "category"}


@pytest.mark.filterwarnings("ignore:Column 'region' has changed")
def test_a_level_spelt_as_missing_means_the_same_from_a_file_and_a_frame(tmp_path):
    table = pl.DataFrame({"region": ["NA", "EU", "AS", "EU"] * 30, "z": [0.5, 1.5, 2.5] * 40})
    table.write_csv(path := tmp_path / "t.csv")
    for source in (table, path):
        model = wk.WeakClassifier(linear=True).fit(source, ["a", "b", "b", "b"] * 29 + ["b"] * 4)
        assert (model.predict_proba(table) == model.predict_proba(path)).all()


def test_terms_of_a_large_table_come_from_the_same_few_rows_in_any_blocks(monkeypatch, messages):
    monkeypatch.setattr(encoding, "TERM_ROWS", 300)
    table = messages.with_columns(text="every " + pl.col("text"))
    texts = []
    for size in (600, 70):
        blocks = [Block(table.slice(start, size), start) for start in range(0, 600, size)]
        y = [each if row < 50 else None for row, each in enumerate(table["truth"])]
        model = wk.WeakClassifier(features="text", sample_size=100)
        texts += model.fit(Table(Blocks(blocks), table.schema, 600), y).transformer_.parts_
    assert (texts[0].buckets == texts[1].buckets).all() and (texts[0].idf == texts[1].idf).all()
    # The rarest terms kept are in 2 of the n rows that were read: idf = log((1 + n) / 3) + 1.
    assert 260 < 3 * np.exp(texts[0].idf.max() - 1) - 1 < 340
    assert texts[0].idf.min() == 1


VECTORS = np.random.default_rng(0).normal(5, 30, size=(200, 6)).round(2)


@pytest.mark.parametrize(
    "cells",
    [
        pl.Series(VECTORS),
        VECTORS.tolist(),
        [str(row) for row in VECTORS.tolist()],
        [np.array2string(row, max_line_width=30) for row in VECTORS],
    ],
)
def test_a_column_of_vectors_is_centred_and_keeps_its_proportions(cells):
    encoder = TableEncoder()
    X = encoder.fit_transform(pl.DataFrame({"v": cells}))
    centred = VECTORS - np.median(VECTORS, axis=0)
    assert encoder.treatments == {"v": "vector"}
    assert pytest.approx(centred / np.median(np.linalg.norm(centred, axis=1)), abs=1e-6) == X
    assert not encoder.transform({"v": [None, [], [float("nan")] * 6]}).any()
    with pytest.raises(wk.WeaklyError, match="'v' should hold vectors of 6 numbers, but one has 2"):
        encoder.transform({"v": [[1.0, 2.0]]})


def test_vectors_give_one_model_from_pandas_and_files(tmp_path):
    table, y = pd.DataFrame({"v": list(VECTORS)}), VECTORS[:, 0] > VECTORS[:, 1]
    wk.WeakClassifier(linear=True).fit(table, y).save(tmp_path / "model")
    model = wk.load(tmp_path / "model")
    assert model.score(table, y) > 0.9
    table.to_parquet(tmp_path / "t.parquet")
    table.assign(n=1).to_csv(tmp_path / "t.csv", index=False)
    for name in ("t.parquet", "t.csv"):
        assert model.predict_proba(tmp_path / name) == pytest.approx(model.predict_proba(table))
