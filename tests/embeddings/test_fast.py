"""Fast models. Most tests have a made-up embedding model, whose topics are known."""

import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, normalize

import weakly as wk
from weakly.base import constants
from weakly.dataset.encoded import Scaler
from weakly.embeddings import forecast, load_embedder, location
from weakly.embeddings.tokenizer import compiled
from weakly.features.pieces import Pieces
from weakly.models import BoostedTrees
from weakly.tables import files

pytestmark = pytest.mark.filterwarnings("ignore:.*(No row|predicted|guess):weakly.WeaklyWarning")
TOPICS = {
    "food": "bread cheese soup apple pasta salad butter curry dinner",
    "sport": "goal tennis coach match league stadium runner cycling referee",
    "money": "invoice refund bank salary taxes loan price credit mortgage",
    "space": "orbit comet planet rocket galaxy lunar telescope meteor asteroid",
}
WORDS = {name: words.split() for name, words in TOPICS.items()}
FILLERS = ["the", "and", "with", "about", "today", "again", "some", "more"]
DESCRIBED = {name: " ".join(words[:2]) for name, words in WORDS.items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    make = runpy.run_path(Path(__file__).parents[1] / "model_files/make.py")["made_up_model"]
    return make(tmp_path_factory.mktemp("models") / "made-up", [*TOPICS.values(), *FILLERS])


def table(n, seed=0, shares=(0.7, 0.27, 0.03)):
    """With a dominant class, a rare one and an absent one. No row has a topic's last word."""
    random = np.random.default_rng(seed)
    truth = random.choice(list(TOPICS)[:3], n, p=shares).tolist()
    words = ([*random.choice(WORDS[each][:-1], 3), *random.choice(FILLERS, 4)] for each in truth)
    texts = [" ".join(random.permutation(each)) for each in words]
    return pl.DataFrame({"text": texts, "size": random.normal(size=n), "truth": truth})


TRAIN, TEST = table(900), table(600, 1)


def fast(folder, rules=None, kind=wk.WeakClassifier, **settings):
    rules = wk.Rules([], descriptions=DESCRIBED) if rules is None else rules or None
    return kind(rules, embeddings=folder, fast=True, features=["text", "size"], **settings)


def accuracy(model):
    return np.mean(model.predict(TEST) == TEST["truth"].to_numpy())


@pytest.fixture(scope="module")
def model(folder):
    return fast(folder).fit(TRAIN)


def test_a_saved_model_predicts_with_no_embedding_model_and_no_cache(
    model, tmp_path, monkeypatch, empty_cache
):
    model.save(tmp_path / "m")
    monkeypatch.setattr(location, "OnnxModel", None)
    location.open_model.cache_clear()
    loaded = wk.load(tmp_path / "m", embeddings=True)
    assert np.array_equal(loaded.predict_proba(TEST), model.predict_proba(TEST))
    assert accuracy(loaded) > 0.95
    assert loaded.summary()["teacher"] == model.summary()["teacher"]
    assert not empty_cache.exists()


def test_it_knows_words_that_no_row_had(model):
    rows = pl.DataFrame({"text": [WORDS[name][-1] for name in ("food", "sport")], "size": 0.0})
    assert model.predict(rows).tolist() == ["food", "sport"]


def test_a_row_depends_on_itself_alone(model):
    rows = pl.concat([TEST[:20], pl.DataFrame({"text": [None, "", "[PAD]"]})], how="diagonal")
    alone = np.vstack([model.predict_proba(rows[at]) for at in range(len(rows))])
    assert np.array_equal(model.predict_proba(rows), alone)
    assert np.array_equal(alone[-3], alone[-1])


def test_pieces_are_tf_idf(folder):
    texts = pl.Series("text", ["soup soup zq", "goal and soup", None, "É"])
    tokenizer = load_embedder(folder).tokenizer()
    part = Pieces.of(texts, tokenizer, with_unseen=False)
    counter = CountVectorizer(analyzer=lambda text: tokenizer([text])[0], vocabulary=part.buckets)
    counts = counter.transform(texts.fill_null("")).toarray()
    expected = normalize((1 + np.log(counts.clip(1))) * (counts > 0) * part.idf)
    assert part.encode(texts.to_frame()).toarray() == pytest.approx(expected, abs=1e-6)
    assert sorted(part.names(texts.to_frame())) == ["and", "goal", "soup", "z", "…q"]


def test_folding_the_vectors_into_the_weights_changes_no_score():
    from scipy import sparse

    random = np.random.default_rng(0)
    X = sparse.random_array((20, 12), density=0.4, format="csr", rng=random)
    scaler, weights = Scaler(2, None, random.normal(size=(10, 3))), random.normal(size=(15, 4))
    assert X @ scaler.folded(weights) == pytest.approx(scaler(X) @ weights, abs=1e-5)


def test_only_a_sample_is_embedded_and_the_other_rows_still_teach(folder, embedded, empty_cache):
    """A word that the embedding model can only spell is in no sampled row, but in labelled ones."""
    rows = table(3000).with_columns(label=pl.lit(None, pl.String))
    model = fast(folder, sample_size=200).fit(rows)
    assert len(set(embedded) & set(rows["text"])) == model.summary()["sample"] < 260
    assert accuracy(model) > 0.9
    is_odd = ~rows["text"].is_in(embedded) & (rows["truth"] == "sport")
    rows = rows.with_columns(
        text=pl.when(is_odd).then(pl.col("text") + " 7").otherwise("text"), label="truth"
    )
    model = fast(folder, sample_size=200).fit(rows, "label")
    assert model.predict(pl.DataFrame({"text": ["7"], "size": 0.0})).tolist() == ["sport"]


def test_blocks_of_any_size_give_one_model(folder, monkeypatch):
    """Some blocks then have no row that the student learns from."""
    monkeypatch.setattr(constants, "STUDENT_ROWS", 200)
    keyed = [{"name": "goal", "label": "sport", "keywords": ["goal"]}]
    rules = wk.Rules(keyed, descriptions=DESCRIBED, column="text")
    whole = fast(folder, rules, sample_size=100).fit(TRAIN).predict_proba(TEST)
    monkeypatch.setattr(files, "BLOCK_ROWS", 7)
    in_blocks = fast(folder, rules, sample_size=100).fit(TRAIN)
    monkeypatch.undo()
    assert in_blocks.predict_proba(TEST) == pytest.approx(whole, abs=0.02)


def test_workers_need_no_embedding_model(folder, tmp_path):
    distributed = pytest.importorskip("distributed")
    for at, part in enumerate(TRAIN.iter_slices(300)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    local = fast(folder, sample_size=200).fit(tmp_path)
    ports = {"host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(n_workers=1, set_as_default=False, **ports) as client:
        model = fast(folder, sample_size=200).fit(tmp_path, client=client)
        model.write_predictions(tmp_path, tmp_path.with_suffix(".parquet"), client=client)
        assert not any(client.run(lambda: "onnxruntime" in sys.modules).values())
    written = pl.read_parquet(tmp_path.with_suffix(".parquet")).select("^p_.*$").to_numpy()
    assert written == pytest.approx(local.predict_proba(TRAIN), abs=0.02)


def test_similar_to_embeds_only_the_sample(folder, embedded, empty_cache):
    like = [{"name": n, "label": n, "similar_to": [DESCRIBED[n]]} for n in ("food", "sport")]
    rows, rules = table(3000), wk.Rules(like, [*TOPICS][:3], column="text", otherwise="money")
    with pytest.warns(wk.WeaklyWarning, match="the rules ran on .* of 3,000 rows"):
        model = fast(folder, rules, sample_size=400).fit(rows)
    assert len(set(embedded) & set(rows["text"])) < 460
    summary, votes = model.summary(), model.fitted_rules.apply(rows)
    assert summary["rows"] == 3000
    assert summary["covered"] / 3000 == pytest.approx(votes.covered.mean(), abs=0.06)
    assert model.class_balance_[0] == pytest.approx(0.7, abs=0.12)


def test_the_agreement_is_that_with_the_model_that_embeds(folder):
    """Mixed rows, on which the two have room to differ."""
    random, words = np.random.default_rng(0), " ".join(TOPICS.values()).split()
    texts = [" ".join(random.choice(words, 12)) for _ in range(2500)]
    rows = pl.DataFrame({"text": texts, "size": 1.0 * (np.arange(2500) % 2)})
    student = fast(folder).fit(rows[:1000])
    teacher = fast(folder).set_params(fast=False).fit(rows[:1000])
    found = np.mean(student.predict(rows[1000:]) == teacher.predict(rows[1000:]))
    assert 0.8 < found < 1
    assert student.summary()["teacher"]["agreement"] == pytest.approx(found, abs=0.03)
    assert teacher.summary()["teacher"] is None
    cut = student.with_decision(threshold=0.01, pos_label="food")
    assert cut.summary()["teacher"]["agreement"] < found - 0.1


def test_the_teacher_is_the_model_that_an_ordinary_fit_makes(folder):
    random, words = np.random.default_rng(0), " ".join(TOPICS.values()).split()
    texts = [" ".join(random.choice(words, 12)) for _ in range(600)]
    rows = TRAIN[:600].with_columns(text=pl.Series(texts))
    labels = [max(WORDS, key=lambda name: sum(map(t.count, WORDS[name]))) for t in texts[:40]]
    student, teacher = (
        fast(folder).set_params(fast=each).fit(rows, labels + [None] * 560)
        for each in (True, False)
    )
    ours, theirs = (
        each.predictor_.decision(each.fit_summary_.table_proba) for each in (student, teacher)
    )
    assert student.summary()["teacher"]["agreement"] == pytest.approx(np.mean(ours == theirs))
    assert np.any(ours != theirs)


KNOWN = (TRAIN["truth"] == "sport").to_numpy() & (np.arange(900) % 5 == 0)


@pytest.mark.parametrize("sample_size", [50_000, 400])
@pytest.mark.parametrize(
    "end_model", [None, wk.PUClassifier(), wk.LeeLiuClassifier(), LogisticRegression(C=10)]
)
@pytest.mark.filterwarnings("ignore:.*a block at a time")
def test_known_positives_with_any_end_model(folder, end_model, sample_size):
    model = fast(folder, False, end_model=end_model, sample_size=sample_size)
    model.fit(TRAIN, positives=KNOWN)
    proba, truth = model.predict_proba(TEST)[:, 1], (TEST["truth"] == "sport").to_numpy()
    assert np.mean(proba[truth][:, None] > proba[~truth]) > 0.97
    assert model.prior_ == pytest.approx(0.27, abs=0.1)


def test_the_estimates_are_the_students_in_later_periods(folder):
    model = fast(folder, False, time_column="day").fit(TRAIN.with_row_index("day"), positives=KNOWN)
    found = model.predict(TEST)[(TEST["truth"] == "sport").to_numpy()].mean()
    assert model.estimates_["recall"] == pytest.approx(found, abs=0.1)


@pytest.mark.parametrize("sample_size", [50_000, 300])
def test_several_labels_a_row(folder, tmp_path, sample_size):
    def paired(rows):
        others = rows.reverse()
        tags = [sorted({a, b}) for a, b in zip(rows["truth"], others["truth"], strict=True)]
        return rows.with_columns(text=rows["text"] + " " + others["text"]), tags

    (train, tags), (test, truth) = (paired(table(n, n, (0.4, 0.3, 0.3))) for n in (900, 300))
    model = fast(folder, kind=wk.WeakMultiLabelClassifier, sample_size=sample_size)
    model.fit(train, tags[:60] + [None] * 840).save(tmp_path / "m")
    model = wk.load(tmp_path / "m")
    wanted = [[name in row for name in model.classes_] for row in truth]
    assert np.mean(model.predict(test) == wanted) > 0.93
    assert model.summary()["teacher"]["agreement"] > 0.9
    tennis = model.get_feature_names_out().tolist().index("text: tennis")
    assert (
        model.classes_[np.argmax([each.coef_[0, tennis] for each in model.end_models_])] == "sport"
    )


def test_reasons_are_whole_words(folder):
    rows = TRAIN.with_columns(
        text=pl.when(truth="sport").then(pl.col("text") + " zyx").otherwise("text")
    )
    model = fast(folder).fit(rows, "truth")
    new = pl.DataFrame({"text": ["The ZYX", "some Cheese"], "size": 0.0})
    reasons = model.predict_table(new, reasons=1)["reason_1"].to_list()
    assert reasons == ["text: zyx", "text: cheese"]


def served(path, rows):
    """As docs/export.md does it."""
    import onnxruntime

    tokenizer = compiled(path.with_name("tokenizer.json").read_text("utf-8"))
    inputs = {
        name: np.array([each.ids for each in tokenizer.encode_batch(cells.to_list())], np.int64)
        if cells.dtype == pl.String
        else cells.to_numpy()
        for name, cells in rows.fill_null("").to_dict().items()
    }
    return onnxruntime.InferenceSession(path).run(None, inputs)


@pytest.mark.parametrize("kind", [wk.WeakClassifier, wk.WeakMultiLabelClassifier])
def test_onnx_gives_the_models_probabilities(folder, tmp_path, kind):
    def with_title(rows):
        return rows.select("text", "size", predicted=pl.col("text").str.head(15))

    model = fast(folder, kind=kind).set_params(features=None).fit(with_title(TRAIN))
    written = model.export(tmp_path / "m.onnx")["files"]
    assert [Path(each).name for each in written] == ["m.onnx", "tokenizer.json"]
    odd = [None, "", "[PAD] [UNK]", "soup " * 700, "Zoë 谢谢 GOAL goal!", "'; --"]
    odd_rows = pl.DataFrame({"text": odd, "size": np.nan})
    for rows in map(with_title, (pl.concat([TEST, odd_rows], how="diagonal"), odd_rows[:2])):
        proba, _ = served(tmp_path / "m.onnx", rows.rename({"predicted": "predicted_"}))
        with warnings.catch_warnings(action="ignore"):
            assert proba == pytest.approx(model.predict_proba(rows), abs=1e-5)


def test_what_an_export_of_text_refuses(model, folder, tmp_path):
    with pytest.raises(wk.WeaklyError, match=r"'text' to \.sql.*export to \.onnx"):
        model.export(tmp_path / "m.sql")
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(wk.WeaklyError, match="another model's"):
        model.export(tmp_path / "m.onnx")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["{}"]
    trees = fast(folder, end_model=BoostedTrees(3)).fit(TRAIN)
    with pytest.raises(wk.WeaklyError, match="trees on the text in 'text'"):
        trees.export(tmp_path / "m.onnx")


def test_the_pieces_have_names(model):
    weights = dict(zip(model.get_feature_names_out(), model.end_model_.coef_.T, strict=True))
    assert model.classes_[weights["text: tennis"].argmax()] == "sport"


def test_a_table_with_no_text_gets_the_usual_model(cancer, cancer_rules):
    models = (wk.WeakClassifier(cancer_rules, ignore="Class", fast=each) for each in (True, False))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "EMBEDDED_ROWS", 100)
        one, other = (each.set_params(sample_size=500).fit(cancer) for each in models)
    assert np.array_equal(one.predict_proba(cancer), other.predict_proba(cancer))


def test_a_transformer_is_refused():
    with pytest.raises(wk.WeaklyError, match="drop `fast` or `transformer`"):
        wk.WeakClassifier(fast=True, transformer=StandardScaler()).fit(TRAIN, "truth")


def test_a_long_wait_is_announced_and_not_kept(folder, monkeypatch):
    monkeypatch.setattr(forecast, "LONG", 0)
    monkeypatch.setattr(forecast, "_FEW_ROWS", 500)
    fast(folder).fit(TRAIN).predict(TEST)
    with pytest.warns(wk.WeaklyWarning, match="900 rows will take about .*--fast"):
        model = fast(folder).set_params(fast=False).fit(TRAIN)
    assert not any("--fast" in each for each in model.warnings_)
    with pytest.warns(wk.WeaklyWarning, match="600 rows will take about .*--fast"):
        model.predict(TEST)


def test_the_commands(folder, tmp_path, weakly):
    data, rules, path = (tmp_path / name for name in ("rows.csv", "rules.toml", "m.weakly"))
    TRAIN.write_csv(data)
    rules.write_text("[descriptions]\n" + "".join(f'{k} = "{v}"\n' for k, v in DESCRIBED.items()))
    options = "--fast", "--embedding-model", folder, "--ignore", "truth"
    fitted = weakly("fit", data, "--rules", rules, *options, "-o", path)
    assert "Its teacher read 900 rows with made-up" in fitted.out
    assert "agrees with its teacher on" in fitted.out
    for command in (
        ["predict", path, data, "--reasons", 2, "-o", tmp_path / "out.csv"],
        ["report", path, data, "--labels", "truth", "-o", tmp_path / "report.html"],
        ["explain", path, data, "--row", 3],
        ["suggest", "rules", path, data],
    ):
        assert weakly(*command).code == 0, command
    assert "agrees with its teacher on" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
def test_a_few_rows_give_no_figure_of_agreement(folder):
    assert "Too few rows" in fast(folder).fit(TRAIN[:20])._html_repr()
