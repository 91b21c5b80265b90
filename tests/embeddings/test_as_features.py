import hashlib
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

import weakly as wk
from weakly.embeddings import embedder as embedder_module

FOOD = ["pizza", "salad", "soup", "bread", "cheese", "pasta", "rice", "cake"]
SPORT = ["football", "tennis", "golf", "rugby", "hockey", "boxing", "cricket", "skiing"]
TABLE = pl.DataFrame({"text": [f"{a} {b}" for a in ("I like", "All about") for b in FOOD + SPORT]})
Y = (["food"] * 8 + ["sport"] * 8) * 2
NEW = pl.DataFrame({"text": ["noodles", "basketball", "a sandwich", "volleyball"]})


@pytest.fixture(scope="module")
def fitted(embedder):
    return wk.WeakClassifier(embeddings=True).fit(TABLE, Y)


def test_words_that_the_fit_never_saw_are_classed_by_their_meaning(fitted):
    assert fitted.predict(NEW).tolist() == ["food", "sport"] * 2


def test_a_refit_embeds_nothing(fitted, embedded):
    again = clone(fitted).fit(TABLE, Y)
    assert (again.predict_proba(TABLE) == fitted.predict_proba(TABLE)).all()
    assert not embedded


def test_the_embedding_of_the_prose_comes_first(embedder):
    table = TABLE.with_columns(
        body=pl.col("text") + ", as I said",
        n=np.arange(32) % 5,
        user=pl.Series([f"person.{i % 30}" for i in range(32)]),
    )
    encoder = wk.WeakClassifier(embeddings=True).fit(table, Y).predictor_.encoder
    X, names = encoder(table), encoder.describe(table)
    assert (encoder.text_vectors(X) == embedder(table["text"] + "\n" + table["body"])).all()
    assert [span.kind for span in encoder.spans] == ["embedding", "number", *["text"] * 3]
    assert (encoder.dense_width, encoder.spans[-1].stop, len(names)) == (385, *[X.shape[1]] * 2)
    assert names[383:385] == [("body", "meaning of text and body"), ("n", "n")]


def test_it_goes_beside_a_users_own_transformer(embedder):
    model = wk.WeakClassifier(transformer=CountVectorizer(), embeddings=True).fit(TABLE, Y)
    words = CountVectorizer().fit_transform(TABLE["text"]).toarray()
    expected = np.hstack([embedder(TABLE["text"]), words])
    assert (model.predictor_.encoder(TABLE).toarray() == expected).all()


def test_a_table_with_no_text_is_refused(embedder):
    with pytest.raises(wk.WeaklyError, match="Embeddings need text"):
        wk.WeakClassifier(embeddings=True).fit({"x": np.linspace(0, 1, 32)}, Y)


def test_loading_opens_no_embedding_model(fitted, tmp_path, monkeypatch):
    fitted.save(tmp_path / "model")
    with monkeypatch.context() as patch:
        patch.delattr(embedder_module, "_probe")
        patch.delattr(embedder_module, "open_model")
        model = wk.load(tmp_path / "model")
    assert (model.predict_proba(NEW) == fitted.predict_proba(NEW)).all()


def test_another_model_must_be_given_again_and_be_the_same(fitted, other_folder, tmp_path):
    model = wk.WeakClassifier(embeddings=other_folder).fit(TABLE, Y)
    model.save(path := tmp_path / "model")
    assert str(other_folder.parent).encode() not in zipfile.ZipFile(path).read("model.json")
    again = wk.load(path, embeddings=other_folder)
    assert (again.predict_proba(NEW) == model.predict_proba(NEW)).all()
    assert (clone(again).fit(TABLE, Y).predict_proba(NEW) == model.predict_proba(NEW)).all()
    with pytest.raises(wk.WeaklyError, match="needs the embedding model 'in-house'"):
        wk.load(path).predict(NEW)
    with pytest.raises(wk.WeaklyError, match="'in-house', and 'all-MiniLM-L6-v2' gives other"):
        wk.load(path, embeddings="all-MiniLM-L6-v2")
    fitted.save(path)
    with pytest.raises(wk.WeaklyError, match="gives other vectors"):
        wk.load(path, embeddings=other_folder)


def test_a_folder_that_only_the_file_names_is_not_read(fitted, model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(model_folder("planted").parent)
    fitted.save(path := tmp_path / "model")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name != "checksum"}
    for old in (b"all-MiniLM-L6-v2", b'"embeddings": true'):
        assert old in members["model.json"]
        new = b'"embeddings": "planted"' if b":" in old else b"planted"
        members["model.json"] = members["model.json"].replace(old, new)
    sums = [f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members)]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"checksum": "".join(sums)}).items():
            archive.writestr(name, data)
    model = wk.load(path)
    for use in (lambda: model.predict(NEW), lambda: clone(model).fit(TABLE, Y)):
        with pytest.raises(wk.WeaklyError, match="needs the embedding model 'planted'"):
            use()


def test_the_commands_take_the_model(other_folder, weakly, tmp_path):
    data, new, model = tmp_path / "t.csv", tmp_path / "new.csv", tmp_path / "model"
    TABLE.with_columns(topic=pl.Series(Y)).write_csv(data)
    NEW.write_csv(new)
    given = ("--embedding-model", other_folder)
    assert weakly("fit", data, "--labels", "topic", "-o", model, *given).code == 0
    assert "--embedding-model" in weakly("predict", model, new, "-o", "-").err
    assert "basketball,sport" in weakly("predict", model, new, "-o", "-", *given).out
    assert "meaning of text" in weakly("explain", model, new, "--row", 1, *given).out


def test_a_cluster_gives_the_same_model(fitted, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("weakly.tables.files.BLOCK_ROWS", 10)
    with distributed.Client(processes=False, n_workers=2, dashboard_address=None) as client:
        model = clone(fitted).fit(TABLE, Y, client=client)
        model.write_predictions(NEW, tmp_path / "out.csv", client=client)
    expected = fitted.predict_proba(NEW)[:, 0]
    assert pl.read_csv(tmp_path / "out.csv")["p_food"].to_numpy() == pytest.approx(
        expected, abs=1e-3
    )


def test_a_text_scores_the_same_alone_and_among_others(embedder, examples, monkeypatch):
    table = pl.read_csv(examples / "tickets.csv")[:60]
    model = wk.WeakClassifier(embeddings=True).fit(table, "team")
    monkeypatch.setenv("WEAKLY_CACHE", "off")
    alone = np.vstack([model.predict_proba(table[row]) for row in range(20)])
    assert np.array_equal(alone, model.predict_proba(table[:29])[:20])
